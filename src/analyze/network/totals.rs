//! The rows of `network` summed by destination.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::NetworkRow;
use crate::analyze::shell::Via;
use crate::analyze::spread::Spread;
use crate::model::table::{Cell, Column, Kind, Table, columns};
use crate::model::{Name, Timestamp};

/// Unknown destinations are one for each `via`.
#[derive(Default)]
pub struct Destinations {
    sums: BTreeMap<(Option<String>, Option<Via>), Destination>,
    /// A number for each machine's file, since one can go to many destinations.
    files: HashMap<(Option<Name>, String), usize>,
}

#[derive(Default)]
pub struct Destination {
    pub name: Option<String>,
    via: Vec<String>,
    calls: u64,
    not_run: u64,
    spread: Spread,
    files: HashSet<usize>,
    secrets: HashSet<String>,
    /// Those of one of its rows were not looked for.
    are_secrets_unknown: bool,
}

impl Destinations {
    pub fn add(&mut self, row: &NetworkRow) {
        let host = &row.by.origin.file.host;
        let key = (row.destination.clone(), row.destination.is_none().then_some(row.via));
        let sum = self.sums.entry(key).or_default();
        sum.name.clone_from(&row.destination);
        if let Err(place) = sum.via.binary_search(&row.via.to_string()) {
            sum.via.insert(place, row.via.to_string());
        }
        if !row.is_second_version || sum.calls == 0 {
            sum.calls += 1;
            sum.not_run += u64::from(row.executed == Some(false));
        }
        sum.spread.add(&row.by.origin.file, &row.by.scope, &[row.timestamp(), row.last]);
        if row.executed != Some(false) {
            for path in row.files.iter().cloned() {
                let next = self.files.len();
                sum.files.insert(*self.files.entry((host.clone(), path)).or_insert(next));
            }
            sum.secrets.extend(row.secrets.iter().cloned());
            sum.are_secrets_unknown |= row.are_secrets_unknown;
        }
    }

    /// The rarest first: that of the fewest hosts, and then of the fewest calls.
    pub fn into_rows(self) -> Vec<Destination> {
        let mut rows: Vec<_> = self.sums.into_values().collect();
        rows.sort_by_key(|row| (row.spread.hosts.len(), row.calls));
        rows
    }
}

impl Table for Destination {
    const NAME: &str = "destinations";
    const ABOUT: &str = "What `network --by destination` gives, the rarest first.";
    const COLUMNS: &[Column<Self>] = columns! {
        "destination": Kind::Name, "As in network. Unknown destinations are null, with one row for each via",
            |sum| Cell::str(sum.name.as_deref());
        "via": Kind::List, "By what means", |sum| Cell::List(&sum.via);
        "calls": Kind::Integer, "Its rows in network", |sum| Cell::integer(Some(sum.calls));
        "not_run": Kind::Integer, "Those of them that did not run", |sum| Cell::integer(Some(sum.not_run));
        "hosts": Kind::Integer, "The machines that they come from", |sum| Cell::integer(Some(sum.spread.hosts.len()));
        "sessions": Kind::Integer, "The sessions that they come from", |sum| Cell::integer(Some(sum.spread.sessions.len()));
        "files": Kind::Integer, "Different files sent, without calls that did not run",
            |sum| Cell::integer(Some(sum.files.len()));
        "secrets": Kind::Integer, "The same for secrets. For a provider, null without --all-secrets",
            |sum| Cell::integer((!sum.are_secrets_unknown).then_some(sum.secrets.len()));
        "first_seen": Kind::Time, "The earliest of them", |sum| Cell::time(sum.spread.first);
        "last_seen": Kind::Time, "The latest", |sum| Cell::time(sum.spread.last);
        "host_names": Kind::List, "Those machines, as far as they have names", |sum| Cell::List(&sum.spread.host_names);
    };
    const BRIEF: &[&str] =
        &["destination", "via", "calls", "hosts", "files", "secrets", "first_seen", "last_seen"];
    const SPARE: &[&str] = &["via", "files", "secrets"];

    fn timestamp(&self) -> Option<Timestamp> {
        self.spread.first
    }
}
