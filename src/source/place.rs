//! A file or folder, on a disk or in an archive.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::fmt::Write;
use std::path::PathBuf;
use std::{fs, io};

use super::{Meta, Source, os};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    /// A symbolic link or a junction.
    Link,
    /// A socket, FIFO or device, which is never opened.
    Special,
}

/// No method follows a link.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Disk(PathBuf),
}

impl Place {
    /// A folder's contents, sorted by name.
    pub fn list(&self) -> io::Result<Vec<(OsString, Kind, Self)>> {
        let Self::Disk(path) = self;
        let mut names = os::list(path)?;
        names.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let placed = names.into_iter().map(|(name, kind)| {
            let place = Self::Disk(path.join(&name));
            (name, kind, place)
        });
        Ok(placed.collect())
    }

    pub fn child(&self, name: &OsStr) -> io::Result<Option<(Kind, Self)>> {
        use io::ErrorKind::{InvalidFilename, InvalidInput, NotADirectory, NotFound};
        let Self::Disk(path) = self;
        let path = path.join(name);
        match path.symlink_metadata() {
            Ok(metadata) => Ok(Some((metadata.file_type().into(), Self::Disk(path)))),
            Err(error) => match error.kind() {
                NotFound | NotADirectory | InvalidFilename | InvalidInput => Ok(None),
                _ => Err(error),
            },
        }
    }

    pub fn meta(&self) -> io::Result<Meta> {
        Ok(self.source()?.meta)
    }

    pub fn source(&self) -> io::Result<Source> {
        let Self::Disk(path) = self;
        Source::on_disk(path.clone())
    }

    pub fn link_target(&self) -> io::Result<OsString> {
        let Self::Disk(path) = self;
        Ok(path.read_link()?.into())
    }

    pub fn is_within(&self, folder: &Self) -> bool {
        let (Self::Disk(path), Self::Disk(folder)) = (self, folder);
        path.starts_with(folder)
    }

    pub fn on_disk(&self) -> Option<&std::path::Path> {
        let Self::Disk(path) = self;
        Some(path)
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
