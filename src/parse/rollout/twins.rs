//! Messages and searches, which are written twice: one row for each pair, and for each that is alone.

use std::collections::VecDeque;
use std::ops::Range;

use super::record::{Message, Side};
use super::reorder::{Kind, Seq, Wait};
use super::{RolloutParser, import};
use crate::model::{Detail, Event, Fingerprint, Text};
use crate::parse::draft::Draft;
use crate::parse::item::{Item, ToolUse};
use crate::parse::message::UserMessage;

/// A twin is never this many messages away, and a file without twins must not fill memory.
const MAX_UNPAIRED: usize = 256;

/// The records whose other half has not come.
#[derive(Default)]
pub struct Unpaired(VecDeque<Half>);

struct Half {
    fingerprint: Fingerprint,
    side: Side,
    event: Event,
    rows: Range<Seq>,
}

impl Unpaired {
    fn add(&mut self, fingerprint: Fingerprint, side: Side, event: Event, rows: Range<Seq>) {
        if self.0.len() == MAX_UNPAIRED {
            self.0.pop_front();
        }
        self.0.push_back(Half { fingerprint, side, event, rows });
    }

    /// The nearest other half for a record on `side`.
    fn take(&mut self, fingerprint: Fingerprint, side: Side) -> Option<Half> {
        let found =
            self.0.iter().rposition(|half| half.fingerprint == fingerprint && half.side != side)?;
        self.0.remove(found)
    }

    /// A turn can start between a prompt and its twin, and end between a `!` command and its own.
    pub fn turn_boundary(&mut self, starts: bool) {
        self.0.retain(|half| {
            half.event == Event::UserCommand || starts && half.event == Event::Prompt
        });
    }
}

impl RolloutParser {
    pub(super) fn model_message(
        &mut self,
        side: Side,
        Message { event, text, mut fingerprints }: Message,
    ) {
        self.output_seen();
        if event == Event::Reply {
            self.turn.last_reply = fingerprints.first().copied();
        }
        let keys = if side == Side::Twin { fingerprints.len().min(1) } else { fingerprints.len() };
        let (mut paired, mut stands) = (false, false);
        for &fingerprint in &fingerprints[..keys] {
            let Some(other) = self.unpaired.take(fingerprint, side) else { continue };
            paired = true;
            // Some providers' raw reasoning is kept only in the twin.
            let fuller = |entry: &mut super::Entry| {
                event == Event::Reasoning && entry.row.text.size() > text.size()
            };
            stands |= side == Side::Twin
                || self.buffer.get(other.rows.start).is_some_and(fuller)
                || !self.withdraw(other.rows);
        }
        if stands {
            return;
        }
        let wait = if side == Side::Twin { Wait::TurnEnd } else { Wait::Nothing };
        let start = self.buffer.next_seq();
        if event == Event::Reply && self.is_importing() {
            for draft in import::split(&text, &mut self.turn.imported_calls, side == Side::Primary)
            {
                self.push(draft, Kind::Row, wait);
            }
        } else {
            // A thought in several parts has no fingerprint of the whole.
            let whole =
                fingerprints.first().filter(|_| event == Event::Reply || fingerprints.len() == 1);
            let detail = whole.copied().map_or(Detail::None, Detail::Message);
            self.push(Draft { event, text, detail }, Kind::Message(fingerprints.clone()), wait);
        }
        fingerprints.truncate(if paired { 0 } else { keys });
        for fingerprint in fingerprints {
            self.unpaired.add(fingerprint, side, event, start..self.buffer.next_seq());
        }
    }

    pub(super) fn user(&mut self, side: Side, mut message: UserMessage) {
        self.input_seen();
        if side == Side::Primary && self.has_events {
            message.demote();
        }
        let event = if message.prompt().is_some() { Event::Prompt } else { Event::Context };
        if event == Event::Prompt {
            self.calls.end_round();
        }
        let other = self.unpaired.take(message.fingerprint, side);
        // A migration to the paginated format can write a second twin.
        let twinned = self.turn.twinned_prompt.take();
        if other.is_some() {
            self.turn.twinned_prompt = Some(message.fingerprint);
        } else if side == Side::Twin && twinned == Some(message.fingerprint) {
            return;
        }
        let resembles = |typed: &Text| {
            let words = message.prompt().map(|prompt| prompt.words().trim_start().trim_end());
            words.is_some_and(|words| typed.contains(words))
        };
        let last_prompt = self.turn.last_prompt.take();
        match (side, &other) {
            // The twin shows that it was submitted, whatever it looks like.
            (Side::Twin, Some(other)) if other.event != event => {
                _ = self.withdraw(other.rows.clone())
            }
            (Side::Twin, Some(_)) => return,
            (Side::Twin, None) if last_prompt.as_ref().is_some_and(resembles) => return,
            (Side::Primary, Some(other)) if other.event != event => return,
            (Side::Primary, Some(other)) if !self.withdraw(other.rows.clone()) => return,
            _ => {}
        }
        if side == Side::Primary && other.is_none() {
            self.turn.last_prompt = message.prompt().map(|prompt| prompt.text.clone());
        }
        let start = self.buffer.next_seq();
        let mut drafts = message.drafts.into_iter();
        while let Some(draft) = drafts.next() {
            if draft.event == Event::UserCommand {
                self.user_command(
                    Side::Primary,
                    std::iter::once(draft).chain(drafts.next()).collect(),
                );
            } else {
                self.note_bare_cwd(&draft);
                self.push(draft, Kind::Row, Wait::Output);
            }
        }
        if other.is_none() {
            self.unpaired.add(message.fingerprint, side, event, start..self.buffer.next_seq());
        }
    }

    /// The twin of the person's own command has the id and the whole output, so it stands.
    pub(super) fn user_command(&mut self, side: Side, drafts: Vec<Draft>) {
        let Some(Detail::Call(call)) = drafts.first().map(|draft| &draft.detail) else { return };
        let fingerprint =
            Fingerprint::words(Event::UserCommand, &call.line().cloned().unwrap_or_default());
        self.pair(fingerprint, side, Event::UserCommand, Side::Twin, drafts);
    }

    pub(super) fn search(&mut self, side: Side, mut search: ToolUse) {
        self.output_seen();
        let fingerprint = Fingerprint::words(Event::Web, &search.arguments);
        let twin = self
            .unpaired
            .0
            .iter()
            .rfind(|half| half.fingerprint == fingerprint && half.side != side);
        let twin = twin.and_then(|twin| self.buffer.get(twin.rows.start));
        // In some releases only the twin has an id.
        search.call.id = search.call.id.or_else(|| twin?.row.tool_use_id().cloned());
        self.pair(
            fingerprint,
            side,
            Event::Web,
            Side::Primary,
            Item::Tool(Box::new(search)).into_drafts().into_vec(),
        );
    }

    /// Gives `drafts` unless their other half stands already.
    fn pair(
        &mut self,
        fingerprint: Fingerprint,
        side: Side,
        event: Event,
        better: Side,
        drafts: Vec<Draft>,
    ) {
        let other = self.unpaired.take(fingerprint, side);
        if other.as_ref().is_some_and(|other| side != better || !self.withdraw(other.rows.clone()))
        {
            return;
        }
        let start = self.buffer.next_seq();
        for draft in drafts {
            self.push(draft, Kind::Row, if side == better { Wait::Nothing } else { Wait::TurnEnd });
        }
        if other.is_none() {
            self.unpaired.add(fingerprint, side, event, start..self.buffer.next_seq());
        }
    }

    /// Takes rows back, unless they have gone out.
    fn withdraw(&mut self, rows: Range<Seq>) -> bool {
        let held = rows.is_empty() || self.buffer.get(rows.start).is_some();
        if held {
            rows.for_each(|seq| _ = self.buffer.withdraw(seq));
        }
        held
    }
}
