//! Finds the commands in any text, and in them the credentials.
//!
//! A command can be the whole text, a line of an output or a reply, a string in JSON or code, or a
//! list of such strings. Only lines are parsed that name a program of the catalog, or an option,
//! variable or header for a secret.

use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashSet;
use memchr::{memchr2_iter, memmem};
use regex::Regex;

use super::arguments::{self, Argument};
use super::literals;
use super::secret::Secret;
use super::unescape::{Escapes, Unescaped};
use crate::analyze::shell;
use crate::catalog::programs::{Language, Operands, Program};
use crate::catalog::secrets::{
    AFTER_PROGRAM, CREDENTIALS, Literals, SECRETS, ends_a_word, find_map,
};
use crate::read;

/// How many strings within strings are looked into.
const MAX_QUOTING_DEPTH: usize = 6;
/// A longer command is parsed in pieces of this size.
const MAX_COMMAND_BYTES: usize = 64 << 10;
/// How many further lines a command is followed over.
const MAX_COMMAND_LINES: usize = 100;

/// How far after a program's name its subcommand is looked for.
const MAX_BYTES_TO_SUBCOMMAND: usize = 1 << 10;

/// The names' hints and the programs, each with whether it is a program.
static CUES: LazyLock<Literals<bool>> = LazyLock::new(|| {
    let hints = SECRETS.names.hints.iter().map(|hint| (hint.as_str(), false));
    Literals::new(hints.chain(CREDENTIALS.programs().map(|name| (name, true))), true)
});

/// An apostrophe in a sentence, which a shell would take for the start of a quote.
static CONTRACTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"([A-Za-z])'((?:s|t|d|m|re|ve|ll)[ .,])").expect("it compiles"));

/// What `grep`, `history`, a prompt or a diff puts before a command.
static LEAD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^(?:[^\s'"]*[$#%] |(?:[^\s:'"=]+:){1,3}|[^\s'"=]+-[0-9]+-|[0-9]+\s)?\s*[-+]?"#)
        .expect("it compiles")
});

/// In no order, and one can be found twice.
pub fn find(text: &str) -> Vec<Secret> {
    in_text(text, 0)
}

fn in_text(text: &str, depth: usize) -> Vec<Secret> {
    let (mut found, mut from) = (Vec::new(), 0);
    // Lines that an open quote leads into are read again, which must not add up.
    let mut budget = 4 * text.len() + MAX_COMMAND_BYTES;
    while let Some(cue) = next_cue(text, from) {
        let Range { start, end } = continued_line(text, from, cue);
        found.extend(moved(in_strings(&text[start..end], depth), start));
        from = end;
        if ["{\"", "[\"", "[{"].iter().any(|json| text[start..end].trim_start().starts_with(json)) {
            continue;
        }
        let mut last = end_of_quote(text, start..end, &mut budget);
        // The first line of a here-document can be a password on stdin.
        if last == end && end < text.len() && text[start..end].contains("<<") {
            last = line_end(text, end + 1);
            // So can further lines of the form `user:password`.
            let lines = text[last..].split('\n').skip(1).take(MAX_COMMAND_LINES);
            let logins = lines.take_while(|it| it.contains(':') && !it.contains([' ', '<']));
            last += logins.map(|line| line.len() + 1).sum::<usize>();
        }
        let mut at = start;
        while at < last {
            let piece = &text[at..text.floor_char_boundary(last.min(at + MAX_COMMAND_BYTES))];
            if may_hold_one(piece) {
                found.extend(moved(in_shell_line(piece, depth), at));
                // A lead can be a part of the command after all, so the line is read both ways.
                let line = piece.trim_start();
                let command = &line[LEAD.find(line).map_or(0, |lead| lead.end())..];
                if command.len() < line.len() && may_hold_one(command) {
                    found.extend(moved(
                        in_shell_line(command, depth),
                        at + piece.len() - command.len(),
                    ));
                }
            }
            at += piece.len();
        }
    }
    found
}

fn may_hold_one(text: &str) -> bool {
    next_cue(text, 0).is_some()
}

fn next_cue(text: &str, from: usize) -> Option<usize> {
    find_map(text, from, |at| is_cue_at(text, at).then_some(at))
}

/// Whether the line that holds byte `at` is worth parsing. `text` can be plain or JSON-escaped.
pub fn is_cue_at(text: &str, at: usize) -> bool {
    CUES.at(text, at).is_some_and(|&(cue, is_program)| {
        is_program
            && ends_a_word(&text.as_bytes()[..at])
            && may_take_credential(cue, &text[at + cue.len()..])
            || names_a_secret(text, at)
    })
}

/// `after` is the text that follows the program's name. `cargo test` takes none, and `cargo login` may.
fn may_take_credential(program: &str, after: &str) -> bool {
    let ahead = &after.as_bytes()[..after.len().min(MAX_BYTES_TO_SUBCOMMAND)];
    // An option can be a part of a group, as `-b` is of `-nb`.
    let is_ahead = |word: &String| match *word.as_bytes() {
        [] | [b'-', ..] => true,
        [first, ..] => memchr2_iter(first.to_ascii_lowercase(), first.to_ascii_uppercase(), ahead)
            .filter_map(|at| ahead.get(at..at + word.len()))
            .any(|it| it.eq_ignore_ascii_case(word.as_bytes())),
    };
    (after.is_empty() || AFTER_PROGRAM.iter().any(|end| after.starts_with(end)))
        && CREDENTIALS.of(program).iter().any(|it| it.subcommand.iter().all(is_ahead))
}

/// Whether the word at `at` is written as an option, a variable or a header, and is for a secret.
fn names_a_secret(text: &str, at: usize) -> bool {
    let (start, name) = SECRETS.names.around(text, at);
    let is_written_so = match text.as_bytes().get(start + name.len()) {
        _ if name.starts_with('-') || text[..start].ends_with("env:") => true,
        Some(b'=') => {
            let before = text[..start].strip_suffix(['"', '\'']).unwrap_or(&text[..start]);
            let before = before.strip_suffix('\\').unwrap_or(before).strip_suffix(' ');
            arguments::is_variable(name)
                || before
                    .is_some_and(|it| SECRETS.names.setters.iter().any(|word| it.ends_with(word)))
        }
        Some(b':') => name.contains('-') || name.starts_with(char::is_uppercase),
        _ => false,
    };
    is_written_so
        && (SECRETS.names.kind(name).is_some()
            || arguments::is_cookie(name)
            || CREDENTIALS.is_common_option(name))
}

/// The line that holds `at`, with those that it continues and that continue it.
fn continued_line(text: &str, earliest: usize, at: usize) -> Range<usize> {
    let goes_on = |end: usize| {
        let line = text[..end].trim_end_matches('\r');
        line.ends_with(['\\', '|', ',']) || line.ends_with(" `")
    };
    let line_start = |at| text[earliest..at].rfind('\n').map_or(earliest, |it| earliest + it + 1);
    let (mut start, mut end) = (line_start(at), line_end(text, at));
    for _ in 0..MAX_COMMAND_LINES {
        if start > earliest && goes_on(start - 1) {
            start = line_start(start - 1);
        } else if end < text.len() && goes_on(end) {
            end = line_end(text, end + 1);
        } else {
            break;
        }
    }
    start..end
}

fn line_end(text: &str, at: usize) -> usize {
    text[at..].find('\n').map_or(text.len(), |found| at + found)
}

/// The end of the line that closes a quote which `line` leaves open; else the end of `line`.
fn end_of_quote(text: &str, line: Range<usize>, budget: &mut usize) -> usize {
    let mut part = line.clone();
    for _ in 0..MAX_COMMAND_LINES {
        let command = &text[line.start..part.end];
        if command.len() > MAX_COMMAND_BYTES.min(*budget) {
            break;
        }
        *budget -= part.len();
        if text[part.clone()].contains(['"', '\'']) {
            *budget = budget.saturating_sub(command.len());
            if read::shell::split(command).is_some() {
                return continued_line(text, part.start, part.start).end;
            }
        } else if part == line {
            break;
        }
        if part.end == text.len() {
            break;
        }
        part = part.end + 1..line_end(text, part.end + 1);
    }
    line.end
}

/// Reads each string as a text of its own, and each list of strings as an argument vector.
fn in_strings(text: &str, depth: usize) -> Vec<Secret> {
    let mut found = Vec::new();
    for list in literals::lists(text) {
        let whole = &text[list[0].start..list[list.len() - 1].end];
        if depth >= MAX_QUOTING_DEPTH || !may_hold_one(whole) {
            continue;
        }
        let strings = list.iter().map(|it| Unescaped::new(&text[it.clone()], Escapes::OfString));
        let strings: Vec<_> = strings.collect();
        let words = strings.iter().map(|string| String::from_utf8_lossy(&string.bytes).into());
        let words: Vec<String> = words.collect();
        let mut in_words: Vec<_> = words.iter().map(|word| in_text(word, depth + 1)).collect();
        for Argument { word, secret } in arguments::find(&words, None, "") {
            word.into_iter().for_each(|word| in_words[word].push(secret.clone()));
        }
        for ((mut secrets, string), range) in in_words.into_iter().zip(&strings).zip(&list) {
            string.to_written(secrets.iter_mut().map(|secret| &mut secret.range));
            found.extend(moved(secrets, range.start));
        }
    }
    found
}

fn in_shell_line(text: &str, depth: usize) -> Vec<Secret> {
    // A prompt, or the mark of a comment, a list or a patch, can come before the command.
    let line = text.trim_start_matches(['#', '>', '+', '*', ' ', '\t']);
    let line = line.strip_prefix("- ").unwrap_or(line);
    let line = &*CONTRACTION.replace_all(line, "$1 $2");
    let is_powershell = [" `\n", " `\r\n", ".exe ", "$env:"].iter().any(|sign| line.contains(sign));
    let script =
        shell::split(line, if is_powershell { Language::PowerShell } else { Language::Posix }, "");
    let mut places = Places {
        line: text,
        text: Unescaped::new(text, Escapes::Any),
        found: Vec::new(),
        sought: HashSet::default(),
    };
    // `env` prints a value without the quotes that a shell would need.
    if !line.trim_end().contains([' ', '\t', '\n', '"', '\'', '\\']) {
        places.add_variable(line.trim_end().trim_end_matches(';'));
    }
    script.lead_ins.iter().for_each(|word| places.add_variable(word));
    // PowerShell's `$env:NAME = value` leaves its value as the next stage.
    for command in
        read::shell::parse(if is_powershell { line } else { "" }, read::shell::Dialect::PowerShell)
            .pipelines
    {
        if let Some([name, equals, value]) = command.first().map(|first| &first.words[..])
            && equals == "="
        {
            places.add_variable(&format!("{name}={value}"));
        }
    }
    // Substitutions stand in their outer word too, so the inner lines can add up to more than this.
    let mut budget = if depth < MAX_QUOTING_DEPTH { text.len() } else { 0 };
    for stage in &script.stages {
        let feeder = script.stages.get(stage.upstream.clone()).and_then(<[_]>::last);
        let input = stage.input.clone().or_else(|| printed_in_prose(&feeder?.words));
        places.add(&stage.words, input.as_deref());
        for inner in wrapped_lines(&stage.words) {
            let Some(rest) = budget.checked_sub(inner.len()) else { continue };
            budget = rest;
            for secret in in_shell_line(inner, depth + 1) {
                let before = inner[..secret.range.start].rsplit(' ').next();
                places.locate(before.unwrap_or_default(), secret);
            }
        }
    }
    let mut found = places.found;
    places.text.to_written(found.iter_mut().map(|secret| &mut secret.range));
    found.retain_mut(|secret| end_at_escaped_line_end(secret, text));
    let first_bracket = text.find(['{', '[']).unwrap_or(text.len());
    found.iter_mut().for_each(|secret| end_before_brackets(secret, text, first_bracket));
    found
}

/// The one word that is printed in "please run echo … |", where other words hide the program.
fn printed_in_prose(words: &[String]) -> Option<String> {
    let [_, .., program, word] = words else { return None };
    (Program::named(program)?.operands == Some(Operands::Printed)).then(|| word.clone())
}

/// A shell takes the `}` of `{cmd: mysql -p…}` for a part of the last word.
fn end_before_brackets(secret: &mut Secret, text: &str, first_bracket: usize) {
    let written = &text[secret.range.clone()];
    let plain = secret.plain.trim_end_matches(['}', ']', ',']);
    let kept = written.trim_end_matches(['}', ']', ',', '"', '\\']);
    let closes = secret.plain[plain.len()..].contains(['}', ']'])
        && !plain.contains(['{', '['])
        && (first_bracket < secret.range.start || written[kept.len()..].contains('"'));
    let is_quoted = text[secret.range.end..].trim_start_matches('\\').starts_with(['\'', '"']);
    if closes && !is_quoted && !plain.is_empty() && !kept.is_empty() {
        secret.range.end = secret.range.start + kept.len();
        secret.plain.truncate(plain.len());
    }
}

/// The lines given to a shell that an unknown wrapper starts, as in `docker exec db sh -c …`.
fn wrapped_lines(words: &[String]) -> impl Iterator<Item = &String> {
    let language = |word: &String| Program::named(&shell::program_name(word)).map(|it| it.language);
    let is_unknown = words.first().is_some_and(|first| language(first).is_none());
    let runs_line = move |it: &&[String]| {
        is_unknown
            && it[1].starts_with('-')
            && it[1].ends_with('c')
            && language(&it[0]) == Some(Some(Language::Posix))
    };
    words.windows(3).filter(runs_line).map(|it| &it[2])
}

/// In a piece of a JSON string, a shell takes `\n` for an `n`, and joins two lines into one word.
/// Says whether anything is left of the secret.
fn end_at_escaped_line_end(secret: &mut Secret, text: &str) -> bool {
    let written = &text[secret.range.clone()];
    let end = ["\\n", "\\r", "\\t"].iter().filter_map(|escape| written.find(escape)).min();
    let Some(first) = end.map(|end| written[..end].trim_end_matches('\\')) else { return true };
    // Within single quotes a backslash is a part of the password.
    let is_quoted = text[secret.range.end..].starts_with('\'');
    if is_quoted || !secret.plain.starts_with(first) {
        return true;
    }
    secret.plain.truncate(first.len());
    secret.range.end = secret.range.start + first.len();
    !first.is_empty()
}

/// Finds where parsed values are written. The parser gives words without their places.
struct Places<'a> {
    line: &'a str,
    text: Unescaped<'a>,
    /// With their ranges in the unescaped text.
    found: Vec<Secret>,
    /// One search finds every place of a value, so a repeat is not sought again.
    sought: HashSet<(Vec<u8>, Vec<u8>, bool)>,
}

impl Places<'_> {
    fn add(&mut self, words: &[String], input: Option<&str>) {
        for Argument { word, secret } in arguments::find(words, input, self.line) {
            let before = match word {
                Some(word) if secret.range.start > 0 => words[word][..secret.range.start].into(),
                Some(word) if word > 0 => format!("{} ", words[word - 1]),
                _ => String::new(),
            };
            self.locate(&before, secret);
        }
    }

    fn add_variable(&mut self, assignment: &str) {
        let name = assignment.split('=').next().unwrap_or_default();
        if arguments::is_variable(name.trim_start_matches("$env:")) {
            self.add(&["env".to_owned(), assignment.to_owned()], None);
        }
    }

    /// Prefers the places after `before`, so that `-u root -p root` keeps its user.
    fn locate(&mut self, before: &str, secret: Secret) {
        let [before, value] =
            [before, &secret.plain].map(|it| Unescaped::new(it, Escapes::Any).bytes);
        if value.is_empty()
            || !self.sought.insert((before.clone(), value.clone(), secret.is_reported))
        {
            return;
        }
        for before in [&before[..], &[]] {
            let (needle, known) = ([before, &value].concat(), self.found.len());
            self.found.extend(memmem::find_iter(&self.text.bytes, &needle).map(|at| Secret {
                range: at + before.len()..at + needle.len(),
                ..secret.clone()
            }));
            if self.found.len() > known {
                break;
            }
        }
    }
}

fn moved(secrets: Vec<Secret>, by: usize) -> impl Iterator<Item = Secret> {
    secrets
        .into_iter()
        .map(move |it| Secret { range: it.range.start + by..it.range.end + by, ..it })
}
