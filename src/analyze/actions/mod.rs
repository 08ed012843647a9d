//! Tool calls, each joined to its prompt, its approval and its result.

mod approval;
mod join;
mod rules;
mod table;

use std::sync::{Arc, OnceLock};

use super::filter::Filter;
use super::hosts::hosts;
use crate::model::{
    Agent, Call, Event, Flag, Flags, Name, Outcome, Permissions, Row, Sandbox, Status, Text, words,
};
pub use join::Actions;
pub use table::OUTCOMES;

words! {
    /// What let a call run, or stopped it.
    Approval {
        Accepted = "accepted",
        Declined = "declined",
        Remembered = "remembered",
        /// An inference: no answer is recorded, and a prefix rule allows the command.
        ByRule = "by_rule",
        NotRequired = "not_required",
        Unknown = "unknown",
    }
}

/// What `outcome` says of a call with no result.
pub const NO_RESULT: &str = "no_result";

#[derive(Clone, Debug)]
pub struct Action {
    /// The call's row; or its result's, if the call itself is lost.
    pub row: Row,
    pub call: Arc<Call>,
    /// The result or `late_result` that holds the output.
    pub result: Option<Row>,
    /// How it ended, which for a long command a later poll can tell.
    pub status: Option<Status>,
    pub prompt: Option<Text>,
    pub parent_session: Option<Name>,
    pub cwd: Option<Name>,
    pub approval: Approval,
    /// Whether a rule that allows the command is known to be older than the call.
    rule_stood: bool,
    hosts: OnceLock<Vec<String>>,
}

impl Action {
    pub fn outcome(&self) -> Option<Outcome> {
        self.status.map(|status| status.outcome)
    }

    pub fn outcome_word(&self) -> &'static str {
        self.outcome().map_or(NO_RESULT, Outcome::as_str)
    }

    /// None where the evidence does not say whether this agent ran it.
    pub fn executed(&self) -> Option<bool> {
        if self.row.flags.contains(Flag::Imported) {
            return None;
        }
        let exited = self.status.is_some_and(|status| status.exit_code.is_some());
        match self.outcome() {
            Some(Outcome::Declined | Outcome::NotRun) => Some(false),
            _ if self.approval == Approval::Declined && !exited => Some(false),
            // The turn may have been stopped while the question was still open.
            Some(Outcome::Interrupted)
                if self.call.escalated && self.approval == Approval::Unknown =>
            {
                None
            }
            Some(_) => Some(true),
            None => None,
        }
    }

    /// Whether the agent's sandbox held it; none if it did not run or that cannot be told.
    pub fn sandboxed(&self) -> Option<bool> {
        let is_governed =
            matches!(self.call.event, Event::Command | Event::FileWrite | Event::Code);
        if self.executed() == Some(false) || self.row.flags.contains(Flag::Imported) {
            return None;
        }
        if self.call.event == Event::UserCommand || self.row.origin.file.agent == Agent::Legacy {
            return Some(false);
        }
        // Input to a running process is as confined as that process, whatever the turn.
        if !is_governed || self.call.process.is_some() {
            return None;
        }
        let granted =
            matches!(self.approval, Approval::Accepted | Approval::Remembered | Approval::ByRule);
        let ran = self
            .status
            .is_some_and(|status| status.exit_code.is_some() || status.process.is_some());
        match self.permissions().and_then(|permissions| permissions.sandbox) {
            Some(Sandbox::FullAccess) => Some(false),
            _ if self.call.escalated => (granted || ran).then_some(false),
            // A command that a rule allows skips the sandbox without asking to.
            _ if self.approval == Approval::ByRule => self.rule_stood.then_some(false),
            // An approval may have been for a second try, outside the sandbox.
            Some(Sandbox::ReadOnly | Sandbox::WorkspaceWrite) => {
                (self.approval == Approval::NotRequired).then_some(true)
            }
            Some(Sandbox::External) | None => None,
        }
    }

    pub fn permissions(&self) -> Option<&Permissions> {
        self.row.scope.permissions.as_deref()
    }

    pub fn output(&self) -> Option<&Text> {
        self.result.as_ref().map(Row::words)
    }

    /// The hosts that the command or the arguments name. A URL in a file being written is no target.
    pub fn hosts(&self) -> &[String] {
        self.hosts.get_or_init(|| match &self.call.command {
            _ if self.call.event == Event::FileWrite => Vec::new(),
            Some(command) => hosts(&command.decode()),
            None => self.call_row().map_or_else(Vec::new, |row| hosts(&row.text.decode())),
        })
    }

    pub fn call_row(&self) -> Option<&Row> {
        self.row.status().is_none().then_some(&self.row)
    }

    /// Whether the timeline, under the same filter, would show the call or its result.
    pub fn passes(&self, filter: &Filter<Row>) -> bool {
        let rows = || [&self.row].into_iter().chain(&self.result);
        rows().any(|row| filter.selects(row)) && rows().any(|row| filter.matches(row))
    }

    pub fn flags(&self) -> Flags {
        let mut flags = self.row.flags;
        self.result
            .iter()
            .flat_map(|result| result.flags.iter())
            .for_each(|flag| flags.insert(flag));
        flags
    }
}
