//! A tree from YAML.

use std::cell::Cell;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::{Fault, MAX_NODES, Node, Tree, Value};
use crate::model::Damage;
use crate::read::document::Document;
use crate::read::json::MAX_DEPTH;

/// How many names may go unlocated before we stop looking. Each costs a search of the whole text,
/// and happens if a name is escaped or comes from an alias.
const MAX_MISSES: usize = 100;

/// An alias repeats its anchor's value, so the text of the values can far exceed the file.
const MAX_TEXT_BYTES: usize = 32 << 20;

impl Tree {
    /// A broken file gives the top-level entries that can be read by themselves.
    pub fn from_yaml(document: &Document) -> Self {
        let (text, mut tree) = (document.text(), Self::default());
        match parse(text, &Spent::default()) {
            Ok(root) => tree.root = root,
            Err(Failure::Broken(at, cause)) => {
                tree.add_broken(document, at, &cause);
                tree.read_blocks(document);
            }
            Err(Failure::OverLimit) => {
                tree.read_blocks(document);
                // An alias is not expanded outside its anchor's block, so each block can pass.
                if tree.faults.is_empty() {
                    tree.faults.push(over_limit(0));
                }
            }
        }
        locate(&mut tree.root, text, &mut 0);
        tree
    }

    /// Reads up to the block at which all together reach a limit.
    fn read_blocks(&mut self, document: &Document) {
        let (mut entries, spent) = (Vec::new(), Spent::default());
        for block in top_level_blocks(document.text()) {
            match parse(block, &spent) {
                Ok(Node { value: Value::Table(table), .. }) => entries.extend(table),
                Err(Failure::OverLimit) => {
                    self.faults.push(over_limit(document.position_of(block)));
                    break;
                }
                _ => {}
            }
        }
        self.root.value = Value::Table(entries);
    }
}

fn over_limit(at: usize) -> Fault {
    let limit = MAX_TEXT_BYTES >> 20;
    let cause =
        format!("over the limit of {MAX_NODES} values or {limit} MiB of text; not all was read");
    Fault { kind: Damage::OverLimit, at, cause }
}

enum Failure {
    /// An offset and a cause.
    Broken(usize, String),
    OverLimit,
}

/// What has been read, towards the limits.
#[derive(Default)]
struct Spent {
    /// The characters that can start a value. The parser holds every value before it gives one.
    separators: Cell<usize>,
    nodes: Cell<usize>,
    text_bytes: Cell<usize>,
}

impl Spent {
    fn is_over(&self) -> bool {
        self.separators.get().max(self.nodes.get()) > MAX_NODES
            || self.text_bytes.get() > MAX_TEXT_BYTES
    }
}

fn parse(text: &str, spent: &Spent) -> Result<Node, Failure> {
    // Each call counts, so that a file of many short broken blocks reaches the limit too.
    let separators = 1 + text.bytes().filter(|byte| b",:-?[{".contains(byte)).count();
    spent.separators.update(|count| count + separators);
    if spent.is_over() {
        return Err(Failure::OverLimit);
    }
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
        return Err(Failure::Broken(at, format!("nested over the limit of {MAX_DEPTH} levels")));
    }
    AnyValue(spent).deserialize(yaml_serde::Deserializer::from_str(text)).map_err(|error| {
        if spent.is_over() {
            return Failure::OverLimit;
        }
        // The parser's own message can quote a value.
        Failure::Broken(error.location().map_or(0, |place| place.index()), "not YAML".to_owned())
    })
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
        // A name of nothing but what `is_key` skips would be tried at each place in a run of that.
        let can_be_found = !name.trim_matches([' ', '"', '\'']).is_empty();
        let found = if *misses < MAX_MISSES && can_be_found { places.find(is_key) } else { None };
        *misses += usize::from(found.is_none());
        child.at = found.unwrap_or(from);
        from = locate(child, text, misses).max(found.map_or(0, |at| at + name.len()));
    }
    from
}

/// Unlike the parser's own value type, this takes a repeated key, as the Python tool does.
#[derive(Clone, Copy)]
struct AnyValue<'a>(&'a Spent);

impl<'de> DeserializeSeed<'de> for AnyValue<'_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        let node = Node { at: 0, value: deserializer.deserialize_any(self)? };
        self.0.nodes.update(|count| count + 1);
        self.0.text_bytes.update(|bytes| bytes + node.scalar().map_or(0, str::len));
        if self.0.is_over() { Err(D::Error::custom("over a limit")) } else { Ok(node) }
    }
}

impl<'de> Visitor<'de> for AnyValue<'_> {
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
        let items = std::iter::from_fn(|| items.next_element_seed(self).transpose());
        items.collect::<Result<_, _>>().map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut table = Vec::new();
        while let Some(name) = entries.next_key::<String>()? {
            self.0.text_bytes.update(|bytes| bytes + name.len());
            table.push((name, entries.next_value_seed(self)?));
        }
        Ok(Value::Table(table))
    }
}
