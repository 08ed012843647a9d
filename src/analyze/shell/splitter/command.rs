//! The stage of one command.

use crate::analyze::shell::arguments::{Arguments, Word};
use crate::analyze::shell::contacts::Contacting;
use crate::analyze::shell::files::{Access, Files, takes_output};
use crate::analyze::shell::output::{self, Contents, Piece};
use crate::analyze::shell::paths::{Naming, is_relative};
use crate::analyze::shell::{ProgramFile, Stage, dry_runs, packages, program_name, syntax};
use crate::catalog::programs::{Operands, PROGRAMS, Program, Takes, is_harmless};
use crate::catalog::tools::TOOLS;
use crate::read::shell::{Command, Dialect, Ending, Expansions};

use super::{MAX_UPSTREAM, Place, Splitter, Stdin, hides_errors};

impl Splitter<'_> {
    /// Adds the stage of `command`, and gives what it prints.
    pub(super) fn command(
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
        if stage.dialect == Dialect::Cmd {
            split_switches(&mut command);
        }
        stage.is_text = command.starts_with_text && command.words.len() == 1;
        stage.program = command.words.first().map(|word| program_name(word)).unwrap_or_default();
        // In cmd, `@` only keeps a command from being echoed.
        if stage.dialect == Dialect::Cmd && stage.program.starts_with('@') {
            stage.program.remove(0);
        }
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
        let arguments = Arguments::read(alias.unwrap_or(&stage.program), stage.dialect, &command)
            .filter(|it| is_usual || !(it.program.utility && is_relative(path)));
        stage.known = arguments.as_ref().map(|it| it.program);
        stage.own_words = arguments.as_ref().and_then(|it| it.own_words);
        let lead_ins = self.script.lead_ins[self.first_lead_in..].iter();
        stage.assignments = lead_ins.filter(|it| syntax::is_assignment(it)).cloned().collect();
        stage.expanded = self.expanded_words(&command);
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
        if let Some(arguments) = arguments.as_ref().filter(|_| !stage.pretends) {
            self.follow(&mut stage, arguments, &input);
        }
        stage.keeps_output = keeps_output(&command, &stage, arguments.as_ref());
        if let Some(word) = self.started_file(&command, &stage, arguments.as_ref()) {
            let path = self.environment.path(word);
            stage.code_from = self.writers_of(&path.text);
            stage.runs = Some(ProgramFile { path, language: None });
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
        let is_followed = !stage.pretends;
        // This much is only likely, so the stage's files, contacts and opacity do not rest on it.
        stage.pretends |= dry_runs::only_asks(rest)
            || arguments.is_none() && dry_runs::is_asked_of(&stage.program, rest, stage.dialect);
        self.push(stage);
        if let Some(arguments) = arguments.filter(|_| is_followed) {
            self.look_through(&arguments, input, index, place);
        }
        if let Some(stage) = self.script.stages.get(index).filter(|it| it.upstream.start > first) {
            // What it sends or runs can come from a stage that is too far back to be linked to it.
            self.script.is_over_limit |=
                !stage.sends_from.is_empty() || !stage.code_from.is_empty();
        }
        self.script.has_programs |= !is_utility;
        printed.filter(|_| !command.redirects.iter().any(takes_output))
    }

    /// The file that a stage starts with no interpreter of the catalog.
    fn started_file<'c>(
        &self,
        command: &'c Command,
        stage: &Stage,
        arguments: Option<&Arguments<'c>>,
    ) -> Option<Word<'c>> {
        let launcher = arguments.filter(|it| it.program.language.is_none() && !stage.pretends);
        if let Some(file) = launcher.and_then(|it| it.value_of(Takes::Runs)) {
            return Some(file).filter(|it| !it.text.is_empty() && !it.text.contains("://"));
        }
        let text = command.words.first().filter(|_| !stage.is_text)?;
        let is_found_here = || {
            let starter = match stage.dialect {
                Dialect::Cmd => Program::named("cmd"),
                _ => stage.parent.and_then(|parent| self.script.stages.get(parent)?.known),
            };
            let mut endings = starter.into_iter().flat_map(|it| &it.starts);
            endings.any(|ending| text.to_ascii_lowercase().ends_with(ending))
        };
        (text.contains(['/', '\\']) || is_found_here())
            .then(|| Word { text, expansions: command.expansions[0] })
    }

    pub(super) fn push(&mut self, mut stage: Stage) {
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

    fn expanded_words(&self, command: &Command) -> Vec<usize> {
        let is_expanded = |&at: &usize| {
            let Expansions { variables, other, .. } = command.expansions[at];
            variables
                || (other || self.environment.is_expanded_outside)
                    && command.words[at].contains(['$', '`', '('])
        };
        (1..command.words.len()).filter(is_expanded).collect()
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
}

/// cmd needs no space before a switch, as in `rd/s/q`.
fn split_switches(command: &mut Command) {
    let Some(first) = command.words.first_mut() else { return };
    let is_known = |&at: &usize| {
        let name = first[..at].trim_start_matches('@');
        !name.contains('\\')
            && Program::named(&program_name(name)).is_some_and(|it| it.long_options)
    };
    if let Some(at) = first.find('/').filter(is_known) {
        let switches = first.split_off(at);
        command.words.insert(1, switches);
        command.expansions.insert(1, command.expansions[0]);
    }
}

/// See [`Stage::keeps_output`]. zsh feeds a pipe even beside a redirection, and a wrapper's
/// redirection does not keep its input from what it starts.
fn keeps_output(command: &Command, stage: &Stage, arguments: Option<&Arguments>) -> bool {
    let is_stream = |path: &str| {
        path != "/dev/null" && PROGRAMS.devices.iter().any(|start| path.starts_with(start))
    };
    let is_redirected =
        || command.redirects.iter().any(|it| takes_output(it) && !it.operator.ends_with('&'));
    let fills_file = || {
        matches!(
            stage.operands(),
            Some(
                Operands::Copied
                    | Operands::Linked
                    | Operands::Zipped
                    | Operands::Archived
                    | Operands::Converted
            )
        ) && stage.files_with(Access::Write).count() > command.redirects.len()
    };
    command.ending != Ending::Pipe
        && (is_redirected() || fills_file())
        && arguments.is_none_or(|it| it.inner.is_empty() && it.program.language.is_none())
        && !stage.files_with(Access::Write).any(|it| is_stream(&it.path.text))
}

fn line_of(command: &Command) -> String {
    let mut line = command.words.join(" ");
    for redirect in &command.redirects {
        let space = if line.is_empty() { "" } else { " " };
        line.extend([space, &redirect.operator, " ", &redirect.target]);
    }
    line
}
