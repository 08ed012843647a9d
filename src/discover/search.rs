//! The search of an INPUT for homes, and for evidence outside them.

use std::collections::HashSet;
use std::io;

use super::candidate::{Basis, Candidate, Owner, SearchResult, Start};
use super::context::{Context, UserFolder};
use super::hosts::Searched;
use super::path::EvidencePath;
use super::recognise::{self, Recognised};
use super::walk::MAX_DEPTH;
use super::{Request, archive, containers, image, relocation, triage};
use crate::catalog::locations::{self, Layout, Part, Pattern};
use crate::model::Agent;
use crate::source::{Kind, Place, Spool};

const MAX_ARCHIVE_DEPTH: usize = 4;
pub const KERNEL_FOLDERS: [&str; 3] = ["proc", "sys", "dev"];

struct Search<'a> {
    spool: &'a Spool,
    results: &'a mut SearchResult,
    input: EvidencePath,
    /// Homes already found, which need no searching.
    homes: HashSet<Place>,
}

pub fn input(input: &EvidencePath, request: &Request, spool: &Spool, results: &mut SearchResult) {
    results.searched.push(input.shown().to_string());
    let context = Context::new(input, request.host_label.clone(), request.zone.clone());
    if request.host_label.is_some() {
        // Whether it holds every account shows only if a disk is found in it.
        results.volumes.push(Searched::new(context.owner.volume.clone(), true));
    }
    let mut search = Search { spool, results, input: input.clone(), homes: HashSet::new() };
    match (input.kind(), context.home_around(input)) {
        (Kind::File, home) => search.named_file(input, home, &context),
        (Kind::Folder, None) => search.folder(input, &context),
        (Kind::Folder, Some(mut home)) => {
            home.parts = (home.folder != *input)
                .then(|| vec![Start { location: input.clone(), entry: None }]);
            search.add(home);
        }
        _ => {
            let cause = "a socket, pipe or device, which is never opened without --raw; mount a disk, or save a stream to a file";
            search.results.fault(input.fault(cause), &context.owner);
        }
    }
}

impl Search<'_> {
    fn named_file(&mut self, file: &EvidencePath, home: Option<Candidate>, context: &Context) {
        let placed = home.as_ref().and_then(|home| {
            let entry = home.layout.classify(&file.relative_to(&home.folder))?;
            entry.parser.map(|_| (home.layout, entry))
        });
        let known = match placed {
            None if self.archive(file, context) => return,
            None => recognise::named(file),
            placed => Ok(placed),
        };
        match known {
            Ok(Some((layout, entry))) => {
                let folder = file.parent().unwrap_or(file);
                let home = home.filter(|home| home.layout.kind == layout.kind);
                let mut candidate = home.unwrap_or_else(|| loose(folder, layout, &context.owner));
                candidate.parts = Some(recognise::with_sidecars(file, entry));
                self.add(Candidate { named: true, ..candidate });
            }
            Ok(None) => {
                let cause = "not a rollout, history, store, legacy conversation or archive; --raw reads a disk image";
                self.results.fault(file.fault(cause), &context.owner);
            }
            Err(cause) => self.results.fault(file.fault(cause), &context.owner),
        }
    }

    /// Searches `file` if it is a container, and says whether it is one.
    fn archive(&mut self, file: &EvidencePath, outer: &Context) -> bool {
        let opened = match outer.archives {
            MAX_ARCHIVE_DEPTH => {
                Err(io::Error::other(format!("more than {MAX_ARCHIVE_DEPTH} archives deep")))
            }
            _ => containers::open(file, self.spool),
        };
        match opened {
            Ok(None) => return false,
            Err(cause) => self.results.fault(file.fault(cause), &outer.owner),
            Ok(Some(archive)) => {
                if let Some(flaw) = archive.flaw {
                    self.results.fault(file.fault(flaw), &outer.owner);
                }
                let (top, volume) = (file.as_archive(archive.root), &outer.owner.volume);
                let mut context = Context::new(&top, volume.host.clone(), volume.zone.clone());
                context.archives = outer.archives + 1;
                let input = std::mem::replace(&mut self.input, top.clone());
                self.folder(&top, &context);
                self.input = input;
            }
        }
        true
    }

    fn folder(&mut self, folder: &EvidencePath, outer: &Context) {
        let mut context = outer.clone();
        context.depth += 1;
        if context.depth > MAX_DEPTH {
            let fault = folder.fault(format_args!("more than {MAX_DEPTH} folders deep"));
            return self.results.fault(fault, &context.owner);
        }
        context.enter_open_folder(folder);
        if let Some(user) = context.user_of(folder).filter(|user| user.is_sure) {
            self.enter_user(&user, &mut context);
        }
        match folder.children_kept() {
            Ok(children) => self.contents(folder, &children, context),
            Err(cause) => self.results.fault(folder.fault(cause), &context.owner),
        }
        folder.forget_listing();
    }

    fn enter_user(&mut self, user: &UserFolder, context: &mut Context) {
        if user.owner.user.is_some() && user.owner.user != context.owner.user {
            // The id in `etc/passwd` is not used: a copy can have given every file that one.
            self.results.ownership.add(&user.owner, None);
        }
        context.enter_user(user);
    }

    fn contents(&mut self, folder: &EvidencePath, children: &[EvidencePath], mut context: Context) {
        if !context.is_on_a_disk() {
            if archive::add_if_ours(folder, children, &context.owner, self.spool, self.results) {
                return;
            }
            if let Some(triage) = triage::identify(folder, children) {
                context.enter_collection(folder, &triage);
                if triage.host.is_some() {
                    self.add_volume(folder, &context);
                }
                for gap in triage.gaps {
                    self.results.fault(folder.fault(gap), &context.owner);
                }
                if triage.escaped {
                    return self.folder(&folder.with_escaped_names(), &context);
                }
            }
        }
        if children.iter().any(|child| image::may_mark_root(&child.name())) {
            context.enter_root(folder);
        }
        let offers = |part: &Part| children.iter().any(|child| part.matches(&child.name()));
        self.homes_by_place(folder, &offers, &mut context);
        let home = self.home_by_contents(folder, &offers, &context);
        let is_root = context.is_root(folder);
        if is_root {
            self.add_volume(folder, &context);
        }
        for child in children {
            let name = child.name();
            if self.homes.contains(child.place())
                || containers::holds_only_attributes(child)
                || home.is_some_and(|layout| is_known_part(layout, &name))
                || (is_root && KERNEL_FOLDERS.contains(&&*name))
            {
                continue;
            }
            match child.kind() {
                Kind::Folder => self.folder(child, &context),
                Kind::File => self.file(child, &context),
                Kind::Link => self.link(child, &context),
                Kind::Special => {}
            }
        }
    }

    fn homes_by_place(
        &mut self,
        folder: &EvidencePath,
        offers: &dyn Fn(&Part) -> bool,
        context: &mut Context,
    ) {
        let is_user = context.owner.folder.as_ref() == Some(folder);
        let offered: Vec<_> =
            locations::locations().filter(|(_, at)| offers(&at.parts()[0])).collect();
        if offered.is_empty() && !is_user {
            return;
        }
        let user = if is_user || context.is_root(folder) { None } else { context.user_of(folder) };
        let owner = match &user {
            Some(user) => user.owner.clone(),
            None => Owner { folder: Some(folder.clone()), ..context.owner.clone() },
        };
        let may_be_users = is_user || user.is_some() && offered.iter().any(|it| it.1.is_per_user());
        let mut candidates = Vec::new();
        for place in offered {
            if place.1.is_per_user() {
                candidates.extend(self.results.probe(folder, place, &owner));
            } else if context.owner.user.is_none() {
                candidates.extend(self.results.probe(folder, place, &context.rooted_at(folder)));
            }
        }
        candidates.retain(|it| may_be_users || *folder == self.input || !is_project_layer(it));
        let has_home =
            candidates.iter().any(|it| it.owner.folder.is_some() && !it.layout.companion);
        if has_home || may_be_users {
            relocation::follow_startup_files(&owner, &candidates, self.results);
        } else {
            candidates.retain(|candidate| !candidate.layout.companion);
        }
        match user {
            Some(user) if has_home => self.enter_user(&user, context),
            None if has_home => context.owner = owner,
            _ => {}
        }
        candidates.into_iter().for_each(|candidate| self.add(candidate));
    }

    fn home_by_contents(
        &mut self,
        folder: &EvidencePath,
        offers: &dyn Fn(&Part) -> bool,
        context: &Context,
    ) -> Option<&'static Layout> {
        let shows = |sign: &Vec<Pattern>| {
            sign.iter().all(|path| offers(&path.parts[0]))
                && sign.iter().all(|path| context.owner.volume.has(folder, &path.parts))
        };
        let layout = locations::layouts().iter().find(|layout| layout.signs.iter().any(shows))?;
        let agent = layout.implies.unwrap_or(Agent::Unknown);
        let candidate = context.owner.candidate(folder.clone(), layout, agent, Basis::Contents);
        self.add(Candidate { named: *folder == self.input, ..candidate });
        // A `home` in it is then no longer the agent's own, but that of the disk's users.
        (!context.is_root(folder)).then_some(layout)
    }

    fn file(&mut self, file: &EvidencePath, context: &Context) {
        let name = file.name();
        let known = match locations::loose(&name) {
            // A disk holds too many files to open each one.
            None if context.is_on_a_disk() => return,
            None if containers::may_be_archive(&name) && self.archive(file, context) => return,
            None if name.contains(".jsonl") => recognise::by_contents(file),
            known => Ok(known),
        };
        match known {
            Ok(Some(known)) => self.loose_file(file, known, context),
            Ok(None) => {}
            Err(cause) => self.results.fault(file.fault(cause), &context.owner),
        }
    }

    fn loose_file(&mut self, file: &EvidencePath, (layout, entry): Recognised, context: &Context) {
        let volume = &context.owner.volume;
        let folder = [context.owner.folder.as_ref(), Some(&volume.root)].into_iter().flatten();
        let folder = folder.into_iter().find(|folder| volume.holds(folder)).unwrap_or(&self.input);
        let parts = Some(vec![Start { location: file.clone(), entry: Some(entry) }]);
        self.add(Candidate { parts, ..loose(folder, layout, &context.owner) });
    }

    /// A link's target is normally searched at its own path. A link that is a user's folder is
    /// followed, because it tells whose files those are.
    fn link(&mut self, link: &EvidencePath, context: &Context) {
        let Some(mut user) = context.user_of(link).filter(|user| user.is_sure) else {
            if let Some(known) = locations::loose(&link.name()) {
                self.loose_file(link, known, context);
            } else if !context.is_on_a_disk()
                && let Err(fault) = context.owner.volume.follow(link)
                && !fault.is_dangling
            {
                self.results.fault(fault, &context.owner);
            }
            return;
        };
        match user.owner.volume.follow(link) {
            Ok(folder) if folder.kind() == Kind::Folder => {
                user.owner.folder = Some(folder.clone());
                let mut inner = context.clone();
                self.enter_user(&user, &mut inner);
                self.homes_by_place(&folder, &|_| true, &mut inner);
            }
            Ok(_) => {}
            Err(fault) => self.results.fault(fault, &user.owner),
        }
    }

    fn add_volume(&mut self, root: &EvidencePath, context: &Context) {
        // Another collector does not record whether it looked for the agent.
        let is_narrowed = context.owner.volume.is_collection;
        self.results.volumes.push(Searched::new(context.rooted_at(root).volume, is_narrowed));
    }

    fn add(&mut self, candidate: Candidate) {
        if candidate.is_whole() && candidate.basis != Basis::Relocation {
            self.homes.insert(candidate.folder.place().clone());
        }
        self.results.candidates.push(candidate);
    }
}

fn loose(folder: &EvidencePath, layout: &'static Layout, owner: &Owner) -> Candidate {
    owner.candidate(folder.clone(), layout, layout.implies.unwrap_or(Agent::Unknown), Basis::Loose)
}

/// Projects have a folder with the name of a home, but with only settings in it.
fn is_project_layer(candidate: &Candidate) -> bool {
    let marks = &candidate.layout.marks;
    !marks.is_empty()
        && !marks.iter().any(|mark| candidate.owner.volume.has(&candidate.folder, &mark.parts))
}

/// Whether the catalog knows this child of a home, in which case it is not searched for other
/// homes.
fn is_known_part(layout: &Layout, name: &str) -> bool {
    let starts = |path: &String| path.split('/').next() == Some(name);
    layout.classify(name).is_some_and(|entry| !entry.is_catch_all())
        || layout.entries.iter().any(|entry| entry.paths.iter().any(starts))
        || layout.signs.iter().flatten().any(|sign| sign.parts[0].matches(name))
}
