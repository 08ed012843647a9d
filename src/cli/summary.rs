//! The account of a run: a few lines for stderr, and JSON for `--summary`.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::console;
use super::exit::Exit;
use super::hosts::{self, HostFacts};
use crate::analyze::baseline::Baseline;
use crate::analyze::secrets::Masker;
use crate::catalog::rules::Level;
use crate::discover::Evidence;
use crate::model::human::{self, count, number};
use crate::model::{Name, NotRead, Records, Stats};
use crate::output::Written;
use crate::output::terminal::{DIM, YELLOW};

/// Stderr names this many places of each kind; `--summary` has them all.
const LISTED: usize = 10;

#[derive(Default)]
pub struct Summary {
    /// Whether the timeline ran, so that the counts in the stats mean something.
    pub parsed: bool,
    pub omits_counts: bool,
    /// Whether a command that runs no timeline has itself put every unreadable path in the stats.
    pub has_all_gaps: bool,
    pub stats: Stats,
    /// The table's name, and what was written of it.
    pub written: Option<(&'static str, Written)>,
    /// A command's own closing lines.
    pub lines: Vec<String>,
    /// The files that `--ioc` did not look into.
    pub not_searched: Vec<Name>,
    /// Each file of `--rules` that did not load, wholly or in part, with the cause.
    pub rules_not_loaded: Vec<String>,
    /// Set if the run masks secrets, which paths and causes can hold too.
    pub masker: Option<Arc<Masker>>,
    pub baseline: Option<Arc<Baseline>>,
    pub findings: Option<ByLevel>,
    pub incidents: Option<ByLevel>,
    pub archive: Option<ArchiveFacts>,
}

/// A count for every level, the most severe first.
#[derive(serde::Serialize)]
pub struct ByLevel(BTreeMap<Reverse<Level>, u64>);

#[derive(serde::Serialize)]
pub struct ArchiveFacts {
    /// `None` if it went to stdout, a pipe or a device.
    pub path: Option<String>,
    pub sha256: String,
    pub bytes: u64,
}

#[derive(serde::Serialize)]
struct Json<'a> {
    version: &'static str,
    complete: bool,
    exit_code: u8,
    homes: usize,
    sessions: u64,
    rows: u64,
    recovered_rows: u64,
    damage_rows: u64,
    records: Records,
    table: Option<&'static str>,
    rows_written: Option<u64>,
    undated_left_out: Option<u64>,
    not_read: Vec<NotRead>,
    searched: Vec<Cow<'a, str>>,
    remarks: Vec<Cow<'a, str>>,
    not_searched: Vec<Cow<'a, str>>,
    rules_not_loaded: &'a [String],
    hosts: Vec<HostFacts>,
    findings: Option<&'a ByLevel>,
    incidents: Option<&'a ByLevel>,
    baseline_left_out: Option<u64>,
    archive: Option<&'a ArchiveFacts>,
}

impl ByLevel {
    pub fn of(levels: impl Iterator<Item = Level>) -> Self {
        let mut counts: BTreeMap<_, _> = Level::ALL.iter().map(|&it| (Reverse(it), 0)).collect();
        levels.for_each(|level| *counts.entry(Reverse(level)).or_default() += 1);
        Self(counts)
    }

    /// As `3 findings: 1 high, 2 low`.
    pub fn line(&self, noun: &str) -> String {
        let present = self.0.iter().filter(|&(_, &amount)| amount > 0);
        let counts: Vec<_> = present
            .map(|(Reverse(level), &amount)| format!("{} {level}", number(amount)))
            .collect();
        match self.0.values().sum() {
            0 => format!("No {noun}s"),
            all => format!("{}: {}", count(all, noun), counts.join(", ")),
        }
    }
}

impl Summary {
    /// Prints the summary. Paths that could not be read are listed even when `quiet`.
    pub fn print(&self, evidence: &Evidence, quiet: bool) {
        let not_read = self.not_read();
        if !quiet {
            evidence.remarks.iter().for_each(|remark| console::note(&self.masked(remark)));
            if evidence.holds_files() {
                self.counts(evidence).iter().for_each(|line| console::styled(DIM, line));
            } else {
                let among = if not_read.is_empty() { "" } else { " in what could be read" };
                console::note(&format!("No evidence found{among}. Looked in:"));
                list(evidence.searched.iter().map(|place| self.masked(place).into_owned()));
            }
            let hosts = hosts::lines(&self.hosts(evidence));
            hosts.iter().chain(&self.lines).for_each(|line| console::note(&self.masked(line)));
        }
        self.warning().into_iter().for_each(|warning| console::styled(YELLOW, warning));
        if !not_read.is_empty() {
            let places = count(not_read.len() as u64, "path");
            console::styled(YELLOW, &format!("Incomplete: {places} not read, wholly or in part:"));
            list(not_read.iter().map(|entry| format!("{}: {}", entry.path, entry.cause)));
        }
    }

    pub fn json<'a>(
        &'a self,
        evidence: &'a Evidence,
        finished: bool,
        exit: Exit,
    ) -> impl serde::Serialize {
        let stats = &self.stats;
        let remarks = evidence.remarks.iter().map(|remark| self.masked(remark));
        Json {
            version: env!("CARGO_PKG_VERSION"),
            complete: finished && stats.not_read.is_empty() && self.rules_not_loaded.is_empty(),
            exit_code: exit.code(),
            homes: count_homes(evidence),
            sessions: stats.sessions,
            rows: stats.rows,
            recovered_rows: stats.recovered_rows,
            damage_rows: stats.damage_rows,
            records: stats.records,
            table: self.written.map(|(table, _)| table),
            rows_written: self.written.map(|(_, written)| written.rows),
            undated_left_out: self.written.map(|(_, written)| written.undated_left_out),
            not_read: self.not_read(),
            searched: evidence.searched.iter().map(|place| self.masked(place)).collect(),
            remarks: remarks.chain(self.warning().map(Cow::from)).collect(),
            not_searched: self.not_searched.iter().map(|path| self.masked(path)).collect(),
            rules_not_loaded: &self.rules_not_loaded,
            hosts: self.hosts(evidence),
            findings: self.findings.as_ref(),
            incidents: self.incidents.as_ref(),
            baseline_left_out: self.baseline.as_ref().map(|baseline| baseline.left_out()),
            archive: self.archive.as_ref(),
        }
    }

    fn hosts(&self, evidence: &Evidence) -> Vec<HostFacts> {
        hosts::facts(evidence, &self.stats.not_read, |path| self.masked(path).into_owned())
    }

    fn masked<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.masker.as_ref().map_or(text.into(), |masker| masker.masked(text))
    }

    fn warning(&self) -> Option<&'static str> {
        self.masker.as_ref()?.warning()
    }

    fn not_read(&self) -> Vec<NotRead> {
        let masked = |NotRead { path, cause, host }: &NotRead| NotRead {
            host: host.clone(),
            path: self.masked(path).into_owned(),
            cause: self.masked(cause).into_owned(),
        };
        self.stats.not_read.iter().map(masked).collect()
    }

    fn counts(&self, evidence: &Evidence) -> Vec<String> {
        if self.omits_counts {
            return Vec::new();
        }
        let stats = &self.stats;
        let mut first = count(count_homes(evidence) as u64, "home");
        if let Some(raw) = &evidence.raw {
            let scanned = format!("{} of raw bytes", human::bytes(raw.scanned_bytes));
            first = if raw.is_beside_files { format!("{first}, {scanned}") } else { scanned };
        }
        if self.parsed {
            first +=
                &format!(", {}, {}", count(stats.sessions, "session"), count(stats.rows, "event"));
        }
        if let Some((_, written)) = self.written {
            first += &format!("; {} written", count(written.rows, "row"));
            if written.undated_left_out > 0 {
                first += &format!(", {} undated left out", number(written.undated_left_out));
            }
            if let Some(baseline) = &self.baseline {
                first += &format!(", {} in the baseline left out", number(baseline.left_out()));
            }
        }
        let second = format!(
            "{} dropped, {} recovered, {} damaged, {} unknown, {} not read",
            count(stats.records.duplicates, "duplicate"),
            number(stats.recovered_rows),
            number(stats.damage_rows),
            number(stats.records.unknown),
            number(stats.not_read.len() as u64),
        );
        [first].into_iter().chain(self.parsed.then_some(second)).collect()
    }
}

fn count_homes(evidence: &Evidence) -> usize {
    evidence.homes().filter(|home| home.is_agents_own()).count()
}

fn list(items: impl ExactSizeIterator<Item = String>) {
    let more = items.len().saturating_sub(LISTED);
    items.take(LISTED).for_each(|item| console::note(&format!("  {item}")));
    if more > 0 {
        console::note(&format!("  and {more} more, which --summary lists"));
    }
}
