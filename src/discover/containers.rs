//! Which files are opened as archives, and which of their members are worth keeping at hand.

use std::io;

use super::path::EvidencePath;
use super::{image, recognise, triage};
use crate::catalog::locations::{self, HomeKind, Part, USERS};
use crate::source::Spool;
use crate::source::archive::{self, Archive};

/// In a folder of collections, files with these endings or with none are tried as archives.
const ARCHIVE_ENDINGS: [&str; 22] = [
    "zip", "tar", "gz", "tgz", "zst", "tzst", "bin", "dat", "partial", "7z", "rar", "xz", "bz2",
    "age", "e01", "ad1", "vhd", "vhdx", "vmdk", "qcow2", "img", "raw",
];

/// `None` if `file` is no kind of container.
pub fn open(file: &EvidencePath, spool: &Spool) -> io::Result<Option<Archive>> {
    let needed = |path: &str, head: &[u8]| is_needed(path) || recognise::is_transcript(head);
    archive::open(&file.place().source()?, spool, needed)
}

/// Whether macOS made a folder of this name for the extended attributes of a zip's members.
pub fn holds_only_attributes(name: &str) -> bool {
    name == "__MACOSX"
}

pub fn may_be_archive(name: &str) -> bool {
    let is_known =
        |ending: &str| ARCHIVE_ENDINGS.iter().any(|known| known.eq_ignore_ascii_case(ending));
    name.rsplit_once('.').is_none_or(|(_, ending)| is_known(ending))
}

/// Whether an archive's member is likely to be read, as far as its path alone tells.
fn is_needed(path: &str) -> bool {
    let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    let names: Vec<_> = path.split('/').collect();
    let name = names[names.len() - 1];
    let leads = |parts: &[Part], at: usize| {
        names.len() - at >= parts.len()
            && parts.iter().zip(&names[at..]).all(|(part, name)| part.matches(name))
    };
    let homes = (0..names.len()).rev().flat_map(|at| {
        let places = locations::locations().filter(move |(_, place)| leads(place.parts(), at));
        places.map(move |(layout, place)| (layout, at + place.parts().len()))
    });
    if let Some((layout, at)) = homes.max_by_key(|&(_, at)| at) {
        let mut entries =
            (at + 1..=names.len()).map(|end| layout.classify(&names[at..end].join("/")));
        return !entries.clone().flatten().any(|entry| entry.excluded)
            && entries.next_back().flatten().is_some();
    }
    let tail = |count: usize| names.len().saturating_sub(count);
    let is_in_some_home = (tail(4)..names.len()).any(|at| {
        let relative = names[at..].join("/");
        locations::layouts().iter().any(|layout| {
            layout
                .classify(&relative)
                .is_some_and(|entry| entry.parser.is_some() || layout.kind == HomeKind::Project)
        })
    });
    let is_on_a_disk = names.iter().any(|name| ["home", "Users", "[root]"].contains(name));
    is_in_some_home
        || locations::loose(name).is_some()
        || triage::is_marker(name)
        || image::describes_disk(&path)
        || USERS.startup_files.iter().any(|file| leads(&file.parts, tail(file.parts.len())))
        || (!is_on_a_disk
            && (name.contains(".jsonl") || (names.len() <= 3 && may_be_archive(name))))
}
