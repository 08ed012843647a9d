//! Tells which pieces of loose text are no part of any record.
//!
//! Most loose text is a piece of a row that still exists, left behind when SQLite moved that row.
//! Each row is therefore searched for all the pieces at once.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use xxhash_rust::xxh3::xxh3_64;

use super::{Carver, Fragment};

/// A row is sampled at every `WORD` bytes, so a piece is indexed at that many successive offsets.
const WORD: usize = 16;
/// Pieces past this many are given without the search, which bounds the index.
const MAX_INDEXED: usize = 128 << 10;
/// Repetitive text would match everywhere, so the search gives up on it.
const MAX_ALIKE: usize = 32;
const MAX_MISSES: u32 = 1 << 14;

#[derive(Default)]
pub struct Pieces {
    /// The longest first.
    pieces: Vec<Piece>,
    /// The hash of a word, and `WORD` times its piece's number plus its offset in the core.
    words: Vec<(u32, u32)>,
    /// Where in `words` each bucket of hashes starts.
    starts: Vec<u32>,
    /// Two bits for each such hash, among at least 16 times as many.
    filter: Vec<u64>,
}

struct Piece {
    fragment: Fragment,
    core_len: usize,
    core_hash: u64,
    last_word: u32,
    misses: AtomicU32,
    is_known: AtomicBool,
}

impl Pieces {
    pub fn new(carver: &Carver, mut fragments: Vec<Fragment>) -> Self {
        if fragments.is_empty() {
            return Self::default();
        }
        fragments.sort_by_key(|fragment| std::cmp::Reverse(fragment.size()));
        let filter =
            vec![0; (fragments.len().min(MAX_INDEXED) * WORD / 4).next_power_of_two().max(4096)];
        let mut all = Self { filter, ..Self::default() };
        for fragment in fragments {
            let text = carver.text(&fragment).map(|(text, _)| text).unwrap_or_default();
            all.add(fragment, core(text.as_bytes()));
        }
        all.words.sort_unstable();
        let start = |index| all.words.partition_point(|entry| bucket(entry.0) < index) as u32;
        all.starts = (0..=bucket(u32::MAX) + 1).map(start).collect();
        all
    }

    fn add(&mut self, fragment: Fragment, core: &[u8]) {
        let Some(last) = core.last_chunk().filter(|_| core.len() >= 2 * WORD) else {
            return;
        };
        if self.pieces.len() < MAX_INDEXED {
            for (offset, word) in core.array_windows().take(WORD).enumerate() {
                let hash = hash(word);
                self.words.push((hash, (self.pieces.len() * WORD + offset) as u32));
                let (slot, bits) = self.slot(hash);
                self.filter[slot] |= bits;
            }
        }
        let (core_len, core_hash, last_word) = (core.len(), xxh3_64(core), hash(last));
        let (misses, is_known) = Default::default();
        self.pieces.push(Piece { fragment, core_len, core_hash, last_word, misses, is_known });
    }

    /// Drops the pieces that `text` holds.
    pub fn strike_out(&self, text: &[u8]) {
        if self.words.is_empty() {
            return;
        }
        for (index, word) in text.as_chunks().0.iter().enumerate() {
            let hash = hash(word);
            let (slot, bits) = self.slot(hash);
            if self.filter[slot] & bits != bits {
                continue;
            }
            let from = self.starts[bucket(hash)] as usize;
            let near = &self.words[from..self.starts[bucket(hash) + 1] as usize];
            let from = &near[near.partition_point(|entry| entry.0 < hash)..];
            for &(_, place) in from.iter().take(MAX_ALIKE).take_while(|entry| entry.0 == hash) {
                let start = (index * WORD).checked_sub(place as usize % WORD);
                self.pieces[place as usize / WORD]
                    .compare(start.map_or(&[], |start| &text[start..]));
            }
        }
    }

    fn slot(&self, hash: u32) -> (usize, u64) {
        ((hash as usize >> 6) & (self.filter.len() - 1), 1 << (hash % 64) | 1 << (hash >> 26))
    }

    /// Each piece in turn, or `None` for one that has been struck out by then.
    pub fn iter(&self) -> impl Iterator<Item = Option<&Fragment>> {
        self.pieces.iter().map(|piece| (!piece.is_known.load(Relaxed)).then_some(&piece.fragment))
    }
}

impl Piece {
    fn compare(&self, text: &[u8]) {
        let ends_alike = |core: &&[u8]| core.last_chunk().map(hash) == Some(self.last_word);
        let is_open = !self.is_known.load(Relaxed) && self.misses.load(Relaxed) < MAX_MISSES;
        if let Some(core) = text.get(..self.core_len).filter(|_| is_open).filter(ends_alike) {
            if xxh3_64(core) == self.core_hash {
                self.is_known.store(true, Relaxed);
            } else {
                self.misses.fetch_add(1, Relaxed);
            }
        }
    }
}

/// A piece without its edges, which can be bytes of a header or of the columns after the JSON.
fn core(text: &[u8]) -> &[u8] {
    const HEADER: usize = 8;
    const LATER_COLUMNS: usize = 40;
    let near_end = text.len().saturating_sub(LATER_COLUMNS);
    let json_end = memchr::memrchr(b'}', &text[near_end..]).map(|brace| near_end + brace);
    let end = json_end.unwrap_or(text.len()).saturating_sub(HEADER);
    text.get(HEADER..end).unwrap_or_default()
}

fn bucket(hash: u32) -> usize {
    (hash >> 16) as usize
}

fn hash(word: &[u8; WORD]) -> u32 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let word = u128::from_le_bytes(*word);
    (((word as u64).wrapping_mul(ODD).rotate_left(32) ^ (word >> 64) as u64).wrapping_mul(ODD)
        >> 32) as u32
}
