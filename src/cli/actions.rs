//! `actions`: one row per tool call.

use super::exit::Exit;
use super::query::Query;
use super::values::one_of;
use crate::analyze::actions::{self, Action, Approval, ToolTotal, ToolTotals};
use crate::analyze::filter::Filter;

const EXAMPLES: &str = "\
Examples:
  oi-collect actions --event command --since 3d
  oi-collect actions cases/ --approval accepted,remembered
  oi-collect actions --fields timestamp_utc,command,approval,outcome -o actions.csv
  oi-collect actions | jq 'select(.executed and .sandboxed == false)'";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Sum calls and hosts for each tool, the rarest first
    #[arg(long, value_name = "KEY", value_parser = ["tool"])]
    by: Option<String>,
    /// Calls that this let run or stopped
    #[arg(long, value_delimiter = ',', value_parser = one_of(Approval::WORDS, Approval::ALL))]
    #[arg(help_heading = "Filters")]
    approval: Vec<Approval>,
    #[command(flatten)]
    query: Query,
}

pub fn run(Args { by, approval, query }: &Args) -> anyhow::Result<Exit> {
    let criteria = query.filters.criteria()?;
    let (filter, threads) = (Filter::new(&criteria)?, query.reading.running.threads());
    let is_wanted =
        |action: &Action| approval.is_empty() || approval.contains(&action.permission().approval);
    query.run(&criteria, |job| {
        if by.is_none() {
            let mut table = job.table::<Action>(&query.writing)?;
            let write = |action: Option<Action>| match action.filter(is_wanted) {
                Some(action) => table.write(&action),
                None => table.flush_if_due(),
            };
            actions::for_each(threads, &filter, |sink| job.read(true, sink), write)?;
            job.close(table)?;
        } else {
            let mut table = job.table::<ToolTotal>(&query.writing)?;
            let (mut sums, baseline) = (ToolTotals::default(), job.baseline());
            let add = |action: Option<Action>| {
                let new = action.filter(|action| is_wanted(action) && baseline.admits(action));
                new.iter().for_each(|action| sums.add(action));
                Ok(())
            };
            actions::for_each(threads, &filter, |sink| job.read(true, sink), add)?;
            sums.into_rows().iter().try_for_each(|sum| table.write(sum))?;
            job.close(table)?;
        }
        Ok(Exit::Finished)
    })
}
