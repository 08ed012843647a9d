//! One secret in a text, and how it is told from others without being shown.

use std::borrow::Cow;
use std::ops::Range;

use sha2::{Digest, Sha256};

use crate::catalog::secrets::{Match, Shape, ValueKind};
use crate::source::hex;

/// A value shorter than this could be guessed from a few of its characters or from a long hash.
const STRONG_LEN: usize = 20;
pub const STARS: &str = "****";

#[derive(Clone)]
pub struct Secret {
    pub kind: &'static ValueKind,
    pub range: Range<usize>,
    /// Without its quotes and escapes.
    pub plain: String,
    /// If not, it may well be no secret. It is then masked where it stands, and nowhere else.
    pub is_reported: bool,
}

impl Secret {
    pub(super) fn matched(Match { kind, range, is_reported }: Match, text: &str) -> Self {
        let mut parts = text[range.clone()].split('\\');
        let mut plain = parts.next().unwrap_or_default().to_owned();
        for part in parts.filter(|part| !part.is_empty()) {
            if kind.shape == Shape::Block && part.starts_with(['n', 'r', 't']) {
                plain.extend(["\n", &part[1..]]);
            } else {
                let is_escaped = part.starts_with(['/', '"', '\'', '$', '!', '&']);
                plain.extend([if is_escaped { "" } else { "\\" }, part]);
            }
        }
        Self { kind, range, plain, is_reported }
    }

    pub fn is_block(&self) -> bool {
        self.kind.shape == Shape::Block
    }

    /// The same for every way of writing it.
    pub fn value(&self) -> Cow<'_, str> {
        if !self.is_block() {
            return self.plain.as_str().into();
        }
        let lines = self.plain.split_whitespace().filter(|line| line.len() >= STRONG_LEN);
        lines.flat_map(str::chars).filter(char::is_ascii_alphanumeric).collect()
    }

    pub fn masked(&self) -> String {
        if self.is_block() { STARS.to_owned() } else { mask(&self.plain) }
    }

    /// The start of the value's SHA-256: so little of a short value's that it confirms no guess.
    pub fn fingerprint(&self) -> String {
        let value = self.value();
        let bytes = if value.len() < STRONG_LEN { 2 } else { 8 };
        hex(Sha256::new_with_prefix(value.as_bytes()))[..2 * bytes].to_owned()
    }
}

/// Enough of a long value for its owner to recognise it, and nothing of a short one.
pub fn mask(value: &str) -> String {
    if value.len() < STRONG_LEN || !value.is_ascii() {
        return STARS.to_owned();
    }
    let masked = format!("{}{STARS}{}", &value[..4], &value[value.len() - 4..]);
    // A stray quote or backslash would break the JSON that the secret may stand in.
    if masked.contains(['"', '\'', '\\']) { STARS.to_owned() } else { masked }
}

/// Tells a generated string from words, by how often it turns between digits, capitals and small
/// letters, or by its length.
pub fn looks_generated(bytes: &[u8]) -> bool {
    let turns = bytes.windows(2).filter(|pair| {
        pair.iter().all(u8::is_ascii_alphanumeric)
            && (pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
                || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
    });
    turns.count() >= 2
        || bytes.split(|byte| !byte.is_ascii_alphanumeric()).any(|run| run.len() >= STRONG_LEN)
}

/// Sorts `found`, and makes one secret of any that overlap. Of two that are equally good, the one
/// that came first in `found` is kept.
pub fn merge(mut found: Vec<Secret>, text: &str) -> Vec<Secret> {
    found.sort_by_key(|secret| secret.range.start);
    found.dedup_by(|next, kept| {
        if next.range.start >= kept.range.end {
            return false;
        }
        // Read as a shell's word, the string in `["PASSWORD=x", …]` takes the comma with it.
        let rest = next.plain.strip_prefix(&kept.plain).unwrap_or_default();
        if rest.starts_with([',', ']', '}']) && text[kept.range.end..].starts_with(['"', '\'']) {
            return true;
        }
        let range = kept.range.start..kept.range.end.max(next.range.end);
        let rank = |it: &Secret| (it.kind.needs_no_label(), it.is_reported, it.plain.len());
        if rank(next) > rank(kept) {
            std::mem::swap(next, kept);
        }
        kept.range = range;
        true
    });
    found
}
