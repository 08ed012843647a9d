//! A whole small file as text: UTF-8, or UTF-16 with a byte order mark.

use std::io::{self, Read};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};

use crate::model::{Damage, Origin, Row, SourceFile};
use crate::source::Source;

/// A document is one record, so the limit on a record is its limit.
const MAX_BYTES: u64 = 512 << 20;

/// Text without a byte order mark and with `\n` for every line end, which remembers where each
/// character was stored.
#[derive(Debug, Default)]
pub struct Document {
    text: String,
    /// Where in `text` the first bytes stood that could not be decoded, and the encoding tried.
    undecodable: Option<(usize, &'static Encoding)>,
    /// Pairs of a position in `text` and its stored offset, wherever the two fall out of step.
    anchors: Vec<(u32, u32)>,
    line_starts: Vec<u32>,
}

#[derive(Debug)]
pub enum Failure {
    Unreadable(io::Error),
    /// It is this many NULs, as a crash or a wipe leaves a file that had contents.
    Wiped(usize),
}

impl Failure {
    pub fn row(self, file: &Arc<SourceFile>) -> Row {
        match self {
            Self::Unreadable(cause) => Row::unreadable(cause, file),
            Self::Wiped(size) => Row::damage(Damage::BadRecord, wiped(size), Origin::whole(file)),
        }
    }
}

impl From<Failure> for io::Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Unreadable(cause) => cause,
            Failure::Wiped(size) => Self::other(wiped(size)),
        }
    }
}

/// The cause of damage for bytes that `encoding` has no character for.
pub(super) fn undecodable(encoding: &'static Encoding) -> String {
    format!("bytes that are not {} were read as U+FFFD", encoding.name())
}

fn wiped(size: usize) -> String {
    format!("the file holds nothing but {size} NUL bytes")
}

impl Document {
    pub fn read(source: &Source) -> Result<Self, Failure> {
        Self::read_up_to(source, MAX_BYTES)
    }

    /// A file of more than `limit` bytes is refused.
    pub fn read_up_to(source: &Source, limit: u64) -> Result<Self, Failure> {
        let over_limit = || {
            Failure::Unreadable(io::Error::other(format!("over the limit of {} MiB", limit >> 20)))
        };
        if source.meta.size > limit {
            return Err(over_limit());
        }
        let mut bytes = Vec::with_capacity(source.meta.size as usize);
        let read =
            source.stream().and_then(|stream| stream.take(limit + 1).read_to_end(&mut bytes));
        if read.map_err(Failure::Unreadable)? as u64 > limit {
            return Err(over_limit());
        }
        if !bytes.is_empty() && bytes.iter().all(|&byte| byte == 0) {
            return Err(Failure::Wiped(bytes.len()));
        }
        Ok(Self::decode(&bytes))
    }

    /// Bytes that cannot be decoded become U+FFFD. NULs at the end are padding.
    pub fn decode(bytes: &[u8]) -> Self {
        let (text, encoding, has_errors) = UTF_8.decode(bytes);
        let mut document = if has_errors || text.contains('\r') {
            Self::normalised(&text, encoding, has_errors, bytes)
        } else {
            let anchors = vec![(0, narrow(mark_len(bytes)))];
            Self { text: text.into_owned(), anchors, ..Self::default() }
        };
        document.text.truncate(document.text.trim_end_matches('\0').len());
        let line_ends = memchr::memchr_iter(b'\n', document.text.as_bytes());
        document.line_starts = line_ends.map(|at| narrow(at + 1)).collect();
        document
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The line, counted from 1, that holds byte `at` of the text.
    pub fn line(&self, at: usize) -> u64 {
        self.line_starts.partition_point(|&start| start as usize <= at) as u64 + 1
    }

    /// The text of the line that holds byte `at`.
    pub fn line_at(&self, at: usize) -> &str {
        let passed = self.line_starts.partition_point(|&start| start as usize <= at);
        let start = self.line_starts[..passed].last().copied().unwrap_or_default();
        let end = self.line_starts.get(passed).map_or(self.text.len(), |&next| next as usize - 1);
        self.text.get(start as usize..end).unwrap_or_default()
    }

    /// Where in the file byte `at` of the text is stored. For UTF-16, it is where it would be
    /// stored if the file, with its mark, were converted to UTF-8.
    pub fn offset(&self, at: usize) -> u64 {
        let passed = self.anchors.partition_point(|&(position, _)| position as usize <= at);
        let (position, offset) = self.anchors[..passed].last().copied().unwrap_or_default();
        u64::from(offset) + (at - position as usize) as u64
    }

    pub fn origin(&self, file: &Arc<SourceFile>, at: usize) -> Origin {
        Origin {
            file: file.clone(),
            line: Some(self.line(at)),
            offset: Some(self.offset(at)),
            in_store: None,
        }
    }

    /// The `damage` row for the first bytes that could not be decoded, if there are any.
    pub fn damage(&self, file: &Arc<SourceFile>) -> Option<Row> {
        let (at, encoding) = self.undecodable?;
        Some(Row::damage(Damage::BadRecord, undecodable(encoding), self.origin(file, at)))
    }

    /// As [`Document::damage`], in words, for a file that is no evidence.
    pub fn problem(&self) -> Option<String> {
        let (at, encoding) = self.undecodable?;
        Some(format!("line {}: {}", self.line(at), undecodable(encoding)))
    }

    /// Where `part`, a slice of the text, begins; 0 if it is none.
    pub fn position_of(&self, part: &str) -> usize {
        let position = part.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr());
        if position <= self.text.len() { position } else { 0 }
    }

    /// Turns each line end into `\n`, and notes where `text` falls out of step with `bytes`.
    fn normalised(text: &str, encoding: &'static Encoding, has_errors: bool, bytes: &[u8]) -> Self {
        let (mut stored, mut previous) = (mark_len(bytes), '\0');
        let mut document = Self { anchors: vec![(0, narrow(stored))], ..Self::default() };
        for character in text.chars() {
            let (before, mut width) = (document.text.len(), character.len_utf8());
            if has_errors && character == char::REPLACEMENT_CHARACTER {
                // In UTF-8 it stands for one to three bad bytes, unless it was stored as itself.
                let bad = if encoding == UTF_8 { invalid_len(bytes, stored) } else { Some(width) };
                if let Some(bad) = bad {
                    width = bad;
                    document.undecodable.get_or_insert((before, encoding));
                }
            }
            match (previous, character) {
                ('\r', '\n') => {}
                (_, '\r') => document.text.push('\n'),
                _ => document.text.push(character),
            }
            stored += width;
            previous = character;
            if document.text.len() - before != width {
                document.anchors.push((narrow(document.text.len()), narrow(stored)));
            }
        }
        document
    }
}

/// A file can have a position to keep for each of its bytes. Within [`MAX_BYTES`], all fit.
fn narrow(position: usize) -> u32 {
    position.try_into().unwrap_or(u32::MAX)
}

/// The length in UTF-8 of the byte order mark that `bytes` start with, or 0.
fn mark_len(bytes: &[u8]) -> usize {
    Encoding::for_bom(bytes).map_or(0, |_| '\u{feff}'.len_utf8())
}

/// The length of the sequence at `at`, if it is not UTF-8.
fn invalid_len(bytes: &[u8], at: usize) -> Option<usize> {
    let first = bytes.get(at..bytes.len().min(at + 4))?.utf8_chunks().next()?;
    first.valid().is_empty().then(|| first.invalid().len())
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "name = \"café\"\nkey = 1\n";

    fn utf16(text: &str, pair: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(pair).collect()
    }

    #[test]
    fn every_way_of_saving_gives_the_same_text_and_its_own_offsets() {
        let windows = CLEAN.replace('\n', "\r\n");
        let saved: [(Vec<u8>, u64); 7] = [
            (CLEAN.into(), 15),
            (format!("\u{feff}{windows}").into(), 19),
            (CLEAN.replace('\n', "\r").into(), 15),
            (format!("{CLEAN}\0\0\0").into(), 15),
            (format!("\u{feff}{CLEAN}").into(), 18),
            (utf16(&format!("\u{feff}{windows}"), u16::to_le_bytes), 19),
            (utf16(&format!("\u{feff}{CLEAN}"), u16::to_be_bytes), 18),
        ];
        for (bytes, offset) in saved {
            let document = Document::decode(&bytes);
            assert_eq!((document.text(), document.problem()), (CLEAN, None));
            let key = document.position_of(document.text().lines().nth(1).unwrap());
            assert_eq!((document.line(key), document.offset(key)), (2, offset), "{bytes:?}");
        }
    }

    #[test]
    fn bad_bytes_cost_only_themselves_and_are_reported() {
        let document = Document::decode(b"\xef\xbf\xbd\r\ncaf\xe9 \xf0\x9f\x9b ok\xe6");
        assert_eq!(document.text(), "\u{fffd}\ncaf\u{fffd} \u{fffd} ok\u{fffd}");
        assert_eq!(document.offset(document.text().find("ok").unwrap()), 14);
        let problem = "line 2: bytes that are not UTF-8 were read as U+FFFD";
        assert_eq!(document.problem().unwrap(), problem);

        let document = Document::decode(b"\xff\xfea\0\x00\xd8b\0");
        assert_eq!(document.text(), "a\u{fffd}b");
        assert!(document.problem().unwrap().contains("not UTF-16LE"));
    }
}
