//! Groups and distinct items, in the order in which they first come.

use std::hash::Hash;

use foldhash::{HashMap, HashSet};

pub fn grouped<K: Hash + Eq + Clone, T>(items: impl Iterator<Item = (K, T)>) -> Vec<(K, Vec<T>)> {
    let (mut groups, mut places) = (Vec::<(K, Vec<T>)>::new(), HashMap::default());
    for (key, item) in items {
        let place = *places.entry(key.clone()).or_insert(groups.len());
        if place == groups.len() {
            groups.push((key, Vec::new()));
        }
        groups[place].1.push(item);
    }
    groups
}

pub fn distinct<'a, T>(items: impl Iterator<Item = &'a T>) -> Vec<T::Owned>
where
    T: Hash + Eq + ToOwned + ?Sized + 'a,
{
    let mut seen = HashSet::default();
    items.filter(|&item| seen.insert(item)).map(T::to_owned).collect()
}
