//! Finds the commands that Python or JavaScript runs, and the files that it opens, where they are
//! written out as literals.

use crate::catalog::programs::PROGRAMS;

#[derive(Debug, PartialEq)]
pub enum Effect {
    Line(String),
    Words(Vec<String>),
    Open { path: String, writes: bool },
}

pub fn effects(code: &str) -> Vec<Effect> {
    let (mut effects, mut rest, mut starts_line) = (Vec::new(), code, true);
    while let Some(first) = rest.chars().next() {
        if first == '#' || rest.starts_with("//") || first == '!' && starts_line {
            let (line, after) = rest.split_at(rest.find('\n').unwrap_or(rest.len()));
            // IPython gives a line that starts with `!` to the shell.
            effects.extend(line.strip_prefix('!').map(|line| Effect::Line(line.to_owned())));
            rest = after;
        } else if is_name(first) {
            let (name, after) = rest.split_at(rest.find(|c| !is_name(c)).unwrap_or(rest.len()));
            rest = after;
            effects.extend(after.strip_prefix('(').and_then(|arguments| call(name, arguments)));
        } else if string(&mut rest).is_none() {
            rest = &rest[first.len_utf8()..];
        }
        starts_line = first == '\n';
    }
    effects
}

fn is_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '.')
}

fn call(name: &str, mut rest: &str) -> Option<Effect> {
    let is_it = |known: &String| {
        name.strip_suffix(&**known).is_some_and(|owner| owner.is_empty() || owner.ends_with('.'))
    };
    if PROGRAMS.openers.iter().any(is_it) {
        rest = rest.strip_prefix("os.path.expanduser(").unwrap_or(rest);
        let path = argument(&mut rest)?;
        rest = rest.strip_prefix(')').filter(|after| after.starts_with(',')).unwrap_or(rest);
        let mode = argument(&mut rest).unwrap_or_default();
        return Some(Effect::Open { path, writes: mode.starts_with(['w', 'a', 'x']) });
    }
    PROGRAMS.spawners.iter().any(is_it).then_some(())?;
    rest = rest.trim_start();
    match rest.strip_prefix('[') {
        Some(mut list) => Some(Effect::Words(std::iter::from_fn(|| argument(&mut list)).collect())),
        None => argument(&mut rest).map(Effect::Line),
    }
}

/// The next argument, if it is a string.
fn argument(rest: &mut &str) -> Option<String> {
    *rest = rest.trim_start_matches(|c: char| c == ',' || c.is_whitespace());
    *rest = rest.strip_prefix(['f', 'r', 'b']).unwrap_or(rest);
    string(rest)
}

fn string(rest: &mut &str) -> Option<String> {
    let quotes = ["\"\"\"", "'''", "\"", "'", "`"];
    let quote = quotes.into_iter().find(|quote| rest.starts_with(quote))?;
    let mut characters = rest[quote.len()..].chars();
    let mut text = String::new();
    while !characters.as_str().starts_with(quote) {
        match characters.next() {
            Some('\\') => match characters.next() {
                Some('n') => text.push('\n'),
                Some(same @ ('\\' | '"' | '\'' | '`')) => text.push(same),
                other => text.extend(['\\'].into_iter().chain(other)),
            },
            // The quote was no string's, but perhaps a regular expression's.
            Some('\n') if matches!(quote, "\"" | "'") => break,
            Some(character) => text.push(character),
            None => break,
        }
    }
    *rest = characters.as_str().strip_prefix(quote).unwrap_or(characters.as_str());
    Some(text)
}
