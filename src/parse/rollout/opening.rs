//! What can be told of a transcript without decoding all of it.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use foldhash::HashSet;

use super::RolloutParser;
use super::header::{FileName, Header, is_uuid};
use super::line::{decode, header, is_envelope, may_start_header};
use crate::model::{Damage, LocalTime, Name, Timestamp, Transcript, Zone};
use crate::read::json::Json;
use crate::read::lines::{Chunks, Piece};
use crate::source::Artifact;

/// How many chunks are read that give no header.
const MAX_CHUNKS: usize = 4;
/// A fork of a fork begins with a copy of every earlier session's header.
const MAX_HEADERS: usize = 256;

/// How a file begins.
#[derive(Default)]
struct Opening {
    /// Its records up to the first that is no header.
    headers: Vec<Option<Header>>,
    /// Damage or a gap in the ordinals comes before them.
    follows_loss: bool,
    lack: Option<Transcript>,
}

impl Opening {
    fn of(artifact: &Artifact) -> Self {
        let (mut opening, mut lack) = (Self::default(), Transcript::Missing);
        let mut chunks = Chunks::new(artifact.source.stream_either_form(), 0);
        for read in 0.. {
            if read == MAX_CHUNKS + opening.headers.len() {
                break;
            }
            let Some(chunk) = chunks.next() else {
                opening.lack = opening.headers.is_empty().then_some(lack);
                break;
            };
            chunk.pieces(is_envelope, |_, piece| match piece {
                Piece::Record(json) if !opening.has_ended() => {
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
            if opening.has_ended()
                || !opening.headers.is_empty() && !may_start_header(chunks.upcoming())
            {
                break;
            }
        }
        opening
    }

    fn has_ended(&self) -> bool {
        self.headers.last().is_some_and(Option::is_none) || self.headers.len() == MAX_HEADERS
    }
}

/// The working directories that a rollout records. Only the records that can set one are decoded.
pub fn working_dirs(artifact: &Artifact, goes_on: &dyn Fn() -> bool) -> HashSet<Name> {
    static SIGNS: LazyLock<AhoCorasick> = LazyLock::new(|| {
        let kinds = ["session_meta", "turn_context", "thread_settings_applied"];
        let signs = kinds.into_iter().chain(["<cwd>", "Current working directory: "]);
        AhoCorasick::new(signs).expect("a few short strings")
    });
    let header = Opening::of(artifact).headers.into_iter().next().flatten();
    let mut parser = RolloutParser::new(artifact.file.clone(), header.unwrap_or_default());
    let chunks = Chunks::new(artifact.source.stream_either_form(), artifact.source.meta.size);
    let mut folders = HashSet::default();
    let mut drain = |parser: &mut RolloutParser| {
        let entries = std::iter::from_fn(|| parser.next_entry());
        folders.extend(entries.filter_map(|entry| entry.row.scope.project_path.clone()));
    };
    for mut chunk in chunks.take_while(|_| goes_on()) {
        chunk.retain_records(|record| SIGNS.is_match(record));
        decode(&chunk).into_iter().for_each(|line| parser.read(line));
        drain(&mut parser);
    }
    parser.finish();
    drain(&mut parser);
    folders
}

/// Whether a file whose first record is `json` is a rollout, which may have lost its first lines.
pub fn can_start_file(json: Json) -> bool {
    const KINDS: [&str; 5] =
        ["session_meta", "turn_context", "response_item", "event_msg", "compacted"];
    let is_bare_header = || {
        header(json).is_some_and(|it| is_uuid(it.id.as_bytes()))
            && json.entries().any(|(key, _)| key == "instructions")
    };
    if is_envelope(json) { KINDS.contains(&&*json.get("type").word()) } else { is_bare_header() }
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
    let copied: Vec<Header> = headers.collect();
    // The first forks did not name their source, but they copied its header.
    if header.ancestor().is_none() {
        header.forked_from = copied.iter().map(|it| &it.id).find(|id| **id != header.id).cloned();
    }
    let mut known: HashSet<&Name> = header.ancestor().into_iter().chain([&header.id]).collect();
    let ids = copied.iter().flat_map(|it| [Some(&it.id), it.ancestor()]).flatten();
    header.older_ancestors = ids.filter(|id| known.insert(id)).cloned().collect();
    // The earliest releases wrote local time and called it UTC.
    let shown =
        |started: Timestamp| LocalTime::shown_at(started, 0).as_utc().map(|at| at.millis() / 1000);
    let named = name.clock.and_then(LocalTime::as_utc).map(|at| at.millis() / 1000);
    if let (true, Some(started), Some(zone)) = (header.bare, header.started, zone)
        && shown(started) == named
    {
        header.started = LocalTime::shown_at(started, 0).in_zone(zone);
    }
    (header, opening.lack)
}
