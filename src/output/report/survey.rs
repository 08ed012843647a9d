//! What the report learns on its first reading: sessions, activity and standing settings.

use std::collections::BTreeMap;
use std::io;

use foldhash::HashMap;

use super::chart::{Activity, MINUTE};
use super::transcripts;
use crate::analyze::filter::{Criteria, Filter};
use crate::analyze::sessions::{SessionKey, SessionRow, Sessions};
use crate::model::table::Table;
use crate::model::{Fact, Row, TurnType};

/// The most standing settings that are kept to be shown.
const MAX_STANDING: usize = 1000;

pub struct Survey {
    pub(super) filter: Filter<Row>,
    gatherer: Sessions,
    pub(super) sessions: Vec<SessionRow>,
    /// About how much of the page each session's whole transcript would take.
    pub(super) weights: HashMap<SessionKey, usize>,
    /// By the millisecond at which each minute starts.
    pub(super) activity: BTreeMap<i64, Activity>,
    pub(super) standing: Vec<Row>,
    pub(super) standing_count: usize,
}

impl Survey {
    pub fn new(criteria: &Criteria) -> anyhow::Result<Self> {
        let (filter, gatherer) = (Filter::new(criteria)?, Sessions::new(criteria, &[])?);
        let (sessions, weights, activity, standing, standing_count) = Default::default();
        Ok(Self { filter, gatherer, sessions, weights, activity, standing, standing_count })
    }

    pub fn fact(&mut self, fact: &Fact) -> io::Result<()> {
        if let Fact::Row(row) = fact
            && self.filter.keeps(row)
        {
            self.row(row);
        }
        self.gatherer.fact(fact, |session| {
            self.sessions.push(session);
            Ok(())
        })
    }

    fn row(&mut self, row: &Row) {
        if let Some(id) = &row.scope.session_id {
            let weight = self.weights.entry(SessionKey::new(&row.origin.file, id)).or_default();
            *weight += transcripts::weight(row);
        }
        if row.is_standing() {
            self.standing_count += 1;
            if self.standing.len() < MAX_STANDING {
                self.standing.push(row.clone());
            }
        }
        if let (Some(at), kind @ (TurnType::User | TurnType::ToolUse)) =
            (row.timestamp(), row.turn_type())
        {
            let minute = self.activity.entry(at.millis() / MINUTE * MINUTE).or_default();
            *if kind == TurnType::User { &mut minute.prompts } else { &mut minute.calls } += 1;
        }
    }
}
