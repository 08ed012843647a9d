//! Every event once, in order: transcripts first, then what only other sources hold.

mod dedup;
mod desktop;
mod driver;
mod history;
mod integrity;
mod legacy;
mod rollouts;
mod sessions;
mod settings;
mod sqlite;
mod unanswered;

use std::io;

use foldhash::HashSet;

use crate::catalog::locations::Parser;
use crate::discover::{Account, Evidence, Projects, Unread};
use crate::model::{Fact, IdSeeds, Row, Sink, Stats};
use driver::Driver;
use sessions::Sessions;

type Source = fn(&Account, &mut Driver) -> io::Result<()>;

/// In order of trust: of two records of one event, that of the earlier source is kept.
const SOURCES: [Source; 6] = [
    rollouts::read,
    sqlite::read,
    rollouts::read_saved_outputs,
    legacy::read,
    desktop::read,
    settings::read,
];

#[derive(Clone, Debug)]
pub struct Options {
    pub threads: usize,
    pub carve: bool,
    /// Whether the sink wants `Fact::Preview`, which costs another pass over the logs.
    pub previews: bool,
    /// If any, only the transcripts that can affect a session whose id contains one of these
    /// are read. Rows of other sessions can still come.
    pub sessions: Vec<String>,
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
    let accounts = evidence.accounts.iter().chain(&evidence.passed_over);
    let held = accounts.map(|it| (&it.host, it.named_threads().collect()));
    let id_seeds = &mut IdSeeds::new(held);
    let mut projects = Projects::default();
    let mut read = |account: &Account, projects: &mut Projects| {
        let sessions = Sessions::of(account, &options.sessions, id_seeds);
        let driver = &mut Driver::new(options, progress, sessions, stats, sink);
        read_homes(account, driver)?;
        settings::read_projects(account, projects, driver)?;
        integrity::report(account, driver)?;
        driver.fact(Fact::AccountEnd)
    };
    evidence.accounts.iter().try_for_each(|account| read(account, &mut projects))?;
    projects.rest().iter().try_for_each(|account| read(account, &mut Projects::default()))?;
    // Each owner's rows are numbered apart, so that their ids do not depend on another's.
    let owner = |unread: &Unread| [unread.file.host.clone(), unread.file.user.clone()];
    for same in evidence.unread.chunk_by(|one, other| owner(one) == owner(other)) {
        let sessions = Sessions::new(owner(&same[0]), &[], id_seeds);
        let mut driver = Driver::new(options, progress, sessions, stats, sink);
        same.iter().try_for_each(|it| driver.row(Row::unreadable(&it.cause, &it.file)))?;
    }
    Ok(())
}

fn read_homes(account: &Account, driver: &mut Driver) -> io::Result<()> {
    let mut threads = HashSet::default();
    let has_copies = account.named_threads().any(|thread| !threads.insert(thread));
    drop(threads);
    if has_copies || has_any(account, &REPEAT_TURNS) {
        driver.fact(Fact::StoresFollow)?;
    }
    if driver.options.previews {
        sqlite::preview(account, driver)?;
        settings::preview(account, driver)?;
    }
    SOURCES.iter().try_for_each(|read| read(account, driver))
}

/// The files other than transcripts that can hold replies, calls or results.
const REPEAT_TURNS: [Parser; 3] = [Parser::Store, Parser::DesktopEvents, Parser::ToolOutput];

fn has_any(account: &Account, parsers: &[Parser]) -> bool {
    parsers.iter().any(|&parser| account.files(parser).next().is_some())
}
