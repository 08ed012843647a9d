//! Finds the lines that are only the start of another line: cut ones, and those that go on in
//! another file's block and happen to make valid JSON there.

use std::cell::LazyCell;

use foldhash::{HashMap, HashSet};

use super::stretch::{Line, Stretch};
use crate::read::raw::SECTOR_BYTES;

/// How many doubtful lines under one key are compared, and how often each.
const MAX_ALIKE: usize = 256;
const MAX_TRIES: u8 = 32;
/// Foreign text can agree with a line for this many bytes by chance.
const CHANCE_BYTES: u64 = 8;
/// How many lines on an old version of a file is looked for to agree with the file again.
const REJOIN_LINES: usize = 8;

type Lines<'a> = Vec<(&'a Stretch, &'a Line)>;

pub struct Starts<'a> {
    lines: Lines<'a>,
    /// The lines that are cut or lie in several sectors, each with its tries so far.
    doubtful: HashMap<Key, Vec<(usize, u8)>>,
    /// The hashes of those that are starts.
    found: HashSet<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key {
    Head(u32),
    /// The hash of the line before it, for one whose head may not be whole.
    After(u64),
}

impl<'a> Starts<'a> {
    /// Whole lines are doubted only if there are files to hold them against.
    pub fn among(stretches: &'a [Stretch], has_files: bool) -> Self {
        let (lines, mut doubtful) = (lines_of(stretches), HashMap::<_, Vec<_>>::default());
        for (at, &(stretch, line)) in lines.iter().enumerate() {
            if !(stretch.is_cut || has_files && line.in_first_sector() < line.length.into()) {
                continue;
            }
            let before = key_after(&lines, at).filter(|_| stretch.is_cut || line.has_split_head());
            for key in before.into_iter().chain([Key::Head(line.head)]) {
                let alike = doubtful.entry(key).or_default();
                alike.extend((alike.len() < MAX_ALIKE).then_some((at, 0)));
            }
        }
        Self { lines, doubtful, found: HashSet::default() }
    }

    /// A line that is made of two files' blocks must not pass for an earlier version of a line of
    /// this file, since that would be reported as an edit.
    pub fn compare_with_file(&mut self, file: &[Stretch]) {
        let file = lines_of(file);
        for at in 0..file.len() {
            for key in key_after(&file, at).into_iter().chain([Key::Head(file[at].1.head)]) {
                self.compare(key, &file[at..], |_, _| true);
            }
        }
    }

    /// Compares the cut lines with the other lines of the raw inputs, and gives all starts' hashes.
    pub fn finish(mut self) -> HashSet<u64> {
        for at in 0..self.lines.len() {
            let (other, other_line) = self.lines[at];
            for key in key_after(&self.lines, at).into_iter().chain([Key::Head(other_line.head)]) {
                self.compare(key, &[(other, other_line)], |stretch, line| {
                    stretch.is_cut && (!other.is_cut || line.length < other_line.length)
                });
            }
        }
        self.found
    }

    /// Compares the lines under `key` with the first of `others`, if they are worse than that.
    fn compare(
        &mut self,
        key: Key,
        others: &[(&Stretch, &Line)],
        is_worse: impl Fn(&Stretch, &Line) -> bool,
    ) {
        let (Some(alike), [(other, other_line), ..]) = (self.doubtful.get_mut(&key), others) else {
            return;
        };
        // A line that cannot be read again is reported when its rows are due.
        let other_text = LazyCell::new(|| other.medium.text(other_line).unwrap_or_default());
        alike.retain_mut(|(at, tries)| {
            let (stretch, line) = self.lines[*at];
            if line.hash == other_line.hash || !is_worse(stretch, line) {
                return true;
            }
            let text = stretch.medium.text(line).unwrap_or_default();
            let pairs = text.bytes().zip(other_text.bytes());
            let common = pairs.take_while(|(own, other)| own == other).count() as u64;
            let is_start = is_start(&self.lines[*at..], others, common);
            self.found.extend(is_start.then_some(line.hash));
            *tries += 1;
            !is_start && *tries < MAX_TRIES
        });
    }
}

/// Whether the first of `own` is the start of the first of `others`, with which it has `common`
/// bytes in common, and not another version of it.
fn is_start(own: &[(&Stretch, &Line)], others: &[(&Stretch, &Line)], common: u64) -> bool {
    let ((stretch, line), (_, other)) = (own[0], others[0]);
    let reaches_edge = common >= line.in_first_sector();
    let parts_at_edge = reaches_edge && (line.offset + common) % SECTOR_BYTES <= CHANCE_BYTES;
    if stretch.is_cut {
        return common == u64::from(line.length) || parts_at_edge;
    }
    let later = || own[1..].iter().take(REJOIN_LINES).take_while(|it| it.0.is_in_run_of(stretch));
    let in_file = &others[..others.len().min(REJOIN_LINES + 1)];
    let rejoins = later().any(|(_, own)| in_file.iter().any(|(_, it)| it.head == own.head));
    let has_same_head = line.head == other.head;
    if rejoins {
        // Unless it is an edit, foreign sectors lie in its middle or among the next lines.
        let goes_on =
            later().next().zip(others.get(1)).is_some_and(|(own, it)| own.1.head == it.1.head);
        let extra = u64::from(line.length.abs_diff(other.length));
        return parts_at_edge && has_same_head && (!goes_on || extra.is_multiple_of(SECTOR_BYTES));
    }
    parts_at_edge || reaches_edge && has_same_head && later().next().is_some() && others.len() > 1
}

fn lines_of(stretches: &[Stretch]) -> Lines<'_> {
    stretches.iter().flat_map(Stretch::each_line).collect()
}

fn key_after(lines: &Lines, at: usize) -> Option<Key> {
    let (stretch, before) = lines[at.checked_sub(1)?];
    stretch.is_in_run_of(lines[at].0).then_some(Key::After(before.hash))
}
