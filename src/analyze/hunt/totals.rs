//! Findings summed by rule.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::finding::{Finding, Progress};
use crate::analyze::spread::Spread;
use crate::catalog::rules::{Category, Level, Rule};
use crate::model::Timestamp;
use crate::model::table::{Cell, Column, Kind, Table, columns};

pub struct RuleTotal {
    rule: &'static Rule,
    level: Level,
    findings: u64,
    ran: u64,
    not_run: u64,
    spread: Spread,
}

impl RuleTotal {
    /// The most severe first, and at one level the rarest.
    pub fn all(findings: &[Finding]) -> Vec<Self> {
        let mut sums = BTreeMap::new();
        for finding in findings {
            sums.entry(&finding.rule.id).or_insert_with(|| Self::new(finding)).add(finding);
        }
        let mut rows: Vec<_> = sums.into_values().collect();
        rows.sort_by_key(|row| (Reverse(row.level), row.spread.hosts.len(), row.findings));
        rows
    }

    fn new(first: &Finding) -> Self {
        Self {
            rule: first.rule,
            level: first.level,
            findings: 0,
            ran: 0,
            not_run: 0,
            spread: Spread::default(),
        }
    }

    fn add(&mut self, finding: &Finding) {
        self.level = self.level.max(finding.level);
        self.findings += 1;
        // A call that ran can merely mention an indicator.
        self.ran +=
            u64::from(finding.progress > Progress::Unknown && finding.executed != Some(false));
        self.not_run += u64::from(finding.progress == Progress::NotRun);
        self.spread.add(&finding.origin.file, &finding.scope, &[finding.at, finding.last_seen]);
    }
}

impl Table for RuleTotal {
    const NAME: &str = "rule_totals";
    const ABOUT: &str = "What `hunt --by rule` gives: the most severe first, and then the rarest.";
    const COLUMNS: &[Column<Self>] = columns! {
        "rule_id": Kind::Name, "As in hunt", |sum| Cell::Str(&sum.rule.id);
        "title": Kind::Name, "What the rule finds", |sum| Cell::Str(&sum.rule.title);
        "category": Kind::Word(Category::WORDS), "What kind of finding it gives",
            |sum| Cell::Str(sum.rule.category.as_str());
        "level": Kind::Word(Level::WORDS), "That of its most severe finding", |sum| Cell::Str(sum.level.as_str());
        "findings": Kind::Integer, "Its rows in hunt", |sum| Cell::integer(Some(sum.findings));
        "ran": Kind::Integer, "Findings whose matching part of the call is known to have run",
            |sum| Cell::integer(Some(sum.ran));
        "not_run": Kind::Integer, "Findings whose matching part of the call is known not to have run",
            |sum| Cell::integer(Some(sum.not_run));
        "hosts": Kind::Integer, "The machines that they come from", |sum| Cell::integer(Some(sum.spread.hosts.len()));
        "sessions": Kind::Integer, "The sessions that they come from", |sum| Cell::integer(Some(sum.spread.sessions.len()));
        "first_seen": Kind::Time, "The earliest of them", |sum| Cell::time(sum.spread.first);
        "last_seen": Kind::Time, "The latest", |sum| Cell::time(sum.spread.last);
        "host_names": Kind::List, "Those machines, as far as they have names", |sum| Cell::List(&sum.spread.host_names);
    };
    const BRIEF: &[&str] =
        &["level", "rule", "findings", "ran", "not_run", "hosts", "last_seen", "host_names"];
    const SPARE: &[&str] = &["not_run", "last_seen", "host_names"];
    const DIGESTS: &[Column<Self>] = columns! {
        "rule": Kind::Name, "The rule's id, or its title where the id is a UUID", |sum| Cell::Str(sum.rule.label());
    };

    fn timestamp(&self) -> Option<Timestamp> {
        self.spread.first
    }
}
