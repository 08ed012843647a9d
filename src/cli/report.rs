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
use crate::model::Fact;
use crate::output::report::{Report, Survey, Transcripts};
use crate::read::shell;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    hunting: Hunting,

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
    let hunt = args.hunting.prepare(&criteria)?;
    let mut survey = Survey::new(&criteria)?;
    let (zone, to_stdout) = (args.display.zone(), path.as_os_str() == "-");
    ensure!(!to_stdout || !args.reading.prints_summary(), "-o and --summary both name stdout");
    ensure!(!to_stdout || !io::stdout().is_terminal(), "-o - would write a page to the terminal");
    args.filters.warn_if_not_in(&zone);
    Job::run(&args.reading, &criteria, args.force, |job| {
        // A partly written report is removed, since it would look like one with fewer findings.
        let mut temporary = RemoveOnDrop(Vec::new());
        let mut file: Box<dyn Write> = Box::new(io::stdout());
        if !to_stdout {
            job.keep_out(path)?;
            file = Box::new(output_file::create(path, args.force)?);
            temporary.0.push(path.clone());
        }
        let result =
            hunt::result(job, &hunt, args.reading.running.threads(), |fact| survey.fact(fact))?;
        hunt::account_for(job, &hunt, &result);

        let mut transcripts = Transcripts::plan(&survey, &result, &zone);
        let stats = mem::take(&mut job.summary.stats);
        let read = job.read(false, |fact| {
            if let Fact::Row(row) = fact {
                transcripts.row(&row);
            }
            Ok(())
        });
        job.summary.stats = stats;
        read?;

        let warning = result.masker.warning().map(str::to_owned);
        let caveats: Vec<_> = hunt::not_searched(&result).into_iter().chain(warning).collect();
        let report = Report {
            command_line: command_line(),
            zone: &zone,
            rule_problems: &hunt.rules.problems,
            caveats: &caveats,
            evidence: job.evidence,
            stats: &job.summary.stats,
            result: &result,
            survey: &survey,
            transcripts: &transcripts,
        };
        let written = file.write_all(report.html()?.as_bytes()).and_then(|()| file.flush());
        let verdict = hunt::conclude(written, args.hunting.verdict(result.highest()));
        let verdict = verdict.with_context(|| format!("cannot write {}", path.display()))?;
        job.summary.lines.extend(temporary.0.pop().map(|path| format!("Wrote {}", path.display())));
        Ok(verdict)
    })
}

fn command_line() -> String {
    let arguments = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let words: Vec<_> = ["oi-collect".to_owned()].into_iter().chain(arguments).collect();
    shell::join(&words)
}
