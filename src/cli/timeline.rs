//! `timeline`: one row per event.

use super::exit::Exit;
use super::job::{Arrival, Job};
use super::query::Query;
use super::writing::Writing;
use crate::analyze::filter::{Criteria, Filter};
use crate::analyze::matching::Matching;
use crate::model::{Fact, Row};
use crate::output::{EncodedRows, SpareBlocks};

const EXAMPLES: &str = "\
Examples:
  oi-collect timeline /mnt/image --sort time -o timeline.csv
  oi-collect --event prompt --since 2026-08-01 --until 2026-08-07
  oi-collect --match '(?i)curl|wget' | jq -r .command";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    query: Query,
}

pub fn run(Args { query }: &Args) -> anyhow::Result<Exit> {
    let criteria = query.filters.criteria()?;
    query.run(&criteria, |job| write(job, &criteria, &query.writing))
}

pub fn write(job: &mut Job, criteria: &Criteria, writing: &Writing) -> anyhow::Result<Exit> {
    let filter = Filter::new(criteria)?;
    let mut table = job.table::<Row>(writing)?;
    let (mut matching, encoder) = (Matching::new(filter.clone()), table.encoder.clone());
    let spare = SpareBlocks::default();
    let new_part = || EncodedRows::new(filter.clone(), encoder.clone(), spare.clone());
    job.read_in_parts(new_part, |arrival| match arrival {
        Arrival::Part(rows) => rows.write(&mut table),
        Arrival::Fact(fact) => {
            matching.fact(&fact, |row| table.write(row))?;
            if matches!(fact, Fact::Break) { table.flush_if_due() } else { Ok(()) }
        }
    })?;
    job.close(table)?;
    Ok(Exit::Finished)
}
