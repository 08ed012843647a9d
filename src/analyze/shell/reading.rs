//! Tells the lines that only look at things. They are most of what an agent runs, and `changes` and
//! `network` need not split them into stages.

use super::arguments::Arguments;
use super::syntax;
use crate::catalog::programs::{Operands, Takes, is_harmless};
use crate::read::shell::{self, Command, Dialect};

/// True only if no stage of the POSIX `line` could change a file or contact a host.
pub fn only_reads(line: &str) -> bool {
    if line.contains("<<") {
        return false;
    }
    let parsed = shell::parse(line, Dialect::Posix);
    !(parsed.has_other_syntax || parsed.is_unfinished || parsed.is_over_limit)
        && parsed.pipelines.iter().flatten().all(command_only_reads)
}

fn command_only_reads(command: &Command) -> bool {
    let Some((program, rest)) = command.words.split_first() else { return false };
    let is_plain = syntax::lead_ins(&command.words) == (0, true)
        && command.nested.is_empty()
        && !command.defines_function
        && command.redirects.iter().all(|it| it.operator == "2>&" && it.target == "1");
    is_plain
        && match Arguments::read(program, Dialect::Posix, command) {
            None => is_harmless(program, rest),
            Some(it) => {
                matches!(
                    it.program.operands,
                    None | Some(
                        Operands::Read | Operands::Edited | Operands::Printed | Operands::Entered
                    )
                ) && it.program.contacts.is_none()
                    && it.inner.is_empty()
                    && ![Takes::InPlace, Takes::Writes].into_iter().any(|takes| it.has(takes))
                    && (it.program.utility || is_harmless(program, rest))
            }
        }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analyze::shell::{Usage, split};
    use crate::catalog::programs::Language;

    #[test]
    fn a_line_that_only_reads_has_no_stage_that_does_more() {
        let words = [
            "cat",
            "sed",
            "-i",
            "-n",
            "-o",
            "git",
            "status",
            "push",
            "commit",
            "find",
            "-exec",
            "rm",
            "sort",
            "curl",
            "ping",
            "echo",
            "cd",
            "a.example",
            "'a b'",
            "$x",
            ">",
            "2>&1",
            "|",
            "&&",
            ";",
        ];
        let (mut random, mut count) = (fastrand::Rng::with_seed(7), 0);
        for _ in 0..30_000 {
            let line = Vec::from_iter((0..random.usize(1..6)).filter_map(|_| random.choice(words)))
                .join(" ");
            if only_reads(&line) {
                count += 1;
                for stage in split(&line, Language::Posix, "/w").stages {
                    let reads = stage.files.iter().all(|file| matches!(file.usage, Usage::Read));
                    let is_commit = stage.operands() == Some(Operands::Committed);
                    assert!(
                        reads && stage.contacts.is_empty() && !stage.is_opaque && !is_commit,
                        "{line}"
                    );
                }
            }
        }
        assert!(count > 1000, "{count}");
    }
}
