//! Lets a worker read a family of transcripts ahead of its turn.
//!
//! The worker has a driver of its own, which knows no other family. That gives the same facts as
//! the account's driver would, unless an earlier family has had one of the same sessions or saved
//! outputs. Only the reading shows this: a fork can hold a copy of any session.

use std::collections::BTreeSet;
use std::io;

use foldhash::HashSet;

use super::{Driver, Sessions, Unanswered};
use crate::model::{Fact, Name, Row, Sink, Stats};
use crate::timeline::Options;
use crate::timeline::sessions::Detached;

/// The most memory that the facts of one part may hold.
const MAX_BYTES: usize = 16 << 20;

/// The settings of an account's driver, for use on any thread.
pub struct PartMaker<'a> {
    options: &'a Options<'a>,
    blank: Sessions<'a>,
    tracks_unanswered: bool,
}

/// A family's facts, and the state in which they left the worker's driver.
pub struct Part {
    facts: Facts,
    stats: Stats,
    sessions: Detached,
    files_read: HashSet<String>,
    working_dirs: BTreeSet<Name>,
    conflicts: Vec<Row>,
    spawned: Vec<(Name, Row)>,
    unanswered: Option<Unanswered>,
}

#[derive(Default)]
struct Facts {
    list: Vec<Fact>,
    bytes: usize,
}

impl<'a> PartMaker<'a> {
    /// `None` if `read` fails, as it does once its facts are too many to hold.
    pub fn make(&self, read: impl FnOnce(&mut Driver) -> io::Result<()>) -> Option<Part> {
        let (mut facts, mut stats) = (Facts::default(), Stats::default());
        let mut stage = self.options.new_stage.map(|new_stage| new_stage());
        let sink = &mut |fact| match &mut stage {
            Some(stage) => stage.fact(fact, &mut facts),
            None => facts.fact(fact),
        };
        let mut driver = Driver::new(self.options, &|_| (), self.blank.blank(), &mut stats, sink);
        driver.unanswered = self.tracks_unanswered.then(Unanswered::default);
        read(&mut driver).ok()?;
        let Driver { sessions, files_read, working_dirs, conflicts, spawned, unanswered, .. } =
            driver;
        let sessions = sessions.detach();
        Some(Part { facts, stats, sessions, files_read, working_dirs, conflicts, spawned, unanswered })
    }
}

impl Part {
    /// Roughly, the memory that it holds.
    pub fn weight(&self) -> usize {
        self.facts.bytes
    }
}

impl<'a> Driver<'a> {
    pub fn part_maker(&self) -> PartMaker<'a> {
        PartMaker {
            options: self.options,
            blank: self.sessions.blank(),
            tracks_unanswered: self.unanswered.is_some(),
        }
    }

    /// Whether this driver would have made the same of the part's family.
    pub fn can_absorb(&self, part: &Part) -> bool {
        !self.sessions.has_any_of(&part.sessions)
            && self.files_read.is_disjoint(&part.files_read)
    }

    /// Emits the part's facts, and goes on as if it had read the family itself.
    pub fn absorb(&mut self, mut part: Part) -> io::Result<()> {
        self.stats.absorb(part.stats);
        self.sessions.absorb(part.sessions);
        self.files_read.extend(part.files_read);
        self.working_dirs.extend(part.working_dirs);
        self.conflicts.append(&mut part.conflicts);
        self.spawned.append(&mut part.spawned);
        if let (Some(own), Some(other)) = (&mut self.unanswered, part.unanswered) {
            own.absorb(other);
        }
        part.facts.list.into_iter().try_for_each(|fact| self.sink.fact(fact))
    }
}

impl Sink for Facts {
    fn fact(&mut self, fact: Fact) -> io::Result<()> {
        self.bytes += match &fact {
            Fact::Row(row) | Fact::Preview(row) => row.weight(),
            Fact::Encoded(encoded) => encoded.bytes.capacity(),
            _ => size_of::<Fact>(),
        };
        self.list.push(fact);
        if self.bytes > MAX_BYTES { Err(io::ErrorKind::OutOfMemory.into()) } else { Ok(()) }
    }
}
