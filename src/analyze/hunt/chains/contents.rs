//! The text that calls have put in one file.

use crate::model::{EditKind, Text};
use crate::parse::tool::edit;

/// No more of a file's text is kept, with its edits.
const MAX_TEXT_BYTES: usize = 256 << 10;
const MAX_EDITS: usize = 64;

/// The edits are applied only if the file is run or sent.
#[derive(Clone, Debug, Default)]
pub struct Contents {
    edits: Vec<(EditKind, Text)>,
    pub is_too_large: bool,
}

impl Contents {
    pub fn push(&mut self, kind: EditKind, text: Text) {
        if kind == EditKind::Write {
            *self = Self::default();
        }
        if self.edits.len() == MAX_EDITS {
            self.edits = vec![(EditKind::Write, self.text().into())];
        }
        if self.bytes() + text.size() > MAX_TEXT_BYTES {
            self.is_too_large = true;
        } else {
            self.edits.push((kind, text));
        }
    }

    pub fn extend(&mut self, other: &Self) {
        self.is_too_large |= other.is_too_large;
        self.push(EditKind::Append, other.text().into());
    }

    pub fn text(&self) -> String {
        let apply = |before: String, (kind, text): &(EditKind, Text)| {
            edit::approximate(*kind, &text.decode(), &before)
        };
        self.edits.iter().fold(String::new(), apply)
    }

    pub fn bytes(&self) -> usize {
        self.edits.iter().map(|(_, text)| text.size()).sum()
    }
}
