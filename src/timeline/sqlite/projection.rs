//! The databases' copy of a session's turns and items.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use super::records::StoredRow;
use super::writer::SessionWriter;
use crate::model::{Boundary, Detail, Disposition, EventKey, Name, Row, Scope, Timestamp};
use crate::parse::stores::store::Reader;
use crate::parse::stores::{Found, Table, items};
use crate::read::json::Tape;
use crate::read::sqlite::Record;
use crate::timeline::dedup::Verdict;

/// In the order of the session, whichever store each record is in.
pub struct Projection(Vec<StoredRow>);

/// The keys of the rows of a record of `session`.
pub fn keys(
    session: &Name,
    table: Table,
    record: &Record,
    found: &Found,
    tape: &mut Tape,
) -> Box<[EventKey]> {
    let turn_id = record.get("turn_id").name();
    let began = turn_id.as_deref().and_then(Timestamp::from_uuid);
    let may_be_inherited = began.is_some_and(|began| Some(began) < Timestamp::from_uuid(session));
    let scope = Arc::new(Scope { turn_id, ..Scope::default() });
    let rows = items::rows(table, record, found, &scope, tape);
    rows.iter().map(|row| EventKey::of(row).inherited_if(may_be_inherited)).collect()
}

impl Projection {
    pub fn new(session: Option<&Name>, mut rollouts: Vec<(Name, Vec<StoredRow>)>) -> Self {
        rollouts.sort_by_key(|(id, _)| (Some(id) != session, id.clone()));
        for (_, rows) in &mut rollouts {
            rows.sort_by_key(|row| (row.order, row.table));
        }
        Self(rollouts.into_iter().flat_map(|(_, rows)| rows).collect())
    }

    pub fn stores(&self) -> Vec<u16> {
        self.0.iter().map(|row| row.store).collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn last_turn(&self, reader: &mut Reader) -> Option<Name> {
        let last = self.0.last()?;
        reader.read(last.store, last.table, last.address(), |row, _| row.get("turn_id").name())?
    }

    /// Reads the keys that are still missing, or only those of prompts. A record without keys is new.
    pub fn load_keys(&mut self, session: &Name, only_prompts: bool, reader: &mut Reader) {
        let mut tape = Tape::default();
        let wanted =
            |row: &&mut StoredRow| row.keys.is_none() && (row.may_be_prompt || !only_prompts);
        for row in self.0.iter_mut().filter(wanted) {
            row.keys = reader.read(row.store, row.table, row.address(), |record, found| {
                keys(session, row.table, record, &found, &mut tape)
            });
        }
    }

    /// Drops the second item that a migration writes for some prompts, and says how many there were.
    pub fn drop_migrated_twins(&mut self) -> u64 {
        let last = |row: &StoredRow| row.keys.as_ref()?.last().map(|key| (key.content, key.turn));
        let mut twins = 0;
        self.0.dedup_by(|row, before| {
            let is_twin = row.is_migrated
                && !before.is_migrated
                && row.store == before.store
                && last(row).is_some_and(|prompt| Some(prompt) == last(before));
            twins += u64::from(is_twin);
            is_twin
        });
        twins
    }

    pub fn keys_in(&self, store: u16) -> Vec<EventKey> {
        let rows = self.0.iter().filter(|row| row.store == store);
        rows.flat_map(|row| row.keys.iter().flatten().copied()).collect()
    }

    /// `verdicts` has those on [`Projection::keys_in`] for each of [`Projection::stores`].
    pub fn emit(
        self,
        verdicts: Vec<Vec<Verdict>>,
        reader: &mut Reader,
        writer: &mut SessionWriter,
    ) -> io::Result<()> {
        let stores = self.stores();
        let mut verdicts: Vec<_> = verdicts.into_iter().map(Vec::into_iter).collect();
        let (mut scope, mut tape) = (writer.scope(None), Tape::default());
        // The record of a turn has its end too, which waits for the turn's items.
        let mut turn_end: Option<Row> = None;
        for stored in self.0 {
            let own = &mut verdicts[stores.partition_point(|&store| store < stored.store)];
            let own: Vec<_> = own.take(stored.keys.as_ref().map_or(0, |keys| keys.len())).collect();
            if !own.is_empty() && own.iter().all(|verdict| *verdict == Verdict::Duplicate) {
                writer.driver.count(Disposition::Duplicate, 1);
                continue;
            }
            let rows =
                reader.read(stored.store, stored.table, stored.address(), |record, found| {
                    let turn_id = record.get("turn_id").str();
                    if scope.turn_id.as_deref() != turn_id.as_deref() {
                        scope = writer.scope(turn_id.map(Name::from));
                    }
                    items::rows(stored.table, record, &found, &scope, &mut tape)
                });
            let Some(rows) = rows else {
                writer.driver.count(Disposition::Damaged, 1);
                continue;
            };
            if let Some(end) = turn_end.take_if(|_| stored.table == Table::Turns) {
                writer.merge(end)?;
            }
            let own = own.into_iter().chain(std::iter::repeat(Verdict::New));
            for row in writer.driver.admit(rows.into_iter().zip(own)) {
                match row.detail {
                    Detail::Boundary(Boundary::End | Boundary::Abort) => turn_end = Some(row),
                    _ => writer.merge(row)?,
                }
            }
        }
        turn_end.map_or(Ok(()), |end| writer.merge(end))
    }
}
