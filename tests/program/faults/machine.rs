//! Loops, pipes, permissions and full disks.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::{MEMORY_MIB, run, watch};
use crate::support::rollout::Rollout;
use crate::support::{HOME, Image, Run, fixture, program};

const PROGRAM: &str = env!("CARGO_BIN_EXE_oi-collect");
const NOBODY: u32 = 65534;

fn home() -> Image {
    Image::new().rollout(&Rollout::legacy(1).turn("hello"))
}

fn in_home(image: &Image, path: &str) -> std::path::PathBuf {
    image.path(&format!("{HOME}/{path}"))
}

/// `collect` and `inventory` meet files that the timeline passes over.
fn assert_every_walk_ends(image: &Image) {
    let out = Image::new();
    let archive = out.path("case.zip");
    for args in
        [&["inventory", "--files"][..], &["hunt"], &["collect", "-o", archive.to_str().unwrap()]]
    {
        let run = run(image, args);
        assert!(matches!(run.exit, Some(0 | 3)), "{args:?}: {}", run.stderr);
    }
    for input in [image.root(), &archive] {
        let run = watch(program().arg(input), MEMORY_MIB);
        assert_eq!(run.events("prompt", &["text"]), ["hello"], "{}", run.stderr);
    }
}

#[test]
fn link_loops_end_and_double_nothing() {
    let image = home();
    for (link, target) in [
        ("sessions/2026/up", ".."),
        ("sessions/root", "/"),
        ("archived_sessions", "sessions"),
        ("history.jsonl", "history.jsonl"),
        ("config.toml", "hooks.json"),
        ("hooks.json", "config.toml"),
        ("../again", "../dev1"),
    ] {
        symlink(target, in_home(&image, link)).unwrap();
    }
    assert_every_walk_ends(&image);
}

#[test]
fn a_fifo_is_never_opened() {
    let image = home().home_file(
        "logs_2.sqlite",
        &fs::read(fixture("workstation/home/dev1/.openinterpreter/logs_2.sqlite")).unwrap()[..4096],
    );
    let names = [
        &Rollout::legacy(2).path(),
        "history.jsonl",
        "config.toml",
        "state_5.sqlite",
        "logs_2.sqlite-wal",
        "installation_id",
        "../.bashrc",
    ];
    let elsewhere = [
        "etc/hostname",
        "etc/passwd",
        "etc/localtime",
        "home/dev1/orchard/.git/HEAD",
        "triage.zip",
    ];
    let mut mkfifo = Command::new("mkfifo");
    mkfifo
        .args(names.map(|name| in_home(&image, name)))
        .args(elsewhere.map(|path| image.path(path)));
    assert!(mkfifo.status().unwrap().success());
    // With no writer, opening one would hang.
    assert_every_walk_ends(&image);
    let direct = watch(program().arg(in_home(&image, "history.jsonl")), MEMORY_MIB);
    assert!(
        matches!(direct.exit, Some(2 | 3)) && direct.stderr.contains("history.jsonl"),
        "{}",
        direct.stderr
    );
}

#[test]
fn what_may_not_be_read_is_named_and_the_rest_is_read() {
    let (hidden, locked) = (Rollout::legacy(2).turn("hidden"), Rollout::legacy(3).turn("locked"));
    let image = home()
        .rollout(&locked)
        .file(&format!("home/dev2/.openinterpreter/{}", hidden.path()), hidden.text());
    let image = image.home_file("cache/a", "").home_file("config.toml", "");
    let [cache, config] = ["cache", "config.toml"].map(|name| in_home(&image, name));
    let closed = [image.path("home/dev2"), in_home(&image, &locked.path()), cache, config];
    let chmod = |path, mode| fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();

    // Root reads everything, so it runs a copy of the program, in a place that nobody can reach.
    let bin = Image::new();
    let mut command = program();
    if image.root().metadata().unwrap().uid() == 0 {
        assert!(
            Command::new("cp").arg(PROGRAM).arg(bin.path("program")).status().unwrap().success()
        );
        assert!(
            Command::new("chmod")
                .args(["-R", "a+rX"])
                .args([bin.root(), image.root()])
                .status()
                .unwrap()
                .success()
        );
        command = Command::new(bin.path("program"));
        command.uid(NOBODY).gid(NOBODY).current_dir(bin.root());
    }
    closed.iter().for_each(|path| chmod(path, 0o000));
    let run = watch(command.arg(image.root()), MEMORY_MIB);
    closed.iter().for_each(|path| chmod(path, 0o700));

    let run = run.expect_exit(3);
    assert_eq!(run.events("prompt", &["text"]), ["hello"]);
    for named in ["home/dev2", &locked.id, "cache", "config.toml", "ermission denied"] {
        assert!(run.stderr.contains(named), "no {named} in {}", run.stderr);
    }
}

/// The program on the sample, where no file can grow past 8 KiB at most.
fn with_a_full_disk(script: &str, out: &Image) -> Run {
    let mut command = Command::new("sh");
    let script = format!("trap '' XFSZ; ulimit -f 8; exec \"$0\" {script} \"$1\"");
    command.args(["-c", &script, PROGRAM]).arg(fixture("workstation")).current_dir(out.root());
    Run::of(&mut command)
}

#[test]
fn a_full_disk_fails_the_run_and_leaves_nothing_that_looks_complete() {
    for (command, file) in [
        ("timeline", "rows.jsonl"),
        ("actions", "rows.csv"),
        ("report", "report.html"),
        ("collect", "case.zip"),
    ] {
        let out = Image::new();
        let run = with_a_full_disk(&format!("{command} -o {file}"), &out).expect_exit(2);
        assert!(run.stderr.contains(file) && run.stderr.contains("too large"), "{}", run.stderr);
        // Rows stream out, and those that were written are still good.
        for entry in fs::read_dir(out.root()).unwrap() {
            let name = entry.unwrap().file_name();
            assert!(
                name.to_str().unwrap().ends_with(".partial")
                    || name == "rows.jsonl"
                    || name == "rows.csv",
                "{command} left {name:?}"
            );
        }
    }
}

#[test]
fn a_full_disk_behind_stdout_fails_the_run_and_its_summary() {
    let out = Image::new();
    let run = with_a_full_disk("--summary summary.json > rows", &out).expect_exit(2);
    assert!(run.stderr.contains("too large"), "{}", run.stderr);
    let summary = fs::read(out.path("summary.json")).unwrap();
    assert_eq!(serde_json::from_slice::<serde_json::Value>(&summary).unwrap()["complete"], false);
}
