//! Evidence text, kept in the form in which it arrives and leaves.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

/// Valid Unicode, held as the inside of a JSON string and cheap to clone.
///
/// Most text goes from a JSON file to JSON output unread, so it is decoded only on request. The
/// escaping is canonical (only `"`, `\` and controls, in their shortest form), so equal texts have
/// equal bytes.
#[derive(Clone, Default)]
pub struct Text {
    shared: Arc<str>,
    /// Where in `shared` it starts, so that a header comes off without a copy.
    start: usize,
}

impl Text {
    /// `escaped` must be canonical, as the JSON reader and [`Text::escaped`] give it.
    pub fn from_escaped(escaped: &str) -> Self {
        Self { shared: escaped.into(), start: 0 }
    }

    /// From the inside of any JSON string. This is the one place where text is repaired: a lone
    /// surrogate becomes U+FFFD.
    pub fn from_json(inside: &str) -> Self {
        Self::from(&*Self::unescape(inside))
    }

    pub fn escaped(&self) -> &str {
        &self.shared[self.start..]
    }

    /// The end of this text, given as the end of [`Text::escaped`].
    pub fn suffix(&self, rest: &str) -> Self {
        Self { shared: self.shared.clone(), start: self.shared.len() - rest.len() }
    }

    pub fn decode(&self) -> Cow<'_, str> {
        Self::unescape(self.escaped())
    }

    /// The first `chars` characters, without decoding the rest.
    pub fn head(&self, chars: usize) -> Cow<'_, str> {
        Self::unescape(self.escaped_head(chars))
    }

    pub fn escaped_head(&self, chars: usize) -> &str {
        if self.escaped().len() <= chars {
            return self.escaped();
        }
        let mut end = 0;
        for _ in 0..chars {
            end += match self.escaped().as_bytes()[end..] {
                [] => break,
                [b'\\', b'u', ..] => 6,
                [b'\\', ..] => 2,
                [lead, ..] => (lead.leading_ones() as usize).max(1),
            };
        }
        &self.escaped()[..end]
    }

    /// The length in bytes once decoded.
    pub fn decoded_len(&self) -> usize {
        let (bytes, mut saved, mut from) = (self.escaped().as_bytes(), 0, 0);
        while let Some(found) = memchr::memchr(b'\\', &bytes[from..]) {
            let width = if bytes[from + found + 1] == b'u' { 6 } else { 2 };
            saved += width - 1;
            from += found + width;
        }
        bytes.len() - saved
    }

    pub fn starts_with(&self, start: &Self) -> bool {
        self.escaped().starts_with(start.escaped())
    }

    pub fn ends_with(&self, end: &Self) -> bool {
        self.escaped().ends_with(end.escaped())
    }

    pub fn contains(&self, part: &Self) -> bool {
        self.decode().contains(&*part.decode())
    }

    pub fn is_empty(&self) -> bool {
        self.escaped().is_empty()
    }

    /// Whether it holds nothing but spaces, tabs and line ends.
    pub fn is_blank(&self) -> bool {
        self.trim_start().is_empty()
    }

    /// [`Text::escaped`] from the first character that is no space, tab or line end.
    pub fn trim_start(&self) -> &str {
        let escaped = self.escaped();
        let mut rest = escaped.as_bytes();
        while let [b' ', tail @ ..] | [b'\\', b'n' | b'r' | b't', tail @ ..] = rest {
            rest = tail;
        }
        &escaped[escaped.len() - rest.len()..]
    }

    pub fn prefixed(&self, prefix: &str) -> Self {
        let mut joined = String::with_capacity(prefix.len() + self.escaped().len());
        escape_into(prefix, &mut joined);
        joined.push_str(self.escaped());
        Self::from_escaped(&joined)
    }

    pub fn join(parts: &[Self], separator: &str) -> Self {
        if let [only] = parts {
            return only.clone();
        }
        let parts: Vec<&str> = parts.iter().map(Self::escaped).collect();
        Self::from_escaped(&parts.join(Self::from(separator).escaped()))
    }

    /// Decodes the inside of a JSON string.
    pub fn unescape(inside: &str) -> Cow<'_, str> {
        let Some(mut at) = memchr::memchr(b'\\', inside.as_bytes()) else {
            return Cow::Borrowed(inside);
        };
        let mut plain = String::with_capacity(inside.len());
        let mut rest = inside;
        loop {
            plain.push_str(&rest[..at]);
            let (character, width) = read_escape(&rest.as_bytes()[at..]);
            plain.push(character);
            rest = &rest[at + width..];
            match memchr::memchr(b'\\', rest.as_bytes()) {
                Some(next) => at = next,
                None => return Cow::Owned(plain + rest),
            }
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
    byte < 0x20 || byte == b'"' || byte == b'\\'
}

fn escape_into(mut plain: &str, out: &mut String) {
    while let Some(at) = plain.bytes().position(needs_escape) {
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

impl From<&str> for Text {
    fn from(plain: &str) -> Self {
        if !plain.bytes().any(needs_escape) {
            return Self::from_escaped(plain);
        }
        let mut escaped = String::with_capacity(plain.len() + plain.len() / 8);
        escape_into(plain, &mut escaped);
        Self::from_escaped(&escaped)
    }
}

impl From<String> for Text {
    fn from(plain: String) -> Self {
        Self::from(plain.as_str())
    }
}

impl<'de> serde::Deserialize<'de> for Text {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::from)
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        self.escaped() == other.escaped()
    }
}

impl Eq for Text {}

impl std::hash::Hash for Text {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.escaped().hash(state);
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.decode())
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.escaped())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escaping_agrees_with_serde_json_and_round_trips() {
        let plain: String = ('\0'..='\u{ff}').chain("注🛒\u{2028}".chars()).collect();
        let text = Text::from(plain.as_str());
        let quoted = serde_json::to_string(&plain).unwrap();
        assert_eq!(text.escaped(), &quoted[1..quoted.len() - 1]);
        assert_eq!(text.decode(), plain);
        assert_eq!(text.decoded_len(), plain.len());
    }

    #[test]
    fn other_spellings_become_the_canonical_one() {
        let text = Text::from_json(r"caf\u00E9 \/ \ud83d\uded2 \u000A");
        assert_eq!(text, Text::from("café / 🛒 \n"));
    }

    #[test]
    fn a_lone_surrogate_costs_only_itself() {
        assert_eq!(Text::from_json(r"a\ud83d\u0041\udc00").decode(), "a\u{fffd}A\u{fffd}");
    }

    #[test]
    fn a_head_counts_characters_and_never_cuts_an_escape() {
        let text = Text::from("é\n\u{1b}🛒x");
        assert_eq!(text.head(4), "é\n\u{1b}🛒");
        assert_eq!(text.head(99), text.decode());
    }

    #[test]
    fn a_backslash_before_n_is_not_blank() {
        assert!(Text::from(" \r\n\t").is_blank());
        assert!(!Text::from("\\n").is_blank());
    }
}
