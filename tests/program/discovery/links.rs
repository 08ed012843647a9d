//! Links, FIFOs, and the rights of the account whose files lead somewhere.

use std::fs::{self, Permissions};
use std::io::{Cursor, Read};
use std::os::unix::fs::{PermissionsExt, lchown, symlink};
use std::process::{Command, Stdio};

use serde_json::json;

use super::with_session;
use crate::support::rollout::Rollout;
use crate::support::{HOME, Image, program};

const PRIVATE: &str = "notify = ['private']";

fn home() -> Image {
    with_session(Image::new(), HOME, 1, "hello")
}

#[test]
fn a_dangling_link_is_named_with_its_target_if_it_stands_for_evidence() {
    for (link, is_evidence) in [
        (".config/interpreter", true),
        (".bashrc", true),
        (".openinterpreter/archived_sessions", true),
        (".openinterpreter/history.jsonl", true),
        (".openinterpreter/tmp/arg0/apply_patch", false),
        (".openinterpreter/latest", false),
        ("Documents", false),
    ] {
        let image = home();
        symlink("gone-away", image.path(&format!("home/dev1/{link}"))).unwrap();
        for command in ["timeline", "inventory"] {
            let run = image.run(&[command, "-q"]).expect_exit(if is_evidence { 3 } else { 0 });
            assert_eq!(run.stderr.contains(&format!("{link}: ")), is_evidence, "{}", run.stderr);
            assert_eq!(run.stderr.contains("gone-away"), is_evidence, "{}", run.stderr);
        }
    }
}

#[test]
fn a_fifo_is_named_if_it_stands_for_evidence() {
    for (path, is_evidence) in [
        (".codex", true),
        (".zshrc", true),
        (".openinterpreter/sessions/rollout-x.jsonl", true),
        (".openinterpreter/rules", true),
        (".openinterpreter/ipc/control", false),
    ] {
        let image = home();
        let fifo = image.path(&format!("home/dev1/{path}"));
        assert!(Command::new("mkfifo").arg(fifo).status().unwrap().success());
        let run = image.run(&["-q"]).expect_exit(if is_evidence { 3 } else { 0 });
        assert_eq!(run.stderr.contains(path), is_evidence, "{}", run.stderr);
    }
}

#[test]
fn a_link_that_is_called_codexs_home_hides_nothing() {
    for target in [".openinterpreter", ".openinterpreter/sessions"] {
        let image = home();
        symlink(target, image.path("home/dev1/.codex")).unwrap();
        for agent in ["open-interpreter", "all"] {
            let prompts = image.run(&["--agent", agent]).events("prompt", &["agent", "text"]);
            assert_eq!(prompts, ["open-interpreter | hello"]);
        }
    }
}

#[test]
fn a_second_name_for_a_setting_hides_none_of_its_rows() {
    let rollout =
        Rollout::paginated(1).turn("hello").turn_with(json!({"cwd": "/srv/b"})).prompt("again");
    let image = Image::new()
        .rollout(&rollout)
        .file("home/dev1/orchard/.codex/config.toml", "notify = ['beep']")
        .file("home/dev1/dot/a.rules", "prefix_rule(pattern=['curl'])");
    for (link, target) in [
        ("home/dev1/orchard/.openinterpreter", ".codex"),
        ("srv/b/.openinterpreter", "../../home/dev1/orchard/.codex"),
        ("home/dev1/.openinterpreter/aaa", "../dot"),
        ("home/dev1/.openinterpreter/rules", "../dot"),
        ("home/dev1/.config/systemd/user/masked.service", "/dev/null"),
    ] {
        symlink(target, image.path(link)).unwrap();
    }
    let run = image.timeline();
    assert_eq!(run.events("autorun", &["project_path"]), ["/home/dev1/orchard", "/srv/b"]);
    assert_eq!(run.stdout.lines().filter(|row| row.contains("curl")).count(), 1);
}

#[test]
fn output_never_lands_where_a_link_in_a_home_leads() {
    let image = home().file("dotfiles/agent.toml", PRIVATE).file("store/a", "");
    symlink("/dotfiles/agent.toml", image.path(&format!("{HOME}/config.toml"))).unwrap();
    symlink("/store", image.path(&format!("{HOME}/archived_sessions"))).unwrap();
    for path in ["dotfiles/agent.toml", "store/rows.jsonl"] {
        image.run(&["--force", "-o", image.path(path).to_str().unwrap()]).expect_exit(2);
    }
    assert_eq!(fs::read_to_string(image.path("dotfiles/agent.toml")).unwrap(), PRIVATE);
}

/// The contents of each member of a zip.
fn members(zip: Vec<u8>) -> Vec<Vec<u8>> {
    let mut zip = zip::ZipArchive::new(Cursor::new(zip)).unwrap();
    let indexes = 0..zip.len();
    let member = |index| {
        let mut bytes = Vec::new();
        zip.by_index(index).unwrap().read_to_end(&mut bytes).unwrap();
        bytes
    };
    indexes.map(member).collect()
}

#[test]
fn a_folder_that_is_swapped_for_a_link_during_a_collection_is_not_followed() {
    let mut noise = vec![0; 16 << 20];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    let image = Image::new()
        .home_file("sessions/a.jsonl", &noise)
        .home_file("zz/notes", &noise[..4096])
        .file("elsewhere/notes", PRIVATE);
    let mut command = program();
    command.args(["collect", "-j", "1", "-o", "-"]).arg(image.path(HOME));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut start = [0];
    child.stdout.as_mut().unwrap().read_exact(&mut start).unwrap();
    let listed = image.path(&format!("{HOME}/zz"));
    fs::rename(&listed, listed.with_file_name("zy")).unwrap();
    symlink(image.path("elsewhere"), listed).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(!members([&start[..], &output.stdout].concat()).contains(&PRIVATE.into()));
    assert_eq!(output.status.code(), Some(3));
    assert!(String::from_utf8(output.stderr).unwrap().contains("zz/notes"));
}

#[test]
#[ignore = "needs root, to make the files of two accounts"]
fn only_what_the_account_could_read_is_collected_as_root() {
    let image = Image::new();
    let text = |path: &str| image.path(path).to_str().unwrap().to_owned();
    let rollout = Rollout::paginated(1).turn_with(json!({"cwd": text("closed/app")})).prompt("hi");
    let config = format!("log_dir = '{}'", text("closed/logs"));
    let image = image.rollout(&rollout).home_file("config.toml", config);
    let private =
        ["closed/app/AGENTS.md", "closed/logs/codex-a.log", "open/secret", "open/of-root"];
    let image = private.iter().fold(image, |image, path| image.file(path, PRIVATE));
    let image = image.file("open/shared", "readable by all");
    for (link, target) in [("a", "open/secret"), ("b", "closed/app"), ("c", "open/shared")] {
        symlink(image.path(target), image.path(&format!("{HOME}/{link}"))).unwrap();
    }
    let give = |path: &str, id| {
        for entry in walkdir::WalkDir::new(image.path(path)) {
            lchown(entry.unwrap().path(), Some(id), Some(id)).unwrap();
        }
    };
    give("home/dev1", 4001);
    give("closed", 4002);
    give("open/secret", 4002);
    for (link, target) in [("d", "open/secret"), ("e", "open/of-root")] {
        fs::hard_link(image.path(target), image.path(&format!("{HOME}/{link}"))).unwrap();
    }
    let image = image.home_file("from-sudo", "written by root");
    let sudo = format!("{HOME}/from-sudo");
    let modes =
        [("closed", 0o700), ("open/secret", 0o600), ("open/of-root", 0o600), (&sudo, 0o600)];
    for (path, mode) in modes.into_iter().chain([(".", 0o755)]) {
        fs::set_permissions(image.root().join(path), Permissions::from_mode(mode)).unwrap();
    }

    let mut command = program();
    command.env("HOME", image.path("home/dev1")).env("INTERPRETER_HOME", image.path(HOME));
    let output = command.args(["collect", "-o", "-"]).output().unwrap();
    let (members, stderr) = (members(output.stdout), String::from_utf8(output.stderr).unwrap());
    assert!(!members.contains(&PRIVATE.into()), "{stderr}");
    for wanted in [&*rollout.text(), "readable by all", "written by root"] {
        assert!(members.contains(&wanted.into()), "{wanted}: {stderr}");
    }
    assert_eq!(output.status.code(), Some(3));
    for named in ["closed: ", "/a: ", "/b: ", "/d: ", "/e: "] {
        assert!(stderr.contains(named), "{named}: {stderr}");
    }
}

#[test]
#[ignore = "needs root, to make a link of another account"]
fn another_accounts_link_does_not_borrow_our_rights_as_root() {
    let image = Image::new();
    let project = image.path("srv/app").to_str().unwrap().to_owned();
    let rollout = Rollout::paginated(1).turn_with(json!({"cwd": project})).prompt("hi");
    let image = image.rollout(&rollout).file("secret", PRIVATE);
    symlink(image.path("secret"), image.path("srv/app/AGENTS.md")).unwrap();
    lchown(image.path("srv/app/AGENTS.md"), Some(4001), Some(4001)).unwrap();
    let mut command = program();
    command.env("HOME", image.path("home/dev1")).env("INTERPRETER_HOME", image.path(HOME));
    let output = command.args(["collect", "-o", "-"]).output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(!members(output.stdout).contains(&PRIVATE.into()));
}
