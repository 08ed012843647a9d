//! The look into a folder that the catalog excludes, where a transcript can have been hidden.

use std::io;

use super::{FileStatus, Fit, Walk};
use crate::catalog::locations::Entry;
use crate::discover::EvidencePath;
use crate::source::Kind;

/// How many files and folders in one home's excluded folders are looked at.
const MAX_EXCLUDED_ENTRIES: usize = 500_000;
/// How many levels and names of subfolders are recorded.
const OUTLINE_LEVELS: usize = 3;
const OUTLINE_NAMES: usize = 200;

/// What is recorded of an excluded folder.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    /// `None` if not all of it could be looked at.
    pub bytes: Option<u64>,
    /// The upper levels of its subfolders.
    pub folders: Vec<String>,
}

impl Walk<'_> {
    /// Takes only what is parsed, and follows no link.
    pub(super) fn excluded_folder(
        &mut self,
        folder: &EvidencePath,
        relative: &str,
        entry: Option<&'static Entry>,
    ) {
        let Some(children) = self.children(folder, relative) else { return };
        let mut outline = Outline { bytes: Some(0), folders: Vec::new() };
        self.look_through(children, relative.len() + 1, &mut outline);
        self.list(folder, entry, FileStatus::Excluded(Some(outline.into())));
    }

    /// The paths of `children` below the excluded folder start at byte `top`.
    fn look_through(
        &mut self,
        children: impl Iterator<Item = (EvidencePath, String)>,
        top: usize,
        outline: &mut Outline,
    ) {
        for (child, relative) in children {
            self.excluded_entries += 1;
            if self.excluded_entries > MAX_EXCLUDED_ENTRIES {
                if self.excluded_entries == MAX_EXCLUDED_ENTRIES + 1 {
                    let cause = format!(
                        "from here on, the home's excluded folders are over the limit of {MAX_EXCLUDED_ENTRIES} entries, and were not searched for transcripts"
                    );
                    self.fail(&child, None, cause);
                }
                outline.bytes = None;
                return;
            }
            match child.kind() {
                Kind::Folder if !self.is_other_home(&child) => {
                    let inner = &relative[top..];
                    if inner.matches('/').count() < OUTLINE_LEVELS
                        && outline.folders.len() < OUTLINE_NAMES
                    {
                        outline.folders.push(inner.to_owned());
                    }
                    match self.children(&child, &relative) {
                        Some(children) => self.look_through(children, top, outline),
                        None => outline.bytes = None,
                    }
                }
                Kind::File => {
                    let size = self.excluded_file(&child, relative);
                    outline.bytes =
                        outline.bytes.zip(size).map(|(sum, size)| sum.saturating_add(size));
                }
                _ if let Some(cause) = child.place().gap() => self.fail(&child, None, cause),
                _ => {}
            }
        }
    }

    /// Returns its size.
    fn excluded_file(&mut self, file: &EvidencePath, relative: String) -> Option<u64> {
        let entry = self.candidate.layout.classify(&relative).filter(|it| it.parser.is_some());
        match self.look_at(file, entry) {
            Ok((source, found)) => {
                let size = source.meta.size;
                if let Some((entry, fit)) = found.or(entry.map(|entry| (entry, Fit::Path))) {
                    self.take(file, relative, source, entry, fit);
                }
                Some(size)
            }
            // A running agent makes and removes its scratch files all the time.
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Some(0),
            Err(cause) => {
                self.fail(file, entry, cause.to_string());
                None
            }
        }
    }
}
