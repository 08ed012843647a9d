//! What a file is whose place does not tell.

use std::io::{self, Read};

use super::candidate::Start;
use super::path::EvidencePath;
use crate::catalog::locations::{self, Entry, HomeKind, Layout, Parser};
use crate::parse::rollout::{self, FileName};
use crate::read::document::Document;
use crate::read::json::{self, Json, Tape};
use crate::source::{SNIFFED_BYTES, Source};

const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
const SIDECARS: [&str; 3] = ["-wal", "-shm", "-journal"];

pub type Recognised = (&'static Layout, &'static Entry);

pub fn by_contents(file: &EvidencePath) -> io::Result<Option<Recognised>> {
    let source = file.place().source()?;
    let head = decompressed(source.head(SNIFFED_BYTES)?, &source)?;
    Ok(locations::by_contents(Document::decode(&head).text()))
}

/// The entry of a transcript that has been moved or renamed within a home of this `layout`, where
/// its path makes it `placed`.
pub fn transcript(
    file: &EvidencePath,
    source: &Source,
    layout: &Layout,
    placed: Option<&Entry>,
) -> io::Result<Option<&'static Entry>> {
    let head = decompressed(source.sniff()?, source)?;
    let parser = if has_transcripts_name(file) || starts_rollout(&head) {
        Parser::Rollout
    } else if layout.kind == HomeKind::Legacy
        && placed.is_none_or(|entry| entry.parser.is_none())
        && starts_conversation(&head)
    {
        Parser::LegacyConversation
    } else {
        return Ok(None);
    };
    Ok(locations::entries().map(|(_, entry)| entry).find(|entry| entry.parser == Some(parser)))
}

/// Whether it is named as the agent names a session's rollout.
pub fn has_transcripts_name(file: &EvidencePath) -> bool {
    let name = file.name();
    locations::loose(&name).is_some_and(|(_, entry)| entry.parser == Some(Parser::Rollout))
        && FileName::parse(&name).thread.is_some()
}

/// Whether a file that begins with `head` can be a transcript, whatever its name and place.
pub fn may_be_transcript(head: &[u8]) -> bool {
    head.starts_with(&ZSTD_MAGIC) || starts_rollout(head) || starts_conversation(head)
}

fn starts_rollout(head: &[u8]) -> bool {
    first_value(head, rollout::can_start_file)
}

fn starts_conversation(head: &[u8]) -> bool {
    first_value(head, |json| {
        json.items().next().is_some_and(|first| first.get("role").str().is_some())
    })
}

/// Whether `head` starts with a JSON value that `fits`, as far as it holds that value.
fn first_value(head: &[u8], fits: impl Fn(Json) -> bool) -> bool {
    let (document, mut tape) = (Document::decode(head), Tape::default());
    let text = document.text().trim_start();
    match tape.scan(text) {
        Ok(_) => fits(tape.value(text)),
        Err(error) => {
            error.cut_short && json::close(text).is_some_and(|it| tape.parse(&it).is_ok_and(fits))
        }
    }
}

/// The start of what `source` holds, given the `head` of its stored bytes.
fn decompressed(mut head: Vec<u8>, source: &Source) -> io::Result<Vec<u8>> {
    if head.starts_with(&ZSTD_MAGIC) {
        head.clear();
        // An error is ignored: the bytes decoded before it are enough to recognise the file.
        let _ = zstd::Decoder::new(source.stream()?)?.take(SNIFFED_BYTES).read_to_end(&mut head);
    }
    Ok(head)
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
