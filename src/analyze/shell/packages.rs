//! The packages that a package manager is told to install.

use super::arguments::{Arguments, Word};
use crate::catalog::programs::Takes;

#[derive(Clone, Debug, PartialEq)]
pub struct Package {
    pub manager: &'static str,
    /// As it was asked for, which can be a URL or a file.
    pub name: String,
    /// What was asked for, such as `1.2.0` or `>=2`.
    pub version: Option<String>,
}

pub fn of(arguments: &Arguments) -> Vec<Package> {
    let Some(manager) = &arguments.program.manager else { return Vec::new() };
    // A folder is the project itself, or a part of it.
    let is_named = |word: &&Word| {
        let is_folder = matches!(word.text.split('[').next(), Some("" | "." | ".."))
            || word.text.ends_with("...");
        !word.expansions.variables && !word.expansions.other && !is_folder
    };
    let package = |word: &Word| {
        let (name, version) = name_and_version(word.text);
        let version = version.or(arguments.value_of(Takes::Version).map(|it| it.text));
        Package { manager, name: name.to_owned(), version: version.map(str::to_owned) }
    };
    arguments.operands().iter().filter(is_named).map(package).collect()
}

/// Of `@scope/name@1.0`, `name[extra]>=2`, `name=1.0` and `vendor/name:^1`.
fn name_and_version(request: &str) -> (&str, Option<&str>) {
    let is_place = request.contains("://")
        || request.starts_with(['.', '/', '~'])
        || request.starts_with("git@");
    let is_separator = |&(at, letter): &(usize, char)| match letter {
        '@' => at > 0,
        ':' => request[at + 1..].starts_with(|it: char| !it.is_alphabetic() && it != '\\'),
        _ => "=<>!~".contains(letter),
    };
    match request.char_indices().find(is_separator).filter(|_| !is_place) {
        Some((at, _)) => {
            let name = request[..at].split('[').next().unwrap_or_default().trim_end();
            (name, Some(request[at..].trim_start_matches(['@', '=', ':'])))
        }
        None if is_place => (request, None),
        None => (request.split('[').next().unwrap_or(request), None),
    }
}
