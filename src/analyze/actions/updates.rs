//! What later calls, results and polls add to an action that is still waiting.

use std::sync::Arc;

use super::Action;
use super::answers::ParallelCall;
use crate::model::{Call, Event, Execution, Outcome, Row, Status};

/// How many of the latest polls of a process are kept with the call that started it.
const RECENT_POLLS: usize = 16;

impl Action {
    /// Notes that this call was made while `other` was open.
    pub(super) fn overlap(&mut self, other: &mut Self) {
        if self.row.scope.turn_id == other.row.scope.turn_id {
            if self.call.id == other.call.id {
                self.same_id.push(other.as_parallel());
                other.same_id.push(self.as_parallel());
            }
            self.may_be_queued |= other.status.is_none();
            self.has_other_asker |= other.may_ask;
            other.has_other_asker |= self.may_ask;
        }
    }

    fn as_parallel(&self) -> ParallelCall {
        ParallelCall { call: self.call.clone(), may_ask: self.may_ask, status: self.status }
    }

    pub(super) fn can_be_answered_elsewhere(&self, has_raw: bool) -> bool {
        self.status.is_none()
            && (has_raw || self.call.id.is_some() && self.row.recovered_from.is_none())
    }

    /// Takes a result. A later one adds what it knows and never takes an ending back.
    pub(super) fn add_result(&mut self, result: &Row, call: &Arc<Call>, new: Status) {
        if call.requested_command.is_some() {
            self.call = call.clone();
            self.may_ask = self.policy().may_ask(call, None);
        }
        self.status = Some(match self.status.filter(|_| self.result.is_some()) {
            Some(old) if result.event == Event::LateResult => {
                Status { process: old.process, ..old.with_item(new) }
            }
            Some(old) if new.is_ending() => {
                Status { exit_code: new.exit_code.or(old.exit_code), ..new }
            }
            Some(old) => old,
            None => new,
        });
        self.result_at = self.result_at.or(result.timestamp());
        self.ended_at = self.ended_at.max(result.timestamp());
        if self.output().is_none_or(|old| old.size() < result.words().size()) {
            self.result = Some(result.clone());
        }
    }

    pub(super) fn add_poll(&mut self, result: &Row) {
        self.ended_at = self.ended_at.max(result.timestamp());
        self.polled.extend(Some(result.words().clone()).filter(|output| !output.is_empty()));
        if self.polled.len() > RECENT_POLLS {
            self.polled.pop_front();
        }
    }

    /// The durations on record are those of single waits, so the command's own stays unknown.
    pub(super) fn end_by_poll(&mut self, result: &Row, outcome: Outcome, poll: Status) {
        let Some(status) = self.status.as_mut().filter(|it| it.outcome == Outcome::Running) else {
            return;
        };
        status.outcome = outcome;
        status.exit_code = poll.exit_code;
        status.inner_refusal = poll.inner_refusal;
        status.duration_ms = None;
        if self.call.execution == Execution::Script {
            self.result_at = result.timestamp();
        }
    }
}
