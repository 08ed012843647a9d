//! What a file is that lies in no home.

use std::io::{self, Read};

use super::seed::Start;
use super::spot::Spot;
use crate::catalog::locations::{self, Entry, Layout, Parser};
use crate::read::document::Document;

const HEAD_BYTES: u64 = 16 << 10;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
pub const SIDECARS: [&str; 3] = ["-wal", "-shm", "-journal"];

pub type Known = (&'static Layout, &'static Entry);

pub fn by_contents(file: &Spot) -> io::Result<Option<Known>> {
    let source = file.place().source()?;
    let mut head = source.head(HEAD_BYTES)?;
    if head.starts_with(&ZSTD_MAGIC) {
        head.clear();
        // What was decoded before a failure is enough to go by.
        let _ = zstd::Decoder::new(source.stream()?)?.take(HEAD_BYTES).read_to_end(&mut head);
    }
    Ok(locations::by_contents(Document::decode(&head).text()))
}

/// For a file that the user named, any name that a home gives to a parsed file will do.
pub fn named(file: &Spot) -> io::Result<Option<Known>> {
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

/// The file, and if it is a database or one of its sidecars, the rest of them.
pub fn with_sidecars(file: &Spot, entry: &'static Entry) -> Vec<Start> {
    let mut spots = vec![file.clone()];
    if let (Some(Parser::Store | Parser::KernelHistory), Some(folder)) =
        (entry.parser, file.parent())
    {
        let name = file.name();
        let database = SIDECARS.iter().find_map(|end| name.strip_suffix(end)).unwrap_or(&name);
        let names = [""].iter().chain(&SIDECARS).map(|end| format!("{database}{end}"));
        spots.extend(
            names.filter(|other| *other != name).filter_map(|name| folder.child(&name).ok()?),
        );
    }
    spots.into_iter().map(|spot| Start { spot, entry: Some(entry) }).collect()
}
