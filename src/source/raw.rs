//! An input that is read as plain bytes: an image, a device or a pipe.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use super::{ReadAt, Source, Spool};

/// What a failed read is tried again in. A device can refuse any other size or offset.
const BLOCK_BYTES: u64 = 4096;

pub enum RawInput {
    Disk(Arc<Disk>),
    Pipe(Box<dyn Read + Send>),
}

/// A file or device, on which a block that cannot be read reads as zeros.
pub struct Disk {
    bytes: Arc<dyn ReadAt>,
    /// Not every system tells that of a device.
    pub size: Option<u64>,
    /// By their starts. Each has the cause of its first failure.
    bad: Mutex<Vec<(Range<u64>, String)>>,
}

/// A file that is opened for each read, since there can be more than may be open at once.
struct Unopened(Source);

/// Some parts of a pipe, under the offsets that they had in it. The rest reads as zeros.
pub struct KeptParts {
    spool: Spool,
    parts: Vec<(Range<u64>, Arc<dyn ReadAt>)>,
}

impl RawInput {
    /// `-` is stdin. A file that is `one_of_many` is not kept open.
    pub fn open(path: &Path, one_of_many: bool) -> io::Result<Self> {
        if path.as_os_str() == "-" {
            return Ok(Self::Pipe(Box::new(io::stdin())));
        }
        if path.is_file() {
            let source = Source::on_disk(path.to_owned())?;
            let (opened, size) = (source.random_access()?, Some(source.meta.size));
            let bytes = if one_of_many { Arc::new(Unopened(source)) } else { opened };
            return Ok(Self::Disk(Disk::new(bytes, size)));
        }
        let mut file = File::open(path)?;
        if cfg!(unix) && file.stream_position().is_err() {
            return Ok(Self::Pipe(Box::new(file)));
        }
        let size = file.seek(SeekFrom::End(0)).ok().filter(|&size| size > 0);
        Ok(Self::Disk(Disk::new(Arc::new(file), size)))
    }

    pub fn size(&self) -> Option<u64> {
        if let Self::Disk(disk) = self { disk.size } else { None }
    }
}

impl Disk {
    pub fn new(bytes: Arc<dyn ReadAt>, size: Option<u64>) -> Arc<Self> {
        Arc::new(Self { bytes, size, bad: Mutex::default() })
    }

    /// The ranges that could not be read so far, in order.
    pub fn bad_ranges(&self) -> Vec<(Range<u64>, String)> {
        self.bad.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn is_bad(&self, offset: u64) -> bool {
        let bad = self.bad.lock().unwrap_or_else(PoisonError::into_inner);
        bad.get(bad.partition_point(|it| it.0.end <= offset)).is_some_and(|it| it.0.start <= offset)
    }

    fn note_bad(&self, block: Range<u64>, cause: io::Error) {
        let mut bad = self.bad.lock().unwrap_or_else(PoisonError::into_inner);
        let at = bad.partition_point(|it| it.0.start <= block.start);
        bad.insert(at, (block, cause.to_string()));
        bad.dedup_by(|(next, _), (before, _)| {
            let adjoins = next.start <= before.end;
            if adjoins {
                before.end = before.end.max(next.end);
            }
            adjoins
        });
    }

    fn read_by_blocks(&self, buffer: &mut [u8], offset: u64) -> usize {
        let (mut filled, mut has_good_block) = (0, false);
        while filled < buffer.len() {
            let at = offset + filled as u64;
            let (start, mut block) = (at - at % BLOCK_BYTES, [0; BLOCK_BYTES as usize]);
            let end = (start + BLOCK_BYTES).min(self.size.unwrap_or(u64::MAX)).max(start);
            // A failing disk can take seconds over each try.
            let read = (!self.is_bad(start)).then(|| self.bytes.read_at(&mut block, start));
            has_good_block |= matches!(read, Some(Ok(_)));
            let length = match read {
                Some(Ok(length)) => length,
                Some(Err(cause)) if start < end => {
                    self.note_bad(start..end, cause);
                    block.fill(0);
                    (end - start) as usize
                }
                _ => (end - start) as usize,
            };
            let part = block.get((at - start) as usize..length).unwrap_or_default();
            let count = part.len().min(buffer.len() - filled);
            buffer[filled..filled + count].copy_from_slice(&part[..count]);
            filled += count;
            if length < block.len() {
                break;
            }
        }
        // Without a size, an error can be all that marks the end.
        if has_good_block || self.size.is_some() { filled } else { 0 }
    }
}

impl ReadAt for Disk {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        Ok(self
            .bytes
            .read_at(buffer, offset)
            .unwrap_or_else(|_| self.read_by_blocks(buffer, offset)))
    }

    fn size(&self) -> io::Result<u64> {
        self.size.ok_or(io::ErrorKind::Unsupported.into())
    }
}

impl ReadAt for Unopened {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.0.random_access()?.read_at(buffer, offset)
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.0.meta.size)
    }
}

impl KeptParts {
    pub fn new(spool: &Spool) -> Self {
        Self { spool: spool.clone(), parts: Vec::new() }
    }

    /// The parts must come in order.
    pub fn keep(&mut self, offset: u64, mut bytes: &[u8]) -> io::Result<()> {
        let range = offset..offset + bytes.len() as u64;
        self.parts.push((range, self.spool.copy(&mut bytes)?));
        Ok(())
    }
}

impl ReadAt for KeptParts {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let end = offset.saturating_add(buffer.len() as u64).min(self.size()?).max(offset);
        buffer.fill(0);
        let later = &self.parts[self.parts.partition_point(|it| it.0.end <= offset)..];
        for (range, part) in later.iter().take_while(|it| it.0.start < end) {
            let start = range.start.max(offset);
            part.read_at(&mut buffer[(start - offset) as usize..], start - range.start)?;
        }
        Ok((end - offset) as usize)
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.parts.last().map_or(0, |(range, _)| range.end))
    }
}
