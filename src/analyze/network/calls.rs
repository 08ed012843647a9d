//! A call's contacts as rows: one for each destination.

use foldhash::{HashMap, HashSet};

use super::NetworkRow;
use crate::analyze::actions::{Action, Attribution, Contact, Part};
use crate::analyze::hosts::is_url;
use crate::analyze::secrets::{self, Values};
use crate::analyze::shell::{Stage, Via};
use crate::catalog::programs::{Operands, is_harmless};
use crate::model::Flag;

pub struct CallRows {
    /// A row of the call with no contact, for the filters.
    pub blank: NetworkRow,
    /// Each with the text that went there. Its secrets are only those that the call itself shows.
    pub rows: Vec<(NetworkRow, String)>,
    pub is_unread: bool,
    pub has_unknown_program: bool,
    pub repoints_origin: bool,
}

impl CallRows {
    /// `None` for a call that has no bearing on the table.
    pub fn of(action: &Action) -> Option<Self> {
        let is_unread = action.flags().contains(Flag::Unresolved)
            || action
                .parts()
                .any(|it| it.effects.script.is_malformed || it.effects.script.is_over_limit);
        let parts = action.parts().filter(|part| !part.has_item());
        let has_unknown_program = parts.flat_map(Part::stages).any(gives_url_to_unknown_program);
        let repoints_origin = action.repoints_origin();
        if action.contacts().is_empty() && !(is_unread || has_unknown_program || repoints_origin) {
            return None;
        }
        let mut blank = NetworkRow::new(Attribution::of_action(action), Via::Command);
        blank.is_second_version = action.row.flags.contains(Flag::Conflict);
        let mut own = Values::default();
        let found = action.call_row().and_then(secrets::in_row);
        found.iter().flat_map(|(_, secrets)| secrets).for_each(|secret| own.add(secret));
        let (own, mut ids) = (own.into_fingerprints(), blank.by.row_ids());
        let row = |contacts: Vec<&Contact>| {
            let (mut row, sent) = (merge(&blank, &contacts), text_sent(&contacts));
            row.secrets = own.in_text(&sent);
            // Not the destination, which can depend on what else the evidence holds.
            row.event_id = ids(format!("network {}", row.via));
            (row, sent)
        };
        let rows = by_destination(action.contacts()).into_iter().map(row).collect();
        Some(Self { blank, rows, is_unread, has_unknown_program, repoints_origin })
    }
}

fn gives_url_to_unknown_program(stage: &Stage) -> bool {
    let arguments = stage.words.get(1..).unwrap_or_default();
    (stage.known.is_none() || stage.operands() == Some(Operands::Script))
        && arguments.iter().any(|word| is_url(word))
        && !is_harmless(&stage.program, arguments)
}

/// Unknown destinations are one for each `via`.
fn by_destination(contacts: &[Contact]) -> Vec<Vec<&Contact>> {
    let (mut groups, mut places) = (Vec::<Vec<_>>::new(), HashMap::default());
    for contact in contacts {
        let is_host = contact.destination.is_some() && contact.via != Via::Mcp;
        let key = (&contact.destination, (!is_host).then_some(contact.via));
        let place = *places.entry(key).or_insert_with(|| {
            groups.push(Vec::new());
            groups.len() - 1
        });
        groups[place].push(contact);
    }
    groups
}

/// `contacts` have one destination, and are not empty.
fn merge(blank: &NetworkRow, contacts: &[&Contact]) -> NetworkRow {
    // The row stands for the contact that sends files, so that a request which ran does not vouch
    // for an upload which may not have.
    let rank =
        |it: &&&Contact| (!it.files.is_empty(), it.executed == Some(true), it.executed.is_none());
    let Some(&main) = contacts.iter().rev().max_by_key(rank) else { return blank.clone() };
    let is_more_than_host = |contact: &&Contact| {
        let address = contact.address.as_deref().unwrap_or_default();
        contact.destination.is_none() || address.contains([':', '/'])
    };
    let addressed = [main].into_iter().chain(contacts.iter().copied()).filter(is_more_than_host);
    NetworkRow {
        via: main.via,
        destination: main.destination.clone(),
        basis: main.destination.as_ref().and(contacts.iter().map(|it| it.basis).min()),
        urls: distinct(addressed.filter_map(|contact| contact.address.as_ref())),
        program: main.program.clone(),
        files: distinct(contacts.iter().flat_map(|contact| &contact.files)),
        executed: main.executed,
        ..blank.clone()
    }
}

fn text_sent(contacts: &[&Contact]) -> String {
    let mut seen = HashSet::default();
    let data = contacts.iter().map(|it| &*it.data).filter(|data| seen.insert(data.as_ptr()));
    let addresses = contacts.iter().filter_map(|contact| contact.address.as_deref());
    addresses.chain(data).flat_map(|text| [text, "\n"]).collect()
}

fn distinct<'a>(texts: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut seen = HashSet::default();
    texts.filter(|text| seen.insert(*text)).cloned().collect()
}
