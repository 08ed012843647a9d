//! The walk of one home, by its layout in the catalog.

use std::collections::HashSet;
use std::sync::Arc;

use super::seed::{Basis, Seed, Start};
use super::spot::Spot;
use super::{Home, Unread};
use crate::catalog::locations::{self, Entry, HomeKind, Parser};
use crate::model::{Agent, SourceFile};
use crate::source::{Artifact, Kind, Place, Source};

pub const MAX_DEPTH: usize = 128;

/// A path that the walk met.
#[derive(Clone, Debug)]
pub struct Listed {
    pub spot: Spot,
    pub entry: Option<&'static Entry>,
    pub fate: Fate,
}

#[derive(Clone, Debug)]
pub enum Fate {
    /// The home's file at this index.
    File(usize),
    Excluded,
    /// What it leads to, if anything, is listed under its name.
    Link,
    /// A socket, FIFO or device.
    Special,
    Failed(String),
}

/// Walks homes so that none reads what another has.
pub struct Walker<'a> {
    claimed: &'a HashSet<Place>,
    taken: HashSet<(Place, Option<Parser>)>,
}

struct Walk<'a, 'b> {
    walker: &'a mut Walker<'b>,
    seed: &'a Seed,
    files: Vec<Artifact>,
    listing: Vec<Listed>,
    linked_folders: HashSet<Place>,
}

impl<'a> Walker<'a> {
    pub fn new(claimed: &'a HashSet<Place>) -> Self {
        Self { claimed, taken: HashSet::new() }
    }

    pub fn home(&mut self, seed: &Seed) -> Home {
        let (files, listing, linked_folders) = Default::default();
        let mut walk = Walk { walker: self, seed, files, listing, linked_folders };
        match &seed.parts {
            None => walk.folder(&seed.folder, ""),
            Some(parts) => {
                let relative = |start: &Start| start.spot.relative_to(&seed.folder);
                let mut parts: Vec<_> =
                    parts.iter().map(|start| (relative(start), start)).collect();
                parts.sort_by(|a, b| a.0.split('/').cmp(b.0.split('/')));
                for (relative, start) in parts {
                    walk.visit(&start.spot, relative, start.entry);
                }
            }
        }
        Home {
            kind: seed.layout.kind,
            agent: seed.agent,
            user: seed.owner.user.clone(),
            path: seed.folder.shown(),
            files: walk.files,
            listing: walk.listing,
            layout: seed.layout,
            folder: seed.folder.clone(),
            volume: seed.owner.volume.clone(),
            project_path: None,
            named: seed.named,
            whole: seed.parts.is_none(),
            loose: seed.basis == Basis::Loose,
        }
    }
}

impl Walk<'_, '_> {
    fn folder(&mut self, folder: &Spot, relative: &str) {
        if relative.matches('/').count() >= MAX_DEPTH {
            let cause = format!("more than {MAX_DEPTH} folders deep");
            return self.list(folder, None, Fate::Failed(cause));
        }
        let children = match folder.children() {
            Ok(children) => children,
            Err(cause) => return self.list(folder, None, Fate::Failed(cause.to_string())),
        };
        let separator = if relative.is_empty() { "" } else { "/" };
        for child in children {
            self.visit(&child, [relative, separator, &child.name()].concat(), None);
        }
    }

    fn visit(&mut self, spot: &Spot, relative: String, known: Option<&'static Entry>) {
        let layout = self.seed.layout;
        let entry = known.or_else(|| layout.classify(&relative));
        if entry.is_none() && (spot.kind() == Kind::File || !layout.reaches(&relative)) {
            return;
        }
        if entry.is_some_and(|entry| entry.excluded) {
            return self.list(spot, entry, Fate::Excluded);
        }
        match spot.kind() {
            Kind::Folder if self.walker.claimed.contains(spot.place()) => {}
            Kind::Folder if layout.reaches(&relative) => self.folder(spot, &relative),
            Kind::Folder => {}
            Kind::Special => self.list(spot, entry, Fate::Special),
            Kind::Link => self.link(spot, relative, entry),
            Kind::File => {
                if let Some(entry) = entry {
                    self.file(spot, relative, entry);
                }
            }
        }
    }

    fn link(&mut self, link: &Spot, relative: String, entry: Option<&'static Entry>) {
        let target = match self.seed.owner.volume.follow(link) {
            Ok(target) => target,
            Err(fault) => return self.list(link, entry, Fate::Failed(fault.cause)),
        };
        self.list(link, entry, Fate::Link);
        let Some(target) = target else { return };
        let leads_back = link.ancestors().any(|folder| folder.place().is_within(target.place()));
        if target.kind() != Kind::Folder
            || (!leads_back && self.linked_folders.insert(target.place().clone()))
        {
            self.visit(&target, relative, entry);
        }
    }

    fn file(&mut self, spot: &Spot, relative: String, mut entry: &'static Entry) {
        if entry.is_catch_all()
            && let Some((layout, loose)) = locations::loose(&spot.name())
            && layout.kind == self.seed.layout.kind
        {
            entry = loose;
        }
        if !self.walker.taken.insert((spot.place().clone(), entry.parser)) {
            return;
        }
        match spot.place().source() {
            Ok(source) => {
                self.list(spot, Some(entry), Fate::File(self.files.len()));
                self.files.push(self.artifact(source, spot, relative, entry));
            }
            Err(cause) => self.list(spot, Some(entry), Fate::Failed(cause.to_string())),
        }
    }

    fn artifact(&self, source: Source, spot: &Spot, relative: String, entry: &Entry) -> Artifact {
        let agent = entry.agent.unwrap_or(self.seed.agent);
        // A project's layer for one agent grants nothing to the other.
        let applies = self.seed.layout.kind != HomeKind::Project
            || self.seed.agent == agent
            || self.seed.agent == Agent::Unknown;
        let file = SourceFile {
            path: spot.shown(),
            host: self.seed.owner.volume.host.clone(),
            user: self.seed.owner.user.clone(),
            agent,
        };
        let parser = entry.parser.filter(|_| applies);
        Artifact { source, file: Arc::new(file), relative, parser, secrecy: entry.secrecy }
    }

    fn list(&mut self, spot: &Spot, entry: Option<&'static Entry>, fate: Fate) {
        self.listing.push(Listed { spot: spot.clone(), entry, fate });
    }
}

/// The failures in a home's listing.
pub fn unread(home: &Home, seed: &Seed) -> Vec<Unread> {
    let failure = |listed: &Listed| match &listed.fate {
        Fate::Failed(cause) => Some(Unread::of(listed.spot.fault(cause), &seed.owner, seed.agent)),
        _ => None,
    };
    home.listing.iter().filter_map(failure).collect()
}
