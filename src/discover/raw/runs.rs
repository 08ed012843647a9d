//! Joins neighbouring records into runs.
//!
//! Neighbouring blocks of a disk can belong to two transcripts, and the start of a line of one can
//! make valid JSON with the end of a line of the other. Only the lines around it show that.

use std::io;
use std::sync::Arc;

use super::root::Root;
use super::run::{FoundLine, Run};
use super::stretch::{HEAD_BYTES, Line, Medium, Stretch};
use crate::catalog::raw::{Format, Role};
use crate::model::{Name, Timestamp};
use crate::parse::rollout::{Clues, Exchange, Step};
use crate::parse::{cut, legacy};
use crate::read::json::Tape;
use crate::read::raw::{BLOCK_BYTES, Record, SECTOR_BYTES};

/// How many lines wait to be shown to be the agent's, or of one file.
const MAX_WAITING: usize = 10_000;
/// A line that is so much later than the one before it is more likely another file's. The agent
/// writes a header together with the next line.
const WAIT_IN_TURN_MILLIS: i64 = 3_600_000;
const WAIT_AFTER_HEADER_MILLIS: i64 = 10_000;
const CLOCK_SLACK_MILLIS: i64 = 2000;
/// A line's time and ordinal lie within its first bytes.
const STAMP_BYTES: u64 = 56;

/// Takes the records of one medium in order.
pub struct Runs {
    medium: Arc<Medium>,
    /// False for the contents of a file or a frame, which are all of one file.
    has_blocks: bool,
    finished: Vec<Stretch>,
    run: Run,
    /// The lines since the last one that surely continues the run.
    unconfirmed: Vec<FoundLine>,
    /// The run is a legacy conversation from its start, and every message so far has a type.
    is_typed: bool,
}

impl Runs {
    pub fn new(medium: Arc<Medium>, has_blocks: bool) -> Self {
        let (finished, run, unconfirmed, is_typed) = Default::default();
        Self { medium, has_blocks, finished, run, unconfirmed, is_typed }
    }

    pub fn take(&mut self, record: Record) -> io::Result<()> {
        let Record { sign, offset, text, json, follows, is_first } = record;
        let clues = match (sign.format, json) {
            (Format::Rollout | Format::Bare, Some(json)) => Clues::of(json),
            (Format::Rollout | Format::Bare, None) => clues_of_cut(text),
            _ => Clues::default(),
        };
        let message = json.filter(|_| sign.format == Format::Legacy);
        let is_typed = if follows { self.is_typed } else { is_first };
        self.is_typed = is_typed && message.is_some_and(legacy::has_type);
        let proves = sign.role == Role::Proves
            || message.is_some_and(legacy::has_early_code)
            || self.is_typed && follows;
        let (line, format) = (Line::new(offset, text.as_bytes(), &clues), sign.format);
        let found = FoundLine { line, clues, format, is_cut: json.is_none(), is_first, proves };

        if !follows || !self.run.is_proved && self.run.lines >= MAX_WAITING {
            self.end_unconfirmed();
        } else if !self.can_go_on_with(&found) {
            self.accept(self.unconfirmed.len() - 1, false);
            self.split_at_edges(offset)?;
            self.end_run();
        }
        // An ordinal leaves no doubt, and nor does the id of the turn that is open.
        let (has_ordinal, is_rollout) = (found.clues.ordinal.is_some(), format == Format::Rollout);
        let named = found.clues.turn.clone().filter(|_| found.clues.step != Step::MayBeLate);
        let is_in_doubt = self.has_blocks && is_rollout && !has_ordinal;
        let contradicts =
            found.clues.step != Step::Start && named.as_ref().is_some_and(|it| !self.can_be_in(it));
        let is_in_open_turn = named.is_some() && found.clues.step != Step::Start;
        let end = found.line.end() + 1;
        self.unconfirmed.push(found);
        if is_in_doubt && contradicts {
            self.split_at_edges(end)?;
        } else if !is_in_doubt || named.is_some() || self.unconfirmed.len() > MAX_WAITING {
            self.accept(self.unconfirmed.len() - 1, !is_in_doubt || is_in_open_turn);
        }
        Ok(())
    }

    pub fn finish(mut self) -> Vec<Stretch> {
        self.end_unconfirmed();
        self.finished
    }

    fn end_unconfirmed(&mut self) {
        self.accept(self.unconfirmed.len(), false);
        self.end_run();
    }

    /// False if a sector ends after the start of the last line, and `next` is not the line after it.
    fn can_go_on_with(&self, next: &FoundLine) -> bool {
        let Some(last) = self.unconfirmed.last() else { return true };
        let is_in_same = |unit| last.line.offset / unit == (next.line.offset + STAMP_BYTES) / unit;
        let wait = next.line.millis().zip(last.line.millis()).map(|(own, before)| own - before);
        if !self.has_blocks || is_in_same(SECTOR_BYTES) {
            return true;
        } else if wait.is_some_and(|wait| wait < 0) {
            return false;
        } else if last.clues.ordinal.or(next.clues.ordinal).is_some() {
            return last.clues.ordinal.and_then(|it| it.checked_add(1)) == next.clues.ordinal;
        }
        let is_in_turn = self.open_turn().is_some()
            || next.clues.step == Step::End
            || next.clues.exchange.is_some_and(|it| it != Exchange::Prompt);
        let longest_wait = match (&last.clues.header, is_in_turn) {
            (Some(_), _) => WAIT_AFTER_HEADER_MILLIS,
            (None, true) => WAIT_IN_TURN_MILLIS,
            (None, false) => i64::MAX,
        };
        // The end of a line of a later session names a time after that at its start.
        let lead = last.clues.latest.zip(last.line.millis()).map(|(it, at)| it.millis() - at);
        is_in_same(BLOCK_BYTES) || wait <= Some(longest_wait) && lead <= Some(CLOCK_SLACK_MILLIS)
    }

    /// Of the unconfirmed lines, only the first can name a turn.
    fn open_turn(&self) -> Option<&Name> {
        match self.unconfirmed.first().map(|first| (first.clues.step, &first.clues.turn)) {
            Some((Step::End, _)) => None,
            Some((Step::Start | Step::Inside, Some(turn))) => Some(turn),
            _ => self.run.turn.as_ref(),
        }
    }

    /// Whether the unconfirmed lines can be in `turn`.
    fn can_be_in(&self, turn: &Name) -> bool {
        // A review has two turns, whose lines are mixed.
        let mut recent = self.run.stretches.iter().rev().take(3);
        let is_known = recent.any(|stretch| stretch.turn.as_ref() == Some(turn));
        let Some(first) = self.unconfirmed.first().filter(|_| !is_known) else { return true };
        match self.open_turn() {
            Some(open) => open == turn,
            None if first.clues.step == Step::End || first.clues.header.is_some() => true,
            None => first.clues.written >= Timestamp::from_uuid(turn),
        }
    }

    /// Adds the first `count` unconfirmed lines to the run. Unless they are `confirmed`, nothing has
    /// spoken for them or against them.
    fn accept(&mut self, count: usize, confirmed: bool) {
        let later = self.unconfirmed.split_off(count);
        for mut found in std::mem::replace(&mut self.unconfirmed, later) {
            found.line.is_unconfirmed = !confirmed && found.format == Format::Rollout;
            self.add(found);
        }
    }

    /// Another file has taken over at one of the blocks among the unconfirmed lines, which reach up
    /// to `end`. Each line that lies in two blocks keeps only its start, and ends a run.
    fn split_at_edges(&mut self, end: u64) -> io::Result<()> {
        let mut lines = std::mem::take(&mut self.unconfirmed).into_iter().peekable();
        while let Some(mut found) = lines.next() {
            let (line, next) = (found.line, lines.peek().map_or(end, |next| next.line.offset));
            let edge = (line.offset + 1).next_multiple_of(BLOCK_BYTES);
            // A line seldom ends just where a block does, unless its file ends there.
            if edge < line.end() && !next.is_multiple_of(BLOCK_BYTES) {
                let text = self.medium.text(&line)?;
                let text = &text[..text.floor_char_boundary((edge - line.offset) as usize)];
                found.clues = clues_of_cut(text);
                found.line = Line::new(line.offset, text.as_bytes(), &found.clues);
                found.is_cut = true;
            }
            self.add(found);
            if edge <= next {
                self.end_run();
            }
        }
        Ok(())
    }

    fn add(&mut self, found: FoundLine) {
        if found.is_cut && (found.line.length as usize) < HEAD_BYTES {
            return;
        }
        if self.run.is_new_file(&found) {
            self.end_run();
            self.run.root = found.clues.header.as_deref().cloned().map(Root::new);
        }
        self.run.add(found, &self.medium);
    }

    fn end_run(&mut self) {
        let next = Run::numbered(self.run.number + 1);
        let mut run = std::mem::replace(&mut self.run, next);
        if run.is_proved {
            run.stretches.iter_mut().for_each(|stretch| stretch.lines.shrink_to_fit());
            self.finished.append(&mut run.stretches);
        }
    }
}

fn clues_of_cut(text: &str) -> Clues {
    let whole = cut::complete(text).unwrap_or_default();
    Tape::default().parse(&whole).map(Clues::of).unwrap_or_default()
}
