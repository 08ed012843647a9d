//! `incidents`: one row per group of findings that belong together.

use std::io::Write;

use super::exit::Exit;
use super::hunt::{self, Hunting};
use super::job::Job;
use super::query::Query;
use super::summary::ByLevel;
use super::writing::Writing;
use crate::analyze::filter::Filter;
use crate::analyze::incidents::{self, Incident};
use crate::model::human::DisplayZone;
use crate::model::table::Table;
use crate::output::{self, Encoding, Written};

const EXAMPLES: &str = "\
An incident is shown whole if the filters keep any of its findings. On the
page, the margin has the start of the event_id of each sentence's row in hunt.

Examples:
  oi-collect incidents case.zip
  oi-collect incidents --since 7d --min-level high -o incidents.jsonl
  oi-collect incidents cases/ | jq -r .summary";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    query: Query,
    #[command(flatten)]
    hunting: Hunting,
}

pub fn run(Args { query, hunting }: &Args) -> anyhow::Result<Exit> {
    let criteria = query.filters.criteria()?;
    let filter = Filter::new(&criteria)?;
    let accounts = criteria.of_owners();
    let (hunt, selection) = hunting.prepare_for_incidents(&criteria)?;
    let writing = Writing { redact: false, ..query.writing.clone() };
    let settings = writing.settings(query.reading.temp_dir.as_deref())?;
    query.run(&accounts, |job| {
        let is_page = settings.encoding == Encoding::Text && writing.fields.is_empty();
        let mut output = match is_page {
            true => Output::Page(job.open(&writing)?),
            false => Output::Table(job.table::<Incident>(&writing)?.into()),
        };
        let result = hunt::result(job, &hunt, query.reading.running.threads(), |_| Ok(()))?;
        hunt::account_for(job, &hunt, &result);
        let is_text = settings.encoding == Encoding::Text;
        let zone = if is_text { settings.zone.clone() } else { DisplayZone::default() };
        let stories = incidents::of(&result, &filter, &selection, &zone);
        let mut all: Vec<_> = stories.into_iter().map(|story| story.incident).collect();
        let baseline = job.baseline();
        all.retain(|incident| baseline.admits(incident));
        let verdict = hunting.verdict(all.first().map(|incident| incident.level));
        account_for(job, all.iter());
        if settings.sort {
            all.sort_by_key(|incident| (incident.first.is_none(), incident.first));
        }
        let written = match output {
            Output::Page(ref mut out) => {
                let rows = Written { rows: all.len() as u64, ..Written::default() };
                job.summary.written = Some((Incident::NAME, rows));
                let draw =
                    |it| out.write_all(&output::incidents::draw(it, &settings, &result.masker));
                all.iter().try_for_each(draw).and_then(|()| out.flush())
            }
            Output::Table(mut table) => {
                table.encoder.mask_with(&result.masker);
                all.iter().try_for_each(|it| table.write(it)).and_then(|()| job.close(*table))
            }
        };
        hunt::conclude(written, verdict)
    })
}

/// Adds the incidents that are reported to the summary.
pub fn account_for<'a>(job: &mut Job, incidents: impl Iterator<Item = &'a Incident>) {
    let levels = ByLevel::of(incidents.map(|incident| incident.level));
    job.summary.lines.push(levels.line("incident"));
    job.summary.incidents = Some(levels);
}

enum Output {
    Page(Box<dyn Write>),
    Table(Box<output::Writer<Incident>>),
}
