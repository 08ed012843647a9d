//! Finds the literals that secrets and cues start with. All the text of the evidence passes through
//! here.
//!
//! There are too many literals for the prefilters of `aho_corasick`. So one pass, [`find_map`], picks
//! the places where any of them can start, and [`Literals`] says which one does.

use std::cmp::Reverse;
use std::sync::LazyLock;

use super::{AFTER_PROGRAM, CREDENTIALS, SECRETS};

/// The filter compares only the low five bits of a byte, which are the same in either letter case.
const CLASSES: usize = 32;
/// It looks at this many overlapping pairs of bytes, so at the first five bytes of a literal.
const PAIRS: usize = 4;
/// It tests this many places at a time.
const STEP: usize = 8;
/// A shorter name is a part of too many words, so the filter also asks for what follows it.
const MIN_BARE_PROGRAM_LEN: usize = 4;

static FILTER: LazyLock<Filter> = LazyLock::new(|| {
    let words = SECRETS.values.iter().flat_map(|kind| &kind.starts).chain(&SECRETS.names.hints);
    let programs = CREDENTIALS.programs().flat_map(|name| {
        let is_short = name.len() < MIN_BARE_PROGRAM_LEN;
        AFTER_PROGRAM.map(|after| [name, if is_short { &after[..1] } else { "" }].concat())
    });
    Filter::new(words.cloned().chain(programs))
});

/// The first result of `check`, which is given each place from `from` on where a secret's start, a
/// name's hint or a program's name stands, and a few others.
pub fn find_map<T>(text: &str, from: usize, check: impl FnMut(usize) -> Option<T>) -> Option<T> {
    FILTER.find_map(text.as_bytes(), from, check)
}

/// A shift-or search. The literals are divided into eight groups, and a place passes if for one group
/// each pair of bytes is that of some literal at the same offset.
struct Filter {
    /// For each pair of bytes. Bit `g` of byte `n` is set if no literal of group `g` has it at offset `n`.
    mismatches: Box<[u32; 1 << 16]>,
}

impl Filter {
    fn new(literals: impl Iterator<Item = String>) -> Self {
        let classes = |literal: String| literal.bytes().take(PAIRS + 1).map(class).collect();
        let mut literals: Vec<Vec<usize>> = literals.map(classes).collect();
        // A group of similar literals lets fewer other places pass.
        literals.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        literals.dedup();
        let mut by_class = [[u32::MAX; CLASSES]; CLASSES];
        for (rank, literal) in literals.iter().enumerate() {
            // With a literal of one pair, a group would test nothing but first pairs.
            let group = if literal.len() <= 2 { 0 } else { 1 + 7 * rank / literals.len() };
            let allowed = |offset| literal.get(offset).map_or(0..CLASSES, |&it| it..it + 1);
            for offset in 0..PAIRS {
                for row in &mut by_class[allowed(offset)] {
                    let cells = row[allowed(offset + 1)].iter_mut();
                    cells.for_each(|cell| *cell &= !(1 << (8 * offset + group)));
                }
            }
        }
        let pairs = (0..=u16::MAX).map(u16::to_le_bytes);
        let all: Vec<_> = pairs.map(|[first, next]| by_class[class(first)][class(next)]).collect();
        Self { mismatches: all.try_into().expect("there is one for each pair") }
    }

    /// The end of `text` counts as spaces.
    fn find_map<T>(
        &self,
        text: &[u8],
        from: usize,
        mut check: impl FnMut(usize) -> Option<T>,
    ) -> Option<T> {
        let (mut state, mut next) = (u64::MAX, from);
        // A place is decided by its last pair, which starts `PAIRS - 1` bytes after it.
        while next < text.len() + PAIRS - 1 {
            let mut passed = 0;
            while passed == 0
                && let Some(bytes) = text.get(next..).and_then(<[u8]>::first_chunk)
            {
                passed = self.step(&mut state, bytes);
                next += STEP;
            }
            if passed == 0 {
                let bytes = std::array::from_fn(|at| *text.get(next + at).unwrap_or(&b' '));
                passed = self.step(&mut state, &bytes);
                next += STEP;
            }
            while passed != 0 {
                let byte = passed.leading_zeros() as usize / 8;
                passed &= !(0xff << 56 >> (8 * byte));
                let at = next + byte - STEP - (PAIRS - 1);
                if at < text.len()
                    && let Some(found) = check(at)
                {
                    return Some(found);
                }
            }
        }
        None
    }

    /// Gives a byte for each pair, the first one highest, with the groups that match up to that pair.
    #[inline]
    fn step(&self, state: &mut u64, bytes: &[u8; STEP + 1]) -> u64 {
        let mut failed = 0;
        for half in [0, STEP / 2] {
            for at in half..half + STEP / 2 {
                // As one load. Given two bytes, the compiler loads each and joins them.
                let pair = bytes[at..].first_chunk().map_or(0, |&pair| u16::from_le_bytes(pair));
                *state = *state << 8 | u64::from(self.mismatches[usize::from(pair)]);
            }
            failed = failed << 32 | *state >> (8 * (PAIRS - 1)) & 0xffff_ffff;
        }
        !failed
    }
}

fn class(byte: u8) -> usize {
    usize::from(byte) % CLASSES
}

/// Literals of two bytes or more, each with a value.
pub struct Literals<T> {
    /// By the classes of their first two bytes, and then the longest first.
    by_start: Vec<Vec<(&'static str, T)>>,
    ignores_case: bool,
}

impl<T> Literals<T> {
    pub fn new(literals: impl Iterator<Item = (&'static str, T)>, ignores_case: bool) -> Self {
        let mut by_start: Vec<_> = (0..CLASSES * CLASSES).map(|_| Vec::new()).collect();
        for (literal, value) in literals {
            let start = start_of(literal.as_bytes()).expect("a literal has two bytes or more");
            by_start[start].push((literal, value));
        }
        by_start.iter_mut().for_each(|list| list.sort_by_key(|it| Reverse(it.0.len())));
        Self { by_start, ignores_case }
    }

    /// The longest that starts at byte `at` of `text`.
    pub fn at(&self, text: &str, at: usize) -> Option<&(&'static str, T)> {
        let rest = &text.as_bytes()[at..];
        let is_same = |(a, b): (u8, &u8)| a == *b || self.ignores_case && a.eq_ignore_ascii_case(b);
        self.by_start[start_of(rest)?].iter().find(|(literal, _)| {
            literal.len() <= rest.len() && literal.bytes().zip(rest).all(is_same)
        })
    }
}

fn start_of(bytes: &[u8]) -> Option<usize> {
    bytes.first_chunk().map(|&[first, next]| class(first) * CLASSES + class(next))
}

#[cfg(test)]
mod tests {
    use aho_corasick::{AhoCorasick, Input, MatchKind};

    use super::*;

    #[test]
    fn it_finds_what_a_plain_search_does() {
        let words = ["ab", "abc", "Bca_", "_a b", "cccccc", "c  "];
        let filter = Filter::new(words.into_iter().map(str::to_owned));
        let mut random = fastrand::Rng::with_seed(7);
        for ignores_case in [false, true] {
            let literals = Literals::new(words.into_iter().map(|word| (word, ())), ignores_case);
            let mut plain = AhoCorasick::builder();
            plain.match_kind(MatchKind::LeftmostLongest).ascii_case_insensitive(ignores_case);
            let plain = plain.build(words).unwrap();
            for _ in 0..20_000 {
                let text: String = (0..random.usize(..40))
                    .filter_map(|_| random.choice(['a', 'b', 'B', 'c', '_', ' ', 'x', 'é']))
                    .collect();
                let from = random.usize(..=text.len());
                let check = |at| Some(at..at + literals.at(&text, at)?.0.len());
                assert_eq!(
                    filter.find_map(text.as_bytes(), from, check),
                    plain.find(Input::new(&text).range(from..)).map(|found| found.range()),
                    "{text}"
                );
            }
        }
    }

    #[test]
    fn a_short_program_passes_at_the_end_of_a_text() {
        assert_eq!(find_map("echo x | su", 9, Some), Some(9));
    }
}
