//! What makes the model work, other than a prompt.

use super::{Text, words};

words! {
    /// What started a turn.
    Requester {
        User = "user",
        Schedule = "schedule",
        /// Another session, or the agent itself.
        Agent = "agent",
    }
}

/// A message that software sent in the user's place.
#[derive(Clone, Debug)]
pub struct MachineMessage {
    pub by: Option<Requester>,
    /// What it asks for, without its wrapper.
    pub request: Text,
    /// All of it, if it was submitted like a prompt. A person could then have typed it.
    pub submitted: Option<Text>,
}
