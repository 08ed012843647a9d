//! Which of the folders that a search turned up are read, and for whom.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::mem;

use foldhash::{HashMap, HashSet};

use super::candidate::{Basis, Candidate, SearchResult};
use super::ownership::{Claim, Ownership};
use super::{AgentChoice, relocation};
use crate::catalog::locations::{HomeKind, Pattern};
use crate::model::{Agent, Name};
use crate::source::Place;

/// A candidate, and the position at which the search found it.
pub type Numbered = (usize, Candidate);

/// What a walk needs to know of everything else that was found.
#[derive(Debug, Default)]
pub struct Places {
    pub ownership: Ownership,
    /// The homes at default places, selected or not. No other walk enters them.
    pub defaults: HashSet<Place>,
    /// The homes of which every file is read.
    whole: HashSet<Place>,
    /// The agent homes among those, each with the user that it is read for.
    agent_homes: HashSet<(Place, Option<Name>)>,
}

impl Places {
    /// Whether the settings in `folder` are read as those of a home, for `user` or for nobody.
    pub fn is_agent_home(&self, folder: &Place, user: &Option<Name>) -> bool {
        [user.clone(), None]
            .into_iter()
            .any(|user| self.agent_homes.contains(&(folder.clone(), user)))
    }

    /// Whether `place` is read as part of some home, whoever else leads to it.
    pub fn is_read(&self, place: &Place) -> bool {
        place.ancestors().any(|folder| self.whole.contains(&folder))
    }
}

/// The candidates to walk, in the order in which they are offered each file.
pub fn choose(results: &mut SearchResult, choice: AgentChoice) -> (Vec<Numbered>, Places) {
    let (admitted, refused) = admit(results);
    let candidates = merge(admitted);
    let folder = |(_, candidate): &Numbered| candidate.folder.place().clone();
    let defaults = candidates.iter().filter(|(_, it)| it.is_whole() && it.basis == Basis::Place);
    let defaults = defaults.map(folder).collect();
    let mut selected = select(candidates, choice, &mut results.remarks);
    // A home inside another one goes first.
    selected.sort_by_cached_key(|(_, it)| (it.basis, Reverse(it.place().ancestors().count())));
    let whole = selected.iter().filter(|(_, it)| it.is_whole());
    let agent_homes = whole.clone().filter(|(_, it)| it.layout.kind == HomeKind::Agent);
    let places = Places {
        ownership: mem::take(&mut results.ownership),
        defaults,
        whole: whole.map(folder).collect(),
        agent_homes: agent_homes.map(|it| (folder(it), it.1.owner.user.clone())).collect(),
    };
    for (candidate, why) in refused {
        let (location, target) = (candidate.named_in.as_ref(), candidate.folder.physical().shown());
        let fault =
            location.unwrap_or(&candidate.folder).fault(format!("it leads to {target}, {why}"));
        if places.is_read(candidate.place()) || objection(&candidate, choice).is_some() {
            results.remarks.push(format!("{}: {}", fault.location.shown(), fault.cause));
        } else {
            results.fault(fault, &candidate.owner);
        }
    }
    (selected, places)
}

/// Gives each candidate its owner, and follows the settings of those that are not refused.
fn admit(results: &mut SearchResult) -> (Vec<Candidate>, Vec<(Candidate, String)>) {
    let (mut admitted, mut refused, mut followed) = (Vec::new(), Vec::new(), HashSet::default());
    while !results.candidates.is_empty() {
        for mut candidate in mem::take(&mut results.candidates) {
            let claim = results.ownership.claim(&candidate.owner, candidate.place());
            match (candidate.basis, claim) {
                (Basis::Manifest, _) | (_, Claim::Own) => {}
                (Basis::Relocation, _) => {
                    if let Some(why) = claim.refusal().or_else(|| holds_no_home(&candidate)) {
                        refused.push((candidate, why));
                        continue;
                    }
                }
                _ => {
                    candidate.owner = results.ownership.reader(&candidate.owner, candidate.place())
                }
            }
            let home = (candidate.place().clone(), &candidate.layout.id, candidate.agent);
            if candidate.parts.is_none()
                && candidate.passed_over.is_none()
                && followed.insert((home, candidate.owner.user.clone(), candidate.named))
            {
                relocation::follow_settings(&candidate, results);
            }
            admitted.push(candidate);
        }
    }
    (admitted, refused)
}

/// Without this, one line in a start-up file would have a whole disk collected.
fn holds_no_home(candidate: &Candidate) -> Option<String> {
    let Candidate { folder, layout, owner, .. } = candidate;
    let has = |path: &Pattern| owner.volume.has(folder, &path.parts);
    let is_home = layout.signs.iter().any(|sign| sign.iter().all(has))
        || layout.marks.iter().any(has)
        || layout.defaults.iter().any(|path| has(&path.clone().into()));
    let is_owned =
        owner.folder.as_ref().is_some_and(|own| own.place().owner() == folder.place().owner());
    let is_fit = *folder != owner.volume.root && (is_home || is_owned);
    (layout.is_whole() && !is_fit).then(|| "which is not the account's and holds no home".into())
}

/// Merges the candidates of one account that have the same folder and layout, sorted by [`Basis`].
fn merge(candidates: Vec<Candidate>) -> Vec<Numbered> {
    let mut candidates: Vec<_> = candidates.into_iter().enumerate().collect();
    candidates.sort_by_key(|(_, it)| (it.basis, it.owner.user.is_none(), it.parts.is_some()));
    let mut merged: Vec<Numbered> = Vec::new();
    let mut indexes = HashMap::default();
    for (found, candidate) in candidates {
        // A relocation stays apart, so that the agent that it names cannot have a home left out.
        let apart = match candidate.basis {
            Basis::Relocation => {
                Some((candidate.basis, candidate.agent, candidate.owner.user.clone()))
            }
            Basis::Manifest | Basis::Loose => {
                Some((candidate.basis, Agent::Unknown, candidate.owner.user.clone()))
            }
            Basis::Place | Basis::Contents => None,
        };
        match indexes.entry((candidate.folder.place().clone(), &candidate.layout.id, apart)) {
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
    candidates: Vec<Numbered>,
    choice: AgentChoice,
    remarks: &mut Vec<String>,
) -> Vec<Numbered> {
    let (mut selected, mut left_out) = (Vec::<Numbered>::new(), Vec::new());
    let mut default_homes_left_out = HashSet::default();
    // The index in `selected` of each whole folder and layout, and the users that it is read for.
    let mut readers = HashMap::<_, (usize, HashSet<_>)>::default();
    for (found, mut candidate) in candidates {
        let key = (candidate.folder.place().clone(), &candidate.layout.id);
        if let Some(why) = objection(&candidate, choice) {
            if candidate.basis <= Basis::Place && candidate.layout.is_whole() {
                default_homes_left_out.insert(key.0.clone());
            }
            if !candidate.layout.companion {
                left_out.push((key, format!("{} was not read: {why}", candidate.folder.shown())));
            }
            continue;
        }
        match &mut candidate.parts {
            Some(parts) if candidate.basis == Basis::Loose && !candidate.named => {
                parts.retain(|part| {
                    !part
                        .location
                        .place()
                        .ancestors()
                        .any(|up| default_homes_left_out.contains(&up))
                })
            }
            Some(_) => {}
            None => {
                let (first, users) =
                    readers.entry(key).or_insert((selected.len(), HashSet::default()));
                let user = candidate.owner.user.clone();
                if !users.is_empty() && user.is_none() || !users.insert(user) {
                    selected[*first].1.named |= candidate.named;
                    continue;
                }
            }
        }
        selected.push((found, candidate));
    }
    left_out.retain(|(key, _)| !readers.contains_key(key));
    remarks.extend(left_out.into_iter().map(|(_, remark)| remark));
    selected
}

fn objection(candidate: &Candidate, choice: AgentChoice) -> Option<String> {
    let is_shared = candidate.layout.kind == HomeKind::System
        || (candidate.layout.companion && candidate.agent == Agent::Unknown);
    match (choice, candidate.agent) {
        _ if candidate.passed_over.is_some() => candidate.passed_over.clone(),
        _ if candidate.named || is_shared => None,
        (AgentChoice::All, _) | (AgentChoice::Codex, Agent::Codex) => None,
        (AgentChoice::OpenInterpreter, Agent::Codex) => {
            Some("it is Codex's; add --agent all or --agent codex-cli".into())
        }
        (AgentChoice::OpenInterpreter, _) => None,
        (AgentChoice::Codex, _) => Some("it is not known to be Codex's; use --agent all".into()),
    }
}
