//! Which program takes a credential in which argument. The catalog's header explains each word.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use foldhash::HashMap;
use serde::Deserialize;

/// What can follow a program's name, in plain or JSON-escaped text.
pub const AFTER_PROGRAM: [&str; 8] = [" ", "\t", "\n", "\\", "\"", "'", ".e", ".E"];

pub static CREDENTIALS: LazyLock<Credentials> = LazyLock::new(|| {
    let text = include_str!("../../../catalog/credentials.toml");
    crate::catalog::load("credentials.toml", text)
});

static BY_NAME: LazyLock<HashMap<&str, Vec<&Usage>>> = LazyLock::new(|| {
    let mut by_name: HashMap<_, Vec<_>> = HashMap::default();
    for usage in &CREDENTIALS.usages {
        usage.names.iter().for_each(|name| by_name.entry(&**name).or_default().push(usage));
    }
    by_name
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Credentials {
    #[serde(rename = "program")]
    usages: Vec<Usage>,
}

/// One way in which some programs are given credentials.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Usage {
    names: Vec<String>,
    pub subcommand: Vec<String>,
    pub clusters: bool,
    pub switches: String,
    pub detached: bool,
    pub harmless: Vec<String>,
    pub wraps: bool,
    pub values: Vec<String>,
    pub operand: Option<isize>,
    pub operand_is: Option<Credential>,
    pub separator: Option<char>,
    pub fields: bool,
    pub pairs: bool,
    pub input: Option<Credential>,
    pub options: BTreeMap<Credential, Vec<String>>,
}

/// What an option takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Credential {
    Password,
    Attached,
    Login,
    Header,
    Fields,
    Stdin,
}

impl Credentials {
    pub fn programs(&self) -> impl Iterator<Item = &str> {
        self.usages.iter().flat_map(|usage| &usage.names).map(String::as_str)
    }

    pub fn of(&self, program: &str) -> &'static [&'static Usage] {
        BY_NAME.get(program).map_or(&[], Vec::as_slice)
    }

    /// Whether this option takes a credential, whatever the program.
    pub fn is_common_option(&self, name: &str) -> bool {
        self.of_every_program().flat_map(|it| it.options.values().flatten()).any(|it| it == name)
    }

    pub fn of_every_program(&self) -> impl Iterator<Item = &Usage> {
        self.usages.iter().filter(|usage| usage.names.is_empty())
    }
}
