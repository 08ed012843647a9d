//! `sessions`: one row per session, or their sums.

use std::io;

use super::exit::Exit;
use super::job::{Arrival, Job};
use super::query::Query;
use super::values::one_of;
use crate::analyze::sessions::{By, SessionRow, Sessions, Total, Totals};

const EXAMPLES: &str = "\
Examples:
  oi-collect sessions --sort time
  oi-collect sessions --match 'id_rsa'       Sessions in which that text occurs
  oi-collect sessions --by model --since 4w  Compare models
  oi-collect sessions cases/ --by host,user  Who uses it, and how much";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Sum sessions, actions and tokens for each value of these
    #[arg(long, value_name = "KEY", value_delimiter = ',', value_parser = one_of(By::WORDS, By::ALL))]
    by: Vec<By>,
    #[command(flatten)]
    query: Query,
}

pub fn run(Args { by, query }: &Args) -> anyhow::Result<Exit> {
    let criteria = query.filters.criteria()?;
    let sessions = Sessions::new(&criteria, by)?;
    query.run(&criteria, |job| {
        if by.is_empty() {
            let mut table = job.table::<SessionRow>(&query.writing)?;
            read(job, sessions, |session| table.write(&session))?;
            job.close(table)?;
        } else {
            let mut table = job.table::<Total>(&query.writing)?;
            let (mut totals, baseline) = (Totals::default(), job.baseline());
            read(job, sessions, |session| {
                if baseline.admits(&session) {
                    totals.add(session);
                }
                Ok(())
            })?;
            totals.into_rows().try_for_each(|total| table.write(&total))?;
            job.close(table)?;
        }
        Ok(Exit::Finished)
    })
}

fn read(
    job: &mut Job,
    template: Sessions,
    mut out: impl FnMut(SessionRow) -> io::Result<()>,
) -> io::Result<()> {
    let mut sessions = template.blank();
    job.read_in_parts(
        || template.blank(),
        |arrival| match arrival {
            Arrival::Part(family) => sessions.absorb(family),
            Arrival::Fact(fact) => sessions.fact(&fact, &mut out),
        },
    )
}
