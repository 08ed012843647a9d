//! What a turn's policy says of a call: whether the agent asks about it, and what confines it.

use crate::analyze::shell;
use crate::catalog::programs::Language;
use crate::catalog::tools::TOOLS;
use crate::model::{Asking, Call, Escalation, Execution, Permissions, Sandbox, Scope, Text};

/// The turn in which a call was made.
#[derive(Clone, Copy)]
pub struct Policy<'a>(pub &'a Scope);

impl Policy<'_> {
    /// False only if the agent runs such a call without asking anyone, whatever its rules.
    ///
    /// `started_by` is the call that started the process to which this one writes.
    pub fn may_ask(self, call: &Call, started_by: Option<&Call>) -> bool {
        let is_unconfined = matches!(self.sandbox(), Some(Sandbox::FullAccess | Sandbox::External));
        let is_lenient = match self.asking() {
            Asking::OnRequest => true,
            Asking::OnFailure => is_unconfined,
            Asking::Never | Asking::Often => false,
        };
        match call.execution {
            Execution::FileTool | Execution::Unconfined | Execution::Internal => false,
            Execution::Legacy | Execution::Unknown => true,
            _ if self.asking() == Asking::Never => false,
            Execution::Input => {
                let is_confined = started_by.is_some_and(|it| it.escalation == Escalation::None);
                call.command.is_some() && !is_unconfined && !is_confined
            }
            Execution::Mcp | Execution::Permissions | Execution::Script => true,
            // Windows has no sandbox unless one is set up, and the agent then asks about most
            // commands. A transcript does not say which it was.
            _ if !is_lenient || self.is_on_windows() => true,
            Execution::Shell => {
                call.escalation != Escalation::None && !is_unconfined
                    || call.line().is_none_or(removes_by_force)
            }
            Execution::Patch => {
                !is_unconfined
                    && (self.sandbox() != Some(Sandbox::WorkspaceWrite)
                        || !self.stays_in_project(call))
            }
        }
    }

    /// Whether a command that was declined may have run in the sandbox before the agent asked.
    pub fn asks_after_running(self, call: &Call) -> bool {
        self.asking() == Asking::OnFailure
            && call.execution == Execution::Shell
            && call.escalation != Escalation::Outside
    }

    /// Whether the sandbox held a call that ran, given how it was let through.
    pub fn sandboxed(self, call: &Call, allowed_by: AllowedBy) -> Option<bool> {
        let can_leave = self.permissions().is_none_or(|permissions| !permissions.denies_reads);
        match (call.execution, self.sandbox()) {
            (Execution::Unconfined | Execution::Mcp | Execution::Legacy, _) => Some(false),
            // Input to a running process is as confined as that process, whatever the turn.
            (Execution::Input | Execution::Internal | Execution::Permissions, _) => None,
            (Execution::Unknown, _) => None,
            (_, Some(Sandbox::FullAccess)) => Some(false),
            (Execution::FileTool | Execution::Script, _) => None,
            (Execution::Shell, _) if call.escalation == Escalation::Outside => {
                can_leave.then_some(false)
            }
            (_, sandbox) => match allowed_by {
                AllowedBy::Rule { predates_call } => (predates_call && can_leave).then_some(false),
                AllowedBy::Policy => {
                    let is_own =
                        matches!(sandbox, Some(Sandbox::ReadOnly | Sandbox::WorkspaceWrite));
                    (is_own && !self.is_on_windows()).then_some(true)
                }
                // An approval may have been for a second try, outside the sandbox.
                AllowedBy::Unknown => None,
            },
        }
    }

    fn permissions(&self) -> Option<&Permissions> {
        self.0.permissions.as_deref()
    }

    pub fn asking(self) -> Asking {
        self.permissions().map(|permissions| permissions.asking).unwrap_or_default()
    }

    fn sandbox(self) -> Option<Sandbox> {
        self.permissions()?.sandbox
    }

    fn is_on_windows(self) -> bool {
        let project = self.0.project_path.as_deref().unwrap_or_default();
        shell::usual_in(project) == Language::PowerShell
    }

    /// Whether a patch names files, all in the project and none in a protected folder of it.
    fn stays_in_project(self, patch: &Call) -> bool {
        let Some(project) = &self.0.project_path else { return false };
        let cwd = shell::resolve(patch.cwd.as_deref().unwrap_or_default(), project);
        let is_writable = |path: &String| {
            shell::below(&shell::resolve(path, &cwd), project).is_some_and(|below| {
                let top = below.split('/').next();
                !TOOLS.protected_folders.iter().any(|folder| top == Some(folder))
            })
        };
        // A patch that is run through the shell can follow a `cd`.
        let changes_folder = patch.command.as_ref().is_some_and(|it| it.head(3) == "cd ");
        !patch.paths.is_empty() && !changes_folder && patch.paths.iter().all(is_writable)
    }
}

/// How a call was let through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AllowedBy {
    /// Which does not ask about it.
    Policy,
    /// By prefix rules, which skip the sandbox. `predates_call` if they are known to be older than the call.
    Rule { predates_call: bool },
    /// By an approval, or it is not known.
    Unknown,
}

/// The agent asks before a forced `rm`, even in a sandbox.
fn removes_by_force(command: &Text) -> bool {
    let forces = |word: &String| {
        word == "--force" || word.starts_with('-') && !word.starts_with("--") && word.contains('f')
    };
    command.contains("rm") && {
        let stages = shell::split(&command.decode(), Language::Posix, "").stages;
        stages.iter().any(|stage| stage.program == "rm" && stage.words.iter().any(forces))
    }
}
