//! Python and Starlark, split into tokens and statements. Nothing is evaluated.

/// How deep f-strings are followed into each other.
const MAX_DEPTH: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    Number,
    /// With its prefix and quotes.
    String,
    /// A string that is still open at the end of its line or of the source.
    Unclosed,
    /// Any other single character.
    Mark,
    LineEnd,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub at: usize,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.at + self.text.len()
    }

    /// 1 for an opening bracket, -1 for a closing one.
    pub fn nesting(&self) -> i64 {
        match self.text {
            "(" | "[" | "{" => 1,
            ")" | "]" | "}" => -1,
            _ => 0,
        }
    }

    /// The letters before a string's quote, such as `r` or `f`.
    pub fn has_prefix(&self, letter: char) -> bool {
        let mut prefix = self.text.chars().take_while(char::is_ascii_alphabetic);
        prefix.any(|found| found.eq_ignore_ascii_case(&letter))
    }

    /// A string literal's value.
    pub fn string(&self) -> Option<String> {
        if self.kind != Kind::String {
            return None;
        }
        let quoted = self.text.trim_start_matches(|letter: char| letter.is_ascii_alphabetic());
        let width = opening_quote(quoted).len();
        let inside = &quoted[width..quoted.len() - width];
        Some(if self.has_prefix('r') { inside.to_owned() } else { unescape(inside) })
    }
}

/// Everything but spaces, comments and escaped line ends.
pub fn tokens(source: &str) -> impl Iterator<Item = Token<'_>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let rest = &source[at..];
            let (kind, length) = match rest.chars().next()? {
                '\n' => (Some(Kind::LineEnd), 1),
                '#' => (None, rest.find('\n').unwrap_or(rest.len())),
                '\\' if rest.starts_with("\\\n") => (None, 2),
                space if space.is_whitespace() => (None, space.len_utf8()),
                _ => {
                    let (kind, length) = measure(rest, 0);
                    (Some(kind), length)
                }
            };
            at += length;
            if let Some(kind) = kind {
                return Some(Token { kind, text: &rest[..length], at: at - length });
            }
        }
    })
}

/// The kind and length of the token that `rest` starts with, inside `depth` f-strings.
fn measure(rest: &str, depth: usize) -> (Kind, usize) {
    let bytes = rest.as_bytes();
    if let [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] = bytes {
        let is_hex = matches!(bytes, [b'0', b'x' | b'X', ..]);
        let goes_on = |pair: &&[u8]| match **pair {
            [b'e' | b'E', b'+' | b'-'] => !is_hex,
            [_, byte] => byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'.',
            _ => false,
        };
        return (Kind::Number, 1 + bytes.windows(2).take_while(goes_on).count());
    }
    let word = rest.find(|next: char| !next.is_alphanumeric() && next != '_').unwrap_or(rest.len());
    let is_prefix = word <= 2 && bytes[..word].iter().all(|letter| b"rRbBfFuU".contains(letter));
    match bytes.get(word) {
        Some(b'"' | b'\'') if is_prefix => measure_string(rest, word, depth),
        _ if word > 0 => (Kind::Name, word),
        _ => (Kind::Mark, rest.ceil_char_boundary(1)),
    }
}

fn opening_quote(quoted: &str) -> &str {
    let is_triple = quoted.starts_with("\"\"\"") || quoted.starts_with("'''");
    &quoted[..if is_triple { 3 } else { 1 }]
}

fn measure_string(rest: &str, prefix: usize, depth: usize) -> (Kind, usize) {
    let (bytes, quote) = (rest.as_bytes(), opening_quote(&rest[prefix..]).as_bytes());
    let has_fields = depth < MAX_DEPTH && rest[..prefix].contains(['f', 'F']);
    let (mut at, mut braces) = (prefix + quote.len(), 0usize);
    while at < bytes.len() {
        at += match bytes[at..] {
            [b'\\', b'{' | b'}', ..] => 1,
            [b'\\', ..] => 2,
            [b'\n', ..] if quote.len() == 1 => return (Kind::Unclosed, at),
            // From Python 3.12 a field can hold a string in the quotes of the one around it.
            [b'"' | b'\'', ..] | [b'f', b'"' | b'\'', ..] if braces > 0 => {
                measure(&rest[at..], depth + 1).1
            }
            _ if bytes[at..].starts_with(quote) => return (Kind::String, at + quote.len()),
            [b'{', b'{', ..] if braces == 0 => 2,
            [b'{', ..] if has_fields => {
                braces += 1;
                1
            }
            [b'}', ..] => {
                braces = braces.saturating_sub(1);
                1
            }
            _ => 1,
        };
    }
    (Kind::Unclosed, bytes.len())
}

fn unescape(inside: &str) -> String {
    let mut plain = String::with_capacity(inside.len());
    let mut rest = inside;
    while let Some((before, escape)) = rest.split_once('\\') {
        plain.push_str(before);
        let coded = |from: usize, to: usize, radix| {
            let code = u32::from_str_radix(escape.get(from..to)?, radix).ok()?;
            Some((Some(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)), to))
        };
        let octal = escape.bytes().take(3).take_while(|digit| (b'0'..=b'7').contains(digit));
        let known = match escape.chars().next() {
            Some('\n') => Some((None, 1)),
            Some('x') => coded(1, 3, 16),
            Some('u') => coded(1, 5, 16),
            Some('U') => coded(1, 9, 16),
            Some('0'..='7') => coded(0, octal.count(), 8),
            Some(letter) => {
                let place = "ntrabfv\\'\"".find(letter);
                place.map(|place| ("\n\t\r\x07\x08\x0c\x0b\\'\"".chars().nth(place), 1))
            }
            None => None,
        };
        let (character, width) = known.unwrap_or((Some('\\'), 0));
        plain.extend(character);
        rest = &escape[width..];
    }
    plain + rest
}

/// One logical line.
#[derive(Debug)]
pub struct Statement<'a> {
    /// At least one.
    pub tokens: Vec<Token<'a>>,
    /// Its brackets and strings are all closed.
    pub closed: bool,
    /// It has more tokens than were asked for.
    pub is_cut: bool,
}

impl Statement<'_> {
    pub fn at(&self) -> usize {
        self.tokens[0].at
    }

    /// Without comments, and the same however it was wrapped.
    pub fn one_line(&self) -> String {
        let mut line = self.tokens[0].text.to_owned();
        for (index, pair) in self.tokens.windows(2).enumerate() {
            let (before, token) = (pair[0], pair[1]);
            let closes = |token: &Token| token.nesting() < 0;
            if token.text == "," && self.tokens.get(index + 2).is_some_and(closes) {
                continue;
            }
            let hugs = before.nesting() > 0 || closes(&token);
            if token.at > before.end() && !hugs {
                line.push(' ');
            }
            line.push_str(token.text);
        }
        line
    }
}

/// Splits `source` into statements, and keeps `max_tokens` of each. After an unclosed bracket, the
/// next statement begins at the next line whose first name satisfies `starts_afresh`.
pub fn statements(
    source: &str,
    max_tokens: usize,
    starts_afresh: impl Fn(&str) -> bool,
) -> impl Iterator<Item = Statement<'_>> {
    let mut rest = tokens(source).peekable();
    let next = move || {
        rest.peek()?;
        let (mut tokens, mut depth, mut sound) = (Vec::new(), 0, true);
        let (mut starts_line, mut is_cut) = (false, false);
        while let Some(token) = rest.next_if(|token| !(starts_line && starts_afresh(token.text))) {
            starts_line = token.kind == Kind::LineEnd;
            if depth == 0 && (starts_line || token.text == ";") {
                break;
            }
            depth += token.nesting();
            sound &= depth >= 0 && token.kind != Kind::Unclosed;
            depth = depth.max(0);
            if !starts_line {
                is_cut = tokens.len() == max_tokens;
                tokens.extend((!is_cut).then_some(token));
            }
        }
        Some(Statement { tokens, closed: sound && depth == 0, is_cut })
    };
    std::iter::from_fn(next).filter(|statement| !statement.tokens.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(source: &str) -> Vec<(String, bool)> {
        let found = statements(source, usize::MAX, |name| name == "rule");
        found.map(|statement| (statement.one_line(), statement.closed)).collect()
    }

    #[test]
    fn a_wrapped_statement_reads_like_one_on_a_line() {
        let wrapped = "rule(\n  a = [ # why\n    'x # y',\n  ],\n  b = 1e-3,\n)\n\nc = 2; d = 3";
        let expected = ["rule(a = ['x # y'], b = 1e-3)", "c = 2", "d = 3"];
        assert_eq!(lines(wrapped), expected.map(|line| (line.to_owned(), true)));
    }

    #[test]
    fn an_open_bracket_or_string_costs_one_statement() {
        let found = lines("rule(['a\nrule([1]\nrule(2))\nrule(3)");
        assert_eq!(
            found.iter().map(|line| line.1).collect::<Vec<_>>(),
            [false, false, false, true]
        );
    }

    #[test]
    fn strings_are_decoded_as_python_decodes_them() {
        let source = r#"'a\n\x41\u00e9\101\d\'' r"\n" """x"y""" '' "é\"#;
        let values: Vec<_> = tokens(source).map(|token| token.string()).collect();
        let expected = [Some("a\nAéA\\d'"), Some("\\n"), Some("x\"y"), Some(""), None];
        assert_eq!(values, expected.map(|value| value.map(str::to_owned)));
    }
}
