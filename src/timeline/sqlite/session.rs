//! Compares what the stores hold of one session, and emits the rest in the order of the session.

use std::cell::LazyCell;
use std::io;

use foldhash::HashSet;

use super::logs;
use super::projection::Projection;
use super::records::SessionRecords;
use super::store::Reader;
use super::typed::{Judged, explain_expansions, mark_unsent};
use super::writer::SessionWriter;
use crate::model::{
    Event, EventKey, Fact, Fingerprint, Launch, Name, Observation, Recovery, Row, Scope, Sink,
    Timestamp, TurnType,
};
use crate::parse::stores::threads::Thread;
use crate::timeline::dedup::{self, EventIndex, Verdict};
use crate::timeline::driver::Driver;
use crate::timeline::stats::Disposition;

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
    let mut writer = SessionWriter::new(id.as_ref(), &records, driver);
    let mut projection = Projection::new(id.as_ref(), std::mem::take(&mut records.projections));
    if records.is_internal {
        writer.driver.count(Disposition::Bookkeeping, records.logged.drain(..).count() as u64);
    }
    let log = logs::read(&name, std::mem::take(&mut records.logged), reader, &mut writer)?;
    let thread = records.thread.as_deref();
    if let Some(model) = thread.and_then(|thread| thread.model.clone()).filter(|_| !has_transcript)
    {
        // The index names only the model that was used last.
        let turn_id = projection.last_turn(reader);
        writer.learn(&Scope { turn_id, model: Some(model), ..Scope::default() });
    }

    // After the projection, in order of trust.
    let mut sources: Vec<Vec<Row>> = by_file(std::mem::take(&mut records.typed));
    let first_log = sources.len();
    sources.extend(log.stores);
    sources.extend(by_file(std::mem::take(&mut records.notes)));
    let emitted = writer.driver.sessions.keys(id.as_ref());
    let is_fork = !writer.driver.sessions.ancestors(&name).is_empty();
    sources.extend(thread.map(|thread| {
        let has_prompts = !projection.stores().is_empty() || !sources.is_empty();
        let is_shared =
            shares_first_prompt(thread, first_prompts, has_prompts || records.parent.is_some());
        thread.rows(&writer.scope(None), if has_transcript { !is_fork } else { !is_shared })
    }));

    let stores = projection.stores();
    let is_turn = |row: &Row| !matches!(row.turn_type(), TurnType::User | TurnType::System);
    let only_prompts =
        emitted.is_empty() && stores.len() == 1 && !sources.iter().flatten().any(is_turn);
    projection.load_keys(&name, only_prompts, reader);
    let twins = projection.drop_migrated_twins();
    let keys_of = |(number, rows): (usize, &Vec<Row>)| {
        let inherited =
            number.checked_sub(first_log).and_then(|log_number| log.inherited.get(log_number));
        let key = |(at, row)| {
            EventKey::of(row).inherited_if(inherited.is_some_and(|it| it.contains(&at)))
        };
        rows.iter().enumerate().map(key).collect()
    };
    let projected = stores.iter().map(|&store| projection.keys_in(store));
    let keys: Vec<Vec<_>> = projected.chain(sources.iter().enumerate().map(keys_of)).collect();
    let mut index = EventIndex::new(emitted.iter().copied());
    let mut inherited = EventIndex::new([]);
    if keys.iter().flatten().any(|key| key.may_be_inherited) {
        let sessions = &writer.driver.sessions;
        inherited.extend(
            sessions.ancestors(&name).iter().flat_map(|it| sessions.keys(Some(it))).copied(),
        );
    }
    let mut verdicts = dedup::compare_sources(&mut index, &mut inherited, &keys);

    let others = verdicts.split_off(stores.len());
    let mut judged: Vec<Judged> =
        sources.into_iter().flatten().zip(others.into_iter().flatten()).collect();
    let is_short = |(it, _): &(Observation, _)| matches!(it, Observation::TranscriptShort { .. });
    if let Some(state) = writer.driver.sessions.get(&name).filter(|_| has_transcript) {
        explain_expansions(&mut judged, state);
        if state.is_intact && !records.observations.iter().any(is_short) {
            mark_unsent(&mut judged, state, index.keys());
        }
    }
    settle_notes(&mut judged, index.keys(), has_transcript);

    writer.driver.count(Disposition::Duplicate, twins);
    let mut rows = Vec::new();
    let is_one_record = |(one, _): &Judged, (next, _): &Judged| one.origin.is_at(&next.origin);
    for record in judged.chunk_by(is_one_record) {
        rows.extend(writer.driver.admit(record.iter().cloned()));
    }
    let of_index = |row: &mut Row| thread.is_some_and(|it| it.found.origin.is_at(&row.origin));
    let opening: Vec<_> =
        rows.extract_if(.., |row| of_index(row) && row.event != Event::ThreadName).collect();
    rows.sort_by_key(|row| row.timestamp().map_or(i64::MAX, Timestamp::millis));
    writer.waiting = rows.into();
    if let Some(thread) = thread {
        writer.driver.count(
            Disposition::Bookkeeping,
            u64::from(!judged.iter().any(|(row, _)| thread.found.origin.is_at(&row.origin))),
        );
    }
    if thread.is_some() || records.parent.is_some() && has_transcript {
        writer.open(None)?;
    }
    opening.into_iter().try_for_each(|row| writer.send(row))?;
    projection.emit(verdicts, reader, &mut writer)?;
    writer.flush(None)?;
    for (observation, origin) in records.observations {
        writer.driver.fact(Fact::Observation(observation, origin))?;
    }
    writer.driver.fact(Fact::Break)
}

/// Each file is a source of its own.
fn by_file(rows: Vec<Row>) -> Vec<Vec<Row>> {
    // A database and its WAL are one source.
    let is_one = |one: &Row, next: &Row| {
        let [one, next] = [one, next].map(|row| row.origin.file.path.trim_end_matches("-wal"));
        one == next
    };
    rows.chunk_by(is_one).map(<[Row]>::to_vec).collect()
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

fn settle_notes(judged: &mut [Judged], keys: &[EventKey], has_transcript: bool) {
    let prompts = LazyCell::new(|| keys.iter().map(|key| key.content).collect::<HashSet<_>>());
    for (row, verdict) in judged {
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
