//! JSON read in place: one pass checks a record and indexes its values, and nothing is decoded
//! until it is asked for.
//!
//! Serde is not used for evidence because a field of an unexpected type, a lone surrogate or deep
//! nesting must cost that value and not the record.

mod close;
mod scan;
mod string;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use crate::model::{Name, ScannedString, Text, TextSlice};
pub use close::close;
use scan::{Kind, Node};
pub use scan::{MAX_DEPTH, SyntaxError, Tape};

/// A value, or the absence of one: looking into the wrong type or a missing key gives a missing
/// value, so that lookups chain.
#[derive(Clone, Copy, Default)]
pub struct Json<'a> {
    source: &'a str,
    /// The value's own node, then those of everything inside it.
    nodes: &'a [Node],
}

/// A string that the scanner has checked. Nothing else can become a [`Text`] without being escaped.
#[derive(Clone, Copy)]
struct Scanned<'a> {
    inside: &'a str,
    kind: Kind,
}

impl<'a> ScannedString<'a> for Scanned<'a> {
    fn inside(self) -> &'a str {
        self.inside
    }

    fn is_canonical(self) -> bool {
        self.kind != Kind::Loose
    }
}

impl<'a> Json<'a> {
    /// Inlined, so that a constant key is compared without a call.
    #[inline(always)]
    pub fn get(self, key: &str) -> Self {
        self.find(key, 1).map_or_else(Self::default, |at| self.at(at))
    }

    /// As [`Json::get`], but of a key that stands twice it gives the last value.
    pub fn last(self, key: &str) -> Self {
        let next = |&at: &usize| self.find(key, at + self.nodes[at].size as usize);
        let last = std::iter::successors(self.find(key, 1), next).last();
        last.map_or_else(Self::default, |at| self.at(at))
    }

    /// The node of the first value of `key`, among the entries from the node `at` on.
    #[inline(always)]
    fn find(self, key: &str, mut at: usize) -> Option<usize> {
        self.is_object().then_some(())?;
        while let Some([name, value, ..]) = self.nodes.get(at..) {
            if name.inside().len() == key.len()
                && self.source.as_bytes()[name.inside()] == *key.as_bytes()
                || name.kind == Kind::Loose && self.at(at).is_spelled_loosely(key)
            {
                return Some(at + 1);
            }
            at += 1 + value.size as usize;
        }
        None
    }

    /// The first of `keys` that is present and not null.
    #[inline]
    pub fn any<K: AsRef<str>>(self, keys: &[K]) -> Self {
        let mut values = keys.iter().map(|key| self.get(key.as_ref()));
        values.find(|value| value.exists()).unwrap_or_default()
    }

    pub fn or(self, other: Self) -> Self {
        if self.exists() { self } else { other }
    }

    pub fn items(self) -> impl Iterator<Item = Self> {
        self.children(Kind::Array)
    }

    pub fn entries(self) -> impl Iterator<Item = (Cow<'a, str>, Self)> {
        let mut children = self.children(Kind::Object);
        std::iter::from_fn(move || Some((children.next()?.str()?, children.next()?)))
    }

    /// Present and not null.
    pub fn exists(self) -> bool {
        !matches!(self.kind(), None | Some(Kind::Null))
    }

    pub fn is_object(self) -> bool {
        self.kind() == Some(Kind::Object)
    }

    pub fn is_array(self) -> bool {
        self.kind() == Some(Kind::Array)
    }

    /// Whether this is the string `word`.
    pub fn is(self, word: &str) -> bool {
        self.str().is_some_and(|value| value == word)
    }

    pub fn str(self) -> Option<Cow<'a, str>> {
        let string = self.string()?;
        Some(if string.kind == Kind::Plain {
            Cow::Borrowed(string.inside)
        } else {
            string.decode()
        })
    }

    /// The string, or `""`: for matching on a tag.
    pub fn word(self) -> Cow<'a, str> {
        self.str().unwrap_or_default()
    }

    /// The string, unless it is empty.
    pub fn name(self) -> Option<Name> {
        self.str().filter(|name| !name.is_empty()).map(Name::from)
    }

    pub fn text(self) -> Option<Text> {
        self.string().map(Text::from_scanned)
    }

    /// As [`Json::text`], without a copy if the string is spelled as a text would be.
    pub fn with_text<T>(self, read: impl FnOnce(TextSlice) -> T) -> Option<T> {
        self.string().map(|string| Text::with_scanned(string, read))
    }

    pub fn bool(self) -> Option<bool> {
        (self.kind()? == Kind::Bool).then(|| self.raw() == "true")
    }

    /// Also a whole number that a re-serialiser wrote as a float.
    pub fn int(self) -> Option<i64> {
        let whole = || self.float().filter(|float| float.fract() == 0.0).map(|float| float as i64);
        self.number()?.parse().ok().or_else(whole)
    }

    pub fn uint(self) -> Option<u64> {
        self.int()?.try_into().ok()
    }

    pub fn float(self) -> Option<f64> {
        self.number()?.parse().ok()
    }

    /// The value as it is written; empty if it is missing.
    pub fn raw(self) -> &'a str {
        self.nodes.first().map_or("", |node| &self.source[node.span()])
    }

    /// The value as JSON on one line, the same however it was spaced and escaped.
    pub fn compact(self) -> String {
        self.compact_with(&|_| None)
    }

    /// As [`Json::compact`], with other text for the values that `replace` picks.
    pub fn compact_with(self, replace: &impl Fn(Self) -> Option<String>) -> String {
        let mut out = String::with_capacity(self.raw().len().min(1 << 16));
        self.write_compact(replace, &mut out);
        out
    }

    /// A string's contents, or any other value as compact JSON.
    pub fn display(self) -> Option<Text> {
        self.text().or_else(|| self.exists().then(|| self.compact().into()))
    }

    fn write_compact(self, replace: &impl Fn(Self) -> Option<String>, out: &mut String) {
        if let Some(other) = replace(self) {
            return out.push_str(&serde_json::Value::String(other).to_string());
        }
        if let Some(string) = self.string() {
            return Text::push_json(string, out);
        }
        let (kind, open, close) = match self.kind() {
            Some(Kind::Object) => (Kind::Object, '{', '}'),
            Some(Kind::Array) => (Kind::Array, '[', ']'),
            _ => return out.push_str(self.raw()),
        };
        out.push(open);
        for (index, child) in self.children(kind).enumerate() {
            if index > 0 {
                out.push(if kind == Kind::Object && index % 2 == 1 { ':' } else { ',' });
            }
            child.write_compact(replace, out);
        }
        out.push(close);
    }

    #[cold]
    fn is_spelled_loosely(self, word: &str) -> bool {
        self.is(word)
    }

    #[inline]
    fn string(self) -> Option<Scanned<'a>> {
        let node = self.nodes.first()?;
        matches!(node.kind, Kind::Plain | Kind::Escaped | Kind::Loose)
            .then(|| Scanned { inside: &self.source[node.inside()], kind: node.kind })
    }

    fn number(self) -> Option<&'a str> {
        (self.kind()? == Kind::Number).then(|| self.raw())
    }

    fn kind(self) -> Option<Kind> {
        self.nodes.first().map(|node| node.kind)
    }

    fn at(self, index: usize) -> Self {
        let size = self.nodes[index].size as usize;
        Self { source: self.source, nodes: &self.nodes[index..index + size] }
    }

    fn children(self, of: Kind) -> impl Iterator<Item = Self> {
        let mut at = if self.kind() == Some(of) { 1 } else { self.nodes.len() };
        std::iter::from_fn(move || {
            let child = (at < self.nodes.len()).then(|| self.at(at))?;
            at += child.nodes.len();
            Some(child)
        })
    }
}
