//! Keeps the most important things that fit in so many bytes.

use std::collections::BTreeMap;

/// What it keeps is always all that was offered up to some key, in whatever order that came.
pub struct Room<Key, Item> {
    items: BTreeMap<Key, (Item, usize)>,
    used: usize,
    limit: usize,
    /// The least key that did not fit.
    first_refused: Option<Key>,
}

impl<Key: Ord, Item> Room<Key, Item> {
    pub fn new(limit: usize) -> Self {
        Self { items: BTreeMap::new(), used: 0, limit, first_refused: None }
    }

    /// `make` gives the item and its size, and is not called if the key stands no chance.
    pub fn offer(&mut self, key: Key, make: impl FnOnce() -> Option<(Item, usize)>) {
        if !self.admits(&key) {
            return;
        }
        let Some((item, bytes)) = make() else { return };
        self.used += bytes;
        self.used -= self.items.insert(key, (item, bytes)).map_or(0, |(_, bytes)| bytes);
        self.fit();
    }

    pub fn admits(&self, key: &Key) -> bool {
        self.first_refused.as_ref().is_none_or(|refused| key < refused)
    }

    /// Drops at least so many bytes of what it holds.
    pub fn give_up(&mut self, bytes: usize) {
        self.limit = self.used.saturating_sub(bytes);
        self.fit();
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Key, &Item)> {
        self.items.iter().map(|(key, (item, _))| (key, item))
    }

    fn fit(&mut self) {
        while self.used > self.limit
            && let Some((key, (_, bytes))) = self.items.pop_last()
        {
            self.used -= bytes;
            self.first_refused = Some(key);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_kept_does_not_depend_on_the_order_of_arrival() {
        let mut offers = [(1, 4), (2, 4), (3, 5), (4, 1)];
        for seed in 0..50 {
            fastrand::Rng::with_seed(seed).shuffle(&mut offers);
            let mut room = Room::new(10);
            offers.iter().for_each(|&(key, bytes)| room.offer(key, || Some(((), bytes))));
            assert_eq!(Vec::from_iter(room.iter().map(|(&key, ())| key)), [1, 2]);
        }
    }
}
