//! Whose a file or folder is. Only where it lies and who owns it decide that, never what a setting
//! or a link says.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::candidate::Owner;
use super::volume::Reach;
use crate::model::Name;
use crate::source::{Place, os};

#[derive(Debug, Default)]
pub struct Ownership {
    /// The accounts' own folders.
    folders: HashMap<Place, Owner>,
    /// The account with each id on each disk. `None` if the folders of several have that id.
    ids: HashMap<(Place, String), Option<Name>>,
    /// In our own archives this was decided when they were made. These are the accounts that each
    /// path was read for, and those of each project.
    archived: HashMap<Place, SmallVec<[Option<Name>; 1]>>,
    archived_projects: HashMap<Place, Vec<Owner>>,
}

/// How a place stands to the account whose files led to it.
#[derive(Clone, Copy, Debug)]
pub enum Claim<'a> {
    /// It lies in the account's folder, or the account owns it.
    Own,
    /// It is nobody's in particular, and is read for each account that leads to it.
    Shared,
    /// It lies in the folder of this other account.
    Foreign(&'a Owner),
}

impl Ownership {
    /// Makes the folder of `owner` that account's. Without an `id`, the folder's owner is taken.
    pub fn add(&mut self, owner: &Owner, id: Option<&str>) {
        let Some(folder) = &owner.folder else { return };
        // A link to another account's folder does not take it over.
        if folder.link().is_some() && self.folders.contains_key(folder.place()) {
            return;
        }
        self.folders.insert(folder.place().clone(), owner.clone());
        if let Some(id) = id.map(String::from).or_else(|| folder.place().owner()) {
            let key = (owner.volume.root.place().clone(), id);
            let user = self.ids.entry(key).or_insert_with(|| owner.user.clone());
            user.take_if(|user| Some(&*user) != owner.user.as_ref());
        }
    }

    pub fn add_archived(&mut self, place: &Place, users: impl Iterator<Item = Option<Name>>) {
        self.archived.entry(place.clone()).or_default().extend(users);
    }

    pub fn add_archived_project(&mut self, folder: &Place, owner: Owner) {
        self.archived_projects.entry(folder.clone()).or_default().push(owner);
    }

    /// Whether `place` is in one of our archives, which has it only for other accounts.
    pub fn is_archived_for_others(&self, owner: &Owner, place: &Place) -> bool {
        self.archived.get(place).is_some_and(|users| !users.contains(&owner.user))
    }

    /// The account that `place` is read for when `finder` comes upon it, as in a search or in a
    /// session's working directory.
    pub fn reader(&self, finder: &Owner, place: &Place) -> Owner {
        let holder = match (self.archived_projects.get(place), self.claim(finder, place)) {
            (Some(owners), _) if owners.iter().all(|it| it.user != finder.user) => &owners[0],
            (None, Claim::Foreign(holder)) => holder,
            _ => return finder.clone(),
        };
        // If the finder may read anything, the holder could lead it anywhere.
        let volume =
            if finder.volume.reach == Reach::Live(None) { &holder.volume } else { &finder.volume };
        Owner { volume: volume.clone(), folder: finder.folder.clone(), ..holder.clone() }
    }

    /// The account in whose folder `place` really lies.
    pub fn holder(&self, place: &Place) -> Option<&Owner> {
        place.ancestors().find_map(|folder| self.folders.get(&folder))
    }

    pub fn claim(&self, owner: &Owner, place: &Place) -> Claim<'_> {
        match self.holder(place) {
            Some(holder) if holder.user == owner.user => Claim::Own,
            // Only on this machine is a file's owner sure to be the original one.
            Some(holder) if !owner.volume.is_live() || !self.owns(owner, place) => {
                Claim::Foreign(holder)
            }
            Some(_) => Claim::Own,
            None if self.owns(owner, place) => Claim::Own,
            None => Claim::Shared,
        }
    }

    fn owns(&self, owner: &Owner, place: &Place) -> bool {
        let user = || {
            // What root owns tells nothing: a careless copy gives it everything.
            let id = place.owner().filter(|id| id != os::SUPERUSER)?;
            self.ids.get(&(owner.volume.root.place().clone(), id))?.as_ref()
        };
        owner.user.as_ref().is_some_and(|name| user() == Some(name))
    }
}

impl Claim<'_> {
    /// Why a place is not read for the account that led to it.
    pub fn refusal(self) -> Option<String> {
        let Self::Foreign(holder) = self else { return None };
        Some(format!("which is in the folder of {}", holder.user.as_deref()?))
    }
}
