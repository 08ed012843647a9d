//! What a tool's result says of how its call ended: by the agent's header, else by a whole sign of
//! that tool. A result that is neither shows that a known tool ran, and nothing of any other.

use std::sync::LazyLock;

use regex::Regex;

use super::header;
use super::signs::SignReader;
use crate::catalog::tools::{self, Output, Tool};
use crate::model::{
    Call, Event, Execution, Fingerprint, InnerRefusal, Outcome, Phrase, Started, Status, Text,
};
use crate::parse::content;
use crate::read::json::{Json, Tape};

const NO_TRUNCATE: &str = "<open-interpreter-harness-no-truncate>\n";
/// The groups of signs that apply without a tool naming them.
const ANY_TOOL: &str = "any_tool";
const HEADER_TOOL: &str = "header_tool";
/// Those of the native tools that can be refused, for a result whose tool is not known.
const NATIVE: [&str; 8] =
    [ANY_TOOL, HEADER_TOOL, "exec_command", "shell", "patch", "write_stdin", "mcp", "rejection"];

/// The output without the agent's wrapping, and the status that only the agent's own words give.
///
/// `elapsed_ms` is the time between the call and its result, if both were recorded as they came.
pub fn read_output(call: &Call, output: &Text, elapsed_ms: Option<u64>) -> (Text, Status) {
    let tool = call.tool.as_deref().and_then(tools::find);
    let is_in_time = call.wait_ms.zip(elapsed_ms).is_some_and(|(wait, elapsed)| elapsed < wait);
    let reader = SignReader { call, can_be_imitated: false, is_marked: false, is_in_time };
    match tool {
        _ if call.execution == Execution::Mcp => of_mcp(reader, output),
        Some(tool) if tool.output == Output::Header => with_header(reader, tool, output),
        Some(tool) => bare(reader, tool, output),
        None => {
            let (text, marked) = without_mark(output);
            let is_lost = call.tool.is_none();
            let wrapped = if marked { None } else { unwrap(output, is_lost) };
            match wrapped {
                Some(found) if is_lost => found,
                Some((inner, _)) => (inner, Status::default()),
                None => {
                    let groups = if is_lost { &NATIVE[..] } else { &[ANY_TOOL] };
                    let found = reader.find(groups.iter().copied(), output);
                    (text, found.map_or_else(Status::default, |found| found.status))
                }
            }
        }
    }
}

/// The command that the agent's refusal of `call` names, where no output can imitate one.
pub fn refused_command(call: &Call, output: &Text) -> Option<Text> {
    let tool = tools::find(call.tool.as_deref()?).filter(|tool| tool.output == Output::Header)?;
    let reader = SignReader { call, can_be_imitated: false, is_marked: false, is_in_time: false };
    reader.find(signs_of(tool), output)?.command
}

/// Whether what the call printed can pass for the agent's own words.
pub fn can_imitate(call: &Call) -> bool {
    call.tool.as_deref().and_then(tools::find).is_some_and(|tool| tool.output == Output::Bare)
}

/// The status of an MCP call that the agent answered with this error itself.
pub fn read_mcp_error(call: &Call, error: &Text) -> Option<Status> {
    let reader = SignReader { call, can_be_imitated: false, is_marked: false, is_in_time: false };
    reader.find(["mcp", ANY_TOOL, HEADER_TOOL], error).map(|found| found.status)
}

/// Whether the agent cut something out before the model saw it.
pub fn is_truncated(output: &Text) -> bool {
    static MARK: LazyLock<Phrase> = LazyLock::new(|| Phrase::new(" truncated"));
    MARK.split(output.as_slice()).is_some()
}

/// Where the agent's own mark stands for what it has cut out of a text, in decoded bytes.
pub fn clipped_at(text: &Text) -> Option<usize> {
    static MARK: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(…|\.\.\.) ?\[?\d+ (tokens|chars|bytes) truncated").expect("a valid pattern")
    });
    is_truncated(text).then(|| Some(MARK.find(&text.decode())?.start())).flatten()
}

fn with_header(reader: SignReader, tool: &Tool, output: &Text) -> (Text, Status) {
    let event = reader.call.event;
    let runs = matches!(event, Event::Command | Event::FileWrite);
    let Some((mut text, mut status)) = unwrap(output, runs) else {
        let groups = [ANY_TOOL, HEADER_TOOL].into_iter().chain(signs_of(tool));
        let started = if tool.free_refusals { Started::IfAllowed } else { Started::Yes };
        let otherwise = Status { started, ..Status::default() };
        return (output.clone(), reader.find(groups, output).map_or(otherwise, |it| it.status));
    };
    // A patch that was run through the shell has its own wrapping inside the shell's.
    if event == Event::FileWrite && status.exit_code.is_none() {
        (text, status) = unwrap(&text, true).unwrap_or((text, status));
    }
    if status.outcome == Outcome::Failed && status.exit_code.is_none() {
        status.inner_refusal = inner_refusal(reader, &text);
    }
    if status.outcome == Outcome::Unknown {
        status.started = Started::Yes;
    }
    (text, status)
}

fn bare(reader: SignReader, tool: &Tool, output: &Text) -> (Text, Status) {
    let (text, is_marked) = without_mark(output);
    let reader = SignReader { is_marked, can_be_imitated: true, ..reader };
    let found = reader.find([ANY_TOOL].into_iter().chain(signs_of(tool)), &text);
    let status = found.map(|found| found.status).unwrap_or_else(|| match tool.execution {
        Execution::Unknown => Status::default(),
        Execution::Permissions => match Grant::read(&text) {
            Some(Grant::Nothing) => Status::of(Outcome::Declined),
            Some(_) => Status::of(Outcome::Ok),
            None => Status::default(),
        },
        _ => Status::ran(),
    });
    (text, status)
}

fn of_mcp(reader: SignReader, output: &Text) -> (Text, Status) {
    let (inner, header) = unwrap(output, false).unwrap_or((output.clone(), Status::default()));
    let text = from_blocks(&inner).unwrap_or(inner);
    let status = read_mcp_error(reader.call, &text).unwrap_or_else(Status::ran);
    (text, Status { duration_ms: header.duration_ms, ..status })
}

/// The agent appends the error that ended a script to all that the script printed.
fn inner_refusal(reader: SignReader, output: &Text) -> Option<InnerRefusal> {
    let decoded = output.decode();
    let (_, error) = decoded.rsplit_once("Script error:\n")?;
    let found = reader.find(NATIVE, &error.trim_end().into())?;
    let Status { outcome, started, refused_by: by, .. } = found.status;
    let command = found.command.map(|command| Fingerprint::words(Event::Command, &command));
    (started == Started::No).then_some(InnerRefusal { outcome, by, command })
}

fn signs_of(tool: &Tool) -> impl Iterator<Item = &str> {
    tool.signs.iter().map(String::as_str)
}

fn without_mark(output: &Text) -> (Text, bool) {
    match output.as_slice().strip_prefix(NO_TRUNCATE) {
        Some(rest) => (output.share(rest), true),
        None => (output.clone(), false),
    }
}

fn unwrap(output: &Text, can_be_json: bool) -> Option<(Text, Status)> {
    if can_be_json && output.starts_with("{") {
        return header::from_json(output);
    }
    header::from_lines(output)
}

/// An MCP server's content blocks are handed to the model as JSON.
fn from_blocks(output: &Text) -> Option<Text> {
    let decoded = output.starts_with("[{").then(|| output.decode())?;
    let mut tape = Tape::default();
    let blocks = tape.parse(&decoded).ok()?;
    blocks.items().all(|block| block.get("type").exists()).then(|| content::text(blocks))
}

/// The answer to `request_permissions`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grant {
    Nothing,
    ForTurn,
    ForSession,
}

impl Grant {
    pub fn read(output: &Text) -> Option<Self> {
        fn grants(value: Json) -> bool {
            value.bool() == Some(true)
                || value.str().is_some()
                || value.items().chain(value.entries().map(|(_, inner)| inner)).any(grants)
        }
        let (mut tape, decoded) = (Tape::default(), output.decode());
        let answer = tape.parse(&decoded).ok()?;
        let permissions = Some(answer.get("permissions")).filter(|it| it.is_object())?;
        Some(match grants(permissions) {
            false => Self::Nothing,
            true if answer.get("scope").is("session") => Self::ForSession,
            true => Self::ForTurn,
        })
    }
}
