//! Compares what the stores hold of one session, and emits the rest in the order of the session.

use std::cell::LazyCell;
use std::io;
use std::mem::take;

use foldhash::HashSet;

use super::logs;
use super::projection::Projection;
use super::records::{SessionRecords, Source};
use super::typed::{self, Compared};
use super::writer::SessionWriter;
use crate::model::{
    Disposition, Event, EventKey, Fact, Fingerprint, Launch, Name, Observation, Recovery, Row,
    Scope, Sink, Timestamp, TurnType,
};
use crate::parse::stores::store::Reader;
use crate::parse::stores::threads::Thread;
use crate::timeline::dedup::{self, EventIndex, Verdict};
use crate::timeline::driver::Driver;

/// The first prompts in the index of threads so far, each with its session's directory.
pub type FirstPrompts = HashSet<(Fingerprint, Option<Name>)>;

pub fn emit(
    id: Option<Name>,
    mut records: SessionRecords,
    reader: &mut Reader,
    first_prompts: &mut FirstPrompts,
    driver: &mut Driver,
) -> io::Result<()> {
    let name = id.clone().unwrap_or_default();
    let has_transcript = driver.sessions.has_transcript(&name);
    let has_header = has_transcript || driver.is_raw;
    let has_ancestor = has_header && driver.sessions.ancestors(&name).next().is_some();
    let mut writer = SessionWriter::new(id.as_ref(), &records, driver);
    if records.is_internal {
        writer.driver.count(Disposition::Bookkeeping, take(&mut records.logged).len() as u64);
    }

    // The sources, in order of trust.
    let mut projection = Projection::new(id.as_ref(), take(&mut records.projections));
    let mut sources: Vec<Source> = Source::by_file(&records.typed).collect();
    sources.extend(logs::read(&name, take(&mut records.logged), reader, &mut writer)?);
    sources.extend(Source::by_file(&records.notes));
    let stores = projection.stores();
    if let Some(thread) = &records.thread {
        let has_others = !stores.is_empty() || !sources.is_empty() || records.parent.is_some();
        let is_shared = shares_first_prompt(thread, first_prompts, has_others);
        let is_inherited = has_ancestor || !has_transcript && is_shared;
        let mut source = Source::new(thread.rows(&writer.scope(None), !is_inherited));
        // The index can shorten the first prompt.
        source.keys.iter_mut().for_each(|key| key.is_partial |= key.event == Event::Prompt);
        writer.driver.count(Disposition::Bookkeeping, source.rows.is_empty().into());
        sources.push(source);
        if !has_transcript {
            // The index names only the model that was used last.
            let turn_id = projection.last_turn(reader);
            writer.learn(&Scope { turn_id, model: thread.model.clone(), ..Scope::default() });
        }
    }

    let sessions = &writer.driver.sessions;
    let mut index = EventIndex::new(sessions.keys(id.as_ref()).iter().copied());
    let has_turns = |source: &Source| {
        source.keys.iter().any(|key| !matches!(key.kind, TurnType::User | TurnType::System))
    };
    let only_prompts =
        index.keys().is_empty() && stores.len() == 1 && !sources.iter().any(has_turns);
    projection.load_keys(&name, only_prompts, reader);
    let twins = projection.drop_migrated_twins();
    let mut keys: Vec<_> = stores.iter().map(|&store| projection.keys_in(store)).collect();
    keys.extend(sources.iter_mut().map(|source| take(&mut source.keys)));
    let mut inherited = EventIndex::new([]);
    if keys.iter().flatten().any(|key| key.may_be_inherited) {
        inherited.extend(sessions.ancestors(&name).flat_map(|id| sessions.keys(Some(id))).copied());
    }
    let mut verdicts = dedup::compare_sources(&mut index, &mut inherited, &keys);
    if writer.driver.is_raw && !has_transcript {
        // Where both sides have gaps, two events in one place need not be versions of one.
        for (key, verdict) in keys.iter().flatten().zip(verdicts.iter_mut().flatten()) {
            if matches!(verdict, Verdict::Conflict(first) if key.id.is_none() || key.id != first.id)
            {
                *verdict = Verdict::New;
            }
        }
    }

    let rows = sources.into_iter().flat_map(|source| source.rows);
    let mut compared: Vec<Compared> = rows.zip(verdicts.drain(stores.len()..).flatten()).collect();
    let is_short = |(it, _): &(Observation, _)| matches!(it, Observation::TranscriptShort { .. });
    if let (Some(state), true) = (sessions.get(&name), has_transcript) {
        typed::explain_expansions(&mut compared, state);
        if state.is_intact && !records.observations.iter().any(is_short) {
            typed::mark_unsent(&mut compared, state, index.keys());
        }
    }
    adjust_queue_and_goals(&mut compared, index.keys(), has_transcript);

    writer.driver.count(Disposition::Duplicate, twins);
    let by_record = compared.chunk_by(|(one, _), (next, _)| one.origin.is_at(&next.origin));
    let mut rows: Vec<Row> =
        by_record.flat_map(|it| writer.driver.admit(it.iter().cloned())).collect();
    let of_index =
        |row: &Row| records.thread.as_ref().is_some_and(|it| it.found.origin.is_at(&row.origin));
    if records.thread.is_some() || records.parent.is_some() && has_transcript {
        writer.open(None)?;
    }
    rows.extract_if(.., |row| of_index(row) && row.event != Event::ThreadName)
        .try_for_each(|row| writer.send(row))?;
    rows.sort_by_key(|row| row.timestamp().map_or(i64::MAX, Timestamp::millis));
    writer.waiting = rows.into();
    projection.emit(verdicts, reader, &mut writer)?;
    writer.flush(None)?;
    for (observation, origin) in records.observations {
        writer.driver.fact(Fact::Observation(observation, origin))?;
    }
    writer.driver.fact(Fact::Break)
}

/// Whether the index's first prompt is one that a fork or a subagent has from its parent.
///
/// The index does not mark a fork. A script's runs begin alike without being forks, and have no
/// other prompts.
fn shares_first_prompt(
    thread: &Thread,
    earlier: &mut FirstPrompts,
    has_other_records: bool,
) -> bool {
    let Some(first) = thread.first_fingerprint() else { return false };
    let is_repeat = !earlier.insert((first, thread.session.project_path.clone()));
    is_repeat && (thread.session.launch != Some(Launch::Headless) || has_other_records)
}

fn adjust_queue_and_goals(compared: &mut [Compared], keys: &[EventKey], has_transcript: bool) {
    let prompts = LazyCell::new(|| keys.iter().map(|key| key.content).collect::<HashSet<_>>());
    for (row, verdict) in compared {
        // A prompt leaves the queue when it is run, and stays in the free space.
        let was_run = || prompts.contains(&Fingerprint::words(Event::Prompt, row.words()));
        if row.event == Event::Queued && row.recovered_from.is_some() && was_run() {
            *verdict = Verdict::Duplicate;
        }
        if row.event == Event::Goal && !has_transcript && row.origin.offset.is_none() {
            row.recovered_from.get_or_insert(Recovery::Database);
        }
    }
}
