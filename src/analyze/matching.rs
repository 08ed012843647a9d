//! Filtering the timeline so that `--match` keeps a call and its results together.

use std::io;
use std::sync::{Arc, Weak};

use foldhash::HashMap;

use super::filter::Filter;
use super::waiting::{Item, Ticket, Wait, Waiting};
use crate::model::{Call, CallNumber, Detail, Fact, Outcome, Row};

pub struct Matching {
    filter: Filter<Row>,
    rows: Waiting<Candidate>,
    /// The rows so far of calls that have not matched and may yet.
    undecided: HashMap<CallNumber, Vec<Ticket>>,
    /// Calls that have matched.
    matched: HashMap<CallNumber, Weak<Call>>,
}

struct Candidate {
    row: Row,
    keep: Option<bool>,
}

impl Item for Candidate {
    fn wait(&self) -> Wait {
        if self.keep.is_some() { Wait::No } else { Wait::Long }
    }

    fn weight(&self) -> usize {
        self.row.weight()
    }
}

impl Matching {
    pub fn new(filter: Filter<Row>) -> Self {
        let (undecided, matched) = Default::default();
        Self { filter, rows: Waiting::default(), undecided, matched }
    }

    /// Gives `out` the rows to keep, in their order, as soon as that is known.
    pub fn fact(
        &mut self,
        fact: &Fact,
        mut out: impl FnMut(&Row) -> io::Result<()>,
    ) -> io::Result<()> {
        let is_end = match fact {
            Fact::Row(row) if !self.filter.has_patterns() => {
                return if self.filter.selects(row) { out(row) } else { Ok(()) };
            }
            Fact::Row(row) => {
                self.judge(row.clone());
                false
            }
            Fact::Break | Fact::AccountEnd => true,
            _ => return Ok(()),
        };
        let leave = |Candidate { row, keep }| {
            if let (None, Some(call)) = (keep, row.call()) {
                self.undecided.remove(&call.number);
            }
            if keep == Some(true) { out(&row) } else { Ok(()) }
        };
        if is_end {
            self.matched.clear();
            self.rows.drain(leave)
        } else {
            self.rows.release(leave)
        }
    }

    fn judge(&mut self, row: Row) {
        let Some(call) = row.call().cloned() else {
            if self.filter.keeps(&row) {
                self.rows.push(Candidate { row, keep: Some(true) });
            }
            return;
        };
        let key = call.number;
        let is_last =
            matches!(row.detail, Detail::Result(_, status) if status.outcome != Outcome::Running);
        let keep = if self.matched.contains_key(&key) || self.filter.matches(&row) {
            self.remember(&call);
            Some(true)
        } else {
            is_last.then_some(false)
        };
        if keep.is_some() {
            for ticket in self.undecided.remove(&key).unwrap_or_default() {
                self.rows.update(ticket, |earlier| earlier.keep = keep);
            }
        }
        if keep != Some(false) && self.filter.selects(&row) {
            let ticket = self.rows.push(Candidate { row, keep });
            if keep.is_none() {
                self.undecided.entry(key).or_default().push(ticket);
            }
        }
    }

    fn remember(&mut self, call: &Arc<Call>) {
        if self.matched.len() == self.matched.capacity() {
            // A call that nobody holds can get no further result.
            self.matched.retain(|_, call| call.strong_count() > 0);
            self.matched.reserve(self.matched.len());
        }
        self.matched.insert(call.number, Arc::downgrade(call));
    }
}
