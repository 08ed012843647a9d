//! What a record shows of how a call ended.

use xxhash_rust::xxh3::xxh3_64;

use super::{Decider, Digest, Fingerprint, Forms, words};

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

words! {
    /// Whether a record shows that the call began to run.
    #[derive(Default)]
    Started {
        Yes = "yes",
        No = "no",
        /// The record would read the same if a request for approval had stopped the call.
        IfAllowed = "if_allowed",
        #[default]
        Unknown = "unknown",
    }
}

words! {
    /// The agent numbers each of these on its own.
    ProcessKind {
        /// A command of `exec_command`.
        Session = "session",
        /// A code-mode script.
        Cell = "cell",
        /// A harness's background command.
        Task = "task",
    }
}

/// Something that went on running after its call was answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Process {
    pub kind: ProcessKind,
    id_hash: u64,
}

impl Process {
    pub fn new(kind: ProcessKind, id: &str) -> Self {
        Self { kind, id_hash: xxh3_64(id.as_bytes()) }
    }
}

/// The refusal of one of a script's calls, which ended the script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InnerRefusal {
    pub outcome: Outcome,
    pub by: Option<Decider>,
    /// Of the command that the refusal names, if it names one.
    pub command: Option<Fingerprint>,
}

/// The default claims nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status {
    pub outcome: Outcome,
    pub started: Started,
    /// It comes from the agent's item, or from a header that shows a process. Neither can be
    /// imitated by what a command prints.
    pub is_from_agent: bool,
    pub exit_code: Option<i32>,
    pub duration_ms: Option<u64>,
    /// Under which the call went on running after this result.
    pub process: Option<Process>,
    /// How the process that the call polled has ended, if it has.
    pub polled_end: Option<Outcome>,
    pub refused_by: Option<Decider>,
    /// The refusal is one that can follow a request for approval.
    pub may_have_asked: bool,
    pub inner_refusal: Option<InnerRefusal>,
    pub output: Forms,
    /// Of the call's arguments as its item has them.
    pub call_item: Option<Digest>,
}

impl Status {
    pub fn of(outcome: Outcome) -> Self {
        let started = match outcome {
            Outcome::Ok | Outcome::Failed | Outcome::Running => Started::Yes,
            Outcome::Declined | Outcome::NotRun => Started::No,
            Outcome::Interrupted => Started::IfAllowed,
            Outcome::Unknown => Started::Unknown,
        };
        Self { outcome, started, ..Self::default() }
    }

    /// The call ran, and nothing says how it ended.
    pub fn ran() -> Self {
        Self { started: Started::Yes, ..Self::default() }
    }

    pub fn exited(code: i32) -> Self {
        let outcome = if code == 0 { Outcome::Ok } else { Outcome::Failed };
        Self { exit_code: Some(code), is_from_agent: true, ..Self::of(outcome) }
    }

    pub fn is_ending(&self) -> bool {
        !matches!(self.outcome, Outcome::Unknown | Outcome::Running)
    }

    /// This status, which the model was sent, together with that of the call's item. The item is
    /// the stronger evidence, but it says less of why a call was stopped.
    pub fn with_item(self, item: Self) -> Self {
        let status = match (self.outcome, item.started) {
            (Outcome::Interrupted, Started::Yes) => Self { outcome: self.outcome, ..item },
            // An item says "declined" whoever refused, and "failed" of a process that never began.
            (Outcome::Declined | Outcome::NotRun, started) if started != Started::Yes => {
                Self { is_from_agent: item.is_from_agent, ..self }
            }
            (_, Started::Yes) if self.outcome == item.outcome => {
                Self { exit_code: item.exit_code.or(self.exit_code), ..item }
            }
            (_, Started::Yes | Started::No) => item,
            _ if self.is_ending() || !item.is_ending() => self,
            _ => Self { outcome: item.outcome, process: None, ..self },
        };
        Self {
            duration_ms: item.duration_ms.or(self.duration_ms),
            output: item.output.or(self.output),
            call_item: item.call_item.or(self.call_item),
            ..status
        }
    }
}
