//! The desktop app's `*.agent-events.jsonl`: the agent's notifications as the app received them,
//! each followed by a `transcript` line that tells the same with no thread or call id.

use std::sync::Arc;

use super::content;
use super::draft::Draft;
use super::item::{self, Item};
use super::message::UserMessage;
use super::tool;
use crate::model::{
    Call, Event, Execution, Flag, Forms, Name, Origin, Outcome, Recovery, Row, Scope, Started,
    Status, Text, TimeSource, Timestamp,
};
use crate::read::json::Json;

/// What the app puts in place of a secret before it logs a text.
const REDACTED: &str = "[REDACTED]";

pub enum Entry {
    Item {
        id: ItemId,
        is_complete: bool,
        item: Item,
    },
    /// A notification that has a `transcript` line but no item.
    Plan,
    /// The thread that the lines after it are about.
    Thread(Option<Name>),
    TranscriptLine(TranscriptLine),
    Unknown(Draft),
    Bookkeeping,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ItemId {
    thread: Option<Name>,
    turn: Option<Name>,
    item: Option<Name>,
}

/// A `transcript` line.
pub enum TranscriptLine {
    Message(Item),
    Call(Call, Text),
    /// With the name of its call's tool.
    Result(Option<Name>, Text, Status),
}

impl ItemId {
    pub fn scope(&self) -> Arc<Scope> {
        let (session_id, turn_id) = (self.thread.clone(), self.turn.clone());
        Arc::new(Scope { session_id, turn_id, ..Scope::default() })
    }
}

pub fn is_entry(line: Json) -> bool {
    line.get("timestamp").exists() && line.get("kind").exists()
}

pub fn entry(line: Json) -> Entry {
    match &*line.get("kind").word() {
        "notification" => notification(line),
        "thread" | "turn" => Entry::Thread(line.get("threadId").name()),
        "transcript" => transcript(line),
        kind => Entry::Unknown(item::unknown(&format!("desktop event {kind}"), line)),
    }
}

fn notification(line: Json) -> Entry {
    let params = line.get("notification").get("params");
    let is_complete = match &*line.get("method").word() {
        "item/started" => false,
        "item/completed" => true,
        "turn/plan/updated" => return Entry::Plan,
        _ => return Entry::Bookkeeping,
    };
    let item = params.get("item");
    let [thread, turn] = ["threadId", "turnId"].map(|key| params.get(key).name());
    let id = ItemId { thread, turn, item: item.get("id").name() };
    Entry::Item { id, is_complete, item: Item::decode(item).into_stored() }
}

fn transcript(line: Json) -> Entry {
    let words = || content::text(line.get("content"));
    let result = |outcome| {
        let output = content::text(line.get("output"));
        let status = Status { started: Started::IfAllowed, ..Status::of(outcome) };
        TranscriptLine::Result(line.get("toolName").name(), output, status)
    };
    Entry::TranscriptLine(match &*line.get("type").word() {
        "user" => TranscriptLine::Message(Item::User(UserMessage::submitted(words()))),
        "assistant" => TranscriptLine::Message(Item::Reply(words())),
        "reasoning" => TranscriptLine::Message(Item::reasoning([line.get("content")])),
        "tool_call" => call(&line.get("toolName").word(), line.get("input")),
        // A declined call is logged as a result too, so this is no sign of success.
        "tool_result" => result(Outcome::Unknown),
        "tool_error" => result(Outcome::Failed),
        "system" | "skills" | "tools" | "subagent_start" | "subagent_end" => {
            return Entry::Bookkeeping;
        }
        kind => return Entry::Unknown(item::unknown(&format!("desktop transcript {kind}"), line)),
    })
}

/// The app has names of its own for the agent's two main tools.
fn call(name: &str, input: Json) -> TranscriptLine {
    let arguments = content::text(input);
    let mut call = tool::call(name, None, None, &arguments);
    match name {
        "command_execution" => {
            call.forms = Forms::default();
            call.event = Event::Command;
            call.execution = Execution::Shell;
            call.cwd = input.get("cwd").name();
            let command = input.get("command").text().unwrap_or_else(|| arguments.clone());
            tool::set_command(&mut call, tool::unquote(&command));
        }
        "file_change" => {
            let paths = input.get("changes").items().filter_map(|change| change.get("path").str());
            call.forms = Forms::default();
            call.event = Event::FileWrite;
            call.execution = Execution::Patch;
            call.paths = paths.map(Into::into).collect();
        }
        _ => {}
    }
    TranscriptLine::Call(call, arguments)
}

/// Where and when a line was logged.
pub struct Stamp {
    pub origin: Origin,
    pub at: Option<Timestamp>,
}

impl Stamp {
    pub fn row(&self, draft: Draft, scope: &Arc<Scope>) -> Row {
        let mut row = draft.place(self.origin.clone(), scope.clone());
        if row.text.contains(REDACTED) {
            row.flags.insert(Flag::Redacted);
        }
        Row { recovered_from: Some(Recovery::Log), ..row.dated(self.at, TimeSource::Record) }
    }
}
