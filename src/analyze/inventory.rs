//! What is there, for whom and since when, from names and file times alone.

use std::collections::{BTreeSet, HashSet};

use crate::catalog::locations::{Entry, HomeKind, Parser, Secrecy};
use crate::discover::raw::Raw;
use crate::discover::{Account, FileStatus, Home, Listed};
use crate::model::table::{Cell, Column, Kind, Table, columns};
use crate::model::{Agent, EventId, Name, Timestamp, words};
use crate::parse::files::Config;
use crate::parse::legacy;
use crate::parse::rollout::FileName;
use crate::read::document::Document;
use crate::source::{self, Artifact, Meta};

const MAX_ID_BYTES: u64 = 200;
/// A release's folder is `<version>-<target>`, and a target begins with one of these.
const ARCHITECTURES: [&str; 2] = ["-x86_64-", "-aarch64-"];

pub struct HomeRow {
    host: Option<Name>,
    user: Option<Name>,
    agent: Agent,
    kind: HomeKind,
    path: Name,
    versions: Vec<String>,
    installation_id: Option<String>,
    sessions: usize,
    first: Option<Timestamp>,
    last: Option<Timestamp>,
    files: usize,
    bytes: u64,
    credential_files: Vec<String>,
    approval: Option<String>,
    sandbox: Option<String>,
    event_id: Option<EventId>,
}

words! {
    Presence {
        Present = "present",
        Excluded = "excluded",
        Link = "link",
        Unreadable = "unreadable",
    }
}

pub struct FileRow {
    host: Option<Name>,
    user: Option<Name>,
    agent: Agent,
    home: Name,
    path: Name,
    kind: source::Kind,
    status: Presence,
    entry: Option<&'static Entry>,
    meta: Meta,
    event_id: EventId,
}

impl HomeRow {
    pub fn of(account: &Account, home: &Home) -> Self {
        let transcripts =
            || home.files(Parser::Rollout).chain(home.files(Parser::LegacyConversation));
        let (sessions, starts): (HashSet<_>, Vec<_>) =
            transcripts().map(|file| session(file, account)).unzip();
        let modified = || home.files.iter().filter_map(|file| file.source.meta.modified);
        let credentials = home.files.iter().filter(|file| file.secrecy == Secrecy::Credential);
        let config = settings(home);
        // The Python tool keeps its id in a folder of its own.
        let kin = account
            .homes
            .iter()
            .filter(|other| other.kind == HomeKind::Legacy && home.kind == other.kind);
        let row = Self {
            host: home.volume.host.clone(),
            user: home.user.clone(),
            agent: home.agent,
            kind: home.kind,
            path: home.path.clone(),
            versions: versions(home),
            installation_id: [home].into_iter().chain(kin).find_map(identity),
            sessions: sessions.len(),
            first: starts.into_iter().flatten().min().or_else(|| modified().min()),
            last: modified().max(),
            files: home.files.len(),
            bytes: home.files.iter().map(|file| file.source.meta.size).sum(),
            credential_files: credentials.map(|file| file.relative.clone()).collect(),
            approval: config.as_ref().and_then(Config::approval),
            sandbox: config.as_ref().and_then(Config::sandbox),
            event_id: None,
        };
        let place = ("home", &row.user, home.volume.comparable_path(&home.folder));
        let contents = (&row.versions, &row.installation_id, row.sessions, &row.credential_files);
        let event_id = EventId::of_parts(&(place, contents, &row.approval, &row.sandbox));
        Self { event_id: Some(event_id), ..row }
    }

    /// One for each raw input with records of the agent. The counts are of rollouts' lines.
    pub fn of_raw(raw: &Raw) -> impl Iterator<Item = Self> {
        let mut stretches = &raw.stretches[..];
        raw.inputs.iter().enumerate().filter_map(move |(number, input)| {
            let own;
            (own, stretches) =
                stretches.split_at(stretches.partition_point(|it| it.medium.input == number));
            (!own.is_empty() || input.pages.is_some()).then_some(())?;
            let headers = || own.iter().filter_map(|stretch| stretch.header.as_deref());
            let versions = BTreeSet::from_iter(headers().filter_map(|it| it.version.as_deref()));
            let sessions = BTreeSet::from_iter(own.iter().filter_map(|it| it.session.as_ref()));
            let lines = || own.iter().flat_map(|stretch| &stretch.lines);
            let times = || lines().filter_map(|line| Timestamp::from_millis(line.millis()?));
            let agents = headers().map(|header| header.agent().unwrap_or(Agent::Unknown));
            Some(Self {
                host: input.file.host.clone(),
                user: None,
                agent: Agent::common_to(agents).unwrap_or(Agent::Unknown),
                kind: HomeKind::Raw,
                path: input.file.path.clone(),
                versions: versions.into_iter().map(str::to_owned).collect(),
                installation_id: None,
                sessions: sessions.len(),
                first: times().min(),
                last: times().max(),
                files: 0,
                bytes: lines().map(|line| u64::from(line.length)).sum(),
                credential_files: Vec::new(),
                approval: None,
                sandbox: None,
                event_id: Some(EventId::of_parts(&("raw", input.file.name(), sessions))),
            })
        })
    }
}

/// A transcript's session and when that began, as far as its name tells.
fn session(file: &Artifact, account: &Account) -> (Name, Option<Timestamp>) {
    let zone = account.zone.as_ref();
    if file.parser == Some(Parser::LegacyConversation) {
        return (legacy::stem(file).into(), legacy::first_saved(file, zone).map(|time| time.at));
    }
    let FileName { clock, thread, .. } = FileName::parse(file.file_name());
    let start = thread.as_deref().and_then(Timestamp::from_uuid).or_else(|| clock?.in_zone(zone?));
    (thread.unwrap_or_else(|| file.relative.as_str().into()), start.or(file.source.meta.modified))
}

fn file<'a>(home: &'a Home, path: &str) -> Option<&'a Artifact> {
    home.files.iter().find(|file| file.relative.eq_ignore_ascii_case(path))
}

fn settings(home: &Home) -> Option<Config> {
    let file = home.layout.defaults.iter().find_map(|path| file(home, path))?;
    Some(Config::read(&file.source, file.parser?))
}

fn identity(home: &Home) -> Option<String> {
    let bytes = file(home, home.layout.identity.as_ref()?)?.source.head(MAX_ID_BYTES).ok()?;
    Some(Document::decode(&bytes).text().trim().to_owned()).filter(|id| !id.is_empty())
}

fn versions(home: &Home) -> Vec<String> {
    let releases = || {
        home.volume
            .children(&home.volume.at(&home.folder, home.layout.releases.as_ref()?).ok()??)
            .ok()
    };
    let releases = releases().filter(|_| !home.loose).unwrap_or_default();
    let version = |name: &str| {
        let end = ARCHITECTURES.iter().find_map(|start| name.find(start));
        name.starts_with(|c: char| c.is_ascii_digit())
            .then(|| name[..end.unwrap_or(name.len())].to_owned())
    };
    let versions: BTreeSet<_> =
        releases.iter().filter_map(|folder| version(&folder.name())).collect();
    versions.into_iter().collect()
}

impl FileRow {
    pub fn of(home: &Home, Listed { location, entry, status }: &Listed) -> Self {
        let (status, meta) = match status {
            FileStatus::File(index) => {
                (Presence::Present, Some(home.files[*index].source.meta.clone()))
            }
            FileStatus::Excluded(_) | FileStatus::Special => (Presence::Excluded, None),
            FileStatus::Link => (Presence::Link, None),
            FileStatus::Failed(_) => (Presence::Unreadable, None),
        };
        let meta = meta.or_else(|| home.volume.meta(location).ok()).unwrap_or_default();
        // A tar keeps only whole seconds.
        let secs = meta.modified.map(|at| at.millis() / 1000);
        let version = (location.kind() == source::Kind::File).then_some((meta.size, secs));
        let path = home.volume.comparable_path(location);
        Self {
            event_id: EventId::of_parts(&("file", &home.user, path, status, version)),
            host: home.volume.host.clone(),
            user: home.user.clone(),
            agent: home.agent,
            home: home.path.clone(),
            path: location.shown(),
            kind: location.kind(),
            status,
            entry: *entry,
            meta,
        }
    }
}

impl Table for HomeRow {
    const NAME: &str = "inventory";
    const ABOUT: &str =
        "One row per home, from the names and times of its files. No transcript is parsed.";
    const COLUMNS: &[Column<Self>] = columns! {
        "host": Kind::Name, "The machine that the evidence comes from", |home| Cell::name(&home.host);
        "user": Kind::Name, "The account that the home belongs to", |home| Cell::name(&home.user);
        "agent": Kind::Word(Agent::WORDS), "The program whose home it is", |home| Cell::Str(home.agent.as_str());
        "kind": Kind::Word(HomeKind::WORDS), "What kind of folder it is", |home| Cell::Str(home.kind.as_str());
        "home": Kind::Name, "Its path", |home| Cell::Str(&home.path);
        "versions": Kind::List, "The releases installed in it. The `sessions` command shows which ones ran",
            |home| Cell::List(&home.versions);
        "installation_id": Kind::Name, "The installation's id, or the Python tool's telemetry id",
            |home| Cell::str(home.installation_id.as_deref());
        "sessions": Kind::Integer, "Sessions that have a transcript in it. The `sessions` command also lists those without one", |home| Cell::integer(Some(home.sessions));
        "first_timestamp_utc": Kind::Time, "The start of its first session; with none, its oldest file's modification",
            |home| Cell::time(home.first);
        "last_timestamp_utc": Kind::Time, "The last modification of a file in it, which a careless copy resets",
            |home| Cell::time(home.last);
        "files": Kind::Integer, "Its files, without the excluded ones", |home| Cell::integer(Some(home.files));
        "bytes": Kind::Integer, "Their size", |home| Cell::integer(Some(home.bytes));
        "credential_files": Kind::List, "The credential files in it", |home| Cell::List(&home.credential_files);
        "approval_policy": Kind::Name, "The approval setting in its main configuration; null if that sets none",
            |home| Cell::str(home.approval.as_deref());
        "sandbox": Kind::Name, "The sandbox setting, likewise", |home| Cell::str(home.sandbox.as_deref());
        "event_id": Kind::Name, "This row's own id. It changes with any field but the times, files and bytes",
            |home| Cell::event_id(&home.event_id);
    };
    const BRIEF: &[&str] = &[
        "host",
        "user",
        "agent",
        "versions",
        "sessions",
        "first_timestamp_utc",
        "last_timestamp_utc",
        "bytes",
        "approval_policy",
        "sandbox",
        "home",
    ];
    const SPARE: &[&str] = &[
        "host",
        "bytes",
        "first_timestamp_utc",
        "versions",
        "agent",
        "approval_policy",
        "sandbox",
    ];

    fn timestamp(&self) -> Option<Timestamp> {
        self.last
    }

    fn time_meaning(&self) -> &'static str {
        "Content Modification Time"
    }
}

impl Table for FileRow {
    const NAME: &str = "files";
    const ABOUT: &str = "What `inventory --files` gives: one row per path met in a home.";
    const COLUMNS: &[Column<Self>] = columns! {
        "host": Kind::Name, "The machine that the evidence comes from", |file| Cell::name(&file.host);
        "user": Kind::Name, "The account that the home belongs to", |file| Cell::name(&file.user);
        "agent": Kind::Word(Agent::WORDS), "The program whose home it is", |file| Cell::Str(file.agent.as_str());
        "home": Kind::Name, "The home's path", |file| Cell::Str(&file.home);
        "source_file": Kind::Name, "Its own path", |file| Cell::Str(&file.path);
        "type": Kind::Word(source::Kind::WORDS), "What it is on the disk", |file| Cell::Str(file.kind.as_str());
        "status": Kind::Word(Presence::WORDS), "What the search made of it", |file| Cell::Str(file.status.as_str());
        "entry": Kind::Name, "Its entry in `catalog`", |file| Cell::str(file.entry.map(|entry| &*entry.id));
        "about": Kind::Text, "What it is evidence of, or why it is excluded",
            |file| Cell::str(file.entry.map(|entry| &*entry.about));
        "secrecy": Kind::Word(Secrecy::WORDS), "Whether it holds secrets",
            |file| Cell::str(file.entry.map(|entry| entry.secrecy.as_str()));
        "bytes": Kind::Integer, "A file's size",
            |file| Cell::integer((file.kind == source::Kind::File).then_some(file.meta.size));
        "modified_utc": Kind::Time, "Its last modification", |file| Cell::time(file.meta.modified);
        "event_id": Kind::Name, "This row's own id. It changes with a file's status, size and last modification",
            |file| Cell::Str(file.event_id.as_str());
    };
    const BRIEF: &[&str] = &["modified_utc", "user", "status", "entry", "bytes", "source_file"];
    const SPARE: &[&str] = &["user", "status", "modified_utc"];

    fn timestamp(&self) -> Option<Timestamp> {
        self.meta.modified
    }

    fn time_meaning(&self) -> &'static str {
        "Content Modification Time"
    }
}
