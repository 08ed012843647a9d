//! The secrets in settings and shell snapshots, of which the timeline shows little or nothing.

use std::collections::BTreeSet;
use std::io;

use foldhash::HashSet;
use memchr::memmem;

use super::arguments::{self, Argument};
use super::secret::{Secret, merge};
use crate::catalog::locations::{Parser, Secrecy};
use crate::catalog::secrets::SECRETS;
use crate::discover::{Account, Projects};
use crate::model::{Fact, Name};
use crate::parse::files;
use crate::read::document::{Document, Failure};
use crate::read::tree::{Node, Tree};
use crate::source::Artifact;

/// How far after the start of its setting a value is looked for.
const MAX_SETTING_BYTES: usize = 16 << 10;

/// Finds one account's settings and snapshots, those of the projects that its facts name included.
#[derive(Default)]
pub struct SettingsFiles {
    working_dirs: BTreeSet<Name>,
}

pub enum Contents {
    Text(Document),
    Unreadable(io::Error),
    /// A credential file, or another that is only ever collected.
    NotOpened,
}

impl SettingsFiles {
    pub fn observe(&mut self, fact: &Fact) {
        let folder = match fact {
            Fact::Row(row) => &row.scope.project_path,
            Fact::Session(session) => &session.project_path,
            _ => return,
        };
        if let Some(folder) = folder.as_ref().filter(|&it| !self.working_dirs.contains(it)) {
            self.working_dirs.insert(folder.clone());
        }
    }

    /// Gives `visit` each file that is a setting or a snapshot, or that the timeline does not read.
    pub fn read(
        self,
        account: &Account,
        all: &mut Projects,
        mut visit: impl FnMut(&Artifact, Contents),
    ) {
        let (projects, _) = all.of(account, &account.with_named_projects(self.working_dirs));
        // Two collections of one machine can hold the very same file.
        let mut seen = HashSet::default();
        for home in account.homes.iter().chain(&projects) {
            let folder = home.volume.host_path(&home.folder);
            for file in &home.files {
                let Some(parser) = file.parser else {
                    visit(file, Contents::NotOpened);
                    continue;
                };
                if !files::reads(parser) && file.secrecy != Secrecy::Possible {
                    continue;
                }
                match Document::read_up_to(&file.source, files::MAX_BYTES) {
                    Ok(document) => {
                        let hash = xxhash_rust::xxh3::xxh3_128(document.text().as_bytes());
                        if seen.insert((folder.clone(), &file.relative, hash)) {
                            visit(file, Contents::Text(document));
                        }
                    }
                    Err(Failure::Wiped(_)) => {}
                    Err(failure) => visit(file, Contents::Unreadable(failure.into())),
                }
            }
        }
    }
}

/// The secrets to report in a file: those of any text, and the values of keys that name one.
pub fn in_settings(file: &Artifact, document: &Document) -> Vec<Secret> {
    let text = document.text();
    let tree = match (file.parser, file.file_name().rsplit('.').next()) {
        // A role's file and a plugin's can have any name.
        (
            Some(
                Parser::Hooks
                | Parser::PluginManifest
                | Parser::PluginServers
                | Parser::PluginHooks
                | Parser::DesktopConfig,
            ),
            _,
        ) => Tree::from_json(document),
        (Some(Parser::Config | Parser::Role), _) | (_, Some("toml")) => Tree::from_toml(document),
        (_, Some("json")) => Tree::from_json(document),
        (_, Some("yaml" | "yml")) => Tree::from_yaml(document),
        _ => Tree::default(),
    };
    let mut found = super::find(text);
    let (mut pending, mut variables) = (vec![&tree.root], HashSet::default());
    while let Some(node) = pending.pop() {
        pending.extend(node.items());
        for (name, child) in node.entries() {
            if SECRETS.names.tables_of_variables.iter().any(|it| it == name.as_str()) {
                let values = child.entries().iter().filter_map(|(_, value)| value.scalar());
                variables.extend(values.filter(|value| arguments::is_variable(value)));
            }
            pending.push(child);
        }
        let secrets = named(node).chain(in_cookies(node)).chain(in_arguments(node));
        found.extend(secrets.filter_map(|(node, secret)| placed(secret, node, text)));
    }
    let mut found = merge(found, text);
    found.retain(|secret| secret.is_reported && !variables.contains(secret.plain.as_str()));
    found
}

fn named(table: &Node) -> impl Iterator<Item = (&Node, Secret)> {
    table.entries().iter().filter_map(|(name, node)| {
        let value = node.scalar()?;
        let is_header = name.eq_ignore_ascii_case("authorization");
        let value = if is_header { arguments::without_scheme(value) } else { value };
        let secret = arguments::named(name, value)?;
        // A setting is no sentence, so only a word such as `api_key = "ollama"` is in doubt.
        let is_reported = secret.is_reported || !arguments::is_word(value) && !value.contains(' ');
        Some((node, Secret { is_reported, ..secret }))
    })
}

fn in_cookies(table: &Node) -> impl Iterator<Item = (&Node, Secret)> {
    let headers = table.entries().iter().filter(|(name, _)| arguments::is_cookie(name));
    headers.flat_map(|(_, node)| {
        node.scalar().unwrap_or_default().split(';').filter_map(move |cookie| {
            let (name, value) = cookie.trim().split_once('=')?;
            Some((node, arguments::named(name, value)?))
        })
    })
}

/// A server's program and its arguments are two settings.
fn in_arguments(table: &Node) -> impl Iterator<Item = (&Node, Secret)> {
    let nodes = [table.get("command")].into_iter().chain(table.get("args").items());
    let (nodes, words): (Vec<_>, Vec<_>) =
        nodes.filter_map(|node| Some((node, node.scalar()?.to_owned()))).unzip();
    let found = arguments::find(&words, None, "").into_iter();
    found.filter_map(move |Argument { word, secret }| Some((nodes[word?], secret)))
}

/// At its value, or at the start of its setting if the value is written with escapes.
fn placed(secret: Secret, node: &Node, text: &str) -> Option<Secret> {
    let rest = text.get(node.at..)?.as_bytes();
    let found = memmem::find(&rest[..rest.len().min(MAX_SETTING_BYTES)], secret.plain.as_bytes());
    let range =
        found.map_or(node.at..node.at, |at| node.at + at..node.at + at + secret.plain.len());
    Some(Secret { range, ..secret })
}
