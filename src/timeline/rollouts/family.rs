//! Turns the entries of a family's files into facts, each event once and under its own thread.

use std::io;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::lineage::{FamilyEvents, Lineage, Provenance, Relations};
use super::replica::Replica;
use super::survey::Member;
use super::threads::{Thread, Threads};
use crate::model::{
    Detail, Disposition, Event, EventKey, Fact, Name, Observation, Origin, Recovery, Row, Sink,
    TimeSource, Timestamp, Transcript, Usage,
};
use crate::parse::rollout::{Entry, Header, Kind};
use crate::parse::tool;
use crate::timeline::dedup::{EventIndex, Verdict};
use crate::timeline::driver::{Comparison, Driver};

pub struct Family<'a> {
    members: &'a [Member<'a>],
    events: FamilyEvents,
    threads: Threads,
    /// The threads that have a file, each with the place of the last that can repeat it.
    last_reader: HashMap<&'a Name, usize>,
    /// The threads that have a file with any record in it.
    recorded: HashSet<&'a Name>,
    /// For each rollout id, its thread as it was before the first copy of the file, and where that
    /// copy's events are among the session's.
    first_copies: HashMap<&'a Name, (Thread, Range<usize>)>,
    /// The prompts of the whole family. Each compaction is compared with them as a source of its own.
    prompts: EventIndex,
    /// An ancestor's own file can have another version of an event, and another family a copy.
    inherited: Comparison,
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
            for ancestor in header.ancestors() {
                last_reader.entry(ancestor).and_modify(|last| *last = index);
            }
        }
        Self {
            members,
            events: FamilyEvents::default(),
            threads: Threads::default(),
            last_reader,
            recorded: members
                .iter()
                .filter(|it| it.lack.is_none())
                .map(|it| &it.header.id)
                .collect(),
            first_copies: HashMap::default(),
            prompts: EventIndex::new([]),
            inherited: Comparison::default(),
        }
    }

    pub fn ends_with(&self, index: usize) -> bool {
        index + 1 == self.members.len()
    }

    pub fn open(&mut self, index: usize, driver: &mut Driver) -> io::Result<Reading<'a>> {
        let member = &self.members[index];
        let header = &member.header;
        self.events.next_file();
        let relations = Relations {
            has_parent: header.ancestor().is_some_and(|parent| self.recorded.contains(parent)),
            is_replica: self.first_copies.contains_key(&member.rollout),
            is_source: self.last_reader.get(&header.id).is_some_and(|&last| last > index),
        };
        if driver.sessions.header(&header.id).is_none() {
            let origin = Origin::whole(&member.file);
            driver.fact(Fact::Session(Box::new(header.session(origin, member.state()))))?;
        }
        // A later file can be little but a copy, so its size does not tell how many events it has.
        if index == 0 {
            driver.sessions.expect_file(&header.id, member.artifact.source.meta.size);
        }
        let thread = self.threads.of(Some(&header.id));
        thread.role = header.role;
        let start = driver.sessions.keys(Some(&header.id)).len();
        let first = self.first_copies.entry(&member.rollout);
        let (before, _) = first.or_insert_with(|| (thread.clone(), start..start));
        let started = thread.started;
        *thread = before.clone();
        thread.started = started;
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
            Kind::CompactedPrompt
                if self.prompts.verdict(&compacted_key(&entry.row)) == Verdict::Duplicate =>
            {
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
                    self.threads.attribute_prompt(&mut entry.row);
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
                self.threads.attribute_prompt(&mut row);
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
        let thread = self.threads.of(Some(&header.id));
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
        } else if let Some(base) =
            header.base.as_ref().filter(|_| reading.member.rollout != header.id)
        {
            if !started {
                driver.row(row)?;
            }
            row = revert_row(entry, base);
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
        let mut disposition = Disposition::Bookkeeping;
        for mut row in self.threads.announce(settings) {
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
}

/// The key of a prompt as a compaction kept it, which cuts the middle out of one that is too long.
pub fn compacted_key(compacted: &Row) -> EventKey {
    let mut key = EventKey::of(compacted);
    if let Some(length) = tool::clipped_at(compacted.words()) {
        let start = compacted.words().decode()[..length].into();
        key = EventKey::of(&Row { text: start, detail: Detail::None, ..compacted.clone() });
        key.is_partial = true;
    }
    key.is_recovered = true;
    key
}

/// The row for the header of a file that a revert started, which continues `base`.
pub fn revert_row(header: &Entry, (base, cut): &(Name, Option<u64>)) -> Row {
    let cut = cut.map_or_else(|| "-".to_owned(), |cut| cut.to_string());
    let text = format!("reverted to before ordinal {cut} of {base}").into();
    Row { event: Event::Rollback, text, ..header.row.clone() }
        .dated(header.written, TimeSource::Record)
}
