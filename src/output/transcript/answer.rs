//! An answer to a request for approval, in plain words.

use crate::model::{Decider, Text, Verdict};

/// As `declined by the user's client: not on Fridays`.
pub fn words(verdict: Verdict, by: Option<Decider>, note: Option<&Text>) -> Text {
    let verdict = match verdict {
        Verdict::Accepted => "accepted",
        Verdict::Remembered => "accepted and remembered",
        Verdict::Declined => "declined",
        Verdict::Unknown => "an answer that is not known",
    };
    let by = match by {
        Some(Decider::User) => " by the user's client",
        Some(Decider::Model) => " by the reviewing model",
        Some(Decider::Hook) => " by a hook",
        Some(Decider::Rule) => " by a rule",
        None => "",
    };
    match note {
        Some(note) => note.prefixed(&format!("{verdict}{by}: ")),
        None => format!("{verdict}{by}").into(),
    }
}
