//! Values as Rust's `{:?}` prints them, which is how the agent logs.

/// Debug text from some point on.
#[derive(Clone, Copy, Debug)]
pub struct Printed<'a>(pub &'a str);

impl<'a> Printed<'a> {
    /// What follows the first `label` that starts a word outside any string. A prompt can quote a
    /// label, but only inside a string.
    pub fn after(self, label: &str) -> Option<Self> {
        let (bytes, mut at) = (self.0.as_bytes(), 0);
        while let Some(&byte) = bytes.get(at) {
            if bytes[at..].starts_with(label.as_bytes()) && (at == 0 || !is_word(bytes[at - 1])) {
                return Some(Self(&self.0[at + label.len()..]));
            }
            at += if byte == b'"' { string_len(&bytes[at..])? } else { 1 };
        }
        None
    }

    /// The name or number that comes first.
    pub fn word(self) -> &'a str {
        let end = self.0.bytes().position(|byte| !is_word(byte) && byte != b'-');
        &self.0[..end.unwrap_or(self.0.len())]
    }

    /// The value that comes first, with what its brackets hold.
    pub fn value(self) -> &'a str {
        let (bytes, mut at, mut depth) = (self.0.as_bytes(), 0, 0);
        while let Some(&byte) = bytes.get(at) {
            match byte {
                b'"' => at += string_len(&bytes[at..]).unwrap_or(bytes.len() - at) - 1,
                b'{' | b'(' | b'[' => depth += 1,
                b'}' | b')' | b']' | b',' if depth == 0 => break,
                b'}' | b')' | b']' => depth -= 1,
                _ => {}
            }
            at += 1;
        }
        self.0[..at].trim_end()
    }

    /// The string that comes first, also inside `Some(`, or as much of it as is left.
    pub fn string(self) -> Option<String> {
        let mut rest = self.0.strip_prefix("Some(").unwrap_or(self.0).strip_prefix('"')?.chars();
        let mut text = String::new();
        loop {
            let character = match rest.next() {
                None | Some('"') => return Some(text),
                Some('\\') => match rest.next() {
                    Some('n') => Some('\n'),
                    Some('r') => Some('\r'),
                    Some('t') => Some('\t'),
                    Some('0') => Some('\0'),
                    Some('u') => {
                        let digits: String =
                            rest.by_ref().skip(1).take_while(|&c| c != '}').collect();
                        u32::from_str_radix(&digits, 16).ok().and_then(char::from_u32)
                    }
                    other => other,
                },
                other => other,
            };
            text.extend(character);
        }
    }

    /// The string after each `label`.
    pub fn strings(self, label: &'a str) -> impl Iterator<Item = String> {
        std::iter::successors(self.after(label), move |rest| rest.after(label))
            .filter_map(Self::string)
    }

    /// Every string that is no key of a map.
    pub fn values(self) -> impl Iterator<Item = String> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            loop {
                let string = &rest[rest.find('"')?..];
                rest = &string[string_len(string.as_bytes()).unwrap_or(string.len())..];
                if !rest.starts_with(':') {
                    return Self(string).string();
                }
            }
        })
    }

    /// Of a value that only wraps a string, such as `Error { message: "Rejected(\"no\")" }`, the
    /// innermost string.
    pub fn unwrapped(self) -> Option<String> {
        let rest =
            self.0.strip_prefix(self.word()).filter(|_| self.0.starts_with(char::is_uppercase))?;
        let (inside, end) = match rest.strip_prefix(" { ") {
            Some(field) => (field.strip_prefix(Self(field).word())?.strip_prefix(": ")?, " }"),
            None => (rest.strip_prefix('(')?, ")"),
        };
        let is_whole = inside.starts_with('"') && inside[string_len(inside.as_bytes())?..] == *end;
        let string = Self(inside).string().filter(|_| is_whole)?;
        Some(Printed(&string).unwrapped().unwrap_or(string))
    }

    /// Whether the text ends inside a string.
    pub fn ends_in_string(self) -> bool {
        let mut rest = self.0.as_bytes();
        while let Some(quote) = memchr::memchr(b'"', rest) {
            let Some(length) = string_len(&rest[quote..]) else {
                return true;
            };
            rest = &rest[quote + length..];
        }
        false
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// With both quotes. `None` if the string does not end.
fn string_len(bytes: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += memchr::memchr2(b'"', b'\\', bytes.get(at..)?)?;
        if bytes[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_comes_back_as_it_was() {
        let text = "a \"b\" \\ 'c'\n\t\0\u{1b}\u{301} 注";
        assert_eq!(Printed(&format!("{:?}, more", Some(text))).string().unwrap(), text);
    }

    #[test]
    fn a_label_inside_a_string_or_a_word_is_passed_over() {
        let printed = Printed(r#"text: "id: \"x\"", turn_id: 1, id: No { why: "}" }, next: 2"#);
        assert_eq!(printed.after("id: ").unwrap().value(), r#"No { why: "}" }"#);
    }
}
