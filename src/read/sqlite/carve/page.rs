//! What one version of a page holds beside its live rows.

use std::ops::Range;

use smallvec::SmallVec;

use super::cell::{Cell, Lost, skip_until, text_len};
use super::space::Standing;
use super::{CellAddress, Fragment, Head, Identity, Knowledge, Reach};
use crate::read::sqlite::pages::{FILE_HEADER, Image};
use crate::read::sqlite::{Layout, u16_at};

const TABLE_LEAF: u8 = 0x0d;
/// A record's header has the serial type of a number or a null within this many bytes. Text
/// contains no such byte.
const NUMBER_WITHIN: usize = 24;
/// Any useful record has an id or a name of at least this many bytes, shortly after that serial
/// type.
const TEXT_RUN: usize = 8;
const TEXT_WITHIN: usize = 128;
/// The most that precedes a record's serial types in its cell, for any likely rowid.
const CELL_PREFIX: usize = 8;
const MIN_FRAGMENT: usize = 48;

/// What a run of pages gave.
#[derive(Default)]
pub struct PageFinds {
    pub heads: Vec<Head>,
    /// Text that is part of no record in its page.
    pub fragments: Vec<Fragment>,
}

pub struct Page<'a, K> {
    pub image: Image,
    pub number: u32,
    /// Without its reserved end.
    pub bytes: &'a [u8],
    pub standing: Standing,
    pub layouts: &'a [Layout],
    pub knowledge: &'a K,
}

impl<K: Knowledge> Page<'_, K> {
    pub fn search(&self, reach: Reach, finds: &mut PageFinds) {
        let is_live = self.standing == Standing::Live;
        let Some(tree) = Tree::of(self.bytes, if self.number == 1 { FILE_HEADER } else { 0 })
        else {
            // An overflow page or a freelist trunk, whose first word is a page number.
            if reach.deleted && !is_live {
                self.search_gap(4..self.bytes.len(), finds);
            }
            return;
        };
        if tree.kind == TABLE_LEAF && if is_live { reach.live } else { reach.deleted } {
            let cells = tree.pointers.clone().step_by(2).map(|at| u16_at(self.bytes, at));
            finds.heads.extend(cells.filter_map(|at| self.pointed_to(at)));
        }
        if reach.deleted {
            tree.gaps(self.bytes).for_each(|gap| self.search_gap(gap, finds));
        }
    }

    fn pointed_to(&self, at: usize) -> Option<Head> {
        self.layouts.iter().enumerate().find_map(|(table, layout)| {
            let cell = Cell::pointed_to(self.bytes, at, layout)?;
            let identity = self.identify(table, &cell, cell.end())?;
            Some(self.head(table, &cell, cell.end(), identity, true))
        })
    }

    fn search_gap(&self, gap: Range<usize>, finds: &mut PageFinds) {
        let mut found = SmallVec::<[(usize, Cell); 8]>::new();
        let (mut at, mut text_at) = (gap.start, 0);
        while at < gap.end {
            let number = at + skip_until(&self.bytes[at..gap.end], |byte| (1..=6).contains(&byte));
            if number == gap.end {
                break;
            }
            // Stale cell pointers also look like such serial types, but no text follows them.
            if text_at <= number {
                let is_text = |run: &[u8; TEXT_RUN]| run.iter().all(|&byte| byte >= 0x20);
                let Some(text) = self.bytes[number..gap.end].array_windows().position(is_text)
                else {
                    break;
                };
                text_at = number + text;
            }
            if number + TEXT_WITHIN < text_at {
                at = (number + 1).max(text_at.saturating_sub(TEXT_WITHIN + NUMBER_WITHIN));
                continue;
            }
            let mut starts = at.max(number.saturating_sub(NUMBER_WITHIN))..=number;
            at = number + 1;
            if let Some((table, cell)) = starts.find_map(|start| self.guess(start, &gap)) {
                at = at.max(cell.body_at);
                found.push((table, cell));
            }
        }

        // SQLite fills free space from its end, so a later cell overwrites an earlier one's tail.
        let mut covered = gap.start;
        for (index, (table, cell)) in found.iter().enumerate() {
            let overwritten = found.get(index + 1).map(|(_, next)| next.types_at);
            let limit = match overwritten {
                // Three bytes at least precede the types.
                Some(next) if next < cell.end() + 3 => next.saturating_sub(3),
                _ => gap.end,
            };
            let end = cell.intact_until(self.bytes, limit);
            if let Some(identity) = self.identify(*table, cell, end) {
                self.keep_text(covered..cell.types_at.saturating_sub(CELL_PREFIX), finds);
                finds.heads.push(self.head(*table, cell, end, identity, false));
                covered = end;
            }
        }
        self.keep_text(covered..gap.end, finds);
    }

    fn guess(&self, at: usize, gap: &Range<usize>) -> Option<(usize, Cell)> {
        let (page, first) = (self.bytes, u64::from(self.bytes[at]));
        let (next_block, size) = (u16_at(page, at - 4), u16_at(page, at - 2));
        let follows_freeblock = next_block < page.len() && size >= 4 && at - 4 + size <= page.len();
        let lost = if follows_freeblock || at == gap.start { Lost::Length } else { Lost::Nothing };
        let attempt = |lost, (table, layout)| {
            let is_right = |cell: &Cell| {
                cell.body_at < gap.end && self.identify(table, cell, gap.end).is_some()
            };
            Some((table, Cell::guessed(page, at, lost, layout, is_right)?))
        };
        let tables = self.layouts.iter().enumerate();
        let mut starting =
            tables.clone().filter(|(_, it)| it.first_type.is_none_or(|kind| kind == first));
        let mut continuing =
            tables.filter(|(_, it)| follows_freeblock && (first >= 0x80 || it.admits(1, first)));
        let found = starting.find_map(|table| attempt(lost, table));
        found.or_else(|| continuing.find_map(|table| attempt(Lost::FirstType, table)))
    }

    fn identify(&self, table: usize, cell: &Cell, end: usize) -> Option<Identity> {
        let body = &self.bytes[cell.body_at..cell.local_end.min(end)];
        cell.read(body, &self.layouts[table], |head| self.knowledge.identify(table, head))
    }

    fn head(
        &self,
        table: usize,
        cell: &Cell,
        end: usize,
        identity: Identity,
        linked: bool,
    ) -> Head {
        let address = CellAddress {
            image: self.image,
            types_at: cell.types_at as u16,
            length: (end - cell.types_at) as u16,
            values: cell.types.len() as u8,
            table: table as u8,
            first_type_lost: cell.first_type_lost,
            linked,
            live: linked && self.standing == Standing::Live,
        };
        let intact = end == cell.end();
        Head { identity, address, intact, spills: cell.spilled > 0 }
    }

    fn keep_text(&self, mut range: Range<usize>, finds: &mut PageFinds) {
        while self.knowledge.wants_text() && range.len() >= MIN_FRAGMENT {
            let start = range.start + skip_until(&self.bytes[range.clone()], |byte| byte >= 0x20);
            let text = start..start + text_len(&self.bytes[start..range.end]);
            range.start = text.end + 1;
            if text.len() >= MIN_FRAGMENT && self.knowledge.is_telling(&self.bytes[text.clone()]) {
                finds.fragments.push(Fragment::new(self.image, self.bytes, text));
            }
        }
    }
}

/// The header of a b-tree page.
struct Tree {
    kind: u8,
    pointers: Range<usize>,
    content: usize,
    first_freeblock: usize,
}

impl Tree {
    fn of(page: &[u8], at: usize) -> Option<Self> {
        let kind = page[at];
        let start = match kind {
            0x02 | 0x05 => at + 12,
            0x0a | TABLE_LEAF => at + 8,
            _ => return None,
        };
        let pointers = start..start + 2 * u16_at(page, at + 3);
        let content = Some(u16_at(page, at + 5)).filter(|&at| at > 0).unwrap_or(1 << 16);
        let first_freeblock = u16_at(page, at + 1);
        (pointers.end <= content && content <= page.len()).then_some(Self {
            kind,
            pointers,
            content,
            first_freeblock,
        })
    }

    /// The unallocated middle, then each freeblock.
    fn gaps(&self, page: &[u8]) -> impl Iterator<Item = Range<usize>> {
        let block = |at: usize, floor: usize| {
            let end = at + u16_at(page, at + 2);
            (at >= floor && at + 4 <= end && end <= page.len()).then_some(at..end)
        };
        let first = block(self.first_freeblock, self.content);
        let blocks =
            std::iter::successors(first, move |last| block(u16_at(page, last.start), last.end));
        let middle = self.pointers.end..self.content;
        std::iter::once(middle).chain(blocks.map(|block| block.start + 4..block.end))
    }
}
