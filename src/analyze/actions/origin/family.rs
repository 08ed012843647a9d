//! What the model of each session in a family has been given and has written.

use std::sync::Arc;

use foldhash::HashMap;

use super::passage::{Gap, Passage, PassageKind, Place};
use super::session::{Condensed, SessionText, Sighting};
use crate::analyze::tokens::TokenKind;
use crate::model::{Call, EventId, Name, Row, Session, Text};

/// So much of a family's text is kept whole. Later text, and a larger passage, is condensed.
const MAX_WHOLE_BYTES: usize = 16 << 20;
const MAX_PASSAGE_BYTES: usize = 1 << 20;
/// What a passage counts for besides its text.
const PASSAGE_BYTES: usize = 256;
const MAX_ANCESTORS: usize = 64;

#[derive(Default)]
pub struct Family {
    sessions: HashMap<Option<Name>, SessionText>,
    pub whole_bytes: usize,
    condensed: Condensed,
    passages: u64,
}

/// The first passages that hold a token.
#[derive(Clone, Debug, Default)]
pub struct Found {
    pub prompt: Option<Sighting>,
    pub other: Option<Sighting>,
    pub gap: Gap,
}

/// What is known of a row beyond the row itself.
pub struct Circumstances<'a> {
    pub calls: u64,
    /// The session's transcript has been read, now or earlier.
    pub has_transcript: bool,
    /// The call that started the process which the row's call polls.
    pub starter: Option<&'a Arc<Call>>,
}

impl Family {
    pub fn session(&mut self, header: &Session) {
        let Some(ancestor) = header.ancestor() else { return };
        let session = self.sessions.entry(Some(header.id.clone())).or_default();
        session.ancestor = Some(ancestor.clone());
        session.is_subagent |= header.parent.is_some();
        if header.parent.is_none() {
            session.forked_at = session.forked_at.or(header.started);
        }
    }

    pub fn row(
        &mut self,
        row: &Row,
        Circumstances { calls, has_transcript, starter }: Circumstances,
    ) {
        let session = self.sessions.entry(row.scope.session_id.clone()).or_default();
        // The text of a transcript is gone by the time that the other stores are read.
        let is_after_transcript =
            row.recovered_from.is_some() && has_transcript && session.first_prompt.is_none();
        let gap = if is_after_transcript { Gap::Prompts } else { Gap::shown_by(row) };
        if gap != Gap::None {
            session.gaps.entry(gap).or_insert(calls);
        }
        for mut passage in Passage::all_of(row, session.is_subagent, calls) {
            if passage.is_prompt() {
                session.first_prompt.get_or_insert(calls);
            }
            if let PassageKind::Output(call, arguments) = &mut passage.kind {
                *call = starter.unwrap_or(call).clone();
                *arguments = call.command.is_none().then(|| session.arguments_of(call)).flatten();
            }
            self.passages += 1;
            passage.number = self.passages;
            if self.whole_bytes < MAX_WHOLE_BYTES && passage.text.size() <= MAX_PASSAGE_BYTES {
                self.whole_bytes += PASSAGE_BYTES + passage.text.size();
                session.whole.push(passage);
            } else {
                session.add_condensed(passage, &mut self.condensed);
            }
        }
    }

    /// Searches a session and its ancestors, up to a call, for any of `tokens`.
    pub fn find(
        &mut self,
        session: &Option<Name>,
        mut before: Place,
        kind: TokenKind,
        tokens: &[String],
    ) -> Found {
        let (mut id, mut found) = (session.clone(), Found::default());
        let mut latest = None;
        for depth in 0..MAX_ANCESTORS {
            let Some(session) = self.sessions.get_mut(&id) else { break };
            let is_earlier = |Sighting { passage, .. }: &Sighting| {
                passage.place.calls < before.calls
                    && latest.zip(passage.place.at).is_none_or(|(latest, at)| at <= latest)
            };
            session.index(kind, before.calls);
            let first = |is_prompt| {
                let all = tokens.iter().filter_map(|token| session.first(kind, token, is_prompt));
                all.filter(is_earlier).min_by_key(|it| it.passage.number)
            };
            found.prompt = earlier(first(true), found.prompt);
            found.other = earlier(first(false), found.other);
            found.gap = found.gap.max(session.gap(kind, before.calls));
            let Some(ancestor) = &session.ancestor else {
                // A subagent's task, or a recovered call, can go back to a prompt that is lost.
                let has_prompt = session.first_prompt.is_some_and(|calls| calls < before.calls);
                if !has_prompt && (depth > 0 || found.gap > Gap::None) {
                    found.gap = Gap::Prompts;
                }
                return found;
            };
            before.at = [before.at, session.forked_at].into_iter().flatten().min();
            id = Some(ancestor.clone());
            latest = before.at;
        }
        Found { gap: Gap::Prompts, ..found }
    }

    /// For a call of a subagent: the session at the top, and its latest prompt before the call.
    pub fn prompt_above(
        &self,
        session: &Option<Name>,
        before: Place,
    ) -> Option<(Name, Text, Option<EventId>)> {
        let parent = |id: &Name| {
            self.sessions.get(&Some(id.clone())).filter(|it| it.is_subagent)?.ancestor.clone()
        };
        let top =
            std::iter::successors(session.clone(), parent).take(MAX_ANCESTORS).skip(1).last()?;
        let whole = &self.sessions.get(&Some(top.clone()))?.whole;
        // A prompt that is not among these can be the latest.
        if whole.last().is_some_and(|it| it.place.at < before.at)
            && self.sessions[&Some(top.clone())].has_condensed()
        {
            return None;
        }
        let earlier = &whole[..whole
            .partition_point(|it| it.place.calls < before.calls && it.place.at <= before.at)];
        let is_prompt = |it: &&Passage| it.is_prompt() && matches!(it.kind, PassageKind::Request);
        let prompt = earlier.iter().rfind(is_prompt)?;
        Some((top, prompt.text.clone(), prompt.event_id))
    }
}

/// Without times, an ancestor's passage is taken to be the earlier.
fn earlier(of_ancestor: Option<Sighting>, own: Option<Sighting>) -> Option<Sighting> {
    let time = |it: &Sighting| it.passage.place.at;
    match (of_ancestor, own) {
        (Some(one), Some(own)) if time(&own).is_some() && time(&own) < time(&one) => Some(own),
        (of_ancestor, own) => of_ancestor.or(own),
    }
}
