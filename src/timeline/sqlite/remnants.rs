//! Text in free space that has lost its record.
//!
//! Most of it is a piece of a row that still exists, left behind when SQLite moved that row. Each
//! row is therefore searched for all the pieces at once, and only those that no row holds are news.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_64;

use super::store::Store;
use crate::model::{EventKey, Fact, Fingerprint, Row, Sink};
use crate::parse::stores::{Found, Table, in_session, items, partial_if};
use crate::read::sqlite::Record;
use crate::read::sqlite::carve::Fragment;
use crate::timeline::dedup::{EventIndex, Verdict};
use crate::timeline::driver::Driver;
use crate::timeline::stats::Disposition;

/// A row is sampled at every `WORD` bytes, so a piece is indexed at that many successive offsets.
const WORD: usize = 16;
/// Pieces past this many are given without the search, which bounds the index.
const MAX_INDEXED: usize = 128 << 10;
/// Repetitive text would match everywhere, so the search gives up on it.
const MAX_ALIKE: usize = 32;
const MAX_MISSES: u32 = 1 << 14;

#[derive(Default)]
pub struct Remnants {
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

impl Remnants {
    pub fn new(store: &Store, mut fragments: Vec<Fragment>) -> Self {
        let Some(carver) = store.carver.as_ref().filter(|_| !fragments.is_empty()) else {
            return Self::default();
        };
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

    /// Drops the pieces that `record` holds.
    pub fn strike_out(&self, table: Table, record: &Record) {
        if !self.words.is_empty() {
            let column = if table == Table::Items { "item_json" } else { "error_json" };
            self.strike_out_in(record.get(column).bytes().unwrap_or_default());
        }
    }

    fn strike_out_in(&self, text: &[u8]) {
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

    /// The text of each piece that no record is known to hold, and where it is.
    fn unknown<'s>(&'s self, store: &'s Store) -> impl Iterator<Item = Option<(String, Found)>> {
        self.pieces.iter().map(|piece| {
            let carver = store.carver.as_ref().filter(|_| !piece.is_known.load(Relaxed))?;
            let (text, place) = carver.text(&piece.fragment).ok()?;
            Some((text, store.sites.carved(place)))
        })
    }
}

/// The contents of the whole items among the pieces. They have lost only their session, and another
/// source may have them there.
pub fn loose_contents(stores: &[Store], all: &[Remnants]) -> HashSet<Fingerprint> {
    let pieces = stores.iter().zip(all).flat_map(|(store, it)| it.unknown(store)).flatten();
    let rows = pieces.flat_map(|(text, found)| item_rows(&text, &found)).flatten();
    rows.map(|row| EventKey::of(&row).content).collect()
}

pub fn emit(
    stores: &[Store],
    all: &[Remnants],
    loose: &HashSet<Fingerprint>,
    driver: &mut Driver,
) -> io::Result<()> {
    let emitted = driver.sessions.all().flat_map(|(_, state)| &state.keys);
    let mut index = EventIndex::new(emitted.filter(|key| loose.contains(&key.content)).copied());
    for (store, remnants) in stores.iter().zip(all) {
        for piece in remnants.unknown(store) {
            let Some((text, found)) = piece else {
                driver.count(Disposition::Duplicate, 1);
                continue;
            };
            remnants.strike_out_in(text.as_bytes());
            let remnant = || vec![found.recovered(items::remnant(&text), &in_session(None), None)];
            let rows = item_rows(&text, &found).unwrap_or_else(remnant);
            // Nothing tells a second event from a second copy here, so each piece is a source.
            index.begin_source();
            let keys: Vec<_> = rows.iter().map(EventKey::of).collect();
            if keys.first().is_some_and(|key| index.verdict(key) == Verdict::Duplicate) {
                driver.count(Disposition::Duplicate, 1);
            } else {
                index.extend(keys);
                driver.emit(rows.into_iter().map(|row| partial_if(true, row)))?;
                driver.fact(Fact::Break)?;
            }
        }
    }
    Ok(())
}

fn item_rows(text: &str, found: &Found) -> Option<Vec<Row>> {
    let (drafts, scope) = (items::loose_item(text)?, in_session(None));
    Some(drafts.into_iter().map(|draft| found.recovered(draft, &scope, None)).collect())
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
