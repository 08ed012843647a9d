//! The overflow pages of a record that is no longer live.
//!
//! Its pages may have been given to another record since, and a WAL holds several versions of
//! each. A chain is therefore taken whole or not at all.

use std::io;
use std::ops::Range;

use foldhash::HashSet;

use super::CellAddress;
use super::cell::Cell;
use super::space::Space;
use crate::read::sqlite::pages::Image;
use crate::read::sqlite::u32_at;

/// Where to look for an overflow page that is not in the same generation of the WAL as its record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fallback {
    File,
    /// Frames from earlier generations of the WAL. The database file may have overwritten those
    /// pages since.
    EarlierFrames,
}

pub struct Chain {
    /// The record's whole body.
    pub body: Vec<u8>,
    /// What each overflow page holds of it.
    pub parts: Vec<(Image, Range<usize>)>,
    /// The last page. Two chains that share any page share this one.
    pub last: Image,
    /// Every page is known to be the version that existed when the cell was written.
    pub certain: bool,
}

/// Reads the chain of the `cell` at `address`, and counts the pages read off `budget`.
pub fn follow(
    space: &Space,
    address: &CellAddress,
    page: &[u8],
    cell: &Cell,
    fallback: Fallback,
    budget: &mut u64,
) -> io::Result<Option<Chain>> {
    let is_live = address.live;
    let body = page[cell.body_at..cell.local_end].to_vec();
    let size = body.len() + cell.spilled;
    let mut chain = Chain { body, parts: Vec::new(), last: address.image, certain: address.linked };
    let (mut next, mut seen) = (cell.first_overflow(page), HashSet::default());
    while chain.body.len() < size {
        let written = written_by(space, address.image, next).filter(|_| !is_live);
        let image = match fallback {
            _ if is_live => space.pages.current(next),
            Fallback::File => written.or(in_file(space, next)),
            Fallback::EarlierFrames => {
                written.or_else(|| earlier(space, address.image, next)).or(in_file(space, next))
            }
        };
        let Some(image) = image.filter(|_| *budget > 0 && seen.insert(next)) else {
            return Ok(None);
        };
        *budget -= 1;
        let Some(bytes) = space.read(image)? else {
            return Ok(None);
        };
        if !is_live && space.is_in_use(image, &bytes)? {
            return Ok(None);
        }
        let wanted = (size - chain.body.len()).min(bytes.len() - 4);
        chain.body.extend_from_slice(&bytes[4..4 + wanted]);
        chain.parts.push((image, 4..4 + wanted));
        chain.certain &= is_live || written.is_some();
        (chain.last, next) = (image, u32_at(&bytes, 0));
    }
    Ok((next == 0 && (is_live || cell.first_flaw(&chain.body).is_none())).then_some(chain))
}

fn in_file(space: &Space, page: u32) -> Option<Image> {
    (1..=space.pages.stored).contains(&page).then_some(Image::Page(page))
}

/// The last version of `page` that the same log held when the transaction of `head` ended.
fn written_by(space: &Space, head: Image, page: u32) -> Option<Image> {
    let (Image::Frame(head), Some(wal)) = (head, &space.pages.wal) else {
        return None;
    };
    let (versions, end) = (wal.versions(page), wal.transaction_end(head));
    let before = &versions[..versions.partition_point(|&frame| frame <= end)];
    before.last().copied().filter(|&frame| wal.age(frame) == wal.age(head)).map(Image::Frame)
}

/// The last version of `page` from a log before that of `head`.
fn earlier(space: &Space, head: Image, page: u32) -> Option<Image> {
    let wal = space.pages.wal.as_ref()?;
    let age = if let Image::Frame(head) = head { wal.age(head) } else { 0 };
    // Each log overwrites the one before from the start, so frames grow older along the file.
    let versions = wal.versions(page);
    let older = &versions[versions.partition_point(|&frame| wal.age(frame) <= age)..];
    let newest = wal.age(*older.first()?);
    let same = older.partition_point(|&frame| wal.age(frame) == newest);
    older[..same].last().copied().map(Image::Frame)
}
