//! Recognising a block of Python after the tool has rewritten it for its kernel.
//!
//! The tool turns comments and blank lines into `pass`, puts a `print` before each statement, and
//! writes the syntax tree out again, which changes quotes, brackets, numbers and layout.

use std::sync::LazyLock;

use regex::Regex;
use xxhash_rust::xxh3::xxh3_64;

use crate::catalog::legacy::LEGACY;
use crate::read::python::{self, Kind, Token};

/// The same for a block as the model wrote it and as the kernel logged it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CodeHash(u64);

impl CodeHash {
    pub fn of(code: &str) -> Self {
        Self(xxh3_64(essence(code).as_bytes()))
    }
}

/// Without the lines that the tool put in to follow the run; none if there are no such lines.
pub fn unmarked(logged: &str) -> Option<String> {
    let is_mark = |line: &&str| {
        let number = line.trim().strip_prefix("print('##active_line");
        number.and_then(|rest| rest.strip_suffix("##')")).is_some_and(|n| n.parse::<u32>().is_ok())
    };
    let lines: Vec<_> = logged.lines().filter(|line| !is_mark(line)).collect();
    (lines.len() < logged.lines().count()).then(|| lines.join("\n"))
}

/// Whether the tool ran this for its own purposes, unasked by the model.
pub fn is_setup(code: &str) -> bool {
    static SETUP: LazyLock<Vec<String>> =
        LazyLock::new(|| LEGACY.kernel_setup.iter().map(|code| essence(code)).collect());
    let essence = essence(code);
    SETUP.iter().any(|start| essence.starts_with(start))
}

fn essence(code: &str) -> String {
    let mut essence = String::with_capacity(code.len());
    for statement in python::statements(code, usize::MAX, |_| false) {
        if !binds_computer(&statement.tokens) {
            // Strings that stand side by side come back as one.
            for run in statement.tokens.chunk_by(|a, b| [a.kind, b.kind] == [Kind::String; 2]) {
                match run[0].kind {
                    Kind::String => write_string(run, &mut essence),
                    _ => write_token(&run[0], &mut essence),
                }
            }
        }
    }
    essence
}

/// The tool drops imports of its own `computer` object, or makes assignments of them.
fn binds_computer(tokens: &[Token]) -> bool {
    let words: Vec<_> = tokens.iter().take(6).map(|token| token.text).collect();
    matches!(words[..], ["import" | "from", "computer", ..] | [_, "=", "computer", ".", _])
}

fn write_token(token: &Token, out: &mut String) {
    match (token.kind, token.text) {
        (Kind::Name, "pass") | (Kind::Mark, "(" | ")" | "," | ";" | ":") => {}
        // An `if` that stands alone under `else` comes back as `elif`, and the other way round.
        (Kind::Name, "elif") => out.push_str("elseif"),
        (Kind::Number, text) => out.push_str(&number(text)),
        (_, text) => out.push_str(text),
    }
}

fn write_string(literals: &[Token], out: &mut String) {
    let value = |literal: &Token| match literal.string().unwrap_or_default() {
        template if literal.has_prefix('f') && template.contains('=') => {
            spell_out_fields(&template)
        }
        value => value,
    };
    let value: String = literals.iter().map(value).collect();
    for (index, line) in value.lines().map(str::trim).enumerate() {
        // What looks like a comment in a long string can be turned into `pass` too.
        if index == 0 || !line.starts_with('#') && line != "pass" {
            out.extend(line.chars().filter(|letter| letter.is_alphanumeric()));
        }
    }
}

fn number(spelled: &str) -> String {
    let digits = spelled.replace('_', "").to_ascii_lowercase();
    let whole = |radix| u128::from_str_radix(&digits[2..], radix).ok().map(|whole| whole as f64);
    let value = match digits.get(..2) {
        Some("0x") => whole(16),
        Some("0o") => whole(8),
        Some("0b") => whole(2),
        _ => digits.trim_end_matches('j').parse().ok(),
    };
    value.map_or(digits, |value: f64| format!("{value:e}"))
}

/// `{x=}` comes back as `x={x!r}`, and `{x=:.2f}` as `x={x:.2f}`.
fn spell_out_fields(template: &str) -> String {
    static FIELD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\{([^{}]*[^{}=!<>:])= *([}:!])").expect("a valid pattern"));
    let spelled = FIELD.replace_all(template, |field: &regex::Captures| {
        format!("{0} {0} {1}", &field[1], if &field[2] == "}" { "r" } else { "" })
    });
    spelled.into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_is_recognised_after_the_tool_rewrote_it() {
        for (written, logged) in [
            (
                "# count\nn = (1_000,\n  0x10, 1e3, .5)\n\nx = 1; y = 2",
                "pass\nn = (1000, 16, 1000.0, 0.5)\npass\nx = 1\ny = 2",
            ),
            ("s = \"it's\" \"\\u00e9\" + r'\\d'", "s = \"it'sé\" + '\\\\d'"),
            ("q = \"\"\"a\n  b\"\"\"", "q = 'a\\n  b'"),
            ("if a: b\nelif c: d", "if a:\n    b\nelse:\n    if c:\n        d"),
            ("print(f\"{x=} {y=:.2f} {d['k']}\")", "print(f\"x={x!r} y={y:.2f} {d['k']}\")"),
            ("f\"{'=' * 9} {t.strftime('%H#')}\"", "f'{'=' * 9} {t.strftime('%H#')}'"),
            ("from computer import mail\nmail.get()", "mail = computer.mail\nmail.get()"),
        ] {
            assert_eq!(essence(written), essence(logged));
        }
    }

    #[test]
    fn blocks_that_do_different_things_differ() {
        for (one, other) in [("rm('a')", "rm('b')"), ("x = 1", "x = 2"), ("a + b", "a - b")] {
            assert_ne!(CodeHash::of(one), CodeHash::of(other));
        }
    }
}
