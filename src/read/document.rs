//! A whole small file as text, however an editor saved it.

use std::io::{self, Read};
use std::sync::Arc;

use crate::model::{Damage, Origin, Row, SourceFile};
use crate::source::Source;

/// A document is one record, so the limit on a record is its limit.
const MAX_BYTES: u64 = 512 << 20;

/// Text without a byte order mark and with `\n` for every line end, which remembers where each
/// character was stored.
#[derive(Debug, Default)]
pub struct Document {
    text: String,
    /// Stored bytes for each ASCII character.
    unit: u64,
    /// Pairs of a position in `text` and its stored offset, wherever the two fall out of step.
    anchors: Vec<(usize, u64)>,
    line_starts: Vec<usize>,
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

fn wiped(size: usize) -> String {
    format!("the file holds nothing but {size} NUL bytes")
}

impl Document {
    pub fn read(source: &Source) -> Result<Self, Failure> {
        let mut bytes = Vec::with_capacity(source.meta.size.min(MAX_BYTES) as usize);
        let read =
            source.stream().and_then(|stream| stream.take(MAX_BYTES + 1).read_to_end(&mut bytes));
        if read.map_err(Failure::Unreadable)? as u64 > MAX_BYTES {
            let cause = format!("over the limit of {} MiB", MAX_BYTES >> 20);
            return Err(Failure::Unreadable(io::Error::other(cause)));
        }
        if !bytes.is_empty() && bytes.iter().all(|&byte| byte == 0) {
            return Err(Failure::Wiped(bytes.len()));
        }
        Ok(Self::decode(&bytes))
    }

    /// Reads UTF-8, UTF-16 with or without a mark, or Windows-1252. NULs at the end are padding.
    pub fn decode(bytes: &[u8]) -> Self {
        let mut document = match bytes {
            [0xff, 0xfe, ..] => Self::from_utf16(bytes, u16::from_le_bytes),
            [0xfe, 0xff, ..] => Self::from_utf16(bytes, u16::from_be_bytes),
            _ if is_utf16(bytes, 1) => Self::from_utf16(bytes, u16::from_le_bytes),
            _ if is_utf16(bytes, 0) => Self::from_utf16(bytes, u16::from_be_bytes),
            _ => Self::from_utf8(bytes),
        };
        document.text.truncate(document.text.trim_end_matches('\0').len());
        let line_ends = memchr::memchr_iter(b'\n', document.text.as_bytes());
        document.line_starts = line_ends.map(|at| at + 1).collect();
        document
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The line, counted from 1, that holds byte `at` of the text.
    pub fn line(&self, at: usize) -> u64 {
        self.line_starts.partition_point(|&start| start <= at) as u64 + 1
    }

    /// The text of the line that holds byte `at`.
    pub fn line_at(&self, at: usize) -> &str {
        let passed = self.line_starts.partition_point(|&start| start <= at);
        let start = self.line_starts[..passed].last().copied().unwrap_or_default();
        &self.text[start..self.line_starts.get(passed).map_or(self.text.len(), |next| next - 1)]
    }

    /// Where in the file byte `at` of the text is stored.
    pub fn offset(&self, at: usize) -> u64 {
        let passed = self.anchors.partition_point(|&(position, _)| position <= at);
        let (position, offset) = self.anchors[..passed].last().copied().unwrap_or_default();
        offset + (at - position) as u64 * self.unit
    }

    pub fn origin(&self, file: &Arc<SourceFile>, at: usize) -> Origin {
        Origin { file: file.clone(), line: Some(self.line(at)), offset: Some(self.offset(at)) }
    }

    /// Where `part`, a slice of the text, begins; 0 if it is none.
    pub fn position_of(&self, part: &str) -> usize {
        let position = part.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr());
        if position <= self.text.len() { position } else { 0 }
    }

    fn from_utf8(bytes: &[u8]) -> Self {
        if let Ok(text) = simdutf8::basic::from_utf8(bytes)
            && !text.starts_with('\u{feff}')
            && memchr::memchr(b'\r', bytes).is_none()
        {
            return Self { text: text.to_owned(), unit: 1, ..Self::default() };
        }
        // One good sequence shows that the file is UTF-8, and that the bad ones are damage.
        let is_utf8 = bytes.utf8_chunks().any(|chunk| !chunk.valid().is_ascii());
        let characters = bytes.utf8_chunks().flat_map(|chunk| {
            let good = chunk.valid().chars().map(|character| (character, character.len_utf8()));
            let bad = chunk.invalid().iter().map(move |&byte| {
                (if is_utf8 { char::REPLACEMENT_CHARACTER } else { windows_1252(byte) }, 1)
            });
            good.chain(bad)
        });
        Self::from_characters(characters, 1)
    }

    fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Self {
        let units = bytes.as_chunks().0.iter().map(|&pair| unit(pair));
        let characters = char::decode_utf16(units)
            .map(|character| character.unwrap_or(char::REPLACEMENT_CHARACTER))
            .map(|character| (character, 2 * character.len_utf16()));
        Self::from_characters(characters, 2)
    }

    /// Each character comes with its stored width.
    fn from_characters(characters: impl Iterator<Item = (char, usize)>, unit: usize) -> Self {
        let mut document = Self { unit: unit as u64, ..Self::default() };
        let (mut stored, mut previous) = (0, '\0');
        for (character, width) in characters {
            let before = document.text.len();
            match (previous, character) {
                ('\r', '\n') => {}
                (_, '\u{feff}') if before == 0 => {}
                (_, '\r') => document.text.push('\n'),
                _ => document.text.push(character),
            }
            (stored, previous) = (stored + width as u64, character);
            if (document.text.len() - before) * unit != width {
                document.anchors.push((document.text.len(), stored));
            }
        }
        document
    }
}

/// Whether most pairs at the start are ASCII with their NUL at index `high`.
fn is_utf16(bytes: &[u8], high: usize) -> bool {
    let pairs = bytes[..bytes.len().min(256)].as_chunks::<2>().0;
    2 * pairs.iter().filter(|pair| pair[high] == 0 && pair[1 - high] != 0).count() > pairs.len()
}

fn windows_1252(byte: u8) -> char {
    let bytes = [byte];
    let (text, _) = encoding_rs::WINDOWS_1252.decode_without_bom_handling(&bytes);
    text.chars().next().unwrap_or(char::REPLACEMENT_CHARACTER)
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
        let saved: [(Vec<u8>, u64); 8] = [
            (CLEAN.into(), 15),
            (format!("\u{feff}{windows}").into(), 19),
            (CLEAN.replace('\n', "\r").into(), 15),
            (format!("{CLEAN}\0\0\0").into(), 15),
            (b"name = \"caf\xe9\"\nkey = 1\n".into(), 14),
            (utf16(&format!("\u{feff}{windows}"), u16::to_le_bytes), 32),
            (utf16(CLEAN, u16::to_le_bytes), 28),
            (utf16(CLEAN, u16::to_be_bytes), 28),
        ];
        for (bytes, offset) in saved {
            let document = Document::decode(&bytes);
            assert_eq!(document.text(), CLEAN);
            let key = document.position_of(document.text().lines().nth(1).unwrap());
            assert_eq!((document.line(key), document.offset(key)), (2, offset), "{bytes:?}");
        }
    }

    #[test]
    fn a_bad_byte_among_utf8_costs_only_itself() {
        assert_eq!(Document::decode(b"caf\xc3\xa9 \xff ok").text(), "café \u{fffd} ok");
    }
}
