//! Findings: what in the evidence deserves a look.
//!
//! What one fact or action shows by itself is worked out on every thread, by [`Hunt::examine`].
//! What takes a whole account is gathered in order, by [`Review`].

mod calls;
mod configuration;
mod events;
mod excerpt;
mod exposures;
mod finding;
mod indicators;
mod review;
mod rules;
mod threads;

use std::cmp::Reverse;
use std::convert::Infallible;
use std::sync::mpsc;
use std::{io, mem, thread};

pub use self::finding::Finding;
pub use self::indicators::Indicators;
use self::review::Review;
pub use self::rules::Rules;
use super::actions::{Action, Actions};
use super::filter::{Criteria, Filter};
use super::secrets::{AnySecret, KnownSecrets};
use super::waiting::weight_of;
use crate::catalog::rules::Level;
use crate::discover::Evidence;
use crate::model::{Detail, Fact, NotRead, Row};
use crate::read::ordered;

/// About how much text goes to another thread at a time.
const BATCH_BYTES: usize = 256 << 10;

pub struct Hunt {
    pub rules: Rules,
    pub indicators: Indicators,
    pub selection: Selection,
    rows: Filter<Row>,
    findings: Filter<Finding>,
}

/// Which findings are wanted, beyond the filters of every table.
pub struct Selection {
    pub min_level: Level,
    pub excluded_rules: Vec<String>,
}

pub struct HuntResult {
    /// The most severe first, then by time. Their secrets are masked.
    pub findings: Vec<Finding>,
    pub secrets: KnownSecrets,
    /// Files that only the hunt reads, and could not.
    pub not_read: Vec<NotRead>,
}

#[expect(clippy::large_enum_variant, reason = "most items are facts")]
enum Item {
    Fact(Fact),
    Action(Box<Action>),
}

/// What a batch of items comes down to.
enum Signal {
    Found(Finding),
    /// A row with secrets in its text.
    Exposing(Row),
    Fact(Fact),
}

impl Hunt {
    pub fn new(
        rules: Rules,
        indicators: Indicators,
        selection: Selection,
        criteria: &Criteria,
    ) -> anyhow::Result<Self> {
        let (findings, rows) = (Filter::new(criteria)?, Filter::new(criteria)?);
        Ok(Self { rules, indicators, selection, rows, findings })
    }

    /// `read` is to give its argument every fact of `evidence`, previews included.
    pub fn run(
        &self,
        evidence: &Evidence,
        threads: usize,
        read: impl FnOnce(&mut dyn FnMut(Fact) -> io::Result<()>) -> io::Result<()>,
    ) -> io::Result<HuntResult> {
        let (sender, batches) = mpsc::sync_channel(4);
        let mut review = Review::new(evidence);
        thread::scope(|scope| {
            let examine = |batch| self.examine(batch);
            let consume = |signals: Vec<Signal>| {
                signals.into_iter().for_each(|signal| review.take(signal, &self.rows));
                Ok::<_, Infallible>(())
            };
            let work = move || ordered::map(batches.into_iter(), threads, examine, consume);
            thread::Builder::new().spawn_scoped(scope, work)?;
            let mut batcher = Batcher { sender, items: Vec::new(), bytes: 0 };
            let mut actions = Actions::default();
            read(&mut |fact| {
                actions.fact(&fact, |action| batcher.push(Item::Action(Box::new(action))))?;
                batcher.push(Item::Fact(fact))
            })?;
            batcher.flush()
        })?;
        let mut result = review.finish();
        result.findings.retain(|finding| self.selection.wants(finding));
        result.findings.iter_mut().for_each(|finding| finding.mask(&result.secrets));
        result.findings.retain(|finding| self.findings.keeps(finding));
        result
            .findings
            .sort_by_key(|finding| (Reverse(finding.level), finding.at.is_none(), finding.at));
        Ok(result)
    }

    fn examine(&self, batch: Vec<Item>) -> Vec<Signal> {
        let mut signals = Vec::new();
        for item in batch {
            let mut found = |finding| {
                signals.extend(self.selection.wants(&finding).then_some(Signal::Found(finding)));
            };
            match item {
                Item::Action(action) => {
                    calls::examine(&action, &self.rules, &self.indicators)
                        .into_iter()
                        .for_each(found);
                }
                Item::Fact(Fact::Row(row)) => {
                    configuration::examine(&row, &self.rules, &mut found);
                    if !matches!(row.detail, Detail::Call(_)) && self.rows.selects(&row) {
                        self.indicators.mentions(&row).for_each(&mut found);
                    }
                    if row.text.decode_if(&AnySecret).is_some() {
                        signals.push(Signal::Exposing(row.clone()));
                    }
                    if threads::is_relevant(&row) {
                        signals.push(Signal::Fact(Fact::Row(row)));
                    }
                }
                Item::Fact(
                    Fact::Preview(_) | Fact::Usage(_) | Fact::Break | Fact::StoresFollow,
                ) => {}
                Item::Fact(fact) => signals.push(Signal::Fact(fact)),
            }
        }
        signals
    }
}

impl Selection {
    fn wants(&self, finding: &Finding) -> bool {
        finding.level >= self.min_level && !self.excluded_rules.contains(&finding.rule.id)
    }
}

struct Batcher {
    sender: mpsc::SyncSender<(Vec<Item>, usize)>,
    items: Vec<Item>,
    bytes: usize,
}

impl Batcher {
    fn push(&mut self, item: Item) -> io::Result<()> {
        self.bytes += match &item {
            Item::Fact(Fact::Row(row)) => weight_of(row),
            _ => size_of::<Item>(),
        };
        self.items.push(item);
        if self.bytes < BATCH_BYTES { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> io::Result<()> {
        let batch = (mem::take(&mut self.items), mem::take(&mut self.bytes));
        self.sender.send(batch).map_err(|_| io::Error::other("the hunt has stopped"))
    }
}
