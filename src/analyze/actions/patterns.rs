//! Prefix patterns, indexed so that a command is compared with few of them.

use std::sync::Arc;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// How many patterns one command is compared with.
const MAX_COMPARED: usize = 1024;
/// In place of a token's position, for a pattern that can match a whole line.
const WHOLE_LINE: usize = usize::MAX;

/// Each token lists its alternatives, sorted.
type Pattern = Arc<[Vec<String>]>;

#[derive(Clone, Copy)]
pub enum Command<'a> {
    Words(&'a [String]),
    Whole(&'a str),
}

/// A map from a pattern to a `T`.
#[derive(Clone, Debug, Default)]
pub struct Patterns<T> {
    entries: Vec<(Pattern, T)>,
    numbers: HashMap<Pattern, usize>,
    /// A pattern is listed under the words of just one token: the one that fewest others are
    /// listed under. A command that matches it has one of those words at that position.
    by_word: HashMap<u64, Vec<usize>>,
}

impl<T: Default> Patterns<T> {
    pub fn get(&self, pattern: &[Vec<String>]) -> Option<&T> {
        self.numbers.get(pattern).map(|&number| &self.entries[number].1)
    }

    pub fn entry(&mut self, mut pattern: Vec<Vec<String>>) -> &mut T {
        for token in &mut pattern {
            token.sort_unstable();
            token.dedup();
        }
        let number =
            self.numbers.get(&*pattern).copied().unwrap_or_else(|| self.add(pattern.into()));
        &mut self.entries[number].1
    }

    /// The values of the patterns that match. `name` is another spelling of the first word.
    /// None if there are too many patterns to compare.
    pub fn matching(&self, command: Command, name: Option<&str>) -> Option<Vec<&T>> {
        let keys: Vec<_> = match command {
            Command::Words(words) => {
                let words = words.iter().enumerate().map(|(position, word)| key(position, word));
                words.chain(name.map(|name| key(0, name))).collect()
            }
            Command::Whole(line) => vec![key(WHOLE_LINE, line)],
        };
        let lists = || keys.iter().filter_map(|key| self.by_word.get(key));
        (lists().map(Vec::len).sum::<usize>() <= MAX_COMPARED).then(|| {
            let entries = lists().flatten().map(|&number| &self.entries[number]);
            entries.filter(|entry| matches(&entry.0, command, name)).map(|entry| &entry.1).collect()
        })
    }

    fn add(&mut self, pattern: Pattern) -> usize {
        let number = self.entries.len();
        let listed = |&(position, token): &(usize, &Vec<String>)| {
            let lists = token.iter().filter_map(|word| self.by_word.get(&key(position, word)));
            lists.map(Vec::len).max()
        };
        let rarest = pattern.iter().enumerate().rev().min_by_key(listed);
        let whole = scripts(&pattern).map(|scripts| (WHOLE_LINE, scripts));
        for (position, token) in rarest.into_iter().chain(whole) {
            for word in token {
                self.by_word.entry(key(position, word)).or_default().push(number);
            }
        }
        self.numbers.insert(pattern.clone(), number);
        self.entries.push((pattern, T::default()));
        number
    }
}

fn key(position: usize, word: &str) -> u64 {
    xxh3_64_with_seed(word.as_bytes(), position as u64)
}

fn matches(pattern: &[Vec<String>], command: Command, name: Option<&str>) -> bool {
    match (command, pattern) {
        (Command::Words(words), [program, rest @ ..]) if words.len() >= pattern.len() => {
            (allows(program, &words[0]) || name.is_some_and(|name| allows(program, name)))
                && rest.iter().zip(&words[1..]).all(|(token, word)| allows(token, word))
        }
        (Command::Whole(line), _) => scripts(pattern).is_some_and(|scripts| allows(scripts, line)),
        _ => false,
    }
}

/// The lines that `pattern` gives to a shell. A transcript does not name the shell, so any will do.
fn scripts(pattern: &[Vec<String>]) -> Option<&Vec<String>> {
    let [_, flag, scripts] = pattern else { return None };
    ["-lc", "-c", "-Command"].iter().any(|known| allows(flag, known)).then_some(scripts)
}

fn allows(token: &[String], word: &str) -> bool {
    token.binary_search_by(|alternative| alternative.as_str().cmp(word)).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_index_finds_what_comparing_every_pattern_finds() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut words = |most| {
            let count = random.usize(1..=most);
            (0..count).map(|_| random.char('a'..='e').to_string()).collect::<Vec<_>>()
        };
        let mut patterns = Patterns::<usize>::default();
        for number in 0..300 {
            *patterns.entry(words(4).iter().map(|_| words(2)).collect()) = number;
        }
        for _ in 0..300 {
            let (command, name) = (words(5), words(1).pop());
            let (command, name) = (Command::Words(&command), name.as_deref());
            let all = patterns.entries.iter().filter(|entry| matches(&entry.0, command, name));
            let expected: std::collections::BTreeSet<_> = all.map(|entry| &entry.1).collect();
            assert_eq!(expected, patterns.matching(command, name).unwrap().into_iter().collect());
        }
    }

    #[test]
    fn only_patterns_that_no_word_tells_apart_reach_the_limit() {
        let command = ["make", "goal7"].map(String::from);
        let mut patterns = Patterns::<()>::default();
        for number in 0..5 * MAX_COMPARED {
            patterns.entry(vec![vec!["make".into()], vec![format!("goal{number}")]]);
        }
        assert_eq!(patterns.matching(Command::Words(&command), None).unwrap().len(), 1);
        for number in 0..MAX_COMPARED {
            patterns.entry(vec![vec!["make".into(), format!("tool{number}")]]);
        }
        assert!(patterns.matching(Command::Words(&command), None).is_none());
    }
}
