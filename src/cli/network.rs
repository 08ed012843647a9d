//! `network`: one row per call and destination, or their sums.

use super::exit::Exit;
use super::query::Query;
use crate::analyze::filter::Filter;
use crate::analyze::network::{Destination, Destinations, Gaps, Network, NetworkRow};
use crate::model::human::count;

const EXAMPLES: &str = "\
Examples:
  oi-collect network --since 3d
  oi-collect network cases/ --by destination    The rarest first
  oi-collect network | jq 'select(.files_sent + .secrets_sent != [])'";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Sum calls and hosts for each destination, the rarest first
    #[arg(long, value_name = "KEY", value_parser = ["destination"])]
    by: Option<String>,
    /// Search all text for secrets, as hunt does, and list those that each model provider got
    #[arg(long)]
    all_secrets: bool,
    #[command(flatten)]
    query: Query,
}

pub fn run(Args { by, all_secrets, query }: &Args) -> anyhow::Result<Exit> {
    let criteria = query.filters.criteria()?;
    let filter = Filter::new(&criteria)?;
    query.run(&criteria, |job| {
        // A secret can be labelled in one session and sent bare in another.
        job.sessions.clear();
        let network = Network {
            evidence: job.evidence,
            filter: &filter,
            period: criteria.period,
            all_secrets: *all_secrets,
            threads: query.reading.running.threads(),
            temp_dir: &query.reading.scratch_folder(),
        };
        let gaps = if by.is_none() {
            let mut table = job.table::<NetworkRow>(&query.writing)?;
            let gaps = network.run(|sink| job.read(true, sink), |row| table.write(&row))?;
            job.close(table)?;
            gaps
        } else {
            let mut table = job.table::<Destination>(&query.writing)?;
            let (mut sums, baseline) = (Destinations::default(), job.baseline());
            let add = |row| {
                if baseline.admits(&row) {
                    sums.add(&row);
                }
                Ok(())
            };
            let gaps = network.run(|sink| job.read(true, sink), add)?;
            sums.into_rows().iter().try_for_each(|sum| table.write(sum))?;
            job.close(table)?;
            gaps
        };
        job.summary.lines.extend(remarks(&gaps));
        Ok(Exit::Finished)
    })
}

pub fn remarks(gaps: &Gaps) -> impl Iterator<Item = String> {
    let secrets =
        "Too many secrets to remember: some are listed only where the call itself shows them";
    [
        (gaps.unread_commands, "not understood in full. `actions` has the commands"),
        (
            gaps.unknown_programs,
            "with a URL for an unknown program, which gives no row. `actions` has the hosts",
        ),
    ]
    .into_iter()
    .filter(|&(number, _)| number > 0)
    .map(|(number, why)| format!("{} {why}", count(number, "call")))
    .chain(gaps.has_too_many_secrets.then(|| secrets.to_owned()))
}
