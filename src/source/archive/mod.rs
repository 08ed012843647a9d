//! Zip and tar files, recognised by their bytes and opened as folders.

mod tar;
mod zip;

use std::io::{self, BufReader, Read};

use super::bytes::Stream;
use super::{Place, Source, Spool};

/// How much of a file is read to identify it. This covers the signatures in a disk's or
/// filesystem's second sector, and that of ext4.
const HEAD_BYTES: u64 = 2048;
const MOUNT: &str = "mount it read-only and give the mount point as the INPUT";
const UNPACK: &str = "unpack it and give the folder as the INPUT";

/// Containers that we recognise but cannot open: the signature's offset and bytes, the format's
/// name, and advice for the user.
const FOREIGN: [(usize, &[u8], &str, &str); 19] = [
    (0, b"EVF", "an EWF (E01) disk image", MOUNT),
    (0, b"LVF", "an EWF (L01) logical image", MOUNT),
    (0, b"ADSEGMENTEDFILE", "an AD1 logical image", MOUNT),
    (0, b"vhdxfile", "a VHDX disk image", MOUNT),
    (0, b"conectix", "a VHD disk image", MOUNT),
    (0, b"KDMV", "a VMDK disk image", MOUNT),
    (0, b"QFI\xfb", "a QCOW disk image", MOUNT),
    (0, b"LUKS\xba\xbe", "an encrypted LUKS volume", MOUNT),
    (0, b"XFSB", "an XFS filesystem image", MOUNT),
    (32, b"NXSB", "an APFS container image", MOUNT),
    (64, b"\x7f\x10\xda\xbe", "a VDI disk image", MOUNT),
    (0, b"7z\xbc\xaf\x27\x1c", "a 7-Zip archive", UNPACK),
    (0, b"Rar!\x1a\x07", "a RAR archive", UNPACK),
    (0, b"\xfd7zXZ\0", "an xz file", UNPACK),
    (4, b"1AY&SY", "a bzip2 file", UNPACK),
    (0, b"age-encryption.org/", "an age-encrypted file", "decrypt it first"),
    (512, b"EFI PART", "a raw disk image", MOUNT),
    (510, b"\x55\xaa", "a raw disk image", MOUNT),
    (1080, b"\x53\xef", "an ext filesystem image", MOUNT),
];

/// Says by its path and its first bytes whether a member of a compressed tar is worth spooling. To
/// read another costs a pass over the archive.
pub type Needed = fn(&str, &[u8]) -> bool;

pub struct Archive {
    pub root: Place,
    /// Why some of the archive's members may be missing from the tree.
    pub flaw: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Codec {
    Plain,
    Gzip,
    Zstd,
}

/// None if `file` is no kind of container.
pub fn open(file: &Source, spool: &Spool, needed: Needed) -> io::Result<Option<Archive>> {
    let head = file.head(HEAD_BYTES)?;
    let codec = match head[..] {
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => return zip::open(file, spool).map(Some),
        [0x1f, 0x8b, ..] => Codec::Gzip,
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Codec::Zstd,
        _ => Codec::Plain,
    };
    let mut unpacked = Vec::new();
    // An error is ignored: the bytes decoded before it are enough to identify the format.
    let _ = codec.decode(file)?.take(HEAD_BYTES).read_to_end(&mut unpacked);
    if tar::is_header(&unpacked) {
        return tar::open(file, codec, spool, needed).map(Some);
    }
    let shows = |at: usize, bytes| head.get(at..).is_some_and(|rest| rest.starts_with(bytes));
    match FOREIGN.iter().find(|(at, bytes, ..)| shows(*at, bytes)) {
        Some((_, _, what, advice)) if codec == Codec::Plain && !head.starts_with(b"SQLite") => {
            Err(io::Error::other(format!("{what}: {advice}")))
        }
        _ if codec == Codec::Gzip => {
            Err(io::Error::other("a gzip file that holds no tar: decompress it first"))
        }
        _ => Ok(None),
    }
}

impl Codec {
    fn decode(self, file: &Source) -> io::Result<Stream> {
        let input = BufReader::with_capacity(128 << 10, file.stream()?);
        Ok(match self {
            Self::Plain => Box::new(input),
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(input)?),
        })
    }
}
