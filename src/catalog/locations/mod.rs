//! Where the agents keep things.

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
        Rules = "rules",
        Hooks = "hooks",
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
    }
}
