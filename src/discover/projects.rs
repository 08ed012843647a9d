//! The projects in which an account's sessions worked.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::candidate::{Basis, Owner};
use super::path::{EvidencePath, Fault};
use super::volume::Volume;
use super::walk::{self, MAX_DEPTH};
use super::{Account, FileStatus, Home, Unread};
use crate::catalog::locations::{self, HomeKind, Parser};
use crate::model::{Agent, Layer, Name};
use crate::parse::files::{Config, Reach};
use crate::source::{Artifact, Kind, Place};

/// The projects of all accounts in a run.
///
/// A project in an account's folder is that account's, whoever worked in it. It is read with that
/// account's own projects, or else after those of all accounts.
#[derive(Default)]
pub struct Projects {
    read: HashSet<(Place, Option<Name>)>,
    /// Each with the account in whose folder it lies, which has no homes here.
    of_others: Vec<(Account, Home)>,
}

/// A folder that may be part of a project.
struct Folder {
    location: EvidencePath,
    is_repository: bool,
}

impl Projects {
    /// The account's own projects around `working_dirs`, and the folders that could not be reached.
    pub fn of(
        &mut self,
        account: &Account,
        working_dirs: &BTreeSet<Name>,
    ) -> (Vec<Home>, Vec<Unread>) {
        let (homes, mut unread) = account.projects(working_dirs);
        let (own, others): (Vec<_>, Vec<_>) =
            homes.into_iter().partition(|it| it.user == account.user);
        self.read.extend(own.iter().map(|home| (home.folder.place().clone(), home.user.clone())));
        self.of_others.extend(others.into_iter().map(|mut home| {
            // It was read with this account's rights, so a failure is this account's.
            unread.extend(home.unread_for(&account.user));
            home.listing.retain(|listed| !matches!(listed.status, FileStatus::Failed(_)));
            let (host, zone, places) =
                (account.host.clone(), account.zone.clone(), account.places.clone());
            (Account { host, user: home.user.clone(), zone, homes: Vec::new(), places }, home)
        }));
        (own, unread)
    }

    /// The projects that only other accounts have led to, as the homes of their own accounts.
    pub fn rest(mut self) -> Vec<Account> {
        let (mut accounts, mut indexes) = (Vec::<Account>::new(), HashMap::default());
        for (account, home) in self.of_others {
            if self.read.insert((home.folder.place().clone(), home.user.clone())) {
                let index = *indexes
                    .entry((account.host.clone(), account.user.clone()))
                    .or_insert(accounts.len());
                accounts.extend((index == accounts.len()).then_some(account));
                accounts[index].homes.push(home);
            }
        }
        accounts
    }
}

impl Home {
    /// Where one of its settings files applies.
    pub fn reach(&self, artifact: &Artifact) -> Reach {
        let layer = match self.kind {
            HomeKind::Project => Layer::Project,
            HomeKind::System => Layer::System,
            // On Windows the administrator's overrides lie in the user's home.
            _ if artifact.relative.eq_ignore_ascii_case("managed_config.toml") => Layer::System,
            _ => Layer::User,
        };
        Reach { layer, project: self.project_path.clone() }
    }
}

impl Account {
    /// Adds the folders that the settings name.
    pub fn with_named_projects(&self, mut working_dirs: BTreeSet<Name>) -> BTreeSet<Name> {
        for parser in [Parser::Config, Parser::DesktopConfig] {
            let configs = self.files(parser).map(|file| Config::read(&file.source, parser));
            working_dirs.extend(configs.flat_map(|config| config.projects()));
        }
        working_dirs
    }

    /// The agent's files in the projects around `working_dirs`, which are paths on the source host.
    pub fn projects(&self, working_dirs: &BTreeSet<Name>) -> (Vec<Home>, Vec<Unread>) {
        let (Some(layout), Some(agent)) = (locations::layout("project"), self.project_agent())
        else {
            return Default::default();
        };
        let (mut homes, mut unread, mut seen) = (Vec::new(), Vec::new(), HashSet::default());
        let worktrees = self.worktrees();
        for owner in self.owners() {
            let volume = &owner.volume;
            let mut known = HashMap::default();
            for working_dir in working_dirs {
                let layers = layers(volume, working_dir, &mut known).unwrap_or_else(|fault| {
                    if seen.insert(fault.location.place().clone()) {
                        unread.push(Unread::of(fault, &owner, agent));
                    }
                    Vec::new()
                });
                for (path, folder) in layers {
                    if !seen.insert(folder.place().clone())
                        || folder.place().ancestors().any(|up| worktrees.contains(&up))
                    {
                        continue;
                    }
                    let reader = self.places.ownership.reader(&owner, folder.place());
                    let candidate = reader.candidate(folder, layout, agent, Basis::Relocation);
                    // Each has a walk of its own, since a file that two link to applies in both.
                    let home = walk::homes([&candidate].into_iter(), &self.places).pop().flatten();
                    homes.extend(home.map(|home| Home { project_path: Some(path.into()), ..home }));
                }
            }
        }
        (homes, unread)
    }

    /// The agent whose project settings apply: the account's only agent, or else unknown, which
    /// means both.
    fn project_agent(&self) -> Option<Agent> {
        let homes = self.homes.iter().filter(|home| !home.layout.companion);
        let homes = homes.filter(|home| matches!(home.kind, HomeKind::Agent | HomeKind::Desktop));
        Agent::common_to(homes.map(|home| home.agent))
    }

    /// The account on each disk that it has a home on.
    fn owners(&self) -> impl Iterator<Item = Owner> {
        let mut seen = HashSet::default();
        let homes = self.homes.iter();
        let homes = homes.filter(move |it| seen.insert((it.volume.root.place(), &it.volume.reach)));
        homes.map(|home| Owner { user: self.user.clone(), ..home.owner() })
    }

    /// The folders in which the agent checks out copies of projects.
    fn worktrees(&self) -> HashSet<Place> {
        let listed = self.homes.iter().flat_map(|home| &home.listing);
        let worktrees = listed.filter(|it| it.entry.is_some_and(|entry| entry.id == "worktrees"));
        worktrees.map(|listed| listed.location.place().clone()).collect()
    }
}

/// Each folder from the repository's root down to `working_dir`. Outside a repository, only
/// `working_dir`. `known` has the paths that have been looked up before.
fn layers<'a>(
    volume: &Volume,
    working_dir: &'a str,
    known: &mut HashMap<&'a str, Option<Folder>>,
) -> Result<Vec<(&'a str, EvidencePath)>, Fault> {
    let mut layers = Vec::new();
    let parents = working_dir.rmatch_indices(['/', '\\']).map(|(at, _)| &working_dir[..at]);
    for path in std::iter::once(working_dir).chain(parents).take(MAX_DEPTH) {
        if !known.contains_key(path) {
            let location = match volume.resolve(path) {
                Err(fault) if fault.is_dangling => None,
                found => found?.filter(|location| location.kind() == Kind::Folder),
            };
            let folder = location.map(|location| Folder {
                is_repository: is_repository(volume, &location),
                location,
            });
            known.insert(path, folder);
        }
        let Some(folder) = &known[path] else { continue };
        layers.insert(0, (path, folder.location.clone()));
        if folder.is_repository {
            return Ok(layers);
        }
    }
    layers.retain(|(path, _)| *path == working_dir);
    Ok(layers)
}

/// In a worktree or submodule, `.git` is a file.
pub fn is_repository(volume: &Volume, folder: &EvidencePath) -> bool {
    let is_file =
        |path| volume.at(folder, path).is_ok_and(|at| at.is_some_and(|at| at.kind() == Kind::File));
    is_file(".git/HEAD") || is_file(".git")
}
