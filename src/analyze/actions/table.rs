//! Actions as a table.

use super::{Action, Approval, NO_RESULT, Provenance, Source};
use crate::analyze::timeline::{summary, typed_by};
use crate::model::table::{Cell, Column, Kind, Table, columns};
use crate::model::{
    Agent, Decider, Event, EventId, Outcome, Recovery, Requester, Row, Sandbox, Text, TimeSource,
    Timestamp,
};

/// `output_bytes` and the result's source lead to the rest.
const OUTPUT_CHARS: usize = 1000;

pub const OUTCOMES: [&str; Outcome::WORDS.len() + 1] = {
    let mut words = [NO_RESULT; _];
    words.split_at_mut(Outcome::WORDS.len()).0.copy_from_slice(Outcome::WORDS);
    words
};

impl Table for Action {
    const NAME: &str = "actions";
    const ABOUT: &str =
        "One row per tool call, joined to its prompt, permissions, approval and result.";
    const COLUMNS: &[Column<Self>] = columns! {
        "timestamp_utc": Kind::Time, "When the call was made",
            |action| Cell::time(action.row.timestamp());
        "host": Kind::Name, "The machine that the evidence comes from",
            |action| Cell::name(&action.row.origin.file.host);
        "user": Kind::Name, "The account whose home holds the evidence",
            |action| Cell::name(&action.row.origin.file.user);
        "agent": Kind::Word(Agent::WORDS), "The program that wrote the evidence",
            |action| Cell::Str(action.row.origin.file.agent.as_str());
        "session_id": Kind::Name, "The session that made the call",
            |action| Cell::name(&action.row.scope.session_id);
        "project_path": Kind::Name, "The turn's working directory",
            |action| Cell::name(&action.row.scope.project_path);
        "git_branch": Kind::Name, "The branch in force",
            |action| Cell::name(&action.row.scope.git_branch);
        "model": Kind::Name, "The model in force",
            |action| Cell::name(&action.row.scope.model);
        "turn_id": Kind::Name, "The turn, where recorded",
            |action| Cell::name(&action.row.scope.turn_id);
        "event": Kind::Word(Event::WORDS), "What kind of call it is",
            |action| Cell::Str(action.call.event.as_str());
        "tool_name": Kind::Name, "The tool",
            |action| Cell::name(&action.call.tool);
        "tool_use_id": Kind::Name, "The call's id. Ids can repeat",
            |action| Cell::name(&action.call.id);
        "command": Kind::Text, "The command or code that was run, as a person would type it",
            |action| Cell::text(action.call.command.as_ref());
        "paths": Kind::List, "Files that a file tool or patch read, wrote, moved or deleted",
            |action| Cell::List(&action.call.paths);
        "hosts": Kind::List, "Hosts in URLs and in ssh, scp, rsync or git targets: named, not proven reached",
            |action| Cell::List(action.hosts());
        "cwd": Kind::Name, "The call's own working directory, else the turn's",
            |action| Cell::name(&action.cwd);
        "text": Kind::Text, "The call's arguments, whole",
            |action| Cell::text(action.call_row().map(|row| &row.text));
        "executed": Kind::Bool, "Whether it ran; null where the evidence does not say",
            |action| Cell::bool(action.executed());
        "outcome": Kind::Word(&OUTCOMES), "How it ended",
            |action| Cell::Str(action.outcome_word());
        "exit_code": Kind::Integer, "When recorded, by the result or by a later poll",
            |action| Cell::integer(action.status.and_then(|status| status.exit_code));
        "duration_ms": Kind::Integer, "How long it took, when recorded",
            |action| Cell::integer(action.status.and_then(|status| status.duration_ms));
        "output_bytes": Kind::Integer, "The size of the whole result",
            |action| Cell::integer(action.output().map(Text::decoded_len));
        "output": Kind::Text, "The first 1,000 characters of the result",
            |action| action.output().map_or(Cell::Null, |output| Cell::Head(output, OUTPUT_CHARS));
        "prompt": Kind::Text, "The request of the call's turn: a prompt, a subagent's task or a scheduled message",
            |action| Cell::text(action.prompt.as_ref());
        "parent_session_id": Kind::Name, "For a subagent, the session that started it",
            |action| Cell::name(&action.parent_session);
        "approval": Kind::Word(Approval::WORDS), "What let it run or stopped it",
            |action| Cell::Str(action.permission().approval.as_str());
        "approval_policy": Kind::Name, "The turn's setting for when the agent asks for approval",
            |action| Cell::str(action.permissions().and_then(|turn| turn.approval.as_deref()));
        "turn_sandbox": Kind::Word(Sandbox::WORDS), "The turn's sandbox",
            |action| Cell::str(action.permissions().and_then(|turn| turn.sandbox).map(Sandbox::as_str));
        "turn_network": Kind::Bool, "Whether the turn's sandbox let commands reach the network",
            |action| Cell::bool(action.permissions().and_then(|turn| turn.network));
        "escalated": Kind::Bool, "Whether the call asked to run outside the sandbox; null if its arguments are not known",
            |action| Cell::bool(action.escalated());
        "sandboxed": Kind::Bool, "Whether the call ran inside the sandbox; null if it did not run, or that is not known",
            |action| Cell::bool(action.permission().sandboxed);
        "justification": Kind::Text, "The reason that the model gave for asking",
            |action| Cell::text(action.justification());
        "source_file": Kind::Name, "The call's file; null if only its result survives",
            |action| Cell::str(action.call_row().map(|row| &*row.origin.file.path));
        "source_line": Kind::Integer, "The call's line, array index or rowid",
            |action| Cell::integer(action.call_row().and_then(|row| row.origin.line));
        "source_offset": Kind::Integer, "The call's byte offset",
            |action| Cell::integer(action.call_row().and_then(|row| row.origin.offset));
        "result_timestamp_utc": Kind::Time, "When the result was recorded",
            |action| Cell::time(action.result.as_ref().and_then(Row::timestamp));
        "result_source_file": Kind::Name, "The result's file",
            |action| Cell::str(action.result.as_ref().map(|row| &*row.origin.file.path));
        "result_source_line": Kind::Integer, "The result's line, array index or rowid",
            |action| Cell::integer(action.result.as_ref().and_then(|row| row.origin.line));
        "result_source_offset": Kind::Integer, "The result's byte offset",
            |action| Cell::integer(action.result.as_ref().and_then(|row| row.origin.offset));
        "recovered_from": Kind::Word(Recovery::WORDS), "Where the call survived, if not in its own transcript",
            |action| Cell::str(action.row.recovered_from.map(Recovery::as_str));
        "time_source": Kind::Word(TimeSource::WORDS), "Where the time comes from: the record itself, or the nearest substitute",
            |action| Cell::str(action.row.time.map(|time| time.source.as_str()));
        "flags": Kind::Flags, "How the call or its result differs from a whole, first-hand record",
            |action| Cell::Flags(action.flags());
        "requested_command": Kind::Text, "What the model asked for, if something else ran, as after a hook's rewrite",
            |action| Cell::text(action.call.requested_command.as_ref());
        "commands": Kind::List, "The shell commands that a code-mode script spells out; it is flagged unresolved if there can be others",
            |action| Cell::List(action.script().map_or(&[], |script| &script.commands));
        "requested_by": Kind::Word(Requester::WORDS), "Who or what made the request in prompt",
            |action| Cell::str(action.requested_by.map(Requester::as_str));
        "decided_by": Kind::Word(Decider::WORDS), "Who allowed or refused it: the client, the automatic reviewer, a hook or a prefix rule",
            |action| Cell::str(action.permission().decided_by.map(Decider::as_str));
        "decision_ms": Kind::Integer, "The time from the call to the recorded answer",
            |action| Cell::integer(action.permission().decision_ms);
        "event_id": Kind::Name, "The call's event_id in the timeline; its result's, if only the result survives",
            |action| Cell::event_id(&action.row.event_id);
        "files_read": Kind::List, "Full paths that the call names to be read, whether or not it ran",
            |action| Cell::List(&action.files().read);
        "files_written": Kind::List, "The same, to be made or changed",
            |action| Cell::List(&action.files().written);
        "files_deleted": Kind::List, "The same, to be deleted or moved away",
            |action| Cell::List(&action.files().deleted);
        "files_uploaded": Kind::List, "The same, to be sent to another machine",
            |action| Cell::List(&action.files().uploaded);
        "origin": Kind::Word(Source::WORDS), "Where its destination or target first appeared; an inference",
            |action| Cell::str(action.provenance().and_then(|it| it.source).map(Source::as_str));
        "origin_value": Kind::Name, "The host, package or path that origin is about",
            |action| Cell::str(action.provenance().map(|it| &*it.value));
        "origin_event_id": Kind::Name, "The timeline event in which it first appeared",
            |action| Cell::str(action.provenance().and_then(Provenance::event_id).map(EventId::as_str));
        "mcp_server": Kind::Name, "The MCP server that it calls, as in the timeline",
            |action| Cell::str(action.call.mcp.as_ref().map(|tool| &*tool.server));
        "mcp_tool": Kind::Name, "The MCP tool as server.tool, the same in every release",
            |action| Cell::str(action.call.mcp.as_ref().map(|tool| &*tool.name));
    };
    const BRIEF: &[&str] = &[
        "timestamp_utc",
        "user",
        "session_id",
        "tool_name",
        "approval",
        "outcome",
        "exit_code",
        "by",
        "what",
    ];
    const SPARE: &[&str] = &["user", "exit_code", "tool_name", "session_id"];
    const DIGESTS: &[Column<Self>] = columns! {
        "by": Kind::Word(&[]), "Set if the person typed the command", |action| typed_by(Some(action.call.event));
        "what": Kind::Text, "The command or the files, else the arguments", what;
    };

    fn timestamp(&self) -> Option<Timestamp> {
        self.row.timestamp()
    }

    fn time_meaning(&self) -> &'static str {
        self.row.time_meaning()
    }
}

/// A script that only runs commands is shown as those.
fn what(action: &Action) -> Cell<'_> {
    match action.script() {
        Some(script)
            if !script.is_unresolved
                && !script.commands.is_empty()
                && script.commands.len() == script.calls.len() =>
        {
            Cell::List(&script.commands)
        }
        _ if action.call.requested_command.is_some() => Cell::text(action.call.command.as_ref()),
        _ => summary(&action.row),
    }
}
