//! A manifest line for every path met, and the order in which the files are to be copied.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::mem;

use xxhash_rust::xxh3::xxh3_128;

use crate::catalog::locations::{self, Parser, Secrecy};
use crate::discover::{
    EvidencePath, FileStatus, Home, Host, Listed, Unread, Volume, without_sidecar_ending,
};
use crate::model::{Agent, Name, Timestamp};
use crate::source::manifest::{self, Line, Root, Status};
use crate::source::{Artifact, Kind, Meta, Place, Source, printable};

/// A store up to this size goes before the transcripts.
const SMALL_STORE: u64 = 64 << 20;

pub struct Plan {
    pub lines: Vec<Line>,
    credentials: bool,
    roots: Vec<(Disk, Root)>,
    homes: Vec<manifest::Home>,
    /// The index of each line, by the hash of what makes it one of its own.
    taken: HashMap<u128, usize>,
    units: Vec<Unit>,
}

struct Disk {
    host: Option<Name>,
    origin: Option<Place>,
    machine: Option<Place>,
    account_names: HashMap<String, Name>,
}

/// What is copied together: one file, or a database and then its sidecars.
pub struct Unit {
    pub files: Vec<Wanted>,
    pub parser: Option<Parser>,
}

pub struct Wanted {
    /// An index into the plan's lines.
    pub line: usize,
    pub name: String,
    pub source: Source,
    /// The file is hashed but not copied.
    pub withheld: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Priority {
    SmallStore { size: u64 },
    Transcript { modified: Reverse<Option<Timestamp>> },
    Other { size: u64 },
}

impl Plan {
    pub fn new(credentials: bool) -> Self {
        let (lines, roots, homes, taken, units) = Default::default();
        Self { lines, credentials, roots, homes, taken, units }
    }

    pub fn add_home(&mut self, home: &Home) {
        let (index, user) = (self.homes.len(), home.user.as_deref().map(String::from));
        let archive_path = self.archive_path(&home.volume, &home.folder);
        self.homes.push(manifest::Home {
            path: home.volume.host_path(&home.folder),
            archive_path,
            user: user.clone(),
            agent: home.agent,
            layout: home.layout.id.clone(),
            whole: home.whole,
            named: home.named,
            user_folder: home.user_folder.as_deref().map(String::from),
        });
        let mut databases = HashMap::new();
        // Spare capacity for the projects' lines avoids reallocating the list of a large home.
        self.lines.reserve(home.listing.len() * 17 / 16);
        for listed in &home.listing {
            let line = Line { user: user.clone(), home: Some(index), ..self.listed(home, listed) };
            let Some(line) = self.push(line) else { continue };
            match listed.status {
                FileStatus::File(file) => self.want(line, &home.files[file], &mut databases),
                FileStatus::Excluded(Some(ref outline)) => {
                    self.lines[line].size = outline.bytes;
                    self.lines[line].folders = outline.folders.clone();
                }
                _ => {}
            }
        }
    }

    /// Adds a line for a path that could not be read, unless a home's listing has added one
    /// already.
    pub fn add_unread(&mut self, unread: &Unread) {
        let line = Line {
            reason: Some(unread.cause.clone()),
            user: unread.file.user.as_deref().map(String::from),
            ..self.line(&unread.volume, &unread.location, unread.file.agent, None)
        };
        self.push(line);
    }

    /// Records a host that was looked at, although nothing may have been found on it.
    pub fn add_host(&mut self, host: &Host) {
        if self.roots.iter().all(|(disk, _)| disk.host != host.name) {
            self.root(&host.volume);
        }
        let own = self.roots.iter_mut().filter(|(disk, _)| disk.host == host.name);
        own.for_each(|(_, root)| root.narrowed = !host.whole);
    }

    /// What is still to be copied, the most valuable first.
    pub fn take_units(&mut self) -> Vec<Unit> {
        let mut units = mem::take(&mut self.units);
        units.sort_by_cached_key(Unit::priority);
        units
    }

    pub fn finish(self) -> (Vec<Root>, Vec<manifest::Home>, Vec<Line>) {
        (self.roots.into_iter().map(|(_, root)| root).collect(), self.homes, self.lines)
    }

    /// Returns its index, unless it only adds an account to an earlier line.
    fn push(&mut self, line: Line) -> Option<usize> {
        // Beside the line of its contents, a path can have one as a link, and one for each account
        // that could not read it.
        let kind = match line.status {
            Status::Link => "link",
            Status::Failed => &format!("failed {:?}", line.user),
            _ => "",
        };
        match self.taken.entry(xxh3_128(format!("{}\0{kind}", line.archive_path).as_bytes())) {
            Entry::Vacant(index) => {
                index.insert(self.lines.len());
                self.lines.push(line);
                Some(self.lines.len() - 1)
            }
            Entry::Occupied(index) => {
                let first = &mut self.lines[*index.get()];
                let others = first.other_users.get_or_insert_default();
                if first.user != line.user && others.last() != Some(&line.user) {
                    others.push(line.user);
                }
                None
            }
        }
    }

    fn want(&mut self, line: usize, file: &Artifact, databases: &mut HashMap<String, usize>) {
        let name = self.lines[line].archive_path.clone();
        let withheld = file.secrecy == Secrecy::Credential && !self.credentials;
        let database = without_sidecar_ending(&name).to_owned();
        let wanted = Wanted { line, name, source: file.source.clone(), withheld };
        match databases.entry(database) {
            Entry::Occupied(unit) => self.units[*unit.get()].files.push(wanted),
            Entry::Vacant(unit) => {
                unit.insert(self.units.len());
                self.units.push(Unit { files: vec![wanted], parser: file.parser });
            }
        }
    }

    fn listed(&mut self, home: &Home, listed: &Listed) -> Line {
        let Listed { location, entry, status } = listed;
        let file =
            if let FileStatus::File(index) = status { Some(&home.files[*index]) } else { None };
        let agent = file.map_or(home.agent, |file| file.file.agent);
        let about = entry.map(|entry| entry.about.clone());
        let (status, reason) = match status {
            FileStatus::File(_) => (Status::LeftOut, None),
            FileStatus::Excluded(_) => (Status::Excluded, about.clone()),
            FileStatus::Link => (Status::Link, None),
            FileStatus::Special => (Status::Excluded, Some("a socket, FIFO or device".into())),
            FileStatus::Failed(cause) => (Status::Failed, Some(cause.clone())),
        };
        Line {
            status,
            reason,
            entry: entry.map(|entry| entry.id.clone()),
            about,
            secrecy: entry.map_or(Secrecy::None, |entry: &locations::Entry| entry.secrecy),
            ..self.line(&home.volume, location, agent, file.map(|file| &file.source.meta))
        }
    }

    /// The manifest line for a path. `meta` is a file's metadata from before it was read.
    fn line(
        &mut self,
        volume: &Volume,
        location: &EvidencePath,
        agent: Agent,
        meta: Option<&Meta>,
    ) -> Line {
        let (place, kind) = (location.place(), location.kind());
        let meta = meta.cloned().or_else(|| volume.meta(location).ok()).unwrap_or_default();
        // Another collector's copy belongs to whoever made or unpacked it.
        let own_owner = || if volume.times.is_none() { place.owner() } else { None };
        let owner = meta.uid.map(|uid| uid.to_string()).or_else(own_owner);
        let root = self.root(volume);
        let names = &self.roots[root].0.account_names;
        Line {
            path: volume.host_path(location),
            status: Status::Failed,
            reason: None,
            host: volume.host.as_deref().map(String::from),
            user: None,
            agent,
            home: None,
            entry: None,
            about: None,
            secrecy: Secrecy::None,
            kind,
            size: (kind == Kind::File).then_some(meta.size),
            sha256: None,
            modified: meta.modified,
            accessed: meta.accessed,
            changed: meta.changed,
            created: meta.created,
            owner: owner.map(|id| names.get(&id).map_or(id, |name| name.to_string())),
            uid: meta.uid,
            gid: meta.gid,
            mode: meta.mode.map(|mode| format!("{:04o}", mode & 0o7777)),
            target: location
                .link()
                .and_then(|link| link.link_target().ok())
                .map(|to| printable(&to).into()),
            folders: Vec::new(),
            other_users: Some(Vec::new()),
            archive_path: self.archive_path(volume, location),
        }
    }

    fn archive_path(&mut self, volume: &Volume, location: &EvidencePath) -> String {
        let root = self.root(volume);
        let steps =
            volume.steps(location).into_iter().map(|step| manifest::escape(step.raw_name()));
        steps.fold(self.roots[root].1.archive_path.clone(), |path, step| path + "/" + &step)
    }

    /// The first disk is `fs`, the next `fs2`, and so on.
    fn root(&mut self, volume: &Volume) -> usize {
        let is_same =
            |disk: &Disk| disk.host == volume.host && disk.origin.as_ref() == volume.origin();
        if let Some(index) = self.roots.iter().position(|(disk, _)| is_same(disk)) {
            return index;
        }
        let index = self.roots.len();
        let name = if index == 0 { "fs".into() } else { format!("fs{}", index + 1) };
        let mut root = Root::new(name, volume.host.as_deref(), volume.zone.as_ref());
        if volume.machine.is_some() {
            let first = self.roots.iter().find(|(disk, _)| disk.machine == volume.machine);
            root.machine = Some(first.map_or(&root, |(_, first)| first).archive_path.clone());
        }
        let disk = Disk {
            host: volume.host.clone(),
            origin: volume.origin().cloned(),
            machine: volume.machine.clone(),
            account_names: crate::discover::account_names(volume),
        };
        self.roots.push((disk, root));
        index
    }
}

impl Unit {
    /// The bytes that go into the archive, before compression.
    pub fn size(&self) -> u64 {
        self.files.iter().filter(|file| !file.withheld).map(|file| file.source.meta.size).sum()
    }

    fn priority(&self) -> Priority {
        let size = self.size();
        match self.parser {
            Some(Parser::Rollout | Parser::LegacyConversation | Parser::DesktopEvents) => {
                Priority::Transcript { modified: Reverse(self.files[0].source.meta.modified) }
            }
            Some(parser) if parser != Parser::ToolOutput && size <= SMALL_STORE => {
                Priority::SmallStore { size }
            }
            _ => Priority::Other { size },
        }
    }
}
