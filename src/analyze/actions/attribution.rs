//! The fields with which a row of `changes` or `network` leads back to its call.

use std::sync::Arc;

use foldhash::HashMap;

use super::Action;
use crate::model::{Event, EventId, Flags, Name, Origin, Recovery, Row, Scope, Text, Time};

#[derive(Clone, Debug)]
pub struct Attribution {
    pub time: Option<Time>,
    pub scope: Arc<Scope>,
    pub origin: Origin,
    pub event: Event,
    pub tool: Option<Name>,
    pub tool_use_id: Option<Name>,
    pub prompt: Option<Text>,
    pub recovered_from: Option<Recovery>,
    pub flags: Flags,
    pub event_id: Option<EventId>,
}

impl Attribution {
    pub fn of_action(action: &Action) -> Self {
        Self {
            event: action.call.event,
            tool: action.call.tool.clone(),
            tool_use_id: action.call.id.clone(),
            prompt: action.prompt.clone(),
            flags: action.flags(),
            ..Self::of_row(&action.row)
        }
    }

    pub fn of_row(row: &Row) -> Self {
        Self {
            time: row.time,
            scope: row.scope.clone(),
            origin: row.origin.clone(),
            event: row.event,
            tool: None,
            tool_use_id: None,
            prompt: None,
            recovered_from: row.recovered_from,
            flags: row.flags,
            event_id: row.event_id,
        }
    }

    /// Gives an id to each row of this event, from what that row is about. Equal keys get other ids.
    pub fn row_ids(&self) -> impl FnMut(String) -> Option<EventId> + use<> {
        let (event_id, mut earlier) = (self.event_id, HashMap::<String, u32>::default());
        move |key| {
            let count = earlier.entry(key.clone()).or_default();
            *count += 1;
            Some(event_id?.derive(&format!("{count} {key}")))
        }
    }
}

/// The columns of a table whose rows have the fields `by: Attribution` and `event_id`: those of the
/// attribution, around the table's own.
macro_rules! attributed_columns {
    ($($own:tt)+) => {{
        use $crate::model::table::{Cell, Kind, columns};
        use $crate::model::{Agent, Event, Recovery, TimeSource};
        columns! {
            "timestamp_utc": Kind::Time, "When the call was made",
                |row| Cell::time(row.by.time.map(|time| time.at));
            "host": Kind::Name, "The machine that the evidence comes from",
                |row| Cell::name(&row.by.origin.file.host);
            "user": Kind::Name, "The account whose home holds the evidence",
                |row| Cell::name(&row.by.origin.file.user);
            "agent": Kind::Word(Agent::WORDS), "The program that wrote the evidence",
                |row| Cell::Str(row.by.origin.file.agent.as_str());
            "session_id": Kind::Name, "The session that made the call",
                |row| Cell::name(&row.by.scope.session_id);
            "project_path": Kind::Name, "The turn's working directory",
                |row| Cell::name(&row.by.scope.project_path);
            $($own)+
            "event": Kind::Word(Event::WORDS), "What kind of call it is",
                |row| Cell::Str(row.by.event.as_str());
            "tool_name": Kind::Name, "The tool",
                |row| Cell::name(&row.by.tool);
            "tool_use_id": Kind::Name, "The call's id. Ids can repeat",
                |row| Cell::name(&row.by.tool_use_id);
            "prompt": Kind::Text, "The request of the call's turn",
                |row| Cell::text(row.by.prompt.as_ref());
            "source_file": Kind::Name, "The call's file",
                |row| Cell::Str(&row.by.origin.file.path);
            "source_line": Kind::Integer, "The call's line, array index or rowid",
                |row| Cell::integer(row.by.origin.line);
            "source_offset": Kind::Integer, "The call's byte offset",
                |row| Cell::integer(row.by.origin.offset);
            "recovered_from": Kind::Word(Recovery::WORDS), "Where the call survived, if not in its own transcript",
                |row| Cell::str(row.by.recovered_from.map(Recovery::as_str));
            "time_source": Kind::Word(TimeSource::WORDS), "Where the time comes from: the record itself, or the nearest substitute",
                |row| Cell::str(row.by.time.map(|time| time.source.as_str()));
            "flags": Kind::Flags, "Those of the call in actions",
                |row| Cell::Flags(row.by.flags);
            "event_id": Kind::Name, "This row's own id",
                |row| Cell::event_id(&row.event_id);
            "source_event_id": Kind::Name, "The call's id in the timeline and in actions",
                |row| Cell::event_id(&row.by.event_id);
        }
    }};
}

pub(crate) use attributed_columns;
