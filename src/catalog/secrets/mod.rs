//! What secrets look like, and which files hold them.

mod matcher;

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

pub use self::matcher::{Secret, ends_a_word, find};
use super::rules::Level;

pub static SECRETS: LazyLock<Secrets> =
    LazyLock::new(|| super::load("secrets.toml", include_str!("../../../catalog/secrets.toml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Secrets {
    placeholders: Vec<String>,
    stand_ins: Vec<String>,
    fragments: BTreeMap<String, String>,
    #[serde(rename = "value")]
    pub values: Vec<ValueKind>,
    #[serde(rename = "file")]
    files: Vec<FileKind>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ValueKind {
    pub name: String,
    starts: Vec<String>,
    pub shape: Shape,
    level: Option<Level>,
    pattern: String,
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
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileKind {
    pub name: String,
    pub level: Option<Level>,
    pattern: String,
    unless: Option<String>,
    #[serde(skip)]
    regexes: OnceLock<(Regex, Option<Regex>)>,
}

impl Secrets {
    fn is_placeholder(&self, value: &str) -> bool {
        let value = value.to_ascii_lowercase();
        self.stand_ins.contains(&value) || self.placeholders.iter().any(|part| value.contains(part))
    }

    /// What kind of secret the file at `path` holds, going by its name.
    pub fn file_kind(&self, path: &str) -> Option<&FileKind> {
        self.files.iter().find(|kind| kind.matches(path.as_bytes()))
    }
}

impl ValueKind {
    pub fn level(&self) -> Level {
        let is_certain = matches!(self.shape, Shape::Token | Shape::Block);
        self.level.unwrap_or(if is_certain { Level::High } else { Level::Medium })
    }

    /// Anchored at the start. Most are never needed, so each is compiled on first use.
    fn regex(&self) -> &Regex {
        self.regex.get_or_init(|| {
            let fragments = SECRETS.fragments.iter();
            let pattern = fragments.fold(self.pattern.clone(), |pattern, (name, fragment)| {
                pattern.replace(&format!("{{{name}}}"), fragment)
            });
            compile(&format!("^(?:{pattern})"), false)
        })
    }
}

impl FileKind {
    fn matches(&self, path: &[u8]) -> bool {
        let (pattern, unless) = self.regexes.get_or_init(|| {
            (compile(&self.pattern, true), self.unless.as_ref().map(|unless| compile(unless, true)))
        });
        pattern.is_match(path) && !unless.as_ref().is_some_and(|unless| unless.is_match(path))
    }
}

fn compile(pattern: &str, any_case: bool) -> Regex {
    let regex = RegexBuilder::new(pattern).unicode(false).case_insensitive(any_case).build();
    regex.unwrap_or_else(|error| panic!("catalog/secrets.toml: {error}"))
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
