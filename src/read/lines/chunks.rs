//! Cuts a stream into chunks of whole lines.

use std::io::{self, Read};

use super::utf8::Utf8;
use super::{Chunk, Place};
use crate::model::Damage;

/// Small enough to stay in a core's cache from reading to decoding.
const CHUNK_BYTES: usize = 128 << 10;
pub const MAX_RECORD_BYTES: usize = 512 << 20;

pub struct Chunks {
    /// `None` once it has ended.
    input: Option<io::Result<Utf8>>,
    /// The start of a line that the last chunk did not finish.
    carried: Vec<u8>,
    next: Place,
    layout: Option<Layout>,
    step: usize,
    limit: u64,
}

impl Chunks {
    /// `size` is the stored size, which only guides how much is read at once.
    pub fn new(input: io::Result<Box<dyn Read + Send>>, size: u64) -> Self {
        Self {
            input: Some(input.and_then(Utf8::open)),
            carried: Vec::new(),
            next: Place { line: 1, offset: 0 },
            layout: None,
            step: size.saturating_add(1).clamp(4096, CHUNK_BYTES as u64) as usize,
            limit: u64::MAX,
        }
    }

    /// Stops, even within a line, with the first chunk that ends after `limit`.
    pub fn up_to(self, limit: u64) -> Self {
        Self { limit, ..self }
    }

    /// As much of the next line as has been read already.
    pub fn upcoming(&self) -> &[u8] {
        &self.carried
    }

    /// Reads up to a line's end, or else to the stream's.
    fn read_lines(&mut self, input: &mut Utf8, chunk: &mut Chunk) -> io::Result<More> {
        loop {
            // The last read may have ended between a line feed and the `{` that follows it.
            let searched = chunk.bytes.len().saturating_sub(1);
            let more = fill(input, &mut chunk.bytes, self.step);
            chunk.layout = *self.layout.get_or_insert_with(|| Layout::of(&chunk.bytes));
            if !more? || chunk.end() > self.limit {
                return Ok(More::No);
            }
            if let Some(end) = chunk.layout.last_end(&chunk.bytes[searched..]) {
                self.carried = chunk.bytes.split_off(searched + end);
                return Ok(More::Yes);
            }
            self.step = (self.step * 2).min(CHUNK_BYTES);
            if chunk.bytes.len() > MAX_RECORD_BYTES {
                return self.skip_line(input, chunk);
            }
        }
    }

    fn skip_line(&mut self, input: &mut Utf8, chunk: &mut Chunk) -> io::Result<More> {
        let mut skipped = std::mem::take(&mut chunk.bytes).len() as u64;
        let mut more = true;
        while more && self.carried.is_empty() {
            more = fill(input, &mut self.carried, CHUNK_BYTES)?;
            let end = chunk.layout.first_end(&self.carried);
            skipped += self.carried.drain(..end.unwrap_or(self.carried.len())).len() as u64;
            more &= end.is_none();
        }
        self.next = Place { line: self.next.line + 1, offset: self.next.offset + skipped };
        let limit = MAX_RECORD_BYTES >> 20;
        let cause = format!("a record of {skipped} bytes is over the limit of {limit} MiB");
        chunk.fault = Some((Damage::OverLimit, cause));
        Ok(More::Yes)
    }
}

#[derive(PartialEq)]
enum More {
    Yes,
    No,
}

impl Iterator for Chunks {
    type Item = Chunk;

    fn next(&mut self) -> Option<Chunk> {
        let input = self.input.take()?;
        let mut chunk = Chunk {
            bytes: Vec::with_capacity(self.carried.len() + self.step),
            start: self.next,
            layout: Layout::default(),
            encoding: input.as_ref().map_or(encoding_rs::UTF_8, |input| input.encoding),
            line_ends: 0,
            fault: None,
            stored: 0,
        };
        chunk.bytes.append(&mut self.carried);
        let result = input.and_then(|mut input| {
            let more = self.read_lines(&mut input, &mut chunk);
            chunk.stored = input.stored.take_progress();
            self.input = (more? == More::Yes).then_some(Ok(input));
            Ok(())
        });
        if let Err(error) = result {
            chunk.fault = Some((Damage::Unreadable, error.to_string()));
        }
        chunk.line_ends = count_lines(&chunk.bytes);
        self.next.line += chunk.line_ends;
        self.next.offset += chunk.bytes.len() as u64;
        Some(chunk)
    }
}

/// Appends `amount` bytes, or says that there were not so many. An error keeps what came before it.
fn fill(input: &mut impl Read, bytes: &mut Vec<u8>, amount: usize) -> io::Result<bool> {
    let mut filled = bytes.len();
    bytes.resize(filled + amount, 0);
    let result = loop {
        match input.read(&mut bytes[filled..]) {
            Ok(0) => break Ok(false),
            Ok(count) if filled + count == bytes.len() => return Ok(true),
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => break Err(error),
        }
    };
    bytes.truncate(filled);
    result
}

#[derive(Clone, Copy, Default)]
pub(super) struct Layout {
    /// A pretty-printer has spread each record over lines, of which only the first starts with `{`.
    pub indented: bool,
}

impl Layout {
    fn of(start: &[u8]) -> Self {
        let head = &start[..start.len().min(64)];
        let head = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head).trim_ascii_start();
        let indented = matches!(head, [b'{' | b'[', b'\r' | b'\n', next, ..] if *next != b'{');
        Self { indented }
    }

    /// Just after the first record's line end.
    pub fn first_end(self, bytes: &[u8]) -> Option<usize> {
        memchr::memchr_iter(b'\n', bytes).find_map(|at| self.record_end(bytes, at))
    }

    fn last_end(self, bytes: &[u8]) -> Option<usize> {
        memchr::memrchr_iter(b'\n', bytes).find_map(|at| self.record_end(bytes, at))
    }

    fn record_end(self, bytes: &[u8], line_feed: usize) -> Option<usize> {
        let end = line_feed + 1;
        (!self.indented || bytes.get(end) == Some(&b'{')).then_some(end)
    }
}

pub(super) fn count_lines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}
