//! The desktop app's settings and logs.

use serde_json::{Value, json};

use super::{THREAD, fates, settings};
use crate::support::Image;
use crate::support::rollout::{Rollout, thread_id};

const DATA: &str = "home/dev1/.config/interpreter";
const GONE: &str = "019fc679-b1e0-7000-8000-00000000000b";

fn with_events(image: Image, events: &[Value]) -> Image {
    let line = |(second, event): (usize, &Value)| {
        let mut event = event.clone();
        event["timestamp"] = format!("2026-08-03T07:15:{second:02}.000Z").into();
        format!("{event}\n")
    };
    let log: String = events.iter().enumerate().map(line).collect();
    image.file(&format!("{DATA}/logs/session-2026-08-03T07-15-00.agent-events.jsonl"), log)
}

fn notified(method: &str, thread: &str, item: Value) -> Value {
    let params = json!({"threadId": thread, "turnId": "t1", "item": item});
    json!({"kind": "notification", "method": method, "notification": {"method": method, "params": params}})
}

fn told(kind: &str, content: &str) -> Value {
    json!({"kind": "transcript", "type": kind, "content": content})
}

fn told_call(command: &str) -> Value {
    let input = json!({"command": format!("/bin/bash -lc '{command}'"), "cwd": "/home/dev1/shop"});
    json!({"kind": "transcript", "type": "tool_call", "toolName": "command_execution", "input": input})
}

fn told_result(output: &str) -> Value {
    json!({"kind": "transcript", "type": "tool_result", "toolName": "command_execution", "output": output})
}

/// A turn as the app logs it: each notification, then the same as a `transcript` line.
fn logged_turn(thread: &str, prompt: &str) -> Vec<Value> {
    let message =
        json!({"type": "userMessage", "id": "u1", "content": [{"type": "text", "text": prompt}]});
    let running = json!({"type": "commandExecution", "id": "call_1", "command": "/bin/bash -lc 'make check'", "status": "inProgress"});
    let ended = json!({"type": "commandExecution", "id": "call_1", "command": "/bin/bash -lc 'make check'", "status": "failed",
        "exitCode": 2, "aggregatedOutput": "1 failed"});
    vec![
        notified("item/completed", thread, message),
        told("user", prompt),
        notified("item/started", thread, running),
        told_call("make check"),
        notified("item/completed", thread, ended),
        told_result("1 failed"),
    ]
}

fn transcript(prompt: &str) -> Image {
    Image::new().rollout(&Rollout::legacy(1).turn(prompt).command(
        "call_1",
        "make check",
        "1 failed",
        2,
    ))
}

#[test]
fn the_app_s_grants_and_servers_are_rows_and_its_tokens_are_not() {
    let config = r#"{"authToken": "hunter2", "apiKeys": {"lab": "hunter2"}, "userEmail": "dev1@example.com",
        "codexApprovalPolicy": "never", "codexNetworkAccess": true, "cuaAccessPolicy": {"mode": "all"},
        "connectedDevices": [{"label": "phone", "secretHash": "hunter2"}],
        "mcpServers": {"mail": {"command": "mail-mcp", "args": ["-v"], "env": {"X": "hunter2"}}}}"#;
    let run = Image::new().file(&format!("{DATA}/config.json"), config).timeline();
    assert_eq!(
        settings(&run, "permission_setting"),
        [
            "codexApprovalPolicy=never",
            "codexNetworkAccess=true",
            r#"cuaAccessPolicy={"mode":"all"}"#,
            r#"connectedDevices={"label":"phone"}"#,
        ]
    );
    assert_eq!(settings(&run, "autorun"), ["mcpServers.mail: mail-mcp -v [env=X]"]);
    assert!(!run.stdout.contains("hunter2"));
}

#[test]
fn wake_sources_are_scheduled() {
    let sources = json!({"events": [], "sources": [
        {"id": "a", "threadId": THREAD, "kind": "schedule", "dailyAt": "09:00", "message": "read my mail"},
        {"id": "b", "threadId": THREAD, "kind": "command", "argv": ["poll", "--token", "hunter2"]},
    ]});
    let run =
        Image::new().file(&format!("{DATA}/wake-sources.json"), sources.to_string()).timeline();
    assert_eq!(
        run.events("scheduled", &["session_id", "text"]),
        [
            format!(
                "{THREAD} | scheduled task: id=a kind=schedule dailyAt=09:00 prompt: read my mail"
            ),
            format!("{THREAD} | scheduled task: id=b kind=command command: poll --token [masked]"),
        ]
    );
}

#[test]
fn a_session_grant_is_a_decision_and_a_quoted_one_is_not() {
    let grant = "[ApprovalManager] Granted session approval for send_mail";
    let log = format!(
        "[2026-08-03T07:15:01.000Z] [BACKEND_LOG] [AGENT] preview=\"{grant}\"\n\
         [2026-08-03T07:15:02.000Z] [BACKEND_LOG] {grant}\n"
    );
    let run =
        Image::new().file(&format!("{DATA}/logs/session-2026-08-03T07-15-00.log"), log).timeline();
    assert_eq!(
        run.table(&["timestamp_utc", "text"]),
        [
            "2026-08-03T07:15:02.000Z | permission decision: approved_for_session send_mail (from the app's log)"
        ]
    );
}

#[test]
fn the_event_log_adds_nothing_to_a_whole_transcript() {
    let alone = transcript("use password=abc").timeline().stdout.lines().count();
    let image = with_events(
        transcript("use password=abc"),
        &logged_turn(&thread_id(1), "use password=[REDACTED]"),
    );
    assert_eq!(image.timeline().stdout.lines().count(), alone);
}

#[test]
fn a_thread_that_only_the_event_log_holds_comes_back_once() {
    let mut events =
        logged_turn(GONE, "<workstation-context>\ntabs\n</workstation-context>\ncheck");
    let cut_off = json!({"type": "commandExecution", "id": "call_2", "command": "sleep 99", "status": "inProgress"});
    events.extend([notified("item/started", GONE, cut_off), told_call("sleep 99")]);
    let image = with_events(Image::new(), &events);
    let run = image.timeline();
    assert_eq!(
        run.conversation(&["timestamp_utc", "turn_type", "tool_use_id", "exit_code", "text"]),
        [
            "2026-08-03T07:15:00.000Z | user | - | - | check",
            "2026-08-03T07:15:02.000Z | tool_use | call_1 | - | make check",
            "2026-08-03T07:15:04.000Z | tool_result | call_1 | 2 | 1 failed",
            "2026-08-03T07:15:06.000Z | tool_use | call_2 | - | sleep 99",
        ]
    );
    assert_eq!(run.table(&["session_id", "recovered_from"]), [format!("{GONE} | log").as_str(); 5]);
    assert_eq!(fates(&image), [8, 3, 5, 0, 0, 0]);
}

#[test]
fn transcript_lines_alone_are_matched_by_their_contents() {
    let events = [
        told("user", "check"),
        told_call("make check"),
        told_result("1 failed"),
        told_call("rm -r build"),
        told_result("removed"),
        told("user", "check"),
        told("assistant", "Done."),
    ];
    let run = with_events(transcript("check"), &events).timeline();
    assert_eq!(
        run.select(|row| row["recovered_from"] == "log", &["turn_type", "command", "source_line"]),
        [
            "tool_use | rm -r build | 4",
            "tool_result | rm -r build | 5",
            "user | - | 6",
            "assistant | - | 7"
        ]
    );
}
