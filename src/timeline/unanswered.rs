//! Pairs a result that only another source holds with its call.

use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;

use crate::model::{Call, Detail, Name, Row, SourceFile};

/// The calls that have been given without a result so far, by session and id.
#[derive(Default)]
pub struct Unanswered(HashMap<(Option<Name>, Name), SmallVec<[OpenCall; 1]>>);

struct OpenCall {
    call: Arc<Call>,
    turn: Option<Name>,
    file: Arc<SourceFile>,
}

impl Unanswered {
    /// A store's result comes with its own copy of the call, which may have been a duplicate.
    pub fn pair(&mut self, row: &mut Row) {
        let Some(id) = row.call().and_then(|call| call.id.clone()) else { return };
        let (key, turn) = ((row.scope.session_id.clone(), id), row.scope.turn_id.clone());
        let Detail::Result(call, _) = &mut row.detail else {
            let open = row.call().map(|call| OpenCall {
                call: call.clone(),
                turn,
                file: row.origin.file.clone(),
            });
            return self.0.entry(key).or_default().extend(open);
        };
        let Some(calls) = self.0.get_mut(&key) else { return };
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
            self.0.remove(&key);
        }
    }
}
