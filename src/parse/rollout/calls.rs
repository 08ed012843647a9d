//! Pairs each tool call with its output and with the item that repeats both.

use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::RolloutParser;
use super::held::{Kind, Seq, Wait};
use super::record::Side;
use crate::model::{Call, Detail, Event, Name, Outcome, Row, Status, Text, TimeSource, Timestamp};
use crate::parse::draft::Draft;
use crate::parse::item::{Item, ToolUse};
use crate::parse::tool::{self, is_truncated, read_output};
use crate::read::json::Json;

/// After this many calls, those that ended before the last such sweep are forgotten.
const SWEEP_EVERY: u32 = 2048;

#[derive(Default)]
pub struct Calls {
    /// Providers reuse ids, so each has its calls, oldest first.
    by_id: HashMap<Name, SmallVec<[Open; 1]>>,
    processes: HashMap<i64, Process>,
    since_sweep: u32,
}

struct Open {
    call: Arc<Call>,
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
struct Process {
    polled: bool,
    ended: bool,
    truncated: bool,
    late_row: Option<Seq>,
}

impl Open {
    fn new(call: Arc<Call>) -> Self {
        let (item_row, result_row, status, truncated, twinned, stale) = Default::default();
        Self { call, item_row, result_row, status, truncated, twinned, stale }
    }
}

impl Calls {
    pub fn knows(&self, id: Option<&Name>) -> bool {
        id.and_then(|id| self.by_id.get(id))
            .is_some_and(|calls| calls.iter().any(|open| open.item_row.is_none()))
    }

    fn of(&mut self, id: Option<&Name>) -> &mut SmallVec<[Open; 1]> {
        self.by_id.entry(id.cloned().unwrap_or_default()).or_default()
    }

    fn add(&mut self, call: &Arc<Call>) -> &mut Open {
        self.since_sweep += 1;
        if self.since_sweep == SWEEP_EVERY {
            self.sweep();
        }
        let calls = self.of(call.id.as_ref());
        let last = calls.len();
        calls.push(Open::new(call.clone()));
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
    pub(super) fn call(&mut self, call: Call, arguments: Text) {
        self.output_seen();
        if let Some(process) = call.process.and_then(|id| self.calls.processes.get_mut(&id)) {
            process.polled = true;
        }
        let call = Arc::new(call);
        let early = self.calls.by_id.get_mut(call.id.as_deref().unwrap_or_default());
        let early = early.and_then(|calls| calls.last_mut()).filter(|open| open.status.is_none());
        // Some releases write a call only after it has run, and so after its item.
        let Some((item_row, open)) = early.and_then(|open| Some((open.item_row.take()?, open)))
        else {
            self.calls.add(&call);
            self.push(Draft::call(&call, arguments), Kind::Row, Wait::Nothing);
            return;
        };
        if self.held.withdraw(item_row).is_none() {
            return;
        }
        open.call = call.clone();
        let result = open.result_row.take().and_then(|row| self.held.withdraw(row));
        self.push(Draft::call(&call, arguments), Kind::Row, Wait::Nothing);
        if let Some(mut result) = result {
            let status = result.row.status().copied().unwrap_or_default();
            (result.row.event, result.row.detail) =
                (call.event, Detail::Result(call.clone(), status));
            let row = self.held.push(result, Wait::TurnEnd, self.at.place.offset);
            if let Some(open) = self.calls.of(call.id.as_ref()).last_mut() {
                open.result_row = Some(row);
            }
        }
    }

    pub(super) fn output(&mut self, id: Option<Name>, name: Option<Name>, output: &Text) {
        let calls = self.calls.of(id.as_ref());
        let unanswered = calls.iter().rposition(|open| open.status.is_none());
        // A script can send several outputs, but after damage it is the call that is likely lost.
        let index = unanswered.or(calls.len().checked_sub(1).filter(|_| !self.turn.damaged));
        let index = index.unwrap_or(calls.len());
        if index == calls.len() {
            let lost =
                tool::call_with(name.as_deref().unwrap_or_default(), None, id, Json::default());
            calls.push(Open::new(Arc::new(lost)));
        }
        let open = &mut calls[index];
        let call = open.call.clone();
        let (text, status) = read_output(&call, output);
        let may_have_item = matches!(call.event, Event::Command | Event::FileWrite | Event::Mcp);
        let truncated = (may_have_item || call.process.is_some()) && is_truncated(&text);
        let item_row = open.result_row.filter(|_| open.status.is_none());
        let lacks = status.exit_code.is_none() || truncated;
        let ran = !matches!(status.outcome, Outcome::Declined | Outcome::NotRun);
        let wait = if may_have_item && lacks && ran && !open.twinned {
            Wait::Window
        } else {
            Wait::Nothing
        };
        (open.status, open.truncated, open.result_row) =
            (Some(status), truncated, Some(self.held.next_seq()));
        self.follow_process(&call, status, truncated);
        let item = match item_row.map(|row| self.held.withdraw(row)) {
            // The item's result has gone out already.
            Some(None) => return,
            item => item.flatten(),
        };
        let row = self.push(Draft::result(&call, text, status), Kind::Row, wait);
        if let (Some(result), Some(item)) = (self.held.get(row), item) {
            complete(&mut result.row, item.row);
        }
    }

    pub(super) fn tool_item(&mut self, item: ToolUse, started: Option<Timestamp>) {
        if item.call.event == Event::UserCommand {
            return self.user_command(Side::Twin, Item::Tool(item).into_drafts().into_vec());
        }
        let calls = self.calls.of(item.call.id.as_ref());
        let same = |open: &Open| !open.twinned && open.call.command == item.call.command;
        let index =
            calls.iter().rposition(same).or_else(|| calls.iter().rposition(|open| !open.twinned));
        // One call can have two items, as a patch in a shell has. One without a call cannot.
        let again = calls.last().filter(|open| {
            !self.turn.damaged && (open.item_row.is_none() || open.call.event == Event::Tool)
        });
        let Some(index) = index.or(again.map(|_| calls.len() - 1)) else {
            return self.lone_item(item, started);
        };
        let open = &mut calls[index];
        open.twinned = true;
        let Some((text, status)) = item.result else { return };
        let mut result = Draft::result(&open.call, text, status);
        let (Some(row), given, truncated) = (open.result_row, open.status, open.truncated) else {
            open.result_row = Some(self.held.next_seq());
            self.push(result, Kind::Row, Wait::TurnEnd);
            return;
        };
        let process = given.and_then(|given| self.calls.processes.get_mut(&given.process?));
        let process = process.filter(|process| process.polled);
        if let Some(held) = self.held.get(row).filter(|_| process.is_none()) {
            let origin = self.at.place.origin(&self.file);
            complete(&mut held.row, result.place(origin, self.scope.clone()));
            return self.held.settle(row);
        }
        let Some(given) = given else { return };
        let adds = match process {
            Some(process) => {
                process.late_row = Some(self.held.next_seq());
                !process.ended || process.truncated
            }
            None => truncated || merged(given, status).outcome != given.outcome,
        };
        if adds {
            result.event = Event::LateResult;
            self.push(result, Kind::Row, Wait::TurnEnd);
        }
    }

    /// The only record of a call that a script made, or whose own line is lost or yet to come.
    fn lone_item(
        &mut self,
        ToolUse { call, arguments, result }: ToolUse,
        started: Option<Timestamp>,
    ) {
        let call = Arc::new(call);
        let item_row = self.push(Draft::call(&call, arguments), Kind::Row, Wait::TurnEnd);
        if let (Some(entry), Some(started)) = (self.held.get(item_row), started) {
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
            (None, Some(id)) => {
                _ = self.calls.processes.insert(id, Process { truncated, ..Process::default() })
            }
            (Some(id), _) => {
                let Some(process) = self.calls.processes.get_mut(&id) else { return };
                process.truncated |= truncated;
                process.ended |= status.exit_code.is_some();
                if let Some(row) = process.late_row.take_if(|_| process.ended && !process.truncated)
                {
                    self.held.withdraw(row);
                }
            }
            (None, None) => {}
        }
    }
}

/// Gives a result what its item knows better.
fn complete(result: &mut Row, item: Row) {
    let (Detail::Result(call, status), Some(&shown)) = (&mut result.detail, item.status()) else {
        return;
    };
    // An output that is just what the command printed says nothing of how it ended.
    let printed = result.text == item.text && status.exit_code.is_none();
    *status = merged(
        if printed && shown.outcome != Outcome::Unknown { Status::default() } else { *status },
        shown,
    );
    let comparable = call.event == Event::Command || is_truncated(&result.text);
    let replaced = status.outcome == Outcome::Interrupted && !item.text.is_blank();
    if comparable && (replaced || item.text.escaped().len() > result.text.escaped().len()) {
        (result.text, result.origin) = (item.text, item.origin);
    }
}

fn merged(output: Status, item: Status) -> Status {
    let mut status = match (output.outcome, item.outcome, item.exit_code) {
        (Outcome::Interrupted, ..) => Status { exit_code: item.exit_code, ..output },
        (_, _, Some(_)) | (_, Outcome::Declined, _) => item,
        (Outcome::Unknown | Outcome::Running, outcome, _) if outcome != Outcome::Unknown => item,
        _ => output,
    };
    // The agent also says "declined" of what its own policy refused.
    if output.outcome == Outcome::NotRun && item.exit_code.is_none() {
        status.outcome = Outcome::NotRun;
    }
    Status { duration_ms: item.duration_ms.or(output.duration_ms), ..status }
}
