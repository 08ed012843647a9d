//! An archive that `collect` wrote, packed or unpacked, seen as the homes that it was taken from.

mod lists;

use std::collections::{HashMap, HashSet};

pub use lists::{Archive, LaterFormat};

use super::candidate::{Basis, Candidate, Owner, SearchResult, Start};
use super::hosts::Searched;
use super::path::EvidencePath;
use super::volume::{Custody, Reach, Volume};
use super::{AgentChoice, image};
use crate::catalog::locations;
use crate::model::Name;
use crate::source::manifest::{COLLECTION, Collection, Line, MANIFEST, SUMS, Status};
use crate::source::{Content, Kind, Source, Spool, Tree};

/// Adds the homes of `folder` if it is one of our archives, and says whether nothing is left to
/// search in it.
pub(super) fn add_if_ours(
    folder: &EvidencePath,
    children: &[EvidencePath],
    owner: &Owner,
    spool: &Spool,
    results: &mut SearchResult,
) -> bool {
    if !Archive::is_among(children) {
        return false;
    }
    let mut archive = match Archive::read(folder.place()) {
        Ok(archive) => archive,
        Err(cause) => {
            results.fault(folder.fault(format!("{cause:#}; its files were read unchecked")), owner);
            return false;
        }
    };
    let own = archive_owner(archive.collection.as_ref(), folder, owner);
    if archive.collection.as_ref().is_some_and(|it| it.roots.is_empty()) {
        results.volumes.push(Searched::new(own.volume.clone(), true));
    }
    let mut complain = |cause: String| results.fault(folder.fault(cause), &own);
    archive.missing_lists().for_each(|name| complain(format!("{name} is missing")));
    archive.unreadable.iter().cloned().for_each(&mut complain);
    archive.disagreements().iter().for_each(|how| complain(format!("{SUMS}: {how}")));
    match archive.collection.take() {
        Some(collection) if archive.is_described_by(&collection) => {
            archive.check(|name| [COLLECTION, MANIFEST].contains(&name), &mut complain);
            archive.add_homes(&collection, folder, owner, spool, results);
            true
        }
        // The homes are not known, so they are searched for. That reads files without their hashes,
        // and therefore all are checked now.
        _ => {
            archive.check(|_| true, &mut complain);
            archive.added().iter().for_each(|name| complain(format!("{name} is in no hash list")));
            for line in archive.lines.iter().filter(|line| line.status.is_gap()) {
                complain(format!("{}: {}", line.path, gap(line)));
            }
            false
        }
    }
}

/// The owner for faults in the archive itself. It has the archive's host, if there is only one.
fn archive_owner(collection: Option<&Collection>, folder: &EvidencePath, outer: &Owner) -> Owner {
    let host = || Some(collection?.host.as_deref()?.into());
    let volume = Volume {
        root: folder.clone(),
        host: outer.volume.host.clone().or_else(host),
        collected: collection.and_then(|collection| collection.started),
        custody: collection.map(|it| {
            let (case, operator) = (it.case.clone(), it.operator.clone());
            Custody { case, operator, version: it.version.clone() }.into()
        }),
        ..Volume::clone(&outer.volume)
    };
    Owner { volume: volume.into(), ..outer.clone() }
}

impl Archive {
    /// Whether the manifest is whole, and `collection` has every home that it refers to.
    fn is_described_by(&self, collection: &Collection) -> bool {
        let mut homes = self.lines.iter().filter_map(|line| line.home);
        self.has_whole_manifest && homes.all(|index| index < collection.homes.len())
    }

    /// Holds the `chosen` members against their hashes.
    fn check(&self, chosen: fn(&str) -> bool, complain: &mut impl FnMut(String)) {
        for (name, listed) in self.listed().into_iter().filter(|(name, _)| chosen(name)) {
            let list = listed.list;
            match self.sha256_of(name) {
                None => complain(format!("{name} is in {list}, but missing from the archive")),
                Some(Err(cause)) => complain(format!("{name}: {cause}")),
                Some(Ok(found)) if listed.sha256.is_some_and(|wanted| wanted != found) => {
                    complain(format!("{name} does not match {list}"));
                }
                Some(Ok(_)) => {}
            }
        }
    }

    /// Adds the archive's homes, and reports missing and unexpected members.
    fn add_homes(
        mut self,
        collection: &Collection,
        folder: &EvidencePath,
        outer: &Owner,
        spool: &Spool,
        results: &mut SearchResult,
    ) {
        let own = &archive_owner(Some(collection), folder, outer);
        let mut complain = |cause: String| results.fault(folder.fault(cause), own);
        let has_gaps = self.lines.iter().any(|line| line.status.is_gap());
        if let Some(stop) = collection.stopped_by.as_ref().filter(|_| !has_gaps) {
            complain(format!("{stop} stopped its collection before the projects were done"));
        }
        let apart = self.failures_apart(collection);
        let top =
            folder.as_archive(self.tree(collection, &apart, spool).into()).with_escaped_names();
        let roots = &collection.roots;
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
                collected: collection.started,
                custody: own.volume.custody.clone(),
                is_collection: true,
                times: None,
                reach: Reach::Inside(top.place().clone()),
                host: outer.volume.host.clone().or_else(|| root.host.as_deref().map(Name::from)),
                zone: outer.volume.zone.clone().or_else(|| root.zone()),
                machine: root.machine.as_deref().and_then(at).map(|first| first.place().clone()),
            };
            Some(Owner { user: user.as_deref().map(Name::from), ..Owner::nobody(volume) })
        };
        let agent = collection.agent.as_deref().and_then(AgentChoice::from_word);
        results.volumes.extend(roots.iter().filter_map(|root| {
            let volume = owner(&root.archive_path, &None)?.volume;
            // An early archive records neither the agents nor the accounts that it was for.
            Some(Searched { volume, is_narrowed: root.narrowed || agent.is_none(), agent })
        }));
        for (index, line) in self.lines.iter().enumerate() {
            let is_in_tree =
                line.home.is_some() && line.status != Status::Link && !apart.contains(&index);
            if let (true, Some(others), Some(location)) =
                (is_in_tree, &line.other_users, at(&line.archive_path))
            {
                let users =
                    others.iter().chain([&line.user]).map(|it| it.as_deref().map(Name::from));
                results.ownership.add_archived(location.place(), users);
            }
            let is_told_by_walk = is_in_tree && line.status != Status::Partial;
            if line.status.is_gap() && !is_told_by_walk {
                let names = line.archive_path.split('/');
                let location =
                    names.fold(top.clone(), |location, name| location.absent_child(name));
                let fault = location.fault(gap(line));
                results.fault(fault, owner(&line.archive_path, &line.user).as_ref().unwrap_or(own));
            }
        }
        let mut lines_by_home = HashMap::<_, Vec<_>>::new();
        self.lines.iter().for_each(|line| lines_by_home.entry(line.home).or_default().push(line));
        for (index, home) in collection.homes.iter().enumerate() {
            let start = |line: &Line| {
                let entry =
                    locations::entries().find(|(_, it)| Some(&it.id) == line.entry.as_ref());
                Some(Start {
                    location: at(&line.archive_path)?,
                    entry: entry.map(|(_, entry)| entry),
                })
            };
            let lines = lines_by_home.remove(&Some(index)).unwrap_or_default().into_iter();
            let candidate = || {
                let (folder, layout) = (at(&home.archive_path)?, locations::layout(&home.layout)?);
                let basis = if home.whole { Basis::Manifest } else { Basis::Loose };
                let mut owner = owner(&home.archive_path, &home.user)?;
                let recorded = home.user_folder.as_deref().map(Name::from);
                owner.user_folder = recorded.or_else(|| user_folder_around(&folder, &owner));
                let candidate = owner.candidate(folder, layout, home.agent, basis);
                let parts = (!home.whole).then(|| lines.filter_map(start).collect());
                Some(Candidate { parts, named: home.named, ..candidate })
            };
            match candidate() {
                // As on a disk, a project is read when a session or a setting names it.
                Some(candidate) if candidate.layout.kind == locations::HomeKind::Project => {
                    results
                        .ownership
                        .add_archived_project(candidate.folder.place(), candidate.owner);
                }
                Some(candidate) => results.candidates.push(candidate),
                None => results
                    .fault(folder.fault(format_args!("{} is not understood", home.path)), own),
            }
        }
    }

    /// The indexes of the lines that say that one account could not read a path at or below which
    /// the archive has something for another. They stay out of the tree.
    fn failures_apart(&self, collection: &Collection) -> HashSet<usize> {
        let mut filled: HashSet<&str> = HashSet::new();
        let lines =
            self.lines.iter().filter(|line| line.home.is_some() && line.status != Status::Link);
        let paths = lines.map(|line| (&line.archive_path, line.status == Status::Failed));
        for (path, may_be_gap) in
            paths.chain(collection.homes.iter().map(|it| (&it.archive_path, true)))
        {
            filled.extend(path.match_indices('/').map(|(at, _)| &path[..at]));
            filled.extend((!may_be_gap).then_some(path.as_str()));
        }
        let is_apart =
            |line: &Line| line.status == Status::Failed && filled.contains(&*line.archive_path);
        (0..self.lines.len()).filter(|&index| is_apart(&self.lines[index])).collect()
    }

    /// The paths that the collector met. Their members are taken out of `members`.
    fn tree(&mut self, collection: &Collection, apart: &HashSet<usize>, spool: &Spool) -> Tree {
        let mut tree = Tree::default();
        let roots = collection.roots.iter().map(|root| &root.archive_path);
        for path in roots.chain(collection.homes.iter().map(|home| &home.archive_path)) {
            tree.insert(path.as_bytes(), Content::Folder(Default::default()));
        }
        for (index, line) in self.lines.iter().enumerate() {
            let path = &line.archive_path;
            let absent = |why: &str| Content::File(Source::absent(line.meta(), why.into(), spool));
            let content = match line.status {
                Status::Link => continue,
                // A failed path outside the homes may be a parent folder of one, and must not
                // replace it in the tree.
                _ if line.home.is_none() || apart.contains(&index) => continue,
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

/// For an archive that does not record the user's folder, which the path of `home` can still show.
fn user_folder_around(home: &EvidencePath, owner: &Owner) -> Option<Name> {
    let is_users = |folder: &&EvidencePath| {
        image::user_at(folder)
            .is_some_and(|(user, root)| Some(user) == owner.user && *root == owner.volume.root)
    };
    image::user_folder(&owner.volume, home.ancestors().find(is_users)?)
}

fn gap(line: &Line) -> String {
    let reason = line.reason.as_deref().unwrap_or("no reason recorded");
    match line.status {
        Status::Partial => format!("only its start was collected: {reason}"),
        Status::LeftOut => format!("left out of the archive: {reason}"),
        _ => reason.to_owned(),
    }
}
