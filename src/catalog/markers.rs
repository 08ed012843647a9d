//! The signs of injected context and of bookkeeping. `catalog/markers.toml` explains the keys.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::model::Text;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Markers {
    tags: Vec<String>,
    pub automatic_tags: Vec<String>,
    pub typed_tags: Vec<String>,
    pub leading_tags: Vec<String>,
    pub editor_openers: Vec<Text>,
    pub editor_request: Text,
    pub summaries: Vec<Text>,
    bookkeeping: Vec<String>,
    bookkeeping_endings: Vec<String>,
    pub text: Vec<Untagged>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Untagged {
    pub label: String,
    pub starts: Vec<Text>,
    #[serde(default)]
    pub ends: Text,
    #[serde(default)]
    pub automatic: bool,
}

pub static MARKERS: LazyLock<Markers> =
    LazyLock::new(|| super::load("markers.toml", include_str!("../../catalog/markers.toml")));

impl Markers {
    /// `tag` is in lower case.
    pub fn is_context_tag(&self, tag: &str) -> bool {
        self.tags.iter().any(|known| known == tag || known.ends_with('_') && tag.starts_with(known))
    }

    pub fn is_bookkeeping(&self, kind: &str) -> bool {
        self.bookkeeping.iter().any(|known| known == kind)
            || self.bookkeeping_endings.iter().any(|ending| kind.ends_with(ending))
    }
}
