//! Building actions as the facts stream by.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use foldhash::HashMap;

use super::Action;
use super::answers::{self, Answers};
use super::origin::Recorder;
use super::policy::Policy;
use super::remotes::SessionRemotes;
use super::request::LatestRequest;
use super::rules::{self, Rules};
use crate::analyze::shell::has_drive;
use crate::analyze::waiting::{Item, Ticket, Wait, Waiting};
use crate::model::{
    Call, CallNumber, Detail, Event, Execution, Fact, Fingerprint, Flag, Name, Outcome, Process,
    Requester, Row, Status, Text, Timestamp,
};

/// How many of a session's latest calls are looked at for one that is still open, or that a saved
/// prefix names.
pub(super) const RECENT_CALLS: usize = 32;

/// Sorts an account's calls by time, and a session's as its transcript has them even if the clock
/// stepped back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Order {
    /// The latest time of any call of the session so far.
    pub millis: i64,
    number: u64,
}

impl Order {
    /// Counts the account's calls from 1, as they were read.
    pub fn number(self) -> u64 {
        self.number
    }
}

/// Takes facts and gives actions, in the order of their calls. Two kinds come later: a call whose
/// result is long in coming in a session too large to hold, and one with no result in its
/// transcript, for which the other stores are awaited.
#[derive(Default)]
pub struct Actions {
    waiting: Waiting<Action>,
    /// The calls that their transcripts left without a result, if stores follow.
    unanswered: Option<Waiting<Action>>,
    tickets: HashMap<CallNumber, Ticket>,
    unanswered_tickets: HashMap<CallNumber, Ticket>,
    /// The account has a raw input among its sources.
    has_raw: bool,
    threads: HashMap<Option<Name>, Thread>,
    parents: HashMap<Name, Name>,
    remotes: SessionRemotes,
    answers: Answers,
    rules: Arc<Rules>,
    calls: u64,
    origins: Option<Recorder>,
}

/// What the next call of a session can refer back to.
#[derive(Default)]
struct Thread {
    request: LatestRequest,
    /// The calls that started the processes still running.
    processes: HashMap<Process, Arc<Call>>,
    /// The latest calls, the newest first.
    recent: VecDeque<Recent>,
    latest_millis: i64,
}

struct Recent {
    ticket: Ticket,
    number: CallNumber,
    /// It can still ask for approval: it has no result, or it is a script that is running.
    is_open: bool,
    is_script: bool,
}

impl Item for Action {
    fn wait(&self) -> Wait {
        match self.status.map(|status| status.outcome) {
            None | Some(Outcome::Running) => Wait::Long,
            // A late twin or an approval may still add to it.
            Some(_) => Wait::Briefly,
        }
    }

    fn weight(&self) -> usize {
        let polled: usize = self.polled.iter().map(Text::size).sum();
        self.row.weight() + self.result.as_ref().map_or(0, Row::weight) + polled
    }
}

impl Actions {
    /// For actions that know their [`Action::provenance`].
    pub fn with_origins() -> Self {
        Self { origins: Some(Recorder::default()), ..Self::default() }
    }

    /// The memory that the actions of the family in hand share.
    pub fn shared_bytes(&self) -> usize {
        self.origins.as_ref().map_or(0, Recorder::bytes)
    }

    pub fn fact(
        &mut self,
        fact: &Fact,
        mut out: impl FnMut(Action) -> io::Result<()>,
    ) -> io::Result<()> {
        if let Some(origins) = &mut self.origins {
            let starter = match fact {
                Fact::Row(row) => row.call().and_then(|call| call.process).and_then(|process| {
                    self.threads.get(&row.scope.session_id)?.processes.get(&process)
                }),
                _ => None,
            };
            origins.fact(fact, self.calls, starter);
        }
        match fact {
            Fact::Row(row) => self.row(row),
            Fact::Preview(row) => self.preview(row),
            Fact::Session(session) => {
                self.parents
                    .extend(session.parent.clone().map(|parent| (session.id.clone(), parent)));
                self.remotes.add(session);
            }
            &Fact::StoresFollow { has_raw } => {
                self.unanswered = Some(Waiting::default());
                self.has_raw = has_raw;
            }
            _ => {}
        }
        let mut finish = |mut action: Action| {
            let session = action.row.scope.session_id.as_ref();
            action.parent_session = session.and_then(|id| self.parents.get(id).cloned());
            action.joined = self.answers.join(&action);
            action.rules = Some(self.rules.clone());
            action.remote = self.remotes.after(&action);
            out(action)
        };
        let mut leave = |mut action: Action| {
            self.tickets.remove(&action.call.number);
            match &mut self.unanswered {
                Some(unanswered) if action.can_be_answered_elsewhere(self.has_raw) => {
                    action.settle_origins();
                    self.unanswered_tickets.insert(action.call.number, unanswered.push(action));
                    unanswered.release(&mut finish)
                }
                _ => finish(action),
            }
        };
        match fact {
            Fact::Row(_) => self.waiting.release(leave)?,
            Fact::Break => {
                self.waiting.drain(leave)?;
                self.unanswered.iter_mut().try_for_each(|waiting| waiting.release(&mut finish))?;
                self.threads.clear();
            }
            Fact::AccountEnd => {
                self.waiting.drain(&mut leave)?;
                self.unanswered.iter_mut().try_for_each(|waiting| waiting.drain(&mut finish))?;
                *self = Self { origins: self.origins.take(), ..Self::default() };
            }
            _ => {}
        }
        Ok(())
    }

    /// Takes over what a worker still holds after its family's [`Fact::Break`]: the calls that wait
    /// for a later source, and the answers.
    pub fn absorb(&mut self, family: Self) {
        self.answers.absorb(family.answers);
        self.parents.extend(family.parents);
        if let (Some(own), Some(others)) = (&mut self.unanswered, family.unanswered) {
            for action in others.into_items() {
                self.unanswered_tickets.insert(action.call.number, own.push(action));
            }
        }
    }

    /// The memory of the calls that wait for a later source.
    pub fn unanswered_bytes(&self) -> usize {
        self.unanswered.as_ref().map_or(0, Waiting::weight)
    }

    /// The place among the account's calls of `row`, which is the latest fact.
    pub fn order_of(&mut self, row: &Row) -> Order {
        let latest = &mut self.thread(row).latest_millis;
        *latest = row.timestamp().map_or(0, Timestamp::millis).max(*latest);
        let millis = *latest;
        self.calls += 1;
        Order { millis, number: self.calls }
    }

    fn preview(&mut self, row: &Row) {
        match &row.detail {
            Detail::Decision(decision) => self.answers.note(decision, row),
            Detail::Result(call, status) => self.result(row, call, *status),
            Detail::Setting(setting) => Arc::make_mut(&mut self.rules).add_setting(setting, row),
            _ if matches!(row.event, Event::Prompt | Event::SubagentTask) => self.row(row),
            _ => {}
        }
    }

    fn row(&mut self, row: &Row) {
        match &row.detail {
            Detail::Call(call) => self.call(row, call),
            Detail::Result(call, status) => self.result(row, call, *status),
            Detail::SavedPrefixes(prefixes) => self.saved(row, prefixes),
            Detail::Decision(decision) => self.answers.note(decision, row),
            _ if matches!(row.event, Event::Reply | Event::Reasoning) => {}
            _ => {
                let session = row.scope.session_id.as_ref();
                let is_subagent = session.is_some_and(|id| self.parents.contains_key(id));
                self.thread(row).request.note(row, is_subagent);
            }
        }
    }

    fn thread(&mut self, row: &Row) -> &mut Thread {
        self.threads.entry(row.scope.session_id.clone()).or_default()
    }

    fn call(&mut self, row: &Row, call: &Arc<Call>) {
        self.answers.count_call(call, row);
        let order = self.order_of(row);
        let thread = self.threads.entry(row.scope.session_id.clone()).or_default();
        let is_typed = call.event == Event::UserCommand;
        let request = thread.request.behind(row).filter(|_| !is_typed);
        let requested_by =
            if is_typed { Some(Requester::User) } else { request.and_then(|it| it.by) };
        let started_by = call.process.and_then(|process| thread.processes.get(&process).cloned());
        let mut action = Action {
            row: row.clone(),
            call: call.clone(),
            result: None,
            status: call.own_status.as_deref().copied(),
            prompt: request.map(|request| request.text.clone()),
            prompt_id: request.and_then(|request| request.event_id),
            requested_by,
            parent_session: None,
            remote: None,
            cwd: working_directory(call.cwd.as_ref(), row.scope.project_path.as_ref()),
            order,
            ended_at: None,
            polled: VecDeque::new(),
            result_at: None,
            may_ask: Policy(&row.scope).may_ask(call, started_by.as_deref()),
            started_by,
            has_other_asker: false,
            may_be_queued: false,
            same_id: Vec::new(),
            item_commands: Vec::new(),
            late_items: Vec::new(),
            item_events: Vec::new(),
            saved_prefix: false,
            joined: Default::default(),
            rules: None,
            earlier: self.origins.as_ref().map(Recorder::earlier).unwrap_or_default(),
            derived: Default::default(),
        };
        let is_nested = call.id.as_deref().is_some_and(answers::is_nested);
        // A script's own calls do not compete with it for an answer.
        let is_open = action.status.is_none() && !is_nested;
        // The item of a command comes when that ends, which can be after its script has.
        for other in thread.recent.iter().filter(|it| it.is_open || is_nested && it.is_script) {
            let is_late = !other.is_open;
            self.waiting.update(other.ticket, |other| match call.line() {
                Some(line) if is_nested => {
                    let items =
                        if is_late { &mut other.late_items } else { &mut other.item_commands };
                    items.push(Fingerprint::words(Event::Command, line));
                }
                _ if is_late => {}
                None if is_nested => other.item_events.push(call.event),
                _ if is_open => action.overlap(other),
                _ => {}
            });
        }
        let ticket = self.waiting.push(action);
        self.tickets.insert(call.number, ticket);
        thread.recent.truncate(RECENT_CALLS - 1);
        thread.recent.push_front(Recent {
            ticket,
            number: call.number,
            is_open,
            is_script: call.execution == Execution::Script,
        });
    }

    fn result(&mut self, row: &Row, call: &Arc<Call>, status: Status) {
        let mut same_id = Vec::new();
        let is_known = self.update(call, |action| {
            action.add_result(row, call, status);
            same_id.clone_from(&action.same_id);
        });
        for other in same_id {
            self.update(&other.call, |other| {
                let this = other.same_id.iter_mut().filter(|it| it.call.number == call.number);
                this.for_each(|this| this.status = Some(status));
            });
        }
        // Another version of a result is an action of its own, like a result whose call is lost.
        let stands_alone = call.tool.is_none() || row.flags.contains(Flag::Conflict);
        if !is_known && stands_alone && row.event != Event::LateResult {
            self.call(row, call);
            self.update(call, |action| action.add_result(row, call, status));
        }
        let starter = call.process.and_then(|it| self.thread(row).processes.get(&it).cloned());
        if let Some(starter) = starter {
            self.update(&starter, |action| action.add_poll(row));
        }
        let thread = self.thread(row);
        let is_running_script = call.execution == Execution::Script && status.process.is_some();
        if !is_running_script {
            thread.close(call);
        }
        match (call.process, status.process, status.polled_end) {
            (None, Some(process), _) => _ = thread.processes.insert(process, call.clone()),
            (Some(process), _, Some(outcome)) => {
                if let Some(starter) = thread.processes.remove(&process) {
                    thread.close(&starter);
                    self.update(&starter, |action| action.end_by_poll(row, outcome, status));
                }
            }
            _ => {}
        }
    }

    /// Changes the action of `call`, and says whether that is still here.
    fn update(&mut self, call: &Call, change: impl FnOnce(&mut Action)) -> bool {
        let (waiting, ticket) = match self.tickets.get(&call.number) {
            Some(ticket) => (Some(&mut self.waiting), Some(ticket)),
            None => (self.unanswered.as_mut(), self.unanswered_tickets.get(&call.number)),
        };
        waiting.zip(ticket).and_then(|(waiting, &ticket)| waiting.update(ticket, change)).is_some()
    }

    /// The agent notes a prefix just after the call whose approval saved it.
    fn saved(&mut self, row: &Row, prefixes: &[Vec<String>]) {
        for prefix in prefixes {
            if self.rules.has_saved(prefix, row) {
                continue;
            }
            Arc::make_mut(&mut self.rules).add_saved(prefix, row);
            let claim = |action: &mut Action| {
                let is_the_one = action.row.scope.turn_id == row.scope.turn_id
                    && !action.saved_prefix
                    && action.calls().any(|call| rules::runs_prefix(call, prefix));
                action.saved_prefix |= is_the_one;
                is_the_one
            };
            let recent = self.threads.get(&row.scope.session_id).map(|thread| &thread.recent);
            for Recent { ticket, .. } in recent.into_iter().flatten() {
                if self.waiting.update(*ticket, claim) == Some(true) {
                    break;
                }
            }
        }
    }
}

impl Thread {
    fn close(&mut self, call: &Call) {
        if let Some(recent) = self.recent.iter_mut().find(|recent| recent.number == call.number) {
            recent.is_open = false;
        }
    }
}

/// The paths are of the evidence's OS, not ours.
pub(super) fn working_directory(own: Option<&Name>, turn: Option<&Name>) -> Option<Name> {
    let (Some(own), Some(turn)) = (own, turn) else { return own.or(turn).cloned() };
    if own.starts_with(['/', '\\', '~']) || has_drive(own) {
        return Some(own.clone());
    }
    let separator = if turn.starts_with('/') { '/' } else { '\\' };
    Some(match own.trim_start_matches("./") {
        "" | "." => turn.clone(),
        below => format!("{}{separator}{below}", turn.trim_end_matches(separator)).into(),
    })
}
