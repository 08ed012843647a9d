//! The listings of the folders in which names are looked up. Each is read once.

use std::ffi::{OsStr, OsString};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use crate::source::{Kind, Place};

/// By folder, and by whether its names are percent-encoded. `Err` says why it cannot be listed.
type ByFolder = HashMap<(Place, bool), Result<Arc<Listing>, String>>;

#[derive(Clone, Default)]
pub struct Listings(Arc<Mutex<ByFolder>>);

#[derive(Default)]
pub struct Listing {
    /// Sorted by the names as they are stored.
    pub children: Vec<(OsString, Kind)>,
    /// Each child's name as it is meant and in lower case, with its index. Sorted.
    folded: Vec<(Box<str>, usize)>,
}

impl Listings {
    pub fn lock(&self) -> MutexGuard<'_, ByFolder> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Listing {
    /// `meant` gives the name that a stored one stands for.
    pub fn read(folder: &Place, meant: impl Fn(&OsStr) -> String) -> Result<Arc<Self>, String> {
        let listed = folder.list().map_err(|cause| cause.to_string())?;
        let mut children: Vec<_> = listed.into_iter().map(|(name, kind, _)| (name, kind)).collect();
        children.shrink_to_fit();
        let names = children.iter().map(|(name, _)| meant(name).to_ascii_lowercase().into());
        let mut folded: Vec<_> = names.zip(0..).collect();
        folded.sort_unstable();
        Ok(Arc::new(Self { children, folded }))
    }

    /// The children that have this name in any letter case.
    pub fn named(&self, name: &str) -> impl Iterator<Item = &(OsString, Kind)> + Clone {
        let name = name.to_ascii_lowercase();
        let start = self.folded.partition_point(|(other, _)| **other < *name);
        let same = self.folded[start..].iter().take_while(move |(other, _)| **other == *name);
        same.map(|&(_, index)| &self.children[index])
    }
}
