//! A transcript's entry for a call and its result.

use anstyle::Style;
use serde_json::Value;

use super::answer;
use super::marks::Marks;
use crate::analyze::actions::{Action, Approval};
use crate::model::human;
use crate::model::{Decider, Event, Text};
use crate::output::page::{Fold, Page, caveats};
use crate::output::terminal::{self, BLUE, BOLD, CYAN, DIM, GREEN, MAGENTA, PLAIN, RED};
use crate::parse::stores::debug::Printed;

const OUTPUT_LINES: usize = 5;
const DIFF_LINES: usize = 40;

/// The keys under which file tools give the text that they take out, and that they put in.
const REMOVED: [&str; 4] = ["old_string", "oldString", "oldText", "search"];
const ADDED: [&str; 5] = ["new_string", "newString", "newText", "replace", "content"];

pub fn draw(action: &Action, marks: &Marks, page: &mut Page) {
    let call = &action.call;
    let (label, style) = match call.event {
        Event::UserCommand => ("user !", CYAN.bold()),
        Event::Command | Event::Code => ("run", BLUE.bold()),
        Event::FileWrite => ("edit", BLUE.bold()),
        Event::FileRead => ("read", BLUE.bold()),
        Event::Web => ("web", BLUE.bold()),
        Event::Mcp => ("mcp", BLUE.bold()),
        _ => ("tool", BLUE.bold()),
    };
    page.entry(action.row.timestamp(), label, style);
    page.hanging(|page| request(action, marks, page));
    if let Some(requested) = &call.requested_command {
        page.hanging(|page| page.text(&requested.prefixed("in place of: "), MAGENTA, Fold::Never));
    }
    if let Some(reason) = action.justification() {
        page.hanging(|page| page.text(&reason.prefixed("asks: "), MAGENTA, Fold::Never));
    }
    if let Some(output) = action.output() {
        let mut text = page.prepare(output);
        if action.executed() == Some(false) {
            text = without_debug_syntax(&text).unwrap_or(text);
        }
        let fold = marks.fold(action.result.as_ref().unwrap_or(&action.row), OUTPUT_LINES);
        page.block("│ ", &text, fold, |_| DIM);
    }
    page.remarks("└ ", &verdict(action));
    for it in action.answers() {
        page.entry(it.at, "answer", MAGENTA);
        page.text(&answer::words(it.verdict, it.by, it.note.as_ref()), MAGENTA, Fold::Never);
    }
    // A late result with a finding has an entry of its own.
    let result = action.result.iter().filter(|row| row.event != Event::LateResult);
    action.call_row().into_iter().chain(result).for_each(|row| marks.draw(row, page));
}

/// The agent ends some refusals with an error as Rust prints it.
fn without_debug_syntax(refusal: &str) -> Option<String> {
    let mut starts = refusal.rmatch_indices(": ").map(|(at, _)| at + 2).take(16);
    starts.find_map(|at| {
        Some(format!("{}{}", &refusal[..at], Printed(refusal[at..].trim_end()).unwrapped()?))
    })
}

fn request(action: &Action, marks: &Marks, page: &mut Page) {
    let call = &action.call;
    let Some(row) = action.call_row() else {
        return page.text(&"(the call itself is lost)".into(), DIM, Fold::Never);
    };
    let tool = call.tool.as_deref().unwrap_or_default();
    match (call.event, &call.command) {
        (Event::FileWrite, command) => {
            let text = command.as_ref().unwrap_or(&row.text);
            let diff = diff_of_arguments(text, &call.paths);
            page.block(
                "",
                &page.prepare(diff.as_ref().unwrap_or(text)),
                marks.fold(row, DIFF_LINES),
                diff_style,
            );
        }
        (_, Some(command)) if call.process.is_none() => page.text(command, PLAIN, Fold::Never),
        (Event::FileRead, _) if !call.paths.is_empty() && !page.full => {
            page.text(&Text::from(format!("{tool} {}", call.paths.join(", "))), PLAIN, Fold::Never);
        }
        _ => page.text(
            &call.task.as_ref().unwrap_or(&row.text).prefixed(&format!("{tool} ")),
            PLAIN,
            Fold::Never,
        ),
    }
}

/// A file tool's JSON arguments as a diff.
fn diff_of_arguments(arguments: &Text, paths: &[String]) -> Option<Text> {
    let arguments: Value = serde_json::from_str(&arguments.decode()).ok()?;
    if let Some(patch) = ["patch", "input"].iter().find_map(|key| arguments[key].as_str()) {
        return Some(patch.into());
    }
    let mut lines = vec![format!("*** {}", paths.join(", "))];
    for edit in [&arguments].into_iter().chain(arguments["edits"].as_array().into_iter().flatten())
    {
        for (sign, keys) in [('-', &REMOVED[..]), ('+', &ADDED[..])] {
            let text = keys.iter().find_map(|key| edit[key].as_str()).unwrap_or_default();
            lines.extend(text.lines().map(|line| format!("{sign}{line}")));
        }
    }
    (lines.len() > 1).then(|| lines.join("\n").into())
}

fn diff_style(line: &str) -> Style {
    match line.as_bytes() {
        b"*** Begin Patch" | b"*** End Patch" | [b'@', b'@', ..] => DIM,
        [b'*', b'*', b'*', ..] => BOLD,
        [b'+', ..] => GREEN,
        [b'-', ..] => RED,
        _ => PLAIN,
    }
}

fn verdict(action: &Action) -> Vec<(Style, String)> {
    let outcome = action.outcome_word();
    let words = if outcome == "unknown" {
        "no status recorded".to_owned()
    } else {
        outcome.replace('_', " ")
    };
    let mut parts = vec![(terminal::style_of(outcome), words)];
    let status = action.status.unwrap_or_default();
    parts.extend(
        status.exit_code.filter(|&code| code != 0).map(|code| (RED, format!("exit {code}"))),
    );
    parts.extend(
        status
            .duration_ms
            .filter(|&millis| millis > 0)
            .map(|millis| (DIM, human::duration(millis))),
    );
    let (permission, is_escalated) = (action.permission(), action.escalated() == Some(true));
    let approval = match (permission.approval, permission.decided_by) {
        (Approval::Accepted, Some(Decider::Model)) => Some("accepted by the reviewing model"),
        (Approval::Accepted, _) => Some("accepted"),
        (Approval::Remembered, _) => Some("accepted and remembered"),
        (Approval::ByRule, _) => Some("allowed by a rule"),
        (Approval::Declined, Some(Decider::Model)) => Some("refused by the reviewing model"),
        (Approval::Declined, Some(Decider::Hook)) => Some("refused by a hook"),
        (Approval::Declined, Some(Decider::Rule)) => Some("refused by a rule"),
        (Approval::Declined, _) if outcome != "declined" => Some("declined"),
        (Approval::Unknown, _) if is_escalated => Some("answer not recorded"),
        _ => None,
    };
    parts.extend(approval.map(|approval| (MAGENTA, approval.to_owned())));
    if permission.sandboxed == Some(false)
        && (is_escalated || permission.approval == Approval::ByRule)
    {
        parts.push((MAGENTA, "outside the sandbox".to_owned()));
    }
    let result_from = action.result.as_ref().and_then(|result| result.recovered_from);
    parts.extend(caveats(action.row.recovered_from.or(result_from), action.flags()));
    parts
}
