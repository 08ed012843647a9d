//! The one way out of the timeline, where its accounts are kept.

use std::io;

use super::ledger::Ledger;
use super::unanswered::Unanswered;
use super::unseen::Unseen;
use super::{NotRead, Options, Records, Stats};
use crate::model::{Event, Fact, Name, Row, Sink, Transcript};

/// What became of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disposition {
    Event,
    Duplicate,
    Bookkeeping,
    Damaged,
    Unknown,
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

/// One account's facts on their way to the sink. As a [`Sink`] it counts rows but no record.
pub struct Stream<'a> {
    pub options: &'a Options,
    /// Takes each further amount of stored bytes read.
    pub progress: &'a (dyn Fn(u64) + Sync),
    pub ledger: Ledger,
    pub unseen: Unseen,
    /// The small files that have been read: where on the host, and with what contents.
    pub files_read: foldhash::HashSet<(String, String)>,
    /// Those that this account's sessions recorded.
    pub working_dirs: std::collections::BTreeSet<Name>,
    last_dir: Option<Name>,
    /// Kept only if stores follow the transcripts.
    unanswered: Option<Unanswered>,
    stats: &'a mut Stats,
    sink: &'a mut dyn Sink,
}

impl<'a> Stream<'a> {
    pub fn new(
        options: &'a Options,
        progress: &'a (dyn Fn(u64) + Sync),
        ledger: Ledger,
        stats: &'a mut Stats,
        sink: &'a mut dyn Sink,
    ) -> Self {
        let (unseen, files_read, working_dirs, last_dir, unanswered) = Default::default();
        Self {
            options,
            progress,
            ledger,
            unseen,
            files_read,
            working_dirs,
            last_dir,
            unanswered,
            stats,
            sink,
        }
    }

    /// Counts records whose rows, if any, are given apart.
    pub fn count(&mut self, disposition: Disposition, records: u64) {
        self.stats.records.add(disposition, records);
    }

    pub fn count_all(&mut self, records: Records) {
        let Records { read: _, events, duplicates, bookkeeping, damaged, unknown } = records;
        self.count(Disposition::Event, events);
        self.count(Disposition::Duplicate, duplicates);
        self.count(Disposition::Bookkeeping, bookkeeping);
        self.count(Disposition::Damaged, damaged);
        self.count(Disposition::Unknown, unknown);
    }

    /// Gives the rows of one record. With none, it was bookkeeping.
    pub fn give(&mut self, rows: impl IntoIterator<Item = Row>) -> io::Result<()> {
        let mut rows = rows.into_iter().peekable();
        self.count(rows.peek().map_or(Disposition::Bookkeeping, Disposition::of), 1);
        rows.try_for_each(|row| self.row(row))
    }

    /// Gives those rows of one record of a secondary store that are new to the ledger.
    pub fn offer(&mut self, rows: impl IntoIterator<Item = Row>) -> io::Result<Disposition> {
        let mut disposition = Disposition::Bookkeeping;
        for row in rows {
            if row.event == Event::Damage || self.ledger.is_new(&row) {
                if matches!(disposition, Disposition::Bookkeeping | Disposition::Duplicate) {
                    disposition = Disposition::of(&row);
                }
                self.row(row)?;
            } else if disposition == Disposition::Bookkeeping {
                disposition = Disposition::Duplicate;
            }
        }
        self.count(disposition, 1);
        Ok(disposition)
    }

    fn note_dir(&mut self, dir: Option<&Name>) {
        let is_last =
            |dir: &Name| self.last_dir.as_ref().is_some_and(|last| Name::ptr_eq(last, dir));
        if let Some(dir) = dir.filter(|dir| !is_last(dir)) {
            self.last_dir = Some(dir.clone());
            self.working_dirs.insert(dir.clone());
        }
    }

    fn note_row(&mut self, row: &Row) {
        self.stats.rows += 1;
        self.stats.recovered_rows += u64::from(row.recovered_from.is_some());
        self.stats.damage_rows += u64::from(row.event == Event::Damage);
        if let Some(cause) = row.unread_cause() {
            self.stats.not_read.push(NotRead { path: row.origin.file.path.to_string(), cause });
        }
        if row.scope.session_id.is_some() {
            self.note_dir(row.scope.project_path.as_ref());
        }
        self.ledger.note(row);
    }
}

impl Sink for Stream<'_> {
    fn fact(&mut self, mut fact: Fact) -> io::Result<()> {
        match &mut fact {
            Fact::StoresFollow => self.unanswered = Some(Unanswered::default()),
            Fact::Row(row) => {
                self.unanswered.iter_mut().for_each(|unanswered| unanswered.pair(row));
                self.note_row(row);
            }
            Fact::Session(session) => {
                if session.transcript == Transcript::Missing && self.unseen.may_have(&session.id) {
                    session.transcript = Transcript::Unread;
                }
                self.stats.sessions += u64::from(self.ledger.note_session(session));
                self.note_dir(session.project_path.as_ref());
            }
            _ => {}
        }
        self.sink.fact(fact)
    }
}
