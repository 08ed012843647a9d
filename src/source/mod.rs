//! Where bytes come from. Parsers see a [`Source`] and never the filesystem.

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;

use crate::catalog::locations::{Parser, Secrecy};
use crate::model::{SourceFile, Timestamp};

/// The bytes of one file, as they are stored.
#[derive(Clone, Debug)]
pub struct Source {
    pub meta: Meta,
    path: PathBuf,
}

#[derive(Clone, Debug, Default)]
pub struct Meta {
    pub size: u64,
    pub modified: Option<Timestamp>,
    pub created: Option<Timestamp>,
    /// Unix permission bits, where the evidence has them.
    pub mode: Option<u32>,
}

pub trait ReadAt: Send + Sync {
    /// Fills `buffer`, or as much of it as the file holds, and says how much that was.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize>;
    /// The present size: a live file can grow and shrink.
    fn size(&self) -> io::Result<u64>;
}

impl Source {
    pub fn on_disk(path: PathBuf) -> io::Result<Self> {
        let meta = Meta { size: path.metadata()?.len(), ..Meta::default() };
        Ok(Self { meta, path })
    }

    pub fn stream(&self) -> io::Result<Box<dyn Read + Send>> {
        Ok(Box::new(std::fs::File::open(&self.path)?))
    }

    pub fn random_access(&self) -> io::Result<Arc<dyn ReadAt>> {
        Ok(Arc::new(std::fs::File::open(&self.path)?))
    }
}

impl ReadAt for std::fs::File {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        std::os::unix::fs::FileExt::read_at(self, buffer, offset)
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }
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
