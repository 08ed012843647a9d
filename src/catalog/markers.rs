//! The signs of injected context and of bookkeeping. `catalog/markers.toml` explains the keys.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::model::{Requester, Text};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Markers {
    tags: Vec<String>,
    pub machine: Vec<MachineTag>,
    pub agent_reports: Vec<String>,
    pub typed_tags: Vec<String>,
    pub leading_tags: Vec<String>,
    pub editor_openers: Vec<Text>,
    pub editor_requests: Vec<Text>,
    pub envelope: Envelope,
    pub summaries: Vec<Text>,
    bookkeeping: Vec<String>,
    bookkeeping_endings: Vec<String>,
    pub text: Vec<Untagged>,
    pub request: RequestMarkers,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Envelope {
    pub start: Text,
    pub task_name: Text,
    pub payload: Text,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RequestMarkers {
    pub canned_words: Vec<Text>,
    pub missing_result: Text,
    pub error_wrappers: Vec<(String, String)>,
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
    pub by: Option<Requester>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MachineTag {
    pub tag: String,
    pub tool: Option<String>,
    pub by: Requester,
    pub request: Option<String>,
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
