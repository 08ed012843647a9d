//! A file or folder together with the way that led to it.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::path::{Component, MAIN_SEPARATOR, Path, Prefix};
use std::sync::{Arc, OnceLock};
use std::{fmt, io};

use crate::catalog::locations::Part;
use crate::model::Name;
use crate::source::{Kind, Place, os, printable};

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
    /// The folder's listing, cached on the first lookup of a name.
    contents: OnceLock<Option<Vec<(OsString, Kind, Place)>>>,
}

#[derive(Clone)]
struct Followed {
    link: Place,
    target: EvidencePath,
}

/// A place that could not be looked into.
#[derive(Clone, Debug)]
pub struct Fault {
    pub location: EvidencePath,
    pub cause: String,
}

impl EvidencePath {
    /// Follows every link in `path`, which the user or this machine gave.
    pub fn on_disk(path: &Path) -> io::Result<Self> {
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
                place: Place::Disk(real.clone()),
                parent: location,
                followed: None,
                escaped: false,
                contents: OnceLock::new(),
            };
            if folder.is_symlink() && real != folder {
                let (link, target) = (Place::Disk(folder.to_owned()), Self::on_disk(&real)?);
                node.followed = Some(Followed { link, target });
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
        Ok(self.0.place.list()?.into_iter().map(|child| self.adopt(child)).collect())
    }

    /// The child called `name`, or else one that differs only in letter case.
    pub fn child(&self, name: &str) -> Result<Option<Self>, Fault> {
        let Some(contents) = self.contents() else {
            let child = self.0.place.child(name.as_ref()).map_err(|cause| self.fault(cause))?;
            return Ok(child.map(|(kind, place)| self.adopt((name.into(), kind, place))));
        };
        let exact = contents.iter().find(|child| printable(&self.decoded(&child.0)) == name);
        let alike =
            || contents.iter().find(|child| self.decoded(&child.0).eq_ignore_ascii_case(name));
        Ok(exact.or_else(alike).map(|child| self.adopt(child.clone())))
    }

    pub fn matching(&self, part: &Part) -> Result<Vec<Self>, Fault> {
        let Some(contents) = self.contents() else {
            let child = if part.is_literal() { self.child(&part.text)? } else { None };
            return Ok(child.into_iter().collect());
        };
        let children =
            contents.iter().filter(|child| part.matches(&printable(&self.decoded(&child.0))));
        Ok(children.map(|child| self.adopt(child.clone())).collect())
    }

    /// The child that is stored as `name`.
    pub fn stored_child(&self, name: &str) -> Option<Self> {
        let contents = self.contents()?;
        let index =
            contents.binary_search_by(|child| child.0.as_os_str().cmp(name.as_ref())).ok()?;
        Some(self.adopt(contents[index].clone()))
    }

    /// This file or folder, opened as the archive whose root is `root`.
    pub fn as_archive(&self, root: Place) -> Self {
        let (parent, name, followed, contents) = Default::default();
        let (shown, kind) = (self.shown(), Kind::Folder);
        Self(Arc::new(Node {
            parent,
            name,
            shown,
            place: root,
            kind,
            followed,
            escaped: false,
            contents,
        }))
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
            contents: OnceLock::new(),
        }))
    }

    /// Where a followed link leads, and otherwise itself.
    pub fn physical(&self) -> &Self {
        self.0.followed.as_ref().map_or(self, |followed| &followed.target)
    }

    /// The link itself, if this is one, followed or not.
    pub fn link(&self) -> Option<&Place> {
        let unfollowed = (self.0.kind == Kind::Link).then_some(&self.0.place);
        self.0.followed.as_ref().map(|followed| &followed.link).or(unfollowed)
    }

    pub fn fault(&self, cause: impl fmt::Display) -> Fault {
        Fault { location: self.clone(), cause: cause.to_string() }
    }

    fn contents(&self) -> Option<&[(OsString, Kind, Place)]> {
        if self.0.kind != Kind::Folder {
            return Some(&[]);
        }
        self.0.contents.get_or_init(|| self.0.place.list().ok()).as_deref()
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
            contents: OnceLock::new(),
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
