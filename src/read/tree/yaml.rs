//! A tree from YAML.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use super::{Fault, Node, Tree, Value};
use crate::read::document::Document;
use crate::read::json::MAX_DEPTH;

/// How many names may go unlocated before we stop looking. Each costs a search of the whole text,
/// and happens if a name is escaped or comes from an alias.
const MAX_MISSES: usize = 100;

impl Tree {
    /// A broken file gives the top-level entries that can be read by themselves.
    pub fn from_yaml(document: &Document) -> Self {
        let text = document.text();
        let mut tree = Self::default();
        match parse(text) {
            Ok(root) => tree.root = root,
            Err((at, cause)) => {
                tree.faults.push(Fault::new(document, at, &cause));
                let blocks = top_level_blocks(text).filter_map(|block| parse(block).ok());
                let entries = blocks.flat_map(|block: Node| block.entries().to_vec());
                tree.root.value = Value::Table(entries.collect());
            }
        }
        locate(&mut tree.root, text, &mut 0);
        tree
    }
}

/// An error is an offset and a cause.
fn parse(text: &str) -> Result<Node, (usize, String)> {
    // The parser's time grows with the square of the depth of brackets.
    let mut depth = 0_usize;
    let too_deep = text.bytes().position(|byte| {
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > MAX_DEPTH
    });
    if let Some(at) = too_deep {
        return Err((at, format!("nested over the limit of {MAX_DEPTH} levels")));
    }
    // The parser's own message can quote a value.
    yaml_serde::from_str(text)
        .map_err(|error| (error.location().map_or(0, |place| place.index()), "not YAML".to_owned()))
}

/// Each line that is not indented, with the lines that follow it.
fn top_level_blocks(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut starts = rest.match_indices('\n').map(|(at, _)| at + 1);
        let end = starts.find(|&at| rest[at..].starts_with(char::is_alphabetic));
        let (block, after) = rest.split_at(end.unwrap_or(rest.len()));
        rest = after;
        Some(block).filter(|block| !block.is_empty())
    })
}

/// The YAML parser gives no positions, so each name is looked for after the one before it.
fn locate(node: &mut Node, text: &str, misses: &mut usize) -> usize {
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
        let found = if *misses < MAX_MISSES { places.find(is_key) } else { None };
        *misses += usize::from(found.is_none());
        child.at = found.unwrap_or(from);
        from = locate(child, text, misses).max(found.map_or(0, |at| at + name.len()));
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
