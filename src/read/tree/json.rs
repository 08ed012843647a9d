//! A tree from JSON.

use super::{Fault, Node, Tree, Value};
use crate::read::document::Document;
use crate::read::json::{Json, Tape};

/// No setting lies deeper.
const MAX_SALVAGE_DEPTH: usize = 8;

impl Tree {
    /// A broken file gives the values that are whole before the fault.
    pub fn from_json(document: &Document) -> Self {
        let text = document.text();
        match Tape::default().parse(text) {
            Ok(json) => Self { root: convert(json, document), faults: Vec::new() },
            Err(error) => {
                let mut rest = &text[text.find('{').unwrap_or(0)..];
                let root = salvage(&mut rest, document, 0).unwrap_or_default();
                let cause = if error.cut_short { "cut short" } else { "not JSON" };
                Self { root, faults: vec![Fault::new(document, error.at, cause)] }
            }
        }
    }
}

fn convert(json: Json, document: &Document) -> Node {
    let value = if json.is_object() {
        let entries = json.entries();
        Value::Table(entries.map(|(name, value)| (name.into(), convert(value, document))).collect())
    } else if json.is_array() {
        Value::List(json.items().map(|item| convert(item, document)).collect())
    } else if let Some(text) = json.str() {
        Value::String(text.into_owned())
    } else if json.exists() {
        Value::Bare(json.raw().to_owned())
    } else {
        Value::Null
    };
    Node { at: document.position_of(json.raw()), value }
}

/// Reads one value from the start of `rest`, or the intact part of it. Missing and extra commas are
/// tolerated.
fn salvage(rest: &mut &str, document: &Document, depth: usize) -> Option<Node> {
    *rest = rest.trim_start_matches([',', ':', ' ', '\t', '\n']);
    let (text, mut tape) = (*rest, Tape::default());
    if let Ok(length) = tape.scan(text) {
        *rest = &text[length..];
        return Some(convert(tape.value(text), document));
    }
    *rest = text.strip_prefix(['{', '[']).filter(|_| depth < MAX_SALVAGE_DEPTH)?;
    let mut children = std::iter::from_fn(|| salvage(rest, document, depth + 1));
    let value = match text.starts_with('[') {
        true => Value::List(children.collect()),
        false => {
            let entry = || Some((children.next()?.scalar()?.to_owned(), children.next()?));
            Value::Table(std::iter::from_fn(entry).collect())
        }
    };
    let after = rest.strip_prefix(['}', ']']);
    *rest = after.unwrap_or_default();
    // A cut list of arguments is dropped, since it would show a command that nobody wrote.
    let is_half =
        matches!(&value, Value::List(items) if items.iter().any(|item| item.scalar().is_some()));
    (after.is_some() || !is_half).then(|| Node { at: document.position_of(text), value })
}
