//! One finding, and findings as a table.

use std::sync::Arc;

use super::excerpt::Excerpts;
use crate::analyze::actions::{Action, Approval, OUTCOMES};
use crate::analyze::secrets::Masker;
use crate::catalog::findings::Check;
use crate::catalog::rules::{Category, Level, Rule};
use crate::model::table::{Cell, Column, Kind, Table, columns};
use crate::model::{
    Agent, Event, EventId, Flag, Flags, Name, Origin, Recovery, Row, Scope, Text, Timestamp, words,
};

/// Findings are held until all are known, so they keep only the start of a long text.
const COMMAND_CHARS: usize = 2000;
const PROMPT_CHARS: usize = 300;
/// Kept beyond those until all secrets are known, so that one across the cut can be masked.
const SPARE_CHARS: usize = 64;

#[derive(Debug)]
pub struct Finding {
    pub rule: &'static Rule,
    pub level: Level,
    pub at: Option<Timestamp>,
    pub scope: Arc<Scope>,
    pub origin: Origin,
    pub event: Option<Event>,
    pub event_id: Option<EventId>,
    pub recovered_from: Option<Recovery>,
    pub flags: Flags,
    pub excerpt: Text,
    pub occurrences: u64,
    pub last_seen: Option<Timestamp>,
    pub executed: Option<bool>,
    pub call: Option<Box<CallFacts>>,
    /// A hash of the stage that matched.
    pub stage: Option<u64>,
    pub paths: Vec<String>,
    pub destination: Option<Text>,
    pub indicator: Option<String>,
    pub secret_type: Option<&'static str>,
    pub secret: Option<Box<Exposure>>,
    /// It is about what a settings file holds, which stays so after the file's time.
    pub is_in_settings: bool,
}

#[derive(Debug)]
pub struct CallFacts {
    pub id: Option<Name>,
    pub command: Option<Text>,
    pub outcome: &'static str,
    pub approval: Approval,
    pub prompt: Option<Text>,
}

#[derive(Debug)]
pub struct Exposure {
    pub masked: String,
    pub fingerprint: String,
    pub entry: Entry,
    /// Whether a conversation holds it.
    pub sent: bool,
    pub providers: Vec<String>,
    pub urls: Vec<String>,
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
            recovered_from: None,
            flags: Flags::default(),
            excerpt,
            occurrences: 1,
            last_seen: None,
            executed: None,
            call: None,
            stage: None,
            paths: Vec::new(),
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
            event_id: row.event_id,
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
        let call = CallFacts {
            id: action.call.id.clone(),
            command: action.call.command.as_ref().map(|command| start(command, COMMAND_CHARS)),
            outcome: action.outcome_word(),
            approval: action.permission().approval,
            prompt: action.prompt.as_ref().map(|prompt| start(prompt, PROMPT_CHARS)),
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
            call.prompt.iter_mut().for_each(|prompt| mask(prompt, PROMPT_CHARS));
        }
        for text in self.destination.iter_mut().chain([&mut self.excerpt]) {
            mask(text, usize::MAX);
        }
        for text in self.paths.iter_mut().chain(&mut self.indicator) {
            masker.mask(text).into_iter().for_each(|masked| *text = masked);
        }
    }
}

impl Table for Finding {
    const NAME: &str = "hunt";
    const ABOUT: &str = "One row per finding, the most severe first.";
    const COLUMNS: &[Column<Self>] = columns! {
        "timestamp_utc": Kind::Time, "When it happened or was first seen; for a setting, when its file last changed",
            |finding| Cell::time(finding.at);
        "host": Kind::Name, "The machine that the evidence comes from",
            |finding| Cell::name(&finding.origin.file.host);
        "user": Kind::Name, "The account whose home holds the evidence",
            |finding| Cell::name(&finding.origin.file.user);
        "agent": Kind::Word(Agent::WORDS), "The program that wrote the evidence",
            |finding| Cell::Str(finding.origin.file.agent.as_str());
        "session_id": Kind::Name, "The session, if it is about one",
            |finding| Cell::name(&finding.scope.session_id);
        "project_path": Kind::Name, "The working directory in force",
            |finding| Cell::name(&finding.scope.project_path);
        "level": Kind::Word(Level::WORDS), "How much it matters if it is what it seems, whether or not it ran",
            |finding| Cell::Str(finding.level.as_str());
        "rule_id": Kind::Name, "What --exclude-rule takes: a Sigma rule's id, else its name, else its title",
            |finding| Cell::Str(&finding.rule.id);
        "title": Kind::Name, "What was found",
            |finding| Cell::Str(&finding.rule.title);
        "category": Kind::Word(Category::WORDS), "What kind of finding it is",
            |finding| Cell::Str(finding.rule.category.as_str());
        "tags": Kind::List, "The rule's tags, such as ATT&CK tactics and techniques",
            |finding| Cell::List(&finding.rule.tags);
        "author": Kind::Name, "Who wrote the Sigma rule",
            |finding| Cell::str(finding.rule.author.as_deref());
        "excerpt": Kind::Text, "The part of the evidence that matched",
            |finding| Cell::Text(&finding.excerpt);
        "event": Kind::Word(Event::WORDS), "The timeline event that it is about",
            |finding| Cell::str(finding.event.map(Event::as_str));
        "tool_use_id": Kind::Name, "The call's id",
            |finding| Cell::str(finding.call.as_ref().and_then(|call| call.id.as_deref()));
        "command": Kind::Text, "The first 2,000 characters of the call's command or code",
            |finding| Cell::text(finding.call.as_ref().and_then(|call| call.command.as_ref()));
        "outcome": Kind::Word(&OUTCOMES), "How the call ended",
            |finding| Cell::str(finding.call.as_ref().map(|call| call.outcome));
        "executed": Kind::Bool, "Whether the call ran; false for an indicator that was only mentioned",
            |finding| Cell::bool(finding.executed);
        "approval": Kind::Word(Approval::WORDS), "What let the call run or stopped it",
            |finding| Cell::str(finding.call.as_ref().map(|call| call.approval.as_str()));
        "prompt": Kind::Text, "The first 300 characters of the request before the call",
            |finding| Cell::text(finding.call.as_ref().and_then(|call| call.prompt.as_ref()));
        "paths": Kind::List, "The files that the matching part of the call touches",
            |finding| Cell::List(&finding.paths);
        "destination": Kind::Name, "Where it sends them",
            |finding| Cell::text(finding.destination.as_ref());
        "indicator": Kind::Name, "The line of --ioc that matched",
            |finding| Cell::str(finding.indicator.as_deref());
        "secret_type": Kind::Name, "What kind of secret, or of secret file",
            |finding| Cell::str(finding.secret_type);
        "secret_masked": Kind::Name, "The secret's first and last four characters, if it is long",
            |finding| Cell::str(finding.secret.as_ref().map(|secret| &*secret.masked));
        "fingerprint": Kind::Name, "The start of the secret's SHA-256",
            |finding| Cell::str(finding.secret.as_ref().map(|secret| &*secret.fingerprint));
        "entered_by": Kind::Word(Entry::WORDS), "Where the secret was first seen",
            |finding| Cell::str(finding.secret.as_ref().map(|secret| secret.entry.as_str()));
        "sent_to": Kind::List, "The model providers of the conversations that hold the secret",
            |finding| Cell::List(finding.secret.as_ref().map_or(&[], |secret| &secret.providers));
        "provider_urls": Kind::List, "Their addresses in today's settings",
            |finding| Cell::List(finding.secret.as_ref().map_or(&[], |secret| &secret.urls));
        "occurrences": Kind::Integer, "How many records the finding stands for",
            |finding| Cell::integer(Some(finding.occurrences));
        "last_seen_utc": Kind::Time, "The time of the last of them",
            |finding| Cell::time(finding.last_seen.or(finding.at));
        "innocent_explanation": Kind::Name, "How it can come about with nothing amiss",
            |finding| Cell::str(finding.rule.innocent.as_deref());
        "source_file": Kind::Name, "The INPUT joined with the path below it",
            |finding| Cell::Str(&finding.origin.file.path);
        "source_line": Kind::Integer, "The line or array index, counted from 1, or the rowid",
            |finding| Cell::integer(finding.origin.line);
        "source_offset": Kind::Integer, "The record's byte offset, after decompression",
            |finding| Cell::integer(finding.origin.offset);
        "recovered_from": Kind::Word(Recovery::WORDS), "Where it survived, if not in its own transcript",
            |finding| Cell::str(finding.recovered_from.map(Recovery::as_str));
        "flags": Kind::Flags, "How the row differs from a whole, first-hand record",
            |finding| Cell::Flags(finding.flags);
        "event_id": Kind::Name, "That of the timeline event that it is about, if it is about one",
            |finding| Cell::event_id(&finding.event_id);
    };
    const BRIEF: &[&str] =
        &["level", "timestamp_utc", "user", "session_id", "rule", "outcome", "excerpt"];
    const SPARE: &[&str] = &["user", "timestamp_utc", "session_id"];
    const DIGESTS: &[Column<Self>] = columns! {
        "rule": Kind::Name, "The rule's id, or its title where the id is a UUID",
            |finding| Cell::Str(finding.rule.label());
    };

    fn timestamp(&self) -> Option<Timestamp> {
        self.at
    }

    fn is_standing(&self) -> bool {
        self.is_in_settings
            || self.scope.session_id.is_none() && self.rule.category == Category::Configuration
    }
}
