//! Changes as a table.

use super::commits::CommitState;
use super::on_disk::OnDisk;
use super::replay::Content;
use super::steps::Step;
use crate::analyze::actions::{Attribution, StageOutcome, attributed_columns, native_path};
use crate::analyze::shell::Operation;
use crate::analyze::timeline::typed_by;
use crate::model::table::{Column, Kind, Table, columns};
use crate::model::{EventId, Outcome, Timestamp, words};
use crate::source::hex_of;

words! {
    #[derive(Default)]
    ChangeKind {
        #[default]
        File = "file",
        Commit = "commit",
        Package = "package",
    }
}

const COMMIT: &str = "commit";
const INSTALL: &str = "install";
const OPERATIONS: [&str; Operation::WORDS.len() + 2] = {
    let mut words = [COMMIT; _];
    words.split_at_mut(Operation::WORDS.len()).0.copy_from_slice(Operation::WORDS);
    words[Operation::WORDS.len() + 1] = INSTALL;
    words
};

#[derive(Clone)]
pub struct ChangeRow {
    pub by: Attribution,
    pub event_id: Option<EventId>,
    change: Change,
    /// The version's text, if that was asked for.
    pub contents: Option<String>,
}

#[derive(Clone, Default)]
struct Change {
    kind: ChangeKind,
    target: Option<String>,
    operation: &'static str,
    outcome: Option<StageOutcome>,
    bytes: Option<usize>,
    sha256: Option<String>,
    sha1: Option<String>,
    content: Option<Content>,
    on_disk: Option<OnDisk>,
    from: Option<String>,
    program: Option<String>,
    version: Option<String>,
    branch: Option<String>,
    directory: Option<String>,
}

impl ChangeRow {
    /// A row of that call, to be filled.
    pub(super) fn new(by: Attribution) -> Self {
        Self { by, event_id: None, change: Change::default(), contents: None }
    }

    /// Makes this the row of `step`, and says whether the step has one.
    pub(super) fn fill(
        &mut self,
        step: Step,
        ids: &mut impl FnMut(String) -> Option<EventId>,
    ) -> bool {
        let Some(change) = Change::of(step).filter(|it| it.outcome > Some(StageOutcome::Failed))
        else {
            return false;
        };
        // Only the name: the folder and the operation can depend on what else the evidence holds.
        let name = change.target.as_deref().filter(|_| change.kind != ChangeKind::Commit);
        let name = name.map(crate::analyze::shell::file_name).unwrap_or_default();
        self.event_id = ids(format!("changes {} {name}", change.kind));
        self.change = change;
        true
    }

    pub fn kind(&self) -> ChangeKind {
        self.change.kind
    }

    pub fn target(&self) -> Option<&str> {
        self.change.target.as_deref()
    }

    pub fn sha256(&self) -> Option<&str> {
        self.change.sha256.as_deref()
    }
}

impl Change {
    fn of(step: Step) -> Option<Self> {
        Some(match step {
            Step::File(file) => Self {
                kind: ChangeKind::File,
                target: Some(native_path(file.path)),
                operation: file.operation.as_str(),
                outcome: Some(file.outcome),
                bytes: file.version.map(|version| version.span.length),
                sha256: file.version.map(|version| hex_of(&version.sha256)),
                sha1: file.version.map(|version| hex_of(&version.sha1)),
                content: file.version.map(|version| version.content),
                on_disk: file.on_disk,
                from: file.from.map(native_path),
                program: Some(file.program).filter(|program| !program.is_empty()),
                ..Self::default()
            },
            Step::Package(package, outcome) => Self {
                kind: ChangeKind::Package,
                target: Some(package.name),
                operation: INSTALL,
                outcome: Some(outcome),
                program: Some(package.manager.to_owned()),
                version: package.version,
                ..Self::default()
            },
            Step::Commit(commit) if commit.state == CommitState::Made => Self {
                kind: ChangeKind::Commit,
                target: commit.hash,
                operation: COMMIT,
                outcome: Some(StageOutcome::Succeeded),
                program: Some("git".to_owned()),
                branch: commit.branch,
                directory: commit.directory.map(native_path),
                ..Self::default()
            },
            _ => return None,
        })
    }

    fn outcome(&self) -> Outcome {
        if self.outcome == Some(StageOutcome::Succeeded) { Outcome::Ok } else { Outcome::Unknown }
    }
}

impl Table for ChangeRow {
    const NAME: &str = "changes";
    const ABOUT: &str =
        "One row per change to a file, commit made and package installed. A move is two rows.";
    const COLUMNS: &[Column<Self>] = attributed_columns! {
        "kind": Kind::Word(ChangeKind::WORDS), "What was changed",
            |row| Cell::Str(row.change.kind.as_str());
        "target": Kind::Name, "The file's full path, the commit's hash as git printed it, or the package's name",
            |row| Cell::str(row.change.target.as_deref());
        "operation": Kind::Word(&OPERATIONS), "What was done",
            |row| Cell::Str(row.change.operation);
        "bytes": Kind::Integer, "The file's size afterwards, if its contents are known",
            |row| Cell::integer(row.change.bytes);
        "sha256": Kind::Name, "Of those contents", |row| Cell::str(row.change.sha256.as_deref());
        "sha1": Kind::Name, "The same", |row| Cell::str(row.change.sha1.as_deref());
        "content": Kind::Word(Content::WORDS), "Whether the call itself holds the contents, or they are inferred from earlier changes",
            |row| Cell::str(row.change.content.map(Content::as_str));
        "on_disk": Kind::Word(OnDisk::WORDS), "How the file in the evidence compares; set only on its last known version and its last change",
            |row| Cell::str(row.change.on_disk.map(OnDisk::as_str));
        "executed": Kind::Bool, "Whether this part of the call ran; null where the evidence does not say",
            |row| Cell::bool((row.change.outcome >= Some(StageOutcome::Ran)).then_some(true));
        "outcome": Kind::Word(&[Outcome::Ok.as_str(), Outcome::Unknown.as_str()]), "Whether the evidence shows that it succeeded",
            |row| Cell::Str(row.change.outcome().as_str());
        "from_path": Kind::Name, "The file that was copied, moved or linked to",
            |row| Cell::str(row.change.from.as_deref());
        "program": Kind::Name, "The program that made the change; for a package, its manager's family",
            |row| Cell::str(row.change.program.as_deref());
        "version": Kind::Name, "The package's version, as it was asked for",
            |row| Cell::str(row.change.version.as_deref());
        "branch": Kind::Name, "The commit's branch", |row| Cell::str(row.change.branch.as_deref());
        "directory": Kind::Name, "Where the commit was made",
            |row| Cell::str(row.change.directory.as_deref());
    };
    const BRIEF: &[&str] = &[
        "timestamp_utc",
        "user",
        "session_id",
        "operation",
        "outcome",
        "content",
        "on_disk",
        "by",
        "target",
    ];
    const SPARE: &[&str] = &["user", "session_id", "content", "outcome"];
    const DIGESTS: &[Column<Self>] = columns! {
        "by": Kind::Word(&[]), "Set if the person typed the command", |row| typed_by(Some(row.by.event));
    };
    const SEARCHED: &[&str] = &["target", "from_path", "sha256", "sha1"];

    fn timestamp(&self) -> Option<Timestamp> {
        self.by.time.map(|time| time.at)
    }
}
