//! One machine's files: where its own paths lead, and which links may be followed.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use super::image;
use super::spot::{Fault, Spot};
use crate::catalog::locations::Part;
use crate::model::{Name, Zone};
use crate::source::{Kind, Place, printable};

const MAX_LINK_HOPS: usize = 40;

#[derive(Clone, Debug)]
pub struct Volume {
    /// The source host's `/` or `C:\`. It can lie above the INPUT.
    pub root: Spot,
    pub reach: Reach,
    pub host: Option<Name>,
    pub zone: Option<Zone>,
    /// The image or collection that it is part of, which can hold several disks and snapshots.
    pub machine: Option<Place>,
}

/// What may be read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Reach {
    Inside(Place),
    /// On this machine: through a link, only what belongs to this owner.
    Owner(Option<String>),
}

impl Volume {
    pub fn holds(&self, spot: &Spot) -> bool {
        match &self.reach {
            Reach::Inside(input) => spot.place().is_within(input),
            Reach::Owner(_) => true,
        }
    }

    /// `spot`, or what it leads to if it is a link. None for a link to nothing.
    pub fn follow(&self, spot: &Spot) -> Result<Option<Spot>, Fault> {
        self.follow_within(spot, &mut { MAX_LINK_HOPS })
    }

    /// Everything that `parts` lead to from `folder`.
    pub fn find(&self, folder: &Spot, parts: &[Part]) -> Vec<Result<Spot, Fault>> {
        let mut found = Vec::new();
        self.visit(folder, parts, &mut |spot| {
            found.push(spot);
            false
        });
        found
    }

    pub fn has(&self, folder: &Spot, parts: &[Part]) -> bool {
        self.visit(folder, parts, &mut |spot| spot.is_ok())
    }

    /// What `path`, with `/` between its names, leads to from `folder`.
    pub fn at(&self, folder: &Spot, path: &str) -> Result<Option<Spot>, Fault> {
        self.descend(folder, path.split('/'), &mut { MAX_LINK_HOPS })
    }

    /// The first `limit` bytes of the file at `path` below `folder`, if it can be read.
    pub fn head(&self, folder: &Spot, path: &str, limit: u64) -> Option<Vec<u8>> {
        let file = self.at(folder, path).ok()?.filter(|spot| spot.kind() == Kind::File)?;
        file.place().source().ok()?.head(limit).ok()
    }

    /// What an absolute path of the source host names, if it is here.
    pub fn resolve(&self, path: &str) -> Result<Option<Spot>, Fault> {
        let Reach::Owner(_) = self.reach else {
            let spot = self.re_root(path, &mut { MAX_LINK_HOPS })?;
            return Ok(spot.filter(|spot| self.holds(spot)));
        };
        // To look at a share would be to open a network connection.
        if !Path::new(path).is_absolute() || (cfg!(windows) && HostPath::of(path).is_none()) {
            return Ok(None);
        }
        match Spot::on_disk(path.as_ref()) {
            Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
                let mut folders = Path::new(path).ancestors();
                folders
                    .find_map(|path| Spot::on_disk(path).ok())
                    .map_or(Ok(None), |last| Err(last.fault(cause)))
            }
            spot => Ok(spot.ok()),
        }
    }

    /// The steps of a spot's path on the source host, a drive's letter first.
    pub fn steps<'a>(&self, spot: &'a Spot) -> Vec<&'a Spot> {
        spot.below(if self.root_is_drive() { self.root.parent() } else { Some(&self.root) })
    }

    /// A spot's path as the source host spells it.
    pub fn host_path(&self, spot: &Spot) -> String {
        let names: Vec<_> = self.steps(spot).iter().map(|step| step.name()).collect();
        match &names[..] {
            [drive, rest @ ..] if self.root_is_drive() => format!("{drive}:\\{}", rest.join("\\")),
            _ => format!("/{}", names.join("/")),
        }
    }

    /// What the volumes have in common whose [`Volume::steps`] start from one folder.
    pub fn origin(&self) -> Option<&Place> {
        let root = if self.root_is_drive() { self.root.parent() } else { Some(&self.root) };
        root.map(Spot::place)
    }

    /// The names of the disk's accounts, by user id.
    pub fn account_names(&self) -> HashMap<String, Name> {
        image::logins(self).into_iter().rev().map(|login| (login.uid, login.name)).collect()
    }

    /// Whether the root is one folder among those of a Windows machine's drives.
    fn root_is_drive(&self) -> bool {
        matches!(self.root.name().as_bytes(), [b'A'..=b'Z' | b'a'..=b'z'])
            && (self.root.parent().is_none()
                || self.root.child("Users").is_ok_and(|users| users.is_some()))
    }

    fn re_root(&self, path: &str, hops: &mut usize) -> Result<Option<Spot>, Fault> {
        let Some(HostPath { drive, rest }) = HostPath::of(path) else { return Ok(None) };
        let Some(drive) = drive else {
            return self.descend(&self.root, rest.split('/'), hops);
        };
        let folder = match self.root_is_drive() {
            true if self.root.name().eq_ignore_ascii_case(drive) => Some(self.root.clone()),
            true => self.root.parent().and_then(|drives| drives.child(drive).ok()?),
            false => {
                let system_drive = || drive.eq_ignore_ascii_case("C").then(|| self.root.clone());
                self.root.child(drive)?.or_else(system_drive)
            }
        };
        folder.map_or(Ok(None), |folder| self.descend(&folder, rest.split(['/', '\\']), hops))
    }

    fn descend<'a>(
        &self,
        from: &Spot,
        names: impl Iterator<Item = &'a str>,
        hops: &mut usize,
    ) -> Result<Option<Spot>, Fault> {
        let mut spot = from.clone();
        for name in names.filter(|name| !matches!(*name, "" | ".")) {
            let next = match name {
                ".." if spot == self.root => continue,
                ".." => spot.physical().parent().cloned(),
                _ if self.holds(&spot) => match spot.child(name)? {
                    Some(child) => self.follow_within(&child, hops)?,
                    None => None,
                },
                _ => self.towards_input(&spot, name),
            };
            let Some(next) = next else { return Ok(None) };
            spot = next;
        }
        Ok(Some(spot))
    }

    /// Above the INPUT there is one way to go, which is down to it.
    fn towards_input(&self, folder: &Spot, name: &str) -> Option<Spot> {
        let Reach::Inside(input) = &self.reach else { return None };
        folder.child(name).ok()?.filter(|child| input.is_within(child.place()))
    }

    fn follow_within(&self, link: &Spot, hops: &mut usize) -> Result<Option<Spot>, Fault> {
        if link.kind() != Kind::Link {
            return Ok(Some(link.clone()));
        }
        let text = link.place().link_target().map_err(|cause| link.fault(cause))?;
        let text = printable(&text);
        let refuse = |why| Err(link.fault(format_args!("a link to {text}, {why}: not followed")));
        if *hops == 0 {
            return refuse("which goes round in a circle");
        }
        *hops -= 1;
        let real = || Spot::on_disk(&link.place().on_disk()?.canonicalize().ok()?).ok();
        let target = match &self.reach {
            Reach::Owner(_)
                if cfg!(windows) && text.starts_with(r"\\") && HostPath::of(&text).is_none() =>
            {
                return refuse("which lies on a share");
            }
            Reach::Owner(owner) => match real() {
                Some(target) if target.place().owner() == *owner => target,
                Some(_) => return refuse("which belongs to another user"),
                None => match link.place().on_disk().map(Path::metadata) {
                    Some(Err(cause)) if cause.kind() != io::ErrorKind::NotFound => {
                        return Err(link.fault(cause));
                    }
                    _ => return Ok(None),
                },
            },
            Reach::Inside(_) => {
                let inside = |spot: Option<Spot>| spot.filter(|spot| self.holds(spot));
                let is_absolute = HostPath::of(&text).is_some();
                let target = match link.parent() {
                    Some(folder) if !is_absolute => {
                        self.descend(folder, text.split(std::path::is_separator), hops)?
                    }
                    _ => self.re_root(&text, hops)?,
                };
                match inside(target).or_else(|| inside(real())) {
                    Some(target) => target,
                    None if !is_absolute && !text.contains("..") => return Ok(None),
                    None => return refuse("which is not in the INPUT"),
                }
            }
        };
        Ok(Some(link.leading_to(&target)))
    }

    /// Stops, and says so, once `each` returns true.
    fn visit(
        &self,
        spot: &Spot,
        parts: &[Part],
        each: &mut dyn FnMut(Result<Spot, Fault>) -> bool,
    ) -> bool {
        let Some((part, rest)) = parts.split_first() else { return each(Ok(spot.clone())) };
        match spot.matching(part) {
            Err(fault) => each(Err(fault)),
            Ok(children) => children.iter().any(|child| match self.follow(child) {
                Ok(child) => child.is_some_and(|child| self.visit(&child, rest, each)),
                Err(fault) => each(Err(fault)),
            }),
        }
    }
}

/// An absolute path of any operating system, other than one on a share.
pub struct HostPath<'a> {
    drive: Option<&'a str>,
    rest: &'a str,
}

impl<'a> HostPath<'a> {
    pub fn of(path: &'a str) -> Option<Self> {
        let path = path.strip_prefix(r"\\?\").or(path.strip_prefix(r"\??\")).unwrap_or(path);
        match path.as_bytes() {
            [b'/', b'/' | b'\\', ..] if cfg!(windows) => None,
            [b'/', ..] => Some(Self { drive: None, rest: path }),
            [b'A'..=b'Z' | b'a'..=b'z', b':', b'/' | b'\\', ..] => {
                Some(Self { drive: Some(&path[..1]), rest: &path[2..] })
            }
            _ => None,
        }
    }
}
