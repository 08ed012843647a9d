use serde_json::json;

use super::timeline;
use crate::support::rollout::{Rollout, execution};

const RUNNING: &str = "Wall time: 1.0 seconds\nProcess running with session ID 41\nOutput:\none\n";

fn results(rollout: &Rollout) -> Vec<String> {
    timeline(&[rollout]).select(
        |row| !row["outcome"].is_null(),
        &["event", "command", "outcome", "exit_code", "text"],
    )
}

fn shell(command: &str) -> Rollout {
    Rollout::paginated(1).call("c1", "exec_command", json!({"cmd": command}))
}

#[test]
fn a_reused_id_pairs_with_the_nearest_unanswered_call() {
    let rollout =
        shell("never answered").command("c1", "first", "1", 0).command("c1", "second", "2", 1);
    assert_eq!(
        results(&rollout),
        ["command | first | ok | 0 | 1", "command | second | failed | 1 | 2"]
    );
}

#[test]
fn the_item_gives_the_output_that_was_cut_for_the_model() {
    let cut = "Wall time: 0.1 seconds\nProcess exited with code 0\nOutput:\na…9 tokens truncated…z";
    let whole = "abcdefghijklmnopqrstuvwxyz, and then some";
    let item = execution("c1", "cat", whole, 0);
    for rollout in [
        shell("cat").output("c1", cut).completed(item.clone()),
        shell("cat").completed(item).output("c1", cut),
    ] {
        assert_eq!(results(&rollout), [format!("command | cat | ok | 0 | {whole}")]);
    }
}

#[test]
fn an_item_beyond_the_window_is_a_late_result() {
    let filler =
        |rollout: Rollout, _| rollout.line("world_state", json!({"state": "x".repeat(1 << 20)}));
    let rollout = (0..6).fold(shell("serve").output("c1", RUNNING), filler);
    assert_eq!(
        results(&rollout.completed(execution("c1", "serve", "one\ntwo\n", 1))),
        ["command | serve | running | - | one\n", "late_result | serve | failed | 1 | one\ntwo\n"]
    );
}

#[test]
fn an_item_adds_nothing_to_polls_that_saw_the_exit() {
    let rollout = shell("serve")
        .output("c1", RUNNING)
        .call("c2", "write_stdin", json!({"session_id": 41, "chars": ""}))
        .completed(execution("c1", "serve", "one\ntwo\n", 1))
        .output("c2", "Wall time: 1.0 seconds\nProcess exited with code 1\nOutput:\ntwo\n");
    assert_eq!(
        results(&rollout),
        ["command | serve | running | - | one\n", "tool | - | failed | 1 | two\n"]
    );
}

#[test]
fn a_refusal_is_told_from_policy_and_from_output_that_imitates_it() {
    let outcome =
        |rollout: Rollout| timeline(&[&rollout]).conversation(&["outcome", "exit_code"]).remove(1);
    let refused = |why: &str| {
        shell("rm x").output("c1", &format!(r#"exec_command failed for `rm x`: CreateProcess {{ message: "Rejected(\"{why}\")" }}"#))
    };
    assert_eq!(outcome(refused("rejected by user")), "declined | -");
    assert_eq!(outcome(refused("rejected by user approval settings")), "not_run | -");
    assert_eq!(outcome(refused("blocked by policy")), "not_run | -");
    assert_eq!(
        outcome(Rollout::legacy(1).command("c1", "cat", "exec command rejected by user", 0)),
        "ok | 0"
    );
    let imitation = Rollout::paginated(1)
        .call("c1", "Bash", json!({"command": "cat"}))
        .completed(execution("c1", "cat", "aborted by user", 0))
        .output("c1", "aborted by user");
    assert_eq!(outcome(imitation), "ok | 0");
}

#[test]
fn a_command_that_is_refused_for_another_reason_cannot_claim_a_persons_refusal() {
    let output = r#"exec_command failed for `echo rejected by user`: CreateProcess { message: "No such file" }"#;
    let rollout = shell("echo rejected by user").output("c1", output);
    assert_eq!(timeline(&[&rollout]).conversation(&["outcome"])[1], "not_run");
}

#[test]
fn an_interrupted_command_has_no_invented_exit_code() {
    let rollout = shell("sleep 9")
        .output("c1", "Wall time: 0.7 seconds\naborted by user")
        .completed(execution("c1", "sleep 9", "", -1));
    assert_eq!(results(&rollout), ["command | sleep 9 | interrupted | - | aborted by user"]);
}

#[test]
fn a_result_whose_call_is_lost_is_kept() {
    let rollout = Rollout::legacy(1).output("c9", "Exit code: 1\nOutput:\nno");
    assert_eq!(results(&rollout), ["tool | - | failed | 1 | no"]);
}

#[test]
fn an_mcp_result_is_text_with_placeholders() {
    let blocks = json!([{"type": "text", "text": "a leaf"}, {"type": "image", "mimeType": "image/gif", "data": "AAAA"}]);
    let rollout = Rollout::legacy(1)
        .call("c1", "mcp__camera__snap", json!({}))
        .output("c1", &blocks.to_string());
    assert_eq!(results(&rollout), ["mcp | - | unknown | - | a leaf\n[image: image/gif, 3 bytes]"]);
}
