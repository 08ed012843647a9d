//! `timeline`: one row per event.

use super::Query;
use super::exit::Exit;
use super::job::Job;
use crate::analyze::filter::Filter;
use crate::analyze::matching::Matching;
use crate::model::{Fact, Row};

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
    let mut matching = Matching::new(Filter::new(&criteria)?);
    Job::run(&query.reading, &criteria, query.writing.force, |job| {
        let mut table = job.table::<Row>(&query.writing)?;
        job.read(false, |fact| {
            if let Fact::Break = fact {
                table.nudge()?;
            }
            matching.fact(fact, |row| table.write(row))
        })?;
        job.close(table)?;
        Ok(Exit::Finished)
    })
}
