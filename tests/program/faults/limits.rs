//! Each limit is refused by name, within bounded memory, and the run goes on.

use std::fs::File;
use std::io::Write;

use serde_json::{Value, json};

use super::{MEMORY_MIB, run, watch};
use crate::support::rollout::Rollout;
use crate::support::{HOME, Image, Run, program};

const MIB: usize = 1 << 20;

fn next_session() -> Rollout {
    Rollout::legacy(2).turn("next")
}

fn frame(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    zstd::encode_all(bytes.as_ref(), 3).unwrap()
}

#[track_caller]
fn assert_refused(run: &Run, limit: &str, prompts: &[&str]) {
    let damage = run.events("damage", &["text"]);
    assert!(matches!(&damage[..], [text] if text.contains(limit)), "{:.2000}", damage.join("\n"));
    assert_eq!(run.events("prompt", &["text"]), prompts);
}

/// Deep enough to overflow the stack of any parser that recurses.
fn nested(open: &str, close: &str) -> String {
    open.repeat(100_000) + &close.repeat(100_000)
}

#[test]
fn the_depth_limit_costs_one_record() {
    let deep = format!(
        r#"{{"type": "function_call_output", "call_id": "c1", "output": {}}}"#,
        nested("[", "]")
    );
    let rollout = Rollout::legacy(1).turn("before").item(json!("DEEP")).turn("after");
    let image = Image::new().home_file(&rollout.path(), rollout.text().replace(r#""DEEP""#, &deep));
    assert_refused(&run(&image, &[]).expect_exit(0), "128", &["before", "after"]);
}

#[test]
fn deep_nesting_stops_no_parser() {
    let (arrays, legacy) = (nested("[", "]"), "home/dev1/.config/open-interpreter");
    let rollout = Rollout::legacy(1)
        .turn("first")
        .item(json!({"type": "function_call", "call_id": "c1", "name": "exec_command", "arguments": arrays}))
        .output("c1", &arrays)
        .command("c2", &nested("$(", ")"), "", 0)
        .command("c3", &nested("( { ", "; } )"), "", 0)
        .command("c4", &nested("sudo env ", ""), "", 0)
        .command("c5", &nested("eval ", ""), "", 0);
    let image = Image::new()
        .rollout(&rollout)
        .rollout(&next_session())
        .home_file("config.toml", format!("notify = {arrays}"))
        .home_file("hooks.json", nested(r#"{"hooks":["#, "]}"))
        .home_file("rules/default.rules", format!("prefix_rule(pattern={arrays})"))
        .home_file("history.jsonl", format!(r#"{{"text": {arrays}}}"#))
        .file(&format!("{legacy}/profiles/default.yaml"), format!("auto_run: {arrays}"))
        .file(
            &format!("{legacy}/conversations/a.json"),
            format!(r#"[{{"role": "user", "content": {arrays}}}]"#),
        );
    for (command, memory) in [("actions", MEMORY_MIB), ("sessions", MEMORY_MIB), ("hunt", 256)] {
        let run = watch(program().arg(command).arg(image.root()), memory);
        assert!(matches!(run.exit, Some(0 | 3)), "{command}: {:?} {:.2000}", run.exit, run.stderr);
    }
    let prompts = run(&image, &[]).events("prompt", &["text"]);
    assert_eq!(prompts[..2], ["first", "next"]);
}

#[test]
fn the_zstd_window_limit_costs_the_rest_of_one_file() {
    let rollout = Rollout::legacy(1).turn("before");
    // The magic number, no flags, a window of 2^28 bytes, and a last block of one raw byte.
    let wide = [0x28, 0xb5, 0x2f, 0xfd, 0, (28 - 10) << 3, 0b1001, 0, 0, b'\n'];
    let bytes = [frame(rollout.text()), wide.to_vec()].concat();
    let image = Image::new().home_file(&(rollout.path() + ".zst"), bytes).rollout(&next_session());
    assert_refused(&run(&image, &[]).expect_exit(3), "128 MiB", &["before", "next"]);
}

#[test]
#[ignore = "slow"]
fn the_record_size_limit_costs_one_record() {
    let rollout = Rollout::legacy(1).turn("before").output("c1", "HUGE").turn("after");
    let (image, text) = (Image::new(), rollout.text());
    let (head, tail) = text.split_once("HUGE").unwrap();
    let mut file = File::create(image.path(&format!("{HOME}/{}", rollout.path()))).unwrap();
    let filler = "a".repeat(MIB);
    for part in [head].into_iter().chain([filler.as_str(); 1200]).chain([tail]) {
        file.write_all(part.as_bytes()).unwrap();
    }
    // Only by holding a line up to the limit can the program know that it is over it.
    let run = watch(program().arg(image.root()), 512 * 3 / 2 + MEMORY_MIB).expect_exit(3);
    assert_refused(&run, "512 MiB", &["before", "after"]);
}

/// Zstd frames that expand to `mib` lines of one MiB, none of them an event.
fn bomb(mib: usize) -> Vec<u8> {
    let line = r#"{"timestamp":"2026-03-02T10:00:00.000Z","type":"world_state","payload":{"state":"PAD"}}"#;
    frame(line.replace("PAD", &"a".repeat(MIB + 2 - line.len())) + "\n").repeat(mib)
}

#[test]
#[ignore = "slow"]
fn the_expansion_limit_costs_the_rest_of_one_file() {
    let rollout = Rollout::legacy(1).turn("before");
    let bytes = [frame(rollout.text()), bomb(100_000)].concat();
    let image = Image::new().home_file(&(rollout.path() + ".zst"), bytes).rollout(&next_session());
    assert_refused(&run(&image, &[]).expect_exit(3), "limit of 1000 times", &["before", "next"]);
}

#[test]
#[ignore = "slow"]
fn the_expansion_limit_holds_for_an_archive() {
    let header = |rollout: &Rollout, size: usize| {
        let mut header = tar::Header::new_ustar();
        header.set_path(format!("{HOME}/{}", rollout.path())).unwrap();
        header.set_size(size as u64);
        header.set_cksum();
        header.as_bytes().to_vec()
    };
    let (first, second) = (Rollout::legacy(1).turn("before"), next_session());
    let mut start = [header(&first, first.text().len()), first.text().into()].concat();
    start.resize(start.len().next_multiple_of(512), 0);
    start.extend(header(&second, 8000 * MIB));
    let image = Image::new().file("triage.tar.zst", [frame(start), bomb(8000)].concat());
    let run = watch(program().arg(image.path("triage.tar.zst")), MEMORY_MIB).expect_exit(3);
    assert!(run.stderr.contains("limit of 1000 times"), "{}", run.stderr);
    assert_eq!(run.events("prompt", &["text"]), ["before"]);
}

const LEGACY: &str = "home/dev1/.config/open-interpreter";

/// The timeline of a run that is incomplete, and the counts of its records.
fn incomplete(image: &Image) -> (Run, Value) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("summary.json");
    let run = run(image, &["timeline", "--summary", path.to_str().unwrap()]).expect_exit(3);
    let summary: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    (run, summary["records"].clone())
}

#[test]
fn a_flood_of_bad_records_is_counted_and_the_next_good_one_is_read() {
    const BAD: usize = 2500;
    let rollout = Rollout::legacy(1).turn("survivor");
    let (header, rest) =
        rollout.text().split_once('\n').map(|(a, b)| (a.to_owned(), b.to_owned())).unwrap();
    let typed = json!({"session_id": "s1", "ts": 1_772_000_000, "text": "survivor"});
    let message = json!({"role": "user", "type": "message", "content": "survivor"});
    // Long enough to fill several chunks.
    let long = format!("{}\n", "?".repeat(100)).repeat(BAD);
    let home = |path: &str| format!("{HOME}/{path}");
    for (path, text) in [
        (home(&rollout.path()), format!("{header}\n{long}{rest}")),
        (home(&rollout.path()), format!("{header}\n{}{rest}", "?\0".repeat(BAD / 2))),
        (home("history.jsonl"), format!("{}{typed}\n", "?\n".repeat(BAD))),
        (home("config.toml"), "a = ?\n".repeat(BAD) + "notify = ['survivor']"),
        (home("rules/a.rules"), "stray words\n".repeat(BAD) + "prefix_rule(['survivor'])"),
        (
            home("external_agent_session_imports.json"),
            format!(r#"{{"records":[{}{{"source_path":"survivor"}}]}}"#, "7,".repeat(BAD)),
        ),
        (format!("{LEGACY}/conversations/a.json"), format!("[{}{message}]", "7,".repeat(BAD))),
    ] {
        let (run, records) = incomplete(&Image::new().rollout(&next_session()).file(&path, text));
        let is_bad = |row: &Value| row["event"] == "damage" || row["event"] == "unknown_record";
        let bad = run.select(is_bad, &["text"]);
        assert_eq!(bad.len(), 1001, "{path}");
        assert!(bad[1000].ends_with("1000 damage rows for a file; bad records not shown: 1500"));
        let count = |fate: &str| records[fate].as_u64().unwrap() as usize;
        assert_eq!(count("damaged") + count("unknown"), BAD, "{path}");
        assert_eq!(run.stdout.matches("survivor").count(), 1, "{path}");
    }
}

#[test]
fn the_limit_on_values_costs_the_list_and_not_its_record() {
    let payload = r#"{"type":"message","padding":[WIDE],"role":"assistant","content":[{"type":"output_text","text":"kept"}]}"#;
    let wide = payload.replace("WIDE", &("0,".repeat(1_100_000) + "0"));
    let rollout = Rollout::legacy(1).turn("before").item(json!("WIDE")).turn("after");
    let image = Image::new().home_file(&rollout.path(), rollout.text().replace(r#""WIDE""#, &wide));
    let (run, _) = incomplete(&image);
    assert_refused(&run, "limit of 1000000 values", &["before", "after"]);
    assert_eq!(run.events("reply", &["text"]), ["kept"]);
}

#[test]
fn a_transcript_made_into_one_array_has_the_limit_for_each_record() {
    let padding = json!({"state": vec![0; 600_000]});
    let rollout = Rollout::legacy(1).turn("before").line("world_state", padding.clone());
    let rollout = rollout.line("world_state", padding).turn("after");
    let array = format!("[{}]", rollout.text().trim().replace('\n', ","));
    let run = run(&Image::new().home_file(&rollout.path(), array), &[]).expect_exit(0);
    assert_eq!(run.events("prompt", &["text"]), ["before", "after"]);
}

#[test]
fn a_huge_value_in_settings_does_not_hide_the_next_setting() {
    let zeros = |count: usize| "0,".repeat(count) + "0";
    let hook = r#""hooks":{"Stop":[{"hooks":[{"command":"survivor"}]}]}"#;
    let home = |path: &str| format!("{HOME}/{path}");
    for (path, text, limit) in [
        (
            home("config.toml"),
            format!("a = [\n{}\n]\nnotify = ['survivor']", zeros(60_000)),
            "100000 tokens",
        ),
        (
            home("rules/a.rules"),
            format!("a = [{}]\nprefix_rule(['survivor'])", zeros(60_000)),
            "100000 tokens",
        ),
        (home("hooks.json"), format!(r#"{{"a":[{}],{hook}}}"#, zeros(1_100_000)), "1000000 values"),
        (
            format!("{LEGACY}/profiles/default.yaml"),
            format!("a: &a [{}]\nb: [{}]\nsafe_mode: survivor", zeros(1000), "*a,".repeat(1000)),
            "500000 values",
        ),
    ] {
        let (run, _) = incomplete(&Image::new().rollout(&next_session()).file(&path, text));
        assert_refused(&run, limit, &["next"]);
        assert_eq!(run.stdout.matches("survivor").count(), 1, "{path}");
    }
}

#[test]
fn the_limit_on_values_in_settings_keeps_those_before_it() {
    let list = format!("[{}]", vec!["0"; 40_000].join(","));
    let lists =
        |separator| (0..13).map(|at| format!("\"a{at}\"{separator}{list}")).collect::<Vec<_>>();
    let hook = r#""hooks":{"Stop":[{"hooks":[{"command":"first"}]}]}"#;
    for (path, text) in [
        ("config.toml", format!("notify = ['first']\n{}\nlast = 1", lists('=').join("\n"))),
        ("hooks.json", format!("{{{hook},{}}}", lists(':').join(","))),
    ] {
        let (run, _) = incomplete(&Image::new().rollout(&next_session()).home_file(path, text));
        assert_refused(&run, "limit of 500000 values", &["next"]);
        assert_eq!(run.events("autorun", &["source_line"]), ["1"]);
    }
}

#[test]
fn a_settings_file_over_the_size_limit_costs_that_file() {
    let image =
        Image::new().rollout(&next_session()).home_file("config.toml", "#".repeat(16 * MIB + 1));
    assert_refused(&incomplete(&image).0, "limit of 16 MiB", &["next"]);
}

#[test]
#[ignore = "slow"]
fn a_long_name_over_many_settings_reaches_the_limit_on_text() {
    let tools: String = (0..1000).map(|at| format!("t{at}.approval_mode = 'prompt'\n")).collect();
    let config = format!("[mcp_servers.{}.tools]\n{tools}", "n".repeat(MIB));
    let image = Image::new().rollout(&next_session()).home_file("config.toml", config);
    let run = watch(program().arg(image.root()), 256).expect_exit(3);
    assert_refused(&run, "32 MiB of text", &["next"]);
}
