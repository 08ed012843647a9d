//! The requests to the model that some releases log whole.

use serde_json::{Value, json};

use crate::support::Image;
use crate::support::log::LogLine;
use crate::support::rollout::{Rollout, thread_id};

const FIELDS: [&str; 4] = ["turn_type", "tool_use_id", "time_source", "text"];

fn request(thread: u64, secs: u64, messages: &[Value]) -> LogLine {
    let body = json!({"messages": messages, "model": "acme-1"});
    let body = format!("POST to https://models.example.com/v1: {body}");
    LogLine { session: thread_id(thread), secs, target: "codex_http_client::transport", body }
}

/// One response that says "Looking." and runs `ls`, and its result, over the chat API.
fn chat_step(output: &str) -> [Value; 2] {
    let function = json!({"name": "Bash", "arguments": r#"{"command":"ls"}"#});
    [
        json!({"role": "assistant", "content": "Looking.", "tool_calls": [{"type": "function", "id": "call_Bash", "function": function}]}),
        json!({"role": "tool", "tool_call_id": "call_Bash", "content": output}),
    ]
}

#[test]
fn each_event_comes_once_and_what_happened_twice_comes_twice() {
    let all = [chat_step("first"), chat_step("<system>ERROR: second</system>")].concat();
    let title = [json!({"role": "user", "content": "Write a title."})];
    let call = LogLine {
        target: "codex_core::stream_events_utils",
        body: r#"ToolCall: Bash {"command":"ls"}"#.into(),
        ..request(1, 61, &[])
    };
    let lines = [
        call,
        request(1, 62, &all[..2]),
        request(1, 63, &title),
        request(1, 64, &all),
        request(1, 65, &all),
    ];
    let image = Image::new().log(lines);
    assert_eq!(
        image.timeline().conversation(&FIELDS),
        [
            r#"tool_use | call_Bash | record | {"command":"ls"}"#,
            "assistant | - | copy | Looking.",
            "tool_result | call_Bash | copy | first",
            "assistant | - | copy | Looking.",
            r#"tool_use | call_Bash | copy | {"command":"ls"}"#,
            "tool_result | call_Bash | copy | second",
        ]
    );
    assert_eq!(
        image.run(&["actions"]).table(&["executed", "output"]),
        ["true | first", "true | second"]
    );
}

#[test]
fn a_result_after_a_compaction_is_new_although_its_id_is_not() {
    let [mut call, result] = chat_step("second");
    call["tool_calls"][0]["function"]["arguments"] = r#"{"command":"pwd"}"#.into();
    let compacted = [json!({"role": "user", "content": "So far."}), call, result];
    let image = Image::new().log([request(1, 61, &chat_step("first")), request(1, 62, &compacted)]);
    assert_eq!(
        image.run(&["actions"]).table(&["command", "output"]),
        ["ls | first", "pwd | second"]
    );
}

#[test]
fn a_message_that_is_respelled_in_the_next_request_is_no_second_event() {
    let step = |marker: Value| {
        let said = json!([{"type": "thinking", "thinking": "Hm."}, {"type": "tool_use", "id": "t1", "name": "Read", "input": {"path": "a"}}]);
        let result = json!([{"type": "tool_result", "tool_use_id": "t1", "content": "pears", "cache_control": marker}]);
        [json!({"role": "assistant", "content": said}), json!({"role": "user", "content": result})]
    };
    let lines =
        [request(1, 61, &step(json!({"type": "ephemeral"}))), request(1, 62, &step(Value::Null))];
    assert_eq!(
        Image::new().log(lines).timeline().conversation(&["text"]),
        ["Hm.", r#"{"path":"a"}"#, "pears"]
    );
}

#[test]
fn a_fork_s_request_does_not_repeat_its_parent_under_its_own_id() {
    let parent = Rollout::legacy(1)
        .turn("go")
        .reply("Looking.")
        .call("call_Bash", "Bash", json!({"command": "ls"}))
        .output("call_Bash", "first");
    let own =
        [&chat_step("first")[..], &[json!({"role": "assistant", "content": "Mine."})]].concat();
    let image =
        Image::new().rollout(&parent).log([request(2, 121, &own[..2]), request(2, 122, &own)]);
    let in_fork = |row: &Value| row["session_id"] == thread_id(2);
    assert_eq!(image.timeline().select(in_fork, &["text"]), ["Mine."]);
}

#[test]
fn a_result_that_only_the_log_holds_joins_its_call_in_the_transcript() {
    let cut = Rollout::legacy(1).turn("go").reply("Looking.").call(
        "call_Bash",
        "Bash",
        json!({"command": "ls"}),
    );
    let image = Image::new().home_file(&cut.path(), cut.text() + "{\"timestamp\":").log([request(
        1,
        68,
        &chat_step("first"),
    )]);
    assert_eq!(
        image.run(&["actions"]).table(&["prompt", "recovered_from", "output"]),
        ["go | - | first"]
    );
    assert_eq!(image.run(&["sessions"]).table(&["tool_calls", "recovered_rows"]), ["1 | 1"]);
}
