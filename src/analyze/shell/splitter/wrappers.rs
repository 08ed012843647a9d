//! The stages that a wrapper or an interpreter starts.

use crate::analyze::shell::arguments::Arguments;
use crate::analyze::shell::flow::{self, Flow};
use crate::analyze::shell::interpreters::Code;
use crate::analyze::shell::output::{Contents, Piece};
use crate::analyze::shell::paths::{Environment, Path};
use crate::analyze::shell::{Access, ProgramFile, syntax};
use crate::catalog::programs::{Inner, Language, Operands, PROGRAMS, Takes};
use crate::read::shell::{Command, Dialect, Expansions};

use super::{Place, Splitter, Stdin};

/// How many wrappers and inner shells are looked through.
const MAX_DEPTH: usize = 12;

impl Splitter<'_> {
    /// Adds the stages that the wrapper or interpreter at `index` starts.
    pub(super) fn look_through(
        &mut self,
        arguments: &Arguments,
        input: Contents,
        index: usize,
        outer: Place,
    ) {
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
                if let Some(inner) = moved_to.filter(|_| program.inner == Some(Inner::SameShell)) {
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

    /// The file whose text reaches the stage at `index` unchanged: by a redirection of its own or
    /// of its wrapper, if it reads stdin, or else from the command before it.
    fn fed_file(&self, index: usize, reads_stdin: bool) -> Option<&Path> {
        let stages = &self.script.stages;
        let wrapper = |&at: &usize| {
            stages[at].parent.filter(|&it| stages[it].operands() == Some(Operands::Command))
        };
        let own: Vec<_> = std::iter::successors(Some(index), wrapper).collect();
        let read_by = |at: usize| stages[at].files_with(Access::Read).next().map(|it| &it.path);
        if reads_stdin && let Some(path) = own.iter().find_map(|&at| read_by(at)) {
            return Some(path);
        }
        let before = stages[index].upstream.clone().rfind(|at| !own.contains(at))?;
        let printer = &stages[before];
        // A POSIX shell's `type` prints no file, and its `$(< a)` does.
        let prints_file = printer.words.is_empty()
            || PROGRAMS.file_printers.contains(&printer.program)
                && !(printer.program == "type" && printer.dialect == Dialect::Posix);
        read_by(before).filter(|_| prints_file && !printer.is_elsewhere && !printer.keeps_output)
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
        let upstream = self.script.stages[stage.upstream.clone()].iter();
        let upstream = upstream.filter(|it| !it.pretends).map(|it| it.program.clone());
        let (text, is_exact) = match (code, &stage.input) {
            (Code::Text { text, is_exact }, _) => (text, is_exact),
            (Code::Stdin, Some(text)) => {
                (text.clone(), input.as_deref() == Some(&[Piece::Text(text.as_str().into())]))
            }
            (Code::SubstitutedPath, _) => {
                return self.script.stages[index].code_from = upstream.collect();
            }
            (code @ (Code::Stdin | Code::Substituted), _) => {
                let mut code_from: Vec<_> = upstream.collect();
                let file = self.fed_file(index, matches!(code, Code::Stdin));
                // What `ssh host < a.sh` runs is not run on this machine.
                let path = file.filter(|_| !place.is_elsewhere).cloned();
                code_from.extend(path.iter().flat_map(|it| self.writers_of(&it.text)));
                let stage = &mut self.script.stages[index];
                stage.code_from = code_from;
                if let Some(path) = path {
                    stage.runs = Some(ProgramFile { path, language: Some(language) });
                }
                return;
            }
            (Code::File(path), _) => {
                let file =
                    ProgramFile { path: self.environment.path(path), language: Some(language) };
                let writers = self.writers_of(&file.path.text);
                let stage = &mut self.script.stages[index];
                stage.code_from = writers;
                stage.runs = Some(file);
                return;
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
}
