//! The walk of one home, by its layout in the catalog.

use std::collections::HashSet;
use std::sync::Arc;

use super::candidate::{Basis, Candidate, Start};
use super::path::EvidencePath;
use super::{Home, Unread};
use crate::catalog::locations::{self, Entry, HomeKind, Parser};
use crate::model::{Agent, SourceFile};
use crate::source::{Artifact, Kind, Place, Source};

pub const MAX_DEPTH: usize = 128;

/// A path that the walk met.
#[derive(Clone, Debug)]
pub struct Listed {
    pub location: EvidencePath,
    pub entry: Option<&'static Entry>,
    pub status: FileStatus,
}

#[derive(Clone, Debug)]
pub enum FileStatus {
    /// The home's file at this index.
    File(usize),
    Excluded,
    /// What it leads to, if anything, is listed under its name.
    Link,
    /// A socket, FIFO or device.
    Special,
    Failed(String),
}

/// Walks homes, and assigns each file to only one of them.
pub struct Walker<'a> {
    claimed: &'a HashSet<Place>,
    taken: HashSet<(Place, Option<Parser>)>,
}

struct Walk<'a, 'b> {
    walker: &'a mut Walker<'b>,
    candidate: &'a Candidate,
    files: Vec<Artifact>,
    listing: Vec<Listed>,
    linked_folders: HashSet<Place>,
}

impl<'a> Walker<'a> {
    pub fn new(claimed: &'a HashSet<Place>) -> Self {
        Self { claimed, taken: HashSet::new() }
    }

    pub fn home(&mut self, candidate: &Candidate) -> Home {
        let (files, listing, linked_folders) = Default::default();
        let mut walk = Walk { walker: self, candidate, files, listing, linked_folders };
        match &candidate.parts {
            None => {
                walk.folder(&candidate.folder, "");
                for start in super::plugins::files(candidate) {
                    let relative = start.location.relative_to(&candidate.folder);
                    walk.visit(&start.location, relative, start.entry);
                }
            }
            Some(parts) => {
                let relative = |start: &Start| start.location.relative_to(&candidate.folder);
                let mut parts: Vec<_> =
                    parts.iter().map(|start| (relative(start), start)).collect();
                parts.sort_by(|a, b| a.0.split('/').cmp(b.0.split('/')));
                for (relative, start) in parts {
                    walk.visit(&start.location, relative, start.entry);
                }
            }
        }
        Home {
            kind: candidate.layout.kind,
            agent: candidate.agent,
            user: candidate.owner.user.clone(),
            path: candidate.folder.shown(),
            files: walk.files,
            listing: walk.listing,
            layout: candidate.layout,
            folder: candidate.folder.clone(),
            volume: candidate.owner.volume.clone(),
            project_path: None,
            named: candidate.named,
            whole: candidate.parts.is_none(),
            loose: candidate.basis == Basis::Loose,
        }
    }
}

impl Walk<'_, '_> {
    fn folder(&mut self, folder: &EvidencePath, relative: &str) {
        if relative.matches('/').count() >= MAX_DEPTH {
            let cause = format!("more than {MAX_DEPTH} folders deep");
            return self.list(folder, None, FileStatus::Failed(cause));
        }
        let children = match folder.children() {
            Ok(children) => children,
            Err(cause) => return self.list(folder, None, FileStatus::Failed(cause.to_string())),
        };
        let separator = if relative.is_empty() { "" } else { "/" };
        for child in children {
            self.visit(&child, [relative, separator, &child.name()].concat(), None);
        }
    }

    fn visit(&mut self, location: &EvidencePath, relative: String, known: Option<&'static Entry>) {
        let layout = self.candidate.layout;
        let entry = known.or_else(|| layout.classify(&relative));
        if entry.is_none() && (location.kind() == Kind::File || !layout.reaches(&relative)) {
            return;
        }
        if entry.is_some_and(|entry| entry.excluded) {
            return self.list(location, entry, FileStatus::Excluded);
        }
        match location.kind() {
            Kind::Folder if self.walker.claimed.contains(location.place()) => {}
            Kind::Folder if layout.reaches(&relative) => self.folder(location, &relative),
            Kind::Folder => {}
            Kind::Special => self.list(location, entry, FileStatus::Special),
            Kind::Link => self.link(location, relative, entry),
            Kind::File => {
                if let Some(entry) = entry {
                    self.file(location, relative, entry);
                }
            }
        }
    }

    fn link(&mut self, link: &EvidencePath, relative: String, entry: Option<&'static Entry>) {
        let target = match self.candidate.owner.volume.follow(link) {
            Ok(target) => target,
            Err(fault) => return self.list(link, entry, FileStatus::Failed(fault.cause)),
        };
        self.list(link, entry, FileStatus::Link);
        let Some(target) = target else { return };
        let leads_back = link.ancestors().any(|folder| folder.place().is_within(target.place()));
        if target.kind() != Kind::Folder
            || (!leads_back && self.linked_folders.insert(target.place().clone()))
        {
            self.visit(&target, relative, entry);
        }
    }

    fn file(&mut self, location: &EvidencePath, relative: String, mut entry: &'static Entry) {
        if entry.is_catch_all()
            && let Some((layout, loose)) = locations::loose(&location.name())
            && layout.kind == self.candidate.layout.kind
        {
            entry = loose;
        }
        if !self.walker.taken.insert((location.place().clone(), entry.parser)) {
            return;
        }
        match self.candidate.owner.volume.source(location) {
            Ok(source) => {
                self.list(location, Some(entry), FileStatus::File(self.files.len()));
                self.files.push(self.artifact(source, location, relative, entry));
            }
            Err(cause) => self.list(location, Some(entry), FileStatus::Failed(cause.to_string())),
        }
    }

    fn artifact(
        &self,
        source: Source,
        location: &EvidencePath,
        relative: String,
        entry: &Entry,
    ) -> Artifact {
        let agent = entry.agent.unwrap_or(self.candidate.agent);
        // One agent's project settings do not apply to the other agent.
        let applies = self.candidate.layout.kind != HomeKind::Project
            || self.candidate.agent == agent
            || self.candidate.agent == Agent::Unknown;
        let file = SourceFile {
            path: location.shown(),
            host: self.candidate.owner.volume.host.clone(),
            user: self.candidate.owner.user.clone(),
            agent,
        };
        let parser = entry.parser.filter(|_| applies);
        Artifact { source, file: Arc::new(file), relative, parser, secrecy: entry.secrecy }
    }

    fn list(&mut self, location: &EvidencePath, entry: Option<&'static Entry>, status: FileStatus) {
        self.listing.push(Listed { location: location.clone(), entry, status });
    }
}

/// The failures in a home's listing.
pub fn unread(home: &Home, candidate: &Candidate) -> Vec<Unread> {
    let failure = |listed: &Listed| match &listed.status {
        FileStatus::Failed(cause) => {
            Some(Unread::of(listed.location.fault(cause), &candidate.owner, candidate.agent))
        }
        _ => None,
    };
    home.listing.iter().filter_map(failure).collect()
}
