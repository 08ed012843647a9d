//! Each kind of record, when its file lies in one piece.

use std::fs;

use serde_json::Value;

use super::{BLOCK, Disk, STORY, rollout, saved, sorted, talk, thread};
use crate::agent::{Answer, Close, Format, Home};
use crate::support::{HOME, Image};

const ID: &str = "019cad9a-a880-7000-8000-000000000001";

#[test]
fn whole_rollouts_give_the_events_and_the_ids_that_their_files_give() {
    for format in [Format::Legacy, Format::Extended, Format::Paginated] {
        let mut parent = thread(format, "apples", 3, 0);
        let mut fork = parent.fork();
        talk(&mut fork, "pears", 2);
        let mut child = parent.prompt("Ask a helper.").spawn("Count the plums.");
        child.command("wc -l plums", "7\n", 0).answer("Seven.");
        parent.answer("It says seven.").compact("All about apples.");
        let mut reverted = parent.undo();
        let mut threads = vec![&mut parent, &mut fork, &mut child];
        threads.extend(reverted.as_mut());
        let image = saved(&mut threads);
        let disk = Disk::new().files_of(&image.path(&format!("{HOME}/sessions")));

        let fields = ["session_id", "event_id", "timestamp_utc", "event", "text", "outcome"];
        let is_event = |row: &Value| row["event"] != "model" && row["event"] != "permission_mode";
        let (files, raw) = (image.timeline(), disk.run(&[]));
        assert_eq!(sorted(raw.select(is_event, &fields)), sorted(files.select(is_event, &fields)));
        let sources = raw.table(&["user", "recovered_from", "source_line"]);
        assert!(sources.iter().all(|source| source == "- | raw | -"), "{sources:?}");

        let fields = ["session_id", "parent_session_id", "prompts", "tool_calls", "total_tokens"];
        let sessions = sorted(disk.run(&["sessions"]).table(&fields));
        assert_eq!(sessions, sorted(image.run(&["sessions"]).table(&fields)));
    }
}

#[test]
fn the_offset_is_that_of_the_line_in_the_image() {
    let mut thread = thread(Format::Paginated, "apples", 1, 0);
    let disk = Disk::new().file(rollout(&saved(&mut [&mut thread]), &thread));
    let offset = &disk.run(&[]).events("prompt", &["source_offset"])[0];
    let line = disk.bytes[offset.parse().unwrap()..].split(|&byte| byte == b'\n').next().unwrap();
    let line: Value = serde_json::from_slice(line).unwrap();
    assert_eq!(line["payload"]["content"][0]["text"], "Look at apples 0.");
}

#[test]
fn a_compressed_rollout_gives_what_its_frame_still_holds() {
    let mut thread = thread(Format::Legacy, "apples", 400, 0);
    let image = saved(&mut [&mut thread]);
    let frame = zstd::encode_all(rollout(&image, &thread).as_bytes(), 3).unwrap();
    let story = image.timeline().conversation(&STORY);

    let whole = Disk::new().file(&frame).noise().run(&[]);
    assert_eq!(whole.conversation(&STORY), story);
    assert_eq!(whole.conversation(&["source_offset"])[5], BLOCK.to_string());

    let text = rollout(&image, &thread);
    let frames = text.as_bytes().chunks(100_000).map(|part| zstd::encode_all(part, 3).unwrap());
    let run = Disk::new().file(Vec::from_iter(frames).concat()).run(&[]);
    assert_eq!(run.conversation(&STORY), story);

    let half = &frame[..frame.len() / 2 / BLOCK * BLOCK];
    let left = Disk::new().file(half).noise().run(&[]);
    let left = left.select(|row| row["turn_type"] != "system" && row["flags"][0].is_null(), &STORY);
    assert!(left.len() > story.len() / 4 && story.starts_with(&left), "{}", left.len());
}

#[test]
fn a_rollout_from_before_the_envelope_is_read_and_another_programs_items_are_not() {
    let items = concat!(
        r#"{"type":"message","id":null,"role":"user","content":[{"type":"input_text","text":"List it."}]}"#,
        "\n",
        r#"{"type":"function_call","id":null,"name":"shell","arguments":"{\"command\":[\"ls\"]}","call_id":"c1"}"#,
        "\n",
    );
    let header =
        format!(r#"{{"id":"{ID}","timestamp":"2025-08-02T09:00:00.000Z","instructions":null}}"#);
    let run = Disk::new().file(format!("{header}\n{items}")).run(&[]);
    assert_eq!(
        run.conversation(&["session_id", "event"]),
        [format!("{ID} | prompt"), format!("{ID} | command")]
    );
    assert_eq!(Disk::new().file(items).run(&[]).stdout, "");
}

#[test]
fn a_history_line_counts_once_however_many_copies_of_the_file_there_are() {
    let line = |second: u32| {
        format!("{{\"session_id\":\"{ID}\",\"ts\":17724420{second},\"text\":\"yes\"}}\n")
    };
    let disk = Disk::new().file(line(10)).noise().file((line(10) + &line(50)).repeat(2));
    assert_eq!(
        disk.run(&[]).table(&["timestamp_utc", "session_id", "text"]),
        [
            format!("2026-03-02T09:00:10.000Z | {ID} | yes"),
            format!("2026-03-02T09:00:50.000Z | {ID} | yes")
        ]
    );
}

#[test]
fn the_old_versions_of_a_legacy_conversation_give_each_message_once() {
    let messages = [
        r#"{"role": "user", "type": "message", "content": "Again"}"#,
        r#"{"role": "assistant", "type": "code", "format": "shell", "content": "ls /srv"}"#,
        r#"{"role": "computer", "type": "console", "format": "output", "content": "crates"}"#,
    ];
    let version = |turns: usize| format!("[{}]", messages.repeat(turns).join(", "));
    let run = Disk::new().file(version(1)).file(version(2)).noise().file(version(1)).run(&[]);
    assert_eq!(run.table(&["text"]), ["Again", "ls /srv", "crates"].repeat(2));
    let another = Disk::new().file(version(1)).file(version(1).replace("crates", "denied"));
    assert_eq!(
        another.run(&["actions"]).table(&["prompt", "output"]),
        ["Again | crates", "Again | denied"]
    );
    assert_eq!(
        run.table(&["agent", "session_id", "timestamp_utc"])[0],
        "open-interpreter-legacy | - | -"
    );
}

#[test]
fn the_pages_of_the_databases_and_their_wals_give_what_no_line_does() {
    for close in [Close::Killed, Close::Cleanly] {
        let (image, mut thread) = (Image::new(), thread(Format::Paginated, "apples", 12, 0));
        thread.prompt("Ship it.").escalate("make deploy", "It needs the network.", Answer::Decline);
        thread.answer("I was not allowed to.");
        let mut home = Home::new(image.root(), "dev1");
        home.save(&mut thread);
        home.close(close);
        let fields = ["session_id", "command", "approval", "outcome"];
        let (events, actions) = (image.timeline(), image.run(&["actions"]).table(&fields));
        let ids = sorted(events.conversation(&["event_id", "event", "command"]));

        let with_lines = Disk::new().files_of(image.root());
        assert_eq!(
            sorted(with_lines.run(&[]).conversation(&["event_id", "event", "command"])),
            ids
        );
        assert_eq!(with_lines.run(&["actions"]).table(&fields), actions);

        fs::remove_dir_all(image.path(&format!("{HOME}/sessions"))).unwrap();
        let ids = sorted(image.timeline().conversation(&["event_id", "event", "command"]));
        assert!(ids.len() > 12 * 4);
        let without = Disk::new().files_of(image.root());
        assert_eq!(sorted(without.run(&[]).conversation(&["event_id", "event", "command"])), ids);
        assert!(
            without.run(&["--no-carve"]).conversation(&["event"]).iter().all(|it| it == "prompt")
        );
    }
}

#[test]
fn a_record_that_is_only_quoted_is_no_record() {
    let mut quoted = thread(Format::Paginated, "pears", 1, 5);
    let lines = rollout(&saved(&mut [&mut quoted]), &quoted);
    let mut thread = thread(Format::Paginated, "apples", 0, 0);
    thread.prompt("Show the other one.").command("cat other.jsonl", &lines, 0).answer("There.");
    let text = rollout(&saved(&mut [&mut thread]), &thread);
    let nested =
        lines.lines().map(|line| format!("{{\"result\":{line}}}\nconst LINE = `{line}`;\n"));
    // The second copy has lost the start of the line that quotes.
    let headless = &text[text.find("Look at pears").unwrap()..];
    let run = Disk::new().file(&text).file(headless).file(String::from_iter(nested)).run(&[]);
    assert!(run.table(&["session_id"]).iter().all(|id| *id == thread.id));
    assert_eq!(run.events("prompt", &["text"]), ["Show the other one."]);
}

#[test]
fn unrelated_data_gives_no_row() {
    let folder = Image::new();
    let database = rusqlite::Connection::open(folder.path("notes.sqlite")).unwrap();
    let script = format!(
        "CREATE TABLE jobs (id TEXT, owner TEXT, payload TEXT, a INTEGER, b INTEGER, c INTEGER);
         INSERT INTO jobs VALUES ('{ID}', '{ID}', '{{\"to\":\"do\"}}', 1, 1772442000000, 1772442000000);"
    );
    database.execute_batch(&script).unwrap();
    let logs = concat!(
        r#"{"timestamp":"2026-03-02T09:00:00.000Z","type":"login","payload":{"user":"dev1"}}"#,
        "\n",
        r#"{"session_id":"7","ts":1772442000,"text":"hello"}"#,
        "\n",
    );
    let others = [
        format!(r#"{{"id": "{ID}", "thread_name": "MainThread", "level": "INFO"}}"#),
        format!(r#"{{"conversation_id":"{ID}","ts":1772442000,"text":"Hello","author":"dev1"}}"#),
        format!(
            r#"{{"id":"{ID}","timestamp":"2026-03-02T09:00:00Z","instructions":"Ring twice"}}"#
        ),
        format!(
            "messages = [{}]",
            [r#"{"role": "assistant", "type": "code", "format": "shell", "content": "ls"}"#; 3]
                .join(", ")
        ),
    ];
    let logs = format!("{logs}{}\n", others.join("\n"));
    let chat = r#"[{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]"#;
    let disk = Disk::new().files_of(folder.root()).file(logs.repeat(50)).file(chat);
    let run = disk.file(zstd::encode_all(logs.as_bytes(), 3).unwrap()).run(&[]);
    assert_eq!(run.stdout, "");
    assert!(run.stderr.contains("No evidence found"), "{}", run.stderr);
}
