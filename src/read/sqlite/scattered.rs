//! Leaf pages that lie among other bytes, with no file around them.

use std::io;
use std::sync::Arc;

use super::wal::FRAME_HEADER;
use super::{Pages, u16_at, u32_at};
use crate::model::Span;
use crate::read::raw::SECTOR_BYTES;
use crate::source::ReadAt;

/// SQLite's default. A page does not state its size.
pub const PAGE_BYTES: usize = 4096;
/// A page starts at a multiple of this in a database, and in a WAL too.
const STEP: usize = 8;
/// That many make 64 GiB.
const MAX_PAGES: u32 = 1 << 24;
/// How many times a WAL can have started afresh between two frames that are neighbours.
const SALT_REACH: u32 = 1 << 16;

/// The leaves of one input. As a file they are pages 2 and up, since page 1 has another header.
pub struct Scattered {
    pub input: Arc<dyn ReadAt>,
    pub offsets: Vec<u64>,
}

/// Where in `bytes` a whole leaf of a table starts, going by its header.
pub fn leaves(bytes: &[u8]) -> impl Iterator<Item = usize> {
    // The page's type, and the high bits of four numbers that are less than its size.
    const MASK: u64 = u64::from_le_bytes([0xff, 0xf0, 0, 0xfc, 0, 0xe0, 0, 0xc0]);
    const GROUP: usize = 32 * STEP;
    let may_start = |word: &[u8; STEP]| u64::from_le_bytes(*word) & MASK == 0x0d;
    // Written so that it vectorises.
    let groups = bytes.as_chunks::<GROUP>().0.iter().enumerate().filter(move |(_, group)| {
        let words = group.as_chunks::<STEP>().0.iter();
        words
            .fold(false, |any, word| any | (u64::from_le_bytes(*word) as u32 & MASK as u32 == 0x0d))
    });
    let starts = groups.flat_map(|(group, _)| (group * GROUP..(group + 1) * GROUP).step_by(STEP));
    starts.filter(move |&at| {
        bytes[at..].first_chunk().is_some_and(may_start)
            && bytes.get(at..at + PAGE_BYTES).is_some_and(is_leaf)
    })
}

fn is_leaf(page: &[u8]) -> bool {
    let (freeblock, cells, content) = (u16_at(page, 1), u16_at(page, 3), u16_at(page, 5));
    let is_in_content = |at: usize| (content..PAGE_BYTES).contains(&at);
    (8 + 2 * cells..=PAGE_BYTES).contains(&content)
        && (freeblock == 0 || is_in_content(freeblock))
        && (cells > 0 || content == PAGE_BYTES)
        && (0..cells).all(|cell| is_in_content(u16_at(page, 8 + 2 * cell)))
}

/// A page of a WAL lies across two blocks, of which the second can be another file's. It is the
/// WAL's own if the next frame has a salt like this one's, or if the file ends there.
pub fn is_in_one_piece(input: &dyn ReadAt, offset: u64) -> io::Result<bool> {
    if offset.is_multiple_of(SECTOR_BYTES) {
        return Ok(true);
    }
    let (mut own, mut next) = ([0; FRAME_HEADER], [0; 2 * FRAME_HEADER]);
    input.read_at(&mut own, offset.saturating_sub(FRAME_HEADER as u64))?;
    input.read_at(&mut next, offset + (PAGE_BYTES - FRAME_HEADER) as u64)?;
    let (page_end, next) = next.split_at(FRAME_HEADER);
    let is_zero = |bytes: &[u8]| bytes.iter().all(|&byte| byte == 0);
    Ok(match is_zero(next) {
        _ if !is_frame_header(&own) => true,
        true => !is_zero(page_end),
        false => u32_at(&own, 8).wrapping_sub(u32_at(next, 8)) < SALT_REACH,
    })
}

/// Whether the text at `offset` goes on from the start of an overflow page. That starts with the
/// number of the next page, at a sector or after the header of a WAL's frame.
pub fn is_in_overflow_page(input: &dyn ReadAt, offset: u64) -> io::Result<bool> {
    let start = offset.saturating_sub((PAGE_BYTES + FRAME_HEADER) as u64);
    let mut before = vec![0; (offset - start) as usize];
    input.read_at(&mut before, start)?;
    let is_binary = |byte: &u8| *byte < b' ' && !b"\t\n\r\x1b".contains(byte);
    let Some(binary) = before.iter().rposition(is_binary) else { return Ok(false) };
    let page = (start + binary as u64) / STEP as u64 * STEP as u64;
    let Some(at) = page.checked_sub(start).map(|at| at as usize) else { return Ok(false) };
    let has_frame = |header: usize| is_frame_header(&before[header..]);
    Ok(binary < at + 4
        && offset - page < PAGE_BYTES as u64
        && before.last() == Some(&b'\n')
        && u32_at(&before, at) < MAX_PAGES
        && (page.is_multiple_of(SECTOR_BYTES)
            || at.checked_sub(FRAME_HEADER).is_some_and(has_frame)))
}

/// It starts with the number of its page, and the size of the database or zero.
fn is_frame_header(bytes: &[u8]) -> bool {
    (1..MAX_PAGES).contains(&u32_at(bytes, 0)) && u32_at(bytes, 4) < MAX_PAGES
}

impl Scattered {
    /// None of them is in use, and none leads to an overflow page.
    pub fn pages(self: &Arc<Self>) -> Arc<Pages> {
        Arc::new(Pages {
            main: Some(self.clone()),
            wal: None,
            page_size: PAGE_BYTES,
            stored: u32::try_from(self.offsets.len() + 1).unwrap_or(u32::MAX),
            count: 0,
            header: [0; _],
        })
    }

    /// Where in the input a span of these pages is.
    pub fn locate(&self, span: Span) -> Span {
        let offset = self.place(span.offset).unwrap_or_default();
        Span { offset, ..span }
    }

    fn place(&self, offset: u64) -> Option<u64> {
        let index = (offset / PAGE_BYTES as u64).checked_sub(1)?;
        Some(self.offsets.get(index as usize)? + offset % PAGE_BYTES as u64)
    }
}

impl ReadAt for Scattered {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let wanted = self.size()?.saturating_sub(offset).min(buffer.len() as u64) as usize;
        let mut filled = 0;
        while filled < wanted {
            let at = offset + filled as u64;
            let length = (PAGE_BYTES - at as usize % PAGE_BYTES).min(wanted - filled);
            let part = &mut buffer[filled..filled + length];
            part.fill(0);
            self.place(at).map(|place| self.input.read_at(part, place)).transpose()?;
            filled += length;
        }
        Ok(filled)
    }

    fn size(&self) -> io::Result<u64> {
        Ok(((self.offsets.len() + 1) * PAGE_BYTES) as u64)
    }
}
