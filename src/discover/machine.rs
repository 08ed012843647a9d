//! The homes on this machine, when there is no INPUT.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::candidate::{Basis, Owner, SearchResult};
use super::image::{self, Login};
use super::path::EvidencePath;
use super::volume::{Reach, Volume};
use super::{AgentChoice, Request, relocation};
use crate::catalog::locations::{self, Os, USERS};
use crate::model::{Agent, Name, Zone};
use crate::source::{Kind, os, printable};

const THIS_OS: Os = if cfg!(windows) {
    Os::Windows
} else if cfg!(target_os = "macos") {
    Os::Macos
} else {
    Os::Linux
};
const HOME_VARIABLES: [(&str, Agent); 2] =
    [("INTERPRETER_HOME", Agent::OpenInterpreter), ("CODEX_HOME", Agent::Codex)];

pub fn look(request: &Request, findings: &mut SearchResult) -> anyhow::Result<()> {
    let root =
        EvidencePath::on_disk(&os::system_root()).context("cannot read this machine's root")?;
    let mut volume = Volume {
        collected: None,
        times: None,
        reach: reach_of(&root),
        root,
        host: request.host_label.clone().or_else(|| os::host_name().map(Name::from)),
        zone: request.zone.clone(),
        machine: None,
    };
    volume.zone = volume.zone.clone().or_else(|| zone(&volume));
    let logins = image::logins(&volume);
    let all_users =
        request.all_users || (os::is_superuser() && variable("INTERPRETER_HOME").is_none());

    let me = me(&volume, &logins);
    default_homes(&me, findings);
    for (name, agent) in HOME_VARIABLES {
        let is_wanted = match request.agent {
            AgentChoice::All => true,
            choice => (choice == AgentChoice::Codex) == (agent == Agent::Codex),
        };
        match named_home(name, agent, &me, all_users, findings) {
            Err(error) if is_wanted => return Err(error),
            _ => {}
        }
    }
    for name in relocation::variables() {
        if let Some(value) =
            variable(name).filter(|_| HOME_VARIABLES.iter().all(|home| home.0 != name))
        {
            let value = std::path::absolute(&value).unwrap_or(value);
            relocation::follow_variable(
                name,
                &printable(value.as_os_str()),
                "environment",
                &me,
                findings,
            );
        }
    }
    if all_users {
        findings.searched.push("the same places for every other account".into());
        relocation::follow_startup_files(&me, findings);
        for user in others(&volume, &logins, &me) {
            probe(&user, findings);
            relocation::follow_startup_files(&user, findings);
        }
    }
    system(volume, findings);
    Ok(())
}

fn default_homes(me: &Owner, findings: &mut SearchResult) {
    let Some(folder) = &me.folder else { return };
    for (layout, place) in locations::locations().filter(|(_, place)| place.is_per_user()) {
        if !layout.companion && is_usual_here(&place.os) {
            findings.searched.push(spelled(folder, &place.path.text[2..]));
        }
    }
    probe(me, findings);
}

fn probe(user: &Owner, findings: &mut SearchResult) {
    let Some(folder) = &user.folder else { return };
    for place in locations::locations().filter(|(_, place)| place.is_per_user()) {
        let candidates = findings.probe(folder, place, user);
        findings.candidates.extend(candidates);
    }
}

/// The home that the variable `name` names, which takes the place of the default one.
fn named_home(
    name: &str,
    agent: Agent,
    me: &Owner,
    all_users: bool,
    findings: &mut SearchResult,
) -> anyhow::Result<()> {
    let (Some(path), Some(layout)) = (variable(name), locations::layout("agent")) else {
        return Ok(());
    };
    let value = printable(path.as_os_str()).into_owned();
    let folder =
        EvidencePath::on_disk(&path).with_context(|| format!("{name} is set to {value}"))?;
    ensure!(folder.kind() == Kind::Folder, "{name} is set to {value}, which is not a directory");
    for candidate in &mut findings.candidates {
        let is_default =
            candidate.layout.id == layout.id && candidate.folder.parent() == me.folder.as_ref();
        if is_default && candidate.agent == agent && !all_users {
            candidate.passed_over =
                Some(format!("{name} is set; give it as an INPUT, or unset {name}"));
        }
    }
    findings.searched.insert(0, value.clone());
    findings.variables.entry("environment".into()).or_default().insert(name.into(), value);
    let volume = Volume { reach: reach_of(&folder), ..Volume::clone(&me.volume) }.into();
    let candidate = Owner { volume, ..me.clone() }.candidate(folder, layout, agent, Basis::Place);
    // Open Interpreter's candidates come first, so `CODEX_HOME` cannot claim one of its homes.
    findings
        .candidates
        .insert(if agent == Agent::Codex { findings.candidates.len() } else { 0 }, candidate);
    Ok(())
}

fn system(volume: Volume, findings: &mut SearchResult) {
    let root = volume.root.clone();
    let owner = Owner { volume: volume.into(), user: None, folder: None };
    for (layout, place) in locations::locations().filter(|(_, place)| !place.is_per_user()) {
        if is_usual_here(&place.os) {
            findings.searched.push(spelled(&root, &place.path.text[1..]));
            let candidates = findings.probe(&root, (layout, place), &owner);
            findings.candidates.extend(candidates);
        }
    }
}

fn me(volume: &Volume, logins: &[Login]) -> Owner {
    let Some(folder) = dirs::home_dir().and_then(|path| EvidencePath::on_disk(&path).ok()) else {
        return Owner { volume: volume.clone().into(), user: None, folder: None };
    };
    let uid = folder.place().owner();
    let by_folder = logins.iter().find(|login| login.folder == *folder.shown());
    let by_owner = || logins.iter().find(|login| Some(&login.uid) == uid.as_ref());
    let name = by_folder.map(|login| login.name.clone());
    let name = name
        .or_else(|| Some(image::user_at(&folder)?.0))
        .or_else(|| Some(by_owner()?.name.clone()));
    user(volume, name.unwrap_or_else(|| folder.name().into()), folder)
}

/// The other accounts: those that the system lists, and those known only from a user's folder.
fn others(volume: &Volume, logins: &[Login], me: &Owner) -> Vec<Owner> {
    let at = |path: &Path| {
        EvidencePath::on_disk(path).ok().filter(|location| location.kind() == Kind::Folder)
    };
    let listed =
        logins.iter().filter_map(|login| Some((login.name.clone(), at(login.folder.as_ref())?)));
    let usual = USERS.folders.iter().filter(|known| known.os.contains(&THIS_OS));
    let usual = usual.flat_map(|known| volume.find(&volume.root, &known.path.parts));
    let usual = usual.filter_map(|found| {
        at(found.unwrap_or_else(|fault| fault.location).shown().as_ref().as_ref())
    });
    let usual = usual.filter_map(|folder| Some((image::user_at(&folder)?.0, folder)));
    let profiles = os::profiles().into_iter().filter_map(|path| at(&path));
    let mut users: Vec<Owner> = Vec::new();
    for (name, folder) in listed.chain(usual).chain(profiles.map(|it| (it.name().into(), it))) {
        if !users.iter().chain([me]).any(|known| known.folder.as_ref() == Some(&folder)) {
            users.push(user(volume, name, folder));
        }
    }
    users
}

fn user(volume: &Volume, name: Name, folder: EvidencePath) -> Owner {
    let volume = Volume { reach: reach_of(&folder), ..volume.clone() }.into();
    Owner { volume, user: Some(name), folder: Some(folder) }
}

fn reach_of(folder: &EvidencePath) -> Reach {
    Reach::Owner(folder.place().owner())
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
