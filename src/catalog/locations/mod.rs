//! Where the agents keep things.

mod layout;
mod users;

use std::sync::LazyLock;

pub use layout::{Entry, Layout, Location, Part, Pattern, regex_of};
pub use users::{USERS, user_folder_in};

use crate::model::words;

words! {
    /// The reader that turns a file into facts.
    Parser {
        Rollout = "rollout",
        History = "history",
        SessionIndex = "session_index",
        /// A database, or its `-wal`, `-shm` or `-journal`.
        Store = "store",
        Config = "config",
        /// The settings of a subagent role, with the keys of `Config`.
        Role = "role",
        Rules = "rules",
        Hooks = "hooks",
        PluginManifest = "plugin_manifest",
        PluginServers = "plugin_servers",
        PluginHooks = "plugin_hooks",
        Cron = "cron",
        ImportLedger = "import_ledger",
        MemorySummary = "memory_summary",
        ToolOutput = "tool_output",
        CloudTaskLog = "cloud_task_log",
        DesktopConfig = "desktop_config",
        DesktopEvents = "desktop_events",
        DesktopLog = "desktop_log",
        DesktopWakeSources = "desktop_wake_sources",
        LegacyConversation = "legacy_conversation",
        LegacyProfile = "legacy_profile",
        /// IPython's `history.sqlite`, or one of its sidecars.
        KernelHistory = "kernel_history",
        ShellSnapshot = "shell_snapshot",
    }
}

words! {
    Secrecy {
        None = "none",
        /// Evidence that can also embed a secret.
        Possible = "possible",
        Credential = "credential",
    }
}

words! {
    /// What kind of folder holds a set of files.
    HomeKind {
        /// An Open Interpreter or Codex home, or the folder that its databases were moved to.
        Agent = "agent",
        Desktop = "desktop",
        Legacy = "legacy",
        System = "system",
        Project = "project",
        /// No folder: what is left of the agent's files in a raw input.
        Raw = "raw",
    }
}

words! {
    Os {
        Linux = "linux",
        Macos = "macos",
        Windows = "windows",
    }
}

const FILES: [(&str, &str); 5] = [
    ("locations/agent.toml", include_str!("../../../catalog/locations/agent.toml")),
    ("locations/desktop.toml", include_str!("../../../catalog/locations/desktop.toml")),
    ("locations/legacy.toml", include_str!("../../../catalog/locations/legacy.toml")),
    ("locations/system.toml", include_str!("../../../catalog/locations/system.toml")),
    ("locations/project.toml", include_str!("../../../catalog/locations/project.toml")),
];

pub fn layouts() -> &'static [Layout] {
    #[derive(serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct File {
        layout: Vec<Layout>,
    }
    static LAYOUTS: LazyLock<Vec<Layout>> = LazyLock::new(|| {
        FILES.iter().flat_map(|(name, text)| super::load::<File>(name, text).layout).collect()
    });
    &LAYOUTS
}

pub fn layout(id: &str) -> Option<&'static Layout> {
    layouts().iter().find(|layout| layout.id == id)
}

/// Every default location, with the layout of the folder there.
pub fn locations() -> impl Iterator<Item = (&'static Layout, &'static Location)> {
    layouts().iter().flat_map(|layout| layout.places.iter().map(move |place| (layout, place)))
}

pub fn entries() -> impl Iterator<Item = (&'static Layout, &'static Entry)> {
    layouts().iter().flat_map(|layout| layout.entries.iter().map(move |entry| (layout, entry)))
}

/// Whether a project keeps an agent's settings in a folder of this name.
pub fn is_project_layer(name: &str) -> bool {
    let own = entries()
        .filter(|(layout, entry)| layout.kind == HomeKind::Project && entry.agent.is_some());
    let mut folders =
        own.flat_map(|(_, entry)| &entry.paths).filter_map(|path| path.split_once('/'));
    folders.any(|(folder, _)| folder.eq_ignore_ascii_case(name))
}

/// What a file outside any home is, if its name alone tells.
pub fn loose(name: &str) -> Option<(&'static Layout, &'static Entry)> {
    static NAMES: LazyLock<layout::Matcher<(&Layout, &Entry)>> = LazyLock::new(|| {
        let names = entries().flat_map(|found| found.1.loose.iter().map(move |name| (name, found)));
        layout::Matcher::new(names)
    });
    NAMES.first(name)
}

/// What a file is that begins with `head`.
pub fn by_contents(head: &str) -> Option<(&'static Layout, &'static Entry)> {
    let head = head.trim_start_matches(|c: char| c.is_whitespace() || c == '\0');
    let fits = |texts: &Vec<String>| {
        head.starts_with(&texts[0]) && texts.iter().all(|text| head.contains(text))
    };
    entries().find(|(_, entry)| entry.contents.iter().any(fits))
}

#[cfg(test)]
mod tests;
