//! `actions`: one row per tool call.

use super::Query;
use super::exit::Exit;
use super::job::Job;
use crate::analyze::actions::{self, Action};
use crate::analyze::filter::Filter;

const EXAMPLES: &str = "\
Examples:
  oi-collect actions --event command --since 3d
  oi-collect actions --fields timestamp_utc,command,approval,outcome -o actions.csv
  oi-collect actions | jq 'select(.executed and .sandboxed == false)'";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    query: Query,
}

pub fn run(Args { query }: &Args) -> anyhow::Result<Exit> {
    let criteria = query.filters.criteria()?;
    let filter = Filter::new(&criteria)?;
    Job::run(&query.reading, &criteria, query.writing.force, |job| {
        let mut table = job.table::<Action>(&query.writing)?;
        let threads = query.reading.running.threads();
        let write = |action: Option<Action>| match action {
            Some(action) => table.write(&action),
            None => table.flush_if_due(),
        };
        actions::for_each(threads, &filter, |sink| job.read(true, sink), write)?;
        job.close(table)?;
        Ok(Exit::Finished)
    })
}
