//! The agent goes on working during a run, and the reader of the rows leaves early.

use std::io::Read;
use std::process::{Child, Stdio};

use crate::agent::{Format, HOUR, Home, MONDAY, Setup, Thread};
use crate::support::{Image, Run, program};

/// A home whose first session gives far more output than a pipe holds, and a later session.
fn busy_home(image: &Image, megabytes: usize) -> (Home, Thread) {
    let mut home = Home::bare(image.root(), "dev1");
    let setup = Setup { format: Format::Legacy, ..Setup::default() };
    let mut first = Thread::start(setup.clone(), MONDAY);
    first.prompt("first");
    for _ in 0..10 * megabytes {
        first.command(&format!("echo {}", "a".repeat(9000)), &"a".repeat(90_000), 0);
    }
    home.save(&mut first);
    let mut later = Thread::start(setup, MONDAY + HOUR);
    home.save(later.prompt("later").answer("done"));
    (home, later)
}

/// Starts the program, and returns once it has listed the files and begun to write.
fn start(image: &Image, args: &[&str]) -> (Child, u8) {
    let mut command = program();
    command.args(args).arg(image.root()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (mut child, mut first) = (command.spawn().unwrap(), [0]);
    child.stdout.as_mut().unwrap().read_exact(&mut first).unwrap();
    (child, first[0])
}

/// The timeline of a run that stands still, with the later session unread, while `change` is made.
fn during_a_run(change: impl FnOnce(&mut Home, &mut Thread)) -> Run {
    let image = Image::new();
    let (mut home, mut later) = busy_home(&image, 24);
    let (child, first) = start(&image, &["-j", "1"]);
    change(&mut home, &mut later);
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    let stdout = text([vec![first], output.stdout].concat());
    let short = stdout.split_inclusive('\n').filter(|row| row.len() < 9000);
    Run { exit: output.status.code(), stdout: short.collect(), stderr: text(output.stderr) }
}

#[test]
fn a_rollout_that_grows_loses_nothing_that_it_had() {
    let run = during_a_run(|home, later| home.save(later.prompt("more"))).expect_exit(0);
    assert_eq!(run.conversation(&["text"]), ["first", "later", "done", "more"]);
    assert_eq!(run.events("damage", &["text"]), [""; 0]);
}

#[test]
fn a_rollout_that_is_compressed_is_still_read() {
    let run = during_a_run(|home, later| home.compress(later)).expect_exit(0);
    assert_eq!(run.conversation(&["text"]), ["first", "later", "done"]);
}

#[test]
fn a_rollout_that_vanishes_is_named() {
    let mut id = String::new();
    let run = during_a_run(|home, later| {
        home.remove_rollout(later);
        id = later.id.clone();
    });
    assert!(run.stderr.contains(&id), "{}", run.stderr);
    assert_eq!(run.expect_exit(3).conversation(&["text"]), ["first"]);
}

fn close_the_pipe(image: &Image, args: &[&str]) -> (Option<i32>, String) {
    let (mut child, _) = start(image, args);
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn a_closed_pipe_ends_rows_quietly() {
    let image = Image::new();
    busy_home(&image, 2);
    let show = ["show", &Thread::start(Setup::default(), MONDAY).id, "--full"];
    for args in [
        &["timeline"][..],
        &["-f", "csv"],
        &["-f", "text"],
        &["--sort", "time"],
        &["actions"],
        &show,
    ] {
        assert_eq!(
            close_the_pipe(&image, &[args, &["-q"]].concat()),
            (Some(0), String::new()),
            "{args:?}"
        );
    }
}

#[test]
fn a_closed_pipe_fails_an_archive() {
    let mut noise = vec![0; 2 << 20];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    let image = Image::new().home_file("history.jsonl", noise);
    let (exit, stderr) = close_the_pipe(&image, &["collect", "-o", "-"]);
    assert_eq!(exit, Some(2), "{stderr}");
}
