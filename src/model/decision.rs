//! An answer to a request for approval.

use super::{Fingerprint, Name, Text, words};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Accepted,
    /// Accepted, with a grant for the session or for good.
    Remembered,
    Declined,
    /// Timed out, or in a spelling that is not known.
    Unknown,
}

words! {
    /// Who allowed or refused a call.
    Decider {
        /// The client, which normally shows the question to a person.
        User = "user",
        /// The automatic reviewer.
        Model = "model",
        Hook = "hook",
        Rule = "rule",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub verdict: Verdict,
    pub by: Option<Decider>,
    /// The call that it governs, where the record names one.
    pub call_id: Option<Name>,
    /// What else the answer says, in plain words: a reason, or what is remembered.
    pub note: Option<Text>,
    /// Of the reviewer's thread and answer, which two stores can hold in different words.
    pub review: Option<Fingerprint>,
}

impl Decision {
    pub fn new(verdict: Verdict, by: Option<Decider>, call_id: Option<Name>) -> Self {
        Self { verdict, by, call_id, note: None, review: None }
    }
}
