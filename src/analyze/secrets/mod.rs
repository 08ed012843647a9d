//! Masking secrets, and telling one from another without showing it.
//!
//! A [`Text`] is decoded only if it seems to hold a secret, and is always masked as plain text.

#[cfg(test)]
mod tests;

use std::borrow::Cow;

use aho_corasick::{AhoCorasick, MatchKind};
use sha2::{Digest, Sha256};

use crate::catalog::secrets::{Secret, Shape, find};
use crate::model::{Prefilter, Text};
use crate::source::hex;

/// A value shorter than this could be guessed from a few of its characters or from a long hash.
const STRONG_LEN: usize = 20;
const STARS: &str = "****";

impl<'a> Secret<'a> {
    /// The same for every way of writing it.
    pub fn value(&self) -> Cow<'a, str> {
        if self.kind.shape != Shape::Block {
            return self.written.into();
        }
        let lines = self.written.replace("\\n", " ").replace("\\r", " ").replace("\\t", " ");
        let lines = lines.split(|c: char| c.is_whitespace() || c == '\\');
        let lines = lines.filter(|line| line.len() >= STRONG_LEN);
        lines.flat_map(str::chars).filter(char::is_ascii_alphanumeric).collect()
    }

    pub fn masked(&self) -> String {
        if self.kind.shape == Shape::Block { STARS.to_owned() } else { mask(self.written) }
    }

    /// The start of the value's SHA-256: so little of a short value's that it confirms no guess.
    pub fn fingerprint(&self) -> String {
        let value = self.value();
        let bytes = if value.len() < STRONG_LEN { 2 } else { 8 };
        hex(Sha256::new_with_prefix(value.as_bytes()))[..2 * bytes].to_owned()
    }
}

/// Enough of a long value for its owner to recognise it, and nothing of a short one.
fn mask(value: &str) -> String {
    if value.len() < STRONG_LEN || !value.is_ascii() {
        return STARS.to_owned();
    }
    format!("{}{STARS}{}", &value[..4], &value[value.len() - 4..])
}

/// `text` with its secrets masked, or `None` if it has none.
pub fn redact(text: &str) -> Option<String> {
    let (mut masked, mut copied) = (String::new(), 0);
    for secret in find(text) {
        masked.push_str(&text[copied..secret.range.start]);
        masked.push_str(&secret.masked());
        copied = secret.range.end;
    }
    (copied > 0).then(|| masked + &text[copied..])
}

pub fn redact_text(text: &Text) -> Option<Text> {
    redact(&text.decode_if(&AnySecret)?).map(Text::from)
}

/// Passes the texts that hold a secret of the catalog, whose patterns allow for JSON escapes.
pub struct AnySecret;

impl Prefilter for AnySecret {
    fn may_match(&self, haystack: &str) -> bool {
        !find(haystack).is_empty()
    }
}

/// The secrets found so far. One that a label gave away can then be masked where it stands bare.
pub struct KnownSecrets {
    searcher: Option<AhoCorasick>,
    masks: Vec<String>,
}

impl KnownSecrets {
    pub fn new(values: impl IntoIterator<Item = String>) -> Self {
        // A shorter one is too often an ordinary word as well.
        let values = values.into_iter().filter(|value| value.len() >= 8);
        let values: Vec<_> = values.flat_map(|value| plain_and_escaped(&value)).collect();
        let searcher = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&values);
        Self { searcher: searcher.ok(), masks: values.iter().map(|value| mask(value)).collect() }
    }

    /// As [`redact`], and the known ones too.
    pub fn redact(&self, text: &str) -> Option<String> {
        let masked = redact(text);
        let text = masked.as_deref().unwrap_or(text);
        match &self.searcher {
            Some(searcher) if searcher.is_match(text) => {
                Some(searcher.replace_all(text, &self.masks))
            }
            _ => masked,
        }
    }

    pub fn redact_text(&self, text: &Text) -> Option<Text> {
        self.redact(&text.decode_if(self)?).map(Text::from)
    }
}

impl Prefilter for KnownSecrets {
    fn may_match(&self, haystack: &str) -> bool {
        self.searcher.as_ref().is_some_and(|searcher| searcher.is_match(haystack))
            || AnySecret.may_match(haystack)
    }
}

/// The two patterns with which a [`Prefilter`] finds `value`.
pub(super) fn plain_and_escaped(value: &str) -> [String; 2] {
    let quoted = serde_json::Value::from(value).to_string();
    [value.to_owned(), quoted[1..quoted.len() - 1].to_owned()]
}
