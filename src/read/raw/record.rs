//! Reads the records that follow one another from a hit, and finds where the last of them is cut.

use std::io;

use super::{BLOCK_BYTES, CHUNK_BYTES, SECTOR_BYTES};
use crate::catalog::raw::{RAW, RecordSign, Role, SIGN_BYTES};
use crate::read::json::{Json, Tape};
use crate::read::lines::MAX_RECORD_BYTES;
use crate::read::sqlite::carve::skip_until;
use crate::source::ReadAt;

/// Foreign data can pass for this many bytes of a record.
const DISGUISED: usize = 8;
/// So many NULs are the padding after a file's end. Fewer can be part of compressed data.
const PADDING: [u8; 8] = [0; 8];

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
}

pub struct RecordReader<'a> {
    window: Window<'a>,
    tape: Tape,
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
        Self { window, tape: Tape::default() }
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
            let is_first = !follows && self.is_first(offset, sign)?;
            let scanned = self.scan(offset)?;
            let reach = scanned.unwrap_or_else(|error_at| error_at);
            let bytes = self.window.at(offset, reach + SIGN_BYTES)?;
            let end = End::of(sign, offset, bytes, scanned, follows);
            let text = valid_start(&bytes[..end.length]);
            if RAW.record(text.as_bytes()).is_some() {
                let json = end.is_whole.then(|| self.tape.value(text));
                each(Record { sign, offset, text, json, follows, is_first })?;
            }
            match end.next {
                Some(next) => offset += next as u64,
                None => return Ok(offset + reach.saturating_sub(DISGUISED).max(1) as u64),
            }
        }
    }

    fn is_first(&mut self, offset: u64, sign: &RecordSign) -> io::Result<bool> {
        let Some(before) = offset.checked_sub(1) else { return Ok(!sign.element) };
        let byte = self.window.at(before, 1)?.first().copied();
        Ok(match sign.element {
            true => byte == Some(b'[') && before.is_multiple_of(SECTOR_BYTES),
            false => byte != Some(b'\n') || offset.is_multiple_of(SECTOR_BYTES),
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
                    if is_in_several_blocks(offset, length)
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

/// How a record ends.
struct End {
    length: usize,
    is_whole: bool,
    /// Where the next record of its file can start, counted from its own start.
    next: Option<usize>,
}

impl End {
    /// `bytes` are those from `offset` on, and `scanned` says how far they are a value.
    fn of(
        sign: &RecordSign,
        offset: u64,
        bytes: &[u8],
        scanned: Result<usize, usize>,
        follows: bool,
    ) -> Self {
        let reach = scanned.unwrap_or_else(|error_at| error_at).min(bytes.len());
        let (end, after) = (offset + reach as u64, &bytes[reach..]);
        let is_padded = after.iter().take(PADDING.len()).all(|&byte| byte == 0);
        // After a crash, the agent appends its next line to whatever it had written.
        let is_glued = |at: usize| {
            !(offset + at as u64).is_multiple_of(SECTOR_BYTES)
                && RAW.record(&bytes[at..]).is_some_and(|next| next.role == Role::Proves)
        };
        let separator = match (sign.element, after) {
            (false, [b'\r', b'\n', ..]) | (true, [b',', b' ', ..]) => Some(2),
            (false, [b'\n', ..]) | (true, [b']' | b',', ..]) => Some(1),
            (false, _) if is_glued(reach) => Some(0),
            _ => None,
        };
        let next = separator.map(|length| reach + length);
        if scanned.is_ok() && (next.is_some() || is_padded || end.is_multiple_of(SECTOR_BYTES)) {
            return Self { length: reach, is_whole: true, next };
        }
        let can_be_torn = follows && !sign.element && !is_in_several_blocks(offset, reach);
        let glued = (reach.saturating_sub(DISGUISED).max(1)..reach).find(|&at| is_glued(at));
        let (length, next) = match (glued, next) {
            (Some(at), _) if can_be_torn => (at, Some(at)),
            (_, Some(_)) if can_be_torn => (reach, next),
            _ if is_padded => (reach, None),
            _ => ((cut(offset, end, after) - offset) as usize, None),
        };
        Self { length, is_whole: false, next }
    }
}

/// Where the record at `start` stops being itself, if it makes no sense from `error` on. Its file
/// went on in another block, and what is in this one may have passed for its text for a while.
fn cut(start: u64, error: u64, after: &[u8]) -> u64 {
    let edge = edge_before(error + 1, SECTOR_BYTES);
    let edge = if error - edge <= DISGUISED as u64 {
        edge
    } else if after.first().is_some_and(|&byte| byte < b' ') {
        // Plain text seldom goes on for a block without a line end or a quote.
        edge_before(error + 1, BLOCK_BYTES)
    } else {
        // JSON can, from the first block on.
        Some((start + 1).next_multiple_of(BLOCK_BYTES)).filter(|&it| it <= error).unwrap_or(start)
    };
    // A record that breaks inside one block was never whole.
    edge.max(start)
}

fn is_in_several_blocks(offset: u64, length: usize) -> bool {
    offset / BLOCK_BYTES != (offset + length as u64) / BLOCK_BYTES
}

fn edge_before(offset: u64, unit: u64) -> u64 {
    (offset - 1) / unit * unit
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
