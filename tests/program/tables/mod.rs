//! `actions`, `sessions` and `show`.

mod actions;
mod approvals;
mod network;
mod requesters;
mod scripts;
mod sessions;
mod show;
mod status;
mod tokens;

use serde_json::{Value, json};

use crate::support::Image;
use crate::support::rollout::Rollout;

fn actions(rollout: &Rollout, fields: &[&str]) -> Vec<String> {
    Image::new().rollout(rollout).run(&["actions"]).expect_exit(0).table(fields)
}

/// What `exec_command` answers when `command` is rejected for `reason`.
fn refusal(command: &str, reason: &str) -> String {
    let message = format!("Rejected({reason:?})");
    format!(
        "exec_command failed for `/bin/bash -lc '{command}'`: CreateProcess {{ message: {message:?} }}"
    )
}

/// The arguments of a command that asks to leave the sandbox.
fn escalated(command: &str) -> Value {
    json!({"cmd": command, "sandbox_permissions": "require_escalated", "justification": "it needs the network"})
}

fn exited(code: i32, output: &str) -> String {
    format!("Wall time: 0.2500 seconds\nProcess exited with code {code}\nOutput:\n{output}")
}

const REJECTED: &str = "exec command rejected by user";

/// A patch of one `change`, and its success.
fn patch(rollout: Rollout, id: &str, change: &str) -> Rollout {
    let input = format!("*** Begin Patch\n*** {change}\n*** End Patch");
    rollout
        .item(json!({"type": "custom_tool_call", "call_id": id, "name": "apply_patch", "input": input}))
        .item(json!({"type": "custom_tool_call_output", "call_id": id, "output": "Exit code: 0\nWall time: 0 seconds\nOutput:\nSuccess."}))
}

fn subagent_of(parent: &Rollout, thread: u64) -> Rollout {
    let spawn = json!({"thread_spawn": {"parent_thread_id": parent.id, "depth": 1}});
    Rollout::legacy(thread).header(json!({"source": {"subagent": spawn}}))
}
