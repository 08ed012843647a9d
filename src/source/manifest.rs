//! The files that describe an evidence archive, as docs/archives.md sets them out.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use super::{Kind, Meta};
use crate::catalog::locations::Secrecy;
use crate::model::{Agent, Timestamp, Zone, words};

pub const TOOL: &str = "oi-collect";
pub const FORMAT: u32 = 1;
pub const COLLECTION: &str = "collection.json";
pub const MANIFEST: &str = "manifest.jsonl";
pub const SUMS: &str = "SHA256SUMS";

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Collection {
    pub tool: String,
    pub format: u32,
    pub version: String,
    pub case: Option<String>,
    pub operator: Option<String>,
    pub arguments: Vec<String>,
    pub started: Option<Timestamp>,
    pub finished: Option<Timestamp>,
    /// Whether the collector read the machine that it ran on, rather than an INPUT.
    pub live: bool,
    pub host: Option<String>,
    pub os: Option<String>,
    pub time_zone: Option<String>,
    pub collector: Collector,
    pub complete: bool,
    pub stopped_by: Option<String>,
    pub counts: BTreeMap<String, u64>,
    pub roots: Vec<Root>,
    pub homes: Vec<Home>,
    pub variables: BTreeMap<String, BTreeMap<String, String>>,
    pub searched: Vec<String>,
    pub remarks: Vec<String>,
    /// The value of `--agent`. Early archives lack it.
    pub agent: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Collector {
    pub host: Option<String>,
    pub os: String,
    pub sha256: Option<String>,
}

/// The folder of the archive that stands for one disk's root.
#[derive(Debug, Serialize, Deserialize)]
pub struct Root {
    pub archive_path: String,
    pub host: Option<String>,
    pub time_zone: Option<String>,
    /// The disk's `etc/localtime` in base64, if nothing names the zone.
    pub time_zone_rules: Option<String>,
    /// The first root of the same machine, which can have several disks and snapshots.
    pub machine: Option<String>,
    /// Not all of its host was searched. Early archives do not say.
    #[serde(default)]
    pub narrowed: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Home {
    pub path: String,
    pub archive_path: String,
    pub user: Option<String>,
    pub agent: Agent,
    pub layout: String,
    /// False if only selected files of the folder were to be collected.
    pub whole: bool,
    /// Whether an INPUT named it, so that it is read whatever `--agent` says.
    pub named: bool,
    /// What `~` meant to `user`. Early archives lack it.
    pub user_folder: Option<String>,
}

words! {
    Status {
        Collected = "collected",
        /// Collected, but the file changed during the copy.
        Changed = "changed",
        /// Only its start was collected.
        Partial = "partial",
        Withheld = "withheld",
        Excluded = "excluded",
        Link = "link",
        /// Not collected, because a limit or an interrupt ended the run first.
        LeftOut = "left_out",
        Failed = "failed",
    }
}

/// One path that the collector met.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Line {
    pub path: String,
    /// The name of its member in the archive. Whether that member exists depends on `status`.
    pub archive_path: String,
    pub status: Status,
    pub reason: Option<String>,
    pub host: Option<String>,
    pub user: Option<String>,
    pub agent: Agent,
    /// An index into the collection's homes.
    pub home: Option<usize>,
    pub entry: Option<String>,
    pub about: Option<String>,
    pub secrecy: Secrecy,
    #[serde(rename = "type")]
    pub kind: Kind,
    pub size: Option<u64>,
    pub sha256: Option<String>,
    pub modified: Option<Timestamp>,
    pub accessed: Option<Timestamp>,
    pub changed: Option<Timestamp>,
    pub created: Option<Timestamp>,
    pub owner: Option<String>,
    pub uid: Option<u32>,
    pub gid: Option<u32>,
    pub mode: Option<String>,
    pub target: Option<String>,
    /// The top levels of subfolders in an excluded folder. Their names identify releases and
    /// plugins.
    #[serde(default)]
    pub folders: Vec<String>,
    /// The accounts beside `user` that it was read for. `None` in an archive that does not say.
    pub other_users: Option<Vec<Option<String>>>,
}

impl Status {
    pub fn has_member(self) -> bool {
        matches!(self, Self::Collected | Self::Changed | Self::Partial)
    }

    /// Whether evidence is missing from the archive that should be in it.
    pub fn is_gap(self) -> bool {
        matches!(self, Self::Partial | Self::LeftOut | Self::Failed)
    }
}

impl Line {
    pub fn meta(&self) -> Meta {
        Meta {
            size: self.size.unwrap_or_default(),
            modified: self.modified,
            created: self.created,
            accessed: self.accessed,
            changed: self.changed,
            copied: None,
            mode: self.mode.as_deref().and_then(|mode| u32::from_str_radix(mode, 8).ok()),
            uid: self.uid,
            gid: self.gid,
            sha256: self.sha256.as_deref().map(Into::into),
        }
    }
}

impl Root {
    pub fn new(archive_path: String, host: Option<&str>, zone: Option<&Zone>) -> Self {
        Self {
            archive_path,
            host: host.map(Into::into),
            time_zone: zone.and_then(Zone::name).map(Into::into),
            time_zone_rules: zone.and_then(Zone::tzif).map(|rules| BASE64_STANDARD.encode(rules)),
            machine: None,
            narrowed: false,
        }
    }

    pub fn zone(&self) -> Option<Zone> {
        let rules = || BASE64_STANDARD.decode(self.time_zone_rules.as_ref()?).ok();
        self.time_zone.as_deref().and_then(Zone::named).or_else(|| Zone::from_tzif(&rules()?))
    }
}

/// A file's name as part of a member's, with `%XX` for whatever `unzip` or `sha256sum` would trip
/// over. Percent-decoding gives the name's bytes back.
pub fn escape(name: &OsStr) -> String {
    let mut escaped = String::new();
    for chunk in name.as_encoded_bytes().utf8_chunks() {
        let text = chunk.valid();
        for (at, c) in text.char_indices() {
            let next_two = text.as_bytes().get(at + 1..at + 3);
            let looks_escaped =
                c == '%' && next_two.is_some_and(|it| it.iter().all(u8::is_ascii_hexdigit));
            if c.is_ascii_control() || c == '\\' || looks_escaped {
                let _ = write!(escaped, "%{:02X}", c as u8);
            } else {
                escaped.push(c);
            }
        }
        chunk.invalid().iter().for_each(|byte| _ = write!(escaped, "%{byte:02X}"));
    }
    escaped
}

/// The hashes in a file that `sha256sum` wrote, by name.
pub fn parse_sums(text: &str) -> BTreeMap<String, String> {
    let lines = text.lines().filter_map(|line| line.split_at_checked(64));
    lines
        .map(|(hash, name)| (name.get(2..).unwrap_or_default().into(), hash.to_ascii_lowercase()))
        .collect()
}
