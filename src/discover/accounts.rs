//! From what a search turned up to the accounts that are read.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::candidate::{Basis, Candidate, Owner, SearchResult};
use super::choice::{self, Places};
use super::path::Fault;
use super::walk;
use super::{Account, AgentChoice, Evidence, Home, Unread};
use crate::catalog::locations::{self, HomeKind};
use crate::model::{Agent, Name};
use crate::source::Place;

/// How much of each file in a companion folder is searched for the layout's `telltale`.
const TELLTALE_BYTES: u64 = 32 << 20;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Identity {
    host: Option<Name>,
    user: Option<Name>,
    /// The disk's root. It tells apart two users of the same name on disks that have no host name.
    root: Option<Place>,
    is_system: bool,
}

pub fn gather(mut results: SearchResult, agent: AgentChoice) -> Evidence {
    let (candidates, places) = choice::choose(&mut results, agent);
    let SearchResult { faults, searched, volumes, mut remarks, variables, .. } = results;
    let mut unread: Vec<_> = faults
        .into_iter()
        .map(|(fault, owner)| Unread::of(fault, &owner, Agent::Unknown))
        .collect();
    let main_homes = candidates.iter().map(|(_, it)| it).filter(|it| !it.layout.companion);
    let accompanied: HashSet<_> = main_homes.map(|it| (it.layout.kind, Identity::of(it))).collect();

    let walked = walk::homes(candidates.iter().map(|(_, candidate)| candidate), &places);
    let mut homes = Vec::new();
    for ((found, candidate), home) in candidates.iter().zip(walked) {
        let identity = Identity::of(candidate);
        let is_accompanied = accompanied.contains(&(candidate.layout.kind, identity.clone()));
        if let Some(home) = home.filter(|home| is_accompanied || stands_alone(home, candidate)) {
            unread.extend(home.unread());
            homes.push((*found, identity, home));
        }
    }
    let mut reported = HashSet::new();
    unread.retain(|it| {
        reported.insert((it.file.path.clone(), it.file.user.clone(), it.cause.clone()))
    });
    unread.sort_by(|a, b| a.file.path.cmp(&b.file.path));
    let mut accounts = group(homes, &places.into());
    super::copies::join(&mut accounts, &mut remarks);
    let mut said = HashSet::new();
    remarks.retain(|remark| said.insert(remark.clone()));
    Evidence {
        hosts: super::hosts::gather(&volumes, &accounts, agent),
        accounts,
        passed_over: Vec::new(),
        users: Vec::new(),
        unread,
        raw: None,
        searched,
        remarks,
        variables,
    }
}

/// Whether a companion folder is evidence although its user has no other folder of the agent.
fn stands_alone(home: &Home, candidate: &Candidate) -> bool {
    let tells = |text: &String| {
        let mut heads = home.files.iter().filter_map(|file| file.source.head(TELLTALE_BYTES).ok());
        heads.any(|head| memchr::memmem::find(&head, text.as_bytes()).is_some())
    };
    candidate.named
        || candidate.basis == Basis::Manifest
        || candidate.layout.telltale.as_ref().is_some_and(tells)
}

/// Accounts come in the order in which they were found, their homes in that of the catalog.
fn group(mut homes: Vec<(usize, Identity, Home)>, places: &Arc<Places>) -> Vec<Account> {
    homes.sort_by_key(|(found, ..)| *found);
    let mut accounts = Vec::new();
    let mut indexes = HashMap::new();
    for (_, identity, home) in homes {
        let Identity { host, user, .. } = identity.clone();
        let index = *indexes.entry(identity).or_insert_with(|| {
            accounts.push(Account {
                host,
                user,
                zone: None,
                homes: Vec::new(),
                places: places.clone(),
            });
            accounts.len() - 1
        });
        let account = &mut accounts[index];
        account.zone = account.zone.take().or_else(|| home.volume.zone.clone());
        account.homes.push(home);
    }
    let rank =
        |home: &Home| locations::layouts().iter().position(|known| known.id == home.layout.id);
    accounts.iter_mut().for_each(|account| account.homes.sort_by_key(rank));
    accounts
}

impl Identity {
    fn of(candidate: &Candidate) -> Self {
        let Owner { volume, user, .. } = &candidate.owner;
        let is_ambiguous = volume.host.is_none() && user.is_some();
        Self {
            host: volume.host.clone(),
            user: user.clone(),
            root: is_ambiguous
                .then(|| volume.machine.as_ref().unwrap_or(volume.root.place()).clone()),
            is_system: candidate.layout.kind == HomeKind::System,
        }
    }
}

impl Unread {
    pub(super) fn of(fault: Fault, owner: &Owner, agent: Agent) -> Self {
        let file = owner.source_file(&fault.location, agent);
        Self { file, cause: fault.cause, location: fault.location, volume: owner.volume.clone() }
    }
}
