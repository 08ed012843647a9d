//! What secrets look like, and which files hold them.

mod credentials;
mod matcher;
mod names;
mod searcher;

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder, RegexSet, RegexSetBuilder};
use serde::Deserialize;

pub use self::credentials::{AFTER_PROGRAM, CREDENTIALS, Credential, Usage};
pub use self::matcher::{Match, ends_a_word, find, is_found_at, looks_random};
pub use self::names::{NameKind, Names, is_in_name};
pub use self::searcher::{Literals, find_map};
use super::rules::Level;

pub static SECRETS: LazyLock<Secrets> =
    LazyLock::new(|| super::load("secrets.toml", include_str!("../../../catalog/secrets.toml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Secrets {
    placeholders: Vec<String>,
    marks: Vec<String>,
    stand_ins: Vec<String>,
    common_words: Pattern,
    pub names: Names,
    fragments: BTreeMap<String, String>,
    #[serde(rename = "value")]
    pub values: Vec<ValueKind>,
    #[serde(rename = "file")]
    files: Vec<FileKind>,
    /// The patterns of all `files`.
    #[serde(skip)]
    any_file: OnceLock<RegexSet>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ValueKind {
    pub name: String,
    #[serde(default)]
    starts: Vec<String>,
    pub shape: Shape,
    level: Option<Level>,
    role: Option<Role>,
    #[serde(default)]
    pattern: String,
    tail: Option<String>,
    #[serde(skip)]
    regex: OnceLock<Regex>,
    #[serde(skip)]
    tail_regex: OnceLock<Regex>,
}

/// Where a secret stands that is found by parsing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Argument,
    Header,
    /// The value of a variable, field or setting that is named as a password.
    Password,
    /// The value of anything that is named as a key or token.
    Token,
}

/// Matches in any letter case, and is compiled on first use.
#[derive(Deserialize)]
#[serde(transparent)]
struct Pattern {
    source: String,
    #[serde(skip)]
    regex: OnceLock<Regex>,
}

/// How a secret is recognised. The header of `catalog/secrets.toml` explains each shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    Token,
    Block,
    Labelled,
    Guessed,
    Quoted,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileKind {
    pub name: String,
    pub level: Option<Level>,
    pattern: String,
    unless: Option<Pattern>,
}

impl Secrets {
    /// Whether `value` is probably no secret. A password can still hold a word such as `dummy`.
    pub fn is_placeholder(&self, value: &str) -> bool {
        let value = value.to_ascii_lowercase();
        self.is_stand_in(&value) || self.placeholders.iter().any(|part| value.contains(part))
    }

    /// Whether `value` is surely no secret.
    pub fn is_stand_in(&self, value: &str) -> bool {
        let value = value.to_ascii_lowercase();
        self.stand_ins.contains(&value)
            || self.marks.iter().any(|part| value.contains(part))
            || self.placeholders.iter().any(|it| value.trim_start_matches(it).is_empty())
    }

    pub fn is_common_word(&self, value: &str) -> bool {
        self.common_words.matches(value)
    }

    pub fn kind_of(&self, role: Role) -> &ValueKind {
        let kind = self.values.iter().find(|kind| kind.role == Some(role));
        kind.expect("catalog/secrets.toml has a value for each role")
    }

    /// What kind of secret the file at `path` holds, going by its name.
    pub fn file_kind(&self, path: &str) -> Option<&FileKind> {
        let patterns = self.files.iter().map(|kind| &kind.pattern);
        let any_file = self.any_file.get_or_init(|| compile_set(patterns, true));
        let mut kinds = any_file.matches(path.as_bytes()).into_iter().map(|at| &self.files[at]);
        kinds.find(|kind| !kind.unless.as_ref().is_some_and(|it| it.matches(path)))
    }
}

impl ValueKind {
    pub fn level(&self) -> Level {
        self.level.unwrap_or(if self.needs_no_label() { Level::High } else { Level::Medium })
    }

    /// Whether a secret of this kind is recognised wherever it stands whole.
    pub fn needs_no_label(&self) -> bool {
        matches!(self.shape, Shape::Token | Shape::Block)
    }

    /// Anchored at the start. Most are never needed, so each is compiled on first use.
    fn regex(&self) -> &Regex {
        self.regex.get_or_init(|| compile(&self.anchored_pattern(), false))
    }

    fn anchored_pattern(&self) -> String {
        format!("^(?:{})", expand(&self.pattern))
    }

    /// Anchored at the end.
    fn tail_regex(&self) -> Option<&Regex> {
        let tail = self.tail.as_ref()?;
        Some(self.tail_regex.get_or_init(|| compile(&format!("(?:{})$", expand(tail)), false)))
    }
}

impl Pattern {
    fn matches(&self, text: &str) -> bool {
        self.regex.get_or_init(|| compile(&self.source, true)).is_match(text.as_bytes())
    }
}

fn expand(pattern: &str) -> String {
    SECRETS.fragments.iter().fold(pattern.to_owned(), |pattern, (name, fragment)| {
        pattern.replace(&format!("{{{name}}}"), fragment)
    })
}

fn compile(pattern: &str, any_case: bool) -> Regex {
    let regex = RegexBuilder::new(pattern).unicode(false).case_insensitive(any_case).build();
    regex.unwrap_or_else(|error| panic!("catalog/secrets.toml: {error}"))
}

fn compile_set(patterns: impl Iterator<Item = impl AsRef<str>>, any_case: bool) -> RegexSet {
    let set = RegexSetBuilder::new(patterns).unicode(false).case_insensitive(any_case).build();
    set.unwrap_or_else(|error| panic!("catalog/secrets.toml: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_file_is_told_from_its_harmless_neighbour() {
        for (secret, harmless) in [
            ("~/.aws/credentials", "~/.aws/config"),
            ("~/.ssh/id_ed25519", "~/.ssh/id_ed25519.pub"),
            ("/srv/app/.env.production", "/srv/app/.env.example"),
            ("C:/Users/dev1/.npmrc", "C:/Users/dev1/shop/.npmrc"),
            ("/etc/tls/privkey.pem", "/etc/tls/chain.pem"),
            ("/etc/shadow", "/etc/passwd"),
        ] {
            assert!(SECRETS.file_kind(secret).is_some(), "{secret}");
            assert!(SECRETS.file_kind(harmless).is_none(), "{harmless}");
        }
    }
}
