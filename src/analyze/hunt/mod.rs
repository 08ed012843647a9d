//! Findings: what in the evidence deserves a look.
//!
//! What one fact or action shows by itself is worked out on every thread, by [`Hunt::examine`].
//! What takes a whole account is gathered in order, by [`Review`].

mod calls;
mod cause;
mod chains;
mod configuration;
mod correlations;
mod events;
mod excerpt;
mod exposures;
mod files;
mod finding;
mod hidden;
mod indicators;
mod review;
mod rules;
mod settle;
mod table;
mod threads;
mod totals;

use std::cmp::Reverse;
use std::sync::Arc;
use std::{io, mem};

use foldhash::HashMap;

pub(super) use self::exposures::Exposures;
pub use self::finding::{CallFacts, Entry, Exposure, Finding, LinkKind, Progress};
pub use self::indicators::Indicators;
use self::review::Review;
pub use self::rules::Rules;
pub use self::totals::RuleTotal;
use super::actions::{Action, Actions};
use super::batches::{self, Batcher, ReadFacts};
use super::filter::{Criteria, Filter};
use super::secrets::{self, Known, Masker, Secret, SettingsFiles};
use super::sessions::SessionKey;
use crate::catalog::rules::{Category, Level};
use crate::discover::Evidence;
use crate::model::{Detail, Fact, Name, NotRead, Row, Text};

pub struct Hunt {
    pub rules: Rules,
    pub indicators: Indicators,
    pub selection: Selection,
    rows: Filter<Row>,
    findings: Filter<Finding>,
}

/// Which findings are wanted, beyond the filters of every table.
#[derive(Clone, Default, PartialEq)]
pub struct Selection {
    pub min_level: Level,
    pub excluded_rules: Vec<String>,
    /// Empty means all, here and in `categories`.
    pub rules: Vec<String>,
    pub categories: Vec<Category>,
}

pub struct HuntResult {
    /// The most severe first, then by time. Their secrets are masked.
    pub findings: Vec<Finding>,
    pub masker: Arc<Masker>,
    /// For each fork and subagent, the session that it comes from.
    pub ancestors: HashMap<SessionKey, Name>,
    /// Files that only the hunt reads, and could not.
    pub not_read: Vec<NotRead>,
    /// The files in which no indicator was looked for. Empty if there are no indicators.
    pub not_searched: Vec<Name>,
}

#[expect(clippy::large_enum_variant, reason = "most items are facts")]
enum Item {
    Fact(Fact),
    Action(Box<Action>),
    AccountEnd(SettingsFiles),
}

/// What a batch of items comes down to.
enum Signal {
    Found(Box<Finding>),
    /// With the findings that it gives by itself.
    Call(Box<Action>, Vec<Finding>),
    /// A row, the text of it that holds secrets, and those.
    Exposing(Row, Text, Vec<Secret>),
    AccountEnd(SettingsFiles),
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

    /// Makes the next run keep other findings.
    pub fn select(&mut self, selection: Selection, criteria: &Criteria) -> anyhow::Result<()> {
        self.selection = selection;
        self.findings = Filter::new(criteria)?;
        self.rows = Filter::new(criteria)?;
        Ok(())
    }

    /// With no filter, and no rule or indicator of the user's.
    pub fn built_in(selection: Selection) -> anyhow::Result<Self> {
        Self::new(Rules::load(&[])?, Indicators::load(&[])?, selection, &Criteria::default())
    }

    /// `read` is to give its argument every fact of `evidence`, previews included. `known` has any
    /// secrets to mask that those facts may lack.
    pub fn run(
        &self,
        evidence: &Evidence,
        threads: usize,
        known: Known,
        read: impl ReadFacts,
    ) -> io::Result<HuntResult> {
        let mut review = Review::new(self, evidence, known);
        let feed = |batcher: &mut Batcher<Item>| {
            let (mut actions, mut files) = (Actions::with_origins(), SettingsFiles::default());
            read(&mut |fact| {
                actions.fact(&fact, |action| batcher.push(Item::Action(Box::new(action)), 0))?;
                files.observe(&fact);
                let bytes = if let Fact::Row(row) = &fact { row.weight() } else { 0 };
                match fact {
                    Fact::AccountEnd => batcher.push(Item::AccountEnd(mem::take(&mut files)), 0),
                    fact => batcher.push(Item::Fact(fact), bytes),
                }
            })
        };
        let take = |signal| {
            review.take(signal);
            Ok(())
        };
        batches::run(threads, feed, |batch| self.examine(batch), take)?;
        let mut result = review.finish();
        let findings = &mut result.findings;
        settle::drop_echoes(findings);
        findings.extend(self.rules.correlations.run(findings));
        settle::add_recipients(findings);
        findings.retain(|it| self.selection.wants(it) && self.rules.is_reported(it.rule));
        settle::drop_replaced(findings);
        settle::give_ids(findings);
        findings.retain(|finding| self.selection.includes_rule_of(finding));
        result.findings.iter_mut().for_each(|finding| finding.mask(&result.masker));
        result.findings.retain(|finding| self.findings.keeps(finding));
        result
            .findings
            .sort_by_key(|finding| (Reverse(finding.level), finding.at.is_none(), finding.at));
        Ok(result)
    }

    fn examine(&self, batch: Vec<Item>) -> Vec<Signal> {
        let mut signals = Vec::new();
        for item in batch {
            let mut found = |finding| signals.push(Signal::Found(Box::new(finding)));
            match item {
                Item::Action(action) => {
                    let findings = calls::examine(&action, &self.rules, &self.indicators);
                    signals.push(Signal::Call(action, findings));
                }
                Item::Fact(Fact::Row(row)) => {
                    configuration::examine(&row, &self.rules, &mut found);
                    hidden::examine(&row).into_iter().for_each(&mut found);
                    if !matches!(row.detail, Detail::Call(_)) && self.rows.selects(&row) {
                        self.indicators.mentions(&row).for_each(&mut found);
                    }
                    if let Some((text, secrets)) = secrets::in_row(&row) {
                        signals.push(Signal::Exposing(row.clone(), text.clone(), secrets));
                    }
                    if threads::is_relevant(&row) {
                        signals.push(Signal::Fact(Fact::Row(row)));
                    }
                }
                Item::Fact(
                    Fact::Preview(_) | Fact::Usage(_) | Fact::Break | Fact::StoresFollow { .. },
                ) => {}
                Item::AccountEnd(files) => signals.push(Signal::AccountEnd(files)),
                Item::Fact(fact) => signals.push(Signal::Fact(fact)),
            }
        }
        signals
    }
}

impl HuntResult {
    pub fn highest(&self) -> Option<Level> {
        self.findings.first().map(|finding| finding.level)
    }
}

impl Selection {
    /// Whether its rule and its category are among those asked for.
    pub fn includes_rule_of(&self, Finding { rule, .. }: &Finding) -> bool {
        (self.rules.is_empty() || self.rules.contains(&rule.id))
            && (self.categories.is_empty() || self.categories.contains(&rule.category))
    }

    fn wants(&self, finding: &Finding) -> bool {
        finding.level >= self.min_level && !self.excludes(finding)
    }

    fn excludes(&self, finding: &Finding) -> bool {
        self.excluded_rules.contains(&finding.rule.id)
    }
}
