//! Tool calls and their outputs, whichever harness named them.

mod command;
pub mod edit;
mod header;
mod output;
pub mod script;
mod signs;

use std::borrow::Cow;
use std::sync::LazyLock;

use crate::catalog::tools::{self, TOOLS, Tool};
use crate::model::{
    Call, Detail, Digest, Escalation, Event, Execution, Fingerprint, McpTool, Name, Outcome,
    Phrase, Process, Row, Status, Text,
};
use crate::read::json::{Json, Tape};
pub use command::{Typed, join, set_command, typed_form, unquote};
use edit::Verb;
pub use output::{
    Grant, can_imitate, clipped_at, is_truncated, read_mcp_error, read_output, refused_command,
};

/// Classifies a call whose arguments are model-written JSON or free text.
pub fn call(name: &str, namespace: Option<&str>, id: Option<Name>, input: &Text) -> Call {
    let (mut call, tool) = named(name, namespace, id);
    let mut tape = Tape::default();
    let decoded =
        if input.trim_start().starts_with("{") { input.decode() } else { Cow::Borrowed("") };
    let arguments = tape.parse(&decoded).unwrap_or_default();
    call.forms.sent = digest(arguments).or_else(|| Some(Digest::of_trimmed(input)));
    if let Some(tool) = tool {
        fill(&mut call, tool, arguments, (!arguments.exists()).then_some(input));
    }
    call
}

/// As [`call`], for arguments that are stored as an object.
pub fn call_with(name: &str, namespace: Option<&str>, id: Option<Name>, arguments: Json) -> Call {
    let (mut call, tool) = named(name, namespace, id);
    call.forms.sent = digest(arguments);
    if let Some(tool) = tool {
        fill(&mut call, tool, arguments, None);
    }
    call
}

/// The same for equal arguments, however their keys are ordered and their text is spaced.
pub fn digest(arguments: Json) -> Option<Digest> {
    fn of(value: Json) -> Fingerprint {
        let start = Fingerprint::kind(Event::Tool);
        if let Some(of_text) = value.with_text(|text| start.and_slice(text)) {
            of_text
        } else if value.is_object() {
            let entries = value.entries().map(|(key, value)| of(value).and(&*key));
            entries.fold(start, Fingerprint::with_unordered)
        } else if value.is_array() {
            value.items().fold(start, |all, item| all.and(of(item).bytes()))
        } else {
            value.float().map_or_else(|| start.and(value.raw()), |it| start.and(it.to_le_bytes()))
        }
    }
    arguments.exists().then(|| of(arguments).into())
}

/// The session of the subagent that a row says has been started.
pub fn spawned_session(row: &Row) -> Option<Name> {
    match &row.detail {
        Detail::Spawned(id) => Some(id.clone()),
        Detail::Result(call, _) if call.tool.as_deref() == Some("spawn_agent") => {
            Tape::default().parse(&row.text.decode()).ok()?.get("agent_id").name()
        }
        _ => None,
    }
}

/// The call that a `local_shell_call` record makes with its `action`.
pub fn local_shell_call(id: Option<Name>, action: Json) -> Call {
    let mut call = call_with("shell", None, id, action);
    let is_made_up = |id: &Name| TOOLS.never_run_ids.iter().any(|start| id.starts_with(start));
    if call.id.as_ref().is_some_and(is_made_up) {
        call.own_status = Some(Box::new(Status::of(Outcome::NotRun)));
        // terminus-2 names a directory that does not exist.
        call.cwd = None;
        let script = action.get("command").items().last().and_then(Json::str);
        call.command = script.and_then(|script| command::keystrokes(&script)).or(call.command);
    }
    call
}

/// The files that a patch adds, changes, deletes or moves.
pub fn patch_paths(patch: &Text) -> Vec<String> {
    static STARS: LazyLock<Phrase> = LazyLock::new(|| Phrase::new("*** "));
    let (mut paths, mut updating, mut rest) = (Vec::new(), false, patch.as_slice());
    while let Some((before, after)) = STARS.split(rest) {
        let header;
        (header, rest) = after.first_line().unwrap_or_default();
        // The agent lets a header be indented, except where that would make it a line of context.
        let indent = before.last_line().decode();
        if !(if updating { &indent } else { indent.trim_start() }).is_empty() {
            continue;
        }
        let header = header.decode();
        if let Some((verb, path)) = Verb::split(&header) {
            updating = matches!(verb, Verb::Update | Verb::Move);
            paths.push(path.trim().to_owned());
        }
    }
    paths.dedup();
    paths
}

fn named(name: &str, namespace: Option<&str>, id: Option<Name>) -> (Call, Option<&'static Tool>) {
    let namespace = namespace.unwrap_or_default();
    if let Some(server) = namespace.strip_prefix("mcp__") {
        return (
            Call::to_server(server.trim_end_matches('_'), name.trim_start_matches('_'), id),
            None,
        );
    }
    let full = (!namespace.is_empty()).then(|| format!("{namespace}.{name}"));
    let name = full.as_deref().filter(|full| tools::find(full).is_some()).unwrap_or(name);
    let tool = tools::find(name);
    let (event, execution) = match tool {
        Some(tool) => (tool.event, tool.execution),
        None if name.starts_with("mcp__") => (Event::Mcp, Execution::Mcp),
        None => (Event::Tool, Execution::Unknown),
    };
    let qualified = name.strip_prefix("mcp__").and_then(|rest| rest.split_once("__"));
    let mcp = qualified.and_then(|(server, tool)| McpTool::new(server, tool)).map(Box::new);
    let name = (!name.is_empty()).then(|| name.into());
    (Call { mcp, ..Call::new(event, execution, name, id) }, tool)
}

fn fill(call: &mut Call, tool: &Tool, arguments: Json, free_text: Option<&Text>) {
    let whole = |keys: &[String]| free_text.filter(|_| keys.iter().any(String::is_empty)).cloned();
    let value = |keys: &[String]| argument(arguments, keys);
    call.paths.extend(value(&tool.paths).str().map(Cow::into_owned));
    if let Some(patch) = value(&tool.patch).text().or_else(|| whole(&tool.patch)) {
        call.paths.extend(patch_paths(&patch));
    }
    if let Some(logged) = value(&tool.logged).text() {
        call.forms.sent = Some(Digest::of_trimmed(&logged));
    }
    call.cwd = value(&tool.cwd).name();
    call.task = value(&tool.task).text();
    call.process = tool.polls.as_ref().and_then(|polls| {
        Some(Process::new(polls.kind, &arguments.last(&polls.key).display()?.decode()))
    });
    call.wait_ms = (tool.wait.as_ref())
        .map(|wait| arguments.last(&wait.key).uint().unwrap_or(wait.default).min(wait.limit));
    let command = typed_form(value(&tool.command))
        .or_else(|| whole(&tool.command).or_else(|| tool.runs.clone()).map(Typed::from));
    match (command.filter(|typed| !typed.command.is_empty()), value(&tool.shell).str()) {
        (Some(command), Some(shell)) => set_command(call, command.in_shell(&shell)),
        (Some(command), None) => set_command(call, command),
        // With nothing to type, `write_stdin` only asks for more output.
        (None, _) if tool.polls.is_some() => call.event = Event::Tool,
        (None, _) => {}
    }
    if tool.execution == Execution::Shell && arguments.is_object() {
        call.escalation = escalation(value(&tool.escalates));
        if !tool.escalates.is_empty() {
            call.justification = arguments.last("justification").text();
        }
    }
}

/// The value of the first of `keys` that is present. Of a key that stands twice the last counts,
/// as in the agent where it does not refuse the call.
fn argument<'a>(arguments: Json<'a>, keys: &[String]) -> Json<'a> {
    keys.iter().map(|key| arguments.last(key)).find(|value| value.exists()).unwrap_or_default()
}

fn escalation(request: Json) -> Escalation {
    match (&*request.word(), request.bool()) {
        ("require_escalated", _) | (_, Some(true)) => Escalation::Outside,
        ("with_additional_permissions", _) => Escalation::Wider,
        ("use_default", _) | (_, Some(false)) => Escalation::None,
        _ if request.exists() => Escalation::Unknown,
        _ => Escalation::None,
    }
}
