//! A tree from JSON.

use super::{Fault, MAX_NODES, Node, Tree, Value};
use crate::model::Damage;
use crate::read::document::Document;
use crate::read::json::{Json, Tape};

/// No setting lies deeper.
const MAX_SALVAGE_DEPTH: usize = 8;

impl Tree {
    /// A broken file gives the values that are whole before the fault.
    pub fn from_json(document: &Document) -> Self {
        let (text, mut tape) = (document.text(), Tape::default());
        let mut reader = Reader { document, nodes: 0, over_limit: None };
        let mut tree = Self::default();
        match tape.parse(text) {
            Ok(_) => tree.root = reader.scanned(&tape, text).unwrap_or_default(),
            Err(error) => {
                let mut rest = &text[text.find('{').unwrap_or(0)..];
                tree.root = reader.salvage(&mut rest, &mut tape, 0).unwrap_or_default();
                let cause = if error.cut_short { "cut short" } else { "not JSON" };
                tree.add_broken(document, error.at, cause);
            }
        }
        tree.faults.extend(reader.over_limit);
        tree
    }
}

struct Reader<'a> {
    document: &'a Document,
    nodes: usize,
    /// The first limit that was reached.
    over_limit: Option<Fault>,
}

impl Reader<'_> {
    /// The value that `tape` has just found in `text`.
    fn scanned(&mut self, tape: &Tape, text: &str) -> Option<Node> {
        if let Some(cause) = tape.skipped_values() {
            let at = self.document.position_of(text);
            self.over_limit.get_or_insert(Fault { kind: Damage::OverLimit, at, cause });
        }
        self.convert(tape.value(text))
    }

    /// None past the limit on values.
    fn convert(&mut self, json: Json) -> Option<Node> {
        let at = self.document.position_of(json.raw());
        self.nodes += 1;
        if self.nodes > MAX_NODES {
            self.over_limit.get_or_insert_with(|| Fault::too_many_nodes(at));
            return None;
        }
        let value = if json.is_object() {
            let entries =
                json.entries().map_while(|(name, value)| Some((name.into(), self.convert(value)?)));
            Value::Table(entries.collect())
        } else if json.is_array() {
            Value::List(json.items().map_while(|item| self.convert(item)).collect())
        } else if let Some(text) = json.str() {
            Value::String(text.into_owned())
        } else if json.exists() {
            Value::Bare(json.raw().to_owned())
        } else {
            Value::Null
        };
        (self.nodes <= MAX_NODES || !is_arguments(&value)).then_some(Node { at, value })
    }

    /// Reads one value from the start of `rest`, or the intact part of it. Missing and extra commas
    /// are tolerated.
    fn salvage(&mut self, rest: &mut &str, tape: &mut Tape, depth: usize) -> Option<Node> {
        *rest = rest.trim_start_matches([',', ':', ' ', '\t', '\n']);
        let text = *rest;
        if let Ok(length) = tape.scan(text) {
            *rest = &text[length..];
            return self.scanned(tape, text);
        }
        *rest = text.strip_prefix(['{', '[']).filter(|_| depth < MAX_SALVAGE_DEPTH)?;
        self.nodes += 1;
        let mut children = std::iter::from_fn(|| self.salvage(rest, tape, depth + 1));
        let value = match text.starts_with('[') {
            true => Value::List(children.collect()),
            false => {
                let entry = || Some((children.next()?.scalar()?.to_owned(), children.next()?));
                Value::Table(std::iter::from_fn(entry).collect())
            }
        };
        let at = self.document.position_of(text);
        if self.nodes > MAX_NODES {
            self.over_limit.get_or_insert_with(|| Fault::too_many_nodes(at));
        }
        let after = rest.strip_prefix(['}', ']']).filter(|_| self.nodes <= MAX_NODES);
        *rest = after.unwrap_or_default();
        (after.is_some() || !is_arguments(&value)).then_some(Node { at, value })
    }
}

/// Such a list is dropped if it is cut, since it would show a command that nobody wrote.
fn is_arguments(value: &Value) -> bool {
    matches!(value, Value::List(items) if items.iter().any(|item| item.scalar().is_some()))
}
