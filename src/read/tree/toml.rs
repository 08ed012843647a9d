//! A tree from TOML.

use std::ops::Range;

use toml::de::{DeTable, DeValue};

use super::{Fault, Node, Tree, Value};
use crate::read::document::Document;

/// How many bytes may be parsed in the search for the ends of values that span lines.
const SEARCH_BUDGET: usize = 32 << 20;

impl Tree {
    /// A broken file gives the entries that are sound by themselves. The parser's own recovery
    /// would guess at values and put them in the wrong tables.
    pub fn from_toml(document: &Document) -> Self {
        let mut faults = Vec::new();
        let sound;
        let table = match DeTable::parse(document.text()) {
            Ok(table) => table,
            Err(_) => {
                sound = sound_entries(document, &mut faults);
                // The only errors left are names that are set twice. The first value is kept.
                let (table, clashes) = DeTable::parse_recoverable(&sound);
                faults.extend(clashes.iter().map(|clash| {
                    Fault::new(document, clash.span().map_or(0, |span| span.start), clash.message())
                }));
                table
            }
        };
        Self { root: Node { at: 0, value: convert_table(table.get_ref()) }, faults }
    }
}

/// The text with spaces in place of broken entries, and of those under a broken header.
fn sound_entries(document: &Document, faults: &mut Vec<Fault>) -> String {
    let text = document.text();
    let mut sound = String::with_capacity(text.len());
    let (mut budget, mut after_fault, mut table_is_lost) = (SEARCH_BUDGET, false, false);
    while sound.len() < text.len() {
        let (entry, error) = next_entry(text, sound.len(), &mut budget);
        let line = text[entry.clone()].trim_start();
        // Within a broken list, a line can start with a bracket too.
        if line.starts_with('[') && (error.is_none() || !line.contains(',')) {
            (table_is_lost, after_fault) = (error.is_some(), false);
        }
        if let Some(cause) = error.as_ref().filter(|_| !after_fault || line.contains('=')) {
            let lost = if line.starts_with('[') { "; its table is left out" } else { "" };
            faults.push(Fault::new(document, entry.start, &format!("{cause}{lost}")));
        }
        after_fault = error.is_some();
        match after_fault || table_is_lost {
            true => sound.extend(std::iter::repeat_n(' ', entry.len())),
            false => sound.push_str(&text[entry]),
        }
    }
    sound
}

/// The fewest lines from `start` that are TOML; else the first line, and what is wrong with it.
fn next_entry(text: &str, start: usize, budget: &mut usize) -> (Range<usize>, Option<String>) {
    let mut ends = text[start..].split_inclusive('\n').scan(start, |end, line| {
        *end += line.len();
        Some((*end, line))
    });
    let (first_end, first) = ends.next().unwrap_or((text.len(), ""));
    let Err(error) = DeTable::parse(first) else {
        return (start..first_end, None);
    };
    let value = first.split_once('=').map_or("", |(_, value)| value.trim_start());
    if ["[", "{", "\"\"\"", "'''"].iter().any(|opener| value.starts_with(opener)) {
        for (end, line) in ends {
            let may_close =
                line.contains([']', '}']) || line.contains("\"\"\"") || line.contains("'''");
            *budget = budget.saturating_sub(if may_close { end - start } else { line.len() });
            if *budget == 0 {
                break;
            }
            if may_close && DeTable::parse(&text[start..end]).is_ok() {
                return (start..end, None);
            }
        }
    }
    (start..first_end, Some(error.message().to_owned()))
}

fn convert_table(table: &DeTable) -> Value {
    let entries = table.iter().map(|(name, value)| {
        (
            name.get_ref().to_string(),
            Node { at: name.span().start, value: convert(value.get_ref()) },
        )
    });
    let mut entries: Vec<_> = entries.collect();
    entries.sort_by_key(|(_, node)| node.at);
    Value::Table(entries)
}

fn convert(value: &DeValue) -> Value {
    match value {
        DeValue::String(text) => Value::String(text.to_string()),
        DeValue::Integer(number) => Value::Bare(number.to_string()),
        DeValue::Float(number) => Value::Bare(number.to_string()),
        DeValue::Boolean(flag) => Value::Bare(flag.to_string()),
        DeValue::Datetime(time) => Value::String(time.to_string()),
        DeValue::Array(items) => {
            let nodes = items
                .iter()
                .map(|item| Node { at: item.span().start, value: convert(item.get_ref()) });
            Value::List(nodes.collect())
        }
        DeValue::Table(table) => convert_table(table),
    }
}
