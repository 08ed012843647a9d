//! Tells which of the secrets that were recognised somewhere a text holds.

use foldhash::HashMap;

use super::known::{is_alone, is_ordinary};
use super::secret::{Secret, looks_generated};
use super::unescape::{Escapes, Unescaped};
use crate::catalog::secrets::SECRETS;

/// The most bytes of all values.
const MAX_BYTES: usize = 1 << 20;
/// A longer value is looked for by its end. Tokens of one kind share their start.
const MAX_VALUE_BYTES: usize = 96;

/// A search goes by so many bytes of a value's start.
const START_BYTES: usize = 4;

/// The values to look for, each with what is known of it. It can be searched while it grows.
pub struct Values<T> {
    all: HashMap<Vec<u8>, T>,
    /// A bit for each length that a value with this start has.
    lengths: HashMap<[u8; START_BYTES], u128>,
    /// The same for the values that are shorter than a start.
    short_lengths: u128,
    bytes: usize,
    /// A secret was left out for lack of room.
    pub is_full: bool,
}

impl<T> Default for Values<T> {
    fn default() -> Self {
        let (all, lengths) = Default::default();
        Self { all, lengths, short_lengths: 0, bytes: 0, is_full: false }
    }
}

impl<T> Values<T> {
    /// For texts other than its own, in which a short or common value may be something else.
    pub fn add_if_distinct(
        &mut self,
        secret: &Secret,
        about: impl FnOnce(&Secret) -> T,
    ) -> Option<&mut T> {
        if is_ordinary(secret.plain.as_bytes()) || SECRETS.is_common_word(&secret.plain) {
            return None;
        }
        self.add(secret, about)
    }

    /// `about` is called only for a new value.
    pub fn add(&mut self, secret: &Secret, about: impl FnOnce(&Secret) -> T) -> Option<&mut T> {
        // Keys of one kind share their first lines, and the last can be short.
        let lines: Vec<_> = secret.plain.split_whitespace().collect();
        let middle = lines.get(lines.len() / 2).filter(|_| secret.is_block());
        let mut value = Unescaped::new(middle.unwrap_or(&&*secret.plain), Escapes::Any).bytes;
        value.drain(..value.len().saturating_sub(MAX_VALUE_BYTES));
        if value.is_empty() || self.all.contains_key(&value) {
            return self.all.get_mut(&value);
        }
        if self.bytes + value.len() > MAX_BYTES {
            self.is_full = true;
            return None;
        }
        self.bytes += value.len();
        match value.first_chunk() {
            Some(&start) => *self.lengths.entry(start).or_default() |= 1 << value.len(),
            None => self.short_lengths |= 1 << value.len(),
        }
        Some(self.all.entry(value).or_insert(about(secret)))
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// The secrets in `text`, however they are quoted or escaped there.
    pub fn in_text(&self, text: &str) -> Vec<&T> {
        if self.is_empty() {
            return Vec::new();
        }
        let bytes = Unescaped::new(text, Escapes::Any).bytes;
        let (mut found, mut start) = (Vec::new(), 0);
        while start < bytes.len() {
            let Some((value, about)) = self.longest_at(&bytes[start..]) else {
                start += 1;
                continue;
            };
            let range = start..start + value.len();
            // A password can be joined to its option, as in `-pvalue`.
            let follows_option = matches!(bytes[..start], [.., b'\n', b'-', _]);
            if looks_generated(value) || follows_option || is_alone(&bytes, &range) {
                found.push(about);
            }
            start = range.end;
        }
        found
    }

    fn longest_at(&self, bytes: &[u8]) -> Option<(&Vec<u8>, &T)> {
        let long = bytes.first_chunk().and_then(|start| self.lengths.get(start));
        let mut lengths = self.short_lengths | long.unwrap_or(&0);
        while let Some(length) = lengths.checked_ilog2() {
            let found = bytes.get(..length as usize).and_then(|it| self.all.get_key_value(it));
            if found.is_some() {
                return found;
            }
            lengths ^= 1 << length;
        }
        None
    }
}
