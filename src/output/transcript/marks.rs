//! The findings that a transcript shows under their events, and the lines that they quote.

use foldhash::HashMap;

use crate::analyze::hunt::Finding;
use crate::model::{EventId, Name, Row, Text};
use crate::output::page::{Fold, Page};
use crate::output::terminal::{DIM, style_of};

/// An id is unique only within a host.
pub type EventOfHost = (Option<Name>, EventId);

#[derive(Default)]
pub struct Marks {
    findings: HashMap<EventOfHost, Vec<Finding>>,
    quotes: HashMap<EventOfHost, Vec<String>>,
}

impl Marks {
    pub fn new(findings: Vec<Finding>) -> Self {
        let mut marks = Self::default();
        for finding in findings {
            let host = &finding.origin.file.host;
            if let Some((event_id, quote)) = finding.quote() {
                let quotes = marks.quotes.entry((host.clone(), event_id)).or_default();
                quotes.push(longest_verbatim_part(quote));
            }
            if let Some(event_id) = finding.source_event_id {
                marks.findings.entry((host.clone(), event_id)).or_default().push(finding);
            }
        }
        marks
    }

    pub fn has(&self, row: &Row) -> bool {
        key(row)
            .is_some_and(|key| self.findings.contains_key(&key) || self.quotes.contains_key(&key))
    }

    /// A fold to so many lines, which leaves whole those that findings quote from `row`.
    pub fn fold(&self, row: &Row, lines: usize) -> Fold<'_> {
        match key(row).and_then(|key| self.quotes.get(&key)) {
            Some(quotes) => Fold::Around(lines, quotes),
            None => Fold::Lines(lines),
        }
    }

    /// Each is an entry of its own, so that no text of the session can pose as one.
    pub fn draw(&self, row: &Row, page: &mut Page) {
        for finding in key(row).and_then(|key| self.findings.get(&key)).into_iter().flatten() {
            let (level, rule) = (finding.level.as_str(), finding.rule);
            page.entry(None, "finding", style_of(level).bold());
            page.field(&format!("{level}: {} [{}]", rule.title, rule.id), style_of(level));
            if !page.has_drawn(&longest_verbatim_part(&finding.excerpt)) {
                page.text(&finding.excerpt, DIM, Fold::Never);
            }
        }
    }
}

fn key(row: &Row) -> Option<EventOfHost> {
    Some((row.origin.file.host.clone(), row.event_id?))
}

/// A quote has `…` where it was cut, and stars where a secret stood.
pub fn longest_verbatim_part(quote: &Text) -> String {
    let quote = quote.decode();
    let parts = quote.split(['…', '\n']).flat_map(|part| part.split("****"));
    parts.map(str::trim).max_by_key(|part| part.len()).unwrap_or_default().to_owned()
}
