//! Settings and other small files.

use std::collections::BTreeSet;
use std::io;

use super::driver::{Comparison, Driver};
use crate::catalog::locations::{HomeKind, Parser};
use crate::discover::{Account, Home, Projects, Unread};
use crate::model::{Disposition, Event, Fact, Origin, Row, Sink};
use crate::parse::files;
use crate::read::lines;
use crate::source::Artifact;

/// Shows the rules that can have allowed a call. A project's apply only if it is trusted, so the
/// projects that matter are those that the settings name.
pub fn preview(account: &Account, driver: &mut Driver) -> io::Result<()> {
    let (projects, _) = account.projects(&account.with_named_projects(BTreeSet::new()));
    for home in account.homes.iter().chain(&projects) {
        for artifact in home.files(Parser::Rules) {
            for fact in files::parse(artifact, &home.reach(artifact)) {
                match fact {
                    Fact::Row(row) if row.event == Event::PermissionSetting => {
                        driver.fact(Fact::Preview(row))?;
                    }
                    _ => {}
                }
            }
        }
    }
    Ok(())
}

pub fn read(account: &Account, driver: &mut Driver) -> io::Result<()> {
    account.homes.iter().try_for_each(|home| read_home(account, home, driver))
}

pub fn read_projects(account: &Account, all: &mut Projects, driver: &mut Driver) -> io::Result<()> {
    let working_dirs = account.with_named_projects(driver.working_dirs.clone());
    let (projects, unread) = all.of(account, &working_dirs);
    for project in &projects {
        read_home(account, project, driver)?;
    }
    report(unread, driver)
}

fn report(unread: impl IntoIterator<Item = Unread>, driver: &mut Driver) -> io::Result<()> {
    unread.into_iter().try_for_each(|it| driver.row(Row::unreadable(&it.cause, &it.file)))
}

fn read_home(account: &Account, home: &Home, driver: &mut Driver) -> io::Result<()> {
    // A home can be a copy of another.
    let (mut comparison, plugins) = (Comparison::default(), files::PluginHome::new(&home.files));
    for artifact in &home.files {
        let reach = home.reach(artifact);
        match artifact.parser {
            Some(parser) if reads(parser) && is_repeat(account, home, artifact, driver) => {
                driver.count(Disposition::Duplicate, 1);
            }
            Some(Parser::CloudTaskLog) => read_log(artifact, driver, |line, origin| {
                files::cloud_task(line, origin, reach.project.clone())
            })?,
            Some(Parser::DesktopLog) => read_log(artifact, driver, files::session_grant)?,
            Some(parser) if files::reads(parser) => {
                files::parse_in(&plugins, artifact, &reach)
                    .into_iter()
                    .try_for_each(|fact| emit(fact, &mut comparison, driver))?;
            }
            _ => continue,
        }
        if home.kind != HomeKind::Project {
            (driver.progress)(artifact.source.meta.size);
        }
    }
    // The failures of every other home are in the evidence's own list.
    if home.kind == HomeKind::Project { report(home.unread(), driver) } else { Ok(()) }
}

fn reads(parser: Parser) -> bool {
    files::reads(parser) || matches!(parser, Parser::CloudTaskLog | Parser::DesktopLog)
}

/// Whether another collection of the same machine has given this very file.
fn is_repeat(account: &Account, home: &Home, artifact: &Artifact, driver: &mut Driver) -> bool {
    let has_other_disk = account.homes.iter().any(|other| other.volume.root != home.volume.root);
    let hash = has_other_disk.then(|| artifact.source.sha256().ok()).flatten();
    let path = || format!("{}/{}", home.volume.host_path(&home.folder), artifact.relative);
    hash.is_some_and(|hash| !driver.files_read.insert(format!("{} {hash}", path())))
}

/// A setting is one in each file that holds it; anything else happened once.
fn emit(fact: Fact, comparison: &mut Comparison, driver: &mut Driver) -> io::Result<()> {
    match fact {
        Fact::Row(row) if row.scope.session_id.is_some() => driver.emit_if_new([row], comparison),
        Fact::Row(row) => driver.emit([row]),
        observation => {
            driver.count(Disposition::Bookkeeping, 1);
            driver.fact(observation)
        }
    }
}

fn read_log(
    artifact: &Artifact,
    driver: &mut Driver,
    parse: impl Fn(&str, Origin) -> Option<Row>,
) -> io::Result<()> {
    lines::read_text(artifact, |line| {
        driver.emit(line.map_or_else(Some, |(text, origin)| parse(text, origin)))
    })
}
