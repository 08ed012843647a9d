use std::fs;
use std::path::Path;

use tempfile::TempDir;

use super::{DiskFile, Disks};
use crate::catalog::locations::Parser;
use crate::discover::{AgentChoice, Evidence, Request, find};
use crate::model::SourceFile;

const ROLLOUT: &str =
    "sessions/2026/03/02/rollout-2026-03-02T09-00-00-019cad00-0000-7000-8000-000000000001.jsonl";
const FOUND: &str = "found";
const MISSING: &str = "missing";
const UNKNOWN: &str = "unknown";

/// A folder with a home in `user`, and `paths`. Each file holds its own path.
fn image(user: &str, paths: &[&str]) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for path in paths.iter().chain([&&*format!("{user}/.openinterpreter/{ROLLOUT}")]) {
        fs::create_dir_all(root.path().join(path.rsplit_once('/').unwrap().0)).unwrap();
        if !path.ends_with('/') {
            fs::write(root.path().join(path), path).unwrap();
        }
    }
    root
}

fn evidence(input: &Path) -> Evidence {
    let (inputs, agent) = (vec![input.to_owned()], AgentChoice::All);
    find(&Request {
        inputs,
        reads_files: true,
        raw_inputs: Vec::new(),
        agent,
        all_users: false,
        host_label: None,
        zone: None,
        temp_dir: None,
    })
    .unwrap()
}

fn transcript(evidence: &Evidence) -> &SourceFile {
    &evidence.homes().flat_map(|home| home.files(Parser::Rollout)).next().unwrap().file
}

#[track_caller]
fn assert_files(evidence: &Evidence, expected: &[(&str, &str)]) {
    let mut disks = Disks::new(evidence);
    for &(path, expected) in expected {
        let found = match disks.file(transcript(evidence), path) {
            DiskFile::Found(_) => FOUND,
            DiskFile::Missing => MISSING,
            DiskFile::Unknown => UNKNOWN,
        };
        assert_eq!(found, expected, "{path}");
    }
}

#[test]
fn the_users_folder_is_spelled_as_on_its_own_machine() {
    for (user, others, expected) in [
        ("home/dev1", &[][..], Some("/home/dev1")),
        ("mnt/root/home/dev1", &[], Some("/home/dev1")),
        ("home/dev1/backup", &[], Some("/home/dev1")),
        ("root", &["etc/hostname"], Some("/root")),
        ("Users/dev1", &["private/etc/hostname"], Some("/Users/dev1")),
        ("Users/dev1", &["Windows/System32/"], Some("C:/Users/dev1")),
        ("d/Users/dev1", &[], Some("D:/Users/dev1")),
        ("fs/C_/Users/dev1", &[], Some("C:/Users/dev1")),
        ("Users/dev1", &[], None),
        ("copy", &[], None),
    ] {
        let evidence = evidence(image(user, others).path());
        assert_eq!(transcript(&evidence).user_folder.as_deref(), expected, "{user}");
    }
}

#[test]
fn the_list_of_accounts_gives_a_folder_at_an_unusual_place() {
    let root = image("srv/build", &["etc/"]);
    fs::write(root.path().join("etc/passwd"), "ci:x:1000:1000::/srv/build:/bin/sh\n").unwrap();
    assert_eq!(transcript(&evidence(root.path())).user_folder.as_deref(), Some("/srv/build"));
}

#[test]
fn part_of_a_disk_lacks_a_file_only_if_its_project_was_copied() {
    let paths = [
        "etc/hostname",
        "home/dev1/.bashrc",
        "home/dev1/app/a.txt",
        "home/dev1/emptied/",
        "home/dev1/settings/AGENTS.md",
        "home/dev2/app/a.txt",
        "root/a.txt",
    ];
    let root = image("home/dev1", &paths);
    let expected = [
        ("/home/dev1/app/a.txt", FOUND),
        ("/home/dev1/app/b.txt", MISSING),
        ("/home/dev1/app/src/b.txt", MISSING),
        ("/home/dev1/emptied/b.txt", MISSING),
        ("/home/dev1/app/A.txt", UNKNOWN),
        ("/home/dev1/app", UNKNOWN),
        ("/home/dev1/b.txt", UNKNOWN),
        ("/home/dev1/other/b.txt", UNKNOWN),
        ("/home/dev1/settings/b.txt", UNKNOWN),
        ("/home/dev2/app/a.txt", UNKNOWN),
        ("/home/dev2/app/b.txt", UNKNOWN),
        ("/home/dev1/../dev2/app/a.txt", UNKNOWN),
        ("/root/a.txt", UNKNOWN),
        ("/etc/crontab", UNKNOWN),
        ("/tmp/b.txt", UNKNOWN),
        ("app/a.txt", UNKNOWN),
        ("", UNKNOWN),
    ];
    assert_files(&evidence(root.path()), &expected);
}

#[test]
fn a_whole_disk_lacks_a_file_unless_another_filesystem_may_have_held_it() {
    let root = image("home/dev1", &["etc/hostname", "usr/bin/env", "tmp/", "proc/version"]);
    let expected = [
        ("/etc/hostname", FOUND),
        ("/etc/crontab", MISSING),
        ("/home/dev1/other/b.txt", MISSING),
        ("/tmp/b.txt", UNKNOWN),
        ("/data/b.txt", UNKNOWN),
        ("/proc/version", UNKNOWN),
    ];
    assert_files(&evidence(root.path()), &expected);
}

#[test]
fn windows_paths_are_found_in_any_letter_case() {
    let root = image("Users/dev1", &["Windows/System32/", "Users/dev1/app/a.txt"]);
    let expected = [
        ("c:/users/dev1/App/A.txt", FOUND),
        ("C:/Users/dev1/app/b.txt", MISSING),
        ("D:/Users/dev1/app/a.txt", UNKNOWN),
    ];
    assert_files(&evidence(root.path()), &expected);
}

#[test]
fn a_copied_home_or_a_lone_file_never_leads_to_the_examiners_disk() {
    for user in ["copy", "home/dev1"] {
        let root = image(user, &[&format!("{user}/a.txt"), "notes/a.txt"]);
        let home = root.path().join(user).join(".openinterpreter");
        let own = root.path().join("notes/a.txt").display().to_string().replace('\\', "/");
        for input in [&home.join(ROLLOUT), &home, root.path()] {
            assert_files(
                &evidence(input),
                &[(&own, UNKNOWN), (&own.replace("a.txt", "b"), UNKNOWN)],
            );
        }
        assert_files(&evidence(&home), &[("/home/dev1/a.txt", UNKNOWN)]);
    }
}

#[test]
fn a_collection_or_an_archive_never_shows_that_a_file_was_missing() {
    let root = image("[root]/home/dev1", &["[root]/home/dev1/app/a.txt"]);
    let expected = |a| [("/home/dev1/app/a.txt", a), ("/home/dev1/app/b.txt", UNKNOWN)];
    assert_files(&evidence(root.path()), &expected(FOUND));

    let mut tar = tar::Builder::new(Vec::new());
    tar.append_dir_all("home", root.path().join("[root]/home")).unwrap();
    let (tar, path) = (tar.into_inner().unwrap(), root.path().join("case.tar"));
    fs::write(&path, &tar).unwrap();
    assert_files(&evidence(&path), &expected(FOUND));

    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut packed, &tar).unwrap();
    fs::write(&path, packed.finish().unwrap()).unwrap();
    assert_files(&evidence(&path), &expected(UNKNOWN));
}

#[test]
fn a_new_folder_for_output_is_kept_out_of_a_home_at_any_depth() {
    let root = image("home/dev1", &[]);
    let evidence = evidence(&root.path().join("home"));
    let is_allowed = |path: &str| evidence.keep_out(&[], &root.path().join(path)).is_ok();
    assert!(is_allowed("out/versions"));
    assert!(!is_allowed("home/dev1/.openinterpreter/out/versions"));
    assert!(!is_allowed("out/../home/dev1/.openinterpreter/versions"));
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::sync::Arc;

    use super::*;
    use crate::discover::volume::Reach;
    use crate::source::Rights;

    #[test]
    fn links_are_followed_only_to_the_accounts_regular_files_in_the_image() {
        let outside = image("copy", &["notes/a.txt"]);
        let root = image("home/dev1", &["home/dev1/app/a.txt", "home/dev2/a.txt"]);
        let app = root.path().join("home/dev1/app");
        symlink("/home/dev1/app/a.txt", app.join("own")).unwrap();
        symlink("../../dev2", app.join("other")).unwrap();
        symlink(outside.path().join("notes"), app.join("outside")).unwrap();
        std::os::unix::net::UnixListener::bind(app.join("socket")).unwrap();
        let expected = [
            ("/home/dev1/app/own", FOUND),
            ("/home/dev1/app/other/a.txt", UNKNOWN),
            ("/home/dev1/app/other/b.txt", UNKNOWN),
            ("/home/dev1/app/outside/a.txt", UNKNOWN),
            ("/home/dev1/app/outside/b.txt", UNKNOWN),
            ("/home/dev1/app/socket", UNKNOWN),
        ];
        assert_files(&evidence(root.path()), &expected);
    }

    #[test]
    fn what_the_account_could_not_read_is_unknown_on_an_image_and_on_a_live_machine() {
        let root = image("home/dev1", &["srv/open.txt", "srv/closed.txt", "srv/closed/a.txt"]);
        for (path, mode) in [
            ("", 0o755),
            ("srv", 0o755),
            ("srv/open.txt", 0o644),
            ("srv/closed.txt", 0o600),
            ("srv/closed", 0o700),
        ] {
            fs::set_permissions(root.path().join(path), fs::Permissions::from_mode(mode)).unwrap();
        }
        let expected = [
            ("/srv/open.txt", FOUND),
            ("/srv/gone.txt", MISSING),
            ("/srv/closed.txt", UNKNOWN),
            ("/srv/closed/a.txt", UNKNOWN),
            ("/srv/closed/gone.txt", UNKNOWN),
        ];
        // The account is another one than that which has made these files.
        let mut evidence = evidence(root.path());
        evidence.accounts[0].homes[0].files[0].source.meta.uid = Some(54_321);
        assert_files(&evidence, &expected);

        let rights = Rights { id: "54321".into(), groups: Vec::new(), folder: None };
        let volume = Arc::make_mut(&mut evidence.accounts[0].homes[0].volume);
        volume.reach = Reach::Live(Some(rights.into()));
        assert_files(&evidence, &expected);
        assert_files(&evidence, &[("/gone/a.txt", MISSING), ("C:/gone/a.txt", UNKNOWN)]);
    }
}
