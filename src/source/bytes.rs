//! The ways in which a file's bytes can be stored.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use super::spool::{Spool, Spooled};
use super::{Access, ReadAt, Rights, os};

pub type Stream = Box<dyn Read + Send>;
type Open = Box<dyn Fn() -> io::Result<Stream> + Send + Sync>;

#[derive(Clone)]
pub enum Bytes {
    /// A real path, and the account for which it is read if that has fewer rights than we do.
    Disk(Arc<Path>, Option<Arc<Rights>>),
    Open(Arc<File>),
    /// A byte range of another file.
    Part {
        of: Arc<Bytes>,
        start: u64,
        length: u64,
    },
    /// A stream that can only be read from its start. Random access copies it to the spool.
    Sequential(Arc<Sequential>),
}

pub struct Sequential {
    open: Open,
    spool: Spool,
    copy: Mutex<Option<Bytes>>,
    is_slow: bool,
}

impl Sequential {
    fn new(spool: &Spool, open: Open, is_slow: bool) -> Self {
        Self { open, spool: spool.clone(), copy: Mutex::default(), is_slow }
    }
}

impl Bytes {
    pub fn sequential(
        spool: &Spool,
        open: impl Fn() -> io::Result<Stream> + Send + Sync + 'static,
    ) -> Self {
        Self::Sequential(Sequential::new(spool, Box::new(open), false).into())
    }

    /// As [`Bytes::sequential`], where even the first bytes are costly or impossible to get.
    pub fn slow(
        spool: &Spool,
        open: impl Fn() -> io::Result<Stream> + Send + Sync + 'static,
    ) -> Self {
        Self::Sequential(Sequential::new(spool, Box::new(open), true).into())
    }

    pub fn is_slow(&self) -> bool {
        matches!(self, Self::Sequential(bytes) if bytes.is_slow)
    }

    pub fn stream(&self) -> io::Result<Stream> {
        match self {
            Self::Sequential(bytes) => (bytes.open)(),
            _ => Ok(Box::new(Cursor::new(self.random_access()?))),
        }
    }

    pub fn random_access(&self) -> io::Result<Arc<dyn ReadAt>> {
        Ok(match self {
            Self::Disk(path, rights) => {
                let file = os::open(path)?;
                rights.iter().try_for_each(|rights| rights.check(&file, path, Access::Read))?;
                Arc::new(file)
            }
            Self::Open(file) => file.clone(),
            &Self::Part { ref of, start, length } => {
                Arc::new(Window { of: of.random_access()?, start, length })
            }
            Self::Sequential(bytes) => {
                let mut copy = bytes.copy.lock().unwrap_or_else(PoisonError::into_inner);
                if let Some(copy) = &*copy {
                    return copy.random_access();
                }
                let (spooled, outcome) = bytes.spool.keep(&mut (bytes.open)()?)?;
                outcome?;
                copy.insert(spooled.into()).random_access()?
            }
        })
    }
}

impl ReadAt for File {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() {
            match os::read_at(self, &mut buffer[filled..], offset.saturating_add(filled as u64)) {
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

struct Window {
    of: Arc<dyn ReadAt>,
    start: u64,
    length: u64,
}

impl ReadAt for Window {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let count = self.length.saturating_sub(offset).min(buffer.len() as u64) as usize;
        self.of.read_at(&mut buffer[..count], self.start.saturating_add(offset))
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.length)
    }
}

/// A reader with its own offset, over a file that other readers share.
pub struct Cursor {
    file: Arc<dyn ReadAt>,
    at: u64,
}

impl Cursor {
    pub fn new(file: Arc<dyn ReadAt>) -> Self {
        Self::at(file, 0)
    }

    pub fn at(file: Arc<dyn ReadAt>, at: u64) -> Self {
        Self { file, at }
    }
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(buffer, self.at)?;
        self.at += count as u64;
        Ok(count)
    }
}

impl Seek for Cursor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let at = match to {
            SeekFrom::Start(at) => Some(at),
            SeekFrom::Current(step) => self.at.checked_add_signed(step),
            SeekFrom::End(step) => self.file.size()?.checked_add_signed(step),
        };
        self.at = at.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.at)
    }
}

/// A stream that checks what was read, and returns an error at its end if the check fails.
pub struct Checked<State> {
    pub input: Stream,
    pub state: State,
    pub update: fn(&mut State, &[u8]),
    pub verdict: fn(&State) -> Result<(), &'static str>,
}

impl<State> Read for Checked<State> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        (self.update)(&mut self.state, &buffer[..count]);
        if count == 0 && !buffer.is_empty() {
            (self.verdict)(&self.state).map_err(io::Error::other)?;
        }
        Ok(count)
    }
}

impl From<Spooled> for Bytes {
    fn from(Spooled { file, start, length }: Spooled) -> Self {
        Self::Part { of: Self::Open(file).into(), start, length }
    }
}
