//! Tells a line that only formats or lints source files.

use super::{Access, Operation, Script, Stage, Usage, program_name, syntax};
use crate::catalog::programs::{Formatting, PROGRAMS, formatting};
use crate::catalog::tools::TOOLS;

/// True only if the line runs a known formatter or linter, and all else in it serves that.
pub fn only_formats(script: &Script) -> bool {
    let Formatting { tools, helpers, .. } = formatting();
    let is_tool = |stage: &Stage| is_one_of(tools, stage);
    let is_helper = |stage: &Stage| {
        // `uv run` and `python -m` leave the rest to an inner stage, which is judged by itself.
        let only_starts = stage.runs.is_none() && stage.code_from.is_empty();
        is_one_of(helpers, stage) && only_starts && stage.paths(Access::Read).next().is_none()
    };
    script.is_understood()
        && script.code.is_empty()
        // A variable such as `NODE_OPTIONS` or `PATH` can make a formatter run anything.
        && !script.lead_ins.iter().any(|word| syntax::is_assignment(word))
        && script.stages.iter().any(is_tool)
        && script.stages.iter().all(|it| (is_tool(it) || is_helper(it)) && !has_other_effect(it))
}

fn is_one_of(commands: &[String], stage: &Stage) -> bool {
    let Formatting { launchers, folders, .. } = formatting();
    let Some((path, arguments)) = stage.words.split_first() else { return false };
    let is_installed = TOOLS.is_in_system_folder(path)
        || path.rsplit_once('/').is_some_and(|(folder, _)| {
            folders.iter().any(|it| it == folder.trim_start_matches("./"))
        });
    let program = program_name(path);
    let words: Vec<&str> = [&program].into_iter().chain(arguments).map(String::as_str).collect();
    let after = |words: &[&str], start: &String| {
        let start: Vec<_> = start.split(' ').collect();
        words.starts_with(&start).then_some(start.len())
    };
    let launcher = launchers.iter().filter_map(|it| after(&words, it)).max().unwrap_or(0);
    is_installed && commands.iter().any(|it| after(&words[launcher..], it).is_some())
}

fn has_other_effect(stage: &Stage) -> bool {
    let writes = stage.files.iter().any(|file| match &file.usage {
        Usage::Change(change) => {
            change.operation != Operation::Edit
                && !PROGRAMS.devices.iter().any(|it| file.path.text.starts_with(it))
        }
        _ => false,
    });
    let is_refused =
        |word: &String| formatting().unless.as_ref().is_some_and(|it| it.is_match(word));
    writes || !stage.contacts.is_empty() || stage.words.iter().any(is_refused)
}
