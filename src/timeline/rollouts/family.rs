//! Turns the entries of a family's files into facts, each event once and under its own thread.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::lineage::{FamilyEvents, Lineage, Provenance, Relations};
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
    /// Of the whole family, since a compaction can repeat an ancestor's. Each is a source.
    prompts: EventIndex,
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
    comparison: Option<Comparison>,
    /// Where the earlier copies end, unless they were collected later and so should have more.
    continues_at: Option<Timestamp>,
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
        let comparison = relations.is_replica.then(Comparison::default);
        let lineage = Lineage::new(header.clone(), relations);
        let is_newer =
            |other: &Member| other.rollout == member.rollout && other.collected > member.collected;
        let continues_at = match driver.sessions.get(&header.id) {
            Some(state) if comparison.is_some() && !self.members.iter().any(is_newer) => {
                state.last_written
            }
            _ => None,
        };
        Ok(Reading { member, lineage, header_seen: false, comparison, continues_at })
    }

    /// A later copy of a file can end earlier than the first, but has no reason to skip anything.
    pub fn close(&mut self, reading: &Reading, driver: &mut Driver) -> io::Result<()> {
        let Member { header, rollout, file, .. } = reading.member;
        let Some((_, first)) = self.first_copies.get_mut(rollout) else { return Ok(()) };
        let Some(comparison) = &reading.comparison else {
            first.end = driver.sessions.keys(Some(&header.id)).len();
            return Ok(());
        };
        let skipped =
            comparison.index(&header.id).into_iter().flat_map(|it| it.skipped(first.clone()));
        let events = skipped.filter(|key| key.is_conversation()).count() as u64;
        if events == 0 {
            return Ok(());
        }
        let observation = Observation::CopyLacksEvents { session_id: header.id.clone(), events };
        driver.fact(Fact::Observation(observation, Origin::whole(file)))
    }

    pub fn take(
        &mut self,
        reading: &mut Reading,
        entry: Entry,
        driver: &mut Driver,
    ) -> io::Result<()> {
        let counts = entry.counts;
        let disposition = self.emit(reading, entry, driver)?;
        driver.count(disposition, counts.into());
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
                if is_row && !reading.keeps(&mut entry.row, driver) {
                    self.trace_input(&mut entry.row);
                    return Ok(Disposition::Duplicate);
                }
                reading.lineage.remember(&entry, is_inherited, &mut self.events);
            }
        }
        let Entry { mut row, kind, .. } = entry;
        if row.recovered_from.is_some() {
            self.name_owner(&row, driver)?;
        }
        match kind {
            Kind::Settings => self.announce(reading, &row, driver),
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
                self.trace_input(&mut row);
                let disposition = Disposition::of(&row);
                driver.row(row).map(|()| disposition)
            }
        }
    }

    /// A compaction cuts the middle out of a prompt that is too long for it.
    fn has_prompt(&mut self, compacted: &Row) -> bool {
        let mut key = EventKey::of(compacted);
        if let Some(length) = tool::clipped_at(compacted.words()) {
            let start = compacted.words().decode()[..length].into();
            key = EventKey::of(&Row { text: start, detail: Detail::None, ..compacted.clone() });
            key.is_partial = true;
        }
        self.prompts.verdict(&key.without_time()) == Verdict::Duplicate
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
        driver: &mut Driver,
    ) -> io::Result<Disposition> {
        let now = &settings.scope;
        let before = std::mem::replace(&mut self.thread(now).announced, now.clone());
        let changes = [
            (Event::Model, change("model", &before.model, &now.model)),
            (
                Event::PermissionMode,
                change("permission mode", &before.permissions, &now.permissions),
            ),
        ];
        let mut disposition = Disposition::Bookkeeping;
        for (event, text) in changes {
            let Some(text) = text else { continue };
            let mut row = Row { event, text: text.into(), ..settings.clone() };
            if reading.keeps(&mut row, driver) {
                driver.row(row)?;
                disposition = Disposition::Event;
            }
        }
        Ok(disposition)
    }

    /// In a subagent, what looks like a prompt mostly comes from the agent.
    fn trace_input(&mut self, row: &mut Row) {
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

impl Reading<'_> {
    /// False for a row that an earlier copy of the file has.
    fn keeps(&mut self, row: &mut Row, driver: &Driver) -> bool {
        let Some(comparison) = &mut self.comparison else { return true };
        let is_kept = comparison.verdict(row, &driver.sessions).apply(row);
        let is_continuation = row.conflicts_with.is_none()
            && self.continues_at.is_some_and(|end| row.timestamp() >= Some(end));
        if !is_continuation {
            row.recovered_from.get_or_insert(Recovery::Copy);
        }
        is_kept
    }
}

fn change<T: PartialEq + std::fmt::Display>(
    what: &str,
    before: &Option<T>,
    now: &Option<T>,
) -> Option<String> {
    match (before, now.as_ref()?) {
        (None, now) => Some(format!("{what}: {now}")),
        (Some(before), now) => (before != now).then(|| format!("{what}: {before} -> {now}")),
    }
}
