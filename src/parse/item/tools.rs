//! The items that hold a tool's call together with its result.

use foldhash::HashSet;

use super::ToolUse;
use crate::model::{
    Call, Digest, EditKind, Event, Execution, FileEdit, Fingerprint, Name, Outcome, Started,
    Status, Text, TextBuilder,
};
use crate::parse::{content, tool};
use crate::read::json::Json;

pub(super) fn decode(kind: &str, item: Json) -> Option<ToolUse> {
    let mut tool = of_kind(kind, item)?;
    let forms = &mut tool.call.forms;
    forms.item = forms.item.or(forms.sent).or_else(|| Some(Digest::of_text(&tool.arguments)));
    if let Some((output, status)) = &mut tool.result {
        status.call_item = forms.item;
        // A database keeps no output of a patch, and spells a subagent's state in its own way.
        if !matches!(tool.call.execution, Execution::Patch | Execution::Internal)
            || kind == "CommandExecution"
        {
            status.output.item = Some(Digest::of_text(output));
        }
    }
    Some(tool)
}

fn of_kind(kind: &str, item: Json) -> Option<ToolUse> {
    let id = item.any(&["call_id", "id"]).name();
    let extension = if kind == "Extension" { item.get("kind").word() } else { kind.into() };
    Some(match &*extension {
        "CommandExecution" => command(id, item),
        "FileChange" => file_change(id, item),
        "McpToolCall" => mcp(id, item),
        "DynamicToolCall" => {
            let (name, namespace) = (item.get("tool").word(), item.get("namespace").str());
            let arguments = item.get("arguments");
            let output = content::text(item.any(&["content_items", "contentItems", "error"]));
            let call = tool::call_with(&name, namespace.as_deref(), id, arguments);
            ToolUse { call, arguments: content::text(arguments), result: ended(item, output) }
        }
        "WebSearch" | "web.search" => web_search(id, item),
        "ImageGeneration" | "image_gen.generation" => image_generation(id, item),
        "CollabAgentToolCall" => delegation(id, item),
        "ImageView" => {
            let path = local_path(&item.get("path").word());
            let mut call = finished("view_image", id);
            call.paths.push(path.clone());
            ToolUse { call, arguments: path.into(), result: None }
        }
        "Sleep" | "clock.sleep" => {
            let arguments = format!("sleep: {} ms", item.any(&["duration_ms", "durationMs"]).raw());
            ToolUse { call: finished("sleep", id), arguments: arguments.into(), result: None }
        }
        _ => return None,
    })
}

/// The call of an item that is written once the call has succeeded, and that holds no result.
fn finished(tool: &str, id: Option<Name>) -> Call {
    let call = tool::call_with(tool, None, id, Json::default());
    Call { own_status: Some(Box::new(Status::of(Outcome::Ok))), ..call }
}

/// A search by the provider, which leaves no result.
pub fn web_search(id: Option<Name>, item: Json) -> ToolUse {
    let action = item.get("action");
    let queries: Vec<Text> = action.get("queries").items().filter_map(Json::text).collect();
    let named = ["query", "url", "pattern"].iter().filter_map(|key| action.get(key).text());
    let mut parts: Vec<Text> = named.filter(|part| !queries.contains(part)).collect();
    parts.extend(queries);
    if parts.is_empty() {
        parts.extend(item.get("query").text());
    }
    let mut call = finished("web_search", id);
    call.page = action.get("url").name();
    // Only the response item has a status.
    if item.get("status").exists() {
        let ending = ended(item, Text::default()).map(|(_, status)| status);
        call.own_status = ending.filter(Status::is_ending).map(Box::new);
    }
    let arguments = Text::join(&parts, "\n");
    call.forms.sent = Some(Fingerprint::words(Event::Web, &arguments).into());
    ToolUse { call, arguments, result: None }
}

pub fn image_generation(id: Option<Name>, item: Json) -> ToolUse {
    let mut call = tool::call_with("image_generation", None, id, Json::default());
    call.paths.extend(item.any(&["saved_path", "savedPath"]).str().map(Into::into));
    let image = content::encoded("image", "", &item.get("result").word());
    let arguments = content::text(item.any(&["revised_prompt", "revisedPrompt"]));
    ToolUse { call, arguments, result: ended(item, image.into()) }
}

fn command(id: Option<Name>, item: Json) -> ToolUse {
    let source = item.get("source").word();
    // A transcript writes `user_shell`, and a database `userShell`.
    let letters = || source.bytes().filter(|&byte| byte != b'_').map(|it| it.to_ascii_lowercase());
    let typed_input = item.get("interaction_input").text();
    let (event, execution) = if letters().eq(*b"usershell") {
        (Event::UserCommand, Execution::Unconfined)
    } else if letters().eq(*b"unifiedexecinteraction") {
        (Event::Command, Execution::Input)
    } else {
        (Event::Command, Execution::Shell)
    };
    let mut call = Call::new(event, execution, Some("shell".into()), id);
    // The item of a `write_stdin` call names the command that started the process.
    let command = match (typed_input, item.get("command").text()) {
        (Some(input), _) => input.into(),
        (None, Some(quoted)) => tool::unquote(&quoted),
        (None, None) => tool::typed_form(item.get("command")).unwrap_or_default(),
    };
    let arguments = command.command.clone();
    // A database quotes the words of a command in another way than we do.
    let mut unquoted = Vec::with_capacity(arguments.size());
    unquoted
        .extend(arguments.as_slice().bytes().filter(|byte| !matches!(byte, b'\'' | b'"' | b'\\')));
    call.forms.item = Some(Digest::of(unquoted));
    tool::set_command(&mut call, command);
    call.cwd = item.get("cwd").str().map(|cwd| local_path(&cwd).into());
    let whole = item.any(&["aggregated_output", "aggregatedOutput"]).text();
    let output = whole.filter(|whole| !whole.is_empty()).unwrap_or_else(|| streams(item));
    let mut result = ended(item, output);
    // The agent also writes "failed", without an exit code, of a process that it could not start.
    if let Some((_, status)) = result.as_mut().filter(|(_, it)| it.outcome == Outcome::Failed)
        && status.exit_code.is_none()
    {
        status.started = Started::Unknown;
    }
    ToolUse { call, arguments, result }
}

/// A transcript maps each path to its change; a database lists them.
fn file_change(id: Option<Name>, item: Json) -> ToolUse {
    let mut call = Call::new(Event::FileWrite, Execution::Patch, Some("apply_patch".into()), id);
    let changes = item.get("changes");
    let is_stored = changes.is_array();
    let listed = changes.items().map(|change| (change.get("path").word(), change));
    let mut changes: Vec<_> = changes.entries().chain(listed).collect();
    changes.sort_by(|one, other| one.0.cmp(&other.0));
    let mut patch = TextBuilder::with_capacity(item.raw().len());
    for (path, change) in changes {
        let kind = change.get("kind").or(change);
        let (verb, sign, edit_kind) = match &*kind.get("type").word() {
            "add" => ("Add", "+", EditKind::Write),
            "delete" => ("Delete", "-", EditKind::Delete),
            // Up to Codex 0.147 a patch can update a file twice, and its item has only the last
            // diff. Only the output shows that, and a database does not keep it.
            "update" if !is_stored => ("Update", "", EditKind::UnifiedDiff),
            _ => ("Update", "", EditKind::Unknown),
        };
        let mut edit = FileEdit::unknown(&*path);
        patch.start_line().push("*** ").push(verb).push(" File: ").push(&*path);
        call.paths.push(path.into_owned());
        if let Some(target) = kind.any(&["move_path", "movePath"]).str() {
            patch.start_line().push("*** Move to: ").push(&*target);
            edit.moved_to = Some(target.to_string());
            call.paths.push(target.into_owned());
        }
        change.any(&["unified_diff", "content", "diff"]).with_text(|body| {
            edit.kind = edit_kind;
            if matches!(edit_kind, EditKind::Write | EditKind::UnifiedDiff) {
                edit.text = body.into();
            }
            // A database adds this to the lines of a file that has moved.
            let before_target = call.paths.last().and_then(|target| body.strip_suffix(target));
            let body =
                before_target.and_then(|it| it.strip_suffix("\n\nMoved to: ")).unwrap_or(body);
            body.lines().for_each(|line| _ = patch.start_line().push(sign).push(line));
        });
        call.edits.push(edit);
    }
    if !tells_every_change(item, &call) {
        call.edits.clear();
    }
    ToolUse { call, arguments: patch.finish(), result: ended(item, streams(item)) }
}

/// An item has one change for each path, in no order, and each is computed from the files as they
/// were before the patch. That is not what happened if the patch touched a file twice.
fn tells_every_change(item: Json, call: &Call) -> bool {
    // Under a heading, the output has a line for each of the patch's sections.
    let sections = item.get("stdout").with_text(|output| output.lines().skip(1).count());
    let has_move = call.paths.len() > call.edits.len();
    let repeats_path = has_move && HashSet::from_iter(&call.paths).len() < call.paths.len();
    // In a database the status comes last, so a list without one may be cut short.
    let is_cut = item.get("changes").is_array() && !item.get("status").exists();
    sections.unwrap_or_default() <= call.edits.len() && !repeats_path && !is_cut
}

fn mcp(id: Option<Name>, item: Json) -> ToolUse {
    let invocation = item.get("invocation").or(item);
    let mut call =
        Call::to_server(&invocation.get("server").word(), &invocation.get("tool").word(), id);
    call.forms.sent = tool::digest(invocation.get("arguments"));
    let reply = item.get("result").get("Ok").or(item.get("result"));
    let error = reply.get("Err").or(item.get("error").get("message")).or(item.get("error"));
    let blocks = Some(reply.get("content")).filter(|blocks| blocks.items().count() > 0);
    let output = error.or(blocks.unwrap_or(reply.get("structuredContent")));
    let mut result = ended(item, content::text(output));
    if let Some((text, status)) = &mut result {
        // The agent records its own refusals as errors. What a server sends is never one.
        let failed = Status::of(Outcome::Failed);
        let shown = if error.exists() {
            let unknown = Status { started: Started::IfAllowed, ..failed };
            tool::read_mcp_error(&call, text).unwrap_or(unknown)
        } else if reply.any(&["isError", "is_error"]).bool() == Some(true) {
            failed
        } else if reply.exists() {
            Status::of(Outcome::Ok)
        } else {
            *status
        };
        *status = Status { is_from_agent: true, duration_ms: status.duration_ms, ..shown };
    }
    ToolUse { call, arguments: content::text(invocation.get("arguments")), result }
}

fn delegation(id: Option<Name>, item: Json) -> ToolUse {
    let mut name = String::new();
    for letter in item.get("tool").or(item.get("type")).word().chars() {
        name.extend(letter.is_ascii_uppercase().then_some('_'));
        name.push(letter.to_ascii_lowercase());
    }
    let task = item.get("prompt").text();
    let event = if task.is_some() { Event::Delegate } else { Event::Tool };
    let call = Call::new(event, Execution::Internal, Some(name.into()), id);
    let call = Call { task: task.clone(), ..call };
    let agents = item.any(&["agents_states", "agentsStates", "statuses", "new_thread_id"]);
    // An older event's `status` is that of the other agent, not of the call.
    let status = if item.get("tool").exists() { item } else { Json::default() };
    ToolUse {
        call,
        arguments: task.unwrap_or_default(),
        result: ended(status, content::text(agents)),
    }
}

fn streams(item: Json) -> Text {
    let streams = ["stdout", "stderr"].map(|key| item.get(key).text().unwrap_or_default());
    Text::join(&streams, "")
}

/// The result, unless the item was recorded before it ended.
fn ended(item: Json, output: Text) -> Option<(Text, Status)> {
    let exit_code =
        item.any(&["exit_code", "exitCode"]).int().and_then(|code| code.try_into().ok());
    let mut status = match (&*item.get("status").word(), exit_code, item.get("success").bool()) {
        ("in_progress" | "inProgress", ..) => return None,
        ("declined", ..) => Status::of(Outcome::Declined),
        ("interrupted", ..) => Status::of(Outcome::Interrupted),
        // The agent writes -1 when the process gave no code.
        (_, Some(-1), _) | ("failed", None, _) | (_, None, Some(false)) => {
            Status::of(Outcome::Failed)
        }
        (_, Some(code), _) => Status::exited(code),
        ("completed", ..) | (.., Some(true)) => Status::of(Outcome::Ok),
        _ => Status::default(),
    };
    status.is_from_agent = true;
    let duration = item.get("duration");
    let nanos = duration.get("nanos").uint().unwrap_or_default();
    let millis = |secs: u64| secs.saturating_mul(1000).saturating_add(nanos / 1_000_000);
    status.duration_ms = item.get("durationMs").uint().or(duration.get("secs").uint().map(millis));
    Some((output, status))
}

/// The path in a `file:` URI; any other text as it is.
fn local_path(uri: &str) -> String {
    let Some(path) = uri.strip_prefix("file://") else {
        return uri.to_owned();
    };
    let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    match path.as_bytes() {
        [b'/', _, b':', ..] => path[1..].replace('/', "\\"),
        [b'/', ..] => path.into_owned(),
        _ => format!(r"\\{}", path.replace('/', "\\")),
    }
}
