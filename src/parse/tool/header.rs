//! The headers that the agent puts before what a command or a script printed.

use super::command;
use crate::model::{Outcome, Process, ProcessKind, Started, Status, Text};
use crate::read::json::Tape;

/// Older releases wrap an output in JSON.
pub fn from_json(output: &Text) -> Option<(Text, Status)> {
    let (mut tape, decoded) = (Tape::default(), output.decode());
    let wrapper = tape.parse(&decoded).ok()?;
    let metadata = wrapper.get("metadata");
    let mut status = Status::exited(metadata.get("exit_code").int()?.try_into().ok()?);
    status.duration_ms = metadata.get("duration_seconds").float().map(millis);
    Some((wrapper.get("output").text()?, status))
}

/// What follows the header, and what the header says. `None` if there is no header.
pub fn from_lines(output: &Text) -> Option<(Text, Status)> {
    let after_command = without_command(output);
    let output = after_command.as_ref().unwrap_or(output);
    let (mut status, mut duration_ms, mut rest) = (Status::default(), None, output.as_slice());
    loop {
        let (line, after) = rest.first_line()?;
        let line = line.decode();
        let value = |keys: &[&str]| keys.iter().find_map(|&key| line.strip_prefix(key));
        if line == "Output:" && rest.size() < output.size() {
            return Some((output.share(after), Status { duration_ms, ..status }));
        } else if line == "aborted by user" && after.is_empty() {
            let status = Status { duration_ms, ..Status::of(Outcome::Interrupted) };
            return Some((output.share(rest), status));
        } else if let Some(code) = value(&["Process exited with code ", "Exit code: "]) {
            status = Status::exited(code.parse().ok()?);
            status.polled_end = Some(status.outcome);
        } else if let Some(id) = value(&["Process running with session ID "]) {
            status = running(ProcessKind::Session, id);
        } else if let Some(time) = value(&["Wall time: ", "Wall time ", "Duration: "]) {
            duration_ms = time.strip_suffix(" seconds").unwrap_or(time).parse().ok().map(millis);
        } else if let Some(end) = value(&["Script "]) {
            status = script(end);
        } else {
            value(&["Chunk ID: ", "Original token count: ", "Total output lines: "])?;
        }
        rest = after;
    }
}

/// Some releases begin with the command, which can hold line breaks and so imitate what follows.
fn without_command(output: &Text) -> Option<Text> {
    output.starts_with("Command: ").then_some(())?;
    let decoded = output.decode();
    let next = ["\nChunk ID: ", "\nWall time: "];
    let end = next.into_iter().filter_map(|next| command::quoted_len(&decoded, next)).min()?;
    Some(output.share(output.as_slice().strip_prefix(&decoded[..=end])?))
}

fn script(end: &str) -> Status {
    let outcome = match end {
        "completed" => Outcome::Ok,
        "failed" => Outcome::Failed,
        "terminated" => Outcome::Interrupted,
        _ => {
            let cell = end.strip_prefix("running with cell ID ");
            return cell.map_or_else(Status::default, |id| running(ProcessKind::Cell, id));
        }
    };
    Status { started: Started::Yes, polled_end: Some(outcome), ..Status::of(outcome) }
}

fn running(kind: ProcessKind, id: &str) -> Status {
    Status {
        process: Some(Process::new(kind, id)),
        is_from_agent: true,
        ..Status::of(Outcome::Running)
    }
}

fn millis(seconds: f64) -> u64 {
    (seconds * 1000.0).round() as u64
}
