//! The homes that a collector's list shows, and that its collection lacks in whole or in part.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::catalog::locations::{self, Layout, Location, Part, Secrecy, USERS};
use crate::model::Agent;

/// Beyond this many homes, the rest are reported as one gap.
const MAX_NAMED_HOMES: usize = 10_000;

#[derive(Default)]
pub struct Uncollected {
    /// By path, as the list spells it.
    homes: BTreeMap<String, Lack>,
    has_more: bool,
}

enum Lack {
    Whole,
    Files { count: u64, first: String },
}

impl Uncollected {
    /// Notes a missing path, if it is a home or a file in one that would give rows.
    pub fn add(&mut self, path: &str, has_contents: bool, is_stored: impl Fn(&str) -> bool) {
        if !may_be_in_home(path) {
            return;
        }
        let separator = if path.starts_with('/') { "/" } else { "\\" };
        let names: Vec<_> = path.split(separator).collect();
        let Some((layout, location, end)) = innermost_home(&names) else { return };
        // Only Open Interpreter's own folders count: Codex's are not read unless asked for.
        if layout.companion || location.agent == Agent::Codex {
            return;
        }
        let (home, inside) = names.split_at(end);
        let base = &home[..end - location.parts().len()];
        let is_default = USERS.folders.iter().any(|user| ends_with(base, &user.path.parts));
        // A project has a folder with the name of a home, but with only settings in it.
        let is_marked = layout.marks.is_empty()
            || layout
                .marks
                .iter()
                .any(|mark| inside.first().is_some_and(|it| mark.parts[0].matches(it)));
        let relative = inside.join("/");
        let is_evidence =
            has_contents && (is_default || is_marked) && gives_rows(layout, &relative);
        let home = home.join(separator);
        if !is_stored(&home) && (is_evidence || (is_default && layout.is_whole())) {
            self.note(home, Lack::Whole);
        } else if is_evidence {
            self.note(home, Lack::Files { count: 1, first: relative });
        }
    }

    pub fn gaps(self) -> impl Iterator<Item = String> {
        let gaps = self.homes.into_iter().map(|(home, lack)| match lack {
            Lack::Whole => format!("{home} is in the collector's list, but was not collected"),
            Lack::Files { count, first } => {
                let rest = if count > 1 { format!(" and {} more", count - 1) } else { "".into() };
                format!("{home} was collected without {first}{rest}, which the collector lists")
            }
        });
        let more = format!("more than {MAX_NAMED_HOMES} homes were not collected in full");
        gaps.chain(self.has_more.then_some(more))
    }

    fn note(&mut self, home: String, lack: Lack) {
        let is_full = self.homes.len() == MAX_NAMED_HOMES;
        match self.homes.get_mut(&home) {
            Some(Lack::Files { count, .. }) => *count += 1,
            Some(Lack::Whole) => {}
            None if is_full => self.has_more = true,
            None => _ = self.homes.insert(home, lack),
        }
    }
}

fn user_locations() -> impl Iterator<Item = (&'static Layout, &'static Location)> {
    locations::locations().filter(|(_, location)| location.is_per_user())
}

/// A quick test that nearly all of a disk's paths fail.
fn may_be_in_home(path: &str) -> bool {
    static HOMES: LazyLock<Regex> = LazyLock::new(|| {
        let paths = user_locations().map(|(_, location)| {
            let names = location.parts().iter().map(|part| locations::regex_of(&part.text));
            names.collect::<Vec<_>>().join(r"[/\\]")
        });
        let pattern = format!("(?i-u){}", paths.collect::<Vec<_>>().join("|"));
        Regex::new(&pattern).expect("the catalog's globs compile")
    });
    HOMES.is_match(path.as_bytes())
}

/// The last default location in a path, with the number of names up to its end.
fn innermost_home(names: &[&str]) -> Option<(&'static Layout, &'static Location, usize)> {
    (1..=names.len()).rev().find_map(|end| {
        let (layout, location) =
            user_locations().find(|(_, location)| ends_with(&names[..end], location.parts()))?;
        Some((layout, location, end))
    })
}

fn ends_with(names: &[&str], parts: &[Part]) -> bool {
    names.len() >= parts.len()
        && names.iter().rev().zip(parts.iter().rev()).all(|(name, part)| part.matches(name))
}

fn gives_rows(layout: &Layout, relative: &str) -> bool {
    let mut folders = relative.match_indices('/').map(|(at, _)| layout.classify(&relative[..at]));
    let is_read =
        |entry: &locations::Entry| entry.parser.is_some() && entry.secrecy != Secrecy::Credential;
    layout.classify(relative).is_some_and(is_read)
        && !folders.any(|entry| entry.is_some_and(|entry| entry.excluded))
}
