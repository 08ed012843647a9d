//! With an INPUT.

use serde_json::json;

use super::{WHOSE, with_session};
use crate::support::rollout::Rollout;
use crate::support::{HOME, Image, Run};

const CHAT: &str = r#"[{"role": "user", "type": "message", "content": "old"}]"#;

#[test]
fn a_macos_disk_gives_its_host_and_every_product() {
    let support = "Users/dev1/Library/Application Support";
    let plist = "<dict><key>LocalHostName</key>\n<string>mac-7</string></dict>";
    let image = with_session(Image::new(), "Users/dev1/.openinterpreter", 1, "terminal");
    let image = with_session(image, &format!("{support}/interpreter/codex-home"), 2, "desktop");
    let image = with_session(image, "private/var/root/.openinterpreter", 3, "admin")
        .file(&format!("{support}/open-interpreter/conversations/a.json"), CHAT)
        .file("Library/Preferences/SystemConfiguration/preferences.plist", plist);
    assert_eq!(
        image.timeline().events("prompt", &WHOSE),
        [
            "mac-7 | dev1 | open-interpreter | terminal",
            "mac-7 | dev1 | open-interpreter | desktop",
            "mac-7 | dev1 | open-interpreter-legacy | old",
            "mac-7 | root | open-interpreter | admin",
        ]
    );
}

#[test]
fn a_windows_disk_is_read_in_any_letter_case_with_its_projects() {
    let rollout = Rollout::paginated(1).turn_with(json!({"cwd": r"C:\Work\app"})).prompt("hello");
    let image = Image::new()
        .file(&format!("USERS/Dev1/.OpenInterpreter/{}", rollout.path()), rollout.text())
        .file(
            "USERS/Dev1/appdata/local/open-interpreter/open-interpreter/Conversations/a.json",
            CHAT,
        )
        .file("work/APP/.openinterpreter/config.toml", "notify = ['beep']");
    let run = image.timeline();
    assert_eq!(
        run.events("prompt", &WHOSE),
        ["- | Dev1 | open-interpreter | hello", "- | Dev1 | open-interpreter-legacy | old"]
    );
    assert_eq!(run.events("autorun", &["user", "project_path"]), [r"Dev1 | C:\Work\app"]);
}

#[test]
fn codex_is_mentioned_but_read_only_when_asked_for_or_named() {
    let image =
        with_session(with_session(Image::new(), HOME, 1, "ours"), "home/dev1/.codex", 2, "theirs");
    let run = image.timeline();
    assert!(run.stderr.contains(".codex was not read") && run.stderr.contains("--agent all"));
    assert_eq!(run.events("prompt", &["text"]), ["ours"]);
    assert_eq!(image.run(&["--agent", "all"]).events("prompt", &["text"]), ["ours", "theirs"]);
    assert_eq!(image.run(&["--agent", "codex-cli"]).events("prompt", &["text"]), ["theirs"]);
    let named = Run::with_args([image.path("home/dev1/.codex")]);
    assert_eq!(named.events("prompt", &WHOSE), ["- | dev1 | codex-cli | theirs"]);
}

#[test]
fn a_home_with_no_telling_name_is_known_by_its_contents() {
    let other = Rollout::paginated(2).header(json!({"cli_version": "0.148.0"})).turn("unsure");
    let image = with_session(Image::new(), "srv/bot", 1, "ours")
        .file(&format!("srv/bot/{}", other.path()), other.text());
    assert_eq!(
        image.timeline().events("prompt", &["agent", "text"]),
        ["open-interpreter | ours", "unknown | unsure"]
    );
}

#[test]
fn a_single_file_is_known_by_its_contents() {
    let image = Image::new()
        .file("a.txt", Rollout::legacy(1).turn("transcript").text())
        .file("b", r#"{"session_id": "s", "ts": 1772442000, "text": "typed"}"#)
        .file("c.json", CHAT)
        .file("d.txt", "a shopping list");
    let run = Run::with_args(["a.txt", "b", "c.json"].map(|name| image.path(name))).expect_exit(0);
    assert_eq!(run.events("prompt", &["text"]), ["transcript", "typed", "old"]);
    assert!(
        Run::with_args([image.path("d.txt")])
            .expect_exit(3)
            .stderr
            .contains("d.txt: not a rollout")
    );
}

#[test]
fn overlapping_inputs_and_a_copied_home_double_nothing() {
    let image = with_session(
        with_session(Image::new(), HOME, 1, "once"),
        "home/dev1/backup/.openinterpreter",
        1,
        "once",
    );
    let run = Run::with_args([image.root().to_owned(), image.path("home/dev1"), image.path(HOME)]);
    assert_eq!(run.expect_exit(0).events("prompt", &["user", "text"]), ["dev1 | once"]);
}

#[test]
fn the_same_session_of_two_users_is_each_ones() {
    let image = with_session(
        with_session(Image::new(), HOME, 1, "same"),
        "home/dev2/.openinterpreter",
        1,
        "same",
    );
    assert!(image.timeline().stderr.contains("differ in user or host but share sessions (1)"));
    assert_eq!(
        image.run(&["--host-label", "lab"]).events("prompt", &["host", "user"]),
        ["lab | dev1", "lab | dev2"]
    );
}

#[test]
fn a_home_that_a_startup_file_moves_is_its_users() {
    let image = with_session(Image::new(), "data/agent", 1, "moved")
        .file("home/dev1/.bashrc", "export INTERPRETER_HOME=\"/data/agent\"\n");
    assert_eq!(image.timeline().events("prompt", &WHOSE), ["- | dev1 | open-interpreter | moved"]);
}

#[cfg(unix)]
#[test]
fn a_link_is_followed_only_within_the_input() {
    use std::os::unix::fs::symlink;

    let outside = with_session(Image::new(), "home", 2, "the analyst's own");
    let image = with_session(Image::new(), "data/agent", 1, "inside");
    symlink("/data/agent", image.path(HOME)).unwrap();
    symlink(outside.path("home"), image.path("home/dev2/.openinterpreter")).unwrap();
    let run = image.run(&[]).expect_exit(3);
    assert_eq!(run.events("prompt", &["user", "text"]), ["dev1 | inside"]);
    assert!(run.stderr.contains("not in the INPUT: not followed"), "{}", run.stderr);
}

#[test]
fn a_backup_outside_any_users_folder_doubles_nothing() {
    let image = with_session(with_session(Image::new(), "backup/oi", 1, "both"), HOME, 1, "both");
    let image = with_session(image, "backup/oi", 2, "only there");
    assert_eq!(
        image.timeline().events("prompt", &["user", "text"]),
        ["dev1 | both", "- | only there"]
    );
}

#[test]
fn an_archive_beside_its_source_doubles_no_event_and_no_setting() {
    let image =
        with_session(Image::new(), HOME, 1, "once").home_file("config.toml", "notify = ['beep']");
    let case = crate::collect::Case::of(image.root(), &[]);
    let both = Run::with_args([image.root().to_owned(), case.zip()]).expect_exit(0);
    assert_eq!(both.stdout, image.timeline().stdout);
}

#[test]
fn a_user_who_has_no_home_is_pointed_out() {
    let (image, out) = (with_session(Image::new(), HOME, 1, "hello"), Image::new());
    let zip = out.path("case.zip").display().to_string();
    for command in [&["inventory"][..], &["collect", "-o", &zip]] {
        let run = image.run(&[command, &["--user", "dev3", "--require-evidence"]].concat());
        assert!(
            run.expect_exit(1)
                .stderr
                .contains("--user dev3: no home was found; homes were found of dev1")
        );
    }
}

#[test]
fn output_never_lands_in_a_projects_settings() {
    let hooks = "home/dev1/orchard/.openinterpreter/hooks.json";
    let image = with_session(Image::new(), HOME, 1, "hello").file(hooks, "{}");
    image.run(&["--force", "-o", image.path(hooks).to_str().unwrap()]).expect_exit(2);
    assert_eq!(std::fs::read(image.path(hooks)).unwrap(), b"{}");
}

#[test]
fn a_legacy_message_without_content_is_shown() {
    let chat = r#"[{"role": "user", "type": "message", "content": null}]"#;
    let image = Image::new().file("home/dev1/.config/open-interpreter/conversations/a.json", chat);
    assert_eq!(image.timeline().table(&["event"]), ["session_start", "unknown_record"]);
}

#[test]
fn the_attributes_that_macos_keeps_beside_a_file_are_not_parsed() {
    let attributes = [&b"\0\x05\x16\x07\0\x02\0\0"[..], &[0; 74]].concat();
    let image = with_session(Image::new(), HOME, 1, "hello")
        .home_file("rules/._default.rules", &attributes)
        .home_file("sessions/._a.jsonl", &attributes);
    assert_eq!(image.timeline().events("damage", &["text"]), [""; 0]);
}
