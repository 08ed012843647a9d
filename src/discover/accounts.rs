//! From what a search turned up to the accounts that are read.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::seed::{Basis, Findings, Owner, Seed};
use super::spot::Fault;
use super::walk::{self, Walker};
use super::{Account, AgentChoice, Evidence, Home, Unread};
use crate::catalog::locations::{self, HomeKind};
use crate::model::{Agent, Name, SourceFile};
use crate::source::Place;

/// How much of a companion's file is searched for its telltale.
const TELLTALE_BYTES: u64 = 32 << 20;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Identity {
    host: Option<Name>,
    user: Option<Name>,
    /// Tells apart two users of one name on disks that have none.
    root: Option<Place>,
    is_system: bool,
}

pub fn gather(findings: Findings, choice: AgentChoice) -> Evidence {
    let Findings { seeds, faults, searched, mut remarks, variables } = findings;
    let seeds = merge(seeds);
    let whole = seeds.iter().filter(|(_, seed)| seed.parts.is_none());
    let claimed: HashSet<_> = whole.map(|(_, seed)| seed.folder.place().clone()).collect();
    let mut unread: Vec<_> = faults
        .into_iter()
        .map(|(fault, owner)| Unread::of(fault, &owner, Agent::Unknown))
        .collect();
    let seeds = select(seeds, choice, &mut remarks);

    let mut walker = Walker::new(&claimed);
    let mut homes = Vec::new();
    for (found, seed) in &seeds {
        let home = walker.home(seed);
        if is_evidence(&home, seed, &seeds) {
            unread.extend(walk::unread(&home, seed));
            homes.push((*found, Identity::of(seed), home));
        }
    }
    let mut reported = HashSet::new();
    unread.retain(|unread| reported.insert((unread.file.path.clone(), unread.cause.clone())));
    unread.sort_by(|a, b| a.file.path.cmp(&b.file.path));
    let mut accounts = group(homes, claimed.into());
    super::copies::join(&mut accounts, &mut remarks);
    Evidence { accounts, passed_over: Vec::new(), unread, searched, remarks, variables }
}

/// One seed for each folder and layout, the best founded first, each with its turn in the search.
fn merge(seeds: Vec<Seed>) -> Vec<(usize, Seed)> {
    let mut seeds: Vec<_> = seeds.into_iter().enumerate().collect();
    seeds.sort_by_key(|(_, seed)| (seed.basis, seed.owner.user.is_none(), seed.parts.is_some()));
    let mut merged: Vec<(usize, Seed)> = Vec::new();
    let mut indexes = HashMap::new();
    for (found, seed) in seeds {
        let key = (seed.folder.place().clone(), &seed.layout.id, seed.basis == Basis::Loose);
        match indexes.entry(key) {
            Entry::Vacant(index) => {
                index.insert(merged.len());
                merged.push((found, seed));
            }
            Entry::Occupied(index) => {
                let kept = &mut merged[*index.get()].1;
                kept.named |= seed.named;
                kept.passed_over = kept.passed_over.take().filter(|_| seed.passed_over.is_some());
                match (&mut kept.parts, seed.parts) {
                    (Some(parts), Some(more)) => parts.extend(more),
                    (parts, _) => *parts = None,
                }
            }
        }
    }
    merged
}

fn select(
    seeds: Vec<(usize, Seed)>,
    choice: AgentChoice,
    remarks: &mut Vec<String>,
) -> Vec<(usize, Seed)> {
    let mut left_out = HashSet::new();
    let mut selected = Vec::new();
    for (found, mut seed) in seeds {
        if let Some(why) = seed.passed_over.clone().or_else(|| objection(&seed, choice)) {
            if !seed.layout.companion {
                remarks.push(format!("{} was not read: {why}", seed.folder.shown()));
            }
            if seed.basis != Basis::Loose {
                left_out.insert(seed.folder.place().clone());
            }
            continue;
        }
        if let (Basis::Loose, false, Some(parts)) = (seed.basis, seed.named, &mut seed.parts) {
            parts.retain(|part| !part.spot.ancestors().any(|up| left_out.contains(up.place())));
        }
        selected.push((found, seed));
    }
    selected
}

fn objection(seed: &Seed, choice: AgentChoice) -> Option<String> {
    let is_shared = seed.layout.kind == HomeKind::System
        || (seed.layout.companion && seed.agent == Agent::Unknown);
    match (choice, seed.agent) {
        _ if seed.named || is_shared => None,
        (AgentChoice::All, _) | (AgentChoice::Codex, Agent::Codex) => None,
        (AgentChoice::OpenInterpreter, Agent::Codex) => {
            Some("it is Codex's; add --agent all or --agent codex-cli".into())
        }
        (AgentChoice::OpenInterpreter, _) => None,
        (AgentChoice::Codex, _) => Some("it is not known to be Codex's; use --agent all".into()),
    }
}

fn is_evidence(home: &Home, seed: &Seed, seeds: &[(usize, Seed)]) -> bool {
    if home.listing.is_empty() {
        // Even an empty home shows that the agent was there.
        return seed.layout.is_whole() && seed.parts.is_none();
    }
    let accompanies = |(_, other): &(usize, Seed)| {
        !other.layout.companion
            && other.layout.kind == seed.layout.kind
            && Identity::of(other) == Identity::of(seed)
    };
    let tells = |text: &String| {
        let mut heads = home.files.iter().filter_map(|file| file.source.head(TELLTALE_BYTES).ok());
        heads.any(|head| memchr::memmem::find(&head, text.as_bytes()).is_some())
    };
    !seed.layout.companion
        || seed.named
        || seed.basis == Basis::Manifest
        || seeds.iter().any(accompanies)
        || seed.layout.telltale.as_ref().is_some_and(tells)
}

/// Accounts come in the order in which they were found, their homes in that of the catalog.
fn group(mut homes: Vec<(usize, Identity, Home)>, claimed: Arc<HashSet<Place>>) -> Vec<Account> {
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
                claimed: claimed.clone(),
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
    fn of(seed: &Seed) -> Self {
        let Owner { volume, user, .. } = &seed.owner;
        let is_ambiguous = volume.host.is_none() && user.is_some();
        Self {
            host: volume.host.clone(),
            user: user.clone(),
            root: is_ambiguous
                .then(|| volume.machine.as_ref().unwrap_or(volume.root.place()).clone()),
            is_system: seed.layout.kind == HomeKind::System,
        }
    }
}

impl Unread {
    pub(super) fn of(fault: Fault, owner: &Owner, agent: Agent) -> Self {
        let (host, user) = (owner.volume.host.clone(), owner.user.clone());
        let file = Arc::new(SourceFile { path: fault.spot.shown(), host, user, agent });
        Self { file, cause: fault.cause, spot: fault.spot, volume: owner.volume.clone() }
    }
}
