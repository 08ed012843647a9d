//! Finds the whole records in a line that does not parse as exactly one.

use std::borrow::Cow;
use std::ops::Range;

use super::{IsRecord, Line, Piece, Pieces, Place};
use crate::model::Damage;
use crate::read::document::undecodable;
use crate::read::json::Tape;

/// How many times over a line may be scanned in the search for records.
const EFFORT: usize = 16;
/// The records of one line are all in memory at once.
const MAX_RECORDS_IN_LINE: usize = 250_000;

#[derive(Clone, Copy)]
enum Span {
    Record,
    /// A record with no line end between it and the one before.
    Glued,
    Nuls,
    Broken,
}

pub(super) fn read(
    line: &Line,
    tape: &mut Tape,
    is_record: IsRecord,
    out: &mut Pieces<impl FnMut(Place, Piece)>,
) {
    let text = same_length_text(line.bytes);
    let effort = EFFORT * text.len();
    let mut search = Search {
        text: &text,
        tape,
        is_record,
        effort,
        at: 0,
        follows_record: false,
        array_end: None,
    };
    let (mut place, mut passed, mut records) = (line.place, 0, 0);
    while let Some((span, range)) = search.next_span() {
        if range.start > passed {
            place = place.after(&line.bytes[passed..range.start]);
            passed = range.start;
        }
        let stored = || String::from_utf8_lossy(&line.bytes[range.clone()]);
        match span {
            Span::Nuls => out.bad_record(place, || {
                format!("unparseable line (a run of {} NUL bytes)", range.len())
            }),
            Span::Broken => out.bad_record(place, || {
                let error = search.tape.parse(&text[range.clone()]).err();
                let why = error.map_or("not a JSON object".to_owned(), |error| error.to_string());
                format!("unparseable line ({why}): {}", stored())
            }),
            Span::Record | Span::Glued if records == MAX_RECORDS_IN_LINE => {
                let cause = format!(
                    "a line is over the limit of {MAX_RECORDS_IN_LINE} records; the rest of it was not read"
                );
                return out.push(place, Piece::Damage(Damage::OverLimit, cause));
            }
            Span::Record | Span::Glued => {
                records += 1;
                let record = stored();
                if let Ok(json) = search.tape.parse(&record) {
                    out.push(place, Piece::Record(json));
                    out.flaws(place, search.tape, &record);
                }
                if let Cow::Owned(_) = record {
                    out.bad_record(place, || undecodable(line.encoding));
                } else if let Span::Glued = span {
                    out.bad_record(place, || "two records share a line; both were read".to_owned());
                }
            }
        }
    }
}

/// With `?` for each invalid byte, so that positions hold.
fn same_length_text(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = simdutf8::basic::from_utf8(bytes) {
        return Cow::Borrowed(text);
    }
    let parts = bytes.utf8_chunks().flat_map(|part| [part.valid(), &"???"[..part.invalid().len()]]);
    Cow::Owned(parts.collect())
}

/// An object that is followed by more of its parent is no record.
fn ends_record(after: &str) -> bool {
    !after.trim_start().starts_with([',', '}', ']'])
}

struct Search<'a> {
    text: &'a str,
    tape: &'a mut Tape,
    is_record: IsRecord,
    /// How many more bytes may be scanned. With none left, the rest of the line is broken.
    effort: usize,
    /// Where the last span ended.
    at: usize,
    follows_record: bool,
    /// Just after the array of records that `at` is in.
    array_end: Option<usize>,
}

impl Search<'_> {
    fn next_span(&mut self) -> Option<(Span, Range<usize>)> {
        if let Some(end) = self.array_end {
            let text = &self.text[..end];
            if let Some(start) = text[self.at..].find('{').map(|skipped| self.at + skipped) {
                self.at = start + self.tape.scan(&text[start..]).ok()?;
                return Some((Span::Record, start..self.at));
            }
            self.at = end;
            self.array_end = None;
        }
        // Files that were joined keep their byte order marks, and DOS ends one with Ctrl-Z.
        let rest =
            self.text[self.at..].trim_start_matches([' ', '\t', '\r', '\n', '\u{feff}', '\u{1a}']);
        let start = self.text.len() - rest.len();
        let (span, length) = match rest.as_bytes().first()? {
            0 => (Span::Nuls, rest.bytes().take_while(|&byte| byte == 0).count()),
            b'{' if let Some(end) = self.scan(rest).filter(|&end| ends_record(&rest[end..])) => {
                let adjoins =
                    self.follows_record && !self.text[self.at..start].contains(['\r', '\n']);
                (if adjoins { Span::Glued } else { Span::Record }, end)
            }
            b'[' if let Some(length) = self.array_of_records(rest) => {
                self.at = start;
                self.array_end = Some(start + length);
                self.follows_record = true;
                return self.next_span();
            }
            _ => (Span::Broken, self.broken(rest)),
        };
        self.follows_record = matches!(span, Span::Record | Span::Glued);
        self.at = start + length;
        Some((span, start..self.at))
    }

    /// The length of the array that `jq -s` makes of a file. Its records are scanned one by one,
    /// since together they can be over the limit on the values of a record.
    fn array_of_records(&mut self, array: &str) -> Option<usize> {
        let mut rest = &array[1..];
        loop {
            let end = self.scan(rest).filter(|_| (self.is_record)(self.tape.value(rest)))?;
            if !self.tape.value(rest).is_object() {
                return None;
            }
            rest = rest[end..].trim_ascii_start();
            if rest.starts_with(']') {
                return Some(array.len() - rest.len() + 1);
            }
            rest = rest.strip_prefix(',')?;
        }
    }

    /// How far it is to the next record or NUL.
    fn broken(&mut self, rest: &str) -> usize {
        let mut stops = memchr::memchr2_iter(0, b'{', rest.as_bytes()).filter(|&at| at > 0);
        let end = stops.find(|&at| rest.as_bytes()[at] == 0 || self.starts_record(&rest[at..]));
        rest[..end.unwrap_or(rest.len())].trim_end_matches(['\r', '\n']).len()
    }

    fn starts_record(&mut self, rest: &str) -> bool {
        let end = self.scan(rest);
        end.is_some_and(|end| (self.is_record)(self.tape.value(rest)) && ends_record(&rest[end..]))
    }

    /// Where the value ends that `rest` starts with.
    fn scan(&mut self, rest: &str) -> Option<usize> {
        if self.effort == 0 {
            return None;
        }
        let scanned = self.tape.scan(rest);
        self.effort = self.effort.saturating_sub(scanned.unwrap_or_else(|error| error.at));
        scanned.ok()
    }
}
