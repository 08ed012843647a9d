//! What other collectors leave beside the files: the host's name, and what they could not copy.

use std::sync::Arc;

use serde_json::Value;

use super::path::EvidencePath;
use super::volume::Volume;
use crate::model::{Name, Zone};
use crate::read::document::Document;
use crate::source::Meta;
use crate::source::manifest::{COLLECTION, MANIFEST};

/// The statuses with which DoubleAgent leaves out a file that it wanted.
const DOUBLEAGENT_GAPS: [&str; 4] =
    ["skipped_size", "skipped_unmatched_volume", "error_copy", "error_read"];

/// One machine's collection.
#[derive(Default)]
pub struct Triage {
    pub host: Option<Name>,
    pub zone: Option<Zone>,
    pub times: Option<Arc<FileTimes>>,
    /// Whether names are percent-encoded.
    pub escaped: bool,
    pub gaps: Vec<String>,
}

/// The times that a collector has recorded of the files that it copied.
#[derive(Debug)]
pub struct FileTimes;

impl FileTimes {
    /// Replaces the times of the copy at `location` in `meta`.
    pub fn apply(&self, _volume: &Volume, _location: &EvidencePath, _meta: &mut Meta) {}
}

/// Whether a file of this name describes a collection.
pub fn is_marker(name: &str) -> bool {
    [COLLECTION, MANIFEST, "uac.log", "client_info.json", "uploads.json"].contains(&name)
        || name.to_ascii_lowercase().ends_with("_copylog.csv")
}

/// The collection that a folder with these `children` is, if any.
pub fn identify(_folder: &EvidencePath, children: &[EvidencePath]) -> Option<Triage> {
    let markers: Vec<_> = children.iter().filter(|it| is_marker(&it.name())).collect();
    let named = |name: &str| markers.iter().find(|marker| marker.name() == name);
    let text = |name| Document::read(&named(name)?.place().source().ok()?).ok();
    let json = |name| serde_json::from_str::<Value>(text(name)?.text()).ok();
    let host = |name: Option<&str>| name.map(str::trim).filter(|it| !it.is_empty()).map(Name::from);

    if named("uploads.json").or(named("client_info.json")).is_some() {
        let info = json("client_info.json").unwrap_or_default();
        let names = [&info["Hostname"], &info["hostname"], &info["os_info"]["hostname"]];
        let host = host(names.into_iter().find_map(Value::as_str));
        return Some(Triage { host, escaped: true, ..Triage::default() });
    }
    if let Some(log) = text("uac.log") {
        let name = log.text().lines().find_map(|line| Some(line.split_once(" Hostname: ")?.1));
        return Some(Triage {
            host: host(name.filter(|name| name.trim() != "unknown")),
            ..Triage::default()
        });
    }
    if let Some(about) = json(COLLECTION).filter(|about| about["hostname"].is_string()) {
        // DoubleAgent names the analyst's machine when it read an image.
        let name = about["hostname"].as_str().filter(|_| about["mode"] != "image");
        let gaps = text(MANIFEST).unwrap_or_default().text().lines().filter_map(gap).collect();
        return Some(Triage { host: host(name), gaps, ..Triage::default() });
    }
    // KAPE's log does not name the host.
    markers.iter().any(|marker| marker.name().ends_with(".csv")).then(Triage::default)
}

fn gap(line: &str) -> Option<String> {
    let line: Value = serde_json::from_str(line).ok()?;
    let (path, status) = (line["path"].as_str()?, line["status"].as_str()?);
    let is_ours = line["agent"].as_str()?.contains("interpreter");
    (is_ours && DOUBLEAGENT_GAPS.contains(&status))
        .then(|| format!("{path} was not collected: {status}"))
}
