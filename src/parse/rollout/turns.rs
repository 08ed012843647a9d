//! Where turns begin and end, and which settings their rows take.

use std::collections::VecDeque;
use std::sync::Arc;

use super::record::Record;
use super::reorder::{Kind, Seq, Wait};
use super::settings::Settings;
use super::{Role, RolloutParser};
use crate::model::{Call, Event, Fingerprint, Name, Scope, Text, Timestamp};
use crate::parse::draft::Draft;
use crate::parse::review;

#[derive(Default)]
pub struct Turn {
    open: bool,
    /// The rows from here on wait for a `turn_context` that has not come yet.
    pub awaiting_context: Option<Seq>,
    /// Settings that were changed during the turn, for the next one.
    changed: Option<Arc<Scope>>,
    pub started: Option<Timestamp>,
    pub damaged: bool,
    pub last_reply: Option<Fingerprint>,
    /// A prompt that has had no twin, with no output since.
    pub last_prompt: Option<Text>,
    /// A prompt that has had its twin, with no output since.
    pub twinned_prompt: Option<Fingerprint>,
    pub imported_calls: VecDeque<Arc<Call>>,
}

impl RolloutParser {
    /// Follows the turn ids. An item can belong to a turn that ended long ago, so it starts none.
    pub(super) fn enter_turn(&mut self, id: Option<Name>, record: &Record) {
        let starts = matches!(record, Record::TurnStarted(_));
        let names_turn = match record {
            Record::ToolItem(..) | Record::Note(_) | Record::Bookkeeping | Record::Repeat => false,
            Record::ResponseTokens { .. } => false,
            Record::TurnContext(_) => id.is_some(),
            _ => id.is_some() && !self.turn.open,
        };
        if starts {
            self.turn = Turn {
                open: true,
                awaiting_context: Some(self.buffer.next_seq()),
                last_prompt: self.turn.last_prompt.take(),
                ..Turn::default()
            };
            self.unpaired.turn_boundary(true);
            self.calls.end_round();
            self.has_events = true;
        }
        if starts || names_turn && id != self.scope.turn_id {
            let stated = self.at.created.filter(|_| starts);
            self.turn.started = id.as_deref().and_then(Timestamp::from_uuid).or(stated);
            self.scope = Arc::new(Scope { turn_id: id, ..Scope::clone(&self.scope) });
        }
    }

    /// After a gap. The settings stay known only within a turn whose context has been read.
    pub(super) fn resume_turn(&mut self, id: Option<Name>) {
        let is_same = id.is_some() && id == self.scope.turn_id;
        if is_same && self.turn.awaiting_context.is_none() {
            return;
        }
        let unset = |turn_id| Arc::new(Scope { turn_id, ..self.header.scope() });
        for entry in self.buffer.since(self.turn.awaiting_context.unwrap_or(Seq::MAX)) {
            if !matches!(entry.kind, Kind::Header(_)) {
                entry.row.scope = unset(entry.row.scope.turn_id.clone());
            }
        }
        self.scope = unset(id.clone());
        if !is_same {
            let started = id.as_deref().and_then(Timestamp::from_uuid);
            self.turn = Turn { open: id.is_some(), started, ..Turn::default() };
            self.unpaired.turn_boundary(true);
        }
    }

    pub(super) fn end_turn(&mut self, summary: Draft, last_reply: Option<Text>) {
        let last_reply = last_reply.filter(|reply| !reply.is_blank());
        let lost =
            |reply: &Text| self.turn.last_reply != Some(Fingerprint::words(Event::Reply, reply));
        if let Some(reply) = last_reply.clone().filter(|reply| self.turn.damaged && lost(reply)) {
            self.note(Draft::new(Event::Reply, reply));
        }
        self.note(summary);
        if let (Role::Guardian, Some(reply)) = (self.header.role, last_reply) {
            self.verdict(&reply);
        }
        let scope = std::mem::take(&mut self.turn).changed.unwrap_or_else(|| self.scope.clone());
        self.scope = Arc::new(Scope { turn_id: None, ..Scope::clone(&scope) });
        self.unpaired.turn_boundary(false);
        self.buffer.turn_ended();
    }

    pub(super) fn turn_context(&mut self, settings: Settings) {
        self.scope = Arc::new(settings.applied_to(&self.scope));
        for entry in self.buffer.since(self.turn.awaiting_context.take().unwrap_or(Seq::MAX)) {
            if !matches!(entry.kind, Kind::Header(_)) {
                entry.row.scope = self.scope.clone();
            }
        }
        self.mention(Kind::Settings);
    }

    pub(super) fn settings_change(&mut self, settings: Settings) {
        let changed = Arc::new(settings.applied_to(&self.scope));
        let current = std::mem::replace(&mut self.scope, changed);
        match current.permissions {
            Some(_) => self.mention(Kind::Settings),
            // Before the first turn it changes nothing, and that turn's rows tell of it.
            None => self.bookkeeping(),
        }
        if self.turn.open && self.turn.awaiting_context.is_none() {
            self.turn.changed = Some(std::mem::replace(&mut self.scope, current));
        }
    }

    /// Releases without turn events write a turn's context after its prompt.
    pub(super) fn input_seen(&mut self) {
        if !self.turn.open && self.turn.awaiting_context.is_none() {
            self.turn.awaiting_context = Some(self.buffer.next_seq());
        }
    }

    pub(super) fn output_seen(&mut self) {
        self.turn.awaiting_context = None;
        self.turn.last_prompt = None;
        self.turn.twinned_prompt = None;
        self.buffer.output_seen();
        self.has_model_output = true;
    }

    /// Before the envelope, only the injected context names the working directory.
    pub(super) fn note_bare_cwd(&mut self, context: &Draft) {
        if self.header.bare && context.event == Event::Context {
            let text = context.text.decode();
            let tagged = || text.split_once("<cwd>")?.1.split_once("</cwd>").map(|(cwd, _)| cwd);
            let plain = || text.split_once("Current working directory: ")?.1.lines().next();
            if let Some(cwd) = tagged().or_else(plain) {
                let project_path = Some(cwd.into());
                self.scope = Arc::new(Scope { project_path, ..Scope::clone(&self.scope) });
            }
        }
    }

    /// A guardian's answer is a decision in the session that asked for it.
    fn verdict(&mut self, reply: &Text) {
        let Some(verdict) = review::from_reply(&reply.decode(), &self.header.id, None) else {
            return;
        };
        let row = self.push(verdict, Kind::Row, Wait::Nothing);
        if let (Some(entry), Some(parent)) = (self.buffer.get(row), &self.header.parent) {
            let (session_id, project_path) =
                (Some(parent.clone()), self.scope.project_path.clone());
            entry.row.scope = Arc::new(Scope { session_id, project_path, ..Scope::default() });
        }
    }
}
