//! `cite`: where the record behind a row lies.

use std::io::{self, Write};

use anyhow::bail;

use super::console;
use super::exit::Exit;
use super::filters::Owners;
use super::job::Job;
use super::reading::Reading;
use super::writing::Writing;
use crate::analyze::actions::Attribution;
use crate::analyze::changes::{ChangeRow, Changes};
use crate::analyze::cite::{Citation, Cited, Citer};
use crate::analyze::filter::{Criteria, Filter, Period};
use crate::analyze::hunt::{Finding, Hunt, Selection};
use crate::analyze::network::{Network, NetworkRow};
use crate::analyze::secrets::Known;
use crate::model::table::Table;
use crate::model::{EventId, Fact, Row};
use crate::output::terminal::YELLOW;
use crate::output::{self, Encoding, Written};

/// As much of an id as the page of `incidents` shows.
const SHORTEST_ID: usize = 8;

const EXAMPLES: &str = "\
Examples:
  oi-collect cite 4683f959 case.zip
  oi-collect cite 4683f959 case.zip | jq -r .command | sh";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Of a row of timeline, actions, hunt, changes or network; its first 8 digits will do
    #[arg(value_name = "EVENT_ID", value_parser = start_of_id)]
    id: String,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    owners: Owners,
    #[command(flatten)]
    writing: Writing,
}

/// Gives its second argument the rows of one table that have an id.
type Search = fn(&mut Job, &Reading, &mut (dyn FnMut(Cited) + Send)) -> anyhow::Result<()>;

pub fn run(Args { id, reading, owners, writing }: &Args) -> anyhow::Result<Exit> {
    let settings = writing.settings(reading.temp_dir.as_deref())?;
    Job::run(reading, &owners.criteria(), writing.force, |job| {
        let mut found: Vec<Cited> = Vec::new();
        for search in [in_timeline, in_hunt, in_changes, in_network] as [Search; _] {
            // The start of an id can be that of a row in a later table too.
            if found.is_empty() || id.len() < EventId::DIGITS {
                search(job, reading, &mut |cited| {
                    found.extend(cited.event_id.as_str().starts_with(id).then_some(cited));
                })?;
            }
        }
        job.progress.clear();
        let Some(first) = found.first() else {
            console::error(&format!(
                "no row of timeline, actions, hunt, changes or network has the id {id}. \
                 For a row that needs --rules, --ioc or --all-secrets, give its source_event_id"
            ));
            return Ok(Exit::NothingFound);
        };
        if let Some(other) = found.iter().find(|other| other.event_id != first.event_id) {
            let [one, other] = [first, other].map(|it| it.event_id.as_str());
            bail!("{id} is the start of both {one} and {other}");
        }
        let mut citer =
            Citer::new(job.evidence, reading.running.threads(), reading.temp_dir.clone());
        let citations: Vec<_> = found.into_iter().map(|cited| citer.cite(cited)).collect();
        if settings.encoding == Encoding::Text {
            let masker = job.masker(writing)?;
            let draw = |citation| output::fields::draw(citation, &settings, masker.as_ref());
            let page = citations.iter().map(draw).collect::<Result<Vec<_>, _>>()?.join("\n");
            let mut out = job.open(writing)?;
            out.write_all(page.as_bytes()).and_then(|()| out.flush())?;
            let rows = Written { rows: citations.len() as u64, ..Written::default() };
            job.summary.written = Some((Citation::NAME, rows));
        } else {
            let mut table = job.table::<Citation>(writing)?;
            citations.iter().try_for_each(|citation| table.write(citation))?;
            job.close(table)?;
        }
        if citations.iter().all(|citation| citation.problem.is_none()) {
            return Ok(Exit::Finished);
        }
        console::styled(YELLOW, "The record could not be cited in full; `problem` says why");
        Ok(Exit::Incomplete)
    })
}

fn in_timeline(
    job: &mut Job,
    _: &Reading,
    take: &mut (dyn FnMut(Cited) + Send),
) -> anyhow::Result<()> {
    Ok(job.read(false, |fact| {
        if let Fact::Row(row) = fact {
            cited::<Row>(row.event_id, &Attribution::of_row(&row)).into_iter().for_each(&mut *take);
        }
        Ok(())
    })?)
}

fn in_hunt(
    job: &mut Job,
    reading: &Reading,
    take: &mut (dyn FnMut(Cited) + Send),
) -> anyhow::Result<()> {
    let hunt = Hunt::built_in(Selection::default())?;
    let threads = reading.running.threads();
    let result = hunt.run(job.evidence, threads, Known::default(), |sink| job.read(true, sink))?;
    for Finding { event_id, at, scope, event, origin, .. } in result.findings {
        let cited = |event_id| Cited { event_id, row_of: Finding::NAME, at, scope, event, origin };
        event_id.map(cited).into_iter().for_each(&mut *take);
    }
    Ok(())
}

fn in_changes(
    job: &mut Job,
    reading: &Reading,
    take: &mut (dyn FnMut(Cited) + Send),
) -> anyhow::Result<()> {
    let changes = Changes {
        evidence: job.evidence,
        filter: &Filter::new(&Criteria::default())?,
        threads: reading.running.threads(),
        temp_dir: &reading.scratch_folder(),
        with_contents: false,
    };
    let note = |row: &ChangeRow| -> io::Result<()> {
        cited::<ChangeRow>(row.event_id, &row.by).into_iter().for_each(&mut *take);
        Ok(())
    };
    Ok(changes.run(|sink| job.read(true, sink), note).map(drop)?)
}

fn in_network(
    job: &mut Job,
    reading: &Reading,
    take: &mut (dyn FnMut(Cited) + Send),
) -> anyhow::Result<()> {
    let network = Network {
        evidence: job.evidence,
        filter: &Filter::new(&Criteria::default())?,
        period: Period::default(),
        all_secrets: false,
        threads: reading.running.threads(),
        temp_dir: &reading.scratch_folder(),
    };
    let note = |row: NetworkRow| -> io::Result<()> {
        cited::<NetworkRow>(row.event_id, &row.by).into_iter().for_each(&mut *take);
        Ok(())
    };
    Ok(network.run(|sink| job.read(true, sink), note).map(drop)?)
}

fn cited<T: Table>(event_id: Option<EventId>, by: &Attribution) -> Option<Cited> {
    Some(Cited {
        event_id: event_id?,
        row_of: T::NAME,
        at: by.time.map(|time| time.at),
        scope: by.scope.clone(),
        event: Some(by.event),
        origin: by.origin.clone(),
    })
}

fn start_of_id(text: &str) -> Result<String, String> {
    let id = text.trim().trim_matches('"').to_ascii_lowercase();
    let fits = (SHORTEST_ID..=EventId::DIGITS).contains(&id.len())
        && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    fits.then_some(id).ok_or(format!("expected {SHORTEST_ID} to {} hex digits", EventId::DIGITS))
}
