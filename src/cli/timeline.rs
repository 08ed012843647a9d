//! `timeline`: one row per event.

use super::exit::Exit;
use super::job::Job;
use super::query::Query;
use super::writing::Writing;
use crate::analyze::filter::{Criteria, Filter};
use crate::analyze::matching::Matching;
use crate::model::{Fact, Row};
use crate::output::EncodingStage;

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
    let new_stage = || Box::new(EncodingStage::new(filter.clone(), encoder.clone())) as _;
    job.read_staged(false, Some(&new_stage), &mut |fact| {
        if let Fact::Encoded(rows) = &fact {
            return table.append(rows);
        }
        let is_break = matches!(fact, Fact::Break);
        matching.fact(fact, |row| table.write(row))?;
        if is_break { table.flush_if_due() } else { Ok(()) }
    })?;
    job.close(table)?;
    Ok(Exit::Finished)
}
