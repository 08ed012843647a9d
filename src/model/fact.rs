//! What parsers tell the rest of the program.

use std::any::Any;
use std::io;
use std::sync::Arc;

use super::{Name, Origin, Row, Scope, Setting, Text, Timestamp, words};

pub enum Fact {
    Row(Row),
    /// Stands for all the facts of one family of transcripts.
    Part(Box<dyn Part>),
    /// A `permission_decision` or `permission_setting` row shown ahead of an account's
    /// transcripts, so that calls can be joined to it as they stream by. It comes again as a row.
    /// It also carries a duplicate result, which gets no row, to a call that did get one, and so
    /// a duplicate prompt from a raw input.
    Preview(Row),
    /// Several can describe one session; the first to give a field knows best.
    Session(Box<Session>),
    Usage(Usage),
    /// Something that is no event, for the findings to weigh.
    Observation(Observation, Origin),
    /// A family of transcripts, or a store's account of one session, is over: no call that has
    /// a result will get another.
    Break,
    /// The account has stores besides its transcripts. Until its end, they may yet give the result
    /// of a call that has none. A raw input can do so even for a call that is itself recovered.
    StoresFollow {
        has_raw: bool,
    },
    /// Nothing more will be said of this user's sessions on this host.
    AccountEnd,
}

/// Takes facts. `Err` means that our own output failed, never that the evidence is bad.
pub trait Sink {
    fn fact(&mut self, fact: Fact) -> io::Result<()>;

    fn row(&mut self, row: Row) -> io::Result<()> {
        self.fact(Fact::Row(row))
    }
}

impl<F: FnMut(Fact) -> io::Result<()>> Sink for F {
    fn fact(&mut self, fact: Fact) -> io::Result<()> {
        self(fact)
    }
}

/// What a command makes of one family of transcripts, on the worker that reads the family. Its last
/// fact is a [`Fact::Break`].
///
/// It is dropped unused if the family has to be read again, so it must change nothing outside itself.
pub trait Part: Sink + Any + Send {
    /// Roughly, the memory that it holds.
    fn weight(&self) -> usize;
}

pub type NewPart<'a> = dyn Fn() -> Box<dyn Part> + Sync + 'a;

#[derive(Clone, Debug)]
pub enum Observation {
    /// A setting that grants and starts nothing, and so has no row.
    Setting(Setting),
    /// A database has projected more of a transcript than the file holds.
    TranscriptShort { session_id: Name, projected_bytes: u64, transcript_bytes: u64 },
    /// A home has no transcript of a session that it had, by its own index or an earlier collection.
    TranscriptRemoved { session_id: Name },
    /// One copy of a transcript lacks this many events, and is not just an earlier state of another.
    CopyLacksEvents { session_id: Name, events: u64 },
    /// An event as its transcript has it, if that is where the first version is, and as a later
    /// source does.
    Conflict(Box<(Option<Row>, Row)>),
}

words! {
    /// What is left of a session's own transcript.
    Transcript {
        Live = "live",
        Archived = "archived",
        /// No file has any record of it.
        Missing = "missing",
        /// Its file, or a folder that may hold that, could not be read or was not collected.
        Unread = "unread",
    }
}

impl Transcript {
    pub fn was_read(self) -> bool {
        matches!(self, Self::Live | Self::Archived)
    }
}

words! {
    /// How a session was started.
    Launch {
        Interactive = "interactive",
        Headless = "headless",
        Subagent = "subagent",
    }
}

/// A session's header and lineage.
#[derive(Clone, Debug)]
pub struct Session {
    pub id: Name,
    pub origin: Origin,
    pub transcript: Transcript,
    pub started: Option<Timestamp>,
    pub name: Option<Text>,
    pub project_path: Option<Name>,
    pub git_branch: Option<Name>,
    pub git_commit: Option<Name>,
    /// With any password masked.
    pub git_remote: Option<Name>,
    pub client: Option<Name>,
    pub version: Option<Name>,
    pub launch: Option<Launch>,
    pub provider: Option<Name>,
    pub parent: Option<Name>,
    pub forked_from: Option<Name>,
}

impl Session {
    /// The session that it forks, or else its parent.
    pub fn ancestor(&self) -> Option<&Name> {
        self.forked_from.as_ref().or(self.parent.as_ref())
    }

    pub fn new(id: Name, origin: Origin, transcript: Transcript) -> Self {
        Self {
            id,
            origin,
            transcript,
            started: None,
            name: None,
            project_path: None,
            git_branch: None,
            git_commit: None,
            git_remote: None,
            client: None,
            version: None,
            launch: None,
            provider: None,
            parent: None,
            forked_from: None,
        }
    }
}

/// What one model response cost. Each response is given once.
#[derive(Clone, Debug)]
pub struct Usage {
    pub at: Option<Timestamp>,
    pub scope: Arc<Scope>,
    pub origin: Origin,
    pub tokens: Tokens,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tokens {
    pub input: u64,
    /// Part of `input`.
    pub cached_input: u64,
    pub output: u64,
    /// Part of `output`.
    pub reasoning: u64,
    pub total: u64,
}

impl Tokens {
    pub fn plus(self, other: Self) -> Self {
        self.zip(other, u64::saturating_add)
    }

    pub fn minus(self, other: Self) -> Self {
        self.zip(other, u64::saturating_sub)
    }

    fn zip(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
        Self {
            input: combine(self.input, other.input),
            cached_input: combine(self.cached_input, other.cached_input),
            output: combine(self.output, other.output),
            reasoning: combine(self.reasoning, other.reasoning),
            total: combine(self.total, other.total),
        }
    }
}
