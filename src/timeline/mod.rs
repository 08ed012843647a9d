//! Every event once, in order: transcripts first, then what only other stores hold.

mod files;
mod ledger;
mod stores;
mod stream;
mod transcripts;

use std::io;

use crate::catalog::locations::Parser;
use crate::discover::Evidence;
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
pub struct Tally {
    pub homes: u64,
    pub sessions: u64,
    pub records: Records,
    pub rows: u64,
    pub recovered_rows: u64,
    pub damage_rows: u64,
    /// Any entry makes the run incomplete.
    pub not_read: Vec<NotRead>,
    /// Every working directory that a session recorded.
    pub working_dirs: std::collections::BTreeSet<Name>,
}

/// Gives `sink` the facts in `evidence`, and `progress` each further amount of stored bytes read.
///
/// `tally` is right as far as the run got, also when the sink fails.
pub fn run(
    evidence: &Evidence,
    options: &Options,
    progress: &(dyn Fn(u64) + Sync),
    tally: &mut Tally,
    sink: &mut dyn Sink,
) -> io::Result<()> {
    for account in &evidence.accounts {
        tally.homes += account.homes.len() as u64;
        let mut repeating =
            account.files(Parser::Store).chain(account.files(Parser::DesktopEvents));
        let ledger = Ledger::new(repeating.next().is_some());
        let stream = &mut Stream::new(options, progress, ledger, tally, sink);
        files::prepare(account, stream);
        if options.previews {
            stores::preview(account, stream)?;
            files::preview(account, stream)?;
        }
        let mut saved_outputs = transcripts::SavedOutputs::of(account);
        transcripts::run(account, &mut saved_outputs, stream)?;
        stores::run(account, stream)?;
        saved_outputs.give_unclaimed(stream)?;
        files::run(account, stream)?;
        stream.fact(Fact::AccountEnd)?;
    }
    let mut stream = Stream::new(options, progress, Ledger::default(), tally, sink);
    evidence
        .unread
        .iter()
        .try_for_each(|unread| stream.row(Row::unreadable(&unread.cause, &unread.file)))
}
