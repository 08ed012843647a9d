//! Each limit is refused by name, within bounded memory, and the run goes on.

use std::fs::File;
use std::io::Write;

use serde_json::json;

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
    let run = watch(program().arg(image.root()), 512 * 3 / 2 + MEMORY_MIB).expect_exit(0);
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
