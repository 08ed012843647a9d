//! The Python tool's conversations.

use serde_json::{Value, json};

use super::{LEGACY, MTIME, fates, modified, resaved};
use crate::support::{Image, Run, program};

pub const STEM: &str = "List__the_files__July_04_2024_09-30-00";
const FIELDS: [&str; 5] = ["turn_type", "event", "tool_name", "outcome", "text"];

pub fn path() -> String {
    format!("{LEGACY}/conversations/{STEM}.json")
}

pub fn user(text: &str) -> Value {
    json!({"role": "user", "type": "message", "content": text})
}

fn reply(text: &str) -> Value {
    json!({"role": "assistant", "type": "message", "content": text})
}

pub fn code(language: &str, code: &str) -> Value {
    json!({"role": "assistant", "type": "code", "format": language, "content": code})
}

fn output(text: &str) -> Value {
    json!({"role": "computer", "type": "console", "format": "output", "content": text})
}

pub fn saved(messages: &[Value]) -> Image {
    Image::new().file(&path(), json!(messages).to_string())
}

#[test]
fn all_three_schemas_give_the_same_events() {
    let typed = [
        user("list"),
        reply("Looking."),
        code("shell", "ls"),
        output("a.txt"),
        code("python", "wipe()"),
        user("I have declined to run this code."),
    ];
    let flat = [
        json!({"role": "user", "message": "list"}),
        json!({"role": "assistant", "message": "Looking.", "language": "shell", "code": "ls", "output": "a.txt"}),
        json!({"role": "assistant"}),
        json!({"role": "assistant", "language": "python", "code": "wipe()"}),
        json!({"role": "user", "message": "I have declined to run this code."}),
    ];
    let function_calls = [
        json!({"role": "user", "content": "list"}),
        json!({"content": "Looking.", "function_call": {"name": "run_code", "arguments": "{\"lang",
            "parsed_arguments": {"language": "shell", "code": "ls"}}}),
        json!({"role": "function", "name": "run_code", "content": "a.txt"}),
        json!({"role": "assistant", "content": null, "function_call": {"name": "run_code",
            "arguments": r#"{"language": "python", "code": "wipe()"}"#}}),
        json!({"role": "function", "name": "run_code", "content": "User decided not to run this code."}),
    ];
    for messages in [&typed[..], &flat, &function_calls] {
        let run = saved(messages).timeline();
        assert_eq!(
            run.conversation(&[
                "turn_type",
                "event",
                "tool_name",
                "command",
                "outcome",
                "exit_code"
            ]),
            [
                "user | prompt | - | - | - | -",
                "assistant | reply | - | - | - | -",
                "tool_use | command | shell | ls | - | -",
                "tool_result | command | shell | ls | unknown | -",
                "tool_use | code | python | wipe() | - | -",
                "tool_result | code | python | wipe() | declined | -",
            ]
        );
        assert_eq!(run.conversation(&["text"])[..5], ["list", "Looking.", "ls", "a.txt", "wipe()"]);
        let owner = format!("open-interpreter-legacy | dev1 | {STEM}");
        assert_eq!(run.table(&["agent", "user", "session_id"]), [owner.as_str(); 7]);
    }
}

#[test]
fn what_a_run_displays_is_its_output_and_no_call() {
    let run = saved(&[
        code("Python", "plot()"),
        json!({"role": "computer", "type": "image", "format": "base64.png", "content": "QUJDREVG"}),
        json!({"role": "computer", "type": "code", "format": "html", "content": "<b>hi</b>"}),
        json!({"role": "computer", "type": "console", "format": "active_line", "content": 1}),
        output("Output truncated. Showing the last 2800 characters.\n\nend"),
    ])
    .timeline();
    assert_eq!(
        run.conversation(&["turn_type", "flags", "text"]),
        [
            "tool_use | [] | plot()",
            "tool_result | [] | [image: image/png, 6 bytes]",
            "tool_result | [] | <b>hi</b>",
            "tool_result | [\"partial\"] | Output truncated. Showing the last 2800 characters.\n\nend",
        ]
    );
}

#[test]
fn only_what_a_person_typed_is_a_prompt() {
    let run = saved(&[
        user("No entry from user - please suggest something to enter."),
        user("I have declined to run this code."),
        json!({"role": "planner", "steps": 3}),
    ]);
    assert_eq!(
        run.timeline().table(&["event"]),
        ["session_start", "context", "prompt", "unknown_record"]
    );
}

#[test]
fn a_row_leads_to_its_array_index_and_its_byte() {
    let text = format!("{:#}", json!([user("é"), reply("b")]));
    let run = Image::new().file(&path(), &text).timeline();
    let second = text.rfind('{').unwrap();
    assert_eq!(
        run.conversation(&["source_line", "source_offset"]),
        ["1 | 4".into(), format!("2 | {second}")]
    );
    for saved in resaved(&text) {
        let other = Image::new().file(&path(), saved).timeline();
        assert_eq!(other.conversation(&FIELDS), run.conversation(&FIELDS));
    }
}

#[test]
fn the_time_is_the_name_s_in_the_evidence_s_zone_else_the_mtime() {
    let times = |run: Run| run.expect_exit(0).conversation(&["timestamp_utc", "time_source"]);
    let image = modified(saved(&[user("a")]), &path());
    assert_eq!(times(image.timeline()), [format!("{MTIME} | file_mtime")]);
    let in_tokyo = image.run(&["timeline", "--timezone", "Asia/Tokyo"]);
    assert_eq!(
        in_tokyo.events("session_start", &["text"]),
        [format!(
            "session start: open-interpreter-legacy first_saved=2024-07-04T00:30:00.000Z last_saved={MTIME}"
        )]
    );
    assert_eq!(times(in_tokyo), ["2024-07-04T00:30:00.000Z | file_name"]);

    let image = image.file("etc/localtime", tzdb_data::find_raw(b"America/New_York").unwrap());
    assert_eq!(times(image.timeline()), ["2024-07-04T13:30:00.000Z | file_name"]);
}

#[test]
fn a_month_in_another_language_is_no_time() {
    let path = path().replace("July", "juillet");
    let image = modified(Image::new().file(&path, json!([user("a")]).to_string()), &path);
    let run = image.run(&["timeline", "--timezone", "UTC"]);
    assert_eq!(run.conversation(&["time_source"]), ["file_mtime"]);
}

#[test]
fn a_migrated_copy_counts_once_and_a_real_repeat_twice() {
    let flat =
        |output| json!({"role": "assistant", "language": "shell", "code": "ls", "output": output});
    let original = path().replace("open-interpreter", "Open Interpreter");
    let image = saved(&[user("again"), flat("No output"), user("again"), reply("new")])
        .file(&original, json!([user("again"), flat(""), user("undone later")]).to_string());
    let run = image.timeline();
    assert_eq!(
        run.conversation(&["text"]),
        ["again", "ls", "No output", "again", "new", "undone later"]
    );
    assert_eq!(run.events("session_start", &["session_id"]), [STEM]);
    assert_eq!(fates(&image), [7, 5, 2, 0, 0, 0]);
}

#[test]
fn two_conversations_that_say_the_same_are_both_kept() {
    let messages = [user("hi"), reply("Hello.")];
    let image =
        saved(&messages).file(&path().replace("09-30", "10-30"), json!(messages).to_string());
    assert_eq!(image.timeline().events("prompt", &["text"]), ["hi", "hi"]);
}

#[test]
fn every_base_directory_is_read() {
    let bases = [
        "home/dev1/.local/share/Open Interpreter",
        "home/dev1/.config/Open Interpreter Terminal",
        "Users/dev2/Library/Application Support/open-interpreter",
        "Users/dev3/AppData/Local/Open Interpreter/Open Interpreter",
    ];
    let image = bases.iter().enumerate().fold(Image::new(), |image, (index, base)| {
        image.file(&format!("{base}/conversations/{index}.json"), json!([user("hi")]).to_string())
    });
    let mut found = image.timeline().events("prompt", &["session_id", "user"]);
    found.sort();
    assert_eq!(found, ["0 | dev1", "1 | dev1", "2 | dev2", "3 | dev3"]);
}

#[test]
fn a_save_message_file_is_read_as_input() {
    let image =
        Image::new().file("messages.json", format!("{:#}", json!([user("hi"), reply("Hello.")])));
    let run = Run::of(program().arg(image.path("messages.json"))).expect_exit(0);
    assert_eq!(
        run.conversation(&["agent", "session_id", "text"]),
        ["open-interpreter-legacy | messages | hi", "open-interpreter-legacy | messages | Hello."]
    );
}

#[test]
fn a_save_message_file_beside_its_conversation_adds_only_what_that_lost() {
    let export = json!([user("hi"), reply("Hello."), user("undone later")]);
    let (name, messages) =
        (format!("{STEM}.json"), json!([user("hi"), reply("Hello."), user("bye")]));
    let image =
        Image::new().file(&name, messages.to_string()).file("messages.json", format!("{export:#}"));
    let run = Run::with_args([image.path("messages.json"), image.path(&name)]).expect_exit(0);
    assert_eq!(run.conversation(&["text"]), ["hi", "Hello.", "bye", "undone later"]);
}

#[test]
fn a_conversation_cut_anywhere_gives_the_messages_before_the_cut() {
    let whole = json!([user("one"), reply("twö")]).to_string();
    let ends: Vec<_> = whole.match_indices('}').map(|(at, _)| at + 1).collect();
    let image = (0..whole.len()).fold(Image::new(), |image, cut| {
        image.file(&format!("{LEGACY}/conversations/{cut}.json"), &whole.as_bytes()[..cut])
    });
    let rows = image.timeline().rows();
    for cut in 0..whole.len() {
        let own = rows.iter().filter(|row| row["session_id"] == cut.to_string().as_str());
        let events: Vec<_> = own.map(|row| row["event"].as_str().unwrap()).collect();
        let kept = ends.iter().filter(|&&end| end <= cut).count();
        let expected = [&["session_start"], &["prompt", "reply"][..kept], &["damage"]].concat();
        assert_eq!(events, expected, "cut at {cut}");
    }
}

#[test]
fn a_hole_costs_the_message_that_it_is_in() {
    let text = json!([code("shell", "ls"), code("shell", "HOLE"), output("gone"), user("next")]);
    let run = Image::new().file(&path(), text.to_string().replace("HOLE", "\0\0\0\0")).timeline();
    assert_eq!(
        run.table(&["source_line", "event", "command"])[1..],
        ["1 | command | ls", "2 | damage | -", "3 | tool | -", "4 | prompt | -"]
    );
}

#[test]
fn a_message_with_bytes_that_are_not_utf8_is_read_and_reported() {
    let text = json!([user("one"), user("caf?"), user("three")]).to_string();
    let bytes: Vec<u8> = text.bytes().map(|byte| if byte == b'?' { 0xe9 } else { byte }).collect();
    let run = Image::new().file(&path(), bytes).timeline();
    assert_eq!(run.events("prompt", &["text"]), ["one", "caf\u{fffd}", "three"]);
    assert_eq!(
        run.events("damage", &["source_line", "text"]),
        ["2 | parser: bytes that are not UTF-8 were read as U+FFFD"]
    );
}
