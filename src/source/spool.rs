//! Scratch space for archive members that cannot be read where they lie.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use super::bytes::Bytes;
use super::{ReadAt, os};

/// A private scratch file, created on first use. It has no name, so it disappears however the
/// process ends.
#[derive(Clone)]
pub struct Spool {
    folder: Arc<PathBuf>,
    file: Arc<Mutex<Option<Arc<File>>>>,
}

/// The part of a spool that holds one input.
pub(super) struct Spooled {
    pub file: Arc<File>,
    pub start: u64,
    pub length: u64,
}

impl Spool {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder: folder.unwrap_or_else(std::env::temp_dir).into(), file: Arc::default() }
    }

    /// As much of `input` as can be read. The error is the spool's own.
    pub fn copy(&self, input: &mut dyn Read) -> io::Result<Arc<dyn ReadAt>> {
        Bytes::from(self.keep(input)?.0).random_access()
    }

    /// Copies `input` into the spool. The inner result is its length, or the error that ended
    /// reading; the outer error is the spool's own.
    pub(super) fn keep(&self, input: &mut dyn Read) -> io::Result<(Spooled, io::Result<u64>)> {
        let failed = |cause| {
            let folder = self.folder.display();
            io::Error::other(format!("cannot spool to {folder} (see --temp-dir): {cause}"))
        };
        let mut slot = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let file = match &*slot {
            Some(file) => file,
            None => slot.insert(tempfile::tempfile_in(&*self.folder).map_err(failed)?.into()),
        };
        let (start, mut length) = (file.metadata().map_err(failed)?.len(), 0);
        let mut buffer = vec![0; 64 << 10];
        let outcome = loop {
            match input.read(&mut buffer) {
                Ok(0) => break Ok(length),
                Ok(count) => {
                    os::write_at(file, &buffer[..count], start + length).map_err(failed)?;
                    length += count as u64;
                }
                Err(cause) => break Err(cause),
            }
        };
        Ok((Spooled { file: file.clone(), start, length }, outcome))
    }
}
