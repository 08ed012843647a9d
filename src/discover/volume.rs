//! One machine's files: where its own paths lead, and which links may be followed.

use std::io;
use std::path::Path;
use std::sync::Arc;

use super::path::{EvidencePath, Fault};
use super::triage::FileTimes;
use crate::catalog::locations::Part;
use crate::model::{Name, Timestamp, Zone};
use crate::source::{Kind, Meta, Place, Source, printable};

const MAX_LINK_HOPS: usize = 40;

#[derive(Clone, Debug)]
pub struct Volume {
    /// The source host's `/` or `C:\`. It can lie above the INPUT.
    pub root: EvidencePath,
    pub reach: Reach,
    pub host: Option<Name>,
    pub zone: Option<Zone>,
    /// The image or collection that it is part of, which can hold several disks and snapshots.
    pub machine: Option<Place>,
    /// When `collect` took it, if it is in an archive.
    pub collected: Option<Timestamp>,
    /// In another collector's output, the times that its files had on the source host.
    pub times: Option<Arc<FileTimes>>,
}

/// Limits where paths and links may lead.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Reach {
    Inside(Place),
    /// On this machine. A link is followed only to what belongs to this owner.
    Owner(Option<String>),
}

impl Volume {
    pub fn holds(&self, location: &EvidencePath) -> bool {
        match &self.reach {
            Reach::Inside(input) => location.place().is_within(input),
            Reach::Owner(_) => true,
        }
    }

    /// The contents of the file at `location`.
    pub fn source(&self, location: &EvidencePath) -> io::Result<Source> {
        let mut source = location.place().source()?;
        self.times.iter().for_each(|times| times.apply(self, location, &mut source.meta));
        Ok(source)
    }

    pub fn meta(&self, location: &EvidencePath) -> io::Result<Meta> {
        let mut meta = location.place().meta()?;
        self.times.iter().for_each(|times| times.apply(self, location, &mut meta));
        Ok(meta)
    }

    /// `location`, or what it leads to if it is a link. None for a link to nothing.
    pub fn follow(&self, location: &EvidencePath) -> Result<Option<EvidencePath>, Fault> {
        self.follow_within(location, &mut { MAX_LINK_HOPS })
    }

    /// Everything that `parts` lead to from `folder`.
    pub fn find(&self, folder: &EvidencePath, parts: &[Part]) -> Vec<Result<EvidencePath, Fault>> {
        let mut found = Vec::new();
        self.visit(folder, parts, &mut |location| {
            found.push(location);
            false
        });
        found
    }

    pub fn has(&self, folder: &EvidencePath, parts: &[Part]) -> bool {
        self.visit(folder, parts, &mut |location| location.is_ok())
    }

    /// What `path`, with `/` between its names, leads to from `folder`.
    pub fn at(&self, folder: &EvidencePath, path: &str) -> Result<Option<EvidencePath>, Fault> {
        self.descend(folder, path.split('/'), &mut { MAX_LINK_HOPS })
    }

    /// The first `limit` bytes of the file at `path` below `folder`, if it can be read.
    pub fn head(&self, folder: &EvidencePath, path: &str, limit: u64) -> Option<Vec<u8>> {
        let file = self.at(folder, path).ok()?.filter(|location| location.kind() == Kind::File)?;
        file.place().source().ok()?.head(limit).ok()
    }

    /// What an absolute path of the source host names, if it is here.
    pub fn resolve(&self, path: &str) -> Result<Option<EvidencePath>, Fault> {
        let Reach::Owner(_) = self.reach else {
            let location = self.re_root(path, &mut { MAX_LINK_HOPS })?;
            return Ok(location.filter(|location| self.holds(location)));
        };
        // Network shares are skipped, since looking at one would open a connection.
        if !Path::new(path).is_absolute() || (cfg!(windows) && HostPath::of(path).is_none()) {
            return Ok(None);
        }
        match EvidencePath::on_disk(path.as_ref()) {
            Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
                let mut folders = Path::new(path).ancestors();
                folders
                    .find_map(|path| EvidencePath::on_disk(path).ok())
                    .map_or(Ok(None), |last| Err(last.fault(cause)))
            }
            location => Ok(location.ok()),
        }
    }

    /// The steps of a file's path on the source host, a drive's letter first.
    pub fn steps<'a>(&self, location: &'a EvidencePath) -> Vec<&'a EvidencePath> {
        location.below(if self.root_is_drive() { self.root.parent() } else { Some(&self.root) })
    }

    /// A file's path as the source host spells it.
    pub fn host_path(&self, location: &EvidencePath) -> String {
        let names: Vec<_> = self.steps(location).iter().map(|step| step.name()).collect();
        match &names[..] {
            [drive, rest @ ..] if self.root_is_drive() => format!("{drive}:\\{}", rest.join("\\")),
            _ => format!("/{}", names.join("/")),
        }
    }

    /// The folder from which [`Volume::steps`] starts. The drives of one Windows machine share it.
    pub fn origin(&self) -> Option<&Place> {
        let root = if self.root_is_drive() { self.root.parent() } else { Some(&self.root) };
        root.map(EvidencePath::place)
    }

    /// Whether the root is one folder among those of a Windows machine's drives.
    fn root_is_drive(&self) -> bool {
        matches!(self.root.name().as_bytes(), [b'A'..=b'Z' | b'a'..=b'z'])
            && (self.root.parent().is_none()
                || self.root.child("Users").is_ok_and(|users| users.is_some()))
    }

    fn re_root(&self, path: &str, hops: &mut usize) -> Result<Option<EvidencePath>, Fault> {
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
        from: &EvidencePath,
        names: impl Iterator<Item = &'a str>,
        hops: &mut usize,
    ) -> Result<Option<EvidencePath>, Fault> {
        let mut location = from.clone();
        for name in names.filter(|name| !matches!(*name, "" | ".")) {
            let next = match name {
                ".." if location == self.root => continue,
                ".." => location.physical().parent().cloned(),
                _ if self.holds(&location) => match location.child(name)? {
                    Some(child) => self.follow_within(&child, hops)?,
                    None => None,
                },
                _ => self.towards_input(&location, name),
            };
            let Some(next) = next else { return Ok(None) };
            location = next;
        }
        Ok(Some(location))
    }

    /// Steps from a folder above the INPUT to its child `name`, but only if that leads towards the
    /// INPUT.
    fn towards_input(&self, folder: &EvidencePath, name: &str) -> Option<EvidencePath> {
        let Reach::Inside(input) = &self.reach else { return None };
        folder.child(name).ok()?.filter(|child| input.is_within(child.place()))
    }

    fn follow_within(
        &self,
        link: &EvidencePath,
        hops: &mut usize,
    ) -> Result<Option<EvidencePath>, Fault> {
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
        let real = || EvidencePath::on_disk(&link.place().on_disk()?.canonicalize().ok()?).ok();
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
                let inside = |location: Option<EvidencePath>| {
                    location.filter(|location| self.holds(location))
                };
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

    /// Stops and returns true as soon as `each` returns true.
    fn visit(
        &self,
        location: &EvidencePath,
        parts: &[Part],
        each: &mut dyn FnMut(Result<EvidencePath, Fault>) -> bool,
    ) -> bool {
        let Some((part, rest)) = parts.split_first() else { return each(Ok(location.clone())) };
        match location.matching(part) {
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
