//! `inventory`: one row per home, or per file.

use super::exit::Exit;
use super::filters::Owners;
use super::job::Job;
use super::query::Baselines;
use super::reading::Reading;
use super::writing::Writing;
use crate::analyze::filter::{Criteria, Filter};
use crate::analyze::inventory::{FileRow, HomeRow};
use crate::model::table::Table;

const EXAMPLES: &str = "\
Examples:
  oi-collect inventory --all-users
  oi-collect inventory -q --require-evidence > /dev/null && echo 'it is here'
  oi-collect inventory --files /mnt/image -o files.csv";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// One row per file, with its entry in the catalog
    #[arg(long)]
    files: bool,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    owners: Owners,
    #[command(flatten)]
    baselines: Baselines,
    #[command(flatten)]
    writing: Writing,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let criteria = args.owners.criteria();
    let baseline = args.baselines.load(&args.reading, &args.writing)?;
    Job::run(&args.reading, &criteria, args.writing.force, |job| {
        job.summary.baseline = baseline;
        let accounts = job.evidence.accounts.iter();
        let homes =
            accounts.flat_map(|account| account.homes.iter().map(move |home| (account, home)));
        if args.files {
            let rows = homes.flat_map(|(_, home)| {
                home.listing.iter().map(move |listed| FileRow::of(home, listed))
            });
            write(job, &criteria, &args.writing, rows)
        } else {
            let homes = homes.filter(|(_, home)| home.is_agents_own());
            let rows = homes.map(|(account, home)| HomeRow::of(account, home));
            let rows = rows.chain(job.evidence.raw.iter().flat_map(HomeRow::of_raw));
            write(job, &criteria, &args.writing, rows)
        }
    })
}

fn write<T: Table>(
    job: &mut Job,
    criteria: &Criteria,
    writing: &Writing,
    rows: impl Iterator<Item = T>,
) -> anyhow::Result<Exit> {
    let (filter, mut table) = (Filter::new(criteria)?, job.table::<T>(writing)?);
    rows.filter(|row| filter.keeps(row)).try_for_each(|row| table.write(&row))?;
    job.close(table)?;
    Ok(Exit::Finished)
}
