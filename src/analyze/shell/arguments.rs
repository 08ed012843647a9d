//! Sorts a known program's words into options and operands.

use std::ops::Range;

use crate::catalog::programs::{Operands, Program, Takes};

pub struct Arguments<'a> {
    pub program: &'static Program,
    options: Vec<(Takes, &'a str)>,
    /// Without the subcommand, but with those that the catalog says to skip.
    pub all_operands: Vec<&'a str>,
    /// The words that are a command or a line of their own.
    pub inner: Vec<Range<usize>>,
}

impl<'a> Arguments<'a> {
    /// `None` if `words` lack the subcommand that the catalog describes.
    pub fn read(program: &'static Program, words: &'a [String]) -> Option<Self> {
        let (options, all_operands, inner) = Default::default();
        let mut arguments = Self { program, options, all_operands, inner };
        let mut subcommand = program.subcommand.iter();
        let (mut at, mut options_ended) = (1, false);
        while let Some(word) = words.get(at) {
            at += 1;
            if word == "--" && !options_ended {
                options_ended = true;
            } else if !options_ended && is_option(program, word) {
                at = arguments.option(words, at);
            } else if let Some(expected) = subcommand.next() {
                (word == expected).then_some(())?;
            } else if arguments.all_operands.len() < program.skip {
                arguments.all_operands.push(word);
            } else if program.operands == Some(Operands::Command) {
                arguments.inner.push(at - 1..words.len());
                break;
            } else {
                arguments.all_operands.push(word);
                // What follows a script, or the start of a line, is theirs.
                options_ended |=
                    matches!(program.operands, Some(Operands::Script | Operands::Line));
            }
        }
        subcommand.next().is_none().then_some(arguments)
    }

    /// Reads the option before `next`, and says where the following word is.
    fn option(&mut self, words: &'a [String], next: usize) -> usize {
        let word = &words[next - 1];
        let (name, attached) = word.split_once('=').unwrap_or((word, ""));
        if let Some(takes) = self.program.takes(name) {
            return self.value(takes, attached, words, next);
        }
        if self.program.long_options || word.starts_with("--") {
            return next;
        }
        for (at, letter) in word.bytes().enumerate().skip(1).take_while(|(_, b)| b.is_ascii()) {
            let name = [b'-', letter];
            match self.program.takes(str::from_utf8(&name).unwrap_or_default()) {
                Some(flag @ (Takes::Stdin | Takes::InPlace | Takes::Saves)) => {
                    self.options.push((flag, ""));
                }
                // In `bash -cl`, the `l` is no script.
                Some(Takes::Script) if word.len() <= 5 => {
                    return self.value(Takes::Script, "", words, next);
                }
                Some(takes) => return self.value(takes, &word[at + 1..], words, next),
                None => {}
            }
        }
        next
    }

    fn value(
        &mut self,
        takes: Takes,
        attached: &'a str,
        words: &'a [String],
        next: usize,
    ) -> usize {
        let (value, after) = match takes {
            Takes::Stdin | Takes::InPlace | Takes::Saves => ("", next),
            Takes::Line | Takes::Command => {
                let is_end =
                    |word: &String| takes == Takes::Command && (word == ";" || word == "+");
                let end = next + words[next..].iter().take_while(|word| !is_end(word)).count();
                self.inner.push(next..end);
                ("", end)
            }
            _ if attached.is_empty() => (words.get(next).map_or("", String::as_str), next + 1),
            _ => (attached, next),
        };
        self.options.push((takes, value));
        after
    }

    pub fn values(&self, wanted: Takes) -> impl Iterator<Item = &'a str> {
        self.options.iter().filter(move |(takes, _)| *takes == wanted).map(|&(_, value)| value)
    }

    pub fn has(&self, wanted: Takes) -> bool {
        self.values(wanted).next().is_some()
    }

    pub fn operands(&self) -> &[&'a str] {
        let skip = if self.has(Takes::Instead) { 0 } else { self.program.skip };
        self.all_operands.get(skip..).unwrap_or_default()
    }
}

fn is_option(program: &Program, word: &str) -> bool {
    word.len() > 1 && word.starts_with('-')
        || word.starts_with('/') && program.takes(word).is_some()
}
