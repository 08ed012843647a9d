//! Turns the entries of a family's files into facts, each event once and under its own thread.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::lineage::{FamilyEvents, Lineage, Provenance, Relations};
use super::replica::Replica;
use super::survey::Member;
use crate::model::{
    Detail, Disposition, Event, EventKey, Fact, Fingerprint, Name, Observation, Origin, Recovery,
    Row, Scope, Sink, Timestamp, Transcript, Usage,
};
use crate::parse::rollout::{Entry, Header, Kind, Role};
use crate::parse::tool;
use crate::timeline::dedup::{EventIndex, Verdict};
use crate::timeline::driver::{Comparison, Driver};

pub struct Family<'a> {
    members: &'a [Member<'a>],
    events: FamilyEvents,
    threads: HashMap<Name, Thread>,
    /// The threads that have a file, each with the place of the last that can repeat it.
    last_reader: HashMap<&'a Name, usize>,
    /// For each rollout id, its thread as it was before the first copy of the file, and where that
    /// copy's events are among the session's.
    first_copies: HashMap<&'a Name, (Thread, Range<usize>)>,
    /// The prompts of the whole family. Each compaction is compared with them as a source of its own.
    prompts: EventIndex,
    /// An ancestor's own file can have another version of an event, and another family a copy.
    inherited: Comparison,
    /// What the threads told their subagents.
    tasks: HashSet<Fingerprint>,
}

#[derive(Clone, Default)]
struct Thread {
    started: bool,
    /// As its last `model` and `permission_mode` rows gave it.
    announced: Arc<Scope>,
    role: Role,
    has_task: bool,
}

/// The file in hand.
pub struct Reading<'a> {
    pub member: &'a Member<'a>,
    lineage: Lineage,
    header_seen: bool,
    /// Present if another copy of this file has been read.
    replica: Option<Replica>,
}

impl<'a> Family<'a> {
    pub fn new(members: &'a [Member<'a>]) -> Self {
        let mut last_reader: HashMap<&Name, usize> = HashMap::default();
        for (index, Member { header, .. }) in members.iter().enumerate() {
            last_reader.insert(&header.id, index);
            if let Some(last) = header.ancestor().and_then(|parent| last_reader.get_mut(parent)) {
                *last = index;
            }
        }
        Self {
            members,
            events: FamilyEvents::default(),
            threads: HashMap::default(),
            last_reader,
            first_copies: HashMap::default(),
            prompts: EventIndex::new([]),
            inherited: Comparison::default(),
            tasks: HashSet::default(),
        }
    }

    pub fn open(&mut self, index: usize, driver: &mut Driver) -> io::Result<Reading<'a>> {
        let member = &self.members[index];
        let header = &member.header;
        self.events.next_file();
        let relations = Relations {
            has_parent: header
                .ancestor()
                .is_some_and(|parent| self.last_reader.contains_key(parent)),
            is_replica: self.first_copies.contains_key(&member.rollout),
            is_source: self.last_reader.get(&header.id).is_some_and(|&last| last > index),
        };
        if driver.sessions.header(&header.id).is_none() {
            let origin = Origin::whole(&member.file);
            driver.fact(Fact::Session(Box::new(header.session(origin, member.state()))))?;
        }
        let thread = self.threads.entry(header.id.clone()).or_default();
        thread.role = header.role;
        let start = driver.sessions.keys(Some(&header.id)).len();
        let first = self.first_copies.entry(&member.rollout);
        let (before, _) = first.or_insert_with(|| (thread.clone(), start..start));
        *thread = Thread { started: thread.started, ..before.clone() };
        let is_newer =
            |it: &Member| it.rollout == member.rollout && it.collected > member.collected;
        let replica = relations.is_replica.then(|| {
            let end = driver.sessions.get(&header.id).and_then(|state| state.last_written);
            Replica::new(if self.members.iter().any(is_newer) { None } else { end })
        });
        Ok(Reading {
            member,
            lineage: Lineage::new(header.clone(), relations),
            header_seen: false,
            replica,
        })
    }

    pub fn close(&mut self, reading: &mut Reading, driver: &mut Driver) -> io::Result<()> {
        let Member { header: Header { id, .. }, rollout, file, .. } = reading.member;
        let Some((_, first)) = self.first_copies.get_mut(rollout) else { return Ok(()) };
        match reading.replica.as_mut().map(|replica| replica.skipped(id, first.clone(), driver)) {
            None => first.end = driver.sessions.keys(Some(id)).len(),
            Some(0) => {}
            Some(events) => {
                let observation = Observation::CopyLacksEvents { session_id: id.clone(), events };
                driver.fact(Fact::Observation(observation, Origin::whole(file)))?;
            }
        }
        Ok(())
    }

    pub fn take(
        &mut self,
        reading: &mut Reading,
        entry: Entry,
        driver: &mut Driver,
    ) -> io::Result<()> {
        let records = if entry.counts { entry.row.records() } else { 0 };
        let disposition = self.emit(reading, entry, driver)?;
        driver.count(disposition, records);
        Ok(())
    }

    fn emit(
        &mut self,
        reading: &mut Reading,
        mut entry: Entry,
        driver: &mut Driver,
    ) -> io::Result<Disposition> {
        match &entry.kind {
            Kind::Fault => return driver.row(entry.row).map(|()| Disposition::Damaged),
            Kind::Header(header) => return self.header(reading, header, &entry, driver),
            Kind::CompactedPrompt if self.has_prompt(&entry.row) => {
                return Ok(Disposition::Duplicate);
            }
            Kind::CompactedPrompt => reading.lineage.recover_compacted(&mut entry, &self.events),
            _ => {
                if entry.row.event == Event::Compaction {
                    self.prompts.begin_source();
                }
                let Provenance::Kept { is_inherited } =
                    reading.lineage.attribute(&mut entry, &mut self.events)
                else {
                    return Ok(Disposition::Duplicate);
                };
                let is_row = !matches!(entry.kind, Kind::Settings | Kind::Usage { .. });
                if let (Some(replica), true) = (&mut reading.replica, is_row)
                    && !replica.keeps(&mut entry.row, entry.written, driver)?
                {
                    self.attribute_prompt(&mut entry.row);
                    return Ok(Disposition::Duplicate);
                }
                reading.lineage.remember(&entry, is_inherited, &mut self.events);
                if is_row && is_inherited && !self.keeps_inherited(&mut entry.row, driver) {
                    return Ok(Disposition::Duplicate);
                }
            }
        }
        let Entry { mut row, kind, written, .. } = entry;
        if row.recovered_from.is_some() {
            self.name_owner(&row, driver)?;
        }
        match kind {
            Kind::Settings => self.announce(reading, &row, written, driver),
            Kind::Usage { spent: None, .. } => Ok(Disposition::Bookkeeping),
            Kind::Usage { spent: Some(tokens), .. } => {
                let usage =
                    Usage { at: row.timestamp(), scope: row.scope, origin: row.origin, tokens };
                driver.fact(Fact::Usage(usage)).map(|()| Disposition::Bookkeeping)
            }
            _ => {
                if matches!(row.event, Event::Prompt | Event::AgentMessage) {
                    self.prompts.extend([EventKey::of(&row)]);
                }
                self.attribute_prompt(&mut row);
                let disposition = Disposition::of(&row);
                driver.row(row).map(|()| disposition)
            }
        }
    }

    /// For a row of an ancestor that no file of this family has had.
    fn keeps_inherited(&mut self, row: &mut Row, driver: &Driver) -> bool {
        let (id, key) = (&row.scope.session_id, EventKey::of(row));
        let has_file = id.as_ref().is_some_and(|id| self.last_reader.contains_key(id));
        let index = self.inherited.index(id, &driver.sessions);
        if has_file { index.verdict_by_id(&key) } else { index.verdict(&key) }.apply(row)
    }

    /// A compaction cuts the middle out of a prompt that is too long for it.
    fn has_prompt(&mut self, compacted: &Row) -> bool {
        let mut key = EventKey::of(compacted);
        if let Some(length) = tool::clipped_at(compacted.words()) {
            let start = compacted.words().decode()[..length].into();
            key = EventKey::of(&Row { text: start, detail: Detail::None, ..compacted.clone() });
            key.is_partial = true;
        }
        key.is_recovered = true;
        self.prompts.verdict(&key) == Verdict::Duplicate
    }

    fn header(
        &mut self,
        reading: &mut Reading,
        header: &Header,
        entry: &Entry,
        driver: &mut Driver,
    ) -> io::Result<Disposition> {
        let mut row = entry.row.clone();
        let own = header.id == reading.member.header.id;
        let first = own && !std::mem::replace(&mut reading.header_seen, true);
        let thread = self.threads.entry(header.id.clone()).or_default();
        let started = std::mem::replace(&mut thread.started, true);
        if !own {
            reading.lineage.ancestor(header, entry);
            if started || self.last_reader.contains_key(&header.id) {
                return Ok(Disposition::Duplicate);
            }
            thread.role = header.role;
            row.recovered_from = Some(Recovery::Fork);
            if !self.keeps_inherited(&mut row, driver) {
                return Ok(Disposition::Duplicate);
            }
            driver.fact(Fact::Session(Box::new(
                header.session(row.origin.clone(), Transcript::Missing),
            )))?;
        } else if !first || reading.lineage.relations.is_replica {
            return Ok(Disposition::Duplicate);
        } else if let Some((base, cut)) =
            header.base.as_ref().filter(|_| reading.member.rollout != header.id)
        {
            if !started {
                driver.row(row.clone())?;
            }
            let cut = cut.map_or_else(|| "-".to_owned(), |cut| cut.to_string());
            row = row.dated(entry.written, crate::model::TimeSource::Record);
            (row.event, row.text) =
                (Event::Rollback, format!("reverted to before ordinal {cut} of {base}").into());
        } else if started {
            return Ok(Disposition::Duplicate);
        }
        driver.row(row).map(|()| Disposition::Event)
    }

    /// A recovered event's thread can be known by nothing but its id.
    fn name_owner(&self, row: &Row, driver: &mut Driver) -> io::Result<()> {
        match &row.scope.session_id {
            Some(id)
                if driver.sessions.header(id).is_none() && !self.last_reader.contains_key(id) =>
            {
                let session =
                    Header::of_thread(id.clone()).session(row.origin.clone(), Transcript::Missing);
                driver.fact(Fact::Session(Box::new(session)))
            }
            _ => Ok(()),
        }
    }

    /// Gives a row for the model and one for the permissions, if they are new to the thread.
    fn announce(
        &mut self,
        reading: &mut Reading,
        settings: &Row,
        written: Option<Timestamp>,
        driver: &mut Driver,
    ) -> io::Result<Disposition> {
        let now = &settings.scope;
        let before = std::mem::replace(&mut self.thread(now).announced, now.clone());
        let mut disposition = Disposition::Bookkeeping;
        for (event, text) in now.changes_from(&before) {
            let mut row = Row { event, text: text.into(), ..settings.clone() };
            if reading
                .replica
                .as_mut()
                .map_or(Ok(true), |it| it.keeps(&mut row, written, driver))?
                && (settings.recovered_from.is_none() || self.keeps_inherited(&mut row, driver))
            {
                driver.row(row)?;
                disposition = Disposition::Event;
            }
        }
        Ok(disposition)
    }

    /// In a subagent, what looks like a prompt mostly comes from the agent.
    fn attribute_prompt(&mut self, row: &mut Row) {
        if let Detail::Call(call) = &row.detail {
            self.tasks
                .extend(call.task.as_ref().map(|task| Fingerprint::words(Event::Prompt, task)));
        }
        if !matches!(row.event, Event::Prompt | Event::AgentMessage) {
            return;
        }
        let fingerprint = Fingerprint::of(row);
        let sent = self.tasks.contains(&fingerprint);
        let thread = self.thread(&row.scope);
        let (event, prefix) = match thread.role {
            Role::Main => return,
            _ if !std::mem::replace(&mut thread.has_task, true) => {
                (Event::SubagentTask, "subagent task: ")
            }
            _ if row.event == Event::AgentMessage => return,
            Role::Spawned if !sent => return,
            _ => (Event::AgentMessage, "agent message: "),
        };
        let words = row.words().clone();
        let shown = if row.event == Event::Prompt { &row.text } else { &words };
        (row.event, row.text) = (event, shown.prefixed(prefix));
        row.detail = Detail::Quote(words);
    }

    fn thread(&mut self, scope: &Scope) -> &mut Thread {
        self.threads.entry(scope.session_id.clone().unwrap_or_default()).or_default()
    }
}
