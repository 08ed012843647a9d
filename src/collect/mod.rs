//! Writing an evidence archive, and checking one.

pub mod checked;
mod container;
mod copy;
mod packer;
mod plan;
pub mod verify;

use std::collections::BTreeMap;
use std::io::{self, Write};

use container::{Container, HashingWriter};
use packer::Packer;
use plan::Plan;

use crate::discover::{Evidence, Projects};
use crate::model::{Timestamp, words};
use crate::source::manifest::{self, Collection, Collector, Line, Status};
use crate::source::{Source, os};

words! {
    /// Why a collection ended before its work did.
    Stop {
        TimeLimit = "the time limit",
        SizeLimit = "the size limit",
        Interrupt = "an interrupt",
    }
}

pub struct Options<'a> {
    /// What the caller knows of the collection: its case, operator, arguments and start.
    pub collection: Collection,
    pub projects: bool,
    pub credentials: bool,
    pub max_size: Option<u64>,
    pub threads: usize,
    pub watch: Watch<'a>,
}

#[derive(Clone, Copy)]
pub struct Watch<'a> {
    /// Polled during the work. Once it returns a reason, the archive is finished with what it has.
    pub stop: &'a (dyn Fn() -> Option<Stop> + Sync),
    /// Called with the number of bytes read since the last call.
    pub progress: &'a (dyn Fn(u64) + Sync),
}

pub struct Receipt {
    pub lines: Vec<Line>,
    /// For stderr, beside those of the search.
    pub remarks: Vec<String>,
    pub stopped_by: Option<Stop>,
    /// The hash of the whole archive.
    pub sha256: String,
    pub size: u64,
}

/// Writes the archive to `out`. `Err` means that writing failed; unreadable evidence is recorded in
/// the manifest.
pub fn write(evidence: &Evidence, options: Options, out: &mut dyn Write) -> io::Result<Receipt> {
    let (writer, mut plan) = (HashingWriter::new(out), Plan::new(options.credentials));
    let mut packer = Packer::new(Container::new(&writer), &options);
    evidence.homes().for_each(|home| plan.add_home(home));
    evidence.unread.iter().for_each(|unread| plan.add_unread(unread));
    evidence.hosts.iter().for_each(|host| plan.add_host(host));
    packer.pack(&mut plan)?;
    let mut remarks = Vec::new();
    if options.projects {
        remarks = add_projects(&mut plan, evidence, &options, &mut packer);
        packer.pack(&mut plan)?;
    }

    let (container, stopped_by) = packer.finish();
    let (roots, homes, mut lines) = plan.finish();
    lines.sort_by(|a, b| a.archive_path.cmp(&b.archive_path));
    let collection = Collection { roots, homes, remarks: remarks.clone(), ..options.collection };
    let collection = describe(collection, evidence, &lines, stopped_by);
    container.seal(&collection, &lines)?;
    let (sha256, size) = writer.finish()?;
    Ok(Receipt { lines, remarks, stopped_by, sha256, size })
}

/// Returns a remark on each project that is left out because its account was not selected.
fn add_projects(
    plan: &mut Plan,
    evidence: &Evidence,
    options: &Options,
    packer: &mut Packer,
) -> Vec<String> {
    let (mut projects, mut remarks) = (Projects::default(), Vec::new());
    for account in &evidence.accounts {
        if packer.must_stop().is_some() {
            break;
        }
        let folders = account.working_dirs(options.threads, &|| (options.watch.stop)().is_none());
        // A search that was cut short is recorded as a stop.
        packer.must_stop();
        let (own, unread) = projects.of(account, &folders);
        own.iter().for_each(|project| plan.add_home(project));
        unread.iter().for_each(|unread| plan.add_unread(unread));
    }
    for project in projects.rest().iter().flat_map(|account| &account.homes) {
        match &project.user {
            Some(user) if !evidence.selects(user) => {
                remarks.push(format!(
                    "{} was not collected: it is in the folder of {user}; add --user {user}",
                    project.path
                ));
            }
            _ => plan.add_home(project),
        }
    }
    remarks
}

fn describe(
    given: Collection,
    evidence: &Evidence,
    lines: &[Line],
    stop: Option<Stop>,
) -> Collection {
    let mut counts: BTreeMap<_, _> =
        Status::WORDS.iter().map(|word| (word.to_string(), 0)).collect();
    lines.iter().for_each(|line| *counts.entry(line.status.to_string()).or_default() += 1);
    let program = std::env::current_exe().and_then(Source::on_disk);
    let collector = Collector {
        host: os::host_name(),
        os: std::env::consts::OS.into(),
        sha256: program.and_then(|program| program.sha256()).ok(),
    };
    let first = given.roots.first();
    let is_one_host = given.roots.iter().all(|root| Some(&root.host) == first.map(|it| &it.host));
    let root = first.filter(|_| is_one_host);
    Collection {
        tool: manifest::TOOL.into(),
        format: manifest::FORMAT,
        version: env!("CARGO_PKG_VERSION").into(),
        finished: Some(Timestamp::now()),
        host: root.and_then(|root| root.host.clone()).or(given.host),
        os: given.live.then(|| collector.os.clone()),
        time_zone: root.and_then(|root| root.time_zone.clone()).or(given.time_zone),
        collector,
        complete: stop.is_none() && !lines.iter().any(|line| line.status.is_gap()),
        stopped_by: stop.map(|stop| stop.to_string()),
        counts,
        variables: evidence.variables.clone(),
        searched: evidence.searched.clone(),
        remarks: [&evidence.remarks[..], &given.remarks].concat(),
        ..given
    }
}
