//! The secrets that were recognised somewhere, so that they can be masked everywhere.
//!
//! Each is kept as its windows: every run of eight bytes in it. A search looks up each window of a
//! text once, so its time does not depend on how many secrets there are, and it finds a part of a
//! secret as well as the whole.

use std::ops::Range;
use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use memchr::memmem;
use regex::Regex;

use super::secret::{STARS, Secret, looks_generated, mask};
use super::unescape::{Escapes, Unescaped};
use crate::catalog::secrets::{SECRETS, ends_a_word};

/// The most entries in all tables, which then take about 60 MB. Tokens and keys can take up half,
/// so that a flood of them leaves room for the passwords that only this index can find.
const MAX_ENTRIES: usize = 3_000_000;
const WINDOW: usize = 8;
/// A shorter value is too often something else as well.
const MIN_VALUE: usize = 6;
/// The least part of a secret that is masked anywhere, and next to the mark of a cut.
const MIN_PART: usize = 12;
const MIN_PART_AT_CUT: usize = 4;
/// Marks where the agent has cut an output, or a finding its excerpt.
const CUT: &[u8] = "…".as_bytes();
const FILTER_BITS: u32 = 20;

/// Where a string of JSON ends or starts.
static JOINT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\\*"[,:\]}]+(?: ?[\[{]*\\*")?|[\[{,:]+ ?\\*""#).expect("it compiles")
});

type Window = u64;

#[derive(Default)]
pub struct Known {
    windows: HashSet<Window>,
    /// Each first window, with the length of the shortest secret that starts so.
    firsts: HashMap<Window, usize>,
    lasts: HashSet<Window>,
    /// Stretches that are shorter than a window.
    short: HashSet<(Short, Window)>,
    /// A bit for the start of each window and short secret, which spares most lookups.
    filter: Vec<u64>,
    is_full: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Short {
    Whole,
    Start,
    End,
}

impl Known {
    pub fn add(&mut self, secret: &Secret) {
        if !secret.is_reported {
            return;
        }
        let entries = self.windows.len() + 3 * self.firsts.len() + 2 * self.short.len();
        let room = if secret.kind.needs_no_label() { MAX_ENTRIES / 2 } else { MAX_ENTRIES };
        if entries + secret.plain.len() > room {
            self.is_full = true;
        } else if secret.is_block() {
            // Its lines are only ever masked as parts, which show nothing of themselves.
            let lines = secret.plain.split_whitespace().filter(|line| line.len() >= MIN_PART);
            lines.for_each(|line| self.add_windows(line.as_bytes()));
        } else {
            let has_edges = !secret.kind.needs_no_label();
            self.add_value(&secret.plain, has_edges);
            // A host name is written out in lower case, and can hold a secret.
            let is_in_host = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
            if secret.plain.bytes().all(is_in_host) {
                self.add_value(&secret.plain.to_ascii_lowercase(), false);
            }
            // In a sentence, the punctuation after a password is read as a part of it.
            self.add_value(secret.plain.trim_end_matches(['.', ',']), has_edges);
        }
    }

    /// Whether a secret was left out for lack of room.
    pub fn is_full(&self) -> bool {
        self.is_full
    }

    fn add_value(&mut self, value: &str, has_edges: bool) {
        let bytes = Unescaped::new(value, Escapes::Any).bytes;
        if is_ordinary(&bytes) || SECRETS.is_common_word(value) {
            return;
        }
        self.add_windows(&bytes);
        if bytes.len() < WINDOW {
            self.short.insert((Short::Whole, pack(&bytes)));
        } else {
            let shortest = self.firsts.entry(pack(&bytes[..WINDOW])).or_insert(bytes.len());
            *shortest = bytes.len().min(*shortest);
            self.lasts.insert(pack(&bytes[bytes.len() - WINDOW..]));
        }
        for length in MIN_PART_AT_CUT..if has_edges { WINDOW.min(bytes.len()) } else { 0 } {
            self.short.insert((Short::Start, pack(&bytes[..length])));
            self.short.insert((Short::End, pack(&bytes[bytes.len() - length..])));
        }
    }

    fn add_windows(&mut self, bytes: &[u8]) {
        self.filter.resize(1 << (FILTER_BITS - 6), 0);
        for start in 0..=bytes.len().saturating_sub(WINDOW) {
            let bit = filter_bit(&bytes[start..]);
            self.filter[bit / 64] |= 1 << (bit % 64);
        }
        self.windows.extend(bytes.windows(WINDOW).map(pack));
    }

    /// Where `text` holds a secret or a part of one, each with its mask. They can overlap.
    pub(super) fn find(&self, written: &str) -> Vec<(Range<usize>, String)> {
        if self.filter.is_empty() || written.len() < MIN_VALUE {
            return Vec::new();
        }
        let text = Unescaped::new(written, Escapes::Any);
        let (bytes, mut found, mut at) = (&text.bytes[..], Vec::new(), 0);
        while at + MIN_VALUE <= bytes.len() {
            let bit = filter_bit(&bytes[at..]);
            if self.filter[bit / 64] & 1 << (bit % 64) == 0 {
                at += 1;
                continue;
            }
            let is_known = |window: &&[u8]| self.windows.contains(&pack(window));
            let count = bytes[at..].windows(WINDOW).take_while(is_known).count();
            if count > 0 {
                found.extend(self.in_run(bytes, at..at + count + WINDOW - 1));
            }
            let ranges = (MIN_VALUE..WINDOW).map(|length| at..at + length);
            found.extend(self.short_among(bytes, Short::Whole, ranges));
            at += count.max(1);
        }
        for cut in memmem::find_iter(bytes, CUT) {
            let (lengths, after) = (MIN_PART_AT_CUT..WINDOW, cut + CUT.len());
            let starts = lengths.clone().filter_map(|length| Some(cut.checked_sub(length)?..cut));
            found.extend(self.short_among(bytes, Short::Start, starts));
            found.extend(self.short_among(bytes, Short::End, lengths.map(|it| after..after + it)));
        }
        text.to_written(found.iter_mut().map(|(range, _)| range));
        found.into_iter().flat_map(|(range, mask)| between_joints(written, range, mask)).collect()
    }

    /// What to mask of a run of known windows.
    fn in_run(&self, bytes: &[u8], run: Range<usize>) -> Option<(Range<usize>, String)> {
        let windows =
            || bytes[run.clone()].windows(WINDOW).map(pack).zip(run.start..run.end - WINDOW + 1);
        let first = windows().find_map(|(window, at)| Some((at, *self.firsts.get(&window)?)));
        let end =
            windows().rfind(|(window, _)| self.lasts.contains(window)).map(|it| it.1 + WINDOW);
        let whole = first.zip(end).filter(|((start, length), end)| start + length <= *end);
        let whole = whole.map(|((start, _), end)| start..end).filter(|whole| {
            // A password that is one word is not looked for within longer words.
            let value = &bytes[whole.clone()];
            !value.iter().all(u8::is_ascii_lowercase)
                || looks_generated(value)
                || is_alone(bytes, whole)
        });
        let is_part = run.len() >= MIN_PART && looks_generated(&bytes[run.clone()])
            || first.is_some() && bytes[run.end..].starts_with(CUT)
            || end.is_some() && bytes[..run.start].ends_with(CUT);
        match whole {
            Some(whole) if whole == run || !is_part => {
                let masked = mask(&String::from_utf8_lossy(&bytes[whole.clone()]));
                Some((whole, masked))
            }
            _ => is_part.then(|| (run, STARS.to_owned())),
        }
    }

    /// The last of `ranges` that is such a stretch, and stands alone.
    fn short_among(
        &self,
        bytes: &[u8],
        short: Short,
        mut ranges: impl DoubleEndedIterator<Item = Range<usize>>,
    ) -> Option<(Range<usize>, String)> {
        let is_it = |range: &Range<usize>| {
            bytes.get(range.clone()).is_some_and(|part| self.short.contains(&(short, pack(part))))
                && is_alone(bytes, range)
        };
        ranges.rfind(is_it).map(|range| (range, STARS.to_owned()))
    }
}

/// The search ignores quotes, so a match can run past the end of a string. Its `"}` must stay.
fn between_joints(text: &str, range: Range<usize>, mask: String) -> Vec<(Range<usize>, String)> {
    let matched = &text[range.clone()];
    if !matched.contains('"') || !JOINT.is_match(matched) {
        return vec![(range, mask)];
    }
    let parts = JOINT.split(matched).filter(|part| part.contains(char::is_alphanumeric));
    let place = |part: &str| {
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        (start..start + part.len(), STARS.to_owned())
    };
    parts.map(place).collect()
}

/// Whether a value is as likely to be a word or a number as the secret, wherever else it stands.
pub(super) fn is_ordinary(value: &[u8]) -> bool {
    value.len() < MIN_VALUE
        || value.len() < WINDOW && value.iter().all(u8::is_ascii_alphabetic)
        || value.len() < MIN_PART && value.iter().all(|byte| byte.is_ascii_digit() || *byte == b'.')
        || value.iter().all(|byte| *byte == value[0])
}

/// Whether no longer word holds `range`. An `n` beside it can be what is left of an escaped line end.
pub(super) fn is_alone(bytes: &[u8], range: &Range<usize>) -> bool {
    let (before, after) = (&bytes[..range.start], bytes.get(range.end));
    (ends_a_word(before) || before.ends_with(b"n"))
        && after.is_none_or(|&next| !next.is_ascii_alphanumeric() || next == b'n')
}

/// At most a window's bytes as one number.
fn pack(bytes: &[u8]) -> Window {
    bytes.iter().fold(0, |packed, &byte| packed << 8 | Window::from(byte))
}

#[inline]
fn filter_bit(bytes: &[u8]) -> usize {
    let start =
        u64::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3], bytes[4], bytes[5], 0, 0]);
    (start.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - FILTER_BITS)) as usize
}
