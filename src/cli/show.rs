//! `show`: one transcript, for reading.

use clap::builder::NonEmptyStringValueParser;

use super::exit::Exit;
use super::job::Job;
use super::{Query, console, timeline};
use crate::analyze::filter::{Criteria, Filter};
use crate::analyze::secrets::Masker;
use crate::analyze::sessions::{SessionRow, Sessions};
use crate::model::human;
use crate::model::table::Table;
use crate::output::transcript::Transcript;
use crate::output::{Format, terminal};

/// An ambiguous id lists at most this many sessions.
const CANDIDATES: usize = 20;

const EXAMPLES: &str = "\
The transcript is text, in a pipe too. With another --format, or with
--fields, it is the session's rows of the timeline.

Examples:
  oi-collect show 4be1a7c2 /mnt/image
  oi-collect show 4be1a7c2 --full --redact -o transcript.txt
  CLICOLOR_FORCE=1 oi-collect show 4be1a7c2 | less -R";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A session's id, or any unique part of it
    #[arg(value_name = "SESSION", value_parser = NonEmptyStringValueParser::new())]
    id: String,
    /// Unfold injected context, reasoning and long output
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    query: Query,
}

pub fn run(Args { id, full, query }: &Args) -> anyhow::Result<Exit> {
    let Query { reading, filters, writing } = query;
    let mut criteria = filters.criteria()?;
    let search = Criteria {
        sessions: vec![id.clone()],
        users: criteria.users.clone(),
        ..Criteria::default()
    };
    Job::run(reading, &search, writing.force, |job| {
        // Only a part of the evidence is read, so its counts would mislead.
        job.summary.omits_counts = true;
        // A first pass settles which session is meant, and gathers what its heading says.
        let found = find(job, &search, id)?;
        let masker = job.masker(writing)?;
        job.progress.clear();
        let Some(first) = found.first() else {
            console::error(&format!(
                "no session has '{id}' in its id; `oi-collect sessions` lists them"
            ));
            return Ok(Exit::NothingFound);
        };
        if found.iter().any(|other| other.header.id != first.header.id) {
            console::error(&format!("'{id}' is in the ids of {} sessions:", found.len()));
            list(&found, masker.as_deref());
            return Ok(Exit::Error);
        }
        job.sessions = vec![first.header.id.to_string()];
        criteria.only_session = job.sessions.first().cloned();
        if !writing.fields.is_empty()
            || writing.asked_format().is_some_and(|format| format != Format::Text)
        {
            return timeline::write(job, &criteria, writing);
        }
        let settings = writing.settings(reading.temp_dir.as_deref())?;
        let mut transcript = Transcript::new(
            found,
            Filter::new(&criteria)?,
            settings,
            masker,
            *full,
            job.open(writing)?,
        );
        job.read(true, |fact| transcript.fact(&fact))?;
        transcript.finish()?;
        Ok(Exit::Finished)
    })
}

/// The sessions whose id contains `id`. An exact match excludes the others.
fn find(job: &mut Job, search: &Criteria, id: &str) -> anyhow::Result<Vec<SessionRow>> {
    let (mut sessions, mut found) = (Sessions::new(search, &[])?, Vec::new());
    job.read(false, |fact| {
        sessions.fact(&fact, |session| {
            found.push(session);
            Ok(())
        })
    })?;
    if found.iter().any(|session| *session.header.id == *id) {
        found.retain(|session| *session.header.id == *id);
    }
    Ok(found)
}

fn list(sessions: &[SessionRow], masker: Option<&Masker>) {
    for session in sessions.iter().take(CANDIDATES) {
        let started = session.timestamp().map(human::time).unwrap_or_default();
        let title = session.title().cloned().unwrap_or_default();
        let title = masker.and_then(|masker| masker.mask_text(&title)).unwrap_or(title);
        let title = terminal::escape(&title.decode()).into_owned();
        console::note(&format!(
            "  {}  {started:16.16}  {}",
            session.header.id,
            terminal::cut_end(&title, 22)
        ));
    }
    if sessions.len() > CANDIDATES {
        console::note(&format!("  and {} more", sessions.len() - CANDIDATES));
    }
}
