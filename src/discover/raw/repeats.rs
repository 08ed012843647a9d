//! Drops the lines that a file of the evidence, or another run, has byte for byte.
//!
//! A disk holds the files that still exist, and often several old copies of each.

use std::cmp::Reverse;

use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::stretch::{Line, Stretch};
use crate::catalog::raw::Format;

/// Stands before the first line of a run.
const START: u64 = 0;

#[derive(Default)]
pub struct Repeats {
    /// The hashes of lines, and of each undated line together with the one before it.
    seen: HashSet<u64>,
}

impl Repeats {
    /// Notes the stretches of a file that is read as a file.
    pub fn add_file(&mut self, stretches: &[Stretch]) {
        stretches.chunk_by(Stretch::is_in_run_of).for_each(|run| self.add(run, &hashes(run)));
    }

    /// Also drops the `starts`, and says how many lines were dropped. A line that one run has twice stays twice.
    pub fn drop_from(mut self, stretches: &mut Vec<Stretch>, starts: &HashSet<u64>) -> u64 {
        let count = |all: &[Stretch]| all.iter().map(|it| it.lines.len() as u64).sum::<u64>();
        let before = count(stretches);
        let mut runs = Vec::from_iter(stretches.chunk_by_mut(Stretch::is_in_run_of));
        runs.sort_by_cached_key(|run| (run[0].session.is_none(), Reverse(count(run))));
        for run in runs {
            let hashes = hashes(run);
            let mut is_repeat = match is_dated(run) {
                true => Vec::from_iter(hashes.iter().map(|hash| self.seen.contains(hash))),
                false => self.overlap(&hashes),
            }
            .into_iter();
            self.add(run, &hashes);
            for stretch in run {
                let is_cut = stretch.is_cut;
                let is_new = |line: &Line| {
                    let is_new = if is_cut {
                        self.seen.insert(line.hash)
                    } else {
                        is_repeat.next() != Some(true)
                    };
                    is_new && !starts.contains(&line.hash)
                };
                stretch.lines.retain(is_new);
                stretch.lines.shrink_to_fit();
            }
        }
        stretches.retain(|stretch| !stretch.lines.is_empty());
        before - count(stretches)
    }

    fn add(&mut self, run: &[Stretch], hashes: &[u64]) {
        self.seen.extend(hashes);
        if !is_dated(run) {
            let before = [START].into_iter().chain(hashes.iter().copied());
            self.seen.extend(before.zip(hashes).map(|(before, &line)| pair(before, line)));
        }
    }

    /// A line without a time can be equal to that of another event. It is a repeat only where its
    /// run overlaps an earlier one: from this run's start on, or from that run's start on.
    fn overlap(&self, hashes: &[u64]) -> Vec<bool> {
        if let [only] = hashes {
            return vec![self.seen.contains(only)];
        }
        let is_seen = |two: &&[u64; 2]| self.seen.contains(&pair(two[0], two[1]));
        let lines = |pairs: usize| if pairs == 0 { 0 } else { pairs + 1 };
        let head = lines(hashes.array_windows().take_while(is_seen).count());
        let tail = lines(hashes.array_windows().rev().take_while(is_seen).count());
        let starts_run = |&at: &usize| self.seen.contains(&pair(START, hashes[at]));
        let tail_start = (hashes.len() - tail..hashes.len()).find(starts_run);
        (0..hashes.len()).map(|at| at < head || tail_start.is_some_and(|it| at >= it)).collect()
    }
}

/// Of the whole lines.
fn hashes(run: &[Stretch]) -> Vec<u64> {
    run.iter().filter(|it| !it.is_cut).flat_map(|it| &it.lines).map(|line| line.hash).collect()
}

fn is_dated(run: &[Stretch]) -> bool {
    run.iter().all(|stretch| !matches!(stretch.format, Format::Bare | Format::Legacy))
}

fn pair(before: u64, line: u64) -> u64 {
    xxh3_64_with_seed(&line.to_le_bytes(), before)
}
