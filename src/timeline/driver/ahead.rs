//! Lets a worker read a family of transcripts ahead of its turn.
//!
//! The worker has a driver of its own, which knows no other family. That gives the same facts as
//! the account's driver would, unless an earlier family has had one of the same sessions or saved
//! outputs. Only the reading shows this: a fork can hold a copy of any session.

use std::collections::BTreeSet;
use std::io;

use foldhash::HashSet;

use super::{Driver, Sessions, Unanswered};
use crate::model::{Fact, Name, NewPart, Part, Row, Sink, Stats};
use crate::timeline::Options;
use crate::timeline::sessions::Detached;

/// The settings of an account's driver, for use on any thread.
pub struct Template<'a> {
    options: &'a Options<'a>,
    sessions: Sessions<'a>,
    /// The account's [`Fact::StoresFollow`], if it has had one.
    stores_follow: Option<bool>,
}

/// A family's part, and the state in which the family left the worker's driver.
pub struct ReadAhead {
    part: Box<dyn Part>,
    stats: Stats,
    sessions: Detached,
    files_read: HashSet<String>,
    working_dirs: BTreeSet<Name>,
    conflicts: Vec<Row>,
    spawned: Vec<(Name, Row)>,
    unanswered: Option<Unanswered>,
}

impl Template<'_> {
    /// `None` if `read` fails, or the part grows past `max_bytes`.
    pub fn read_ahead(
        &self,
        new_part: &NewPart,
        max_bytes: usize,
        read: impl FnOnce(&mut Driver) -> io::Result<()>,
    ) -> Option<ReadAhead> {
        let (mut part, mut stats) = (new_part(), Stats::default());
        let sink = &mut |fact| {
            part.fact(fact)?;
            let fits = part.weight() <= max_bytes;
            if fits { Ok(()) } else { Err(io::ErrorKind::OutOfMemory.into()) }
        };
        let mut driver =
            Driver::new(self.options, &|_| (), self.sessions.blank(), &mut stats, sink);
        if let Some(has_raw) = self.stores_follow {
            driver.fact(Fact::StoresFollow { has_raw }).ok()?;
        }
        read(&mut driver).ok()?;
        let Driver { sessions, files_read, working_dirs, conflicts, spawned, unanswered, .. } =
            driver;
        let sessions = sessions.detach();
        Some(ReadAhead {
            part,
            stats,
            sessions,
            files_read,
            working_dirs,
            conflicts,
            spawned,
            unanswered,
        })
    }
}

impl ReadAhead {
    pub fn weight(&self) -> usize {
        self.part.weight()
    }
}

impl<'a> Driver<'a> {
    pub fn template(&self) -> Template<'a> {
        Template {
            options: self.options,
            sessions: self.sessions.blank(),
            stores_follow: self.unanswered.as_ref().map(|it| it.has_raw),
        }
    }

    /// Whether this driver would have made the same of the family.
    pub fn can_absorb(&self, family: &ReadAhead) -> bool {
        !self.sessions.has_any_of(&family.sessions)
            && self.files_read.is_disjoint(&family.files_read)
    }

    /// Emits the family's part, and goes on as if it had read the family itself.
    pub fn absorb(&mut self, mut family: ReadAhead) -> io::Result<()> {
        self.stats.absorb(family.stats);
        self.sessions.absorb(family.sessions);
        self.files_read.extend(family.files_read);
        self.working_dirs.extend(family.working_dirs);
        self.conflicts.append(&mut family.conflicts);
        self.spawned.append(&mut family.spawned);
        if let (Some(own), Some(other)) = (&mut self.unanswered, family.unanswered) {
            own.absorb(other);
        }
        self.sink.fact(Fact::Part(family.part))
    }
}
