//! Tells a command that only asks for help, or for what it would do.

use crate::catalog::programs::PROGRAMS;
use crate::read::shell::Dialect;

/// Whether `word` is an option with which any program does nothing. `--dry-run=none` and
/// `-WhatIf:$false` are not.
pub fn is_option(word: &str) -> bool {
    let (name, value) = word.split_once(['=', ':']).unwrap_or((word, "true"));
    is_among(&PROGRAMS.pretends, name) && is_among(&PROGRAMS.pretend_values, value)
}

/// Whether the only argument is one such as `--version`, which beside others can mean anything.
pub fn only_asks(arguments: &[String]) -> bool {
    matches!(arguments, [word] if PROGRAMS.pretends_alone.contains(word))
}

/// For a program whose options the catalog does not list.
pub fn is_asked_of(program: &str, arguments: &[String], dialect: Dialect) -> bool {
    let own = arguments.split(|word| word == "--").next().unwrap_or_default();
    let asks = |(at, word): (usize, &String)| {
        // As in `useradd -c --help dev2`. PowerShell never takes a parameter for a value.
        let may_be_value = word.starts_with("--")
            && own[..at].last().is_some_and(|it| it.len() == 2 && it.starts_with('-'));
        let is_path = dialect == Dialect::Posix && word.starts_with('/');
        is_option(word) && !may_be_value && !is_path
    };
    let ends_in_help = || {
        own.len() == arguments.len()
            && own.last().is_some_and(|last| {
                PROGRAMS.help_words.get(last).is_some_and(|it| is_among(it, program))
            })
    };
    (own.iter().enumerate().any(asks) || ends_in_help())
        && !is_among(&PROGRAMS.never_pretend, program)
}

fn is_among(words: &[String], word: &str) -> bool {
    words.iter().any(|it| it.eq_ignore_ascii_case(word))
}
