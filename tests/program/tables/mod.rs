//! `actions`, `sessions` and `show`.

mod actions;
mod approvals;
mod sessions;
mod show;

use serde_json::{Value, json};

use crate::support::rollout::Rollout;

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
