//! What is kept of an event in order to know it again in another store.

use super::{
    Agent, Boundary, Call, Detail, Digest, Event, Fingerprint, Flag, Forms, Row, SettingKind, Text,
    TimeSource, TurnType,
};

/// How the databases and the desktop app begin what stands for a secret.
const MASK: &str = "[REDACTED";
const PREFIX_BYTES: usize = 23;
const UNDATED: i64 = i64::MIN;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EventKey {
    /// `User` for any request to the model, also one from a schedule or another agent.
    pub kind: TurnType,
    pub event: Event,
    pub boundary: Option<Boundary>,
    /// Of a call's id, or of the turn at a boundary.
    pub id: Option<Fingerprint>,
    /// Of what every store keeps of the event. For a result, that is its call.
    pub content: Fingerprint,
    /// Of a call's arguments or a result's output, as far as its store has them.
    pub forms: Forms,
    pub exit_code: Option<Digest>,
    pub turn: Option<Digest>,
    millis: i64,
    prefix: Prefix,
    /// Only its start is known: it is cut short, or a secret in it is masked.
    pub is_partial: bool,
    pub is_recovered: bool,
    /// It can be an ancestor's event, which the store has copied into this session.
    pub may_be_inherited: bool,
}

/// The first bytes of a text, without white space, and then zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Prefix([u8; PREFIX_BYTES]);

impl EventKey {
    pub fn of(row: &Row) -> Self {
        let time = row.time.filter(|time| time.source == TimeSource::Record);
        let mut key = Self {
            kind: row.turn_type(),
            event: row.event,
            boundary: None,
            id: None,
            content: Fingerprint::kind(row.event),
            forms: Forms::default(),
            exit_code: None,
            turn: row.scope.turn_id.as_deref().map(Digest::of),
            millis: time.map_or(UNDATED, |time| time.at.millis()),
            prefix: Prefix::default(),
            is_partial: row.flags.contains(Flag::Partial) || row.flags.contains(Flag::Redacted),
            is_recovered: row.recovered_from.is_some(),
            may_be_inherited: false,
        };
        match (&row.detail, row.event) {
            (Detail::Call(call), _) => key.describe_call(call),
            (Detail::Result(call, status), event) => {
                let kind = if event == Event::LateResult { "late result" } else { "result" };
                key.id = id_of(call).map(|id| id.and(kind));
                key.content = content_of(call).and(kind);
                key.forms = status.output;
                key.exit_code = status.exit_code.map(|code| Digest::of(code.to_le_bytes()));
            }
            (&Detail::Boundary(boundary), _) => {
                let turn = row.scope.turn_id.as_deref();
                // A turn has one end, however each store says that it came about.
                let boundary = if boundary == Boundary::Abort { Boundary::End } else { boundary };
                key.boundary = Some(boundary);
                key.content = key.content.and([boundary as u8]).and(turn.unwrap_or_default());
                key.id = turn.map(|_| key.content);
            }
            (Detail::Machine(message), _) => {
                let words = message.submitted.as_ref().unwrap_or(&message.request);
                key.describe_message(Event::Prompt, words);
            }
            (&Detail::Message(words), _) => {
                (key.content, key.prefix) = (words, Prefix::of(&row.text))
            }
            (_, Event::Prompt | Event::SubagentTask | Event::AgentMessage | Event::Unsent) => {
                key.describe_message(Event::Prompt, row.words());
            }
            (_, Event::Reply | Event::Reasoning) => key.describe_message(row.event, row.words()),
            (Detail::Decision(decision), _) if let Some(review) = decision.review => {
                key.content = review;
            }
            // The same words in another project, or in another agent's home, are another setting.
            (Detail::Setting(setting), _) if row.scope.session_id.is_none() => {
                let project = row.scope.project_path.as_deref().unwrap_or_default();
                let agent = row.origin.file.agent.as_str();
                key.content = key.content.and_text(&row.text).and(project).and(agent);
                if let SettingKind::Autorun { unshown, .. } = setting.kind {
                    key.content = key.content.and(unshown.to_le_bytes());
                }
            }
            // A legacy chat's text has its file's time.
            (_, Event::SessionStart) if row.origin.file.agent == Agent::Legacy => {}
            // Only their times tell these apart.
            (_, Event::PermissionDecision | Event::DeleteRequest | Event::Sync) => {
                key.content = key.content.and_text(&row.text).and(key.millis.to_le_bytes());
            }
            _ => key.content = key.content.and_text(row.words()),
        }
        key
    }

    pub fn inherited_if(self, may_be_inherited: bool) -> Self {
        Self { may_be_inherited, ..self }
    }

    /// `None` unless the event's own record has the time.
    pub fn millis(&self) -> Option<i64> {
        (self.millis != UNDATED).then_some(self.millis)
    }

    /// Whether it is a prompt, a reply, a thought, a call or a result.
    pub fn is_conversation(&self) -> bool {
        self.kind != TurnType::System
            && (self.kind != TurnType::User || self.event == Event::Prompt)
    }

    pub fn has_other_id_than(&self, other: &Self) -> bool {
        self.id.zip(other.id).is_some_and(|(own, other)| own != other)
    }

    pub fn may_share_turn(&self, other: &Self) -> bool {
        self.turn.zip(other.turn).is_none_or(|(own, other)| own == other)
    }

    /// Whether nothing that both keys hold is different.
    pub fn agrees_with(&self, other: &Self) -> bool {
        fn differ<T: PartialEq>(one: Option<T>, other: Option<T>) -> bool {
            one.zip(other).is_some_and(|(one, other)| one != other)
        }
        let (own, others) = (self.forms, other.forms);
        match self.kind {
            _ if self.kind != other.kind || differ(self.exit_code, other.exit_code) => false,
            _ if self.is_partial || other.is_partial => {
                self.may_start(other) || other.may_start(self)
            }
            TurnType::ToolResult => {
                !differ(own.sent, others.sent) && !differ(own.item, others.item)
            }
            // A hook can rewrite a call, and then only the items have what ran.
            TurnType::ToolUse if own.item.and(others.item).is_some() => own.item == others.item,
            // Stores can take one call for different kinds, such as a patch inside a command.
            TurnType::ToolUse => {
                !differ(own.sent, others.sent)
                    && (self.content == other.content || self.event != other.event)
            }
            _ => self.content == other.content,
        }
    }

    /// What an event id is made from. Equal events are numbered.
    pub fn identity(&self) -> Fingerprint {
        let has_only_arguments = self.kind == TurnType::ToolUse
            && matches!(self.event, Event::Mcp | Event::Web | Event::Tool);
        match self.forms.sent {
            Some(arguments) if has_only_arguments => self.content.and(arguments.bytes()),
            // The databases do not keep its summary.
            _ if self.event == Event::Compaction => Fingerprint::kind(self.event),
            _ => self.content,
        }
    }

    fn may_start(&self, other: &Self) -> bool {
        let mut pairs = self.prefix.0.iter().zip(&other.prefix.0).take_while(|(own, _)| **own != 0);
        self.is_partial && pairs.all(|(own, other)| own == other)
    }

    fn describe_call(&mut self, call: &Call) {
        self.id = id_of(call);
        self.content = content_of(call);
        self.forms = call.forms;
        if let Some(line) = call.line().filter(|_| call.event != Event::FileWrite) {
            self.prefix = Prefix::of(line);
            self.is_partial |= self.is_recovered && line.contains(MASK);
        }
    }

    fn describe_message(&mut self, event: Event, words: &Text) {
        self.content = Fingerprint::words(event, words);
        self.prefix = Prefix::of(words);
        if event == Event::Prompt {
            self.kind = TurnType::User;
        }
    }
}

/// A person's own command has a different id, or none, in each store.
fn id_of(call: &Call) -> Option<Fingerprint> {
    let id = call.id.as_deref().filter(|_| call.event != Event::UserCommand)?;
    Some(Fingerprint::kind(Event::Tool).and(id))
}

fn content_of(call: &Call) -> Fingerprint {
    let kind = Fingerprint::kind(call.event);
    match (call.event, call.line().or(call.task.as_ref())) {
        // The history trims what was typed.
        (Event::UserCommand, Some(line)) => Fingerprint::words(call.event, line),
        (event, Some(line)) if event != Event::FileWrite => kind.and_text(line),
        _ => {
            // One store has a path as it was written, and another has it in full.
            let names = call.paths.iter().filter_map(|path| path.rsplit(['/', '\\']).next());
            kind.and(names.min().unwrap_or_default())
        }
    }
}

impl Prefix {
    fn of(text: &Text) -> Self {
        let mut head = text.as_slice().bytes().take(2 * PREFIX_BYTES);
        let (mut prefix, mut length) = (Self::default(), 0);
        while length < PREFIX_BYTES
            && let Some(byte) = head.next()
        {
            // The first half of a mask can end the head.
            if byte == b'[' && head.clone().zip(MASK[1..].bytes()).all(|(own, mask)| own == mask) {
                break;
            }
            if byte > b' ' {
                prefix.0[length] = byte;
                length += 1;
            }
        }
        prefix
    }
}

// One is kept for every event of a home that has databases.
const _: () = assert!(size_of::<EventKey>() <= 72);
