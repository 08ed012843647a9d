//! The walk of a home, by its layout in the catalog.

mod excluded;
mod matches;

use foldhash::HashSet;

use super::candidate::{Basis, Candidate};
use super::choice::Places;
use super::ownership::Claim;
use super::path::{EvidencePath, SPECIAL};
use super::volume::Reach;
use super::{Home, plugins, recognise};
use crate::catalog::locations::{self, Entry, HomeKind, Parser};
use crate::model::Agent;
use crate::source::archive::is_apple_double;
use crate::source::{Artifact, Kind, Place, Source};
use excluded::Outline;
use matches::{Fit, Match, Matches};

pub const MAX_DEPTH: usize = 128;

/// A path that the walk met.
#[derive(Clone, Debug)]
pub struct Listed {
    pub location: EvidencePath,
    pub entry: Option<&'static Entry>,
    pub status: FileStatus,
}

#[derive(Clone, Debug)]
pub enum FileStatus {
    /// The home's file at this index.
    File(usize),
    /// With what it holds, if it is a folder.
    Excluded(Option<Box<Outline>>),
    /// What it leads to, if anything, is listed under its name.
    Link,
    /// A socket, FIFO or device.
    Special,
    Failed(String),
}

/// A path and its contents, until it is certain that no other home matches it better.
struct Met {
    listed: Listed,
    artifact: Option<Artifact>,
}

struct Walk<'a> {
    candidate: &'a Candidate,
    /// Its place among the walks.
    number: usize,
    places: &'a Places,
    matches: &'a mut Matches,
    met: Vec<Met>,
    /// Each with the top folder of the home through which it was entered, if that holds parsed files.
    linked_folders: HashSet<(Place, Option<String>)>,
    excluded_entries: usize,
}

/// Walks each candidate, and gives each file to the one that matches it best. `None` for a
/// candidate that is left with nothing.
pub fn homes<'a>(
    candidates: impl Iterator<Item = &'a Candidate> + Clone,
    places: &Places,
) -> Vec<Option<Home>> {
    let mut matches = Matches::default();
    let walk = |(number, candidate)| {
        let (met, linked_folders, matches) = (Vec::new(), HashSet::default(), &mut matches);
        Walk { candidate, number, places, matches, met, linked_folders, excluded_entries: 0 }.run()
    };
    let walked: Vec<_> = candidates.clone().enumerate().map(walk).collect();
    let lost = matches.into_lost();
    let finish = |(number, (candidate, met)): (usize, (&Candidate, Vec<Met>))| {
        // Even an empty home shows that the agent was there.
        let is_empty_home = met.is_empty() && candidate.is_whole();
        let kept =
            met.into_iter().enumerate().filter(|&(index, _)| !lost.contains(&(number, index)));
        let home = home_of(candidate, kept.map(|(_, met)| met).collect());
        (is_empty_home || !home.listing.is_empty()).then_some(home)
    };
    candidates.zip(walked).enumerate().map(finish).collect()
}

/// The order of a home's files.
pub fn path_order(a: &str, b: &str) -> std::cmp::Ordering {
    a.split(std::path::is_separator).cmp(b.split(std::path::is_separator))
}

fn home_of(candidate: &Candidate, mut met: Vec<Met>) -> Home {
    met.sort_by(|a, b| path_order(&a.listed.location.shown(), &b.listed.location.shown()));
    let mut files = Vec::with_capacity(met.iter().filter(|met| met.artifact.is_some()).count());
    let list = |Met { mut listed, artifact }| {
        if let Some(artifact) = artifact {
            listed.status = FileStatus::File(files.len());
            files.push(artifact);
        }
        listed
    };
    let mut listing: Vec<_> = met.into_iter().map(list).collect();
    listing.shrink_to_fit();
    Home {
        kind: candidate.layout.kind,
        agent: candidate.agent,
        user: candidate.owner.user.clone(),
        user_folder: candidate.owner.user_folder.clone(),
        path: candidate.folder.shown(),
        files,
        listing,
        layout: candidate.layout,
        folder: candidate.folder.clone(),
        volume: candidate.owner.volume.clone(),
        project_path: None,
        named: candidate.named,
        whole: candidate.parts.is_none(),
        loose: candidate.basis == Basis::Loose,
    }
}

impl Walk<'_> {
    fn run(mut self) -> Vec<Met> {
        let home = self.candidate;
        let starts = home.parts.clone().unwrap_or_else(|| {
            self.folder(&home.folder, "");
            plugins::files(home)
        });
        for start in starts {
            let relative = start.location.relative_to(&home.folder);
            if self.may_enter(&start.location, start.entry) {
                self.visit(&start.location, relative, start.entry);
            }
        }
        self.met
    }

    fn folder(&mut self, folder: &EvidencePath, relative: &str) {
        for (child, relative) in self.children(folder, relative).into_iter().flatten() {
            self.visit(&child, relative, None);
        }
    }

    /// Each with its path below the home. A failure is listed.
    fn children(
        &mut self,
        folder: &EvidencePath,
        relative: &str,
    ) -> Option<impl Iterator<Item = (EvidencePath, String)> + use<>> {
        let children = match relative.matches('/').count() {
            MAX_DEPTH.. => Err(format!("more than {MAX_DEPTH} folders deep")),
            _ => self.candidate.owner.volume.children(folder).map_err(|cause| cause.to_string()),
        };
        let children = children.map_err(|cause| self.fail(folder, None, cause)).ok()?;
        let start = if relative.is_empty() { String::new() } else { format!("{relative}/") };
        Some(children.into_iter().map(move |child| {
            let relative = [&*start, &child.name()].concat();
            (child, relative)
        }))
    }

    fn visit(&mut self, location: &EvidencePath, relative: String, known: Option<&'static Entry>) {
        let layout = self.candidate.layout;
        let entry = known.or_else(|| layout.classify(&relative));
        let is_excluded = entry.is_some_and(|entry| entry.excluded);
        match (location.kind(), entry) {
            (Kind::File, Some(entry)) => self.file(location, relative, entry, known.is_some()),
            (Kind::File, None) => {}
            (_, None) if !layout.reaches(&relative) => {}
            (Kind::Folder, _) if self.is_other_home(location) => {}
            (Kind::Folder, _)
                if is_excluded || self.matches.is_excluded(location, self.candidate) =>
            {
                self.excluded_folder(location, &relative, entry);
            }
            _ if let Some(cause) = location.place().gap() => self.fail(location, entry, cause),
            _ if is_excluded => self.list(location, entry, FileStatus::Excluded(None)),
            (Kind::Folder, _) if layout.reaches(&relative) => self.folder(location, &relative),
            (Kind::Folder, _) => {}
            // The agent keeps sockets of its own, but never where it keeps evidence.
            (Kind::Special, _)
                if layout.leads_to_parsed(&relative)
                    || recognise::has_transcripts_name(location) =>
            {
                self.fail(location, entry, SPECIAL.into());
            }
            (Kind::Special, _) => self.list(location, entry, FileStatus::Special),
            (Kind::Link, _) => self.link(location, relative, entry, known),
        }
    }

    /// Whether `folder` is a home at a default place, or the folder of another account.
    fn is_other_home(&self, folder: &EvidencePath) -> bool {
        let is_read_as_home = self.candidate.layout.kind == HomeKind::Project
            && self.places.is_agent_home(folder.place(), &self.candidate.owner.user);
        let is_default = folder.link().is_none() && self.places.defaults.contains(folder.place());
        is_default || is_read_as_home || matches!(self.claim(folder), Claim::Foreign(_))
    }

    fn claim(&self, location: &EvidencePath) -> Claim<'_> {
        self.places.ownership.claim(&self.candidate.owner, location.place())
    }

    /// For what was reached through a link. A refusal is listed, unless nothing is missed by it.
    fn may_enter(&mut self, target: &EvidencePath, entry: Option<&'static Entry>) -> bool {
        let Some(why) = self.claim(target).refusal() else { return true };
        if !self.places.is_read(target.place()) {
            let cause = format!("it leads to {}, {why}", target.physical().shown());
            self.fail(&target.unfollowed(), entry, cause);
        }
        false
    }

    fn link(
        &mut self,
        link: &EvidencePath,
        relative: String,
        entry: Option<&'static Entry>,
        known: Option<&'static Entry>,
    ) {
        let is_evidence = entry.is_some_and(|entry| !entry.is_catch_all())
            || self.candidate.layout.leads_to_parsed(&relative)
            || recognise::has_transcripts_name(link);
        let target = match self.candidate.owner.volume.follow(link) {
            Ok(target) => target,
            Err(fault) if fault.is_dangling && !is_evidence => {
                return self.list(link, entry, FileStatus::Link);
            }
            Err(fault) => return self.fail(link, entry, fault.cause),
        };
        if !self.may_enter(&target, entry) {
            return;
        }
        let leads_back = link.ancestors().any(|folder| folder.place().is_within(target.place()));
        if leads_back && is_evidence && !target.place().is_within(self.candidate.folder.place()) {
            let cause = format!(
                "a link to {}, which lies above it: not followed",
                target.physical().shown()
            );
            return self.fail(link, entry, cause);
        }
        self.list(link, entry, FileStatus::Link);
        let top = relative.split('/').next().map(str::to_ascii_lowercase);
        let top = if self.candidate.layout.leads_to_parsed(&relative) { top } else { None };
        if target.kind() != Kind::Folder
            || (!leads_back && self.linked_folders.insert((target.place().clone(), top)))
        {
            self.visit(&target, relative, known);
        }
    }

    fn file(
        &mut self,
        location: &EvidencePath,
        relative: String,
        entry: &'static Entry,
        is_known: bool,
    ) {
        let layout = self.candidate.layout;
        let by_name = || {
            let found = locations::loose(&location.name()).filter(|it| it.0.kind == layout.kind);
            found.filter(|_| entry.is_catch_all()).map(|(_, entry)| (entry, Fit::NameOrContents))
        };
        match self.look_at(location, Some(entry)) {
            Ok((_, None)) if entry.excluded => {
                self.list(location, Some(entry), FileStatus::Excluded(None))
            }
            // On a filesystem that lacks them, macOS keeps the attributes of `a.rules` in `._a.rules`.
            Ok((source, _)) if is_apple_double(location.name().as_bytes(), &source) => {
                if let Some(other) = layout.entries.iter().find(|entry| entry.is_catch_all()) {
                    self.take(location, relative, source, other, Fit::Other);
                }
            }
            Ok((source, found)) => {
                // A setting can name any file as a role's, and must not take it from another home.
                let is_role = entry.parser == Some(Parser::Role);
                let is_loose = is_known && (self.candidate.basis == Basis::Loose || is_role);
                let by_path =
                    (entry, if is_loose { Fit::NameOrContents } else { Fit::of(Some(entry)) });
                let (entry, fit) = found.or_else(by_name).unwrap_or(by_path);
                self.take(location, relative, source, entry, fit);
            }
            Err(cause) => self.fail(location, Some(entry), cause.to_string()),
        }
    }

    /// The file's contents, and its entry if it is a transcript although `entry` says otherwise.
    fn look_at(
        &self,
        file: &EvidencePath,
        entry: Option<&Entry>,
    ) -> std::io::Result<(Source, Option<(&'static Entry, Fit)>)> {
        let (source, layout) = (self.candidate.owner.volume.source(file)?, self.candidate.layout);
        // An account that may not read a file must not be the one that it is collected for.
        if matches!(self.candidate.owner.volume.reach, Reach::Live(Some(_))) {
            source.stream()?;
        }
        let may_hide_one = layout.is_whole()
            && layout.kind != HomeKind::System
            && entry.is_none_or(|entry| entry.parser != Some(Parser::Rollout));
        let found =
            if may_hide_one { recognise::transcript(file, &source, layout, entry)? } else { None };
        Ok((source, found.map(|entry| (entry, Fit::NameOrContents))))
    }

    fn take(
        &mut self,
        location: &EvidencePath,
        relative: String,
        source: Source,
        entry: &'static Entry,
        fit: Fit,
    ) {
        let Candidate { layout, owner, .. } = self.candidate;
        let agent = match entry.agent.unwrap_or(self.candidate.agent) {
            Agent::Legacy if entry.parser == Some(Parser::Rollout) => Agent::Unknown,
            agent => agent,
        };
        // One agent's project settings do not apply to the other agent.
        let applies = layout.kind != HomeKind::Project
            || self.candidate.agent == agent
            || self.candidate.agent == Agent::Unknown;
        let file = owner.source_file(location, agent);
        let parser = entry.parser.filter(|_| applies);
        let artifact = Artifact { source, file, relative, parser, secrecy: entry.secrecy };
        let listed =
            Listed { location: location.clone(), entry: Some(entry), status: FileStatus::File(0) };
        self.offer(Met { listed, artifact: Some(artifact) }, fit);
    }

    fn fail(&mut self, location: &EvidencePath, entry: Option<&'static Entry>, cause: String) {
        self.list(location, entry, FileStatus::Failed(cause));
    }

    fn list(&mut self, location: &EvidencePath, entry: Option<&'static Entry>, status: FileStatus) {
        // An account that cannot read a file must not keep it from one that can.
        let fit = if let FileStatus::Failed(_) = status { Fit::Failed } else { Fit::of(entry) };
        let listed = Listed { location: location.clone(), entry, status };
        self.offer(Met { listed, artifact: None }, fit);
    }

    fn offer(&mut self, met: Met, fit: Fit) {
        let location = &met.listed.location;
        let Candidate { basis, owner, layout, folder, .. } = self.candidate;
        if self.places.ownership.is_archived_for_others(owner, location.place()) {
            return;
        }
        let is_linked = location.is_linked_from(folder);
        let is_at_default_place = *basis == Basis::Place
            && !is_linked
            && (owner.user.is_some() || layout.kind == HomeKind::System);
        let offered = Match {
            user: owner.user.clone(),
            is_own: is_at_default_place || matches!(self.claim(location), Claim::Own),
            fit,
            is_linked,
            read_as: met.artifact.as_ref().map(|it| (it.parser, it.file.agent)),
            address: (self.number, self.met.len()),
        };
        self.matches.offer(location.place(), offered);
        self.met.push(met);
    }
}
