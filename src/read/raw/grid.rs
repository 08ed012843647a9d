//! Where the blocks of an input begin. A filesystem can start at any sector, and its blocks can be
//! smaller than usual.

use super::{BLOCK_BYTES, SECTOR_BYTES};

const PHASES: usize = (BLOCK_BYTES / SECTOR_BYTES) as usize;
/// A phase counts if it has at least one in so many of the votes of the best.
const SHARE: u64 = 10;

/// For each sector within 4 KiB, how often a file has been seen to start or to break off there.
pub struct Grid([u64; PHASES]);

impl Grid {
    pub fn new() -> Self {
        Self(std::array::from_fn(|phase| (phase == 0).into()))
    }

    pub fn vote(&mut self, edge: u64) {
        self.0[phase(edge)] += 1;
    }

    /// The first start of a block after `offset`.
    pub fn edge_after(&self, offset: u64) -> u64 {
        let first = (offset + 1).next_multiple_of(SECTOR_BYTES);
        let mut sectors = (0..PHASES as u64).map(|sector| first + sector * SECTOR_BYTES);
        sectors.find(|&edge| self.is_edge(edge)).unwrap_or(first)
    }

    /// The start of the block that holds `offset`.
    pub fn edge_of(&self, offset: u64) -> u64 {
        let mut sectors = (0..=offset / SECTOR_BYTES).rev().map(|sector| sector * SECTOR_BYTES);
        sectors.find(|&edge| self.is_edge(edge)).unwrap_or(0)
    }

    fn is_edge(&self, sector: u64) -> bool {
        self.0.iter().all(|&votes| self.0[phase(sector)] * SHARE >= votes)
    }
}

fn phase(offset: u64) -> usize {
    (offset % BLOCK_BYTES / SECTOR_BYTES) as usize
}
