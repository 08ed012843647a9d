//! Lines that were found in raw bytes. Only their places are kept.

use std::io;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use crate::catalog::raw::Format;
use crate::model::{Name, Timestamp};
use crate::parse::rollout::{Clues, Header};
use crate::read::raw::SECTOR_BYTES;
use crate::source::ReadAt;

/// So much of a line nearly always tells it from the others.
const HEAD_BYTES: usize = 96;

/// What lines are read from: an input, or the contents of a zstd frame in it.
pub struct Medium {
    /// Its place among the inputs.
    pub input: usize,
    pub bytes: Arc<dyn ReadAt>,
    /// The frame's offset in the input.
    pub frame: Option<u64>,
}

/// Lines of one run that have the same turn, session and standing. A header is a stretch by itself,
/// and so is a cut line.
pub struct Stretch {
    pub medium: Arc<Medium>,
    /// Shared by the stretches of a run: lines that are neighbours in one file.
    pub run: usize,
    pub format: Format,
    pub lines: Vec<Line>,
    pub is_cut: bool,
    pub header: Option<Box<Header>>,
    pub turn: Option<Name>,
    pub session: Option<Name>,
    pub standing: Standing,
    /// It has the end of its turn, written too soon after that for a person to have made a fork.
    pub ends_on_time: bool,
}

/// Whether lines are in their own session's file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Original,
    Unknown,
    /// A fork or a subagent copied them, and gave them the time at which it did so.
    Copy,
}

/// A line, or an element of a legacy conversation.
#[derive(Clone, Copy)]
pub struct Line {
    pub offset: u64,
    pub length: u32,
    pub hash: u64,
    /// The hash of the first [`HEAD_BYTES`].
    pub head: u32,
    /// Zero stands for none in both: an image can hold millions of lines.
    millis: i64,
    next_ordinal: u32,
}

impl Line {
    pub fn new(offset: u64, text: &[u8], clues: &Clues) -> Self {
        Self {
            offset,
            length: text.len() as u32,
            hash: xxh3_64(text),
            head: xxh3_64(&text[..text.len().min(HEAD_BYTES)]) as u32,
            millis: clues.written.map_or(0, Timestamp::millis),
            next_ordinal: clues.ordinal.map_or(0, |it| (it as u32).saturating_add(1)),
        }
    }

    pub fn millis(&self) -> Option<i64> {
        (self.millis != 0).then_some(self.millis)
    }

    pub fn ordinal(&self) -> Option<u32> {
        self.next_ordinal.checked_sub(1)
    }

    /// How many bytes there are from its start to the end of that sector.
    pub fn in_first_sector(&self) -> u64 {
        SECTOR_BYTES - self.offset % SECTOR_BYTES
    }

    pub fn has_split_head(&self) -> bool {
        self.in_first_sector() < HEAD_BYTES as u64
    }

    /// Just after its text.
    pub fn end(&self) -> u64 {
        self.offset + u64::from(self.length)
    }
}

impl Medium {
    /// Fails if the bytes are no longer those that were found, as on a disk in use.
    pub fn text(&self, line: &Line) -> io::Result<String> {
        let mut bytes = vec![0; line.length as usize];
        self.bytes.read_at(&mut bytes, line.offset)?;
        let text = (xxh3_64(&bytes) == line.hash).then(|| String::from_utf8(bytes).ok());
        text.flatten().ok_or_else(|| {
            io::Error::other(format!(
                "the record at byte {} has changed since the scan",
                line.offset
            ))
        })
    }
}

impl Stretch {
    pub fn each_line(&self) -> impl Iterator<Item = (&Self, &Line)> {
        self.lines.iter().map(move |line| (self, line))
    }

    pub fn first_millis(&self) -> Option<i64> {
        self.lines.first()?.millis()
    }

    pub fn turn_started(&self) -> Option<Timestamp> {
        Timestamp::from_uuid(self.turn.as_ref()?)
    }

    pub fn is_in_run_of(&self, other: &Self) -> bool {
        self.run == other.run
    }
}
