//! Whether a call's result shows that nothing came out of a file. That clears the file, so in any
//! doubt the answer is no.

use super::effects::is_device;
use super::stages::words_of;
use super::{Part, StageOutcome};
use crate::analyze::shell::{Access, Stage, file_name, program_name};
use crate::catalog::programs::PROGRAMS;
use crate::model::{Event, Text};

impl Part<'_> {
    pub fn got_nothing(self, stage: &Stage, path: &str, access: Access) -> bool {
        let outcome = self.outcome_of(stage);
        if self.call.event == Event::FileRead && self.call.command.is_none() {
            return outcome == StageOutcome::Failed && stage.files.len() == 1;
        }
        let command = self.action.call.command.as_ref().map(Text::decode).unwrap_or_default();
        let names = command.split(|it: char| it.is_whitespace() || "\"'`=@<>;|&(),".contains(it));
        let mentions = names.filter(|word| file_name(word).eq_ignore_ascii_case(file_name(path)));
        // One error cannot speak for two attempts, whether they are written twice or in a loop.
        if mentions.count() != 1 || stage.flow.is_conditional {
            return false;
        }
        let has_failed = outcome == StageOutcome::Failed;
        let is_alone = self.is_own() && self.effects.script.stages.len() == 1;
        let is_only_file =
            stage.files.iter().all(|it| it.path.text == path || is_device(&it.path.text));
        match (PROGRAMS.errors.unopened_codes.get(&stage.program), access) {
            (Some(&code), _) => {
                let exit_code = self.action.status.and_then(|status| status.exit_code);
                is_alone && is_only_file && exit_code == Some(code)
            }
            // The other machine can print what it likes.
            (None, Access::Upload) => {
                is_alone && has_failed && self.names_in_error(stage, path, &command)
            }
            (None, _) => {
                // The errors of cmd name neither the program nor the file.
                let is_error =
                    |line: &str| PROGRAMS.errors.cmd.iter().any(|it| line.starts_with(it));
                let is_silent =
                    self.action.outputs().all(|it| it.decode().trim().lines().all(is_error));
                is_alone && is_only_file && has_failed && is_silent
                    || outcome != StageOutcome::Succeeded
                        && self.names_in_error(stage, path, &command)
            }
        }
    }

    /// Whether the stage's program says that it could not open the file.
    fn names_in_error(self, stage: &Stage, path: &str, command: &str) -> bool {
        let full = self.action.full_path(path).to_lowercase();
        let is_file = |word: &str| {
            let word = word.replace('\\', "/").to_lowercase();
            // The words are split at colons, so a drive's letter is not among them.
            let end = word.trim_start_matches("../").trim_start_matches("./");
            // A pattern can fit other files too, unless the error repeats it.
            file_name(end) == file_name(&full)
                && full.ends_with(end)
                && !full[..full.len() - end.len()].contains(['*', '?', '{'])
        };
        let output = self.action.output().map(Text::decode).unwrap_or_default();
        output.lines().any(|line| {
            // The call itself can print such words, to pass for one that failed.
            let says = |phrase: &String| line.contains(phrase) && !command.contains(phrase);
            let mut words = words_of(line);
            PROGRAMS.errors.unopened.iter().any(says)
                && words.next().is_some_and(|word| program_name(word) == stage.program)
                && words.any(is_file)
        })
    }
}
