//! Joins each recorded answer to a request for approval to the call that asked.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::Action;
use crate::catalog::tools::TOOLS;
use crate::model::{
    Call, Decider, Decision, Execution, Name, Outcome, Row, Started, Status, Text, Timestamp,
    Verdict,
};

/// An id this long was drawn at random, unless the session uses it twice.
const RANDOM_ID_LEN: usize = 24;
/// A log's clock and a transcript's can disagree by this much.
const SLACK_MILLIS: i64 = 2000;

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub verdict: Verdict,
    pub by: Option<Decider>,
    pub at: Option<Timestamp>,
    pub note: Option<Text>,
    call_id: Option<Name>,
    session: Option<Name>,
    turn: Option<Name>,
}

/// The answers that concern one call.
#[derive(Clone, Debug, Default)]
pub struct Joined {
    /// The oldest first. A call can ask more than once, and a script for each of its calls.
    pub answers: Vec<Answer>,
    /// Its session gave another answer while it was open, which may have been its own.
    pub has_unjoined_answer: bool,
}

/// Another call that an answer to the same id can be about.
#[derive(Clone, Debug)]
pub struct ParallelCall {
    pub call: Arc<Call>,
    pub may_ask: bool,
    pub status: Option<Status>,
}

/// One account's answers.
#[derive(Default)]
pub struct Answers {
    by_id: HashMap<Name, Named>,
    /// By session and time, those that name no call, or a call inside a script.
    by_time: HashMap<Name, BTreeMap<Timestamp, Vec<Unnamed>>>,
}

/// The answers that name one id.
#[derive(Default)]
struct Named {
    /// Each with whether a call has taken it.
    by_session: HashMap<Option<Name>, Vec<(Answer, bool)>>,
    /// How many calls with this id each session has made since the first answer was noted.
    calls: HashMap<Option<Name>, u32>,
}

#[derive(PartialEq)]
struct Unnamed {
    answer: Answer,
    is_nested: bool,
}

impl Answers {
    /// A decision can be noted twice: as a preview and as a row.
    pub fn note(&mut self, decision: &Decision, row: &Row) {
        let (session, at) = (&row.scope.session_id, row.timestamp());
        let answer = Answer::of(decision, row);
        if let Some(id) = &decision.call_id {
            let named = self.by_id.entry(id.clone()).or_default();
            let answers = named.by_session.entry(session.clone()).or_default();
            if !answers.iter().any(|(known, _)| *known == answer) {
                answers.push((answer.clone(), false));
            }
        }
        let is_nested = decision.call_id.as_ref().is_some_and(|id| is_nested(id));
        if let (Some(session), Some(at)) = (session, at)
            && (is_nested || decision.call_id.is_none())
        {
            let answers = self.by_time.entry(session.clone()).or_default().entry(at).or_default();
            let unnamed = Unnamed { answer, is_nested };
            if !answers.contains(&unnamed) {
                answers.push(unnamed);
            }
        }
    }

    /// `other` must have the answers of other sessions.
    pub fn absorb(&mut self, other: Self) {
        for (id, Named { by_session, calls }) in other.by_id {
            let named = self.by_id.entry(id).or_default();
            named.by_session.extend(by_session);
            named.calls.extend(calls);
        }
        self.by_time.extend(other.by_time);
    }

    pub fn count_call(&mut self, call: &Call, row: &Row) {
        if let Some(named) = call.id.as_ref().and_then(|id| self.by_id.get_mut(id)) {
            *named.calls.entry(row.scope.session_id.clone()).or_default() += 1;
        }
    }

    /// Takes the answers to `action`. Actions must come in the order of their calls.
    pub fn join(&mut self, action: &Action) -> Joined {
        let mut joined = Joined::default();
        self.take_named(action, &action.call, &mut joined);
        // Input to a process asks under the id of the call that started the process.
        if let (Some(starter), Some(_)) = (&action.started_by, &action.call.command) {
            self.take_named(action, starter, &mut joined);
        }
        if joined.answers.is_empty() {
            self.add_unnamed(action, &mut joined);
        }
        joined.answers.sort_by_key(|answer| answer.at);
        joined
    }

    fn take_named(&mut self, action: &Action, asker: &Call, joined: &mut Joined) {
        let Some((id, named)) =
            asker.id.as_ref().and_then(|id| Some((id, self.by_id.get_mut(id)?)))
        else {
            return;
        };
        let (session, turn) = (&action.row.scope.session_id, &action.row.scope.turn_id);
        let is_own_id = asker.number == action.call.number;
        let is_only_call = is_own_id && named.calls.get(session) == Some(&1);
        // A forwarded or a carved answer can stand under another session, or under none.
        let is_elsewhere = is_only_call && id.len() >= RANDOM_ID_LEN && named.calls.len() == 1;
        let key = match named.by_session.keys().min() {
            Some(other) if is_elsewhere && !named.by_session.contains_key(session) => other.clone(),
            _ => session.clone(),
        };
        let fits = |answer: &Answer| {
            let same_turn =
                answer.turn.as_ref().zip(turn.as_ref()).map(|(one, other)| one == other);
            let is_unique = is_only_call && (id.len() >= RANDOM_ID_LEN || same_turn == Some(true));
            match action.millis_outside(answer.at) {
                // A later answer is about input to the process, or about its use of the network.
                Some(1..) if action.status.is_some_and(|it| it.process.is_some()) => false,
                _ if is_unique => true,
                _ if same_turn == Some(false) => false,
                Some(0) => action.result_at.is_some() || is_only_call || same_turn.is_some(),
                Some(millis) => is_only_call && millis.abs() <= SLACK_MILLIS,
                None => false,
            }
        };
        let all = named.by_session.get_mut(&key).into_iter().flatten();
        let mut fitting: Vec<_> = all.filter(|(answer, _)| fits(answer)).collect();
        if !action.same_id.is_empty() {
            // Parallel calls with one id take the answers that agree with their results, in order.
            // With fewer answers than calls, it is not known which of them asked.
            fitting.retain(|(answer, _)| action.may_ask && answer.agrees_with(action.status));
            let can_have_asked = |other: &&ParallelCall| {
                other.may_ask && fitting.iter().any(|(answer, _)| answer.agrees_with(other.status))
            };
            if action.same_id.iter().filter(can_have_asked).count() >= fitting.len() {
                joined.has_unjoined_answer |= !fitting.is_empty();
                return;
            }
        }
        let most = if action.same_id.is_empty() { usize::MAX } else { 1 };
        for (answer, is_taken) in fitting.into_iter().filter(|(_, is_taken)| !is_taken).take(most) {
            *is_taken = true;
            joined.answers.push(answer.clone());
        }
    }

    /// An answer that names no call belongs to the only one that can have been asking at the time.
    fn add_unnamed(&self, action: &Action, joined: &mut Joined) {
        let times = action.row.scope.session_id.as_ref().and_then(|id| self.by_time.get(id));
        let (Some(times), Some(start), Some(end)) = (times, action.made(), action.result_at) else {
            return;
        };
        let is_script = action.call.execution == Execution::Script;
        let during =
            times.range(start..).take_while(|&(&at, _)| at <= end).flat_map(|(_, all)| all);
        for Unnamed { answer, .. } in during.filter(|it| is_script || !it.is_nested) {
            if action.may_ask
                && !action.has_other_asker
                && (is_script || answer.agrees_with(action.status))
            {
                joined.answers.push(answer.clone());
            } else {
                joined.has_unjoined_answer = true;
            }
        }
    }
}

/// Whether a script made the call of this id.
pub fn is_nested(id: &str) -> bool {
    id.starts_with(&TOOLS.nested_id)
}

impl Action {
    /// How long before the call (negative) or after its result `at` is; 0 in between.
    fn millis_outside(&self, at: Option<Timestamp>) -> Option<i64> {
        let at = at?.millis();
        let before = at - self.call_row().and_then(Row::timestamp).or(self.result_at)?.millis();
        Some(if before < 0 {
            before
        } else {
            self.result_at.map_or(0, |it| at - it.millis()).max(0)
        })
    }
}

impl Answer {
    pub fn of(decision: &Decision, row: &Row) -> Self {
        let Decision { verdict, by, call_id, note, .. } = decision.clone();
        let (session, turn) = (row.scope.session_id.clone(), row.scope.turn_id.clone());
        Self { verdict, by, at: row.timestamp(), note, call_id, session, turn }
    }

    fn agrees_with(&self, status: Option<Status>) -> bool {
        status.is_none_or(|status| match self.verdict {
            Verdict::Declined | Verdict::Unknown => status.started != Started::Yes,
            Verdict::Accepted | Verdict::Remembered => status.outcome != Outcome::Declined,
        })
    }
}
