//! Notices where a transcript's ordinals or clock do not run on.

use crate::model::{Damage, Timestamp};

/// Less than this is a clock being disciplined, not set.
const CLOCK_SLACK_MILLIS: i64 = 2000;

#[derive(Default)]
pub struct Continuity {
    ordinal: Option<u64>,
    written: Option<Timestamp>,
    /// A damaged line has been reported since the last ordinal, and explains a gap.
    interrupted: bool,
}

impl Continuity {
    pub fn interrupt(&mut self) {
        self.interrupted = true;
    }

    pub fn check(
        &mut self,
        ordinal: Option<u64>,
        written: Option<Timestamp>,
    ) -> [Option<(Damage, String)>; 2] {
        [ordinal.and_then(|ordinal| self.count(ordinal)), written.and_then(|at| self.clock(at))]
    }

    fn count(&mut self, ordinal: u64) -> Option<(Damage, String)> {
        let explained = std::mem::take(&mut self.interrupted);
        let before = self.ordinal.replace(ordinal)?;
        match ordinal.checked_sub(before) {
            None | Some(0) => Some((
                Damage::OrdinalRepeat,
                format!("ordinal {ordinal} is used again after {before}"),
            )),
            Some(step) if step > 1 && !explained => {
                Some((Damage::OrdinalGap, format!("ordinals skip from {before} to {ordinal}")))
            }
            _ => None,
        }
    }

    fn clock(&mut self, at: Timestamp) -> Option<(Damage, String)> {
        let before = self.written.replace(at)?;
        (before.millis() - at.millis() > CLOCK_SLACK_MILLIS)
            .then(|| (Damage::ClockStep, format!("the clock steps back from {before} to {at}")))
    }
}
