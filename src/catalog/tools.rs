//! The tools that a model can call, and what their outputs say. `catalog/tools.toml` explains the keys.

use std::sync::LazyLock;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::model::{Event, Outcome, Text};

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    pub names: Vec<String>,
    pub event: Event,
    #[serde(default)]
    pub command: Vec<String>,
    #[serde(default)]
    pub paths: Vec<String>,
    #[serde(default)]
    pub patch: Vec<String>,
    #[serde(default)]
    pub cwd: Vec<String>,
    #[serde(default)]
    pub task: Vec<String>,
    #[serde(default)]
    pub process: Vec<String>,
    #[serde(default)]
    pub bare: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sign {
    pub starts: Vec<Text>,
    pub ends: Option<Text>,
    pub holds: Option<Text>,
    #[serde(default)]
    pub whole: bool,
    pub tools: Option<Vec<String>>,
    #[serde(default)]
    pub marked: bool,
    #[serde(default)]
    pub code: bool,
    pub outcome: Outcome,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    tool: Vec<Tool>,
    sign: Vec<Sign>,
}

static FILE: LazyLock<File> =
    LazyLock::new(|| super::load("tools.toml", include_str!("../../catalog/tools.toml")));

pub fn all() -> &'static [Tool] {
    &FILE.tool
}

pub fn find(name: &str) -> Option<&'static Tool> {
    static BY_NAME: LazyLock<HashMap<&str, &Tool>> = LazyLock::new(|| {
        let named = |tool: &'static Tool| tool.names.iter().map(move |name| (name.as_str(), tool));
        all().iter().flat_map(named).collect()
    });
    BY_NAME.get(name).copied()
}

pub fn signs() -> &'static [Sign] {
    &FILE.sign
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_is_listed_twice() {
        for tool in all() {
            for name in &tool.names {
                assert!(std::ptr::eq(find(name).unwrap(), tool), "{name}");
            }
        }
    }
}
