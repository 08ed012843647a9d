//! Reads a POSIX, PowerShell or cmd line as far as its commands, words and redirections.
//!
//! It accepts anything: a line that a shell would refuse gives whatever commands can be made out.

#[cfg(test)]
mod tests;
mod words;

use std::mem;
use std::ops::Range;

pub use words::Expansions;

/// Brackets nested deeper than this are read as plain text.
const MAX_DEPTH: usize = 24;
/// No more of a line's words, redirections and groups are read.
pub const MAX_WORDS: usize = 20_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    #[default]
    Posix,
    PowerShell,
    Cmd,
}

pub type Pipeline = Vec<Command>;

#[derive(Debug, Default)]
pub struct Command {
    /// Without their quotes. A substitution stands as it was typed.
    pub words: Vec<String>,
    /// One for each word.
    pub expansions: Vec<Expansions>,
    pub redirects: Vec<Redirect>,
    /// A here-document or here-string, as it was typed.
    pub input: Option<String>,
    /// The bytes that the program gets of `input`, if nothing in it is expanded.
    pub exact_input: Option<String>,
    /// What its substitutions, groups and script blocks run.
    pub nested: Vec<Pipeline>,
    /// Some of `nested` is a PowerShell script block, which may never run.
    pub has_block: bool,
    /// It begins the definition of a function.
    pub defines_function: bool,
    /// Its first word is a string of PowerShell, which names no program.
    pub starts_with_text: bool,
    pub ending: Ending,
}

/// The operator after a command.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    /// `;`, a line end or nothing.
    #[default]
    Sequence,
    Pipe,
    And,
    Or,
    Background,
}

#[derive(Debug)]
pub struct Redirect {
    /// Such as `2>>`.
    pub operator: String,
    pub target: String,
    pub expansions: Expansions,
}

pub struct Parsed {
    pub pipelines: Vec<Pipeline>,
    /// Where the line has comments, here-documents and quoted prose.
    pub prose: Vec<Range<usize>>,
    /// It has a comment, an expansion, a group or a lone `&`.
    pub has_other_syntax: bool,
    /// It ends inside a quote or after an escape character.
    pub is_unfinished: bool,
    /// It is past [`MAX_DEPTH`] or [`MAX_WORDS`].
    pub is_over_limit: bool,
}

pub fn parse(line: &str, dialect: Dialect) -> Parsed {
    let mut reader = Reader::new(line, dialect, 0);
    let pipelines = reader.list(None);
    let Reader { prose, has_other_syntax, is_unfinished, is_over_limit, .. } = reader;
    Parsed { pipelines, prose, has_other_syntax, is_unfinished, is_over_limit }
}

/// The words of an argument vector that was quoted for a POSIX shell. Only quotes, backslashes,
/// white space and comments are special. `None` if it ends inside a quote or after a backslash.
pub fn split(line: &str) -> Option<Vec<String>> {
    let mut reader = Reader { only_words: true, ..Reader::new(line, Dialect::Posix, 0) };
    let mut words = Vec::new();
    loop {
        match reader.rest() {
            [] => return (!reader.is_unfinished).then_some(words),
            [b' ' | b'\t' | b'\n', ..] => reader.at += 1,
            [b'#', ..] => _ = reader.through("\n"),
            _ => words.push(reader.word(&mut Command::default(), None)),
        }
    }
}

/// An argument vector, quoted for a POSIX shell.
pub fn join(words: &[impl AsRef<str>]) -> String {
    let plain = |character: char| character.is_alphanumeric() || "%+,-./:=@_".contains(character);
    let quote = |word: &str| match !word.is_empty() && word.chars().all(plain) {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    };
    words.iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}

struct Reader<'a> {
    line: &'a str,
    at: usize,
    dialect: Dialect,
    /// Operators and substitutions are ordinary characters, as [`split`] needs.
    only_words: bool,
    is_unfinished: bool,
    is_over_limit: bool,
    depth: usize,
    words: usize,
    /// Where the here-documents of the current line end.
    resume: Option<usize>,
    /// A here-document had no line that is exactly its delimiter.
    lacks_delimiter: bool,
    prose: Vec<Range<usize>>,
    has_other_syntax: bool,
    /// Of the word that was read last.
    expansions: Expansions,
}

impl<'a> Reader<'a> {
    fn new(line: &'a str, dialect: Dialect, depth: usize) -> Self {
        Self {
            line,
            at: 0,
            dialect,
            only_words: false,
            is_unfinished: false,
            is_over_limit: false,
            depth,
            words: 0,
            resume: None,
            lacks_delimiter: false,
            prose: Vec::new(),
            has_other_syntax: false,
            expansions: Expansions::default(),
        }
    }

    fn rest(&self) -> &'a [u8] {
        &self.line.as_bytes()[self.at..]
    }

    fn next_char(&mut self) -> Option<char> {
        self.line[self.at..].chars().next().inspect(|next| self.at += next.len_utf8())
    }

    /// Moves past the next `end`, or to the end of the line, and gives what came before it.
    fn through(&mut self, end: &str) -> &'a str {
        let rest = &self.line[self.at..];
        let passed = rest.find(end).map_or(rest, |found| &rest[..found]);
        self.at = self.line.len().min(self.at + passed.len() + end.len());
        passed
    }

    fn escape(&self) -> u8 {
        match self.dialect {
            Dialect::Posix => b'\\',
            Dialect::PowerShell => b'`',
            Dialect::Cmd => b'^',
        }
    }

    fn list(&mut self, closer: Option<u8>) -> Vec<Pipeline> {
        let (mut list, mut pipeline, mut command) = (Vec::new(), Vec::new(), Command::default());
        loop {
            let start = self.at;
            let (width, ending) = match *self.rest() {
                [] => break,
                [byte, ..] if Some(byte) == closer => {
                    self.at += 1;
                    break;
                }
                [b'|', b'|', ..] => (2, Ending::Or),
                [b'&', b'&', ..] => (2, Ending::And),
                [b'|', b'&', ..] => (2, Ending::Pipe),
                [b'|', ..] => (1, Ending::Pipe),
                // A pipeline goes on after a line that ends in `|`.
                [b'\n', ..] if command.is_empty() => (1, Ending::Pipe),
                [b'\n', ..] => (1, Ending::Sequence),
                [b';', ..] if self.dialect != Dialect::Cmd => (1, Ending::Sequence),
                [b'&', ..] if self.dialect == Dialect::Cmd => (1, Ending::Sequence),
                [b'&', ..] if !self.rest().starts_with(b"&>") => (1, Ending::Background),
                [b')', ..] => {
                    // What came before it was a pattern of `case`.
                    let opens_case = command.words.iter().any(|word| word == "case");
                    (pipeline, command) = Default::default();
                    if opens_case {
                        command.push("case".to_owned(), Expansions::default());
                    }
                    (1, Ending::Sequence)
                }
                [b' ' | b'\t' | b'\r', ..] => {
                    self.at += 1;
                    continue;
                }
                _ if self.words == MAX_WORDS => {
                    self.is_over_limit = true;
                    self.at = self.line.len();
                    break;
                }
                _ => {
                    self.words += 1;
                    self.part(&mut command, closer);
                    continue;
                }
            };
            self.has_other_syntax |= matches!(&self.line[start..start + width], "&" | "|&" | ")");
            self.at += width;
            if self.line.as_bytes()[start] == b'\n' {
                self.at = self.resume.take().map_or(self.at, |resume| resume.max(self.at));
            }
            command.ending = ending;
            pipeline.extend(Some(mem::take(&mut command)).filter(|command| !command.is_empty()));
            if ending != Ending::Pipe && !pipeline.is_empty() {
                list.push(mem::take(&mut pipeline));
            }
        }
        pipeline.extend(Some(command).filter(|command| !command.is_empty()));
        list.extend(Some(pipeline).filter(|pipeline| !pipeline.is_empty()));
        list
    }

    /// Reads a comment, a redirection or a word.
    fn part(&mut self, command: &mut Command, closer: Option<u8>) {
        let start = self.at;
        let is_posix = self.dialect == Dialect::Posix;
        self.has_other_syntax |= matches!(self.rest(), [b'#' | b'(', ..] | [b'<' | b'>', b'(', ..]);
        match *self.rest() {
            [first, b'\n', ..] | [first, b'\r', b'\n', ..] if first == self.escape() => {
                self.through("\n");
            }
            [b'#', ..] if self.dialect != Dialect::Cmd => {
                self.at += memchr::memchr(b'\n', self.rest()).unwrap_or(self.rest().len());
                self.prose.push(start..self.at);
            }
            [b'<', b'#', ..] if self.dialect == Dialect::PowerShell => {
                self.through("#>");
                self.prose.push(start..self.at);
            }
            [b'(', b'(', ..] if is_posix && self.is_arithmetic() => _ = self.through("))"),
            [b'(', b')', ..] if is_posix => {
                self.at += 2;
                command.defines_function = true;
                command.words.clear();
                command.expansions.clear();
            }
            [b'(', ..] if self.dialect != Dialect::PowerShell => {
                self.bracket(1, b')', &mut String::new(), command);
            }
            [b'<' | b'>', b'(', ..] => {
                let mut word = String::new();
                self.bracket(2, b')', &mut word, command);
                command.push(word, self.expansions);
            }
            [b'<' | b'>', ..] | [b'0'..=b'9' | b'&' | b'*', b'<' | b'>', ..] => {
                self.redirect(command, closer);
            }
            _ => {
                // After `&`, a string does name a program.
                let is_text = self.dialect == Dialect::PowerShell
                    && command.words.is_empty()
                    && matches!(self.rest(), [b'\'' | b'"', ..] | [b'@', b'\'' | b'"', ..])
                    && !self.line[..start].trim_end().ends_with('&');
                let word = self.word(command, closer);
                command.starts_with_text |= is_text && command.nested.is_empty();
                command.push(word, self.expansions);
            }
        }
    }

    /// Whether the `((` in hand is not two groups, as it is in `((a; b) | c)`.
    fn is_arithmetic(&self) -> bool {
        const LOOKAHEAD: usize = 256;
        let ahead = self.rest().iter().take(LOOKAHEAD).enumerate().skip(2);
        let mut depth = 0usize;
        for (at, byte) in ahead {
            match byte {
                b'(' => depth += 1,
                b')' if depth == 0 => return self.rest().get(at + 1) == Some(&b')'),
                b')' => depth -= 1,
                _ => {}
            }
        }
        false
    }

    fn redirect(&mut self, command: &mut Command, closer: Option<u8>) {
        let start = self.at;
        self.at += 1;
        self.at += self.rest().iter().take(2).take_while(|byte| b"<>&|".contains(byte)).count();
        let operator = &self.line[start..self.at];
        let is_document = operator.trim_start_matches(char::is_numeric) == "<<";
        let strips_tabs = is_document && self.rest().starts_with(b"-");
        self.at += usize::from(strips_tabs);
        self.at += self.rest().iter().take_while(|byte| b" \t".contains(byte)).count();
        let typed = self.at;
        let target = self.word(command, closer);
        let (expansions, is_first_input) = (self.expansions, command.input.is_none());
        if is_document {
            let expands = self.line[typed..self.at] == target;
            let exact = self.document(&target, expands, strips_tabs, command);
            command.exact_input = exact.filter(|_| operator == "<<" && is_first_input);
        } else if operator == "<<<" {
            let is_exact = expansions.is_literal() && is_first_input;
            command.exact_input = is_exact.then(|| format!("{target}\n"));
            command.input = Some(target);
        } else {
            command.redirects.push(Redirect { operator: operator.to_owned(), target, expansions });
        }
    }

    /// Reads ahead to a here-document, which [`Self::list`] then steps over. Gives its exact text.
    fn document(
        &mut self,
        delimiter: &str,
        expands: bool,
        strips_tabs: bool,
        command: &mut Command,
    ) -> Option<String> {
        let bytes = self.line.as_bytes();
        let mut line_ends =
            memchr::memchr_iter(b'\n', self.rest()).map(|found| self.at + found + 1);
        let next_line = || line_ends.find(|&end| !bytes[..end].ends_with(b"\\\n"));
        let start = self.resume.or_else(next_line).unwrap_or(bytes.len());
        let rest = &self.line[start..];
        let unindented =
            |line| if strips_tabs { str::trim_start_matches(line, '\t') } else { line };
        let length_before = |is_last: &dyn Fn(&'a str) -> bool| -> usize {
            rest.split_inclusive('\n').take_while(|line| !is_last(line)).map(str::len).sum()
        };
        let mut length = rest.len();
        if !self.lacks_delimiter {
            length = length_before(&|line| unindented(line).trim_end_matches('\n') == delimiter);
            self.lacks_delimiter = length == rest.len();
        }
        // A line that is quoted in indented text, or that has CRLF, has no exact delimiter.
        if self.lacks_delimiter {
            length = length_before(&|line| line.trim() == delimiter);
        }
        let body = &rest[..length];
        let end = memchr::memchr(b'\n', &bytes[start + length..]);
        let end = end.map_or(bytes.len(), |found| start + length + found + 1);
        self.resume = Some(end);
        self.prose.push(start..end);
        command.input = Some(body.to_owned());
        let text: String = body.split_inclusive('\n').map(unindented).collect();
        if !expands {
            return (!self.lacks_delimiter).then_some(text);
        }
        let (mut reader, mut expanded) =
            (Reader::new(&text, Dialect::Posix, self.depth + 1), String::new());
        reader.words = self.words;
        reader.expanded(None, &mut expanded, command);
        self.words = reader.words;
        self.is_over_limit |= reader.is_over_limit;
        // Lines that a backslash joins are joined before their tabs go and the delimiter is sought.
        let is_exact = reader.expansions.is_literal() && !body.contains("\\\n");
        (is_exact && !self.lacks_delimiter).then_some(expanded)
    }

    /// Reads the commands between an opening of `width` bytes and `closer`.
    fn bracket(&mut self, width: usize, closer: u8, word: &mut String, command: &mut Command) {
        let start = self.at;
        self.at += width;
        if self.depth < MAX_DEPTH {
            self.depth += 1;
            command.nested.extend(self.list(Some(closer)));
            self.depth -= 1;
        } else {
            self.is_over_limit = true;
        }
        self.expansions.other = true;
        word.push_str(&self.line[start..self.at]);
    }
}

impl Command {
    pub fn push(&mut self, word: String, expansions: Expansions) {
        self.words.push(word);
        self.expansions.push(expansions);
    }

    fn is_empty(&self) -> bool {
        self.words.is_empty()
            && self.redirects.is_empty()
            && self.nested.is_empty()
            && !self.defines_function
    }
}
