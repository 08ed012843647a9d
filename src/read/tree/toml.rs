//! A tree from TOML.

use std::collections::BTreeMap;
use std::ops::Range;

use toml::de::{DeTable, DeValue};

use super::{Fault, Node, Tree, Value};
use crate::read::document::Document;

impl Tree {
    /// A broken line costs the entries on it, since what a parser makes of them is a guess.
    pub fn from_toml(document: &Document) -> Self {
        let (table, errors) = DeTable::parse_recoverable(document.text());
        let mut faults = BTreeMap::new();
        for error in errors {
            let at = error.span().map_or(0, |span| span.start);
            let fault = Fault::new(document, at, error.message());
            faults.entry(document.line(fault.at)).or_insert(fault);
        }
        let is_sound = |span: Range<usize>| {
            faults.range(document.line(span.start)..=document.line(span.end)).next().is_none()
        };
        let root = Node { at: 0, value: convert_table(table.get_ref(), &is_sound) };
        Self { root, faults: faults.into_values().collect() }
    }
}

fn convert_table(table: &DeTable, is_sound: &impl Fn(Range<usize>) -> bool) -> Value {
    // A table's span is that of the first header to name it, and later ones may be sound.
    let sound =
        table.iter().filter(|(_, value)| value.get_ref().is_table() || is_sound(value.span()));
    let mut entries: Vec<_> = sound
        .map(|(name, value)| {
            let node = Node { at: name.span().start, value: convert(value.get_ref(), is_sound) };
            (name.get_ref().to_string(), node)
        })
        .collect();
    entries.sort_by_key(|(_, node)| node.at);
    Value::Table(entries)
}

fn convert(value: &DeValue, is_sound: &impl Fn(Range<usize>) -> bool) -> Value {
    match value {
        DeValue::String(text) => Value::String(text.to_string()),
        DeValue::Integer(number) => Value::Bare(number.as_str().to_owned()),
        DeValue::Float(number) => Value::Bare(number.to_string()),
        DeValue::Boolean(flag) => Value::Bare(flag.to_string()),
        DeValue::Datetime(time) => Value::String(time.to_string()),
        DeValue::Array(items) => {
            let node = |item: &toml::Spanned<DeValue>| Node {
                at: item.span().start,
                value: convert(item.get_ref(), is_sound),
            };
            Value::List(items.iter().map(node).collect())
        }
        DeValue::Table(table) => convert_table(table, is_sound),
    }
}
