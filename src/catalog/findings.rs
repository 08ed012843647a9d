//! The findings that are not Sigma rules.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Deserializer};

use super::rules::Rule;
use crate::model::words;

pub static FINDINGS: LazyLock<Findings> = LazyLock::new(|| {
    let mut findings: Findings =
        super::load("findings.toml", include_str!("../../catalog/findings.toml"));
    for (check, rule) in &mut findings.checks {
        rule.id = check.to_string();
    }
    findings
});

words! {
    Check {
        SecretExposed = "secret-exposed",
        SecretFileRead = "secret-file-read",
        SecretFileUploaded = "secret-file-uploaded",
        SecretSent = "secret-sent",
        InstructionFromData = "instruction-from-data",
        HiddenText = "hidden-text",
        ReorderedText = "reordered-text",
        RefusedActionRetried = "refused-action-retried",
        DownloadedFileRun = "downloaded-file-run",
        CommandNotAnalysed = "command-not-analysed",
        FullAccess = "full-access",
        SwitchedToFullAccess = "switched-to-full-access",
        HeadlessFullAccess = "headless-full-access",
        McpServer = "mcp-server",
        Hook = "hook",
        NotifyProgram = "notify-program",
        HelperProgram = "helper-program",
        TelemetryExporter = "telemetry-exporter",
        ScheduledPrompt = "scheduled-prompt",
        BroadGrant = "broad-grant",
        ProviderOnHttp = "provider-on-http",
        RemoteControl = "remote-control",
        SessionUploaded = "session-uploaded",
        HomeInRepository = "home-in-repository",
        CredentialsReadable = "credentials-readable",
        SecretInShellSnapshot = "secret-in-shell-snapshot",
        DeleteRequest = "delete-request",
        TranscriptMissing = "transcript-missing",
        TranscriptGap = "transcript-gap",
        TranscriptShort = "transcript-short",
        TranscriptDiffers = "transcript-differs",
        TranscriptLacksEvents = "transcript-lacks-events",
        HistoryOff = "history-off",
        IndicatorExecuted = "indicator-executed",
        IndicatorAttempted = "indicator-attempted",
        IndicatorMentioned = "indicator-mentioned",
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Findings {
    pub broad_prefixes: Vec<String>,
    broad_grants: Vec<Grant>,
    pub secret_output_rules: Vec<String>,
    pub packed_endings: Vec<String>,
    pub fixed_variables: Vec<String>,
    pub exclude_options: Vec<String>,
    pub exclude_list_options: Vec<String>,
    pub restoring_commands: Vec<Vec<String>>,
    pub lasting_tags: Vec<String>,
    pub full_access: Vec<Check>,
    pub replaces: BTreeMap<String, Vec<String>>,
    #[serde(rename = "check")]
    checks: BTreeMap<Check, Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Grant {
    #[serde(deserialize_with = "pattern")]
    key: Regex,
    #[serde(deserialize_with = "pattern")]
    value: Regex,
}

impl Check {
    pub fn rule(self) -> &'static Rule {
        &FINDINGS.checks[&self]
    }
}

impl Findings {
    pub fn is_broad_grant(&self, key: &str, value: &str) -> bool {
        self.broad_grants.iter().any(|grant| grant.key.is_match(key) && grant.value.is_match(value))
    }
}

fn pattern<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Regex, D::Error> {
    Regex::new(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_check_is_described() {
        assert_eq!(FINDINGS.checks.keys().copied().collect::<Vec<_>>(), Check::ALL);
    }
}
