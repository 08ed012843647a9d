//! `changes`, and the files of an action.

mod commands;
mod extract;
mod files;
mod replay;

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::Image;
use crate::support::rollout::{PROJECT, Rollout};

fn session() -> Rollout {
    Rollout::legacy(1).turn("go")
}

/// A session in which each of `lines` succeeds in silence.
fn running(lines: &[&str]) -> Rollout {
    let run = |rollout: Rollout, (at, line)| rollout.command(&format!("c{at}"), line, "", 0);
    lines.iter().copied().enumerate().fold(session(), run)
}

fn patched(rollout: Rollout, id: &str, body: &str, exit_code: i32) -> Rollout {
    let input = format!("*** Begin Patch\n{body}\n*** End Patch");
    let output = format!("Exit code: {exit_code}\nWall time: 0 seconds\nOutput:\n");
    rollout
        .item(json!({"type": "custom_tool_call", "call_id": id, "name": "apply_patch", "input": input}))
        .item(json!({"type": "custom_tool_call_output", "call_id": id, "output": output}))
}

/// `fields` of each change, with paths from the project.
fn changes(rollout: &Rollout, fields: &[&str]) -> Vec<String> {
    let rows = Image::new().rollout(rollout).run(&["changes"]).expect_exit(0).table(fields);
    rows.iter().map(|row| row.replace(&format!("{PROJECT}/"), "")).collect()
}

/// As a table shows it.
fn hash(contents: Option<&str>) -> String {
    let hex = |text| Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect();
    contents.map_or("-".to_owned(), hex)
}
