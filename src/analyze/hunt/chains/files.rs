//! What the files hold that an account's calls have written.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use globset::GlobBuilder;

use crate::analyze::shell::{file_name, has_drive};
use crate::catalog::findings::FINDINGS;
use crate::catalog::secrets::SECRETS;
use crate::model::{EditKind, EventId, Name, Text, Timestamp};
use crate::parse::tool::edit;

/// Past this, the files that were written longest ago are forgotten, the unremarkable ones first.
const MAX_BYTES: usize = 32 << 20;
/// What a file counts for besides its path and its text.
const ENTRY_BYTES: usize = 256;
/// No more of a file's text is kept, with its edits.
pub const MAX_TEXT_BYTES: usize = 256 << 10;
const MAX_EDITS: usize = 64;
/// How many of the files in a folder, or that fit a pattern, are looked at.
const MAX_MEMBERS: usize = 256;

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

/// What the calls have put in a file. They are applied only if the file is run or sent.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    edits: Vec<(EditKind, Text)>,
    pub is_too_large: bool,
}

impl Files {
    /// The file as a call at the time `at` can have found it. Sessions are not read in order of time.
    pub fn get(&self, path: &str, at: Option<Timestamp>) -> Option<&Written> {
        let written = self.all.get(&key(path))?;
        written.by.at.zip(at).is_none_or(|(written, at)| written <= at).then_some(written)
    }

    /// The written file by which `path` holds secrets: itself, what it was packed from, the folder
    /// that it is in, or a file that it contains or matches.
    pub fn secret_in(&self, path: &str, at: Option<Timestamp>) -> Option<&Written> {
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
        let members = || self.members(&key(path)).into_iter().find_map(|it| holding(it));
        unpacked.or_else(in_copy).or_else(members)
    }

    /// Those with secrets in the folder `key`, or that fit it as a pattern.
    fn members(&self, key: &str) -> Vec<&String> {
        let wildcard = key.find(['*', '?', '[']);
        let start = wildcard.map_or_else(|| format!("{key}/"), |at| key[..at].to_owned());
        let all = self.with_secrets.range(start.clone()..).take_while(|it| it.starts_with(&start));
        let mut all: Vec<_> = all.take(MAX_MEMBERS).collect();
        if wildcard.is_some() && !all.is_empty() {
            let glob = GlobBuilder::new(key).literal_separator(true).build();
            let glob = glob.map(|glob| glob.compile_matcher());
            all.retain(|path| {
                let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
                let mut whole = folders.chain([path.as_str()]);
                glob.as_ref().is_ok_and(|glob| whole.any(|it| glob.is_match(it)))
            });
        }
        all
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

impl Contents {
    pub fn push(&mut self, kind: EditKind, text: Text) {
        if kind == EditKind::Write {
            *self = Self::default();
        }
        if self.edits.len() == MAX_EDITS {
            self.edits = vec![(EditKind::Write, self.text().into())];
        }
        if self.bytes() + text.size() > MAX_TEXT_BYTES {
            self.is_too_large = true;
        } else {
            self.edits.push((kind, text));
        }
    }

    pub fn extend(&mut self, other: &Self) {
        self.is_too_large |= other.is_too_large;
        self.push(EditKind::Append, other.text().into());
    }

    /// Of an edit that cannot be applied, as to a file that was there before, only what it adds.
    pub fn text(&self) -> String {
        self.edits.iter().fold(String::new(), |before, (kind, text)| {
            let text = text.decode();
            edit::apply(*kind, &text, &before)
                .unwrap_or_else(|| before + &edit::added(*kind, &text))
        })
    }

    pub fn bytes(&self) -> usize {
        self.edits.iter().map(|(_, text)| text.size()).sum()
    }
}

/// Windows ignores letter case.
fn key(path: &str) -> String {
    if has_drive(path) { path.to_lowercase() } else { path.to_owned() }
}
