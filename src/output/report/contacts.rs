//! What the report takes from the `network` table.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::analyze::actions::Attribution;
use crate::analyze::filter::Filter;
use crate::analyze::network::{Destination, Destinations, NetworkRow};
use crate::analyze::shell::Via;
use crate::model::Name;

#[derive(Default)]
pub struct Contacts {
    pub(super) destinations: Vec<Destination>,
    /// The rows of calls that send files or secrets.
    pub(super) transfers: Vec<NetworkRow>,
    /// By a secret's fingerprint, the calls that may have sent it, whatever the filters keep.
    pub(super) with_secret: HashMap<String, Vec<SecretSent>>,
    /// The ids of the model providers at each destination.
    pub(super) providers: HashMap<Option<String>, BTreeSet<Name>>,
    pub(super) filtered_out: usize,
    /// What the table could not say.
    pub(super) remarks: Vec<String>,
    sums: Destinations,
}

pub struct SecretSent {
    pub by: Attribution,
    pub destination: Option<String>,
    pub executed: Option<bool>,
}

impl Contacts {
    pub fn add(&mut self, mut row: NetworkRow, filter: &Filter<NetworkRow>) {
        let is_kept = filter.keeps(&row);
        let is_transfer =
            row.via != Via::Model && !(row.files.is_empty() && row.secrets.is_empty());
        row.by.prompt = None;
        for fingerprint in row.secrets.iter().filter(|_| is_transfer && row.executed != Some(false))
        {
            let call = SecretSent {
                by: row.by.clone(),
                destination: row.destination.clone(),
                executed: row.executed,
            };
            self.with_secret.entry(fingerprint.clone()).or_default().push(call);
        }
        if !is_kept {
            self.filtered_out += 1;
            return;
        }
        self.sums.add(&row);
        if let Some(provider) = &row.provider {
            self.providers.entry(row.destination.clone()).or_default().insert(provider.clone());
        }
        self.transfers.extend(is_transfer.then_some(row));
    }

    /// Puts first what ran and what holds secrets, and then the latest.
    pub fn finish(&mut self, remarks: Vec<String>) {
        self.remarks = remarks;
        self.destinations = std::mem::take(&mut self.sums).into_rows();
        self.transfers.sort_by_key(|row| {
            let at = row.by.time.map(|time| time.at);
            (row.executed == Some(false), row.secrets.is_empty(), std::cmp::Reverse(at))
        });
    }
}
