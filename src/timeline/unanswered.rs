//! Pairs a result that only another source holds with its call.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::dedup::is_unique_id;
use crate::model::{Call, CallNumber, Detail, Fingerprint, Name, Row, SourceFile};

/// The calls that have been given without a result so far, by session and id.
#[derive(Default)]
pub struct Unanswered {
    /// A raw input is among the sources that follow.
    pub has_raw: bool,
    by_id: HashMap<(Option<Name>, Name), SmallVec<[OpenCall; 1]>>,
    /// Those of a log, which have no id, by session and command. The earliest is first.
    logged: HashMap<(Option<Name>, Fingerprint), VecDeque<CallNumber>>,
    /// For a call that was dropped as the duplicate of one of those, which one that is.
    stands_for: HashMap<CallNumber, CallNumber>,
}

struct OpenCall {
    call: Arc<Call>,
    turn: Option<Name>,
    file: Arc<SourceFile>,
}

impl Unanswered {
    pub fn new(has_raw: bool) -> Self {
        Self { has_raw, ..Self::default() }
    }

    /// `other` must have the calls of other sessions.
    pub fn absorb(&mut self, other: Self) {
        self.by_id.extend(other.by_id);
        self.logged.extend(other.logged);
        self.stands_for.extend(other.stands_for);
    }

    /// Notes a call that a log has given, whose result a raw input may hold.
    pub fn note_logged(&mut self, row: &Row) {
        if let (Detail::Call(call), Some(_)) = (&row.detail, row.recovered_from)
            && let (None, Some(key)) = (&call.id, logged_key(row))
        {
            self.logged.entry(key).or_default().push_back(call.number);
        }
    }

    pub fn note_duplicate(&mut self, row: &Row) {
        let Detail::Call(call) = &row.detail else { return };
        let logged = logged_key(row).and_then(|key| self.logged.get_mut(&key)?.pop_front());
        self.stands_for.extend(logged.map(|logged| (call.number, logged)));
    }

    /// A store's result comes with its own copy of the call, which may have been a duplicate.
    pub fn pair(&mut self, row: &mut Row, is_raw: bool) {
        if let Detail::Result(call, _) = &mut row.detail
            && let Some(&number) = self.stands_for.get(&call.number)
        {
            *call = Arc::new(Call { number, ..Call::clone(call) });
            return;
        }
        let Some(id) = row.call().and_then(|call| call.id.clone()) else { return };
        // Among lines of no session, an id that providers use again can be any call's.
        if is_raw && row.scope.session_id.is_none() && !is_unique_id(&id) {
            return;
        }
        let (key, turn) = ((row.scope.session_id.clone(), id), row.scope.turn_id.clone());
        let Detail::Result(call, _) = &mut row.detail else {
            let open = row.call().map(|call| OpenCall {
                call: call.clone(),
                turn,
                file: row.origin.file.clone(),
            });
            return self.by_id.entry(key).or_default().extend(open);
        };
        let Some(calls) = self.by_id.get_mut(&key) else { return };
        if let Some(own) = calls.iter().rposition(|open| open.call.number == call.number) {
            calls.remove(own);
        } else if row.conflicts_with.is_none() {
            let in_turn = |open: &OpenCall| {
                !Arc::ptr_eq(&open.file, &row.origin.file)
                    && (turn.is_none() || open.turn.is_none() || open.turn == turn)
            };
            let same = |open: &OpenCall| in_turn(open) && open.call.line() == call.line();
            if let Some(index) = calls.iter().position(same).or(calls.iter().position(in_turn)) {
                *call = calls.remove(index).call;
                row.event = call.event;
            }
        }
        if calls.is_empty() {
            self.by_id.remove(&key);
        }
    }
}

fn logged_key(row: &Row) -> Option<(Option<Name>, Fingerprint)> {
    let call = row.call()?;
    Some((row.scope.session_id.clone(), Fingerprint::words(call.event, call.line()?)))
}
