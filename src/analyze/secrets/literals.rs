//! The quoted strings in a piece of JSON, TOML, source code or prose.

use std::ops::Range;

/// What stands between the quotes of each string. Strings that only commas part are in one list.
pub fn lists(text: &str) -> impl Iterator<Item = Vec<Range<usize>>> {
    let mut strings = strings(text.as_bytes()).peekable();
    std::iter::from_fn(move || {
        let mut list = vec![strings.next()?];
        while let Some(next) = strings.next_if(|next| {
            let between = &text[list[list.len() - 1].end + 1..next.start - 1];
            let is_key = text.as_bytes().get(next.end + 1) == Some(&b':');
            // In `spawn("mysql", ["-p…"])`, the program stands before the list.
            between.trim_end_matches(['[', 'f', 'r', 'b']).trim() == "," && !is_key
        }) {
            list.push(next);
        }
        Some(list)
    })
}

/// A string that is not closed ends with its line.
fn strings(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let quote = loop {
            at += memchr::memchr2(b'"', b'\'', text.get(at..)?)? + 1;
            if text[at - 1] == b'"' || !is_apostrophe(&text[..at - 1]) {
                break text[at - 1];
            }
        };
        let start = at;
        let end = loop {
            let rest = text.get(at..).unwrap_or_default();
            match memchr::memchr3(quote, b'\\', b'\n', rest) {
                Some(found) if rest[found] == b'\\' => at += found + 2,
                Some(found) => break at + found,
                None => break text.len(),
            }
        };
        at = end + 1;
        Some(start..end)
    })
}

/// Whether a `'` after `before` is within a word, and not after a prefix such as Python's `f`.
fn is_apostrophe(before: &[u8]) -> bool {
    match before {
        [.., earlier, b'f' | b'r' | b'b'] => earlier.is_ascii_alphanumeric(),
        [.., last] => last.is_ascii_alphanumeric(),
        [] => false,
    }
}
