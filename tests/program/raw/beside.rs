//! An image beside the files of the same machine.

use std::fs;

use super::{BLOCK, Disk, STORY, rollout, saved, sorted, thread};
use crate::agent::{Close, Format, Home, Log, MONDAY};
use crate::support::{HOME, Image, Run, fixture, program};

fn integrity(disk: &Disk, image: &Image) -> Vec<String> {
    let is_of_integrity = |row: &serde_json::Value| row["category"] == "integrity";
    disk.beside(image, &["hunt"]).select(is_of_integrity, &["rule_id", "session_id", "user"])
}

#[test]
fn an_image_of_files_that_are_all_there_adds_nothing() {
    let root = fixture("workstation");
    let disk = Disk::new().files_of(&root);
    for table in ["timeline", "actions", "sessions", "hunt"] {
        let run = |more: &[&std::ffi::OsStr]| {
            Run::of(program().args([table, "--agent", "all"]).arg(&root).args(more)).stdout
        };
        let with_image = run(&["--raw-input".as_ref(), disk.path().as_ref()]);
        let lines = |text: &str| sorted(text.lines().map(str::to_owned).collect());
        assert_eq!(lines(&with_image), lines(&run(&[])), "{table}");
    }
}

#[test]
fn a_session_that_only_the_image_has_is_a_finding_of_no_user() {
    let (mut kept, mut wiped) =
        (thread(Format::Paginated, "apples", 2, 0), thread(Format::Legacy, "pears", 1, 1));
    let disk = Disk::new().files_of(saved(&mut [&mut wiped]).root());
    let image = saved(&mut [&mut kept]).file("etc/hostname", "orchard-7\n").file("etc/passwd", "");
    let disk = disk.files_of(image.root());
    assert_eq!(
        disk.beside(&image, &[]).events("prompt", &["host", "user", "recovered_from", "text"]),
        [
            "orchard-7 | dev1 | - | Look at apples 0.",
            "orchard-7 | dev1 | - | Look at apples 1.",
            "orchard-7 | - | raw | Look at pears 0."
        ]
    );
    assert_eq!(integrity(&disk, &image), [format!("transcript-missing | {} | -", wiped.id)]);
    assert_eq!(disk.beside(&image, &["--user", "dev1"]).events("prompt", &["user"]), ["dev1"; 2]);
    // Without the files, nothing shows that any is missing.
    assert_eq!(disk.run(&["hunt"]).stdout, "");
    assert_eq!(disk.run(&["sessions"]).table(&["state"]), ["unread"; 2]);
}

#[test]
fn events_of_no_session_that_only_the_image_has_are_one_finding() {
    let mut wiped = thread(Format::Legacy, "pears", 3, 1);
    let text = rollout(&saved(&mut [&mut wiped]), &wiped);
    let disk = Disk::new().file(&text[BLOCK..]);
    assert_eq!(integrity(&disk, &Image::new()), ["transcript-missing | - | -"]);
}

#[test]
fn a_removed_transcript_is_its_users_and_adds_only_what_the_databases_lack() {
    for format in [Format::Paginated, Format::Legacy] {
        let (image, mut thread) = (Image::new(), thread(format, "apples", 4, 0));
        let mut home = Home::new(image.root(), "dev1");
        home.save(&mut thread);
        home.close(Close::Killed);
        let fields = ["user", "session_id", "event_id"];
        let (events, disk) =
            (image.timeline().conversation(&fields), Disk::new().files_of(image.root()));
        fs::remove_dir_all(image.path(&format!("{HOME}/sessions"))).unwrap();

        let run = disk.beside(&image, &[]);
        assert_eq!(sorted(run.conversation(&fields)), sorted(events));
        assert_eq!(run.events("session_start", &["user", "recovered_from"]), ["dev1 | raw"]);
        assert_eq!(disk.beside(&image, &["actions"]).table(&["outcome"]), ["ok"; 4]);
        assert_eq!(
            integrity(&disk, &image),
            [format!("transcript-missing | {} | dev1", thread.id)]
        );
    }
}

#[test]
fn the_old_blocks_of_an_edited_transcript_show_the_edit() {
    for format in [Format::Paginated, Format::Legacy] {
        let mut thread = thread(format, "apples", 3, 0);
        let image = saved(&mut [&mut thread]);
        let (text, path) = (rollout(&image, &thread), format!("{HOME}/{}", thread.path()));
        let disk = Disk::new().file(&text);
        let from_raw = |image: &Image| {
            let is_raw = |row: &serde_json::Value| row["recovered_from"] == "raw";
            disk.beside(image, &[]).select(is_raw, &["user", "turn_type", "command", "flags"])
        };

        let image = image.file(&path, text.replace("cat apples-1", "cat pears-1"));
        assert_eq!(from_raw(&image)[0], r#"dev1 | tool_use | cat apples-1 | ["conflict"]"#);
        assert_eq!(
            integrity(&disk, &image),
            [format!("transcript-differs | {} | dev1", thread.id)]
        );

        let cut_back = &text[..text.find("Seen apples 2").unwrap()];
        let image = image.file(&path, &cut_back[..=cut_back.rfind('\n').unwrap()]);
        assert_eq!(from_raw(&image), ["dev1 | assistant | - | []", "dev1 | system | - | []"]);
        assert_eq!(
            integrity(&disk, &image),
            [format!("transcript-lacks-events | {} | dev1", thread.id)]
        );
    }
}

#[test]
fn a_foreign_block_inside_a_line_of_a_file_that_is_there_is_no_edit() {
    let mut thread = thread(Format::Paginated, "apples", 0, 0);
    thread.prompt("List it.").command("ls", &"crate ".repeat(3000), 0).answer("Many.");
    let image = saved(&mut [&mut thread]);
    let text = rollout(&image, &thread);
    let (head, tail) = text.split_at(2 * BLOCK);
    let disk = Disk::new().file(head).file("QUJD".repeat(BLOCK / 4)).file(tail);
    assert_eq!(disk.beside(&image, &[]).table(&STORY), image.timeline().table(&STORY));
}

#[test]
fn the_image_must_be_of_one_host() {
    let image = ["north", "south"].iter().fold(Image::new(), |image, host| {
        let image = image.file(&format!("{host}/etc/hostname"), host);
        image
            .file(&format!("{host}/etc/passwd"), "")
            .file(&format!("{host}/{HOME}/history.jsonl"), "")
    });
    let mut wiped = thread(Format::Legacy, "pears", 1, 1);
    let disk = Disk::new().files_of(saved(&mut [&mut wiped]).root());
    let run = Run::of(program().arg(image.root()).arg("--raw-input").arg(disk.path()));
    assert!(run.expect_exit(2).stderr.contains("--host"));
    assert_eq!(disk.beside(&image, &["--host", "south"]).events("prompt", &["host"]), ["south"]);
}

#[test]
fn the_pieces_of_files_that_are_there_add_nothing_on_any_grid_of_blocks() {
    let mut one = thread(Format::Paginated, "apples", 40, 0);
    let mut other = thread(Format::Legacy, "pears", 40, 1);
    let image = saved(&mut [&mut other, &mut one]);
    let texts = [&one, &other].map(|thread| rollout(&image, thread));
    for (seed, lead, block) in [(1, 63 * 512, BLOCK), (2, 0, 1024), (3, 512, 1024), (4, 0, 2048)] {
        let mut pieces =
            Vec::from_iter(texts.iter().flat_map(|it| it.as_bytes().chunks_exact(3 * block)));
        fastrand::Rng::with_seed(seed).shuffle(&mut pieces);
        let disk = Disk::new().file([vec![0; lead], pieces.concat()].concat());
        let added = disk.beside(&image, &[]).select(|row| row["recovered_from"] == "raw", &STORY);
        assert_eq!(added, [""; 0], "seed {seed}");
    }
}

#[test]
fn an_edit_in_the_second_block_of_a_line_shows() {
    let mut thread = thread(Format::Legacy, "apples", 0, 0);
    let command = format!("echo {}; shred notes.txt", "a ".repeat(BLOCK / 2 + 100));
    thread.prompt("Tidy up.").command(&command, "", 0).answer("Done.");
    let image = saved(&mut [&mut thread]);
    let text = rollout(&image, &thread);
    let image = image.home_file(&thread.path(), text.replace("shred notes.txt", "ls"));
    let findings = integrity(&Disk::new().file(text), &image);
    assert_eq!(findings, [format!("transcript-differs | {} | dev1", thread.id)]);
}

#[test]
fn a_transcript_that_a_file_only_quotes_is_no_session() {
    let mut quoted = thread(Format::Paginated, "pears", 9, 1);
    let lines = rollout(&saved(&mut [&mut quoted]), &quoted);
    let (image, mut thread) = (Image::new(), thread(Format::Paginated, "apples", 1, 0));
    let mut home = Home::new(image.root(), "dev1");
    home.save(&mut thread);
    let (target, body) = ("codex_core::tools", format!("output={lines}"));
    home.stores().log(&[Log { time: MONDAY, level: "TRACE", target, body, thread: None }]);
    home.close(Close::Killed);
    let disk = Disk::new().files_of(image.root());
    assert_eq!(disk.beside(&image, &[]).table(&STORY), image.timeline().table(&STORY));
    assert!(!disk.run(&[]).stdout.contains("pears"));

    let with_file = disk.file(lines).beside(&image, &[]);
    assert_eq!(with_file.events("prompt", &["session_id"]).len(), 1 + 9);
}
