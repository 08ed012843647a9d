//! Which keys of a settings file grant something or start a program, and what a secret looks like.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::locations::Parser;
use crate::model::Starter;

pub static SETTINGS: LazyLock<Settings> =
    LazyLock::new(|| super::load("settings.toml", include_str!("../../catalog/settings.toml")));

/// Compiled only when a value is about to be shown.
pub static URL_SECRETS: LazyLock<Vec<Regex>> = LazyLock::new(|| compile(&SETTINGS.secrets.in_urls));
pub static COMMAND_SECRETS: LazyLock<Vec<Regex>> =
    LazyLock::new(|| compile(&SETTINGS.secrets.in_commands));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub withheld: Vec<String>,
    secrets: Secrets,
    pub agent: Dialect,
    pub plugin: Dialect,
    pub plugin_files: PluginFiles,
    pub desktop: Dialect,
    pub legacy: Dialect,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Secrets {
    name: String,
    in_urls: Vec<String>,
    in_commands: Vec<String>,
}

/// The keys of one product's files.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Dialect {
    pub profiles: Option<String>,
    pub approval: Option<String>,
    pub sandbox: Option<String>,
    /// The table whose names are the paths of projects.
    pub project_tables: Option<String>,
    pub project_paths: Vec<String>,
    pub role_files: Vec<String>,
    pub grants: Vec<String>,
    pub autoruns: Vec<Autorun>,
    pub scripts: Vec<String>,
    pub providers: Vec<Provider>,
    pub history_off: Option<Switch>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Autorun {
    pub key: String,
    pub starter: Starter,
    /// How many parts of the key make its name, if not all.
    pub name_parts: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Provider {
    pub key: String,
    pub id: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Switch {
    pub key: String,
    pub values: Vec<String>,
}

/// Where an installed plugin's files are.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PluginFiles {
    pub cache: String,
    pub preferred_version: String,
    pub remote_install: String,
    pub manifests: Vec<String>,
    pub parts: Vec<PluginPart>,
    pub portable: PortablePlugin,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PluginPart {
    pub key: String,
    #[serde(default)]
    pub takes_list: bool,
    pub default: String,
    pub parser: Parser,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PortablePlugin {
    pub manifest: String,
    pub schema: String,
    pub servers: String,
}

fn compile(patterns: &[String]) -> Vec<Regex> {
    // ASCII classes compile many times faster than Unicode ones.
    let spell = |pattern: &String| {
        let pattern = pattern.replace("NAME", &SETTINGS.secrets.name);
        pattern.replace(r"\w", "[[:word:]]").replace(r"\b", r"(?-u:\b)")
    };
    let compiled = patterns.iter().map(|pattern| Regex::new(&spell(pattern)));
    compiled
        .map(|regex| regex.unwrap_or_else(|error| panic!("catalog/settings.toml: {error}")))
        .collect()
}
