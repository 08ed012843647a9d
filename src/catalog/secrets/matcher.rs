//! Finds the catalog's secrets in text, plain and JSON-escaped alike.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Captures, RegexSet};

use super::{Literals, SECRETS, Shape, ValueKind, compile_set, find_map};

/// No secret is longer than this. The bound keeps the search fast on a text that is full of labels.
const MAX_SECRET_BYTES: usize = 16 << 10;

/// One place where a pattern matches.
#[derive(Clone)]
pub struct Match {
    pub kind: &'static ValueKind,
    pub range: Range<usize>,
    /// False for what is masked but not reported: plain words that stand where a password would,
    /// and the rest of a key whose start is another match.
    pub is_reported: bool,
}

/// The secrets in `text`. They can overlap: a token that follows a label matches twice.
pub fn find(text: &str) -> Vec<Match> {
    let mut found: Vec<Match> = Vec::new();
    // The end of the last block, and whether its closing line was missing.
    let (mut from, mut block_end, mut is_block_open) = (0, 0, false);
    while let Some((at, start)) = find_map(text, from, |at| Some((at, &STARTS.at(text, at)?.1))) {
        from = at + 1;
        if let Some(secret) = start.secret(text, at) {
            if secret.kind.shape == Shape::Block {
                block_end = secret.range.end;
                is_block_open = !text[block_end..].starts_with("-----END");
            }
            if secret.range.start == at || secret.kind.shape == Shape::Block {
                from = secret.range.end;
            }
            found.push(secret);
        } else if let Some(tail) = start.tail(text, block_end..at) {
            found.push(Match { is_reported: !is_block_open, ..tail });
            (block_end, is_block_open) = (at, false);
        }
    }
    found
}

/// If this is false for every `at`, [`find`] finds nothing in `text`.
pub fn is_found_at(text: &str, at: usize) -> bool {
    let is_found =
        |start: &Start| start.secret(text, at).or_else(|| start.tail(text, 0..at)).is_some();
    STARTS.at(text, at).is_some_and(|(_, start)| is_found(start))
}

/// The kinds to try where one literal stands.
struct Start {
    kinds: Vec<&'static ValueKind>,
    /// Their patterns. At most places none matches, which one search then shows.
    any: OnceLock<RegexSet>,
}

impl Start {
    fn secret(&self, text: &str, at: usize) -> Option<Match> {
        let can_start =
            |kind: &ValueKind| kind.shape != Shape::Token || ends_a_word(&text.as_bytes()[..at]);
        if !self.kinds.iter().any(|kind| can_start(kind)) {
            return None;
        }
        let patterns = self.kinds.iter().map(|kind| kind.anchored_pattern());
        let any = self.any.get_or_init(|| compile_set(patterns, false));
        let rest = &text.as_bytes()[at..text.len().min(at + MAX_SECRET_BYTES)];
        if !any.is_match(rest) {
            return None;
        }
        let kinds = any.matches(rest).into_iter().map(|index| self.kinds[index]);
        kinds.filter(|kind| can_start(kind)).find_map(|kind| match_at(kind, text, at, rest))
    }

    fn tail(&self, text: &str, within: Range<usize>) -> Option<Match> {
        self.kinds.iter().find_map(|kind| tail_at(kind, text, within.clone()))
    }
}

/// `rest` is the part of `text` from `at` on that the kind's pattern matches the start of.
fn match_at(kind: &'static ValueKind, text: &str, at: usize, rest: &[u8]) -> Option<Match> {
    let group = secret_in(&kind.regex().captures(rest)?)?;
    let written = text.get(at + group.start..at + group.end)?;
    let written = match kind.shape {
        Shape::Token | Shape::Quoted => written,
        Shape::Block => written.strip_suffix("-----END").unwrap_or(written).trim_end_matches('…'),
        Shape::Labelled | Shape::Guessed => first_field(written).trim_end_matches('.'),
    };
    let range = at + group.start..at + group.start + written.len();
    let is_real = match kind.shape {
        Shape::Token | Shape::Block => !written.to_ascii_lowercase().contains("xxxxxxxx"),
        Shape::Labelled => !written.is_empty() && !SECRETS.is_stand_in(written),
        Shape::Guessed => {
            looks_random(written)
                && !text[range.end..].starts_with(['(', '['])
                && !SECRETS.is_placeholder(written)
                && !SECRETS.names.is_public(SECRETS.names.around(text, at).1)
        }
        // In `input("password: ") + x("`, the first quote closes a string.
        Shape::Quoted => {
            !written.starts_with([' ', ')', ',', ';', '$', '%', '<', '{', '\\'])
                && !written.contains("${")
                && !SECRETS.is_stand_in(written)
        }
    };
    let is_words = || {
        written.contains(' ')
            || !looks_random(written) && written.to_ascii_lowercase().contains("passw")
            || written.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_')
    };
    let is_in_doubt = || {
        !kind.needs_no_label() && SECRETS.is_placeholder(written)
            || kind.shape == Shape::Quoted && is_words()
    };
    is_real.then(|| Match { kind, range, is_reported: !is_in_doubt() })
}

/// The last lines of a block, if `within` ends with them.
fn tail_at(kind: &'static ValueKind, text: &str, within: Range<usize>) -> Option<Match> {
    let from = within.start.max(within.end.saturating_sub(MAX_SECRET_BYTES));
    let group = secret_in(&kind.tail_regex()?.captures(text.as_bytes().get(from..within.end)?)?)?;
    let mut range = from + group.start..from + group.end;
    // The letter of an escaped line end is no part of it.
    if text[..range.start].ends_with('\\') && text[range.start..].starts_with(['n', 'r', 't']) {
        range.start += 1;
    }
    Some(Match { kind, range, is_reported: true })
}

/// Without the next field of a form, or the next command, where the match has run on into that.
fn first_field(written: &str) -> &str {
    match written.split_once('&') {
        Some((first, rest)) if rest.starts_with('&') || rest.contains('=') => first,
        _ => written,
    }
}

fn secret_in(groups: &Captures) -> Option<Range<usize>> {
    Some(groups.iter().skip(1).flatten().next().or(groups.get(0))?.range())
}

/// Whether a word can begin after `before`: also after `\n`, `\u0000`, `%20` or a colour code.
pub fn ends_a_word(before: &[u8]) -> bool {
    match before {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'\\', b'u', _, _, _, _] => true,
        [.., b'%', _, _] | [.., b'[' | b';', b'0'..=b'9', b'm'] | [.., b'[', b'm' | b'K'] => true,
        [.., b'[' | b';', b'0'..=b'9', b'0'..=b'9', b'm'] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
        [] => true,
    }
}

/// Tells a generated value from an identifier such as `config.oauth2_token` or `base64Secret`.
pub fn looks_random(value: &str) -> bool {
    let bytes = value.as_bytes();
    let is_name = bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._-/".contains(byte));
    let numbers = bytes.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let numbers = numbers.filter(|run| run[0].is_ascii_digit()).count();
    let ends_in_number = bytes.last().is_some_and(u8::is_ascii_digit) && !value.contains('.');
    bytes.iter().any(u8::is_ascii_alphabetic)
        && (numbers > 1 || numbers == 1 && (!is_name || ends_in_number))
}

/// The literals that secrets start with.
static STARTS: LazyLock<Literals<Start>> = LazyLock::new(|| {
    let mut literals: Vec<&String> = SECRETS.values.iter().flat_map(|kind| &kind.starts).collect();
    literals.sort();
    literals.dedup();
    // Only the longest literal at a place is found, which so stands for its prefixes too.
    let start_of = |literal: &'static String| {
        let starts_it = |kind: &&ValueKind| kind.starts.iter().any(|it| literal.starts_with(it));
        Start { kinds: SECRETS.values.iter().filter(starts_it).collect(), any: OnceLock::new() }
    };
    Literals::new(literals.into_iter().map(|it| (it.as_str(), start_of(it))), false)
});
