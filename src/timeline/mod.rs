//! Every event once, in order: transcripts first, then what only other stores hold.

mod desktop;
mod ledger;
mod legacy;
mod rollouts;
mod settings;
mod sqlite;
mod stream;
mod unanswered;
mod unseen;

use std::collections::BTreeSet;
use std::io;

use crate::catalog::locations::Parser;
use crate::discover::{Account, Evidence};
use crate::model::{Fact, Name, Row, Sink};
use ledger::Ledger;
use stream::Stream;

#[derive(Clone, Debug)]
pub struct Options {
    pub threads: usize,
    pub carve: bool,
    /// Whether the sink wants `Fact::Preview`, which costs another pass over the logs.
    pub previews: bool,
    /// If any, transcripts that have no bearing on a session whose id contains one of these are
    /// skipped. Rows of other sessions can still come.
    pub sessions: Vec<String>,
    /// Larger databases are skipped.
    pub max_store_bytes: u64,
}

/// What became of the records that were read. The five fates add up to `read`.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Records {
    pub read: u64,
    pub events: u64,
    pub duplicates: u64,
    pub bookkeeping: u64,
    pub damaged: u64,
    pub unknown: u64,
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct NotRead {
    pub path: String,
    pub cause: String,
}

/// The run's accounting.
#[derive(Clone, Debug, Default)]
pub struct Stats {
    pub sessions: u64,
    pub records: Records,
    pub rows: u64,
    pub recovered_rows: u64,
    pub damage_rows: u64,
    /// Any entry makes the run incomplete.
    pub not_read: Vec<NotRead>,
}

/// Gives `sink` the facts in `evidence`, and `progress` each further amount of stored bytes read.
///
/// `stats` is right as far as the run got, also when the sink fails.
pub fn run(
    evidence: &Evidence,
    options: &Options,
    progress: &(dyn Fn(u64) + Sync),
    stats: &mut Stats,
    sink: &mut dyn Sink,
) -> io::Result<()> {
    for account in &evidence.accounts {
        let stream = &mut Stream::new(options, progress, ledger(account), stats, sink);
        read_homes(account, stream)?;
        settings::read_projects(account, stream)?;
        stream.fact(Fact::AccountEnd)?;
    }
    let mut stream = Stream::new(options, progress, Ledger::default(), stats, sink);
    evidence
        .unread
        .iter()
        .try_for_each(|unread| stream.row(Row::unreadable(&unread.cause, &unread.file)))
}

/// The folders that an account's sessions worked in or its settings name, as far as they are found
/// before `sink` fails. No project's files are touched.
pub fn working_dirs(account: &Account, options: &Options, sink: &mut dyn Sink) -> BTreeSet<Name> {
    let stats = &mut Stats::default();
    let mut stream = Stream::new(options, &|_| (), ledger(account), stats, sink);
    let _ = read_homes(account, &mut stream);
    settings::with_named_projects(account, stream.working_dirs)
}

fn ledger(account: &Account) -> Ledger {
    Ledger::new(has_stores(account))
}

/// Whether anything but transcripts can hold calls and results.
fn has_stores(account: &Account) -> bool {
    account.files(Parser::Store).chain(account.files(Parser::DesktopEvents)).next().is_some()
}

fn read_homes(account: &Account, stream: &mut Stream) -> io::Result<()> {
    stream.unseen = unseen::Unseen::of(account);
    settings::prepare(account, stream);
    if has_stores(account) {
        stream.fact(Fact::StoresFollow)?;
    }
    if stream.options.previews {
        sqlite::preview(account, stream)?;
        settings::preview(account, stream)?;
    }
    let mut saved_outputs = rollouts::SavedOutputs::of(account);
    rollouts::run(account, &mut saved_outputs, stream)?;
    sqlite::run(account, stream)?;
    saved_outputs.give_unclaimed(stream)?;
    settings::run(account, stream)
}
