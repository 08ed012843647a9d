//! What the report takes from the `changes` table: each file, commit and package once.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::analyze::changes::{ChangeKind, ChangeRow};
use crate::analyze::shell::{is_within, resolve};
use crate::model::Name;
use crate::model::table::Table;

#[derive(Default)]
pub struct Changed {
    /// What the table could not say.
    pub remarks: Vec<String>,
    targets: Vec<Target>,
    places: HashMap<(Option<Name>, ChangeKind, String), usize>,
}

pub struct Target {
    pub latest: ChangeRow,
    pub changes: u64,
    /// It is a file, and some change was made to it from a session in another folder.
    pub is_outside_project: bool,
}

impl Changed {
    pub fn add(&mut self, row: &ChangeRow) {
        let mut latest = row.clone();
        latest.by.prompt = None;
        let is_outside = |(path, project): (&str, &str)| {
            row.kind() == ChangeKind::File && !is_within(&resolve(path, ""), &resolve(project, ""))
        };
        let is_outside_project =
            row.target().zip(row.by.scope.project_path.as_deref()).is_some_and(is_outside);
        // Commits whose hash is not recorded are all different ones.
        let key = row.target().map(|it| (row.by.origin.file.host.clone(), row.kind(), it.into()));
        let next = self.targets.len();
        let place = key.map_or(next, |key| *self.places.entry(key).or_insert(next));
        let Some(known) = self.targets.get_mut(place) else {
            return self.targets.push(Target { latest, changes: 1, is_outside_project });
        };
        known.changes += 1;
        known.is_outside_project |= is_outside_project;
        if latest.timestamp() >= known.latest.timestamp() {
            known.latest = latest;
        }
    }

    /// Those outside their projects first, and then the latest.
    pub(super) fn of_kind(&self, kind: ChangeKind) -> Vec<&Target> {
        let mut all: Vec<_> = self.targets.iter().filter(|it| it.latest.kind() == kind).collect();
        all.sort_by_key(|it| Reverse((it.is_outside_project, it.latest.timestamp())));
        all
    }
}
