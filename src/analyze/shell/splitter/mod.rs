//! Walks a line's commands in order, and through the wrappers and shells among them.

mod code;
mod command;
mod wrappers;

use std::mem;

use crate::analyze::shell::arguments::Word;
use crate::analyze::shell::files::{Access, takes_output};
use crate::analyze::shell::flow::{self, Flow, ListFlow};
use crate::analyze::shell::output::Contents;
use crate::analyze::shell::paths::{Environment, file_name};
use crate::analyze::shell::{Line, Script, Stage, syntax};
use crate::catalog::programs::{Language, PROGRAMS};
use crate::read::shell::{self, Command, Dialect, Ending, Pipeline};

/// How many of the stages before one can have a bearing on it.
const MAX_UPSTREAM: usize = 32;
/// A line's paths may take up this many bytes, and so many more for each of its own.
const BASE_PATH_BYTES: usize = 16 << 10;
const PATH_BYTES_PER_BYTE: usize = 32;
/// The built-in commands that set the variables which they name.
const SETTERS: [&str; 9] =
    ["export", "local", "declare", "typeset", "readonly", "read", "unset", "let", "printf"];

struct Splitter<'a> {
    line: Line<'a>,
    script: Script,
    environment: Environment,
    /// How many more bytes may be read, since shells within shells read the same ones again.
    budget: usize,
    /// The same for words, which take more memory than their bytes.
    words_left: usize,
    /// The latest folders that the line has made.
    folders: Vec<String>,
    /// A utility's errors have been sent away.
    hides_errors: bool,
    /// The line defines a function or an alias, so a program's name may mean something else.
    redefines: bool,
    /// The line has `((…))`, which can change any variable.
    has_arithmetic: bool,
    /// How many more bytes of paths may be noted. A long directory or variable is in each of them.
    path_bytes_left: usize,
    /// Where in [`Script::lead_ins`] those of the command in hand start.
    first_lead_in: usize,
}

#[derive(Clone, Copy, Default)]
struct Place {
    parent: Option<usize>,
    depth: usize,
    flow: Flow,
    is_elsewhere: bool,
    is_plain_sh: bool,
    stops_on_error: bool,
    /// The text is a string of another language, whose escapes we follow only in part.
    is_from_code: bool,
}

/// A change of directory.
struct Move {
    before: Environment,
    stage: usize,
    /// The `cd` is sure to be reached, in the shell that goes on.
    is_certain: bool,
    /// It is reached only if the utility before it succeeds.
    is_chained: bool,
}

/// What a command gets through a pipe, or from its wrapper.
#[derive(Clone, Default)]
struct Stdin {
    /// As [`Stage::input`].
    typed: Option<String>,
    exact: Contents,
}

impl Line<'_> {
    pub fn split(self) -> Script {
        let mut splitter = Splitter {
            line: self,
            script: Script::default(),
            environment: Environment::new(self.directory, self.has_gaps),
            budget: 8 * self.text.len() + 4096,
            words_left: 2 * shell::MAX_WORDS,
            folders: Vec::new(),
            hides_errors: false,
            redefines: false,
            has_arithmetic: self.text.contains("(("),
            path_bytes_left: BASE_PATH_BYTES + PATH_BYTES_PER_BYTE * self.text.len(),
            first_lead_in: 0,
        };
        let place = Place { is_plain_sh: self.is_plain_sh, ..Place::default() };
        splitter.source(self.text, self.language, place);
        splitter.script
    }
}

impl Splitter<'_> {
    fn source(&mut self, source: &str, language: Language, place: Place) {
        if !self.spend(source.len(), 0) {
            return;
        }
        self.environment.dialect = match language {
            Language::Posix => Dialect::Posix,
            Language::PowerShell => Dialect::PowerShell,
            Language::Cmd => Dialect::Cmd,
            Language::Code => return self.code(source, place),
        };
        let parsed = shell::parse(source, self.environment.dialect);
        self.script.is_malformed |=
            parsed.is_unfinished && place.parent.is_none() && !place.is_from_code;
        self.script.is_over_limit |= parsed.is_over_limit;
        self.list(parsed.pipelines, place);
    }

    /// Says whether so many more bytes and words may be read.
    fn spend(&mut self, bytes: usize, words: usize) -> bool {
        let fits = bytes <= self.budget && words <= self.words_left;
        if fits {
            self.budget -= bytes;
            self.words_left -= words;
        }
        self.script.is_over_limit |= !fits;
        fits
    }

    /// Follows what runs in a process of its own, and so leaves this shell as it is.
    fn apart(&mut self, follow: impl FnOnce(&mut Self)) {
        let environment = self.environment.clone();
        follow(self);
        self.environment = environment;
    }

    fn list(&mut self, pipelines: Vec<Pipeline>, outer: Place) {
        let mut flow = ListFlow::new(&pipelines, outer.flow, outer.stops_on_error);
        let (mut moves, mut ending) = (Vec::new(), Ending::Sequence);
        // The first stage of each `{ … }` that is open.
        let mut groups = Vec::new();
        for (index, pipeline) in pipelines.into_iter().enumerate() {
            let is_chained = ending == Ending::And;
            if !is_chained {
                self.settle_directory(mem::take(&mut moves));
            }
            ending = flow::ending(&pipeline);
            let first = self.script.stages.len();
            let (is_piped, mut printed) = (pipeline.len() > 1, None);
            for mut command in pipeline {
                let (count, has_program) = syntax::lead_ins(&command.words);
                let keywords = command.words.iter().take(count + usize::from(!has_program));
                let mut group = None;
                for keyword in keywords.clone() {
                    match keyword.as_str() {
                        "{" => groups.push(self.script.stages.len()),
                        "}" => group = groups.pop(),
                        _ => {}
                    }
                }
                let own = flow.enter(index, &command, keywords);
                // Each command of a pipeline, and one in the background, has a shell of its own.
                let is_certain = !is_piped && flow.is_certain(index);
                // With nothing to run, `> file` empties the file, and `done > file` does not.
                let is_bare = command.words.is_empty() && command.nested.is_empty() && !is_piped;
                self.take_syntax(&mut command, count, has_program, is_certain);
                flow.observe(&command.words);
                let place = Place { flow: own, stops_on_error: false, ..outer };
                let typed = self.script.stages[first..].last().and_then(Stage::output);
                self.nested(&mut command, place);
                let exact = if is_bare { Some(Vec::new()) } else { printed };
                let (before, stage) = (self.environment.clone(), self.script.stages.len());
                printed =
                    self.command(command, Stdin { typed, exact }, group.unwrap_or(first), place);
                if before.directory != self.environment.directory {
                    moves.push(Move { before, stage, is_certain, is_chained });
                }
            }
            let stages = &self.script.stages[first..];
            flow.leave(ending, !stages.is_empty() && stages.iter().all(Stage::is_utility));
        }
    }

    /// A `cd` holds for the commands that `&&` ties to it. For the others it must have succeeded.
    fn settle_directory(&mut self, moves: Vec<Move>) {
        for Move { before, stage, is_certain, is_chained } in moves {
            let (Stage { words, flow, .. }, errors) =
                (&self.script.stages[stage], (self.line.errors)());
            let folder = file_name(words.last().map_or("", String::as_str));
            let is_its = |error: &String| {
                PROGRAMS.errors.cd.iter().any(|it| error.contains(it)) && error.contains(folder)
            };
            let has_failed = errors.iter().any(is_its);
            // With two of them, the error can be either's.
            if has_failed && self.line.text.matches("cd ").nth(1).is_none() {
                self.environment.directory = before.directory;
                self.environment.is_directory_unknown = before.is_directory_unknown;
                return;
            }
            self.environment.is_directory_unknown |=
                has_failed || !is_certain || flow.hides_errors || is_chained && !errors.is_empty();
        }
    }

    /// Leaves the program and its arguments, and follows the assignments before them.
    fn take_syntax(
        &mut self,
        command: &mut Command,
        count: usize,
        has_program: bool,
        is_certain: bool,
    ) {
        let Command { words, expansions, redirects, .. } = command;
        self.redefines |= command.defines_function
            || matches!(words.get(count).map(String::as_str), Some("function" | "alias"));
        // An assignment before a program is for that program alone.
        let setter = words.get(count).filter(|word| SETTERS.contains(&word.as_str()));
        let is_certain = is_certain
            && !self.has_arithmetic
            && setter.is_none_or(|it| it != "let" && it != "printf");
        for (text, &expansions) in
            words.iter().zip(&*expansions).filter(|_| !has_program || setter.is_some())
        {
            match syntax::is_assignment(text) {
                true => self.environment.assign(Word { text, expansions }, is_certain),
                // As in `for name` and `name+=more`.
                false => self.environment.forget(text.split(['+', '-']).next().unwrap_or_default()),
            }
        }
        if self.environment.dialect == Dialect::PowerShell
            && is_certain
            && expansions.last().is_some_and(|it| !it.other)
            && let Some(text) = &syntax::only_url_assignment(words, self.line.text)
        {
            self.environment.assign(Word::literal(text), true);
        }
        // `[[ b > a ]]` compares and `[[ b ]] > a` writes, and the reader gives the same for both.
        if words.get(count).is_some_and(|word| word == "[[") {
            redirects.iter_mut().for_each(|redirect| redirect.expansions.other = true);
        }
        self.first_lead_in = self.script.lead_ins.len();
        self.script.lead_ins.extend(words.drain(..count));
        expansions.drain(..count);
        if !has_program {
            words.clear();
            expansions.clear();
        }
    }

    /// Follows a command's substitutions, groups and script blocks.
    fn nested(&mut self, command: &mut Command, place: Place) {
        if command.nested.is_empty() {
            return;
        }
        let is_group = command.words.is_empty() && self.environment.dialect != Dialect::PowerShell;
        let mut flow = match (command.has_block, is_group) {
            (true, _) => place.flow.conditional(),
            (false, true) => place.flow,
            (false, false) => place.flow.unchecked(),
        };
        flow.hides_errors |= hides_errors(command);
        let nested = mem::take(&mut command.nested);
        let first_lead_in = self.first_lead_in;
        self.apart(|splitter| splitter.list(nested, Place { flow, ..place }));
        self.first_lead_in = first_lead_in;
    }

    /// A stage with no words. `first` is the first stage of its pipeline.
    fn stage(&self, place: Place, first: usize) -> Stage {
        let index = self.script.stages.len();
        Stage {
            dialect: self.environment.dialect,
            directory: self.environment.directory.clone(),
            is_directory_known: self.environment.knows_directory(),
            parent: place.parent,
            upstream: first.max(index.saturating_sub(MAX_UPSTREAM))..index,
            flow: Flow {
                is_early: place.flow.is_early && !self.script.has_programs,
                hides_errors: place.flow.hides_errors || self.hides_errors,
                ..place.flow
            },
            is_elsewhere: place.is_elsewhere,
            is_from_code: place.is_from_code,
            ..Stage::default()
        }
    }

    /// The programs whose output an earlier part of the line put in the file at `path`.
    fn writers_of(&self, path: &str) -> Vec<String> {
        let stages = &self.script.stages;
        let writes = |stage: &&Stage| stage.paths(Access::Write).any(|written| written == path);
        let writer = stages.iter().rev().take(MAX_UPSTREAM).find(writes);
        let writers =
            writer.into_iter().flat_map(|it| stages[it.upstream.clone()].iter().chain([it]));
        writers.map(|stage| stage.program.clone()).collect()
    }
}

fn hides_errors(command: &Command) -> bool {
    let has_other_output =
        command.ending == Ending::Pipe || command.redirects.iter().any(takes_output);
    command.redirects.iter().any(|redirect| match &*redirect.operator {
        "2>&" => has_other_output,
        operator => operator.starts_with(['2', '&', '*']),
    })
}
