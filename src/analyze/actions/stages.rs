//! How one stage of a call ended. A line has one exit code, which speaks for few of its stages.

use super::{Action, Part};
use crate::analyze::shell::{Shown, Stage, Usage, file_name, resolve};
use crate::catalog::programs::{ERROR, Operands, PROGRAMS};
use crate::model::{Event, Execution, Flag, Outcome, Row, Shell};
use crate::parse::tool;
use crate::parse::tool::script::Reach;
use crate::read::shell::Dialect;

/// More errors than this in one output are not compared with the stages.
const MAX_ERRORS: usize = 16;
const MAX_ERROR_BYTES: usize = 1000;
/// From here on, an exit code means that the line was timed out, killed or never started.
const FIRST_ABNORMAL_CODE: i32 = 124;

/// From the least that a stage can have done to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StageOutcome {
    NotRun,
    /// It failed, or the chain of `&&` that it is in did.
    Failed,
    /// It may not have been reached.
    Possible,
    /// Nothing shows whether it succeeded.
    Ran,
    Succeeded,
}

impl Part<'_> {
    pub fn outcome_of(self, stage: &Stage) -> StageOutcome {
        let (action, flow) = (self.action, stage.flow);
        // A script gets its commands' exit codes, and the transcript does not.
        let outcome = match self.inner {
            None => action.outcome().unwrap_or_default(),
            // A patch that fails throws, so the script would not have gone on.
            Some(inner)
                if inner.call.execution == Execution::Patch && inner.reach == Reach::InSequence =>
            {
                Outcome::Ok
            }
            Some(_) => Outcome::Unknown,
        };
        let is_unsure = match (self.executed, outcome) {
            (Some(false), _) | (_, Outcome::Declined | Outcome::NotRun) => {
                return StageOutcome::NotRun;
            }
            (_, Outcome::Failed) if flow.may_fail_line => return StageOutcome::Failed,
            // What is typed into a process may not be meant for a shell.
            _ if self.executed.is_none() || self.call.execution == Execution::Input => true,
            (_, Outcome::Ok) if flow.on_success == Shown::Succeeded => {
                return StageOutcome::Succeeded;
            }
            (_, Outcome::Ok) => flow.on_success == Shown::Nothing && flow.is_conditional,
            _ if flow.is_conditional => true,
            _ if flow.is_early => false,
            (_, Outcome::Failed) => {
                let code = action.status.and_then(|status| status.exit_code);
                flow.follows_stop
                    || code.is_none_or(|code| !(0..FIRST_ABNORMAL_CODE).contains(&code))
            }
            // Python reports the error at which it stops.
            (_, Outcome::Unknown) => flow.follows_stop && self.call.event != Event::Code,
            (_, Outcome::Running | Outcome::Interrupted) => true,
        };
        if is_unsure { StageOutcome::Possible } else { self.by_output(stage) }
    }

    /// For a stage that is reached unless a utility fails. A utility that fails says so.
    fn by_output(self, stage: &Stage) -> StageOutcome {
        let (action, flow) = (self.action, stage.flow);
        let errors = action.errors();
        if errors.iter().any(|error| self.is_about(error, stage)) {
            return StageOutcome::Failed;
        }
        if !errors.is_empty() || action.has_error_of(stage) {
            return StageOutcome::Possible;
        }
        let is_printed =
            self.inner.is_none_or(|inner| !inner.may_repeat && action.failures().is_printed);
        let is_shown = stage.is_utility()
            && stage.operands() != Some(Operands::Patch)
            && self.call.event != Event::FileWrite
            && !(flow.hides_errors || flow.is_background)
            && is_printed
            && action.failures().is_whole;
        if is_shown { StageOutcome::Succeeded } else { StageOutcome::Ran }
    }

    /// Whether `error` is the stage's own, or the shell's about its redirection, and names its file.
    fn is_about(self, error: &str, stage: &Stage) -> bool {
        let mut words = words_of(error);
        let reporter = file_name(words.next().unwrap_or_default());
        // A shell also names a file that it could not run.
        let is_shells = Shell::named(reporter).is_some()
            && stage.line.contains('>')
            && !self.effects.script.has_programs;
        let mut changed = stage.files.iter().filter(|it| matches!(it.usage, Usage::Change(_)));
        let (Some(only), None) = (changed.next(), changed.next()) else { return false };
        (is_shells || reporter.eq_ignore_ascii_case(&stage.program))
            && words.any(|word| resolve(word, &stage.directory) == only.path.text)
    }
}

pub(super) fn words_of(error: &str) -> impl Iterator<Item = &str> {
    error.split([' ', ':', '\'', '"', '‘', '’']).filter(|word| !word.is_empty())
}

/// What a call's output shows of failures.
#[derive(Debug)]
pub struct Failures {
    /// The lines that read like an error of a shell, a wrapper or a utility.
    lines: Vec<String>,
    of_cmd: bool,
    of_code: bool,
    of_git: bool,
    /// Nothing is cut out of the output.
    is_whole: bool,
    /// For a script, the output is that of its command.
    is_printed: bool,
}

impl Action {
    pub(super) fn errors(&self) -> &[String] {
        &self.failures().lines
    }

    /// Whether the output has an error of the kind that `stage` would give.
    fn has_error_of(&self, stage: &Stage) -> bool {
        let errors = self.failures();
        errors.of_cmd && stage.dialect == Dialect::Cmd
            || errors.of_code && stage.is_from_code
            || errors.of_git && stage.program == "git" && stage.is_utility()
    }

    fn failures(&self) -> &Failures {
        self.derived.errors.get_or_init(|| {
            let outputs: Vec<_> = self.outputs().map(|output| output.decode()).collect();
            let lines = outputs.iter().flat_map(|it| ERROR.find_iter(it)).map(|it| it.as_str());
            let lines =
                lines.map(|line| line[..line.floor_char_boundary(MAX_ERROR_BYTES)].to_owned());
            let has = |phrases: &[String]| {
                phrases.iter().any(|it| outputs.iter().any(|text| text.contains(it)))
            };
            let is_cut =
                |row: &Row| row.flags.contains(Flag::Clipped) || row.flags.contains(Flag::Partial);
            Failures {
                lines: lines.take(MAX_ERRORS).collect(),
                of_cmd: has(&PROGRAMS.errors.cmd),
                of_code: has(&PROGRAMS.errors.code),
                is_printed: self
                    .script()
                    .zip(self.call.command.as_ref())
                    .is_some_and(|(it, source)| it.shows_output(source)),
                of_git: has(&PROGRAMS.errors.git),
                is_whole: !self.result.as_ref().is_none_or(is_cut)
                    && !self.outputs().any(tool::is_truncated),
            }
        })
    }
}
