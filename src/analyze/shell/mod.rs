//! Splits a command line into the programs that it starts. Nothing is expanded or run.
//!
//! Text that is quoted, searched for or written to a file gives no stage; text that is handed to a
//! shell does.

mod arguments;
mod code;
mod files;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine as _};

use self::arguments::Arguments;
use self::code::Effect;
pub use self::files::{Access, below, has_drive, resolve};
use crate::catalog::programs::{Language, Operands, Program, Takes};
use crate::read::shell::{self, Command, Pipeline};

/// How many wrappers and inner shells are looked through.
const MAX_DEPTH: usize = 12;
/// How many of the stages before one can have a bearing on it.
const MAX_UPSTREAM: usize = 32;

/// Words that lead into a command, and words after which there is none.
const LEAD_INS: [&str; 10] = ["if", "then", "elif", "else", "while", "until", "do", "!", "{", "="];
const NO_COMMAND: [&str; 9] =
    ["for", "case", "select", "[[", "}", "fi", "done", "esac", "function"];

#[derive(Debug, Default)]
pub struct Script {
    pub stages: Vec<Stage>,
    /// Source text given to Python and the like.
    pub code: Vec<String>,
    /// The keywords and assignments that lead into its commands, which are no part of a stage.
    pub lead_ins: Vec<String>,
}

/// One program with its arguments. A bare redirection is a stage with no words.
#[derive(Debug, Default)]
pub struct Stage {
    /// In lower case, without its folder, `.exe` or Python's version.
    pub program: String,
    pub words: Vec<String>,
    /// The words and redirections, without quotes.
    pub line: String,
    pub powershell: bool,
    /// Follows each `cd`. Empty if unknown.
    pub directory: Arc<str>,
    /// The wrapper or shell that starts it.
    pub parent: Option<usize>,
    /// The stages whose output reaches it, by a pipe or a substitution.
    pub upstream: Range<usize>,
    /// The text on its stdin, where the line spells it out.
    pub input: Option<String>,
    /// The programs whose output it runs as code.
    pub code_from: Vec<String>,
    /// The programs whose output it sends to another machine.
    pub sends_from: Vec<String>,
    pub destination: Option<String>,
    files: Vec<(Access, String)>,
}

pub fn split(source: &str, language: Language, directory: &str) -> Script {
    let directory = resolve(directory, "").into();
    let budget = 8 * source.len() + 4096;
    let mut splitter = Splitter { script: Script::default(), directory, budget };
    splitter.source(source, language, Place::default());
    splitter.script
}

/// The shell that the agent uses in `directory`. A transcript does not always name it.
pub fn usual_in(directory: &str) -> Language {
    let is_windows = has_drive(directory) || directory.starts_with("\\\\");
    if is_windows { Language::PowerShell } else { Language::Posix }
}

/// `line` without its comments, here-documents and quoted prose.
pub fn outline(line: &str, powershell: bool) -> String {
    let mut prose = shell::parse(line, powershell).prose;
    prose.sort_by_key(|range| range.start);
    let (mut outline, mut copied) = (String::new(), 0);
    for range in prose {
        outline.push_str(line.get(copied..range.start).unwrap_or_default());
        copied = copied.max(line.ceil_char_boundary(range.end));
    }
    outline + &line[copied..]
}

/// The words of each command, if `line` only chains commands of literal words, or is one such
/// command with a here-document. Only to these does the agent apply its prefix rules one by one.
pub fn plain_commands(line: &str) -> Option<Vec<Vec<String>>> {
    let parsed = shell::parse(line, false);
    let commands: Vec<Command> = parsed.pipelines.into_iter().flatten().collect();
    let is_plain = |command: &Command| {
        command.words.first().is_some_and(|first| !is_syntax(first))
            && command.redirects.is_empty()
            && command.nested.is_empty()
            && (command.input.is_none() || commands.len() == 1 && !line.contains("<<<"))
    };
    let all_plain =
        !parsed.has_other_syntax && !commands.is_empty() && commands.iter().all(is_plain);
    all_plain.then(|| commands.into_iter().map(|command| command.words).collect())
}

/// Whether a command's first word is a keyword or an assignment, and so names no program.
fn is_syntax(word: &str) -> bool {
    LEAD_INS.contains(&word) || NO_COMMAND.contains(&word) || is_assignment(word)
}

fn is_assignment(word: &str) -> bool {
    let name = word.split_once('=').map_or("", |(name, _)| name);
    !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"_$:".contains(&b))
}

struct Splitter {
    script: Script,
    directory: Arc<str>,
    /// How many more bytes may be read, since shells within shells read the same ones again.
    budget: usize,
}

#[derive(Clone, Copy, Default)]
struct Place {
    powershell: bool,
    parent: Option<usize>,
    depth: usize,
}

impl Splitter {
    fn source(&mut self, source: &str, language: Language, place: Place) {
        let Some(budget) = self.budget.checked_sub(source.len()) else { return };
        self.budget = budget;
        if language != Language::Code {
            let powershell = language == Language::PowerShell;
            let pipelines = shell::parse(source, powershell).pipelines;
            return self.list(pipelines, Place { powershell, ..place });
        }
        self.script.code.push(source.to_owned());
        let shell = usual_in(&self.directory);
        for effect in code::effects(source) {
            let mut command = Command::default();
            match effect {
                Effect::Line(line) => self.source(&line, shell, place),
                Effect::Words(words) => command.words = words,
                Effect::Open { path, writes } => {
                    command.redirects.push((if writes { ">" } else { "<" }.to_owned(), path));
                }
            }
            self.command(command, self.script.stages.len(), place);
        }
    }

    fn list(&mut self, pipelines: Vec<Pipeline>, place: Place) {
        for pipeline in pipelines {
            let first = self.script.stages.len();
            pipeline.into_iter().for_each(|command| self.command(command, first, place));
        }
    }

    /// `first` is the first stage of its pipeline.
    fn command(&mut self, command: Command, first: usize, place: Place) {
        let Command { mut words, redirects, input, nested } = command;
        let piped = self.script.stages[first..].last().and_then(Stage::output);
        let directory = self.directory.clone();
        self.list(nested, place);
        self.directory = directory;
        self.script.lead_ins.extend(take_syntax(&mut words));
        if words.is_empty() && redirects.is_empty() {
            return;
        }
        let index = self.script.stages.len();
        let mut stage = Stage {
            program: words.first().map(|word| program_name(word)).unwrap_or_default(),
            line: words.join(" "),
            powershell: place.powershell,
            directory: self.directory.clone(),
            parent: place.parent,
            upstream: first.max(index.saturating_sub(MAX_UPSTREAM))..index,
            input: input.or(piped),
            ..Stage::default()
        };
        for (operator, target) in &redirects {
            stage.line.extend([
                if stage.line.is_empty() { "" } else { " " },
                operator,
                " ",
                target,
            ]);
            stage.redirect(operator, target);
        }
        if let ("cd" | "pushd" | "set-location", [_, .., target]) = (&*stage.program, &words[..]) {
            self.directory = resolve(target, &self.directory).into();
            self.directory = self.directory[..self.directory.floor_char_boundary(1024)].into();
        }
        let arguments = Program::named(&stage.program).and_then(|it| Arguments::read(it, &words));
        if let Some(arguments) = &arguments {
            stage.note_files(arguments, &self.script.stages[stage.upstream.clone()]);
        } else if let Some(path) = words.first().filter(|word| word.contains(['/', '\\'])) {
            stage.code_from = self.writers_of(path);
        }
        self.script.stages.push(stage);
        if let Some(arguments) = arguments.filter(|_| place.depth < MAX_DEPTH) {
            let inside = Place { parent: Some(index), depth: place.depth + 1, ..place };
            self.look_through(&arguments, &words, index, inside);
        }
        self.script.stages[index].words = words;
    }

    fn look_through(
        &mut self,
        arguments: &Arguments,
        words: &[String],
        index: usize,
        place: Place,
    ) {
        let stage = &self.script.stages[index];
        let (upstream, input) = (stage.upstream.clone(), stage.input.clone());
        if !arguments.has(Takes::Line) && !arguments.has(Takes::Instead) {
            for range in &arguments.inner {
                let words = words[range.clone()].to_vec();
                let inner = Command { words, input: input.clone(), ..Command::default() };
                self.command(inner, upstream.start, place);
            }
        }
        let Some(language) = arguments.program.language else { return };
        let upstream = self.script.stages[upstream].iter().map(|stage| stage.program.clone());
        let (source, code_from) = match Code::of(arguments, words) {
            Some(Code::Text(text) | Code::File(text)) if is_substitution(&text) => {
                (None, upstream.collect())
            }
            Some(Code::Text(text)) => (Some(text), Vec::new()),
            Some(Code::File(path)) => (None, self.writers_of(&path)),
            Some(Code::Stdin) if input.is_some() => (input, Vec::new()),
            Some(Code::Stdin) => (None, upstream.collect()),
            None => return,
        };
        self.script.stages[index].code_from = code_from;
        if let Some(source) = source {
            let directory = self.directory.clone();
            self.source(&source, language, place);
            self.directory = directory;
        }
    }

    /// The programs whose output an earlier part of the line put in the file at `path`.
    fn writers_of(&self, path: &str) -> Vec<String> {
        let (stages, path) = (&self.script.stages, resolve(path, &self.directory));
        let writes = |stage: &&Stage| stage.paths(Access::Write).any(|written| written == path);
        let writer = stages.iter().rev().take(MAX_UPSTREAM).find(writes);
        let writers =
            writer.into_iter().flat_map(|it| stages[it.upstream.clone()].iter().chain([it]));
        writers.map(|stage| stage.program.clone()).collect()
    }
}

/// Where an interpreter gets the code that it runs.
enum Code {
    Text(String),
    File(String),
    Stdin,
}

impl Code {
    fn of(arguments: &Arguments, words: &[String]) -> Option<Self> {
        let value = |takes| arguments.values(takes).next();
        let line = arguments.inner.first().filter(|_| arguments.has(Takes::Line));
        let text = (line.map(|range| words[range.clone()].join(" ")))
            .or_else(|| value(Takes::Script).map(str::to_owned))
            .or_else(|| value(Takes::Encoded).and_then(decode_command));
        let file = value(Takes::Runs).or(arguments.operands().first().copied());
        Some(match (text, arguments.program.operands, file) {
            (Some(text), ..) if text == "-" => Self::Stdin,
            (Some(text), ..) => Self::Text(text),
            _ if arguments.has(Takes::Instead) => return None,
            _ if arguments.has(Takes::Stdin) => Self::Stdin,
            (_, Some(Operands::Line | Operands::Script), None | Some("-" | "/dev/stdin")) => {
                Self::Stdin
            }
            (_, Some(Operands::Line), _) => Self::Text(arguments.operands().join(" ")),
            (_, Some(Operands::Script), Some(file)) => Self::File(file.to_owned()),
            _ => return None,
        })
    }
}

impl Script {
    /// What a file tool does, as if a redirection did it.
    pub fn touching(access: Access, paths: &[String], directory: &str) -> Self {
        let mut stage = Stage { directory: resolve(directory, "").into(), ..Stage::default() };
        paths.iter().for_each(|path| stage.touch(access, path));
        Self { stages: vec![stage], ..Self::default() }
    }
}

impl Stage {
    /// Its words and files, less prose, search patterns, and what is an inner stage's.
    pub fn acted_on(&self) -> String {
        let known = Program::named(&self.program).filter(|it| it.subcommand.is_empty());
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
        let files = self.files.iter().flat_map(|(_, path)| [path.clone(), path.replace('/', "\\")]);
        files.chain([words.join(" ")]).collect::<Vec<_>>().join("\n")
    }

    /// What it prints, where the line spells that out.
    fn output(&self) -> Option<String> {
        match Program::named(&self.program).and_then(|program| program.operands) {
            Some(Operands::Printed) if self.upstream.is_empty() => {
                let words = self.words.iter().skip(1).skip_while(|word| word.starts_with('-'));
                Some(words.cloned().collect::<Vec<_>>().join(" ").replace("\\n", "\n"))
            }
            Some(Operands::Read) if self.words.len() == 1 => self.input.clone(),
            _ => None,
        }
    }
}

/// Leaves the program and its arguments, and gives the keywords and assignments before them.
fn take_syntax(words: &mut Vec<String>) -> Vec<String> {
    let leads_in = |&at: &usize| {
        let is_variable =
            words[at].starts_with('$') && words.get(at + 1).is_some_and(|it| it == "=");
        is_variable || LEAD_INS.contains(&&*words[at]) || is_assignment(&words[at])
    };
    let lead_ins = (0..words.len()).take_while(leads_in).count();
    // After `$name =`, PowerShell takes a string as a value.
    let is_value = words[..lead_ins].last().is_some_and(|last| last == "=")
        && words.get(lead_ins).is_some_and(|word| word.contains(' '));
    let taken = words.drain(..lead_ins).collect();
    if is_value || words.first().is_some_and(|word| NO_COMMAND.contains(&&**word)) {
        words.clear();
    }
    taken
}

pub fn program_name(word: &str) -> String {
    let name = word.rsplit(['/', '\\']).next().unwrap_or_default();
    let mut name = name[..name.floor_char_boundary(64)].to_ascii_lowercase();
    name.truncate(name.trim_end_matches(".exe").len());
    if name.starts_with("python") {
        name.truncate(name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').len());
    }
    name
}

fn is_substitution(text: &str) -> bool {
    ["$(", "<(", "`"].iter().any(|opening| text.starts_with(opening))
        || text.starts_with('(') && !text.contains([';', '|', '&', '\n'])
}

/// PowerShell's `-EncodedCommand`.
fn decode_command(encoded: &str) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(encoded).ok()?;
    Some(encoding_rs::UTF_16LE.decode(&bytes).0.into_owned())
}
