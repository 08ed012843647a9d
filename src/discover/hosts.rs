//! The machines that the search met, with the agent on them or not.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Account, AgentChoice, Volume};
use crate::model::{Name, Timestamp};

/// All machines without a name count as one.
#[derive(Debug)]
pub struct Host {
    pub name: Option<Name>,
    /// The first of its disks.
    pub volume: Arc<Volume>,
    /// Each of its disks and collections that was searched, in order of their paths.
    pub searched: Vec<Arc<Volume>>,
    /// The start of its latest archive.
    pub collected: Option<Timestamp>,
    /// Whether that search is known to have been of every account, and for the agents that are asked for now.
    pub whole: bool,
}

/// A disk that was searched, whether or not it had a home.
pub(super) struct Searched {
    pub volume: Arc<Volume>,
    /// Some of its accounts were left out, or may have been.
    pub is_narrowed: bool,
    /// For an archive, the agents whose homes were collected.
    pub agent: Option<AgentChoice>,
}

impl Searched {
    pub fn new(volume: Arc<Volume>, is_narrowed: bool) -> Self {
        Self { volume, is_narrowed, agent: None }
    }
}

/// In order of their names.
pub(super) fn gather(
    searched: &[Searched],
    accounts: &[Account],
    wanted: AgentChoice,
) -> Vec<Host> {
    let mut hosts = BTreeMap::new();
    let of = |volume: &Arc<Volume>| Host {
        name: volume.host.clone(),
        volume: volume.clone(),
        searched: Vec::new(),
        collected: None,
        whole: false,
    };
    for Searched { volume, is_narrowed, agent } in searched {
        let host = hosts.entry(volume.host.clone()).or_insert_with(|| of(volume));
        host.searched.push(volume.clone());
        let has_agent = agent.is_none_or(|agent| agent == wanted || agent == AgentChoice::All);
        (host.collected, host.whole) =
            (host.collected, host.whole).max((volume.collected, has_agent && !is_narrowed));
    }
    for home in accounts.iter().flat_map(|account| &account.homes) {
        hosts.entry(home.volume.host.clone()).or_insert_with(|| of(&home.volume));
    }
    for host in hosts.values_mut() {
        host.searched.sort_by_cached_key(|volume| volume.root.shown());
        host.searched.dedup_by_key(|volume| volume.root.shown());
    }
    hosts.into_values().collect()
}
