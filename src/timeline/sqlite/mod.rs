//! What only the databases, the prompt history and the session index hold.
//!
//! Every store is surveyed first, and each record held against the transcripts. What is left is
//! then given session by session, each event from the best source that has it.

mod findings;
mod judge;
mod log_events;
mod logged;
mod outlet;
mod remnants;
mod replay;
mod seen;
mod session;
mod store;
mod survey;
mod tail;

use std::convert::Infallible;
use std::io;

use foldhash::HashMap;

use super::stream::{Disposition, Stream};
use crate::catalog::locations::Parser;
use crate::discover::Account;
use crate::model::{Event, Fact, Name, Origin, Row, Sink};
use crate::parse::stores::{Table, history};
use crate::read::json::Json;
use crate::read::lines::{self, IsRecord};
use crate::source::Artifact;
use findings::{Dossier, Findings};
use judge::Judge;
use store::Reader;
use survey::Survey;

/// Shows the account's permission decisions ahead of its transcripts.
pub fn preview(account: &Account, stream: &mut Stream) -> io::Result<()> {
    let judge = Judge { ledger: &stream.ledger, options: stream.options, only_decisions: true };
    let mut findings = Survey::of(account, &[Table::Logs, Table::Reviews], judge, &|_| ()).findings;
    log_events::resolve(&mut findings);
    let rows = in_order(&mut findings).into_iter().flat_map(|(_, dossier)| dossier.notes);
    rows.filter(|row| row.event == Event::PermissionDecision)
        .try_for_each(|row| stream.fact(Fact::Preview(row)))
}

pub fn run(account: &Account, stream: &mut Stream) -> io::Result<()> {
    let judge = Judge { ledger: &stream.ledger, options: stream.options, only_decisions: false };
    let Survey { mut stores, mut findings, remnants, .. } =
        Survey::of(account, Table::ALL, judge, stream.progress);
    log_events::resolve(&mut findings);
    findings.assign_projections(|id| Some(stream.ledger.rollout(id)?.session_id.clone()));
    read_line_files(account, &mut findings, stream.progress);
    let (dossiers, others): (Vec<_>, Vec<_>) = in_order(&mut findings)
        .into_iter()
        .partition(|(id, _)| id.as_ref().is_none_or(|id| judge.is_selected(id)));
    stream
        .count(Disposition::Bookkeeping, others.iter().map(|(_, dossier)| dossier.records()).sum());
    stream.count_all(findings.counts);
    findings.damage.into_iter().try_for_each(|row| stream.give([row]))?;

    for store in &mut stores {
        // If this fails, so does each read below, which is then reported.
        let _ = store.database.as_mut().map(|database| database.refresh());
    }
    let (mut reader, mut earlier) = (Reader::new(&stores), session::Earlier::default());
    for (id, dossier) in dossiers {
        session::give(id, dossier, &mut reader, &mut earlier, stream)?;
    }
    for (store, remnants) in stores.iter().zip(remnants) {
        remnants.give(store, stream)?;
    }
    let failures =
        reader.failures.iter().map(|(&number, cause)| (&stores[usize::from(number)], cause));
    failures
        .filter(|(store, _)| store.fault.is_none())
        .try_for_each(|(store, cause)| stream.row(store.sites.unreadable(cause)))
}

/// By the time at which each session started; what names no session comes last.
fn in_order(findings: &mut Findings) -> Vec<(Option<Name>, Dossier)> {
    let mut dossiers: Vec<_> = findings.dossiers.drain().collect();
    dossiers.sort_by_cached_key(|(id, dossier)| {
        (id.is_none(), dossier.started(id.as_ref()), id.clone())
    });
    dossiers
}

fn read_line_files(account: &Account, findings: &mut Findings, progress: &dyn Fn(u64)) {
    for file in account.files(Parser::History) {
        let mut by_session = HashMap::<_, Vec<Row>>::default();
        for row in rows_of(file, history::is_entry, history::entry, findings) {
            by_session.entry(row.scope.session_id.clone()).or_default().push(row);
        }
        for (session, typed) in by_session {
            findings.of(session.as_ref()).typed.push(typed);
        }
        progress(file.source.meta.size);
    }
    for file in account.files(Parser::SessionIndex) {
        let names = rows_of(file, history::is_naming, history::naming, findings);
        names.into_iter().for_each(|row| findings.add_row(row));
        progress(file.source.meta.size);
    }
}

/// The rows of a file's good lines. Those of the others go to `findings`.
fn rows_of(
    file: &Artifact,
    is_record: IsRecord,
    read: fn(Json, Origin) -> Row,
    findings: &mut Findings,
) -> Vec<Row> {
    let mut rows = Vec::new();
    let Ok(()) = lines::read(file, is_record, |line| {
        let row = line.map_or_else(|damage| damage, |(json, origin)| read(json, origin));
        (if Disposition::of(&row) == Disposition::Event {
            &mut rows
        } else {
            &mut findings.damage
        })
        .push(row);
        Ok::<_, Infallible>(())
    });
    rows
}
