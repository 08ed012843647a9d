//! A tool call, as its own record describes it.

use std::sync::atomic::{AtomicU64, Ordering};

use super::{Event, FileEdit, Forms, McpTool, Name, Process, Status, Text, words};

/// What a call and its results have in common. A provider's ids repeat; no two calls of one run
/// have the same number. It is never printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallNumber(u64);

impl CallNumber {
    fn next() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

words! {
    /// How the agent carries out a call. That decides whether it asks first, and what confines it.
    #[derive(Default)]
    Execution {
        /// A new process, subject to prefix rules, the approval policy and the sandbox.
        Shell = "shell",
        /// The agent's patch tool, which asks before it writes outside the project.
        Patch = "patch",
        /// Input to a process that an earlier call started.
        Input = "input",
        /// A code-mode script, which calls other tools.
        Script = "script",
        /// In the agent's own process, which checks the path against the policy and never asks.
        FileTool = "file_tool",
        /// Outside the sandbox, and without asking.
        Unconfined = "unconfined",
        /// Outside the sandbox. Each server says which of its tools ask.
        Mcp = "mcp",
        /// A request for wider permissions.
        Permissions = "permissions",
        /// Nothing that a sandbox or an approval applies to, such as a plan or a subagent.
        Internal = "internal",
        /// By the Python tool, which has no sandbox and does not record whether it asked.
        Legacy = "legacy",
        #[default]
        Unknown = "unknown",
    }
}

/// What a call asks for beyond the turn's sandbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Escalation {
    None,
    /// To run outside the sandbox.
    Outside,
    /// More paths or the network, inside the sandbox.
    Wider,
    /// The arguments are lost, or cannot be read.
    Unknown,
}

/// The shell that a call names for its line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(clippy::enum_variant_names, reason = "PowerShell is its name")]
pub enum Shell {
    BashOrZsh,
    OtherPosix,
    PowerShell,
    Cmd,
}

impl Shell {
    /// From a program's path, or from what the Python tool calls a language.
    pub fn named(path: &str) -> Option<Self> {
        let name = path.rsplit(['/', '\\']).next()?.to_ascii_lowercase();
        Some(match name.trim_end_matches(".exe") {
            "bash" | "zsh" => Self::BashOrZsh,
            "sh" | "dash" | "ksh" | "fish" => Self::OtherPosix,
            "pwsh" | "powershell" | "ps1" => Self::PowerShell,
            "cmd" => Self::Cmd,
            _ => return None,
        })
    }
}

#[derive(Clone, Debug)]
pub struct Call {
    pub number: CallNumber,
    pub event: Event,
    pub execution: Execution,
    /// Unknown only for a result whose call is lost.
    pub tool: Option<Name>,
    /// Set if `tool` is that of an MCP server, and names both.
    pub mcp: Option<Box<McpTool>>,
    pub id: Option<Name>,
    pub command: Option<Text>,
    /// The line that `command` hands to a shell, if `command` names that shell because it is not
    /// a usual one. Other records of the call may hold only this line.
    pub inner_line: Option<Text>,
    /// The shell that `command` is a line of, if the call names one.
    pub shell: Option<Shell>,
    /// What the model asked for, if the agent's record shows that `command` ran instead.
    pub requested_command: Option<Text>,
    pub paths: Vec<String>,
    /// The page that the provider's search tool opens. Its text does not tell that from a query.
    pub page: Option<Name>,
    /// The exact changes, for a call that is read from an item. Its text only displays them.
    pub edits: Vec<FileEdit>,
    /// The call's own working directory, where it names one. It can be relative to the turn's.
    pub cwd: Option<Name>,
    pub escalation: Escalation,
    pub justification: Option<Text>,
    /// The running process that it writes to or polls.
    pub process: Option<Process>,
    /// How long the tool waits before it answers, if its answer does not say that it gave up.
    pub wait_ms: Option<u64>,
    /// What it tells another agent to do.
    pub task: Option<Text>,
    /// How it ended, for a kind of call that never gets a result.
    pub own_status: Option<Box<Status>>,
    /// Of its arguments.
    pub forms: Forms,
}

impl Call {
    pub fn new(event: Event, execution: Execution, tool: Option<Name>, id: Option<Name>) -> Self {
        let can_escalate = matches!(execution, Execution::Shell | Execution::Unknown);
        Self {
            number: CallNumber::next(),
            event,
            execution,
            tool,
            mcp: None,
            id,
            command: None,
            inner_line: None,
            shell: None,
            requested_command: None,
            paths: Vec::new(),
            page: None,
            edits: Vec::new(),
            cwd: None,
            escalation: if can_escalate { Escalation::Unknown } else { Escalation::None },
            justification: None,
            process: None,
            wait_ms: None,
            task: None,
            own_status: None,
            forms: Forms::default(),
        }
    }

    pub fn to_server(server: &str, tool: &str, id: Option<Name>) -> Self {
        let name = Some(format!("{server}.{tool}").into());
        Self {
            mcp: McpTool::new(server, tool).map(Box::new),
            ..Self::new(Event::Mcp, Execution::Mcp, name, id)
        }
    }

    /// Stands in for the call of a result that has survived alone.
    pub fn lost(id: Option<Name>) -> Self {
        Self::new(Event::Tool, Execution::Unknown, None, id)
    }

    /// A command that the person typed after `!`.
    pub fn by_person(command: Text) -> Self {
        let call = Self::new(Event::UserCommand, Execution::Unconfined, Some("shell".into()), None);
        Self { command: Some(command), ..call }
    }

    /// The command in the form that every record of this call has.
    pub fn line(&self) -> Option<&Text> {
        self.inner_line.as_ref().or(self.command.as_ref())
    }
}
