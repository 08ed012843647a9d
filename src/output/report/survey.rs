//! What the report takes from the `sessions` table and the timeline.

use std::collections::BTreeMap;
use std::io;

use foldhash::HashMap;

use super::chart::{Activity, MINUTE};
use crate::analyze::filter::{Criteria, Filter};
use crate::analyze::matching::Matching;
use crate::analyze::sessions::{SessionKey, SessionRow, Sessions};
use crate::model::table::Table;
use crate::model::{Event, Fact, Flag, Origin, Recovery, Row, TurnType};

/// The most rows of a kind that are kept to be shown.
const MAX_ROWS: usize = 1024;

/// Of the rows that pass the filters.
pub struct Survey {
    matching: Matching,
    gatherer: Sessions,
    pub(super) sessions: Vec<SessionRow>,
    pub(super) rows: Rows,
}

#[derive(Default)]
pub struct Rows {
    pub counts: RowCounts,
    /// By the millisecond at which each minute starts.
    pub activity: BTreeMap<i64, Activity>,
    pub autoruns: FirstRows,
    pub grants: FirstRows,
    pub damage: FirstRows,
    /// For each session, the files that its recovered rows come from.
    pub recovered: HashMap<SessionKey, Vec<Recovered>>,
}

#[derive(Default, serde::Serialize)]
pub struct RowCounts {
    pub events: u64,
    pub prompts: u64,
    pub recovered: u64,
    pub unknown: u64,
}

#[derive(Default)]
pub struct FirstRows {
    pub first: Vec<Row>,
    pub count: usize,
}

pub struct Recovered {
    pub from: Recovery,
    /// Of the first row.
    pub origin: Origin,
    pub rows: u64,
}

impl Survey {
    pub fn new(criteria: &Criteria) -> anyhow::Result<Self> {
        Ok(Self {
            matching: Matching::new(Filter::new(criteria)?),
            gatherer: Sessions::new(criteria, &[])?,
            sessions: Vec::new(),
            rows: Rows::default(),
        })
    }

    pub fn fact(&mut self, fact: &Fact) -> io::Result<()> {
        self.matching.fact(fact, |row| {
            self.rows.add(row);
            Ok(())
        })?;
        self.gatherer.fact(fact, |session| {
            self.sessions.push(session);
            Ok(())
        })
    }
}

/// Rows of no session count as those of a session whose id is empty.
pub fn session_of(row: &Row) -> SessionKey {
    SessionKey::new(&row.origin.file, &row.scope.session_id.clone().unwrap_or_default())
}

impl FirstRows {
    fn add(&mut self, row: &Row) {
        self.count += 1;
        self.first.extend((self.count <= MAX_ROWS).then(|| row.clone()));
    }
}

impl Rows {
    fn add(&mut self, row: &Row) {
        let is_second_version = row.flags.contains(Flag::Conflict);
        self.counts.events += 1;
        self.counts.prompts += u64::from(row.event == Event::Prompt && !is_second_version);
        self.counts.unknown += u64::from(row.event == Event::UnknownRecord);
        if let Some(from) = row.recovered_from {
            self.add_recovered(row, from);
        }
        match row.event {
            Event::Damage => self.damage.add(row),
            Event::PermissionSetting => self.grants.add(row),
            _ if row.is_standing() => self.autoruns.add(row),
            _ => {}
        }
        if let (Some(at), kind @ (TurnType::User | TurnType::ToolUse), false) =
            (row.timestamp(), row.turn_type(), is_second_version)
        {
            let minute = self.activity.entry(at.millis() / MINUTE * MINUTE).or_default();
            *if kind == TurnType::User { &mut minute.prompts } else { &mut minute.calls } += 1;
        }
    }

    fn add_recovered(&mut self, row: &Row, from: Recovery) {
        self.counts.recovered += 1;
        let files = self.recovered.entry(session_of(row)).or_default();
        let is_same =
            |it: &&mut Recovered| it.from == from && it.origin.file.path == row.origin.file.path;
        match files.iter_mut().rev().find(is_same) {
            Some(known) => known.rows += 1,
            None => files.push(Recovered { from, origin: row.origin.clone(), rows: 1 }),
        }
    }
}
