//! The sample workstation in `fixtures/`.

mod story;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::support::{Image, fixture};

/// The files below `root` that the story writes, by their path from it.
fn written_files(root: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let is_written = |path: &Path| {
        matches!(path.extension().and_then(OsStr::to_str), Some("jsonl" | "sqlite" | "sqlite-wal"))
    };
    let paths = WalkDir::new(root).into_iter().map(|entry| entry.unwrap().into_path());
    paths
        .filter(|path| is_written(path))
        .map(|path| (path.strip_prefix(root).unwrap().to_owned(), fs::read(&path).unwrap()))
        .collect()
}

#[test]
#[ignore = "rewrites fixtures/workstation"]
fn regenerate() {
    let root = fixture("workstation");
    for path in written_files(&root).keys() {
        fs::remove_file(root.join(path)).unwrap();
    }
    story::write(&root);
}

#[test]
fn the_sample_is_what_the_story_writes() {
    let image = Image::new();
    story::write(image.root());
    let (fresh, sample) = (written_files(image.root()), written_files(&fixture("workstation")));
    assert_eq!(Vec::from_iter(fresh.keys()), Vec::from_iter(sample.keys()));
    // A database's bytes depend on the release of SQLite.
    for (path, bytes) in fresh.iter().filter(|(path, _)| path.extension().unwrap() == "jsonl") {
        assert!(*bytes == sample[path], "{} is out of date", path.display());
    }
}
