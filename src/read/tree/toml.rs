//! A tree from TOML, one entry at a time.
//!
//! Given a whole file, the parser takes over a hundred bytes of memory for each of its bytes, and
//! after an error it guesses at values and puts them in the wrong tables.

use foldhash::HashMap;
use toml::Spanned;
use toml::de::{DeTable, DeValue};
use toml_parser::Source;
use toml_parser::lexer::TokenKind;

use super::{Fault, MAX_ENTRY_TOKENS, MAX_NODES, Node, Tree, Value};
use crate::model::PushSparing;
use crate::read::document::Document;

/// How many bytes may be searched in vain for the ends of values that span lines.
const SEARCH_BUDGET: usize = 32 << 20;

impl Tree {
    /// A broken file gives the entries that are sound by themselves.
    pub fn from_toml(document: &Document) -> Self {
        let (text, mut builder) = (document.text(), Builder::new());
        let mut tree = Self::default();
        let (mut end, mut budget, mut after_fault) = (0, SEARCH_BUDGET, false);
        while end < text.len() {
            let start = end;
            if builder.nodes > MAX_NODES {
                tree.faults.push(Fault::too_many_nodes(start));
                break;
            }
            let (length, entry) = next_entry(&text[start..], &mut budget);
            end += length;
            // Files that were joined keep their byte order marks, which the parser skips.
            let line = text[start..end].trim_start_matches('\u{feff}').trim_start();
            let is_header = line.starts_with('[');
            let was_after_fault =
                std::mem::replace(&mut after_fault, matches!(entry, Entry::Broken(_)));
            match entry {
                Entry::Blank => {}
                Entry::Sound(table) => {
                    if let Err(at) = builder.add(&table, is_header, text, start) {
                        tree.add_broken(document, at, "duplicate key");
                    }
                }
                Entry::TooLong => {
                    builder.current.take_if(|_| is_header);
                    tree.faults.push(Fault::too_many_tokens(start));
                }
                // Within a broken list, a line can start with a bracket too.
                Entry::Broken(cause) if is_header && !line.contains(',') => {
                    builder.current = None;
                    tree.add_broken(document, start, &format!("{cause}; its table is left out"));
                }
                Entry::Broken(_) if was_after_fault && !line.contains('=') => {}
                Entry::Broken(cause) => tree.add_broken(document, start, &cause),
            }
        }
        Self { root: builder.root, ..tree }
    }
}

enum Entry<'a> {
    /// Or a comment.
    Blank,
    /// One header, or one key with its value.
    Sound(DeTable<'a>),
    TooLong,
    Broken(String),
}

/// The entry that `rest` starts with, and its length. Of a broken one, only the first line is taken.
fn next_entry<'a>(rest: &'a str, budget: &mut usize) -> (usize, Entry<'a>) {
    let line_ends = rest.bytes().take_while(|&byte| byte == b'\n').count();
    if line_ends > 0 {
        return (line_ends, Entry::Blank);
    }
    let line = &rest[..memchr::memchr(b'\n', rest.as_bytes()).map_or(rest.len(), |at| at + 1)];
    let words = line.trim_matches([' ', '\t', '\n']);
    if words.is_empty() || words.starts_with('#') && !words.contains(char::is_control) {
        return (line.len(), Entry::Blank);
    }
    if *budget > 0 && !words.starts_with('[') {
        let extent = Extent::of(rest);
        if extent.length > line.len() {
            match extent.is_closed.then(|| extent.parse(rest)) {
                None | Some(Entry::Broken(_)) => *budget = budget.saturating_sub(extent.length),
                Some(entry) => return (extent.length, entry),
            }
        }
    }
    (line.len(), Extent::of(line).parse(line))
}

/// The text up to the first line end that no bracket or string encloses.
struct Extent {
    length: usize,
    tokens: usize,
    is_closed: bool,
}

impl Extent {
    fn of(text: &str) -> Self {
        let (mut length, mut tokens, mut depth) = (text.len(), 0, 0_i64);
        for token in Source::new(text).lex() {
            tokens += 1;
            match token.kind() {
                TokenKind::LeftSquareBracket | TokenKind::LeftCurlyBracket => depth += 1,
                TokenKind::RightSquareBracket | TokenKind::RightCurlyBracket => depth -= 1,
                TokenKind::Newline if depth <= 0 => {
                    length = token.span().end();
                    break;
                }
                _ => {}
            }
        }
        Self { length, tokens, is_closed: depth <= 0 }
    }

    fn parse<'a>(&self, text: &'a str) -> Entry<'a> {
        if self.tokens > MAX_ENTRY_TOKENS {
            return Entry::TooLong;
        }
        match DeTable::parse(&text[..self.length]) {
            Ok(table) if table.get_ref().is_empty() => Entry::Blank,
            Ok(table) => Entry::Sound(table.into_inner()),
            Err(error) => Entry::Broken(error.message().to_owned()),
        }
    }
}

/// Puts the entries together.
struct Builder {
    root: Node,
    nodes: usize,
    /// The names so far, each with the number of the table that it is in.
    names: HashMap<(usize, String), Slot>,
    /// The table that the last header opened. None under a broken header.
    current: Option<TablePath>,
}

#[derive(Clone, Default)]
struct TablePath {
    /// The position among its parent's entries of each table on the way from the root.
    positions: Vec<usize>,
    /// The root's is 0.
    number: usize,
}

struct Slot {
    position: usize,
    /// The number of the table that it names. For a list of tables, that of the last.
    number: usize,
    kind: NameKind,
}

/// What a name stands for in one entry.
#[derive(Clone, Copy, PartialEq)]
enum NameKind {
    /// Any part of a dotted name but the last.
    Parent,
    /// `[name]`
    Table,
    /// `[[name]]`
    TableList,
    Value,
}

impl Builder {
    fn new() -> Self {
        let root = Node { at: 0, value: Value::Table(Vec::new()) };
        Self { root, nodes: 0, names: HashMap::default(), current: Some(TablePath::default()) }
    }

    /// Adds the entry that was parsed from `start` in `text`. Of a name that is set twice, the
    /// first value is kept, and the error is the position of the second.
    fn add(
        &mut self,
        mut entry: &DeTable,
        is_header: bool,
        text: &str,
        start: usize,
    ) -> Result<(), usize> {
        if is_header {
            self.current = None;
        }
        let Some(mut path) = self.current.clone().or(is_header.then(TablePath::default)) else {
            return Ok(());
        };
        let mut parent = path.positions.iter().fold(&mut self.root, |node, &at| child(node, at));
        let mut result = Ok(());
        while let Some((name, value)) = entry.iter().next() {
            let at = start + name.span().start;
            let is_inline = text[start + value.span().start..].starts_with('{');
            let kind = match value.get_ref() {
                DeValue::Table(inner) if !is_inline && !inner.is_empty() => NameKind::Parent,
                DeValue::Table(_) if is_header => NameKind::Table,
                _ if is_header => NameKind::TableList,
                _ => NameKind::Value,
            };
            let Value::Table(entries) = &mut parent.value else { return Err(at) };
            let (position, name) = (entries.len(), name.get_ref().to_string());
            self.nodes += usize::from(kind == NameKind::TableList);
            let slot = self.names.entry((path.number, name.clone())).or_insert_with(|| {
                self.nodes += 1;
                let value = match kind {
                    NameKind::Value => convert(value, start, &mut self.nodes),
                    NameKind::TableList => Value::List(Vec::new()),
                    NameKind::Parent | NameKind::Table => Value::Table(Vec::new()),
                };
                entries.push_sparing((name, Node { at, value }));
                Slot { position, number: self.nodes, kind }
            });
            let node = &mut entries[slot.position].1;
            match (slot.kind, kind, &mut node.value) {
                (NameKind::TableList, NameKind::TableList, Value::List(tables)) => {
                    tables.push(Node { at: start, value: Value::Table(Vec::new()) });
                    slot.number = self.nodes;
                }
                _ if slot.position == position => {}
                (NameKind::Parent, NameKind::Table, _) => {
                    slot.kind = kind;
                    node.at = at;
                }
                (NameKind::Table, NameKind::Table, _) => result = Err(at),
                (earlier, NameKind::Parent, _) if earlier != NameKind::Value => {}
                _ => return Err(at),
            }
            path.positions.push(slot.position);
            path.number = slot.number;
            match value.get_ref() {
                DeValue::Table(inner) if kind == NameKind::Parent => entry = inner,
                _ => break,
            }
            parent = child(parent, slot.position);
        }
        if is_header {
            self.current = Some(path);
        }
        result
    }
}

/// The table at `position` among the entries of `table`. A list of tables stands for its last.
fn child(table: &mut Node, position: usize) -> &mut Node {
    let Value::Table(entries) = &mut table.value else { unreachable!("a path holds only tables") };
    match &mut entries[position].1 {
        Node { value: Value::List(tables), .. } => {
            tables.last_mut().expect("a header adds a table")
        }
        node => node,
    }
}

/// `start` is the position of the entry that holds `value`. Each value inside is added to `nodes`.
fn convert(value: &Spanned<DeValue>, start: usize, nodes: &mut usize) -> Value {
    let mut node = |at: usize, value| {
        *nodes += 1;
        Node { at: start + at, value: convert(value, start, nodes) }
    };
    match value.get_ref() {
        DeValue::String(text) => Value::String(text.to_string()),
        DeValue::Integer(number) => Value::Bare(number.to_string()),
        DeValue::Float(number) => Value::Bare(number.to_string()),
        DeValue::Boolean(flag) => Value::Bare(flag.to_string()),
        DeValue::Datetime(time) => Value::String(time.to_string()),
        DeValue::Array(items) => {
            Value::List(items.iter().map(|item| node(item.span().start, item)).collect())
        }
        DeValue::Table(table) => {
            let entries = table
                .iter()
                .map(|(name, value)| (name.get_ref().to_string(), node(name.span().start, value)));
            let mut entries: Vec<_> = entries.collect();
            entries.sort_by_key(|(_, node)| node.at);
            Value::Table(entries)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entry_by_entry_gives_what_the_parser_makes_of_the_whole() {
        let text = r#"
top = "a # b"   # why
"x=y" = [
  [1, 2], # ]
  { in = { line = true } },
]
dotted.one.two = 1
dotted.one.three = {}
long = '''
[not.a.header]
'''
[a.b.c]
d = 1
[a]
e.f = 2
[a.e.g]
[[list]]
n = 1
[[list.inner]]
n = 2
[list.table]
n = 3
[[list]]
n = 4
[[list.inner]]
n = 5
[[list.inner]]
"#;
        let tree = Tree::from_toml(&Document::decode(text.as_bytes()));
        assert!(tree.faults.is_empty(), "{:?}", tree.faults);
        let read: serde_json::Value = serde_json::from_str(&tree.root.display(&[])).unwrap();
        assert_eq!(read, toml::from_str::<serde_json::Value>(text).unwrap());
    }

    #[test]
    fn a_header_after_a_byte_order_mark_opens_its_table() {
        let tree = Tree::from_toml(&Document::decode("[a]\n\u{feff}[b]\nkey = 1".as_bytes()));
        assert_eq!(tree.root.display(&[]), r#"{"a":{},"b":{"key":1}}"#);
    }

    #[test]
    fn a_name_that_is_set_twice_keeps_its_first_value_in_any_form() {
        let forms = ["a = []", "a = {}", "a.b = 1", "[a]", "[[a]]", "[a.b]", "[[a.b]]"];
        for (first, second) in forms.iter().flat_map(|first| forms.map(|second| (first, second))) {
            let text = format!("{first}\n{second}\n[z]\nlast = 1\n");
            let tree = Tree::from_toml(&Document::decode(text.as_bytes()));
            assert_eq!(tree.root.get("z").get("last").scalar(), Some("1"), "{text}");
            // TOML forbids a header for a table that a dotted key made. Nothing is lost by it.
            let is_valid = DeTable::parse(&text).is_ok() || (*first, second) == ("a.b = 1", "[a]");
            assert_eq!(tree.faults.len(), usize::from(!is_valid), "{text}");
        }
    }
}
