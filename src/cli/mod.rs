//! Arguments, progress and the exit code: the only place that prints.
//!
//! A command is a file with its `Args` and a `run`. One that reads evidence does so inside
//! [`job::Job::run`], and hands its rows to the writer that the job opens.

mod actions;
mod archive_file;
mod catalog;
mod changes;
mod cite;
mod collect;
mod command_word;
mod console;
mod exit;
mod extract;
mod filters;
mod hosts;
mod hunt;
mod incidents;
mod interrupt;
mod inventory;
mod job;
mod network;
mod output_file;
mod query;
mod reading;
mod report;
mod schema;
mod sessions;
mod show;
mod summary;
mod timeline;
mod values;
mod verify;
mod writing;

use std::io::Write;
use std::process::ExitCode;

use clap::error::ContextKind;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use exit::Exit;

const EXAMPLES: &str = "\
Examples:
  oi-collect                              This machine, this user
  oi-collect sessions /mnt/image          The sessions on a mounted disk
  oi-collect actions --since 3d           What ran, and what allowed it
  oi-collect show 4be1a7c2                One transcript
  oi-collect collect -o case.zip          Preserve the evidence
  oi-collect incidents case.zip           What happened, and why
  oi-collect hunt case.zip                Each thing that deserves a look
  oi-collect case.zip --excel -o all.csv  A timeline for a spreadsheet

Exit codes:
  0    Finished, also if there was nothing to find
  1    No such session or event, or no evidence under --require-evidence
  2    Wrong usage, or the output could not be written
  3    Finished, but some evidence could not be read
  4    A check failed
  130  Interrupted";

/// Finds, collects and parses what Open Interpreter did on a machine
#[derive(Parser)]
#[command(name = "oi-collect", bin_name = "oi-collect", version, max_term_width = 110)]
#[command(after_help = EXAMPLES, override_usage = "oi-collect [COMMAND] [OPTIONS] [INPUT]...")]
#[command(args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    timeline: timeline::Args,
}

#[derive(Subcommand)]
enum Command {
    /// One row per event (the default)
    Timeline(timeline::Args),
    /// One row per tool call, with its prompt, permissions, approval and result
    Actions(actions::Args),
    /// One row per file changed, commit made and package installed, with hashes to search for
    Changes(changes::Args),
    /// One row per call and destination, and per session and model provider: what left, and to where
    Network(network::Args),
    /// One row per session, with its counts and tokens
    Sessions(sessions::Args),
    /// One transcript, for reading
    Show(show::Args),
    /// One row per home: is it here, for whom, since when
    Inventory(inventory::Args),
    /// Copy the evidence into a hashed zip archive
    Collect(collect::Args),
    /// Check that archives are as they were sealed
    Verify(verify::Args),
    /// Say where the record behind a row lies, with stock commands that print it
    Cite(cite::Args),
    /// One row per finding: risky actions, secrets to rotate, loose settings, missing records
    Hunt(hunt::Args),
    /// One row per group of findings that belong together, with a summary in plain sentences
    Incidents(incidents::Args),
    /// Write the findings, sessions and transcripts as one page that opens offline
    Report(report::Args),
    /// Print where it looks, and the tools and rules that it knows
    Catalog(catalog::Args),
    /// Print the JSON Schema of a table's rows
    Schema(schema::Args),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// Runs the command line of this process.
pub fn run() -> ExitCode {
    parse().and_then(dispatch).unwrap_or_else(|error| Exit::after(&error)).into()
}

fn parse() -> anyhow::Result<Command> {
    let in_any_case = |command: clap::Command| {
        command.mut_args(|flag| {
            let takes_value = flag.get_action().takes_values();
            flag.ignore_case(takes_value)
        })
    };
    let command = in_any_case(Cli::command()).mut_subcommands(in_any_case);
    let args = command_word::put_first(std::env::args_os().collect(), &command)?;
    let parsed = command.try_get_matches_from(args).and_then(|it| Cli::from_arg_matches(&it));
    let cli = parsed.unwrap_or_else(|mut error| {
        // Removes clap's tip to pass the unknown flag as an INPUT.
        error.remove(ContextKind::Suggested);
        error.exit()
    });
    Ok(cli.command.unwrap_or(Command::Timeline(cli.timeline)))
}

fn dispatch(command: Command) -> anyhow::Result<Exit> {
    match command {
        Command::Timeline(args) => timeline::run(&args),
        Command::Actions(args) => actions::run(&args),
        Command::Changes(args) => changes::run(&args),
        Command::Network(args) => network::run(&args),
        Command::Sessions(args) => sessions::run(&args),
        Command::Show(args) => show::run(&args),
        Command::Inventory(args) => inventory::run(&args),
        Command::Collect(args) => collect::run(&args),
        Command::Verify(args) => verify::run(&args),
        Command::Cite(args) => cite::run(&args),
        Command::Catalog(args) => catalog::run(&args),
        Command::Hunt(args) => hunt::run(&args),
        Command::Incidents(args) => incidents::run(&args),
        Command::Report(args) => report::run(&args),
        Command::Schema(args) => schema::run(&args),
        Command::Completions { shell } => completions(shell),
    }
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<Exit> {
    // The generator panics if its output fails, so it does not get to see a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "oi-collect", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(Exit::Finished)
}
