//! Turns the entries of a family's files into facts, each event once and under its own thread.

use std::io;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::copies::{Lineage, Provenance, Relations, Told};
use super::survey::Member;
use crate::model::{
    Detail, Event, Fact, Fingerprint, Name, Origin, Recovery, Row, Scope, Sink, Transcript, Usage,
};
use crate::parse::rollout::{Entry, Header, Kind, Role};
use crate::timeline::ledger::Count;
use crate::timeline::stream::{Disposition, Stream};

pub struct Family<'a> {
    members: &'a [Member<'a>],
    told: Told,
    threads: HashMap<Name, Thread>,
    /// The threads that have a file, each with the place of the last that can repeat it.
    last_reader: HashMap<&'a Name, usize>,
    rollouts_read: HashSet<&'a Name>,
    /// Compactions repeat these, so they are kept even where nothing is copied.
    prompts: HashMap<Fingerprint, Count>,
    compactions: u32,
    /// What the threads told their subagents.
    tasks: HashSet<Fingerprint>,
}

#[derive(Default)]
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
        let (told, threads, rollouts_read, prompts, compactions, tasks) = Default::default();
        Self { members, told, threads, last_reader, rollouts_read, prompts, compactions, tasks }
    }

    pub fn open(&mut self, index: usize, stream: &mut Stream) -> io::Result<Reading<'a>> {
        let member = &self.members[index];
        let header = &member.header;
        self.told.next_file();
        let relations = Relations {
            has_parent: header
                .ancestor()
                .is_some_and(|parent| self.last_reader.contains_key(parent)),
            is_replica: !self.rollouts_read.insert(&member.rollout),
            is_source: self.last_reader.get(&header.id).is_some_and(|&last| last > index),
        };
        if stream.ledger.session(&header.id).is_none() {
            let origin = Origin::whole(&member.file);
            stream.fact(Fact::Session(Box::new(header.session(origin, member.state()))))?;
        }
        self.threads.entry(header.id.clone()).or_default().role = header.role;
        Ok(Reading { member, lineage: Lineage::new(header.clone(), relations), header_seen: false })
    }

    pub fn take(
        &mut self,
        reading: &mut Reading,
        entry: Entry,
        stream: &mut Stream,
    ) -> io::Result<()> {
        let counts = entry.counts;
        let disposition = self.give(reading, entry, stream)?;
        stream.count(disposition, counts.into());
        Ok(())
    }

    fn give(
        &mut self,
        reading: &mut Reading,
        mut entry: Entry,
        stream: &mut Stream,
    ) -> io::Result<Disposition> {
        match &entry.kind {
            Kind::Fault => return stream.row(entry.row).map(|()| Disposition::Damaged),
            Kind::Header(header) => return self.header(reading, header, &entry, stream),
            &Kind::CompactedPrompt(fingerprint) => {
                // A prompt that was cut to fit would never match the one that it came from.
                let cut =
                    crate::parse::tool::is_truncated(&entry.row.text) && !self.prompts.is_empty();
                if cut || !self.prompts.entry(fingerprint).or_default().tell(self.compactions) {
                    return Ok(Disposition::Duplicate);
                }
                reading.lineage.recall(&mut entry, &self.told);
            }
            _ => {
                self.compactions += u32::from(entry.row.event == Event::Compaction);
                if let Provenance::Duplicate = reading.lineage.judge(&mut entry, &mut self.told) {
                    return Ok(Disposition::Duplicate);
                }
            }
        }
        let Entry { mut row, kind, .. } = entry;
        if row.recovered_from.is_some() {
            self.name_owner(&row, stream)?;
        }
        match kind {
            Kind::Settings => self.announce(&row, stream),
            Kind::Usage { spent: None, .. } => Ok(Disposition::Bookkeeping),
            Kind::Usage { spent: Some(spent), .. } => {
                let usage = Usage {
                    at: row.timestamp(),
                    scope: row.scope,
                    origin: row.origin,
                    tokens: spent,
                };
                stream.fact(Fact::Usage(usage)).map(|()| Disposition::Bookkeeping)
            }
            _ => {
                self.trace_input(&mut row);
                let disposition = Disposition::of(&row);
                stream.row(row).map(|()| disposition)
            }
        }
    }

    fn header(
        &mut self,
        reading: &mut Reading,
        header: &Header,
        entry: &Entry,
        stream: &mut Stream,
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
            stream.fact(Fact::Session(Box::new(
                header.session(row.origin.clone(), Transcript::Missing),
            )))?;
        } else if !first || reading.lineage.relations.is_replica {
            return Ok(Disposition::Duplicate);
        } else if let Some((base, cut)) =
            header.base.as_ref().filter(|_| reading.member.rollout != header.id)
        {
            if !started {
                stream.row(row.clone())?;
            }
            let cut = cut.map_or_else(|| "-".to_owned(), |cut| cut.to_string());
            row = row.dated(entry.written, crate::model::TimeSource::Record);
            (row.event, row.text) =
                (Event::Rollback, format!("reverted to before ordinal {cut} of {base}").into());
        } else if started {
            return Ok(Disposition::Duplicate);
        }
        stream.row(row).map(|()| Disposition::Event)
    }

    /// A survivor's thread can be known by nothing but its id.
    fn name_owner(&self, row: &Row, stream: &mut Stream) -> io::Result<()> {
        match &row.scope.session_id {
            Some(id)
                if stream.ledger.session(id).is_none() && !self.last_reader.contains_key(id) =>
            {
                let session =
                    Header::of_thread(id.clone()).session(row.origin.clone(), Transcript::Missing);
                stream.fact(Fact::Session(Box::new(session)))
            }
            _ => Ok(()),
        }
    }

    /// Gives a row for the model and one for the permissions, if they are new to the thread.
    fn announce(&mut self, settings: &Row, stream: &mut Stream) -> io::Result<Disposition> {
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
            if let Some(text) = text {
                stream.row(Row { event, text: text.into(), ..settings.clone() })?;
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
        self.prompts.entry(fingerprint).or_default().give();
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
