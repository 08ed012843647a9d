//! `catalog`: what the program knows.

use std::io::Write;

use super::exit::Exit;
use super::writing::Writing;
use crate::analyze::hunt::Rules;
use crate::analyze::knowledge;
use crate::catalog::{tools, velociraptor};
use crate::model::table::Table;

const EXAMPLES: &str = "\
Examples:
  oi-collect catalog -f jsonl | jq 'select(.secrecy == \"credential\")'
  oi-collect catalog rules
  oi-collect catalog --export velociraptor -o OpenInterpreter.yaml";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The part to print
    #[arg(value_enum, default_value_t = Part::Locations)]
    part: Part,

    /// Write the locations as another tool's collection recipe
    #[arg(long, value_name = "TOOL", value_parser = ["velociraptor"])]
    #[arg(conflicts_with_all = ["part", "format", "fields", "excel"])]
    export: Option<String>,

    #[command(flatten)]
    writing: Writing,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    Locations,
    Tools,
    Rules,
}

pub fn run(Args { part, export, writing }: &Args) -> anyhow::Result<Exit> {
    match part {
        _ if export.is_some() => {
            let mut out = writing.open()?;
            out.write_all(velociraptor::artifact().as_bytes())?;
            out.flush()?;
        }
        Part::Locations => write(writing, &knowledge::locations().collect::<Vec<_>>())?,
        Part::Tools => write(writing, &tools::TOOLS.all)?,
        Part::Rules => write(writing, Rules::load(&[])?.all())?,
    }
    Ok(Exit::Finished)
}

fn write<'a, T: Table>(
    writing: &Writing,
    rows: impl IntoIterator<Item = &'a T>,
) -> anyhow::Result<()> {
    let mut table = writing.table::<T>()?;
    rows.into_iter().try_for_each(|row| table.write(row))?;
    table.finish()?;
    Ok(())
}
