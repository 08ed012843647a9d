//! Masks a text: the one way in which secrets are kept out of any output.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::fmt;

use super::secret::STARS;
use super::{Known, find};
use crate::model::Text;
use crate::model::table::{Column, Kind};

/// Columns that the program words itself, or that lead back to the record. If they were masked, the
/// evidence could spoil an id by using it as a password.
const OWN_COLUMNS: &[&str] = &[
    "event_id",
    "rule_id",
    "rule",
    "secret_type",
    "secret_masked",
    "fingerprint",
    "secrets_sent",
    "source_event_id",
    "origin_event_id",
    "related_event_ids",
    "finding_ids",
    "summary_ids",
    "rule_ids",
    "session_ids",
    "host",
    "user",
    "session_id",
    "parent_session_id",
    "short_id",
    "turn_id",
    "tool_use_id",
    "tool_name",
    "source_file",
    "result_source_file",
];

/// Masks what is recognised in the text itself, and what is known from elsewhere.
#[derive(Default)]
pub struct Masker {
    known: Known,
}

impl Masker {
    pub fn new(known: Known) -> Self {
        Self { known }
    }

    pub fn applies_to<T>(column: &Column<T>) -> bool {
        !matches!(column.kind, Kind::Word(_)) && !OWN_COLUMNS.contains(&column.name)
    }

    /// `None` if `text` holds no secret.
    pub fn mask(&self, text: &str) -> Option<String> {
        let recognised = find(text).into_iter().map(|it| (it.range.clone(), it.masked()));
        let mut masks: Vec<_> = recognised.chain(self.known.find(text)).collect();
        masks.sort_by_key(|(range, _)| (range.start, Reverse(range.end)));
        masks.dedup_by(|(next, _), (kept, mask)| {
            let overlaps = next.start < kept.end;
            if overlaps && next.end > kept.end {
                kept.end = next.end;
                STARS.clone_into(mask);
            }
            overlaps
        });
        let (mut masked, mut copied) = (String::new(), 0);
        for (range, mask) in &masks {
            masked.extend([&text[copied..range.start], mask]);
            copied = range.end;
        }
        (!masks.is_empty()).then(|| masked + &text[copied..])
    }

    pub fn mask_text(&self, text: &Text) -> Option<Text> {
        self.mask(&text.decode()).map(Text::from)
    }

    pub fn masked<'a>(&self, text: impl Into<Cow<'a, str>>) -> Cow<'a, str> {
        let text = text.into();
        self.mask(&text).map_or(text, Cow::Owned)
    }

    /// What a reader must be told, if masking may have missed a known secret.
    pub fn warning(&self) -> Option<&'static str> {
        self.known.is_full().then_some(
            "Too many secrets to remember: some are masked only where their shape or label shows them",
        )
    }
}

/// Shows nothing of the secrets.
impl fmt::Debug for Masker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Masker").finish_non_exhaustive()
    }
}
