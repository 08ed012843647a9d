//! Reads the records that follow one another from a hit, and finds where the last of them is cut.

use std::io;

use super::end::{DISGUISED, Scanned};
use super::grid::Grid;
use super::hits::{LEAD_BYTES, is_in_text};
use super::{BLOCK_BYTES, CHUNK_BYTES, SECTOR_BYTES};
use crate::catalog::raw::{RAW, RecordSign, SIGN_BYTES};
use crate::read::json::{Json, Tape};
use crate::read::lines::MAX_RECORD_BYTES;
use crate::read::sqlite::carve::skip_until;
use crate::source::ReadAt;

pub struct Record<'a> {
    pub sign: &'static RecordSign,
    pub offset: u64,
    /// Without its line end.
    pub text: &'a str,
    /// `None` if `text` is only its start.
    pub json: Option<Json<'a>>,
    /// The record before it in its file was found, and ends right before it.
    pub follows: bool,
    /// Nothing of its own file is before it, as far as the bytes there show.
    pub is_first: bool,
    /// It opens an array that other text leads up to, as in source code.
    pub is_quoted: bool,
    /// Where the block after that of its start seems to begin.
    pub edge: u64,
}

pub struct RecordReader<'a> {
    window: Window<'a>,
    tape: Tape,
    grid: Grid,
}

/// Some of the input, in memory.
struct Window<'a> {
    input: &'a dyn ReadAt,
    start: u64,
    bytes: Vec<u8>,
    /// It reaches to the input's end.
    is_last: bool,
}

impl<'a> RecordReader<'a> {
    pub fn new(input: &'a dyn ReadAt) -> Self {
        let window = Window { input, start: 0, bytes: Vec::new(), is_last: false };
        Self { window, tape: Tape::default(), grid: Grid::new() }
    }

    /// Gives `each` the records from `offset` on, and says where the next can start.
    pub fn read_run(
        &mut self,
        mut offset: u64,
        each: &mut dyn FnMut(Record) -> io::Result<()>,
    ) -> io::Result<u64> {
        let mut last: Option<&RecordSign> = None;
        loop {
            let sign = RAW.record(self.window.at(offset, SIGN_BYTES)?);
            let Some(sign) = sign.filter(|it| last.is_none_or(|last| last.element == it.element))
            else {
                return Ok(offset);
            };
            let follows = last.replace(sign).is_some_and(|last| last.format == sign.format);
            let (is_first, is_quoted) =
                if follows { (false, false) } else { self.lead(offset, sign)? };
            if is_first && offset.is_multiple_of(SECTOR_BYTES) {
                self.grid.vote(offset);
            }
            let scanned = self.scan(offset)?;
            let (is_value, reach) = (scanned.is_ok(), scanned.unwrap_or_else(|error_at| error_at));
            let bytes = self.window.at(offset, reach + SIGN_BYTES)?;
            let reach = reach.min(bytes.len());
            let end = Scanned { sign, offset, bytes, reach, is_value, follows }.end(&mut self.grid);
            let text = valid_start(&bytes[..end.length]);
            if RAW.record(text.as_bytes()).is_some() {
                let json = end.is_whole.then(|| self.tape.value(text));
                let edge = self.grid.edge_after(offset);
                each(Record { sign, offset, text, json, follows, is_first, is_quoted, edge })?;
            }
            match end.next {
                Some(next) => offset += next as u64,
                None => return Ok(offset + reach.saturating_sub(DISGUISED).max(1) as u64),
            }
        }
    }

    /// [`Record::is_first`] and [`Record::is_quoted`].
    fn lead(&mut self, offset: u64, sign: &RecordSign) -> io::Result<(bool, bool)> {
        let start = offset.saturating_sub(LEAD_BYTES as u64 + 1);
        let before = self.window.at(start, LEAD_BYTES + 1)?;
        let before = before.get(..(offset - start) as usize).unwrap_or_default();
        let is_at_sector = |offset: u64| offset.is_multiple_of(SECTOR_BYTES);
        Ok(match (sign.element, before) {
            (true, [lead @ .., b'[']) => {
                let is_first = is_at_sector(offset - 1) || !is_in_text(lead);
                (is_first, !is_first && !is_at_sector(offset))
            }
            (true, _) => (false, false),
            (false, _) => (!before.ends_with(b"}\n") || is_at_sector(offset), false),
        })
    }

    /// The length of the value at `offset`, or how far the bytes there can be one.
    fn scan(&mut self, offset: u64) -> io::Result<Result<usize, usize>> {
        let mut limit = BLOCK_BYTES as usize;
        loop {
            let bytes = self.window.at(offset, limit)?;
            let bytes = &bytes[..bytes.len().min(limit)];
            let clean = skip_until(bytes, |byte| byte < b' ');
            let text = valid_start(&bytes[..clean]);
            // The limit can fall inside a character.
            let can_go_on = text.len() + 3 >= limit && limit < MAX_RECORD_BYTES;
            match self.tape.scan(text) {
                Err(error) if error.cut_short && can_go_on => limit *= 4,
                // The agent writes no key twice, but the ends of two of its lines can have one each.
                Ok(length)
                    if offset + length as u64 > self.grid.edge_after(offset)
                        && self.tape.duplicate_key(text).is_some() =>
                {
                    return Ok(Err(length - 1));
                }
                scanned => return Ok(scanned.map_err(|error| error.at)),
            }
            limit = limit.min(MAX_RECORD_BYTES);
        }
    }
}

fn valid_start(bytes: &[u8]) -> &str {
    simdutf8::compat::from_utf8(bytes)
        .or_else(|flaw| str::from_utf8(&bytes[..flaw.valid_up_to()]))
        .unwrap_or_default()
}

impl Window<'_> {
    /// The bytes from `offset` on: at least `wanted`, unless the input ends.
    fn at(&mut self, offset: u64, wanted: usize) -> io::Result<&[u8]> {
        let end = self.start + self.bytes.len() as u64;
        if offset < self.start || offset + wanted as u64 > end && !self.is_last {
            let left = self.input.size().unwrap_or(u64::MAX).saturating_sub(offset);
            let size = (wanted + CHUNK_BYTES / 4).min(left.saturating_add(1) as usize);
            self.bytes = vec![0; size];
            let length = self.input.read_at(&mut self.bytes, offset)?;
            self.bytes.truncate(length);
            self.start = offset;
            self.is_last = length < size;
        }
        Ok(self.bytes.get((offset - self.start) as usize..).unwrap_or_default())
    }
}
