//! Building actions as the facts stream by.

use std::io;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::approval::Approvals;
use super::{Action, Approval, rules};
use crate::analyze::shell::has_drive;
use crate::analyze::waiting::{Item, Ticket, Wait, Waiting, weight_of};
use crate::model::{Call, Detail, Event, Fact, Name, Outcome, Row, Status, Text};

/// Takes facts and gives actions, in the order of their calls. In a session too large to hold, a
/// call whose result is long in coming is given late.
#[derive(Default)]
pub struct Actions {
    waiting: Waiting<Action>,
    tickets: HashMap<usize, Ticket>,
    threads: HashMap<Option<Name>, Thread>,
    parents: HashMap<Name, Name>,
    approvals: Approvals,
}

/// What the next call of a session can refer back to.
#[derive(Default)]
struct Thread {
    prompt: Option<Text>,
    prompt_turn: Option<Name>,
    /// The calls that started the processes still running.
    processes: HashMap<i64, Ticket>,
    /// The latest calls, of which one may be named by a saved prefix.
    recent: [Option<Ticket>; 8],
}

impl Item for Action {
    fn wait(&self) -> Wait {
        match self.outcome() {
            // A search that the provider ran has no result to wait for.
            None if self.call.event == Event::Web
                && self.call.tool.as_deref() == Some("web_search") =>
            {
                Wait::Briefly
            }
            None | Some(Outcome::Running) => Wait::Long,
            // A late twin or an approval may still add to it.
            Some(_) => Wait::Briefly,
        }
    }

    fn weight(&self) -> usize {
        weight_of(&self.row) + self.result.as_ref().map_or(0, weight_of)
    }
}

impl Actions {
    pub fn fact(
        &mut self,
        fact: &Fact,
        mut out: impl FnMut(Action) -> io::Result<()>,
    ) -> io::Result<()> {
        match fact {
            Fact::Row(row) => self.row(row),
            Fact::Preview(row) => self.approvals.note(row),
            Fact::Session(session) => {
                self.parents
                    .extend(session.parent.clone().map(|parent| (session.id.clone(), parent)));
            }
            _ => {}
        }
        let leave = |mut action: Action| {
            self.tickets.remove(&action.call.identity());
            let session = action.row.scope.session_id.as_ref();
            action.parent_session = session.and_then(|id| self.parents.get(id).cloned());
            self.approvals.judge(&mut action);
            out(action)
        };
        match fact {
            Fact::Row(_) => self.waiting.release(leave)?,
            Fact::Break => {
                self.waiting.drain(leave)?;
                self.threads.clear();
            }
            Fact::AccountEnd => {
                self.waiting.drain(leave)?;
                *self = Self::default();
            }
            _ => {}
        }
        Ok(())
    }

    fn row(&mut self, row: &Row) {
        match &row.detail {
            Detail::Call(call) => self.call(row, call),
            Detail::Result(call, status) => self.result(row, call, *status),
            Detail::SavedPrefixes(prefixes) => self.saved(row, prefixes),
            Detail::Decision(_) => self.approvals.note(row),
            _ if matches!(row.event, Event::Prompt | Event::SubagentTask) => self.request(row),
            _ if row.event == Event::AgentMessage => {
                // What opens a subagent's later turn is its next task.
                let is_subagent =
                    row.scope.session_id.as_ref().is_some_and(|id| self.parents.contains_key(id));
                if is_subagent && self.thread(row).prompt_turn != row.scope.turn_id {
                    self.request(row);
                }
            }
            _ => {}
        }
    }

    fn thread(&mut self, row: &Row) -> &mut Thread {
        self.threads.entry(row.scope.session_id.clone()).or_default()
    }

    fn request(&mut self, row: &Row) {
        let thread = self.thread(row);
        (thread.prompt, thread.prompt_turn) =
            (Some(row.words().clone()), row.scope.turn_id.clone());
    }

    fn call(&mut self, row: &Row, call: &Arc<Call>) {
        let thread = self.threads.entry(row.scope.session_id.clone()).or_default();
        // Among recovered rows, the prompt of the call's own turn may be the one that is lost.
        let is_certain = row.recovered_from.is_none()
            || row.scope.session_id.is_some() && thread.prompt_turn == row.scope.turn_id;
        let ticket = self.waiting.push(Action {
            row: row.clone(),
            call: call.clone(),
            result: None,
            status: None,
            prompt: thread
                .prompt
                .clone()
                .filter(|_| is_certain && call.event != Event::UserCommand),
            parent_session: None,
            cwd: working_directory(call.cwd.as_ref(), row.scope.project_path.as_ref()),
            approval: Approval::Unknown,
            rule_stood: false,
            hosts: OnceLock::new(),
        });
        self.tickets.insert(call.identity(), ticket);
        thread.recent.rotate_right(1);
        thread.recent[0] = Some(ticket);
    }

    fn result(&mut self, row: &Row, call: &Arc<Call>, status: Status) {
        let is_orphan = call.tool.is_none() && row.event != Event::LateResult;
        if is_orphan && !self.tickets.contains_key(&call.identity()) {
            self.call(row, call);
        }
        let ticket = self.tickets.get(&call.identity()).copied();
        if let Some(ticket) = ticket {
            self.waiting.update(ticket, |action| action.answer(row, status));
        }
        match (call.process, status.process, ticket) {
            (None, Some(process), Some(ticket)) => {
                self.thread(row).processes.insert(process, ticket);
            }
            (Some(process), ..) if status.exit_code.is_some() => {
                if let Some(ticket) = self.thread(row).processes.remove(&process) {
                    self.waiting.update(ticket, |action| action.end_by_poll(status));
                }
            }
            _ => {}
        }
    }

    /// The agent notes a prefix just after the call whose approval saved it.
    fn saved(&mut self, row: &Row, prefixes: &[Vec<String>]) {
        for prefix in prefixes {
            if !self.approvals.save(prefix, row) {
                continue;
            }
            let claim = |action: &mut Action| {
                let command = action.call.command.as_ref().map(Text::decode).unwrap_or_default();
                let is_the_one = action.row.scope.turn_id == row.scope.turn_id
                    && action.approval == Approval::Unknown
                    && rules::runs_prefix(&command, prefix);
                if is_the_one {
                    action.approval = Approval::Remembered;
                }
                is_the_one
            };
            for ticket in self.thread(row).recent.into_iter().flatten() {
                if self.waiting.update(ticket, claim) == Some(true) {
                    break;
                }
            }
        }
    }
}

impl Action {
    /// Takes a result. A later one adds what it knows and never takes an ending back.
    fn answer(&mut self, result: &Row, new: Status) {
        let is_ending = !matches!(new.outcome, Outcome::Unknown | Outcome::Running);
        self.status = Some(match self.status {
            Some(old) if is_ending => Status { exit_code: new.exit_code.or(old.exit_code), ..new },
            Some(old) => old,
            None => new,
        });
        if self.output().is_none_or(|old| old.escaped().len() < result.words().escaped().len()) {
            self.result = Some(result.clone());
        }
    }

    /// The durations on record are those of single waits, so the command's own stays unknown.
    fn end_by_poll(&mut self, poll: Status) {
        if self.outcome() == Some(Outcome::Running) {
            self.status = Some(Status { duration_ms: None, ..poll });
        }
    }
}

/// The paths are of the evidence's OS, not ours.
fn working_directory(own: Option<&Name>, turn: Option<&Name>) -> Option<Name> {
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
