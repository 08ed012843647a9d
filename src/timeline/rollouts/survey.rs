//! Reads each transcript's header, and groups the files that can repeat one another into families.

use std::cmp::Reverse;
use std::convert::Infallible;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::catalog::locations::Parser;
use crate::discover::Account;
use crate::model::{Agent, Name, SourceFile, Timestamp, Transcript};
use crate::parse::rollout::{self, FileName, Header};
use crate::read::ordered;
use crate::source::Artifact;

/// What the survey of one file counts for against the read-ahead budget.
const SURVEY_BYTES: usize = 8 << 10;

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
    let mut members = Vec::with_capacity(account.files(Parser::Rollout).count());
    let mut names = HashSet::default();
    let named: HashSet<Name> = account.named_threads().collect();
    let survey = |(home, artifact)| survey(account, home, artifact, &named);
    let Ok(()) = ordered::map(files, threads, survey, |mut member: Member| {
        member.header.share_names(&mut names);
        members.push(member);
        Ok::<(), Infallible>(())
    });
    if members.iter().any(|member| member.collected.is_none()) {
        members.iter_mut().for_each(|member| member.collected = None);
    }
    drop((named, names));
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
    let (header, lack) = rollout::own_header(artifact, named, account.zone.as_ref());
    let mut file = artifact.file.clone();
    if let (Agent::Unknown, Some(agent)) = (file.agent, header.agent()) {
        file = Arc::new(SourceFile { agent, ..SourceFile::clone(&file) });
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
    // A thread whose transcript is gone or emptied has its parent named only in its forks.
    for Member { header, .. } in &members {
        for (child, parent) in header.ancestors().zip(&header.older_ancestors) {
            parents.entry(child.clone()).or_insert_with(|| parent.clone());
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
    let (mut children, mut placed) = (HashMap::<&Name, Vec<&Name>>::default(), HashSet::default());
    for mut id in &ids {
        // A thread with no file takes its place among its siblings from its first child.
        while let Some(parent) = parents.get(id).filter(|_| placed.insert(id)) {
            children.entry(parent).or_default().push(id);
            if threads.contains_key(parent) {
                break;
            }
            id = parent;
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
