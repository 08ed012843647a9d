//! Fills in the templates, so that evidence stays text.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use minijinja::syntax::SyntaxConfig;
use minijinja::{
    Environment, Error, HtmlEscape, UndefinedBehavior, Value, context, escape_formatter,
};
use sha2::{Digest, Sha256};

use crate::model::human;
use crate::output::terminal;

/// The ending of a name is what turns escaping on.
const TEMPLATES: [(&str, &str); 11] = [
    ("page.html", include_str!("assets/page.html")),
    ("macros.html", include_str!("assets/macros.html")),
    ("summary.html", include_str!("assets/summary.html")),
    ("incidents.html", include_str!("assets/incidents.html")),
    ("rotation.html", include_str!("assets/rotation.html")),
    ("effects.html", include_str!("assets/effects.html")),
    ("recovered.html", include_str!("assets/recovered.html")),
    ("findings.html", include_str!("assets/findings.html")),
    ("sessions.html", include_str!("assets/sessions.html")),
    ("transcript.html", include_str!("assets/transcript.html")),
    ("scope.html", include_str!("assets/scope.html")),
];

pub struct Templates(Environment<'static>);

impl Templates {
    pub fn new() -> Result<Self, Error> {
        let mut all = Environment::new();
        all.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        all.set_undefined_behavior(UndefinedBehavior::Strict);
        all.add_filter("number", |value: i64| human::number(value));
        all.add_filter("count", |value: u64, noun: &str| human::count(value, noun));
        all.add_filter("short_id", |id: &str| human::short_id(id).to_owned());
        all.set_formatter(|out, state, value| match value.as_str() {
            Some(text) if !value.is_safe() => escape_formatter(out, state, &spell_out(text).into()),
            None if value.is_none() => Ok(()),
            _ => escape_formatter(out, state, value),
        });
        TEMPLATES.iter().try_for_each(|(name, source)| all.add_template(name, source))?;
        Ok(Self(all))
    }

    /// `transcripts` are from [`Templates::transcript`].
    pub fn page(&self, view: &Value, transcripts: &[Value]) -> Result<String, Error> {
        let style = inline(include_str!("assets/report.css"));
        let script = inline(include_str!("assets/report.js"));
        let transcripts = Value::from_iter(transcripts.iter().cloned());
        self.0.get_template("page.html")?.render(context! { style, script, transcripts, view })
    }

    /// Each is filled in by itself, since the values of all would take many times the page's size.
    pub fn transcript(&self, view: &Value) -> Result<Value, Error> {
        self.0.get_template("transcript.html")?.render(view).map(Value::from_safe_string)
    }
}

/// The bytes that `text` takes of the page.
pub fn size_of_text(text: &str) -> usize {
    HtmlEscape(&spell_out(text)).to_string().len()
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
