//! The files that a transcript names, on the disk that the transcript came from.
//!
//! The account under investigation chose these paths, so each is looked up with its rights.

mod coverage;

use coverage::Coverage;
use foldhash::HashMap;

use super::candidate::Owner;
use super::ownership::{Claim, Ownership};
use super::path::EvidencePath;
use super::search::KERNEL_FOLDERS;
use super::walk::{MAX_DEPTH, path_order};
use super::{Evidence, Home};
use crate::catalog::locations::USERS;
use crate::model::{Name, SourceFile};
use crate::source::{Kind, Meta, Place, Source};

#[derive(Debug)]
pub enum DiskFile {
    /// A regular file that could be opened.
    Found(Source),
    /// The evidence shows that nothing is at the path.
    Missing,
    /// The evidence does not show what is there, or the account may not see it.
    Unknown,
}

/// The disks of the evidence, as each account may see them.
pub struct Disks<'a> {
    evidence: &'a Evidence,
    /// By home, and by the owner and group of its transcripts. There is none if the evidence does
    /// not show where the disk's root is, as with a lone file.
    views: HashMap<ViewKey, Option<View<'a>>>,
    keys: HashMap<Name, Option<ViewKey>>,
}

type ViewKey = (*const Home, Option<u64>, Option<u64>);

struct View<'a> {
    owner: Owner,
    ownership: &'a Ownership,
    /// The transcript's owner and group stand for the account's on an image.
    transcript: &'a Meta,
    closed_folders: Vec<Place>,
    coverage: Coverage,
    /// The folders that are absent, each with whether that makes the files in it missing.
    absent_folders: HashMap<String, bool>,
}

impl<'a> Disks<'a> {
    pub fn new(evidence: &'a Evidence) -> Self {
        Self { evidence, views: HashMap::default(), keys: HashMap::default() }
    }

    /// The file at `path` on the disk that `transcript` came from. `path` is a full path of that
    /// host, with `/` between its names.
    pub fn file(&mut self, transcript: &SourceFile, path: &str) -> DiskFile {
        let Self { evidence, views, keys } = self;
        let key = *keys.entry(transcript.path.clone()).or_insert_with(|| {
            let homes =
                evidence.accounts.iter().flat_map(|it| it.homes.iter().map(move |home| (it, home)));
            homes.filter(|(_, home)| home.user == transcript.user).find_map(|(account, home)| {
                let index =
                    home.files.binary_search_by(|it| path_order(&it.file.path, &transcript.path));
                let meta = &home.files[index.ok()?].source.meta;
                let key =
                    (std::ptr::from_ref(home), meta.uid.map(u64::from), meta.gid.map(u64::from));
                views
                    .entry(key)
                    .or_insert_with(|| View::new(home, meta, &account.places.ownership));
                Some(key)
            })
        });
        let view = key.and_then(|key| views.get_mut(&key)?.as_mut());
        view.and_then(|view| view.file(path)).unwrap_or(DiskFile::Unknown)
    }
}

impl<'a> View<'a> {
    fn new(home: &Home, transcript: &'a Meta, ownership: &'a Ownership) -> Option<Self> {
        let (owner, volume) = (home.owner(), &home.volume);
        // Otherwise `root` is that of the examiner's own disk.
        let has_root = volume.is_live() || volume.machine.is_some() || home.user.is_some();
        has_root.then(|| Self {
            closed_folders: closed_folders(&owner),
            coverage: Coverage::new(volume.clone()),
            absent_folders: HashMap::default(),
            owner,
            ownership,
            transcript,
        })
    }

    /// `None` for a file that is unknown.
    fn file(&mut self, path: &str) -> Option<DiskFile> {
        let mut names = path.split('/');
        if names.clone().count() > MAX_DEPTH || names.any(|name| matches!(name, "." | "..")) {
            return None;
        }
        let mut folders = path.match_indices('/').map(|(at, _)| &path[..at]);
        if let Some(is_missing) = folders.find_map(|folder| self.absent_folders.get(folder)) {
            return is_missing.then_some(DiskFile::Missing);
        }
        let (location, absent) = self.last_on_the_way(path)?;
        if !self.is_spelled(&location, &path[..path.len() - absent.len()])
            || !self.may_see(&location)
        {
            return None;
        }
        match (location.kind(), absent) {
            (Kind::File, "") => {
                let source = self.owner.volume.source(&location).ok()?;
                // On this machine the account's rights are checked when the file is opened.
                (source.is_at_hand() && source.stream().is_ok()).then_some(DiskFile::Found(source))
            }
            (Kind::Folder, absent) if !absent.is_empty() => {
                let is_missing = self.coverage.would_show(&location, absent);
                let folder = absent.find('/').map(|end| &path[..path.len() - absent.len() + end]);
                self.absent_folders.extend(folder.map(|it| (it.to_owned(), is_missing)));
                is_missing.then_some(DiskFile::Missing)
            }
            _ => None,
        }
    }

    /// What the longest start of `path` leads to, and the rest of `path`.
    fn last_on_the_way<'p>(&self, path: &'p str) -> Option<(EvidencePath, &'p str)> {
        let parents = path.rmatch_indices('/').map(|(at, _)| at + 1);
        for end in std::iter::once(path.len()).chain(parents) {
            if let Some(location) = self.owner.volume.resolve(&path[..end]).ok()? {
                return Some((location, &path[end..]));
            }
        }
        None
    }

    /// In a copy, names are looked up in any letter case. On Linux that can lead to another file.
    fn is_spelled(&self, location: &EvidencePath, path: &str) -> bool {
        let ignores_case = !path.starts_with('/') || path.starts_with("/Users/");
        let names = path.rsplit('/').filter(|name| !name.is_empty());
        ignores_case
            || self.owner.volume.is_live()
            || names.zip(location.ancestors()).all(|(name, step)| step.name() == name)
    }

    fn may_see(&self, location: &EvidencePath) -> bool {
        let (owner, place) = (&self.owner, location.place());
        !matches!(self.ownership.claim(owner, place), Claim::Foreign(_))
            && !self.ownership.is_archived_for_others(owner, place)
            && !self.closed_folders.iter().any(|folder| place.is_within(folder))
            && (owner.volume.is_live() || self.modes_allow(location))
    }

    /// Whether the owners and modes in a copy let the account reach and read `location`. If the
    /// copy has given all files one owner, they do.
    fn modes_allow(&self, location: &EvidencePath) -> bool {
        let volume = &self.owner.volume;
        let allows = |step: &EvidencePath| {
            let Ok(meta) = volume.meta(step) else { return false };
            let wanted = if step.kind() == Kind::Folder { 0o1 } else { 0o4 };
            let shift = if meta.gid == self.transcript.gid { 3 } else { 0 };
            meta.uid == self.transcript.uid || meta.mode.is_none_or(|it| it >> shift & wanted != 0)
        };
        // The folders that it really lies in, whichever links led there.
        let real = location.physical();
        let steps = std::iter::successors(Some(real), |step| Some(step.parent()?.physical()));
        steps.take_while(|step| volume.holds(step) && **step != volume.root).all(allows)
    }
}

/// What a search of a copy does not give to any account: the kernel's folders, and root's folder on
/// a disk that lists no accounts.
fn closed_folders(owner: &Owner) -> Vec<Place> {
    let volume = &owner.volume;
    if volume.is_live() {
        return Vec::new();
    }
    let is_others = |user: &str| Some(user) != owner.user.as_deref();
    let folders = USERS.folders.iter().filter(|known| known.user.as_deref().is_some_and(is_others));
    let paths = folders.map(|known| known.path.text.as_str()).chain(KERNEL_FOLDERS);
    paths.filter_map(|path| Some(volume.at(&volume.root, path).ok()??.place().clone())).collect()
}

#[cfg(test)]
mod tests;
