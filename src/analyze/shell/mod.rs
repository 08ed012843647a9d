//! Splits a command line into the programs that it starts, and works out what each does to files.
//! Nothing is run.
//!
//! Text that is quoted, searched for or written to a file gives no stage; text that is handed to a
//! shell does.

mod arguments;
mod code;
mod contacts;
mod dry_runs;
mod files;
mod flow;
mod formatters;
mod interpreters;
mod output;
mod packages;
mod paths;
mod reading;
mod requests;
mod splitter;
mod syntax;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;

use self::arguments::Word;
pub use self::contacts::{Direction, StageContact, Target, Via};
use self::files::Files;
pub use self::files::{Access, Change, FileUse, Operation, Usage, passed_on};
pub use self::flow::{Flow, Shown};
pub use self::formatters::only_formats;
pub use self::output::Piece;
pub use self::packages::Package;
use self::paths::Environment;
pub use self::paths::{Naming, Path, below, file_name, has_drive, is_relative, is_within, resolve};
pub use self::reading::only_reads;
pub use self::syntax::{outline, plain_commands};
use crate::catalog::programs::{Language, Operands, PROGRAMS, Program};
use crate::model::FileEdit;
use crate::read::shell::Dialect;

#[derive(Debug, Default)]
pub struct Script {
    pub stages: Vec<Stage>,
    /// Source text given to Python and the like.
    pub code: Vec<String>,
    /// The keywords and assignments that lead into its commands, which are no part of a stage.
    pub lead_ins: Vec<String>,
    /// A shell would not read it as we did: a quote is left open.
    pub is_malformed: bool,
    /// Part of it lies beyond a bound on nesting or length, and has no stages.
    pub is_over_limit: bool,
    /// It starts a program other than a [utility](Stage::is_utility).
    pub has_programs: bool,
}

/// One program with its arguments. A bare redirection is a stage with no words.
#[derive(Debug, Default)]
pub struct Stage {
    /// In lower case, without its folder, `.exe` or Python's version.
    pub program: String,
    /// The catalog's entry that fits its words.
    pub known: Option<&'static Program>,
    pub words: Vec<String>,
    /// How many of `words` come before those that it only passes to another command, if any do.
    pub own_words: Option<usize>,
    /// Which of `words` get a variable's value or a command's output.
    pub expanded: Vec<usize>,
    /// The `name=value` words before its program.
    pub assignments: Vec<String>,
    /// The words and redirections, without quotes.
    pub line: String,
    pub dialect: Dialect,
    /// Follows each `cd`. Empty if unknown.
    pub directory: Arc<str>,
    /// `directory` is not a guess.
    pub is_directory_known: bool,
    /// The wrapper or shell that starts it.
    pub parent: Option<usize>,
    /// The stages whose output reaches it, by a pipe or a substitution.
    pub upstream: Range<usize>,
    /// The text on its stdin, where the line spells it out.
    pub input: Option<String>,
    /// The programs whose output it runs as code.
    pub code_from: Vec<String>,
    pub runs: Option<ProgramFile>,
    /// The programs whose output it sends to another machine.
    pub sends_from: Vec<String>,
    pub destination: Option<String>,
    pub files: Vec<FileUse>,
    /// The folders that it makes.
    pub folders: Vec<String>,
    pub packages: Vec<Package>,
    pub contacts: Vec<StageContact>,
    /// A folder whose `origin` it sets, by a clone. An unknown one if that can be any folder's.
    pub other_origin: Option<Path>,
    /// It prints a count or a digest, and not what it reads.
    pub summarises: bool,
    pub flow: Flow,
    /// It runs on another machine, as the command of `ssh` does.
    pub is_elsewhere: bool,
    /// It is only asked for its help, or for what it would do.
    pub pretends: bool,
    /// It can change files that are not among `files`.
    pub is_opaque: bool,
    /// It stands for a call in Python or JavaScript.
    pub is_from_code: bool,
    /// `input` is a here-document of its own.
    has_document: bool,
    /// It is only a string, which PowerShell prints.
    is_text: bool,
    /// What it reads goes to a file, and so is no part of the output of a group that it is in.
    keeps_output: bool,
}

/// A script or a binary that a stage starts by its path.
#[derive(Debug)]
pub struct ProgramFile {
    pub path: Path,
    /// That of the interpreter that is given the file, if the stage names one.
    pub language: Option<Language>,
}

/// A line, and what is known of where it ran.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub text: &'a str,
    pub language: Language,
    pub directory: &'a str,
    /// Parts of `text` stand for what a script put there.
    pub has_gaps: bool,
    /// The shell can be another than bash or zsh.
    pub is_plain_sh: bool,
    /// The errors of shells and utilities in the line's output.
    pub errors: &'a dyn Fn() -> &'a [String],
}

pub fn split(text: &str, language: Language, directory: &str) -> Script {
    Line { text, language, directory, has_gaps: false, is_plain_sh: false, errors: &|| &[] }.split()
}

/// The shell that the agent uses in `directory`. A transcript does not always name it.
pub fn usual_in(directory: &str) -> Language {
    let is_windows = has_drive(directory) || directory.starts_with("\\\\");
    if is_windows { Language::PowerShell } else { Language::Posix }
}

impl From<Dialect> for Language {
    fn from(dialect: Dialect) -> Self {
        match dialect {
            Dialect::Posix => Self::Posix,
            Dialect::PowerShell => Self::PowerShell,
            Dialect::Cmd => Self::Cmd,
        }
    }
}

impl Script {
    /// Whether its stages are all that the line runs, as a shell would read it.
    pub fn is_understood(&self) -> bool {
        !self.is_malformed && !self.is_over_limit
    }

    /// What a tool that reads files does, as if a redirection did it.
    pub fn reading(paths: &[String], directory: &str) -> Self {
        Self::of_tool(directory, false, |files| {
            paths.iter().for_each(|path| files.add(Word::literal(path), Usage::Read));
        })
    }

    /// The same for a tool that changes files. `has_gaps` is as in [`Line`].
    pub fn editing(edits: Vec<FileEdit>, directory: &str, has_gaps: bool) -> Self {
        Self::of_tool(directory, has_gaps, |files| {
            files.stage.is_opaque = edits.is_empty();
            files.edit(edits, !has_gaps);
        })
    }

    /// Leaves only what is done to files.
    pub fn without_programs(self) -> Self {
        let files = |stage: Stage| Stage {
            directory: stage.directory,
            files: stage.files,
            is_opaque: stage.is_opaque,
            ..Stage::default()
        };
        let stages = self.stages.into_iter().filter(|it| it.is_opaque || !it.files.is_empty());
        Self { stages: stages.map(files).collect(), ..self }
    }

    fn of_tool(directory: &str, has_gaps: bool, note: impl FnOnce(&mut Files)) -> Self {
        let environment = Environment::of_tool(directory, has_gaps);
        let mut stage = Stage { directory: environment.directory.clone(), ..Stage::default() };
        note(&mut Files { stage: &mut stage, environment: &environment });
        Self { stages: vec![stage], ..Self::default() }
    }
}

impl Stage {
    pub fn files_with(&self, wanted: Access) -> impl Iterator<Item = &FileUse> {
        self.files.iter().filter(move |file| file.access() == wanted)
    }

    /// As they were meant. A file tool takes `~` for a folder's name, which the model did not intend.
    /// A shell's `'$HOME/a'` is left out, so that it is not taken for the file in the home.
    /// So is the `'*'` of a deletion, which is one file of that name.
    pub fn paths(&self, wanted: Access) -> impl Iterator<Item = &str> {
        let is_typed = !self.line.is_empty() && !self.is_from_code;
        let files = self.files_with(wanted);
        let is_quoted = move |path: &Path| {
            path.has_quoted_home()
                || wanted == Access::Delete
                    && path.naming == Naming::Exact
                    && path.text.ends_with('*')
        };
        files.filter(move |file| !(is_typed && is_quoted(&file.path))).map(|file| {
            let path = &*file.path.text;
            path.find("/~/").filter(|_| self.line.is_empty()).map_or(path, |at| &path[at + 1..])
        })
    }

    /// The words after the program, less those that it only passes to another command.
    pub fn own_arguments(&self) -> &[String] {
        self.words.get(1..self.own_words.unwrap_or(self.words.len())).unwrap_or_default()
    }

    /// Its own arguments from the first that is no option, less the program's general options.
    pub fn subcommand(&self) -> String {
        let general = PROGRAMS.general_options.get(&self.program).map_or(&[][..], Vec::as_slice);
        let (mut words, mut kept) = (self.own_arguments().iter(), Vec::new());
        while let Some(word) = words.next() {
            let is_general = general.contains(word);
            if is_general && word.starts_with('-') {
                words.next();
            } else if !(kept.is_empty() && (is_general || word.starts_with(['-', '+']))) {
                kept.push(word.as_str());
            }
        }
        kept.join(" ")
    }

    pub fn operands(&self) -> Option<Operands> {
        self.known?.operands
    }

    /// Whether it is quick, and any failure of it is reported under its own or the shell's name.
    pub fn is_utility(&self) -> bool {
        self.words.is_empty() || self.known.is_some_and(|program| program.utility)
    }

    /// Its words and files, less prose, search patterns, and what is an inner stage's.
    pub fn acted_on(&self) -> String {
        let known = Program::named(&self.program);
        let only_program = known.is_some_and(|program| match program.operands {
            Some(Operands::Printed | Operands::Command) => true,
            Some(Operands::Read | Operands::Edited) => program.skip > 0,
            _ => false,
        }) || self.program == "git"
            && self.words.iter().any(|word| word == "grep" || word == "log");
        let arguments =
            self.words.iter().skip(1).filter(|word| !only_program && !word.contains(' '));
        let words: Vec<_> =
            self.words.iter().take(1).chain(arguments).map(String::as_str).collect();
        let paths = self.files.iter().map(|file| &file.path.text);
        let files = paths.flat_map(|path| [path.clone(), path.replace('/', "\\")]);
        files.chain([words.join(" ")]).collect::<Vec<_>>().join("\n")
    }

    /// Those that its contacts are spelled with.
    pub fn addresses(&self) -> impl Iterator<Item = &str> {
        self.contacts.iter().filter_map(|contact| contact.target.address())
    }

    /// The same, but if it sends files, only where those go, and not a proxy on the way.
    pub fn recipients(&self) -> impl Iterator<Item = &str> {
        let sends_files = self.contacts.iter().any(|contact| !contact.files.is_empty());
        let contacts = self.contacts.iter().filter(move |it| !sends_files || !it.files.is_empty());
        contacts.filter_map(|contact| contact.target.address())
    }

    /// Roughly what it prints, where the line spells that out.
    pub fn output(&self) -> Option<String> {
        match self.operands() {
            _ if self.is_text => self.words.first().cloned(),
            Some(Operands::Printed) if self.upstream.is_empty() => {
                let words = self.words.iter().skip(1).skip_while(|word| word.starts_with('-'));
                Some(words.cloned().collect::<Vec<_>>().join(" ").replace("\\n", "\n"))
            }
            Some(Operands::Read) if self.words.len() == 1 => self.input.clone(),
            _ => None,
        }
    }
}

pub fn program_name(word: &str) -> String {
    let name = word.rsplit(['/', '\\']).next().unwrap_or_default();
    let mut name = name[..name.floor_char_boundary(64)].to_ascii_lowercase();
    name.truncate(name.trim_end_matches(".exe").len());
    if let Some(stem) = name.strip_suffix(".cmd").or_else(|| name.strip_suffix(".ps1"))
        && PROGRAMS.shims.iter().any(|it| it == stem)
    {
        name.truncate(stem.len());
    }
    if name.starts_with("python") || name.starts_with("pip") {
        name.truncate(name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').len());
    }
    name
}
