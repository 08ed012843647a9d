//! Rows that can be of another session than their lines: a compaction's prompts, a guardian's
//! verdicts, the context in a copy. They wait until every session has been read.

use std::sync::Arc;

use foldhash::HashSet;

use crate::model::{EventKey, Fingerprint, Name, Row, Scope};

#[derive(Default)]
pub struct Strays {
    pub rows: Vec<(Row, EventKey)>,
    /// By the session of its line, its content and its turn. Each compaction repeats the one before.
    added: HashSet<(Name, Fingerprint, Option<Name>)>,
}

impl Strays {
    pub fn add(&mut self, found_in: &Name, row: Row, key: EventKey) {
        if self.added.insert((found_in.clone(), key.content, row.scope.turn_id.clone())) {
            self.rows.push((row, key));
        }
    }
}

pub fn without_session(row: Row) -> Row {
    let turn_id = row.scope.turn_id.clone();
    Row { scope: Arc::new(Scope { turn_id, ..Scope::default() }), ..row }
}
