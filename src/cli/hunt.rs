//! `hunt`: one row per finding.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;

use super::exit::Exit;
use super::job::Job;
use super::writing::Writing;
use super::{Query, console, one_of};
use crate::analyze::filter::Criteria;
use crate::analyze::hunt::{Finding, Hunt, HuntResult, Indicators, Rules, Selection};
use crate::analyze::secrets::Known;
use crate::catalog::rules::Level;
use crate::model::Fact;
use crate::model::human::{count, number};
use crate::output::terminal::YELLOW;

/// How many of the files that were not searched are named on stderr.
const NAMED_FILES: usize = 5;

const EXAMPLES: &str = "\
Examples:
  oi-collect hunt case.zip --min-level medium
  oi-collect hunt --rules sigma/rules/linux --ioc indicators.txt -o findings.csv
  oi-collect hunt --fail-on high -q -o findings.jsonl";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    query: Query,
    #[command(flatten)]
    hunting: Hunting,
}

/// The flags that `hunt`, `incidents` and `report` share.
#[derive(Clone, clap::Args)]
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
    pub min_level: Level,

    /// Leave out the findings with this rule_id
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    exclude_rule: Vec<String>,

    /// Exit 4 if a finding of this level or above is reported
    #[arg(long, value_name = "LEVEL", value_parser = one_of(Level::WORDS, Level::ALL))]
    fail_on: Option<Level>,
}

pub fn run(Args { query, hunting }: &Args) -> anyhow::Result<Exit> {
    let criteria = query.filters.criteria()?;
    let hunt = hunting.prepare(&criteria)?;
    Job::run(&query.reading, &criteria, query.writing.force, |job| {
        // The hunt gathers the secrets itself, and they are masked with or without the flag.
        let mut table =
            job.table::<Finding>(&Writing { redact: false, ..query.writing.clone() })?;
        let result = result(job, &hunt, query.reading.running.threads(), |_| Ok(()))?;
        table.mask_with(&result.masker);
        let written = result.findings.iter().try_for_each(|finding| table.write(finding));
        conclude(written.and_then(|()| job.close(table)), hunting.verdict(result.highest()))
    })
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

/// As `3 findings: 1 high, 2 low`. `levels` come from the most severe.
pub fn by_level(levels: &[Level], noun: &str) -> String {
    let same = levels.chunk_by(|one, other| one == other);
    let counts: Vec<_> = same.map(|it| format!("{} {}", number(it.len() as u64), it[0])).collect();
    match levels.len() as u64 {
        0 => format!("No {noun}s"),
        all => format!("{}: {}", count(all, noun), counts.join(", ")),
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
    let levels: Vec<_> = result.findings.iter().map(|finding| finding.level).collect();
    job.summary.lines.push(by_level(&levels, "finding"));
    if hunt.indicators.count() > 0 {
        let found: BTreeSet<_> =
            result.findings.iter().filter_map(|it| it.indicator.as_ref()).collect();
        let sought = count(hunt.indicators.count(), "indicator");
        job.summary
            .lines
            .push(format!("--ioc: {sought} looked for; {} among the findings", found.len()));
        job.summary.lines.extend(not_searched(&result));
    }
    if hunt.rules.added + hunt.rules.unsuited > 0 {
        let (ran, unsuited) = (count(hunt.rules.added, "rule"), number(hunt.rules.unsuited));
        job.summary
            .lines
            .push(format!("--rules: {ran} run; {unsuited} skipped as being for other logs"));
    }
    Ok(result)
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
        let (rules, indicators) = (Rules::load(&self.rules)?, Indicators::load(&self.ioc)?);
        for problem in &rules.problems {
            console::styled(YELLOW, &format!("Rule not loaded: {problem}"));
        }
        for id in self.exclude_rule.iter().filter(|id| !rules.has(id)) {
            console::styled(YELLOW, &format!("--exclude-rule {id}: no rule has this id"));
        }
        let selection =
            Selection { min_level: self.min_level, excluded_rules: self.exclude_rule.clone() };
        Hunt::new(rules, indicators, selection, criteria)
    }

    pub fn verdict(&self, highest: Option<Level>) -> Exit {
        if self.fail_on.is_some() && highest >= self.fail_on {
            Exit::CheckFailed
        } else {
            Exit::Finished
        }
    }
}
