//! Findings in the text of a settings file or a shell snapshot.

use std::ops::Range;

use super::excerpt::Excerpts;
use super::finding::Finding;
use crate::catalog::findings::Check;
use crate::catalog::locations::Parser;
use crate::catalog::secrets::is_in_name;
use crate::read::document::Document;
use crate::source::Artifact;

/// How much of a long line is looked at on each side of a match.
const CONTEXT_BYTES: usize = 1000;

#[derive(Clone, Copy)]
pub struct SearchedFile<'a> {
    pub file: &'a Artifact,
    pub document: &'a Document,
}

impl SearchedFile<'_> {
    pub fn is_snapshot(self) -> bool {
        self.file.parser == Some(Parser::ShellSnapshot)
    }

    /// About the text at `range`, which the excerpt gives as `shown`.
    pub fn finding(self, check: Check, range: Range<usize>, shown: &str) -> Finding {
        let text = self.document.text();
        let before =
            &text[text.ceil_char_boundary(range.start.saturating_sub(CONTEXT_BYTES))..range.start];
        let before = before.rsplit('\n').next().unwrap_or_default();
        let (line, at) = if self.is_snapshot() {
            let after = &text[range.end..text.floor_char_boundary(range.end + CONTEXT_BYTES)];
            let after = after.lines().next().unwrap_or_default();
            (format!("{before}{shown}{after}"), range.start - before.len())
        } else {
            // The rest of a setting's line can hold a secret that nothing recognises.
            let name = name_before(before).map(|name| format!("{name} = ")).unwrap_or_default();
            (format!("{}: {name}{shown}", self.file.file_name()), range.start)
        };
        let origin = self.document.origin(&self.file.file, at);
        Finding {
            at: self.file.source.meta.modified,
            is_in_settings: !self.is_snapshot(),
            ..Finding::new(check.rule(), origin, Excerpts::of(line.into()).around(shown))
        }
    }
}

/// The name that `text` ends by assigning to.
fn name_before(text: &str) -> Option<&str> {
    const AROUND: [char; 3] = [' ', '"', '\''];
    let text = text.trim_end_matches(AROUND).strip_suffix(['=', ':'])?.trim_end_matches(AROUND);
    let length = text.bytes().rev().take_while(|&byte| is_in_name(byte)).count();
    // What follows `//` is the user in a URL.
    let (rest, name) = text.split_at(text.len() - length);
    (length > 0 && !rest.ends_with('/')).then_some(name)
}
