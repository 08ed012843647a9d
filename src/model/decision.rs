//! An answer to a request for approval.

use super::Name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Accepted,
    /// Accepted, with a grant for the session or for good.
    Remembered,
    Declined,
    /// Timed out, or in a spelling that is not known.
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub verdict: Verdict,
    /// The call that it governs, where the record names one.
    pub call_id: Option<Name>,
}
