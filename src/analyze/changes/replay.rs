//! Rebuilds files from an account's changes, in order.
//!
//! A wrong hash is worse than none. A version is built on an earlier one only if nothing on record
//! can have changed the file in between.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Range;

use foldhash::HashSet;
use sha1::Sha1;
use sha2::{Digest, Sha256};

use super::steps::{Entry, FileStep, Step};
use crate::analyze::actions::StageOutcome;
use crate::analyze::scratch::{Kept, Scratch, Span};
use crate::analyze::shell::{Naming, Operation, Piece, file_name, is_relative};
use crate::model::{EditKind, Name, words};
use crate::parse::tool::edit;

/// No larger version is built from earlier ones.
const MAX_REPLAYED_BYTES: usize = 16 << 20;
/// The bytes of earlier versions that an account's replay may read: this many, and
/// [`READ_PER_BYTE`] for each byte of its changes.
const BASE_READ_BYTES: u64 = 1 << 30;
const READ_PER_BYTE: u64 = 16;

words! {
    /// How a version's contents are known.
    Content {
        Recorded = "recorded",
        Replayed = "replayed",
    }
}

#[derive(Clone, Copy)]
pub struct Version {
    pub span: Span,
    pub sha256: [u8; 32],
    pub sha1: [u8; 20],
    pub content: Content,
}

/// A file's state that a later change can build on.
struct Known {
    /// As it was spelled.
    path: String,
    /// `None` for a file that is gone.
    span: Option<Span>,
    left_by: Caller,
}

#[derive(Clone, Default)]
struct Caller {
    session: Option<Name>,
    is_timed: bool,
}

struct Replay<'a> {
    scratch: &'a mut Scratch,
    /// By [`key`].
    files: BTreeMap<String, Known>,
    /// The keys of both ends of each link. A change through one name is not seen under the other.
    links: HashSet<String>,
    /// The keys of the files that a program may still be writing.
    ongoing: HashSet<String>,
    /// The folders that were made or written in, and the ones of them that are sure to be there
    /// still. Each has a `/` at its end.
    folders: BTreeSet<String>,
    sure_folders: BTreeSet<String>,
    caller: Caller,
    bytes_left: u64,
    over_limit: u64,
}

/// Sets each step's version. Gives the number of versions that a bound kept from being built.
pub fn run(entries: &mut [Entry], scratch: &mut Scratch) -> io::Result<u64> {
    let bytes_left = BASE_READ_BYTES.saturating_add(scratch.len().saturating_mul(READ_PER_BYTE));
    let (files, links, ongoing, folders, sure_folders, caller) = Default::default();
    let mut replay = Replay {
        scratch,
        files,
        links,
        ongoing,
        folders,
        sure_folders,
        caller,
        bytes_left,
        over_limit: 0,
    };
    let mut busy_until = i64::MIN;
    for at in 0..entries.len() {
        let next_start = entries.get(at + 1).map_or(i64::MAX, |next| next.order.millis);
        let entry = &mut entries[at];
        let end = entry.busy_until.filter(|_| entry.is_timed).unwrap_or(i64::MIN);
        // Of calls that ran at the same time, it is not known which changed a file first.
        let overlaps = entry.order.millis < busy_until || next_start < end;
        busy_until = busy_until.max(end);
        let session = entry.by.as_ref().and_then(|by| by.scope.session_id.clone());
        replay.caller = Caller { session, is_timed: entry.is_timed };
        for step in &mut entry.steps {
            match step {
                Step::Opaque | Step::Unnamed | Step::Unread => {
                    replay.files.clear();
                    replay.sure_folders.clear();
                }
                Step::Folder(path, outcome) => replay.note_folder(path, *outcome),
                Step::File(file) => replay.change(file, overlaps)?,
                Step::Package(..) | Step::Commit(_) => {}
            }
        }
    }
    Ok(replay.over_limit)
}

impl Replay<'_> {
    fn change(&mut self, step: &mut FileStep, overlaps: bool) -> io::Result<()> {
        self.place_copy(step);
        let pieces = step.contents.take().filter(|_| step.naming == Naming::Exact);
        let is_recorded = pieces.iter().flatten().all(|piece| matches!(piece, Piece::Text(_)));
        let pieces = pieces.filter(|_| is_recorded || !overlaps);
        if let (StageOutcome::Failed, Some([Piece::Edited(path, kind, text)])) =
            (step.outcome, pieces.as_deref())
            && let Some(before) = self.contents_of(path, false)?
            && edit::apply(*kind, &self.scratch.text_of(text)?, &before).is_none()
        {
            // Our version explains why the edit failed.
            return Ok(());
        }
        let is_removal = matches!(step.operation, Operation::Delete | Operation::MoveFrom);
        let pieces = pieces.filter(|_| step.outcome == StageOutcome::Succeeded);
        if let Some(pieces) = pieces.as_deref().filter(|_| !is_removal) {
            let content = if is_recorded { Content::Recorded } else { Content::Replayed };
            step.version = self.build(pieces, &step.path, content)?;
        }
        let key = key(&step.path);
        self.forget(&key, step.naming);
        if step.operation == Operation::Link {
            self.link(step);
        }
        if step.is_ongoing {
            self.ongoing.insert(key.clone());
        }
        if is_removal {
            let below = all_starting(affected_start(&step.path, step.naming));
            self.sure_folders.extract_if(below.clone(), |_| true).for_each(drop);
            if pieces.is_some() {
                self.folders.extract_if(below, |_| true).for_each(drop);
            }
        } else if let Some((folder, _)) = step.path.rsplit_once('/') {
            self.note_folder(folder, step.outcome);
        }
        let is_known = step.version.is_some() || is_removal && pieces.is_some();
        if self.is_linked(&key) {
            self.files.clear();
        } else if is_known && !overlaps && !self.ongoing.contains(&key) && !is_relative(&step.path)
        {
            let known = Known {
                path: step.path.clone(),
                span: step.version.map(|version| version.span),
                left_by: self.caller.clone(),
            };
            self.files.insert(key, known);
        }
        Ok(())
    }

    fn note_folder(&mut self, path: &str, outcome: StageOutcome) {
        self.folders.insert(format!("{path}/"));
        self.sure_folders.extend((outcome == StageOutcome::Succeeded).then(|| format!("{path}/")));
    }

    /// Says whether the target of a copy or a move is a file or a folder, if earlier changes show it.
    fn place_copy(&self, step: &mut FileStep) {
        let (Some(from), Naming::Exact | Naming::FileOrFolder) = (&step.from, step.naming) else {
            return;
        };
        let is_among = |folders: &BTreeSet<String>| {
            folders.range(all_starting(format!("{}/", step.path))).next().is_some()
        };
        if is_among(&self.sure_folders) {
            step.path = format!("{}/{}", step.path, file_name(from));
            step.naming =
                if from.contains(['*', '?', '[']) { Naming::Pattern } else { Naming::Exact };
        } else if self.known(&step.path).is_some_and(|known| known.span.is_some()) {
            step.naming = Naming::Exact;
        } else if is_among(&self.folders) {
            step.naming = Naming::FileOrFolder;
        }
    }

    fn build(
        &mut self,
        pieces: &[Piece<Kept>],
        path: &str,
        content: Content,
    ) -> io::Result<Option<Version>> {
        let mut text = String::new();
        for piece in pieces {
            let part = match piece {
                Piece::Text(text) => Some(self.scratch.text_of(text)?),
                Piece::File(source) => self.contents_of(source, source == path)?,
                Piece::Edited(source, kind, edit) => {
                    match self.contents_of(source, *kind == EditKind::Append)? {
                        Some(before) => edit::apply(*kind, &self.scratch.text_of(edit)?, &before),
                        None => None,
                    }
                }
            };
            let Some(part) = part else { return Ok(None) };
            text.push_str(&part);
            if content == Content::Replayed && text.len() > MAX_REPLAYED_BYTES {
                self.over_limit += 1;
                return Ok(None);
            }
        }
        let span = match pieces {
            [Piece::Text(text)] => self.scratch.span_of(text)?,
            _ => self.scratch.keep(&text)?,
        };
        Ok(Some(Version {
            span,
            sha256: Sha256::digest(&text).into(),
            sha1: Sha1::digest(&text).into(),
            content,
        }))
    }

    fn known(&self, path: &str) -> Option<&Known> {
        let is_in_order =
            |it: &Caller| it.is_timed && self.caller.is_timed || it.session == self.caller.session;
        self.files.get(&key(path)).filter(|known| known.path == path && is_in_order(&known.left_by))
    }

    /// `is_created` if the change makes the file where there is none.
    fn contents_of(&mut self, path: &str, is_created: bool) -> io::Result<Option<String>> {
        let span = match self.known(path).map(|known| known.span) {
            Some(Some(span)) => span,
            Some(None) if is_created => return Ok(Some(String::new())),
            _ => return Ok(None),
        };
        let Some(bytes_left) = self.bytes_left.checked_sub(span.length as u64) else {
            self.over_limit += 1;
            return Ok(None);
        };
        self.bytes_left = bytes_left;
        self.scratch.read(span).map(Some)
    }

    /// Forgets the file or folder at `key`, or all that a pattern can match.
    fn forget(&mut self, key: &str, naming: Naming) {
        self.files.remove(key);
        self.files
            .extract_if(all_starting(affected_start(key, naming)), |_, _| true)
            .for_each(drop);
    }

    fn link(&mut self, step: &FileStep) {
        self.links.insert(key(&step.path));
        // A symbolic link's target is relative to the link, and a hard link's to the shell.
        let names = step.from.iter().map(|from| key(file_name(from)));
        self.links.extend(names);
    }

    /// Whether `key` is, or lies in, a link or something that has the name of a link's target.
    fn is_linked(&self, key: &str) -> bool {
        let folders = key.match_indices('/').map(|(at, _)| &key[..at]);
        let mut candidates = folders.chain([key]).chain(key.split('/'));
        !self.links.is_empty() && candidates.any(|it| self.links.contains(it))
    }
}

/// How every path starts that lies below `path`, or that it can match as a pattern.
fn affected_start(path: &str, naming: Naming) -> String {
    match naming {
        Naming::Pattern => path.split(['*', '?', '[', '{']).next().unwrap_or_default().to_owned(),
        _ => format!("{}/", path.trim_end_matches('/')),
    }
}

fn all_starting(start: String) -> Range<String> {
    let end = format!("{start}{}", char::MAX);
    start..end
}

/// The same for all paths that can be one file: Windows and macOS ignore letter case, and macOS has
/// `/tmp` in `/private`.
fn key(path: &str) -> String {
    path.strip_prefix("/private")
        .filter(|rest| rest.starts_with('/'))
        .unwrap_or(path)
        .to_lowercase()
}
