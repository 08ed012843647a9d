//! Where an encoder writes.

use std::io::{self, Write};

use wide::u8x16;

use crate::model::{Quoting, TextSlice};

/// How much output is gathered for one write, and how much of a long text is encoded at a time.
pub const BATCH: usize = 64 << 10;

/// A buffer that can be emptied in the middle of a row, so that a huge text is never held twice.
pub struct OutputBuffer<'a> {
    pub bytes: &'a mut Vec<u8>,
    /// None while the row must stay whole.
    pub drain: Option<&'a mut dyn Write>,
}

impl OutputBuffer<'_> {
    #[inline]
    pub fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    #[inline]
    pub fn put_integer(&mut self, value: i64) {
        self.put(itoa::Buffer::new().format(value).as_bytes());
    }

    /// Writes what stands between the quotes of `text`, about [`BATCH`] bytes at a time.
    #[inline]
    pub fn put_text(&mut self, mut text: TextSlice, quoting: Quoting) -> io::Result<()> {
        loop {
            let (batch, rest) = text.split_at_size(BATCH);
            batch.write(quoting, self.bytes);
            text = rest;
            if text.is_empty() {
                return Ok(());
            }
            if let Some(drain) = &mut self.drain {
                drain.write_all(self.bytes)?;
                self.bytes.clear();
            }
        }
    }
}

/// Whether a name needs escaping or quoting. Every row asks this of a dozen names.
#[inline]
pub fn holds_control_or(text: &str, [one, other]: [u8; 2]) -> bool {
    let bytes = text.as_bytes();
    let Some(last) = bytes.last_chunk::<16>() else {
        return bytes.iter().any(|&byte| byte < 0x20 || byte == one || byte == other);
    };
    let found = |block: &[u8; 16]| {
        let block = u8x16::from_array(*block);
        block.min(u8x16::splat(0x1f)).simd_eq(block)
            | block.simd_eq(u8x16::splat(one))
            | block.simd_eq(u8x16::splat(other))
    };
    bytes.as_chunks().0.iter().fold(found(last), |any, block| any | found(block)).to_bitmask() != 0
}
