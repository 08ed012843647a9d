//! Reads a POSIX or PowerShell command line as far as its commands, words and redirections.
//!
//! It accepts anything: a line that a shell would refuse gives whatever commands can be made out.

use std::mem;
use std::ops::Range;

/// Brackets nested deeper than this are read as plain text.
const MAX_DEPTH: usize = 24;

pub type Pipeline = Vec<Command>;

#[derive(Debug, Default)]
pub struct Command {
    /// Without their quotes. A substitution stands as it was typed.
    pub words: Vec<String>,
    /// Each operator, such as `2>>`, and its target.
    pub redirects: Vec<(String, String)>,
    /// A here-document or here-string.
    pub input: Option<String>,
    /// What its substitutions, groups and script blocks run.
    pub nested: Vec<Pipeline>,
}

pub struct Parsed {
    pub pipelines: Vec<Pipeline>,
    /// Where the line has comments, here-documents and quoted prose.
    pub prose: Vec<Range<usize>>,
    /// It has a comment, an expansion, a group or a lone `&`.
    pub has_other_syntax: bool,
}

pub fn parse(line: &str, powershell: bool) -> Parsed {
    let mut reader = Reader::new(line, powershell, 0);
    let pipelines = reader.list(None);
    Parsed { pipelines, prose: reader.prose, has_other_syntax: reader.has_other_syntax }
}

/// The words of an argument vector that was quoted for a POSIX shell. Only quotes, backslashes,
/// white space and comments are special. `None` if it ends inside a quote or after a backslash.
pub fn split(line: &str) -> Option<Vec<String>> {
    let mut reader = Reader { only_words: true, ..Reader::new(line, false, 0) };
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
    powershell: bool,
    /// Operators and substitutions are ordinary characters, as [`split`] needs.
    only_words: bool,
    /// The line ended inside a quote or after an escape character.
    is_unfinished: bool,
    depth: usize,
    /// Where the here-documents of the current line end.
    resume: Option<usize>,
    prose: Vec<Range<usize>>,
    has_other_syntax: bool,
}

impl<'a> Reader<'a> {
    fn new(line: &'a str, powershell: bool, depth: usize) -> Self {
        Self {
            line,
            at: 0,
            powershell,
            only_words: false,
            is_unfinished: false,
            depth,
            resume: None,
            prose: Vec::new(),
            has_other_syntax: false,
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
        if self.powershell { b'`' } else { b'\\' }
    }

    fn list(&mut self, closer: Option<u8>) -> Vec<Pipeline> {
        let (mut list, mut pipeline, mut command) = (Vec::new(), Vec::new(), Command::default());
        loop {
            let start = self.at;
            let (width, ends_pipeline) = match *self.rest() {
                [] => break,
                [byte, ..] if Some(byte) == closer => {
                    self.at += 1;
                    break;
                }
                [b'|', b'|', ..] | [b'&', b'&', ..] => (2, true),
                [b'|', b'&', ..] => (2, false),
                [b'|', ..] => (1, false),
                // A pipeline goes on after a line that ends in `|`.
                [b'\n', ..] => (1, !command.is_empty()),
                [b';', ..] | [b'&', ..] if !self.rest().starts_with(b"&>") => (1, true),
                [b')', ..] => {
                    // What came before it was a pattern of `case`.
                    (pipeline, command) = Default::default();
                    (1, true)
                }
                _ => {
                    self.part(&mut command, closer);
                    continue;
                }
            };
            self.has_other_syntax |= matches!(&self.line[start..start + width], "&" | "|&" | ")");
            self.at += width;
            if self.line.as_bytes()[start] == b'\n' {
                self.at = self.resume.take().map_or(self.at, |resume| resume.max(self.at));
            }
            pipeline.extend(Some(mem::take(&mut command)).filter(|command| !command.is_empty()));
            if ends_pipeline && !pipeline.is_empty() {
                list.push(mem::take(&mut pipeline));
            }
        }
        pipeline.extend(Some(command).filter(|command| !command.is_empty()));
        list.extend(Some(pipeline).filter(|pipeline| !pipeline.is_empty()));
        list
    }

    /// Reads a space, a comment, a redirection or a word.
    fn part(&mut self, command: &mut Command, closer: Option<u8>) {
        let start = self.at;
        self.has_other_syntax |= matches!(self.rest(), [b'#' | b'(', ..] | [b'<' | b'>', b'(', ..]);
        match *self.rest() {
            [b' ' | b'\t' | b'\r', ..] => self.at += 1,
            [first, b'\n', ..] | [first, b'\r', b'\n', ..] if first == self.escape() => {
                self.through("\n");
            }
            [b'#', ..] => {
                self.at += memchr::memchr(b'\n', self.rest()).unwrap_or(self.rest().len());
                self.prose.push(start..self.at);
            }
            [b'<', b'#', ..] if self.powershell => {
                self.through("#>");
                self.prose.push(start..self.at);
            }
            [b'(', b'(', ..] if !self.powershell => _ = self.through("))"),
            [b'(', b')', ..] if !self.powershell => {
                self.at += 2;
                command.words.clear();
            }
            [b'(', ..] if !self.powershell => self.bracket(1, b')', &mut String::new(), command),
            [b'<' | b'>', b'(', ..] => {
                let mut word = String::new();
                self.bracket(2, b')', &mut word, command);
                command.words.push(word);
            }
            [b'<' | b'>', ..] | [b'0'..=b'9' | b'&' | b'*', b'<' | b'>', ..] => {
                self.redirect(command, closer);
            }
            _ => {
                let word = self.word(command, closer);
                command.words.push(word);
            }
        }
    }

    fn redirect(&mut self, command: &mut Command, closer: Option<u8>) {
        let start = self.at;
        self.at += 1;
        self.at += self.rest().iter().take(2).take_while(|byte| b"<>&|".contains(byte)).count();
        let operator = &self.line[start..self.at];
        let is_document = operator.trim_start_matches(char::is_numeric) == "<<";
        self.at += usize::from(is_document && self.rest().starts_with(b"-"));
        self.at += self.rest().iter().take_while(|byte| b" \t".contains(byte)).count();
        let typed = self.at;
        let target = self.word(command, closer);
        if is_document {
            let expands = self.line[typed..self.at] == target;
            self.document(&target, expands, command);
        } else if operator == "<<<" {
            command.input = Some(target);
        } else {
            command.redirects.push((operator.to_owned(), target));
        }
    }

    /// Reads ahead to a here-document, which [`Self::list`] then steps over.
    fn document(&mut self, delimiter: &str, expands: bool, command: &mut Command) {
        let bytes = self.line.as_bytes();
        let mut line_ends =
            memchr::memchr_iter(b'\n', self.rest()).map(|found| self.at + found + 1);
        let next_line = || line_ends.find(|&end| !bytes[..end].ends_with(b"\\\n"));
        let start = self.resume.or_else(next_line).unwrap_or(bytes.len());
        let lines = self.line[start..].split_inclusive('\n');
        let length: usize = lines.take_while(|line| line.trim() != delimiter).map(str::len).sum();
        let body = &self.line[start..start + length];
        let end = memchr::memchr(b'\n', &bytes[start + length..]);
        let end = end.map_or(bytes.len(), |found| start + length + found + 1);
        self.resume = Some(end);
        self.prose.push(start..end);
        if expands {
            Reader::new(body, false, self.depth + 1).expanded(None, &mut String::new(), command);
        }
        command.input = Some(body.to_owned());
    }

    fn word(&mut self, command: &mut Command, closer: Option<u8>) -> String {
        let mut word = String::new();
        loop {
            let (start, length) = (self.at, word.len());
            match *self.rest() {
                [] | [b' ' | b'\t' | b'\n', ..] => return word,
                [first, ..] if self.only_words && !b"'\"\\".contains(&first) => {
                    word.extend(self.next_char());
                }
                [b'\r' | b';' | b'&' | b'|' | b'<' | b'>' | b')', ..] => return word,
                [byte, ..] if Some(byte) == closer => return word,
                [b'(', ..] if self.powershell => self.bracket(1, b')', &mut word, command),
                [b'{', ..] if self.powershell && !word.ends_with(['$', '@']) => {
                    self.bracket(1, b'}', &mut word, command);
                }
                [b'(', ..] if word.ends_with('=') => _ = self.through(")"),
                [b'(', ..] => return word,
                [b'@', quote @ (b'\'' | b'"'), b'\r' | b'\n', ..] if self.powershell => {
                    self.through("\n");
                    word.push_str(self.through(if quote == b'"' { "\n\"@" } else { "\n'@" }));
                    self.prose.push(start..self.at);
                }
                [first @ (b'\'' | b'"'), ..] | [first @ b'$', b'\'', ..] => {
                    self.has_other_syntax |= first == b'$';
                    let substitutions = command.nested.len();
                    self.quoted(&mut word, command);
                    if word[length..].contains(' ') && command.nested.len() == substitutions {
                        self.prose.push(start + 1..(self.at - 1).max(start + 1));
                    }
                }
                [first, ..] if first == self.escape() => {
                    self.at += 1;
                    self.is_unfinished |= self.rest().is_empty();
                    word.extend(self.next_char().filter(|&escaped| escaped != '\n'));
                }
                _ => self.substitution_or_char(&mut word, command),
            }
        }
    }

    fn quoted(&mut self, word: &mut String, command: &mut Command) {
        match self.next_char() {
            Some('"') => self.expanded(Some(b'"'), word, command),
            Some('\'') => {
                let remaining = self.rest().len();
                let inside = self.through("'");
                self.is_unfinished |= inside.len() == remaining;
                word.push_str(inside);
            }
            _ => {
                self.at += 1;
                while let Some(next) = self.next_char().filter(|&next| next != '\'') {
                    let escaped = if next == '\\' { self.next_char() } else { None };
                    word.push(if escaped == Some('n') { '\n' } else { escaped.unwrap_or(next) });
                }
            }
        }
    }

    /// Reads text in which only substitutions and a few escapes are special.
    fn expanded(&mut self, closer: Option<u8>, word: &mut String, command: &mut Command) {
        loop {
            match *self.rest() {
                [] => return self.is_unfinished = true,
                [byte, ..] if Some(byte) == closer => return self.at += 1,
                [first, escaped @ (b'"' | b'$' | b'`' | b'\\'), ..] if first == self.escape() => {
                    self.at += 2;
                    word.push(escaped.into());
                }
                [b'\\', b'\n', ..] if self.only_words => self.at += 2,
                _ if self.only_words => word.extend(self.next_char()),
                _ => self.substitution_or_char(word, command),
            }
        }
    }

    fn substitution_or_char(&mut self, word: &mut String, command: &mut Command) {
        self.has_other_syntax |=
            matches!(self.rest(), [b'`', ..] | [b'$', b'!' | b'#'..=u8::MAX, ..]);
        match *self.rest() {
            [b'$', b'(', b'(', ..] if !self.powershell => word.push_str(self.through("))")),
            [b'$', b'(', ..] => self.bracket(2, b')', word, command),
            [b'`', ..] if !self.powershell => self.bracket(1, b'`', word, command),
            _ => word.extend(self.next_char()),
        }
    }

    /// Reads the commands between an opening of `width` bytes and `closer`.
    fn bracket(&mut self, width: usize, closer: u8, word: &mut String, command: &mut Command) {
        let start = self.at;
        self.at += width;
        if self.depth < MAX_DEPTH {
            self.depth += 1;
            command.nested.extend(self.list(Some(closer)));
            self.depth -= 1;
        }
        word.push_str(&self.line[start..self.at]);
    }
}

impl Command {
    fn is_empty(&self) -> bool {
        self.words.is_empty() && self.redirects.is_empty() && self.nested.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splitting_agrees_with_shlex_and_undoes_joining() {
        let alphabet: Vec<char> = "aé  \t\r\n''\"\"\\\\#$`();&|<>=@{".chars().collect();
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..50_000 {
            let length = random.usize(..12);
            let line: String = (0..length).filter_map(|_| random.choice(&alphabet)).collect();
            assert_eq!(split(&line), shlex::split(&line), "{line:?}");
            assert_eq!(split(&join(&["run", &line])).unwrap(), ["run", &line]);
        }
    }
}
