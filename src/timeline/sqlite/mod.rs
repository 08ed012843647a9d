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
use crate::model::{Disposition, Event, Fact, PushSparing, Sink};
use crate::parse::stores::store::Reader;
use crate::parse::stores::{Table, history};
use classify::Classifier;
use scan::Scan;

/// Shows the account's permission decisions ahead of its transcripts.
pub fn preview(account: &Account, driver: &mut Driver) -> io::Result<()> {
    let classifier = Classifier { account, sessions: &driver.sessions, only_decisions: true };
    let tables = [Table::Logs, Table::Reviews];
    let mut records = Scan::of(&tables, classifier, driver.options, &|_| ()).records;
    let rows = records.take_in_order().into_iter().flat_map(|(_, records)| records.notes);
    let mut decisions = rows.filter(|row| row.event == Event::PermissionDecision);
    decisions.try_for_each(|row| driver.fact(Fact::Preview(row)))
}

pub fn read(account: &Account, driver: &mut Driver) -> io::Result<()> {
    let classifier = Classifier { account, sessions: &driver.sessions, only_decisions: false };
    let Scan { mut stores, mut records, .. } =
        Scan::of(Table::ALL, classifier, driver.options, driver.progress);
    records.assign_projections(|id| Some(driver.sessions.of_rollout(id)?.0.clone()));
    records.damage.drain(..).try_for_each(|row| driver.emit([row]))?;
    for file in account.files(Parser::History).chain(account.files(Parser::SessionIndex)) {
        history::read(file, |row| {
            match Disposition::of(&row) {
                Disposition::Event if file.parser == Some(Parser::History) => {
                    records.of(row.scope.session_id.as_ref()).typed.push_sparing(row)
                }
                Disposition::Event => records.add_note(row),
                _ => return driver.emit([row]),
            }
            Ok(())
        })?;
        (driver.progress)(file.source.meta.size);
    }
    driver.count(Disposition::Bookkeeping, records.bookkeeping);
    driver.count(Disposition::Duplicate, records.superseded);

    for store in &mut stores {
        // If this fails, so does each read below, which is then reported.
        let _ = store.database.as_mut().map(|database| database.refresh());
    }
    let loose = remnants::loose_contents(&stores);
    let is_last_source = !super::has_any(account, &[Parser::DesktopEvents, Parser::ToolOutput]);
    let (mut reader, mut first_prompts) = (Reader::new(&stores), Default::default());
    for (id, records) in records.take_in_order() {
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
