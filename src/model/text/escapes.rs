//! The escaping of a JSON string. Its canonical form escapes only `"`, `\` and controls, each in
//! the shortest way.

use std::borrow::Cow;

use wide::u8x16;

/// Escapes are seldom more than a line apart. At that distance a call to `memchr` costs more than
/// the search.
#[inline(always)]
pub fn next_backslash(bytes: &[u8]) -> Option<usize> {
    let (blocks, rest) = bytes.as_chunks();
    for (index, block) in blocks.iter().enumerate() {
        let found = u8x16::from_array(*block).simd_eq(u8x16::splat(b'\\')).to_bitmask();
        if found != 0 {
            return Some(16 * index + found.trailing_zeros() as usize);
        }
    }
    Some(bytes.len() - rest.len() + rest.iter().position(|&byte| byte == b'\\')?)
}

/// Decodes the inside of any JSON string. A lone surrogate becomes U+FFFD.
pub fn decode(inside: &str) -> Cow<'_, str> {
    let Some(mut at) = next_backslash(inside.as_bytes()) else {
        return Cow::Borrowed(inside);
    };
    let mut plain = String::with_capacity(inside.len());
    let mut rest = inside;
    loop {
        plain.push_str(&rest[..at]);
        let (character, width) = read_escape(&rest.as_bytes()[at..]);
        plain.push(character);
        rest = &rest[at + width..];
        match next_backslash(rest.as_bytes()) {
            Some(next) => at = next,
            None => return Cow::Owned(plain + rest),
        }
    }
}

/// The character that the escape at the start of `bytes` stands for, and the escape's length.
fn read_escape(bytes: &[u8]) -> (char, usize) {
    match bytes.get(1) {
        Some(b'n') => ('\n', 2),
        Some(b't') => ('\t', 2),
        Some(b'r') => ('\r', 2),
        Some(b'b') => ('\u{8}', 2),
        Some(b'f') => ('\u{c}', 2),
        Some(&same @ (b'"' | b'\\' | b'/')) => (char::from(same), 2),
        _ => {
            let Some(first) = code_unit(bytes) else {
                return ('\\', 1);
            };
            let second = code_unit(&bytes[6..]).unwrap_or_default();
            match char::decode_utf16([first, second]).next() {
                Some(Ok(character)) => (character, 6 * character.len_utf16()),
                _ => (char::REPLACEMENT_CHARACTER, 6),
            }
        }
    }
}

fn code_unit(bytes: &[u8]) -> Option<u16> {
    let digits = bytes.strip_prefix(b"\\u")?.get(..4)?;
    digits
        .iter()
        .try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
}

fn needs_escape(byte: u8) -> bool {
    (byte < 0x20) | (byte == b'"') | (byte == b'\\')
}

/// Whole blocks are tested without a branch, which the compiler turns into vector code.
fn first_to_escape(bytes: &[u8]) -> Option<usize> {
    let is_plain = |block: &&[u8; 16]| !block.iter().fold(false, |any, &it| any | needs_escape(it));
    let skipped = 16 * bytes.as_chunks().0.iter().take_while(is_plain).count();
    Some(skipped + bytes[skipped..].iter().position(|&byte| needs_escape(byte))?)
}

pub fn encode_into(mut plain: &str, out: &mut String) {
    while let Some(at) = first_to_escape(plain.as_bytes()) {
        out.push_str(&plain[..at]);
        match plain.as_bytes()[at] {
            b'"' => out.push_str("\\\""),
            b'\\' => out.push_str("\\\\"),
            b'\n' => out.push_str("\\n"),
            b'\t' => out.push_str("\\t"),
            b'\r' => out.push_str("\\r"),
            0x08 => out.push_str("\\b"),
            0x0c => out.push_str("\\f"),
            control => out.push_str(&format!("\\u{control:04x}")),
        }
        plain = &plain[at + 1..];
    }
    out.push_str(plain);
}

/// `plain` in the canonical form.
pub fn encode(plain: &str) -> Cow<'_, str> {
    if first_to_escape(plain.as_bytes()).is_none() {
        return Cow::Borrowed(plain);
    }
    let mut escaped = String::with_capacity(plain.len() + plain.len() / 8);
    encode_into(plain, &mut escaped);
    Cow::Owned(escaped)
}

/// The length in canonical text of the character that `bytes` start with; 0 at the end.
pub fn width(bytes: &[u8]) -> usize {
    match *bytes {
        [] => 0,
        [b'\\', b'u', ..] => 6,
        [b'\\', ..] => 2,
        [lead, ..] => (lead.leading_ones() as usize).max(1),
    }
}

/// Whether a character starts at byte `at` of canonical text, or the text ends there.
pub fn is_boundary(escaped: &str, at: usize) -> bool {
    let bytes = escaped.as_bytes();
    // A backslash opens an escape unless it is the second of a pair.
    let opens_escape = |from: usize| {
        bytes[..=from].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
    };
    let covers = |from: usize| {
        bytes[from] == b'\\' && from + width(&bytes[from..]) > at && opens_escape(from)
    };
    escaped.is_char_boundary(at) && !(at.saturating_sub(5)..at).any(covers)
}

/// The first plain byte of canonical text, and how many bytes stand for it.
#[inline]
pub fn first_byte(escaped: &[u8]) -> Option<(u8, usize)> {
    Some(match *escaped.first()? {
        // Only ASCII is escaped.
        b'\\' => {
            let (character, width) = read_escape(escaped);
            (character as u8, width)
        }
        byte => (byte, 1),
    })
}

/// The length of `plain` in the canonical form, if `escaped` starts with it.
#[inline]
pub fn prefix_len(escaped: &str, plain: &str) -> Option<usize> {
    plain.bytes().try_fold(0, |at, wanted| {
        let (found, width) = first_byte(&escaped.as_bytes()[at..])?;
        (found == wanted).then_some(at + width)
    })
}
