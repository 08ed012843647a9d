use serde_json::json;

use super::{story, timeline, without};
use crate::support::rollout::{Rollout, execution, message};

fn chat(rollout: Rollout) -> Rollout {
    rollout.turn("go on").reply("Pruned.").end().turn("go on").reply("Pruned.").end()
}

const CHAT: [&str; 4] = ["prompt | go on", "reply | Pruned.", "prompt | go on", "reply | Pruned."];

#[test]
fn what_happened_twice_appears_twice_and_no_more() {
    assert_eq!(story(&chat(Rollout::legacy(1))), CHAT);
    assert_eq!(story(&chat(Rollout::paginated(1))), CHAT);
}

#[test]
fn either_half_of_a_pair_is_enough() {
    assert_eq!(story(&without(chat(Rollout::legacy(1)), "event_msg")), CHAT);
    assert_eq!(story(&without(chat(Rollout::legacy(1)), "response_item")), CHAT);
}

#[test]
fn reasoning_in_parts_is_one_row() {
    let summary = json!([{"type": "summary_text", "text": "Rows."}, {"type": "summary_text", "text": "Trees."}]);
    let rollout = Rollout::legacy(1)
        .turn("count")
        .event(json!({"type": "agent_reasoning", "text": "Rows."}))
        .event(json!({"type": "agent_reasoning", "text": "Trees."}))
        .item(json!({"type": "reasoning", "summary": summary}))
        .item(json!({"type": "reasoning", "summary": [], "encrypted_content": "AAAA"}));
    assert_eq!(story(&rollout), ["prompt | count", "reasoning | Rows.\n\nTrees."]);
}

#[test]
fn a_reply_keeps_the_markup_that_its_twin_lost() {
    let reply = "Ripe.\n<oai-mem-citation>notes.md</oai-mem-citation>";
    let rollout = Rollout::legacy(1)
        .turn("well?")
        .event(json!({"type": "agent_message", "message": "Ripe."}))
        .item(message("assistant", reply));
    assert_eq!(story(&rollout)[1..], [format!("reply | {reply}")]);
}

#[test]
fn a_search_takes_the_id_that_only_its_twin_has() {
    let action = json!({"type": "search", "query": "pear rust"});
    let rollout = Rollout::legacy(1)
        .event(json!({"type": "web_search_end", "call_id": "ws_1", "query": "pear rust", "action": action}))
        .item(json!({"type": "web_search_call", "action": action}));
    let rows = timeline(&[&rollout]).conversation(&["event", "tool_use_id", "text", "source_line"]);
    assert_eq!(rows, ["web | ws_1 | pear rust | 3"]);
}

#[test]
fn the_persons_own_command_is_one_call_in_either_layout() {
    let record = "<user_shell_command>\n<command>\nid -u\n</command>\n<result>\nExit code: 3\n\
                  Duration: 0.0100 seconds\nOutput:\n501\n\n</result>\n</user_shell_command>";
    let mut item = execution("5f0c", "id -u", "501\n", 3);
    item["source"] = "user_shell".into();
    for rollout in [Rollout::legacy(1), Rollout::paginated(1).completed(item)] {
        let run = timeline(&[&rollout.item(message("user", record))]);
        assert_eq!(
            run.conversation(&["turn_type", "event", "command", "exit_code", "text"]),
            [
                "tool_use | user_command | id -u | - | id -u",
                "tool_result | user_command | id -u | 3 | 501\n"
            ]
        );
    }
}

#[test]
fn an_item_without_a_call_is_the_only_record_of_one() {
    let rollout = Rollout::paginated(1).completed(execution("exec-77", "make graft", "ok\n", 0));
    assert_eq!(story(&rollout), ["command | make graft", "command | ok\n"]);
}

#[test]
fn an_item_that_comes_before_its_call_doubles_nothing() {
    let rollout = Rollout::paginated(1)
        .completed(execution("c1", "ls", "pears\n", 2))
        .call("c1", "Bash", json!({"command": "ls"}))
        .output("c1", "pears\n");
    let rows = timeline(&[&rollout]).conversation(&["turn_type", "tool_name", "exit_code"]);
    assert_eq!(rows, ["tool_use | Bash | -", "tool_result | Bash | 2"]);
}

#[test]
fn a_message_between_agents_is_given_once_for_each_id() {
    let letter = json!({"type": "agent_message", "id": "m1", "author": "/root/scout", "recipient": "/root", "content": "found it"});
    let rollout = Rollout::legacy(1).line("inter_agent_communication", letter.clone()).item(letter);
    let rows = timeline(&[&rollout]).events("agent_message", &["text"]);
    assert_eq!(rows, ["agent message /root/scout -> /root: found it"]);
}

#[test]
fn imported_turns_are_flagged_and_their_tool_use_unflattened() {
    let rollout = Rollout::legacy(1)
        .event(json!({"type": "task_started", "turn_id": "external-import-turn-1", "started_at": 1_700_000_000}))
        .event(json!({"type": "user_message", "message": "list"}))
        .item(message("user", "list"))
        .reply("Looking.\n\n[external_agent_tool_call: Bash]\ncommand: ls\n[/external_agent_tool_call]")
        .reply("[external_agent_tool_result: error]\nno\n[/external_agent_tool_result]")
        .event(json!({"type": "agent_message", "message": "<EXTERNAL SESSION IMPORTED>"}))
        .end()
        .turn("again");
    let run = timeline(&[&rollout]);
    assert_eq!(
        run.conversation(&["event", "command", "outcome", "flags", "time_source"]),
        [
            r#"prompt | - | - | ["imported"] | turn"#,
            r#"reply | - | - | ["imported"] | turn"#,
            r#"command | ls | - | ["imported"] | turn"#,
            r#"command | ls | failed | ["imported"] | turn"#,
            "prompt | - | - | [] | record",
        ]
    );
    assert_eq!(run.conversation(&["timestamp_utc"])[0], "2023-11-14T22:13:20.000Z");
    assert_eq!(run.events("import", &["text"]).len(), 1);
}

#[test]
fn a_second_twin_that_a_migration_wrote_is_no_second_prompt() {
    let again =
        json!({"type": "UserMessage", "id": "item-2", "content": [{"type": "text", "text": "go"}]});
    let rollout =
        Rollout::paginated(1).turn("go").completed(again).reply("Done.").prompt("go").prompt("go");
    assert_eq!(timeline(&[&rollout]).events("prompt", &["text"]), ["go"; 3]);
}
