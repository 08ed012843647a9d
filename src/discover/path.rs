//! A file or folder together with the way that led to it.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf, Prefix};
use std::sync::Arc;
use std::{fmt, io};

use super::listing::{Listing, Listings};
use crate::catalog::locations::Part;
use crate::model::Name;
use crate::source::{Kind, Place, os, printable};

pub const SPECIAL: &str = "a socket, FIFO or device, which is never opened";

/// A followed link keeps its own name and parent, and has the contents of its target.
#[derive(Clone)]
pub struct EvidencePath(Arc<Node>);

#[derive(Clone)]
struct Node {
    parent: Option<EvidencePath>,
    name: OsString,
    shown: Name,
    place: Place,
    kind: Kind,
    followed: Option<Followed>,
    /// Whether the names below it are stored percent-encoded.
    escaped: bool,
    /// For the root of an archive, the way to it.
    route: Option<Box<Route>>,
    /// Shared by all paths that were reached from one start.
    listings: Listings,
}

#[derive(Clone)]
struct Followed {
    link: Place,
    target: EvidencePath,
}

/// The way to some bytes, with every link followed.
#[derive(Clone, Default)]
pub struct Route {
    pub file: PathBuf,
    /// The names that lead to a member of `file`, then those that lead to a member of that.
    pub members: Vec<Vec<OsString>>,
}

/// A place that could not be looked into.
#[derive(Clone, Debug)]
pub struct Fault {
    pub location: EvidencePath,
    pub cause: String,
    /// It is a link that leads to nothing.
    pub is_dangling: bool,
}

impl EvidencePath {
    /// Follows every link in `path`, which the user or this machine gave.
    pub fn on_disk(path: &Path) -> io::Result<Self> {
        Self::with_listings(path, &Listings::default())
    }

    /// As [`EvidencePath::on_disk`]. A folder that has been listed for `self` is not listed again.
    pub fn other_on_disk(&self, path: &Path) -> io::Result<Self> {
        Self::with_listings(path, &self.0.listings)
    }

    fn with_listings(path: &Path, listings: &Listings) -> io::Result<Self> {
        let mut absolute = std::path::absolute(path)?;
        let mut spelled = path.ancestors().collect::<Vec<_>>();
        if absolute.components().any(|part| part == Component::ParentDir) {
            absolute = absolute.canonicalize()?;
            spelled.truncate(1);
        }
        let folders: Vec<_> = absolute.ancestors().collect();
        let mut location: Option<Self> = None;
        for (level, folder) in folders.into_iter().enumerate().rev() {
            // Some drivers that mount images on Windows cannot name a volume's real path.
            let real = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
            let mut node = Node {
                kind: real.metadata()?.file_type().into(),
                name: folder.file_name().map_or_else(|| drive_name(folder), OsStr::to_owned),
                shown: printable(spelled.get(level).unwrap_or(&folder).as_os_str()).into(),
                place: Place::Disk(real.as_path().into()),
                parent: location,
                followed: None,
                escaped: false,
                route: None,
                listings: listings.clone(),
            };
            if folder.is_symlink() && real != folder {
                let above = node.parent.as_ref().and_then(|it| it.place().join(&node.name));
                let target = Self::with_listings(&real, listings)?;
                node.followed = above.map(|link| Followed { link, target });
            }
            location = Some(Self(Arc::new(node)));
        }
        location.ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    pub fn name(&self) -> Cow<'_, str> {
        printable(&self.0.name)
    }

    pub fn raw_name(&self) -> &OsStr {
        &self.0.name
    }

    /// As `source_file` spells it.
    pub fn shown(&self) -> Name {
        if self.0.shown.is_empty() { ".".into() } else { self.0.shown.clone() }
    }

    pub fn place(&self) -> &Place {
        &self.0.place
    }

    pub fn kind(&self) -> Kind {
        self.0.kind
    }

    pub fn parent(&self) -> Option<&Self> {
        self.0.parent.as_ref()
    }

    /// Itself, its parent and so on.
    pub fn ancestors(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |location| location.parent())
    }

    pub fn top(&self) -> &Self {
        self.ancestors().last().unwrap_or(self)
    }

    /// The steps from `base` down to here.
    pub fn below(&self, base: Option<&Self>) -> Vec<&Self> {
        let steps = self.ancestors().take_while(|location| base != Some(location));
        let mut steps: Vec<_> = steps.filter(|location| !location.0.name.is_empty()).collect();
        steps.reverse();
        steps
    }

    pub fn relative_to(&self, base: &Self) -> String {
        self.below(Some(base)).iter().map(|location| location.name()).collect::<Vec<_>>().join("/")
    }

    /// The folder from which `parts` lead here.
    pub fn base_of(&self, parts: &[Part]) -> Option<&Self> {
        let up = |location, part: &Part| {
            Self::parent(location).filter(|_| part.matches(&location.name()))
        };
        parts.iter().rev().try_fold(self, up)
    }

    pub fn children(&self) -> io::Result<Vec<Self>> {
        let kept = self.0.listings.lock().get(&self.listing_key()).cloned();
        Ok(match kept {
            Some(Ok(listing)) => listing.children.iter().filter_map(|it| self.listed(it)).collect(),
            _ => self.0.place.list()?.into_iter().map(|child| self.adopt(child)).collect(),
        })
    }

    /// As [`EvidencePath::children`], but the listing is kept for looking up names in it.
    pub fn children_kept(&self) -> io::Result<Vec<Self>> {
        self.listing().map_err(io::Error::other).and_then(|_| self.children())
    }

    pub fn forget_listing(&self) {
        self.0.listings.lock().remove(&self.listing_key());
    }

    /// The child called `name`, or else one that differs only in letter case.
    pub fn child(&self, name: &str) -> Result<Option<Self>, Fault> {
        let Ok(listing) = self.listing() else { return self.unlisted_child(name) };
        let mut alike = listing.named(name);
        let exact = alike.clone().find(|child| printable(&self.decoded(&child.0)) == name);
        Ok(exact.or_else(|| alike.next()).and_then(|child| self.listed(child)))
    }

    /// The child that this machine's own programs would open as `name`, under its listed name.
    pub fn live_child(&self, name: &str) -> Result<Option<Self>, Fault> {
        let Some(found) = self.unlisted_child(name)? else { return Ok(None) };
        // Windows also knows a file by a short name, which no listing has.
        let long = || found.place().on_disk()?.canonicalize().ok();
        let long = if cfg!(windows) && found.kind() != Kind::Link { long() } else { None };
        let name = long.as_deref().and_then(Path::file_name).map_or(name.into(), printable);
        Ok(self.child(&name)?.or(Some(found)))
    }

    pub fn matching(&self, part: &Part) -> Result<Vec<Self>, Fault> {
        match self.listing() {
            Err(_) if part.is_literal() => Ok(Vec::from_iter(self.unlisted_child(&part.text)?)),
            Err(cause) => Err(self.fault(cause)),
            Ok(listing) if part.is_literal() => {
                Ok(listing.named(&part.text).filter_map(|child| self.listed(child)).collect())
            }
            Ok(listing) => {
                let fits =
                    |(name, _): &&(OsString, _)| part.matches(&printable(&self.decoded(name)));
                Ok(listing.children.iter().filter(fits).filter_map(|it| self.listed(it)).collect())
            }
        }
    }

    /// The child that is stored as `name`.
    pub fn stored_child(&self, name: &str) -> Option<Self> {
        let children = &self.listing().ok()?.children;
        let index = children.binary_search_by(|child| child.0.as_os_str().cmp(name.as_ref()));
        self.listed(&children[index.ok()?])
    }

    /// This file or folder, opened as the archive whose root is `root`.
    pub fn as_archive(&self, root: Place) -> Self {
        let mut route = self.route();
        // The members of an unpacked archive are still the files below its folder.
        route.members.extend((self.kind() == Kind::File).then(Vec::new));
        Self(Arc::new(Node {
            parent: None,
            name: OsString::new(),
            shown: self.shown(),
            place: root,
            kind: Kind::Folder,
            followed: None,
            escaped: false,
            route: Some(route.into()),
            listings: Listings::default(),
        }))
    }

    pub fn route(&self) -> Route {
        if let Some(path) = self.place().on_disk() {
            return Route { file: path.to_owned(), members: Vec::new() };
        }
        let mut route = self.top().0.route.as_deref().cloned().unwrap_or_default();
        match route.members.last_mut() {
            Some(names) => names.extend(self.place().names()),
            None => route.file.extend(self.place().names()),
        }
        route
    }

    /// The path of a child that does not exist.
    pub fn absent_child(&self, name: &str) -> Self {
        self.adopt((name.into(), Kind::Special, self.0.place.clone()))
    }

    pub fn with_escaped_names(&self) -> Self {
        Self(Arc::new(Node { escaped: true, ..Node::clone(&self.0) }))
    }

    /// This link after it has been followed to `target`.
    pub fn leading_to(&self, target: &Self) -> Self {
        let target = target.physical().clone();
        Self(Arc::new(Node {
            parent: self.0.parent.clone(),
            name: self.0.name.clone(),
            shown: self.0.shown.clone(),
            place: target.0.place.clone(),
            kind: target.0.kind,
            followed: Some(Followed { link: self.0.place.clone(), target }),
            escaped: self.0.escaped,
            route: None,
            listings: self.0.listings.clone(),
        }))
    }

    /// The last link on the way to here, as it was before it was followed.
    pub fn unfollowed(&self) -> Self {
        let step = self.ancestors().find(|step| step.0.followed.is_some()).unwrap_or(self);
        let Some(Followed { link, .. }) = &step.0.followed else { return self.clone() };
        Self(Arc::new(Node {
            place: link.clone(),
            kind: Kind::Link,
            followed: None,
            ..Node::clone(&step.0)
        }))
    }

    /// Where a followed link leads, and otherwise itself.
    pub fn physical(&self) -> &Self {
        self.0.followed.as_ref().map_or(self, |followed| &followed.target)
    }

    /// The links that were followed on the way from `base` to here.
    pub fn links_from<'a>(&'a self, base: &'a Self) -> impl Iterator<Item = &'a Self> {
        let steps = self.ancestors().take_while(|step| !Arc::ptr_eq(&step.0, &base.0));
        steps.filter(|step| step.0.followed.is_some())
    }

    pub fn is_linked_from(&self, base: &Self) -> bool {
        self.links_from(base).next().is_some()
    }

    /// The link itself, if this is one, followed or not.
    pub fn link(&self) -> Option<&Place> {
        let unfollowed = (self.0.kind == Kind::Link).then_some(&self.0.place);
        self.0.followed.as_ref().map(|followed| &followed.link).or(unfollowed)
    }

    pub fn fault(&self, cause: impl fmt::Display) -> Fault {
        Fault { location: self.clone(), cause: cause.to_string(), is_dangling: false }
    }

    fn listing_key(&self) -> (Place, bool) {
        (self.0.place.clone(), self.0.escaped)
    }

    fn listing(&self) -> Result<Arc<Listing>, String> {
        if self.0.kind != Kind::Folder {
            return Ok(Arc::default());
        }
        let read = || Listing::read(self.place(), |name| printable(&self.decoded(name)).into());
        self.0.listings.lock().entry(self.listing_key()).or_insert_with(read).clone()
    }

    fn listed(&self, (name, kind): &(OsString, Kind)) -> Option<Self> {
        Some(self.adopt((name.clone(), *kind, self.0.place.join(name)?)))
    }

    fn unlisted_child(&self, name: &str) -> Result<Option<Self>, Fault> {
        let child = self.0.place.child(name.as_ref()).map_err(|cause| self.fault(cause))?;
        Ok(child.map(|(kind, place)| self.adopt((name.into(), kind, place))))
    }

    fn adopt(&self, (name, kind, place): (OsString, Kind, Place)) -> Self {
        let mut shown = self.0.shown.to_string();
        if !shown.is_empty() && !shown.ends_with(std::path::is_separator) {
            shown.push(MAIN_SEPARATOR);
        }
        shown.push_str(&printable(&name));
        Self(Arc::new(Node {
            parent: Some(self.clone()),
            name: if self.0.escaped { self.decoded(&name).into_owned() } else { name },
            shown: shown.into(),
            place,
            kind,
            followed: None,
            escaped: self.0.escaped,
            route: None,
            listings: self.0.listings.clone(),
        }))
    }

    fn decoded<'a>(&self, stored: &'a OsStr) -> Cow<'a, OsStr> {
        if !self.0.escaped || !stored.as_encoded_bytes().contains(&b'%') {
            return stored.into();
        }
        let name: Vec<u8> = percent_encoding::percent_decode(stored.as_encoded_bytes()).collect();
        match name.strip_prefix(br"\\.\").unwrap_or(&name) {
            &[letter, b':'] => os::name_from_bytes(&[letter]).into(),
            // Decoding must not turn one name into a path that leads elsewhere.
            b"." | b".." => stored.into(),
            _ if name.contains(&b'/') => stored.into(),
            _ => os::name_from_bytes(&name).into(),
        }
    }
}

/// `C` for `C:\`, `server/share` for a share, and nothing for `/`.
fn drive_name(root: &Path) -> OsString {
    let Some(Component::Prefix(prefix)) = root.components().next() else {
        return OsString::new();
    };
    match prefix.kind() {
        Prefix::Disk(letter) | Prefix::VerbatimDisk(letter) => {
            char::from(letter).to_string().into()
        }
        Prefix::UNC(server, share) | Prefix::VerbatimUNC(server, share) => {
            [server, share].join(OsStr::new("/"))
        }
        Prefix::Verbatim(device) | Prefix::DeviceNS(device) => device.to_owned(),
    }
}

impl PartialEq for EvidencePath {
    fn eq(&self, other: &Self) -> bool {
        self.0.place == other.0.place
    }
}

impl fmt::Debug for EvidencePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.shown.fmt(f)
    }
}
