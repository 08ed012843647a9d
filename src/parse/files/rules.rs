//! `*.rules`: remembered approvals, in Starlark.

use std::ops::ControlFlow;

use super::{Facts, File, mask};
use crate::model::{Damage, SettingKind};
use crate::read::python::{self, Kind, Token};
use crate::read::tree::{Fault, MAX_ENTRY_TOKENS};

const FUNCTIONS: [&str; 3] = ["prefix_rule", "network_rule", "host_executable"];

/// Every statement is a row, since a variable or a loop can be part of a rule.
pub fn parse(file: &File, facts: &mut Facts) -> ControlFlow<()> {
    let text = file.document.text();
    for statement in python::statements(text, MAX_ENTRY_TOKENS, |name| FUNCTIONS.contains(&name)) {
        let (at, shown) = (statement.at(), || mask::command(&statement.one_line()));
        // UTF-16 without a byte order mark is valid UTF-8, with a NUL beside each letter.
        let has_nul = || statement.tokens.iter().any(|token| token.text.contains('\0'));
        if statement.is_cut {
            facts.damage(Damage::OverLimit, at, || Fault::too_many_tokens(at).cause);
        } else if !statement.closed {
            facts.damage(Damage::BadRecord, at, || format!("unterminated rule: {}", shown()));
        } else if !is_starlark(&statement.tokens) || has_nul() {
            facts.damage(Damage::BadRecord, at, || format!("unreadable rule: {}", shown()));
        } else {
            // What is indented runs only as a function, a condition or a loop decides.
            let is_certain = !file.document.line_at(at).starts_with([' ', '\t']);
            let (shown, kind) = (shown(), rule(&statement.tokens, is_certain));
            let other = || SettingKind::Grant { key: "rules".to_owned(), value: shown.clone() };
            facts.add(file.setting_row(at, &shown, kind.unwrap_or_else(other), None))?;
        }
    }
    ControlFlow::Continue(())
}

/// A statement calls, assigns, opens a block or steers one; stray words do none of that.
fn is_starlark(tokens: &[Token]) -> bool {
    let known = ["(", "=", ":", "return", "pass", "break", "continue"];
    tokens.iter().any(|token| known.contains(&token.text))
        || tokens.iter().all(|token| token.kind == Kind::String)
}

fn rule(tokens: &[Token], is_certain: bool) -> Option<SettingKind> {
    let [function, open, inside @ .., _] = tokens else {
        return None;
    };
    let arguments = split(inside);
    let argument = |place: usize, name: &str| {
        let named = arguments.iter().find_map(|argument| match argument {
            [key, equals, value @ ..] if key.text == name && equals.text == "=" => Some(value),
            _ => None,
        });
        let is_unnamed = |value: &&[Token]| value.get(1).is_none_or(|second| second.text != "=");
        named.or(arguments.get(place).copied().filter(is_unnamed))
    };
    let allows = |decision: &[Token]| string(decision).is_some_and(|word| word == "allow");
    match (function.text, open.text) {
        ("prefix_rule", "(") => {
            let pattern = argument(0, "pattern").filter(|_| is_certain).and_then(pattern);
            let allows = argument(1, "decision").is_none_or(allows);
            Some(SettingKind::PrefixRule { pattern: pattern.unwrap_or_default(), allows })
        }
        ("network_rule", "(") => Some(SettingKind::NetworkRule {
            host: string(argument(0, "host")?)?,
            allows: argument(2, "decision").is_some_and(allows),
        }),
        ("host_executable", "(") => Some(SettingKind::HostExecutable {
            name: string(argument(0, "name")?)?,
            paths: list(argument(1, "paths")?)?.into_iter().filter_map(string).collect(),
        }),
        _ => None,
    }
}

fn pattern(tokens: &[Token]) -> Option<Vec<Vec<String>>> {
    let alternatives = |word: &[Token]| match list(word) {
        Some(words) => words.into_iter().map(string).collect(),
        None => Some(vec![string(word)?]),
    };
    list(tokens)?.into_iter().map(alternatives).collect()
}

fn string(tokens: &[Token]) -> Option<String> {
    match tokens {
        [literal] if !literal.has_prefix('f') => literal.string(),
        _ => None,
    }
}

fn list<'a, 's>(tokens: &'a [Token<'s>]) -> Option<Vec<&'a [Token<'s>]>> {
    match tokens {
        [open, inside @ .., close] if open.text == "[" && close.text == "]" => Some(split(inside)),
        _ => None,
    }
}

/// At the commas that no bracket encloses.
fn split<'a, 's>(tokens: &'a [Token<'s>]) -> Vec<&'a [Token<'s>]> {
    let mut depth = 0;
    let parts = tokens.split(|token| {
        depth += token.nesting();
        depth == 0 && token.text == ","
    });
    parts.filter(|part| !part.is_empty()).collect()
}
