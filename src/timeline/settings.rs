//! Settings and other small files.

use std::collections::BTreeSet;
use std::io;

use foldhash::HashMap;

use super::driver::{Comparison, Driver};
use crate::catalog::locations::{HomeKind, Parser};
use crate::discover::{Account, Home, Projects, Unread};
use crate::model::{Disposition, Event, EventKey, Fact, Origin, Row, Sink};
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
    let has_other_disk = account.homes.iter().any(|other| other.volume.root != home.volume.root);
    for artifact in &home.files {
        let reach = home.reach(artifact);
        let path =
            || format!("{}/{}", home.volume.comparable_path(&home.folder), artifact.relative);
        let mut file = FileVersion { path: has_other_disk.then(path), ..FileVersion::default() };
        match artifact.parser {
            Some(parser) if reads(parser) && file.is_repeat(artifact, driver) => {
                driver.count(Disposition::Duplicate, 1);
            }
            Some(Parser::CloudTaskLog) => file.read_log(artifact, driver, |line, origin| {
                files::cloud_task(line, origin, reach.project.clone())
            })?,
            Some(Parser::DesktopLog) => file.read_log(artifact, driver, files::session_grant)?,
            Some(parser) if files::reads(parser) => {
                files::parse_in(&plugins, artifact, &reach)
                    .into_iter()
                    .try_for_each(|fact| emit(fact, &mut file, &mut comparison, driver))?;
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

/// A setting is one in each file that holds it; anything else happened once.
fn emit(
    fact: Fact,
    file: &mut FileVersion,
    comparison: &mut Comparison,
    driver: &mut Driver,
) -> io::Result<()> {
    match fact {
        Fact::Row(row) if row.scope.session_id.is_some() => driver.emit_if_new([row], comparison),
        Fact::Row(row) => file.emit(row, driver),
        observation => {
            driver.count(Disposition::Bookkeeping, 1);
            driver.fact(observation)
        }
    }
}

/// A file that another collection of the same machine can hold too, as it was then.
#[derive(Default)]
struct FileVersion {
    /// On the source host. `None` if the account has no other collection.
    path: Option<String>,
    /// How often this version has given each row.
    occurrences: HashMap<String, u32>,
}

impl FileVersion {
    /// Whether another collection has given this very file.
    fn is_repeat(&self, artifact: &Artifact, driver: &mut Driver) -> bool {
        let Some(path) = &self.path else { return false };
        let hash = artifact.source.sha256();
        hash.is_ok_and(|hash| !driver.files_read.insert(format!("{path} {hash}")))
    }

    /// Emits `row`, unless another version of the file has given it.
    fn emit(&mut self, row: Row, driver: &mut Driver) -> io::Result<()> {
        if let Some(path) = self.path.as_ref().filter(|_| row.event != Event::Damage) {
            let event = EventKey::of(&row);
            let key = format!("{path} {:?} {:?}", event.millis(), event.content);
            let earlier = self.occurrences.entry(key.clone()).or_default();
            *earlier += 1;
            if !driver.files_read.insert(format!("{earlier} {key}")) {
                driver.count(Disposition::Duplicate, 1);
                return Ok(());
            }
        }
        driver.emit([row])
    }

    fn read_log(
        &mut self,
        artifact: &Artifact,
        driver: &mut Driver,
        parse: impl Fn(&str, Origin) -> Option<Row>,
    ) -> io::Result<()> {
        lines::read_text(artifact, |line| {
            match line.map_or_else(Some, |(text, origin)| parse(text, origin)) {
                Some(row) => self.emit(row, driver),
                None => driver.emit([]),
            }
        })
    }
}
