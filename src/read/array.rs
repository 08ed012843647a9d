//! The objects of a JSON array, one at a time, so that damage costs only those that it touches.

use super::json::{Json, SyntaxError, Tape};

pub struct Elements<'a> {
    text: &'a str,
    at: usize,
    /// A key that every element has, by which the next one is recognised after damage.
    key: &'static str,
    tape: Tape,
    closed: bool,
}

/// Text that is no element, with where it stops making sense.
pub struct Broken<'a> {
    pub text: &'a str,
    pub error: SyntaxError,
}

impl<'a> Elements<'a> {
    /// `text` starts just after the array's opening bracket.
    pub fn new(text: &'a str, key: &'static str) -> Self {
        Self { text, at: 0, key, tape: Tape::default(), closed: false }
    }

    /// What follows the array, once its last element has been read.
    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// As [`Tape::skipped_values`], for the element that was read last.
    pub fn skipped_values(&self) -> Option<String> {
        self.tape.skipped_values()
    }

    pub fn next(&mut self) -> Option<Result<Json<'_>, Broken<'a>>> {
        if self.closed {
            return None;
        }
        let rest = self.rest().trim_start_matches([',', ' ', '\t', '\n']);
        let start = self.text.len() - rest.len();
        if rest.starts_with(']') {
            (self.at, self.closed) = (start + 1, true);
            return None;
        }
        Some(match self.tape.scan(rest) {
            Ok(length) => {
                self.at = start + length;
                Ok(self.tape.value(rest))
            }
            Err(error) => {
                let next = self.find_element(start + error.at.max(1));
                (self.at, self.closed) = (next.unwrap_or(self.text.len()), next.is_none());
                Err(Broken { text: &self.text[start..self.at], error })
            }
        })
    }

    fn find_element(&mut self, mut from: usize) -> Option<usize> {
        loop {
            let start = from + memchr::memchr(b'{', self.text.as_bytes().get(from..)?)?;
            let rest = &self.text[start..];
            from = match self.tape.scan(rest) {
                Ok(_) if self.tape.value(rest).get(self.key).exists() => return Some(start),
                Ok(length) => start + length,
                Err(error) => start + error.at.max(1),
            };
        }
    }
}
