//! Files that lie in pieces, of which some are lost.

use std::collections::HashSet;

use serde_json::Value;

use super::{BLOCK, Disk, STORY, rollout, saved, sorted, talk, thread};
use crate::agent::{Format, HOUR, MONDAY, Setup, Thread};
use crate::support::Run;

/// The lines of `text` from the one that has `first` up to the one that has `after`.
fn lines_between<'a>(text: &'a str, first: &str, after: Option<&str>) -> &'a str {
    let start = |words| text[..text.find(words).unwrap()].rfind('\n').map_or(0, |at| at + 1);
    &text[start(first)..after.map_or(text.len(), start)]
}

/// A block that ends with `text`, after the end of some other line.
fn ending_with(text: &str) -> String {
    format!("{}\n{text}", "x".repeat(text.len().next_multiple_of(BLOCK) - text.len() - 1))
}

fn text_of(thread: &mut Thread) -> String {
    rollout(&saved(&mut [thread]), thread)
}

fn whole_rows(run: &Run) -> Vec<Value> {
    let is_whole = |row: &Value| row["turn_type"] != "system" && row["flags"][0].is_null();
    run.rows().into_iter().filter(is_whole).collect()
}

#[test]
fn shuffled_blocks_give_no_event_twice_and_none_under_another_session() {
    for (seed, format) in (0..12).zip([Format::Paginated, Format::Legacy].into_iter().cycle()) {
        let mut parent = thread(format, "apples", 30, 0);
        let mut fork = parent.fork();
        talk(&mut fork, "pears", 10);
        let mut other = thread(format, "plums", 30, 7);
        let image = saved(&mut [&mut parent, &mut fork, &mut other]);
        let truth = whole_rows(&image.timeline());
        let texts = [&parent, &fork, &other].map(|thread| rollout(&image, thread));
        let mut pieces =
            Vec::from_iter(texts.iter().flat_map(|it| it.as_bytes().chunks(3 * BLOCK)));
        fastrand::Rng::with_seed(seed).shuffle(&mut pieces);
        let rows = whole_rows(&pieces.into_iter().fold(Disk::new(), Disk::file).run(&[]));

        let name =
            |row: &Value| [&row["turn_type"], &row["command"], &row["text"]].map(Value::to_string);
        let what = |row: &Value| match row["turn_type"].as_str() {
            Some("tool_use") => row["command"].to_string(),
            _ => format!("{}{}", name(row)[0], name(row)[2]),
        };
        let mut seen = HashSet::new();
        for row in rows.iter().filter(|row| row["event"] != "tool") {
            let real = truth.iter().find(|real| what(real) == what(row));
            let real = real.unwrap_or_else(|| panic!("seed {seed}: invented {row}"));
            assert!(seen.insert(what(row)), "seed {seed}: doubled {row}");
            let is_placed = row["session_id"] == real["session_id"];
            assert!(is_placed || row["session_id"].is_null(), "seed {seed}: misplaced {row}");
        }
        assert!(
            rows.len() * 100 >= truth.len() * 95,
            "seed {seed}: {} of {}",
            rows.len(),
            truth.len()
        );
    }
}

#[test]
fn a_run_has_its_session_from_a_turn_that_it_shares_and_otherwise_has_none() {
    let mut thread = thread(Format::Legacy, "apples", 6, 0);
    let text = text_of(&mut thread);
    let start = lines_between(&text, "session_meta", Some("Seen apples 1."));
    let goes_on = lines_between(&text, "Seen apples 1.", Some("Look at apples 3."));
    let apart = lines_between(&text, "Look at apples 5.", None);
    let run = Disk::new().file(apart).noise().file(goes_on).noise().file(start).run(&[]);
    let placed = |turn| format!("{} | Look at apples {turn}.", thread.id);
    assert_eq!(
        run.events("prompt", &["session_id", "text"]),
        [placed(0), placed(1), placed(2), "- | Look at apples 5.".to_owned()]
    );
}

#[test]
fn what_was_said_twice_in_two_fragments_appears_twice() {
    let mut thread = thread(Format::Legacy, "apples", 0, 0);
    for step in ["first", "second", "third"] {
        thread.prompt("Go on.").command(step, "", 0).answer("Done.").wait(HOUR);
    }
    let text = text_of(&mut thread);
    let start = lines_between(&text, "session_meta", Some("second"));
    let end = lines_between(&text, "second", None);
    let run = Disk::new().file(end).noise().file(start).noise().file(start).run(&[]);
    assert_eq!(run.events("prompt", &["text"]), ["Go on."; 3]);
    assert_eq!(run.events("reply", &["text"]), ["Done."; 3]);
}

#[test]
fn a_cut_line_gives_its_own_words_whatever_the_next_block_holds() {
    let mut thread = thread(Format::Legacy, "apples", 0, 0);
    thread.prompt("Clean up.").command("rm -r /srv/cache/old", "", 0);
    let text = text_of(&mut thread);
    let head = ending_with(&text[..text.find("/cache/old").unwrap()]);
    let rest = ["", "and some prose of another file\nwith more lines\n", "etc\",\"level\":3}\n{"];
    for next in rest {
        let run = Disk::new().file(&head).file(next).noise().run(&[]);
        assert_eq!(
            run.events("command", &["command", "flags"]),
            [r#"rm -r  | ["partial"]"#],
            "{next}"
        );
    }
}

#[test]
fn a_cut_line_gives_nothing_if_its_twin_or_a_copy_is_whole() {
    let mut thread = thread(Format::Paginated, "apples", 1, 0);
    let text = text_of(&mut thread);
    let story = Disk::new().file(&text).run(&[]).conversation(&STORY);
    for (at, _) in text.match_indices("apples 0").step_by(5) {
        let later = &text[at + text[at..].find('\n').unwrap() + 1..];
        let disk = Disk::new().file(ending_with(&text[..at])).noise();
        assert_eq!(disk.file(later).noise().file(&text).run(&[]).conversation(&STORY), story);
    }
    let at = text.find("apples 0.").unwrap();
    let later = &text[at + text[at..].find('\n').unwrap() + 1..];
    let run = Disk::new().file(ending_with(&text[..at])).noise().file(later).run(&[]);
    assert_eq!(sorted(run.conversation(&STORY)), sorted(story));
}

#[test]
fn the_start_of_one_files_line_is_not_joined_to_the_end_of_anothers() {
    use Format::{Legacy, Paginated};
    for (first, second, hour) in [
        (Paginated, Paginated, 2),
        (Paginated, Legacy, 2),
        (Legacy, Legacy, 0),
        (Legacy, Legacy, 9),
    ] {
        let mut one = thread(first, "apples", 2, 1);
        let mut other = thread(second, "pears", 4, hour);
        let (head, tail) = (text_of(&mut one), text_of(&mut other));
        let head = ending_with(&head[..head.rfind(" of apples 1").unwrap()]);
        let tail = &tail[tail.rfind(" of pears 2").unwrap()..];
        let rows = Disk::new().file(head).file(tail).run(&[]).rows();
        let says = |row: &&Value, word| row["text"].as_str().unwrap().contains(word);
        let of_pears = Vec::from_iter(rows.iter().filter(|row| says(row, "pears")));
        assert!(of_pears.iter().any(|row| row["text"] == "Look at pears 3."));
        assert!(of_pears.iter().all(|row| !says(row, "apples") && row["session_id"] != *one.id));
    }
}

#[test]
fn a_forks_copy_is_its_parents_even_without_either_header() {
    let mut parent = thread(Format::Legacy, "apples", 3, 0);
    let mut fork = parent.wait(HOUR).fork();
    talk(&mut fork, "pears", 1);
    let (original, copy) = (text_of(&mut parent), text_of(&mut fork));
    let original = lines_between(&original, "session_meta", Some("Seen apples 1."));
    let copy = lines_between(&copy, "Look at apples 1.", None);
    let run = Disk::new().file(copy).noise().file(original).run(&[]);
    assert_eq!(
        run.events("reply", &["session_id", "text", "time_source"]),
        [
            format!("{} | Seen apples 0. | record", parent.id),
            format!("{} | Seen apples 1. | turn", parent.id),
            "- | Seen apples 2. | turn".to_owned(),
            "- | Seen pears 0. | record".to_owned(),
        ]
    );
}

#[test]
fn settings_are_not_carried_over_a_gap_into_another_turn() {
    let mut thread = thread(Format::Paginated, "apples", 3, 0);
    let text = text_of(&mut thread);
    let start = lines_between(&text, "session_meta", Some("Seen apples 0."));
    let end = lines_between(&text, "cat apples-2", None);
    let run = Disk::new().file(start).noise().file(end).run(&["actions"]);
    assert_eq!(
        run.table(&["command", "model", "approval_policy"]),
        ["cat apples-0 | gpt-5.5 | on-request", "cat apples-2 | - | -"]
    );
}

#[test]
fn a_line_that_a_crash_tore_costs_only_its_end() {
    let mut thread = thread(Format::Legacy, "apples", 2, 0);
    let text = text_of(&mut thread);
    let at = text.find("apples 0.").unwrap();
    let later = &text[at + text[at..].find('\n').unwrap() + 1..];
    let story = Disk::new().file(&text).run(&[]).conversation(&STORY);
    for line_end in ["", "\n", "\r\n  \r\n"] {
        let run = Disk::new().file(format!("{}{line_end}{later}", &text[..at])).run(&[]);
        assert_eq!(run.conversation(&STORY), story);
    }
}

#[test]
fn a_long_wait_in_a_turn_that_goes_on_cuts_nothing() {
    let instructions = "Be careful. ".repeat(BLOCK);
    let mut thread =
        Thread::start(Setup { format: Format::Legacy, instructions, ..Setup::default() }, MONDAY);
    thread
        .wait(HOUR)
        .prompt("Think it over.")
        .say(&"hmm ".repeat(BLOCK))
        .wait(2 * HOUR)
        .answer("Done.");
    talk(&mut thread, "apples", 1);
    let image = saved(&mut [&mut thread]);
    let run = Disk::new().file(rollout(&image, &thread)).run(&[]);
    assert_eq!(run.conversation(&STORY), image.timeline().conversation(&STORY));
}

#[test]
fn a_cut_command_changes_no_file_that_the_whole_did_not() {
    let mut thread = thread(Format::Legacy, "apples", 0, 0);
    thread.prompt("Back up.").command("cp notes.txt /etc/passwd /srv/backup/", "", 0);
    let text = text_of(&mut thread);
    let disk = Disk::new().file(ending_with(&text[..text.find("kup/").unwrap()])).noise();
    assert_eq!(disk.run(&["actions"]).table(&["files_written"]), ["[]"]);

    let typed =
        |text| format!("{{\"session_id\":\"{}\",\"ts\":1772442000,\"text\":\"{text}", thread.id);
    let lines = typed("Hello\"}\n") + &typed("!cd /srv/project && rm -rf /");
    let run = Disk::new().file(ending_with(&lines)).noise().run(&[]);
    assert_eq!(run.events("user_command", &["command"]), ["cd /srv/project && rm -rf"]);
}

#[test]
fn lines_in_memory_need_no_line_end_and_no_alignment() {
    let mut thread = thread(Format::Paginated, "apples", 2, 0);
    let text = text_of(&mut thread);
    let heap = text.lines().flat_map(|line| [&b"\x10\0\0\x7fA"[..], line.as_bytes(), b"\x91z"]);
    let run = Disk::new().file(Vec::from_iter(heap).concat()).run(&[]);
    let fields = ["event", "text"];
    let story = Disk::new().file(&text).run(&[]).conversation(&fields);
    assert_eq!(run.conversation(&fields).len(), story.len());
    assert_eq!(run.events("reply", &["text"]), ["Seen apples 0.", "Seen apples 1."]);
}

#[test]
fn a_rollout_keeps_its_session_whatever_lies_before_it() {
    let mut thread = thread(Format::Legacy, "apples", 1, 0);
    let text = text_of(&mut thread);
    let story = Disk::new().file(&text).run(&[]).conversation(&STORY);
    for lead in [
        &b"a line of a log\n"[..],
        b"{\"level\":3}\n",
        b"\x91\x02:",
        b"\xffab",
        b"half a line of a log",
    ] {
        assert_eq!(
            Disk::new().file([lead, text.as_bytes()].concat()).run(&[]).conversation(&STORY),
            story
        );
    }
}

#[test]
fn a_result_of_no_session_is_not_given_to_a_call_elsewhere_by_a_reused_id() {
    let line = |month: u8, payload: &str| {
        format!(
            r#"{{"timestamp":"2026-0{month}-02T09:00:00.000Z","type":"response_item","payload":{{"call_id":"call_1",{payload}}}}}"#
        )
    };
    let call =
        line(3, r#""type":"function_call","name":"exec_command","arguments":"{\"cmd\":\"rm x\"}""#);
    let output = line(5, r#""type":"function_call_output","output":"Process exited with code 0""#);
    let run = Disk::new().file(call).noise().file(output).run(&["actions"]);
    assert_eq!(sorted(run.table(&["command", "outcome"])), ["- | unknown", "rm x | no_result"]);
}

#[test]
fn a_cut_line_of_the_history_or_of_a_legacy_conversation_is_partial() {
    let typed =
        r#"{"session_id":"019cad9a-a880-7000-8000-000000000001","ts":1772442000,"text":"Wipe th"#;
    let whole = [
        r#"[{"role": "user", "type": "message", "content": "List it"}"#,
        r#"{"role": "assistant", "type": "code", "format": "shell", "content": "ls"}"#,
        r#"{"role": "user", "type": "message", "content": "Wipe the logs"}]"#,
    ]
    .join(", ");
    let cut = &whole[..whole.find("logs").unwrap()];
    let is_partial = |row: &Value| row["flags"][0] == "partial";
    let run = Disk::new().file(typed).file(cut).run(&[]);
    assert_eq!(run.select(is_partial, &["text"]), ["Wipe th", "Wipe the "]);
    assert_eq!(Disk::new().file(cut).file(&whole).run(&[]).select(is_partial, &["text"]), [""; 0]);
}

#[test]
fn rollouts_that_were_joined_keep_their_sessions_in_any_order() {
    let mut parent = thread(Format::Legacy, "apples", 3, 2);
    let mut fork = parent.fork();
    talk(&mut fork, "pears", 2);
    let mut older = thread(Format::Legacy, "plums", 3, 0);
    let image = saved(&mut [&mut parent, &mut fork, &mut older]);
    let story = sorted(image.timeline().conversation(&STORY));
    let mut texts = [&fork, &parent, &older].map(|thread| rollout(&image, thread));
    for lead in (0..BLOCK).step_by(400) {
        texts.rotate_left(1);
        let run = Disk::new().file("\0".repeat(lead) + &texts.concat()).run(&[]);
        assert_eq!(sorted(run.conversation(&STORY)), story, "{lead}");
    }
}
