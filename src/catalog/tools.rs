//! The tools that a model can call. `catalog/tools.toml` explains the keys.

use std::sync::LazyLock;

use foldhash::HashMap;
use serde::Deserialize;

use crate::model::{Event, Execution, Occurrence, ProcessKind, Text};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tools {
    shell_folders: Vec<String>,
    pub never_run_ids: Vec<String>,
    pub nested_id: String,
    pub questions: Vec<String>,
    pub protected_folders: Vec<String>,
    #[serde(rename = "tool")]
    pub all: Vec<Tool>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    pub names: Vec<String>,
    pub event: Event,
    #[serde(default)]
    pub execution: Execution,
    #[serde(default)]
    pub output: Output,
    #[serde(default)]
    pub signs: Vec<String>,
    #[serde(default)]
    pub free_refusals: bool,
    #[serde(default)]
    pub command: Vec<String>,
    pub runs: Option<Text>,
    #[serde(default)]
    pub shell: Vec<String>,
    #[serde(default)]
    pub paths: Vec<String>,
    #[serde(default)]
    pub patch: Vec<String>,
    #[serde(default)]
    pub cwd: Vec<String>,
    #[serde(default)]
    pub task: Vec<String>,
    #[serde(default)]
    pub logged: Vec<String>,
    #[serde(default)]
    pub escalates: Vec<String>,
    pub polls: Option<Polls>,
    pub wait: Option<Wait>,
    pub edit: Option<Edit>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Output {
    #[default]
    Bare,
    Header,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Polls {
    pub kind: ProcessKind,
    pub key: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wait {
    pub key: String,
    pub default: u64,
    pub limit: u64,
}

/// How a tool changes a file, and the keys that say with what.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "snake_case")]
pub enum Edit {
    Patch {
        key: String,
    },
    Write {
        content: Vec<String>,
        #[serde(default)]
        mode: Vec<String>,
    },
    Replace(ReplaceKeys),
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReplaceKeys {
    pub occurrence: Occurrence,
    pub single: StringKeys,
    #[serde(default)]
    pub list: Vec<String>,
    #[serde(default)]
    pub entry: StringKeys,
    #[serde(default)]
    pub all: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StringKeys {
    pub old: Vec<String>,
    pub new: Vec<String>,
}

pub static TOOLS: LazyLock<Tools> =
    LazyLock::new(|| super::load("tools.toml", include_str!("../../catalog/tools.toml")));

pub fn find(name: &str) -> Option<&'static Tool> {
    static BY_NAME: LazyLock<HashMap<&str, &Tool>> = LazyLock::new(|| {
        let named = |tool: &'static Tool| tool.names.iter().map(move |name| (name.as_str(), tool));
        TOOLS.all.iter().flat_map(named).collect()
    });
    BY_NAME.get(name).copied()
}

impl Tools {
    /// Whether `program` is a bare name, or lies where a system installs its shells and utilities.
    pub fn is_in_system_folder(&self, program: &str) -> bool {
        let Some((folder, _)) = program.rsplit_once(['/', '\\']) else { return true };
        self.shell_folders.iter().any(|usual| {
            let mut parts = folder.split(['/', '\\']);
            let fits = |wanted: &str| {
                parts.next().is_some_and(|part| {
                    wanted.eq_ignore_ascii_case(part) || wanted == "*" && part != ".."
                })
            };
            usual.split('/').all(fits) && parts.next().is_none()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_is_listed_twice() {
        for tool in &TOOLS.all {
            for name in &tool.names {
                assert!(std::ptr::eq(find(name).unwrap(), tool), "{name}");
            }
        }
    }

    #[test]
    fn a_shell_is_usual_only_in_a_system_folder() {
        for usual in ["bash", "/bin/zsh", r"c:\program files\PowerShell\7\pwsh.exe"] {
            assert!(TOOLS.is_in_system_folder(usual), "{usual}");
        }
        for odd in ["./bash", "/tmp/bin/bash", "/bin/../tmp/bash", "/nix/store/../bin/sh"] {
            assert!(!TOOLS.is_in_system_folder(odd), "{odd}");
        }
    }
}
