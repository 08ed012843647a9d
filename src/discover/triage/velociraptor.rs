//! Velociraptor: the files below `uploads/<accessor>`, and each artifact's rows in `results`.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::Value;

use super::list::FileList;
use super::times::{self, Recorded, Trust};
use super::{Top, Triage, from_disk, host_name};
use crate::discover::path::EvidencePath;
use crate::model::{Timestamp, Zone};
use crate::source::Kind;

const CLIENT_INFO: &str = "client_info.json";
const UPLOADS: &str = "uploads.json";
const CONTEXT: &str = "collection_context.json";
const RESULTS: &str = "results";

/// The columns in which artifacts give a file's path, and its times of modification, access, change
/// and creation.
const COLUMNS: [(&str, [&str; 4]); 5] = [
    ("OSPath", ["Mtime", "Atime", "Ctime", "Btime"]),
    ("OSPath", ["MTime", "ATime", "CTime", "BTime"]),
    ("FullPath", ["Mtime", "Atime", "Ctime", "Btime"]),
    ("FullPath", ["MTime", "ATime", "CTime", "BTime"]),
    ("SourceFile", ["Modified", "LastAccessed", "Changed", "Created"]),
];

pub fn is_record(folders: &[&str], name: &str) -> bool {
    [CLIENT_INFO, UPLOADS, CONTEXT].contains(&name)
        || (name.ends_with(".json") && folders.iter().rev().take(2).any(|it| *it == RESULTS))
}

pub fn identify(top: Top) -> Option<Triage> {
    let record = top.child(CLIENT_INFO, Kind::File).or_else(|| top.child(UPLOADS, Kind::File))?;
    let info = top.json(CLIENT_INFO).unwrap_or_default();
    let uploads = top.child("uploads", Kind::Folder).map(EvidencePath::with_escaped_names);
    let roots = uploads.and_then(|uploads| uploads.children().ok()).unwrap_or_default();
    let mut list = FileList::new(top.folder, &roots);
    for file in result_files(top) {
        list.read(&file, add_row);
    }
    let names = [&info["Hostname"], &info["hostname"], &info["os_info"]["hostname"]];
    Some(Triage {
        host: names.into_iter().find_map(Value::as_str).and_then(host_name),
        zone: roots.iter().find_map(|root| from_disk(root).1).or_else(|| offset(&info)),
        escaped: true,
        ..list.into_triage(trust(top, &info, record))
    })
}

/// An artifact with several sources can have a folder of its own.
fn result_files(top: Top) -> Vec<EvidencePath> {
    let contents = |path: &EvidencePath| match path.kind() {
        Kind::Folder => path.children().unwrap_or_default(),
        _ => vec![path.clone()],
    };
    let outer = top.child(RESULTS, Kind::Folder).map(contents).unwrap_or_default();
    let files = outer.iter().flat_map(contents);
    files.filter(|file| file.kind() == Kind::File && file.name().ends_with(".json")).collect()
}

fn add_row(list: &mut FileList, line: &[u8]) {
    // Most artifacts' rows describe no file, and need no parsing.
    static HAS_TIME: LazyLock<Regex> = LazyLock::new(|| {
        let columns = COLUMNS.map(|(_, [modified, ..])| format!("\"{modified}\""));
        Regex::new(&columns.join("|")).expect("the columns' names are plain words")
    });
    if !HAS_TIME.is_match(line) {
        return;
    }
    let Ok(row) = serde_json::from_slice::<Value>(line) else { return };
    let described =
        COLUMNS.iter().find(|(path, times)| row[path].is_string() && row[times[0]].is_string());
    let Some((path, times)) = described else { return };
    let path = row[path].as_str().unwrap_or_default();
    let [modified, accessed, changed, created] =
        times.map(|it| Timestamp::parse(row[it].as_str()?));
    let recorded = Recorded { modified, accessed, changed, created, ..Recorded::default() };
    if !list.record(path, || recorded) {
        list.lacks(path, row["IsDir"] != true && row["Size"] != 0 && row["FileSize"] != 0);
    }
}

/// The offline collector gives each member its original's time. A server gives the time of export,
/// and spells `hostname` in lower case.
fn trust(top: Top, info: &Value, record: &EvidencePath) -> Trust {
    if !info["Hostname"].is_string() {
        return Trust::None;
    }
    let of_context = || {
        // In microseconds, or in some releases nanoseconds.
        let time = top.json(CONTEXT)?["create_time"].as_i64()?;
        Timestamp::from_millis(time / 1000).or(Timestamp::from_millis(time / 1_000_000))
    };
    let started = info["ClientStart"].as_str().and_then(Timestamp::parse).or_else(of_context);
    match started {
        Some(started) => Trust::TimeBefore(times::start(started, record)),
        None if top.is_archive() => times::written(record).map_or(Trust::None, Trust::TimeBefore),
        None => Trust::None,
    }
}

/// The host's offset from UTC at the time of collection.
fn offset(info: &Value) -> Option<Zone> {
    let minutes = info["LocalTZOffset"].as_i64()? / 60;
    let sign = if minutes < 0 { '-' } else { '+' };
    Zone::named(&format!("{sign}{:02}:{:02}", minutes.abs() / 60, minutes.abs() % 60))
}
