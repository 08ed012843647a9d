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
        if !self.writable_roots.is_empty() {
            write!(f, " writable_roots={}", self.writable_roots.join(","))?;
        }
        Ok(())
    }
}
