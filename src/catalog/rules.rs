//! The built-in Sigma rules, and what every kind of rule says of itself.

use serde::Deserialize;

use crate::model::words;

/// Each file's name and its YAML.
pub const PACK: [(&str, &str); 9] = [
    ("agent.yml", include_str!("../../catalog/rules/agent.yml")),
    ("cloud.yml", include_str!("../../catalog/rules/cloud.yml")),
    ("credentials.yml", include_str!("../../catalog/rules/credentials.yml")),
    ("destruction.yml", include_str!("../../catalog/rules/destruction.yml")),
    ("evasion.yml", include_str!("../../catalog/rules/evasion.yml")),
    ("execution.yml", include_str!("../../catalog/rules/execution.yml")),
    ("git.yml", include_str!("../../catalog/rules/git.yml")),
    ("network.yml", include_str!("../../catalog/rules/network.yml")),
    ("persistence.yml", include_str!("../../catalog/rules/persistence.yml")),
];

words! {
    /// Sigma's five levels, from the least severe.
    #[derive(Default)]
    Level {
        #[default]
        Informational = "informational",
        Low = "low",
        Medium = "medium",
        High = "high",
        Critical = "critical",
    }
}

words! {
    Category {
        Action = "action",
        Secret = "secret",
        Configuration = "configuration",
        Integrity = "integrity",
        Indicator = "indicator",
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    #[serde(skip)]
    pub id: String,
    pub category: Category,
    /// For a rule about calls, the title names the action without claiming that it happened, since
    /// the call may not have run.
    pub title: String,
    pub level: Level,
    /// The level of a finding in a project's own settings.
    pub in_project: Option<Level>,
    #[serde(default)]
    pub tags: Vec<String>,
    pub author: Option<String>,
    /// A harmless explanation for such a finding.
    pub innocent: Option<String>,
}

impl Rule {
    /// Whether it is of the pack, or a copy of such a rule that keeps its author.
    pub fn is_built_in(&self) -> bool {
        self.author.as_deref() == Some("oi-collect")
    }

    /// Its id, unless that is a UUID, which tells a reader nothing.
    pub fn label(&self) -> &str {
        let is_uuid = self.id.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit());
        if is_uuid { &self.title } else { &self.id }
    }
}
