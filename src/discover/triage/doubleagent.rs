//! DoubleAgent: `collection.json`, and a manifest of what it copied to `fs` and what it did not.

use serde_json::Value;

use super::list::FileList;
use super::times::{self, Recorded, Trust};
use super::{Top, Triage, host_name};
use crate::model::Timestamp;
use crate::source::Kind;
use crate::source::manifest::{COLLECTION, MANIFEST};

/// The statuses with which it leaves out a file that it wanted.
const GAPS: [&str; 4] = ["skipped_size", "skipped_unmatched_volume", "error_copy", "error_read"];

pub fn identify(top: Top) -> Option<Triage> {
    let (record, about) = (top.child(COLLECTION, Kind::File)?, top.json(COLLECTION)?);
    let name = about["hostname"].as_str()?;
    let mut list = FileList::new(top.folder, std::slice::from_ref(top.folder));
    if let Some(manifest) = top.child(MANIFEST, Kind::File) {
        list.read(manifest, add_line);
    }
    let started = about["started"].as_str().and_then(Timestamp::parse);
    let trust = started.map_or(Trust::None, |at| Trust::TimeBefore(times::start(at, record)));
    // When it reads an image, it names the analyst's machine.
    let host = if about["mode"] == "image" { None } else { host_name(name) };
    Some(Triage { host, ..list.into_triage(trust) })
}

fn add_line(list: &mut FileList, line: &[u8]) {
    let Ok(line) = serde_json::from_slice::<Value>(line) else { return };
    let text = |key| line[key].as_str().unwrap_or_default();
    if text("agent").contains("interpreter") && GAPS.contains(&text("status")) {
        return list.add_gap(format!("{} was not collected: {}", text("path"), text("status")));
    }
    let time = |key| Timestamp::from_secs(line[key].as_i64()?);
    let id = |key| line[key].as_u64()?.try_into().ok();
    // On Windows, which adds `attributes`, a file has no Unix mode or owner.
    let is_unix = line.get("attributes").is_none();
    list.record(text("archive_path"), || {
        let times = Recorded {
            modified: time("mtime"),
            accessed: time("atime"),
            changed: time("ctime"),
            created: time("btime"),
            ..Recorded::default()
        };
        let mode = u32::from_str_radix(text("mode"), 8).ok().map(|mode| mode & 0o7777);
        if is_unix { Recorded { mode, uid: id("uid"), gid: id("gid"), ..times } } else { times }
    });
}
