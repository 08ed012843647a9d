//! The files that a transcript names, on the disk that the transcript came from.
//!
//! The account under investigation chose these paths, so each is looked up with its rights.

mod coverage;

use coverage::Coverage;

use super::candidate::Owner;
use super::ownership::{Claim, Ownership};
use super::path::EvidencePath;
use super::search::KERNEL_FOLDERS;
use super::walk::{MAX_DEPTH, path_order};
use super::{Evidence, Home};
use crate::catalog::locations::USERS;
use crate::model::SourceFile;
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

/// One account's view of one disk. It is empty if the evidence does not show where the disk's root
/// is, as with a lone file.
pub struct Disk<'a>(Option<View<'a>>);

struct View<'a> {
    owner: Owner,
    ownership: &'a Ownership,
    /// The transcript's owner and group stand for the account's on an image.
    transcript: &'a Meta,
    closed_folders: Vec<Place>,
    coverage: Coverage,
}

impl Evidence {
    /// The disk that `file` came from, as its account may see it.
    pub fn disk(&self, file: &SourceFile) -> Disk<'_> {
        Disk(self.accounts.iter().find_map(|account| {
            let mut homes = account.homes.iter().filter(|home| home.user == file.user);
            homes.find_map(|home| {
                let index = home.files.binary_search_by(|it| path_order(&it.file.path, &file.path));
                View::new(home, &home.files[index.ok()?].source.meta, &account.places.ownership)
            })
        }))
    }
}

impl Disk<'_> {
    /// `path` is a full path of the source host, with `/` between its names.
    pub fn file(&mut self, path: &str) -> DiskFile {
        self.0.as_mut().and_then(|view| view.file(path)).unwrap_or(DiskFile::Unknown)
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
                self.coverage.would_show(&location, absent).then_some(DiskFile::Missing)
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
