//! Reads one word: its quotes and escapes, and what a shell would expand in it.

use super::{Command, Dialect, Reader};

/// What stands between a word as it is read and the word that the program gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Expansions {
    /// It is `~`, or starts with `~/`, unquoted.
    pub home: bool,
    /// Each `$` in it starts `$name` or `${name}`. In cmd, it has a `%`.
    pub variables: bool,
    /// It has a wildcard or braces, unquoted.
    pub pattern: bool,
    /// It has a substitution, or anything else that its text does not determine.
    pub other: bool,
}

impl Expansions {
    pub fn is_literal(self) -> bool {
        self == Self::default()
    }
}

impl Reader<'_> {
    /// Also sets [`Self::expansions`].
    pub(super) fn word(&mut self, command: &mut Command, closer: Option<u8>) -> String {
        let start = self.at;
        self.expansions = Expansions::default();
        let word = self.word_text(command, closer);
        let typed = &self.line[start..self.at];
        let is_posix = self.dialect == Dialect::Posix;
        // A `$` that was quoted cannot be told from a variable's once the quotes are gone.
        let hides_sign =
            self.expansions.variables && typed.contains(['\'', char::from(self.escape())]);
        let is_descriptor = matches!(self.rest(), [b'<' | b'>', ..])
            && typed.bytes().all(|byte| byte.is_ascii_digit());
        // A POSIX shell keeps a CR as part of the word.
        let has_return = is_posix && self.rest().starts_with(b"\r");
        self.expansions.other |= hides_sign || is_descriptor || has_return;
        word
    }

    fn word_text(&mut self, command: &mut Command, closer: Option<u8>) -> String {
        let (is_powershell, is_cmd) =
            (self.dialect == Dialect::PowerShell, self.dialect == Dialect::Cmd);
        let (mut word, first) = (String::new(), self.at);
        loop {
            self.take_while(&mut word, |byte| {
                byte.is_ascii_alphanumeric() || b"-_./,:+".contains(&byte)
            });
            let (start, length) = (self.at, word.len());
            match *self.rest() {
                [] | [b' ' | b'\t' | b'\n', ..] => return word,
                [byte, ..] if self.only_words && !b"'\"\\".contains(&byte) => {
                    word.extend(self.next_char());
                }
                [b';' | b'\'', ..] if is_cmd => word.extend(self.next_char()),
                [b'\r' | b';' | b'&' | b'|' | b'<' | b'>' | b')', ..] => return word,
                [byte, ..] if Some(byte) == closer => return word,
                [b'(', ..] if is_powershell => self.bracket(1, b')', &mut word, command),
                [b'{', ..] if is_powershell && !word.ends_with(['$', '@']) => {
                    command.has_block = true;
                    self.bracket(1, b'}', &mut word, command);
                }
                [b'(', ..] if word.ends_with('=') => {
                    self.through(")");
                    self.expansions.other = true;
                }
                [b'(', ..] => return word,
                [b'@', quote @ (b'\'' | b'"'), b'\r' | b'\n', ..] if is_powershell => {
                    self.through("\n");
                    word.push_str(self.through(if quote == b'"' { "\n\"@" } else { "\n'@" }));
                    self.prose.push(start..self.at);
                    self.expansions.other |= quote == b'"';
                }
                [byte @ (b'\'' | b'"'), ..] | [byte @ b'$', b'\'', ..] => {
                    self.has_other_syntax |= byte == b'$';
                    let substitutions = command.nested.len();
                    self.quoted(&mut word, command);
                    if word[length..].contains(' ') && command.nested.len() == substitutions {
                        self.prose.push(start + 1..(self.at - 1).max(start + 1));
                    }
                    // PowerShell does not take `\"` for an escaped quote. The string ends there, and
                    // what follows is the next argument.
                    let is_cut = is_powershell && start == first && word.ends_with('\\');
                    if is_cut && byte == b'"' && !matches!(self.rest(), [b',' | b'+', ..]) {
                        return word;
                    }
                }
                [byte, ..] if byte == self.escape() => {
                    self.at += 1;
                    self.is_unfinished |= self.rest().is_empty();
                    word.extend(self.next_char().filter(|&escaped| escaped != '\n'));
                }
                [b'~', ref after @ ..] if !is_cmd => {
                    let ends_name = after.first().is_none_or(|next| b"/\\ \t\n;&|)".contains(next));
                    self.expansions.home |= start == first && ends_name;
                    // As in `~dev1` and `PATH=~/bin`.
                    self.expansions.other |=
                        start == first && !ends_name || word.ends_with(['=', ':']);
                    word.extend(self.next_char());
                }
                [b'*' | b'?' | b'[' | b'{', ..] if !word.ends_with('$') => {
                    self.expansions.pattern = true;
                    word.extend(self.next_char());
                }
                // In the locale's translation, `$"…"` loses its `$`.
                [b'$', b'"', ..] => {
                    self.expansions.other = true;
                    word.extend(self.next_char());
                }
                _ => self.substitution_or_char(&mut word, command),
            }
        }
    }

    /// Adds a run of bytes that mean nothing but themselves. It must end between two characters.
    fn take_while(&mut self, word: &mut String, is_plain: impl Fn(u8) -> bool) {
        let length = self.rest().iter().take_while(|&&byte| is_plain(byte)).count();
        word.push_str(&self.line[self.at..self.at + length]);
        self.at += length;
    }

    fn quoted(&mut self, word: &mut String, command: &mut Command) {
        let quote = self.next_char();
        match quote {
            Some('"') if self.dialect == Dialect::Cmd => {
                let inside = self.through("\"");
                self.expansions.variables |= inside.contains('%');
                word.push_str(inside);
            }
            Some('"') => self.expanded(Some(b'"'), word, command),
            Some('\'') => {
                let remaining = self.rest().len();
                let inside = self.through("'");
                self.is_unfinished |= inside.len() == remaining;
                word.push_str(inside);
            }
            _ => return self.ansi_c_quoted(word),
        }
        // PowerShell doubles a quote to escape it.
        if self.dialect == Dialect::PowerShell {
            word.extend(quote.filter(|&quote| self.line[self.at..].starts_with(quote)));
        }
    }

    /// Reads the rest of `$'…'`.
    fn ansi_c_quoted(&mut self, word: &mut String) {
        self.at += 1;
        while let Some(next) = self.next_char().filter(|&next| next != '\'') {
            let escaped = if next == '\\' { self.next_char() } else { None };
            word.push(match escaped {
                None => next,
                Some('n') => '\n',
                Some('t') => '\t',
                Some('r') => '\r',
                Some(same) => {
                    self.expansions.other |= !matches!(same, '\\' | '\'' | '"');
                    same
                }
            });
        }
    }

    /// Reads text in which only substitutions and a few escapes are special. A here-document has
    /// no `closer`.
    pub(super) fn expanded(
        &mut self,
        closer: Option<u8>,
        word: &mut String,
        command: &mut Command,
    ) {
        loop {
            self.take_while(word, |byte| !matches!(byte, b'"' | b'$' | b'`' | b'\\'));
            match *self.rest() {
                [] => return self.is_unfinished = true,
                [byte, ..] if Some(byte) == closer => return self.at += 1,
                [first, escaped, ..]
                    if first == self.escape()
                        && (b"$`\\".contains(&escaped) || Some(escaped) == closer) =>
                {
                    self.at += 2;
                    word.push(escaped.into());
                }
                [b'\\', b'\n', ..] if self.dialect == Dialect::Posix => self.at += 2,
                _ if self.only_words => word.extend(self.next_char()),
                _ => self.substitution_or_char(word, command),
            }
        }
    }

    fn substitution_or_char(&mut self, word: &mut String, command: &mut Command) {
        self.has_other_syntax |=
            matches!(self.rest(), [b'`', ..] | [b'$', b'!' | b'#'..=u8::MAX, ..]);
        let is_posix = self.dialect == Dialect::Posix;
        match *self.rest() {
            [first, ..] if self.dialect == Dialect::Cmd => {
                self.expansions.variables |= first == b'%'
            }
            [b'$', b'(', b'(', ..] if is_posix => {
                self.expansions.other = true;
                return word.push_str(self.through("))"));
            }
            [b'$', b'(', ..] => return self.bracket(2, b')', word, command),
            [b'`', ..] if is_posix => return self.bracket(1, b'`', word, command),
            [b'$', b'A'..=b'Z' | b'a'..=b'z' | b'_' | b'{', ..] => self.expansions.variables = true,
            [b'$'] | [b'$', b' ' | b'\t' | b'\n' | b'"' | b'/' | b'.' | b',' | b')', ..] => {}
            [b'$' | b'`', ..] => self.expansions.other = true,
            _ => {}
        }
        word.extend(self.next_char());
    }
}
