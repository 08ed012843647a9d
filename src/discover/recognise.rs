//! What a file is that lies in no home.

use std::io::{self, Read};

use super::candidate::Start;
use super::path::EvidencePath;
use crate::catalog::locations::{self, Entry, Layout, Parser};
use crate::read::document::Document;

const HEAD_BYTES: u64 = 16 << 10;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
const SIDECARS: [&str; 3] = ["-wal", "-shm", "-journal"];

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

/// Whether a file that begins with `head` is a transcript, whatever its name and place.
pub fn is_transcript(head: &[u8]) -> bool {
    locations::by_contents(Document::decode(head).text())
        .is_some_and(|(_, entry)| entry.parser == Some(Parser::Rollout))
}
