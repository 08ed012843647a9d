//! A settings file as one tree, whether it is TOML, JSON or YAML.

mod json;
mod toml;
mod yaml;

use std::fmt::Write;

use super::document::Document;
use crate::model::{Damage, MAX_DAMAGE_ROWS};

/// How many values, lists and tables are read of one file.
pub const MAX_NODES: usize = 500_000;
/// An entry or a statement is parsed in one piece, at up to a kilobyte of memory for each token.
pub const MAX_ENTRY_TOKENS: usize = 100_000;

/// A value, and where in its document's text it is set.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub at: usize,
    pub value: Value,
}

#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Null,
    String(String),
    /// A number, a boolean or a date.
    Bare(String),
    List(Vec<Node>),
    Table(Vec<(String, Node)>),
}

/// What could be read of a document, and what could not.
#[derive(Debug, Default)]
pub struct Tree {
    pub root: Node,
    pub faults: Vec<Fault>,
}

#[derive(Debug)]
pub struct Fault {
    pub kind: Damage,
    pub at: usize,
    pub cause: String,
}

impl Tree {
    /// A fault at the end of the file is assigned to the last line that is not blank.
    fn add_broken(&mut self, document: &Document, at: usize, cause: &str) {
        let (text, listed) = (document.text(), self.faults.len());
        if let Some(Fault { kind: Damage::Unlisted(records), .. }) = self.faults.last_mut() {
            *records += 1;
            return;
        }
        let is_at_end = text.get(at..).is_none_or(|rest| rest.trim_start().is_empty());
        let at = if is_at_end { at.min(text.trim_end().len().saturating_sub(1)) } else { at };
        let kind = if listed < MAX_DAMAGE_ROWS { Damage::BadRecord } else { Damage::Unlisted(1) };
        self.faults.push(Fault { kind, at, cause: cause.to_owned() });
    }
}

impl Fault {
    pub fn too_many_nodes(at: usize) -> Self {
        let cause = format!("over the limit of {MAX_NODES} values; the rest was not read");
        Self { kind: Damage::OverLimit, at, cause }
    }

    pub fn too_many_tokens(at: usize) -> Self {
        let cause = format!("an entry over the limit of {MAX_ENTRY_TOKENS} tokens was not read");
        Self { kind: Damage::OverLimit, at, cause }
    }
}

/// A node that a key pattern led to.
#[derive(Clone)]
pub struct Found<'a> {
    pub node: &'a Node,
    /// The names on the way to it. Positions in lists have none.
    pub names: Vec<&'a str>,
    pub ancestors: Vec<&'a Node>,
}

static MISSING: Node = Node { at: 0, value: Value::Null };

impl Node {
    /// Null if there is no such entry. Of two with one name the last counts, as for the agents.
    pub fn get(&self, name: &str) -> &Self {
        self.entries().iter().rfind(|entry| entry.0 == name).map_or(&MISSING, |entry| &entry.1)
    }

    pub fn exists(&self) -> bool {
        !matches!(self.value, Value::Null)
    }

    pub fn entries(&self) -> &[(String, Self)] {
        match &self.value {
            Value::Table(entries) => entries,
            _ => &[],
        }
    }

    pub fn items(&self) -> &[Self] {
        match &self.value {
            Value::List(items) => items,
            _ => &[],
        }
    }

    pub fn scalar(&self) -> Option<&str> {
        match &self.value {
            Value::String(text) | Value::Bare(text) => Some(text),
            _ => None,
        }
    }

    /// The nodes at a dotted `pattern`, in which `*` is any name or position.
    pub fn find(&self, pattern: &str) -> Vec<Found<'_>> {
        let start = Found { node: self, names: Vec::new(), ancestors: Vec::new() };
        let mut found = vec![start];
        for part in pattern.split('.') {
            found = found.iter().flat_map(|parent| parent.children(part)).collect();
        }
        found
    }

    /// A scalar as it is, and anything else as compact JSON without the entries named in `omit`.
    pub fn display(&self, omit: &[String]) -> String {
        let mut out = String::new();
        match self.scalar() {
            Some(text) => out.push_str(text),
            None => self.write_json(omit, &mut out),
        }
        out
    }

    fn write_json(&self, omit: &[String], out: &mut String) {
        match &self.value {
            Value::Null => out.push_str("null"),
            Value::Bare(text) => out.push_str(text),
            Value::String(text) => write_quoted(text, out),
            Value::List(items) => {
                out.push('[');
                for (index, item) in items.iter().enumerate() {
                    out.push_str(if index > 0 { "," } else { "" });
                    item.write_json(omit, out);
                }
                out.push(']');
            }
            Value::Table(entries) => {
                out.push('{');
                let shown = entries.iter().filter(|(name, _)| !omit.contains(name));
                for (index, (name, node)) in shown.enumerate() {
                    out.push_str(if index > 0 { "," } else { "" });
                    write_quoted(name, out);
                    out.push(':');
                    node.write_json(omit, out);
                }
                out.push('}');
            }
        }
    }
}

impl<'a> Found<'a> {
    fn children(&self, part: &str) -> Vec<Self> {
        let named = self.node.entries().iter().map(|(name, node)| (Some(name.as_str()), node));
        let all = named.chain(self.node.items().iter().map(|node| (None, node)));
        let chosen =
            all.filter(|(name, node)| (part == "*" || *name == Some(part)) && node.exists());
        chosen
            .map(|(name, node)| {
                let mut child = Self { node, ..self.clone() };
                child.names.extend(name);
                child.ancestors.push(self.node);
                child
            })
            .collect()
    }
}

/// Names joined as TOML joins them.
pub fn dotted(names: &[&str]) -> String {
    let mut key = String::new();
    for name in names {
        key.push_str(if key.is_empty() { "" } else { "." });
        let is_bare = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
        match !name.is_empty() && name.bytes().all(is_bare) {
            true => key.push_str(name),
            false => write_quoted(name, &mut key),
        }
    }
    key
}

fn write_quoted(text: &str, out: &mut String) {
    let _ = write!(out, "{}", serde_json::Value::from(text));
}
