//! Who or what started the turn of a call.

use serde_json::json;

use super::{actions, subagent_of};
use crate::support::Image;
use crate::support::rollout::Rollout;

const CRON: &str = "<cron-fire jobId=\"j1\">\n<prompt>\nwater the trees\n</prompt>\n</cron-fire>";
const WHO: [&str; 2] = ["requested_by", "prompt"];

fn after_a_prompt() -> Rollout {
    Rollout::legacy(1).turn("hello").end()
}

#[test]
fn a_turn_is_never_put_down_to_the_prompt_of_another() {
    let delegation = "<codex_delegation><input>prune</input></codex_delegation>";
    let output = json!({"type": "function_call_output", "name": "send_message_to_thread", "output": delegation});
    for (start, expected) in [
        (after_a_prompt().turn("again"), "user | again"),
        (after_a_prompt().turn(CRON), "schedule | water the trees"),
        (
            after_a_prompt().turn("<heartbeat><instructions>look</instructions></heartbeat>"),
            "schedule | look",
        ),
        (after_a_prompt().turn_with(json!({})).item(output), "agent | prune"),
        (after_a_prompt().turn_with(json!({})), "- | -"),
    ] {
        assert_eq!(actions(&start.command("c1", "ls", "", 0), &WHO), [expected]);
    }
}

#[test]
fn a_notice_within_a_turn_does_not_take_it_over() {
    let rollout = Rollout::legacy(1)
        .turn("build")
        .prompt("<task-notification>done</task-notification>")
        .prompt("Tool call error:\n\nuse a tool")
        .command("c1", "ls", "", 0);
    assert_eq!(actions(&rollout, &WHO), ["user | build"]);
}

#[test]
fn what_a_person_typed_is_a_prompt_however_it_begins() {
    for typed in [CRON, "[Sender: me] go on", "Tool call error: why?", "<image of a tree>"] {
        let rollout = Rollout::legacy(1).turn(typed).command("c1", "ls", "", 0);
        let line = json!({"session_id": rollout.id, "ts": 1_772_442_062, "text": typed});
        let image = Image::new().rollout(&rollout).home_file("history.jsonl", line.to_string());
        assert_eq!(image.run(&["actions"]).table(&WHO), [format!("user | {typed}")]);
        assert_eq!(image.timeline().events("unsent", &["text"]), [""; 0]);
    }
}

#[test]
fn a_subagent_s_task_is_read_where_it_is_not_really_encrypted() {
    let task = |payload: &str| {
        let content = json!([{"type": "encrypted_content", "encrypted_content": payload}]);
        let child = subagent_of(&Rollout::legacy(1), 2)
            .turn_with(json!({}))
            .item(json!({"type": "agent_message", "author": "/root", "recipient": "/root/a", "content": content}))
            .command("c1", "ls", "", 0);
        actions(&child, &WHO).remove(0)
    };
    assert_eq!(task("Count the rows."), "agent | Count the rows.");
    assert_eq!(task("gAAAAABn0tRealCipherText_0123456789=="), "agent | [encrypted]");
}
