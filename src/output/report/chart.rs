//! Activity over time, as the numbers that the template draws.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::analyze::hunt::Finding;
use crate::catalog::rules::Level;
use crate::model::Timestamp;
use crate::model::human::DisplayZone;

pub const MINUTE: i64 = 60_000;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
const MAX_BARS: usize = 120;
const MIN_BARS: usize = 24;
const MAX_BREAKS: usize = 1;
/// The empty bars before a break in the axis.
const SHORT_IDLE: i64 = 3;
const STEPS: [(i64, &str); 10] = [
    (MINUTE, "minute"),
    (5 * MINUTE, "5 minutes"),
    (15 * MINUTE, "15 minutes"),
    (HOUR, "hour"),
    (6 * HOUR, "6 hours"),
    (DAY, "day"),
    (7 * DAY, "week"),
    (30 * DAY, "30 days"),
    (365 * DAY, "year"),
    (36_500 * DAY, "century"),
];

#[derive(Clone, Copy, Default, Serialize)]
pub struct Activity {
    pub prompts: u64,
    pub calls: u64,
}

#[derive(Serialize)]
pub struct Chart {
    step: &'static str,
    /// The top of the scale: even, so that its middle is a whole number.
    peak: u64,
    bars: Vec<Bar>,
}

#[derive(Serialize)]
struct Bar {
    /// `None` for a break in the axis.
    label: Option<String>,
    activity: Activity,
    /// The number of findings of medium level and above.
    findings: u64,
    /// The level of the most severe of them.
    level: Option<Level>,
}

impl Chart {
    pub fn new(
        activity: &BTreeMap<i64, Activity>,
        findings: &[Finding],
        zone: &DisplayZone,
    ) -> Option<Self> {
        // The axis is the zone's wall clock, so that a bar for a day starts at its midnight.
        let on_clock = |at: i64| {
            (at + Timestamp::from_millis(at).map_or(0, |at| zone.offset_millis(at))).max(0)
        };
        let mut minutes = BTreeMap::<i64, Activity>::new();
        for (&at, &activity) in activity {
            minutes.entry(on_clock(at)).or_default().add(activity);
        }
        let minutes = &minutes;
        let fitting = |&(step, name)| Some((step, name, slots(minutes, step)?));
        let (step, name, slots) = STEPS.iter().find_map(fitting)?;
        let pattern = if step < DAY { "%F %H:%M" } else { "%F" };
        let mut bars: Vec<_> =
            slots.iter().map(|slot| Bar::new(slot.map(|slot| slot * step), pattern)).collect();
        let place = |at: i64| slots.iter().position(|&slot| slot == Some(at / step));
        for (&at, minute) in minutes {
            bars[place(at)?].activity.add(*minute);
        }
        let in_sessions = findings.iter().filter(|finding| finding.scope.session_id.is_some());
        for finding in in_sessions.filter(|finding| finding.level >= Level::Medium) {
            if let Some(bar) = finding.at.and_then(|at| bars.get_mut(place(on_clock(at.millis()))?))
            {
                (bar.findings, bar.level) = (bar.findings + 1, bar.level.max(Some(finding.level)));
            }
        }
        let most = bars.iter().map(|bar| bar.activity.prompts + bar.activity.calls).max()?;
        let peak = most.next_multiple_of(2 * 10u64.pow(most.max(10).ilog10() - 1));
        Some(Self { step: name, peak, bars })
    }
}

impl Activity {
    fn add(&mut self, other: Self) {
        self.prompts += other.prompts;
        self.calls += other.calls;
    }
}

impl Bar {
    fn new(start: Option<i64>, pattern: &'static str) -> Self {
        let start = start.and_then(|start| Timestamp::from_millis(start.max(1)));
        let label = start.map(|start| start.format(pattern));
        Self { label, activity: Activity::default(), findings: 0, level: None }
    }
}

/// Each bar's time in steps, with `None` for a long idle stretch, so that one old session does not
/// squeeze all the others into a corner. Gives nothing if the step is too fine.
fn slots(minutes: &BTreeMap<i64, Activity>, step: i64) -> Option<Vec<Option<i64>>> {
    let (mut slots, mut breaks) = (Vec::new(), 0);
    let mut next = minutes.first_key_value()?.0 / step;
    for slot in minutes.keys().map(|at| at / step) {
        if slot - next > MAX_BARS as i64 {
            slots.extend((next..next + SHORT_IDLE).map(Some).chain([None]));
            (next, breaks) = (slot - 1, breaks + 1);
        }
        slots.extend((next..=slot).map(Some));
        next = slot + 1;
        if slots.len() > MAX_BARS || breaks > MAX_BREAKS {
            return None;
        }
    }
    slots.extend((next..).map(Some).take(MIN_BARS.saturating_sub(slots.len())));
    Some(slots)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_old_session_leaves_the_scale_fine_and_every_call_counted() {
        let hours = [0, 20_000, 20_005, 20_030, 20_060];
        let call = |hour: i64| (20_000 * DAY + hour * HOUR, Activity { prompts: 0, calls: 1 });
        let chart = Chart::new(&hours.map(call).into(), &[], &DisplayZone::default()).unwrap();
        assert_eq!(chart.step, "hour");
        assert_eq!(chart.bars.iter().filter(|bar| bar.label.is_none()).count(), 1);
        assert_eq!(chart.bars.iter().map(|bar| bar.activity.calls).sum::<u64>(), 5);
    }
}
