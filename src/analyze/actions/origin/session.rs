//! One session's passages, searchable by token.

use std::collections::hash_map::Entry;
use std::ops::Range;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::passage::{Gap, Passage, PassageKind};
use crate::analyze::tokens::TokenKind;
use crate::model::{Call, Name, Text, Timestamp};

/// For each index of a session's whole text, and for all of a family's condensed text.
const MAX_TOKENS: usize = 400_000;
const MAX_EXCERPT_BYTES: usize = 8 << 20;
/// How much of a condensed passage is kept on each side of a new token.
const SURROUNDING_BYTES: usize = 160;
/// What a condensed passage counts for besides its tokens.
const TOKENS_PER_PASSAGE: usize = 16;
/// How far back a result's call is looked for.
const MAX_PASSAGES_BACK: usize = 256;

#[derive(Default)]
pub struct SessionText {
    pub ancestor: Option<Name>,
    pub is_subagent: bool,
    /// A fork knows nothing of what its ancestor did after this.
    pub forked_at: Option<Timestamp>,
    /// The calls before its first prompt.
    pub first_prompt: Option<u64>,
    /// The calls before the first gap of each kind.
    pub gaps: HashMap<Gap, u64>,
    /// These are indexed only if a call needs it.
    pub whole: Vec<Passage>,
    /// These were indexed as they came, and have only the surroundings of their new tokens.
    condensed: Vec<Passage>,
    /// By [`TokenKind`].
    indexes: [Index; TokenKind::ALL.len()],
}

/// What a family's condensed passages take up.
#[derive(Default)]
pub struct Condensed {
    tokens: usize,
    bytes: usize,
}

/// Where a token first stands.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub passage: Passage,
    /// In its searched text, unless that part was not kept.
    pub at: Option<usize>,
}

#[derive(Default)]
struct Index {
    /// By [`key`]: the passage, and the place in it.
    whole: HashMap<u64, (u32, u32)>,
    condensed: HashMap<u64, (u32, Option<u32>)>,
    /// How many whole passages have been indexed.
    done: usize,
    /// The calls before the first passage that has tokens left out.
    incomplete_from: Option<u64>,
}

impl SessionText {
    pub fn arguments_of(&self, call: &Call) -> Option<Text> {
        let mut latest = self.whole.iter().rev().take(MAX_PASSAGES_BACK);
        let is_its =
            |it: &&Passage| matches!(&it.kind, PassageKind::Call(it) if it.number == call.number);
        Some(latest.find(is_its)?.text.clone())
    }

    pub fn add_condensed(&mut self, mut passage: Passage, total: &mut Condensed) {
        let (text, mut excerpts) = (passage.searched(), String::new());
        let (tokens_before, is_prompt) = (total.tokens, passage.is_prompt());
        for (kind, index) in TokenKind::ALL.into_iter().zip(&mut self.indexes) {
            // Indexing every word and URL would take too long, and a URL's host is found anyway.
            let is_skipped = matches!(kind, TokenKind::Package | TokenKind::Url) && !is_prompt;
            let mut is_incomplete = is_skipped || total.tokens >= MAX_TOKENS;
            // The part of `text` that `excerpts` ends with, before its line break.
            let mut kept = 0..0;
            let mut add = |token: &str, at: usize| {
                let Entry::Vacant(new) = index.condensed.entry(key(token, is_prompt)) else {
                    return true;
                };
                if total.tokens >= MAX_TOKENS {
                    return false;
                }
                total.tokens += 1;
                let is_kept =
                    |kept: &Range<usize>| kept.start <= at && at + token.len() <= kept.end;
                if !is_kept(&kept) && total.bytes + excerpts.len() < MAX_EXCERPT_BYTES {
                    kept = text.floor_char_boundary(at.saturating_sub(SURROUNDING_BYTES))
                        ..text.floor_char_boundary(at + token.len() + SURROUNDING_BYTES);
                    excerpts.extend([&text[kept.clone()], "\n"]);
                }
                let place =
                    kept.contains(&at).then(|| (excerpts.len() - 1 - (kept.end - at)) as u32);
                new.insert((self.condensed.len() as u32, place));
                true
            };
            if !is_incomplete {
                kind.find(&text, |token, at| {
                    is_incomplete |= !add(token, at);
                });
            }
            if is_incomplete {
                index.leave_out(passage.place.calls);
            }
        }
        drop(text);
        if total.tokens > tokens_before {
            total.tokens += TOKENS_PER_PASSAGE;
            total.bytes += excerpts.len() + passage.call_bytes();
            passage.text = excerpts.into();
            passage.kind = match passage.kind {
                PassageKind::Output(..) if total.bytes >= MAX_EXCERPT_BYTES => {
                    PassageKind::BareOutput
                }
                PassageKind::Call(_) => PassageKind::Request,
                kind => kind,
            };
            self.condensed.push(passage);
        }
    }

    /// Indexes the whole passages that came before so many calls had been made.
    pub fn index(&mut self, kind: TokenKind, calls: u64) {
        let index = &mut self.indexes[kind as usize];
        while let Some(passage) = self.whole.get(index.done).filter(|it| it.place.calls < calls) {
            let is_prompt = passage.is_prompt();
            kind.find(&passage.searched(), |token, at| {
                if index.whole.len() >= MAX_TOKENS {
                    index.leave_out(passage.place.calls);
                } else if is_needed(kind, token, is_prompt) {
                    index
                        .whole
                        .entry(key(token, is_prompt))
                        .or_insert((index.done as u32, at as u32));
                }
            });
            index.done += 1;
        }
    }

    /// Among the prompts, or among all other passages.
    pub fn first(&self, kind: TokenKind, token: &str, is_prompt: bool) -> Option<Sighting> {
        let (Index { whole, condensed, .. }, key) =
            (&self.indexes[kind as usize], key(token, is_prompt));
        let in_whole =
            whole.get(&key).map(|&(passage, at)| (&self.whole[passage as usize], Some(at)));
        let in_condensed =
            condensed.get(&key).map(|&(passage, at)| (&self.condensed[passage as usize], at));
        let (passage, at) =
            in_whole.into_iter().chain(in_condensed).min_by_key(|(it, _)| it.number)?;
        Some(Sighting { passage: passage.clone(), at: at.map(|at| at as usize) })
    }

    pub fn has_condensed(&self) -> bool {
        !self.condensed.is_empty()
    }

    pub fn gap(&self, kind: TokenKind, calls: u64) -> Gap {
        let unindexed = self.indexes[kind as usize].incomplete_from.map(|from| (Gap::Output, from));
        let all = self.gaps.iter().map(|(&gap, &from)| (gap, from)).chain(unindexed);
        all.filter(|&(_, from)| from < calls).map(|(gap, _)| gap).max().unwrap_or_default()
    }
}

impl Index {
    fn leave_out(&mut self, calls: u64) {
        self.incomplete_from = Some(self.incomplete_from.map_or(calls, |from| from.min(calls)));
    }
}

/// A host that stands without a path is looked for only in prompts.
fn is_needed(kind: TokenKind, token: &str, is_prompt: bool) -> bool {
    is_prompt || kind != TokenKind::Url || !token.ends_with('/')
}

fn key(token: &str, is_prompt: bool) -> u64 {
    xxh3_64_with_seed(token.as_bytes(), is_prompt.into())
}
