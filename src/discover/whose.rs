//! Whose a folder of an INPUT is, as far as the folders above it show.

use std::sync::Arc;

use super::candidate::{Basis, Candidate, Owner};
use super::image::{self, Login};
use super::path::EvidencePath;
use super::triage::Triage;
use super::volume::{Reach, Volume};
use crate::catalog::locations;
use crate::model::{Name, Zone};

#[derive(Clone)]
pub struct Context {
    pub owner: Owner,
    /// The disk's accounts, once its root has been met.
    logins: Option<Arc<[Login]>>,
    /// How many folders and archives lie above.
    pub depth: usize,
    pub archives: usize,
}

impl Context {
    /// At the top of an INPUT or an archive, beyond which nothing is read.
    pub fn new(top: &EvidencePath, host: Option<Name>, zone: Option<Zone>) -> Self {
        let (root, reach) = (top.top().clone(), Reach::Inside(top.place().clone()));
        let volume =
            Volume { root, reach, host, zone, machine: None, collected: None, times: None }.into();
        Self {
            owner: Owner { volume, user: None, folder: None },
            logins: None,
            depth: 0,
            archives: 0,
        }
    }

    /// Treats `folder` as another collector's output from the machine `host`.
    pub fn enter_collection(&mut self, folder: &EvidencePath, triage: &Triage) {
        let volume = Arc::make_mut(&mut self.owner.volume);
        volume.host = volume.host.take().or_else(|| triage.host.clone());
        volume.zone = volume.zone.take().or_else(|| triage.zone.clone());
        volume.times = triage.times.clone();
        volume.machine = Some(folder.place().clone());
    }

    /// Treats `folder` as the root of a disk, if it looks like one.
    pub fn enter_root(&mut self, folder: &EvidencePath) {
        let mut volume = Volume { root: folder.clone(), ..Volume::clone(&self.owner.volume) };
        // A disk inside a disk is a container or a backup, and part of the same machine.
        if self.logins.is_some() || self.owner.user.is_some() || !image::is_root(&volume) {
            return;
        }
        volume.host = volume.host.clone().or_else(|| image::host(&volume));
        volume.zone = volume.zone.clone().or_else(|| image::zone(&volume));
        volume.machine.get_or_insert_with(|| folder.place().clone());
        self.logins = Some(image::logins(&volume).into());
        self.owner = Owner { volume: volume.into(), user: None, folder: None };
    }

    pub fn is_root(&self, folder: &EvidencePath) -> bool {
        self.logins.is_some() && *folder == self.owner.volume.root
    }

    /// The home at a default location that is `input` or holds it.
    pub fn home_around(&self, input: &EvidencePath) -> Option<Candidate> {
        input.ancestors().find_map(|folder| {
            locations::locations().find_map(|(layout, location)| {
                let base = folder.base_of(location.parts())?;
                let owner = match location.is_per_user() {
                    true => self.user_of(base).unwrap_or_else(|| self.owner.clone()),
                    false => self.rooted_at(base),
                };
                let candidate =
                    owner.candidate(folder.clone(), layout, location.agent, Basis::Place);
                Some(Candidate { named: true, ..candidate })
            })
        })
    }

    /// Assigns everything below `folder` to a user, if `folder` has the path of a user's folder and
    /// no user is known yet.
    pub fn enter_user(&mut self, folder: &EvidencePath) {
        let Some((user, root)) = image::user_at(folder).filter(|_| self.owner.user.is_none())
        else {
            return;
        };
        // A folder called `root` is as often the root of an image.
        let fits = match self.logins {
            Some(_) => *root == self.owner.volume.root,
            None => &*user != "root",
        };
        if let Some(owner) = self.user_of(folder).filter(|_| fits) {
            self.owner = owner;
        }
    }

    /// Who `folder` belongs to, if it is a user's own.
    pub fn user_of(&self, folder: &EvidencePath) -> Option<Owner> {
        let listed = self.logins.as_deref().and_then(|logins| {
            let path = format!("/{}", folder.relative_to(&self.owner.volume.root));
            logins.iter().find(|login| login.folder == path)
        });
        let (user, root) = match listed {
            Some(login) => (login.name.clone(), &self.owner.volume.root),
            None => image::user_at(folder)?,
        };
        Some(Owner { user: Some(user), folder: Some(folder.clone()), ..self.rooted_at(root) })
    }

    pub fn rooted_at(&self, root: &EvidencePath) -> Owner {
        let volume = Volume { root: root.clone(), ..Volume::clone(&self.owner.volume) };
        Owner { volume: volume.into(), user: None, folder: None }
    }

    pub fn is_on_a_disk(&self) -> bool {
        self.owner.volume.machine.is_some() || self.owner.folder.is_some()
    }
}
