//! Finding the evidence: homes, their users, relocations and projects.

mod accounts;
mod archive;
mod candidate;
mod choice;
mod containers;
mod context;
mod copies;
mod disk;
mod guard;
mod hosts;
mod image;
mod listing;
mod machine;
mod ownership;
mod path;
mod plugins;
mod projects;
pub mod raw;
mod recognise;
mod relocation;
mod search;
mod startup;
mod triage;
mod unread;
mod volume;
mod walk;
mod working_dirs;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
pub use archive::{Archive, LaterFormat};
use candidate::{Owner, SearchResult};
use choice::Places;
pub use containers::is_named_as_archive;
pub use disk::{DiskFile, Disks};
pub use hosts::Host;
pub use image::account_names;
pub use path::EvidencePath;
pub use projects::Projects;
pub use recognise::without_sidecar_ending;
pub use unread::UnreadTranscripts;
pub use volume::{Custody, Volume};
pub use walk::{FileStatus, Listed};

use crate::catalog::locations::{HomeKind, Layout, Parser};
use crate::model::{Agent, Name, SourceFile, Zone, words};
use crate::parse::rollout::FileName;
use crate::source::{Artifact, Spool};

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
    /// False if there are only raw inputs.
    pub reads_files: bool,
    pub raw_inputs: Vec<PathBuf>,
    pub agent: AgentChoice,
    pub all_users: bool,
    pub host_label: Option<Name>,
    pub zone: Option<Zone>,
    pub temp_dir: Option<PathBuf>,
}

#[derive(Debug, Default)]
pub struct Evidence {
    pub accounts: Vec<Account>,
    /// Every selected host that was looked at.
    pub hosts: Vec<Host>,
    /// The accounts that were not selected.
    pub passed_over: Vec<Account>,
    /// The users that were selected. Empty means all.
    users: Vec<String>,
    pub unread: Vec<Unread>,
    pub raw: Option<raw::Raw>,
    /// The places that were searched, which are shown if nothing was found.
    pub searched: Vec<String>,
    /// Lines for stderr, such as how to read evidence that exists but was not selected.
    pub remarks: Vec<String>,
    /// The variables that move a home, by where they were set.
    pub variables: BTreeMap<String, BTreeMap<String, String>>,
}

/// One user's homes on one host. No event is a duplicate of one in another account.
#[derive(Debug)]
pub struct Account {
    pub host: Option<Name>,
    pub user: Option<Name>,
    pub zone: Option<Zone>,
    pub homes: Vec<Home>,
    places: Arc<Places>,
}

#[derive(Debug)]
pub struct Home {
    pub kind: HomeKind,
    pub agent: Agent,
    /// The account's user, unless the home is a copy outside any user's folder.
    pub user: Option<Name>,
    /// As [`SourceFile::user_folder`].
    pub user_folder: Option<Name>,
    /// As `source_file` spells it.
    pub path: Name,
    /// Sorted by path, without those that the catalog excludes.
    pub files: Vec<Artifact>,
    /// Every path met: those files, and the links, exclusions and failures among them.
    pub listing: Vec<Listed>,
    pub layout: &'static Layout,
    pub folder: EvidencePath,
    pub volume: Arc<Volume>,
    /// A project's path as sessions on the source host spell it.
    pub project_path: Option<Name>,
    /// Whether an INPUT is this home or a part of it. Such a home is read whatever `--agent` says.
    pub named: bool,
    /// False if only some files of the folder are read.
    pub whole: bool,
    /// Its files were found outside any home, so `folder` does not belong to the agent.
    pub loose: bool,
}

/// A file or folder that could not be looked into.
#[derive(Debug)]
pub struct Unread {
    pub file: Arc<SourceFile>,
    pub cause: String,
    pub location: EvidencePath,
    pub volume: Arc<Volume>,
}

/// Finds the evidence. `Err` is a usage error, such as an INPUT that does not exist or a home
/// variable that names no folder.
pub fn find(request: &Request) -> anyhow::Result<Evidence> {
    let mut results = SearchResult::default();
    if request.inputs.is_empty() && request.reads_files {
        machine::look(request, &mut results)?;
    }
    let spool = Spool::new(request.temp_dir.clone());
    let mut searched = HashSet::new();
    for path in &request.inputs {
        let input = EvidencePath::on_disk(path).with_context(|| {
            let is_word =
                path.to_str().is_some_and(|word| word.bytes().all(|c| c.is_ascii_lowercase()));
            let hint = if is_word { ", which is no command either (see --help)" } else { "" };
            format!("cannot read {}{hint}", path.display())
        })?;
        if searched.insert(input.place().clone()) {
            search::input(&input, request, &spool, &mut results);
        }
    }
    Ok(accounts::gather(results, request.agent))
}

impl Evidence {
    /// Keeps what is of these hosts, if any are named. An unread path of no known host can be theirs.
    /// Gives a warning for each name that no host has.
    pub fn keep_hosts(&mut self, names: &[String]) -> Vec<String> {
        if names.is_empty() {
            return Vec::new();
        }
        let all: Vec<_> = self.hosts.iter().filter_map(|host| host.name.as_deref()).collect();
        let found = if all.is_empty() { "none has a name".to_owned() } else { all.join(", ") };
        let unknown =
            names.iter().filter(|name| !all.iter().any(|it| it.eq_ignore_ascii_case(name)));
        let warnings: Vec<_> = unknown
            .map(|name| format!("--host {name}: no such host among those found: {found}"))
            .collect();
        self.remarks.extend(warnings.clone());
        let is_named = |host: &Name| names.iter().any(|name| name.eq_ignore_ascii_case(host));
        let is_other = |account: &mut Account| !account.host.as_ref().is_some_and(is_named);
        self.passed_over.extend(self.accounts.extract_if(.., is_other));
        self.hosts.retain(|host| host.name.as_ref().is_some_and(is_named));
        self.unread.retain(|unread| unread.file.host.as_ref().is_none_or(is_named));
        warnings
    }

    /// Keeps the accounts of these users, if any are named, and the system's settings.
    pub fn keep_users(&mut self, names: &[String]) {
        if names.is_empty() {
            return;
        }
        let users: BTreeSet<_> =
            self.accounts.iter().filter_map(|account| account.user.as_deref()).collect();
        for name in
            names.iter().filter(|name| !users.iter().any(|user| user.eq_ignore_ascii_case(name)))
        {
            let found = users.iter().copied().collect::<Vec<_>>().join(", ");
            let found = if found.is_empty() { "nobody" } else { &found };
            self.remarks
                .push(format!("--user {name}: no home was found; homes were found of {found}"));
        }
        self.users = names.to_vec();
        self.hosts.iter_mut().for_each(|host| host.whole = false);
        let is_named = |user: &Name| names.iter().any(|name| name.eq_ignore_ascii_case(user));
        let is_other = |account: &mut Account| {
            !account.is_system() && !account.user.as_ref().is_some_and(is_named)
        };
        self.passed_over.extend(self.accounts.extract_if(.., is_other));
        self.unread.retain(|unread| unread.file.user.as_ref().is_none_or(is_named));
    }

    pub fn selects(&self, user: &str) -> bool {
        self.users.is_empty() || self.users.iter().any(|name| name.eq_ignore_ascii_case(user))
    }

    /// Whether rows of no known user are wanted.
    pub fn selects_all_users(&self) -> bool {
        self.users.is_empty()
    }

    /// Whether no file was looked for.
    pub fn is_only_raw(&self) -> bool {
        self.raw.as_ref().is_some_and(|raw| !raw.is_beside_files)
    }

    /// Whether any file of the agent was found, or any part of one.
    pub fn holds_files(&self) -> bool {
        self.homes().any(|home| !home.files.is_empty())
            || self.raw.as_ref().is_some_and(raw::Raw::holds_evidence)
    }

    /// What could not be looked into, with the cause.
    pub fn not_read(&self) -> impl Iterator<Item = (&Arc<SourceFile>, &String)> {
        let raw = self.raw.iter().flat_map(raw::Raw::faults);
        self.unread.iter().map(|unread| (&unread.file, &unread.cause)).chain(raw)
    }

    pub fn homes(&self) -> impl Iterator<Item = &Home> {
        self.accounts.iter().flat_map(|account| &account.homes)
    }
}

impl Account {
    /// The thread that each transcript's file is named after.
    pub fn named_threads(&self) -> impl Iterator<Item = Name> {
        self.files(Parser::Rollout).filter_map(|file| FileName::parse(file.file_name()).thread)
    }

    /// Whether it stands for the settings that apply to every user.
    fn is_system(&self) -> bool {
        self.homes.iter().all(|home| home.kind == HomeKind::System)
    }

    pub fn files(&self, parser: Parser) -> impl Iterator<Item = &Artifact> {
        self.homes.iter().flat_map(move |home| home.files(parser))
    }
}

impl Home {
    /// False for the system's settings, and for a companion folder that no INPUT named.
    pub fn is_agents_own(&self) -> bool {
        self.kind != HomeKind::System && (self.named || !self.layout.companion)
    }

    fn owner(&self) -> Owner {
        let (user, user_folder) = (self.user.clone(), self.user_folder.clone());
        Owner { user, user_folder, ..Owner::nobody(self.volume.clone()) }
    }

    /// The failures in its listing.
    pub fn unread(&self) -> impl Iterator<Item = Unread> {
        self.unread_for(&self.user)
    }

    fn unread_for(&self, user: &Option<Name>) -> impl Iterator<Item = Unread> {
        self.listing.iter().filter_map(|listed| {
            let FileStatus::Failed(cause) = &listed.status else { return None };
            let owner = Owner { user: user.clone(), ..Owner::nobody(self.volume.clone()) };
            Some(Unread::of(listed.location.fault(cause), &owner, self.agent))
        })
    }

    /// The git repository that an agent's own home lies in, other than the user's folder.
    pub fn repository(&self) -> Option<&EvidencePath> {
        if self.loose || !self.is_agents_own() {
            return None;
        }
        let folders = self.folder.ancestors().skip(1).take_while(|folder| {
            self.volume.holds(folder)
                && **folder != self.volume.root
                && image::user_at(folder).is_none()
        });
        folders.into_iter().find(|folder| projects::is_repository(&self.volume, folder))
    }

    pub fn files(&self, parser: Parser) -> impl Iterator<Item = &Artifact> {
        self.files.iter().filter(move |file| file.parser == Some(parser))
    }
}
