//! What a search turns up, before any folder is walked.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::hosts::Searched;
use super::ownership::Ownership;
use super::path::{EvidencePath, Fault, SPECIAL};
use super::volume::Volume;
use crate::catalog::locations::{Entry, Layout, Location};
use crate::model::{Agent, Name, SourceFile};
use crate::source::{Kind, Place};

/// The host and user to whom a folder's files belong.
#[derive(Clone, Debug)]
pub struct Owner {
    pub volume: Arc<Volume>,
    pub user: Option<Name>,
    /// The user's own folder, which `~` stands for.
    pub folder: Option<EvidencePath>,
    /// As [`SourceFile::user_folder`].
    pub user_folder: Option<Name>,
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
    /// The file whose setting or variable led to it.
    pub named_in: Option<EvidencePath>,
    /// Why it is skipped, whichever agent is selected.
    pub passed_over: Option<String>,
}

/// How a home was found. If two homes match a file equally well, the variant listed first wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Basis {
    Manifest,
    /// At a default place, or where the person who runs this program says that it is.
    Place,
    /// Through a link, a setting or a variable. The account's own files say that it is a home.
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
    pub ownership: Ownership,
    pub searched: Vec<String>,
    pub volumes: Vec<Searched>,
    pub remarks: Vec<String>,
    pub variables: BTreeMap<String, BTreeMap<String, String>>,
}

impl Owner {
    /// The machine, with no user.
    pub fn nobody(volume: impl Into<Arc<Volume>>) -> Self {
        Self { volume: volume.into(), user: None, folder: None, user_folder: None }
    }

    pub fn source_file(&self, location: &EvidencePath, agent: Agent) -> Arc<SourceFile> {
        Arc::new(SourceFile {
            path: location.shown(),
            host: self.volume.host.clone(),
            user: self.user.clone(),
            user_folder: self.user_folder.clone(),
            agent,
        })
    }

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
            named_in: None,
            passed_over: None,
        }
    }
}

impl Candidate {
    /// Whether everything in its folder is read.
    pub fn is_whole(&self) -> bool {
        self.parts.is_none() && self.layout.is_whole()
    }

    /// Where its files really are.
    pub fn place(&self) -> &Place {
        match (self.basis, self.parts.as_deref()) {
            (Basis::Loose, Some([file, ..])) => file.location.place(),
            _ => self.folder.place(),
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
                    let is_linked = folder.is_linked_from(base);
                    let basis = if is_linked { Basis::Relocation } else { Basis::Place };
                    candidates.push(owner.candidate(folder, layout, location.agent, basis));
                }
                Ok(other) if other.kind() == Kind::Special => {
                    self.fault(other.fault(SPECIAL), owner)
                }
                Ok(_) => {}
                Err(fault) => self.fault(fault, owner),
            }
        }
        candidates
    }
}
