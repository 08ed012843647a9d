//! What the account under investigation can write to hide evidence, or to give it to someone else.

use serde_json::json;

use super::with_session;
use crate::collect::Case;
use crate::support::rollout::Rollout;
use crate::support::{HOME, Image, Run};

const OTHER_HOME: &str = "home/dev2/.openinterpreter";

fn prompts(run: &Run) -> Vec<String> {
    run.events("prompt", &["user", "text"])
}

#[test]
fn no_setting_or_variable_takes_a_folder_away_from_a_home() {
    for (path, line) in [
        (".openinterpreter/config.toml", "log_dir = 'sessions'"),
        (".openinterpreter/config.toml", "sqlite_home = '~/.openinterpreter/rules'"),
        (".bashrc", "CODEX_HOME=~/.openinterpreter/sessions"),
        (".bashrc", "CODEX_HOME=~/.openinterpreter"),
        (".bashrc", "INTERPRETER_HOME=~/.openinterpreter/rules"),
        (".bashrc", "INTERPRETER_USER_DATA_DIR=~"),
    ] {
        let image = with_session(Image::new(), HOME, 1, "hello")
            .home_file("rules/default.rules", "prefix_rule(pattern=['curl'])")
            .file(&format!("home/dev1/{path}"), line);
        for run in [image.timeline(), Case::of(image.root(), &[]).expect_exit(0).read(&[])] {
            assert_eq!(prompts(&run), ["dev1 | hello"], "{line}");
            let is_rule = |row: &serde_json::Value| row["text"].as_str().unwrap().contains("curl");
            assert_eq!(run.select(is_rule, &["agent"]), ["open-interpreter"], "{line}");
        }
        let mut files = image.run(&["inventory", "--files"]).table(&["source_file"]);
        files.sort();
        assert!(files.windows(2).all(|pair| pair[0] != pair[1]), "{line}: {files:?}");
    }
}

#[test]
fn a_place_in_another_accounts_folder_is_not_read_for_the_one_that_names_it() {
    let image = with_session(Image::new(), OTHER_HOME, 1, "theirs")
        .file("home/dev2/notes/history.jsonl", r#"{"session_id": "s", "ts": 1, "text": "private"}"#)
        .file("home/dev1/.bashrc", "INTERPRETER_HOME=/home/dev2/.openinterpreter/sessions");
    let run = image.timeline();
    assert_eq!(prompts(&run), ["dev2 | theirs"]);
    assert!(run.stderr.contains("which is in the folder of dev2"), "{}", run.stderr);

    // If nothing else reads the place, something may have been missed.
    let run = image.file("home/dev1/.bashrc", "INTERPRETER_HOME=/home/dev2/notes").run(&[]);
    assert_eq!(prompts(&run), ["dev2 | theirs"]);
    assert_eq!(run.expect_exit(3).events("damage", &["user"]), ["dev1"]);
}

#[test]
fn a_path_that_an_account_has_made_names_no_other_user() {
    let passwd = "dev1:x:1:1::/home/dev1:/bin/sh\ndev2:x:2:2::/home/dev2:/bin/sh\n";
    let image = with_session(Image::new(), "home/dev1/x/home/dev2/.openinterpreter", 1, "nested");
    let image = with_session(image, "tmp/home/dev2/.openinterpreter", 2, "scratch");
    let image = with_session(image, "backup/home/dev2/.openinterpreter", 3, "backup");
    assert_eq!(
        prompts(&image.file("etc/passwd", passwd).timeline()),
        ["dev2 | backup", "dev1 | nested", "- | scratch"]
    );
}

#[test]
fn a_project_in_another_accounts_folder_is_given_once_as_that_accounts() {
    let in_shared_project = |thread| {
        Rollout::paginated(thread).turn_with(json!({"cwd": "/home/dev3/app"})).prompt("hello")
    };
    let (one, two) = (in_shared_project(1), in_shared_project(2));
    let image = Image::new()
        .rollout(&one)
        .file(&format!("{OTHER_HOME}/{}", two.path()), two.text())
        .file("home/dev3/app/.openinterpreter/config.toml", "notify = ['beep']");
    for run in [image.timeline(), Case::of(image.root(), &[]).read(&[])] {
        assert_eq!(run.events("autorun", &["user", "project_path"]), ["dev3 | /home/dev3/app"]);
    }
    let case = Case::of(image.root(), &["--user", "dev1"]).expect_exit(0);
    assert!(case.run.stderr.contains("it is in the folder of dev3; add --user dev3"));
    assert_eq!(case.read(&[]).events("autorun", &["user"]), [""; 0]);
}

#[test]
fn a_transcript_is_found_under_any_name_anywhere_in_a_home() {
    let paths = [
        "cache/a/b/blob",
        "hooks.json",
        "secrets/key",
        "sessions/notes.txt",
        "tmp/packed.bin",
        "worktrees/a/rollout-x.jsonl",
    ];
    let mut image = Image::new()
        .home_file("worktrees/a/rollout-plan.jsonl", r#"{"type": "step", "payload": {}}"#)
        .home_file("worktrees/a/entry.json", r#"{"id": "7", "timestamp": "2026-03-02T09:00:00Z"}"#);
    for (thread, path) in (1..).zip(paths) {
        let text = Rollout::paginated(thread).turn(path).text();
        let is_packed = path.contains("packed");
        let bytes =
            if is_packed { zstd::encode_all(text.as_bytes(), 1).unwrap() } else { text.into() };
        image = image.home_file(path, bytes);
    }
    let case = Case::of(image.root(), &[]).expect_exit(0);
    for run in [image.timeline(), case.read(&[]).expect_exit(0)] {
        assert_eq!(run.events("prompt", &["text"]), paths);
        assert_eq!(run.events("session_start", &["user"]).len(), paths.len());
        assert_eq!(run.events("damage", &["text"]), [""; 0]);
    }
}

#[test]
fn a_renamed_conversation_of_the_python_tool_is_found() {
    let chat = r#"[{"role": "user", "type": "message", "content": "old"}]"#;
    let image = Image::new().file("home/dev1/.config/open-interpreter/models/weights.bin", chat);
    assert_eq!(prompts(&image.timeline()), ["dev1 | old"]);
}

#[test]
fn a_startup_file_past_a_limit_is_named_and_the_rest_is_read() {
    let doubling = format!("a=x\n{}INTERPRETER_HOME=/$a\n", "a=$a$a\n".repeat(60));
    let many: String = (0..300).map(|number| format!("INTERPRETER_HOME=/{number}\n")).collect();
    let long = "#\n".repeat(3 << 20);
    for (script, cause) in [(doubling, "of 8 KiB"), (many, "limit of 256"), (long, "first 4 MiB")] {
        let image = with_session(Image::new(), HOME, 1, "hello").file("home/dev1/.bashrc", script);
        let run = image.run(&["-q"]).expect_exit(3);
        assert_eq!(prompts(&run), ["dev1 | hello"]);
        assert!(run.stderr.contains(".bashrc") && run.stderr.contains(cause), "{}", run.stderr);
    }
}

#[test]
fn collect_finds_each_project_that_the_timeline_does() {
    let bare = Rollout::paginated(1).header(json!({"cwd": "/srv/a"}));
    let rollout = bare.turn_with(json!({"cwd": "/srv/b"})).prompt("hello");
    let rollout = rollout.line(
        "event_msg",
        json!({"type": "thread_settings_applied", "thread_settings": {"cwd": "/srv/c"}}),
    );
    let mut image = Image::new()
        .rollout(&rollout)
        .home_file("config.toml", "[projects.'/srv/d']")
        .home_file("memories/rollout_summaries/a.md", "thread_id: t\ncwd: /srv/e\n\nDone.");
    for project in ["a", "b", "c", "d", "e", "unused"] {
        image =
            image.file(&format!("srv/{project}/.openinterpreter/config.toml"), "notify = ['x']");
    }
    let files = Case::of(image.root(), &[]).expect_exit(0).manifest();
    assert_eq!(
        files.select(|line| line["entry"] == "project-config", &["path"]),
        ["a", "b", "c", "d", "e"].map(|it| format!("/srv/{it}/.openinterpreter/config.toml"))
    );
}

#[test]
fn output_never_replaces_a_projects_instructions() {
    let path = "home/dev1/orchard/AGENTS.md";
    let image = with_session(Image::new(), HOME, 1, "hello").file(path, "Be brief.");
    image.run(&["--force", "-o", image.path(path).to_str().unwrap()]).expect_exit(2);
    assert_eq!(std::fs::read(image.path(path)).unwrap(), b"Be brief.");
}

#[test]
#[ignore = "slow: makes half a million files"]
fn the_look_into_excluded_folders_stops_at_its_limit_and_says_so() {
    let image = with_session(Image::new(), HOME, 1, "hello");
    for folder in 0..501 {
        let first = image.path(&format!("{HOME}/cache/{folder}/0"));
        std::fs::write(&first, "").unwrap();
        (1..1000).for_each(|it| {
            std::fs::hard_link(&first, first.with_file_name(it.to_string())).unwrap()
        });
    }
    let case = Case::of(image.root(), &[]).expect_exit(3);
    let run = case.read(&[]).expect_exit(3);
    assert!(run.stderr.contains("over the limit of 500000 entries"), "{}", run.stderr);
    assert_eq!(prompts(&run), ["dev1 | hello"]);
}

#[test]
fn a_project_that_two_accounts_worked_in_is_searched_once() {
    let in_project = |thread| {
        Rollout::paginated(thread).turn_with(json!({"cwd": "/home/dev3/app"})).prompt("hello")
    };
    let config = "[mcp_servers.a]\nurl = 'https://far.test/mcp'\nenv = { NOTE = 'near.test' }";
    let image = Image::new()
        .rollout(&in_project(1))
        .file(&format!("{OTHER_HOME}/{}", in_project(2).path()), in_project(2).text())
        .file("home/dev3/app/.openinterpreter/config.toml", config);
    let list = Image::new().file("list", "far.test\nnear.test");
    let run = image.run(&["hunt", "--ioc", list.path("list").to_str().unwrap()]);
    let mut found = run.select(|row| row["indicator"].is_string(), &["user", "indicator"]);
    found.sort();
    assert_eq!(found, ["dev3 | far.test", "dev3 | near.test"]);
}

#[test]
fn an_archive_gives_each_file_to_the_accounts_that_it_was_read_for() {
    let passwd = "dev1:x:1:1::/home/dev1:/bin/sh\ndev3:x:3:3::/data/dev3:/bin/sh\n";
    let image = with_session(Image::new(), "data/dev3/.openinterpreter", 1, "own");
    let image = with_session(image, "data", 2, "shared")
        .file("etc/passwd", passwd)
        .file("home/dev1/.bashrc", "INTERPRETER_HOME=/data")
        .file("home/dev2/.bashrc", "INTERPRETER_HOME=/data");
    for run in [image.timeline(), Case::of(image.root(), &[]).read(&[]).expect_exit(0)] {
        let mut found = prompts(&run);
        found.sort();
        assert_eq!(found, ["dev1 | shared", "dev2 | shared", "dev3 | own"]);
    }
}

#[test]
fn a_temporary_folder_names_no_user_in_a_triage_without_etc() {
    let image = with_session(Image::new(), "tmp/home/dev2/.openinterpreter", 2, "scratch");
    assert_eq!(
        prompts(&with_session(image, HOME, 1, "own").timeline()),
        ["dev1 | own", "- | scratch"]
    );
}

#[test]
fn output_never_lands_in_an_unpacked_archive() {
    let image = with_session(Image::new(), "home/dev1/agent", 1, "hello");
    let (case, cases) = (Case::of(image.root(), &[]).expect_exit(0), Image::new());
    let zip = std::fs::File::open(case.zip()).unwrap();
    zip::ZipArchive::new(zip).unwrap().extract(cases.path("one")).unwrap();
    let in_home = cases.root().join("one/fs/home/dev1/agent/rows.jsonl");
    assert!(in_home.parent().unwrap().is_dir());
    cases.run(&["-o", in_home.to_str().unwrap()]).expect_exit(2);

    std::fs::remove_file(cases.path("one/SHA256SUMS")).unwrap();
    let beside = cases.path("one/rows.jsonl");
    Run::with_args(["verify".into(), cases.path("one"), "-o".into(), beside.clone()])
        .expect_exit(2);
    assert!(!in_home.exists() && !beside.exists());
}
