//! One kind of folder: where it lies, how it is recognised and what each file in it is.

use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobMatcher, GlobSet};
use serde::Deserialize;

use super::{HomeKind, Os, Parser, Secrecy};
use crate::model::Agent;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layout {
    pub id: String,
    pub kind: HomeKind,
    pub about: String,
    pub reference: String,
    #[serde(default)]
    pub places: Vec<Location>,
    /// A folder anywhere has this layout if it holds every path of one of these lists.
    #[serde(default)]
    pub signs: Vec<Vec<Pattern>>,
    /// The agent to assume for a folder that was recognised only by its `signs`.
    pub implies: Option<Agent>,
    /// Names that tell a home from a project's folder of the same name.
    #[serde(default)]
    pub marks: Vec<Pattern>,
    /// The folder counts as evidence only if the same user has another folder of the agent.
    #[serde(default)]
    pub companion: bool,
    /// If a companion's files contain this text, it counts as evidence even without such a folder.
    pub telltale: Option<String>,
    /// The key in a home's `config.toml` that names such a folder.
    pub setting: Option<String>,
    /// The environment variable that names such a folder.
    pub variable: Option<String>,
    pub nested: Option<Nested>,
    /// The file that holds the installation's id.
    pub identity: Option<String>,
    /// The folder that has a subfolder for each installed release.
    pub releases: Option<String>,
    /// The files that can hold the default settings. The first that exists is used.
    #[serde(default)]
    pub defaults: Vec<String>,
    #[serde(rename = "entry")]
    pub entries: Vec<Entry>,
    #[serde(skip)]
    matchers: OnceLock<Matchers>,
}

/// A folder of another layout inside this one.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Nested {
    pub folder: String,
    pub layout: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Location {
    /// Starts with `~/` for a user's folder, or with `/` for the root of a disk.
    pub path: Pattern,
    pub agent: Agent,
    /// The systems on which it applies. Empty means all.
    #[serde(default)]
    pub os: Vec<Os>,
    /// Where it is instead if a variable is set, as `$NAME` or `$NAME/below`.
    #[serde(default)]
    moved: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub id: String,
    /// Globs below the folder. The first entry that matches wins, and an exclusion beats any.
    pub paths: Vec<String>,
    /// Names by which such a file is known outside any home.
    #[serde(default)]
    pub loose: Vec<String>,
    /// Recognises the file by its first bytes: they must start with the first string of one of
    /// these lists, and contain that list's other strings.
    #[serde(default)]
    pub contents: Vec<Vec<String>>,
    /// What it is evidence of, or why it is excluded.
    pub about: String,
    pub parser: Option<Parser>,
    #[serde(default = "no_secrets")]
    pub secrecy: Secrecy,
    /// The one agent that obeys the file, in a folder that several share.
    pub agent: Option<Agent>,
    #[serde(default)]
    pub excluded: bool,
}

fn no_secrets() -> Secrecy {
    Secrecy::None
}

#[derive(Debug)]
struct Matchers {
    entries: Matcher<usize>,
    folders: Matcher<()>,
    /// The folders on the way to an entry that is parsed.
    parsed_folders: Matcher<()>,
}

impl Layout {
    /// The entry for a path below the folder, in any letter case.
    pub fn classify(&self, relative: &str) -> Option<&Entry> {
        self.matchers().entries.first(relative).map(|index| &self.entries[index])
    }

    /// Whether any entry can lie in the subfolder `relative`.
    pub fn reaches(&self, relative: &str) -> bool {
        self.matchers().folders.first(relative).is_some()
    }

    /// Whether a file that is parsed can be at or below `relative`.
    pub fn leads_to_parsed(&self, relative: &str) -> bool {
        self.classify(relative).is_some_and(|entry| entry.parser.is_some())
            || self.matchers().parsed_folders.first(relative).is_some()
    }

    /// Whether everything in the folder belongs to it.
    pub fn is_whole(&self) -> bool {
        self.entries.iter().any(Entry::is_catch_all)
    }

    fn matchers(&self) -> &Matchers {
        self.matchers.get_or_init(|| {
            let mut entries: Vec<_> = self.entries.iter().enumerate().collect();
            entries.sort_by_key(|(_, entry)| !entry.excluded);
            let paths =
                || entries.iter().flat_map(|&(at, entry)| entry.paths.iter().map(move |p| (p, at)));
            let folders = if self.is_whole() {
                vec!["**"]
            } else {
                paths().flat_map(|(path, _)| folders_of(path)).collect()
            };
            let folders = Matcher::new(folders.into_iter().map(|folder| (folder, ())));
            let parsed = paths().filter(|&(_, at)| self.entries[at].parser.is_some());
            let parsed = parsed.flat_map(|(path, _)| folders_of(path)).map(|folder| (folder, ()));
            Matchers {
                entries: Matcher::new(paths()),
                folders,
                parsed_folders: Matcher::new(parsed),
            }
        })
    }
}

/// The globs that match the parent folders of whatever `path` matches.
fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    let parents = path.match_indices('/').map(|(at, _)| &path[..at]);
    let parents = parents.filter(|it| it.matches('{').count() == it.matches('}').count());
    parents.chain(path.ends_with("**").then_some(path))
}

impl Location {
    pub fn is_per_user(&self) -> bool {
        self.path.text.starts_with('~')
    }

    pub fn parts(&self) -> &[Part] {
        &self.path.parts[1..]
    }

    /// Each variable that moves it, with the path below the variable's value.
    pub fn moves(&self) -> impl Iterator<Item = (&str, &str)> {
        let moves = self.moved.iter().map(|moved| moved.trim_start_matches('$'));
        moves.map(|moved| moved.split_once('/').unwrap_or((moved, "")))
    }
}

impl Entry {
    pub fn is_catch_all(&self) -> bool {
        self.paths == ["**"]
    }
}

/// Finds the first of many globs that matches, in any letter case.
#[derive(Debug)]
pub struct Matcher<T> {
    globs: GlobSet,
    values: Vec<T>,
}

impl<T: Copy> Matcher<T> {
    pub fn new(pairs: impl Iterator<Item = (impl AsRef<str>, T)>) -> Self {
        let (globs, values): (Vec<_>, _) =
            pairs.map(|(text, value)| (glob(text.as_ref()), value)).unzip();
        Self { globs: GlobSet::new(globs).expect("the catalog's globs compile"), values }
    }

    pub fn first(&self, path: &str) -> Option<T> {
        self.globs.matches(path.to_ascii_lowercase()).first().map(|&index| self.values[index])
    }
}

/// A glob as an unanchored regular expression in lower case.
pub fn regex_of(text: &str) -> String {
    glob(text).regex().trim_start_matches("(?-u)^").trim_end_matches('$').to_owned()
}

fn glob(text: &str) -> Glob {
    let glob = text.to_ascii_lowercase();
    let glob = GlobBuilder::new(&glob).literal_separator(true).empty_alternates(true).build();
    glob.unwrap_or_else(|error| panic!("catalog/locations: {error}"))
}

/// A path that is looked for one name at a time.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub struct Pattern {
    pub text: String,
    pub parts: Vec<Part>,
}

#[derive(Debug)]
pub struct Part {
    pub text: String,
    glob: OnceLock<GlobMatcher>,
}

impl From<String> for Pattern {
    fn from(path: String) -> Self {
        let part = |text: &str| Part { text: text.to_owned(), glob: OnceLock::new() };
        Self { parts: path.split('/').map(part).collect(), text: path }
    }
}

impl Part {
    pub fn is_literal(&self) -> bool {
        !self.text.contains(['*', '?'])
    }

    pub fn matches(&self, name: &str) -> bool {
        if self.is_literal() {
            return self.text.eq_ignore_ascii_case(name);
        }
        let glob = self.glob.get_or_init(|| glob(&self.text).compile_matcher());
        glob.is_match(name.to_ascii_lowercase())
    }
}
