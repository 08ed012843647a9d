//! One member of an archive, as another program would have to name it.

use std::ffi::OsString;
use std::io;

use super::codec::Codec;
use super::{is_zip, open, tar, zip};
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
    pub source: Source,
}

/// A member's name in the archive's own list.
pub(super) struct Listed {
    /// With `/` between its parts.
    pub path: Vec<u8>,
    pub stored: Vec<u8>,
    /// For a hard link, the member that has the bytes.
    pub target: Option<Vec<u8>>,
}

/// The member of `archive` that the names in `path` lead to.
pub fn member(archive: &Source, path: &[OsString], spool: &Spool) -> io::Result<Member> {
    let head = archive.head(16)?;
    let (packing, all) = match Codec::of(&head) {
        _ if is_zip(&head) => (Packing::Zip, zip::list(archive)?),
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
    let root = open(archive, spool, |_, _| false)?.map(|archive| archive.root);
    let place = root.and_then(|root| path.iter().try_fold(root, |place, name| place.join(name)));
    let source = place.ok_or(io::ErrorKind::NotFound)?.source()?;
    Ok(Member { packing, name: listed.stored.clone(), source })
}
