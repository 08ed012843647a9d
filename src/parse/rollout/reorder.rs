//! Rows that wait, in order, for a later line that may change or replace them.

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::header::Header;
use crate::model::{Fingerprint, Row, Timestamp, Tokens};

/// How much further input any row waits for.
const WINDOW_BYTES: u64 = 4 << 20;
/// And how many further entries. Only lines far shorter than the agent's fit so many in that input.
const WINDOW_ENTRIES: usize = 64 << 10;

/// What a transcript tells, each event once, though perhaps as a copy of another transcript.
pub struct Entry {
    pub row: Row,
    pub kind: Kind,
    /// The first of its record's entries, by which the record is counted.
    pub counts: bool,
    pub ordinal: Option<u64>,
    pub written: Option<Timestamp>,
    pub created: Option<Timestamp>,
    pub turn_started: Option<Timestamp>,
}

pub enum Kind {
    Row,
    /// A row about the file itself, which no other file can repeat.
    Fault,
    /// A row of which a copy can hold the whole or one part, by these fingerprints.
    Message(SmallVec<[Fingerprint; 1]>),
    /// A prompt as a compaction kept it.
    CompactedPrompt,
    /// The row is the header's `session_start`.
    Header(Box<Header>),
    /// Only the row's scope and place matter.
    Settings,
    /// Likewise.
    Usage {
        /// `None` if another record has given this response's cost.
        spent: Option<Tokens>,
        fingerprint: Fingerprint,
        /// The file's first count, before any response. It can repeat the last of the file before.
        opening: bool,
    },
}

/// What an entry waits for, from the shortest wait to the longest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wait {
    Nothing,
    /// The model's next output: by then its turn's context and its twin have come.
    Output,
    TurnEnd,
    Window,
}

/// An entry's number among all that a file has given.
pub type Seq = u64;

#[derive(Default)]
pub struct ReorderBuffer {
    /// Each with the offset of the line that gave it. A withdrawn entry leaves a gap.
    queue: VecDeque<(Option<Entry>, Wait, u64)>,
    released: Seq,
    last_output: Seq,
    last_turn_end: Seq,
    /// How many records have had their entries replaced by a twin's.
    pub withdrawn: u64,
}

impl ReorderBuffer {
    pub fn next_seq(&self) -> Seq {
        self.released + self.queue.len() as Seq
    }

    pub fn push(&mut self, entry: Entry, wait: Wait, offset: u64) -> Seq {
        self.queue.push_back((Some(entry), wait, offset));
        self.next_seq() - 1
    }

    /// The entry, if it is still here.
    pub fn get(&mut self, seq: Seq) -> Option<&mut Entry> {
        self.slot(seq)?.0.as_mut()
    }

    pub fn withdraw(&mut self, seq: Seq) -> Option<Entry> {
        let entry = self.slot(seq)?.0.take()?;
        self.withdrawn += u64::from(entry.counts);
        Some(entry)
    }

    /// Adds an entry that was withdrawn, behind all others.
    pub fn put_back(&mut self, entry: Entry, wait: Wait, offset: u64) -> Seq {
        self.withdrawn -= u64::from(entry.counts);
        self.push(entry, wait, offset)
    }

    /// The entry has what it waited for.
    pub fn settle(&mut self, seq: Seq) {
        if let Some((_, wait, _)) = self.slot(seq) {
            *wait = Wait::Nothing;
        }
    }

    pub fn since(&mut self, seq: Seq) -> impl Iterator<Item = &mut Entry> {
        let skipped = seq.saturating_sub(self.released) as usize;
        self.queue.iter_mut().skip(skipped).filter_map(|(entry, ..)| entry.as_mut())
    }

    pub fn output_seen(&mut self) {
        self.last_output = self.next_seq();
    }

    pub fn turn_ended(&mut self) {
        self.output_seen();
        self.last_turn_end = self.next_seq();
    }

    /// The oldest entry, if its wait is over now that the input has reached `offset`.
    pub fn release(&mut self, offset: u64) -> Option<Entry> {
        loop {
            let (entry, wait, from) = self.queue.front()?;
            let waits = match wait {
                Wait::Nothing => false,
                Wait::Output => self.released >= self.last_output,
                Wait::TurnEnd => self.released >= self.last_turn_end,
                Wait::Window => true,
            };
            if waits
                && entry.is_some()
                && offset.saturating_sub(*from) <= WINDOW_BYTES
                && self.queue.len() <= WINDOW_ENTRIES
            {
                return None;
            }
            self.released += 1;
            if let (Some(entry), ..) = self.queue.pop_front()? {
                return Some(entry);
            }
        }
    }

    fn slot(&mut self, seq: Seq) -> Option<&mut (Option<Entry>, Wait, u64)> {
        self.queue.get_mut(seq.checked_sub(self.released)? as usize)
    }
}
