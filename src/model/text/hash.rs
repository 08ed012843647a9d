//! Hashes of a text, taken without decoding it.

use std::cell::Cell;

use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128_with_seed};

use super::{Text, TextSlice, escapes};

impl TextSlice<'_> {
    pub fn hash_with(self, seed: u64) -> u64 {
        xxh3_64_with_seed(self.0.as_bytes(), seed)
    }
}

impl Text {
    /// Of the text without the white space at its ends.
    pub fn hash_trimmed(&self, seed: u64) -> u64 {
        xxh3_64_with_seed(self.trim_start().trim_end().0.as_bytes(), seed)
    }

    /// Of the text without its white space, and without what stands in any of these pairs of tags.
    /// One `seed` must always come with the same tags.
    #[allow(clippy::missing_const_for_thread_local, reason = "a false alarm on Windows")]
    pub fn hash_of_words(&self, seed: u64, left_out: &[(&str, &str)]) -> u64 {
        thread_local! {
            /// A transcript has each message two or three times in a row, and the plain hash that
            /// recognises it takes a tenth of the time.
            static LATEST: Cell<Option<(u128, u64)>> = const { Cell::new(None) };
        }
        let plain = xxh3_128_with_seed(self.stored().as_bytes(), seed);
        if let Some((_, hash)) = LATEST.get().filter(|&(latest, _)| latest == plain) {
            return hash;
        }
        let mut squeezed = squeeze(self.stored().as_bytes());
        if !left_out.is_empty() && memchr::memchr(b'<', &squeezed).is_some() {
            left_out.iter().for_each(|&tags| remove(&mut squeezed, tags));
        }
        let hash = xxh3_64_with_seed(&squeezed, seed);
        LATEST.set(Some((plain, hash)));
        hash
    }
}

/// Escaped text without its spaces, tabs and line ends.
fn squeeze(mut escaped: &[u8]) -> Vec<u8> {
    let mut kept = Vec::with_capacity(escaped.len());
    // A byte as its index spares the bounds check, and the loop has no branch.
    let mut buffer = [0; 256];
    loop {
        let plain = escapes::next_backslash(escaped).unwrap_or(escaped.len());
        for block in escaped[..plain].chunks(usize::from(u8::MAX)) {
            let mut length = 0u8;
            for &byte in block {
                buffer[usize::from(length)] = byte;
                length = length.wrapping_add(u8::from(byte != b' '));
            }
            kept.extend_from_slice(&buffer[..usize::from(length)]);
        }
        let Some((&letter, rest)) = escaped.get(plain + 1..).and_then(<[u8]>::split_first) else {
            return kept;
        };
        if !matches!(letter, b'n' | b'r' | b't') {
            kept.push(letter);
        }
        escaped = rest;
    }
}

fn remove(text: &mut Vec<u8>, (open, close): (&str, &str)) {
    let find = |text: &[u8], tag: &str| memchr::memmem::find(text, tag.as_bytes());
    let (mut kept, mut rest) = (Vec::new(), &text[..]);
    while let Some(start) = find(rest, open) {
        kept.extend(&rest[..start]);
        rest = find(&rest[start..], close).map_or(&[], |end| &rest[start + end + close.len()..]);
    }
    kept.extend(rest);
    *text = kept;
}
