//! What has been given so far of an account's sessions, so that other stores add only what is new.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::model::{Detail, Event, Fingerprint, Name, Row, Session, Timestamp, TurnType};
use crate::source::Source;

/// How the agent's databases begin what stands for a secret in a command.
pub const REDACTED: &str = "[REDACTED";
/// The tools whose items hold the very command that was asked for.
const PLAIN_SHELLS: [&str; 3] = ["exec_command", "shell_command", "shell"];

#[derive(Default)]
pub struct Ledger {
    sessions: HashMap<Name, Known>,
    /// By rollout id, which is the thread's id in all but the file that a revert starts.
    rollouts: HashMap<Name, RolloutFile>,
    /// Without a store that holds more than prompts, only theirs are worth keeping.
    all_marks: bool,
    /// The events of all sessions by their contents, if a store will need that.
    anywhere: Option<HashMap<Fingerprint, Count>>,
    store: u32,
}

#[derive(Default)]
pub struct Known {
    /// The first description of it.
    pub session: Option<Box<Session>>,
    /// A transcript of its own was read, and no line of it was lost.
    pub intact: bool,
    /// The time of the latest line in its transcripts.
    last_written: Option<Timestamp>,
    /// Its prompts and the person's own commands, with their times.
    pub typed: Vec<(Fingerprint, Option<Timestamp>)>,
    fingerprints: HashMap<Fingerprint, Count>,
    /// The command of each call, by the call's fingerprint. `None` where an id was used again.
    commands: HashMap<Fingerprint, Option<Fingerprint>>,
}

/// The longest transcript file of one rollout id.
pub struct RolloutFile {
    pub session_id: Name,
    pub source: Source,
    /// Once decompressed.
    pub length: u64,
    pub last_ordinal: Option<u64>,
    pub last_written: Option<Timestamp>,
    pub intact: bool,
}

/// How often an event has been given, and how often one store has told of it.
#[derive(Clone, Copy, Default)]
pub struct Count {
    given: u32,
    store: u32,
    told: u32,
}

impl Count {
    pub fn give(&mut self) {
        self.given = self.given.saturating_add(1);
    }

    /// Counts a mention by `store`, and says whether it is one more than has been given.
    pub fn tell(&mut self, store: u32) -> bool {
        self.told = if self.store == store { self.told.saturating_add(1) } else { 1 };
        self.store = store;
        self.told > self.given
    }
}

impl RolloutFile {
    /// Whether the agent has written more of it since the run began.
    pub fn has_grown(&self) -> bool {
        let size = self.source.random_access().and_then(|file| file.size());
        size.is_ok_and(|size| size > self.source.meta.size)
    }
}

impl Known {
    pub fn given(&self, fingerprint: Fingerprint) -> usize {
        self.fingerprints.get(&fingerprint).map_or(0, |count| count.given as usize)
    }

    pub fn has(&self, row: &Row) -> bool {
        self.given(likeness(row)) > 0
    }

    /// Whether the transcript says otherwise than this row, which was made from one of its lines.
    pub fn contradicts(&self, row: &Row) -> bool {
        match (&row.detail, row.event) {
            (Detail::Call(_), Event::Command) => {
                let given = self.commands.get(&Fingerprint::of(row)).copied().flatten();
                given.is_some_and(|given| given != likeness(row))
                    && !row.text.escaped().contains(REDACTED)
            }
            (_, Event::Prompt | Event::Reply) => self.given(Fingerprint::of(row)) == 0,
            _ => false,
        }
    }
}

/// As [`Fingerprint::of`], for holding against the log, which has no call ids.
pub fn likeness(row: &Row) -> Fingerprint {
    match &row.detail {
        Detail::Call(call) if row.event != Event::UserCommand => match call.line() {
            Some(command) if row.event == Event::Command => {
                Fingerprint::words(Event::Command, command)
            }
            _ if row.event == Event::FileWrite => {
                Fingerprint::of_contents(row).unwrap_or(Fingerprint::of(row))
            }
            // A tool's arguments and its item have little in common.
            _ => Fingerprint::kind(row.event),
        },
        // Its id can be that of other results too.
        Detail::Result(call, _) if row.event == Event::Command => {
            let asked = call.line().map(|line| Fingerprint::words(Event::Command, line));
            asked.map_or(Fingerprint::of(row), |asked| asked.and("result"))
        }
        _ => Fingerprint::of(row),
    }
}

impl Ledger {
    pub fn new(all_marks: bool) -> Self {
        Self { all_marks, ..Self::default() }
    }

    pub fn session(&self, id: &str) -> Option<&Known> {
        self.sessions.get(id)
    }

    pub fn rollout(&self, id: &str) -> Option<&RolloutFile> {
        self.rollouts.get(id)
    }

    pub fn has_transcript(&self, id: &str) -> bool {
        let session = self.session(id).and_then(|known| known.session.as_ref());
        session.is_some_and(|session| session.transcript.was_read())
    }

    pub fn is_whole(&self, id: &str) -> bool {
        self.session(id).is_some_and(|known| known.intact)
    }

    /// When an intact transcript ends. One that was cut back at a line's end looks intact too.
    pub fn end_of_whole(&self, id: &str) -> Option<Timestamp> {
        self.session(id).filter(|known| known.intact)?.last_written
    }

    /// Whether any session has had this event, for a row that has lost its own.
    pub fn has_anywhere(&self, row: &Row) -> bool {
        let fingerprints = [Fingerprint::of(row), likeness(row)];
        self.sessions
            .values()
            .any(|known| fingerprints.iter().any(|&fingerprint| known.given(fingerprint) > 0))
    }

    /// Another session than that of `rows`, if it has had more than half of them.
    pub fn session_with_most_of(&self, rows: &[Row]) -> Option<(Name, &Known)> {
        let own = rows.first()?.scope.session_id.as_ref();
        let fingerprints: Vec<Fingerprint> = rows.iter().map(likeness).collect();
        let shared = |known: &Known| {
            fingerprints.iter().filter(|&&fingerprint| known.given(fingerprint) > 0).count()
        };
        let others = self.sessions.iter().filter(|(id, _)| own != Some(id));
        let (id, known) = others.max_by_key(|(id, known)| (shared(known), Reverse(*id)))?;
        (2 * shared(known) > rows.len()).then(|| (id.clone(), known))
    }

    /// Starts another account of the events: what it repeats within itself happened again.
    pub fn begin_store(&mut self) {
        self.store += 1;
    }

    /// Whether the current store now tells of this event more often than it has been given.
    pub fn is_new(&mut self, row: &Row) -> bool {
        let store = self.store;
        self.count(row).tell(store)
    }

    /// Prepares for [`Ledger::is_new_anywhere`].
    pub fn keep_contents(&mut self) {
        self.anywhere.get_or_insert_default();
    }

    /// As [`Ledger::is_new`], for a prompt, reply or call from a store that records no ids.
    pub fn is_new_anywhere(&mut self, row: &Row) -> bool {
        let store = self.store;
        self.count_anywhere(row).is_none_or(|count| count.tell(store))
    }

    fn count_anywhere(&mut self, row: &Row) -> Option<&mut Count> {
        Some(self.anywhere.as_mut()?.entry(Fingerprint::of_contents(row)?).or_default())
    }

    pub(super) fn note(&mut self, row: &Row) {
        if let Some(count) = self.count_anywhere(row) {
            count.give();
        }
        let kept = match row.event {
            Event::Prompt | Event::SubagentTask | Event::AgentMessage | Event::UserCommand => true,
            Event::Context | Event::Model | Event::PermissionMode | Event::Damage => false,
            _ => self.all_marks || row.turn_type() == TurnType::System && row.event != Event::Turn,
        };
        if !kept {
            return;
        }
        let (fingerprint, all_marks) = (Fingerprint::of(row), self.all_marks);
        let known = self.known(row);
        known.fingerprints.entry(fingerprint).or_default().give();
        match (&row.detail, row.event) {
            (Detail::Call(_), Event::UserCommand) | (_, Event::Prompt | Event::SubagentTask) => {
                known.typed.push((fingerprint, row.timestamp()));
            }
            (Detail::Call(call), event) if all_marks => {
                let likeness = likeness(row);
                known.fingerprints.entry(likeness).or_default().give();
                let is_plain =
                    call.tool.as_deref().is_some_and(|tool| PLAIN_SHELLS.contains(&tool));
                if is_plain && event == Event::Command {
                    known
                        .commands
                        .entry(fingerprint)
                        .and_modify(|first| *first = None)
                        .or_insert(Some(likeness));
                }
            }
            (Detail::Result(call, _), event) => {
                // The database has the command that ran, not the one that a hook replaced.
                if call.requested_command.is_some() {
                    known.commands.insert(Fingerprint::call(call, &row.text), None);
                }
                if event == Event::Command {
                    known.fingerprints.entry(likeness(row)).or_default().give();
                }
            }
            _ => {}
        }
    }

    /// Says whether this is the first that is heard of the session.
    pub(super) fn note_session(&mut self, session: &Session) -> bool {
        let known = self.sessions.entry(session.id.clone()).or_default();
        let first = known.session.is_none();
        known.session.get_or_insert_with(|| Box::new(session.clone()));
        first
    }

    pub(super) fn note_rollout(&mut self, id: Name, file: RolloutFile) {
        let known = self.rollouts.get(&id);
        if known.is_none_or(|known| known.length < file.length) {
            // A revert's file cannot make up for damage to the one before it.
            let session = self.sessions.entry(file.session_id.clone()).or_default();
            session.last_written = session.last_written.max(file.last_written);
            session.intact = file.intact && (id == file.session_id || session.intact);
            self.rollouts.insert(id, file);
        }
    }

    fn count(&mut self, row: &Row) -> &mut Count {
        self.known(row).fingerprints.entry(Fingerprint::of(row)).or_default()
    }

    fn known(&mut self, row: &Row) -> &mut Known {
        self.sessions.entry(row.scope.session_id.clone().unwrap_or_default()).or_default()
    }
}
