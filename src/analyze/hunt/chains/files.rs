//! What the files hold that an account's calls have written.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::contents::Contents;
use super::paths::{Exclusions, Members, key};
use crate::analyze::shell::{Stage, file_name};
use crate::catalog::findings::FINDINGS;
use crate::catalog::secrets::SECRETS;
use crate::model::{EventId, Name, Timestamp};

/// Past this, the files that were written longest ago are forgotten, the unremarkable ones first.
const MAX_BYTES: usize = 16 << 20;
/// What a file counts for besides its path and its text.
const ENTRY_BYTES: usize = 256;
/// How many of the files in a folder, or that fit a pattern, are looked at.
const MAX_MEMBERS: usize = 1024;

#[derive(Default)]
pub struct Files {
    all: BTreeMap<String, Written>,
    /// The keys of those that hold secrets.
    with_secrets: BTreeSet<String>,
    bytes: usize,
    writes: u64,
}

#[derive(Clone, Debug)]
pub struct Written {
    /// The latest call that wrote it.
    pub by: Arc<Writer>,
    pub secret: Option<Arc<Copied>>,
    pub download: Option<Arc<Download>>,
    pub text: Contents,
    pub number: u64,
}

#[derive(Debug)]
pub struct Writer {
    pub event_id: Option<EventId>,
    pub session_id: Option<Name>,
    pub at: Option<Timestamp>,
}

#[derive(Debug)]
pub struct Copied {
    pub kind: &'static str,
    /// The file that held the secrets first, or the command that printed them.
    pub from: String,
    pub is_from_file: bool,
    pub by: Option<EventId>,
}

#[derive(Debug)]
pub struct Download {
    pub address: Option<String>,
    pub by: Arc<Writer>,
}

impl Files {
    /// The file as a call at the time `at` can have found it. Sessions are not read in order of time.
    pub fn get(&self, path: &str, at: Option<Timestamp>) -> Option<&Written> {
        let written = self.all.get(&key(path))?;
        written.by.at.zip(at).is_none_or(|(written, at)| written <= at).then_some(written)
    }

    /// The written file by which `path` holds secrets: itself, what it was packed from, the folder
    /// that it is in, or a file that it contains or matches.
    pub fn secret_in(&self, path: &str, by: &Stage, at: Option<Timestamp>) -> Option<&Written> {
        if self.with_secrets.is_empty() {
            return None;
        }
        let holding = |path: &str| self.get(path, at).filter(|it| it.secret.is_some());
        if self.get(path, at).is_some() {
            return holding(path);
        }
        let endings = FINDINGS.packed_endings.iter();
        let unpacked = endings.filter_map(|ending| path.strip_suffix(ending)).find_map(holding);
        let in_copy = || {
            path.match_indices('/').find_map(|(end, _)| {
                holding(&path[..end]).filter(|copy| copy.has_secret_at(&path[end..]))
            })
        };
        let in_member = || {
            let members = Members::of(path);
            let all = self.with_secrets.range(members.start.clone()..).take(MAX_MEMBERS);
            let mut all = all
                .take_while(|it| it.starts_with(&members.start))
                .filter(|it| members.has(it))
                .peekable();
            let exclusions = all.peek().map(|_| Exclusions::of(by))?;
            let folder = members.start.rfind('/').unwrap_or_default();
            all.filter(|it| !exclusions.may_have(&it[folder..])).find_map(|it| holding(it))
        };
        unpacked.or_else(in_copy).or_else(in_member)
    }

    /// The keys of the written files in the folder `path`, or that fit it as a pattern.
    pub fn members(&self, path: &str) -> Vec<String> {
        let members = Members::of(path);
        let all = self.all.range(members.start.clone()..).map(|(key, _)| key).take(MAX_MEMBERS);
        all.take_while(|it| it.starts_with(&members.start))
            .filter(|it| members.has(it))
            .cloned()
            .collect()
    }

    /// Sets or removes a file, and gives what it was before.
    pub fn set(&mut self, path: &str, new: Option<Written>) -> Option<Written> {
        let key = key(path);
        let old = self.all.remove(&key);
        if let Some(old) = &old {
            self.bytes -= old.weight(&key);
            self.with_secrets.remove(&key);
        }
        if let Some(new) = new {
            self.writes += 1;
            self.bytes += new.weight(&key);
            self.with_secrets.extend(new.secret.as_ref().map(|_| key.clone()));
            self.all.insert(key, Written { number: self.writes, ..new });
        }
        if self.bytes > MAX_BYTES {
            self.forget_half();
        }
        old
    }

    fn forget_half(&mut self) {
        let rank = |it: &Written| (it.secret.is_some() || it.download.is_some(), it.number);
        let mut all: Vec<_> = self.all.iter().map(|(key, it)| (rank(it), it.weight(key))).collect();
        all.sort_unstable();
        let mut last = (false, 0);
        for (rank, weight) in all {
            if self.bytes <= MAX_BYTES / 2 {
                break;
            }
            self.bytes -= weight;
            last = rank;
        }
        self.all.retain(|_, it| rank(it) > last);
        self.with_secrets.retain(|key| self.all.contains_key(key));
    }
}

impl Written {
    /// Whether `below` is a secret file, if this is the copy of a folder or the folder of a copy.
    fn has_secret_at(&self, below: &str) -> bool {
        self.secret.as_deref().filter(|it| it.is_from_file).is_some_and(
            |Copied { from, .. }| {
                file_name(from) == &below[1..]
                    || SECRETS.file_kind(&format!("{from}{below}")).is_some()
            },
        )
    }

    fn weight(&self, key: &str) -> usize {
        ENTRY_BYTES + key.len() + self.text.bytes()
    }
}
