use serde_json::{Value, json};

use super::{timeline, without};
use crate::support::rollout::Rollout;
use crate::support::{Image, Run};

fn clean() -> Rollout {
    Rollout::legacy(1).turn("café?").command("c1", "ls", "pêche\n", 0).reply("Oui.").end()
}

fn read(bytes: impl AsRef<[u8]>) -> Run {
    Image::new().home_file(&clean().path(), bytes).timeline()
}

fn rows(run: &Run) -> Vec<String> {
    run.table(&["timestamp_utc", "session_id", "event", "text", "exit_code"])
}

fn damage(run: &Run) -> Vec<String> {
    run.events("damage", &["source_line", "text"])
}

#[test]
fn a_file_that_was_saved_again_reads_like_the_clean_one() {
    let text = clean().text();
    let pretty = |line: &Value| serde_json::to_string_pretty(line).unwrap() + "\n";
    let forms = [
        format!("\u{feff}{}\r\n", text.replace('\n', "\r\n")).into_bytes(),
        text.replace('é', "\\u00e9").replace('/', "\\/").into_bytes(),
        text.trim_end().into(),
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        clean().lines.iter().map(pretty).collect::<String>().into_bytes(),
        pretty(&clean().lines.into()).into_bytes(),
    ];
    for form in forms {
        assert_eq!(rows(&read(form)), rows(&read(&text)));
    }
}

#[test]
fn a_torn_line_and_its_retry_give_the_event_once() {
    let text = clean().text();
    let line = text.lines().find(|line| line.contains("pêche")).unwrap();
    let run = read(text.replace(line, &format!("{}{line}", &line[..40])));
    assert_eq!(run.conversation(&["text"]), read(&text).conversation(&["text"]));
    assert_eq!(
        damage(&run),
        [format!("7 | parser: unparseable line (cut short at byte 40): {}", &line[..40])]
    );
}

#[test]
fn a_fork_with_a_torn_header_is_not_taken_for_its_parent() {
    let fork = Rollout::legacy(2).copy_of(&clean()).turn("mine");
    let run = Image::new().rollout(&clean()).home_file(&fork.path(), &fork.text()[9..]).timeline();
    assert_eq!(
        run.events("prompt", &["session_id", "text"]),
        [format!("{} | café?", clean().id), format!("{} | mine", fork.id)]
    );
}

#[test]
fn a_reply_survives_in_the_end_of_its_turn() {
    let rollout = Rollout::legacy(1)
        .turn("well?")
        .event(json!({"type": "task_complete", "last_agent_message": "Ripe."}));
    let (before, last) = rollout
        .text()
        .trim_end()
        .rsplit_once('\n')
        .map(|(a, b)| (a.to_owned(), b.to_owned()))
        .unwrap();
    assert_eq!(read(format!("{before}\n\0\0\0{last}")).conversation(&["text"]), ["well?", "Ripe."]);
}

#[test]
fn a_byte_that_is_not_utf8_costs_one_character() {
    let mut bytes = Rollout::legacy(1).reply("caf#").text().into_bytes();
    bytes.iter_mut().filter(|byte| **byte == b'#').for_each(|byte| *byte = 0xe9);
    let run = read(bytes);
    assert_eq!(run.conversation(&["text"]), ["caf\u{fffd}"]);
    assert_eq!(damage(&run)[0], "2 | parser: bytes that are not UTF-8 were read as U+FFFD");
}

#[test]
fn unknown_records_are_kept_whole() {
    let rollout = Rollout::legacy(1)
        .line("harvest", json!({"crates": 3}))
        .item(json!({"type": "hologram", "url": "data:model/gltf;base64,AAAA"}))
        .completed(json!({"type": "Dream"}));
    let texts = timeline(&[&rollout]).events("unknown_record", &["text"]);
    let kinds: Vec<_> = texts.iter().map(|text| text.split(": ").next().unwrap()).collect();
    assert_eq!(kinds, ["harvest", "response_item/hologram", "item Dream"]);
    assert!(
        texts[0].contains(r#"{"crates":3}"#) && texts[1].contains("[media: model/gltf, 3 bytes]"),
        "{texts:?}"
    );
}

#[test]
fn ordinals_and_clocks_that_do_not_run_on_are_reported() {
    let mut rollout = without(Rollout::paginated(1).turn("one").reply("1").end(), "turn_context");
    rollout.lines[5]["ordinal"] = 5.into();
    rollout.lines[6]["ordinal"] = 6.into();
    rollout.lines[6]["timestamp"] = "2026-03-02T08:00:00Z".into();
    let run = timeline(&[&rollout]);
    assert_eq!(
        damage(&run),
        [
            "3 | parser: ordinals skip from 1 to 3",
            "6 | parser: ordinal 5 is used again after 5",
            "7 | parser: the clock steps back from 2026-03-02T09:01:06.000Z to 2026-03-02T08:00:00.000Z",
        ]
    );
    assert_eq!(run.conversation(&["text"]), ["one", "1"]);
}

#[test]
fn a_cut_zstd_file_gives_what_it_holds_and_exit_3() {
    let mut packed = zstd::encode_all(clean().text().as_bytes(), 1).unwrap();
    packed.extend_from_within(..12);
    let run =
        Image::new().home_file(&format!("{}.zst", clean().path()), packed).run(&[]).expect_exit(3);
    assert_eq!(run.conversation(&["text"]).len(), 4);
    assert!(damage(&run)[0].ends_with("could not be read (zstd: the stream is cut short)"));
}
