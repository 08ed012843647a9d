//! Pairs each tool call with its output and with the item that repeats both.

use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::RolloutParser;
use super::record::Side;
use super::reorder::{Kind, Seq, Wait};
use crate::model::{
    Asking, Call, Decider, Decision, Detail, Digest, Event, Execution, Name, Outcome, Process,
    ProcessKind, Row, Started, Status, Text, TimeSource, Timestamp, Verdict,
};
use crate::parse::draft::Draft;
use crate::parse::item::{Item, ToolUse};
use crate::parse::message;
use crate::parse::tool::{self, Grant, is_truncated, read_output};
use crate::read::json::Json;

/// After this many calls, those that ended before the last such sweep are forgotten.
const SWEEP_EVERY: u32 = 2048;

#[derive(Default)]
pub struct Calls {
    /// Providers reuse ids, so each has its calls, oldest first.
    by_id: HashMap<Name, SmallVec<[Open; 1]>>,
    processes: HashMap<Process, Running>,
    /// Counts the model's responses. The calls of one are made together, and then answered.
    round: u32,
    /// The next call is of another response.
    is_round_over: bool,
    since_sweep: u32,
}

struct Open {
    call: Arc<Call>,
    round: u32,
    made: Option<Timestamp>,
    /// Its row, if only an item has told of the call.
    item_row: Option<Seq>,
    /// The row of its result, from the output or until then from the item.
    result_row: Option<Seq>,
    /// As the output gave it.
    status: Option<Status>,
    truncated: bool,
    twinned: bool,
    stale: bool,
}

/// A command that went on running after its first output.
#[derive(Default)]
struct Running {
    polled: bool,
    ended: bool,
    truncated: bool,
    late_row: Option<Seq>,
}

impl Open {
    fn new(call: Arc<Call>, round: u32) -> Self {
        let (made, item_row, result_row, status, truncated, twinned, stale) = Default::default();
        Self { call, round, made, item_row, result_row, status, truncated, twinned, stale }
    }

    /// Whether `item` holds what this call asked for.
    fn is_like(&self, item: &Call) -> bool {
        let ends_like = |path: &String| item.paths.iter().any(|full| full.ends_with(path));
        match (self.call.line(), item.line()) {
            (Some(line), Some(other)) => line == other,
            (None, None) => self.call.paths.iter().all(ends_like) && self.call.event == item.event,
            _ => false,
        }
    }

    /// Whether `item` can be its item, although it holds something else.
    fn can_have(&self, item: &Call) -> bool {
        self.call.event == item.event && self.status.is_none_or(|it| it.started != Started::No)
    }

    /// A hook can replace a command. The item, or a refusal, then names the new one.
    fn note_rewrite(&mut self, item: &Call) -> bool {
        let is_shell = |call: &Call| call.execution == Execution::Shell && call.line().is_some();
        let differs = is_shell(&self.call) && is_shell(item) && !self.is_like(item);
        if differs {
            self.call = Arc::new(Call {
                command: item.command.clone(),
                inner_line: item.inner_line.clone(),
                requested_command: self.call.command.clone(),
                ..Call::clone(&self.call)
            });
        }
        differs
    }
}

impl Calls {
    pub fn knows(&self, id: Option<&Name>) -> bool {
        id.and_then(|id| self.by_id.get(id))
            .is_some_and(|calls| calls.iter().any(|open| open.item_row.is_none()))
    }

    /// At a result, a token count, a new turn or damage.
    pub fn end_round(&mut self) {
        self.is_round_over = true;
    }

    fn of(&mut self, id: Option<&Name>) -> &mut SmallVec<[Open; 1]> {
        self.by_id.entry(id.cloned().unwrap_or_default()).or_default()
    }

    fn add(&mut self, call: &Arc<Call>) -> &mut Open {
        self.since_sweep += 1;
        if self.since_sweep == SWEEP_EVERY {
            self.sweep();
        }
        let open = Open::new(call.clone(), self.round);
        let calls = self.of(call.id.as_ref());
        let last = calls.len();
        calls.push(open);
        &mut calls[last]
    }

    fn sweep(&mut self) {
        self.since_sweep = 0;
        self.by_id.retain(|_, calls| {
            calls.retain(|open| {
                let running = open.status.is_some_and(|status| status.outcome == Outcome::Running);
                !std::mem::replace(&mut open.stale, true) || running && !open.twinned
            });
            !calls.is_empty()
        });
    }
}

impl RolloutParser {
    pub(super) fn call(&mut self, call: Arc<Call>, arguments: Text) {
        self.output_seen();
        if let Some(process) = call.process.and_then(|id| self.calls.processes.get_mut(&id)) {
            process.polled = true;
        }
        self.calls.round += u32::from(std::mem::take(&mut self.calls.is_round_over));
        let early = self.calls.by_id.get_mut(call.id.as_deref().unwrap_or_default());
        let early = early.and_then(|calls| calls.last_mut()).filter(|open| open.status.is_none());
        // Some releases write a call only after it has run, and so after its item.
        let Some((item_row, open)) = early.and_then(|open| Some((open.item_row.take()?, open)))
        else {
            self.calls.add(&call).made = self.at.created.or(self.at.written);
            self.push(Draft::call(&call, arguments), Kind::Row, Wait::Nothing);
            return;
        };
        if self.buffer.withdraw(item_row).is_none() {
            return;
        }
        open.call = call.clone();
        let result = open.result_row.take().and_then(|row| self.buffer.withdraw(row));
        self.push(Draft::call(&call, arguments), Kind::Row, Wait::Nothing);
        if let Some(mut result) = result {
            let status = result.row.status().copied().unwrap_or_default();
            (result.row.event, result.row.detail) =
                (call.event, Detail::Result(call.clone(), status));
            let row = self.buffer.put_back(result, Wait::TurnEnd, self.at.place.offset);
            if let Some(open) = self.calls.of(call.id.as_ref()).last_mut() {
                open.result_row = Some(row);
            }
        }
    }

    pub(super) fn output(
        &mut self,
        id: Option<Name>,
        name: Option<Name>,
        output: &Text,
        digest: Digest,
    ) {
        self.calls.end_round();
        let round = self.calls.round;
        let calls = self.calls.of(id.as_ref());
        // The results of parallel calls come in the order of the calls, also if their ids are equal.
        // An item that has come with this very output is surer than the order.
        let in_round = |open: &Open| open.status.is_none() && open.round == round;
        let mut has_output = |open: &Open| {
            let item = open.result_row.and_then(|row| self.buffer.get(row));
            item.is_some_and(|item| {
                !item.row.text.is_blank()
                    && read_output(&open.call, output, None).0 == item.row.text
            })
        };
        let is_contested = calls.iter().filter(|open| in_round(open)).nth(1).is_some();
        let unanswered =
            (calls.iter().position(|open| is_contested && in_round(open) && has_output(open)))
                .or_else(|| calls.iter().position(in_round))
                .or_else(|| calls.iter().rposition(|open| open.status.is_none()));
        if let (None, None, Some(tool)) = (&id, unanswered, &name) {
            self.input_seen();
            self.push(message::from_tool(tool, output), Kind::Row, Wait::Output);
            return;
        }
        // A script can send several outputs, but after damage it is the call that is likely lost.
        let index = unanswered.or(calls.len().checked_sub(1).filter(|_| !self.turn.damaged));
        let index = index.unwrap_or(calls.len());
        if index == calls.len() {
            let lost =
                tool::call_with(name.as_deref().unwrap_or_default(), None, id, Json::default());
            calls.push(Open::new(Arc::new(lost), round));
        }
        let is_only_call = calls.len() == 1;
        let open = &mut calls[index];
        let times = open.made.zip(self.at.created.or(self.at.written));
        let elapsed = times.and_then(|(made, now)| (now.millis() - made.millis()).try_into().ok());
        let (text, mut status) = read_output(&open.call, output, elapsed);
        status.output.sent = Some(digest);
        if is_only_call
            && status.started == Started::No
            && let Some(command) = tool::refused_command(&open.call, output)
        {
            let refused =
                Call { command: Some(command), inner_line: None, ..Call::clone(&open.call) };
            open.note_rewrite(&refused);
        }
        let call = open.call.clone();
        if call.execution == Execution::Permissions {
            open.status = Some(status);
            return self.grant(&call, text, status);
        }
        let may_have_item = matches!(call.event, Event::Command | Event::FileWrite | Event::Mcp);
        let truncated = (may_have_item || call.process.is_some()) && is_truncated(&text);
        let item_row = open.result_row.filter(|_| open.status.is_none());
        let lacks = status.exit_code.is_none() || truncated;
        // What reads as a refusal can be a command's output, which its item would show.
        let ran = status.started != Started::No || tool::can_imitate(&call);
        let wait = if may_have_item && lacks && ran && !open.twinned {
            Wait::Window
        } else {
            Wait::Nothing
        };
        (open.status, open.truncated, open.result_row) =
            (Some(status), truncated, Some(self.buffer.next_seq()));
        self.follow_process(&call, status, truncated);
        let item = match item_row.map(|row| self.buffer.withdraw(row)) {
            // The item's result has gone out already.
            Some(None) => return,
            item => item.flatten(),
        };
        let row = self.push(Draft::result(&call, text, status), Kind::Row, wait);
        if let (Some(result), Some(item)) = (self.buffer.get(row), item) {
            complete(&mut result.row, item.row);
        }
    }

    pub(super) fn tool_item(&mut self, item: ToolUse, started: Option<Timestamp>) {
        if item.call.event == Event::UserCommand {
            return self
                .user_command(Side::Twin, Item::Tool(Box::new(item)).into_drafts().into_vec());
        }
        let round = self.calls.round;
        let calls = self.calls.of(item.call.id.as_ref());
        let untwinned = || calls.iter().enumerate().filter(|(_, open)| !open.twinned);
        // Of equal calls, the earliest of this turn that was not refused ends first.
        let rank = |(index, open): &(usize, &Open)| {
            (!open.can_have(&item.call), std::cmp::Reverse(open.round), *index)
        };
        let same = untwinned().filter(|(_, open)| open.is_like(&item.call)).min_by_key(rank);
        let index = same.or_else(|| untwinned().min_by_key(rank)).map(|(index, _)| index);
        let could_be = |(_, open): &(usize, &Open)| {
            open.can_have(&item.call) && (open.round == round || calls.len() == 1)
        };
        let is_only_choice = same.is_none() && untwinned().filter(could_be).count() == 1;
        // A second item under one id is of the same call, as for a patch in a shell. If the first
        // had no call record either, the second is another call.
        let again = calls.last().filter(|open| {
            !self.turn.damaged && (open.item_row.is_none() || open.call.event == Event::Tool)
        });
        let Some(index) = index.or(again.map(|_| calls.len() - 1)) else {
            return self.lone_item(item, started);
        };
        let open = &mut calls[index];
        open.twinned = true;
        let is_rewritten = is_only_choice && open.note_rewrite(&item.call);
        let Some((text, status)) = item.result else { return };
        let mut result = Draft::result(&open.call, text, status);
        let (Some(row), given, truncated) = (open.result_row, open.status, open.truncated) else {
            open.result_row = Some(self.buffer.next_seq());
            self.push(result, Kind::Row, Wait::TurnEnd);
            return;
        };
        let process = given.and_then(|given| self.calls.processes.get_mut(&given.process?));
        let process = process.filter(|process| process.polled);
        if let Some(held) = self.buffer.get(row).filter(|_| process.is_none()) {
            let origin = self.at.place.origin(&self.file);
            complete(&mut held.row, result.place(origin, self.scope.clone()));
            return self.buffer.settle(row);
        }
        let Some(given) = given else { return };
        let adds = match process {
            _ if is_rewritten => true,
            Some(process) => {
                process.late_row = Some(self.buffer.next_seq());
                !process.ended || process.truncated
            }
            None => truncated || given.with_item(status).outcome != given.outcome,
        };
        if adds {
            result.event = Event::LateResult;
            self.push(result, Kind::Row, Wait::TurnEnd);
        }
    }

    /// The result of a request for permissions is the answer to it.
    fn grant(&mut self, call: &Arc<Call>, output: Text, status: Status) {
        if let Some(grant) = Grant::read(&output) {
            let (verdict, word) = match grant {
                Grant::Nothing => (Verdict::Declined, "denied"),
                Grant::ForTurn => (Verdict::Accepted, "approved"),
                Grant::ForSession => (Verdict::Remembered, "approved_for_session"),
            };
            // The result does not say who answered. Under `never` the agent does so itself.
            let permissions = self.scope.permissions.as_ref();
            let by = permissions
                .filter(|it| it.asking != Asking::Never)
                .and_then(|it| (it.reviewer.as_deref() == Some("user")).then_some(Decider::User));
            let id = call.id.as_deref().unwrap_or("-");
            let text = output.prefixed(&format!("permission decision: {word} permissions {id}: "));
            let detail = Detail::Decision(Box::new(Decision::new(verdict, by, call.id.clone())));
            self.note(Draft { event: Event::PermissionDecision, text, detail });
        }
        self.note(Draft::result(call, output, status));
    }

    /// The only record of a call that a script made, or whose own line is lost or yet to come.
    fn lone_item(
        &mut self,
        ToolUse { call, arguments, result }: ToolUse,
        started: Option<Timestamp>,
    ) {
        let call = Arc::new(call);
        let item_row = self.push(Draft::call(&call, arguments), Kind::Row, Wait::TurnEnd);
        if let (Some(entry), Some(started)) = (self.buffer.get(item_row), started) {
            (entry.created, entry.row.time) =
                (Some(started), Some(started.taken_from(TimeSource::Record)));
        }
        let result = result.map(|(text, status)| Draft::result(&call, text, status));
        let result_row = result.map(|result| self.push(result, Kind::Row, Wait::TurnEnd));
        let open = self.calls.add(&call);
        (open.item_row, open.result_row, open.twinned) = (Some(item_row), result_row, true);
    }

    /// Once polls have shown all of a command's output and its exit, its item adds nothing.
    fn follow_process(&mut self, call: &Call, status: Status, truncated: bool) {
        match (call.process, status.process) {
            (None, Some(id)) if id.kind == ProcessKind::Session => {
                _ = self.calls.processes.insert(id, Running { truncated, ..Running::default() })
            }
            (Some(id), _) => {
                let Some(process) = self.calls.processes.get_mut(&id) else { return };
                process.truncated |= truncated;
                process.ended |= status.exit_code.is_some();
                if let Some(row) = process.late_row.take_if(|_| process.ended && !process.truncated)
                {
                    self.buffer.withdraw(row);
                }
            }
            (None, _) => {}
        }
    }
}

/// Gives a result what its item knows better.
fn complete(result: &mut Row, item: Row) {
    let (Detail::Result(call, status), Detail::Result(item_call, shown)) =
        (&mut result.detail, &item.detail)
    else {
        return;
    };
    if item_call.requested_command.is_some() {
        *call = item_call.clone();
    }
    // An output that is just what the command printed says nothing of how it ended.
    let is_printed =
        result.text == item.text && !status.is_from_agent && shown.started == Started::Yes;
    *status = if is_printed { Status { output: status.output, ..Status::ran() } } else { *status }
        .with_item(*shown);
    let comparable = call.event == Event::Command || is_truncated(&result.text);
    let replaced = status.outcome == Outcome::Interrupted && !item.text.is_blank();
    if comparable && (replaced || item.text.size() > result.text.size()) {
        (result.text, result.origin) = (item.text, item.origin);
    }
}
