//! Tells a command that only asks for help, or for what it would do.

use crate::catalog::programs::PROGRAMS;
use crate::read::shell::Dialect;

/// What an option says about whether a program acts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Switch {
    Help,
    DryRun,
    /// It takes back an earlier dry run, as `--no-dry-run` and `--dry-run=none` do.
    RealRun,
}

/// `next` is the word after the option. A dry run counts only for a program that has one, since
/// another can ignore the option or pass it on.
pub fn switch(program: &str, dialect: Dialect, word: &str, next: Option<&str>) -> Option<Switch> {
    let (name, value) = word.split_once(['=', ':']).unwrap_or((word, "true"));
    let is_on = || is_among(&PROGRAMS.pretend_values, value);
    if is_among(&PROGRAMS.help_options, name) {
        return is_on().then_some(Switch::Help);
    }
    if is_among(&PROGRAMS.real_runs, name) {
        return Some(Switch::RealRun);
    }
    let has_it = if name.eq_ignore_ascii_case("-WhatIf") {
        // A cmdlet without this parameter refuses to run.
        let has_verb = |(verb, _)| is_among(&PROGRAMS.cmdlet_verbs, verb);
        dialect == Dialect::PowerShell
            && (program.split_once('-').is_some_and(has_verb)
                || is_among(&PROGRAMS.what_if_aliases, program))
    } else {
        is_among(PROGRAMS.dry_runs.get(name)?, program)
    };
    // npm also takes the value from the next word.
    has_it.then(|| if is_on() && next != Some("false") { Switch::DryRun } else { Switch::RealRun })
}

/// Whether `program` can take a word that starts with a dash for the value of `option`, which its
/// entry does not list.
pub fn may_take_option(program: &str, option: &str) -> bool {
    option.starts_with('-')
        && !option.contains('=')
        && !is_among(&PROGRAMS.plain_options, option)
        && !is_among(&PROGRAMS.no_dashed_values, program)
}

/// Whether the only argument is one such as `--version`, which beside others can mean anything.
pub fn only_asks(arguments: &[String]) -> bool {
    matches!(arguments, [word] if PROGRAMS.pretends_alone.contains(word))
}

/// For a program whose options the catalog does not list.
pub fn is_asked_of(program: &str, arguments: &[String], dialect: Dialect) -> bool {
    let own = arguments.split(|word| word == "--").next().unwrap_or_default();
    let (mut asks_help, mut is_dry) = (false, false);
    for (at, word) in own.iter().enumerate() {
        if !(word.starts_with('-') || dialect != Dialect::Posix && word.starts_with('/')) {
            continue;
        }
        // As in `useradd --comment --help dev2`. PowerShell never takes a parameter for a value.
        let taker =
            || own[..at].last().filter(|it| word.starts_with("--") && may_take_option(program, it));
        // `nmap -sV --help` has nothing to act on.
        let has_only_options = || {
            at + 1 == arguments.len()
                && own.iter().all(|it| it.starts_with('-') && !it.contains(['=', '/', ':']))
        };
        match switch(program, dialect, word, own.get(at + 1).map(String::as_str)) {
            Some(Switch::Help) => asks_help |= taker().is_none() || has_only_options(),
            Some(Switch::DryRun) => is_dry |= taker().is_none_or(|it| it.len() != 2),
            Some(Switch::RealRun) => is_dry = false,
            None => {}
        }
    }
    let ends_in_help = || {
        own.len() == arguments.len()
            && own.last().is_some_and(|last| {
                PROGRAMS.help_words.get(last).is_some_and(|it| is_among(it, program))
            })
    };
    (asks_help || is_dry || ends_in_help()) && !is_among(&PROGRAMS.never_pretend, program)
}

fn is_among(words: &[String], word: &str) -> bool {
    words.iter().any(|it| it.eq_ignore_ascii_case(word))
}
