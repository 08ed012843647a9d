//! What only the databases, the prompt history and the index of sessions hold.
//!
//! Every store is scanned first, and its records are sorted by session. Each session's records are
//! then compared and emitted together.

mod classify;
mod logs;
mod projection;
mod records;
mod remnants;
mod scan;
mod session;
mod typed;
mod writer;

use std::io;

use super::driver::Driver;
use crate::catalog::locations::Parser;
use crate::discover::Account;
use crate::model::{Disposition, Event, Fact, Name, Row, Sink};
use crate::parse::stores::store::{Reader, Store};
use crate::parse::stores::{Table, history};
use classify::Classifier;
use records::{AccountRecords, SessionRecords};
use scan::Scan;
pub use scan::StoreKeys;

/// Shows the account's permission decisions ahead of its transcripts.
pub fn preview(account: &Account, raw_stores: Vec<Store>, driver: &mut Driver) -> io::Result<()> {
    let classifier = Classifier { account, sessions: &driver.sessions, only_decisions: true };
    let mut scan = Scan::new(driver.store_keys.clone());
    scan.add_files(&[Table::Logs, Table::Reviews], classifier, driver.options, &|_| ());
    raw_stores.into_iter().for_each(|store| scan.add(store, classifier, driver.options));
    let rows = scan.records.take_in_order().into_iter().flat_map(|(_, records)| records.notes);
    let mut decisions = rows.filter(|row| row.event == Event::PermissionDecision);
    decisions.try_for_each(|row| driver.fact(Fact::Preview(row)))
}

pub fn read(account: &Account, driver: &mut Driver) -> io::Result<()> {
    let classifier = Classifier { account, sessions: &driver.sessions, only_decisions: false };
    let mut scan = Scan::new(driver.store_keys.take());
    scan.add_files(Table::ALL, classifier, driver.options, driver.progress);
    let Scan { stores, mut records, keys, .. } = scan;
    driver.store_keys = keys;
    records.damage.drain(..).try_for_each(|row| driver.emit([row]))?;
    for file in account.files(Parser::History).chain(account.files(Parser::SessionIndex)) {
        history::read(file, |row| {
            match Disposition::of(&row) {
                Disposition::Event => records.add_line(row, file.parser == Some(Parser::History)),
                _ => return driver.emit([row]),
            }
            Ok(())
        })?;
        (driver.progress)(file.source.meta.size);
    }
    driver.count(Disposition::Bookkeeping, records.bookkeeping);
    driver.count(Disposition::Duplicate, records.superseded);
    emit(account, stores, records, &mut |_, _, _| true, driver)
}

/// The same for the pages of raw inputs and their `lines`, each with whether it is of a history.
/// `takes` says which sessions are this account's.
pub fn read_raw(
    account: &Account,
    stores: Vec<Store>,
    lines: Vec<(Row, bool)>,
    takes: &mut dyn FnMut(Option<&Name>, &Driver) -> bool,
    driver: &mut Driver,
) -> io::Result<()> {
    let classifier = Classifier { account, sessions: &driver.sessions, only_decisions: false };
    let mut scan = Scan::new(driver.store_keys.clone());
    stores.into_iter().for_each(|store| scan.add(store, classifier, driver.options));
    let Scan { stores, mut records, .. } = scan;
    lines.into_iter().for_each(|(row, is_typed)| records.add_line(row, is_typed));
    // What names no session is the same for every account, and is counted for the one that takes it.
    if takes(None, driver) {
        records.damage.drain(..).try_for_each(|row| driver.emit([row]))?;
        driver.count(Disposition::Bookkeeping, records.bookkeeping);
        driver.count(Disposition::Duplicate, records.superseded);
    }
    let mut takes = |id: Option<&Name>, records: &SessionRecords, driver: &Driver| {
        let is_known = id.is_some_and(|id| driver.sessions.get(id).is_some());
        (is_known || records.is_distinctive()) && takes(id, driver)
    };
    emit(account, stores, records, &mut takes, driver)
}

fn emit(
    account: &Account,
    mut stores: Vec<Store>,
    mut records: AccountRecords,
    takes: &mut dyn FnMut(Option<&Name>, &SessionRecords, &Driver) -> bool,
    driver: &mut Driver,
) -> io::Result<()> {
    records.assign_projections(|id| Some(driver.sessions.of_rollout(id)?.0.clone()));
    for store in &mut stores {
        // If this fails, so does each read below, which is then reported.
        let _ = store.database.as_mut().map(|database| database.refresh());
    }
    let loose = remnants::loose_contents(&stores);
    let is_last_source = !super::has_any(account, &[Parser::DesktopEvents, Parser::ToolOutput]);
    let (mut reader, mut first_prompts) = (Reader::new(&stores), Default::default());
    for (id, records) in records.take_in_order() {
        if !takes(id.as_ref(), &records, driver) {
            continue;
        }
        if id.as_ref().is_some_and(|id| !driver.sessions.is_selected(id)) {
            driver.count(Disposition::Bookkeeping, records.count());
            continue;
        }
        // A fork's log and its projection can repeat a session that has a log or a transcript.
        let is_done = is_last_source
            && records.logged.is_empty()
            && id.as_ref().is_some_and(|id| driver.sessions.get(id).is_none());
        session::emit(id, *records, &mut reader, &mut first_prompts, driver)?;
        driver.sessions.shrink(|key| !is_done || loose.contains(&key.content));
    }
    remnants::emit(&stores, &loose, driver)?;
    let failures =
        reader.failures.iter().map(|(&number, cause)| (&stores[usize::from(number)], cause));
    failures
        .filter(|(store, _)| store.fault.is_none())
        .try_for_each(|(store, cause)| driver.row(store.sites.unreadable(cause)))
}
