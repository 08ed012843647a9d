//! Reads each transcript's header, and groups the files that can repeat one another into families.

use std::cmp::Reverse;
use std::convert::Infallible;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::catalog::locations::Parser;
use crate::discover::Account;
use crate::model::{Agent, Damage, LocalTime, Name, SourceFile, Timestamp, Transcript};
use crate::parse::rollout::{self, FileName, Header};
use crate::read::lines::{Chunks, Piece};
use crate::read::ordered;
use crate::source::Artifact;

/// What the survey of one file counts for against the read-ahead budget.
const SURVEY_BYTES: usize = 8 << 10;
const MAX_SURVEY_CHUNKS: usize = 4;

pub struct Member<'a> {
    pub artifact: &'a Artifact,
    pub file: Arc<SourceFile>,
    pub header: Header,
    /// The id that a revert gave this file, else the thread's.
    pub rollout: Name,
    /// Its place among the account's homes.
    pub home: usize,
    /// When its archive was made, if that is known of every home with transcripts.
    pub collected: Option<Timestamp>,
    /// Why the file is no transcript, if it gives no record at all.
    pub lack: Option<Transcript>,
}

/// Parents come before their forks and subagents, and a thread's files in the order of its reverts.
pub type Family<'a> = Vec<Member<'a>>;

impl Member<'_> {
    pub fn state(&self) -> Transcript {
        if let Some(lack) = self.lack {
            return lack;
        }
        let archived = self
            .artifact
            .file
            .path
            .split(['/', '\\'])
            .any(|part| part.eq_ignore_ascii_case("archived_sessions"));
        if archived { Transcript::Archived } else { Transcript::Live }
    }
}

/// Home by home, and in a home by start time.
pub fn families(account: &Account, threads: usize) -> Vec<Family<'_>> {
    let homes = account.homes.iter().enumerate();
    let files = homes.flat_map(|(index, home)| {
        home.files(Parser::Rollout).map(move |file| ((index, file), SURVEY_BYTES))
    });
    let mut members = Vec::new();
    let named: HashSet<Name> = account.named_threads().collect();
    let survey = |(home, artifact)| survey(account, home, artifact, &named);
    let Ok(()) = ordered::map(files, threads, survey, |member| {
        members.push(member);
        Ok::<(), Infallible>(())
    });
    if members.iter().any(|member| member.collected.is_none()) {
        members.iter_mut().for_each(|member| member.collected = None);
    }
    group(members)
}

/// `named` has the threads that the account's files are named after.
fn survey<'a>(
    account: &Account,
    home: usize,
    artifact: &'a Artifact,
    named: &HashSet<Name>,
) -> Member<'a> {
    let name = FileName::parse(artifact.file_name());
    let opening = Opening::of(artifact);
    let lack = opening.lack;
    let mut header = own_header(artifact, opening, &name, named);
    // The earliest releases wrote local time and called it UTC.
    let shown =
        |started: Timestamp| LocalTime::shown_in_utc(started).as_utc().map(|at| at.millis() / 1000);
    let named = name.clock.and_then(LocalTime::as_utc).map(|at| at.millis() / 1000);
    if let (true, Some(started), Some(zone)) = (header.bare, header.started, &account.zone)
        && shown(started) == named
    {
        header.started = LocalTime::shown_in_utc(started).in_zone(zone);
    }
    let mut file = artifact.file.clone();
    if file.agent == Agent::Unknown
        && header.version.as_ref().is_some_and(|version| version.starts_with("0.0."))
    {
        file = Arc::new(SourceFile { agent: Agent::OpenInterpreter, ..SourceFile::clone(&file) });
    }
    Member {
        artifact,
        file,
        rollout: name.rollout.unwrap_or_else(|| header.id.clone()),
        header,
        home,
        collected: account.homes[home].volume.collected,
        lack,
    }
}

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
        for _ in 0..MAX_SURVEY_CHUNKS {
            let Some(chunk) = chunks.next() else {
                opening.lack = opening.headers.is_empty().then_some(lack);
                break;
            };
            chunk.pieces(rollout::is_envelope, |_, piece| match piece {
                Piece::Record(json) if opening.headers.len() < 2 => {
                    let is_late = json.get("ordinal").uint() == Some(1);
                    opening.follows_loss |= opening.headers.is_empty() && is_late;
                    opening.headers.push(rollout::header(json));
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
            if read == 2 || read == 1 && !rollout::may_start_header(chunks.upcoming()) {
                break;
            }
        }
        opening
    }
}

fn own_header(
    artifact: &Artifact,
    opening: Opening,
    name: &FileName,
    named: &HashSet<Name>,
) -> Header {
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
    header
}

fn group(mut members: Vec<Member>) -> Vec<Family> {
    let thread_of: HashMap<Name, Name> =
        members.iter().map(|member| (member.rollout.clone(), member.header.id.clone())).collect();
    let mut parents: HashMap<Name, Name> = HashMap::default();
    for Member { header, .. } in &members {
        let base =
            header.base.as_ref().map(|(rollout, _)| thread_of.get(rollout).unwrap_or(rollout));
        if let Some(parent) = header.ancestor().or(base).filter(|&parent| *parent != header.id) {
            parents.entry(header.id.clone()).or_insert_with(|| parent.clone());
        }
    }
    // Of the copies of one file, the first is the one that the agent itself would read, as it was
    // when it was last collected. The size only decides among equals, since anyone can pad a copy.
    members.sort_by_cached_key(|member| {
        let is_compressed = !member.artifact.file_name().ends_with(".jsonl");
        let reverted = (member.rollout != member.header.id).then(|| member.rollout.clone());
        let is_archived = member.state() == Transcript::Archived;
        let (collected, size) = (member.collected, member.artifact.source.meta.size);
        (
            member.lack.is_some(),
            reverted,
            Reverse(collected),
            is_archived,
            is_compressed,
            Reverse(size),
        )
    });
    let mut threads: HashMap<Name, Vec<Member>> = HashMap::default();
    for member in members {
        // Nearly every thread has one file, and a home can have tens of thousands.
        threads
            .entry(member.header.id.clone())
            .or_insert_with(|| Vec::with_capacity(1))
            .push(member);
    }
    let mut ids: Vec<Name> = threads.keys().cloned().collect();
    ids.sort_by_cached_key(|id| {
        let started = threads[id].iter().filter_map(|member| member.header.started).min();
        (threads[id].iter().map(|member| member.home).min(), started.is_none(), started, id.clone())
    });
    let mut children: HashMap<&Name, Vec<&Name>> = HashMap::default();
    for id in &ids {
        if let Some(parent) = parents.get(id) {
            children.entry(parent).or_default().push(id);
        }
    }
    let mut families = Vec::new();
    for id in &ids {
        if !threads.contains_key(id) {
            continue;
        }
        // A missing parent still holds its children together. The bound ends a loop of parents.
        let ancestry =
            std::iter::successors(Some(id), |id| parents.get(*id)).take(parents.len() + 1);
        let (mut family, mut pending) = (Vec::new(), Vec::from_iter(ancestry.last()));
        while let Some(thread) = pending.pop() {
            family.extend(threads.remove(thread).into_iter().flatten());
            pending.extend(children.remove(thread).into_iter().flatten().rev());
        }
        family.shrink_to_fit();
        families.push(family);
    }
    families
}
