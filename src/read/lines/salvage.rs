//! Finds the whole records in a line that does not parse as exactly one.

use std::borrow::Cow;
use std::ops::Range;

use super::{IsRecord, Line, Piece, Place, report_flaws};
use crate::model::Damage;
use crate::read::document::undecodable;
use crate::read::json::Tape;

/// How many times over a line may be scanned in the search for records.
const EFFORT: usize = 16;

enum Span {
    Record,
    /// A record with no line end between it and the one before.
    Glued,
    Nuls,
    Broken(String),
}

pub(super) fn read(
    line: &Line,
    tape: &mut Tape,
    is_record: IsRecord,
    each: &mut impl FnMut(Place, Piece),
) {
    let (mut place, mut passed) = (line.place, 0);
    for (span, range) in spans(&same_length_text(line.bytes), tape, is_record) {
        place = place.after(&line.bytes[passed..range.start]);
        passed = range.start;
        let text = String::from_utf8_lossy(&line.bytes[range]);
        let cause = match span {
            Span::Nuls => format!("unparseable line (a run of {} NUL bytes)", text.len()),
            Span::Broken(why) => format!("unparseable line ({why}): {text}"),
            Span::Record | Span::Glued => {
                if let Ok(json) = tape.parse(&text) {
                    each(place, Piece::Record(json));
                    report_flaws(tape, &text, place, each);
                }
                match (span, text) {
                    (_, Cow::Owned(_)) => undecodable(line.encoding),
                    (Span::Glued, _) => "two records share a line; both were read".to_owned(),
                    _ => continue,
                }
            }
        };
        each(place, Piece::Damage(Damage::BadRecord, cause));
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

fn spans(text: &str, tape: &mut Tape, is_record: IsRecord) -> Vec<(Span, Range<usize>)> {
    let mut spans = Vec::new();
    let mut search = Search { text, tape, is_record, effort: EFFORT * text.len() };
    let mut at = 0;
    loop {
        // Files that were joined keep their byte order marks, and DOS ends one with Ctrl-Z.
        let rest = text[at..].trim_start_matches([' ', '\t', '\r', '\n', '\u{feff}', '\u{1a}']);
        let start = text.len() - rest.len();
        let adjoins = matches!(spans.last(), Some((Span::Record | Span::Glued, _)))
            && !text[at..start].contains(['\r', '\n']);
        let (span, length) = match rest.as_bytes() {
            [] => return spans,
            [0, ..] => (Span::Nuls, rest.bytes().take_while(|&byte| byte == 0).count()),
            _ => match search.tape.scan(rest).map(|end| (search.tape.value(rest), end)) {
                Ok((json, end)) if json.is_object() && ends_record(&rest[end..]) => {
                    (if adjoins { Span::Glued } else { Span::Record }, end)
                }
                // What `jq -s` makes of the file.
                Ok((json, end)) if json.items().count() > 0 && json.items().all(is_record) => {
                    spans.extend(json.items().map(|item| {
                        let from = item.raw().as_ptr().addr() - text.as_ptr().addr();
                        (Span::Record, from..from + item.raw().len())
                    }));
                    at = start + end;
                    continue;
                }
                _ => search.broken(start),
            },
        };
        at = start + length;
        spans.push((span, start..at));
    }
}

/// An object that is followed by more of its parent is no record.
fn ends_record(after: &str) -> bool {
    !after.trim_start().starts_with([',', '}', ']'])
}

struct Search<'a> {
    text: &'a str,
    tape: &'a mut Tape,
    is_record: IsRecord,
    effort: usize,
}

impl Search<'_> {
    /// What is wrong from `start` up to the next record or NUL, and how far that is.
    fn broken(&mut self, start: usize) -> (Span, usize) {
        let rest = &self.text[start..];
        let mut stops = memchr::memchr2_iter(0, b'{', rest.as_bytes()).filter(|&at| at > 0);
        let end = stops.find(|&at| rest.as_bytes()[at] == 0 || self.starts_record(&rest[at..]));
        let broken = rest[..end.unwrap_or(rest.len())].trim_end_matches(['\r', '\n']);
        let why = match self.tape.parse(broken) {
            Ok(_) => "not a JSON object".to_owned(),
            Err(error) => error.to_string(),
        };
        (Span::Broken(why), broken.len())
    }

    fn starts_record(&mut self, rest: &str) -> bool {
        if self.effort == 0 {
            return false;
        }
        let scanned = self.tape.scan(rest);
        self.effort = self.effort.saturating_sub(scanned.unwrap_or_else(|error| error.at));
        scanned
            .is_ok_and(|end| (self.is_record)(self.tape.value(rest)) && ends_record(&rest[end..]))
    }
}
