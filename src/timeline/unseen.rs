//! The transcripts that could not be looked at, which are not to be called missing.

use foldhash::HashSet;

use crate::catalog::locations::{HomeKind, Parser};
use crate::discover::{Account, FileStatus};
use crate::model::Name;
use crate::parse::rollout::FileName;

#[derive(Default)]
pub struct Unseen {
    threads: HashSet<Name>,
    /// A folder that may hold any thread's transcript.
    has_folder: bool,
}

impl Unseen {
    pub fn of(account: &Account) -> Self {
        let mut unseen = Self::default();
        for home in account.homes.iter().filter(|home| home.kind == HomeKind::Agent) {
            for listed in
                home.listing.iter().filter(|it| matches!(it.status, FileStatus::Failed(_)))
            {
                let inside =
                    home.layout.classify(&(listed.location.relative_to(&home.folder) + "/a.jsonl"));
                match FileName::parse(&listed.location.name()).thread {
                    Some(thread)
                        if listed.entry.is_some_and(|it| it.parser == Some(Parser::Rollout)) =>
                    {
                        unseen.threads.insert(thread);
                    }
                    _ => {
                        unseen.has_folder |=
                            inside.is_some_and(|it| it.parser == Some(Parser::Rollout))
                    }
                }
            }
        }
        unseen
    }

    pub fn may_have(&self, thread: &str) -> bool {
        self.has_folder || self.threads.contains(thread)
    }
}
