//! A tool call and how it ended.

use super::{Event, Name, Text, words};

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub event: Event,
    /// Unknown only for a result whose call is lost.
    pub tool: Option<Name>,
    pub id: Option<Name>,
    pub command: Option<Text>,
    pub paths: Vec<String>,
    /// The call's own working directory, where it names one. It can be relative to the turn's.
    pub cwd: Option<Name>,
    /// It asked to run outside the sandbox.
    pub escalated: bool,
    pub justification: Option<Text>,
    /// The running process that it writes to or polls: see [`Status::process`].
    pub process: Option<i64>,
    /// What it tells another agent to do.
    pub task: Option<Text>,
}

impl Call {
    pub fn new(event: Event, tool: Option<Name>, id: Option<Name>) -> Self {
        Self {
            event,
            tool,
            id,
            command: None,
            paths: Vec::new(),
            cwd: None,
            escalated: false,
            justification: None,
            process: None,
            task: None,
        }
    }

    /// What a call and its results have in common. It is unique for as long as the call is held.
    pub fn identity(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

words! {
    #[derive(Default)]
    Outcome {
        Ok = "ok",
        Failed = "failed",
        Declined = "declined",
        NotRun = "not_run",
        Interrupted = "interrupted",
        Running = "running",
        #[default]
        Unknown = "unknown",
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status {
    pub outcome: Outcome,
    pub exit_code: Option<i32>,
    pub duration_ms: Option<u64>,
    /// The number under which the command went on running after this result.
    pub process: Option<i64>,
}

impl Status {
    pub fn of(outcome: Outcome) -> Self {
        Self { outcome, ..Self::default() }
    }

    pub fn exited(code: i32) -> Self {
        let outcome = if code == 0 { Outcome::Ok } else { Outcome::Failed };
        Self { exit_code: Some(code), ..Self::of(outcome) }
    }
}
