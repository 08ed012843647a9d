//! From what a search turned up to the accounts that are read.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::candidate::{Basis, Candidate, Owner, SearchResult};
use super::path::Fault;
use super::walk::{self, Walker};
use super::{Account, AgentChoice, Evidence, Home, Unread};
use crate::catalog::locations::{self, HomeKind};
use crate::model::{Agent, Name, SourceFile};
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

pub fn gather(findings: SearchResult, choice: AgentChoice) -> Evidence {
    let SearchResult { candidates, faults, searched, mut remarks, variables } = findings;
    let candidates = merge(candidates);
    let whole = candidates.iter().filter(|(_, candidate)| candidate.parts.is_none());
    let claimed: HashSet<_> =
        whole.map(|(_, candidate)| candidate.folder.place().clone()).collect();
    let mut unread: Vec<_> = faults
        .into_iter()
        .map(|(fault, owner)| Unread::of(fault, &owner, Agent::Unknown))
        .collect();
    let candidates = select(candidates, choice, &mut remarks);

    let mut walker = Walker::new(&claimed);
    let mut homes = Vec::new();
    for (found, candidate) in &candidates {
        let home = walker.home(candidate);
        if is_evidence(&home, candidate, &candidates) {
            unread.extend(walk::unread(&home, candidate));
            homes.push((*found, Identity::of(candidate), home));
        }
    }
    let mut reported = HashSet::new();
    unread.retain(|unread| reported.insert((unread.file.path.clone(), unread.cause.clone())));
    unread.sort_by(|a, b| a.file.path.cmp(&b.file.path));
    let mut accounts = group(homes, claimed.into());
    super::copies::join(&mut accounts, &mut remarks);
    Evidence { accounts, passed_over: Vec::new(), unread, searched, remarks, variables }
}

/// Merges the candidates that have the same folder and layout. They are sorted by [`Basis`], and
/// each comes with the position at which the search found it.
fn merge(candidates: Vec<Candidate>) -> Vec<(usize, Candidate)> {
    let mut candidates: Vec<_> = candidates.into_iter().enumerate().collect();
    candidates.sort_by_key(|(_, candidate)| {
        (candidate.basis, candidate.owner.user.is_none(), candidate.parts.is_some())
    });
    let mut merged: Vec<(usize, Candidate)> = Vec::new();
    let mut indexes = HashMap::new();
    for (found, candidate) in candidates {
        let key = (
            candidate.folder.place().clone(),
            &candidate.layout.id,
            candidate.basis == Basis::Loose,
        );
        match indexes.entry(key) {
            Entry::Vacant(index) => {
                index.insert(merged.len());
                merged.push((found, candidate));
            }
            Entry::Occupied(index) => {
                let kept = &mut merged[*index.get()].1;
                kept.named |= candidate.named;
                kept.passed_over =
                    kept.passed_over.take().filter(|_| candidate.passed_over.is_some());
                match (&mut kept.parts, candidate.parts) {
                    (Some(parts), Some(more)) => parts.extend(more),
                    (parts, _) => *parts = None,
                }
            }
        }
    }
    merged
}

fn select(
    candidates: Vec<(usize, Candidate)>,
    choice: AgentChoice,
    remarks: &mut Vec<String>,
) -> Vec<(usize, Candidate)> {
    let mut left_out = HashSet::new();
    let mut selected = Vec::new();
    for (found, mut candidate) in candidates {
        if let Some(why) = candidate.passed_over.clone().or_else(|| objection(&candidate, choice)) {
            if !candidate.layout.companion {
                remarks.push(format!("{} was not read: {why}", candidate.folder.shown()));
            }
            if candidate.basis != Basis::Loose {
                left_out.insert(candidate.folder.place().clone());
            }
            continue;
        }
        if let (Basis::Loose, false, Some(parts)) =
            (candidate.basis, candidate.named, &mut candidate.parts)
        {
            parts.retain(|part| !part.location.ancestors().any(|up| left_out.contains(up.place())));
        }
        selected.push((found, candidate));
    }
    selected
}

fn objection(candidate: &Candidate, choice: AgentChoice) -> Option<String> {
    let is_shared = candidate.layout.kind == HomeKind::System
        || (candidate.layout.companion && candidate.agent == Agent::Unknown);
    match (choice, candidate.agent) {
        _ if candidate.named || is_shared => None,
        (AgentChoice::All, _) | (AgentChoice::Codex, Agent::Codex) => None,
        (AgentChoice::OpenInterpreter, Agent::Codex) => {
            Some("it is Codex's; add --agent all or --agent codex-cli".into())
        }
        (AgentChoice::OpenInterpreter, _) => None,
        (AgentChoice::Codex, _) => Some("it is not known to be Codex's; use --agent all".into()),
    }
}

fn is_evidence(home: &Home, candidate: &Candidate, candidates: &[(usize, Candidate)]) -> bool {
    if home.listing.is_empty() {
        // Even an empty home shows that the agent was there.
        return candidate.layout.is_whole() && candidate.parts.is_none();
    }
    let accompanies = |(_, other): &(usize, Candidate)| {
        !other.layout.companion
            && other.layout.kind == candidate.layout.kind
            && Identity::of(other) == Identity::of(candidate)
    };
    let tells = |text: &String| {
        let mut heads = home.files.iter().filter_map(|file| file.source.head(TELLTALE_BYTES).ok());
        heads.any(|head| memchr::memmem::find(&head, text.as_bytes()).is_some())
    };
    !candidate.layout.companion
        || candidate.named
        || candidate.basis == Basis::Manifest
        || candidates.iter().any(accompanies)
        || candidate.layout.telltale.as_ref().is_some_and(tells)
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
        let (host, user) = (owner.volume.host.clone(), owner.user.clone());
        let file = Arc::new(SourceFile { path: fault.location.shown(), host, user, agent });
        Self { file, cause: fault.cause, location: fault.location, volume: owner.volume.clone() }
    }
}
