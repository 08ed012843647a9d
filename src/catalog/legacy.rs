//! The legacy Python tool's own words.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::model::Text;

pub static LEGACY: LazyLock<Legacy> =
    LazyLock::new(|| super::load("legacy.toml", include_str!("../../catalog/legacy.toml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Legacy {
    shells: Vec<String>,
    kernel_languages: Vec<String>,
    pub declined: Vec<String>,
    unsupported: String,
    pub injected: Vec<Injected>,
    pub truncated: String,
    pub no_output: String,
    pub kernel_setup: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Injected {
    pub start: String,
    pub kind: String,
}

impl Legacy {
    /// Whether `output` is the legacy tool's message that it cannot run `language`.
    pub fn lacks(&self, language: &str, output: &Text) -> bool {
        output.starts_with("`")
            && output.decode().eq_ignore_ascii_case(&format!("`{language}`{}", self.unsupported))
    }

    pub fn is_shell(&self, language: &str) -> bool {
        names(&self.shells, language)
    }

    pub fn runs_in_kernel(&self, language: &str) -> bool {
        names(&self.kernel_languages, language)
    }
}

fn names(languages: &[String], language: &str) -> bool {
    languages.iter().any(|known| known.eq_ignore_ascii_case(language.trim()))
}
