//! What the stores add to the transcripts, by session. Bulky records stay on disk, and only their
//! addresses are kept.

use foldhash::HashMap;

use super::store::Address;
use crate::model::{Name, Observation, Origin, Row};
use crate::parse::stores::logs::Line;
use crate::parse::stores::threads::Thread;
use crate::parse::stores::{Found, Table};
use crate::timeline::Records;
use crate::timeline::stream::Disposition;

#[derive(Clone, Copy, Debug)]
pub struct Entry {
    /// An item's or a turn's ordinal; a log line's time.
    pub order: u64,
    pub key: u64,
    /// With `is_carved`, an [`Address`] in half its room: a store can have millions of entries.
    pub place: i64,
    pub is_carved: bool,
    pub store: u16,
    pub table: Table,
    pub is_partial: bool,
    pub may_be_prompt: bool,
    /// The transcript has the line that it was made from.
    pub is_covered: bool,
}

/// What one record comes to.
pub enum Noted {
    Settled(Disposition),
    Thread(Box<Thread>),
    Edge {
        parent: Name,
        child: Name,
    },
    /// A transcript is shorter than its projection.
    Short(Name, Observation, Origin),
    /// A transcript says otherwise than its projection.
    Differs(Observation, Box<Row>),
    /// Of the thread or rollout with this id.
    Entry(Name, Entry),
    /// A log line that is no part of the conversation.
    Logged(Box<(Line, Found)>),
    Row(Box<Row>),
}

/// All that the stores hold of one session.
#[derive(Default)]
pub struct Dossier {
    pub thread: Option<Box<Thread>>,
    pub parent: Option<Name>,
    /// Turns and items, by rollout id.
    pub projections: Vec<(Name, Vec<Entry>)>,
    pub logged: Vec<Entry>,
    /// The lines of each `history.jsonl`.
    pub typed: Vec<Vec<Row>>,
    /// Rows that each stand alone, by the file that they came from.
    pub notes: Vec<Row>,
    pub observations: Vec<(Observation, Origin)>,
    pub is_short: bool,
    /// The agent opened it for a purpose of its own.
    pub is_internal: bool,
}

impl Entry {
    pub fn address(&self) -> Address {
        if self.is_carved { Address::Carved(self.place as u32) } else { Address::Row(self.place) }
    }
}

impl Dossier {
    pub fn records(&self) -> u64 {
        let projected: usize = self.projections.iter().map(|(_, entries)| entries.len()).sum();
        let typed: usize = self.typed.iter().map(Vec::len).sum();
        (usize::from(self.thread.is_some())
            + projected
            + self.logged.len()
            + typed
            + self.notes.len()) as u64
    }
}

#[derive(Default)]
pub struct Findings {
    /// Under `None`, what names no session.
    pub dossiers: HashMap<Option<Name>, Dossier>,
    /// Turns and items by rollout id, until it is known whose they are.
    projections: HashMap<Name, Vec<Entry>>,
    owners: HashMap<Name, Name>,
    pub logged: Vec<(Line, Found)>,
    pub damage: Vec<Row>,
    /// Of the records that give no row.
    pub counts: Records,
}

impl Findings {
    pub fn of(&mut self, session: Option<&Name>) -> &mut Dossier {
        self.dossiers.entry(session.cloned()).or_default()
    }

    pub fn add_row(&mut self, row: Row) {
        self.of(row.scope.session_id.as_ref()).notes.push(row);
    }

    pub fn add(&mut self, noted: Noted) {
        match noted {
            Noted::Settled(disposition) => self.counts.add(disposition, 1),
            Noted::Thread(thread) => self.add_thread(thread),
            Noted::Edge { parent, child } => {
                self.of(Some(&child)).parent.get_or_insert(parent);
                self.counts.add(Disposition::Bookkeeping, 1);
            }
            Noted::Short(session, observation, origin) => {
                let dossier = self.of(Some(&session));
                dossier.is_short = true;
                dossier.observations.push((observation, origin));
                self.counts.add(Disposition::Bookkeeping, 1);
            }
            Noted::Differs(observation, row) => {
                let dossier = self.of(row.scope.session_id.as_ref());
                dossier.observations.push((observation, row.origin.clone()));
                dossier.notes.push(*row);
            }
            Noted::Entry(id, entry) if entry.table == Table::Logs => {
                self.of(Some(&id)).logged.push(entry)
            }
            Noted::Entry(id, entry) => {
                let entries = self.projections.entry(id).or_default();
                // Doubling would leave a third of the room unused.
                if entries.len() == entries.capacity() {
                    entries.reserve_exact(entries.len() / 4 + 4);
                }
                entries.push(entry);
            }
            Noted::Logged(line) => self.logged.push(*line),
            Noted::Row(row) => self.add_row(*row),
        }
    }

    /// Hands each rollout's turns and items to its thread, which a transcript may have named.
    pub fn assign_projections(&mut self, named: impl Fn(&str) -> Option<Name>) {
        for (id, entries) in std::mem::take(&mut self.projections) {
            let owner = named(&id).or_else(|| self.owners.get(&id).cloned());
            self.of(owner.as_ref().or(Some(&id))).projections.push((id, entries));
        }
    }

    fn add_thread(&mut self, thread: Box<Thread>) {
        self.owners.extend(thread.rollout_id.clone().map(|id| (id, thread.session.id.clone())));
        let held = &mut self.of(Some(&thread.session.id)).thread;
        if held.is_none() {
            *held = Some(thread);
        } else {
            self.counts.add(Disposition::Duplicate, 1);
        }
    }
}
