//! Where a shell or another interpreter gets the code that it runs.

use base64::prelude::{BASE64_STANDARD, Engine as _};

use super::arguments::{Arguments, Word};
use crate::catalog::programs::{Inner, Language, Operands, Takes};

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
    /// A file whose path a substitution prints.
    SubstitutedPath,
}

impl<'a> Code<'a> {
    pub fn of(arguments: &Arguments<'a>) -> Option<Self> {
        let line = arguments.inner.first().filter(|_| arguments.has(Takes::Line));
        let script = arguments.values(Takes::Script).next();
        let file = arguments.value_of(Takes::Runs).or(arguments.operands().first().copied());
        let code = if let Some(range) = line {
            let words = range.clone().filter_map(|at| arguments.word(at));
            match arguments.program.language {
                Some(Language::Cmd) => Self::for_cmd(words),
                _ => Self::joined(words),
            }
        } else if let Some(script) = script {
            Self::joined([script].into_iter())
        } else if let Some(text) = arguments.value_of(Takes::Encoded).and_then(decode_command) {
            Self::Text { text, is_exact: true }
        } else {
            match (arguments.program.operands, file) {
                _ if arguments.has(Takes::Instead) || arguments.has(Takes::Module) => return None,
                _ if arguments.has(Takes::Stdin) => Self::Stdin,
                (Some(Operands::Line | Operands::Script), None) => Self::Stdin,
                // Start-Process takes its arguments as a list with commas.
                (Some(Operands::Line), _) if arguments.program.inner == Some(Inner::Later) => {
                    let words = arguments.operands().iter();
                    Self::joined(words.flat_map(|it| it.text.split(',').map(|part| it.part(part))))
                }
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
            Self::File(word) if word.text.starts_with("<(") => Self::Substituted,
            Self::File(word) if is_substitution(word.text) => Self::SubstitutedPath,
            _ => code,
        })
    }

    /// cmd gets an argument with a space in quotes, and takes them off only at the line's start.
    fn for_cmd(words: impl Iterator<Item = Word<'a>> + Clone) -> Self {
        if words.clone().next().is_some_and(|first| first.text.contains(' ')) {
            return Self::joined(words);
        }
        let quoted = |word: Word| match word.text.contains(' ') && !word.text.contains('"') {
            true => format!("\"{}\"", word.text),
            false => word.text.to_owned(),
        };
        let is_exact = words.clone().all(is_exact);
        Self::Text { text: Vec::from_iter(words.map(quoted)).join(" "), is_exact }
    }

    fn joined(words: impl Iterator<Item = Word<'a>> + Clone) -> Self {
        let is_exact = words.clone().all(is_exact);
        Self::Text { text: Vec::from_iter(words.map(|word| word.text)).join(" "), is_exact }
    }
}

fn is_exact(word: Word) -> bool {
    !word.expansions.variables && !word.expansions.other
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
