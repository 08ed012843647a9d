//! `show`: one transcript, for reading.

use std::panic;
use std::thread::{self, JoinHandle};

use clap::builder::NonEmptyStringValueParser;

use super::exit::Exit;
use super::filters::Filters;
use super::job::Job;
use super::reading::Reading;
use super::writing::Writing;
use super::{console, timeline};
use crate::analyze::filter::{Criteria, Filter};
use crate::analyze::hunt::{Hunt, Selection};
use crate::analyze::secrets::{Known, Masker};
use crate::analyze::sessions::{SessionRow, Sessions};
use crate::catalog::rules::Level;
use crate::model::Fact;
use crate::model::human::DisplayZone;
use crate::model::table::Table;
use crate::output::transcript::{Marks, Transcript};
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
    reading: Reading,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    writing: Writing,
}

pub fn run(Args { id, full, reading, filters, writing }: &Args) -> anyhow::Result<Exit> {
    let mut criteria = filters.criteria()?;
    let search = Criteria { sessions: vec![id.clone()], ..criteria.of_owners() };
    let is_transcript =
        writing.fields.is_empty() && writing.asked_format().is_none_or(|it| it == Format::Text);
    let zone = writing.display.zone();
    filters.warn_if_not_in(&zone);
    // Compiling the rules takes as long as the rest of this command, so it runs beside the search.
    let selection = Selection { min_level: Level::Low, ..Selection::default() };
    let loading = is_transcript.then(|| thread::Builder::new().spawn(|| Hunt::built_in(selection)));
    Job::run(reading, &search, writing.force, |job| {
        // Only a part of the evidence is read, so its counts would mislead.
        job.summary.omits_counts = true;
        let join =
            |loading: JoinHandle<_>| loading.join().unwrap_or_else(|it| panic::resume_unwind(it));
        let hunt = loading.transpose()?.map(join).transpose()?;
        // A first pass settles which session is meant, and gathers its heading and its findings.
        let (found, marks) = find(job, &search, id, hunt, reading.running.threads())?;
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
            list(&found, masker.as_deref(), &zone);
            return Ok(Exit::Error);
        }
        job.sessions = vec![first.header.id.to_string()];
        criteria.only_session = job.sessions.first().cloned();
        if !is_transcript {
            return timeline::write(job, &criteria, writing);
        }
        let settings = writing.settings(reading.temp_dir.as_deref())?;
        let mut transcript = Transcript::new(
            found,
            Filter::new(&criteria)?,
            settings,
            masker,
            *full,
            marks,
            job.open(writing)?,
        );
        job.read(true, |fact| transcript.fact(&fact))?;
        transcript.finish()?;
        Ok(Exit::Finished)
    })
}

/// The sessions whose id contains `id`, of which an exact match excludes the others. With
/// `hunt`, also the findings in them and in their families.
fn find(
    job: &mut Job,
    search: &Criteria,
    id: &str,
    hunt: Option<Hunt>,
    threads: usize,
) -> anyhow::Result<(Vec<SessionRow>, Marks)> {
    let (mut sessions, mut found) = (Sessions::new(search, &[])?, Vec::new());
    let mut note = |fact: &Fact| {
        sessions.fact(fact, |session| {
            found.push(session);
            Ok(())
        })
    };
    let findings = match hunt {
        Some(hunt) => {
            let result = hunt.run(job.evidence, threads, Known::default(), |sink| {
                job.read(true, |fact| note(&fact).and_then(|()| sink(fact)))
            });
            result?.findings
        }
        None => job.read(false, |fact| note(&fact)).map(|()| Vec::new())?,
    };
    let is_exact = |session: &SessionRow| *session.header.id == *id;
    let is_alike = |session: &SessionRow| session.header.id.eq_ignore_ascii_case(id);
    if found.iter().any(is_exact) {
        found.retain(is_exact);
    } else if found.iter().any(is_alike) {
        found.retain(is_alike);
    }
    Ok((found, Marks::new(findings)))
}

fn list(sessions: &[SessionRow], masker: Option<&Masker>, zone: &DisplayZone) {
    for session in sessions.iter().take(CANDIDATES) {
        let started = session.timestamp().map(|at| zone.time(at)).unwrap_or_default();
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
