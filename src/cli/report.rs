//! `report`: one page to hand over.

use std::io::{self, IsTerminal, Write};
use std::mem;
use std::path::PathBuf;

use anyhow::{Context, ensure};

use super::exit::Exit;
use super::filters::Filters;
use super::hunt::{self, Hunting};
use super::job::Job;
use super::output_file::{self, RemoveOnDrop};
use super::reading::Reading;
use super::writing::Display;
use super::{changes, network};
use crate::analyze::changes::Changes;
use crate::analyze::filter::{Criteria, Filter};
use crate::analyze::hunt::{Finding, Hunt, Selection};
use crate::analyze::incidents;
use crate::analyze::network::Network;
use crate::output::report::{
    Archive, Changed, Contacts, Report, Request, Survey, Tables, Transcripts,
};
use crate::read::shell;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    hunting: Hunting,

    /// The case that the page names [default: that of the archive]
    #[arg(long, value_name = "ID", help_heading = "Output")]
    case: Option<String>,

    /// The operator that the page names [default: that of the archive]
    #[arg(long, value_name = "NAME", help_heading = "Output")]
    operator: Option<String>,

    /// Write the page to FILE, which only you can read; - is stdout
    #[arg(short, long, value_name = "FILE.html", help_heading = "Output")]
    output: PathBuf,

    /// Replace an existing FILE
    #[arg(long, help_heading = "Output")]
    force: bool,

    #[command(flatten)]
    display: Display,

    /// Accepted as on other commands; a report's secrets are always masked
    #[arg(long = "redact", hide = true)]
    _redact: bool,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let (criteria, path) = (args.filters.criteria()?, &args.output);
    // Fails if a filter does not apply to findings.
    Filter::<Finding>::new(&criteria)?;
    let (hunt, selection) = args.hunting.prepare_for_incidents(&criteria)?;
    let to_stdout = path.as_os_str() == "-";
    ensure!(!to_stdout || !args.reading.prints_summary(), "-o and --summary both name stdout");
    ensure!(!to_stdout || !io::stdout().is_terminal(), "-o - would write a page to the terminal");
    args.filters.warn_if_not_in(&args.display.zone());
    Job::run(&args.reading, &criteria.of_owners(), args.force, |job| {
        // A partly written report is removed, since it would look like one with fewer findings.
        let mut temporary = RemoveOnDrop(Vec::new());
        let mut file: Box<dyn Write> = Box::new(io::stdout());
        if !to_stdout {
            job.keep_out(path)?;
            file = Box::new(output_file::create(path, args.force)?);
            temporary.0.push(path.clone());
        }
        let (html, verdict) = page(job, args, &criteria, hunt, &selection)?;
        let written = file.write_all(html.as_bytes()).and_then(|()| file.flush());
        let verdict = hunt::conclude(written, verdict);
        let verdict = verdict.with_context(|| format!("cannot write {}", path.display()))?;
        job.summary.lines.extend(temporary.0.pop().map(|path| format!("Wrote {}", path.display())));
        Ok(verdict)
    })
}

/// With the verdict of `--fail-on`.
fn page(
    job: &mut Job,
    args: &Args,
    criteria: &Criteria,
    mut hunt: Hunt,
    selection: &Selection,
) -> anyhow::Result<(String, Exit)> {
    let (request, threads) = (args.request(), args.reading.running.threads());
    let whole = tables(job, &hunt, &criteria.of_owners(), threads)?;
    // The counts of the run are those of its first reading, which is of everything.
    let stats = mem::take(&mut job.summary.stats);
    let mut narrowed = None;
    if criteria.narrows_accounts() || *selection != hunt.selection {
        hunt.select(selection.clone(), criteria)?;
        narrowed = Some(tables(job, &hunt, criteria, threads)?);
        job.summary.masker = Some(whole.result.masker.clone());
    }
    let selected = narrowed.as_ref().unwrap_or(&whole);
    let stories = |criteria, selection| {
        anyhow::Ok(incidents::of(&whole.result, &Filter::new(criteria)?, selection, &request.zone))
    };
    let (everything, every_finding) = (Criteria::default(), Selection::default());
    let all_stories = stories(&everything, &every_finding)?;
    let stories = stories(criteria, selection)?;
    hunt::account_for(job, &hunt, &selected.result);
    super::incidents::account_for(job, stories.iter().map(|story| &story.incident));

    let contacts = contacts(job, args, criteria)?;
    let mut remarks = Vec::from_iter(hunt::not_searched(&whole.result));
    remarks.extend(whole.result.masker.warning().map(str::to_owned));
    let report = Report {
        request: &request,
        evidence: job.evidence,
        archives: &Archive::all(job.evidence),
        stats: &stats,
        rule_problems: &hunt.rules.problems,
        remarks: &remarks,
        whole: &whole,
        all_stories: &all_stories,
        selected,
        stories: &stories,
        contacts: &contacts,
    };
    let mut transcripts = Transcripts::new(&report, Filter::new(criteria)?);
    let changed = changed(job, args, criteria, &mut transcripts)?;
    let html = report.html(&changed, transcripts)?;
    job.summary.stats = stats;
    Ok((html, args.hunting.verdict(selected.result.highest())))
}

fn tables(
    job: &mut Job,
    hunt: &Hunt,
    criteria: &Criteria,
    threads: usize,
) -> anyhow::Result<Tables> {
    let mut survey = Survey::new(criteria)?;
    let result = hunt::result(job, hunt, threads, |fact| survey.fact(fact))?;
    Ok(Tables { result, survey })
}

fn contacts(job: &mut Job, args: &Args, criteria: &Criteria) -> anyhow::Result<Contacts> {
    let network = Network {
        evidence: job.evidence,
        // What happened to a secret is told whole, so `Contacts` applies the filters.
        filter: &Filter::new(&criteria.of_owners())?,
        period: criteria.period,
        all_secrets: true,
        threads: args.reading.running.threads(),
        temp_dir: &args.reading.scratch_folder(),
    };
    let (mut contacts, filter) = (Contacts::default(), Filter::new(criteria)?);
    let add = |row| {
        contacts.add(row, &filter);
        Ok(())
    };
    let gaps = network.run(|sink| job.read(true, sink), add)?;
    contacts.finish(network::remarks(&gaps).collect());
    Ok(contacts)
}

/// The same reading of the evidence fills `transcripts`.
fn changed(
    job: &mut Job,
    args: &Args,
    criteria: &Criteria,
    transcripts: &mut Transcripts,
) -> anyhow::Result<Changed> {
    let changes = Changes {
        evidence: job.evidence,
        filter: &Filter::new(criteria)?,
        threads: args.reading.running.threads(),
        temp_dir: &args.reading.scratch_folder(),
        with_contents: false,
    };
    let mut changed = Changed::default();
    let gaps = changes.run(
        |sink| job.read(true, |fact| transcripts.fact(&fact).and_then(|()| sink(fact))),
        |row| {
            changed.add(row);
            Ok(())
        },
    )?;
    changed.remarks.extend(changes::remarks(&gaps));
    Ok(changed)
}

impl Args {
    fn request(&self) -> Request {
        let zone = self.display.zone();
        Request {
            command_line: command_line(),
            case: self.case.clone(),
            operator: self.operator.clone(),
            row_filters: self.filters.in_words(&zone),
            finding_filters: self.hunting.in_words(),
            carves: !self.reading.no_carve,
            zone,
        }
    }
}

fn command_line() -> String {
    let arguments = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let words: Vec<_> = ["oi-collect".to_owned()].into_iter().chain(arguments).collect();
    shell::join(&words)
}
