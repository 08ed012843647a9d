//! Which files are opened as archives, and which of their members are worth keeping at hand.

use std::io;

use super::path::EvidencePath;
use super::{image, recognise, triage};
use crate::catalog::locations::{self, HomeKind, Part, USERS};
use crate::catalog::settings::SETTINGS;
use crate::source::archive::{self, Archive, is_apple_double};
use crate::source::{Kind, Spool};

/// A file with one of these endings is an archive, or a damaged one.
const ARCHIVE_ENDINGS: [&str; 20] = [
    ".zip",
    ".zip.partial",
    ".tar",
    ".gz",
    ".tgz",
    ".tar.zst",
    ".tzst",
    ".xz",
    ".txz",
    ".bz2",
    ".tbz",
    ".tbz2",
    ".7z",
    ".rar",
    ".age",
    ".e01",
    ".l01",
    ".ad1",
    ".vhdx",
    ".qcow2",
];
/// In a folder of collections, files with these endings or with none are tried as archives too.
const POSSIBLE_ENDINGS: [&str; 8] =
    [".zst", ".bin", ".dat", ".partial", ".vhd", ".vmdk", ".img", ".raw"];

/// `None` if neither its contents nor its name make `file` a container.
pub fn open(file: &EvidencePath, spool: &Spool) -> io::Result<Option<Archive>> {
    let needed = |path: &str, head: &[u8]| is_needed(path) || recognise::may_be_transcript(head);
    let (source, name) = (file.place().source()?, file.name());
    let opened = archive::open(&source, spool, needed)?;
    if opened.is_some()
        || !is_named_as_archive(&name)
        || is_apple_double(name.as_bytes(), &source)
        || recognise::by_contents(file)?.is_some()
    {
        return Ok(opened);
    }
    if ends_in(&name, &[".zip"])
        && let Some(archive) = archive::open_zip_from_end(&source, spool)
    {
        return Ok(Some(archive));
    }
    let fault = if source.meta.size == 0 { "is empty" } else { "does not begin as one" };
    Err(io::Error::other(format!("it is named as an archive, but {fault}: copy it again")))
}

/// Whether `folder` is the one in which macOS zips the files' extended attributes, and holds
/// nothing else.
pub fn holds_only_attributes(folder: &EvidencePath) -> bool {
    if folder.kind() != Kind::Folder || folder.name() != "__MACOSX" {
        return false;
    }
    let mut holds_other = false;
    let listed = folder.place().descendants(&mut |path, kind, place| {
        holds_other = match kind {
            Kind::Folder => false,
            Kind::File => !place.source().is_ok_and(|file| is_apple_double(path.as_bytes(), &file)),
            Kind::Link | Kind::Special => true,
        };
        !holds_other
    });
    listed.is_ok() && !holds_other
}

pub fn is_named_as_archive(name: &str) -> bool {
    ends_in(name, &ARCHIVE_ENDINGS)
}

pub fn may_be_archive(name: &str) -> bool {
    !name.contains('.') || is_named_as_archive(name) || ends_in(name, &POSSIBLE_ENDINGS)
}

fn ends_in(name: &str, endings: &[&str]) -> bool {
    let name = name.to_ascii_lowercase();
    endings.iter().any(|ending| name.ends_with(ending))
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
        let is_excluded = entries.clone().flatten().any(|entry| entry.excluded);
        let own = entries.next_back().flatten();
        return own.is_some_and(|entry| !is_excluded || entry.parser.is_some())
            || locations::loose(name).is_some()
            || name.ends_with(".json") && path.contains(&SETTINGS.plugin_files.cache);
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
        || triage::is_record(&names)
        || image::describes_disk(&path)
        || USERS
            .startup_files
            .iter()
            .chain(&USERS.windows_startup_files)
            .any(|file| leads(&file.parts, tail(file.parts.len())))
        || (!is_on_a_disk
            && (name.contains(".jsonl") || (names.len() <= 3 && may_be_archive(name))))
}
