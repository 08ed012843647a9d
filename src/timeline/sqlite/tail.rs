//! What happened in a session after the end of a transcript that looks intact.

use crate::model::{Event, Row, TimeSource, Timestamp, TurnType};

/// A prompt is typed and logged before the lines that begin its turn.
const SUBMITTED_EARLY_MILLIS: i64 = 3000;
/// A call is logged after its line is written.
const LOGGED_LATE_MILLIS: i64 = 1000;

#[derive(Clone, Copy)]
pub struct Tail {
    end: i64,
}

impl Tail {
    pub fn after(end: Timestamp) -> Self {
        Self { end: end.millis() }
    }

    pub fn may_hold(self, at: Option<Timestamp>) -> bool {
        at.is_some_and(|at| at.millis() >= self.end - SUBMITTED_EARLY_MILLIS)
    }

    /// Whether a row of the log shows that the session went on.
    pub fn is_shown_by(self, row: &Row) -> bool {
        // A request repeats what happened before it.
        if row.time.is_some_and(|time| time.source == TimeSource::Copy) {
            return false;
        }
        // Only a command's text tells it from the call in the transcript's last line.
        let is_vague = row.turn_type() == TurnType::ToolUse && row.event != Event::Command;
        let from = self.end + if is_vague { LOGGED_LATE_MILLIS } else { 0 };
        row.timestamp().is_some_and(|at| at.millis() > from)
    }

    /// Whether a row belongs to it, once it is known to exist.
    pub fn holds(self, row: &Row) -> bool {
        let is_typed = matches!(row.event, Event::Prompt | Event::UserCommand);
        let is_copy = row.time.is_some_and(|time| time.source == TimeSource::Copy);
        self.is_shown_by(row) || (is_typed || is_copy) && self.may_hold(row.timestamp())
    }
}
