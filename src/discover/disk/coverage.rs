//! Whether a file that the evidence lacks was also absent from the source host, or was only not
//! copied.

use std::sync::Arc;

use foldhash::HashMap;

use crate::catalog::locations::{self, USERS};
use crate::discover::{EvidencePath, Volume, image};
use crate::source::{Kind, Place};

/// Programs of the operating system, which only a copy of the whole disk has.
const SYSTEM_PROGRAMS: [&str; 2] = ["usr/bin/env", "Windows/explorer.exe"];

pub struct Coverage {
    volume: Arc<Volume>,
    /// What the folders hold that have been looked at.
    contents: HashMap<Place, Contents>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Contents {
    Unreadable,
    Empty,
    /// Only folders, and files that a copy of the agent's evidence alone would have too.
    Selected,
    Ordinary,
}

impl Coverage {
    pub fn new(volume: Arc<Volume>) -> Self {
        Self { volume, contents: HashMap::default() }
    }

    /// Whether the evidence would have the path `absent` below `folder`, if the source host had it.
    /// `folder` lacks the first name of that path.
    pub fn would_show(&mut self, folder: &EvidencePath, absent: &str) -> bool {
        let volume = self.volume.clone();
        if volume.is_live() {
            return true;
        }
        let is_image = !volume.is_collection && folder.place().on_disk().is_some();
        // macOS can store an accent in another form, and Windows has short names such as `PROGRA~1`.
        let name = absent.split('/').next().unwrap_or_default();
        let may_have_other_name = !name.is_ascii() || name.contains('~');
        if !is_image || may_have_other_name || *folder == volume.root {
            return false;
        }
        let is_parent = name == absent;
        let is_users =
            |it: &EvidencePath| image::user_at(it).is_some_and(|at| *at.1 == volume.root);
        match self.contents(folder) {
            Contents::Unreadable => false,
            // Elsewhere, an empty folder is often where another filesystem was mounted.
            Contents::Empty if is_parent && folder.ancestors().skip(1).any(is_users) => true,
            Contents::Selected | Contents::Ordinary if self.is_whole_disk() => true,
            Contents::Ordinary if is_parent && is_users(folder) => true,
            // Part of a disk is copied project by project, with a few files that describe the host.
            _ => {
                let is_in_project = |it: &&EvidencePath| {
                    let is_systems =
                        it.parent() == Some(&volume.root) && image::may_mark_root(&it.name());
                    volume.holds(it) && **it != volume.root && !is_users(it) && !is_systems
                };
                let mut project = folder.ancestors().take_while(is_in_project);
                project.any(|it| self.contents(it) == Contents::Ordinary)
            }
        }
    }

    fn is_whole_disk(&self) -> bool {
        let has = |path| matches!(self.volume.at(&self.volume.root, path), Ok(Some(_)));
        SYSTEM_PROGRAMS.into_iter().any(has)
    }

    fn contents(&mut self, folder: &EvidencePath) -> Contents {
        let is_ordinary = |it: &EvidencePath| it.kind() == Kind::File && !is_evidence(&it.name());
        *self.contents.entry(folder.place().clone()).or_insert_with(|| {
            match self.volume.children(folder) {
                Err(_) => Contents::Unreadable,
                Ok(children) if children.is_empty() => Contents::Empty,
                Ok(children) if children.iter().any(is_ordinary) => Contents::Ordinary,
                Ok(_) => Contents::Selected,
            }
        })
    }
}

/// Whether the catalog knows a file of this name in a project or in a user's folder.
fn is_evidence(name: &str) -> bool {
    locations::layout("project").is_some_and(|layout| layout.classify(name).is_some())
        || USERS.startup_files.iter().any(|path| path.text == name)
}
