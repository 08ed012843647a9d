//! Where a stage stands in its line: whether it is sure to be reached, and what the line's exit
//! code says of it.

use crate::read::shell::{Command, Ending, Pipeline};

const OPEN_BLOCK: [&str; 7] = ["if", "for", "while", "until", "case", "select", "{"];
const CLOSE_BLOCK: [&str; 4] = ["fi", "done", "esac", "}"];

/// What an exit code of 0 shows of a stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shown {
    Nothing,
    Ran,
    Succeeded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flow {
    pub on_success: Shown,
    /// The line can go on without it. A utility that fails says so, and is not counted as a cause.
    pub is_conditional: bool,
    /// If the line fails, that may be its failure, or one that kept it from running.
    pub may_fail_line: bool,
    /// The line may have stopped before it, at `exit 1` or under `set -e`.
    pub follows_stop: bool,
    /// Only utilities come before it, so it does not wait for anything.
    pub is_early: bool,
    /// An error of it, or of a utility before it, would not be in the line's output.
    pub hides_errors: bool,
    /// The line goes on while it runs.
    pub is_background: bool,
}

/// That of a whole line, and of a file tool.
impl Default for Flow {
    fn default() -> Self {
        Self {
            on_success: Shown::Succeeded,
            is_conditional: false,
            may_fail_line: true,
            follows_stop: false,
            is_early: true,
            hides_errors: false,
            is_background: false,
        }
    }
}

impl Flow {
    /// For what may run any number of times within a stage of this flow.
    pub fn conditional(self) -> Self {
        Self { on_success: Shown::Nothing, is_conditional: true, ..self }
    }

    /// For what runs within a stage of this flow, and whose status is lost.
    pub fn unchecked(self) -> Self {
        Self { on_success: self.on_success.min(Shown::Ran), ..self }
    }
}

/// Follows the operators and keywords of one list of pipelines.
pub struct ListFlow {
    outer: Flow,
    /// The first pipeline of the last chain of `&&` and `||`, which decides the exit code.
    last_chain: usize,
    /// From here on, pipelines are joined by `&&` alone.
    first_decisive: usize,
    /// For each pipeline, whether its chain ends in `&`.
    in_background: Vec<bool>,
    blocks: usize,
    /// The pipeline in hand depends on how an earlier one ended.
    is_guarded: bool,
    /// It starts with `!`.
    is_negated: bool,
    stops_on_error: bool,
    /// An `exit` may have ended the list with success.
    may_have_ended: bool,
}

impl ListFlow {
    pub fn new(pipelines: &[Pipeline], outer: Flow, stops_on_error: bool) -> Self {
        let endings: Vec<_> = pipelines.iter().map(ending).collect();
        let before_last = &endings[..endings.len().saturating_sub(1)];
        let ends_chain = |ending: &Ending| !matches!(ending, Ending::And | Ending::Or);
        let last_chain = before_last.iter().rposition(ends_chain).map_or(0, |at| at + 1);
        let after_or = before_last.iter().rposition(|&it| it == Ending::Or).map_or(0, |at| at + 2);
        let mut in_background = vec![false; endings.len()];
        let mut is_background = false;
        for (at, ending) in endings.iter().enumerate().rev() {
            is_background = *ending == Ending::Background || is_background && !ends_chain(ending);
            in_background[at] = is_background;
        }
        Self {
            outer,
            last_chain,
            first_decisive: last_chain.max(after_or),
            in_background,
            blocks: 0,
            is_guarded: false,
            is_negated: false,
            stops_on_error,
            may_have_ended: false,
        }
    }

    /// The flow of `command`, which is in the pipeline at `index`. `keywords` lead into it.
    pub fn enter<'a>(
        &mut self,
        index: usize,
        command: &Command,
        keywords: impl Iterator<Item = &'a String> + Clone,
    ) -> Flow {
        let count =
            |wanted: &[&str]| keywords.clone().filter(|it| wanted.contains(&it.as_str())).count();
        self.blocks += count(&OPEN_BLOCK);
        self.is_negated |= count(&["!"]) > 0;
        let is_background = self.in_background[index];
        let is_aside = self.blocks > 0 || self.may_have_ended;
        let shown = match command.ending {
            _ if is_aside || is_background || index < self.first_decisive => Shown::Nothing,
            Ending::Pipe => Shown::Ran,
            _ if self.is_negated => Shown::Ran,
            _ => Shown::Succeeded,
        };
        self.blocks = self.blocks.saturating_sub(count(&CLOSE_BLOCK));
        let outer = self.outer;
        // A list that has stopped early is noticed only if its status is the line's.
        let may_stop_unseen = self.stops_on_error && outer.on_success != Shown::Succeeded;
        Flow {
            on_success: if outer.on_success == Shown::Succeeded { shown } else { Shown::Nothing },
            is_conditional: outer.is_conditional || is_aside || self.is_guarded || may_stop_unseen,
            may_fail_line: outer.may_fail_line && (index >= self.last_chain || self.stops_on_error),
            follows_stop: outer.follows_stop || self.stops_on_error,
            is_background: outer.is_background || is_background,
            ..outer
        }
    }

    /// Whether the command in hand runs, and is waited for, whenever the list gets this far.
    pub fn is_certain(&self, index: usize) -> bool {
        self.blocks == 0 && !self.is_guarded && !self.in_background[index]
    }

    /// Notes what `words` do to the rest of the list.
    pub fn observe(&mut self, words: &[String]) {
        let is_errexit = |word: &String| word == "errexit" || is_errexit_option(word);
        match (words.first().map(String::as_str), words.get(1..).unwrap_or_default()) {
            (Some("set"), options) => self.stops_on_error |= options.iter().any(is_errexit),
            (Some("exit"), [code]) if code.parse::<u8>().is_ok_and(|code| code > 0) => {
                self.stops_on_error = true;
            }
            (Some("exit" | "return"), _) | (Some("exec"), [_, ..]) => self.may_have_ended = true,
            _ => {}
        }
    }

    /// `is_of_utilities` if a failure of the pipeline that has just ended would be reported.
    pub fn leave(&mut self, ending: Ending, is_of_utilities: bool) {
        let is_negated = std::mem::take(&mut self.is_negated);
        self.is_guarded = match ending {
            Ending::And => self.is_guarded || is_negated || !is_of_utilities,
            Ending::Or => true,
            _ => false,
        };
    }
}

pub fn ending(pipeline: &Pipeline) -> Ending {
    pipeline.last().map(|command| command.ending).unwrap_or_default()
}

/// As in `set -eu` and `bash -ec`.
pub fn is_errexit_option(word: &str) -> bool {
    word.strip_prefix('-').is_some_and(|letters| {
        letters.contains('e') && letters.bytes().all(|letter| letter.is_ascii_alphabetic())
    })
}
