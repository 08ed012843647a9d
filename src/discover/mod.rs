//! Finding the evidence: homes, their users, relocations and projects.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use crate::catalog::locations::{HomeKind, Parser};
use crate::model::{Agent, Name, SourceFile, Zone, words};
use crate::source::Artifact;

words! {
    /// Whose homes to read.
    AgentChoice {
        OpenInterpreter = "open-interpreter",
        Codex = "codex-cli",
        All = "all",
    }
}

/// What the command line asks to have read.
#[derive(Clone, Debug)]
pub struct Request {
    /// None means this machine.
    pub inputs: Vec<PathBuf>,
    pub agent: AgentChoice,
    pub all_users: bool,
    pub host_label: Option<Name>,
    pub zone: Option<Zone>,
    pub temp_dir: Option<PathBuf>,
}

#[derive(Debug, Default)]
pub struct Evidence {
    pub accounts: Vec<Account>,
    pub unread: Vec<Unread>,
    /// Where the search went, for the user of a machine on which it found nothing.
    pub searched: Vec<String>,
    /// Lines for stderr, such as how to read evidence that exists but was not selected.
    pub remarks: Vec<String>,
}

/// One user's homes on one host. No event is a duplicate of one in another account.
#[derive(Debug)]
pub struct Account {
    pub host: Option<Name>,
    pub user: Option<Name>,
    pub zone: Option<Zone>,
    pub homes: Vec<Home>,
}

#[derive(Debug)]
pub struct Home {
    pub kind: HomeKind,
    pub agent: Agent,
    /// As `source_file` spells it.
    pub path: Name,
    /// Sorted by path, without those that the catalog excludes.
    pub files: Vec<Artifact>,
}

/// A file or folder that could not be looked into.
#[derive(Debug)]
pub struct Unread {
    pub file: Arc<SourceFile>,
    pub cause: String,
}

/// Errors are the user's: an INPUT that does not exist, a home variable that names no folder.
pub fn find(_request: &Request) -> anyhow::Result<Evidence> {
    anyhow::bail!("discovery is not built yet")
}

impl Account {
    pub fn files(&self, parser: Parser) -> impl Iterator<Item = &Artifact> {
        self.homes.iter().flat_map(move |home| home.files(parser))
    }

    /// The agent's files in the projects around `working_dirs`, which are paths on the source host.
    pub fn projects(&self, _working_dirs: &BTreeSet<Name>) -> (Vec<Home>, Vec<Unread>) {
        Default::default()
    }
}

impl Home {
    pub fn files(&self, parser: Parser) -> impl Iterator<Item = &Artifact> {
        self.files.iter().filter(move |file| file.parser == Some(parser))
    }
}
