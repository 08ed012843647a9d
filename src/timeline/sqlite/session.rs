//! Gives what the stores add to one session, in the order in which it happened.

use std::io;

use foldhash::HashSet;

use super::findings::Dossier;
use super::logged;
use super::outlet::Outlet;
use super::replay::Replay;
use super::seen::{Gist, Seen};
use super::store::Reader;
use super::tail::Tail;
use crate::model::{
    Detail, Event, Fact, Fingerprint, Launch, Name, Recovery, Row, Sink, Timestamp,
};
use crate::parse::stores::history;
use crate::timeline::ledger::likeness;
use crate::timeline::stream::{Disposition, Stream};

/// What sessions need to know of each other.
#[derive(Default)]
pub struct Earlier {
    /// The first prompts of the index, each with its thread's directory.
    first_prompts: HashSet<(Fingerprint, Option<Name>)>,
}

impl Dossier {
    pub fn started(&self, id: Option<&Name>) -> Option<Timestamp> {
        let first_row = || self.typed.iter().flatten().chain(&self.notes).find_map(Row::timestamp);
        let indexed = self.thread.as_ref().and_then(|thread| thread.session.started);
        indexed.or_else(|| Timestamp::from_uuid(id?)).or_else(first_row)
    }
}

pub fn give(
    id: Option<Name>,
    mut dossier: Dossier,
    reader: &mut Reader,
    earlier: &mut Earlier,
    stream: &mut Stream,
) -> io::Result<()> {
    let has_transcript = id.as_ref().is_some_and(|id| stream.ledger.has_transcript(id));
    let mut outlet = Outlet::new(id.as_ref(), &dossier, stream);
    let mut replay =
        Replay::new(id.as_ref(), std::mem::take(&mut dossier.projections), &mut outlet);
    if dossier.is_internal {
        outlet.stream.count(Disposition::Bookkeeping, dossier.logged.drain(..).count() as u64);
    }
    let mut logged = logged::rows(std::mem::take(&mut dossier.logged), reader, &mut outlet)?;
    let tail = id.as_ref().and_then(|id| keep_tail(id, &mut logged, outlet.stream));
    let scope = outlet.scope(None);
    let thread = dossier.thread.take();
    let record = thread.as_ref().and_then(|thread| thread.record_row(&scope));
    if let Some(thread) = &thread {
        outlet
            .stream
            .count(if has_transcript { Disposition::Duplicate } else { Disposition::Event }, 1);
        replay.assume_last_model(thread.model.clone(), reader, &mut outlet);
    }

    let Outlet { stream, .. } = &mut outlet;
    let known = stream.ledger.session(id.as_deref().unwrap_or_default());
    let mut seen = Seen::new(known);
    if !dossier.typed.is_empty() || !logged.is_empty() || record.is_some() {
        let mut others = dossier.typed.iter().flatten().chain(&logged);
        seen.add(replay.summary(reader, &scope, others.all(|row| row.event == Event::Prompt)));
    }
    let offered =
        dossier.typed.iter().map(Vec::len).sum::<usize>() + logged.len() + dossier.notes.len();
    let is_whole = !dossier.is_short && id.as_ref().is_some_and(|id| stream.ledger.is_whole(id));
    let mut rows = Vec::new();
    for typed in dossier.typed {
        let unsent = |row: Row| {
            let was_sent = tail.is_some_and(|tail| tail.holds(&row));
            if is_whole && !was_sent && row.recovered_from.is_some() {
                history::unsent(row)
            } else {
                row
            }
        };
        rows.extend(seen.news(typed).into_iter().map(unsent));
    }
    rows.extend(seen.news(logged));
    rows.extend(notes(dossier.notes, &mut seen, has_transcript));
    let copies = offered - rows.len();

    // These belong to the index's record, which has been counted.
    let mut indexed = Vec::from_iter(record);
    if let Some(thread) = &thread {
        let first = thread
            .first_prompt(&scope)
            .filter(|first| !earlier.shares(first, thread.session.launch, &seen, &dossier.parent));
        let first = first.filter(|first| !seen.resembles(&Gist::of(first)));
        indexed.extend(seen.news(first.into_iter().chain(thread.name_row(&scope)).collect()));
        earlier.first_prompts.extend(
            thread.first_fingerprint.map(|fingerprint| (fingerprint, scope.project_path.clone())),
        );
    }
    let copies = copies + replay.drop_partials_within(&[&rows[..], &indexed].concat());

    stream.count(Disposition::Duplicate, copies as u64);
    rows.sort_by_key(|row| row.timestamp().map_or(i64::MAX, Timestamp::millis));
    rows.iter().for_each(|row| stream.count(Disposition::of(row), 1));
    let (undated, opening): (Vec<_>, Vec<_>) =
        indexed.into_iter().partition(|row| row.event == Event::ThreadName);
    outlet.waiting = rows.into_iter().chain(undated).collect();
    if thread.is_some() || dossier.parent.is_some() && has_transcript {
        outlet.open(None)?;
    }
    opening.into_iter().try_for_each(|row| outlet.send(row))?;
    replay.give(reader, &mut outlet)?;
    outlet.flush(None)?;
    for (observation, origin) in dossier.observations {
        outlet.stream.fact(Fact::Observation(observation, origin))?;
    }
    outlet.stream.fact(Fact::Break)
}

impl Earlier {
    /// Whether the index's first prompt is one that a fork or a subagent has from its parent.
    ///
    /// The index does not mark a fork. A script's runs begin alike without being forks.
    fn shares(
        &self,
        first: &Row,
        launch: Option<Launch>,
        seen: &Seen,
        parent: &Option<Name>,
    ) -> bool {
        let key = (likeness(first), first.scope.project_path.clone());
        (launch != Some(Launch::Headless) || parent.is_some() || seen.has_prompts())
            && self.first_prompts.contains(&key)
    }
}

/// Of a session with an intact transcript, keeps what the log has from after its end, if anything.
fn keep_tail(id: &str, logged: &mut Vec<Row>, stream: &mut Stream) -> Option<Tail> {
    let tail = Tail::after(stream.ledger.end_of_whole(id)?);
    let known = stream.ledger.session(id)?;
    let goes_on = logged.iter().any(|row| tail.is_shown_by(row) && known.given(likeness(row)) == 0);
    let copies = logged.extract_if(.., |row| !goes_on || !tail.holds(row)).count();
    stream.count(Disposition::Duplicate, copies as u64);
    goes_on.then_some(tail)
}

/// Those of the `rows` that stand alone which no other file has given.
fn notes(rows: Vec<Row>, seen: &mut Seen, has_transcript: bool) -> Vec<Row> {
    // Log lines have been made unique already.
    let is_unique = |row: &Row| match &row.detail {
        Detail::Decision(decision) => decision.review.is_none(),
        _ => matches!(row.event, Event::DeleteRequest | Event::Sync),
    };
    let (mut news, rows): (Vec<_>, Vec<_>) = rows.into_iter().partition(is_unique);
    for file in rows.chunk_by(|one, next| one.origin.file == next.origin.file) {
        // A prompt leaves the queue when it is run.
        let was_run = |row: &Row| {
            row.event == Event::Queued
                && row.recovered_from.is_some()
                && seen.has(Fingerprint::words(Event::Prompt, row.words()))
        };
        let waiting = file.iter().filter(|row| !was_run(row)).cloned().collect();
        news.extend(seen.news(waiting));
    }
    for goal in news.iter_mut().filter(|row| row.event == Event::Goal && !has_transcript) {
        goal.recovered_from.get_or_insert(Recovery::Database);
    }
    news
}
