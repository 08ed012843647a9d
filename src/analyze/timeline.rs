//! The timeline as a table.

use crate::model::table::{Cell, Column, Kind, Table, columns};
use crate::model::{
    Agent, Detail, Event, McpTool, Outcome, Recovery, Row, SettingKind, Text, TimeSource,
    Timestamp, TurnType,
};

impl Table for Row {
    const NAME: &str = "timeline";
    const ABOUT: &str = "One row per event.";
    const COLUMNS: &[Column<Self>] = columns! {
        "timestamp_utc": Kind::Time, "When it happened",
            |row| Cell::time(row.timestamp());
        "host": Kind::Name, "The machine that the evidence comes from",
            |row| Cell::name(&row.origin.file.host);
        "user": Kind::Name, "The account whose home holds the evidence",
            |row| Cell::name(&row.origin.file.user);
        "agent": Kind::Word(Agent::WORDS), "The program that wrote the evidence",
            |row| Cell::Str(row.origin.file.agent.as_str());
        "session_id": Kind::Name, "The thread's own id; for a legacy chat, the file's stem",
            |row| Cell::name(&row.scope.session_id);
        "project_path": Kind::Name, "The working directory in force",
            |row| Cell::name(&row.scope.project_path);
        "git_branch": Kind::Name, "The branch in force",
            |row| Cell::name(&row.scope.git_branch);
        "turn_type": Kind::Word(TurnType::WORDS), "Who or what speaks",
            |row| Cell::Str(row.turn_type().as_str());
        "model": Kind::Name, "The model in force",
            |row| Cell::name(&row.scope.model);
        "tool_name": Kind::Name, "The tool, on a call and on its result",
            |row| Cell::str(row.call().and_then(|call| call.tool.as_deref()));
        "tool_use_id": Kind::Name, "The call's id, also on its result and its approval. Ids can repeat",
            |row| Cell::str(row.tool_use_id().map(|id| &**id));
        "text": Kind::Text, "The message, arguments or output, whole",
            |row| Cell::Text(&row.text);
        "source_file": Kind::Name, "The file that holds the record, as a path that starts with the INPUT",
            |row| Cell::Str(&row.origin.file.path);
        "source_line": Kind::Integer, "The line or array index, counted from 1, or the rowid",
            |row| Cell::integer(row.origin.line);
        "recovered_from": Kind::Word(Recovery::WORDS), "Where it survived, if not in its own transcript",
            |row| Cell::str(row.recovered_from.map(Recovery::as_str));
        "event": Kind::Word(Event::WORDS), "What kind of thing happened",
            |row| Cell::Str(row.event.as_str());
        "command": Kind::Text, "The command or code as a person would type it, on a call and on its result",
            |row| Cell::text(row.call().and_then(|call| call.command.as_ref()));
        "paths": Kind::List, "Files that a file tool or patch read, wrote, moved or deleted",
            |row| Cell::List(row.call().map_or(&[], |call| &call.paths));
        "exit_code": Kind::Integer, "On a result, when recorded",
            |row| Cell::integer(row.status().and_then(|status| status.exit_code));
        "outcome": Kind::Word(Outcome::WORDS), "On a result, how the call ended",
            |row| Cell::str(row.status().map(|status| status.outcome.as_str()));
        "time_source": Kind::Word(TimeSource::WORDS), "Where the time comes from: the record itself, or the nearest substitute",
            |row| Cell::str(row.time.map(|time| time.source.as_str()));
        "source_offset": Kind::Integer, "The record's byte offset, after decompression",
            |row| Cell::integer(row.origin.offset);
        "flags": Kind::Flags, "How the row differs from a whole, first-hand record",
            |row| Cell::Flags(row.flags);
        "turn_id": Kind::Name, "The turn, where recorded",
            |row| Cell::name(&row.scope.turn_id);
        "event_id": Kind::Name, "Identifies the event on its host. It is the same in every file that records the event",
            |row| Cell::event_id(&row.event_id);
        "mcp_server": Kind::Name, "The MCP server, on a call, its result and the autorun that defines it; `_` stands for any punctuation in its name",
            |row| Cell::str(mcp_tool(row).map(|tool| &*tool.server).or_else(|| Some(mcp_server(row)?.name)));
        "mcp_tool": Kind::Name, "The MCP tool as server.tool, the same in every release",
            |row| Cell::str(mcp_tool(row).map(|tool| &*tool.name));
        "mcp_command": Kind::Text, "On a server's autorun, the command that starts it",
            |row| Cell::text(mcp_server(row).and_then(|server| server.command));
        "mcp_url": Kind::Name, "On a remote server's autorun, its address",
            |row| Cell::str(mcp_server(row).and_then(|server| server.url));
        "mcp_enabled": Kind::Bool, "On a server's autorun, whether it is switched on",
            |row| Cell::bool(mcp_server(row).map(|server| server.enabled));
    };
    const BRIEF: &[&str] =
        &["timestamp_utc", "user", "session_id", "kind", "recovered_from", "what"];
    const SPARE: &[&str] = &["user", "recovered_from"];
    const DIGESTS: &[Column<Self>] = columns! {
        "kind": Kind::Word(&[]), "The event, or for a result how the call ended",
            |row| Cell::Str(kind(row));
        "what": Kind::Text, "A call's command or files, else the text", summary;
    };

    fn timestamp(&self) -> Option<Timestamp> {
        self.time.map(|time| time.at)
    }

    fn time_meaning(&self) -> &'static str {
        match self.time.map(|time| time.source) {
            Some(TimeSource::Record) | None => "Event Recorded",
            Some(TimeSource::Turn) => "Turn Started",
            Some(TimeSource::Session) => "Session Started",
            Some(TimeSource::Copy) => "Event Copied",
            Some(TimeSource::FileName) => "Time In File Name",
            Some(TimeSource::FileMtime) => "File Modified",
        }
    }

    fn is_standing(&self) -> bool {
        use Event::{Autorun, PermissionSetting, RemoteControl, Scheduled};
        matches!(self.event, PermissionSetting | Autorun | Scheduled | RemoteControl)
    }
}

struct McpServer<'a> {
    name: &'a str,
    command: Option<&'a Text>,
    url: Option<&'a str>,
    enabled: bool,
}

fn mcp_server(row: &Row) -> Option<McpServer<'_>> {
    let Detail::Setting(setting) = &row.detail else { return None };
    let SettingKind::Autorun { server, command, url, enabled, .. } = &setting.kind else {
        return None;
    };
    Some(McpServer {
        name: server.as_ref()?,
        command: command.as_ref(),
        url: url.as_deref(),
        enabled: *enabled,
    })
}

fn mcp_tool(row: &Row) -> Option<&McpTool> {
    row.call()?.mcp.as_deref()
}

/// Marks a command that the person typed, in a table of calls.
pub fn typed_by(event: Option<Event>) -> Cell<'static> {
    Cell::str((event == Some(Event::UserCommand)).then_some("user !"))
}

fn kind(row: &Row) -> &'static str {
    match row.status().map(|status| status.outcome) {
        None => row.event.as_str(),
        Some(Outcome::Ok) => "← ok",
        Some(Outcome::Failed) => "← failed",
        Some(Outcome::Declined) => "← declined",
        Some(Outcome::NotRun) => "← not_run",
        Some(Outcome::Interrupted) => "← interrupted",
        Some(Outcome::Running) => "← running",
        Some(Outcome::Unknown) => "← result",
    }
}

/// What a row comes down to: for a call, its files or its command rather than its arguments.
pub fn summary(row: &Row) -> Cell<'_> {
    match &row.detail {
        Detail::Call(call) if !call.paths.is_empty() => Cell::List(&call.paths),
        Detail::Call(call) => {
            Cell::Text(call.command.as_ref().or(call.task.as_ref()).unwrap_or(&row.text))
        }
        _ => Cell::Text(&row.text),
    }
}
