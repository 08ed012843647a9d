//! The machines that the search met, with the agent on them or not.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Account, Volume};
use crate::model::{Name, Timestamp};

/// All machines without a name count as one.
#[derive(Debug)]
pub struct Host {
    pub name: Option<Name>,
    /// The first of its disks.
    pub volume: Arc<Volume>,
    /// Where each of its disks and collections lies, as `source_file` spells it.
    pub roots: Vec<Name>,
    /// The start of its latest archive.
    pub collected: Option<Timestamp>,
}

/// In order of their names. `searched` has the disks that were recognised as such.
pub(super) fn gather(searched: &[Arc<Volume>], accounts: &[Account]) -> Vec<Host> {
    let mut hosts = BTreeMap::new();
    let of = |volume: &Arc<Volume>| Host {
        name: volume.host.clone(),
        volume: volume.clone(),
        roots: Vec::new(),
        collected: None,
    };
    for volume in searched {
        let host = hosts.entry(volume.host.clone()).or_insert_with(|| of(volume));
        host.roots.push(volume.root.shown());
        host.collected = host.collected.max(volume.collected);
    }
    for home in accounts.iter().flat_map(|account| &account.homes) {
        hosts.entry(home.volume.host.clone()).or_insert_with(|| of(&home.volume));
    }
    for host in hosts.values_mut() {
        host.roots.sort_unstable();
        host.roots.dedup();
    }
    hosts.into_values().collect()
}
