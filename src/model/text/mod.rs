//! Evidence text, kept in the form in which it arrives and leaves.
//!
//! Most text goes from a JSON file to JSON output unread, so it is held as the inside of a JSON
//! string and decoded only on request. No other module sees that form: every method takes and gives
//! plain text, and never matches or cuts inside an escape. The three exceptions have a type each:
//! [`ScannedString`] on the way in, [`Quoting`] on the way out, and [`Prefilter`] for searches.

mod csv;
mod escapes;
mod hash;
mod slice;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

pub use slice::{Needle, Phrase, Quoting, TextSlice};

/// Valid Unicode that is cheap to clone.
#[derive(Clone, Default)]
pub struct Text {
    /// In the canonical escaping, so that equal texts have equal bytes.
    shared: Arc<str>,
    /// Where in `shared` it starts, so that a header comes off without a copy.
    start: usize,
}

/// A text that is being put together.
pub struct TextBuilder(String);

/// A JSON string whose syntax has been checked. Only the JSON reader implements this.
pub trait ScannedString<'a>: Copy {
    /// What stands between its quotes.
    fn inside(self) -> &'a str;

    /// Whether it escapes only `"`, `\` and controls, each in the shortest way.
    fn is_canonical(self) -> bool;

    /// This is the one place where text is repaired: a lone surrogate becomes U+FFFD.
    fn decode(self) -> Cow<'a, str> {
        escapes::decode(self.inside())
    }
}

/// A quick test that spares [`Text::decode_if`] the decoding of most texts.
pub trait Prefilter {
    /// `haystack` may be plain or JSON-escaped. A wrong `true` only costs time.
    fn may_match(&self, haystack: &str) -> bool;
}

impl Text {
    pub fn from_scanned<'a>(string: impl ScannedString<'a>) -> Self {
        Self::with_scanned(string, |text| text.into())
    }

    /// Lends `string` to `read` as a text.
    #[inline]
    pub fn with_scanned<'a, T>(
        string: impl ScannedString<'a>,
        read: impl FnOnce(TextSlice) -> T,
    ) -> T {
        if string.is_canonical() {
            read(TextSlice(string.inside()))
        } else {
            read(TextSlice(&escapes::encode(&string.decode())))
        }
    }

    fn new(escaped: &str) -> Self {
        Self { shared: escaped.into(), start: 0 }
    }

    #[inline]
    fn stored(&self) -> &str {
        &self.shared[self.start..]
    }

    /// All of it, borrowed. A slice can be searched and cut without a copy.
    #[inline]
    pub fn as_slice(&self) -> TextSlice<'_> {
        TextSlice(self.stored())
    }

    /// `part` as a text of its own. If it is the end of this text, nothing is copied.
    pub fn share(&self, part: TextSlice) -> Self {
        let is_end =
            part.0.as_bytes().as_ptr_range().end == self.shared.as_bytes().as_ptr_range().end;
        match self.shared.len().checked_sub(part.0.len()) {
            Some(start) if is_end => Self { shared: self.shared.clone(), start },
            _ => part.into(),
        }
    }

    pub fn decode(&self) -> Cow<'_, str> {
        self.as_slice().decode()
    }

    /// The plain text, unless `filter` rules out that it holds what is looked for.
    pub fn decode_if(&self, filter: &impl Prefilter) -> Option<Cow<'_, str>> {
        filter.may_match(self.stored()).then(|| self.decode())
    }

    /// The first `chars` characters, without decoding the rest.
    pub fn head(&self, chars: usize) -> Cow<'_, str> {
        self.as_slice().take(chars).decode()
    }

    /// The length in bytes once decoded.
    pub fn decoded_len(&self) -> usize {
        let (bytes, mut saved, mut from) = (self.stored().as_bytes(), 0, 0);
        while let Some(found) = escapes::next_backslash(&bytes[from..]) {
            let width = escapes::width(&bytes[from + found..]);
            saved += width - 1;
            from += found + width;
        }
        bytes.len() - saved
    }

    /// See [`TextSlice::size`].
    pub fn size(&self) -> usize {
        self.as_slice().size()
    }

    pub fn starts_with<'n>(&self, start: impl Into<Needle<'n>>) -> bool {
        self.as_slice().starts_with(start)
    }

    pub fn ends_with<'n>(&self, end: impl Into<Needle<'n>>) -> bool {
        self.as_slice().strip_suffix(end).is_some()
    }

    pub fn contains<'n>(&self, part: impl Into<Needle<'n>>) -> bool {
        self.as_slice().contains(part)
    }

    pub fn is_empty(&self) -> bool {
        self.as_slice().is_empty()
    }

    /// Whether it holds nothing but spaces, tabs and line ends.
    pub fn is_blank(&self) -> bool {
        self.trim_start().is_empty()
    }

    /// See [`TextSlice::trim_start`].
    pub fn trim_start(&self) -> TextSlice<'_> {
        self.as_slice().trim_start()
    }

    pub fn prefixed(&self, prefix: &str) -> Self {
        let mut joined = String::with_capacity(prefix.len() + self.size());
        escapes::encode_into(prefix, &mut joined);
        joined.push_str(self.stored());
        Self::new(&joined)
    }

    pub fn join(parts: &[Self], separator: &str) -> Self {
        if let [only] = parts {
            return only.clone();
        }
        let parts: Vec<&str> = parts.iter().map(Self::stored).collect();
        Self::new(&parts.join(&*escapes::encode(separator)))
    }

    /// Appends `string` to `out` as JSON, quotes included, spelled as a text would be.
    pub fn push_json<'a>(string: impl ScannedString<'a>, out: &mut String) {
        out.push('"');
        Self::with_scanned(string, |text| out.push_str(text.0));
        out.push('"');
    }
}

impl TextBuilder {
    pub fn with_capacity(bytes: usize) -> Self {
        Self(String::with_capacity(bytes))
    }

    pub fn push<'n>(&mut self, part: impl Into<Needle<'n>>) -> &mut Self {
        match part.into() {
            Needle::Plain(plain) => escapes::encode_into(plain, &mut self.0),
            Needle::Text(text) => self.0.push_str(text.0),
        }
        self
    }

    /// Ends the line before, if there is one.
    pub fn start_line(&mut self) -> &mut Self {
        self.0.push_str(if self.0.is_empty() { "" } else { "\\n" });
        self
    }

    pub fn finish(self) -> Text {
        Text::new(&self.0)
    }
}

impl From<&str> for Text {
    fn from(plain: &str) -> Self {
        Self::new(&escapes::encode(plain))
    }
}

impl From<String> for Text {
    fn from(plain: String) -> Self {
        Self::from(plain.as_str())
    }
}

impl From<TextSlice<'_>> for Text {
    fn from(slice: TextSlice) -> Self {
        Self::new(slice.0)
    }
}

impl<'de> serde::Deserialize<'de> for Text {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::from)
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        self.as_slice() == other.as_slice()
    }
}

impl Eq for Text {}

impl std::hash::Hash for Text {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.as_slice().hash(state);
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.decode())
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_slice().fmt(f)
    }
}
