//! `on_disk` and `--extract`.

use std::fs;

use super::{hash, patched, running, session};
use crate::support::{HOME, Image, Run, program};

fn edited_image() -> Image {
    let rollout = running(&[
        "echo 1 > same.txt; echo 2 >> same.txt",
        "echo 1 > other.txt; echo 1 > gone.txt; rm back.txt",
        "echo 1 > /home/dev2/theirs.txt",
    ]);
    Image::new()
        .rollout(&rollout)
        .file("home/dev1/orchard/same.txt", "1\n2\n")
        .file("home/dev1/orchard/other.txt", "2\n")
        .file("home/dev1/orchard/back.txt", "")
        .file("home/dev2/theirs.txt", "1\n")
}

#[test]
fn the_last_version_is_compared_with_the_accounts_own_file() {
    let on_disk = edited_image().run(&["changes"]).table(&["on_disk"]);
    assert_eq!(on_disk, ["-", "same", "differs", "missing", "differs", "-"]);
}

#[test]
fn an_archive_or_a_lone_file_says_nothing_of_the_disk() {
    let (image, out) = (edited_image(), tempfile::tempdir().unwrap());
    let archive = out.path().join("case.zip");
    image.run(&["collect", "-o", archive.to_str().unwrap()]).expect_exit(0);
    let lone = out.path().join("rollout.jsonl");
    fs::copy(image.path(&format!("{HOME}/{}", session().path())), &lone).unwrap();
    for input in [archive, lone] {
        assert_eq!(Run::of(program().arg("changes").arg(input)).table(&["on_disk"]), ["-"; 6]);
    }
}

#[test]
fn each_version_is_written_once_under_its_hash_and_nowhere_else() {
    let out = tempfile::tempdir().unwrap();
    let (folder, named) = (out.path().join("files"), out.path().join("named.txt"));
    let body = format!("*** Add File: {}\n+1\n*** Add File: ../../b.txt\n+1", named.display());
    let image =
        Image::new().rollout(&patched(running(&["echo 2 > c.txt", "rm d"]), "p1", &body, 0));
    let extract = ["changes", "--extract", folder.to_str().unwrap()];
    assert_eq!(image.run(&extract).expect_exit(0).rows().len(), 4);
    assert_eq!(fs::read_dir(out.path()).unwrap().count(), 1);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
    for contents in ["1\n", "2\n"] {
        let file = folder.join(hash(Some(contents)));
        assert_eq!(fs::read_to_string(&file).unwrap(), contents);
        #[cfg(unix)]
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o777, 0o600);
    }
    assert_eq!(fs::read_to_string(folder.join("index.jsonl")).unwrap().lines().count(), 3);
    assert!(image.run(&extract).expect_exit(2).stderr.contains("--force"));
    image.run(&[&extract[..], &["--force"]].concat()).expect_exit(0);
}

#[test]
fn nothing_is_extracted_into_the_evidence_or_under_redact() {
    let (image, out) = (edited_image(), tempfile::tempdir().unwrap());
    let (inside, outside) = (image.root().join(HOME).join("new/files"), out.path().join("files"));
    image.run(&["changes", "--extract", inside.to_str().unwrap()]).expect_exit(2);
    image.run(&["changes", "--extract", outside.to_str().unwrap(), "--redact"]).expect_exit(2);
    assert!(!inside.parent().unwrap().exists() && !outside.exists());
}

#[test]
fn a_filter_keeps_the_rows_whose_own_target_matches() {
    let run = edited_image().run(&["changes", "--match", r"gone\.txt"]);
    assert_eq!(run.table(&["target"]), ["/home/dev1/orchard/gone.txt"]);
}

#[test]
fn the_extraction_is_finished_when_the_pipe_closes() {
    let lines: Vec<_> = (0..600).map(|number| format!("echo {number} > a.txt")).collect();
    let image = Image::new().rollout(&running(&Vec::from_iter(lines.iter().map(String::as_str))));
    let (folder, (reader, writer)) = (tempfile::tempdir().unwrap(), std::io::pipe().unwrap());
    drop(reader);
    Run::of(
        program().args(["changes", "--extract"]).args([folder.path(), image.root()]).stdout(writer),
    )
    .expect_exit(0);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 601);
}
