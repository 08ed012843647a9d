//! Walks a line's commands in order, and through the wrappers and shells among them.

use std::mem;

use super::arguments::{Arguments, Word};
use super::code::{self, Use};
use super::contacts::Contacting;
use super::files::{Access, Change, Files, Operation, Usage, takes_output};
use super::flow::{self, Flow, ListFlow};
use super::interpreters::Code;
use super::output::{self, Contents, Piece};
use super::paths::{Environment, Naming, file_name, is_relative};
use super::{Line, Script, Stage, packages, program_name, syntax, usual_in};
use crate::catalog::programs::{Function, Inner, Language, Operands, PROGRAMS, Takes, is_harmless};
use crate::catalog::tools::TOOLS;
use crate::read::shell::{self, Command, Dialect, Ending, Expansions, Pipeline};

/// How many wrappers and inner shells are looked through.
const MAX_DEPTH: usize = 12;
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

    fn code(&mut self, source: &str, outer: Place) {
        self.script.code.push(source.to_owned());
        let shell = usual_in(&self.environment.directory);
        self.environment.take_literally();
        for (found, is_conditional) in code::uses(source) {
            if !self.spend(0, 1) {
                return;
            }
            let flow =
                if is_conditional { outer.flow.conditional() } else { outer.flow.unchecked() };
            // Any error before it ends the program.
            let flow = Flow { follows_stop: true, is_early: false, ..flow };
            let place = Place { flow, is_from_code: true, stops_on_error: false, ..outer };
            match found {
                Use::Line(line) => self.apart(|splitter| {
                    splitter.environment.is_expanded_outside |= !line.is_exact;
                    splitter.environment.is_directory_unknown |= !line.is_exact;
                    splitter.source(&line.text, shell, place);
                }),
                Use::Words(words) => {
                    let mut command = Command::default();
                    words.iter().for_each(|it| command.push(it.text.clone(), it.expansions()));
                    self.command(command, Stdin::default(), self.script.stages.len(), place);
                }
                Use::Request(request) => {
                    let mut stage = self.stage(place, self.script.stages.len());
                    request.note(Files { stage: &mut stage, environment: &self.environment });
                    self.push(stage);
                }
                Use::File(Function::Enters, path, _) => {
                    self.environment.enter(path.word());
                    self.environment.is_directory_unknown |= is_conditional;
                }
                Use::File(does, path, target) => {
                    let mut stage = self.stage(place, self.script.stages.len());
                    let mut files = Files { stage: &mut stage, environment: &self.environment };
                    note_function(
                        &mut files,
                        does,
                        path.word(),
                        target.as_ref().map(|it| it.word()),
                    );
                    stage.line.clone_from(&path.text);
                    self.push(stage);
                }
            }
        }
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
                printed = self.command(command, Stdin { typed, exact }, first, place);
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
        // In `[[ b > a ]]`, nothing is redirected.
        if words.get(count).is_some_and(|word| word == "[[") {
            redirects.clear();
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
        self.apart(|splitter| splitter.list(nested, Place { flow, ..place }));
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

    /// Adds the stage of `command`, and gives what it prints.
    fn command(
        &mut self,
        mut command: Command,
        stdin: Stdin,
        first: usize,
        place: Place,
    ) -> Contents {
        let words = command.words.len() + command.redirects.len();
        if words == 0 || !self.spend(0, words) {
            return None;
        }
        let index = self.script.stages.len();
        let mut stage = self.stage(place, first);
        stage.program = command.words.first().map(|word| program_name(word)).unwrap_or_default();
        stage.line = line_of(&command);
        stage.has_document = command.input.is_some();
        let input = self.input_of(&mut command, stdin.exact);
        stage.input = command.input.take().or(stdin.typed);
        stage.flow.hides_errors |= hides_errors(&command);
        let path = command.words.first().map_or("", String::as_str);
        // `./test` and `scripts/install` are the project's, whatever their names.
        let is_usual = TOOLS.is_in_system_folder(path);
        let is_powershell = stage.dialect == Dialect::PowerShell;
        let alias =
            if is_powershell { PROGRAMS.powershell_aliases.get(&stage.program) } else { None };
        let arguments = Arguments::read(alias.unwrap_or(&stage.program), &command)
            .filter(|it| is_usual || !(it.program.utility && is_relative(path)));
        stage.known = arguments.as_ref().map(|it| it.program);
        stage.pretends = arguments
            .as_ref()
            .is_some_and(|it| it.has(Takes::Pretends) && it.program.prints.is_none());
        let is_exact = self.environment.dialect == Dialect::Posix
            && !(self.environment.is_expanded_outside || self.redefines || place.is_from_code)
            && is_usual;
        let input = input.filter(|_| is_exact);
        let printed = match &arguments {
            _ if !is_exact => None,
            Some(arguments) => output::of(arguments, &input, &self.environment, place.is_plain_sh),
            // zsh runs `cat` for a bare redirection, which adds nothing without input.
            None => input.clone().filter(|it| command.words.is_empty() && it.is_empty()),
        };
        let rest = command.words.get(1..).unwrap_or_default();
        let is_modelled = command.words.is_empty()
            || stage.known.is_some_and(|it| it.utility)
            || stage.pretends
            || is_harmless(&stage.program, rest);
        stage.is_opaque = !(is_modelled && is_usual) || self.redefines;
        // `exec > file` redirects all that follows.
        let is_lasting = stage.program == "exec" && rest.is_empty();
        stage.flow.is_background |= is_lasting;
        Files { stage: &mut stage, environment: &self.environment }
            .redirect(&command.redirects, &printed);
        match &arguments {
            Some(arguments) if !stage.pretends => self.follow(&mut stage, arguments, &input),
            Some(_) => {}
            None => {
                let path = command.words.first().filter(|word| word.contains(['/', '\\']));
                stage.code_from = path
                    .map(|text| self.writers_of(Word { text, expansions: command.expansions[0] }))
                    .unwrap_or_default();
            }
        }
        stage.words.clone_from(&command.words);
        Contacting {
            files: Files { stage: &mut stage, environment: &self.environment },
            earlier: &self.script.stages,
            lead_ins: &self.script.lead_ins[self.first_lead_in..],
        }
        .note(&command, arguments.as_ref());
        let is_utility = stage.is_utility();
        let affects_others =
            stage.operands().is_none_or(|it| matches!(it, Operands::Entered | Operands::Folders));
        self.hides_errors |=
            stage.flow.hides_errors && (is_lasting || is_utility && affects_others);
        self.push(stage);
        if let Some(arguments) = arguments.filter(|_| !self.script.stages[index].pretends) {
            self.look_through(&arguments, input, index, place);
        }
        self.script.has_programs |= !is_utility;
        printed.filter(|_| !command.redirects.iter().any(takes_output))
    }

    fn push(&mut self, mut stage: Stage) {
        let count = stage.files.len();
        stage.files.retain(|file| {
            self.path_bytes_left = self.path_bytes_left.saturating_sub(file.path.text.len());
            self.path_bytes_left > 0
        });
        if stage.files.len() < count {
            stage.files.shrink_to_fit();
            self.script.is_over_limit = true;
        }
        self.script.stages.push(stage);
    }

    /// What is on a command's stdin, to the byte.
    fn input_of(&self, command: &mut Command, piped: Contents) -> Contents {
        let mut files = command.redirects.iter().filter(|it| it.operator.contains('<'));
        match (command.input.is_some(), files.next(), files.next()) {
            (false, None, _) => piped,
            (true, None, _) => command.exact_input.take().map(|it| vec![Piece::Text(it.into())]),
            (false, Some(file), None) if file.operator == "<" => {
                let word = Word { text: &file.target, expansions: file.expansions };
                output::file(word, &self.environment).map(|piece| vec![piece])
            }
            _ => None,
        }
    }

    /// Notes what a known program does with its arguments.
    fn follow(&mut self, stage: &mut Stage, arguments: &Arguments, input: &Contents) {
        let mut environment = self.environment.clone();
        arguments.values(Takes::Directory).for_each(|folder| environment.enter(folder));
        let upstream = &self.script.stages[stage.upstream.clone()];
        Files { stage, environment: &environment }.arguments(
            arguments,
            input,
            upstream,
            &self.folders,
        );
        match arguments.program.operands {
            Some(Operands::Installed) => stage.packages = packages::of(arguments),
            Some(Operands::Committed) => {
                stage.is_directory_known = environment.knows_directory();
                stage.directory = environment.directory;
            }
            Some(Operands::Folders) => {
                let made = arguments
                    .operands()
                    .iter()
                    .take(MAX_UPSTREAM)
                    .map(|&word| environment.path(word));
                stage.folders =
                    made.filter(|it| it.naming == Naming::Exact).map(|it| it.text).collect();
                self.folders.splice(..0, stage.folders.clone());
                self.folders.truncate(MAX_UPSTREAM);
            }
            Some(Operands::Entered) => {
                let goes_home = stage.program == "cd" && stage.dialect == Dialect::Posix;
                let home = Word {
                    text: "~",
                    expansions: Expansions { home: true, ..Expansions::default() },
                };
                let alone = if goes_home { home } else { Word::literal("-") };
                self.environment.enter(arguments.operands().last().copied().unwrap_or(alone));
            }
            _ => {}
        }
    }

    /// Adds the stages that the wrapper or interpreter at `index` starts.
    fn look_through(&mut self, arguments: &Arguments, input: Contents, index: usize, outer: Place) {
        let (program, stage) = (arguments.program, &self.script.stages[index]);
        if arguments.inner.is_empty() && program.language.is_none() {
            return;
        }
        if outer.depth == MAX_DEPTH {
            return self.script.is_over_limit = true;
        }
        let first = stage.upstream.start;
        let stdin = Stdin { typed: stage.input.clone(), exact: input };
        let place = Place {
            parent: Some(index),
            depth: outer.depth + 1,
            flow: match program.inner {
                Some(Inner::Conditional | Inner::Extended) => stage.flow.conditional(),
                Some(Inner::Later) => Flow { is_background: true, ..stage.flow.conditional() },
                _ => stage.flow,
            },
            is_elsewhere: outer.is_elsewhere || program.inner == Some(Inner::Elsewhere),
            ..outer
        };
        let mut environment = self.environment.clone();
        arguments.values(Takes::Directory).for_each(|folder| environment.enter(folder));
        // `find -execdir` runs where each file is.
        environment.is_directory_unknown |= arguments.has(Takes::Command);
        if !arguments.has(Takes::Line) && !arguments.has(Takes::Instead) {
            for range in &arguments.inner {
                if !self.spend(stdin.typed.as_ref().map_or(0, |it| it.len() / 4), 0) {
                    break;
                }
                let mut inner = Command::default();
                for word in range.clone().filter_map(|at| arguments.word(at)) {
                    inner.push(word.text.to_owned(), word.expansions);
                }
                // `xargs` adds operands from its input, or puts them in the place of any text.
                if program.inner == Some(Inner::Extended) {
                    let unknown = Expansions { other: true, ..Expansions::default() };
                    inner.push("{}".to_owned(), unknown);
                    inner.expansions.fill(unknown);
                }
                let mut moved_to = None;
                self.apart(|splitter| {
                    splitter.environment = environment.clone();
                    splitter.environment.will_be_other_user |=
                        program.inner == Some(Inner::OtherUser);
                    let (count, has_program) = syntax::lead_ins(&inner.words);
                    splitter.take_syntax(&mut inner, count, has_program, false);
                    splitter.command(inner, stdin.clone(), first, place);
                    moved_to = Some(splitter.environment.clone())
                        .filter(|it| it.directory != environment.directory);
                });
                // As in `builtin cd`.
                if let Some(inner) = moved_to {
                    self.environment = inner;
                }
                self.script.stages[index].is_opaque &=
                    program.operands != Some(Operands::Command) && !arguments.has(Takes::Module);
            }
        }
        if let (Some(language), Some(code)) = (program.language, Code::of(arguments)) {
            environment.enter_process(program.inner == Some(Inner::OtherUser));
            self.interpret(code, language, stdin.exact, environment, place);
        }
    }

    /// Follows the code that the stage `place.parent` is given.
    fn interpret(
        &mut self,
        code: Code,
        language: Language,
        input: Contents,
        mut environment: Environment,
        place: Place,
    ) {
        let Some(index) = place.parent else { return };
        let stage = &self.script.stages[index];
        let upstream =
            self.script.stages[stage.upstream.clone()].iter().map(|it| it.program.clone());
        let (text, is_exact) = match (code, &stage.input) {
            (Code::Text { text, is_exact }, _) => (text, is_exact),
            (Code::Stdin, Some(text)) => {
                (text.clone(), input.as_deref() == Some(&[Piece::Text(text.as_str().into())]))
            }
            (Code::Stdin | Code::Substituted, _) => {
                return self.script.stages[index].code_from = upstream.collect();
            }
            (Code::File(path), _) => {
                return self.script.stages[index].code_from = self.writers_of(path);
            }
        };
        environment.is_expanded_outside |= !is_exact;
        let place = Place {
            is_plain_sh: !matches!(&*stage.program, "bash" | "zsh"),
            stops_on_error: language == Language::Posix
                && stage.words.iter().any(|it| flow::is_errexit_option(it)),
            ..place
        };
        let changes_shell = stage.program == "eval";
        self.script.stages[index].is_opaque &= language == Language::Code || !is_exact;
        self.apart(|splitter| {
            splitter.environment = environment;
            splitter.source(&text, language, place);
        });
        if changes_shell {
            self.environment.is_directory_unknown |= text.contains("cd");
            self.environment.forget_variables();
        }
    }

    /// The programs whose output an earlier part of the line put in the file at `path`.
    fn writers_of(&self, path: Word) -> Vec<String> {
        let (stages, path) = (&self.script.stages, self.environment.path(path).text);
        let writes = |stage: &&Stage| stage.paths(Access::Write).any(|written| written == path);
        let writer = stages.iter().rev().take(MAX_UPSTREAM).find(writes);
        let writers =
            writer.into_iter().flat_map(|it| stages[it.upstream.clone()].iter().chain([it]));
        writers.map(|stage| stage.program.clone()).collect()
    }
}

fn line_of(command: &Command) -> String {
    let mut line = command.words.join(" ");
    for redirect in &command.redirects {
        let space = if line.is_empty() { "" } else { " " };
        line.extend([space, &redirect.operator, " ", &redirect.target]);
    }
    line
}

fn hides_errors(command: &Command) -> bool {
    let has_other_output =
        command.ending == Ending::Pipe || command.redirects.iter().any(takes_output);
    command.redirects.iter().any(|redirect| match &*redirect.operator {
        "2>&" => has_other_output,
        operator => operator.starts_with(['2', '&', '*']),
    })
}

fn note_function(files: &mut Files, does: Function, path: Word, target: Option<Word>) {
    let source = Some(files.environment.path(path));
    let mut copy = |operation| {
        let change = Change { operation, contents: None, source: source.clone() };
        target.into_iter().for_each(|target| files.add(target, Usage::Change(change.clone())));
    };
    let usage = match does {
        Function::Writes => Usage::of(Operation::Write),
        Function::Appends => Usage::of(Operation::Append),
        Function::Deletes => Usage::of(Operation::Delete),
        Function::Copies => {
            copy(Operation::Copy);
            Usage::Read
        }
        Function::Moves => {
            copy(Operation::MoveTo);
            Usage::of(Operation::MoveFrom)
        }
        _ => Usage::Read,
    };
    files.add(path, usage);
}
