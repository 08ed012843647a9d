//! Findings in text that the model read and a person could not see as it is.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::excerpt::Excerpts;
use super::finding::Finding;
use crate::analyze::hidden::{self, AnyHidden, OVERRIDES};
use crate::analyze::tokens;
use crate::catalog::findings::Check;
use crate::model::{Event, Prefilter, Row, Text};

/// Fewer are more likely what is left of a flag.
const MIN_LETTERS: usize = 3;

/// A result in JSON can have the tag characters as escapes, all of which start alike.
struct HiddenOrEscaped;

impl Prefilter for HiddenOrEscaped {
    fn may_match(&self, haystack: &str) -> bool {
        static START: LazyLock<Finder> = LazyLock::new(|| Finder::new("40\\"));
        let is_escape = |at: usize| {
            haystack.get(at.saturating_sub(3)..at).is_some_and(|it| it.eq_ignore_ascii_case("udb"))
        };
        AnyHidden.may_match(haystack) || START.find_iter(haystack.as_bytes()).any(is_escape)
    }
}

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
    let Some(text) = is_given.then(|| row.text.decode_if(&HiddenOrEscaped)).flatten() else {
        return Vec::new();
    };
    let finding = |check: Check, excerpt: Text| Finding::at_row(check.rule(), row, excerpt);
    let mut findings = Vec::new();
    let spelled = match hidden::spelled(&text) {
        none if none.is_empty() => hidden::spelled(&tokens::with_unescaped(text.clone())),
        spelled => spelled,
    };
    if spelled.trim().len() >= MIN_LETTERS {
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
