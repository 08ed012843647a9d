//! Tells a fork's own events from those that it copied, and finds whose the copied ones are.

use std::sync::Arc;

use foldhash::HashMap;
use smallvec::{SmallVec, smallvec};

use crate::model::{
    Event, Fingerprint, Name, Recovery, Row, Scope, Text, Time, TimeSource, Timestamp,
};
use crate::parse::rollout::{Entry, Header, Kind};

/// A fork writes its copy in one burst. A longer pause between two lines is not part of it.
const BURST_MILLIS: i64 = 2000;

/// The events in a family's files so far, by which a fork's copy of them is known.
#[derive(Default)]
pub struct FamilyEvents {
    fingerprints: HashMap<Fingerprint, Count>,
    /// The thread that did each turn, and the file that first had it.
    turns: HashMap<Name, (Name, u32)>,
    file: u32,
}

/// How often an event has been emitted, and how often the file in hand has had it.
#[derive(Clone, Copy, Default)]
struct Count {
    emitted: u32,
    file: u32,
    in_file: u32,
}

/// One file's way through what it inherited.
pub struct Lineage {
    header: Header,
    /// The headers that it copied, the nearest first. A lost one has only its id and start time.
    ancestors: Vec<Header>,
    /// Nothing so far is certainly its own.
    copying: bool,
    /// The turn in hand is known to be inherited.
    inherited_turn: bool,
    turn: Option<Name>,
    last_written: Option<Timestamp>,
    paused: bool,
    pub relations: Relations,
}

#[derive(Clone, Copy)]
pub struct Relations {
    /// A file of its parent has been read, and was not empty.
    pub has_parent: bool,
    /// Another copy of this same file has been read.
    pub is_replica: bool,
    /// A file yet to be read can repeat this one.
    pub is_source: bool,
}

pub enum Provenance {
    /// A copy of what an earlier file of the family has.
    Duplicate,
    Kept {
        is_inherited: bool,
    },
}

impl FamilyEvents {
    pub fn next_file(&mut self) {
        self.file += 1;
    }

    /// Whether an earlier file had the entry's turn, or it has none that can be told apart.
    fn may_know_turn(&self, turn: Option<&Name>) -> bool {
        let unique = turn.filter(|id| id.len() == 36 && !self.turns.is_empty());
        unique.is_none_or(|id| self.earlier_owner(id).is_some())
    }

    fn earlier_owner(&self, turn: &Name) -> Option<&Name> {
        self.turns.get(turn).filter(|(_, file)| *file < self.file).map(|(owner, _)| owner)
    }

    /// Counts an occurrence in this file, and says whether the family has emitted as many.
    fn repeats(&mut self, fingerprints: &[Fingerprint]) -> bool {
        let mut repeats = None;
        for &fingerprint in fingerprints {
            let count = self.fingerprints.entry(fingerprint).or_default();
            count.in_file =
                if count.file == self.file { count.in_file.saturating_add(1) } else { 1 };
            count.file = self.file;
            repeats.get_or_insert(count.in_file <= count.emitted);
        }
        repeats == Some(true)
    }

    /// As [`FamilyEvents::repeats`], within a message's own turn, if it and all like it have one.
    fn repeats_in_turn(&mut self, fingerprints: &[Fingerprint], scope: &Scope) -> bool {
        let is_turnless =
            |fingerprint: &Fingerprint| self.fingerprints.contains_key(&fingerprint.and(""));
        let turn = unique_turn(scope);
        if turn.is_empty() || fingerprints.iter().any(is_turnless) {
            return true;
        }
        self.repeats(
            &fingerprints.iter().map(|fingerprint| fingerprint.and(turn)).collect::<Vec<_>>(),
        )
    }

    fn add(&mut self, entry: &Entry) {
        let scope = &entry.row.scope;
        for fingerprint in fingerprints(entry) {
            let in_turn = is_message(&entry.row).then(|| fingerprint.and(unique_turn(scope)));
            for fingerprint in in_turn.into_iter().chain([fingerprint]) {
                let count = self.fingerprints.entry(fingerprint).or_default();
                count.emitted = count.emitted.saturating_add(1);
            }
        }
        if let (Some(turn), Some(owner)) = (&scope.turn_id, &scope.session_id)
            && !self.turns.contains_key(turn)
        {
            self.turns.insert(turn.clone(), (owner.clone(), self.file));
        }
    }
}

impl Lineage {
    pub fn new(header: Header, relations: Relations) -> Self {
        Self {
            copying: header.copies_ancestor() || header.own_from.is_some(),
            last_written: None,
            header,
            ancestors: Vec::new(),
            inherited_turn: false,
            turn: None,
            paused: false,
            relations,
        }
    }

    /// Another thread's header opens a copy of that thread.
    pub fn ancestor(&mut self, header: &Header, entry: &Entry) {
        self.copying = true;
        self.last_written = entry.written;
        if self.ancestors.is_empty() {
            self.ancestors.extend(forked_thread(&self.header));
        }
        // The real header replaces the stand-in that the header before it left.
        self.ancestors.pop_if(|expected| expected.id == header.id);
        self.ancestors.push(header.clone());
        self.ancestors.extend(forked_thread(header));
    }

    /// Whether the entry is the file's own. An inherited one that no other file has is moved to the
    /// session that did it, at the best time that is left.
    pub fn attribute(&mut self, entry: &mut Entry, events: &mut FamilyEvents) -> Provenance {
        self.follow(entry, events);
        let Relations { has_parent, is_replica, .. } = self.relations;
        let opening = matches!(entry.kind, Kind::Usage { opening: true, .. });
        // Token counts are no rows, so the index of events does not have them.
        if self.copying || opening || is_replica && matches!(entry.kind, Kind::Usage { .. }) {
            let fingerprints = fingerprints(entry);
            // With the parent gone, a sibling's own words must not pass for the parent's same words.
            let goes_by_turn = !has_parent && is_message(&entry.row);
            let in_turn = !goes_by_turn || events.repeats_in_turn(&fingerprints, &entry.row.scope);
            if events.repeats(&fingerprints)
                && in_turn
                && (opening || events.may_know_turn(entry.row.scope.turn_id.as_ref()))
            {
                return Provenance::Duplicate;
            }
        }
        // What a fork adds to its copy, such as a note that it is one, is its own.
        let added = matches!(entry.kind, Kind::Settings) || entry.row.event == Event::Context;
        let in_turn = self.inherited_turn
            && (entry.row.scope.turn_id.is_some() || self.header.own_from.is_some());
        let inherited = self.copying
            && match has_parent {
                true => in_turn && !(added && events.may_know_turn(self.turn.as_ref())),
                false => {
                    in_turn || !self.paused && (!self.ancestors.is_empty() || self.inherited_turn)
                }
            };
        if inherited {
            self.hand_over(entry, events, Recovery::Fork);
        } else if !added && !self.inherited_turn {
            self.copying = false;
        }
        Provenance::Kept { is_inherited: inherited }
    }

    /// Notes an entry that is emitted, if this file or a later one can repeat it.
    pub fn remember(&self, entry: &Entry, is_inherited: bool, events: &mut FamilyEvents) {
        let is_opening = matches!(entry.kind, Kind::Usage { opening: true, .. });
        if self.relations.is_source || self.relations.is_replica || is_inherited || is_opening {
            events.add(entry);
        }
    }

    /// Marks a prompt that only a compaction holds, which can be older than this thread.
    pub fn recover_compacted(&self, entry: &mut Entry, events: &FamilyEvents) {
        let made = entry.created.or(entry.turn_started);
        let older = made.zip(self.header.started).is_some_and(|(made, started)| made < started);
        if self.copying || older && self.header.ancestor().is_some() {
            self.hand_over(entry, events, Recovery::Compaction);
        } else {
            recover(entry, Recovery::Compaction);
        }
    }

    /// Decides, as each turn begins, whether the copy goes on.
    fn follow(&mut self, entry: &Entry, events: &FamilyEvents) {
        let turn = entry.row.scope.turn_id.as_ref();
        let is_new_turn = turn.is_some() && turn != self.turn.as_ref();
        if is_new_turn {
            self.turn = turn.cloned();
        }
        if let (Some(own_from), Some(ordinal)) = (self.header.own_from, entry.ordinal) {
            self.copying = ordinal < own_from;
            self.inherited_turn = self.copying;
            return;
        }
        if let Some(turn) = turn.filter(|_| is_new_turn) {
            let owner = events.earlier_owner(turn).filter(|_| turn.len() == 36 || self.copying);
            let inherited = match owner {
                Some(owner) => Some(*owner != self.header.id),
                None if self.copying || self.may_open_copy() => self.predates_header(turn, entry),
                None => None,
            };
            self.copying = inherited.unwrap_or(self.copying);
            self.inherited_turn = inherited == Some(true);
        }
        let pause = self
            .last_written
            .or(self.header.started.filter(|_| self.ancestors.is_empty()))
            .zip(entry.written);
        self.paused |= self.last_written.is_some()
            && pause.is_some_and(|(before, now)| now.millis() - before.millis() > BURST_MILLIS);
        self.last_written = entry.written.or(self.last_written);
        if self.paused && !self.inherited_turn {
            self.copying = false;
        }
    }

    /// A subagent's copy can come without its parent's header.
    fn may_open_copy(&self) -> bool {
        self.header.parent.is_some() && self.header.base.is_none() && !self.paused
    }

    fn predates_header(&self, turn: &str, entry: &Entry) -> Option<bool> {
        let started = self.header.started?.millis();
        // A line that predates the header too was written by a clock that went back.
        if entry.written.is_some_and(|written| written.millis() < started) {
            return None;
        }
        let to_the_second = || Some(entry.turn_started?.millis() + 999);
        Some(Timestamp::from_uuid(turn).map(Timestamp::millis).or_else(to_the_second)? < started)
    }

    fn hand_over(&self, entry: &mut Entry, events: &FamilyEvents, recovery: Recovery) {
        let made = entry.turn_started.or(entry.created);
        let running = |header: &&Header| made.is_none() || header.started <= made;
        let header = self.ancestors.iter().find(running).or(self.ancestors.last());
        let scope = &entry.row.scope;
        let known =
            scope.turn_id.as_ref().and_then(|turn| events.turns.get(turn)).map(|(owner, _)| owner);
        let owner = known.or(header.map(|header| &header.id)).or(self.header.ancestor());
        entry.row.scope = Arc::new(Scope {
            session_id: owner.or(scope.session_id.as_ref()).cloned(),
            git_branch: header.and_then(|header| header.git_branch.clone()),
            provider: header.map_or(&scope.provider, |header| &header.provider).clone(),
            ..Scope::clone(scope)
        });
        recover(entry, recovery);
    }
}

/// A stand-in for the header of the thread that `fork` copies, in case the copy of that header is
/// lost. `None` if the thread's id does not hold its start time, by which turns are given to it.
fn forked_thread(fork: &Header) -> Option<Header> {
    let id = fork.forked_from.clone().filter(|_| fork.copies_ancestor())?;
    Some(Header::of_thread(id)).filter(|header| header.started.is_some())
}

fn is_message(row: &Row) -> bool {
    matches!(row.event, Event::Prompt | Event::Reply)
}

/// Empty for no turn, and for one that is only numbered.
fn unique_turn(scope: &Scope) -> &str {
    scope.turn_id.as_deref().filter(|id| id.len() == 36).unwrap_or_default()
}

/// The line's own time is that of the copy.
pub fn recover(Entry { row, created, turn_started, written, .. }: &mut Entry, recovery: Recovery) {
    let from = |time: &Option<Timestamp>, source| time.map(|at| Time { at, source });
    row.recovered_from = Some(recovery);
    row.time = from(created, TimeSource::Record)
        .or(from(turn_started, TimeSource::Turn))
        .or(from(written, TimeSource::Copy));
}

/// The same in an original and in its copy, from whichever twin each took the row.
fn fingerprints(Entry { row, kind, .. }: &Entry) -> SmallVec<[Fingerprint; 1]> {
    let own = match kind {
        Kind::Message(fingerprints) => return fingerprints.clone(),
        Kind::Usage { fingerprint, .. } => *fingerprint,
        Kind::Settings => {
            Fingerprint::kind(Event::Model).and(row.scope.model.as_deref().unwrap_or_default())
        }
        _ => command(row).into_iter().fold(Fingerprint::of(row), Fingerprint::and_text),
    };
    smallvec![own]
}

/// Tells apart the calls of a provider that gives them all one id.
fn command(row: &Row) -> Option<&Text> {
    let call = row.call().filter(|call| call.event == Event::Command)?;
    call.requested_command.as_ref().or(call.command.as_ref())
}
