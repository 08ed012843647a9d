//! Which typed lines a turn answers to.

use std::ops::RangeInclusive;

use crate::model::{Boundary, Event, EventKey, TurnType};

/// A prompt is typed up to this long before its turn begins.
pub const TYPED_EARLY_MILLIS: i64 = 3000;
/// The history's times are cut to the second.
const SECOND_MILLIS: i64 = 1000;

/// When a prompt must have been typed for each turn among `keys` that has none, in milliseconds.
/// A typed line from any other time got no answer, and so was never sent.
pub fn unprompted(keys: &[EventKey]) -> Vec<RangeInclusive<i64>> {
    // Without boundaries in the transcript, any reply may have ended a turn.
    let has_boundaries = keys.iter().any(|key| key.boundary.is_some());
    let mut spans = Vec::new();
    let mut awaited_since = Some(i64::MIN);
    let (mut follows_prompt, mut has_started) = (false, false);
    for key in keys {
        let Some(at) = key.millis() else { continue };
        let is_prompt = key.kind == TurnType::User || key.event == Event::UserCommand;
        let is_by_model = !is_prompt
            && matches!(key.kind, TurnType::Assistant | TurnType::Thinking | TurnType::ToolUse);
        let ends_turn = key.boundary == Some(Boundary::End);
        if is_by_model || ends_turn && has_started {
            spans.extend(awaited_since.take().map(|since| since..=at));
        }
        if is_prompt {
            awaited_since = None;
        } else if key.boundary == Some(Boundary::Start) && !follows_prompt {
            awaited_since = Some(at - TYPED_EARLY_MILLIS);
        } else if ends_turn || !has_boundaries && key.event == Event::Reply {
            awaited_since = Some(at - SECOND_MILLIS);
        }
        has_started = !ends_turn && (has_started || key.boundary.is_some());
        follows_prompt = is_prompt || follows_prompt && !is_by_model && !ends_turn;
    }
    spans
}
