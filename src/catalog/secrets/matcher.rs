//! Finds the catalog's secrets in text, plain and JSON-escaped alike.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input, MatchKind};

use super::{SECRETS, Shape, ValueKind};

/// One place where a text holds a secret.
#[derive(Clone)]
pub struct Secret<'a> {
    pub kind: &'static ValueKind,
    pub range: Range<usize>,
    pub written: &'a str,
}

/// The secrets in `text`, in order. Their ranges do not overlap.
pub fn find(text: &str) -> Vec<Secret<'_>> {
    let mut found: Vec<Secret> = Vec::new();
    let mut from = 0;
    while let Some(start) = STARTS.searcher.find(Input::new(text).range(from..)) {
        from = start.start() + 1;
        let kinds = &STARTS.kinds[start.pattern()];
        let Some(secret) = kinds.iter().find_map(|kind| match_at(kind, text, start.start())) else {
            continue;
        };
        if secret.range.start == start.start() || secret.kind.shape == Shape::Block {
            from = secret.range.end;
        }
        add(&mut found, secret, text);
    }
    found
}

/// Adds `secret`, merged with any that it overlaps. A token that follows a label matches twice, for
/// example.
fn add<'a>(found: &mut Vec<Secret<'a>>, mut secret: Secret<'a>, text: &'a str) {
    let first = found.partition_point(|earlier| earlier.range.end <= secret.range.start);
    let end = found.partition_point(|earlier| earlier.range.start < secret.range.end);
    for earlier in &found[first..end] {
        if secret.kind.shape != Shape::Token {
            secret.kind = earlier.kind;
        }
        secret.range =
            secret.range.start.min(earlier.range.start)..secret.range.end.max(earlier.range.end);
    }
    secret.written = &text[secret.range.clone()];
    found.splice(first..end, [secret]);
}

fn match_at<'a>(kind: &'static ValueKind, text: &'a str, at: usize) -> Option<Secret<'a>> {
    let (before, rest) = text.as_bytes().split_at(at);
    // No secret is longer than this. The bound keeps the search fast on a text that is full of
    // labels.
    let rest = &rest[..rest.len().min(16 << 10)];
    if kind.shape == Shape::Token && !ends_a_word(before) || !kind.regex().is_match(rest) {
        return None;
    }
    let groups = kind.regex().captures(rest)?;
    let group = groups.name("secret").or(groups.get(0))?;
    let written = text.get(at + group.start()..at + group.end())?;
    let written = match kind.shape {
        Shape::Token => written,
        Shape::Block => written.strip_suffix("-----END").unwrap_or(written),
        Shape::Labelled | Shape::Guessed => written.trim_end_matches('.'),
    };
    let range = at + group.start()..at + group.start() + written.len();
    let is_real = match kind.shape {
        Shape::Token | Shape::Block => !written.to_ascii_lowercase().contains("xxxxxxxx"),
        Shape::Labelled => !written.is_empty() && !SECRETS.is_placeholder(written),
        Shape::Guessed => {
            looks_random(written)
                && !text[range.end..].starts_with(['(', '['])
                && !SECRETS.is_placeholder(written)
        }
    };
    is_real.then_some(Secret { kind, range, written })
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
fn looks_random(value: &str) -> bool {
    let bytes = value.as_bytes();
    let is_name = bytes.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._-/".contains(byte));
    let numbers = bytes.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let numbers = numbers.filter(|run| run[0].is_ascii_digit()).count();
    let ends_in_number = bytes.last().is_some_and(u8::is_ascii_digit) && !value.contains('.');
    bytes.iter().any(u8::is_ascii_alphabetic)
        && (numbers > 1 || numbers == 1 && (!is_name || ends_in_number))
}

/// The literals that secrets start with, and the kinds to try at each.
struct Starts {
    searcher: AhoCorasick,
    kinds: Vec<Vec<&'static ValueKind>>,
}

static STARTS: LazyLock<Starts> = LazyLock::new(|| {
    let mut literals: Vec<&String> = SECRETS.values.iter().flat_map(|kind| &kind.starts).collect();
    literals.sort();
    literals.dedup();
    let kinds_of =
        |literal| SECRETS.values.iter().filter(move |kind| kind.starts.contains(literal));
    let mut builder = AhoCorasick::builder();
    builder.match_kind(MatchKind::LeftmostFirst).kind(Some(AhoCorasickKind::DFA));
    Starts {
        searcher: builder.build(&literals).expect("a few short literals fit a DFA"),
        kinds: literals.iter().map(|&literal| kinds_of(literal).collect()).collect(),
    }
});
