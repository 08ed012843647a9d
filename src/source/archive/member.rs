//! One member of an archive, as another program would have to name it.

use std::ffi::OsString;
use std::io;

use super::codec::Codec;
use super::{is_zip, open, open_zip_from_end, tar, zip};
use crate::source::tree::names;
use crate::source::{Source, Spool};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Packing {
    Zip,
    Tar(Codec),
}

pub struct Member {
    pub packing: Packing,
    /// As the archive spells it, with any `./` or backslashes.
    pub name: Vec<u8>,
    /// No other member has this name if each run of bytes outside ASCII can be anything.
    pub is_told_by_ascii: bool,
    /// Its compression is one that `unzip` lacks.
    pub is_unusual: bool,
    pub source: Source,
}

/// A member's name in the archive's own list.
pub(super) struct Listed {
    /// With `/` between its parts.
    pub path: Vec<u8>,
    pub stored: Vec<u8>,
    /// For a hard link, the member that has the bytes.
    pub target: Option<Vec<u8>>,
    pub is_unusual: bool,
}

/// The member of `archive` that the names in `path` lead to.
pub fn member(archive: &Source, path: &[OsString], spool: &Spool) -> io::Result<Member> {
    let (head, opened) = (archive.head(16)?, open(archive, spool, |_, _| false)?);
    let (packing, all) = match Codec::of(&head) {
        _ if is_zip(&head) || opened.is_none() => (Packing::Zip, zip::list(archive)?),
        codec => (Packing::Tar(codec), tar::list(archive, codec)?),
    };
    let only = |path: &[OsString]| {
        let mut alike = all.iter().filter(|listed| names(&listed.path).eq(path.iter().cloned()));
        let ambiguous = || io::Error::other("its name does not single it out in its archive");
        alike.next().filter(|_| alike.next().is_none()).ok_or_else(ambiguous)
    };
    let mut listed = only(path)?;
    if let Some(target) = &listed.target {
        listed = only(&Vec::from_iter(names(target)))?;
    }
    let root = opened.or_else(|| open_zip_from_end(archive, spool)).map(|archive| archive.root);
    let place = root.and_then(|root| path.iter().try_fold(root, |place, name| place.join(name)));
    let source = place.ok_or(io::ErrorKind::NotFound)?.source()?;
    let Listed { stored, is_unusual, .. } = listed;
    let is_told_by_ascii =
        all.iter().filter(|other| has_ascii_parts(&other.stored, stored)).count() == 1;
    Ok(Member { packing, name: stored.clone(), is_told_by_ascii, is_unusual: *is_unusual, source })
}

/// Whether `name` has, in order, the ASCII parts of `pattern`.
fn has_ascii_parts(mut name: &[u8], pattern: &[u8]) -> bool {
    let mut parts = pattern.split(|byte| !byte.is_ascii());
    // A database's name is the start of its WAL's.
    name.ends_with(parts.clone().next_back().unwrap_or_default())
        && parts.all(|part| {
            memchr::memmem::find(name, part).inspect(|at| name = &name[at + part.len()..]).is_some()
        })
}
