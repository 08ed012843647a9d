//! One machine's files: where its own paths lead, and which links may be followed.

use std::io;
use std::sync::Arc;

use super::path::{EvidencePath, Fault};
use super::triage::FileTimes;
use crate::catalog::locations::Part;
use crate::model::{Name, Timestamp, Zone};
use crate::source::{Access, Kind, Meta, Place, Rights, Source, os, printable};

const MAX_LINK_HOPS: usize = 40;
/// What the kernel shows in these depends on who is asking.
const PER_PROCESS: [&str; 2] = ["/proc", "/sys"];

#[derive(Clone, Debug)]
pub struct Volume {
    /// The source host's `/` or `C:\`. It can lie above the INPUT.
    pub root: EvidencePath,
    pub reach: Reach,
    pub host: Option<Name>,
    pub zone: Option<Zone>,
    /// The image or collection that it is part of, which can hold several disks and snapshots.
    pub machine: Option<Place>,
    /// Whether a collector chose its files, so that the source host had others beside them.
    pub is_collection: bool,
    /// When `collect` took it, if it is in an archive.
    pub collected: Option<Timestamp>,
    /// What that archive says of its case.
    pub custody: Option<Arc<Custody>>,
    /// In another collector's output, the times that its files had on the source host.
    pub times: Option<Arc<FileTimes>>,
}

#[derive(Debug)]
pub struct Custody {
    pub case: Option<String>,
    pub operator: Option<String>,
    /// Of the program that collected.
    pub version: String,
}

/// Limits where paths and links may lead.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Reach {
    Inside(Place),
    /// This machine, as far as an account with these rights could read it. `None` for an account
    /// that may read all that we may.
    Live(Option<Arc<Rights>>),
}

impl Volume {
    pub fn holds(&self, location: &EvidencePath) -> bool {
        match &self.reach {
            Reach::Inside(input) => location.place().is_within(input),
            Reach::Live(_) => true,
        }
    }

    /// The contents of the file at `location`.
    pub fn source(&self, location: &EvidencePath) -> io::Result<Source> {
        let mut source = location.place().source()?;
        if let Reach::Live(Some(rights)) = &self.reach {
            source.limit_to(rights);
        }
        self.times.iter().for_each(|times| times.apply(location, &mut source.meta));
        Ok(source)
    }

    pub fn meta(&self, location: &EvidencePath) -> io::Result<Meta> {
        let mut meta = location.place().meta()?;
        self.times.iter().for_each(|times| times.apply(location, &mut meta));
        Ok(meta)
    }

    pub fn is_live(&self) -> bool {
        matches!(self.reach, Reach::Live(_))
    }

    pub fn children(&self, folder: &EvidencePath) -> io::Result<Vec<EvidencePath>> {
        self.check(folder, Access::Read).and_then(|()| folder.children())
    }

    /// `location`, or what it leads to if it is a link.
    pub fn follow(&self, location: &EvidencePath) -> Result<EvidencePath, Fault> {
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
        self.source(&file).ok()?.head(limit).ok()
    }

    /// What an absolute path of the source host names, if it is here.
    pub fn resolve(&self, path: &str) -> Result<Option<EvidencePath>, Fault> {
        Ok(self.re_root(path, &mut { MAX_LINK_HOPS })?.filter(|location| self.holds(location)))
    }

    /// The steps of a file's path on the source host, a drive's letter first.
    pub fn steps<'a>(&self, location: &'a EvidencePath) -> Vec<&'a EvidencePath> {
        location.below(if self.root_is_drive() { self.root.parent() } else { Some(&self.root) })
    }

    /// As [`Volume::host_path`], in one spelling for a drive and for its folder in an archive.
    pub fn comparable_path(&self, location: &EvidencePath) -> String {
        Vec::from_iter(self.steps(location).iter().map(|step| step.name())).join("/")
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
        if self.is_live() && drive.is_some() != cfg!(windows) {
            return Ok(None);
        }
        let Some(drive) = drive else {
            return self.descend(&self.root, rest.split('/'), hops);
        };
        let folder = match self.root_is_drive() {
            true if self.root.name().eq_ignore_ascii_case(drive) => Some(self.root.clone()),
            _ if self.is_live() => self.root.other_on_disk(format!("{drive}:\\").as_ref()).ok(),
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
                _ if self.holds(&location) => {
                    let child = self.child(&location, name)?;
                    child.map(|child| self.follow_within(&child, hops)).transpose()?
                }
                _ => self.towards_input(&location, name),
            };
            let Some(next) = next else { return Ok(None) };
            location = next;
        }
        Ok(Some(location))
    }

    fn child(&self, folder: &EvidencePath, name: &str) -> Result<Option<EvidencePath>, Fault> {
        if !self.is_live() || folder.kind() != Kind::Folder {
            return folder.child(name);
        }
        self.check(folder, Access::Search).map_err(|cause| folder.fault(cause))?;
        folder.live_child(name)
    }

    pub fn may_search(&self, folder: &EvidencePath) -> bool {
        self.check(folder, Access::Search).is_ok()
    }

    /// Fails if the account whose files led to `folder` has no such access to it.
    fn check(&self, folder: &EvidencePath, access: Access) -> io::Result<()> {
        let (Reach::Live(rights), Some(path)) = (&self.reach, folder.place().on_disk()) else {
            return Ok(());
        };
        if PER_PROCESS.iter().any(|top| path.starts_with(top)) {
            return Err(io::Error::other("the kernel's own folders are never read"));
        }
        rights.iter().try_for_each(|rights| rights.check_folder(path, access))
    }

    /// Steps from a folder above the INPUT to its child `name`, but only if that leads towards the
    /// INPUT.
    fn towards_input(&self, folder: &EvidencePath, name: &str) -> Option<EvidencePath> {
        let Reach::Inside(input) = &self.reach else { return None };
        folder.child(name).ok()?.filter(|child| input.is_within(child.place()))
    }

    fn follow_within(&self, link: &EvidencePath, hops: &mut usize) -> Result<EvidencePath, Fault> {
        if link.kind() != Kind::Link {
            return Ok(link.clone());
        }
        let text = link.place().link_target().map_err(|cause| link.fault(cause))?;
        let text = printable(&text);
        let refusal = |why: &str| link.fault(format_args!("a link to {text}, {why}: not followed"));
        if *hops == 0 {
            return Err(refusal("which goes round in a circle"));
        }
        *hops -= 1;
        let is_absolute = HostPath::of(&text).is_some();
        // Looking at a share would open a connection.
        if cfg!(windows)
            && !is_absolute
            && text.starts_with(r"\\")
            && !text.starts_with(r"\\?\Volume{")
        {
            return Err(refusal("which lies on a share"));
        }
        let real = || link.place().on_disk()?.canonicalize().ok();
        let found = match link.parent() {
            // A junction can name a volume instead of a drive.
            _ if cfg!(windows) && self.is_live() => {
                real().map_or(Ok(None), |real| self.re_root(&printable(real.as_os_str()), hops))
            }
            Some(folder) if !is_absolute => {
                self.descend(folder, text.split(std::path::is_separator), hops)
            }
            _ => self.re_root(&text, hops),
        };
        let found = match found {
            Err(fault) if fault.is_dangling => None,
            Err(fault) if fault.location.kind() == Kind::Link => {
                return Err(refusal("which is or passes a link that cannot be followed"));
            }
            Err(fault) => {
                return Err(refusal(&format!("which cannot be reached ({})", fault.cause)));
            }
            Ok(found) => found.filter(|target| self.holds(target)),
        };
        // In a folder that was copied on this machine, an absolute link can name the INPUT's path.
        let in_input = || link.other_on_disk(&real()?).ok().filter(|target| self.holds(target));
        match found.or_else(|| if self.is_live() { None } else { in_input() }) {
            Some(target) if self.is_planted(link, &target) => {
                Err(refusal("which another account has made, to what is not its own"))
            }
            Some(target) => Ok(link.leading_to(&target)),
            None if !self.is_live() && (is_absolute || text.contains("..")) => {
                Err(refusal("which is not in the INPUT"))
            }
            None => Err(Fault { is_dangling: true, ..refusal("which does not exist") }),
        }
    }

    /// In a folder that several accounts can write, one could otherwise borrow another's rights.
    fn is_planted(&self, link: &EvidencePath, target: &EvidencePath) -> bool {
        let (Reach::Live(rights), true) = (&self.reach, cfg!(unix)) else { return false };
        let Some(maker) = link.place().owner() else { return true };
        !os::has_our_rights(&maker)
            && rights.as_ref().is_none_or(|rights| rights.id != maker)
            && target.place().owner() != Some(maker)
    }

    /// Stops and returns true as soon as `each` returns true.
    fn visit(
        &self,
        location: &EvidencePath,
        parts: &[Part],
        each: &mut dyn FnMut(Result<EvidencePath, Fault>) -> bool,
    ) -> bool {
        let Some((part, rest)) = parts.split_first() else { return each(Ok(location.clone())) };
        let access = if part.is_literal() { Access::Search } else { Access::Read };
        let allowed = match location.kind() {
            Kind::Folder => self.check(location, access).map_err(|cause| location.fault(cause)),
            _ => Ok(()),
        };
        match allowed.and_then(|()| location.matching(part)) {
            Err(fault) => each(Err(fault)),
            Ok(children) => children.iter().any(|child| match self.follow(child) {
                Ok(child) => self.visit(&child, rest, each),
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
