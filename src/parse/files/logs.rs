//! The two plain-text logs that hold an event. Their other lines are diagnostics.

use super::scope;
use crate::model::{
    Decider, Decision, Detail, Event, Name, Origin, Row, TimeSource, Timestamp, Verdict,
};

/// From a project's `error.log`. The terminal UI notes the same task again as `new-task:`.
pub fn cloud_task(line: &str, origin: Origin, project: Option<Name>) -> Option<Row> {
    let (at, message) = stamped(line)?;
    let task = message.strip_prefix("new_task: created ")?;
    let text = format!("session synced: cloud task created {task} (from error.log)");
    let row = Row::in_scope(Event::Sync, text.into(), origin, scope(None, project));
    Some(row.dated(Timestamp::parse(at), TimeSource::Record))
}

/// From the desktop app's log, the only place that holds a grant for the rest of a session.
pub fn session_grant(line: &str, origin: Origin) -> Option<Row> {
    let (at, mut message) = stamped(line)?;
    // The log also quotes prompts, so the words count only right after the level.
    if message.starts_with("[BACKEND_") {
        message = stamped(message)?.1;
    }
    let grant = message.strip_prefix("[ApprovalManager] Granted session approval for ")?;
    let text = format!("permission decision: approved_for_session {grant} (from the app's log)");
    let decision = Decision::new(Verdict::Remembered, Some(Decider::User), None);
    let row = Row::new(Event::PermissionDecision, text, origin);
    Some(
        row.dated(Timestamp::parse(at), TimeSource::Record).with(Detail::Decision(decision.into())),
    )
}

/// The two parts of `[stamp] message`.
fn stamped(line: &str) -> Option<(&str, &str)> {
    line.trim().strip_prefix('[')?.split_once("] ")
}
