//! Filters and encodes the timeline's rows on the worker that reads them.

use std::{io, mem};

use super::encoder::Encoder;
use crate::analyze::filter::Filter;
use crate::analyze::matching::Matching;
use crate::model::{Encoded, Fact, Row, Sink, Stage};

/// The rows leave in blocks of about this size.
const BLOCK_BYTES: usize = 256 << 10;
/// A block is closed when it has less room than the next row's text and this much more.
const ROW_BYTES: usize = 2 << 10;

pub struct EncodingStage {
    matching: Matching,
    encoder: Encoder<Row>,
    block: Encoded,
}

impl EncodingStage {
    pub fn new(filter: Filter<Row>, encoder: Encoder<Row>) -> Self {
        Self { matching: Matching::new(filter), encoder, block: Encoded::default() }
    }
}

impl Stage for EncodingStage {
    fn fact(&mut self, fact: Fact, out: &mut dyn Sink) -> io::Result<()> {
        let is_end = matches!(fact, Fact::Break);
        let Self { matching, encoder, block } = self;
        matching.fact(fact, |row| {
            let needed = row.weight() + ROW_BYTES;
            if block.bytes.capacity() - block.bytes.len() < needed {
                emit(block, out)?;
                block.bytes.reserve(BLOCK_BYTES.max(needed));
            }
            encoder.encode(row, block, None)
        })?;
        if is_end { emit(block, out) } else { Ok(()) }
    }
}

fn emit(block: &mut Encoded, out: &mut dyn Sink) -> io::Result<()> {
    if block.rows.is_empty() && block.in_baseline + block.undated == 0 {
        return Ok(());
    }
    out.fact(Fact::Encoded(Box::new(mem::take(block))))
}
