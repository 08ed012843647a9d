//! The transcripts that could not be looked at, which are not to be called missing.

use foldhash::HashSet;

use super::{Account, FileStatus};
use crate::catalog::locations::{HomeKind, Parser};
use crate::model::Name;
use crate::parse::rollout::FileName;

#[derive(Default)]
pub struct UnreadTranscripts {
    threads: HashSet<Name>,
    /// A folder could not be looked into that may hold any thread's transcript.
    has_folder: bool,
}

impl UnreadTranscripts {
    pub fn of(account: &Account) -> Self {
        let (mut threads, mut has_folder) = (HashSet::default(), false);
        let homes = account.homes.iter();
        for home in homes.filter(|home| home.kind == HomeKind::Agent) {
            for listed in
                home.listing.iter().filter(|it| matches!(it.status, FileStatus::Failed(_)))
            {
                let is_rollout = listed.entry.is_some_and(|it| it.parser == Some(Parser::Rollout));
                let inside = listed.location.relative_to(&home.folder) + "/a.jsonl";
                match FileName::parse(&listed.location.name()).thread {
                    Some(thread) if is_rollout => _ = threads.insert(thread),
                    _ => {
                        let parser = home.layout.classify(&inside).and_then(|it| it.parser);
                        has_folder |= parser == Some(Parser::Rollout);
                    }
                }
            }
        }
        Self { threads, has_folder }
    }

    /// For a run that looked at no files.
    pub fn all() -> Self {
        Self { threads: HashSet::default(), has_folder: true }
    }

    pub fn may_have(&self, thread: &str) -> bool {
        self.has_folder || self.threads.contains(thread)
    }
}
