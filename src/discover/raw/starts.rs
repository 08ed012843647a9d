//! Finds the lines that are only the start of another line: cut ones, and those that go on in
//! another file's block and happen to make valid JSON there.

use foldhash::{HashMap, HashSet};

use super::stretch::{Line, Stretch};
use crate::read::raw::BLOCK_BYTES;

/// How many doubtful lines with one head are compared with other lines.
const MAX_ALIKE: usize = 256;
/// Foreign text can agree with a line for this many bytes by chance.
const CHANCE_BYTES: u64 = 16;

pub struct Starts<'a> {
    /// The lines that are cut or lie in several blocks, by their heads.
    doubtful: HashMap<u32, Vec<(&'a Stretch, &'a Line)>>,
    /// The hashes of those that are starts.
    found: HashSet<u64>,
}

impl<'a> Starts<'a> {
    /// Whole lines are doubted only if there are files to hold them against.
    pub fn among(stretches: &'a [Stretch], has_files: bool) -> Self {
        let mut doubtful = HashMap::<_, Vec<(_, &Line)>>::default();
        for stretch in stretches.iter().filter(|stretch| stretch.is_cut || has_files) {
            for line in
                stretch.lines.iter().filter(|it| stretch.is_cut || it.first_part() < it.length)
            {
                let alike = doubtful.entry(line.head).or_default();
                if alike.len() < MAX_ALIKE && alike.iter().all(|(_, it)| it.hash != line.hash) {
                    alike.push((stretch, line));
                }
            }
        }
        Self { doubtful, found: HashSet::default() }
    }

    /// A line that is made of two files' blocks must not pass for an earlier version of a line of
    /// this file, since that would be reported as an edit.
    pub fn compare_with_file(&mut self, file: &[Stretch]) {
        file.iter().for_each(|stretch| self.compare(stretch, |_, _, _| true));
    }

    /// Compares the cut lines with the other lines of the raw inputs, and gives all starts' hashes.
    pub fn finish(mut self, stretches: &[Stretch]) -> HashSet<u64> {
        for other in stretches {
            self.compare(other, |stretch, line, other_line| {
                stretch.is_cut && (!other.is_cut || line.length < other_line.length)
            });
        }
        self.found
    }

    fn compare(&mut self, other: &Stretch, is_worse: impl Fn(&Stretch, &Line, &Line) -> bool) {
        for other_line in &other.lines {
            let Some(alike) = self.doubtful.get_mut(&other_line.head) else { continue };
            // A line that cannot be read again is reported when its rows are due.
            let other_text =
                std::cell::LazyCell::new(|| other.medium.text(other_line).unwrap_or_default());
            let is_its_start = |&mut (stretch, line): &mut (&Stretch, &Line)| {
                if line.hash == other_line.hash || !is_worse(stretch, line, other_line) {
                    return false;
                }
                let text = stretch.medium.text(line).unwrap_or_default();
                let pairs = text.bytes().zip(other_text.bytes());
                let common = pairs.take_while(|(own, other)| own == other).count() as u64;
                let parts_at_edge = (line.offset + common) % BLOCK_BYTES <= CHANCE_BYTES;
                common >= line.first_part().into()
                    && (stretch.is_cut || line.is_unconfirmed || parts_at_edge)
            };
            self.found.extend(alike.extract_if(.., is_its_start).map(|(_, line)| line.hash));
        }
    }
}
