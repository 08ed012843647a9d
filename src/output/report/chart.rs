//! Activity over time, as the numbers that the template draws.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::analyze::hunt::Finding;
use crate::catalog::rules::Level;
use crate::model::Timestamp;

pub const MINUTE: i64 = 60_000;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
const MAX_BARS: i64 = 96;
const MIN_BARS: i64 = 24;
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
    label: String,
    activity: Activity,
    /// Of medium level and above, and the gravest of them.
    findings: u64,
    level: Option<Level>,
}

impl Chart {
    pub fn new(minutes: &BTreeMap<i64, Activity>, findings: &[Finding]) -> Option<Self> {
        let (first, last) = (*minutes.first_key_value()?.0, *minutes.last_key_value()?.0);
        let (step, name) =
            STEPS.into_iter().find(|(step, _)| last / step - first / step < MAX_BARS)?;
        let pattern = if step < DAY { "%b %-d %H:%M" } else { "%F" };
        let bar = |slot: i64| {
            let start = Timestamp::from_millis((slot * step).max(1));
            let label = start.map(|start| start.format(pattern)).unwrap_or_default();
            Bar { label, activity: Activity::default(), findings: 0, level: None }
        };
        let start = first / step;
        let mut bars: Vec<_> = (start..=(last / step).max(start + MIN_BARS - 1)).map(bar).collect();
        for (at, minute) in minutes {
            let activity = &mut bars[(at / step - start) as usize].activity;
            activity.prompts += minute.prompts;
            activity.calls += minute.calls;
        }
        let in_sessions = findings.iter().filter(|finding| finding.scope.session_id.is_some());
        for finding in in_sessions.filter(|finding| finding.level >= Level::Medium) {
            let slot = finding.at.and_then(|at| usize::try_from(at.millis() / step - start).ok());
            if let Some(bar) = slot.and_then(|slot| bars.get_mut(slot)) {
                (bar.findings, bar.level) = (bar.findings + 1, bar.level.max(Some(finding.level)));
            }
        }
        let most = bars.iter().map(|bar| bar.activity.prompts + bar.activity.calls).max()?;
        let peak = most.next_multiple_of(2 * 10u64.pow(most.max(10).ilog10() - 1));
        Some(Self { step: name, peak, bars })
    }
}
