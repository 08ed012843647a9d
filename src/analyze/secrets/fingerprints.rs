//! Tells which of the secrets that were recognised somewhere a text holds.

use std::collections::BTreeMap;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};

use super::known::{is_alone, is_ordinary};
use super::secret::{Secret, looks_generated};
use super::unescape::{Escapes, Unescaped};
use crate::catalog::secrets::SECRETS;

/// The most bytes of all values. The searcher takes about fifty times as much while it is built.
const MAX_BYTES: usize = 1 << 20;
/// A longer value is looked for by its end. Tokens of one kind share their start.
const MAX_VALUE_BYTES: usize = 96;

/// The values to look for, each with its fingerprint.
#[derive(Default)]
pub struct Values {
    fingerprints: BTreeMap<Vec<u8>, String>,
    bytes: usize,
    /// A secret was left out for lack of room.
    pub is_full: bool,
}

pub struct Fingerprints {
    searcher: Option<AhoCorasick>,
    fingerprints: Vec<String>,
}

impl Values {
    /// For texts other than its own, in which a short or common value may be something else.
    pub fn add_if_distinct(&mut self, secret: &Secret) {
        if !is_ordinary(secret.plain.as_bytes()) && !SECRETS.is_common_word(&secret.plain) {
            self.add(secret);
        }
    }

    pub fn add(&mut self, secret: &Secret) {
        // Keys of one kind share their first lines, and the last can be short.
        let lines: Vec<_> = secret.plain.split_whitespace().collect();
        let middle = lines.get(lines.len() / 2).filter(|_| secret.is_block());
        let mut value = Unescaped::new(middle.unwrap_or(&&*secret.plain), Escapes::Any).bytes;
        value.drain(..value.len().saturating_sub(MAX_VALUE_BYTES));
        if value.is_empty() || self.fingerprints.contains_key(&value) {
            return;
        }
        if self.bytes + value.len() > MAX_BYTES {
            self.is_full = true;
            return;
        }
        self.bytes += value.len();
        self.fingerprints.insert(value, secret.fingerprint());
    }

    pub fn into_fingerprints(self) -> Fingerprints {
        let mut builder = AhoCorasick::builder();
        builder.match_kind(MatchKind::LeftmostLongest).kind(Some(AhoCorasickKind::ContiguousNFA));
        let values = self.fingerprints.keys();
        let searcher = if values.len() == 0 { None } else { builder.build(values).ok() };
        Fingerprints { searcher, fingerprints: self.fingerprints.into_values().collect() }
    }
}

impl Fingerprints {
    /// Those of the secrets in `text`, however they are quoted or escaped there.
    pub fn in_text(&self, text: &str) -> Vec<String> {
        let Some(searcher) = &self.searcher else { return Vec::new() };
        let bytes = Unescaped::new(text, Escapes::Any).bytes;
        let is_secret = |found: &aho_corasick::Match| {
            // A password can be joined to its option, as in `-pvalue`.
            let follows_option = matches!(bytes[..found.start()], [.., b'\n', b'-', _]);
            looks_generated(&bytes[found.range()])
                || follows_option
                || is_alone(&bytes, &found.range())
        };
        let found = searcher.find_iter(&bytes).filter(is_secret);
        found.map(|found| self.fingerprints[found.pattern()].clone()).collect()
    }
}
