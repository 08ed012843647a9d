//! Finds any of many short literals. All the text of the evidence passes through here.

use aho_corasick::{AhoCorasick, AhoCorasickKind, Anchored, Input, Match, MatchKind, StartKind};

/// The bytes of a literal that the filter looks at, and the low bits of each. Those bits are the
/// same for a letter in either case.
const WIDTH: usize = 4;
const BITS: usize = 5;
const PLACES: usize = 1 << (WIDTH * BITS);

/// There are too many literals for the automaton's own prefilter, and without one each of its steps
/// waits for the one before. So it only checks the places that pass a filter.
pub struct Searcher {
    automaton: AhoCorasick,
    filter: Box<[u8; PLACES / 8]>,
}

impl Searcher {
    /// A literal is found only where the text also starts with one of `starts`.
    pub fn new<'a>(
        literals: impl Iterator<Item = &'a str>,
        starts: impl Iterator<Item = impl AsRef<str>>,
        ignores_case: bool,
    ) -> Self {
        let mut builder = AhoCorasick::builder();
        builder.ascii_case_insensitive(ignores_case).match_kind(MatchKind::LeftmostLongest);
        builder.kind(Some(AhoCorasickKind::DFA)).start_kind(StartKind::Anchored);
        let mut filter = Box::new([0; PLACES / 8]);
        for start in starts {
            let known = &start.as_ref().as_bytes()[..start.as_ref().len().min(WIDTH)];
            let free_bits = (WIDTH - known.len()) * BITS;
            let first = known.iter().fold(0, |place, &byte| shift_in(place, byte)) << free_bits;
            (first..first + (1 << free_bits))
                .for_each(|place| filter[place / 8] |= 1 << (place % 8));
        }
        Self { automaton: builder.build(literals).expect("a few short literals fit a DFA"), filter }
    }

    /// The first from `from` on, and of those that start there the longest.
    pub fn find(&self, text: &str, from: usize) -> Option<Match> {
        let rest = text.as_bytes().get(from..)?;
        let passes = |place: usize| self.filter[place / 8] & 1 << (place % 8) != 0;
        let check = |at: usize| {
            self.automaton.find(Input::new(text).range(from + at..).anchored(Anchored::Yes))
        };
        let (head, tail) = rest.split_at(rest.len().min(WIDTH - 1));
        let mut place = head.iter().fold(0, |place, &byte| shift_in(place, byte));
        for (at, &byte) in tail.iter().enumerate() {
            place = shift_in(place, byte);
            if passes(place)
                && let Some(found) = check(at)
            {
                return Some(found);
            }
        }
        (tail.len()..rest.len()).find_map(check)
    }
}

fn shift_in(place: usize, byte: u8) -> usize {
    (place << BITS | usize::from(byte) & ((1 << BITS) - 1)) % PLACES
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_a_plain_search_does() {
        let literals = ["ab", "abc", "Bca_", "_a b", "cccccc"];
        let searcher = Searcher::new(literals.into_iter(), literals.into_iter(), false);
        let plain =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(literals).unwrap();
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..20_000 {
            let text: String = (0..random.usize(..14))
                .filter_map(|_| random.choice(['a', 'b', 'B', 'c', '_', ' ']))
                .collect();
            let from = random.usize(..=text.len());
            assert_eq!(
                searcher.find(&text, from),
                plain.find(Input::new(&text).range(from..)),
                "{text}"
            );
        }
    }
}
