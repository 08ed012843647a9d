//! The homes on this machine, when there is no INPUT.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, ensure};
use foldhash::HashSet;

use super::candidate::{Basis, Candidate, Owner, SearchResult};
use super::hosts::Searched;
use super::image;
use super::path::{EvidencePath, Fault};
use super::relocation::{self, Relocations};
use super::volume::{Reach, Volume};
use super::{AgentChoice, Request};
use crate::catalog::locations::{self, Os, USERS};
use crate::model::{Agent, Name, Zone};
use crate::source::{Kind, Rights, os, printable};

const THIS_OS: Os = if cfg!(windows) {
    Os::Windows
} else if cfg!(target_os = "macos") {
    Os::Macos
} else {
    Os::Linux
};
const HOME_VARIABLES: [(&str, Agent); 2] =
    [("INTERPRETER_HOME", Agent::OpenInterpreter), ("CODEX_HOME", Agent::Codex)];

/// An account of this machine.
struct User {
    name: Name,
    folder: EvidencePath,
    id: Option<String>,
    groups: Vec<u32>,
    /// False for a service, of whose folder only the homes are its own.
    has_folder: bool,
}

pub fn look(request: &Request, results: &mut SearchResult) -> anyhow::Result<()> {
    let root =
        EvidencePath::on_disk(&os::system_root()).context("cannot read this machine's root")?;
    let mut volume = Volume {
        collected: None,
        custody: None,
        is_collection: false,
        times: None,
        reach: Reach::Live(None),
        root,
        host: request.host_label.clone().or_else(|| os::host_name().map(Name::from)),
        zone: request.zone.clone(),
        machine: None,
    };
    volume.zone = volume.zone.clone().or_else(|| zone(&volume));
    let all_users =
        request.all_users || (os::is_superuser() && variable("INTERPRETER_HOME").is_none());
    results.volumes.push(Searched::new(volume.clone().into(), !all_users));

    let (users, unreachable) = users(&volume);
    for user in users.iter().filter(|user| user.has_folder) {
        results.ownership.add(&user.owner(&volume), user.id.as_deref());
    }
    let me = me(&volume, &users);
    if me
        .folder
        .as_ref()
        .is_some_and(|own| *own != volume.root && users.iter().all(|it| it.folder != *own))
    {
        results.ownership.add(&me, None);
    }
    let my_homes = default_homes(&me, results);
    for (name, agent) in HOME_VARIABLES {
        let is_wanted = match request.agent {
            AgentChoice::All => true,
            choice => (choice == AgentChoice::Codex) == (agent == Agent::Codex),
        };
        match named_home(name, agent, &me, all_users, results) {
            Err(error) if is_wanted => return Err(error),
            _ => {}
        }
    }
    let mut relocations = Relocations::new(&me, &my_homes, results);
    for name in relocation::variables() {
        if let Some(value) =
            variable(name).filter(|_| HOME_VARIABLES.iter().all(|home| home.0 != name))
        {
            let value = std::path::absolute(&value).unwrap_or(value);
            relocations.follow_variable(name, &printable(value.as_os_str()), None);
        }
    }
    if all_users {
        results.searched.push("the same places for every other account".into());
        relocation::follow_startup_files(&me, &my_homes, results);
        for user in users.iter().filter(|user| Some(&user.folder) != me.folder.as_ref()) {
            let owner = user.owner(&volume);
            // Many services have a folder that is not meant for them to use, such as `/proc`.
            if !user.has_folder && !owner.volume.may_search(&user.folder) {
                continue;
            }
            let homes = probe(&owner, results);
            relocation::follow_startup_files(&owner, &homes, results);
        }
        for (fault, user) in unreachable {
            results.fault(fault, &Owner { user, ..Owner::nobody(volume.clone()) });
        }
    }
    system(volume, results);
    Ok(())
}

fn default_homes(me: &Owner, results: &mut SearchResult) -> Vec<Candidate> {
    let Some(folder) = &me.folder else { return Vec::new() };
    for (layout, place) in locations::locations().filter(|(_, place)| place.is_per_user()) {
        if !layout.companion && is_usual_here(&place.os) {
            results.searched.push(spelled(folder, &place.path.text[2..]));
        }
    }
    probe(me, results)
}

/// Adds the homes at a user's default places, and returns them too.
fn probe(user: &Owner, results: &mut SearchResult) -> Vec<Candidate> {
    let Some(folder) = &user.folder else { return Vec::new() };
    let places = locations::locations().filter(|(_, place)| place.is_per_user());
    let homes: Vec<_> = places.flat_map(|place| results.probe(folder, place, user)).collect();
    results.candidates.extend(homes.iter().cloned());
    homes
}

/// The home that the variable `name` names, which takes the place of the default one.
fn named_home(
    name: &str,
    agent: Agent,
    me: &Owner,
    all_users: bool,
    results: &mut SearchResult,
) -> anyhow::Result<()> {
    let (Some(path), Some(layout)) = (variable(name), locations::layout("agent")) else {
        return Ok(());
    };
    let value = printable(path.as_os_str()).into_owned();
    let folder =
        me.volume.root.other_on_disk(&path).with_context(|| format!("{name} is set to {value}"))?;
    ensure!(folder.kind() == Kind::Folder, "{name} is set to {value}, which is not a directory");
    for candidate in &mut results.candidates {
        let is_default =
            candidate.layout.id == layout.id && candidate.folder.parent() == me.folder.as_ref();
        if is_default && candidate.agent == agent && !all_users {
            candidate.passed_over =
                Some(format!("{name} is set; give it as an INPUT, or unset {name}"));
        }
    }
    results.searched.insert(0, value.clone());
    results.variables.entry("environment".into()).or_default().insert(name.into(), value);
    // Whoever owns the folder can have put links in it.
    let owner = match results.ownership.holder(folder.place()) {
        Some(holder) if holder.user != me.user => holder.clone(),
        _ if cfg!(windows) => me.clone(),
        _ => Owner {
            volume: User::of_folder(folder.name().into(), folder.clone()).owner(&me.volume).volume,
            ..me.clone()
        },
    };
    let candidate = owner.candidate(folder, layout, agent, Basis::Place);
    // Open Interpreter's candidates come first, so `CODEX_HOME` cannot claim one of its homes.
    results
        .candidates
        .insert(if agent == Agent::Codex { results.candidates.len() } else { 0 }, candidate);
    Ok(())
}

fn system(volume: Volume, results: &mut SearchResult) {
    let root = volume.root.clone();
    let owner = Owner::nobody(volume);
    for (layout, place) in locations::locations().filter(|(_, place)| !place.is_per_user()) {
        if is_usual_here(&place.os) {
            results.searched.push(spelled(&root, &place.path.text[1..]));
            let candidates = results.probe(&root, (layout, place), &owner);
            results.candidates.extend(candidates);
        }
    }
}

fn me(volume: &Volume, users: &[User]) -> Owner {
    let Some(folder) = dirs::home_dir().and_then(|path| volume.root.other_on_disk(&path).ok())
    else {
        return Owner::nobody(volume.clone());
    };
    let mut owner = match users.iter().find(|user| user.folder == folder) {
        Some(user) => Owner { folder: Some(folder), ..user.owner(volume) },
        None => {
            let id = folder.place().owner();
            let by_id = || Some(users.iter().find(|user| user.id == id)?.name.clone());
            let name = image::user_at(&folder).map(|(name, _)| name).or_else(by_id);
            User::of_folder(name.unwrap_or_else(|| folder.name().into()), folder).owner(volume)
        }
    };
    // On Windows the folder is always that of the account that we run as.
    if cfg!(windows) {
        owner.volume = volume.clone().into();
    }
    owner
}

/// The accounts that the system lists and those known only from a user's folder, and the users'
/// folders that cannot be reached.
fn users(volume: &Volume) -> (Vec<User>, Vec<(Fault, Option<Name>)>) {
    let (mut users, mut unreachable, mut groups) =
        (Vec::new(), Vec::new(), image::memberships(volume));
    let at = |path: &str| volume.resolve(path).ok()?.filter(|it| it.kind() == Kind::Folder);
    for login in image::logins(volume) {
        let Some(folder) = at(&login.folder) else { continue };
        let groups = groups.remove(&*login.name).into_iter().flatten().chain(login.gid).collect();
        let has_folder = login.can_log_in || image::user_at(&folder).is_some();
        users.push(User { name: login.name, folder, id: Some(login.uid), groups, has_folder });
    }
    for (id, path) in os::profiles() {
        let Some(folder) = at(&printable(path.as_os_str())) else { continue };
        let name = image::user_at(&folder).map_or_else(|| folder.name().into(), |(name, _)| name);
        users.push(User { id: Some(id), ..User::of_folder(name, folder) });
    }
    let usual = USERS.folders.iter().filter(|known| known.os.contains(&THIS_OS));
    for found in usual.flat_map(|known| volume.find(&volume.root, &known.path.parts)) {
        let location = found.as_ref().unwrap_or_else(|fault| &fault.location);
        match (image::user_at(location).map(|(name, _)| name), found) {
            (Some(name), Ok(folder)) if folder.kind() == Kind::Folder => {
                let mut user = User::of_folder(name, folder);
                // Root owns folders such as `/Users/Shared`, in which any account can write.
                if user.id.as_deref() == Some(os::SUPERUSER)
                    && !matches!(&*user.name, "root" | "SYSTEM")
                {
                    (user.id, user.groups) = Default::default();
                }
                users.push(user);
            }
            (name @ Some(_), Err(fault)) => unreachable.push((fault, name)),
            _ => {}
        }
    }
    let mut seen = HashSet::default();
    users.retain(|user| seen.insert(user.folder.place().clone()));
    (users, unreachable)
}

impl User {
    /// For an account that the system does not list, such as one from a directory service.
    fn of_folder(name: Name, folder: EvidencePath) -> Self {
        let groups = folder.place().meta().ok().and_then(|meta| meta.gid).into_iter().collect();
        Self { name, id: folder.place().owner(), groups, folder, has_folder: true }
    }

    fn owner(&self, volume: &Volume) -> Owner {
        let rights = (!self.id.as_deref().is_some_and(os::has_our_rights)).then(|| Rights {
            id: self.id.clone().unwrap_or_default(),
            groups: self.groups.clone(),
            folder: self.folder.place().on_disk().filter(|_| self.has_folder).map(PathBuf::from),
        });
        let user_folder = image::user_folder(volume, &self.folder);
        let volume = Volume { reach: Reach::Live(rights.map(Arc::new)), ..volume.clone() }.into();
        Owner {
            volume,
            user: Some(self.name.clone()),
            user_folder,
            folder: Some(self.folder.clone()),
        }
    }
}

fn zone(volume: &Volume) -> Option<Zone> {
    let names = env::var("TZ").ok().into_iter().chain(iana_time_zone::get_timezone().ok());
    let mut zones = names.filter_map(|name| Zone::named(name.trim_start_matches(':')));
    zones.next().or_else(|| image::zone(volume))
}

/// Empty means unset, as it does to the agent.
fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn is_usual_here(systems: &[Os]) -> bool {
    systems.is_empty() || systems.contains(&THIS_OS)
}

fn spelled(folder: &EvidencePath, below: &str) -> String {
    let path = below.split('/').fold(PathBuf::from(&*folder.shown()), |path, name| path.join(name));
    path.display().to_string()
}
