//! Tool calls and their outputs, whichever harness named them.

mod command;
mod output;

use std::borrow::Cow;

use crate::catalog::tools::{self, Tool};
use crate::model::{Call, Event, Name, Text};
use crate::read::json::{Json, Tape};
pub use command::{join, set_command, typed_form, unquote};
pub use output::{is_truncated, read_output};

/// Classifies a call whose arguments are model-written JSON or free text.
pub fn call(name: &str, namespace: Option<&str>, id: Option<Name>, input: &Text) -> Call {
    let (mut call, tool) = named(name, namespace, id);
    if let Some(tool) = tool {
        let mut tape = Tape::default();
        let decoded =
            if input.trim_start().starts_with('{') { input.decode() } else { Cow::Borrowed("") };
        let arguments = tape.parse(&decoded).unwrap_or_default();
        fill(&mut call, tool, arguments, (!arguments.exists()).then_some(input));
    }
    call
}

/// As [`call`], for arguments that are stored as an object.
pub fn call_with(name: &str, namespace: Option<&str>, id: Option<Name>, arguments: Json) -> Call {
    let (mut call, tool) = named(name, namespace, id);
    if let Some(tool) = tool {
        fill(&mut call, tool, arguments, None);
    }
    call
}

/// The files that a patch adds, changes, deletes or moves.
pub fn patch_paths(patch: &Text) -> Vec<String> {
    const VERBS: [&str; 4] = ["Add File: ", "Update File: ", "Delete File: ", "Move to: "];
    let (mut paths, mut updating) = (Vec::new(), false);
    for line in patch.decode().lines() {
        // The agent lets a header be indented, except where that would make it a line of context.
        let header = if updating { line } else { line.trim_start() }.strip_prefix("*** ");
        let Some(header) = header else { continue };
        if let Some(path) = VERBS.iter().find_map(|verb| header.strip_prefix(verb)) {
            updating = header.starts_with(['U', 'M']);
            paths.push(path.trim().to_owned());
        }
    }
    paths.dedup();
    paths
}

fn named(name: &str, namespace: Option<&str>, id: Option<Name>) -> (Call, Option<&'static Tool>) {
    let namespace = namespace.unwrap_or_default();
    if let Some(server) = namespace.strip_prefix("mcp__") {
        let name = format!("{}.{}", server.trim_end_matches('_'), name.trim_start_matches('_'));
        return (Call::new(Event::Mcp, Some(name.into()), id), None);
    }
    let full = (!namespace.is_empty()).then(|| format!("{namespace}.{name}"));
    let name = full.as_deref().filter(|full| tools::find(full).is_some()).unwrap_or(name);
    let tool = tools::find(name);
    let other = if name.starts_with("mcp__") { Event::Mcp } else { Event::Tool };
    let name = (!name.is_empty()).then(|| name.into());
    (Call::new(tool.map_or(other, |tool| tool.event), name, id), tool)
}

fn fill(call: &mut Call, tool: &Tool, arguments: Json, free_text: Option<&Text>) {
    let whole = |keys: &[String]| free_text.filter(|_| keys.iter().any(String::is_empty)).cloned();
    call.paths.extend(arguments.any(&tool.paths).str().map(Cow::into_owned));
    if let Some(patch) = arguments.any(&tool.patch).text().or_else(|| whole(&tool.patch)) {
        call.paths.extend(patch_paths(&patch));
    }
    call.cwd = arguments.any(&tool.cwd).name();
    call.task = arguments.any(&tool.task).text();
    call.process = arguments.any(&tool.process).int();
    let command = typed_form(arguments.any(&tool.command)).or_else(|| whole(&tool.command));
    match command.filter(|command| !command.is_empty()) {
        Some(command) => set_command(call, command),
        // With nothing to type, `write_stdin` only asks for more output.
        None if !tool.process.is_empty() => call.event = Event::Tool,
        None => {}
    }
    if tool.event == Event::Command {
        let switches = ["with_escalated_permissions", "dangerouslyDisableSandbox"];
        call.escalated = arguments.get("sandbox_permissions").is("require_escalated")
            || arguments.any(&switches).bool() == Some(true);
        call.justification = arguments.get("justification").text();
    }
}
