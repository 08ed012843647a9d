//! What the folders above a folder of an INPUT show: its disk, and the user's folder that it is in.

use std::sync::Arc;

use foldhash::HashMap;

use super::candidate::{Basis, Candidate, Owner};
use super::image::{self, Login};
use super::path::EvidencePath;
use super::triage::Triage;
use super::volume::{Reach, Volume};
use crate::catalog::locations::{self, USERS};
use crate::model::{Name, Zone};
use crate::source::Place;

#[derive(Clone)]
pub struct Context {
    pub owner: Owner,
    /// Once the disk's root has been met.
    disk: Option<Arc<Disk>>,
    /// An account can have made the folders here, so their names do not tell whose they are.
    is_writable: bool,
    /// How many folders and archives lie above.
    pub depth: usize,
    pub archives: usize,
}

struct Disk {
    /// The machine, with no user.
    owner: Owner,
    /// By the accounts' folders.
    logins: HashMap<Place, Login>,
    /// The accounts by their user ids, if the folders of several still have those ids. A copy gives
    /// all files one owner.
    names: HashMap<String, Name>,
}

impl Disk {
    fn new(owner: Owner, logins: HashMap<Place, Login>) -> Self {
        let is_intact = |(folder, login): &(&Place, &Login)| {
            login.can_log_in && login.uid != "0" && folder.owner().as_ref() == Some(&login.uid)
        };
        let intact = logins.iter().filter(is_intact);
        let mut names: HashMap<_, _> =
            intact.map(|(_, it)| (it.uid.clone(), it.name.clone())).collect();
        if names.len() < 2 {
            names.clear();
        }
        Self { owner, logins, names }
    }

    fn maker_of(&self, folder: &EvidencePath) -> Option<Name> {
        self.names.get(&folder.place().owner()?).cloned()
    }
}

/// A folder that may be a user's own.
pub struct UserFolder {
    pub owner: Owner,
    /// False if only a home in the folder would show that it is the user's.
    pub is_sure: bool,
}

impl Context {
    /// At the top of an INPUT or an archive, beyond which nothing is read.
    pub fn new(top: &EvidencePath, host: Option<Name>, zone: Option<Zone>) -> Self {
        let (root, reach) = (top.top().clone(), Reach::Inside(top.place().clone()));
        let volume = Volume {
            root,
            reach,
            host,
            zone,
            machine: None,
            is_collection: false,
            collected: None,
            custody: None,
            times: None,
        };
        Self { owner: Owner::nobody(volume), disk: None, is_writable: false, depth: 0, archives: 0 }
    }

    /// Treats `folder` as another collector's output.
    pub fn enter_collection(&mut self, folder: &EvidencePath, triage: &Triage) {
        let volume = Arc::make_mut(&mut self.owner.volume);
        volume.host = volume.host.take().or_else(|| triage.host.clone());
        volume.zone = volume.zone.take().or_else(|| triage.zone.clone());
        volume.is_collection = true;
        volume.times = triage.times.clone();
        volume.machine = Some(folder.place().clone());
    }

    /// Treats `folder` as the root of a disk, if it looks like one.
    pub fn enter_root(&mut self, folder: &EvidencePath) {
        let mut volume = Volume { root: folder.clone(), ..Volume::clone(&self.owner.volume) };
        // A disk inside a disk is a container or a backup, and part of the same machine.
        if self.disk.is_some() || self.owner.user.is_some() || !image::is_root(&volume) {
            return;
        }
        volume.host = volume.host.clone().or_else(|| image::host(&volume));
        volume.zone = volume.zone.clone().or_else(|| image::zone(&volume));
        volume.machine.get_or_insert_with(|| folder.place().clone());
        // Of several accounts with one folder, the first has it.
        let logins = image::logins(&volume).into_iter().rev();
        let logins = logins.filter_map(|login| {
            let folder = volume.resolve(&login.folder).ok()??;
            (folder != volume.root).then(|| (folder.place().clone(), login))
        });
        let logins = logins.collect();
        self.owner = Owner::nobody(volume);
        self.disk = Some(Disk::new(self.owner.clone(), logins).into());
    }

    pub fn is_root(&self, folder: &EvidencePath) -> bool {
        self.disk.as_ref().is_some_and(|disk| *folder == disk.owner.volume.root)
    }

    /// Notes that any account may write in `folder`, if that is so.
    pub fn enter_open_folder(&mut self, folder: &EvidencePath) {
        let mut bases = USERS.open_to_all.iter().filter_map(|path| folder.base_of(&path.parts));
        // A triage can lack `etc`, and then only the users' folders show where the root is.
        let has_users = |base: &EvidencePath| {
            let volume = &self.owner.volume;
            let mut usual = USERS.folders.iter().filter(|it| it.user.is_none());
            self.disk.is_none()
                && volume.holds(base)
                && usual.any(|it| volume.has(base, &it.path.parts))
        };
        self.is_writable |= bases.any(|base| self.is_root(base) || has_users(base));
    }

    /// The home at a default location that is `input` or holds it.
    pub fn home_around(&self, input: &EvidencePath) -> Option<Candidate> {
        input.ancestors().find_map(|folder| {
            locations::locations().find_map(|(layout, location)| {
                let base = folder.base_of(location.parts())?;
                let owner = match location.is_per_user() {
                    true => self.user_of(base).map_or_else(|| self.owner.clone(), |it| it.owner),
                    false => self.rooted_at(base),
                };
                let candidate =
                    owner.candidate(folder.clone(), layout, location.agent, Basis::Place);
                Some(Candidate { named: true, ..candidate })
            })
        })
    }

    /// Assigns everything below a user's folder to that user.
    pub fn enter_user(&mut self, user: &UserFolder) {
        self.owner = user.owner.clone();
        // A folder called `root` is as often the root of an image.
        self.is_writable |= user.is_sure || user.owner.user.as_deref() != Some("root");
    }

    /// Whose `folder` is, if the disk lists it or it has the path of a user's folder.
    pub fn user_of(&self, folder: &EvidencePath) -> Option<UserFolder> {
        let named = image::user_at(folder);
        let is_usual = named.as_ref().is_some_and(|(user, root)| match self.disk {
            Some(_) => self.is_root(root),
            None => &**user != "root",
        });
        let own = Some(folder.clone());
        if let Some(disk) = &self.disk
            && let Some(login) = disk.logins.get(folder.place())
        {
            let (user, user_folder) =
                (Some(login.name.clone()), Some(login.folder.as_str().into()));
            let owner = Owner { user, folder: own, user_folder, ..disk.owner.clone() };
            return Some(UserFolder { owner, is_sure: is_usual || login.can_log_in });
        }
        let (user, root) = named?;
        let machine = self.rooted_at(root);
        let (user, user_folder) = if self.is_writable {
            (self.owner.user.clone(), self.owner.user_folder.clone())
        } else {
            match self.disk.as_ref().and_then(|disk| disk.maker_of(folder)) {
                Some(maker) if maker != user => (Some(maker), None),
                _ => (Some(user), image::user_folder(&machine.volume, folder)),
            }
        };
        let owner = Owner { user, folder: own, user_folder, ..machine };
        Some(UserFolder { owner, is_sure: is_usual && !self.is_writable })
    }

    pub fn rooted_at(&self, root: &EvidencePath) -> Owner {
        let volume = Volume { root: root.clone(), ..Volume::clone(&self.owner.volume) };
        Owner::nobody(volume)
    }

    pub fn is_on_a_disk(&self) -> bool {
        self.owner.volume.machine.is_some() || self.owner.folder.is_some()
    }
}
