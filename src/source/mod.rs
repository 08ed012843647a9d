//! Where bytes come from. Parsers see a [`Source`] and never the filesystem.

pub mod archive;
mod bytes;
mod hashes;
pub mod manifest;
#[allow(unsafe_code, reason = "calls into the operating system")]
#[cfg_attr(unix, path = "os/unix.rs")]
#[cfg_attr(windows, path = "os/windows.rs")]
pub mod os;
mod place;
pub mod raw;
mod rights;
mod spool;
mod tree;

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use bytes::Cursor;
use bytes::{Bytes, Checked};
pub use hashes::FileHashes;
pub use place::{Kind, Place, printable, printable_bytes};
pub use rights::{Access, Rights};
use sha2::{Digest, Sha256};
pub use spool::Spool;
pub use tree::{Content, Tree};

use crate::catalog::locations::{Parser, Secrecy};
use crate::model::{SourceFile, Timestamp};

const SWAPPED: &str = "a link has been put in its path since it was listed: not followed";
/// How much of a file is read to tell what it is.
pub const SNIFFED_BYTES: u64 = 16 << 10;

/// The bytes of one file, as they are stored.
#[derive(Clone)]
pub struct Source {
    pub meta: Meta,
    bytes: Bytes,
}

#[derive(Clone, Debug, Default)]
pub struct Meta {
    pub size: u64,
    pub modified: Option<Timestamp>,
    pub created: Option<Timestamp>,
    pub accessed: Option<Timestamp>,
    /// When the file's attributes last changed.
    pub changed: Option<Timestamp>,
    /// In another collector's output, the copy's own `modified`.
    pub copied: Option<Timestamp>,
    /// Unix permission bits, where the evidence has them.
    pub mode: Option<u32>,
    pub uid: Option<u32>,
    pub gid: Option<u32>,
    /// The hash that an archive's manifest records for the file.
    pub sha256: Option<Arc<str>>,
}

pub trait ReadAt: Send + Sync {
    /// Fills `buffer`, or as much of it as the file holds, and says how much that was.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize>;
    /// The present size: a live file can grow and shrink.
    fn size(&self) -> io::Result<u64>;
}

impl Source {
    /// The file at a path that the user gave, in which links are followed.
    pub fn on_disk(path: PathBuf) -> io::Result<Self> {
        Self::at_real_path(path.canonicalize()?.into())
    }

    fn at_real_path(path: Arc<Path>) -> io::Result<Self> {
        Ok(Self { meta: os::meta(&os::metadata(&path)?), bytes: Bytes::Disk(path, None) })
    }

    /// From now on it opens only if the account with these `rights` owns it or could read it.
    pub fn limit_to(&mut self, rights: &Arc<Rights>) {
        if let Bytes::Disk(_, limit) = &mut self.bytes {
            *limit = Some(rights.clone());
        }
    }

    /// A file whose metadata is known but whose contents are not available, for the reason `cause`.
    pub fn absent(meta: Meta, cause: String, spool: &Spool) -> Self {
        Self { meta, bytes: Bytes::slow(spool, move || Err(io::Error::other(cause.clone()))) }
    }

    /// The same bytes with the metadata `meta`. Reading fails at the end if their hash differs from
    /// the one in `meta`.
    pub fn checked(self, meta: Meta, spool: &Spool) -> Self {
        let expected = meta.sha256.clone();
        let bytes = Bytes::sequential(spool, move || {
            Ok(Box::new(Checked {
                input: self.stream()?,
                state: (Sha256::new(), expected.clone()),
                update: |state, bytes| state.0.update(bytes),
                verdict: |(hasher, expected)| {
                    let is_right = Some(&*hex(hasher.clone())) == expected.as_deref();
                    is_right.then_some(()).ok_or("its SHA-256 differs from the manifest's")
                },
            }))
        });
        Self { meta, bytes }
    }

    pub fn sha256(&self) -> io::Result<String> {
        let (mut input, mut hasher, mut buffer) =
            (self.stream()?, Sha256::new(), vec![0; 128 << 10]);
        loop {
            match input.read(&mut buffer)? {
                0 => return Ok(hex(hasher)),
                count => hasher.update(&buffer[..count]),
            }
        }
    }

    /// The file's current metadata. `None` if it is not a file that can change.
    pub fn present_meta(&self) -> Option<io::Result<Meta>> {
        let Bytes::Disk(path, _) = &self.bytes else { return None };
        Some(os::metadata(path).map(|metadata| os::meta(&metadata)))
    }

    pub fn stream(&self) -> io::Result<Box<dyn Read + Send>> {
        self.bytes.stream()
    }

    /// As [`Source::stream`], for a rollout. A running agent may have compressed or decompressed
    /// the file since it was listed, so the other form is tried too.
    pub fn stream_either_form(&self) -> io::Result<Box<dyn Read + Send>> {
        match (self.stream(), &self.bytes) {
            (Err(gone), Bytes::Disk(path, rights)) if gone.kind() == io::ErrorKind::NotFound => {
                let other = match path.extension() {
                    Some(extension) if extension == "zst" => path.with_extension(""),
                    _ => path.with_added_extension("zst"),
                };
                Bytes::Disk(other.into(), rights.clone()).stream().map_err(|_| gone)
            }
            (opened, _) => opened,
        }
    }

    pub fn random_access(&self) -> io::Result<Arc<dyn ReadAt>> {
        self.bytes.random_access()
    }

    pub fn is_on_disk(&self) -> bool {
        matches!(self.bytes, Bytes::Disk(..))
    }

    /// False for a file that was left out of an archive, and for a member of a compressed tar that
    /// would cost another pass over it.
    pub fn is_at_hand(&self) -> bool {
        !self.bytes.is_slow()
    }

    /// The first bytes, by which a file is recognised. Empty if it is not at hand.
    pub fn sniff(&self) -> io::Result<Vec<u8>> {
        let mut head = Vec::new();
        if self.is_at_hand() {
            // Damage is reported by whatever reads the whole file, together with what is left of it.
            let _ = self.stream()?.take(SNIFFED_BYTES).read_to_end(&mut head);
        }
        Ok(head)
    }

    /// The first `limit` bytes, or all of a shorter file.
    pub fn head(&self, limit: u64) -> io::Result<Vec<u8>> {
        let mut head = Vec::with_capacity(self.meta.size.min(limit) as usize);
        self.stream()?.take(limit).read_to_end(&mut head)?;
        Ok(head)
    }
}

impl std::fmt::Debug for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.meta.fmt(f)
    }
}

/// A hash as `sha256sum` prints it.
pub fn hex(hasher: Sha256) -> String {
    hex_of(&hasher.finalize())
}

pub fn hex_of(hash: &[u8]) -> String {
    let digits = hash.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

/// A file that the catalog knows.
#[derive(Clone, Debug)]
pub struct Artifact {
    pub source: Source,
    pub file: Arc<SourceFile>,
    /// The path below its home, with `/` between the parts.
    pub relative: String,
    pub parser: Option<Parser>,
    pub secrecy: Secrecy,
}

impl Artifact {
    pub fn file_name(&self) -> &str {
        self.relative.rsplit('/').next().unwrap_or_default()
    }
}
