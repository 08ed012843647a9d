//! A borrowed part of a text, and the searches that need no decoding.

use std::borrow::Cow;
use std::fmt;

use memchr::memmem;

use super::{Text, csv, escapes};

/// What `&str` is to `String`. It starts and ends between two characters of the plain text.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct TextSlice<'a>(pub(super) &'a str);

/// What a text is searched for: a plain string or another text.
#[derive(Clone, Copy)]
pub enum Needle<'a> {
    Plain(&'a str),
    Text(TextSlice<'a>),
}

/// A string that many texts are searched for. The search is prepared once.
pub struct Phrase(memmem::Finder<'static>);

/// How an output format writes text between its quotes.
#[derive(Clone, Copy)]
pub enum Quoting {
    Json,
    Csv,
}

impl<'a> TextSlice<'a> {
    pub fn decode(self) -> Cow<'a, str> {
        escapes::decode(self.0)
    }

    /// The bytes of the plain text.
    pub fn bytes(self) -> impl Iterator<Item = u8> + Clone {
        let mut rest = self.0.as_bytes();
        std::iter::from_fn(move || {
            let (byte, width) = escapes::first_byte(rest)?;
            rest = &rest[width..];
            Some(byte)
        })
    }

    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// The bytes that it takes in memory: at least its length, and more than any part of it takes.
    /// Unlike the length, this is known without reading the text.
    pub fn size(self) -> usize {
        self.0.len()
    }

    /// The first `chars` characters.
    #[inline]
    pub fn take(self, chars: usize) -> Self {
        if self.0.len() <= chars {
            return self;
        }
        let end = (0..chars).fold(0, |end, _| end + escapes::width(&self.0.as_bytes()[end..]));
        Self(&self.0[..end])
    }

    /// Splits off a start whose [`size`](Self::size) is `size`, or just over it.
    #[inline]
    pub fn split_at_size(self, size: usize) -> (Self, Self) {
        let end = (size..self.0.len()).find(|&at| escapes::is_boundary(self.0, at));
        let (start, rest) = self.0.split_at(end.unwrap_or(self.0.len()));
        (Self(start), Self(rest))
    }

    /// Splits off the longest start whose bytes are all `wanted`. That is only asked of printable
    /// ASCII other than `"` and `\`; any other character ends the start.
    pub fn split_word(self, wanted: impl Fn(u8) -> bool) -> (&'a str, Self) {
        let is_taken = |&byte: &u8| matches!(byte, b' '..=b'~') && byte != b'\\' && wanted(byte);
        let (word, rest) = self.0.split_at(self.0.bytes().take_while(is_taken).count());
        (word, Self(rest))
    }

    #[inline]
    pub fn starts_with<'n>(self, start: impl Into<Needle<'n>>) -> bool {
        self.strip_prefix(start).is_some()
    }

    #[inline]
    pub fn strip_prefix<'n>(self, start: impl Into<Needle<'n>>) -> Option<Self> {
        match start.into() {
            Needle::Plain(plain) => self.0.get(escapes::prefix_len(self.0, plain)?..).map(Self),
            Needle::Text(text) => self.0.strip_prefix(text.0).map(Self),
        }
    }

    pub fn strip_suffix<'n>(self, end: impl Into<Needle<'n>>) -> Option<Self> {
        let rest = self.0.strip_suffix(&*end.into().escaped())?;
        escapes::is_boundary(self.0, rest.len()).then_some(Self(rest))
    }

    pub fn starts_with_ignore_ascii_case<'n>(self, start: impl Into<Needle<'n>>) -> bool {
        // An escape's letters are never upper case, so two escapes match only if they are the same.
        let start = start.into().escaped();
        self.0.get(..start.len()).is_some_and(|head| head.eq_ignore_ascii_case(&start))
    }

    pub fn ends_with_ignore_ascii_case<'n>(self, end: impl Into<Needle<'n>>) -> bool {
        let end = end.into().escaped();
        self.0.len().checked_sub(end.len()).is_some_and(|at| {
            escapes::is_boundary(self.0, at) && self.0[at..].eq_ignore_ascii_case(&end)
        })
    }

    pub fn contains<'n>(self, part: impl Into<Needle<'n>>) -> bool {
        self.split_once(part).is_some()
    }

    /// What comes before the first `separator`, and what comes after it.
    pub fn split_once<'n>(self, separator: impl Into<Needle<'n>>) -> Option<(Self, Self)> {
        let separator = separator.into().escaped();
        self.split_where(separator.len(), |rest| memmem::find(rest, separator.as_bytes()))
    }

    /// Splits around the first `length` bytes that `find` finds and that start a character.
    fn split_where(
        self,
        length: usize,
        find: impl Fn(&[u8]) -> Option<usize>,
    ) -> Option<(Self, Self)> {
        let mut from = 0;
        loop {
            let at = from + find(self.0.as_bytes().get(from..)?)?;
            if escapes::is_boundary(self.0, at) {
                return Some((Self(&self.0[..at]), Self(&self.0[at + length..])));
            }
            from = at + 1;
        }
    }

    /// All up to and including the first `end`, and what comes after it.
    pub fn split_after<'n>(self, end: impl Into<Needle<'n>>) -> Option<(Self, Self)> {
        let (_, rest) = self.split_once(end)?;
        Some((Self(&self.0[..self.0.len() - rest.0.len()]), rest))
    }

    /// The first line without its line feed, and the lines after it. `None` if it is empty.
    pub fn first_line(self) -> Option<(Self, Self)> {
        let (bytes, mut from) = (self.0.as_bytes(), 0);
        while let Some(found) = escapes::next_backslash(bytes.get(from..)?) {
            from += found + 2;
            if bytes.get(from - 1) == Some(&b'n') {
                return Some((Self(&self.0[..from - 2]), Self(&self.0[from..])));
            }
        }
        (!self.is_empty()).then_some((self, Self(&self.0[self.0.len()..])))
    }

    /// As [`str::lines`].
    pub fn lines(mut self) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let (line, rest) = self.first_line()?;
            let ends_in_return = line.size() < self.size() && line.0.ends_with("\\r");
            self = rest;
            Some(if ends_in_return { line.strip_suffix("\r").unwrap_or(line) } else { line })
        })
    }

    /// What follows the last line feed.
    pub fn last_line(self) -> Self {
        let mut slashes = memchr::memrchr_iter(b'\\', self.0.as_bytes());
        let is_line_feed =
            |&at: &usize| self.0[at + 1..].starts_with('n') && escapes::is_boundary(self.0, at);
        slashes.find(is_line_feed).map_or(self, |at| Self(&self.0[at + 2..]))
    }

    /// Without the spaces, tabs and line ends at its start.
    pub fn trim_start(self) -> Self {
        let mut rest = self.0.as_bytes();
        while let [b' ', tail @ ..] | [b'\\', b'n' | b'r' | b't', tail @ ..] = rest {
            rest = tail;
        }
        Self(&self.0[self.0.len() - rest.len()..])
    }

    /// Without the spaces, tabs and line ends at its end.
    pub fn trim_end(self) -> Self {
        let mut end = self.0.len();
        loop {
            match self.0.as_bytes()[..end] {
                [.., b' '] => end -= 1,
                [.., b'\\', b'n' | b'r' | b't'] if escapes::is_boundary(self.0, end - 2) => {
                    end -= 2
                }
                _ => return Self(&self.0[..end]),
            }
        }
    }

    /// Appends it as it stands between the quotes of a JSON string or a CSV field.
    #[inline]
    pub fn write(self, quoting: Quoting, out: &mut Vec<u8>) {
        match quoting {
            Quoting::Json => out.extend_from_slice(self.0.as_bytes()),
            Quoting::Csv => csv::requote(self.0.as_bytes(), out),
        }
    }
}

impl Phrase {
    pub fn new(plain: &str) -> Self {
        Self(memmem::Finder::new(&*escapes::encode(plain)).into_owned())
    }

    /// As [`TextSlice::split_once`].
    pub fn split<'a>(&self, text: TextSlice<'a>) -> Option<(TextSlice<'a>, TextSlice<'a>)> {
        text.split_where(self.0.needle().len(), |rest| self.0.find(rest))
    }
}

impl PartialEq<&str> for TextSlice<'_> {
    fn eq(&self, plain: &&str) -> bool {
        escapes::prefix_len(self.0, plain) == Some(self.0.len())
    }
}

impl fmt::Debug for TextSlice<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.decode(), f)
    }
}

impl<'a> Needle<'a> {
    fn escaped(self) -> Cow<'a, str> {
        match self {
            Self::Plain(plain) => escapes::encode(plain),
            Self::Text(text) => Cow::Borrowed(text.0),
        }
    }
}

impl<'a> From<&'a str> for Needle<'a> {
    fn from(plain: &'a str) -> Self {
        Self::Plain(plain)
    }
}

impl<'a> From<&'a String> for Needle<'a> {
    fn from(plain: &'a String) -> Self {
        Self::Plain(plain)
    }
}

impl<'a> From<&'a Text> for Needle<'a> {
    fn from(text: &'a Text) -> Self {
        Self::Text(text.as_slice())
    }
}

impl<'a> From<TextSlice<'a>> for Needle<'a> {
    fn from(text: TextSlice<'a>) -> Self {
        Self::Text(text)
    }
}
