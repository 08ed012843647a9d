use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::{saying, two_sessions};
use crate::support::rollout::Rollout;
use crate::support::{HOME, Image, Run, program};

fn spelled(path: &Path) -> &str {
    path.to_str().unwrap()
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// The program after its first row, with far more to write than a pipe holds.
fn under_way(image: &Image, summary: &Path) -> Child {
    let mut command = program();
    command.arg(image.root()).arg("--summary").arg(summary);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    child
}

fn wordy() -> Image {
    saying(&[&*"word ".repeat(40_000); 6])
}

#[test]
fn flags_can_stand_before_the_command() {
    let image = two_sessions();
    let expected = image.run(&["sessions", "-f", "csv", "-q", "--match", "actions|pears"]).stdout;
    assert_eq!(expected.lines().count(), 2);
    assert_eq!(image.run(&["-qf", "csv", "--match", "actions|pears", "sessions"]).stdout, expected);
    assert_eq!(
        image.run(&["--match", "sessions", "-fcsv"]).stdout.get(..14),
        Some("timestamp_utc,")
    );
}

#[test]
fn an_output_file_takes_its_format_from_its_name_and_is_replaced_only_by_force() {
    let (image, elsewhere) = (two_sessions(), Image::new());
    let path = elsewhere.path("rows.CSV");
    assert_eq!(image.run(&["-o", spelled(&path)]).expect_exit(0).stdout, "");
    let written = fs::read_to_string(&path).unwrap();
    assert_eq!(written, image.run(&["-f", "csv"]).stdout);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777, 0o600);

    assert!(
        image.run(&["sessions", "-o", spelled(&path)]).expect_exit(2).stderr.contains("--force")
    );
    image.run(&["-o", spelled(&path), "--force", "--fields", "nope"]).expect_exit(2);
    assert_eq!(fs::read_to_string(&path).unwrap(), written);
    image.run(&["sessions", "-o", spelled(&path), "--force"]).expect_exit(0);
    assert!(fs::read_to_string(&path).unwrap().starts_with("first_timestamp_utc,"));
}

#[test]
fn nothing_is_written_inside_a_home_that_is_being_read() {
    let image = two_sessions();
    let inside = image.path(&format!("{HOME}/sessions/../out.json"));
    for flag in ["-o", "--summary"] {
        let run = image.run(&[flag, spelled(&inside), "--force"]).expect_exit(2);
        assert!(run.stderr.contains("is being read"), "{}", run.stderr);
        assert!(!inside.exists());
    }
    image.run(&["--temp-dir", spelled(&image.path(HOME))]).expect_exit(2);
    image.run(&["-o", spelled(&image.path("beside.json"))]).expect_exit(0);
}

#[test]
fn a_lone_input_is_never_replaced_but_can_have_output_beside_it() {
    let text = Rollout::legacy(1).turn("hello").text();
    let image = Image::new().file("rollout.jsonl", &text);
    let (input, beside) = (image.path("rollout.jsonl"), image.path("rows.jsonl"));
    Run::with_args([spelled(&input), "--force", "-o", spelled(&input)]).expect_exit(2);
    assert_eq!(fs::read_to_string(&input).unwrap(), text);
    Run::with_args([spelled(&input), "-o", spelled(&beside)]).expect_exit(0);
}

#[test]
fn the_summary_accounts_for_the_run() {
    let (image, elsewhere) = (two_sessions(), Image::new());
    let path = elsewhere.path("summary.json");
    let run = image.run(&["--event", "prompt", "--summary", spelled(&path)]).expect_exit(0);
    let (summary, events) = (read_json(&path), image.timeline().rows().len());
    assert_eq!(
        json!(
            ["complete", "homes", "sessions", "rows", "rows_written", "not_read"]
                .map(|key| &summary[key])
        ),
        json!([true, 1, 2, events, 2, []])
    );
    assert!(
        run.stderr.starts_with(&format!("1 home, 2 sessions, {events} events; 2 rows written\n"))
    );
    assert_eq!(image.run(&["-q"]).stderr, "");
}

#[test]
fn a_file_that_cannot_be_read_is_named_even_when_quiet() {
    let (broken, elsewhere) = (Rollout::legacy(3), Image::new());
    let packed = zstd::encode_all(broken.text().as_bytes(), 1).unwrap();
    let image = two_sessions().home_file(&(broken.path() + ".zst"), &packed[..packed.len() - 9]);
    let path = elsewhere.path("summary.json");
    let run = image.run(&["-q", "--summary", spelled(&path)]).expect_exit(3);
    assert!(run.stderr.contains(&format!("{}.jsonl.zst", broken.id)), "{}", run.stderr);
    assert_eq!(run.events("prompt", &["text"]).len(), 2);
    assert_eq!(read_json(&path)["complete"], false);
}

#[test]
fn finding_nothing_is_a_failure_only_on_request() {
    let image = Image::new();
    let run = image.run(&[]).expect_exit(0);
    assert!(run.stderr.starts_with("No evidence found. Looked in:"), "{}", run.stderr);
    image.run(&["--require-evidence"]).expect_exit(1);
    two_sessions().run(&["--require-evidence", "--match", "no such words"]).expect_exit(0);
    assert!(Run::with_args([image.path("absent")]).expect_exit(2).stderr.contains("absent"));
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let image = wordy();
    let mut child = under_way(&image, &image.path("summary.json"));
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]));
    assert_eq!(read_json(&image.path("summary.json"))["complete"], false);
}

#[cfg(unix)]
#[test]
fn an_interrupt_is_exit_130_and_leaves_a_summary() {
    let image = wordy();
    let child = under_way(&image, &image.path("summary.json"));
    let signal = format!("kill -INT {}", child.id());
    assert!(std::process::Command::new("sh").args(["-c", &signal]).status().unwrap().success());
    assert_eq!(child.wait_with_output().unwrap().status.code(), Some(130));
    let summary = read_json(&image.path("summary.json"));
    assert_eq!((&summary["complete"], &summary["exit_code"]), (&json!(false), &json!(130)));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_exit_2() {
    let full = fs::File::options().write(true).open("/dev/full").unwrap();
    let run = Run::of(program().arg(two_sessions().root()).stdout(full)).expect_exit(2);
    assert!(run.stderr.contains("cannot write the output"), "{}", run.stderr);
}

#[test]
fn completions_know_the_commands_and_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let script = Run::with_args(["completions", shell]).expect_exit(0).stdout;
        assert!(script.contains("sessions") && script.contains("strict-time"), "{shell}");
    }
}
