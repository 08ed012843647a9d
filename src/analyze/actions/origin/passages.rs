//! What the model of each session in a family has been given and has written, searchable by token.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Source;
use crate::analyze::hidden;
use crate::analyze::tokens::TokenKind;
use crate::model::{
    Call, Detail, Event, EventId, Flag, Name, Requester, Row, Session, Text, Timestamp,
};

/// So much of a family's text is kept whole, and is indexed only if a call needs it. Later text is
/// indexed as it comes, and only the surroundings of its new tokens are kept.
const MAX_WHOLE_BYTES: usize = 16 << 20;
/// A larger text is treated like later text.
const MAX_PASSAGE_BYTES: usize = 1 << 20;
const MAX_EXCERPT_BYTES: usize = 8 << 20;
/// How much is kept on each side of a token's start.
const SURROUNDING_BYTES: usize = 160;
/// For each index of a session's whole text, and for all of a family's later text.
const MAX_TOKENS: usize = 400_000;
/// What a passage counts for besides its text.
const PASSAGE_BYTES: usize = 256;
/// How far back a result's call is looked for.
const MAX_CALLS_BACK: usize = 256;
const MAX_ANCESTORS: usize = 64;

#[derive(Default)]
pub struct Passages {
    sessions: HashMap<Option<Name>, SessionText>,
    pub whole_bytes: usize,
    excerpt_bytes: usize,
    later_tokens: usize,
    count: u64,
}

/// The text of one row.
#[derive(Clone, Debug)]
pub struct Passage {
    /// `None` if a person or the model can have written it.
    pub source: Option<Source>,
    pub event_id: Option<EventId>,
    pub text: Text,
    /// For a call and for its output.
    pub call: Option<Arc<Call>>,
    /// For an output, its call's.
    pub arguments: Option<Text>,
    place: Place,
    /// Counts the family's passages as they were read.
    number: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// How many of the account's calls came before it.
    pub calls: u64,
    pub at: Option<Timestamp>,
}

/// What of the model's input the evidence lacks, from the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Gap {
    #[default]
    None,
    Output,
    Prompts,
}

/// The first passages that hold a token.
#[derive(Clone, Debug, Default)]
pub struct Found {
    pub prompt: Option<Passage>,
    pub other: Option<Passage>,
    pub gap: Gap,
}

#[derive(Default)]
struct SessionText {
    ancestor: Option<Name>,
    is_subagent: bool,
    /// A fork knows nothing of what its ancestor did after this.
    forked_at: Option<Timestamp>,
    /// The calls before its first prompt.
    first_prompt: Option<u64>,
    whole: Vec<Passage>,
    later: Vec<Passage>,
    /// By [`TokenKind`].
    indexes: [Index; 3],
    /// The calls before the first gap of each kind.
    gaps: HashMap<Gap, u64>,
}

#[derive(Default)]
struct Index {
    /// The first passage with each [`key`].
    whole: HashMap<u64, u32>,
    later: HashMap<u64, u32>,
    /// How many whole passages have been indexed.
    done: usize,
    /// The calls before the first passage that has tokens left out.
    incomplete_from: Option<u64>,
}

impl Passages {
    pub fn session(&mut self, header: &Session) {
        let Some(ancestor) = header.ancestor() else { return };
        let session = self.sessions.entry(Some(header.id.clone())).or_default();
        session.ancestor = Some(ancestor.clone());
        session.is_subagent |= header.parent.is_some();
        if header.parent.is_none() {
            session.forked_at = session.forked_at.or(header.started);
        }
    }

    /// `has_transcript` if the session's transcript has been read, now or earlier.
    pub fn row(&mut self, row: &Row, calls: u64, has_transcript: bool) {
        let session = self.sessions.entry(row.scope.session_id.clone()).or_default();
        let gap = match (row.recovered_from, row.event) {
            (Some(_), _) if has_transcript && session.first_prompt.is_none() => Gap::Prompts,
            (Some(_), _) | (_, Event::Damage) => Gap::Output,
            _ if row.flags.contains(Flag::Partial) => Gap::Output,
            _ => Gap::None,
        };
        if gap != Gap::None {
            session.gaps.entry(gap).or_insert(calls);
        }
        let Some(source) = source_of(row, session.is_subagent) else { return };
        if source == Some(Source::Prompt) {
            session.first_prompt.get_or_insert(calls);
        }
        self.count += 1;
        let call = row.call().cloned();
        let mut passage = Passage {
            source,
            event_id: row.event_id,
            text: row.words().clone(),
            arguments: row.status().and(call.as_ref()).and_then(|it| session.arguments_of(it)),
            call,
            place: Place { calls, at: row.timestamp() },
            number: self.count,
        };
        if self.whole_bytes < MAX_WHOLE_BYTES && passage.text.size() <= MAX_PASSAGE_BYTES {
            self.whole_bytes += PASSAGE_BYTES + passage.text.size();
            return session.whole.push(passage);
        }
        let (text, mut excerpts) = (hidden::revealed(passage.text.decode()), String::new());
        let tokens_before = self.later_tokens;
        for (kind, index) in TokenKind::ALL.into_iter().zip(&mut session.indexes) {
            // Any word can be a package's name, and indexing them all would take too long.
            let is_skipped = kind == TokenKind::Package && source != Some(Source::Prompt);
            if is_skipped || self.later_tokens >= MAX_TOKENS {
                index.incomplete_from.get_or_insert(calls);
                continue;
            }
            let mut kept_to = 0;
            kind.find(&text, |token, at| {
                if self.later_tokens >= MAX_TOKENS {
                    index.incomplete_from.get_or_insert(calls);
                } else if let Entry::Vacant(new) =
                    index.later.entry(key(token, passage.is_prompt()))
                {
                    new.insert(session.later.len() as u32);
                    self.later_tokens += 1;
                    let has_room = self.excerpt_bytes + excerpts.len() < MAX_EXCERPT_BYTES;
                    if has_room && at + token.len() > kept_to {
                        let start = text.floor_char_boundary(at.saturating_sub(SURROUNDING_BYTES));
                        kept_to = text.floor_char_boundary(at + token.len() + SURROUNDING_BYTES);
                        excerpts.extend([&text[start..kept_to], "\n"]);
                    }
                }
            });
        }
        if self.later_tokens > tokens_before {
            self.excerpt_bytes += excerpts.len();
            drop(text);
            passage.text = excerpts.into();
            // These can be as large as a text.
            self.excerpt_bytes += passage.call_bytes();
            if self.excerpt_bytes >= MAX_EXCERPT_BYTES {
                passage.call = None;
                passage.arguments = None;
            }
            self.later_tokens += PASSAGE_BYTES / 16;
            session.later.push(passage);
        }
    }

    /// Searches a session and its ancestors up to a call. `of_prompts` count only in a prompt.
    pub fn find(
        &mut self,
        session: &Option<Name>,
        mut before: Place,
        kind: TokenKind,
        (tokens, of_prompts): (&[String], &[String]),
    ) -> Found {
        let (mut id, mut found) = (session.clone(), Found::default());
        let mut latest = None;
        for _ in 0..MAX_ANCESTORS {
            let Some(session) = self.sessions.get_mut(&id) else { break };
            let is_earlier = |it: &Passage| {
                it.place.calls < before.calls
                    && latest.zip(it.place.at).is_none_or(|(latest, at)| at <= latest)
            };
            session.index(kind, before.calls);
            let first = |tokens: &mut dyn Iterator<Item = &String>, is_prompt| {
                let all = tokens.filter_map(|token| session.first(kind, key(token, is_prompt)));
                all.filter(|it| is_earlier(it)).min_by_key(|it| it.number).cloned()
            };
            let prompt = first(&mut tokens.iter().chain(of_prompts), true);
            found.prompt = earlier(prompt, found.prompt);
            found.other = earlier(first(&mut tokens.iter(), false), found.other);
            found.gap = found.gap.max(session.gap(kind, before.calls));
            let Some(ancestor) = &session.ancestor else {
                // A subagent's task, or a recovered call, can go back to a prompt that is lost.
                let has_prompt = session.first_prompt.is_some_and(|calls| calls < before.calls);
                let lacks_prompt = !has_prompt && (latest.is_some() || found.gap > Gap::None);
                found.gap = found.gap.max(if lacks_prompt { Gap::Prompts } else { Gap::None });
                return found;
            };
            before.at = [before.at, session.forked_at].into_iter().flatten().min();
            (id, latest) = (Some(ancestor.clone()), before.at);
        }
        Found { gap: Gap::Prompts, ..found }
    }
}

impl SessionText {
    fn arguments_of(&self, call: &Call) -> Option<Text> {
        let mut latest = self.whole.iter().rev().take(MAX_CALLS_BACK);
        let is_its = |it: &&Passage| it.call.as_ref().is_some_and(|it| it.number == call.number);
        let passage = latest.find(is_its)?;
        Some(passage.arguments.as_ref().unwrap_or(&passage.text).clone())
    }

    fn index(&mut self, kind: TokenKind, calls: u64) {
        let index = &mut self.indexes[kind as usize];
        while let Some(passage) = self.whole.get(index.done).filter(|it| it.place.calls < calls) {
            kind.find(&hidden::revealed(passage.text.decode()), |token, _| {
                if index.whole.len() < MAX_TOKENS {
                    index.whole.entry(key(token, passage.is_prompt())).or_insert(index.done as u32);
                } else {
                    let from = index.incomplete_from.get_or_insert(passage.place.calls);
                    *from = passage.place.calls.min(*from);
                }
            });
            index.done += 1;
        }
    }

    fn first(&self, kind: TokenKind, key: u64) -> Option<&Passage> {
        let Index { whole, later, .. } = &self.indexes[kind as usize];
        let in_whole = whole.get(&key).and_then(|&at| self.whole.get(at as usize));
        let in_later = later.get(&key).and_then(|&at| self.later.get(at as usize));
        in_whole.into_iter().chain(in_later).min_by_key(|passage| passage.number)
    }

    fn gap(&self, kind: TokenKind, calls: u64) -> Gap {
        let unindexed = self.indexes[kind as usize].incomplete_from.map(|from| (Gap::Output, from));
        let all = self.gaps.iter().map(|(&gap, &from)| (gap, from)).chain(unindexed);
        all.filter(|&(_, from)| from < calls).map(|(gap, _)| gap).max().unwrap_or_default()
    }
}

impl Passage {
    fn is_prompt(&self) -> bool {
        self.source == Some(Source::Prompt)
    }

    fn call_bytes(&self) -> usize {
        let command = self.call.as_ref().and_then(|call| call.command.as_ref());
        command.into_iter().chain(&self.arguments).map(Text::size).sum()
    }
}

/// `None` for a row that shows the model nothing new. The model's own calls count, because an
/// output can repeat what they say.
fn source_of(row: &Row, is_subagent: bool) -> Option<Option<Source>> {
    Some(Some(match (row.event, &row.detail) {
        (_, Detail::Result(..)) | (Event::AgentMessage, _) => Source::ToolOutput,
        (Event::Prompt, _) if is_subagent => return Some(None),
        (Event::Goal, _) => return Some(None),
        (Event::Prompt | Event::UserCommand, _) => Source::Prompt,
        (_, Detail::Machine(message)) if message.by == Some(Requester::User) => Source::Prompt,
        (_, Detail::Call(_)) | (Event::SubagentTask, _) => Source::Model,
        (_, Detail::SavedPrefixes(_)) => return None,
        (Event::Context, _) => Source::Instructions,
        _ => return None,
    }))
}

fn key(token: &str, is_prompt: bool) -> u64 {
    xxh3_64_with_seed(token.as_bytes(), is_prompt.into())
}

/// Without times, an ancestor's passage is taken to be the earlier.
fn earlier(of_ancestor: Option<Passage>, own: Option<Passage>) -> Option<Passage> {
    match (of_ancestor, own) {
        (Some(one), Some(own)) if own.place.at.is_some() && own.place.at < one.place.at => {
            Some(own)
        }
        (of_ancestor, own) => of_ancestor.or(own),
    }
}
