//! A reading of the evidence that only gathers its secrets.

use std::{io, mem};

use super::{Contents, Known, Secret, SettingsFiles, in_row, in_settings};
use crate::analyze::batches::{self, ReadFacts};
use crate::discover::{Evidence, Projects};
use crate::model::{Fact, Row};
use crate::source::Artifact;

/// `read` is to give its argument every fact of `evidence`.
pub fn gather(evidence: &Evidence, threads: usize, read: impl ReadFacts) -> io::Result<Known> {
    let (mut known, mut of_accounts) = (Known::default(), Vec::new());
    let feed = |batcher: &mut batches::Batcher<Row>| {
        let mut files = SettingsFiles::default();
        read(&mut |fact| {
            files.observe(&fact);
            match fact {
                Fact::Row(row) => {
                    let bytes = row.weight();
                    return batcher.push(row, bytes);
                }
                Fact::AccountEnd => of_accounts.push(mem::take(&mut files)),
                _ => {}
            }
            Ok(())
        })
    };
    let find = |rows: Vec<Row>| rows.iter().filter_map(in_row).flat_map(|it| it.1).collect();
    batches::run(threads, feed, find, |secret| {
        known.add(&secret);
        Ok(())
    })?;
    gather_from_settings(evidence, of_accounts, |secret| known.add(secret));
    Ok(known)
}

/// `of_accounts` has what was observed of each account, in order.
pub fn gather_from_settings(
    evidence: &Evidence,
    of_accounts: Vec<SettingsFiles>,
    mut found: impl FnMut(&Secret),
) {
    let mut add = |file: &Artifact, contents| {
        if let Contents::Text(document) = contents {
            in_settings(file, &document).iter().for_each(&mut found);
        }
    };
    let mut projects = Projects::default();
    for (files, account) in of_accounts.into_iter().zip(&evidence.accounts) {
        files.read(account, &mut projects, &mut add);
    }
    for account in projects.rest() {
        SettingsFiles::default().read(&account, &mut Projects::default(), &mut add);
    }
}
