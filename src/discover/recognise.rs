//! What a file is that lies in no home.

use std::io::{self, Read};

use super::candidate::Start;
use super::path::EvidencePath;
use super::{image, triage};
use crate::catalog::locations::{self, Entry, HomeKind, Layout, Parser, Part, USERS};
use crate::read::document::Document;

const HEAD_BYTES: u64 = 16 << 10;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
const SIDECARS: [&str; 3] = ["-wal", "-shm", "-journal"];

/// In a folder of collections, files with these endings or with none are tried as archives.
const ARCHIVE_ENDINGS: [&str; 22] = [
    "zip", "tar", "gz", "tgz", "zst", "tzst", "bin", "dat", "partial", "7z", "rar", "xz", "bz2",
    "age", "e01", "ad1", "vhd", "vhdx", "vmdk", "qcow2", "img", "raw",
];

pub type Recognised = (&'static Layout, &'static Entry);

pub fn by_contents(file: &EvidencePath) -> io::Result<Option<Recognised>> {
    let source = file.place().source()?;
    let mut head = source.head(HEAD_BYTES)?;
    if head.starts_with(&ZSTD_MAGIC) {
        head.clear();
        // An error is ignored: the bytes decoded before it are enough to recognise the file.
        let _ = zstd::Decoder::new(source.stream()?)?.take(HEAD_BYTES).read_to_end(&mut head);
    }
    Ok(locations::by_contents(Document::decode(&head).text()))
}

/// Recognises a file that was given as an INPUT. Its name may be that of any parsed file in a home.
pub fn named(file: &EvidencePath) -> io::Result<Option<Recognised>> {
    let name = file.name();
    let in_home = |(id, folder)| {
        let layout = locations::layout(id)?;
        let entry = layout.classify(&format!("{folder}{name}"))?;
        entry.parser.map(|_| (layout, entry))
    };
    match locations::loose(&name)
        .or_else(|| [("agent", ""), ("ipython", "")].into_iter().find_map(in_home))
    {
        None => Ok(by_contents(file)?.or_else(|| in_home(("agent", "rules/")))),
        known => Ok(known),
    }
}

/// The name of a sidecar's database, and any other name as it is.
pub fn without_sidecar_ending(name: &str) -> &str {
    SIDECARS.iter().find_map(|end| name.strip_suffix(end)).unwrap_or(name)
}

/// The file, and if it is a database or one of its sidecars, the rest of them.
pub fn with_sidecars(file: &EvidencePath, entry: &'static Entry) -> Vec<Start> {
    let mut locations = vec![file.clone()];
    if let (Some(Parser::Store | Parser::KernelHistory), Some(folder)) =
        (entry.parser, file.parent())
    {
        let name = file.name();
        let database = without_sidecar_ending(&name);
        let names = [""].iter().chain(&SIDECARS).map(|end| format!("{database}{end}"));
        locations.extend(
            names.filter(|other| *other != name).filter_map(|name| folder.child(&name).ok()?),
        );
    }
    locations.into_iter().map(|location| Start { location, entry: Some(entry) }).collect()
}

pub fn may_be_archive(name: &str) -> bool {
    let is_known =
        |ending: &str| ARCHIVE_ENDINGS.iter().any(|known| known.eq_ignore_ascii_case(ending));
    name.rsplit_once('.').is_none_or(|(_, ending)| is_known(ending))
}

/// Whether an archive's member is likely to be read, as far as its path alone tells.
pub fn is_needed(path: &str) -> bool {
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
