//! Sessions, summed up from the facts about them.

mod gather;
mod table;
mod totals;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::actions::Action;
use crate::model::{
    Event, EventId, Flag, Flags, Name, Outcome, Row, Sandbox, Scope, Session, SourceFile, Text,
    Timestamp, Tokens, Transcript, TurnType, words,
};
use crate::parse::message::task_in;
pub use gather::Sessions;
pub use totals::{By, Total, Totals};

/// The most of a first prompt that is shown. A little more is kept, so that a secret across the
/// cut can be masked.
const PROMPT_CHARS: usize = 1000;

words! {
    /// How much of a conversation comes from outside its own transcript.
    Recovered {
        No = "no",
        Partial = "partial",
        Yes = "yes",
    }
}

#[derive(Clone, Debug)]
pub struct SessionRow {
    /// Each field is from the first fact that gave it.
    pub header: Session,
    pub first_prompt: Option<Text>,
    /// For a subagent, what it was first asked to do.
    task: Option<Text>,
    pub models: Vec<String>,
    pub counts: Counts,
    pub loosest_sandbox: Option<Sandbox>,
    pub loosest_approval: Option<Name>,
    pub synced: bool,
    pub flags: Flags,
    /// Set once its account has been read.
    event_id: Option<EventId>,
    /// When the conversation went on.
    active: Option<Span>,
    /// The times of everything else about it: a later rename, say.
    mentioned: Option<Span>,
    conversation_rows: u64,
    recovered_rows: u64,
    /// `models` as a set.
    known_models: HashSet<Name>,
    written_files: HashSet<u64>,
    /// Its counts under each `--by` key.
    shares: HashMap<totals::Key, Counts>,
}

type Span = (Timestamp, Timestamp);

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub prompts: u64,
    pub replies: u64,
    pub tool_calls: u64,
    pub failed: u64,
    pub declined: u64,
    pub tokens: Option<Tokens>,
}

impl SessionRow {
    fn new(header: Session) -> Self {
        Self {
            header,
            first_prompt: None,
            task: None,
            models: Vec::new(),
            counts: Counts::default(),
            loosest_sandbox: None,
            loosest_approval: None,
            synced: false,
            flags: Flags::default(),
            event_id: None,
            active: None,
            mentioned: None,
            conversation_rows: 0,
            recovered_rows: 0,
            known_models: HashSet::default(),
            written_files: HashSet::default(),
            shares: HashMap::default(),
        }
    }

    pub fn file(&self) -> &Arc<SourceFile> {
        &self.header.origin.file
    }

    /// The first time and the last.
    pub fn span(&self) -> Option<Span> {
        self.active.or(self.mentioned)
    }

    pub fn recovered(&self) -> Recovered {
        match self.recovered_rows {
            0 => Recovered::No,
            rows if rows < self.conversation_rows => Recovered::Partial,
            _ => Recovered::Yes,
        }
    }

    /// Its name, else its task or its first prompt.
    pub fn title(&self) -> Option<&Text> {
        self.header.name.as_ref().or(self.task.as_ref()).or(self.first_prompt.as_ref())
    }

    /// A session is a new row once it has gone on, lost its transcript or been uploaded.
    fn give_id(&mut self) {
        let Counts { prompts, replies, tool_calls, failed, declined, .. } = self.counts;
        let (user, id) = (&self.file().user, &self.header.id);
        let state = (self.header.transcript.was_read(), self.synced);
        let counts = [prompts, replies, tool_calls, failed, declined, self.conversation_rows];
        self.event_id = Some(EventId::of_parts(&("session", user, id, state, counts)));
    }

    fn describe(&mut self, other: &Session) {
        let header = &mut self.header;
        if !header.transcript.was_read() && other.transcript != Transcript::Missing {
            (header.transcript, header.origin) = (other.transcript, other.origin.clone());
        }
        macro_rules! fill {
            ($($field:ident),+) => { $(header.$field = header.$field.take().or_else(|| other.$field.clone());)+ };
        }
        fill!(started, name, project_path, git_branch, git_commit, git_remote, client, version);
        fill!(launch, provider, parent, forked_from);
        stretch(&mut self.active, header.started);
    }

    fn note_row(&mut self, row: &Row) {
        let is_conversation = row.turn_type() != TurnType::System;
        let is_active = is_conversation
            || matches!(row.event, Event::SessionStart | Event::Turn | Event::SubagentTask);
        stretch(if is_active { &mut self.active } else { &mut self.mentioned }, row.timestamp());
        self.conversation_rows += u64::from(is_conversation);
        self.recovered_rows += u64::from(is_conversation && row.recovered_from.is_some());
        if row.flags.contains(Flag::Imported) || row.event == Event::Import {
            self.flags.insert(Flag::Imported);
        }
        if matches!(row.event, Event::Prompt | Event::SubagentTask) && self.first_prompt.is_none() {
            self.first_prompt = Some(start_of(row.words()));
        }
        match row.event {
            Event::SubagentTask => self.note_task(row.words()),
            Event::Sync => self.synced = true,
            _ => {}
        }
    }

    fn note_task(&mut self, message: &Text) {
        self.task.get_or_insert_with(|| start_of(&task_in(message)));
    }

    fn note_scope(&mut self, scope: &Scope) {
        let header = &mut self.header;
        header.project_path = header.project_path.take().or_else(|| scope.project_path.clone());
        header.git_branch = header.git_branch.take().or_else(|| scope.git_branch.clone());
        header.provider = header.provider.take().or_else(|| scope.provider.clone());
        if let Some(model) = &scope.model
            && self.known_models.insert(model.clone())
        {
            self.models.push(model.to_string());
        }
        let Some(permissions) = &scope.permissions else { return };
        self.loosest_sandbox = self.loosest_sandbox.max(permissions.sandbox);
        if permissions.approval.as_deref().map(looseness)
            > self.loosest_approval.as_deref().map(looseness)
        {
            self.loosest_approval.clone_from(&permissions.approval);
        }
    }

    fn note_action(&mut self, action: &Action) {
        let wrote = || {
            matches!(action.outcome(), Some(Outcome::Ok | Outcome::Unknown))
                && (action.executed() == Some(true) || action.row.flags.contains(Flag::Imported))
        };
        if action.call.event == Event::FileWrite && wrote() {
            let paths = action.edited_paths().into_iter();
            self.written_files
                .extend(paths.map(|path| xxhash_rust::xxh3::xxh3_64(path.as_bytes())));
        }
    }
}

impl Counts {
    fn add(&mut self, other: Self) {
        self.prompts += other.prompts;
        self.replies += other.replies;
        self.tool_calls += other.tool_calls;
        self.failed += other.failed;
        self.declined += other.declined;
        if let Some(tokens) = other.tokens {
            self.tokens = Some(self.tokens.unwrap_or_default().plus(tokens));
        }
    }
}

fn start_of(prompt: &Text) -> Text {
    Text::from(prompt.as_slice().take(PROMPT_CHARS + 250))
}

fn stretch(span: &mut Option<Span>, at: Option<Timestamp>) {
    if let Some(at) = at {
        *span = Some(span.map_or((at, at), |(first, last)| (first.min(at), last.max(at))));
    }
}

/// Orders approval policies by how seldom they ask. What is not named here is a granular one.
fn looseness(policy: &str) -> u8 {
    match policy {
        "untrusted" => 0,
        "on-request" => 2,
        "on-failure" => 3,
        "never" => 4,
        _ => 1,
    }
}

/// A session's host, user and id.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SessionKey(Option<Name>, Option<Name>, pub Name);

impl SessionKey {
    pub fn new(file: &SourceFile, id: &Name) -> Self {
        Self(file.host.clone(), file.user.clone(), id.clone())
    }

    pub fn of(session: &SessionRow) -> Self {
        Self::new(session.file(), &session.header.id)
    }
}
