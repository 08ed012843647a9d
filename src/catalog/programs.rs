//! What common programs do with their arguments. The catalog's header explains each word.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use foldhash::HashMap;
use serde::Deserialize;

pub static PROGRAMS: LazyLock<Programs> =
    LazyLock::new(|| super::load("programs.toml", include_str!("../../catalog/programs.toml")));

static BY_NAME: LazyLock<HashMap<&str, &Program>> = LazyLock::new(|| {
    let names =
        |program: &'static Program| program.names.iter().map(move |name| (&**name, program));
    PROGRAMS.programs.iter().flat_map(names).collect()
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Programs {
    pub spawners: Vec<String>,
    pub openers: Vec<String>,
    #[serde(rename = "program")]
    programs: Vec<Program>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Program {
    names: Vec<String>,
    pub subcommand: Vec<String>,
    pub operands: Option<Operands>,
    pub skip: usize,
    pub language: Option<Language>,
    pub remote: bool,
    pub saves: bool,
    pub long_options: bool,
    options: BTreeMap<Takes, Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Operands {
    Command,
    Line,
    Script,
    Printed,
    Read,
    Written,
    Deleted,
    Edited,
    Copied,
    Moved,
    Peer,
    Fetched,
    Shared,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Posix,
    PowerShell,
    /// Python, JavaScript and the like.
    Code,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Takes {
    Value,
    Instead,
    Script,
    Line,
    Encoded,
    Command,
    Runs,
    Reads,
    Writes,
    Uploads,
    Data,
    Stdin,
    InPlace,
    Saves,
}

impl Program {
    pub fn named(name: &str) -> Option<&'static Self> {
        BY_NAME.get(name).copied()
    }

    /// PowerShell's parameters are in any case; a single letter's case matters everywhere.
    pub fn takes(&self, option: &str) -> Option<Takes> {
        let is_it =
            |name: &String| name == option || option.len() > 2 && name.eq_ignore_ascii_case(option);
        self.options.iter().find(|(_, names)| names.iter().any(is_it)).map(|(&takes, _)| takes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_program_is_listed_twice() {
        let names: usize = PROGRAMS.programs.iter().map(|program| program.names.len()).sum();
        assert_eq!(BY_NAME.len(), names);
    }
}
