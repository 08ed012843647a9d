//! What a turn was allowed to do.

use std::fmt;

use super::{Name, words};

words! {
    /// From the tightest to the loosest.
    Sandbox {
        ReadOnly = "read-only",
        WorkspaceWrite = "workspace-write",
        External = "external-sandbox",
        FullAccess = "danger-full-access",
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Permissions {
    /// `untrusted`, `on-request`, `on-failure`, `never`, or a granular policy as JSON.
    pub approval: Option<Name>,
    pub sandbox: Option<Sandbox>,
    pub profile: Option<Name>,
    pub network: Option<bool>,
    pub reviewer: Option<Name>,
    pub profile_id: Option<Name>,
    /// Beyond the working directory.
    pub writable_roots: Vec<Name>,
    /// The profile forbids reading some path. Some releases then keep every command in the sandbox.
    pub denies_reads: bool,
    pub allowed_domains: Vec<Name>,
    pub denied_domains: Vec<Name>,
    /// What `approval` comes to.
    pub asking: Asking,
}

/// When a turn's approval policy makes the agent ask.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Asking {
    Never,
    /// Only about a call that wants more than the sandbox gives, or that looks dangerous.
    OnRequest,
    /// Also whether a command that failed in the sandbox may be tried again outside.
    OnFailure,
    /// About most calls, or the policy is not known.
    #[default]
    Often,
}

impl fmt::Display for Permissions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let network = self.network.map(|open| if open { "enabled" } else { "restricted" });
        let fields = [
            ("approval", self.approval.as_deref()),
            (" sandbox", self.sandbox.map(Sandbox::as_str)),
            (" profile", self.profile.as_deref()),
            (" network", network),
            (" reviewer", self.reviewer.as_deref()),
            (" profile_id", self.profile_id.as_deref()),
        ];
        for (key, value) in fields {
            write!(f, "{key}={}", value.unwrap_or("-"))?;
        }
        let lists = [
            ("writable_roots", &self.writable_roots),
            ("allowed_domains", &self.allowed_domains),
            ("denied_domains", &self.denied_domains),
        ];
        for (key, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
            write!(f, " {key}={}", list.join(","))?;
        }
        Ok(())
    }
}
