//! The model, directory and permissions that a `turn_context` or a change of settings puts in force.

use std::sync::Arc;

use crate::model::{Asking, Name, Permissions, Sandbox, Scope};
use crate::read::json::Json;

#[derive(Debug)]
pub struct Settings {
    model: Option<Name>,
    provider: Option<Name>,
    cwd: Option<Name>,
    permissions: Permissions,
    /// Without a `sandbox_policy` the extra writable roots and the domains are not told.
    has_policy: bool,
}

impl Settings {
    pub fn decode(settings: Json) -> Self {
        let (policy, profile) =
            (settings.get("sandbox_policy"), settings.get("permission_profile"));
        let kind = policy.any(&["type", "mode"]).or(policy).word();
        let sandbox = Sandbox::from_word(&kind).or_else(|| profile_sandbox(profile));
        let stated = profile.get("network").or(policy.get("network_access"));
        let network = match (stated.bool(), stated.str(), sandbox) {
            (Some(open), ..) => Some(open),
            (_, Some(word), _) => Some(word == "enabled"),
            (.., sandbox) => sandbox.map(|sandbox| sandbox == Sandbox::FullAccess),
        };
        let approval = settings.get("approval_policy");
        let reviewer = settings.get("approvals_reviewer").name();
        let names = |list: Json| list.items().filter_map(Json::name).collect();
        let mut entries = profile.get("file_system").get("entries").items();
        Self {
            model: settings.get("model").name(),
            provider: settings.get("model_provider_id").name(),
            cwd: settings.get("cwd").name(),
            permissions: Permissions {
                approval: approval
                    .name()
                    .or_else(|| approval.exists().then(|| approval.compact().into())),
                sandbox,
                profile: profile.get("type").name(),
                network,
                reviewer,
                profile_id: settings.get("active_permission_profile").get("id").name(),
                writable_roots: names(policy.get("writable_roots")),
                denies_reads: entries
                    .any(|entry| matches!(&*entry.get("access").word(), "deny" | "none")),
                allowed_domains: names(settings.get("network").get("allowed_domains")),
                denied_domains: names(settings.get("network").get("denied_domains")),
                asking: asking(approval),
            },
            has_policy: policy.exists(),
        }
    }

    /// `scope` with these settings. What they do not tell holds while the sandbox stays the same.
    pub fn applied_to(self, scope: &Scope) -> Scope {
        let mut now = self.permissions;
        if let Some(before) = &scope.permissions {
            if now.approval.is_none() {
                now.approval = before.approval.clone();
                now.asking = before.asking;
            }
            now.reviewer = now.reviewer.or_else(|| before.reviewer.clone());
            if now.sandbox == before.sandbox {
                if now.profile.is_none() {
                    now.profile = before.profile.clone();
                    now.denies_reads = before.denies_reads;
                }
                now.profile_id = now.profile_id.or_else(|| before.profile_id.clone());
                if !self.has_policy {
                    now.writable_roots = before.writable_roots.clone();
                    now.allowed_domains = before.allowed_domains.clone();
                    now.denied_domains = before.denied_domains.clone();
                }
            }
        }
        let permissions = match &scope.permissions {
            Some(before) if **before == now => Some(before.clone()),
            _ => (now != Permissions::default()).then(|| Arc::new(now)),
        };
        Scope {
            model: self.model.or_else(|| scope.model.clone()),
            provider: self.provider.or_else(|| scope.provider.clone()),
            project_path: self.cwd.or_else(|| scope.project_path.clone()),
            permissions,
            ..scope.clone()
        }
    }
}

fn asking(policy: Json) -> Asking {
    match (&*policy.word(), policy.get("granular").get("sandbox_approval").bool()) {
        ("never", _) => Asking::Never,
        ("on-request", _) | (_, Some(false)) => Asking::OnRequest,
        ("on-failure", _) | (_, Some(true)) => Asking::OnFailure,
        _ => Asking::Often,
    }
}

/// The sandbox that a permission profile amounts to.
fn profile_sandbox(profile: Json) -> Option<Sandbox> {
    let files = profile.get("file_system");
    let writes = || files.get("entries").items().any(|entry| entry.get("access").is("write"));
    Some(match &*profile.get("type").word() {
        "disabled" => Sandbox::FullAccess,
        "external" => Sandbox::External,
        "managed" if !files.get("type").is("unrestricted") && writes() => Sandbox::WorkspaceWrite,
        "managed" if !files.get("type").is("unrestricted") => Sandbox::ReadOnly,
        "managed" if profile.get("network").is("enabled") => Sandbox::FullAccess,
        "managed" => Sandbox::External,
        _ => return None,
    })
}
