//! What a program prints, where its arguments determine every byte.

use super::arguments::{Arguments, Word};
use super::paths::{Environment, Naming};
use crate::catalog::programs::Prints;
use crate::model::{EditKind, Text};

/// `printf` repeats its format while it has arguments. It is followed until it has printed this
/// many times their size.
const MAX_GROWTH: usize = 64;
/// Contents are followed from so many files of one `cat`, and into so many of one `tee`.
pub const MAX_FILES: usize = 16;

/// A part of what a program prints or a file gets.
#[derive(Clone, Debug, PartialEq)]
pub enum Piece<T = Text> {
    Text(T),
    /// What this file holds before the stage.
    File(String),
    /// The same, after an edit.
    Edited(String, EditKind, T),
}

/// `None` if it cannot be told.
pub type Contents = Option<Vec<Piece>>;

/// `is_plain_sh` if the shell can be dash, whose `echo` prints `-e`.
pub fn of(
    arguments: &Arguments,
    input: &Contents,
    environment: &Environment,
    is_plain_sh: bool,
) -> Contents {
    let literal = |word: Word<'_>| word.expansions.is_literal();
    let texts = || {
        arguments.words().all(literal).then(|| Vec::from_iter(arguments.words().map(|it| it.text)))
    };
    let text = match arguments.program.prints? {
        Prints::Nothing => return Some(Vec::new()),
        Prints::Words => echo(&texts()?, is_plain_sh)?,
        Prints::Format => printf(&texts()?)?,
        Prints::Files | Prints::Input if !arguments.is_plain() => return None,
        Prints::Input => return input.clone(),
        Prints::Files if arguments.operands().is_empty() => return input.clone(),
        Prints::Files if arguments.operands().len() > MAX_FILES => return None,
        Prints::Files => {
            let files = arguments.operands().iter().filter(|word| word.text != "/dev/null");
            return files.map(|&word| file(word, environment)).collect();
        }
    };
    Some(vec![Piece::Text(text.into())])
}

pub fn file(word: Word, environment: &Environment) -> Option<Piece> {
    let path = environment.path(word);
    (path.naming == Naming::Exact && word.text != "-").then_some(Piece::File(path.text))
}

/// Only where bash and zsh agree: without `-e`, zsh reads escapes and bash does not.
fn echo(words: &[&str], is_plain_sh: bool) -> Option<String> {
    let is_option = |word: &&&str| {
        word.strip_prefix('-').is_some_and(|letters| letters.bytes().all(|it| b"neE".contains(&it)))
    };
    let (options, words) = words.split_at(words.iter().take_while(is_option).count());
    let (letters, text) = (options.concat(), words.join(" "));
    // zsh drops a lone `-`.
    if options.contains(&"-") || letters.contains('E') || is_plain_sh && !options.is_empty() {
        return None;
    }
    let mut printed = String::new();
    let mut rest = text.chars();
    while let Some(next) = rest.next() {
        printed.push(match next {
            '\\' if letters.contains('e') => escape(rest.next()?)?,
            '\\' => return None,
            plain => plain,
        });
    }
    printed.extend((!letters.contains('n')).then_some('\n'));
    Some(printed)
}

/// With `%s`, `%%`, and `%d` of a plain number.
fn printf(words: &[&str]) -> Option<String> {
    let (format, values) = match words {
        ["--", format, values @ ..] => (format, values),
        [format, values @ ..] if !format.starts_with('-') => (format, values),
        _ => return None,
    };
    let (mut printed, mut values) = (String::new(), values.iter().copied());
    let limit = MAX_GROWTH * words.iter().map(|word| word.len() + 1).sum::<usize>();
    while printed.len() < limit {
        let (mut rest, values_before) = (format.chars(), values.len());
        while let Some(next) = rest.next() {
            match (next, if matches!(next, '\\' | '%') { rest.next()? } else { next }) {
                ('\\', letter) => printed.push(escape(letter)?),
                ('%', 's') => printed.push_str(values.next().unwrap_or_default()),
                ('%', 'd') => {
                    let is_plain =
                        |it: &&str| it.parse::<i32>().is_ok_and(|n| n.to_string() == *it);
                    printed.push_str(values.next().filter(is_plain)?);
                }
                ('%', letter) if letter != '%' => return None,
                (plain, _) => printed.push(plain),
            }
        }
        if values.len() == 0 || values.len() == values_before {
            return Some(printed);
        }
    }
    None
}

fn escape(letter: char) -> Option<char> {
    match letter {
        'n' => Some('\n'),
        't' => Some('\t'),
        'r' => Some('\r'),
        '\\' => Some('\\'),
        _ => None,
    }
}
