//! What a search turns up, before any folder is walked.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::path::{EvidencePath, Fault};
use super::volume::Volume;
use crate::catalog::locations::{Entry, Layout, Location};
use crate::model::{Agent, Name};
use crate::source::Kind;

/// The host and user to whom a folder's files belong.
#[derive(Clone, Debug)]
pub struct Owner {
    pub volume: Arc<Volume>,
    pub user: Option<Name>,
    /// The user's own folder, which `~` stands for.
    pub folder: Option<EvidencePath>,
}

/// A folder that may be a home.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub folder: EvidencePath,
    pub layout: &'static Layout,
    pub agent: Agent,
    pub owner: Owner,
    pub basis: Basis,
    /// The parts to read, if not the whole folder.
    pub parts: Option<Vec<Start>>,
    pub named: bool,
    /// Why it is skipped, whichever agent is selected.
    pub passed_over: Option<String>,
}

/// How a home was found. If two homes claim the same files, the variant that is listed first wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    Manifest,
    Place,
    Relocation,
    Contents,
    /// Files that lie in no home.
    Loose,
}

#[derive(Clone, Debug)]
pub struct Start {
    pub location: EvidencePath,
    /// The file's catalog entry, if that cannot be told from its path.
    pub entry: Option<&'static Entry>,
}

#[derive(Default)]
pub struct SearchResult {
    pub candidates: Vec<Candidate>,
    pub faults: Vec<(Fault, Owner)>,
    pub searched: Vec<String>,
    pub remarks: Vec<String>,
    pub variables: BTreeMap<String, BTreeMap<String, String>>,
}

impl Owner {
    pub fn candidate(
        &self,
        folder: EvidencePath,
        layout: &'static Layout,
        agent: Agent,
        basis: Basis,
    ) -> Candidate {
        let owner = self.clone();
        Candidate {
            folder,
            layout,
            agent,
            owner,
            basis,
            parts: None,
            named: false,
            passed_over: None,
        }
    }
}

impl SearchResult {
    pub fn fault(&mut self, fault: Fault, owner: &Owner) {
        self.faults.push((fault, owner.clone()));
    }

    /// The homes at one default location below `base`.
    pub fn probe(
        &mut self,
        base: &EvidencePath,
        (layout, location): (&'static Layout, &'static Location),
        owner: &Owner,
    ) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        for found in owner.volume.find(base, location.parts()) {
            match found {
                Ok(folder) if folder.kind() == Kind::Folder => {
                    candidates.push(owner.candidate(folder, layout, location.agent, Basis::Place));
                }
                Ok(_) => {}
                Err(fault) => self.fault(fault, owner),
            }
        }
        candidates
    }
}
