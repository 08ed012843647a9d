//! The paths that words stand for. They are of the evidence's OS, not ours.

use std::sync::Arc;

use foldhash::HashMap;

use super::arguments::Word;
use crate::read::shell::Dialect;

/// No file's name is longer.
pub const MAX_PATH: usize = 4096;
/// How many of a line's variables are followed.
const MAX_VARIABLES: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    /// As [`resolve`] gives it.
    pub text: String,
    pub naming: Naming,
}

impl Path {
    /// Whether it leads through a folder that quotes have named `~`, `$HOME` or the like.
    pub fn has_quoted_home(&self) -> bool {
        let is_home = |part: &str| part == "~" || is_home(part);
        self.naming != Naming::Unknown
            && self.text.contains(['~', '$'])
            && self.text.split('/').skip(1).any(is_home)
    }
}

/// How well a [`Path`] says which file is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Naming {
    Exact,
    /// The target of a copy or a move, which can be the new file or the folder that gets it.
    FileOrFolder,
    /// It has wildcards.
    Pattern,
    /// It, or the directory that it is in, depends on a variable or on a command's output.
    Unknown,
}

/// What the meaning of a path depends on, at one point of a line.
#[derive(Clone, Default)]
pub struct Environment {
    /// Empty if the evidence does not record it.
    pub directory: Arc<str>,
    /// `directory` is only our best guess.
    pub is_directory_unknown: bool,
    /// `~` is another account's.
    is_other_user: bool,
    /// The same will hold in a shell that starts from here, as it does behind `sudo`.
    pub will_be_other_user: bool,
    /// An outer shell or a script has put unknown text into the line, even inside its quotes.
    pub is_expanded_outside: bool,
    pub dialect: Dialect,
    /// Those that the line itself has set to a literal.
    variables: Arc<HashMap<String, String>>,
}

impl Environment {
    pub fn new(directory: &str, is_expanded_outside: bool) -> Self {
        let directory = resolve(directory, "");
        // A script's unknown parts stand as `${…}`.
        let is_directory_unknown = directory.contains("${");
        Self {
            directory: directory.into(),
            is_directory_unknown,
            is_expanded_outside,
            ..Self::default()
        }
    }

    /// For paths that no shell reads.
    pub fn of_tool(directory: &str, is_expanded_outside: bool) -> Self {
        let mut environment = Self::new(directory, is_expanded_outside);
        environment.take_literally();
        environment
    }

    /// Makes a backslash a separator only on Windows.
    pub fn take_literally(&mut self) {
        let is_windows = has_drive(&self.directory) || self.directory.starts_with("//");
        self.dialect = if is_windows { Dialect::Cmd } else { Dialect::Posix };
    }

    /// Becomes that of a new shell.
    pub fn enter_process(&mut self, is_other_user: bool) {
        self.is_other_user |= is_other_user || self.will_be_other_user;
        self.forget_variables();
    }

    pub fn path(&self, word: Word) -> Path {
        let Word { text, mut expansions } = word;
        let is_posix = self.dialect == Dialect::Posix;
        expansions.variables |= self.is_expanded_outside && text.contains('$');
        expansions.other |= self.is_expanded_outside && text.contains('`');
        // PowerShell's cmdlets expand these themselves, quoted or not.
        expansions.home |= self.dialect == Dialect::PowerShell && text.starts_with('~');
        expansions.pattern |= !is_posix && text.contains(['*', '?']);
        let substituted = if expansions.variables { self.substitute(text) } else { None };
        let has_unknown_variable = expansions.variables && substituted.is_none();
        // `find` and `xargs` fill in `{}`, and `resolve` takes a backslash for a separator.
        let is_misread = text.contains("{}") || is_posix && text.contains('\\') && !has_drive(text);
        let is_known = !(expansions.other || has_unknown_variable || is_misread);
        let text = substituted.as_deref().unwrap_or(text);
        let is_quoted_sign = is_known
            && !expansions.home
            && !expansions.variables
            && text.starts_with(['~', '$', '%', '`']);
        let text = if is_quoted_sign { &format!("./{text}") } else { text };
        let is_known = is_known
            && !(self.is_directory_unknown && is_relative(text))
            && !(self.is_other_user && text.starts_with('~'));
        let naming = match (is_known, expansions.pattern) {
            (false, _) => Naming::Unknown,
            (true, true) => Naming::Pattern,
            (true, false) => Naming::Exact,
        };
        Path { text: resolve(text, &self.directory), naming }
    }

    pub fn knows_directory(&self) -> bool {
        !self.is_directory_unknown && !is_relative(&self.directory)
    }

    pub fn enter(&mut self, word: Word) {
        let Path { text, naming } = self.path(word);
        let length = text.floor_char_boundary(MAX_PATH / 4);
        self.is_directory_unknown =
            naming != Naming::Exact || word.text == "-" || length < text.len();
        self.directory = text[..length].into();
    }

    /// Takes `name=value`. `is_certain` if the assignment is sure to have been made.
    pub fn assign(&mut self, assignment: Word, is_certain: bool) {
        let Some((name, value)) = assignment.text.split_once('=') else { return };
        let expansions = assignment.expansions;
        let value =
            if expansions.variables { self.substitute(value) } else { Some(value.to_owned()) };
        // An unquoted variable is split at spaces, and its wildcards are expanded.
        let is_plain = |value: &String| {
            (1..MAX_PATH).contains(&value.len())
                && !value.contains([' ', '\t', '\n', '*', '?', '[', '$', '`'])
        };
        let is_known = is_certain && !expansions.other && self.variables.len() < MAX_VARIABLES;
        self.is_other_user |= name == "HOME";
        match value.filter(|value| is_known && is_plain(value)) {
            Some(value) => _ = Arc::make_mut(&mut self.variables).insert(name.to_owned(), value),
            None => self.forget(name),
        }
    }

    pub fn forget(&mut self, variable: &str) {
        if self.variables.contains_key(variable) {
            Arc::make_mut(&mut self.variables).remove(variable);
        }
    }

    pub fn forget_variables(&mut self) {
        self.variables = Arc::default();
    }

    /// `text` with each variable's value, if all are known.
    pub fn substitute(&self, text: &str) -> Option<String> {
        let (first, rest) = text.split_at(text.find(['/', '\\']).unwrap_or(text.len()));
        let sign = if self.dialect == Dialect::Cmd { '%' } else { '$' };
        let start = match first {
            _ if is_home(first) => Some("~"),
            "$PWD" | "${PWD}" if self.knows_directory() => Some(&*self.directory),
            _ => None,
        };
        let mut parts = if start.is_some() { rest } else { text }.split(sign);
        let mut whole = format!("{}{}", start.unwrap_or_default(), parts.next()?);
        for part in parts {
            let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
            let (name, after) = match part.strip_prefix('{') {
                Some(braced) => braced.split_once('}')?,
                None => part.split_at(part.find(|it| !is_in_name(it)).unwrap_or(part.len())),
            };
            whole.extend([self.variables.get(name).filter(|_| whole.len() < MAX_PATH)?, after]);
        }
        Some(whole)
    }
}

fn is_home(variable: &str) -> bool {
    const HOMES: [&str; 4] = ["$HOME", "${HOME}", "$env:USERPROFILE", "%USERPROFILE%"];
    HOMES.iter().any(|home| home.eq_ignore_ascii_case(variable))
}

pub fn is_relative(path: &str) -> bool {
    !(path.starts_with(['/', '\\', '~', '$', '%', '`']) || has_drive(path))
}

/// `path` with `/` between its parts and `~` for the home, from `directory` if it is relative.
pub fn resolve(path: &str, directory: &str) -> String {
    // Nearly every call has only such paths.
    match (is_normal(path), path.starts_with('/')) {
        (true, true) => return path.to_owned(),
        (true, false)
            if is_relative(path) && directory.starts_with('/') && is_normal(directory) =>
        {
            return [directory, "/", path].concat();
        }
        _ => {}
    }
    let (first, rest) = path.split_at(path.find(['/', '\\']).unwrap_or(path.len()));
    let directory = if is_relative(path) { directory } else { "" };
    let whole = if directory.is_empty() { path } else { directory };
    let root = match whole.as_bytes() {
        // A share of Windows, unless it is the `\\?\` before a drive.
        [b'\\', b'\\', b'?', ..] => return resolve(whole.get(4..).unwrap_or_default(), ""),
        [b'\\', b'\\', ..] => "//",
        [b'/', b'/', ..] if !directory.is_empty() => "//",
        [b'/' | b'\\', ..] => "/",
        _ => "",
    };
    let first = if is_home(first) { "~" } else { first };
    let all = directory.split(['/', '\\']).chain([first]).chain(rest.split(['/', '\\']));
    let mut parts: Vec<&str> = Vec::new();
    for part in all.filter(|part| !matches!(*part, "" | ".")) {
        match (part, parts.last()) {
            ("..", Some(&last)) if has_drive(last) && parts.len() == 1 => {}
            ("..", Some(&last)) if !matches!(last, ".." | "~") => _ = parts.pop(),
            ("..", None) if !root.is_empty() => {}
            _ => parts.push(part),
        }
    }
    format!("{root}{}", parts.join("/"))
}

/// Whether it has only `/` between its parts, and no part is empty or starts with a dot.
fn is_normal(path: &str) -> bool {
    let mut last = 0;
    let fits = |byte| {
        !matches!(
            (std::mem::replace(&mut last, byte), byte),
            (_, b'\\') | (b'/', b'/') | (b'/' | 0, b'.')
        )
    };
    path.bytes().all(fits) && !path.is_empty() && !path.ends_with('/')
}

/// The part of `path` below `folder`, which is empty for the folder itself. `None` if it lies outside.
pub fn below(path: &str, folder: &str) -> Option<String> {
    let (path, folder) = (resolve(path, ""), resolve(folder, ""));
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    if rest.is_empty() { Some(String::new()) } else { rest.strip_prefix('/').map(str::to_owned) }
}

/// Whether `path` is `folder` or lies in it. Windows ignores letter case.
pub fn is_within(path: &str, folder: &str) -> bool {
    match has_drive(folder) {
        true => below(&path.to_lowercase(), &folder.to_lowercase()).is_some(),
        false => below(path, folder).is_some(),
    }
}

pub fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':'] | [_, b':', b'/' | b'\\', ..])
}

/// The last part of a path.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).find(|name| !name.is_empty()).unwrap_or_default()
}
