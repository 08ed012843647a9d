//! The agent's databases and its prompt history. A record reads the same whether it is live, in a
//! backup or carved.

pub mod conversation;
pub mod debug;
pub mod history;
pub mod items;
pub mod log_events;
pub mod logs;
pub mod notes;
pub mod requests;
pub mod store;
mod tables;
pub mod threads;

use std::sync::Arc;

use super::draft::Draft;
use crate::model::{Damage, Flag, Name, Origin, Recovery, Row, Scope, TimeSource, Timestamp};
use crate::read::sqlite::Record;
pub use tables::Table;

/// Where a record was found.
#[derive(Clone, Debug)]
pub struct Found {
    pub origin: Origin,
    pub recovery: Recovery,
    /// In a raw input, whose name says nothing of the database.
    pub is_scattered: bool,
}

impl Found {
    /// What a row's text calls the database.
    pub fn store_name(&self) -> &str {
        if self.is_scattered { "a database's" } else { self.origin.file.name() }
    }

    /// In a database that is in use, among its rows.
    pub fn is_live(&self) -> bool {
        self.recovery == Recovery::Database
    }

    /// The row for an event that belongs in a transcript.
    pub fn recovered(&self, draft: Draft, scope: &Arc<Scope>, at: Option<Timestamp>) -> Row {
        let row = draft.place(self.origin.clone(), scope.clone()).dated(at, TimeSource::Record);
        Row { recovered_from: Some(self.recovery), ..row }
    }

    /// The row for an event that transcripts never hold, and that is at home in a live database.
    pub fn native(&self, draft: Draft, scope: &Arc<Scope>, at: Option<Timestamp>) -> Row {
        let row = self.recovered(draft, scope, at);
        Row { recovered_from: row.recovered_from.filter(|_| !self.is_live()), ..row }
    }

    /// The row for a `value` that makes no sense.
    fn unparseable(&self, cause: impl std::fmt::Display, value: &str, scope: &Arc<Scope>) -> Row {
        let rowid = self.origin.line.map(|rowid| format!(" {rowid}")).unwrap_or_default();
        let cause = format!("unparseable record{rowid} ({cause}): {value}");
        let row = Row::damage(Damage::BadRecord, cause, self.origin.clone());
        Row { scope: scope.clone(), ..row }
    }
}

pub fn in_session(session_id: Option<Name>) -> Arc<Scope> {
    Arc::new(Scope { session_id, ..Scope::default() })
}

pub fn partial_if(is_partial: bool, mut row: Row) -> Row {
    if is_partial {
        row.flags.insert(Flag::Partial);
    }
    row
}

fn millis(record: &Record, column: &str) -> Option<Timestamp> {
    Timestamp::from_millis(record.get(column).int()?)
}

fn secs(record: &Record, column: &str) -> Option<Timestamp> {
    Timestamp::from_secs(record.get(column).int()?)
}
