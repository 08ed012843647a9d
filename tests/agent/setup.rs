//! What is fixed when a thread starts.

use super::json::Json;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Legacy,
    /// Legacy, with the `exec_command_end` events that old releases kept.
    Extended,
    Paginated,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Client {
    Terminal,
    /// `interpreter exec`, which writes neither logs nor `history.jsonl`.
    Headless,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Workspace,
    /// No sandbox and no approvals.
    Full,
}

#[derive(Clone)]
pub struct Setup {
    pub format: Format,
    pub client: Client,
    pub access: Access,
    pub version: &'static str,
    pub provider: &'static str,
    pub model: &'static str,
    pub cwd: String,
    pub branch: &'static str,
    /// The system prompt, which every header repeats.
    pub instructions: String,
    /// What every `turn_context` repeats.
    pub mode_instructions: Option<String>,
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            format: Format::Paginated,
            client: Client::Terminal,
            access: Access::Workspace,
            version: "0.0.40",
            provider: "openai",
            model: "gpt-5.5",
            cwd: "/home/dev1/src/orchard".into(),
            branch: "main",
            instructions: "You are a coding agent. Keep changes small.".into(),
            mode_instructions: None,
        }
    }
}

impl Setup {
    pub(super) fn paginated(&self) -> bool {
        self.format == Format::Paginated
    }

    pub(super) fn history_mode(&self) -> &'static str {
        if self.paginated() { "paginated" } else { "legacy" }
    }

    /// The header's `originator` and `source`.
    pub(super) fn client_names(&self) -> (&'static str, &'static str) {
        match self.client {
            Client::Terminal => ("codex-tui", "cli"),
            Client::Headless => ("codex_exec", "exec"),
        }
    }

    pub(super) fn remote(&self) -> String {
        format!("https://git.example.com/acme/{}.git", self.cwd.rsplit('/').next().unwrap())
    }

    pub(super) fn approval_policy(&self) -> &'static str {
        if self.access == Access::Full { "never" } else { "on-request" }
    }

    pub(super) fn sandbox_policy(&self) -> Json {
        match self.access {
            Access::Full => object! {"type": "danger-full-access"},
            Access::Workspace => object! {
                "type": "workspace-write", "network_access": false,
                "exclude_tmpdir_env_var": false, "exclude_slash_tmp": false,
            },
        }
    }

    pub(super) fn permission_profile(&self) -> Json {
        if self.access == Access::Full {
            return object! {"type": "disabled"};
        }
        let special = |kind| object! {"type": "special", "value": object! {"kind": kind}};
        let folder = |path: &str| object! {"type": "path", "path": path};
        let entries = [
            object! {"path": special("root"), "access": "read"},
            object! {"path": folder(&self.cwd), "access": "write"},
            object! {"path": special("slash_tmp"), "access": "write"},
            object! {"path": special("tmpdir"), "access": "write"},
            object! {"path": folder(&format!("{}/.git", self.cwd)), "access": "read"},
        ];
        let file_system = object! {"type": "restricted", "entries": entries};
        object! {"type": "managed", "file_system": file_system, "network": "restricted"}
    }
}
