//! What the stores hold, by session. Bulky records stay on disk, and only their addresses are kept.

use foldhash::HashMap;

use crate::model::{EventKey, Name, Observation, Origin, PushSparing, Row, Timestamp};
use crate::parse::stores::Table;
use crate::parse::stores::store::Address;
use crate::parse::stores::threads::Thread;

/// A record that can be read again.
#[derive(Debug)]
pub struct StoredRow {
    /// An item's or a turn's ordinal; a log line's time.
    pub order: u64,
    /// With `is_carved`, an [`Address`] in half its room: a store can have millions of rows.
    place: i64,
    is_carved: bool,
    pub store: u16,
    pub table: Table,
    pub may_be_prompt: bool,
    /// A migration made up its id.
    pub is_migrated: bool,
    /// Of its rows, once they are needed.
    pub keys: Option<Box<[EventKey]>>,
}

/// One source's rows of one session, where they are few enough to hold, and their keys.
pub struct Source {
    pub rows: Vec<Row>,
    pub keys: Vec<EventKey>,
}

/// All that the stores hold of one session.
#[derive(Default)]
pub struct SessionRecords {
    pub thread: Option<Box<Thread>>,
    pub parent: Option<Name>,
    /// Turns and items, by rollout id.
    pub projections: Vec<(Name, Vec<StoredRow>)>,
    /// The log's lines that repeat the conversation.
    pub logged: Vec<StoredRow>,
    /// The lines of the prompt history.
    pub typed: Vec<Row>,
    /// Rows that each stand alone. Those of one file are together.
    pub notes: Vec<Row>,
    pub observations: Vec<(Observation, Origin)>,
    /// The agent opened it for a purpose of its own.
    pub is_internal: bool,
}

#[derive(Default)]
pub struct AccountRecords {
    /// Under `None`, what names no session.
    pub sessions: HashMap<Option<Name>, Box<SessionRecords>>,
    /// Turns and items by rollout id, until it is known whose they are.
    pub projections: HashMap<Name, Vec<StoredRow>>,
    /// The session of each rollout id, by the index of threads.
    pub owners: HashMap<Name, Name>,
    pub damage: Vec<Row>,
    /// How many records tell nothing.
    pub bookkeeping: u64,
    /// How many are an older version of another record in their store, or a second line about it.
    pub superseded: u64,
}

impl StoredRow {
    pub fn new(store: u16, table: Table, address: Address, order: u64) -> Self {
        let (place, is_carved) = match address {
            Address::Row(rowid) => (rowid, false),
            Address::Carved(index) => (index.into(), true),
        };
        let (may_be_prompt, is_migrated, keys) = Default::default();
        Self { order, place, is_carved, store, table, may_be_prompt, is_migrated, keys }
    }

    pub fn address(&self) -> Address {
        if self.is_carved { Address::Carved(self.place as u32) } else { Address::Row(self.place) }
    }
}

impl Source {
    pub fn new(rows: Vec<Row>) -> Self {
        Self { keys: rows.iter().map(EventKey::of).collect(), rows }
    }

    /// One for each file. A database and its WAL are one.
    pub fn by_file(rows: &[Row]) -> impl Iterator<Item = Self> {
        fn file(row: &Row) -> &str {
            row.origin.file.path.trim_end_matches("-wal")
        }
        rows.chunk_by(|one, next| file(one) == file(next)).map(|rows| Self::new(rows.to_vec()))
    }
}

impl SessionRecords {
    pub fn count(&self) -> u64 {
        let projected: usize = self.projections.iter().map(|(_, rows)| rows.len()).sum();
        let others = self.logged.len() + self.typed.len() + self.notes.len();
        (usize::from(self.thread.is_some()) + projected + others) as u64
    }

    /// Whether any of them is of a kind that only the agent writes.
    pub fn is_distinctive(&self) -> bool {
        let table = |row: &Row| Table::from_word(row.origin.in_store.as_ref()?.table()?);
        let mut projected = self.projections.iter().flat_map(|(_, rows)| rows);
        self.thread.is_some()
            || !self.logged.is_empty()
            || !self.typed.is_empty()
            || projected.any(|row| row.table.is_distinctive())
            || self.notes.iter().any(|row| table(row).is_none_or(Table::is_distinctive))
    }

    fn started(&self, id: Option<&Name>) -> Option<Timestamp> {
        let first_row = || self.typed.iter().chain(&self.notes).find_map(Row::timestamp);
        let indexed = self.thread.as_ref().and_then(|thread| thread.session.started);
        indexed.or_else(|| Timestamp::from_uuid(id?)).or_else(first_row)
    }
}

impl AccountRecords {
    pub fn of(&mut self, session: Option<&Name>) -> &mut SessionRecords {
        self.sessions.entry(session.cloned()).or_default()
    }

    pub fn add_note(&mut self, row: Row) {
        self.of(row.scope.session_id.as_ref()).notes.push_sparing(row);
    }

    /// Adds the row of a line of the prompt history if it `is_typed`, else of the index of sessions.
    pub fn add_line(&mut self, row: Row, is_typed: bool) {
        let session = self.of(row.scope.session_id.as_ref());
        if is_typed { &mut session.typed } else { &mut session.notes }.push_sparing(row);
    }

    /// Hands each rollout's turns and items to its session, which a transcript may have named.
    pub fn assign_projections(&mut self, named: impl Fn(&str) -> Option<Name>) {
        for (id, rows) in std::mem::take(&mut self.projections) {
            let owner = named(&id).or_else(|| self.owners.get(&id).cloned());
            self.of(owner.as_ref().or(Some(&id))).projections.push((id, rows));
        }
    }

    /// By the time at which each session started; what names no session comes last.
    pub fn take_in_order(&mut self) -> Vec<(Option<Name>, Box<SessionRecords>)> {
        let mut all: Vec<_> = std::mem::take(&mut self.sessions).into_iter().collect();
        all.sort_by_cached_key(|(id, records)| {
            (id.is_none(), records.started(id.as_ref()), id.clone())
        });
        all
    }
}
