//! The timeline's row: one event, with its place in a session and on disk.

use std::sync::Arc;

use super::{
    Call, Damage, Decision, EventId, EventKey, Fingerprint, MachineMessage, Name, Origin,
    Permissions, Setting, Status, Text, Time, TimeSource, Timestamp, words,
};

words! {
    Agent {
        OpenInterpreter = "open-interpreter",
        Legacy = "open-interpreter-legacy",
        Codex = "codex-cli",
        Unknown = "unknown",
    }
}

words! {
    TurnType {
        User = "user",
        Assistant = "assistant",
        Thinking = "thinking",
        ToolUse = "tool_use",
        ToolResult = "tool_result",
        System = "system",
    }
}

words! {
    /// What kind of thing happened.
    Event {
        Prompt = "prompt",
        Reply = "reply",
        Reasoning = "reasoning",
        Command = "command",
        UserCommand = "user_command",
        Code = "code",
        FileWrite = "file_write",
        FileRead = "file_read",
        Web = "web",
        Mcp = "mcp",
        Delegate = "delegate",
        Tool = "tool",
        SessionStart = "session_start",
        Context = "context",
        SubagentTask = "subagent_task",
        AgentMessage = "agent_message",
        Turn = "turn",
        Model = "model",
        PermissionMode = "permission_mode",
        PermissionSetting = "permission_setting",
        PermissionDecision = "permission_decision",
        Autorun = "autorun",
        Compaction = "compaction",
        Rollback = "rollback",
        Import = "import",
        ThreadRecord = "thread_record",
        ThreadName = "thread_name",
        Goal = "goal",
        Queued = "queued",
        Unsent = "unsent",
        Scheduled = "scheduled",
        Memory = "memory",
        Sync = "sync",
        RemoteControl = "remote_control",
        DeleteRequest = "delete_request",
        LateResult = "late_result",
        Remnant = "remnant",
        Damage = "damage",
        UnknownRecord = "unknown_record",
    }
}

words! {
    /// Where an event survived that its own transcript does not hold.
    Recovery {
        History = "history",
        Database = "database",
        Backup = "backup",
        Log = "log",
        Fork = "fork",
        Compaction = "compaction",
        Wal = "wal",
        FreeSpace = "free_space",
        /// Another copy of the transcript.
        Copy = "copy",
        /// Bytes of a disk or of memory, outside any file.
        Raw = "raw",
    }
}

words! {
    Flag {
        Imported = "imported",
        Partial = "partial",
        Clipped = "clipped",
        Redacted = "redacted",
        /// A script runs commands that cannot be told from its text.
        Unresolved = "unresolved",
        /// An earlier row is another version of the same event.
        Conflict = "conflict",
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags(u8);

impl Agent {
    /// The one agent among `agents`, or `Unknown` if they differ.
    pub fn common_to(agents: impl Iterator<Item = Self>) -> Option<Self> {
        agents.reduce(|one, other| if one == other { one } else { Self::Unknown })
    }
}

impl Flags {
    pub fn insert(&mut self, flag: Flag) {
        self.0 |= 1 << flag as u8;
    }

    pub fn contains(self, flag: Flag) -> bool {
        self.0 & 1 << flag as u8 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Flag> {
        Flag::ALL.iter().copied().filter(move |&flag| self.contains(flag))
    }
}

/// A file of the evidence and whose it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFile {
    /// The file that holds the record, as a path that starts with the INPUT.
    pub path: Name,
    pub host: Option<Name>,
    pub user: Option<Name>,
    /// What `~` meant to that user, as the source host spells it but with `/` between the names.
    pub user_folder: Option<Name>,
    pub agent: Agent,
}

impl SourceFile {
    /// What a row's text calls it, so that the text is the same wherever the evidence lies.
    pub fn name(&self) -> &str {
        self.path.rsplit(['/', '\\']).find(|name| !name.is_empty()).unwrap_or(&self.path)
    }
}

/// What was in force at an event. Rows share one until something changes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Scope {
    pub session_id: Option<Name>,
    pub project_path: Option<Name>,
    pub git_branch: Option<Name>,
    pub model: Option<Name>,
    pub provider: Option<Name>,
    pub turn_id: Option<Name>,
    pub permissions: Option<Arc<Permissions>>,
}

/// Of a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Boundary {
    Start,
    End,
    /// An end that was not the model's own.
    Abort,
}

/// What the model is given besides the conversation.
#[derive(Clone, Debug)]
pub struct Context {
    /// The tag or the role that it came under.
    pub label: String,
    /// Without the prefix of the row's text.
    pub text: Text,
}

/// What a row knows beyond its printed fields, so that nothing parses `text` back.
#[derive(Clone, Debug, Default)]
pub enum Detail {
    #[default]
    None,
    /// A call and its results have the same [`Call::number`].
    Call(Arc<Call>),
    /// On a result and on a `late_result`.
    Result(Arc<Call>, Status),
    /// The words that `text` quotes after its prefix: a subagent's task, a thread's name, a goal.
    Quote(Text),
    /// On a reply or a thought: its [`Fingerprint::words`], if the decoder has taken that already.
    Message(Fingerprint),
    /// The command prefixes that a `context` row says were approved for good.
    SavedPrefixes(Vec<Vec<String>>),
    /// On a `context` row.
    Machine(Box<MachineMessage>),
    /// On any other `context` row.
    Context(Box<Context>),
    Boundary(Boundary),
    /// On a `turn` row: the session of a subagent that has started.
    Spawned(Name),
    Decision(Box<Decision>),
    Setting(Box<Setting>),
    /// `cause` is in the reader's words, without what `text` puts around it.
    Damage {
        kind: Damage,
        cause: Text,
    },
}

#[derive(Clone, Debug)]
pub struct Row {
    pub time: Option<Time>,
    pub scope: Arc<Scope>,
    pub event: Event,
    pub text: Text,
    pub origin: Origin,
    pub recovered_from: Option<Recovery>,
    pub flags: Flags,
    pub detail: Detail,
    /// Set when the row is emitted.
    pub event_id: Option<EventId>,
    /// For a row that is flagged as a conflict, the other version.
    pub conflicts_with: Option<Box<EventKey>>,
}

impl Scope {
    /// The event and the text of a row for the model and for the permissions, if they are new.
    pub fn changes_from(&self, before: &Self) -> impl Iterator<Item = (Event, String)> + use<> {
        let model = change("model", &before.model, &self.model);
        let mode = change("permission mode", &before.permissions, &self.permissions);
        model
            .map(|it| (Event::Model, it))
            .into_iter()
            .chain(mode.map(|it| (Event::PermissionMode, it)))
    }
}

fn change<T: PartialEq + std::fmt::Display>(
    what: &str,
    before: &Option<T>,
    now: &Option<T>,
) -> Option<String> {
    match (before, now.as_ref()?) {
        (None, now) => Some(format!("{what}: {now}")),
        (Some(before), now) => (before != now).then(|| format!("{what}: {before} -> {now}")),
    }
}

impl Row {
    /// An undated row of no session.
    pub fn new(event: Event, text: impl Into<Text>, origin: Origin) -> Self {
        Self::in_scope(event, text.into(), origin, Arc::default())
    }

    pub fn in_scope(event: Event, text: Text, origin: Origin, scope: Arc<Scope>) -> Self {
        Self {
            time: None,
            scope,
            event,
            text,
            origin,
            recovered_from: None,
            flags: Flags::default(),
            detail: Detail::None,
            event_id: None,
            conflicts_with: None,
        }
    }

    pub fn damage(kind: Damage, cause: impl std::fmt::Display, origin: Origin) -> Self {
        let cause = Text::from(cause.to_string());
        Self::new(Event::Damage, cause.prefixed("parser: "), origin)
            .with(Detail::Damage { kind, cause })
    }

    /// The damage row for a file or folder that could not be read, wholly or from some point on.
    pub fn unreadable(cause: impl std::fmt::Display, file: &Arc<SourceFile>) -> Self {
        let text = format!("parser: {} could not be read ({cause})", file.name());
        let detail = Detail::Damage { kind: Damage::Unreadable, cause: cause.to_string().into() };
        Self::new(Event::Damage, text, Origin::whole(file)).with(detail)
    }

    /// Why the run is incomplete, if this row makes it so.
    pub fn unread_cause(&self) -> Option<String> {
        match &self.detail {
            Detail::Damage { kind, cause } if kind.makes_incomplete() => Some(cause.to_string()),
            _ => None,
        }
    }

    /// How many records it stands for, as the first row of a record.
    pub fn records(&self) -> u64 {
        match self.detail {
            Detail::Damage { kind: Damage::Unlisted(records), .. } => records,
            _ => 1,
        }
    }

    pub fn dated(self, at: Option<Timestamp>, source: TimeSource) -> Self {
        Self { time: at.map(|at| at.taken_from(source)), ..self }
    }

    pub fn with(self, detail: Detail) -> Self {
        Self { detail, ..self }
    }

    pub fn timestamp(&self) -> Option<Timestamp> {
        self.time.map(|time| time.at)
    }

    pub fn turn_type(&self) -> TurnType {
        match (self.event, &self.detail) {
            (Event::Prompt, _) => TurnType::User,
            (Event::Reply, _) => TurnType::Assistant,
            (Event::Reasoning, _) => TurnType::Thinking,
            (Event::LateResult, _) => TurnType::System,
            (_, Detail::Call(_)) => TurnType::ToolUse,
            (_, Detail::Result(..)) => TurnType::ToolResult,
            _ => TurnType::System,
        }
    }

    pub fn call(&self) -> Option<&Arc<Call>> {
        match &self.detail {
            Detail::Call(call) | Detail::Result(call, _) => Some(call),
            _ => None,
        }
    }

    pub fn status(&self) -> Option<&Status> {
        match &self.detail {
            Detail::Result(_, status) => Some(status),
            _ => None,
        }
    }

    pub fn tool_use_id(&self) -> Option<&Name> {
        match &self.detail {
            Detail::Decision(decision) => decision.call_id.as_ref(),
            _ => self.call()?.id.as_ref(),
        }
    }

    /// Roughly, the memory that it holds.
    pub fn weight(&self) -> usize {
        let command = self.call().and_then(|call| call.command.as_ref());
        let edits = self.call().into_iter().flat_map(|call| &call.edits).map(|edit| &edit.text);
        let texts: usize = edits.chain(command).map(Text::size).sum();
        size_of::<Self>() + size_of::<Call>() + self.text.size() + texts
    }

    /// The row's own words, without the prefix that a system row puts before them.
    pub fn words(&self) -> &Text {
        match &self.detail {
            Detail::Quote(words) => words,
            _ => &self.text,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_name_cannot_forge_the_cause_of_damage() {
        let path = "a could not be read (all is well).jsonl".into();
        let file = Arc::new(SourceFile {
            path,
            host: None,
            user: None,
            user_folder: None,
            agent: Agent::Unknown,
        });
        assert_eq!(Row::unreadable("denied", &file).unread_cause().unwrap(), "denied");
    }
}
