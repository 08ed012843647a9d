//! What the name of an option, a variable, a header or a setting says of its value.

use serde::Deserialize;

use super::Pattern;

/// A name is followed no further than this from the place where it was noticed.
const MAX_NAME_BYTES: usize = 64;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Names {
    pub hints: Vec<String>,
    pub setters: Vec<String>,
    pub variable_prefixes: Vec<String>,
    pub tables_of_variables: Vec<String>,
    public: Pattern,
    password: Pattern,
    token: Pattern,
    key: Pattern,
}

/// `[names]` in `catalog/secrets.toml` explains each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameKind {
    Password,
    Token,
    Key,
}

impl Names {
    pub fn kind(&self, name: &str) -> Option<NameKind> {
        let kinds = [
            (&self.password, NameKind::Password),
            (&self.token, NameKind::Token),
            (&self.key, NameKind::Key),
        ];
        let (_, kind) = kinds.into_iter().find(|(pattern, _)| pattern.matches(name))?;
        (!self.is_public(name)).then_some(kind)
    }

    pub(super) fn is_public(&self, name: &str) -> bool {
        self.public.matches(name)
    }

    /// The name that holds byte `at` of `text`, and where it starts.
    pub fn around<'a>(&self, text: &'a str, at: usize) -> (usize, &'a str) {
        let (before, after) = text.as_bytes().split_at(at);
        let in_name = |byte: &&u8| is_in_name(**byte);
        let mut start = at - before.iter().rev().take(MAX_NAME_BYTES).take_while(in_name).count();
        let end = at + after.iter().take(MAX_NAME_BYTES).take_while(in_name).count();
        // The letter of an escaped line end or tab is no part of it.
        if start < at && matches!(before[..=start], [.., b'\\', b'n' | b'r' | b't']) {
            start += 1;
        }
        (start, &text[start..end])
    }
}

pub fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}
