//! Verdicts on the events of a fragment of a transcript.
//!
//! A whole source has each of the index's events once, so an equal event anywhere is a copy. A
//! fragment can have the second "yes" of a session while the index has only the first.

use super::{EventIndex, Field, Near, Verdict};
use crate::discover::raw::Standing;
use crate::model::{Event, EventKey, TurnType};

/// Two records of one event are dated this close together.
const SAME_MOMENT_MILLIS: u64 = 3000;
const NEAR: [Near; 3] = [Near::Turn, Near::Second, Near::Anywhere];

impl EventIndex {
    /// Only the first `others` events are of other files, and so can be another version of `key`.
    pub fn verdict_in_fragment(
        &mut self,
        key: &EventKey,
        has_unique_id: bool,
        standing: Standing,
        others: usize,
    ) -> Verdict {
        let is_near =
            |other: &EventKey| may_be_one_event(key, other, standing == Standing::Original);
        let is_same = |_, other: &EventKey| {
            is_near(other) && key.agrees_with(other) && !key.has_other_id_than(other)
        };
        let is_start =
            |at, other: &EventKey| (key.is_partial || other.is_partial) && is_same(at, other);
        // The items of a database or a notification word these in their own way.
        let is_reworded = |_, other: &EventKey| {
            use Event::{AgentMessage, Compaction, Context, Turn, UnknownRecord};
            matches!(other.event, AgentMessage | Compaction | Context | Turn | UnknownRecord)
                && other.is_recovered
                && key.boundary == other.boundary
                && key.may_share_turn(other)
                && is_near(other)
        };
        let fields = [Field::Id, Field::ItemForm, Field::SentForm, Field::Content];
        let agrees = |_, other: &EventKey| has_unique_id && key.agrees_with(other);
        let copy = self
            .claim(key, Field::Id, &[Near::Anywhere], agrees)
            .or_else(|| fields.into_iter().find_map(|field| self.claim(key, field, &NEAR, is_same)))
            .or_else(|| self.claim(key, Field::Kind, &NEAR, is_start))
            .or_else(|| self.claim(key, Field::Kind, &NEAR, is_reworded));
        // A subagent's copy has other words for the result of the call that started it.
        let is_copied = |_, other: &EventKey| {
            standing == Standing::Copy && key.kind == TurnType::ToolResult && is_near(other)
        };
        if copy.or_else(|| self.claim(key, Field::Id, &NEAR, is_copied)).is_some() {
            return Verdict::Duplicate;
        }
        let is_same_line = |at, other: &EventKey| {
            at < others && key.millis().is_some() && key.millis() == other.millis()
        };
        let has_its_id =
            |at, other: &EventKey| is_same_line(at, other) || other.is_recovered && is_near(other);
        let is_in_its_place = |at, other: &EventKey| {
            is_same_line(at, other)
                && key.is_conversation()
                && !other.is_recovered
                && !key.has_other_id_than(other)
        };
        let version = (!key.is_partial).then(|| {
            self.claim(key, Field::Id, &NEAR, has_its_id)
                .or_else(|| self.claim(key, Field::Kind, &[Near::Second], is_in_its_place))
        });
        version.flatten().map_or(Verdict::New, |at| Verdict::Conflict(Box::new(self.keys[at])))
    }
}

/// Whether their turns and their times allow it. Unless `key` `has_own_time`, its time can be that of
/// a copy.
fn may_be_one_event(key: &EventKey, other: &EventKey, has_own_time: bool) -> bool {
    let times = key.millis().zip(other.millis());
    let is_same_moment = times.is_none_or(|(own, other)| own.abs_diff(other) <= SAME_MOMENT_MILLIS);
    let has_same_id = key.id.is_some() && key.id == other.id;
    match key.turn.zip(other.turn) {
        // Many events of one turn start alike.
        Some((own, other_turn)) if own == other_turn => {
            is_same_moment || has_same_id || !has_own_time || !key.is_partial && !other.is_partial
        }
        // A log can name turns otherwise.
        Some(_) => other.is_recovered && is_same_moment && times.is_some(),
        None => is_same_moment || has_same_id && (other.is_recovered || !has_own_time),
    }
}

/// Some providers number their calls, and so use each id again. The others' ids are random.
pub fn is_unique_id(id: &str) -> bool {
    let mut words = id.split(|letter: char| !letter.is_ascii_alphanumeric());
    words.any(|word| word.len() >= 12 && word.bytes().any(|byte| byte.is_ascii_digit()))
}
