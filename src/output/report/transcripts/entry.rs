//! One call or message of a transcript, as the page needs it.

use crate::analyze::actions::Action;
use crate::model::{
    Detail, Event, EventId, Execution, Flags, Origin, Recovery, Row, Text, Timestamp,
};
use crate::output::report::page;
use crate::output::report::words::Ending;
use crate::output::transcript::answer;
use crate::output::transcript::entries::Position;

pub struct Entry {
    pub position: Position,
    /// Its own, and those of its results that something leads to.
    pub ids: Vec<EventId>,
    pub at: Option<Timestamp>,
    pub event: Event,
    pub ending: Option<Ending>,
    pub recovered: Option<(Recovery, Origin)>,
    pub flags: Flags,
    /// Of its masked text.
    pub start: String,
    /// The size of all that text.
    pub bytes: usize,
    pub is_command: bool,
}

/// An entry's texts, whole and not yet masked.
pub struct Texts<'a> {
    pub text: Text,
    pub is_command: bool,
    pub output: Option<&'a Text>,
}

impl Entry {
    pub fn of_row(position: Position, row: &Row) -> Self {
        Self {
            position,
            ids: Vec::from_iter(row.event_id),
            at: row.timestamp(),
            event: row.event,
            ending: None,
            recovered: row.recovered_from.map(|from| (from, row.origin.clone())),
            flags: row.flags,
            start: String::new(),
            bytes: 0,
            is_command: false,
        }
    }

    pub fn of_action(position: Position, action: &Action, results: Vec<EventId>) -> Self {
        let own = Self::of_row(position, &action.row);
        let of_result =
            || action.result.as_ref().and_then(|it| Self::of_row(position, it).recovered);
        Self {
            ids: [own.ids, results].concat(),
            event: action.call.event,
            ending: Some(Ending::of_action(action)),
            recovered: own.recovered.or_else(of_result),
            flags: action.flags(),
            ..own
        }
    }

    /// About what its texts take of the page.
    pub fn size(&self) -> usize {
        let ending = self.ending.as_ref().map_or(0, |it| it.words.len() + it.approval.len());
        let source = self.recovered.as_ref().map_or(0, |it| page::size_of_text(&it.1.file.path));
        ending + source + page::size_of_text(&self.start)
    }
}

impl<'a> Texts<'a> {
    pub fn of_message(row: &Row) -> Self {
        let text = match &row.detail {
            Detail::Decision(it) => answer::words(it.verdict, it.by, it.note.as_ref()),
            _ if row.event == Event::SubagentTask => row.words().clone(),
            _ => row.text.clone(),
        };
        Self { text, is_command: false, output: None }
    }

    pub fn of_action(action: &'a Action) -> Self {
        let call = &action.call;
        let tool = call.tool.as_deref().map(|tool| format!("{tool} ")).unwrap_or_default();
        let text = match (&call.command, action.call_row()) {
            (Some(command), _) => command.clone(),
            (None, Some(row)) => call.task.as_ref().unwrap_or(&row.text).prefixed(&tool),
            (None, None) => "(the call itself is lost)".into(),
        };
        let asked = call.requested_command.as_ref().map(|it| it.prefixed("(in place of) "));
        let text = asked.map_or(text.clone(), |asked| Text::join(&[text, asked], "\n"));
        Self {
            text,
            is_command: call.command.is_some() && call.execution != Execution::Patch,
            output: action.output().filter(|output| !output.is_blank()),
        }
    }
}
