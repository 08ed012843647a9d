//! The copy of a thread's turns and items that the agent keeps for its user interface.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Found, Table, millis, partial_if, secs};
use crate::model::{Boundary, Detail, Event, Outcome, Row, Scope, Text, Timestamp};
use crate::parse::draft::Draft;
use crate::parse::item::Item;
use crate::parse::tool;
use crate::read::json::{self, Json, Tape};
use crate::read::sqlite::Record;

pub type Rows = SmallVec<[Row; 2]>;

pub fn ordinal(record: &Record) -> u64 {
    record.get("rollout_ordinal").int().unwrap_or(0).max(0) as u64
}

/// Without decoding it: the agent writes an item's type first.
pub fn may_be_prompt(record: &Record) -> bool {
    let kind = record.get("item_json").bytes().and_then(|json| json.strip_prefix(b"{\"type\":\""));
    kind.is_none_or(|kind| kind.starts_with(b"userMessage"))
}

/// Whether a migration made the item, and numbered it for want of an id.
pub fn is_migrated(record: &Record) -> bool {
    record.get("item_id").bytes().is_some_and(|id| id.starts_with(b"item-"))
}

/// The rows of a record of `thread_turns` or `thread_items`.
pub fn rows(
    table: Table,
    record: &Record,
    found: &Found,
    scope: &Arc<Scope>,
    tape: &mut Tape,
) -> Rows {
    if table == Table::Turns {
        turn(record, found, scope)
    } else {
        item(record, found, scope, tape)
    }
}

fn item(record: &Record, found: &Found, scope: &Arc<Scope>, tape: &mut Tape) -> Rows {
    let text = record.get("item_json").str().unwrap_or_default();
    let is_cut = record.is_cut("item_json");
    let closed = is_cut.then(|| json::close(&text)).flatten();
    let item = match tape.parse(closed.as_deref().unwrap_or(&text)) {
        Ok(item) if item.is_object() => item,
        Ok(_) => return Rows::from_iter([found.unparseable("not a JSON object", &text, scope)]),
        Err(_) if is_cut => return Rows::new(),
        // Damage to what was deleted anyway is no fault of the database.
        Err(_) if record.rowid.is_none() => {
            return Rows::from_iter([partial_if(
                true,
                found.recovered(remnant(&text), scope, None),
            )]);
        }
        Err(cause) => return Rows::from_iter([found.unparseable(cause, &text, scope)]),
    };
    let started = millis(record, "created_at_ms");
    let place = |draft: Draft| {
        let at = match &draft.detail {
            Detail::Result(_, status) => {
                let ran = status.duration_ms.and_then(|ran| i64::try_from(ran).ok());
                let ended = started.zip(ran).and_then(|(at, ran)| at.millis().checked_add(ran));
                millis(record, "completed_at_ms").or(ended.and_then(Timestamp::from_millis))
            }
            _ => None,
        };
        found.recovered(draft, scope, at.or(started))
    };
    if is_cut {
        return heads(item)
            .map(|(draft, is_partial)| partial_if(is_partial, place(draft)))
            .collect();
    }
    Item::decode(item).into_stored().into_drafts().into_iter().map(place).collect()
}

/// What the head of an item tells, and whether each part of that is cut short.
fn heads(item: Json) -> impl Iterator<Item = (Draft, bool)> {
    let command_is_whole = item.get("command").exists() && item.get("cwd").exists();
    let mut decoded = Item::decode(item);
    if let (Item::Tool(tool), Some(cut), false) =
        (&mut decoded, item.get("command").text(), command_is_whole)
    {
        // The cut leaves the wrapper's quote open.
        let closed = ["", "'", "\""]
            .map(|quote| tool::unquote(&Text::join(&[cut.clone(), quote.into()], "")));
        if let Some(command) = closed.into_iter().min_by_key(|it| it.command.size()) {
            tool.arguments = command.command.clone();
            tool::set_command(&mut tool.call, command);
        }
    }
    decoded.into_drafts().into_iter().filter_map(move |draft| match &draft.detail {
        _ if draft.event == Event::UnknownRecord => None,
        Detail::Result(_, status)
            if status.outcome == Outcome::Unknown && draft.text.is_empty() =>
        {
            None
        }
        Detail::Call(_) => Some((draft, !command_is_whole)),
        _ => Some((draft, true)),
    })
}

pub fn remnant(text: &str) -> Draft {
    Draft::quoting(Event::Remnant, "remnant: ", text.into())
}

/// The drafts of a whole item inside `text`, which has lost the record around it.
pub fn loose_item(text: &str) -> Option<SmallVec<[Draft; 1]>> {
    let (mut tape, json) = (Tape::default(), &text[text.find("{\"type\":\"")?..]);
    tape.scan(json).ok()?;
    let item = Some(tape.value(json)).filter(|item| item.get("id").exists())?;
    let drafts = Item::decode(item).into_drafts();
    drafts.iter().all(|draft| draft.event != Event::UnknownRecord).then_some(drafts)
}

/// Whether the JSON is whole and of the type that the column after it names.
pub(super) fn is_of_its_type(record: &Record) -> bool {
    let (mut tape, text) = (Tape::default(), record.get("item_json").str().unwrap_or_default());
    let stated = record.get("item_type").name();
    tape.parse(&text).is_ok_and(|item| stated.is_none_or(|stated| item.get("type").is(&stated)))
}

/// Its start, and its end if it has one.
fn turn(record: &Record, found: &Found, scope: &Arc<Scope>) -> Rows {
    let id = scope.turn_id.as_deref().unwrap_or("-");
    let row =
        |boundary, text: String, at| found.recovered(Draft::boundary(boundary, text), scope, at);
    // The table has whole seconds, which would sort a turn's end before its last reply.
    let refined = |column, millis: Option<i64>| {
        let within = |millis: &i64| Some(millis / 1000) == record.get(column).int();
        millis.filter(within).and_then(Timestamp::from_millis).or_else(|| secs(record, column))
    };
    let began = Timestamp::from_uuid(id).map(Timestamp::millis);
    let ended =
        began.zip(record.get("duration_ms").int()).and_then(|(at, ran)| at.checked_add(ran));
    let end = match record.get("status").bytes() {
        Some(b"completed" | b"failed") => {
            let duration = record.get("duration_ms").int().map_or("-".into(), |ms| ms.to_string());
            let mut text = format!("task_complete turn={id} duration_ms={duration}");
            let (mut tape, error) =
                (Tape::default(), record.get("error_json").str().unwrap_or_default());
            let error = tape.parse(&error).unwrap_or_default();
            text.extend(
                error.get("message").or(error).display().map(|error| format!(" error: {error}")),
            );
            Some((Boundary::End, text))
        }
        Some(b"interrupted") => Some((Boundary::Abort, "turn aborted: interrupted".into())),
        _ => None,
    };
    let start =
        row(Boundary::Start, format!("task_started turn={id}"), refined("started_at", began));
    let end = end.map(|(boundary, text)| row(boundary, text, refined("completed_at", ended)));
    std::iter::once(start).chain(end).collect()
}
