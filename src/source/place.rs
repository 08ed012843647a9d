//! A file or folder, on a disk or in an archive.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::fmt::Write;
use std::hash::{Hash, Hasher};
use std::path::Path;
use std::sync::Arc;
use std::{fmt, fs, io};

use super::tree::{Content, Node, Tree};
use super::{Meta, Source, os};
use crate::model::words;

words! {
    Kind {
        File = "file",
        Folder = "folder",
        /// A symbolic link or a junction.
        Link = "link",
        /// A socket, FIFO or device, which is never opened.
        Special = "special",
    }
}

/// A file or folder on a disk or in an archive. No method follows a link.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// An absolute path with no link before its last name.
    Disk(Arc<Path>),
    Member(Member),
}

#[derive(Clone)]
pub struct Member {
    tree: Arc<Tree>,
    index: usize,
}

impl Place {
    /// A folder's contents, sorted by name.
    pub fn list(&self) -> io::Result<Vec<(OsString, Kind, Self)>> {
        match self {
            Self::Disk(path) => {
                let mut names = os::list(path)?;
                names.sort_unstable_by(|a, b| a.0.cmp(&b.0));
                let placed = names.into_iter().map(|(name, kind)| {
                    let place = Self::Disk(path.join(&name).into());
                    (name, kind, place)
                });
                Ok(placed.collect())
            }
            Self::Member(member) => {
                member.content()?;
                let placed = member.node().children.iter().map(|(name, &index)| {
                    let child = Member { tree: member.tree.clone(), index };
                    (name.clone(), child.node().kind(), Self::Member(child))
                });
                Ok(placed.collect())
            }
        }
    }

    /// The place of a child that a listing has shown.
    pub fn join(&self, name: &OsStr) -> Option<Self> {
        match self {
            Self::Disk(path) => Some(Self::Disk(path.join(name).into())),
            Self::Member(member) => Some(member.at(*member.node().children.get(name)?)),
        }
    }

    /// Looks up a child by name. On a disk this can work even if the folder cannot be listed.
    pub fn child(&self, name: &OsStr) -> io::Result<Option<(Kind, Self)>> {
        use io::ErrorKind::{InvalidFilename, InvalidInput, NotADirectory, NotFound};
        let path = match self {
            // On Windows a name such as `D:` would be a path of its own.
            Self::Disk(_) if Path::new(name).file_name() != Some(name) => return Ok(None),
            Self::Disk(path) => path.join(name),
            Self::Member(member) => return member.content().map(|_| None),
        };
        match os::metadata(&path) {
            Ok(metadata) => Ok(Some((metadata.file_type().into(), Self::Disk(path.into())))),
            Err(error) => match error.kind() {
                NotFound | NotADirectory | InvalidFilename | InvalidInput => Ok(None),
                _ => Err(error),
            },
        }
    }

    /// Itself, the folder that it really lies in, and so on.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), |place| match place {
            Self::Disk(path) => Some(Self::Disk(path.parent()?.into())),
            Self::Member(member) => Some(member.at(member.node().parent?)),
        })
    }

    /// For a member, the names that lead to it from the root of its archive.
    pub fn names(&self) -> Vec<OsString> {
        let name = |place: Self| {
            let Self::Member(Member { tree, index }) = place else { return None };
            let siblings = &tree.node(tree.node(index).parent?).children;
            siblings.iter().find(|(_, at)| **at == index).map(|(name, _)| name.clone())
        };
        let mut names: Vec<_> = self.ancestors().map_while(name).collect();
        names.reverse();
        names
    }

    pub fn meta(&self) -> io::Result<Meta> {
        match self {
            Self::Disk(path) => Ok(os::meta(&os::metadata(path)?)),
            Self::Member(member) => Ok(match member.content()? {
                Content::File(Source { meta, .. }) | Content::Folder(meta) => meta.clone(),
                _ => Meta::default(),
            }),
        }
    }

    pub fn source(&self) -> io::Result<Source> {
        match self {
            Self::Disk(path) => Source::at_real_path(path.clone()),
            Self::Member(member) => match member.content()? {
                Content::File(source) => Ok(source.clone()),
                _ => Err(io::Error::other("not a file")),
            },
        }
    }

    /// Why it is not in the archive that lists it, if it is not.
    pub fn gap(&self) -> Option<String> {
        let Self::Member(member) = self else { return None };
        member.content().err().map(|cause| cause.to_string())
    }

    pub fn link_target(&self) -> io::Result<OsString> {
        match self {
            Self::Disk(path) => os::link_target(path),
            Self::Member(member) => match member.content()? {
                Content::Link(target) => Ok(target.clone()),
                _ => Err(io::Error::other("not a link")),
            },
        }
    }

    pub fn is_within(&self, folder: &Self) -> bool {
        match (self, folder) {
            (Self::Disk(path), Self::Disk(folder)) => path.starts_with(folder),
            (Self::Member(_), Self::Member(_)) => self.ancestors().any(|it| it == *folder),
            _ => false,
        }
    }

    pub fn on_disk(&self) -> Option<&Path> {
        match self {
            Self::Disk(path) => Some(path),
            Self::Member(_) => None,
        }
    }

    /// The id of the account that owns it, where that is recorded.
    pub fn owner(&self) -> Option<String> {
        match self {
            Self::Disk(path) => os::owner(path),
            Self::Member(_) => Some(self.meta().ok()?.uid?.to_string()),
        }
    }

    /// Gives `each` everything below a folder, with its path from there, until it returns false.
    pub fn descendants(&self, each: &mut dyn FnMut(&str, Kind, &Self) -> bool) -> io::Result<()> {
        let mut folders = vec![(String::new(), self.clone())];
        while let Some((prefix, folder)) = folders.pop() {
            for (name, kind, place) in folder.list()? {
                let path = format!("{prefix}{}", printable(&name));
                if !each(&path, kind, &place) {
                    return Ok(());
                }
                if kind == Kind::Folder {
                    folders.push((path + "/", place));
                }
            }
        }
        Ok(())
    }
}

/// The root of an archive.
impl From<Tree> for Place {
    fn from(tree: Tree) -> Self {
        Self::Member(Member { tree: tree.into(), index: 0 })
    }
}

impl Member {
    fn at(&self, index: usize) -> Place {
        Place::Member(Self { tree: self.tree.clone(), index })
    }

    fn node(&self) -> &Node {
        self.tree.node(self.index)
    }

    fn content(&self) -> io::Result<&Content> {
        match &self.node().content {
            Content::Gap(cause) => Err(io::Error::other(cause.clone())),
            content => Ok(content),
        }
    }

    fn identity(&self) -> (usize, usize) {
        (Arc::as_ptr(&self.tree).addr(), self.index)
    }
}

impl PartialEq for Member {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Member {}

impl Hash for Member {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl fmt::Debug for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.identity().fmt(f)
    }
}

impl From<fs::FileType> for Kind {
    fn from(kind: fs::FileType) -> Self {
        match kind {
            _ if kind.is_symlink() => Self::Link,
            _ if kind.is_dir() => Self::Folder,
            _ if kind.is_file() => Self::File,
            _ => Self::Special,
        }
    }
}

/// A name as text, with `\xE9` for each byte that is not UTF-8, so that no two look alike.
pub fn printable(name: &OsStr) -> Cow<'_, str> {
    name.to_str().map_or_else(|| printable_bytes(name.as_encoded_bytes()).into(), Cow::from)
}

pub fn printable_bytes(name: &[u8]) -> String {
    let mut text = String::new();
    for chunk in name.utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02X}");
        }
    }
    text
}
