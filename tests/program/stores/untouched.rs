//! Evidence is only read.

use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use super::{one_thread, thread};
use crate::agent::{Close, HOUR};
use crate::support::Image;

fn snapshot(image: &Image) -> Vec<(PathBuf, SystemTime, Option<Vec<u8>>)> {
    let state = |entry: walkdir::DirEntry| {
        let modified = fs::metadata(entry.path()).unwrap().modified().unwrap();
        (entry.path().to_owned(), modified, fs::read(entry.path()).ok())
    };
    walkdir::WalkDir::new(image.root())
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .map(state)
        .collect()
}

fn assert_untouched(image: &Image) {
    let (before, out) = (snapshot(image), Image::new());
    let [zip, page] = ["case.zip", "report.html"].map(|name| out.path(name).display().to_string());
    for args in [
        &["timeline"][..],
        &["actions"],
        &["inventory"],
        &["collect", "-o", &zip],
        &["report", "-o", &page],
    ] {
        image.run(args).expect_exit(0);
    }
    assert!(snapshot(image) == before);
}

#[test]
fn after_a_crash_no_name_byte_or_time_changes() {
    let (image, home, _) = one_thread();
    home.close(Close::Killed);
    assert_untouched(&image);
}

#[test]
fn a_writer_that_holds_the_databases_open_is_read_and_not_disturbed() {
    let (image, mut home, _) = one_thread();
    assert_untouched(&image);
    home.save_without_rollout(&mut thread("plums", 1, HOUR));
    assert_eq!(
        image.run(&["--match", "plums"]).expect_exit(0).events("reply", &["text"]),
        ["Seen plums 0."]
    );
}
