//! A second copy of a transcript file, which is compared with what the first has given.

use std::io;
use std::ops::Range;

use foldhash::HashSet;

use crate::model::{CallNumber, Fact, Name, Recovery, Row, Sink, Timestamp};
use crate::timeline::driver::{Comparison, Driver};

#[derive(Default)]
pub struct Replica {
    comparison: Comparison,
    /// Where the earlier copies end, unless they were collected later and so should have more.
    continues_at: Option<Timestamp>,
    /// The calls that only this copy has.
    own_calls: HashSet<CallNumber>,
    /// It has given events from after the end of the earlier copies.
    goes_on: bool,
}

impl Replica {
    pub fn new(continues_at: Option<Timestamp>) -> Self {
        Self { continues_at, ..Self::default() }
    }

    /// False for a row that an earlier copy has. `written` is the time of its line.
    pub fn keeps(
        &mut self,
        row: &mut Row,
        written: Option<Timestamp>,
        driver: &mut Driver,
    ) -> io::Result<bool> {
        let (is_kept, call) =
            (self.comparison.verdict(row, &driver.sessions).apply(row), row.call());
        if is_kept {
            self.own_calls.extend(call.map(|call| call.number));
        } else if call.is_some_and(|call| self.own_calls.contains(&call.number)) {
            driver.fact(Fact::Preview(row.clone()))?;
        }
        if row.conflicts_with.is_none() && self.continues_at.is_some_and(|end| written >= Some(end))
        {
            self.goes_on |= is_kept;
        } else {
            row.recovered_from.get_or_insert(Recovery::Copy);
        }
        Ok(is_kept)
    }

    /// How many of the `first` copy's events it lacks although it has later ones.
    pub fn skipped(&mut self, session: &Name, first: Range<usize>, driver: &Driver) -> u64 {
        let index = self.comparison.index(&Some(session.clone()), &driver.sessions);
        let (mut skipped, mut since_claim) = (0, 0);
        for (key, is_claimed) in index.claims(first) {
            if is_claimed {
                skipped += std::mem::take(&mut since_claim);
            }
            since_claim += u64::from(!is_claimed && key.is_conversation());
        }
        skipped + if self.goes_on { since_claim } else { 0 }
    }
}
