//! Records, zstd frames and SQLite pages among bytes of which nothing else is known.
//!
//! [`sweep`] passes over a whole input at the speed of the disk, and notes the few chunks in which
//! something starts. [`search`] then reads those chunks again, closely.

mod frame;
mod hits;
mod record;
mod sweep;
#[cfg(test)]
mod tests;

use std::io;
use std::sync::Arc;

pub use record::Record;
pub use sweep::{Swept, sweep};

use super::sqlite::scattered::{self, PAGE_BYTES};
use crate::source::{ReadAt, Spool};
use hits::Hit;
use record::RecordReader;

/// Small enough to stay in a core's cache while it is searched.
const CHUNK_BYTES: usize = 256 << 10;
/// A file starts at a multiple of this, and can continue elsewhere only at one.
pub const SECTOR_BYTES: u64 = 512;
/// The same for nearly every filesystem, and for memory.
pub const BLOCK_BYTES: u64 = 4096;

/// Whether a leaf page of SQLite is of interest.
pub type WantsPage<'a> = &'a (dyn Fn(&[u8]) -> bool + Sync);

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

/// The offsets of all chunks of an input of this size.
pub fn all_chunks(size: u64) -> impl Iterator<Item = u64> {
    (0..size).step_by(CHUNK_BYTES)
}

/// Gives `each` what starts in the `chunks` of `bytes`, in order. Nothing is found inside a find.
///
/// Frames are unpacked into `spool`, and without one they are passed over.
pub fn search(
    bytes: &Arc<dyn ReadAt>,
    chunks: impl Iterator<Item = u64>,
    spool: Option<&Spool>,
    each: &mut dyn FnMut(Find) -> io::Result<()>,
) -> io::Result<()> {
    let (mut reader, mut window) = (RecordReader::new(&**bytes), Vec::new());
    let mut passed = 0;
    for chunk in chunks {
        if chunk + CHUNK_BYTES as u64 <= passed {
            continue;
        }
        let size = bytes.size().unwrap_or(u64::MAX).saturating_sub(chunk);
        window.resize(size.min((CHUNK_BYTES + PAGE_BYTES) as u64) as usize, 0);
        let length = bytes.read_at(&mut window, chunk)?;
        let mut hits = Vec::from_iter(hits::in_chunk(&window[..length]));
        hits.sort_unstable();
        for (at, hit) in hits {
            let offset = chunk + at as u64;
            if offset < passed {
                continue;
            }
            passed = match hit {
                Hit::Record => reader.read_run(offset, &mut |record| each(Find::Record(record)))?,
                Hit::Page if scattered::is_in_one_piece(&**bytes, offset)? => {
                    each(Find::Page { offset, bytes: &window[at..at + PAGE_BYTES] })?;
                    offset + PAGE_BYTES as u64
                }
                Hit::Page => continue,
                Hit::Frame => {
                    let unpacked = spool.map(|spool| frame::unpack(bytes, offset, spool));
                    let Some((contents, end)) = unpacked.transpose()?.flatten() else { continue };
                    each(Find::Frame { offset, contents })?;
                    end
                }
            };
        }
    }
    Ok(())
}
