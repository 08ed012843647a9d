//! `hunt`: one row per finding.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;

use super::console;
use super::exit::Exit;
use super::job::Job;
use super::query::Query;
use super::summary::ByLevel;
use super::values::{self, one_of};
use super::writing::Writing;
use crate::analyze::filter::Criteria;
use crate::analyze::hunt::{Finding, Hunt, HuntResult, Indicators, RuleTotal, Rules, Selection};
use crate::analyze::secrets::Known;
use crate::catalog::rules::{Category, Level};
use crate::model::Fact;
use crate::model::human::{count, number};
use crate::model::table::Table;
use crate::output::Encoding;
use crate::output::terminal::YELLOW;

/// How many of the files that were not searched are named on stderr.
const NAMED_FILES: usize = 5;

const EXAMPLES: &str = "\
Examples:
  oi-collect hunt case.zip --min-level medium
  oi-collect hunt --rules sigma/rules/linux --ioc indicators.txt -o findings.csv
  oi-collect hunt cases/ --by rule --baseline last-week.jsonl
  oi-collect hunt --fail-on high -q -o findings.jsonl";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Sum findings and hosts for each rule
    #[arg(long, value_name = "KEY", value_parser = ["rule"])]
    by: Option<String>,
    #[command(flatten)]
    query: Query,
    #[command(flatten)]
    hunting: Hunting,
}

/// The flags that `hunt`, `incidents` and `report` share.
#[derive(clap::Args)]
#[command(next_help_heading = "Findings")]
pub struct Hunting {
    /// Also run the Sigma rules in this folder or file
    #[arg(long, value_name = "DIR")]
    rules: Vec<PathBuf>,

    /// Look for the indicators in FILE, one a line
    #[arg(long, value_name = "FILE")]
    ioc: Vec<PathBuf>,

    /// Leave out milder findings
    #[arg(long, value_name = "LEVEL", default_value = "informational")]
    #[arg(value_parser = one_of(Level::WORDS, Level::ALL))]
    min_level: Level,

    /// Only the findings with this rule_id
    #[arg(long, value_name = "ID", value_delimiter = ',', value_parser = values::name)]
    rule: Vec<String>,

    /// Only the findings of this kind
    #[arg(long, value_delimiter = ',', value_parser = one_of(Category::WORDS, Category::ALL))]
    category: Vec<Category>,

    /// Leave out the findings with this rule_id
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    exclude_rule: Vec<String>,

    /// Exit 4 if a finding of this level or above is reported
    #[arg(long, value_name = "LEVEL", value_parser = one_of(Level::WORDS, Level::ALL))]
    fail_on: Option<Level>,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let criteria = args.query.filters.criteria()?;
    let hunt = args.hunting.prepare(&criteria)?;
    let is_text = args.query.writing.settings(None)?.encoding == Encoding::Text;
    args.query.run(&criteria, |job| match args.by {
        Some(_) => write(job, args, &hunt, |findings| RuleTotal::all(&findings)),
        None => write(job, args, &hunt, |mut findings| {
            if is_text {
                findings.sort_by_key(Finding::urgency);
            }
            findings
        }),
    })
}

fn write<T: Table>(
    job: &mut Job,
    Args { query, hunting, .. }: &Args,
    hunt: &Hunt,
    rows: impl FnOnce(Vec<Finding>) -> Vec<T>,
) -> anyhow::Result<Exit> {
    // The hunt gathers the secrets itself, and they are masked with or without the flag.
    let mut table = job.table::<T>(&Writing { redact: false, ..query.writing.clone() })?;
    let baseline = job.baseline();
    let mut result = result(job, hunt, query.reading.running.threads(), |_| Ok(()))?;
    result.findings.retain(|finding| baseline.admits(finding));
    account_for(job, hunt, &result);
    let verdict = hunting.verdict(result.highest());
    table.encoder.mask_with(&result.masker);
    let written = rows(result.findings).iter().try_for_each(|row| table.write(row));
    conclude(written.and_then(|()| job.close(table)), verdict)
}

/// A failed check keeps its exit code even if the reader closed the pipe early.
pub fn conclude(written: io::Result<()>, verdict: Exit) -> anyhow::Result<Exit> {
    match written {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe && verdict == Exit::CheckFailed => {
            Ok(verdict)
        }
        written => Ok(written.map(|()| verdict)?),
    }
}

/// Hunts through the job's evidence, showing `watch` each fact on the way.
pub fn result(
    job: &mut Job,
    hunt: &Hunt,
    threads: usize,
    mut watch: impl FnMut(&Fact) -> io::Result<()> + Send,
) -> io::Result<HuntResult> {
    job.summary.masker.get_or_insert_default();
    job.summary.rules_not_loaded.clone_from(&hunt.rules.problems);
    let known = if job.sessions.is_empty() { Known::default() } else { job.known_secrets()? };
    let mut result = hunt.run(job.evidence, threads, known, |sink| {
        job.read(true, |fact| watch(&fact).and_then(|()| sink(fact)))
    })?;
    job.summary.masker = Some(result.masker.clone());
    job.summary.not_searched.clone_from(&result.not_searched);
    let not_read = &mut job.summary.stats.not_read;
    let listed: BTreeSet<_> = not_read.iter().map(|it| it.path.clone()).collect();
    not_read.extend(result.not_read.drain(..).filter(|it| !listed.contains(&it.path)));
    Ok(result)
}

/// Adds the findings that are reported, and what was looked for, to the summary.
pub fn account_for(job: &mut Job, hunt: &Hunt, result: &HuntResult) {
    let findings = ByLevel::of(result.findings.iter().map(|finding| finding.level));
    job.summary.lines.push(findings.line("finding"));
    job.summary.findings = Some(findings);
    if hunt.indicators.count() > 0 {
        let found: BTreeSet<_> =
            result.findings.iter().filter_map(|it| it.indicator.as_ref()).collect();
        let sought = count(hunt.indicators.count(), "indicator");
        job.summary
            .lines
            .push(format!("--ioc: {sought} looked for; {} among the findings", found.len()));
        job.summary.lines.extend(not_searched(result));
    }
    if hunt.rules.added + hunt.rules.unsuited > 0 {
        let (ran, unsuited) = (count(hunt.rules.added, "rule"), number(hunt.rules.unsuited));
        job.summary
            .lines
            .push(format!("--rules: {ran} run; {unsuited} skipped as being for other logs"));
    }
}

/// Says which files no indicator was looked for in, if there are any.
pub fn not_searched(result: &HuntResult) -> Option<String> {
    let files = &result.not_searched;
    let names = files.iter().filter_map(|path| path.rsplit(['/', '\\']).next());
    let names = Vec::from_iter(names.take(NAMED_FILES)).join(", ");
    let more = if files.len() > NAMED_FILES { " and more, which --summary lists" } else { "" };
    let amount = count(files.len() as u64, "file");
    (!files.is_empty()).then(|| {
        format!("--ioc: not searched: {amount} of credentials or of a kind that gives no rows: {names}{more}")
    })
}

impl Hunting {
    /// Names the rules that did not load, even under `--quiet`.
    pub fn prepare(&self, criteria: &Criteria) -> anyhow::Result<Hunt> {
        let rules = Rules::load(&values::files(&self.rules))?;
        let indicators = Indicators::load(&values::files(&self.ioc))?;
        for problem in &rules.problems {
            console::styled(YELLOW, &format!("Rule not loaded: {problem}"));
        }
        let mut selection = Selection {
            min_level: self.min_level,
            categories: self.category.clone(),
            ..Selection::default()
        };
        for id in &self.exclude_rule {
            let ids = rules.ids_of(id.trim());
            if ids.is_empty() {
                console::styled(YELLOW, &format!("--exclude-rule {id}: no rule has this id"));
            }
            selection.excluded_rules.extend(ids);
        }
        for id in &self.rule {
            let ids = rules.ids_of(id);
            anyhow::ensure!(
                !ids.is_empty(),
                "--rule {id}: no rule has this id. `oi-collect catalog rules` lists them, and --rules adds your own"
            );
            selection.rules.extend(ids);
        }
        Hunt::new(rules, indicators, selection, criteria)
    }

    /// Every finding of an account is needed to tell which belong together. So the hunt keeps all
    /// that are not excluded, and the selection is to be applied afterwards.
    pub fn prepare_for_incidents(&self, criteria: &Criteria) -> anyhow::Result<(Hunt, Selection)> {
        let mut hunt = self.prepare(&criteria.of_owners())?;
        let selection = std::mem::take(&mut hunt.selection);
        hunt.selection.excluded_rules.clone_from(&selection.excluded_rules);
        Ok((hunt, selection))
    }

    /// Each filter that is in force, for a reader who does not know the flags.
    pub fn in_words(&self) -> Vec<String> {
        let level = self.min_level;
        let all = [
            (level > Level::default()).then(|| format!("level {level} or above")),
            values::any_of("rule", &self.rule),
            values::any_of("category", &self.category),
            values::any_of("not the rule", &self.exclude_rule),
        ];
        all.into_iter().flatten().collect()
    }

    pub fn verdict(&self, highest: Option<Level>) -> Exit {
        if self.fail_on.is_some() && highest >= self.fail_on {
            Exit::CheckFailed
        } else {
            Exit::Finished
        }
    }
}
