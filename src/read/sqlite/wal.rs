//! An index of a write-ahead log: which page each frame holds, and which frames count.

use std::io;
use std::sync::Arc;

use super::{is_page_size, u32_at};
use crate::source::ReadAt;

const HEADER: usize = 32;
pub const FRAME_HEADER: usize = 24;
const MAGIC: u32 = 0x377f_0682;
const READ_BYTES: usize = 256 << 10;

#[derive(Clone, Copy)]
pub struct Frame {
    pub page: u32,
    /// Goes up by one each time that the log starts afresh.
    pub salt: u32,
}

pub struct Wal {
    pub file: Arc<dyn ReadAt>,
    header: [u8; HEADER],
    page_size: usize,
    /// Every frame in the file, also those never committed and those left from an earlier salt.
    pub frames: Vec<Frame>,
    /// Frame numbers, sorted by page and then by number.
    by_page: Vec<u32>,
    /// The page of each of those, side by side for a search.
    sorted_pages: Vec<u32>,
    /// The frames that end a transaction.
    ends: Vec<u32>,
    /// How many frames, from the first, belong to committed transactions.
    committed: u32,
    /// The database's size after the last of those transactions.
    pub page_count: Option<u32>,
    /// What is wrong with the header, in which case no frame counts. An empty file has no fault.
    pub fault: Option<&'static str>,
}

impl Wal {
    pub fn stated_page_size(file: &dyn ReadAt) -> io::Result<Option<usize>> {
        let header = read_header(file)?;
        let size = u32_at(&header, 8) as usize;
        Ok((u32_at(&header, 0) & !1 == MAGIC && is_page_size(size)).then_some(size))
    }

    pub fn index(file: Arc<dyn ReadAt>, page_size: usize) -> io::Result<Self> {
        let mut header = [0; HEADER];
        let filled = file.read_at(&mut header, 0)?;
        let fault = if filled == 0 { None } else { header_fault(&header[..filled], page_size) };
        let (frames, by_page, sorted_pages, ends) = Default::default();
        let mut wal = Self {
            file,
            header,
            page_size,
            frames,
            by_page,
            sorted_pages,
            ends,
            committed: 0,
            page_count: None,
            fault,
        };
        wal.read_frames()?;
        wal.by_page = (0..wal.frames.len() as u32).collect();
        wal.by_page.sort_by_key(|&frame| wal.frames[frame as usize].page);
        wal.sorted_pages =
            wal.by_page.iter().map(|&frame| wal.frames[frame as usize].page).collect();
        Ok(wal)
    }

    fn read_frames(&mut self) -> io::Result<()> {
        let big_endian = self.header[3] & 1 == 1;
        let stored = |bytes: &[u8], at| (u32_at(bytes, at), u32_at(bytes, at + 4));
        let mut sum = checksum((0, 0), &self.header[..24], big_endian);
        let mut valid = header_fault(&self.header, self.page_size).is_none();

        let frame_size = FRAME_HEADER + self.page_size;
        let mut buffer = vec![0; READ_BYTES / frame_size * frame_size];
        // Reading stops at the size that the file has now, since a writer could otherwise keep it
        // going for ever.
        let size = self.file.size()?;
        for offset in (HEADER as u64..size).step_by(buffer.len()) {
            let filled = self.file.read_at(&mut buffer, offset)?;
            for frame in buffer[..filled].chunks_exact(frame_size) {
                let page = u32_at(frame, 0);
                let commits = u32_at(frame, 4) != 0;
                if commits {
                    self.ends.push(self.frames.len() as u32);
                }
                self.frames.push(Frame { page, salt: u32_at(frame, 8) });
                valid = valid && page != 0 && frame[8..16] == self.header[16..24] && {
                    sum = checksum(sum, &frame[..8], big_endian);
                    sum = checksum(sum, &frame[FRAME_HEADER..], big_endian);
                    sum == stored(frame, 16)
                };
                if valid && commits {
                    self.committed = self.frames.len() as u32;
                    self.page_count = Some(u32_at(frame, 4));
                }
            }
            if filled < buffer.len() {
                break;
            }
        }
        Ok(())
    }

    /// The frames that hold a version of `page`, in the order of the file.
    pub fn versions(&self, page: u32) -> &[u32] {
        let start = self.sorted_pages.partition_point(|&other| other < page);
        if self.sorted_pages.get(start) != Some(&page) {
            return &[];
        }
        &self.by_page[start..self.sorted_pages.partition_point(|&other| other <= page)]
    }

    /// Each page that has a frame, once.
    pub fn pages(&self) -> impl Iterator<Item = u32> {
        self.sorted_pages.chunk_by(|a, b| a == b).map(|run| run[0])
    }

    /// The frame with the last committed version of `page`.
    pub fn current(&self, page: u32) -> Option<u32> {
        let versions = self.versions(page);
        versions[..versions.partition_point(|&frame| frame < self.committed)].last().copied()
    }

    /// The last frame of the transaction that wrote `frame`.
    pub fn transaction_end(&self, frame: u32) -> u32 {
        let ends = self.ends.partition_point(|&end| end < frame);
        self.ends.get(ends).copied().unwrap_or(frame)
    }

    /// How many times the log has started afresh since `frame` was written.
    pub fn age(&self, frame: u32) -> u32 {
        u32_at(&self.header, 16).wrapping_sub(self.frames[frame as usize].salt)
    }

    pub fn is_same_state(&self, other: &Self) -> bool {
        (self.header, self.committed) == (other.header, other.committed)
    }

    /// Where the page in `frame` starts.
    pub fn offset(&self, frame: u32) -> u64 {
        let frame_size = (FRAME_HEADER + self.page_size) as u64;
        (HEADER + FRAME_HEADER) as u64 + u64::from(frame) * frame_size
    }

    /// Fills `buffer` from `within` the page in `frame`, unless a writer has reused the frame.
    pub fn read(&self, frame: u32, within: usize, buffer: &mut [u8]) -> io::Result<bool> {
        let filled = self.file.read_at(buffer, self.offset(frame) + within as u64)?;
        // A writer replaces a frame's header before its page, so the header is checked last.
        let mut header = [0; FRAME_HEADER];
        self.file.read_at(&mut header, self.offset(frame) - FRAME_HEADER as u64)?;
        Ok(filled == buffer.len() && u32_at(&header, 8) == self.frames[frame as usize].salt)
    }

    /// Whether a writer has started the log afresh since it was indexed.
    pub fn was_reset(&self) -> bool {
        read_header(&*self.file).is_ok_and(|header| header != self.header)
    }
}

fn header_fault(header: &[u8], page_size: usize) -> Option<&'static str> {
    if header.len() < HEADER {
        Some("it is cut short")
    } else if u32_at(header, 0) & !1 != MAGIC {
        Some("wrong magic number")
    } else if checksum((0, 0), &header[..24], header[3] & 1 == 1)
        != (u32_at(header, 24), u32_at(header, 28))
    {
        Some("wrong checksum")
    } else if u32_at(header, 8) as usize != page_size {
        Some("its page size is not the database's")
    } else {
        None
    }
}

fn read_header(file: &dyn ReadAt) -> io::Result<[u8; HEADER]> {
    let mut header = [0; HEADER];
    file.read_at(&mut header, 0)?;
    Ok(header)
}

fn checksum(start: (u32, u32), bytes: &[u8], big_endian: bool) -> (u32, u32) {
    let word =
        |bytes| if big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) };
    let (pairs, _) = bytes.as_chunks::<4>().0.as_chunks::<2>();
    pairs.iter().fold(start, |(first, second), &[even, odd]| {
        let first = first.wrapping_add(word(even)).wrapping_add(second);
        (first, second.wrapping_add(word(odd)).wrapping_add(first))
    })
}
