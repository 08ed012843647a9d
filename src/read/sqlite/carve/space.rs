//! Which versions of which pages are still in use.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashSet;

use crate::read::sqlite::pages::Image;
use crate::read::sqlite::wal::FRAME_HEADER;
use crate::read::sqlite::{Pages, u32_at};

const RUN_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Live,
    /// On the freelist, past the end, superseded or never committed.
    Dead,
}

/// Pages that lie side by side in one file.
pub enum Run {
    Pages(Range<u32>),
    Frames(Range<u32>),
}

pub struct Space {
    pub pages: Arc<Pages>,
    free: HashSet<u32>,
}

impl Space {
    pub fn new(pages: Arc<Pages>) -> io::Result<Self> {
        let (mut free, mut trunk) = (HashSet::default(), u32_at(&pages.header, 32));
        let mut bytes = vec![0; pages.usable()];
        while let Some(image) = pages.current(trunk) {
            if !free.insert(trunk) || !pages.read(image, 0, &mut bytes)? {
                break;
            }
            let leaves = (8..bytes.len()).step_by(4).take(u32_at(&bytes, 4) as usize);
            let leaves = leaves.map(|at| u32_at(&bytes, at));
            free.extend(leaves.filter(|&leaf| pages.current(leaf).is_some()));
            trunk = u32_at(&bytes, 0);
        }
        Ok(Self { pages, free })
    }

    pub fn standing(&self, image: Image) -> Standing {
        if self.live(self.pages.number(image)) == Some(image) {
            Standing::Live
        } else {
            Standing::Dead
        }
    }

    /// The version of `page` that is in use, if the page is.
    pub fn live(&self, page: u32) -> Option<Image> {
        self.pages.current(page).filter(|_| page <= self.pages.count && !self.free.contains(&page))
    }

    /// Whether `bytes` are what the page in `image` holds as a page in use.
    pub fn is_in_use(&self, image: Image, bytes: &[u8]) -> io::Result<bool> {
        match self.live(self.pages.number(image)) {
            Some(live) if live != image => Ok(self.read(live)?.as_deref() == Some(bytes)),
            live => Ok(live.is_some()),
        }
    }

    /// The usable bytes of a page, unless a writer has taken them away.
    pub fn read(&self, image: Image) -> io::Result<Option<Vec<u8>>> {
        let mut bytes = vec![0; self.pages.usable()];
        Ok(self.pages.read(image, 0, &mut bytes)?.then_some(bytes))
    }

    pub fn images(&self) -> u64 {
        u64::from(self.pages.stored) + u64::from(self.frames())
    }

    /// All of both files, and the size of each part.
    pub fn runs(&self) -> impl Iterator<Item = (Run, usize)> + Send {
        let step = (RUN_BYTES / self.pages.page_size) as u32;
        let split = move |all: Range<u32>| {
            let starts = all.clone().step_by(step as usize);
            starts.map(move |start| start..start.saturating_add(step).min(all.end))
        };
        let pages = split(1..self.pages.stored.saturating_add(1)).map(Run::Pages);
        pages.chain(split(0..self.frames()).map(Run::Frames)).map(|run| (run, RUN_BYTES))
    }

    /// Gives `each` the usable bytes of every page in `run`.
    pub fn read_run(
        &self,
        run: Run,
        mut each: impl FnMut(Image, &[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let pages = &*self.pages;
        let (file, numbers, prefix, image): (_, _, _, fn(u32) -> Image) = match run {
            Run::Pages(numbers) => (pages.main.as_ref(), numbers, 0, Image::Page),
            Run::Frames(numbers) => {
                (pages.wal.as_ref().map(|wal| &wal.file), numbers, FRAME_HEADER, Image::Frame)
            }
        };
        let size = prefix + pages.page_size;
        let mut buffer = vec![0; numbers.len() * size];
        let offset = pages.offset(image(numbers.start)) - prefix as u64;
        let filled = file.map_or(Ok(0), |file| file.read_at(&mut buffer, offset))?;
        for (image, bytes) in numbers.map(image).zip(buffer[..filled].chunks_exact(size)) {
            let reused = matches!((image, &pages.wal), (Image::Frame(frame), Some(wal))
                if wal.frames[frame as usize].salt != u32_at(bytes, 8));
            if !reused {
                each(image, &bytes[prefix..prefix + pages.usable()])?;
            }
        }
        Ok(())
    }

    fn frames(&self) -> u32 {
        self.pages.wal.as_ref().map_or(0, |wal| wal.frames.len() as u32)
    }
}
