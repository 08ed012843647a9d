//! A collection that cannot finish still seals what it has.

use std::fs::File;
use std::time::{Duration, UNIX_EPOCH};

use super::Case;
use crate::support::rollout::{EPOCH_SECS, Rollout};
use crate::support::{HOME, Image};

/// Text that deflate's fastest level cannot shrink.
fn noise(seed: u64, size: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..size).map(|_| rng.alphanumeric()).collect()
}

/// Five sessions of `size` bytes each, of which the fifth is the newest.
fn five_sessions(size: usize) -> Image {
    (1..=5).fold(Image::new().home_file("config.toml", "model = 'a'"), |image, n| {
        let rollout = Rollout::legacy(n).turn(&format!("task {n}")).output("c", &noise(n, size));
        let image = image.rollout(&rollout);
        let file =
            File::options().write(true).open(image.path(&format!("{HOME}/{}", rollout.path())));
        file.unwrap().set_modified(UNIX_EPOCH + Duration::from_secs(EPOCH_SECS + n)).unwrap();
        image
    })
}

#[test]
fn a_size_limit_keeps_the_settings_and_the_newest_transcripts() {
    let case = Case::of(five_sessions(100_000).root(), &["--max-size", "260k"]).expect_exit(3);
    assert!(case.zip().metadata().unwrap().len() <= 260_000);
    let statuses = ["collected", "left_out", "left_out", "left_out", "collected", "collected"];
    assert_eq!(case.manifest().table(&["status"]), statuses);
    assert_eq!(case.collection()["stopped_by"], "the size limit");
    case.read(&["verify"]).expect_exit(0);
    let run = case.read(&["timeline"]).expect_exit(3);
    assert_eq!(run.events("prompt", &["text"]), ["task 4", "task 5"]);
    assert_eq!(run.events("damage", &["text"]).len(), 3);
}

#[test]
fn a_file_too_large_for_the_limit_gives_its_start() {
    let rollout = Rollout::legacy(1).turn("first").output("c", &noise(1, 9 << 20)).turn("last");
    let case =
        Case::of(Image::new().rollout(&rollout).root(), &["--max-size", "4M"]).expect_exit(3);
    assert!(case.zip().metadata().unwrap().len() <= 4_000_000);
    assert_eq!(case.manifest().table(&["status"]), ["partial"]);
    case.read(&["verify"]).expect_exit(0);
    assert_eq!(case.read(&["timeline"]).expect_exit(3).events("prompt", &["text"]), ["first"]);
}

#[test]
fn a_time_limit_that_is_over_at_once_still_gives_a_valid_list() {
    let case = Case::of(five_sessions(10).root(), &["--time-limit", "0s"]).expect_exit(3);
    assert_eq!(
        case.manifest().table(&["status", "reason"]),
        ["left_out | stopped by the time limit"; 6]
    );
    assert_eq!(case.collection()["complete"], false);
    assert!(case.read(&["verify"]).expect_exit(0).stderr.contains("incomplete"));
}

#[cfg(unix)]
#[test]
fn an_interrupt_seals_the_archive() {
    use std::io::Read;
    use std::process::{Command, Stdio};

    // The pipe holds the program up, so the signal always finds it at work.
    let image = five_sessions(9 << 20);
    let mut command = crate::support::program();
    command
        .args(["collect", "-o", "-"])
        .arg(image.root())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    let (mut pipe, mut bytes) = (child.stdout.take().unwrap(), vec![0; 4]);
    pipe.read_exact(&mut bytes).unwrap();
    let script = format!("kill -INT {} && sleep 1", child.id());
    assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
    pipe.read_to_end(&mut bytes).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    let case =
        Case { folder: Image::new().file("case.zip", bytes), run: image.run(&["inventory"]) };
    case.read(&["verify"]).expect_exit(0);
    assert_eq!(case.collection()["stopped_by"], "an interrupt");
    assert_eq!(case.collection()["counts"]["left_out"], 4);
}
