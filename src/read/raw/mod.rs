//! Records, zstd frames and SQLite pages among bytes of which nothing else is known.
//!
//! [`Sweep`] passes over a whole input at the speed of the disk, and notes the few chunks in which
//! something starts. [`Search`] reads those chunks again, closely.

mod end;
mod frame;
mod grid;
mod hits;
mod record;
mod sweep;
#[cfg(test)]
mod tests;

use std::io;
use std::sync::Arc;

pub use record::Record;
pub use sweep::{Sweep, Swept};

use super::sqlite::scattered::{self, PAGE_BYTES};
use crate::source::{ReadAt, Spool};
use hits::Hit;
use record::RecordReader;

/// Small enough to stay in a core's cache while it is searched.
const CHUNK_BYTES: usize = 256 << 10;
/// A file starts at a multiple of this, and can continue elsewhere only at one.
pub const SECTOR_BYTES: u64 = 512;
/// The same for nearly every filesystem, and for memory.
const BLOCK_BYTES: u64 = 4096;

pub enum Find<'a> {
    Record(Record<'a>),
    Page {
        offset: u64,
        bytes: &'a [u8],
    },
    /// A zstd frame that starts with a record, and as much as it still gives.
    Frame {
        offset: u64,
        contents: Arc<dyn ReadAt>,
    },
}

/// Takes each find, and the bytes in which it lies.
pub type Each<'a> = &'a mut dyn FnMut(&Arc<dyn ReadAt>, Find) -> io::Result<()>;

/// Gives `each` the records in all of `bytes`, in order.
pub fn records(bytes: &Arc<dyn ReadAt>, each: Each) -> io::Result<()> {
    let mut search = Search::new(bytes, None);
    (0..bytes.size()?).step_by(CHUNK_BYTES).try_for_each(|chunk| search.chunk(chunk, each))
}

struct Search<'a> {
    bytes: &'a Arc<dyn ReadAt>,
    /// For the contents of frames. Without it, frames are passed over.
    spool: Option<&'a Spool>,
    reader: RecordReader<'a>,
    window: Vec<u8>,
    /// Where the last find ends. Nothing is found inside a find.
    passed: u64,
}

impl<'a> Search<'a> {
    fn new(bytes: &'a Arc<dyn ReadAt>, spool: Option<&'a Spool>) -> Self {
        Self { bytes, spool, reader: RecordReader::new(&**bytes), window: Vec::new(), passed: 0 }
    }

    /// Gives `each` what starts in the chunk at `start`. The chunks must come in order.
    fn chunk(&mut self, start: u64, each: Each) -> io::Result<()> {
        let Self { bytes, spool, reader, window, passed } = self;
        if start + CHUNK_BYTES as u64 <= *passed {
            return Ok(());
        }
        let size = bytes.size().unwrap_or(u64::MAX).saturating_sub(start);
        window.resize(size.min((CHUNK_BYTES + PAGE_BYTES) as u64) as usize, 0);
        let length = bytes.read_at(window, start)?;
        let mut hits = Vec::from_iter(hits::in_chunk(&window[..length]));
        hits.sort_unstable();
        for (at, hit) in hits {
            let offset = start + at as u64;
            if offset < *passed {
                continue;
            }
            *passed = match hit {
                // The agent's log quotes a command's output as it was printed.
                Hit::Record if scattered::is_in_overflow_page(&***bytes, offset)? => continue,
                Hit::Record => reader.read_run(offset, &mut |it| each(bytes, Find::Record(it)))?,
                Hit::Page if scattered::is_in_one_piece(&***bytes, offset)? => {
                    each(bytes, Find::Page { offset, bytes: &window[at..at + PAGE_BYTES] })?;
                    offset + PAGE_BYTES as u64
                }
                Hit::Page => continue,
                Hit::Frame if frame::holds_records(&window[at..length]) == Some(false) => continue,
                Hit::Frame => {
                    let unpacked = spool.map(|spool| frame::unpack(bytes, offset, spool));
                    let Some((contents, end)) = unpacked.transpose()?.flatten() else { continue };
                    each(bytes, Find::Frame { offset, contents })?;
                    end
                }
            };
        }
        Ok(())
    }
}
