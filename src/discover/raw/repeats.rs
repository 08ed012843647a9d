//! Drops the lines that a file of the evidence, or another run, has byte for byte.
//!
//! A disk holds the files that still exist, and often several old copies of each.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::owners::unique_turn;
use super::stretch::{Line, Stretch};
use crate::catalog::raw::Format;

/// Stands before the first line of a run, and after its last.
const EDGE: u64 = 0;
/// Two conversations can begin with the same prompt, command and output, and then part.
const ALIKE_BY_CHANCE: usize = 4;

#[derive(Default)]
pub struct Repeats {
    /// The hashes of lines, and of each undated line together with the one before it.
    seen: HashSet<u64>,
    /// How often the files quote each line, as in a command's saved output.
    quoted: HashMap<u64, i64>,
}

impl Repeats {
    /// Notes the stretches of a file that is read as a file.
    pub fn add_file(&mut self, stretches: &[Stretch]) {
        stretches.chunk_by(Stretch::is_in_run_of).for_each(|run| self.add(run, &hashes(run)));
    }

    pub fn add_quotes(&mut self, stretches: &[Stretch]) {
        for line in stretches.iter().flat_map(|stretch| &stretch.lines) {
            *self.quoted.entry(line.hash).or_default() += 1;
        }
    }

    /// Drops the repeats and the lines whose hashes are among the `starts`, and says how many.
    pub fn drop_from(mut self, stretches: &mut Vec<Stretch>, starts: &HashSet<u64>) -> u64 {
        // A line that the disk has more often than it is quoted was a record somewhere too.
        for line in stretches.iter().flat_map(|stretch| &stretch.lines) {
            self.quoted.entry(line.hash).and_modify(|unseen| *unseen -= 1);
        }
        self.quoted.retain(|_, unseen| *unseen >= 0);
        let count = |all: &[Stretch]| all.iter().map(|it| it.lines.len() as u64).sum::<u64>();
        let before = count(stretches);
        let mut runs = Vec::from_iter(stretches.chunk_by_mut(Stretch::is_in_run_of));
        runs.sort_by_cached_key(|run| (run[0].session.is_none(), Reverse(count(run))));
        for run in runs {
            let hashes = hashes(run);
            let mut is_repeat = match is_dated(run) {
                true => self.dated_repeats(run),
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
                    is_new && !starts.contains(&line.hash) && !self.quoted.contains_key(&line.hash)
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
            let before = [EDGE].into_iter().chain(hashes.iter().copied());
            self.seen.extend(before.zip(hashes).map(|(before, &line)| pair(before, line)));
            self.seen.extend(hashes.last().map(|&last| pair(last, EDGE)));
        }
    }

    /// One file has a line twice only within one tick of its clock.
    fn dated_repeats(&mut self, run: &[Stretch]) -> Vec<bool> {
        let lines = Vec::from_iter(run.iter().filter(|it| !it.is_cut).flat_map(Stretch::each_line));
        // Without the id of a turn, a line of a file not seen so far can equal another session's.
        let is_new_file = lines.first().is_some_and(|(stretch, line)| {
            stretch.header.is_some() && !self.seen.contains(&line.hash)
        });
        let mut repeats = Vec::new();
        for tick in lines.chunk_by(|one, next| one.1.millis() == next.1.millis()) {
            repeats.extend(tick.iter().map(|(stretch, line)| {
                self.seen.contains(&line.hash) && (!is_new_file || unique_turn(stretch).is_some())
            }));
            self.seen.extend(tick.iter().map(|(_, line)| line.hash));
        }
        repeats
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
        let ends_run = |line: &u64| self.seen.contains(&pair(*line, EDGE));
        let is_version = head > ALIKE_BY_CHANCE
            || head == hashes.len()
            || hashes[..head].last().is_some_and(ends_run);
        let head = if is_version { head } else { 0 };
        let tail = lines(hashes.array_windows().rev().take_while(is_seen).count());
        let starts_run = |&at: &usize| self.seen.contains(&pair(EDGE, hashes[at]));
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
