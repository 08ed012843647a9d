//! Joins neighbouring records into runs.
//!
//! Neighbouring blocks of a disk can belong to two transcripts, and the start of a line of one can
//! make valid JSON with the end of a line of the other. Only the lines around it show that.

use std::io;
use std::sync::Arc;

use super::root::Root;
use super::run::{FoundLine, Run};
use super::stretch::{Line, Medium, Stretch};
use crate::catalog::raw::{Format, Role};
use crate::model::{Name, Timestamp};
use crate::parse::rollout::{Clues, Exchange, Step};
use crate::parse::{cut, legacy};
use crate::read::json::Tape;
use crate::read::raw::{Record, SECTOR_BYTES};

/// How many lines wait to be shown to be the agent's, or of one file.
const MAX_WAITING: usize = 10_000;
/// Inside a turn, a line that is so much later than the one before may be another file's.
const WAIT_IN_TURN_MILLIS: i64 = 3_600_000;
/// The same after a header that is dated later than its session's start. The agent has then held it
/// back, to write it together with the next line.
const WAIT_AFTER_HEADER_MILLIS: i64 = 10_000;
const CLOCK_SLACK_MILLIS: i64 = 2000;
/// A line's time and ordinal lie within its first bytes.
const STAMP_BYTES: u64 = 56;
/// No type and no id is longer, with its quotes.
const VALUE_BYTES: u64 = 38;

/// Takes the records of one medium in order.
pub struct Runs {
    medium: Arc<Medium>,
    /// False for the contents of a file or a frame, which are all of one file.
    has_blocks: bool,
    finished: Vec<Stretch>,
    run: Run,
    /// The lines since the last one that is surely of the run's file.
    waiting: Vec<Waiting>,
    opening: Opening,
}

struct Waiting {
    found: FoundLine,
    /// Where the block after that of its start seems to begin.
    edge: u64,
    /// The next line does not fit it.
    is_suspect: bool,
}

/// How the run began, where that shows whose it is.
#[derive(Clone, Copy, Default, PartialEq)]
enum Opening {
    #[default]
    Other,
    /// With the header of a rollout from before the envelope.
    BareHeader,
    /// With the start of a legacy file, and every message so far has a type.
    Typed,
    /// With a legacy message that runs code.
    Code,
    /// Inside other text, or with a record that has another program's keys.
    Foreign,
}

/// What a later line shows of the waiting ones.
#[derive(Clone, Copy, PartialEq)]
enum Proof {
    OneFile,
    None,
    TwoFiles,
}

impl Runs {
    pub fn new(medium: Arc<Medium>, has_blocks: bool) -> Self {
        let (finished, run, waiting, opening) = Default::default();
        Self { medium, has_blocks, finished, run, waiting, opening }
    }

    pub fn take(&mut self, record: Record) -> io::Result<()> {
        let Record { sign, offset, text, json, is_first, edge, .. } = record;
        if json
            .is_some_and(|json| sign.lists_keys() && !json.entries().all(|it| sign.allows(&it.0)))
        {
            self.opening = Opening::Foreign;
            return self.close_run();
        }
        let clues = match (sign.format, json) {
            (Format::Legacy | Format::Index, _) => Clues::default(),
            (_, Some(json)) => Clues::of(json),
            (_, None) => clues_of_cut(text),
        };
        let (line, format) = (Line::new(offset, text.as_bytes(), &clues), sign.format);
        let proves = self.proves(&record, &clues);
        let found = FoundLine { line, clues, format, is_cut: json.is_none(), is_first, proves };
        if !record.follows || !self.run.is_proved && self.run.lines >= MAX_WAITING {
            self.close_run()?;
        }

        let fits = self.fits_last(&found);
        self.waiting.last_mut().into_iter().for_each(|last| last.is_suspect |= !fits);
        if let Some(edge) = self.edge_in_odd_value(&found) {
            self.waiting.push(Waiting { found, edge, is_suspect: true });
            return self.close_run();
        }
        let proof = self.proof(&found);
        let has_suspect = || self.waiting.iter().any(|it| it.is_suspect);
        // With no other sign of where the files meet, this line itself can be of both.
        let is_among_suspects = proof == Some(Proof::TwoFiles) && !has_suspect();
        let mut next = Some(Waiting { found, edge, is_suspect: false });
        self.waiting.extend(next.take_if(|_| is_among_suspects));
        proof.map_or(Ok(()), |proof| self.settle(proof))?;
        self.waiting.extend(next);
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<Vec<Stretch>> {
        self.close_run()?;
        Ok(self.finished)
    }

    /// Whether `record`, with those before it, shows that the run is the agent's.
    fn proves(&mut self, record: &Record, clues: &Clues) -> bool {
        let Record { sign, json, follows, is_first, is_quoted, .. } = *record;
        let has_code = sign.role == Role::Proves || json.is_some_and(legacy::has_early_code);
        let before = Some(self.opening).filter(|_| follows);
        let is_typed = before.map_or(is_first, |it| it == Opening::Typed)
            && json.is_some_and(legacy::has_type);
        self.opening = match sign.format {
            Format::Legacy if is_quoted || before == Some(Opening::Foreign) => Opening::Foreign,
            Format::Legacy if has_code || before == Some(Opening::Code) => Opening::Code,
            Format::Legacy if is_typed => Opening::Typed,
            Format::Bare if clues.header.is_some() => Opening::BareHeader,
            _ => Opening::Other,
        };
        match sign.format {
            Format::Legacy => follows && matches!(self.opening, Opening::Code | Opening::Typed),
            // The later keys of a cut record are not known.
            Format::History if json.is_none() => before != Some(Opening::Foreign),
            _ if json.is_none() && sign.lists_keys() => false,
            _ => sign.role == Role::Proves || before == Some(Opening::BareHeader),
        }
    }

    /// Whether the time and the ordinal of `next` fit the line before it, if a block ends near that.
    fn fits_last(&self, next: &FoundLine) -> bool {
        let Some(Waiting { found: last, edge, .. }) = self.waiting.last() else { return true };
        let stamp_end = next.line.offset + STAMP_BYTES;
        let is_in_one_sector = last.line.offset / SECTOR_BYTES == stamp_end / SECTOR_BYTES;
        // A header starts a run of its own, as in files that were joined.
        let starts_file = next.clues.header.is_some() && last.clues.header.is_none();
        if !self.has_blocks || next.format != Format::Rollout || is_in_one_sector || starts_file {
            return true;
        }
        let wait =
            next.line.millis().zip(last.line.millis()).map_or(0, |(own, before)| own - before);
        let is_in_one_block = *edge > stamp_end;
        if last.clues.ordinal.or(next.clues.ordinal).is_some() {
            let expected = last.clues.ordinal.and_then(|it| it.checked_add(1));
            return next.clues.ordinal == expected
                && (is_in_one_block || wait >= -CLOCK_SLACK_MILLIS);
        }
        let is_in_turn = self.open_turn().is_some()
            || next.clues.step == Step::End
            || next.clues.exchange.is_some_and(|it| it != Exchange::Prompt);
        let longest_wait = match (&last.clues.header, is_in_turn) {
            (Some(header), _) if header.started < last.clues.written => WAIT_AFTER_HEADER_MILLIS,
            (Some(_), _) => i64::MAX,
            (None, true) => WAIT_IN_TURN_MILLIS,
            (None, false) => i64::MAX,
        };
        // The end of a line of a later session names a time after that at its start.
        let lead = last.clues.latest.zip(last.line.millis()).map(|(it, at)| it.millis() - at);
        is_in_one_block || (0..=longest_wait).contains(&wait) && lead <= Some(CLOCK_SLACK_MILLIS)
    }

    /// A sector that starts in the middle of a type or an id is another file's.
    fn edge_in_odd_value(&self, found: &FoundLine) -> Option<u64> {
        let start = found.line.offset + found.clues.odd_value? as u64;
        let edge = start.next_multiple_of(SECTOR_BYTES);
        (self.has_blocks && !found.is_cut && edge - start <= VALUE_BYTES).then_some(edge)
    }

    /// `None` if the lines are to wait for a later one. Without ordinals, only a line that names its
    /// turn shows anything.
    fn proof(&self, next: &FoundLine) -> Option<Proof> {
        let can_wait = self.has_blocks && next.format == Format::Rollout;
        let mut neighbours = self.waiting.last().map(|last| &last.found).into_iter().chain([next]);
        if !can_wait
            || neighbours.any(|it| it.clues.ordinal.is_some())
            || self.waiting.len() >= MAX_WAITING
        {
            return Some(Proof::None);
        }
        let turn = next.clues.turn.as_ref().filter(|_| next.clues.step != Step::MayBeLate)?;
        let first = &self.waiting.first()?.found.clues;
        // A review has two turns, whose lines are mixed.
        let mut recent = self.run.stretches.iter().rev().take(3);
        // A fork's copy has the turn's id too, and a later time.
        let wait = next.line.millis().zip(first.written).map(|(own, it)| own - it.millis());
        let goes_back = wait.is_some_and(|wait| wait < -CLOCK_SLACK_MILLIS);
        Some(match self.open_turn() {
            _ if next.clues.step == Step::Start || goes_back => Proof::None,
            Some(open) if open == turn => Proof::OneFile,
            _ if recent.any(|stretch| stretch.turn.as_ref() == Some(turn)) => Proof::None,
            Some(_) => Proof::TwoFiles,
            None if first.step == Step::End || first.header.is_some() => Proof::None,
            None if first.written < Timestamp::from_uuid(turn) => Proof::TwoFiles,
            None => Proof::None,
        })
    }

    /// Of the waiting lines, only the first can name a turn.
    fn open_turn(&self) -> Option<&Name> {
        match self.waiting.first().map(|first| (first.found.clues.step, &first.found.clues.turn)) {
            Some((Step::End, _)) => None,
            Some((Step::Start | Step::Inside, Some(turn))) => Some(turn),
            _ => self.run.turn.as_ref(),
        }
    }

    /// Adds the waiting lines to the run. One in which another file may take over keeps only its
    /// start, and ends the run.
    fn settle(&mut self, proof: Proof) -> io::Result<()> {
        let waiting = std::mem::take(&mut self.waiting);
        let suspects_all = proof == Proof::TwoFiles && !waiting.iter().any(|it| it.is_suspect);
        for Waiting { mut found, edge, is_suspect } in waiting {
            let line = found.line;
            let ends_run =
                proof != Proof::OneFile && is_suspect || suspects_all && edge <= line.end() + 1;
            if ends_run && edge < line.end() {
                let text = self.medium.text(&line)?;
                let text = &text[..text.floor_char_boundary((edge - line.offset) as usize)];
                found.clues = clues_of_cut(text);
                found.line = Line::new(line.offset, text.as_bytes(), &found.clues);
                found.is_cut = true;
            }
            self.add(found);
            if ends_run {
                self.end_run();
            }
        }
        Ok(())
    }

    fn close_run(&mut self) -> io::Result<()> {
        self.settle(Proof::None)?;
        self.end_run();
        Ok(())
    }

    fn add(&mut self, found: FoundLine) {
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
