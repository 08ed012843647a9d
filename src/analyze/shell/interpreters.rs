//! Where a shell or another interpreter gets the code that it runs.

use base64::prelude::{BASE64_STANDARD, Engine as _};

use super::arguments::{Arguments, Word};
use crate::catalog::programs::{Operands, Takes};

pub enum Code<'a> {
    /// `is_exact` unless the outer shell expands something in it.
    Text {
        text: String,
        is_exact: bool,
    },
    File(Word<'a>),
    Stdin,
    /// What a substitution prints.
    Substituted,
}

impl<'a> Code<'a> {
    pub fn of(arguments: &Arguments<'a>) -> Option<Self> {
        let line = arguments.inner.first().filter(|_| arguments.has(Takes::Line));
        let script = arguments.values(Takes::Script).next();
        let file = arguments.value_of(Takes::Runs).or(arguments.operands().first().copied());
        let code = if let Some(range) = line {
            Self::joined(range.clone().filter_map(|at| arguments.word(at)))
        } else if let Some(script) = script {
            Self::joined([script].into_iter())
        } else if let Some(text) = arguments.value_of(Takes::Encoded).and_then(decode_command) {
            Self::Text { text, is_exact: true }
        } else {
            match (arguments.program.operands, file) {
                _ if arguments.has(Takes::Instead) || arguments.has(Takes::Module) => return None,
                _ if arguments.has(Takes::Stdin) => Self::Stdin,
                (Some(Operands::Line | Operands::Script), None) => Self::Stdin,
                (Some(Operands::Line), _) => Self::joined(arguments.operands().iter().copied()),
                (Some(Operands::FirstLine), Some(line)) => Self::joined([line].into_iter()),
                (Some(Operands::Script), Some(file)) => Self::File(file),
                _ => return None,
            }
        };
        Some(match &code {
            Self::Text { text, .. } if text == "-" => Self::Stdin,
            Self::File(Word { text: "-" | "/dev/stdin", .. }) => Self::Stdin,
            // In quotes, the bracket is the start of the inner shell's own code.
            Self::Text { text, is_exact: true } if text.starts_with('(') => code,
            Self::Text { text, .. } if is_substitution(text) => Self::Substituted,
            Self::File(word) if is_substitution(word.text) => Self::Substituted,
            _ => code,
        })
    }

    fn joined(words: impl Iterator<Item = Word<'a>> + Clone) -> Self {
        let is_exact = words.clone().all(|it| !it.expansions.variables && !it.expansions.other);
        Self::Text { text: Vec::from_iter(words.map(|word| word.text)).join(" "), is_exact }
    }
}

fn is_substitution(text: &str) -> bool {
    ["$(", "<(", "`"].iter().any(|opening| text.starts_with(opening))
        || text.starts_with('(') && !text.contains([';', '|', '&', '\n'])
}

/// PowerShell's `-EncodedCommand`.
fn decode_command(encoded: Word) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(encoded.text).ok()?;
    Some(encoding_rs::UTF_16LE.decode(&bytes).0.into_owned())
}
