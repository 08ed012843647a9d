//! The pass that checks JSON's syntax and notes where each value lies.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use smallvec::SmallVec;

use super::Json;
use super::string::read_string;

/// Values nested deeper than this are carried as text and cannot be looked into.
pub const MAX_DEPTH: usize = 128;
/// So is a list or object in which a record passes this many values, keys included.
pub const MAX_VALUES: usize = 1_000_000;
/// Most objects have fewer nodes than this.
const USUAL_NODES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// A string without escapes.
    Plain,
    /// A string escaped as `Text` escapes it.
    Escaped,
    /// A string escaped in some other way.
    Loose,
    Number,
    Bool,
    Null,
    Object,
    Array,
    /// A list or object that is over a limit, and of which only the ends are known.
    Skipped,
}

#[derive(Clone, Copy)]
pub(super) struct Node {
    start: u32,
    end: u32,
    /// This node and all inside it.
    pub size: u32,
    pub kind: Kind,
    /// It is listed in [`Tape::suspects`].
    is_suspect: bool,
}

impl Node {
    pub fn span(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// A string without its quotes.
    pub fn inside(self) -> Range<usize> {
        self.start as usize + 1..self.end as usize - 1
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub at: usize,
    /// The text ended before the value did.
    pub cut_short: bool,
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = if self.cut_short { "cut short" } else { "not JSON" };
        write!(f, "{what} at byte {}", self.at)
    }
}

/// The index of one value. Reuse it, and parsing allocates nothing.
#[derive(Default)]
pub struct Tape {
    nodes: Vec<Node>,
    too_deep: bool,
    too_wide: bool,
    /// The indexes of the objects that may have a key twice. Only their keys are compared.
    suspects: Vec<u32>,
}

/// The position after what was read, or that of the error.
type Step = Result<usize, usize>;

impl Tape {
    /// Reads the one value that `source` holds.
    pub fn parse<'a>(&'a mut self, source: &'a str) -> Result<Json<'a>, SyntaxError> {
        let end = self.scan(source)?;
        match skip_space(source.as_bytes(), end) {
            at if at == source.len() => Ok(self.value(source)),
            at => Err(SyntaxError { at, cut_short: false }),
        }
    }

    /// Indexes the first value in `source` and says where it ends.
    pub fn scan(&mut self, source: &str) -> Result<usize, SyntaxError> {
        self.nodes.clear();
        self.suspects.clear();
        self.too_deep = false;
        self.too_wide = false;
        let bytes = &source.as_bytes()[..source.len().min(u32::MAX as usize)];
        self.read_value(bytes, skip_space(bytes, 0), 0).map_err(|at| {
            self.nodes.clear();
            self.suspects.clear();
            SyntaxError { at: at.min(bytes.len()), cut_short: at >= bytes.len() }
        })
    }

    /// The value that [`Tape::scan`] last found, in the same `source`.
    pub fn value<'a>(&'a self, source: &'a str) -> Json<'a> {
        Json { source, nodes: &self.nodes }
    }

    /// Whether the last value goes deeper than [`MAX_DEPTH`].
    pub fn too_deep(&self) -> bool {
        self.too_deep
    }

    /// What was skipped of the last value, if that has more than [`MAX_VALUES`].
    pub fn skipped_values(&self) -> Option<String> {
        self.too_wide.then(|| {
            format!("a JSON list or object over the limit of {MAX_VALUES} values in a record was not looked into")
        })
    }

    /// A key that some object has twice, in the value that was last found in the same `source`.
    pub fn duplicate_key<'a>(&'a self, source: &'a str) -> Option<Cow<'a, str>> {
        self.suspects.iter().find_map(|&index| {
            let object = self.value(source).at(index as usize);
            let mut keys: SmallVec<[_; 16]> = object.entries().map(|(key, _)| key).collect();
            keys.sort_unstable_by(|a, b| a.len().cmp(&b.len()).then_with(|| a.cmp(b)));
            keys.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0].clone())
        })
    }

    #[inline(always)]
    fn read_value(&mut self, bytes: &[u8], start: usize, depth: usize) -> Step {
        let (kind, end) = match bytes.get(start) {
            Some(b'"') => read_string(bytes, start + 1)?,
            Some(b'{' | b'[') if depth < MAX_DEPTH => return self.read_nested(bytes, start, depth),
            Some(b'{' | b'[') => {
                self.too_deep = true;
                (Kind::Skipped, skip_nested(bytes, start + 1)?)
            }
            Some(b't') => (Kind::Bool, read_literal(bytes, start, b"true")?),
            Some(b'f') => (Kind::Bool, read_literal(bytes, start, b"false")?),
            Some(b'n') => (Kind::Null, read_literal(bytes, start, b"null")?),
            _ => (Kind::Number, read_number(bytes, start)?),
        };
        self.push(kind, start, end);
        Ok(end)
    }

    fn read_nested(&mut self, bytes: &[u8], start: usize, depth: usize) -> Step {
        let is_object = bytes[start] == b'{';
        let (kind, close) = if is_object { (Kind::Object, b'}') } else { (Kind::Array, b']') };
        let index = self.nodes.len();
        self.nodes.reserve(USUAL_NODES);
        self.push(kind, start, start);
        let mut at = skip_space(bytes, start + 1);
        if bytes.get(at) != Some(&close) {
            let mut key_bits = 0;
            loop {
                if is_object {
                    let (kind, end) = read_string(bytes, expect(bytes, at, b'"')?)?;
                    self.push(kind, at, end);
                    let bit = key_bit(bytes, at, end);
                    // `"\u0061"` is the key `"a"`, but has another bit.
                    if kind == Kind::Loose
                        || key_bits & bit != 0 && self.may_repeat_key(bytes, index)
                    {
                        self.suspect(index);
                    }
                    key_bits |= bit;
                    at = skip_separator(bytes, end, b':')?;
                }
                at = skip_space(bytes, self.read_value(bytes, at, depth + 1)?);
                if bytes.get(at) == Some(&close) {
                    break;
                }
                if self.nodes.len() > MAX_VALUES {
                    return self.skip_rest(bytes, index, at);
                }
                at = skip_separator(bytes, at, b',')?;
            }
        }
        self.nodes[index].end = at as u32 + 1;
        self.nodes[index].size = (self.nodes.len() - index) as u32;
        Ok(at + 1)
    }

    /// Drops what has been indexed of the list or object at `index`, and finds its end from `at`.
    /// That leaves room for the values after it.
    #[cold]
    fn skip_rest(&mut self, bytes: &[u8], index: usize, at: usize) -> Step {
        let (start, end) = (self.nodes[index].span().start, skip_nested(bytes, at)?);
        self.too_wide = true;
        self.nodes.truncate(index);
        while self.suspects.pop_if(|suspect| *suspect as usize >= index).is_some() {}
        self.push(Kind::Skipped, start, end);
        Ok(end)
    }

    /// False if no earlier key of the object at `object` is spelled as the one that was just read.
    #[cold]
    fn may_repeat_key(&self, bytes: &[u8], object: usize) -> bool {
        let (mut at, last) = (object + 1, self.nodes.len() - 1);
        // Comparing each key of a large object with all before it would take quadratic time.
        for _ in 0..USUAL_NODES {
            if at == last || bytes[self.nodes[at].span()] == bytes[self.nodes[last].span()] {
                break;
            }
            at += 1 + self.nodes[at + 1].size as usize;
        }
        at != last
    }

    #[cold]
    fn suspect(&mut self, object: usize) {
        if !std::mem::replace(&mut self.nodes[object].is_suspect, true) {
            self.suspects.push(object as u32);
        }
    }

    #[inline(always)]
    fn push(&mut self, kind: Kind, start: usize, end: usize) {
        self.nodes.push(Node {
            start: start as u32,
            end: end as u32,
            size: 1,
            kind,
            is_suspect: false,
        });
    }
}

/// One of 64 bits for the key at `start..end`, quotes included. Two keys with different bits
/// differ. The factors were chosen so that the keys of a rollout's objects seldom share a bit.
#[inline(always)]
fn key_bit(bytes: &[u8], start: usize, end: usize) -> u64 {
    let (first, last) = (usize::from(bytes[start + 1]), usize::from(bytes[end - 2]));
    1 << ((5 * (end - start + first) + 8 * last) % 64)
}

/// Steps over `separator` and the spaces around it, of which compact JSON has none.
#[inline(always)]
fn skip_separator(bytes: &[u8], at: usize, separator: u8) -> Step {
    match bytes.get(at..at + 2) {
        Some(&[found, next]) if found == separator && next > b' ' => Ok(at + 1),
        _ => Ok(skip_space(bytes, expect(bytes, skip_space(bytes, at), separator)?)),
    }
}

#[inline(always)]
fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    if bytes.get(at).is_some_and(|&byte| byte > b' ') {
        return at;
    }
    while let Some(b' ' | b'\n' | b'\r' | b'\t') = bytes.get(at) {
        at += 1;
    }
    at
}

#[inline(always)]
fn expect(bytes: &[u8], at: usize, byte: u8) -> Step {
    if bytes.get(at) == Some(&byte) { Ok(at + 1) } else { Err(at) }
}

fn read_literal(bytes: &[u8], at: usize, word: &[u8]) -> Step {
    word.iter().try_fold(at, |at, &byte| expect(bytes, at, byte))
}

fn read_number(bytes: &[u8], start: usize) -> Step {
    let digits = |from: usize| {
        let rest = bytes.get(from..).unwrap_or_default();
        match rest.iter().take_while(|byte| byte.is_ascii_digit()).count() {
            0 => Err(from),
            count => Ok(from + count),
        }
    };
    let first = start + usize::from(bytes.get(start) == Some(&b'-'));
    // A leading zero is the whole integer part, so the caller refuses a digit after it.
    let mut at = if bytes.get(first) == Some(&b'0') { first + 1 } else { digits(first)? };
    if bytes.get(at) == Some(&b'.') {
        at = digits(at + 1)?;
    }
    if let Some(b'e' | b'E') = bytes.get(at) {
        at = digits(at + 1 + usize::from(matches!(bytes.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Ok(at)
}

/// Finds the end of the object or array that is open at `at`, by its brackets alone.
fn skip_nested(bytes: &[u8], mut at: usize) -> Step {
    let mut open = 1usize;
    loop {
        match *bytes.get(at).ok_or(at)? {
            b'"' => at = read_string(bytes, at + 1)?.1 - 1,
            b'{' | b'[' => open += 1,
            b'}' | b']' if open == 1 => return Ok(at + 1),
            b'}' | b']' => open -= 1,
            _ => {}
        }
        at += 1;
    }
}
