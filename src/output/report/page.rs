//! Fills in the template, so that evidence stays text.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Value, context, escape_formatter};
use sha2::{Digest, Sha256};

use crate::model::human;
use crate::output::terminal;

pub fn render(view: Value) -> Result<String, minijinja::Error> {
    let mut templates = Environment::new();
    templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    templates.add_filter("number", |value: i64| human::number(value));
    templates.add_filter("count", |value: u64, noun: &str| human::count(value, noun));
    templates.add_filter("short_id", |id: &str| human::short_id(id).to_owned());
    templates.set_formatter(|out, state, value| match value.as_str() {
        Some(text) if !value.is_safe() => escape_formatter(out, state, &spell_out(text).into()),
        None if value.is_none() => Ok(()),
        _ => escape_formatter(out, state, value),
    });
    let style = inline(include_str!("assets/report.css"));
    let script = inline(include_str!("assets/report.js"));
    // The name's ending is what turns escaping on.
    let template = include_str!("assets/report.html");
    templates.render_named_str("report.html", template, context! { style, script, view })
}

/// Our own style or script, with the hash by which the Content-Security-Policy admits it.
fn inline(source: &str) -> Value {
    // A browser hashes it with `\n` for line ends, however it was checked out.
    let source = source.replace("\r\n", "\n");
    let hash = BASE64_STANDARD.encode(Sha256::digest(&source));
    context! { hash => Value::from_safe_string(hash), source => Value::from_safe_string(source) }
}

/// Keeps lines and tabs, and spells out the characters that would hide or reorder text.
fn spell_out(text: &str) -> String {
    let line = |line: &str| line.split('\t').map(terminal::escape).collect::<Vec<_>>().join("\t");
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}
