//! The ways in which a file's bytes can be stored.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;

use super::{ReadAt, os};

#[derive(Clone, Debug)]
pub enum Bytes {
    Disk(PathBuf),
}

impl Bytes {
    pub fn stream(&self) -> io::Result<Box<dyn Read + Send>> {
        let Self::Disk(path) = self;
        Ok(Box::new(os::open(path)?))
    }

    pub fn random_access(&self) -> io::Result<Arc<dyn ReadAt>> {
        let Self::Disk(path) = self;
        Ok(Arc::new(os::open(path)?))
    }
}

impl ReadAt for File {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() {
            match os::read_at(self, &mut buffer[filled..], offset + filled as u64) {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(filled)
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }
}
