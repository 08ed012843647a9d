//! What is known of one account's sessions, and which of them were asked for.

use std::ops::RangeInclusive;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt, HashSet};

use super::history;
use crate::discover::{Account, UnreadTranscripts};
use crate::model::{
    CallNumber, Detail, Event, EventId, EventKey, Fingerprint, IdSeeds, Name, PushSparing, Row,
    Session, SourceFile, Timestamp, TurnType, human,
};
use crate::source::Source;

/// How far back the first result is looked for that a late one completes.
const LATE_RESULT_REACH: usize = 4096;
/// Real transcripts have an event in about every 3 KB. Too much room costs less than too little.
const BYTES_PER_EVENT: u64 = 2 << 10;
const MAX_EXPECTED_EVENTS: u64 = 4 << 20;

pub struct Sessions<'a> {
    /// Rows that name no session are under the empty id.
    states: HashMap<Name, Box<SessionState>>,
    /// The session of each file that a revert started. Any other file has its session's id.
    reverts: HashMap<Name, Name>,
    /// Parts of the ids that were asked for. If there are none, all sessions are.
    wanted: &'a [String],
    pub unread: Arc<UnreadTranscripts>,
    /// Where in its session's keys each call is that may yet get an item.
    open_calls: HashMap<CallNumber, usize>,
    /// The sessions that have had rows since the last [`Sessions::shrink`].
    active: Vec<Name>,
    /// A source will follow that can hold any event.
    pub keeps_all_keys: bool,
    owner: [Option<Name>; 2],
    id_seeds: &'a IdSeeds,
}

/// The sessions that a worker has read, on their way to the account's.
pub struct Detached {
    states: HashMap<Name, Box<SessionState>>,
    reverts: HashMap<Name, Name>,
}

#[derive(Default)]
pub struct SessionState {
    /// The first description of it.
    pub header: Option<Box<Session>>,
    /// A transcript of its own was read, and no line of it is known to be lost.
    pub is_intact: bool,
    /// The time of the latest line in its transcripts.
    pub last_written: Option<Timestamp>,
    pub files: Vec<TranscriptFile>,
    /// The events that have been emitted, less those that no later source can hold.
    pub keys: Vec<EventKey>,
    /// What [`history::unprompted`] gave for the keys that were dropped.
    pub unprompted: Vec<RangeInclusive<i64>>,
    id_seed: Option<Fingerprint>,
    /// How often each identity has been emitted. It can be counted again from `keys`.
    occurrences: Option<Box<HashMap<Fingerprint, u32>>>,
}

pub struct TranscriptFile {
    pub rollout: Name,
    /// Its place among the account's homes.
    pub home: usize,
    pub file: Arc<SourceFile>,
    pub source: Source,
    /// Once decompressed.
    pub length: u64,
    pub last_ordinal: Option<u64>,
    pub last_written: Option<Timestamp>,
}

impl<'a> Sessions<'a> {
    pub fn of(account: &Account, wanted: &'a [String], id_seeds: &'a IdSeeds) -> Self {
        let owner = [account.host.clone(), account.user.clone()];
        Self { unread: UnreadTranscripts::of(account).into(), ..Self::new(owner, wanted, id_seeds) }
    }

    /// `owner` is the host and the user.
    pub fn new(owner: [Option<Name>; 2], wanted: &'a [String], id_seeds: &'a IdSeeds) -> Self {
        Self {
            states: HashMap::default(),
            reverts: HashMap::default(),
            wanted,
            unread: Arc::default(),
            open_calls: HashMap::default(),
            active: Vec::new(),
            keeps_all_keys: false,
            owner,
            id_seeds,
        }
    }

    /// For the same account and the same selection, with no session yet.
    pub fn blank(&self) -> Self {
        Self {
            unread: self.unread.clone(),
            keeps_all_keys: self.keeps_all_keys,
            ..Self::new(self.owner.clone(), self.wanted, self.id_seeds)
        }
    }

    /// To be called after [`Sessions::shrink`].
    pub fn detach(self) -> Detached {
        Detached { states: self.states, reverts: self.reverts }
    }

    pub fn has_any_of(&self, other: &Detached) -> bool {
        other.states.keys().any(|id| self.states.contains_key(id))
    }

    pub fn absorb(&mut self, other: Detached) {
        self.states.extend(other.states);
        self.reverts.extend(other.reverts);
    }

    /// The seeds from which its events' ids were made.
    pub fn used_id_seeds(&self) -> Vec<Fingerprint> {
        self.states.values().filter_map(|state| state.id_seed).collect()
    }

    /// Whether the session was asked for, or was read because it is related to one that was.
    pub fn is_selected(&self, id: &str) -> bool {
        self.wanted.is_empty()
            || self.wanted.iter().any(|part| human::id_contains(id, part))
            || self.has_transcript(id)
    }

    pub fn get(&self, id: &str) -> Option<&SessionState> {
        self.states.get(id).map(Box::as_ref)
    }

    pub fn header(&self, id: &str) -> Option<&Session> {
        self.get(id)?.header.as_deref()
    }

    pub fn keys(&self, id: Option<&Name>) -> &[EventKey] {
        self.get(id.map_or("", |id| id)).map_or(&[], |state| &state.keys)
    }

    pub fn all(&self) -> impl Iterator<Item = (&Name, &SessionState)> {
        self.states.iter().map(|(id, state)| (id, &**state))
    }

    pub fn has_transcript(&self, id: &str) -> bool {
        self.header(id).is_some_and(|header| header.transcript.was_read())
    }

    /// The session whose transcript has this rollout id.
    pub fn of_rollout<'s>(&'s self, rollout: &str) -> Option<(&'s Name, &'s SessionState)> {
        let id = self.reverts.get(rollout).map_or(rollout, |id| id);
        let (id, state) = self.states.get_key_value(id)?;
        (!state.files.is_empty()).then_some((id, state))
    }

    /// Its parent or the session that it forks, then that one's, and so on.
    pub fn ancestors<'s>(&'s self, id: &'s Name) -> impl Iterator<Item = &'s Name> {
        let mut met = HashSet::default();
        let line = std::iter::successors(Some(id), |id| self.header(id)?.ancestor());
        line.take_while(move |&id| met.insert(id)).skip(1)
    }

    /// Says whether this is the first description of the session.
    pub fn add_header(&mut self, header: &Session) -> bool {
        let state = self.states.entry(header.id.clone()).or_default();
        let is_first = state.header.is_none();
        state.header.get_or_insert_with(|| Box::new(header.clone()));
        is_first
    }

    pub fn add_file(&mut self, id: &Name, file: TranscriptFile, is_intact: bool) {
        if file.rollout != *id {
            self.reverts.insert(file.rollout.clone(), id.clone());
        }
        let state = self.states.entry(id.clone()).or_default();
        if state.files.iter().all(|other| other.rollout != file.rollout) {
            // A revert's file cannot make up for damage to the one before it.
            state.is_intact = is_intact && (file.rollout == *id || state.is_intact);
        }
        state.last_written = state.last_written.max(file.last_written);
        state.files.push_sparing(file);
    }

    /// Makes room for the events of a transcript of this size. Growing by steps would copy them.
    pub fn expect_file(&mut self, id: &Name, stored_bytes: u64) {
        let events = (stored_bytes / BYTES_PER_EVENT).min(MAX_EXPECTED_EVENTS);
        self.states.entry(id.clone()).or_default().keys.reserve(events as usize);
    }

    /// Adds an event that is being emitted, and gives its id.
    pub fn add_event(&mut self, row: &Row) -> EventId {
        let (id, key) = (row.scope.session_id.clone().unwrap_or_default(), EventKey::of(row));
        let state = self.states.entry(id.clone()).or_default();
        let seed = *state.id_seed.get_or_insert_with(|| self.id_seeds.seed(&id, &self.owner));
        let occurrences = state.occurrences.get_or_insert_with(|| {
            self.active.push(id);
            let mut counts = HashMap::with_capacity(state.keys.capacity().min(1 << 12));
            state.keys.iter().for_each(|key| *counts.entry(key.identity()).or_default() += 1);
            Box::new(counts)
        });
        let identity = key.identity();
        let earlier = occurrences.entry(identity).or_default();
        let event_id = EventId::new(seed, identity, *earlier);
        *earlier = earlier.saturating_add(1);
        match &row.detail {
            Detail::Call(call) => _ = self.open_calls.insert(call.number, state.keys.len()),
            // A transcript has the item of a call together with the result, or even later.
            Detail::Result(call, status) if status.call_item.is_some() => {
                let at = self.open_calls.remove(&call.number);
                if let Some(called) = at.and_then(|at| state.keys.get_mut(at)) {
                    called.forms.item = status.call_item;
                }
                if row.event == Event::LateResult {
                    state.complete_result(EventKey::of(&Row { event: call.event, ..row.clone() }));
                }
            }
            _ => {}
        }
        state.keys.push(key);
        event_id
    }

    /// Frees what is not needed of the sessions that have just been emitted. Of their turns, only
    /// the events that a later source `can_hold` are kept.
    pub fn shrink(&mut self, can_hold: impl Fn(&EventKey) -> bool) {
        self.open_calls.clear();
        let is_kept =
            |key: &EventKey| self.keeps_all_keys || can_hold(key) || can_be_outside_turns(key);
        for id in self.active.drain(..) {
            let Some(state) = self.states.get_mut(&id) else { continue };
            state.occurrences = None;
            if !state.keys.iter().all(is_kept) {
                state.unprompted.extend(history::unprompted(&state.keys));
                state.keys.retain(is_kept);
            }
            state.keys.shrink_to_fit();
        }
    }
}

impl SessionState {
    /// Whether the files that the agent would read in `home` end before `at`, and a copy does not.
    pub fn ends_early_in(&self, home: usize, at: Option<Timestamp>) -> bool {
        let own = || self.files.iter().filter(|file| file.home == home);
        let first_copies = own().filter_map(|file| own().find(|it| it.rollout == file.rollout));
        let end = first_copies.filter_map(|file| file.last_written).max();
        let is_before = end.zip(at).is_some_and(|(end, at)| end.millis() + 1000 < at.millis());
        is_before && at <= self.last_written
    }

    /// For a command that outlived its first result, a database has only the final one.
    fn complete_result(&mut self, late: EventKey) {
        let mut recent = self.keys.iter_mut().rev().take(LATE_RESULT_REACH);
        if let Some(first) = recent.find(|key| (key.id, key.content) == (late.id, late.content)) {
            first.forms.item = late.forms.item;
            first.exit_code = late.exit_code;
        }
    }
}

/// Whether the history, the index of sessions or a small file can hold such an event.
fn can_be_outside_turns(key: &EventKey) -> bool {
    use Event::{Compaction, Context, LateResult, Model, PermissionMode, SessionStart, Turn};
    match key.kind {
        TurnType::User => true,
        TurnType::System => !matches!(
            key.event,
            Compaction | Context | LateResult | Model | PermissionMode | SessionStart | Turn
        ),
        _ => key.event == Event::UserCommand,
    }
}
