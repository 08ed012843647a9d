//! What goes into an archive, and what comes out of it.

use std::fs;

use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Case, placeless};
use crate::support::rollout::Rollout;
use crate::support::{HOME, Image, Run, fixture, program};

fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn one_session() -> Image {
    Image::new().rollout(&Rollout::paginated(1).turn("hello"))
}

#[test]
fn every_table_of_the_archive_is_that_of_the_tree() {
    let case = Case::of(&fixture("workstation"), &[]).expect_exit(0);
    for command in ["timeline", "actions", "sessions", "hunt"] {
        let tree = Run::of(program().arg(command).arg(fixture("workstation"))).expect_exit(0);
        assert!(tree.rows().len() > 5);
        assert_eq!(placeless(&case.read(&[command]).expect_exit(0)), placeless(&tree), "{command}");
    }
}

#[test]
fn damage_reads_the_same_in_the_archive() {
    let image =
        one_session().home_file("logs_2.sqlite", "not a database").home_file("state_5.sqlite", "");
    let (tree, case) = (image.run(&[]).expect_exit(3), Case::of(image.root(), &[]).expect_exit(0));
    assert_eq!(tree.events("damage", &["text"]).len(), 2);
    assert_eq!(placeless(&case.read(&[]).expect_exit(3)), placeless(&tree));
}

#[test]
fn an_archive_of_format_1_opens_whole() {
    let on = |command| {
        Run::of(program().arg(command).arg(fixture("archives/format-1.zip"))).expect_exit(0)
    };
    assert!(on("verify").stderr.contains("Intact: 27 members"));
    let timeline = on("timeline");
    assert_eq!(timeline.events("prompt", &["user"]).len(), 11);
    assert_eq!(timeline.events("autorun", &["host", "user"]), ["ws-0417 | dev1"; 2]);
    let legacy = |row: &serde_json::Value| row["agent"] == "open-interpreter-legacy";
    assert_eq!(timeline.select(legacy, &["timestamp_utc"])[0], "2024-11-12T15:20:41.000Z");
}

#[test]
fn members_are_the_raw_bytes_and_every_hash_is_true() {
    let case = Case::of(&fixture("workstation"), &["--case", "IR-42", "--operator", "analyst1"]);
    let members = case.members();
    let sums = String::from_utf8(members["SHA256SUMS"].clone()).unwrap();
    assert_eq!(sums.lines().count(), members.len() - 1);
    for (hash, name) in sums.lines().map(|line| line.split_once("  ").unwrap()) {
        assert_eq!(hash, sha256(&members[name]), "{name}");
        if let Some(path) = name.strip_prefix("fs/") {
            assert_eq!(members[name], fs::read(fixture("workstation").join(path)).unwrap());
        }
    }
    assert!(members.contains_key("fs/home/dev1/.openinterpreter/logs_2.sqlite-wal"));
    let hash = sha256(&fs::read(case.zip()).unwrap());
    let sidecar = fs::read_to_string(case.folder.path("case.zip.sha256")).unwrap();
    assert_eq!(sidecar, format!("{hash}  case.zip\n"));
    assert!(case.run.stdout.starts_with(&hash));
    assert_eq!(fs::read_dir(case.folder.root()).unwrap().count(), 2);
    let about = case.collection();
    let told = ["format", "case", "operator", "host", "complete"].map(|key| &about[key]);
    assert_eq!(json!(told), json!([1, "IR-42", "analyst1", "ws-0417", true]));
}

#[test]
fn the_manifest_accounts_for_every_path() {
    let image = one_session()
        .home_file("auth.json", "{\"key\": \"fake\"}")
        .home_file("config.toml", "")
        .home_file("packages/standalone/releases/0.0.40-x86_64-linux/bin/interpreter", "12345");
    let case = Case::of(image.root(), &[]).expect_exit(0);
    let lines = case
        .manifest()
        .select(|line| line["entry"] != "transcripts", &["path", "status", "secrecy", "size"]);
    assert_eq!(
        lines,
        [
            "/home/dev1/.openinterpreter/auth.json | withheld | credential | 15",
            "/home/dev1/.openinterpreter/config.toml | collected | possible | 0",
            "/home/dev1/.openinterpreter/packages | excluded | none | 5",
        ]
    );
    assert_eq!(case.manifest().rows()[0]["sha256"], sha256(b"{\"key\": \"fake\"}"));
    let name = format!("fs/{HOME}/auth.json");
    assert!(!case.members().contains_key(&name));
    assert!(Case::of(image.root(), &["--include-credentials"]).members().contains_key(&name));
    assert_eq!(
        case.read(&["inventory"]).table(&["versions", "credential_files"]),
        [r#"["0.0.40"] | ["auth.json"]"#]
    );
}

#[test]
fn projects_give_the_agents_files_and_nothing_else() {
    let files = [
        ".git/HEAD",
        ".git/config",
        ".git/index",
        ".openinterpreter/config.toml",
        "AGENTS.md",
        "main.py",
    ];
    let image = files
        .iter()
        .fold(one_session(), |image, file| image.file(&format!("home/dev1/orchard/{file}"), ""));
    let in_project = |args| {
        let names = Case::of(image.root(), args).expect_exit(0).members().into_keys();
        names.filter_map(|name| Some(name.split_once("orchard/")?.1.to_owned())).collect::<Vec<_>>()
    };
    assert_eq!(
        in_project(&[]),
        [".git/HEAD", ".git/config", ".openinterpreter/config.toml", "AGENTS.md"]
    );
    assert_eq!(in_project(&["--no-projects"]), [""; 0]);
}

#[test]
fn one_user_can_be_chosen() {
    let case = Case::of(&fixture("workstation"), &["--user", "dev2"]).expect_exit(0);
    assert!(case.manifest().table(&["user"]).iter().all(|user| user == "dev2"));
    assert_eq!(case.read(&["sessions"]).rows().len(), 3);
}

#[test]
fn a_clean_machine_gets_an_archive_that_says_where_it_looked() {
    let image = Image::new();
    let case = Case::of(image.root(), &[]).expect_exit(0);
    assert_eq!(case.collection()["searched"], json!([image.root()]));
    assert_eq!(case.members().len(), 3);
    case.read(&["verify"]).expect_exit(0);
    assert_eq!(case.read(&["timeline"]).expect_exit(0).stdout, "");
}

#[test]
fn a_folder_gets_a_name_that_the_host_cannot_steer() {
    let (image, out) = (one_session().file("etc/hostname", "../ws 1\n"), Image::new());
    image.run(&["collect", "-o", out.root().to_str().unwrap()]).expect_exit(0);
    let names = fs::read_dir(out.root()).unwrap().map(|entry| entry.unwrap().file_name());
    let name = names.min().unwrap().into_string().unwrap();
    assert!(regex::Regex::new(r"^_ws_1_\d{8}T\d{6}Z\.zip$").unwrap().is_match(&name), "{name}");
}

#[test]
fn stdout_carries_the_archive_alone() {
    let image = one_session();
    let output = program().args(["collect", "-o", "-"]).arg(image.root()).output().unwrap();
    assert!(String::from_utf8(output.stderr).unwrap().contains(&sha256(&output.stdout)));
    let saved = Image::new().file("case.zip", output.stdout);
    assert_eq!(saved.timeline().events("prompt", &["text"]), ["hello"]);
}

#[test]
fn nothing_is_replaced_unasked_or_written_into_a_home() {
    let (image, out) = (one_session(), Image::new().file("case.zip", "older"));
    let (taken, inside) = (out.path("case.zip"), image.path(&format!("{HOME}/case.zip")));
    for path in [&taken, &inside] {
        image.run(&["collect", "-o", path.to_str().unwrap()]).expect_exit(2);
    }
    assert!(fs::read(&taken).unwrap() == b"older" && !inside.exists());
    image.run(&["collect", "--force", "-o", taken.to_str().unwrap()]).expect_exit(0);
}

#[test]
fn archives_of_two_hosts_give_one_table_and_can_be_collected_again() {
    let fleet = Image::new();
    for host in ["ws-1", "ws-2"] {
        let case = Case::of(one_session().file("etc/hostname", host).root(), &[]);
        fs::copy(case.zip(), fleet.path(&format!("{host}.zip"))).unwrap();
    }
    let expected = ["ws-1 | dev1 | hello", "ws-2 | dev1 | hello"];
    assert_eq!(fleet.timeline().events("prompt", &["host", "user", "text"]), expected);
    let again = Case::of(fleet.root(), &[]).expect_exit(0).read(&["timeline"]).expect_exit(0);
    assert_eq!(again.events("prompt", &["host", "user", "text"]), expected);
}

#[cfg(target_os = "linux")]
#[test]
fn odd_names_links_and_modes_survive() {
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::{MetadataExt, symlink};

    let image = Image::new().file("home/dev1/moved.toml", "approval_policy = 'never'");
    let sessions = image.path(&format!("{HOME}/sessions/x"));
    let name = std::ffi::OsStr::from_bytes(b"caf\xe9 %41\n.jsonl");
    fs::write(sessions.with_file_name(name), Rollout::legacy(1).turn("hello").text()).unwrap();
    symlink("../moved.toml", image.path(&format!("{HOME}/config.toml"))).unwrap();
    let case = Case::of(image.root(), &[]).expect_exit(0);
    assert_eq!(
        case.manifest().table(&["archive_path", "status", "target"]),
        [
            "fs/home/dev1/.openinterpreter/config.toml | link | ../moved.toml",
            "fs/home/dev1/.openinterpreter/config.toml | collected | ../moved.toml",
            "fs/home/dev1/.openinterpreter/sessions/caf%E9 %2541%0A.jsonl | collected | -",
        ]
    );
    assert_eq!(placeless(&case.read(&["timeline"])), placeless(&image.timeline()));
    assert_eq!(case.zip().metadata().unwrap().mode() & 0o777, 0o600);
}

#[test]
#[ignore = "needs unzip, sha256sum and python3"]
fn other_programs_accept_the_archive_with_peers() {
    let image = one_session().home_file("log/large.log", "a line\n".repeat(2 << 20));
    let case = Case::of(image.root(), &[]).expect_exit(0);
    let script = "sha256sum -c case.zip.sha256 && python3 -m zipfile -t case.zip \
                  && unzip -q case.zip -d out && cd out && sha256sum -c SHA256SUMS";
    let run = Run::of(
        std::process::Command::new("sh").args(["-c", script]).current_dir(case.folder.root()),
    );
    assert_eq!(run.expect_exit(0).stdout.matches(": OK").count(), 5);
    Run::of(program().arg("verify").arg(case.folder.path("out"))).expect_exit(0);
}
