//! Finds the secrets that a family of sessions sends bare, without searching all its text for secrets.
//!
//! A model can send only what it has seen. So the family's rows are kept, and at its end only those
//! are searched that hold an unusual word of what was sent.

use std::mem;

use aho_corasick::AhoCorasick;
use foldhash::HashSet;

use crate::analyze::secrets::{self, Secret};
use crate::model::{Prefilter, Row};

/// Past either of these, the rows in hand are all searched.
const MAX_ROW_BYTES: usize = 32 << 20;
const MAX_WORDS: usize = 1024;
/// A word is looked for by so many bytes of its end. Its start can be the rest of `\n` or `%20`.
const WORD_END: usize = 6;

#[derive(Default)]
pub struct Family {
    rows: Vec<Row>,
    bytes: usize,
    words: HashSet<String>,
}

struct Words(AhoCorasick);

impl Prefilter for Words {
    fn may_match(&self, haystack: &str) -> bool {
        self.0.is_match(haystack)
    }
}

impl Family {
    /// Gives the secrets of the rows that there is no more room for.
    pub fn keep(&mut self, row: Row) -> Vec<Secret> {
        self.bytes += row.weight();
        self.rows.push(row);
        if self.bytes <= MAX_ROW_BYTES {
            return Vec::new();
        }
        self.bytes = 0;
        secrets_in(mem::take(&mut self.rows).iter())
    }

    pub fn note_sent(&mut self, text: &str) {
        // None of these is escaped in JSON, and they do not separate the parts of a URL.
        let words = text.split(|it: char| !it.is_ascii_alphanumeric() && !"!#$*^+".contains(it));
        let unusual = words.filter(|word| word.len() >= WORD_END && !is_usual(word));
        let room = (MAX_WORDS + 1).saturating_sub(self.words.len());
        self.words.extend(unusual.take(room).map(|word| word[word.len() - WORD_END..].to_owned()));
    }

    pub fn finish(self) -> Vec<Secret> {
        if self.words.is_empty() {
            return Vec::new();
        }
        let words =
            AhoCorasick::new(&self.words).ok().filter(|_| self.words.len() <= MAX_WORDS).map(Words);
        let may_hold_one =
            |row: &&Row| words.as_ref().is_none_or(|it| row.text.decode_if(it).is_some());
        secrets_in(self.rows.iter().filter(may_hold_one))
    }
}

/// A number, or small letters after any first letter.
fn is_usual(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
        || word.starts_with(char::is_alphabetic)
            && word.bytes().skip(1).all(|byte| byte.is_ascii_lowercase())
}

fn secrets_in<'a>(rows: impl Iterator<Item = &'a Row>) -> Vec<Secret> {
    rows.filter_map(secrets::in_row).flat_map(|(_, secrets)| secrets).collect()
}
