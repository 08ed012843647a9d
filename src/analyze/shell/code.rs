//! Finds the commands that Python or JavaScript runs, and the files that it opens, where they are
//! written out as literals.

use foldhash::HashMap;

use super::arguments::Word;
use super::requests::{Request, Requests};
use crate::catalog::programs::{Function, PROGRAMS};
use crate::read::shell::{Expansions, MAX_WORDS};

/// What stands before a call on its line, if the call may be skipped or repeated.
const CONDITIONS: [&str; 11] =
    ["if ", "if(", "for ", "for(", "while", "def ", "lambda", "function", "=>", "&&", "||"];
/// How far back they are looked for. A longer line is taken to have one.
const MAX_LINE: usize = 400;

/// A string in the source.
#[derive(Clone, Debug, Default)]
pub struct Literal {
    pub text: String,
    /// It is the whole argument, and nothing is filled into it.
    pub is_exact: bool,
    pub expands_home: bool,
}

#[derive(Debug)]
pub enum Use {
    Line(Literal),
    Words(Vec<Literal>),
    /// The second path is that of a copy or a move.
    File(Function, Literal, Option<Literal>),
    Request(Request),
}

impl Literal {
    pub fn expansions(&self) -> Expansions {
        let other = !self.is_exact || self.text.starts_with('~') && !self.expands_home;
        Expansions { home: self.expands_home, other, ..Expansions::default() }
    }

    pub fn word(&self) -> Word<'_> {
        Word { text: &self.text, expansions: self.expansions() }
    }
}

/// Each with whether it is conditional.
pub fn uses(code: &str) -> Vec<(Use, bool)> {
    let (mut uses, mut rest, mut line) = (Vec::new(), code, code);
    let mut requests = Requests::new(code);
    let mut paths = PathVariables::default();
    while let Some(first) = rest.chars().next().filter(|_| uses.len() <= 2 * MAX_WORDS) {
        let before = &line[..line.len() - rest.len()];
        if first == '#' || rest.starts_with("//") || first == '!' && before.is_empty() {
            let (text, after) = rest.split_at(rest.find('\n').unwrap_or(rest.len()));
            // IPython gives a line that starts with `!` to the shell.
            let shell = text.strip_prefix('!').map(|text| Literal {
                text: text.to_owned(),
                is_exact: !text.contains('{'),
                expands_home: false,
            });
            uses.extend(shell.map(|line| (Use::Line(line), false)));
            rest = after;
        } else if let Some(magic) = rest.strip_prefix("%pip ").filter(|_| before.is_empty()) {
            let (text, after) = magic.split_at(magic.find('\n').unwrap_or(magic.len()));
            let line = Literal { text: format!("pip {text}"), is_exact: true, expands_home: false };
            uses.push((Use::Line(line), false));
            rest = after;
        } else if is_name(first) {
            let (name, after) = rest.split_at(rest.find(|c| !is_name(c)).unwrap_or(rest.len()));
            let is_method = before.ends_with(')');
            rest = after;
            let found =
                after.strip_prefix('(').and_then(|arguments| call(name, is_method, arguments));
            let found = found.or_else(|| paths.at(before, name, after));
            let found = found.or_else(|| requests.at(name, after).map(Use::Request));
            uses.extend(found.map(|found| (found, is_conditional(before))));
        } else if string(&mut rest).is_none() {
            rest = &rest[first.len_utf8()..];
        }
        if first == '\n' {
            line = rest;
        }
    }
    uses
}

/// The variables that are set to a path outside any block, as in `p = Path("a.txt")`.
#[derive(Default)]
struct PathVariables<'a>(HashMap<&'a str, Literal>);

impl<'a> PathVariables<'a> {
    /// The use of such a variable that `name` starts. `before` is the start of its line.
    fn at(&mut self, before: &str, name: &'a str, after: &str) -> Option<Use> {
        let value = after
            .trim_start_matches([' ', '+', '/'])
            .strip_prefix('=')
            .filter(|it| !it.starts_with('='));
        let is_in_loop_head = before.len() < MAX_LINE
            && before.trim_start().starts_with("for ")
            && !before.contains(" in ");
        let is_bound = is_in_loop_head
            || before.ends_with("as ")
            || before.is_empty() && after.starts_with([',', ':']);
        if value.is_some() || is_bound {
            self.0.remove(name);
            let value = value.filter(|_| before.is_empty() && after.trim_start().starts_with('='));
            self.0.extend(value.and_then(whole_path).map(|path| (name, path)));
            return None;
        }
        // Inside a function, the name can be a parameter's.
        let mut rest =
            after.strip_prefix('(').filter(|_| !self.0.is_empty() && !is_conditional(before))?;
        let does =
            function(name).filter(|&does| does != Function::Runs && does < Function::Names)?;
        let path =
            name.rsplit_once('.').and_then(|(owner, _)| self.0.get(owner)).or_else(|| {
                let variable;
                (variable, rest) = rest.split_at(rest.find(|it| !is_name(it))?);
                self.0.get(variable).filter(|_| ends_argument(rest) && !takes_no_path(name))
            })?;
        file_use(does, path.clone(), rest)
    }
}

/// The path that is all of the expression which `rest` starts with.
fn whole_path(mut rest: &str) -> Option<Literal> {
    rest = rest.trim_start();
    let mut inside = rest;
    let path = match next_function(&mut inside) {
        Some(Function::Names) => {
            let path = path_argument(&mut inside).filter(|path| path.is_exact)?;
            rest = inside.strip_prefix(')')?;
            path
        }
        _ => Literal { text: string(&mut rest)?, is_exact: true, expands_home: false },
    };
    let rest = rest.trim_start_matches(' ');
    (rest.is_empty() || rest.starts_with(['\n', '\r', ';', '#'])).then_some(path)
}

/// The argument of `Path(…).write_text` is the text.
fn takes_no_path(name: &str) -> bool {
    name.ends_with("write_text") || name.ends_with("write_bytes")
}

fn is_conditional(before: &str) -> bool {
    before.len() > MAX_LINE
        || before.starts_with([' ', '\t'])
        || CONDITIONS.iter().any(|word| before.contains(word))
}

pub fn is_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '.')
}

pub fn function(name: &str) -> Option<Function> {
    let is_it = |known: &String| {
        name.strip_suffix(&**known).is_some_and(|owner| owner.is_empty() || owner.ends_with('.'))
    };
    PROGRAMS.functions.iter().find(|(_, names)| names.iter().any(is_it)).map(|(&does, _)| does)
}

/// The function whose call `rest` starts with. `rest` moves to its arguments.
pub fn next_function(rest: &mut &str) -> Option<Function> {
    let (name, after) = rest.split_at(rest.find(|c| !is_name(c))?);
    let found = function(name)?;
    *rest = after.strip_prefix('(')?;
    Some(found)
}

pub fn call(name: &str, is_method: bool, mut rest: &str) -> Option<Use> {
    let mut does = function(name)?;
    if does == Function::Runs {
        rest = rest.trim_start();
        let Some(mut list) = rest.strip_prefix('[') else {
            return argument(&mut rest).map(Use::Line);
        };
        let mut words: Vec<_> = std::iter::from_fn(|| argument(&mut list)).collect();
        // What follows the literals may be the target.
        if !list.starts_with(']') {
            words.iter_mut().for_each(|word| word.is_exact = false);
        }
        return Some(Use::Words(words));
    }
    // The argument of `Path(…).open` is a mode.
    if does >= Function::Expands || takes_no_path(name) || is_method && does == Function::Opens {
        return None;
    }
    let mut path = path_argument(&mut rest)?;
    if does == Function::Names {
        rest = rest.strip_prefix(')')?;
        does = next_function(&mut rest)?;
        if does == Function::Expands {
            path.expands_home = true;
            rest = rest.strip_prefix(')')?;
            does = next_function(&mut rest)?;
        }
    }
    let found = file_use(does, path, rest)?;
    // As in `archive.open("member", "w")`.
    let owner = name
        .strip_suffix(".open")
        .filter(|it| !PROGRAMS.file_modules.iter().any(|known| known == it));
    (owner.is_none() || matches!(found, Use::File(Function::Reads, ..))).then_some(found)
}

/// `rest` is the arguments after the path.
fn file_use(mut does: Function, path: Literal, mut rest: &str) -> Option<Use> {
    let second = path_argument(&mut rest);
    if does == Function::Opens {
        let named = rest.strip_prefix("mode=").and_then(|mut mode| argument(&mut mode));
        does = match second.or(named).unwrap_or_default().text {
            mode if mode.starts_with('a') => Function::Appends,
            mode if mode.starts_with(['w', 'x']) || mode.contains('+') => Function::Writes,
            _ => Function::Reads,
        };
        // As `webbrowser.open` has.
        return (!path.text.contains("://")).then_some(Use::File(does, path, None));
    }
    Some(Use::File(does, path, second))
}

/// A string, perhaps inside `expanduser(…)`.
pub fn path_argument(rest: &mut &str) -> Option<Literal> {
    *rest = rest.trim_start_matches(|c: char| c == ',' || c.is_whitespace());
    let mut inside = *rest;
    if next_function(&mut inside) != Some(Function::Expands) {
        return argument(rest);
    }
    let path = argument(&mut inside)?;
    *rest = inside.strip_prefix(')').unwrap_or(inside);
    Some(Literal { expands_home: true, is_exact: path.is_exact && ends_argument(rest), ..path })
}

/// The next argument, if it starts with a string.
pub fn argument(rest: &mut &str) -> Option<Literal> {
    *rest = rest.trim_start_matches(|c: char| c == ',' || c.is_whitespace());
    let is_template = rest.starts_with(['f', '`']);
    let mut after = rest.strip_prefix(['f', 'r', 'b']).unwrap_or(rest);
    let text = string(&mut after)?;
    *rest = after.trim_start();
    let is_exact = ends_argument(rest) && !(is_template && text.contains('{'));
    Some(Literal { text, is_exact, expands_home: false })
}

fn ends_argument(rest: &str) -> bool {
    rest.trim_start().starts_with([',', ')', ']'])
}

pub fn string(rest: &mut &str) -> Option<String> {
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
