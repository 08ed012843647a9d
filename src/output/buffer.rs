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
    let found = |block: &[u8; 16]| {
        let block = u8x16::from_array(*block);
        block.min(u8x16::splat(0x1f)).simd_eq(block)
            | block.simd_eq(u8x16::splat(one))
            | block.simd_eq(u8x16::splat(other))
    };
    // The two ends of a short name, which may overlap, make up one block.
    let mut last = [b' '; 16];
    match bytes.len() {
        0..4 => return bytes.iter().any(|&byte| byte < 0x20 || byte == one || byte == other),
        length @ 4..8 => {
            last[..4].copy_from_slice(&bytes[..4]);
            last[4..8].copy_from_slice(&bytes[length - 4..]);
        }
        length @ 8..16 => {
            last[..8].copy_from_slice(&bytes[..8]);
            last[8..].copy_from_slice(&bytes[length - 8..]);
        }
        length => last.copy_from_slice(&bytes[length - 16..]),
    }
    bytes.as_chunks().0.iter().fold(found(&last), |any, block| any | found(block)).to_bitmask() != 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_control_is_found_at_every_place_in_a_name_of_any_length() {
        for length in 0..40 {
            let plain = "a".repeat(length);
            assert!(!holds_control_or(&plain, *b"\",",));
            for at in 0..length {
                let name = format!("{}\n{}", &plain[..at], &plain[at + 1..]);
                assert!(holds_control_or(&name, *b"\","), "{name:?}");
            }
        }
    }
}
