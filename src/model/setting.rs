//! Standing configuration: grants, programs that start by themselves, providers.

use super::{Name, Text};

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
    PrefixRule {
        pattern: Vec<Vec<String>>,
        allows: bool,
    },
    NetworkRule {
        host: String,
        allows: bool,
    },
    /// `command` has its secrets masked; a remote MCP server has a `url` instead.
    Autorun {
        starter: Starter,
        command: Option<Text>,
        url: Option<String>,
    },
    Provider {
        id: Name,
        base_url: String,
    },
    HistoryOff,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Starter {
    McpServer,
    Hook,
    Notify,
    Other,
}
