//! A transcript that was changed, beside the stores that have what it said before.

use std::fs;

use serde_json::json;

use super::{one_thread, sql};
use crate::agent::{Close, Format, Home, MINUTE, MONDAY, Setup, Thread};
use crate::support::rollout::{EPOCH_SECS, Rollout, execution};
use crate::support::{HOME, Image};

const RECOVERED: [&str; 4] = ["turn_type", "recovered_from", "flags", "text"];

/// A session of three turns in `format`, whose transcript has been through `change`.
fn changed(format: Format, change: impl Fn(&str) -> String) -> Image {
    let image = Image::new();
    let mut home = Home::new(image.root(), "dev1");
    let mut thread = Thread::start(Setup { format, ..Setup::default() }, MONDAY);
    thread.prompt("Go on.").command("ls", "a", 0).answer("Seen.").wait(MINUTE);
    thread.prompt("Send it.").think("Risky.", None).command("scp a b:", "stored", 0);
    thread.patch("a.txt", "@@\n+token\n").answer("Sent.").wait(MINUTE);
    thread.prompt("Go on.").command("ls", "a", 0).answer("Seen.");
    home.save(&mut thread);
    home.close(Close::Cleanly);
    let path = image.path(&format!("{HOME}/{}", thread.path()));
    fs::write(&path, change(&fs::read_to_string(&path).unwrap())).unwrap();
    image
}

fn without(words: &str) -> impl Fn(&str) -> String {
    move |text| text.split_inclusive('\n').filter(|line| !line.contains(words)).collect()
}

fn recovered(image: &Image) -> Vec<String> {
    image.timeline().select(|row| row["recovered_from"].is_string(), &RECOVERED)
}

fn findings(image: &Image) -> Vec<String> {
    image.run(&["hunt"]).select(|row| row["category"] == "integrity", &["rule_id", "excerpt"])
}

#[test]
fn an_edit_gives_the_original_as_a_conflict_and_a_finding_with_both_versions() {
    for (old, new, turn_type, code) in [
        ("Send it.", "Keep it.", "user", ""),
        ("Risky.", "Simple", "thinking", ""),
        ("scp a b:", "scp a  b:", "tool_use", ""),
        ("stored", "denied", "tool_result", " (exit 0)"),
        ("Sent.", "Kept.", "assistant", ""),
    ] {
        let image = changed(Format::Paginated, |text| text.replace(old, new));
        assert_eq!(
            recovered(&image),
            [format!(r#"{turn_type} | database | ["conflict"] | {old}"#)]
        );
        assert_eq!(
            findings(&image),
            [format!("transcript-differs | transcript{code}: {new}\ndatabase{code}: {old}")]
        );
        let sums = image.run(&["sessions"]).table(&["prompts", "replies", "tool_calls"]);
        assert_eq!(sums, ["3 | 3 | 4"], "{old}");
    }
}

#[test]
fn an_edited_patch_and_an_edited_exit_code_are_conflicts() {
    let image = changed(Format::Paginated, |text| text.replace("+token", "+notes"));
    assert!(matches!(&recovered(&image)[..], [row] if row.ends_with("+token")));
    let image =
        changed(Format::Paginated, |text| text.replacen(r#""exit_code":0"#, r#""exit_code":9"#, 1));
    assert_eq!(
        findings(&image),
        ["transcript-differs | transcript (exit 9): a\ndatabase (exit 0): a"]
    );
}

#[test]
fn both_versions_of_a_command_are_actions_and_are_hunted() {
    let image = changed(Format::Paginated, |text| text.replace("scp a b:", "echo a b"));
    let run = image.run(&["actions"]);
    let versions = run.select(
        |row| row["command"].to_string().contains("a b"),
        &["command", "executed", "flags"],
    );
    assert_eq!(versions, ["echo a b | true | []", r#"scp a b: | true | ["conflict"]"#]);
}

#[test]
fn the_history_and_the_log_have_what_a_non_paginated_transcript_said() {
    let edited =
        changed(Format::Legacy, |text| text.replace("Send it.", "Keep it.").replace("scp", "cat"));
    assert_eq!(
        findings(&edited),
        [
            "transcript-differs | transcript: Keep it.\nhistory: Send it.",
            "transcript-differs | transcript: cat a b:\nlog: scp a b:"
        ]
    );
    let removed = changed(Format::Legacy, without("Send it."));
    assert_eq!(recovered(&removed), ["user | history | [] | Send it."]);
    assert_eq!(findings(&removed), ["transcript-lacks-events | Send it."]);
    let removed = changed(Format::Legacy, without("scp a b:"));
    assert!(matches!(&recovered(&removed)[..], [row] if row.starts_with("tool_use | log | []")));
}

#[test]
fn of_two_equal_prompts_the_one_that_was_removed_comes_back() {
    let original =
        changed(Format::Legacy, str::to_owned).timeline().events("prompt", &["timestamp_utc"]);
    let image = changed(Format::Legacy, |text| {
        let (first, rest) = text.split_at(text.find("Send it.").unwrap());
        without("Go on.")(first) + rest
    });
    let run = image.timeline();
    let back = run.select(|row| row["recovered_from"] == "history", &["timestamp_utc"]);
    assert!(matches!(&back[..], [at] if at[..19] == original[0][..19]), "{back:?}");
}

#[test]
fn what_a_client_does_to_a_typed_line_is_no_conflict() {
    for (typed, sent, kept) in [
        ("Fix it.", "Open file: a.rs\nFix it.", vec!["context: typed: Fix it."]),
        ("Ask [$notes](app://notes).", "Ask $notes.", vec![]),
        ("/prompts:tidy", "Tidy the shed.", vec!["context: typed: /prompts:tidy"]),
        ("[Pasted Content 9 chars]", "Nine long", vec!["context: typed: [Pasted Content 9 chars]"]),
    ] {
        let rollout = Rollout::legacy(1).turn(sent).reply("Done.").end();
        let line = json!({"session_id": rollout.id, "ts": EPOCH_SECS + 63, "text": typed});
        let image = Image::new().rollout(&rollout).home_file("history.jsonl", line.to_string());
        let from_history =
            |row: &serde_json::Value| row["source_file"].to_string().contains("history");
        assert_eq!(image.timeline().select(from_history, &["text"]), kept, "{typed}");
        assert_eq!(findings(&image), [""; 0], "{typed}");
    }
}

#[test]
fn words_added_to_a_typed_line_and_a_line_that_starts_with_a_path_are_conflicts() {
    for (typed, sent) in [("send it", "do not send it"), ("/etc/hosts goes out", "hello")] {
        let rollout = Rollout::legacy(1).turn(sent).reply("Done.").end();
        let line = json!({"session_id": rollout.id, "ts": EPOCH_SECS + 63, "text": typed});
        let image = Image::new().rollout(&rollout).home_file("history.jsonl", line.to_string());
        let expected = format!("transcript-differs | transcript: {sent}\nhistory: {typed}");
        assert_eq!(findings(&image), [expected]);
    }
}

#[test]
fn a_whole_copy_does_not_hide_that_the_log_goes_on_after_a_transcript() {
    let image = changed(Format::Legacy, str::to_owned);
    let files = walkdir::WalkDir::new(image.root()).into_iter().map(Result::unwrap);
    let file = files
        .into_iter()
        .find(|it| it.file_name().to_string_lossy().starts_with("rollout-"))
        .unwrap();
    let text = fs::read_to_string(file.path()).unwrap();
    let image =
        image.home_file(&format!("archived_sessions/{}", file.file_name().display()), &text);
    assert_eq!(findings(&image), [""; 0]);
    let cut = text[..text.find("Send it.").unwrap()].rfind('\n').unwrap();
    fs::write(file.path(), &text[..=cut]).unwrap();
    assert!(matches!(&findings(&image)[..], [it] if it.starts_with("transcript-lacks-events")));
}

#[test]
fn a_masked_command_and_a_clipped_output_are_no_conflict() {
    let (image, home, _) = one_thread();
    home.close(Close::Cleanly);
    let masked = "replace(item_json, 'apples-0', '[REDACTED_SECRET]')";
    let clipped = format!("replace({masked}, 'of apples 1', '…9 tokens truncated…')");
    sql(
        &image,
        "thread_history_1.sqlite",
        &format!("UPDATE thread_items SET item_json = {clipped}"),
    );
    assert_eq!((recovered(&image), findings(&image)), (vec![], vec![]));
}

#[test]
fn a_command_that_a_hook_rewrote_is_one_call_in_all_three_stores() {
    let rollout = Rollout::paginated(1)
        .turn("go")
        .call("c1", "exec_command", json!({"cmd": "rm a"}))
        .completed(execution("c1", "trash a", "", 0))
        .output("c1", "Wall time: 1 seconds\nProcess exited with code 0\nOutput:\n");
    let asked = crate::support::log::LogLine {
        session: rollout.id.clone(),
        secs: 65,
        target: "codex_core::stream_events_utils",
        body: r#"ToolCall: exec_command {"cmd": "rm a"}"#.into(),
    };
    let image = Image::new().rollout(&rollout).log([asked]);
    let item = json!({"type": "commandExecution", "id": "c1", "command": "/bin/bash -lc 'trash a'", "status": "completed", "exitCode": 0});
    let item = item.to_string().replace('\'', "''");
    let script = format!(
        "CREATE TABLE thread_items (thread_id, turn_id, item_id, rollout_ordinal, item_json);
         INSERT INTO thread_items VALUES ('{}', 't', 'c1', 6, '{item}')",
        rollout.id
    );
    sql(&image, "thread_history_1.sqlite", &script);
    assert_eq!((recovered(&image), findings(&image)), (vec![], vec![]));
    sql(
        &image,
        "thread_history_1.sqlite",
        "UPDATE thread_items SET item_json = replace(item_json, 'trash', 'shred')",
    );
    assert_eq!(recovered(&image), [r#"tool_use | database | ["conflict"] | shred a"#]);
}
