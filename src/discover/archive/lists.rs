//! The lists in an archive that `collect` wrote. Each is read for itself, so that losing one leaves
//! the others to check the members by.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader};

use serde_json::Value;

use crate::discover::path::EvidencePath;
use crate::read::document::Document;
use crate::source::manifest::{self, COLLECTION, Collection, Line, MANIFEST, SUMS};
use crate::source::{Kind, Place, Source};

/// How much of a manifest is read to tell whose it is.
const FIRST_LINE_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub struct Archive {
    /// None if `collection.json` is missing or cannot be read.
    pub collection: Option<Collection>,
    /// The manifest's lines, as far as they can be read.
    pub lines: Vec<Line>,
    pub has_whole_manifest: bool,
    /// The hashes in `SHA256SUMS`, by name.
    pub sums: Option<BTreeMap<String, String>>,
    /// Everything but folders, by name.
    pub members: BTreeMap<String, Place>,
    /// Why a list that is there cannot be read.
    pub unreadable: Vec<String>,
}

/// The hash that a member should have.
pub struct Listed<'a> {
    pub sha256: Option<&'a str>,
    /// The list that says so.
    pub list: &'static str,
}

#[derive(Debug)]
pub struct LaterFormat(u64);

impl std::fmt::Display for LaterFormat {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "its format is {}, which needs a later oi-collect", self.0)
    }
}

impl std::error::Error for LaterFormat {}

impl Archive {
    /// Whether any list among a folder's `children` is one of ours.
    pub fn is_among(children: &[EvidencePath]) -> bool {
        Self::is_shown_by(|name| {
            children.iter().find(|child| child.raw_name() == name)?.place().source().ok()
        })
    }

    /// As [`Archive::is_among`], where `file` gives the folder's file of a name.
    pub fn is_shown_by(file: impl Fn(&str) -> Option<Source>) -> bool {
        let text = |name| Document::read(&file(name)?).ok();
        let by_collection = || {
            let described: Value = serde_json::from_str(text(COLLECTION)?.text()).ok()?;
            Some(described["tool"] == manifest::TOOL)
        };
        let by_manifest = || {
            let head = file(MANIFEST)?.head(FIRST_LINE_BYTES).ok()?;
            Some(serde_json::from_slice::<Line>(head.split(|&byte| byte == b'\n').next()?).is_ok())
        };
        let by_sums = || {
            let sums = manifest::parse_sums(text(SUMS)?.text());
            // If another tool's `collection.json` matches, the list was made for that tool's files.
            let found = file(COLLECTION).and_then(|file| file.sha256().ok());
            Some(sums.contains_key(MANIFEST) && found.as_ref() != Some(sums.get(COLLECTION)?))
        };
        by_collection() == Some(true) || by_manifest() == Some(true) || by_sums() == Some(true)
    }

    /// Fails if a folder cannot be listed, or with [`LaterFormat`].
    pub fn read(folder: &Place) -> anyhow::Result<Self> {
        let mut archive = Self::default();
        folder.descendants(&mut |path, kind, place| {
            archive.members.extend((kind != Kind::Folder).then(|| (path.into(), place.clone())));
            true
        })?;
        let described = archive.read_list(COLLECTION, |file| {
            Ok(serde_json::from_str::<Value>(Document::read(file)?.text())?)
        });
        if let Some(described) = described {
            if let Some(format) = described["format"].as_u64()
                && format > manifest::FORMAT.into()
            {
                return Err(LaterFormat(format).into());
            }
            archive.collection =
                archive.read_list(COLLECTION, |_| Ok(serde_json::from_value(described)?));
        }
        let mut lines = Vec::new();
        archive.has_whole_manifest =
            archive.read_list(MANIFEST, |file| read_manifest(file, &mut lines)).is_some();
        archive.lines = lines;
        archive.sums =
            archive.read_list(SUMS, |file| Ok(manifest::parse_sums(Document::read(file)?.text())));
        Ok(archive)
    }

    pub fn missing_lists(&self) -> impl Iterator<Item = &'static str> {
        [COLLECTION, MANIFEST, SUMS].into_iter().filter(|name| !self.members.contains_key(*name))
    }

    /// The members that there should be, without `SHA256SUMS` and the lists that are missing. The
    /// manifest decides, as far as it can be read.
    pub fn listed(&self) -> BTreeMap<&str, Listed<'_>> {
        let mut listed = BTreeMap::new();
        if !self.has_whole_manifest {
            for (name, hash) in self.sums.iter().flatten() {
                listed.insert(name.as_str(), Listed { sha256: Some(hash), list: SUMS });
            }
        }
        for name in [COLLECTION, MANIFEST] {
            listed.insert(name, Listed { sha256: self.sum(name), list: SUMS });
        }
        for line in self.lines.iter().filter(|line| line.status.has_member()) {
            let sha256 = line.sha256.as_deref();
            listed.insert(&line.archive_path, Listed { sha256, list: MANIFEST });
        }
        self.missing_lists().for_each(|name| _ = listed.remove(name));
        listed
    }

    /// The ways in which `SHA256SUMS` differs from the manifest.
    pub fn disagreements(&self) -> Vec<String> {
        let Some(sums) = &self.sums else { return Vec::new() };
        let listed = self.listed();
        let differing =
            listed.iter().filter(|(name, it)| it.sha256.is_none() || it.sha256 != self.sum(name));
        let extra = sums
            .keys()
            .map(String::as_str)
            .filter(|name| !listed.contains_key(name) && ![COLLECTION, MANIFEST].contains(name));
        let differing =
            differing.map(|(name, _)| format!("it does not agree with {MANIFEST} on {name}"));
        differing
            .chain(extra.map(|name| format!("it lists {name}, which {MANIFEST} does not")))
            .collect()
    }

    /// The members that no list names. Empty if no list is whole, since then none can be told.
    pub fn added(&self) -> Vec<&str> {
        if !self.has_whole_manifest && self.sums.is_none() {
            return Vec::new();
        }
        let listed = self.listed();
        let names = self.members.keys().map(String::as_str);
        names.filter(|name| *name != SUMS && !listed.contains_key(name)).collect()
    }

    /// None if there is no such member.
    pub fn sha256_of(&self, name: &str) -> Option<io::Result<String>> {
        Some(self.members.get(name)?.source().and_then(|source| source.sha256()))
    }

    fn sum(&self, name: &str) -> Option<&str> {
        self.sums.as_ref()?.get(name).map(String::as_str)
    }

    fn read_list<T>(
        &mut self,
        name: &str,
        read: impl FnOnce(&Source) -> io::Result<T>,
    ) -> Option<T> {
        let outcome = self.members.get(name)?.source().and_then(|file| read(&file));
        outcome.map_err(|cause| self.unreadable.push(format!("{name}: {cause}"))).ok()
    }
}

/// Adds every line that can be read. The error is that of the first which cannot.
fn read_manifest(file: &Source, lines: &mut Vec<Line>) -> io::Result<()> {
    let mut outcome = Ok(());
    for (index, line) in BufReader::new(file.stream()?).split(b'\n').enumerate() {
        match serde_json::from_slice(&line?) {
            Ok(line) => lines.push(line),
            Err(cause) if outcome.is_ok() => {
                outcome = Err(io::Error::other(format!("line {}: {cause}", index + 1)));
            }
            Err(_) => {}
        }
    }
    outcome
}
