//! Finds a transcript's header without reading the rest of it.

use foldhash::HashSet;

use super::header::{FileName, Header};
use super::line::{header, is_envelope, may_start_header};
use crate::model::{Damage, LocalTime, Name, Timestamp, Transcript, Zone};
use crate::read::lines::{Chunks, Piece};
use crate::source::Artifact;

const MAX_CHUNKS: usize = 4;

/// How a file begins.
#[derive(Default)]
struct Opening {
    /// Its first two records, where they are headers.
    headers: Vec<Option<Header>>,
    /// Damage or a gap in the ordinals comes before them.
    follows_loss: bool,
    lack: Option<Transcript>,
}

impl Opening {
    fn of(artifact: &Artifact) -> Self {
        let (mut opening, mut lack) = (Self::default(), Transcript::Missing);
        let mut chunks = Chunks::new(artifact.source.stream_either_form(), 0);
        for _ in 0..MAX_CHUNKS {
            let Some(chunk) = chunks.next() else {
                opening.lack = opening.headers.is_empty().then_some(lack);
                break;
            };
            chunk.pieces(is_envelope, |_, piece| match piece {
                Piece::Record(json) if opening.headers.len() < 2 => {
                    let is_late = json.get("ordinal").uint() == Some(1);
                    opening.follows_loss |= opening.headers.is_empty() && is_late;
                    opening.headers.push(header(json));
                }
                Piece::Record(_) => {}
                Piece::Damage(damage, _) => {
                    opening.follows_loss |= opening.headers.is_empty();
                    if damage == Damage::Unreadable {
                        lack = Transcript::Unread;
                    }
                }
            });
            let read = opening.headers.len();
            if read == 2 || read == 1 && !may_start_header(chunks.upcoming()) {
                break;
            }
        }
        opening
    }
}

/// The file's own header, or as much of it as its name gives, and why the file is no transcript if
/// it has no record at all. `named` has the threads that the account's files are named after.
pub fn own_header(
    artifact: &Artifact,
    named: &HashSet<Name>,
    zone: Option<&Zone>,
) -> (Header, Option<Transcript>) {
    let (name, opening) = (FileName::parse(artifact.file_name()), Opening::of(artifact));
    let mut headers = opening.headers.into_iter().map_while(|header| header).peekable();
    // A fork that has lost its first line begins with the copy of its parent's header.
    let is_own = |header: &Header| {
        name.thread.as_ref().is_none_or(|id| *id == header.id)
            || !opening.follows_loss && !named.contains(&header.id)
    };
    let mut header = headers.next_if(is_own).unwrap_or_else(|| {
        let stem = artifact.file_name().split('.').next().unwrap_or_default();
        Header::of_thread(name.thread.clone().unwrap_or_else(|| stem.into()))
    });
    // The first forks did not name their source, but they copied its header.
    if header.ancestor().is_none() {
        header.forked_from = headers.map(|copied| copied.id).find(|id| *id != header.id);
    }
    // The earliest releases wrote local time and called it UTC.
    let shown =
        |started: Timestamp| LocalTime::shown_in_utc(started).as_utc().map(|at| at.millis() / 1000);
    let named = name.clock.and_then(LocalTime::as_utc).map(|at| at.millis() / 1000);
    if let (true, Some(started), Some(zone)) = (header.bare, header.started, zone)
        && shown(started) == named
    {
        header.started = LocalTime::shown_in_utc(started).in_zone(zone);
    }
    (header, opening.lack)
}
