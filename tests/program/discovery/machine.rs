//! With no INPUT. `INTERPRETER_HOME` is always set, since without it root reads every account.

use std::process::Command;

use super::with_session;
use crate::support::{HOME, Image, Run, program};

fn as_dev1(image: &Image, home: &str) -> Command {
    let mut command = program();
    command.env("HOME", image.path("home/dev1")).env("INTERPRETER_HOME", image.path(home));
    command
}

fn prompts(run: Run) -> Vec<String> {
    let is_ours = |row: &serde_json::Value| row["event"] == "prompt" && row["model"] == "acme-1";
    run.expect_exit(0).select(is_ours, &["agent", "text"])
}

#[test]
fn the_variable_names_the_home_and_codexs_does_not() {
    let image = with_session(with_session(Image::new(), "moved", 1, "ours"), "codex", 2, "theirs");
    let mut command = as_dev1(&image, "moved");
    command.env("CODEX_HOME", image.path("codex"));
    assert_eq!(prompts(Run::of(&mut command)), ["open-interpreter | ours"]);
    assert_eq!(prompts(Run::of(command.args(["--agent", "codex-cli"]))), ["codex-cli | theirs"]);
}

#[test]
fn a_variable_that_names_no_folder_is_an_error() {
    let image = Image::new().file("file", "");
    for home in ["absent", "file"] {
        assert!(
            Run::of(&mut as_dev1(&image, home))
                .expect_exit(2)
                .stderr
                .contains("INTERPRETER_HOME is set to")
        );
    }
}

#[test]
fn with_an_input_nothing_of_this_machine_is_read() {
    let (image, empty) = (with_session(Image::new(), HOME, 1, "local"), Image::new());
    let run = Run::of(as_dev1(&image, HOME).arg(empty.root())).expect_exit(0);
    assert!(run.stdout.is_empty() && run.stderr.contains("No evidence found"));
}

/// Windows does not take a user's folder from `HOME`.
#[cfg(unix)]
#[test]
fn the_default_home_that_the_variable_hides_is_mentioned() {
    let image = with_session(with_session(Image::new(), "moved", 1, "moved"), HOME, 2, "default");
    let run = Run::of(&mut as_dev1(&image, "moved"));
    assert!(
        run.stderr.contains(".openinterpreter was not read: INTERPRETER_HOME is set"),
        "{}",
        run.stderr
    );
    assert_eq!(run.events("prompt", &["user", "text"]), ["dev1 | moved"]);
}

#[test]
fn a_live_collection_records_the_machine_and_the_variable() {
    let (image, out) = (with_session(Image::new(), "moved", 1, "ours"), Image::new());
    let mut command = as_dev1(&image, "moved");
    Run::of(command.args(["collect", "--host-label", "ws-9", "-o"]).arg(out.path("case.zip")))
        .expect_exit(0);
    let run = out.timeline();
    assert_eq!(
        run.select(|row| row["text"] == "ours", &["host", "agent"]),
        ["ws-9 | open-interpreter"]
    );
    let mut zip = zip::ZipArchive::new(std::fs::File::open(out.path("case.zip")).unwrap()).unwrap();
    let about: serde_json::Value =
        serde_json::from_reader(zip.by_name("collection.json").unwrap()).unwrap();
    assert_eq!(
        about["variables"]["environment"]["INTERPRETER_HOME"],
        image.path("moved").to_str().unwrap()
    );
    assert_eq!((&about["live"], &about["os"]), (&true.into(), &std::env::consts::OS.into()));
}
