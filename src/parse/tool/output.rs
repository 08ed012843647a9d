//! What a tool's output says of how its call ended.

use crate::catalog::tools::{self, Sign};
use crate::model::{Call, Event, Outcome, Status, Text};
use crate::parse::content;
use crate::read::json::Tape;

const NO_TRUNCATE: &str = "<open-interpreter-harness-no-truncate>\\n";

/// The output without the agent's wrapping, and the status that only the wrapping may give.
pub fn read_output(call: &Call, output: &Text) -> (Text, Status) {
    let name = call.tool.as_deref().unwrap_or_default();
    if let Some(rest) = output.escaped().strip_prefix(NO_TRUNCATE) {
        return (output.suffix(rest), by_sign(name, rest, true));
    }
    let bare = tools::find(name).is_some_and(|tool| tool.bare);
    let wrapped = if bare { None } else { unwrap(call, output) };
    match wrapped {
        _ if call.event == Event::Mcp => {
            let (inner, status) = wrapped.unwrap_or_else(|| (output.clone(), Status::default()));
            let outcome = by_sign(name, inner.escaped(), false).outcome;
            (from_blocks(&inner).unwrap_or(inner), Status { outcome, ..status })
        }
        // A patch that was run through the shell has its own wrapping inside the shell's.
        Some((inner, status)) if call.event == Event::FileWrite && status.exit_code.is_none() => {
            unwrap(call, &inner).unwrap_or((inner, status))
        }
        Some(found) => found,
        None => (output.clone(), by_sign(name, output.escaped(), false)),
    }
}

/// Whether the agent cut something out before the model saw it.
pub fn is_truncated(output: &Text) -> bool {
    memchr::memmem::find(output.escaped().as_bytes(), b" truncated").is_some()
}

fn unwrap(call: &Call, output: &Text) -> Option<(Text, Status)> {
    let runs = matches!(call.event, Event::Command | Event::FileWrite) || call.tool.is_none();
    match output.escaped().starts_with('{') {
        true if runs => from_json(output),
        _ => from_header(output),
    }
}

/// Older releases wrap an output in JSON.
fn from_json(output: &Text) -> Option<(Text, Status)> {
    let (mut tape, decoded) = (Tape::default(), output.decode());
    let wrapper = tape.parse(&decoded).ok()?;
    let metadata = wrapper.get("metadata");
    let mut status = Status::exited(metadata.get("exit_code").int()?.try_into().ok()?);
    status.duration_ms = metadata.get("duration_seconds").float().map(millis);
    Some((wrapper.get("output").text()?, status))
}

/// An MCP server's content blocks are handed to the model as JSON.
fn from_blocks(output: &Text) -> Option<Text> {
    let decoded = output.escaped().starts_with("[{").then(|| output.decode())?;
    let mut tape = Tape::default();
    let blocks = tape.parse(&decoded).ok()?;
    blocks.items().all(|block| block.get("type").exists()).then(|| content::text(blocks))
}

fn from_header(output: &Text) -> Option<(Text, Status)> {
    let (mut status, mut rest) = (Status::default(), output.escaped());
    loop {
        let (line, after) = first_line(rest)?;
        let value = |keys: &[&str]| keys.iter().find_map(|key| line.strip_prefix(key));
        if line == "Output:" && rest.len() < output.escaped().len() {
            return Some((output.suffix(after), status));
        } else if line == "aborted by user" && after.is_empty() {
            return Some((output.suffix(rest), Status { outcome: Outcome::Interrupted, ..status }));
        } else if let Some(code) = value(&["Process exited with code ", "Exit code: "]) {
            status =
                Status { duration_ms: status.duration_ms, ..Status::exited(code.parse().ok()?) };
        } else if let Some(process) = value(&["Process running with session ID "]) {
            (status.outcome, status.process) = (Outcome::Running, process.parse().ok());
        } else if let Some(time) = value(&["Wall time: ", "Wall time ", "Duration: "]) {
            status.duration_ms = time.trim_end_matches(" seconds").parse().ok().map(millis);
        } else if let Some(end) = value(&["Script "]) {
            status.outcome = match end {
                "completed" => Outcome::Ok,
                "failed" => Outcome::Failed,
                "terminated" => Outcome::Interrupted,
                _ => end.starts_with("running").then_some(Outcome::Running)?,
            };
        } else {
            value(&["Chunk ID: ", "Original token count: ", "Total output lines: ", "Command: "])?;
        }
        rest = after;
    }
}

/// Splits escaped text at its first line end.
fn first_line(escaped: &str) -> Option<(&str, &str)> {
    let mut from = 0;
    while let Some(found) = memchr::memchr(b'\\', escaped.as_bytes().get(from..)?) {
        from += found + 2;
        if escaped.as_bytes().get(from - 1) == Some(&b'n') {
            return Some((&escaped[..from - 2], &escaped[from..]));
        }
    }
    (!escaped.is_empty()).then_some((escaped, ""))
}

fn by_sign(tool: &str, output: &str, marked: bool) -> Status {
    let status = |sign: &Sign| {
        let rest = sign.starts.iter().find_map(|start| output.strip_prefix(start.escaped()))?;
        let words = output.trim_end_matches(['\\', '"', ')', '}', ' ', '.']);
        let fits = (marked || !sign.marked)
            && (rest.is_empty() || !sign.whole)
            && sign.tools.as_ref().is_none_or(|tools| tools.iter().any(|name| name == tool))
            && sign.ends.as_ref().is_none_or(|end| words.ends_with(end.escaped()))
            && sign.holds.as_ref().is_none_or(|part| output.contains(part.escaped()));
        let digits = || rest.split(|c: char| !c.is_ascii_digit() && c != '-').next()?.parse().ok();
        let exit_code = if sign.code { digits() } else { None };
        fits.then_some(Status { exit_code, ..Status::of(sign.outcome) })
    };
    tools::signs().iter().find_map(status).unwrap_or_default()
}

fn millis(seconds: f64) -> u64 {
    (seconds * 1000.0).round() as u64
}
