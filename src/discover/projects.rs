//! The projects in which an account's sessions worked.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::candidate::{Basis, Owner};
use super::path::{EvidencePath, Fault};
use super::volume::Volume;
use super::walk::{self, Walker};
use super::{Account, Home, Unread};
use crate::catalog::locations::{self, HomeKind, Parser};
use crate::model::Layer;
use crate::model::{Agent, Name};
use crate::parse::files::{Config, Reach};
use crate::source::Artifact;
use crate::source::{Kind, Place};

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
        let (mut homes, mut unread) = (Vec::new(), Vec::new());
        let (Some(layout), Some(agent)) = (locations::layout("project"), self.project_agent())
        else {
            return (homes, unread);
        };
        let mut walker = Walker::new(&self.claimed);
        let mut seen = HashSet::new();
        for volume in self.volumes() {
            let owner = Owner { volume: volume.clone(), user: self.user.clone(), folder: None };
            let scratch = self.scratch_folders(volume);
            for path in working_dirs {
                let layers = layers(volume, path).unwrap_or_else(|fault| {
                    if seen.insert(fault.location.place().clone()) {
                        unread.push(Unread::of(fault, &owner, agent));
                    }
                    Vec::new()
                });
                for (path, folder) in layers {
                    let is_scratch = folder.ancestors().any(|up| scratch.contains(up.place()));
                    if is_scratch || !seen.insert(folder.place().clone()) {
                        continue;
                    }
                    let candidate = owner.candidate(folder, layout, agent, Basis::Place);
                    let home = Home { project_path: Some(path.into()), ..walker.home(&candidate) };
                    unread.extend(walk::unread(&home, &candidate));
                    homes.extend((!home.listing.is_empty()).then_some(home));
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
        homes.map(|home| home.agent).reduce(|a, b| if a == b { a } else { Agent::Unknown })
    }

    fn volumes(&self) -> impl Iterator<Item = &Arc<Volume>> {
        let mut seen = HashSet::new();
        let volumes = self.homes.iter().map(|home| &home.volume);
        volumes.filter(move |volume| seen.insert((volume.root.place(), &volume.reach)))
    }

    /// The homes, which contain the worktrees, and any other folder that is configured for
    /// worktrees.
    fn scratch_folders(&self, volume: &Volume) -> HashSet<Place> {
        let moved = self.files(Parser::Config).filter_map(|file| {
            let config = Config::read(&file.source, Parser::Config);
            volume.resolve(config.text("desktop.git-worktree-root")?).ok()?
        });
        let homes = self.homes.iter().filter(|home| self.claimed.contains(home.folder.place()));
        let worktrees = homes.filter_map(|home| home.folder.child("worktrees").ok()?);
        moved.chain(worktrees).map(|folder| folder.place().clone()).collect()
    }
}

/// Each folder from the repository's root down to `working_dir`. Outside a repository, only
/// `working_dir`.
fn layers<'a>(
    volume: &Volume,
    working_dir: &'a str,
) -> Result<Vec<(&'a str, EvidencePath)>, Fault> {
    let mut layers = Vec::new();
    let parents = working_dir.rmatch_indices(['/', '\\']).map(|(at, _)| &working_dir[..at]);
    for path in std::iter::once(working_dir).chain(parents) {
        let Some(folder) = volume.resolve(path)?.filter(|location| location.kind() == Kind::Folder)
        else {
            continue;
        };
        let is_root = is_repository(volume, &folder);
        layers.insert(0, (path, folder));
        if is_root {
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
