//! Records that SQLite no longer reads: in free pages, in the gaps of pages, in superseded pages
//! and in every frame of the WAL.
//!
//! One pass over both files notes where the best copy of each row lies. Nothing else of it is kept,
//! so memory follows the number of rows and not their size.

mod cell;
mod chain;
mod choice;
mod page;
mod pieces;
mod space;
#[cfg(test)]
mod tests;

use std::io;
use std::ops::Range;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::pages::Image;
use super::{Layout, Pages, Record};
use crate::model::Span;
use crate::read::ordered;
use cell::Cell;
pub use cell::{skip_until, text_len};
use chain::Fallback;
use choice::Choice;
use page::{Page, PageFinds};
pub use pieces::Pieces;
use space::{Space, Standing};

/// What the caller knows of the tables, which are numbered as their layouts are.
pub trait Knowledge: Sync {
    /// Which row this is, going by the part that lies in its own page. `None` if these values make
    /// no sense for the table: column types alone match by chance.
    fn identify(&self, table: usize, head: &Record) -> Option<Identity>;

    /// Whether the values from overflow pages go with those before them.
    fn holds_together(&self, table: usize, whole: &Record) -> bool;

    /// Whether to look for text outside any record.
    fn wants_text(&self) -> bool;

    /// Whether such text is worth keeping.
    fn is_telling(&self, text: &[u8]) -> bool;
}

#[derive(Clone, Copy, Debug)]
pub enum Identity {
    /// A real row, of no interest.
    Unwanted,
    /// Copies of one row have one `key`, and the highest `version` is its last.
    Row { key: u64, version: u32 },
}

/// Which records to look for.
#[derive(Clone, Copy, Debug)]
pub struct Reach {
    pub deleted: bool,
    /// Also carve the rows in use, for a database that SQLite cannot read.
    pub live: bool,
}

/// Where something was found.
#[derive(Debug)]
pub struct Place {
    /// A record's first span starts at its list of types: the bytes before that seldom survive.
    pub spans: Vec<Span>,
    /// It is a row in use, as far as the files tell.
    pub live: bool,
}

#[derive(Clone, Copy, Debug)]
struct CellAddress {
    image: Image,
    types_at: u16,
    /// How much of the cell survives, from `types_at`.
    length: u16,
    values: u8,
    table: u8,
    first_type_lost: bool,
    /// The page's header points to it, so that nothing has overwritten it.
    linked: bool,
    /// It is `linked`, and its page is in use.
    live: bool,
}

/// A record as its own page shows it.
struct Head {
    identity: Identity,
    address: CellAddress,
    intact: bool,
    spills: bool,
}

/// The best copy of one row.
#[derive(Clone, Copy, Debug)]
pub struct Find {
    pub key: u64,
    address: CellAddress,
    version: u32,
    whole: bool,
    /// How its overflow pages were found, if they were.
    chain: Option<Fallback>,
    certain: bool,
}

impl Find {
    pub fn table(&self) -> usize {
        self.address.table.into()
    }

    pub fn is_whole(&self) -> bool {
        self.whole
    }
}

/// Text that belongs to no record that was found.
#[derive(Clone, Debug)]
pub struct Fragment {
    image: Image,
    range: Range<u32>,
    /// The hash that the page would have as an overflow page.
    page_hash: u64,
    text_hash: u64,
}

impl Fragment {
    fn new(image: Image, page: &[u8], range: Range<usize>) -> Self {
        let (page_hash, text_hash) = (xxh3_64(&page[4..]), xxh3_64(&page[range.clone()]));
        Self { image, range: range.start as u32..range.end as u32, page_hash, text_hash }
    }

    pub fn size(&self) -> usize {
        self.range.len()
    }
}

pub struct Carver {
    space: Space,
    layouts: Vec<Layout>,
}

/// In the order of the files. Old copies of rows that are still live are among the finds.
#[derive(Default)]
pub struct Carving {
    pub finds: Vec<Find>,
    pub fragments: Vec<Fragment>,
}

/// The tables of which a page from no known file holds wanted rows, once for each row.
pub fn tables_in(bytes: &[u8], layouts: &[Layout], knowledge: &impl Knowledge) -> Vec<usize> {
    let (image, number, mut finds) = (Image::Page(2), 2, PageFinds::default());
    Page { image, number, bytes, standing: Standing::Dead, layouts, knowledge }
        .search(Reach { deleted: true, live: false }, &mut finds);
    let wanted = finds.heads.iter().filter(|head| matches!(head.identity, Identity::Row { .. }));
    wanted.map(|head| head.address.table.into()).collect()
}

impl Carver {
    pub fn new(pages: Arc<Pages>, layouts: Vec<Layout>) -> io::Result<Self> {
        Ok(Self { space: Space::new(pages)?, layouts })
    }

    pub fn carve(
        &self,
        knowledge: &impl Knowledge,
        reach: Reach,
        threads: usize,
    ) -> io::Result<Carving> {
        let Self { space, layouts } = self;
        let search = |run| {
            let mut finds = PageFinds::default();
            space.read_run(run, |image, bytes| {
                let (number, standing) = (space.pages.number(image), space.standing(image));
                let before = finds.fragments.len();
                Page { image, number, bytes, standing, layouts, knowledge }
                    .search(reach, &mut finds);
                let is_overflow = finds.fragments.len() > before && bytes[0] == 0;
                if is_overflow && space.is_in_use(image, bytes)? {
                    finds.fragments.truncate(before);
                }
                Ok(())
            })?;
            Ok(finds)
        };
        let mut choice = Choice::new(self, knowledge);
        ordered::map(space.runs(), threads, search, |finds: io::Result<_>| choice.weigh(finds?))?;
        Ok(choice.finish())
    }

    /// What `read` makes of a find. `None` if a writer has overwritten it meanwhile.
    pub fn read<T>(
        &self,
        find: &Find,
        read: impl FnOnce(&Record, Place) -> T,
    ) -> io::Result<Option<T>> {
        let Find { address, .. } = find;
        let Some((page, cell)) = self.cell(address)? else {
            return Ok(None);
        };
        let layout = &self.layouts[find.table()];
        let place = |end, overflow: &[(Image, Range<usize>)]| {
            let parts =
                [(address.image, cell.types_at..end)].into_iter().chain(overflow.iter().cloned());
            Place {
                spans: parts.map(|(image, range)| self.span(image, range)).collect(),
                live: address.live,
            }
        };
        if let Some(fallback) = find.chain {
            let mut unlimited = u64::MAX;
            let chain =
                chain::follow(&self.space, address, &page, &cell, fallback, &mut unlimited)?;
            return Ok(chain.map(|chain| {
                cell.read(&chain.body, layout, |record| {
                    read(record, place(cell.local_end, &chain.parts))
                })
            }));
        }
        let end = cell.local_end.min(cell.types_at + usize::from(address.length));
        let body = page.get(cell.body_at..end);
        Ok(body.map(|body| cell.read(body, layout, |record| read(record, place(end, &[])))))
    }

    pub fn text(&self, Fragment { image, range, .. }: &Fragment) -> io::Result<(String, Place)> {
        let page = self.space.read(*image)?.unwrap_or_default();
        let range = range.start as usize..range.end as usize;
        let text =
            String::from_utf8_lossy(page.get(range.clone()).unwrap_or_default()).into_owned();
        Ok((text, Place { spans: vec![self.span(*image, range)], live: false }))
    }

    fn span(&self, image: Image, range: Range<usize>) -> Span {
        let offset = self.space.pages.offset(image) + range.start as u64;
        Span { in_wal: matches!(image, Image::Frame(_)), offset, length: range.len() as u64 }
    }

    fn cell(&self, address: &CellAddress) -> io::Result<Option<(Vec<u8>, Cell)>> {
        let layout = &self.layouts[usize::from(address.table)];
        Ok(self.space.read(address.image)?.and_then(|page| {
            let (at, values) = (address.types_at.into(), address.values.into());
            let cell = Cell::again(&page, at, address.first_type_lost, values, layout)?;
            Some((page, cell))
        }))
    }
}
