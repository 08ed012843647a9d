//! The counts of a run.

use super::{Event, Name, Row, SourceFile};

/// What became of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disposition {
    Event,
    Duplicate,
    Bookkeeping,
    Damaged,
    Unknown,
}

/// What became of the records that were read. The other five add up to `read`.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Records {
    pub read: u64,
    pub events: u64,
    pub duplicates: u64,
    pub bookkeeping: u64,
    pub damaged: u64,
    pub unknown: u64,
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct NotRead {
    pub path: String,
    pub cause: String,
    pub host: Option<Name>,
}

impl NotRead {
    pub fn of(file: &SourceFile, cause: String) -> Self {
        Self { path: file.path.to_string(), cause, host: file.host.clone() }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Stats {
    pub sessions: u64,
    pub records: Records,
    pub rows: u64,
    pub recovered_rows: u64,
    pub damage_rows: u64,
    /// Any entry makes the run incomplete.
    pub not_read: Vec<NotRead>,
}

impl Stats {
    pub fn absorb(&mut self, mut other: Self) {
        self.sessions += other.sessions;
        self.rows += other.rows;
        self.recovered_rows += other.recovered_rows;
        self.damage_rows += other.damage_rows;
        self.not_read.append(&mut other.not_read);
        let Records { read: _, events, duplicates, bookkeeping, damaged, unknown } = other.records;
        self.records.add(Disposition::Event, events);
        self.records.add(Disposition::Duplicate, duplicates);
        self.records.add(Disposition::Bookkeeping, bookkeeping);
        self.records.add(Disposition::Damaged, damaged);
        self.records.add(Disposition::Unknown, unknown);
    }
}

impl Disposition {
    /// Of the record that gave this as its first row.
    pub fn of(row: &Row) -> Self {
        match row.event {
            Event::Damage => Self::Damaged,
            Event::UnknownRecord => Self::Unknown,
            _ => Self::Event,
        }
    }
}

impl Records {
    pub fn add(&mut self, disposition: Disposition, count: u64) {
        self.read += count;
        *match disposition {
            Disposition::Event => &mut self.events,
            Disposition::Duplicate => &mut self.duplicates,
            Disposition::Bookkeeping => &mut self.bookkeeping,
            Disposition::Damaged => &mut self.damaged,
            Disposition::Unknown => &mut self.unknown,
        } += count;
    }
}
