//! An archive that `collect` wrote, packed or unpacked, seen as the homes that it was taken from.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader};

use anyhow::Context;

use super::candidate::{Basis, Candidate, Owner, SearchResult, Start};
use super::path::EvidencePath;
use super::volume::{Reach, Volume};
use crate::catalog::locations;
use crate::model::Name;
use crate::read::document::Document;
use crate::source::manifest::{self, COLLECTION, Collection, Line, MANIFEST, SUMS, Status};
use crate::source::{Content, Kind, Place, Source, Spool, Tree};

pub struct Archive {
    pub collection: Collection,
    pub lines: Vec<Line>,
    /// Everything but folders, by name.
    pub members: BTreeMap<String, Place>,
    /// The text of `SHA256SUMS`.
    pub sums: String,
}

#[derive(Debug)]
pub struct LaterFormat(u64);

impl std::fmt::Display for LaterFormat {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "its format is {}, which needs a later oi-collect", self.0)
    }
}

impl std::error::Error for LaterFormat {}

/// Adds the homes of `folder` if it is one of our archives, and says whether nothing is left to
/// search in it.
pub(super) fn add_if_ours(
    folder: &EvidencePath,
    children: &[EvidencePath],
    owner: &Owner,
    spool: &Spool,
    findings: &mut SearchResult,
) -> bool {
    if children.iter().all(|child| child.name() != COLLECTION) || !Archive::is_at(folder.place()) {
        return false;
    }
    match Archive::read(folder.place()) {
        Ok(archive) => archive.add_homes(folder, owner, spool, findings),
        Err(cause) => {
            findings
                .fault(folder.fault(format!("{cause:#}; its files were read unchecked")), owner);
            return false;
        }
    }
    true
}

impl Archive {
    /// Whether the folder's `collection.json` is one of ours.
    pub fn is_at(folder: &Place) -> bool {
        let tool = || {
            let (.., file) = folder.list().ok()?.into_iter().find(|child| child.0 == COLLECTION)?;
            let text = Document::read(&file.source().ok()?).ok()?;
            Some(
                serde_json::from_str::<serde_json::Value>(text.text()).ok()?["tool"]
                    == manifest::TOOL,
            )
        };
        tool().unwrap_or(false)
    }

    pub fn read(folder: &Place) -> anyhow::Result<Self> {
        let mut members = BTreeMap::new();
        folder.descendants(&mut |path, kind, place| {
            members.extend((kind != Kind::Folder).then(|| (path.to_owned(), place.clone())));
            true
        })?;
        let source = |name: &str| members.get(name).ok_or(io::ErrorKind::NotFound)?.source();
        let text = |name| io::Result::Ok(Document::read(&source(name)?)?.text().to_owned());
        let described =
            serde_json::from_str::<serde_json::Value>(&text(COLLECTION).context(COLLECTION)?)
                .context(COLLECTION)?;
        if let Some(format) =
            described["format"].as_u64().filter(|&it| it > manifest::FORMAT.into())
        {
            return Err(LaterFormat(format).into());
        }
        let collection = serde_json::from_value(described).context(COLLECTION)?;
        let input = BufReader::new(source(MANIFEST).and_then(|it| it.stream()).context(MANIFEST)?);
        let parse = |(index, line): (usize, io::Result<String>)| {
            let line = line.and_then(|line| Ok(serde_json::from_str(&line)?));
            line.with_context(|| format!("{MANIFEST}, line {}", index + 1))
        };
        let lines = input.lines().enumerate().map(parse).collect::<Result<_, _>>()?;
        Ok(Self { collection, lines, sums: text(SUMS).unwrap_or_default(), members })
    }

    /// Adds the archive's homes, and reports missing and unexpected members.
    fn add_homes(
        mut self,
        folder: &EvidencePath,
        outer: &Owner,
        spool: &Spool,
        findings: &mut SearchResult,
    ) {
        let mut complain = |cause: String| findings.fault(folder.fault(cause), outer);
        let sums = manifest::parse_sums(&self.sums);
        for name in [COLLECTION, MANIFEST] {
            let hash = self.members.get(name).and_then(|file| file.source().ok()?.sha256().ok());
            if hash.as_ref() != sums.get(name) {
                complain(format!("{name} does not match {SUMS}"));
            }
        }
        let has_gaps = self.lines.iter().any(|line| line.status.is_gap());
        if let Some(stop) = self.collection.stopped_by.as_ref().filter(|_| !has_gaps) {
            complain(format!("{stop} stopped its collection before the projects were done"));
        }
        let top = folder.as_archive(self.tree(spool).into()).with_escaped_names();
        let roots = &self.collection.roots;
        let root_of =
            |path: &str| roots.iter().find(|it| path.split('/').next() == Some(&it.archive_path));
        for name in self.members.keys().filter(|name| root_of(name).is_some()) {
            complain(format!("{name} is not in the manifest, and was not read"));
        }
        let at = |path: &str| {
            path.split('/').try_fold(top.clone(), |location, name| location.stored_child(name))
        };
        let owner = |path: &str, user: &Option<String>| {
            let root = root_of(path)?;
            let volume = Volume {
                root: at(&root.archive_path)?,
                collected: self.collection.started,
                times: None,
                reach: Reach::Inside(top.place().clone()),
                host: outer.volume.host.clone().or_else(|| root.host.as_deref().map(Name::from)),
                zone: outer.volume.zone.clone().or_else(|| root.zone()),
                machine: root.machine.as_deref().and_then(at).map(|first| first.place().clone()),
            };
            Some(Owner {
                volume: volume.into(),
                user: user.as_deref().map(Name::from),
                folder: None,
            })
        };
        for line in &self.lines {
            let is_told_by_walk = line.home.is_some() && line.status != Status::Partial;
            if line.status.is_gap() && !is_told_by_walk {
                let names = line.archive_path.split('/');
                let location =
                    names.fold(top.clone(), |location, name| location.absent_child(name));
                let fault = location.fault(gap(line));
                findings
                    .fault(fault, owner(&line.archive_path, &line.user).as_ref().unwrap_or(outer));
            }
        }
        for (index, home) in self.collection.homes.iter().enumerate() {
            let start = |line: &Line| {
                let entry =
                    locations::entries().find(|(_, it)| Some(&it.id) == line.entry.as_ref());
                Some(Start {
                    location: at(&line.archive_path)?,
                    entry: entry.map(|(_, entry)| entry),
                })
            };
            let lines = self.lines.iter().filter(|line| line.home == Some(index));
            let candidate = || {
                let (folder, layout) = (at(&home.archive_path)?, locations::layout(&home.layout)?);
                let basis = if home.whole { Basis::Manifest } else { Basis::Loose };
                let candidate = owner(&home.archive_path, &home.user)?
                    .candidate(folder, layout, home.agent, basis);
                let parts = (!home.whole).then(|| lines.filter_map(start).collect());
                Some(Candidate { parts, named: home.named, ..candidate })
            };
            match candidate() {
                // As on a disk, a project is read when a session or a setting names it.
                Some(candidate) if candidate.layout.kind == locations::HomeKind::Project => {}
                Some(candidate) => findings.candidates.push(candidate),
                None => findings
                    .fault(folder.fault(format_args!("{} is not understood", home.path)), outer),
            }
        }
    }

    /// The paths that the collector met. Their members are taken out of `members`.
    fn tree(&mut self, spool: &Spool) -> Tree {
        let mut tree = Tree::default();
        let roots = self.collection.roots.iter().map(|root| &root.archive_path);
        for path in roots.chain(self.collection.homes.iter().map(|home| &home.archive_path)) {
            tree.insert(path.as_bytes(), Content::Folder(Default::default()));
        }
        for line in &self.lines {
            let path = &line.archive_path;
            let absent = |why: &str| Content::File(Source::absent(line.meta(), why.into(), spool));
            let content = match line.status {
                Status::Link => continue,
                // A failed path outside the homes may be a parent folder of one, and must not
                // replace it in the tree.
                _ if line.home.is_none() => continue,
                Status::Withheld => absent("withheld from the archive"),
                Status::Excluded if line.kind == Kind::Folder => Content::Folder(line.meta()),
                Status::Excluded if line.kind == Kind::Special => Content::Special,
                Status::Excluded => absent("excluded from the archive"),
                Status::LeftOut | Status::Failed => Content::Gap(gap(line)),
                Status::Collected | Status::Changed | Status::Partial => {
                    match self.members.remove(path).map(|member| member.source()) {
                        Some(Ok(source)) => Content::File(source.checked(line.meta(), spool)),
                        Some(Err(cause)) => Content::Gap(cause.to_string()),
                        None => {
                            Content::Gap("in the manifest, but missing from the archive".into())
                        }
                    }
                }
            };
            tree.replace(path.as_bytes(), content);
            for inner in &line.folders {
                tree.insert(
                    format!("{path}/{inner}").as_bytes(),
                    Content::Folder(Default::default()),
                );
            }
        }
        tree
    }
}

fn gap(line: &Line) -> String {
    let reason = line.reason.as_deref().unwrap_or("no reason recorded");
    match line.status {
        Status::Partial => format!("only its start was collected: {reason}"),
        Status::LeftOut => format!("left out of the archive: {reason}"),
        _ => reason.to_owned(),
    }
}
