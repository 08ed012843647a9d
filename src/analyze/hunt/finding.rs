//! One finding.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::cause::Cause;
use super::excerpt::Excerpts;
use crate::analyze::actions::{Action, Approval, Part, StageOutcome};
use crate::analyze::secrets::{Masker, Secret};
use crate::analyze::shell::{Access, Stage};
use crate::catalog::findings::Check;
use crate::catalog::rules::{Level, Rule};
use crate::model::{
    Decider, Event, EventId, Flag, Flags, Name, Origin, Outcome, Recovery, Requester, Row, Sandbox,
    Scope, Text, Timestamp, words,
};

/// Findings are held until all are known, so they keep only the start of a long text.
const COMMAND_CHARS: usize = 2000;
const PROMPT_CHARS: usize = 300;
/// Kept beyond those until all secrets are known, so that one across the cut can be masked.
const SPARE_CHARS: usize = 64;

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: &'static Rule,
    pub level: Level,
    pub at: Option<Timestamp>,
    pub scope: Arc<Scope>,
    pub origin: Origin,
    pub event: Option<Event>,
    /// Set when the hunt is over.
    pub event_id: Option<EventId>,
    pub source_event_id: Option<EventId>,
    pub recovered_from: Option<Recovery>,
    pub flags: Flags,
    pub excerpt: Text,
    pub occurrences: u64,
    pub last_seen: Option<Timestamp>,
    pub executed: Option<bool>,
    pub call: Option<Box<CallFacts>>,
    /// A hash of the stage that matched.
    pub stage: Option<u64>,
    /// Its place among the stages of its line.
    pub stage_number: usize,
    /// How far that stage, or else the call, got.
    pub progress: Progress,
    /// The stage's own line, if the command is long, or the rest of it may have got further or less far.
    pub part: Option<Text>,
    pub paths: Vec<String>,
    /// What is done to `paths`.
    pub access: Option<Access>,
    /// The result shows that nothing came out of the secret file in `paths`.
    pub is_unopened: bool,
    /// The hosts that the stage contacts or else names, each with its owner if it is shared.
    pub hosts: Vec<String>,
    /// Those of them that it sends something to, without an owner.
    pub recipients: Vec<String>,
    pub cause: Option<Box<Cause>>,
    pub link: Option<Box<Link>>,
    /// The file that the stage is in, if the call only runs that.
    pub script: Option<String>,
    /// The ids of the earlier events that it follows from.
    pub related: Vec<String>,
    /// If a correlation counts its rule: each part of the call that matched, with the fields that it asks for.
    pub matches: Vec<(usize, serde_json::Value)>,
    pub destination: Option<Text>,
    pub indicator: Option<String>,
    pub secret_type: Option<&'static str>,
    pub secret: Option<Box<Exposure>>,
    /// It is about what a settings file holds, which stays so after the file's time.
    pub is_in_settings: bool,
}

/// From the least that can have happened to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    NotRun,
    Unknown,
    /// It was started, and it or a command that `&&` ties it to failed.
    Failed,
    Ran,
}

/// The earlier call that a finding follows from.
#[derive(Clone, Debug)]
pub struct Link {
    pub kind: LinkKind,
    pub session_id: Option<Name>,
    /// The file that joins the two, or what the refused call was after.
    pub subject: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum LinkKind {
    /// It wrote the file that is used or run.
    Wrote,
    /// It made the file from this one.
    Copied(String),
    /// It fetched the file from this host, if that is known.
    Downloaded(Option<String>),
    Refused,
}

#[derive(Clone, Debug)]
pub struct CallFacts {
    pub tool: Option<Name>,
    pub requested_by: Option<Requester>,
    pub decided_by: Option<Decider>,
    pub has_full_access: bool,
    pub id: Option<Name>,
    pub command: Option<Text>,
    pub outcome: &'static str,
    pub approval: Approval,
    pub prompt: Option<Text>,
    /// Those of `prompt_above` and of `prompt`.
    pub prompt_ids: [Option<EventId>; 2],
    /// As [`Action::prompt_above`].
    pub prompt_above: Option<(Name, Text)>,
}

#[derive(Clone, Debug)]
pub struct Exposure {
    pub masked: String,
    pub fingerprint: String,
    /// Of the whole value, since short secrets can share a fingerprint. It is never printed.
    pub hash: u64,
    pub entry: Entry,
    /// Whether a conversation holds it.
    pub sent: bool,
    /// The providers, and then the other hosts.
    pub sent_to: Vec<String>,
    pub providers: Vec<String>,
    pub urls: Vec<String>,
    /// For each session that holds it, the latest sighting there.
    pub sessions: BTreeMap<Name, (Arc<Scope>, Option<Timestamp>)>,
}

words! {
    /// How a secret first came into the records.
    Entry {
        Prompt = "prompt",
        ToolArguments = "tool_arguments",
        ToolOutput = "tool_output",
        Reply = "reply",
        Context = "context",
        ShellSnapshot = "shell_snapshot",
        Other = "other",
        Settings = "settings",
    }
}

impl Progress {
    pub(super) fn of_call(part: Part) -> Self {
        match part.executed {
            Some(false) => Self::NotRun,
            None => Self::Unknown,
            Some(true) if part.is_own() && part.action.outcome() == Some(Outcome::Failed) => {
                Self::Failed
            }
            Some(true) => Self::Ran,
        }
    }

    pub(super) fn of_stage(part: Part, stage: &Stage) -> Self {
        match (part.was_started(stage), part.outcome_of(stage)) {
            (Some(false), _) => Self::NotRun,
            (None, _) => Self::Unknown,
            (Some(true), StageOutcome::Failed) => Self::Failed,
            (Some(true), _) => Self::Ran,
        }
    }
}

impl Exposure {
    pub(super) fn of(secret: &Secret, entry: Entry) -> Self {
        Self {
            masked: secret.masked(),
            fingerprint: secret.fingerprint(),
            hash: xxhash_rust::xxh3::xxh3_64(secret.value().as_bytes()),
            entry,
            sent: false,
            sent_to: Vec::new(),
            providers: Vec::new(),
            urls: Vec::new(),
            sessions: BTreeMap::new(),
        }
    }
}

impl Finding {
    /// An undated finding of no session.
    pub(super) fn new(rule: &'static Rule, origin: Origin, excerpt: Text) -> Self {
        Self {
            rule,
            level: rule.level,
            at: None,
            scope: Arc::default(),
            origin,
            event: None,
            event_id: None,
            source_event_id: None,
            recovered_from: None,
            flags: Flags::default(),
            excerpt,
            occurrences: 1,
            last_seen: None,
            executed: None,
            call: None,
            stage: None,
            stage_number: 0,
            progress: Progress::Unknown,
            part: None,
            paths: Vec::new(),
            access: None,
            is_unopened: false,
            hosts: Vec::new(),
            recipients: Vec::new(),
            cause: None,
            link: None,
            script: None,
            related: Vec::new(),
            matches: Vec::new(),
            destination: None,
            indicator: None,
            secret_type: None,
            secret: None,
            is_in_settings: false,
        }
    }

    pub(super) fn at_row(rule: &'static Rule, row: &Row, excerpt: Text) -> Self {
        Self {
            at: row.timestamp(),
            scope: row.scope.clone(),
            event: Some(row.event),
            source_event_id: row.event_id,
            recovered_from: row.recovered_from,
            flags: row.flags,
            ..Self::new(rule, row.origin.clone(), excerpt)
        }
    }

    /// One that the row's own text explains.
    pub(super) fn of_row(check: Check, row: &Row) -> Self {
        Self::at_row(check.rule(), row, Excerpts::of(row.text.decode()).start())
    }

    pub(super) fn with_action(mut self, action: &Action) -> Self {
        let start = |text: &Text, chars| {
            let masked = Masker::default().mask_text(text);
            Text::from(masked.as_ref().unwrap_or(text).as_slice().take(chars + SPARE_CHARS))
        };
        let above = action.prompt_above();
        let call = CallFacts {
            tool: action.call.tool.clone(),
            requested_by: action.requested_by,
            has_full_access: action
                .permissions()
                .is_some_and(|it| it.sandbox == Some(Sandbox::FullAccess)),
            decided_by: action.permission().decided_by,
            id: action.call.id.clone(),
            command: action.call.command.as_ref().map(|command| start(command, COMMAND_CHARS)),
            outcome: action.outcome_word(),
            approval: action.permission().approval,
            prompt: action.prompt.as_ref().map(|prompt| start(prompt, PROMPT_CHARS)),
            prompt_ids: [above.as_ref().and_then(|(.., id)| *id), action.prompt_id],
            prompt_above: above.map(|(id, prompt, _)| (id, start(&prompt, PROMPT_CHARS))),
        };
        if action.flags().contains(Flag::Unresolved) {
            self.flags.insert(Flag::Unresolved);
        }
        Self { call: Some(Box::new(call)), ..self }
    }

    /// Makes it stand for the records of `other` too, and show the earlier of the two.
    pub(super) fn absorb(&mut self, other: Self) {
        let (occurrences, last_seen) = (
            self.occurrences + other.occurrences,
            self.last_seen.max(self.at).max(other.at).max(other.last_seen),
        );
        if self.is_later_than(other.at) {
            *self = other;
        }
        (self.occurrences, self.last_seen) = (occurrences, last_seen);
    }

    pub(super) fn is_later_than(&self, at: Option<Timestamp>) -> bool {
        at.is_some_and(|at| self.at.is_none_or(|own| at < own))
    }

    /// Notes the earlier calls that it follows from. The first link stays.
    pub(super) fn follow(&mut self, link: Link, event_ids: impl IntoIterator<Item = EventId>) {
        for id in event_ids.into_iter().filter(|&id| Some(id) != self.source_event_id) {
            if !self.related.iter().any(|known| known == id.as_str()) {
                self.related.push(id.as_str().to_owned());
            }
        }
        self.link.get_or_insert_with(|| Box::new(link));
    }

    pub(super) fn after(
        mut self,
        link: Link,
        event_ids: impl IntoIterator<Item = EventId>,
    ) -> Self {
        self.follow(link, event_ids);
        self
    }

    /// The order for a reader: the most severe first, and at one level what ran before what did not.
    pub fn urgency(&self) -> impl Ord + use<> {
        Reverse((self.level, self.progress.min(Progress::Failed)))
    }

    /// How far its part of the call got. Of a line in a script, only the call is known to have run.
    pub fn known_progress(&self) -> Progress {
        let is_in_script = self.script.is_some() && self.executed == Some(true);
        if is_in_script && self.progress != Progress::NotRun {
            Progress::Ran
        } else {
            self.progress
        }
    }

    /// The event whose text it quotes, and what it quotes.
    pub fn quote(&self) -> Option<(EventId, &Text)> {
        match self.cause.as_ref().filter(|_| self.is(Check::InstructionFromData)) {
            Some(cause) => Some((cause.event_id?, cause.line.as_ref().unwrap_or(&self.excerpt))),
            None => Some((self.source_event_id?, &self.excerpt)),
        }
    }

    pub fn has_tag(&self, tags: &[String]) -> bool {
        self.rule.tags.iter().any(|tag| tags.contains(tag))
    }

    pub fn is(&self, check: Check) -> bool {
        std::ptr::eq(self.rule, check.rule())
    }

    pub(super) fn mask(&mut self, masker: &Masker) {
        let mut mask = |text: &mut Text, chars: usize| {
            let is_long = text.as_slice().take(chars).size() < text.size();
            if let Some(masked) = masker.mask_text(text) {
                *text = masked;
            }
            if is_long {
                *text = text.as_slice().take(chars).into();
                self.flags.insert(Flag::Clipped);
            }
        };
        if let Some(call) = &mut self.call {
            call.command.iter_mut().for_each(|command| mask(command, COMMAND_CHARS));
            let above = call.prompt_above.iter_mut().map(|(_, prompt)| prompt);
            call.prompt.iter_mut().chain(above).for_each(|prompt| mask(prompt, PROMPT_CHARS));
        }
        for text in self.destination.iter_mut().chain(&mut self.part).chain([&mut self.excerpt]) {
            mask(text, usize::MAX);
        }
        let of_cause = self.cause.iter_mut().flat_map(|it| {
            [&mut it.value].into_iter().chain(&mut it.place).chain(&mut it.prompted_folder)
        });
        let of_link = self.link.iter_mut().flat_map(|link| {
            let from = match &mut link.kind {
                LinkKind::Copied(from) | LinkKind::Downloaded(Some(from)) => Some(from),
                _ => None,
            };
            from.into_iter().chain([&mut link.subject])
        });
        let lists = self
            .paths
            .iter_mut()
            .chain(&mut self.hosts)
            .chain(&mut self.recipients)
            .chain(&mut self.script);
        let sent_to = self.secret.iter_mut().flat_map(|secret| &mut secret.sent_to);
        for text in lists.chain(&mut self.indicator).chain(of_cause).chain(of_link).chain(sent_to) {
            masker.mask(text).into_iter().for_each(|masked| *text = masked);
        }
    }
}
