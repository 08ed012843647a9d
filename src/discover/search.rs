//! The search of an INPUT for homes, and for evidence outside them.

use std::collections::HashSet;
use std::sync::Arc;

use super::image::{self, Login};
use super::recognise::{self, Known};
use super::seed::{Basis, Findings, Owner, Seed, Start};
use super::spot::Spot;
use super::volume::{Reach, Volume};
use super::walk::MAX_DEPTH;
use super::{Request, relocation};
use crate::catalog::locations::{self, Layout, Part, Pattern};
use crate::model::Agent;
use crate::source::{Kind, Place};

const KERNEL_FOLDERS: [&str; 3] = ["proc", "sys", "dev"];

struct Search<'a> {
    request: &'a Request,
    findings: &'a mut Findings,
    input: Spot,
    /// Homes already found, which need no searching.
    homes: HashSet<Place>,
}

/// What the folders above one have shown.
#[derive(Clone)]
struct Context {
    owner: Owner,
    /// The disk's accounts, once its root has been met.
    logins: Option<Arc<[Login]>>,
    depth: usize,
}

pub fn input(input: Spot, request: &Request, findings: &mut Findings) {
    findings.searched.push(input.shown().to_string());
    let volume = Volume {
        root: input.top().clone(),
        reach: Reach::Inside(input.place().clone()),
        host: request.host_label.clone(),
        zone: request.zone.clone(),
    };
    let owner = Owner { volume: volume.into(), user: None, folder: None };
    let context = Context { owner, logins: None, depth: 0 };
    let mut search = Search { request, findings, input: input.clone(), homes: HashSet::new() };
    let home = context.home_around(&input);
    match (input.kind(), home) {
        (Kind::File, home) => search.named_file(&input, home, &context),
        (Kind::Folder, None) => search.folder(&input, &context),
        (Kind::Folder, Some(mut home)) => {
            home.parts = (home.folder != input).then(|| vec![Start { spot: input, entry: None }]);
            search.add(home);
        }
        _ => {
            let fault = input.fault("a socket, pipe or device, which is never opened");
            search.findings.fault(fault, &context.owner);
        }
    }
}

impl Search<'_> {
    fn named_file(&mut self, file: &Spot, home: Option<Seed>, context: &Context) {
        let placed = home.as_ref().and_then(|home| {
            let entry = home.layout.classify(&file.relative_to(&home.folder))?;
            entry.parser.map(|_| (home.layout, entry))
        });
        match placed.map_or_else(|| recognise::named(file), |known| Ok(Some(known))) {
            Ok(Some((layout, entry))) => {
                let folder = file.parent().unwrap_or(file);
                let home = home.filter(|home| home.layout.kind == layout.kind);
                let mut seed = home.unwrap_or_else(|| loose(folder, layout, &context.owner));
                seed.parts = Some(recognise::with_sidecars(file, entry));
                self.add(Seed { named: true, ..seed });
            }
            Ok(None) => {
                let cause = "not a rollout, history, store, legacy conversation or archive";
                self.findings.fault(file.fault(cause), &context.owner);
            }
            Err(cause) => self.findings.fault(file.fault(cause), &context.owner),
        }
    }

    fn folder(&mut self, folder: &Spot, outer: &Context) {
        let mut context = Context { depth: outer.depth + 1, ..outer.clone() };
        if context.depth > MAX_DEPTH {
            let fault = folder.fault(format_args!("more than {MAX_DEPTH} folders deep"));
            return self.findings.fault(fault, &context.owner);
        }
        context.enter_user(folder);
        let children = match folder.children() {
            Ok(children) => children,
            Err(cause) => return self.findings.fault(folder.fault(cause), &context.owner),
        };
        if children.iter().any(|child| image::may_mark_root(&child.name())) {
            self.enter_root(folder, &mut context);
        }
        let offers = |part: &Part| children.iter().any(|child| part.matches(&child.name()));
        self.homes_by_place(folder, &offers, &mut context);
        let home = self.home_by_contents(folder, &offers, &context);
        let is_root = *folder == context.owner.volume.root;
        for child in &children {
            let name = child.name();
            if self.homes.contains(child.place())
                || home.is_some_and(|layout| is_known_part(layout, &name))
                || (is_root && KERNEL_FOLDERS.contains(&&*name) && context.logins.is_some())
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

    fn enter_root(&self, folder: &Spot, context: &mut Context) {
        let mut volume = Volume { root: folder.clone(), ..Volume::clone(&context.owner.volume) };
        // A disk inside a disk is a container or a backup, and part of the same machine.
        if context.logins.is_some() || context.owner.user.is_some() || !image::is_root(&volume) {
            return;
        }
        volume.host = volume.host.clone().or_else(|| image::host(&volume));
        volume.zone = volume.zone.clone().or_else(|| image::zone(&volume));
        context.logins = Some(image::logins(&volume).into());
        context.owner.volume = volume.into();
    }

    fn homes_by_place(
        &mut self,
        folder: &Spot,
        offers: &dyn Fn(&Part) -> bool,
        context: &mut Context,
    ) {
        let is_user = context.owner.folder.as_ref() == Some(folder);
        let offered: Vec<_> =
            locations::locations().filter(|(_, at)| offers(&at.parts()[0])).collect();
        if offered.is_empty() && !is_user {
            return;
        }
        let user = context.user_of(folder);
        let mut seeds = Vec::new();
        for place in offered {
            let owner = match &user {
                _ if !place.1.is_per_user() && context.owner.user.is_some() => continue,
                _ if !place.1.is_per_user() => context.rooted_at(folder),
                Some(user) => user.clone(),
                None => Owner { folder: Some(folder.clone()), ..context.owner.clone() },
            };
            let mut found = self.findings.probe(folder, place, &owner);
            found.retain(|seed| user.is_some() || *folder == self.input || !is_project_layer(seed));
            seeds.extend(found);
        }
        let own = seeds.iter().find(|seed| seed.owner.folder.is_some() && !seed.layout.companion);
        match own.map(|seed| seed.owner.clone()).or(user) {
            Some(owner) => {
                relocation::follow_startup_files(&owner, self.findings);
                context.owner = owner;
            }
            None => seeds.retain(|seed| !seed.layout.companion),
        }
        seeds.into_iter().for_each(|seed| self.add(seed));
    }

    fn home_by_contents(
        &mut self,
        folder: &Spot,
        offers: &dyn Fn(&Part) -> bool,
        context: &Context,
    ) -> Option<&'static Layout> {
        let shows = |sign: &Vec<Pattern>| {
            sign.iter().all(|path| offers(&path.parts[0]))
                && sign.iter().all(|path| context.owner.volume.has(folder, &path.parts))
        };
        let layout = locations::layouts().iter().find(|layout| layout.signs.iter().any(shows))?;
        let agent = layout.implies.unwrap_or(Agent::Unknown);
        let seed = context.owner.seed(folder.clone(), layout, agent, Basis::Contents);
        self.add(Seed { named: *folder == self.input, ..seed });
        Some(layout)
    }

    fn file(&mut self, file: &Spot, context: &Context) {
        let name = file.name();
        let known = match locations::loose(&name) {
            // A disk holds too many such files to open them all.
            None if name.contains(".jsonl") && !context.is_on_a_disk() => {
                recognise::by_contents(file)
            }
            known => Ok(known),
        };
        match known {
            Ok(Some(known)) => self.loose_file(file, known, context),
            Ok(None) => {}
            Err(cause) => self.findings.fault(file.fault(cause), &context.owner),
        }
    }

    fn loose_file(&mut self, file: &Spot, (layout, entry): Known, context: &Context) {
        let volume = &context.owner.volume;
        let folder = [context.owner.folder.as_ref(), Some(&volume.root)].into_iter().flatten();
        let folder = folder.into_iter().find(|folder| volume.holds(folder)).unwrap_or(&self.input);
        let parts = Some(vec![Start { spot: file.clone(), entry: Some(entry) }]);
        self.add(Seed { parts, ..loose(folder, layout, &context.owner) });
    }

    /// What a link leads to is searched where it lies, but a user's folder tells whose it is.
    fn link(&mut self, link: &Spot, context: &Context) {
        let mut inner = context.clone();
        inner.enter_user(link);
        if inner.owner.folder.as_ref() != Some(link) {
            if let Some(known) = locations::loose(&link.name()) {
                self.loose_file(link, known, context);
            }
            return;
        }
        match inner.owner.volume.follow(link) {
            Ok(Some(folder)) if folder.kind() == Kind::Folder => {
                inner.owner.folder = Some(folder.clone());
                self.homes_by_place(&folder, &|_| true, &mut inner);
            }
            Ok(_) => {}
            Err(fault) => self.findings.fault(fault, &inner.owner),
        }
    }

    fn add(&mut self, seed: Seed) {
        if seed.parts.is_none() && seed.layout.is_whole() {
            self.homes.insert(seed.folder.place().clone());
        }
        self.findings.seeds.push(seed);
    }
}

impl Context {
    /// The home at a default location that is `input` or holds it.
    fn home_around(&self, input: &Spot) -> Option<Seed> {
        input.ancestors().find_map(|folder| {
            locations::locations().find_map(|(layout, location)| {
                let base = folder.base_of(location.parts())?;
                let owner = match location.is_per_user() {
                    true => self.user_of(base).unwrap_or_else(|| self.owner.clone()),
                    false => self.rooted_at(base),
                };
                let seed = owner.seed(folder.clone(), layout, location.agent, Basis::Place);
                Some(Seed { named: true, ..seed })
            })
        })
    }

    /// Takes everything below `folder` for a user's, if nothing else can explain its place.
    fn enter_user(&mut self, folder: &Spot) {
        let Some((user, root)) = image::user_at(folder).filter(|_| self.owner.user.is_none())
        else {
            return;
        };
        // A folder called `root` is as often the root of an image.
        let fits = match self.logins {
            Some(_) => *root == self.owner.volume.root,
            None => &*user != "root",
        };
        if let Some(owner) = self.user_of(folder).filter(|_| fits) {
            self.owner = owner;
        }
    }

    /// Who `folder` belongs to, if it is a user's own.
    fn user_of(&self, folder: &Spot) -> Option<Owner> {
        let listed = self.logins.as_deref().and_then(|logins| {
            let path = format!("/{}", folder.relative_to(&self.owner.volume.root));
            logins.iter().find(|login| login.folder == path)
        });
        let (user, root) = match listed {
            Some(login) => (login.name.clone(), &self.owner.volume.root),
            None => image::user_at(folder)?,
        };
        Some(Owner { user: Some(user), folder: Some(folder.clone()), ..self.rooted_at(root) })
    }

    fn rooted_at(&self, root: &Spot) -> Owner {
        let volume = Volume { root: root.clone(), ..Volume::clone(&self.owner.volume) };
        Owner { volume: volume.into(), user: None, folder: None }
    }

    fn is_on_a_disk(&self) -> bool {
        self.logins.is_some() || self.owner.folder.is_some()
    }
}

fn loose(folder: &Spot, layout: &'static Layout, owner: &Owner) -> Seed {
    owner.seed(folder.clone(), layout, layout.implies.unwrap_or(Agent::Unknown), Basis::Loose)
}

/// Projects have a folder with the name of a home, but with only settings in it.
fn is_project_layer(seed: &Seed) -> bool {
    let marks = &seed.layout.marks;
    !marks.is_empty() && !marks.iter().any(|mark| seed.owner.volume.has(&seed.folder, &mark.parts))
}

/// Whether the catalog accounts for this child of a home, so that no other home lies in it.
fn is_known_part(layout: &Layout, name: &str) -> bool {
    let starts = |path: &String| path.split('/').next() == Some(name);
    layout.classify(name).is_some_and(|entry| !entry.is_catch_all())
        || layout.entries.iter().any(|entry| entry.paths.iter().any(starts))
        || layout.signs.iter().flatten().any(|sign| sign.parts[0].matches(name))
}
