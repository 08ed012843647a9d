//! Every event once, in order: transcripts first, then what only other sources hold.

mod dedup;
mod desktop;
mod driver;
mod history;
mod integrity;
mod legacy;
mod raw;
mod rollouts;
mod sessions;
mod settings;
mod sqlite;
mod unanswered;

use std::io;

use foldhash::HashSet;

use crate::catalog::locations::Parser;
use crate::discover::{Account, Evidence, Projects};
use crate::model::{Fact, IdSeeds, NewPart, Row, Sink, SourceFile, Stats};
use driver::Driver;
use raw::RawSource;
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

pub struct Options<'a> {
    pub threads: usize,
    pub carve: bool,
    /// Whether the sink wants `Fact::Preview`, which costs another pass over the logs.
    pub previews: bool,
    /// If any, only the transcripts that can affect a session whose id contains one of these
    /// are read. Rows of other sessions can still come.
    pub sessions: Vec<String>,
    /// If set, workers read whole families, and each reaches the sink as a [`Fact::Part`]. A family
    /// that is very large, or shares a session with an earlier one, still comes fact by fact.
    pub new_part: Option<&'a NewPart<'a>>,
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
    let mut raw = evidence.raw.as_ref().map(RawSource::new);
    let mut read = |account: &Account, projects: &mut Projects, raw: Option<&mut RawSource>| {
        let sessions = Sessions::of(account, &options.sessions, id_seeds);
        let driver = &mut Driver::new(options, progress, sessions, stats, sink);
        read_homes(account, raw, driver)?;
        settings::read_projects(account, projects, driver)?;
        integrity::report(account, driver)?;
        driver.fact(Fact::AccountEnd)?;
        id_seeds.reserve(driver.sessions.used_id_seeds(), &account.host);
        io::Result::Ok(())
    };
    evidence.accounts.iter().try_for_each(|it| read(it, &mut projects, raw.as_mut()))?;
    projects.rest().iter().try_for_each(|it| read(it, &mut Projects::default(), None))?;
    if let Some(found) = evidence.raw.as_ref().filter(|_| evidence.selects_all_users()) {
        read(&found.account, &mut Projects::default(), raw.as_mut())?;
    }
    // Each owner's rows are numbered apart, so that their ids do not depend on another's.
    let owner = |file: &SourceFile| [file.host.clone(), file.user.clone()];
    let not_read = Vec::from_iter(evidence.not_read());
    for same in not_read.chunk_by(|one, other| owner(one.0) == owner(other.0)) {
        let sessions = Sessions::new(owner(same[0].0), &[], id_seeds);
        let mut driver = Driver::new(options, progress, sessions, stats, sink);
        same.iter().try_for_each(|(file, cause)| driver.row(Row::unreadable(cause, file)))?;
        id_seeds.reserve(driver.sessions.used_id_seeds(), &same[0].0.host);
    }
    Ok(())
}

/// `raw` is the last of the sources, so that it gives only what no file holds.
fn read_homes(
    account: &Account,
    mut raw: Option<&mut RawSource>,
    driver: &mut Driver,
) -> io::Result<()> {
    let mut threads = HashSet::default();
    let has_copies = account.named_threads().any(|thread| !threads.insert(thread));
    drop(threads);
    if has_copies || has_any(account, &REPEAT_TURNS) || raw.is_some() {
        driver.fact(Fact::StoresFollow { has_raw: raw.is_some() })?;
    }
    let raw_stores = raw.as_mut().map(|raw| raw.prepare(account, driver)).unwrap_or_default();
    if driver.options.previews {
        sqlite::preview(account, raw_stores, driver)?;
        settings::preview(account, driver)?;
    }
    SOURCES.iter().try_for_each(|read| read(account, driver))?;
    raw.map_or(Ok(()), |raw| raw.read(account, driver))
}

/// The files other than transcripts that can hold replies, calls or results.
const REPEAT_TURNS: [Parser; 3] = [Parser::Store, Parser::DesktopEvents, Parser::ToolOutput];

fn has_any(account: &Account, parsers: &[Parser]) -> bool {
    parsers.iter().any(|&parser| account.files(parser).next().is_some())
}
