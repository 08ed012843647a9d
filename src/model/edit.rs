//! What a file tool or a patch does to one file.

use super::Text;

#[derive(Clone, Debug, PartialEq)]
pub struct FileEdit {
    /// As the call spells it.
    pub path: String,
    /// Where the new contents go instead. The file at `path` is then removed.
    pub moved_to: Option<String>,
    pub kind: EditKind,
    /// Its meaning depends on `kind`.
    pub text: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EditKind {
    /// `text` is the whole new file.
    Write,
    /// `text` is added at the end. The file is created if it is missing.
    Append,
    Delete,
    /// The file is changed in a way that the record does not determine.
    Unknown,
    /// `text` is the lines that follow a patch's `*** Update File:`.
    Chunks,
    /// `text` is a unified diff that the agent computed, without the lines that name the files.
    UnifiedDiff,
    /// `text` is a JSON list of pairs: a string to find, and what takes its place.
    Replace(Occurrence),
}

/// Which occurrences of a string a tool replaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Occurrence {
    /// The tool fails if there are several.
    Only,
    First,
    All,
}

impl FileEdit {
    pub fn new(path: impl Into<String>, kind: EditKind, text: Text) -> Self {
        Self { path: path.into(), moved_to: None, kind, text }
    }

    pub fn unknown(path: impl Into<String>) -> Self {
        Self::new(path, EditKind::Unknown, Text::default())
    }
}
