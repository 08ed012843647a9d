//! A database file and its WAL, as numbered pages.

use std::io;
use std::sync::Arc;

use super::wal::Wal;
use super::{is_page_size, u16_at, u32_at};
use crate::source::{ReadAt, Source};

pub const FILE_HEADER: usize = 100;
const MAGIC: &[u8] = b"SQLite format 3\0";
const MIN_USABLE: usize = 480;
/// SQLite never writes the page that holds this byte.
const LOCK_BYTE: usize = 1 << 30;
const USUAL_PAGE_SIZE: usize = 4096;

/// Where one version of a page lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Image {
    /// In the database file, by page number.
    Page(u32),
    /// In the WAL, by frame number.
    Frame(u32),
}

/// The state of a database at the moment when it was opened. Either of its files can be missing.
pub struct Pages {
    pub(super) main: Option<Arc<dyn ReadAt>>,
    pub(super) wal: Option<Wal>,
    pub(super) page_size: usize,
    /// The whole pages in the database file.
    pub(super) stored: u32,
    /// The pages that the database should have.
    pub(super) count: u32,
    pub(super) header: [u8; FILE_HEADER],
}

impl Pages {
    pub fn open(main: Option<&Source>, wal: Option<&Source>) -> io::Result<Arc<Self>> {
        let main = main.map(Source::random_access).transpose()?;
        Self::over(main, wal.map(Source::random_access).transpose()?)
    }

    pub fn over(
        main: Option<Arc<dyn ReadAt>>,
        wal: Option<Arc<dyn ReadAt>>,
    ) -> io::Result<Arc<Self>> {
        let mut header = [0; FILE_HEADER];
        if let Some(main) = &main {
            main.read_at(&mut header, 0)?;
        }
        let page_size = match (stated_page_size(&header), &wal) {
            (None, Some(wal)) => Wal::stated_page_size(&**wal)?,
            (stated, _) => stated,
        };
        let page_size = match (page_size, &main) {
            (None, Some(main)) => likely_page_size(&**main)?,
            _ => page_size.unwrap_or(USUAL_PAGE_SIZE),
        };
        let wal = wal.map(|wal| Wal::index(wal, page_size)).transpose()?;
        let size = main.as_ref().map_or(Ok(0), |main| main.size())?;
        let stored = u32::try_from(size / page_size as u64).unwrap_or(u32::MAX);
        let mut pages = Self { main, wal, page_size, stored, count: stored, header };

        if let Some(frame @ Image::Frame(_)) = pages.current(1) {
            pages.read(frame, 0, &mut header)?;
            pages.header = header;
        }
        // The page count in the header is valid only if its two change counters agree. Old releases
        // of SQLite do not update it.
        let kept = header.starts_with(MAGIC) && header[24..28] == header[92..96];
        let stated = Some(u32_at(&header, 28)).filter(|&count| kept && count > 0);
        let committed = pages.wal.as_ref().and_then(|wal| wal.page_count);
        pages.count = committed.or(stated).unwrap_or(stored.max((size > 0).into()));
        Ok(Arc::new(pages))
    }

    /// The same files as they are now.
    pub(super) fn reopen(&self) -> io::Result<Arc<Self>> {
        Self::over(self.main.clone(), self.wal.as_ref().map(|wal| wal.file.clone()))
    }

    pub(super) fn is_same_state(&self, other: &Self) -> bool {
        let same_log = self.wal.iter().zip(&other.wal).all(|(old, new)| old.is_same_state(new));
        same_log && self.header == other.header
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// How many of the pages that the database should have are in neither file.
    pub fn missing(&self) -> u32 {
        let beyond = |page: &u32| (self.stored.saturating_add(1)..=self.count).contains(page);
        let framed = self.wal.as_ref().map_or(0, |wal| wal.pages().filter(beyond).count());
        let lock_page = (LOCK_BYTE / self.page_size) as u32 + 1;
        let unwritten = beyond(&lock_page) && self.current(lock_page).is_none();
        self.count.saturating_sub(self.stored) - framed as u32 - u32::from(unwritten)
    }

    /// The bytes of a page that hold data: an extension can reserve the last few.
    pub(super) fn usable(&self) -> usize {
        let reserved = if self.header.starts_with(MAGIC) { self.header[20].into() } else { 0 };
        (self.page_size - reserved).max(MIN_USABLE)
    }

    pub(super) fn number(&self, image: Image) -> u32 {
        match image {
            Image::Page(page) => page,
            Image::Frame(frame) => {
                self.wal.as_ref().map_or(0, |wal| wal.frames[frame as usize].page)
            }
        }
    }

    pub(super) fn was_reset(&self) -> bool {
        self.wal.as_ref().is_some_and(Wal::was_reset)
    }

    /// The version of `page` that SQLite would read.
    pub(super) fn current(&self, page: u32) -> Option<Image> {
        let framed = self.wal.as_ref().and_then(|wal| wal.current(page)).map(Image::Frame);
        framed.or((1..=self.stored).contains(&page).then_some(Image::Page(page)))
    }

    /// Where `image` starts in its file.
    pub(super) fn offset(&self, image: Image) -> u64 {
        match image {
            Image::Page(page) => u64::from(page - 1) * self.page_size as u64,
            Image::Frame(frame) => self.wal.as_ref().map_or(0, |wal| wal.offset(frame)),
        }
    }

    /// Fills `buffer` from `within` a page, and says whether the page is still there.
    pub(super) fn read(&self, image: Image, within: usize, buffer: &mut [u8]) -> io::Result<bool> {
        match (image, &self.main, &self.wal) {
            (Image::Page(_), Some(main), _) => {
                Ok(main.read_at(buffer, self.offset(image) + within as u64)? == buffer.len())
            }
            (Image::Frame(frame), _, Some(wal)) => wal.read(frame, within, buffer),
            _ => Ok(false),
        }
    }
}

fn stated_page_size(header: &[u8]) -> Option<usize> {
    let size = match u16_at(header, 16) {
        1 => 65_536,
        size => size,
    };
    (header.starts_with(MAGIC) && is_page_size(size)).then_some(size)
}

/// Guesses the page size of a file without a header: the largest size that divides the offset of
/// every b-tree leaf found.
fn likely_page_size(main: &dyn ReadAt) -> io::Result<usize> {
    let mut start = vec![0; 1 << 20];
    let filled = main.read_at(&mut start, 0)?;
    let is_leaf = |&at: &usize| {
        let page = &start[at..filled];
        let (cells, content) = (u16_at(page, 3), u16_at(page, 5));
        let lowest = (0..cells).map(|cell| u16_at(page, 8 + 2 * cell)).min();
        matches!(page[0], 0x0a | 0x0d) && content >= 8 + 2 * cells && lowest == Some(content)
    };
    let offsets = (512..filled).step_by(512).filter(is_leaf).fold(0, |all, at| all | at);
    Ok(if offsets == 0 { USUAL_PAGE_SIZE } else { 1 << offsets.trailing_zeros().min(16) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_page_of_the_lock_byte_is_never_missing() {
        let missing = |stored, count| {
            let header = [0; FILE_HEADER];
            Pages { main: None, wal: None, page_size: 4096, stored, count, header }.missing()
        };
        assert_eq!(
            [missing(262_143, 262_144), missing(262_144, 262_145), missing(262_144, 262_147)],
            [1, 0, 2]
        );
    }
}
