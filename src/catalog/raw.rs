//! The signs by which records are found in raw bytes. `catalog/raw.toml` explains the keys.

use std::sync::LazyLock;

use regex::bytes::{RegexSet, RegexSetBuilder};
use serde::Deserialize;

pub static RAW: LazyLock<Signs> = LazyLock::new(|| {
    let File { record } = super::load("raw.toml", include_str!("../../catalog/raw.toml"));
    let pattern = |sign: &RecordSign| {
        let start = sign
            .start
            .replace("<stamp>", r#"("timestamp": "<time>"|"ordinal": \d+)"#)
            .replace(' ', " ?")
            .replace("<uuid>", "[0-9a-f-]{36}");
        format!("^(?:{})", start.replace("<time>", r"\d{4}-\d\d-\d\dT[\d:.Z+-]{9,24}"))
    };
    let starts = RegexSetBuilder::new(record.iter().map(pattern)).unicode(false).build();
    let starts = starts.unwrap_or_else(|error| panic!("catalog/raw.toml: {error}"));
    Signs { starts, records: record }
});

/// No sign is longer.
pub const SIGN_BYTES: usize = 192;

pub struct Signs {
    starts: RegexSet,
    records: Vec<RecordSign>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    record: Vec<RecordSign>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RecordSign {
    pub format: Format,
    pub role: Role,
    #[serde(default)]
    pub element: bool,
    start: String,
    #[serde(default)]
    keys: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Rollout,
    Bare,
    History,
    Index,
    Legacy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Proves,
    Joins,
    Continues,
}

impl Format {
    pub fn is_rollout(self) -> bool {
        matches!(self, Self::Rollout | Self::Bare)
    }
}

impl RecordSign {
    pub fn lists_keys(&self) -> bool {
        !self.keys.is_empty()
    }

    pub fn allows(&self, key: &str) -> bool {
        !self.lists_keys() || self.keys.iter().any(|known| known == key)
    }
}

impl Signs {
    /// The sign that `bytes` start with.
    pub fn record(&self, bytes: &[u8]) -> Option<&RecordSign> {
        let head = &bytes[..bytes.len().min(SIGN_BYTES)];
        self.starts.is_match(head).then_some(())?;
        self.starts.matches(head).iter().next().map(|index| &self.records[index])
    }
}
