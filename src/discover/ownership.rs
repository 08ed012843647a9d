//! Whose a file or folder is. Only where it lies and who owns it decide that, never what a setting
//! or a link says.

use std::sync::Arc;

use foldhash::HashMap;

use super::candidate::Owner;
use super::image;
use super::volume::Volume;
use crate::catalog::locations::USERS;
use crate::model::Name;
use crate::source::Place;

/// What root owns tells nothing: a careless copy gives it everything.
const ROOT_ID: &str = "0";

#[derive(Debug, Default)]
pub struct Ownership {
    /// The accounts' own folders.
    folders: HashMap<Place, Owner>,
    /// The account with each id on each disk. `None` if the folders of several have that id.
    ids: HashMap<(Place, String), Option<Name>>,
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
    /// Makes the folder of `owner` that account's. `id` is its user id, if the system lists one.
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

    /// Adds the folders on `volume` that have the path of a user's folder.
    pub fn add_usual(&mut self, volume: &Arc<Volume>) {
        let found = USERS.folders.iter().flat_map(|it| volume.find(&volume.root, &it.path.parts));
        for folder in found.flatten() {
            if let Some((user, _)) = image::user_at(&folder) {
                self.add(
                    &Owner { volume: volume.clone(), user: Some(user), folder: Some(folder) },
                    None,
                );
            }
        }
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
            let id = place.owner().filter(|id| id != ROOT_ID)?;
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
