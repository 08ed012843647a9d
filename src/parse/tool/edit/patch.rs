//! Splits a patch for `apply_patch` into its files.

use crate::model::{EditKind, FileEdit, Text};

/// What a header does with the path that it names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Add,
    Update,
    Delete,
    Move,
}

impl Verb {
    /// The verb and the path of a header, given what follows its `*** `.
    pub fn split(header: &str) -> Option<(Self, &str)> {
        const VERBS: [(&str, Verb); 4] = [
            ("Add File: ", Verb::Add),
            ("Update File: ", Verb::Update),
            ("Delete File: ", Verb::Delete),
            ("Move to: ", Verb::Move),
        ];
        VERBS.iter().find_map(|(words, verb)| Some((*verb, header.strip_prefix(words)?)))
    }
}

/// The part of a patch that is about one file.
struct Section<'a> {
    kind: EditKind,
    path: &'a str,
    moved_to: Option<&'a str>,
    body: String,
}

/// `None` if the agent rejects the patch, or if its releases read it differently. So too if it has
/// an `*** Environment ID:`, which makes it a patch to another machine's files.
pub fn split(patch: &str) -> Option<Vec<FileEdit>> {
    let lines: Vec<&str> = patch.trim().lines().collect();
    let mut sections: Vec<Section> = Vec::new();
    for line in between_markers(&lines)? {
        // Of a line that ends in several carriage returns, each release takes off another number.
        if line.ends_with('\r') {
            return None;
        }
        // In an update, an indented header is a line of context.
        let is_updating = sections.last().is_some_and(|last| last.kind == EditKind::Chunks);
        let trimmed = if is_updating { line.trim_end() } else { line.trim() };
        let Some((verb, path)) = trimmed.strip_prefix("*** ").and_then(Verb::split) else {
            sections.last_mut()?.add_line(line)?;
            continue;
        };
        let kind = match verb {
            Verb::Add => EditKind::Write,
            Verb::Update => EditKind::Chunks,
            Verb::Delete => EditKind::Delete,
            // Only older releases keep the spaces at the end of this path.
            Verb::Move if trimmed != *line => return None,
            Verb::Move => {
                sections.last_mut()?.move_to(path)?;
                continue;
            }
        };
        sections.push(Section { kind, path, moved_to: None, body: String::new() });
    }
    let edit = |Section { kind, path, moved_to, body }| FileEdit {
        moved_to: moved_to.map(str::to_owned),
        ..FileEdit::new(path, kind, Text::from(body))
    };
    Some(sections.into_iter().map(edit).collect())
}

fn between_markers<'a>(lines: &'a [&'a str]) -> Option<&'a [&'a str]> {
    // Some models wrap the patch in a here-document although no shell reads it.
    let lines = match lines {
        ["<<EOF" | "<<'EOF'" | "<<\"EOF\"", inner @ .., last] if last.ends_with("EOF") => inner,
        _ => lines,
    };
    let [first, inner @ .., last] = lines else { return None };
    (first.trim() == "*** Begin Patch" && last.trim() == "*** End Patch").then_some(inner)
}

impl<'a> Section<'a> {
    fn add_line(&mut self, line: &str) -> Option<()> {
        self.body.push_str(match self.kind {
            EditKind::Write => line.strip_prefix('+')?,
            EditKind::Chunks => line,
            _ => return None,
        });
        self.body.push('\n');
        Some(())
    }

    /// A move to the file's own path is refused here: the agent writes it and then removes it.
    fn move_to(&mut self, target: &'a str) -> Option<()> {
        let is_in_place =
            self.kind == EditKind::Chunks && self.body.is_empty() && self.moved_to.is_none();
        (is_in_place && target != self.path).then(|| self.moved_to = Some(target))
    }
}
