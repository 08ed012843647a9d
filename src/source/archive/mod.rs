//! Zip and tar files, recognised by their bytes and opened as folders.

mod apple_double;
mod codec;
mod foreign;
mod member;
mod tar;
mod zip;

use std::io::{self, Read};

pub use apple_double::is_apple_double;
pub use codec::Codec;
use foreign::Foreign;
pub use member::{Member, Packing, member};

use super::{Place, Source, Spool};

/// How much of a file is read to identify it. This covers the signatures in a disk's or
/// filesystem's second sector, and that of ext4.
pub const HEAD_BYTES: u64 = 2048;

/// Says by its path and its first bytes whether a member of a compressed tar is worth spooling. To
/// read another costs a pass over the archive.
pub type Needed = fn(&str, &[u8]) -> bool;

pub struct Archive {
    pub root: Place,
    /// Why some of the archive's members may be missing from the tree.
    pub flaw: Option<String>,
}

/// None if `file` is no kind of container.
pub fn open(file: &Source, spool: &Spool, needed: Needed) -> io::Result<Option<Archive>> {
    let head = file.head(HEAD_BYTES)?;
    if is_zip(&head) {
        return zip::open(file, spool).map(Some);
    }
    let codec = Codec::of(&head);
    let mut unpacked = Vec::new();
    // The bytes decoded before an error are enough to identify a tar.
    let decoded = codec.decode(file)?.take(HEAD_BYTES).read_to_end(&mut unpacked);
    if tar::is_header(&unpacked) {
        return tar::open(file, codec, spool, needed).map(Some);
    }
    let what = codec.described();
    let cause = match (codec, decoded) {
        // It may be a compressed rollout, or a database that has a signature's bytes by chance.
        (Codec::Zstd, _) => None,
        (Codec::Plain, _) if head.starts_with(b"SQLite") => None,
        (Codec::Plain, _) => Foreign::of(&head).map(Foreign::refusal),
        (_, Ok(_)) => Some(format!("{what} that holds no tar: decompress it first")),
        (_, Err(cause)) => Some(format!("{what} that cannot be decompressed ({cause})")),
    };
    cause.map_or(Ok(None), |cause| Err(io::Error::other(cause)))
}

/// What a file that starts with `head` is, if its bytes are not plainly those of its contents.
pub fn packing(head: &[u8]) -> Option<&'static str> {
    match Codec::of(head) {
        Codec::Plain if is_zip(head) => Some("a zip"),
        Codec::Plain => Foreign::of(head).filter(|it| !it.is_raw_disk()).map(|it| it.name),
        codec => Some(codec.described()),
    }
}

fn is_zip(head: &[u8]) -> bool {
    matches!(head, [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..])
}

/// Opens a file that does not begin as a zip by the list of members at its end, if it has one.
pub fn open_zip_from_end(file: &Source, spool: &Spool) -> Option<Archive> {
    let flaw = "it does not begin as a zip; the members that are whole were read";
    Some(Archive { flaw: Some(flaw.into()), ..zip::open(file, spool).ok()? })
}
