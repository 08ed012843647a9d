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
    /// False if only some of its accounts were looked at.
    pub all_accounts: bool,
}

/// A disk that was searched, whether or not it had a home.
pub(super) struct Searched {
    pub volume: Arc<Volume>,
    pub all_accounts: bool,
}

impl Searched {
    pub fn whole(volume: Arc<Volume>) -> Self {
        Self { volume, all_accounts: true }
    }
}

/// In order of their names.
pub(super) fn gather(searched: &[Searched], accounts: &[Account]) -> Vec<Host> {
    let mut hosts = BTreeMap::new();
    let of = |volume: &Arc<Volume>| Host {
        name: volume.host.clone(),
        volume: volume.clone(),
        roots: Vec::new(),
        collected: None,
        all_accounts: false,
    };
    for Searched { volume, all_accounts } in searched {
        let host = hosts.entry(volume.host.clone()).or_insert_with(|| of(volume));
        host.all_accounts |= all_accounts;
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
