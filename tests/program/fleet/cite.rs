//! Each test runs the line that `cite` prints.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{collect, work};
use crate::agent::{Close, HOUR, Home, MONDAY, Setup, Thread};
use crate::support::{HOME, Image, Run, fixture, program};

fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The citation of the first row that is `wanted`, and what its command prints.
fn cite(input: &Path, table: &str, wanted: impl Fn(&Value) -> bool) -> (Value, String) {
    let rows = Run::of(program().arg(table).arg(input)).rows();
    let id = rows.iter().find(|row| wanted(row)).unwrap()["event_id"].as_str().unwrap();
    let citation = Run::of(program().args(["cite", id]).arg(input)).expect_exit(0).rows().remove(0);
    let output = Command::new("sh")
        .env("LC_ALL", "C")
        .args(["-c", citation["command"].as_str().unwrap()])
        .output()
        .unwrap();
    assert!(output.status.success(), "{citation}: {}", String::from_utf8_lossy(&output.stderr));
    if let Some(hash) = citation["record_sha256"].as_str() {
        assert_eq!(
            (hash, &citation["length"]),
            (&*sha256(&output.stdout), &output.stdout.len().into())
        );
    }
    (citation, String::from_utf8_lossy(&output.stdout).into_owned())
}

fn is_call(row: &Value) -> bool {
    row["turn_type"] == "tool_use"
}

/// A home in which one thread has lost its rollout and another was deleted, and that one's reply.
fn with_stores() -> (Image, String) {
    let (image, reply) =
        (Image::new(), (0..3000).map(|it| format!("pear {it}, ")).collect::<String>());
    let mut home = Home::new(image.root(), "dev1");
    let [mut apples, mut pears] = [0, HOUR].map(|at| Thread::start(Setup::default(), MONDAY + at));
    apples.prompt("Count apples.").answer("Nine apples.");
    pears.prompt("Count pears.").answer(&reply);
    home.stores().hold_checkpoints();
    home.save(&mut apples);
    home.save(&mut pears);
    home.remove_rollout(&apples);
    home.delete(&pears);
    home.close(Close::Killed);
    (image, reply)
}

#[test]
fn a_line_of_a_rollout_is_printed_whatever_its_file_is_called() {
    let rollout = work(1);
    let path =
        format!("home/-a'b $(touch x) `y` ¿\u{1b}[*]%s\\/.openinterpreter/{}", rollout.path());
    let image =
        Image::new().file(&path, format!("\u{feff}{}", rollout.text().replace('\n', "\r\n")));
    let (citation, printed) = cite(image.root(), "timeline", is_call);
    assert_eq!(printed, rollout.lines[5].to_string());
    assert_eq!(citation["member_sha256"], sha256(&fs::read(image.path(&path)).unwrap()));
    assert_eq!((&citation["line"], &citation["archive"]), (&6.into(), &Value::Null));
    let (_, first) = cite(image.root(), "timeline", |row| row["event"] == "session_start");
    assert_eq!(first, rollout.lines[0].to_string());
}

#[test]
fn damage_is_cited_as_itself_and_what_stock_programs_cannot_reach_gets_no_command() {
    let (rollout, padded) = (work(1), format!("\0\0\0{}", work(1).lines[5]));
    let text = rollout.text().replace(&rollout.lines[5].to_string(), &padded);
    let image = Image::new().home_file(&rollout.path(), text);
    assert_eq!(cite(image.root(), "timeline", |row| row["event"] == "damage").1, padded);
    assert_eq!(cite(image.root(), "timeline", is_call).1, padded[3..]);

    let mut units: Vec<_> = format!("\u{feff}{}", rollout.text()).encode_utf16().collect();
    let at = rollout.text().find("codex-tui").unwrap() + 2;
    units[at] = 0xd800;
    let bytes: Vec<_> = units.into_iter().flat_map(u16::to_le_bytes).collect();
    let image = Image::new().home_file(&rollout.path(), bytes);
    let id = image.run(&["actions"]).table(&["event_id"]).remove(0);
    assert_eq!(
        image.run(&["cite", &id]).expect_exit(3).table(&["command", "problem"]),
        ["- | iconv would stop at bytes that are not UTF-16LE"]
    );
}

#[test]
fn a_row_of_any_table_leads_to_its_record() {
    let sample = fixture("workstation");
    for (table, field, value, printed) in [
        ("hunt", "rule_id", "secret-file-uploaded", "file=@.env"),
        ("changes", "operation", "delete", "rm ~/"),
        ("network", "destination", "drop.example.com", "file=@.env"),
        ("timeline", "agent", "open-interpreter-legacy", "\"role\""),
        ("hunt", "rule_id", "hook", "ruff format"),
    ] {
        let (citation, record) = cite(&sample, table, |row| row[field] == value);
        assert_eq!(citation["row_of"], table);
        assert!(record.contains(printed), "{table}: {record}");
    }
    let run = |id| Run::of(program().args(["cite", id, "-f", "text"]).arg(&sample));
    assert!(run("4683F959").expect_exit(0).stdout.contains("command  tail -c +4342 < "));
    run("00000000").expect_exit(1);
    run("4683").expect_exit(2);
}

#[test]
fn a_carved_record_is_printed_from_all_its_pages() {
    let (image, reply) = with_stores();
    let (citation, printed) = cite(image.root(), "timeline", |row| row["text"] == reply);
    assert_eq!((&citation["table"], &citation["key"]), (&"thread_items".into(), &Value::Null));
    assert!(
        citation["parts"].as_array().unwrap().len() > 5 && printed.contains(&reply),
        "{citation}"
    );
}

#[test]
#[ignore = "needs unzip, zstd and sqlite3"]
fn a_member_of_an_archive_is_printed_with_peers() {
    let (rollout, (image, reply)) = (work(1), with_stores());
    let packed = zstd::encode_all(rollout.text().as_bytes(), 1).unwrap();
    let path = format!("home/josé[2]/.openinterpreter/{}.zst", rollout.path());
    let (image, folder) = (image.file(&path, &packed), Image::new());
    collect(&image, &folder, "case.zip", &[]);
    for (name, from, member) in
        [("root.tgz", image.root(), "."), ("nested.tgz", folder.root(), "case.zip")]
    {
        let mut tar = Command::new("tar");
        assert!(
            tar.arg("-czf")
                .arg(folder.path(name))
                .arg("-C")
                .arg(from)
                .arg(member)
                .status()
                .unwrap()
                .success()
        );
    }
    // Its name is a pattern that fits the other zip.
    fs::copy(folder.path("case.zip"), folder.path("case[1].zip")).unwrap();
    collect(&Image::new(), &folder, "case1.zip", &[]);
    let wal = || fs::read(image.path(&format!("{HOME}/thread_history_1.sqlite-wal"))).unwrap();
    let before = wal();
    for archive in
        ["case.zip", "case[1].zip", "root.tgz", "nested.tgz"].map(|name| folder.path(name))
    {
        let (citation, printed) = cite(&archive, "actions", |row| row["user"] == "josé[2]");
        assert_eq!(printed, rollout.lines[5].to_string());
        assert_eq!(citation["archive_sha256"], sha256(&fs::read(&archive).unwrap()));
        assert_eq!(citation["member_sha256"], sha256(&packed));
        assert!(cite(&archive, "timeline", |row| row["text"] == reply).1.contains(&reply));
    }
    for input in [image.root(), &folder.path("case.zip"), &folder.path("nested.tgz")] {
        let (citation, printed) = cite(input, "timeline", |row| row["text"] == "Nine apples.");
        assert!(citation["key"].is_u64() && printed.contains("Nine apples."), "{printed}");
        assert_eq!(citation["other_member_sha256"], sha256(&before));
    }
    assert_eq!(wal(), before);
}
