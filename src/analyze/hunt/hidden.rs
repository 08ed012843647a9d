//! Findings in text that the model read and a person could not see as it is.

use super::excerpt::Excerpts;
use super::finding::Finding;
use crate::analyze::hidden::{self, AnyHidden, OVERRIDES};
use crate::catalog::findings::Check;
use crate::model::{Event, Row, Text};

pub fn examine(row: &Row) -> Vec<Finding> {
    let is_given = row.status().is_some()
        || matches!(
            row.event,
            Event::Prompt
                | Event::Context
                | Event::SubagentTask
                | Event::AgentMessage
                | Event::Goal
        );
    let Some(text) = is_given.then(|| row.text.decode_if(&AnyHidden)).flatten() else {
        return Vec::new();
    };
    let finding = |check: Check, excerpt: Text| Finding::at_row(check.rule(), row, excerpt);
    let mut findings = Vec::new();
    let spelled = hidden::spelled(&text);
    if !spelled.trim().is_empty() {
        findings.push(finding(Check::HiddenText, Excerpts::of(spelled.into()).start()));
    }
    if let Some(first) = text.chars().find(|letter| OVERRIDES.contains(letter)) {
        let line = Excerpts::of(text).around(&first.to_string()).to_string();
        let named = OVERRIDES.iter().fold(line, |line, &it| line.replace(it, &code_of(it)));
        findings.push(finding(Check::ReorderedText, named.into()));
    }
    findings
}

fn code_of(letter: char) -> String {
    format!("<U+{:04X}>", u32::from(letter))
}
