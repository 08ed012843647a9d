//! Zip and tar files, recognised by their bytes and opened as folders.

mod apple_double;
mod codec;
mod member;
mod tar;
mod zip;

use std::io::{self, Read};

pub use apple_double::is_apple_double;
pub use codec::Codec;
pub use member::{Member, Packing, member};

use super::{Place, Source, Spool};

/// How much of a file is read to identify it. This covers the signatures in a disk's or
/// filesystem's second sector, and that of ext4.
pub const HEAD_BYTES: u64 = 2048;
const MOUNT: &str = "mount it read-only and give the mount point as the INPUT";
const MOUNT_OR_RAW: &str =
    "mount it read-only and give the mount point as the INPUT, or search its bytes with --raw";
const MOUNT_OR_CONVERT: &str =
    "mount it read-only and give the mount point as the INPUT, or give --raw the disk inside it";
const UNPACK: &str = "unpack it and give the folder as the INPUT";

/// Containers that we recognise but cannot open: the signature's offset and bytes, the format's
/// name, and advice for the user.
const FOREIGN: [(usize, &[u8], &str, &str); 18] = [
    (0, b"EVF", "an EWF (E01) disk image", MOUNT_OR_CONVERT),
    (0, b"LVF", "an EWF (L01) logical image", MOUNT),
    (0, b"ADSEGMENTEDFILE", "an AD1 logical image", MOUNT),
    (0, b"vhdxfile", "a VHDX disk image", MOUNT_OR_CONVERT),
    (0, b"conectix", "a VHD disk image", MOUNT_OR_CONVERT),
    (0, b"KDMV", "a VMDK disk image", MOUNT_OR_CONVERT),
    (0, b"QFI\xfb", "a QCOW disk image", MOUNT_OR_CONVERT),
    (0, b"LUKS\xba\xbe", "an encrypted LUKS volume", MOUNT_OR_CONVERT),
    (3, b"-FVE-FS-", "an encrypted BitLocker volume", MOUNT_OR_CONVERT),
    (0, b"XFSB", "an XFS filesystem image", MOUNT_OR_RAW),
    (32, b"NXSB", "an APFS container image", MOUNT_OR_RAW),
    (64, b"\x7f\x10\xda\xbe", "a VDI disk image", MOUNT_OR_CONVERT),
    (0, b"7z\xbc\xaf\x27\x1c", "a 7-Zip archive", UNPACK),
    (0, b"Rar!\x1a\x07", "a RAR archive", UNPACK),
    (0, b"age-encryption.org/", "an age-encrypted file", "decrypt it first"),
    (512, b"EFI PART", "a raw disk image", MOUNT_OR_RAW),
    (510, b"\x55\xaa", "a raw disk image", MOUNT_OR_RAW),
    (1080, b"\x53\xef", "an ext filesystem image", MOUNT_OR_RAW),
];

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
        (Codec::Plain, _) => foreign(&head).map(|(what, advice)| format!("{what}: {advice}")),
        (_, Ok(_)) => Some(format!("{what} that holds no tar: decompress it first")),
        (_, Err(cause)) => Some(format!("{what} that cannot be decompressed ({cause})")),
    };
    cause.map_or(Ok(None), |cause| Err(io::Error::other(cause)))
}

/// What a file that starts with `head` is, if its bytes are not plainly those of its contents.
pub fn packing(head: &[u8]) -> Option<&'static str> {
    match Codec::of(head) {
        Codec::Plain if is_zip(head) => Some("a zip"),
        Codec::Plain => foreign(head).filter(|&(_, advice)| advice != MOUNT_OR_RAW).map(|it| it.0),
        codec => Some(codec.described()),
    }
}

fn foreign(head: &[u8]) -> Option<(&'static str, &'static str)> {
    let shows = |at: usize, bytes| head.get(at..).is_some_and(|rest| rest.starts_with(bytes));
    FOREIGN
        .iter()
        .find(|(at, bytes, ..)| shows(*at, bytes))
        .map(|&(.., what, advice)| (what, advice))
}

fn is_zip(head: &[u8]) -> bool {
    matches!(head, [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..])
}

/// Opens a file that does not begin as a zip by the list of members at its end, if it has one.
pub fn open_zip_from_end(file: &Source, spool: &Spool) -> Option<Archive> {
    let flaw = "it does not begin as a zip; the members that are whole were read";
    Some(Archive { flaw: Some(flaw.into()), ..zip::open(file, spool).ok()? })
}
