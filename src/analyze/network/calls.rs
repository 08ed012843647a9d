//! A call's contacts as rows: one for each destination.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::NetworkRow;
use super::sent::Sent;
use crate::analyze::actions::{Action, Attribution, Contact, Part};
use crate::analyze::hosts::is_url;
use crate::analyze::lists::distinct;
use crate::analyze::secrets::{self, Secret, Values};
use crate::analyze::shell::{Stage, Via};
use crate::catalog::programs::{Contacts, Operands, is_harmless};
use crate::model::{Event, Flag};

pub struct CallRows {
    /// A row of the call with no contact, for the filters.
    pub blank: NetworkRow,
    /// Each with what went there. They lack their files and secrets.
    pub rows: Vec<(NetworkRow, Vec<Sent<Arc<str>>>)>,
    pub is_unread: bool,
    pub has_unknown_program: bool,
}

impl CallRows {
    /// `None` for a call that has no bearing on the table.
    pub fn of(action: &Action) -> Option<Self> {
        let is_file_tool = action.call.event == Event::FileWrite && action.call.command.is_none();
        if is_file_tool || action.only_reads() {
            return None;
        }
        let is_unread = action.flags().contains(Flag::Unresolved)
            || action.parts().any(|it| !it.effects.script.is_understood());
        let parts = action.parts().filter(|part| !part.has_item());
        let has_unknown_program = parts.flat_map(Part::stages).any(gives_url_to_unknown_program);
        if action.contacts().is_empty() && !(is_unread || has_unknown_program) {
            return None;
        }
        let mut blank = NetworkRow::new(Attribution::of_action(action), Via::Command);
        blank.is_second_version = action.row.flags.contains(Flag::Conflict);
        let mut own = Values::default();
        let found = action.call_row().and_then(secrets::in_row);
        found
            .iter()
            .flat_map(|(_, secrets)| secrets)
            .for_each(|it| _ = own.add(it, Secret::fingerprint));
        let mut ids = blank.by.row_ids();
        // One text can go to many destinations, and is searched once.
        let mut searched = HashMap::<_, Arc<[String]>>::default();
        let row = |contacts: Vec<&Contact>| {
            let (mut row, mut sent) = (merge(&blank, &contacts), Vec::new());
            let mut seen = HashSet::default();
            for Contact { address, files, data, executed, .. } in contacts {
                let address = address.iter().map(|text| (text, Arc::default()));
                for (text, files) in address.chain([(data, files.clone())]) {
                    if seen.insert((text.as_ptr(), files.as_ptr(), executed)) {
                        let secrets = searched
                            .entry(text.as_ptr())
                            .or_insert_with(|| own.in_text(text).into_iter().cloned().collect());
                        sent.push(Sent {
                            text: text.clone(),
                            files,
                            secrets: secrets.clone(),
                            executed: *executed,
                        });
                    }
                }
            }
            // Not the destination, which can depend on what else the evidence holds.
            row.event_id = ids(format!("network {}", row.via));
            (row, sent)
        };
        let rows = by_destination(action.contacts()).into_iter().map(row).collect();
        Some(Self { blank, rows, is_unread, has_unknown_program })
    }
}

fn gives_url_to_unknown_program(stage: &Stage) -> bool {
    let arguments = stage.words.get(1..).unwrap_or_default();
    let runs_package = stage.known.is_some_and(|it| it.contacts == Some(Contacts::Registry));
    (stage.known.is_none()
        || runs_package && stage.contacts.is_empty()
        || stage.operands() == Some(Operands::Script))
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
    // The row takes its URL and program from the contact that sends files.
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
        urls: distinct(addressed.filter_map(|contact| contact.address.as_deref())),
        program: main.program.clone(),
        executed: main.executed,
        ..blank.clone()
    }
}
