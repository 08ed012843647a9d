//! Filters and encodes a family's rows of the timeline on the worker that reads them.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use super::Writer;
use super::encoder::{Encoded, Encoder};
use crate::analyze::filter::Filter;
use crate::analyze::matching::Matching;
use crate::model::{Fact, Part, Row, Sink};

const BLOCK_BYTES: usize = 64 << 10;
/// A block is full when it has less room than the next row's texts and this much more.
const ROW_BYTES: usize = 1 << 10;

pub struct EncodedRows {
    matching: Matching,
    encoder: Encoder<Row>,
    full: Vec<Encoded>,
    full_bytes: usize,
    open: Encoded,
    spare: SpareBlocks,
}

/// Blocks that have been written, kept for reuse: the system has to clear the pages of a new one.
#[derive(Clone, Default)]
pub struct SpareBlocks(Arc<Mutex<Vec<Encoded>>>);

impl EncodedRows {
    pub fn new(filter: Filter<Row>, encoder: Encoder<Row>, spare: SpareBlocks) -> Self {
        let (full, full_bytes, open) = Default::default();
        Self { matching: Matching::new(filter), encoder, full, full_bytes, open, spare }
    }

    pub fn write(self, table: &mut Writer<Row>) -> io::Result<()> {
        self.full.into_iter().chain([self.open]).try_for_each(|block| {
            table.append(&block)?;
            self.spare.put(block);
            Ok(())
        })
    }
}

impl Sink for EncodedRows {
    fn fact(&mut self, fact: Fact) -> io::Result<()> {
        self.matching.fact(&fact, |row| {
            let needed = row.weight() + ROW_BYTES;
            if self.open.bytes.capacity() - self.open.bytes.len() < needed {
                self.full_bytes += self.open.bytes.capacity();
                self.full.push(std::mem::replace(&mut self.open, self.spare.take(needed)));
            }
            self.encoder.encode(row, &mut self.open, None)
        })
    }
}

impl Part for EncodedRows {
    fn weight(&self) -> usize {
        self.full_bytes + self.open.bytes.capacity()
    }
}

impl SpareBlocks {
    fn take(&self, needed: usize) -> Encoded {
        let spare = || self.0.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let mut block = (needed <= BLOCK_BYTES).then(spare).flatten().unwrap_or_default();
        block.bytes.reserve_exact(BLOCK_BYTES.max(needed));
        block
    }

    fn put(&self, mut block: Encoded) {
        if block.bytes.capacity() == BLOCK_BYTES {
            block.clear();
            self.0.lock().unwrap_or_else(PoisonError::into_inner).push(block);
        }
    }
}
