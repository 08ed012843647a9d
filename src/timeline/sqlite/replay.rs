//! A session's turns and items, read again in order for what its transcript lacks.

use std::io;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::findings::Entry;
use super::outlet::Outlet;
use super::seen::Gist;
use super::store::Reader;
use crate::model::{Event, Fingerprint, Flag, Name, Row, Scope, Timestamp, TurnType};
use crate::parse::stores::{Table, items};
use crate::read::json::Tape;
use crate::timeline::ledger::likeness;
use crate::timeline::stream::Disposition;

#[derive(Default)]
pub struct Replay {
    /// Each with the last ordinal in its transcript file.
    entries: Vec<(Entry, Option<u64>)>,
    /// The items of which only a head is left, by key.
    partials: Vec<(u64, Gist)>,
    tape: Tape,
    /// How often the projection has told of each event that has been given.
    told: HashMap<Fingerprint, usize>,
    /// The row that ends the current turn.
    turn_end: Option<Row>,
}

impl Replay {
    /// Keeps the best copy of each record, or none if the transcripts have them all.
    pub fn new(
        session: Option<&Name>,
        mut projections: Vec<(Name, Vec<Entry>)>,
        outlet: &mut Outlet,
    ) -> Self {
        let read: usize = projections.iter().map(|(_, entries)| entries.len()).sum();
        if projections.iter().flat_map(|(_, entries)| entries).all(|entry| entry.is_covered) {
            projections.clear();
        }
        projections.sort_by_key(|(id, _)| (Some(id) != session, id.clone()));
        let mut replay = Self::default();
        for (id, mut entries) in projections {
            let last = outlet.stream.ledger.rollout(&id).and_then(|file| file.last_ordinal);
            // The sort is stable, and the stores were read in order of merit.
            entries.sort_by_key(|entry| (entry.key, entry.is_partial));
            entries.dedup_by_key(|entry| entry.key);
            entries.sort_by_key(|entry| (entry.order, entry.table));
            replay.entries.extend(entries.into_iter().map(|entry| (entry, last)));
        }
        outlet.stream.count(Disposition::Duplicate, (read - replay.entries.len()) as u64);
        replay
    }

    /// The index names only the model that was used last, which is all that can be said to hold.
    pub fn assume_last_model(&self, model: Option<Name>, reader: &mut Reader, outlet: &mut Outlet) {
        let turn_of = |(entry, _): &(Entry, _)| {
            reader.read(entry.store, entry.table, entry.address(), |record, _| {
                record.get("turn_id").name()
            })?
        };
        outlet.learn(&Scope {
            turn_id: self.entries.last().and_then(turn_of),
            model,
            ..Scope::default()
        });
    }

    /// What other sources need to know their copies of its whole items.
    pub fn summary(
        &mut self,
        reader: &mut Reader,
        base: &Scope,
        only_prompts: bool,
    ) -> Vec<(Fingerprint, Option<Timestamp>, Gist)> {
        let mut whole = Vec::new();
        for (entry, _) in self.entries.iter().filter(|(entry, _)| {
            entry.table == Table::Items && (entry.may_be_prompt || !only_prompts)
        }) {
            let rows = reader.read(entry.store, entry.table, entry.address(), |record, found| {
                let scope =
                    Arc::new(Scope { turn_id: record.get("turn_id").name(), ..base.clone() });
                items::rows(record, &found, &scope, &mut self.tape)
            });
            let can_be_copied = |row: &Row| match row.turn_type() {
                TurnType::System => false,
                TurnType::ToolResult => !row.flags.contains(Flag::Partial),
                _ => true,
            };
            for row in rows.into_iter().flatten().filter(can_be_copied) {
                if row.flags.contains(Flag::Partial) {
                    self.partials.push((entry.key, Gist::of(&row)));
                } else {
                    whole.push((likeness(&row), row.timestamp(), Gist::of(&row)));
                }
            }
        }
        whole
    }

    /// Drops the heads of items that another source has whole, and says how many those were.
    pub fn drop_partials_within(&mut self, others: &[Row]) -> usize {
        let mut others: Vec<Gist> =
            others.iter().filter(|_| !self.partials.is_empty()).map(Gist::of).collect();
        let mut has_copy = |(_, head): &&(u64, Gist)| {
            let copy = others.iter().position(|other| other.resembles(head));
            copy.map(|copy| others.swap_remove(copy)).is_some()
        };
        let dropped: HashSet<u64> =
            self.partials.iter().filter(&mut has_copy).map(|(key, _)| *key).collect();
        self.entries.retain(|(entry, _)| !dropped.contains(&entry.key));
        dropped.len()
    }

    pub fn give(mut self, reader: &mut Reader, outlet: &mut Outlet) -> io::Result<()> {
        let mut scope = outlet.scope(None);
        for (entry, last) in std::mem::take(&mut self.entries) {
            let (mut ended, in_file) = (None, Some(entry.order) <= last);
            let rows = reader.read(entry.store, entry.table, entry.address(), |record, found| {
                let turn_id = record.get("turn_id").str();
                if scope.turn_id.as_deref() != turn_id.as_deref() {
                    scope = outlet.scope(turn_id.map(Name::from));
                    ended = self.turn_end.take_if(|_| entry.table == Table::Turns);
                }
                if entry.table == Table::Items {
                    return items::rows(record, &found, &scope, &mut self.tape);
                }
                let turn = items::turn(record, &found, &scope);
                let end_in_file = turn.end_ordinal.map_or(in_file, |end| Some(end) <= last);
                self.turn_end = turn.end.filter(|_| !end_in_file);
                items::Rows::from_iter([turn.start])
            });
            if let Some(end) = ended.filter(|end| self.is_new(end, outlet)) {
                outlet.merge(end)?;
            }
            let mut disposition = rows.as_ref().map_or(Disposition::Damaged, |rows| {
                if rows.is_empty() { Disposition::Bookkeeping } else { Disposition::Duplicate }
            });
            for row in rows.into_iter().flatten() {
                // A transcript words these in its own way, so only their ordinals tell.
                let goes_by_ordinal = row.flags.contains(Flag::Partial)
                    || row.turn_type() == TurnType::System && row.event != Event::Damage;
                if self.is_new(&row, outlet) && !entry.is_covered && !(in_file && goes_by_ordinal) {
                    disposition = Disposition::of(&row);
                    outlet.merge(row)?;
                }
            }
            outlet.stream.count(disposition, 1);
        }
        match self.turn_end.take().filter(|end| self.is_new(end, outlet)) {
            Some(end) => outlet.merge(end),
            None => Ok(()),
        }
    }

    fn is_new(&mut self, row: &Row, outlet: &Outlet) -> bool {
        let Some(known) = outlet
            .stream
            .ledger
            .session(row.scope.session_id.as_deref().unwrap_or_default())
            .filter(|_| outlet.was_known)
        else {
            return true;
        };
        let fingerprint = Fingerprint::of(row);
        let told = self.told.entry(fingerprint).or_default();
        *told += 1;
        *told > known.given(fingerprint)
    }
}
