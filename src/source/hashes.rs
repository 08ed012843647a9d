//! The SHA-256 of archives and images on the disk.

use std::io;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::Source;

/// Reads each file once, however often its hash is asked for.
#[derive(Default)]
pub struct FileHashes(HashMap<PathBuf, String>);

impl FileHashes {
    pub fn of(&mut self, path: &Path) -> io::Result<String> {
        if let Some(known) = self.0.get(path) {
            return Ok(known.clone());
        }
        let sha256 = Source::on_disk(path.to_owned())?.sha256()?;
        self.0.insert(path.to_owned(), sha256.clone());
        Ok(sha256)
    }
}
