//! Picks the best of the many copies of each row.

use std::collections::hash_map::Entry;
use std::io;

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::chain::{self, Chain, Fallback};
use super::page::PageFinds;
use super::{Carver, Carving, Find, Head, Identity, Knowledge};
use crate::read::sqlite::Record;

/// Crafted cells can all point to one long chain, so reads are limited to a multiple of the files.
const READS_PER_PAGE: u64 = 16;

pub struct Choice<'a, K> {
    carver: &'a Carver,
    knowledge: &'a K,
    carving: Carving,
    by_key: HashMap<u64, u32>,
    /// For the last page of each chain, the key of the first row that led to it.
    claims: HashMap<u64, u64>,
    /// The rows whose overflow chains share pages with another row's.
    rivals: HashSet<u64>,
    /// The hashes of the overflow pages in each chain, with its row's key.
    chained: Vec<(u64, u64)>,
    texts: HashSet<u64>,
    budget: u64,
}

impl<'a, K: Knowledge> Choice<'a, K> {
    pub fn new(carver: &'a Carver, knowledge: &'a K) -> Self {
        let (carving, by_key, claims, rivals, chained, texts) = Default::default();
        let budget = carver.space.images() * READS_PER_PAGE;
        Self { carver, knowledge, carving, by_key, claims, rivals, chained, texts, budget }
    }

    pub fn weigh(&mut self, finds: PageFinds) -> io::Result<()> {
        let fragments = finds.fragments.into_iter();
        self.carving.fragments.extend(fragments.filter(|it| self.texts.insert(it.text_hash)));
        finds.heads.into_iter().try_for_each(|head| self.weigh_head(head))
    }

    pub fn finish(self) -> Carving {
        let Self { mut carving, rivals, by_key, mut chained, .. } = self;
        for find in &mut carving.finds {
            if !find.certain && find.chain.is_some() && rivals.contains(&find.key) {
                (find.chain, find.whole) = (None, false);
            }
        }
        chained.retain(|(_, key)| carving.finds[by_key[key] as usize].whole);
        chained.sort_unstable();
        let is_chained = |hash| chained.binary_search_by_key(&hash, |&(hash, _)| hash).is_ok();
        carving.fragments.retain(|fragment| !is_chained(fragment.page_hash));
        carving
    }

    fn weigh_head(&mut self, Head { identity, address, intact, spills }: Head) -> io::Result<()> {
        let Identity::Row { key, version } = identity else {
            return Ok(());
        };
        // Starts from the best case for this copy, before its overflow pages are read.
        let mut find =
            Find { key, address, version, whole: intact, chain: None, certain: address.linked };
        let held = self.by_key.get(&key).map(|&index| index as usize);
        let to_beat = held.map(|index| rank(&self.carving.finds[index]));
        if spills && intact && Some(rank(&find)) > to_beat {
            self.follow(&mut find)?;
        }
        if Some(rank(&find)) > to_beat {
            match held {
                Some(index) => self.carving.finds[index] = find,
                None => {
                    self.by_key.insert(key, self.carving.finds.len() as u32);
                    self.carving.finds.push(find);
                }
            }
        }
        Ok(())
    }

    fn follow(&mut self, find: &mut Find) -> io::Result<()> {
        let Carver { space, layouts } = self.carver;
        (find.whole, find.certain) = (false, false);
        let Some((page, cell)) = self.carver.cell(&find.address)? else {
            return Ok(());
        };
        let fallbacks = [Fallback::File, Fallback::EarlierFrames];
        for &fallback in &fallbacks[..if space.pages.wal.is_some() { 2 } else { 1 }] {
            let found =
                chain::follow(space, &find.address, &page, &cell, fallback, &mut self.budget)?;
            let belongs = |chain: &Chain| {
                let check = |whole: &Record| self.knowledge.holds_together(find.table(), whole);
                chain.certain || cell.read(&chain.body, &layouts[find.table()], check)
            };
            if let Some(chain) = found.filter(belongs) {
                (find.whole, find.chain, find.certain) = (true, Some(fallback), chain.certain);
                self.claim(find.key, &chain, cell.spilled);
                break;
            }
        }
        Ok(())
    }

    fn claim(&mut self, key: u64, chain: &Chain, spilled: usize) {
        let pages = &self.carver.space.pages;
        let parts = chain.body[chain.body.len() - spilled..].chunks(pages.usable() - 4);
        let last = parts.clone().next_back().unwrap_or_default();
        match self.claims.entry(xxh3_64_with_seed(last, pages.number(chain.last).into())) {
            Entry::Occupied(first) if *first.get() != key => {
                self.rivals.extend([key, *first.get()])
            }
            entry => drop(entry.or_insert(key)),
        }
        if self.knowledge.wants_text() {
            self.chained.extend(parts.map(|part| (xxh3_64(part), key)));
        }
    }
}

fn rank(find: &Find) -> (bool, bool, u32, bool, u16) {
    (find.whole, find.address.live, find.version, find.certain, find.address.length)
}
