//! `config.yaml` and profiles, which are YAML, JSON or Python.

use std::collections::HashMap;

use crate::read::document::Document;
use crate::read::python::{self, Kind, Statement};
use crate::read::tree::{Fault, MAX_ENTRY_TOKENS, MAX_NODES, Node, Tree, Value};

/// With dotted names such as `llm.api_base`, which 0.2.0 uses, made into tables as in 0.2.1.
pub fn profile(document: &Document, file_name: &str) -> Tree {
    let extension = file_name.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
    let mut tree = match extension.as_str() {
        "py" => script(document.text()),
        "json" => Tree::from_json(document),
        _ => Tree::from_yaml(document),
    };
    if let Value::Table(entries) = &mut tree.root.value {
        // Of a name that is set twice, the last counts.
        let last: HashMap<_, _> =
            entries.iter().map(|(name, node)| (name.clone(), node.at)).collect();
        entries.retain(|(name, node)| last[name] == node.at);
        for (name, node) in entries {
            if let Some((table, key)) = name.split_once('.') {
                node.value = Value::Table(vec![(key.to_owned(), node.clone())]);
                *name = table.to_owned();
            }
        }
    }
    tree
}

/// The tool takes a Python profile for a `start_script`, and such a script sets its options.
fn script(source: &str) -> Tree {
    // No assignment of a literal is long enough to be cut.
    let statements =
        python::statements(source, MAX_ENTRY_TOKENS, |_| false).filter(|it| !it.is_cut);
    let whole = ("start_script".to_owned(), Node { at: 0, value: Value::String(String::new()) });
    let mut entries = [whole].into_iter().chain(statements.filter_map(|it| assignment(&it)));
    let root = Node { at: 0, value: Value::Table(entries.by_ref().take(MAX_NODES).collect()) };
    Tree {
        root,
        faults: Vec::from_iter(entries.next().map(|(_, node)| Fault::too_many_nodes(node.at))),
    }
}

/// `interpreter.<name> = <literal>`
fn assignment(statement: &Statement) -> Option<(String, Node)> {
    let [target @ .., equals, literal] = &statement.tokens[..] else {
        return None;
    };
    let target: String = target.iter().map(|token| token.text).collect();
    let name = target.strip_prefix("interpreter.").filter(|_| equals.text == "=")?;
    let value = match (literal.kind, literal.text) {
        (Kind::Name, "True" | "False") | (Kind::Number, _) => {
            Value::Bare(literal.text.to_lowercase())
        }
        _ => Value::String(literal.string()?),
    };
    Some((name.to_owned(), Node { at: statement.at(), value }))
}
