//! From each format to a tree.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use toml::de::{DeTable, DeValue};

use super::{Fault, Node, Tree, Value};
use crate::read::document::Document;
use crate::read::json::{Json, Tape};

impl Tree {
    /// A broken line costs the entries on it, since what a parser makes of them is a guess.
    pub fn from_toml(document: &Document) -> Self {
        let (table, errors) = DeTable::parse_recoverable(document.text());
        let last = document.text().trim_end().len().saturating_sub(1);
        let mut faults = BTreeMap::new();
        for error in errors {
            let at = error.span().map_or(0, |span| span.start.min(last));
            let fault = Fault { at, cause: error.message().to_owned() };
            faults.entry(document.line(at)).or_insert(fault);
        }
        let is_sound = |span: Range<usize>| {
            faults.range(document.line(span.start)..=document.line(span.end)).next().is_none()
        };
        let root = Node { at: 0, value: from_toml_table(table.get_ref(), &is_sound) };
        Self { root, faults: faults.into_values().collect() }
    }

    pub fn from_json(document: &Document) -> Self {
        match Tape::default().parse(document.text()) {
            Ok(json) => Self { root: from_json(json, document), faults: Vec::new() },
            Err(error) => {
                let at = error.at.min(document.text().trim_end().len().saturating_sub(1));
                let cause = if error.cut_short { "cut short" } else { "not JSON" }.to_owned();
                Self { root: Node::default(), faults: vec![Fault { at, cause }] }
            }
        }
    }

    /// A broken file gives the top-level entries that can be read by themselves.
    pub fn from_yaml(document: &Document) -> Self {
        let text = document.text();
        let mut tree = Self::default();
        match yaml_serde::from_str(text) {
            Ok(root) => tree.root = root,
            Err(error) => {
                let at = error.location().map_or(0, |location| location.index());
                let at = at.min(text.trim_end().len().saturating_sub(1));
                // The parser's own message can quote a value.
                tree.faults.push(Fault { at, cause: "not YAML".to_owned() });
                let blocks = yaml_blocks(text).filter_map(|block| yaml_serde::from_str(block).ok());
                let entries = blocks.flat_map(|block: Node| block.entries().to_vec());
                tree.root.value = Value::Table(entries.collect());
            }
        }
        locate_yaml(&mut tree.root, text);
        tree
    }
}

fn from_toml_table(table: &DeTable, is_sound: &impl Fn(Range<usize>) -> bool) -> Value {
    // A table's span is that of the first header to name it, and later ones may be sound.
    let sound =
        table.iter().filter(|(_, value)| value.get_ref().is_table() || is_sound(value.span()));
    let mut entries: Vec<_> = sound
        .map(|(name, value)| {
            let node = Node { at: name.span().start, value: from_toml(value.get_ref(), is_sound) };
            (name.get_ref().to_string(), node)
        })
        .collect();
    entries.sort_by_key(|(_, node)| node.at);
    Value::Table(entries)
}

fn from_toml(value: &DeValue, is_sound: &impl Fn(Range<usize>) -> bool) -> Value {
    match value {
        DeValue::String(text) => Value::String(text.to_string()),
        DeValue::Integer(number) => Value::Bare(number.as_str().to_owned()),
        DeValue::Float(number) => Value::Bare(number.to_string()),
        DeValue::Boolean(flag) => Value::Bare(flag.to_string()),
        DeValue::Datetime(time) => Value::String(time.to_string()),
        DeValue::Array(items) => {
            let node = |item: &toml::Spanned<DeValue>| Node {
                at: item.span().start,
                value: from_toml(item.get_ref(), is_sound),
            };
            Value::List(items.iter().map(node).collect())
        }
        DeValue::Table(table) => from_toml_table(table, is_sound),
    }
}

fn from_json(json: Json, document: &Document) -> Node {
    let value = if json.is_object() {
        let entry = |(name, value): (std::borrow::Cow<str>, _)| {
            (name.into_owned(), from_json(value, document))
        };
        Value::Table(json.entries().map(entry).collect())
    } else if json.is_array() {
        Value::List(json.items().map(|item| from_json(item, document)).collect())
    } else if let Some(text) = json.str() {
        Value::String(text.into_owned())
    } else if json.exists() {
        Value::Bare(json.raw().to_owned())
    } else {
        Value::Null
    };
    Node { at: document.position_of(json.raw()), value }
}

/// Each line that is not indented, with the lines that follow it.
fn yaml_blocks(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut starts = rest.match_indices('\n').map(|(at, _)| at + 1);
        let end = starts.find(|&at| rest[at..].starts_with(char::is_alphabetic));
        let (block, after) = rest.split_at(end.unwrap_or(rest.len()));
        rest = after;
        Some(block).filter(|block| !block.is_empty())
    })
}

/// The YAML parser gives no positions, so each name is looked for after the one before it.
fn locate_yaml(node: &mut Node, text: &str) -> usize {
    let mut from = node.at;
    let Value::Table(entries) = &mut node.value else {
        return from;
    };
    for (name, child) in entries {
        let mut places = text[from..].match_indices(name.as_str()).map(|(at, _)| from + at);
        let is_key = |&at: &usize| {
            let before = text[..at].trim_end_matches([' ', '"', '\'']);
            (before.is_empty() || before.ends_with(['\n', '{', ',']))
                && text[at + name.len()..].trim_start_matches([' ', '"', '\'']).starts_with(':')
        };
        child.at = places.find(is_key).unwrap_or(from);
        from = locate_yaml(child, text);
    }
    from
}

/// Unlike the parser's own value type, this takes a repeated key, as the Python tool does.
impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self { at: 0, value: deserializer.deserialize_any(AnyValue)? })
    }
}

struct AnyValue;

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a plain value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(Value::Bare(flag.to_string()))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Bare(number.to_string()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(Value::Bare(number.to_string()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(Value::Bare(number.to_string()))
    }

    /// Python reads YAML 1.1, which has more words for true and false.
    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(match text {
            "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Value::Bare(true.to_string()),
            "no" | "No" | "NO" => Value::Bare(false.to_string()),
            _ => Value::String(text.to_owned()),
        })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let items = std::iter::from_fn(|| items.next_element().transpose());
        items.collect::<Result<_, _>>().map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let entries = std::iter::from_fn(|| entries.next_entry().transpose());
        entries.collect::<Result<_, _>>().map(Value::Table)
    }
}
