//! Settings, small files, the desktop app's logs and the legacy tool's conversations.

use std::collections::BTreeSet;
use std::io;

use super::stream::{Disposition, Stream};
use super::{desktop, legacy};
use crate::catalog::locations::{HomeKind, Parser};
use crate::discover::{Account, Home};
use crate::model::{Event, Fact, Layer, Name, Origin, Row, Sink};
use crate::parse::files::{self, Config, Reach};
use crate::read::lines;
use crate::source::Artifact;

/// Must come before any transcript is read.
pub fn prepare(account: &Account, stream: &mut Stream) {
    if account.files(Parser::DesktopEvents).next().is_some() {
        stream.ledger.keep_contents();
    }
}

/// Shows the rules that can have allowed a call. A project's apply only if it is trusted, so the
/// projects that matter are those that the settings name.
pub fn preview(account: &Account, stream: &mut Stream) -> io::Result<()> {
    let (projects, _) = account.projects(&with_named_projects(account, BTreeSet::new()));
    for home in account.homes.iter().chain(&projects) {
        for artifact in home.files(Parser::Rules) {
            for fact in files::parse(artifact, &reach(home, artifact)) {
                match fact {
                    Fact::Row(row) if row.event == Event::PermissionSetting => {
                        stream.fact(Fact::Preview(row))?;
                    }
                    _ => {}
                }
            }
        }
    }
    Ok(())
}

pub fn run(account: &Account, stream: &mut Stream) -> io::Result<()> {
    legacy::run(account, stream)?;
    desktop::run(account, stream)?;
    account.homes.iter().try_for_each(|home| read_home(account, home, stream))
}

pub fn read_projects(account: &Account, stream: &mut Stream) -> io::Result<()> {
    let working_dirs = with_named_projects(account, stream.working_dirs.clone());
    let (projects, unread) = account.projects(&working_dirs);
    for project in &projects {
        read_home(account, project, stream)?;
    }
    unread.iter().try_for_each(|unread| stream.row(Row::unreadable(&unread.cause, &unread.file)))
}

/// Adds the folders that the settings name.
pub fn with_named_projects(account: &Account, mut working_dirs: BTreeSet<Name>) -> BTreeSet<Name> {
    for parser in [Parser::Config, Parser::DesktopConfig] {
        let configs = account.files(parser).map(|file| Config::read(&file.source, parser));
        working_dirs.extend(configs.flat_map(|config| config.projects()));
    }
    working_dirs
}

fn read_home(account: &Account, home: &Home, stream: &mut Stream) -> io::Result<()> {
    // A home can be a copy of another.
    stream.ledger.begin_store();
    for artifact in &home.files {
        let reach = reach(home, artifact);
        match artifact.parser {
            Some(parser) if reads(parser) && is_repeat(account, home, artifact, stream) => {
                stream.count(Disposition::Duplicate, 1);
            }
            Some(Parser::CloudTaskLog) => read_log(artifact, stream, |line, origin| {
                files::cloud_task(line, origin, reach.project.clone())
            })?,
            Some(Parser::DesktopLog) => read_log(artifact, stream, files::session_grant)?,
            Some(parser) if files::reads(parser) => {
                files::parse(artifact, &reach)
                    .into_iter()
                    .try_for_each(|fact| give(fact, stream))?;
            }
            _ => continue,
        }
        if home.kind != HomeKind::Project {
            (stream.progress)(artifact.source.meta.size);
        }
    }
    Ok(())
}

fn reads(parser: Parser) -> bool {
    files::reads(parser) || matches!(parser, Parser::CloudTaskLog | Parser::DesktopLog)
}

/// Whether another collection of the same machine has given this very file.
fn is_repeat(account: &Account, home: &Home, artifact: &Artifact, stream: &mut Stream) -> bool {
    let has_other_disk = account.homes.iter().any(|other| other.volume.root != home.volume.root);
    let hash = has_other_disk.then(|| artifact.source.sha256().ok()).flatten();
    let path = || format!("{}/{}", home.volume.host_path(&home.folder), artifact.relative);
    hash.is_some_and(|hash| !stream.files_read.insert((path(), hash)))
}

fn reach(home: &Home, artifact: &Artifact) -> Reach {
    let layer = match home.kind {
        HomeKind::Project => Layer::Project,
        HomeKind::System => Layer::System,
        // On Windows the administrator's overrides lie in the user's home.
        _ if artifact.relative.eq_ignore_ascii_case("managed_config.toml") => Layer::System,
        _ => Layer::User,
    };
    Reach { layer, project: home.project_path.clone() }
}

/// A setting is one in each file that holds it; anything else happened once.
fn give(fact: Fact, stream: &mut Stream) -> io::Result<()> {
    match fact {
        Fact::Row(row) if row.scope.session_id.is_some() => stream.offer([row]).map(drop),
        Fact::Row(row) => stream.give([row]),
        observation => {
            stream.count(Disposition::Bookkeeping, 1);
            stream.fact(observation)
        }
    }
}

fn read_log(
    artifact: &Artifact,
    stream: &mut Stream,
    parse: impl Fn(&str, Origin) -> Option<Row>,
) -> io::Result<()> {
    lines::read_text(artifact, |line| {
        stream.give(line.map_or_else(Some, |(text, origin)| parse(text, origin)))
    })
}
