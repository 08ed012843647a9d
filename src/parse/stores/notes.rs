//! Records that each stand alone: goals, queued prompts, memories, enrollments, reviews, names.

use super::{Found, in_session, millis, partial_if, secs};
use crate::model::{Event, Row, Scope, Text, Timestamp};
use crate::parse::draft::Draft;
use crate::parse::{content, review};
use crate::read::json::{self, Tape};
use crate::read::sqlite::{Record, Value};

pub fn name(name: Text) -> Draft {
    Draft::quoting(Event::ThreadName, "thread name: ", name)
}

pub fn goal(record: &Record, found: &Found) -> Option<Row> {
    let prefix = format!("thread goal: status={} turn=- objective: ", shown(record, "status"));
    let draft = Draft::quoting(Event::Goal, &prefix, (*record.get("objective").str()?).into());
    let at = millis(record, "updated_at_ms").or_else(|| millis(record, "created_at_ms"));
    let row = found.native(draft, &in_session(record.get("thread_id").name()), at);
    Some(partial_if(record.is_cut("objective"), row))
}

/// Input that was waiting for its turn.
pub fn queued(record: &Record, found: &Found) -> Option<Row> {
    let (mut tape, scope) = (Tape::default(), in_session(record.get("thread_id").name()));
    let is_cut = record.is_cut("payload_json");
    let text = record.get("payload_json").str().unwrap_or_default();
    let text = if is_cut { json::close(&text)?.into() } else { text };
    let words = match tape.parse(&text) {
        Ok(payload) => content::text(payload.get("UserInput").get("content").or(payload)),
        Err(cause) => return Some(found.unparseable(cause, &text, &scope)),
    };
    let draft = Draft::quoting(Event::Queued, "queued prompt: ", words);
    Some(partial_if(is_cut, found.native(draft, &scope, millis(record, "created_at_ms"))))
}

pub fn memory(record: &Record, found: &Found) -> Option<Row> {
    let (thread, summary) =
        (record.get("thread_id").name()?, record.get("rollout_summary").name()?);
    let prefix =
        format!("memory summary: thread {thread} (from {}, generated_at): ", found.store_name());
    let draft = Draft::quoting(Event::Memory, &prefix, summary.trim().into());
    let row = found.native(draft, &in_session(Some(thread)), secs(record, "generated_at"));
    Some(partial_if(record.is_cut("rollout_summary"), row))
}

/// The machine was enrolled to be driven from elsewhere. The record stays when that is disabled.
pub fn enrollment(record: &Record, found: &Found) -> Row {
    let fields = [
        ("enabled", "remote_control_enabled"),
        ("server", "server_id"),
        ("environment", "environment_id"),
        ("host", "server_name"),
        ("client", "app_server_client_name"),
        ("account", "account_id"),
    ];
    let fields = fields.map(|(label, column)| format!("{label}={}", shown(record, column)));
    let draft = Draft::new(Event::RemoteControl, format!("remote control: {}", fields.join(" ")));
    found.native(draft, &in_session(None), secs(record, "updated_at"))
}

/// An automatic review that did not allow its call.
pub fn review(record: &Record, found: &Found) -> Option<Row> {
    let (mut tape, is_cut) = (Tape::default(), record.is_cut("record"));
    let thread = record.get("thread_id").name();
    let text = record.get("record").str().unwrap_or_default();
    let text = if is_cut { json::close(&text)?.into() } else { text };
    let feedback = match tape.parse(&text) {
        Ok(feedback) => feedback,
        Err(cause) => return Some(found.unparseable(cause, &text, &in_session(thread))),
    };
    let scope = Scope {
        session_id: feedback.get("reviewed_thread_id").name().or(thread),
        turn_id: feedback.get("reviewed_turn_id").name(),
        ..Scope::default()
    };
    let at = Timestamp::from_uuid(&record.get("id").str()?);
    Some(partial_if(is_cut, found.native(review::from_feedback(feedback), &scope.into(), at)))
}

fn shown(record: &Record, column: &str) -> String {
    match record.whole(column) {
        Value::Int(number) => number.to_string(),
        value => value.name().as_deref().unwrap_or("-").to_owned(),
    }
}
