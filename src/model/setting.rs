//! Standing configuration: grants, programs that start by themselves, providers.

use super::{Name, Text, words};

#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub layer: Layer,
    pub kind: SettingKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    System,
    User,
    Project,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SettingKind {
    /// A `permission_setting` by its dotted key, such as `sandbox_mode` or a legacy `auto_run`.
    Grant {
        key: String,
        value: String,
    },
    /// Each token of `pattern` lists its alternatives; empty if it is not written out literally.
    /// It is for matching, not for showing: its secrets are not masked.
    PrefixRule {
        pattern: Vec<Vec<String>>,
        allows: bool,
    },
    /// The absolute paths at which a program matches the prefix rules for its name.
    HostExecutable {
        name: String,
        paths: Vec<String>,
    },
    NetworkRule {
        host: String,
        allows: bool,
    },
    /// `command` has its secrets masked; a remote MCP server has a `url` instead.
    Autorun {
        starter: Starter,
        /// Its dotted key, such as `mcp_servers.notes` or `hooks.PreToolUse`.
        name: String,
        /// An MCP server's own [name](super::mcp_name).
        server: Option<Name>,
        enabled: bool,
        command: Option<Text>,
        url: Option<String>,
        /// A hash of the values of its variables and headers. It goes into the row's id, and is short
        /// so that the id cannot confirm a guess at a secret.
        unshown: u16,
    },
    Provider {
        id: Name,
        base_url: String,
    },
    HistoryOff,
}

words! {
    Starter {
        McpServer = "mcp_server",
        Hook = "hook",
        Notify = "notify",
        /// Of telemetry. It is no program, but sends to its `url` unasked.
        Exporter = "exporter",
        Other = "other",
    }
}
