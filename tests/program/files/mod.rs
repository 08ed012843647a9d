//! Settings, small files, the desktop app and the legacy Python tool.

mod desktop;
mod kernel;
mod legacy;
mod notes;
mod plugins;
mod roles;
mod rules;
mod settings;

use std::fs::File;
use std::time::{Duration, UNIX_EPOCH};

use crate::support::{Image, Run};

const THREAD: &str = "019fc679-b1e0-7000-8000-00000000000a";
const LEGACY: &str = "home/dev1/.config/open-interpreter";
/// What [`modified`] sets.
const MTIME: &str = "2026-08-03T07:15:00.000Z";

fn modified(image: Image, path: &str) -> Image {
    let file = File::options().write(true).open(image.path(path)).unwrap();
    file.set_modified(UNIX_EPOCH + Duration::from_secs(1_785_741_300)).unwrap();
    image
}

/// The text of each `event` row, without its prefix and the note of where it is from.
fn settings(run: &Run, event: &str) -> Vec<String> {
    let middle = |text: &String| {
        let (_, rest) = text.split_once(": ").unwrap();
        rest.rsplit_once(" (from ").unwrap().0.to_owned()
    };
    run.events(event, &["text"]).iter().map(middle).collect()
}

/// `text` as editors on Windows save it.
fn resaved(text: &str) -> [Vec<u8>; 2] {
    let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    [text.encode_utf16().flat_map(u16::to_le_bytes).collect(), text.into_bytes()]
}

/// The run's records as read, events, duplicates, bookkeeping, damaged and unknown.
fn fates(image: &Image) -> [u64; 6] {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("summary.json");
    image.run(&["timeline", "--summary", path.to_str().unwrap()]).expect_exit(0);
    let summary: serde_json::Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    ["read", "events", "duplicates", "bookkeeping", "damaged", "unknown"]
        .map(|fate| summary["records"][fate].as_u64().unwrap())
}
