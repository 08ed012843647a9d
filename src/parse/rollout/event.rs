//! Events: what the user interface was told.

use std::fmt::Write;

use super::record::{Record, Side};
use super::settings::Settings;
use super::values::{time, tokens};
use crate::catalog::markers::MARKERS;
use crate::model::{Boundary, Event, Timestamp};
use crate::parse::draft::Draft;
use crate::parse::item::Item;
use crate::parse::{content, review};
use crate::read::json::Json;

/// `None` if the type, or its shape, is not known.
pub fn decode(event: Json) -> Option<Record> {
    let kind = event.get("type").word();
    let field = |key| shown(event.get(key));
    let note = |event, text: String| Record::Note(Draft::new(event, text));
    Some(match &*kind {
        "token_count" => {
            let info = event.get("info");
            let last = tokens(info.get("last_token_usage"));
            tokens(info.get("total_token_usage"))
                .map_or(Record::Bookkeeping, |total| Record::Tokens { total, last })
        }
        "item_completed" => {
            let item = Item::decode(event.get("item"));
            Record::of_item(Side::Twin, item, time(event.get("started_at_ms")))
        }
        "task_started" | "turn_started" => {
            let mut text = format!("task_started turn={}", field("turn_id"));
            if let Some(trigger) = event.get("turn_attribution").get("turn_trigger").str() {
                let _ = write!(text, "\nturn trigger: {trigger} turn={}", field("turn_id"));
            }
            Record::TurnStarted(text.into())
        }
        "task_complete" | "turn_complete" => {
            let mut text = format!(
                "task_complete turn={} duration_ms={}",
                field("turn_id"),
                field("duration_ms")
            );
            if let Some(error) = event.get("error").get("message").str() {
                let _ = write!(text, " error: {error}");
            }
            let last_reply = event.get("last_agent_message").text();
            Record::TurnEnded { summary: Draft::boundary(Boundary::End, text), last_reply }
        }
        "turn_aborted" => {
            let summary =
                Draft::boundary(Boundary::Abort, format!("turn aborted: {}", field("reason")));
            Record::TurnEnded { summary, last_reply: None }
        }
        "thread_settings_applied" => {
            Record::SettingsChange(Box::new(Settings::decode(event.get("thread_settings"))))
        }
        "thread_rolled_back" => {
            note(Event::Rollback, format!("rolled back {} turns", field("num_turns")))
        }
        "undo_completed" => note(
            Event::Rollback,
            format!("undo success={}: {}", field("success"), field("message")),
        ),
        "error" => note(Event::Turn, format!("error: {}", field("message"))),
        "thread_goal_updated" => {
            let goal = event.get("goal");
            let (status, turn) = (shown(goal.get("status")), field("turnId"));
            let prefix = format!("thread goal: status={status} turn={turn} objective: ");
            Record::Note(Draft::quoting(Event::Goal, &prefix, content::text(goal.get("objective"))))
        }
        "thread_name_updated" => {
            let name = content::text(event.get("thread_name"));
            Record::Note(Draft::quoting(Event::ThreadName, "thread name: ", name))
        }
        "guardian_assessment" if event.get("status").is("in_progress") => Record::Bookkeeping,
        "guardian_assessment" => Record::Note(review::assessment(event)),
        _ => match Item::from_event(&kind, event) {
            Some(item) => Record::of_item(Side::Twin, item, None),
            None => MARKERS.is_bookkeeping(&kind).then_some(Record::Bookkeeping)?,
        },
    })
}

/// The event's own note of when it happened.
pub fn created(event: Json) -> Option<Timestamp> {
    time(event.any(&["completed_at_ms", "completed_at", "started_at"]))
}

fn shown(value: Json) -> String {
    value.display().map_or_else(|| "-".to_owned(), |text| text.to_string())
}
