//! The commits that a call made, by what git printed.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use regex::Regex;

use super::steps::{Entry, Step};
use crate::analyze::actions::{Action, Part, StageOutcome};
use crate::analyze::shell::Stage;
use crate::catalog::programs::{Operands, PROGRAMS};
use crate::model::Execution;

/// As in `[main (root-commit) 1a7aefc] Subject`. A script can print it inside a JSON string.
static COMMITTED: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?m)(?:^|"|\\n|\r|\x1b\[[0-9;?]*[A-Za-z])\[(detached HEAD|[^\s\]\[]+) (?:\([^()\n]{1,40}\) )?([0-9a-f]{7,64})\] "#;
    Regex::new(pattern).expect("the pattern is valid")
});

#[derive(Clone)]
pub struct Commit {
    pub hash: Option<String>,
    pub branch: Option<String>,
    /// Where git ran.
    pub directory: Option<String>,
    pub state: CommitState,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CommitState {
    /// Git printed the hash, or ended without an error.
    Made,
    /// A script started git, and its output does not show how that ended.
    Started,
    /// A script polled some process, and got this hash.
    Polled,
}

pub fn of(action: &Action) -> Vec<Commit> {
    let parts = || action.parts_that_may_change();
    let stages = parts().flat_map(|part| part.stages().map(move |stage| (part, stage)));
    let stages: Vec<_> = stages
        .filter(|(_, it)| it.operands() == Some(Operands::Committed) && !it.pretends)
        .collect();
    let Some(&(part, first)) = stages.first() else {
        let polls = parts().any(|part| !part.is_own() && part.call.execution == Execution::Input);
        return if polls { printed(action, None, CommitState::Polled) } else { Vec::new() };
    };
    let is_known =
        first.is_directory_known && stages.iter().all(|(_, it)| it.directory == first.directory);
    let directory = is_known.then(|| action.full_path(&first.directory));
    let mut commits = printed(action, directory.as_ref(), CommitState::Made);
    // Another program can print such lines, but one `git commit` makes one commit at most.
    if stages.len() == 1
        && part.is_own()
        && !first.flow.is_conditional
        && first.words.iter().any(|it| it == "commit")
    {
        let says =
            |phrase: &String| action.outputs().any(|output| output.contains(phrase.as_str()));
        let is_refused =
            PROGRAMS.errors.no_commit.iter().any(says) && !is_followed_by_git(part, first);
        commits = commits.pop().filter(|_| !is_refused).into_iter().collect();
    }
    if commits.is_empty() {
        let is_made =
            |&(part, stage): &(Part, _)| part.outcome_of(stage) == StageOutcome::Succeeded;
        let state = match stages.iter().any(is_made) {
            true => Some(CommitState::Made),
            false => (!part.is_own()).then_some(CommitState::Started),
        };
        commits.extend(state.map(|state| Commit { hash: None, branch: None, directory, state }));
    }
    commits
}

/// A later `git status` also says that there is nothing to commit.
fn is_followed_by_git(part: Part, stage: &Stage) -> bool {
    part.stages().skip_while(|it| !std::ptr::eq(*it, stage)).skip(1).any(|it| it.program == "git")
}

fn printed(action: &Action, directory: Option<&String>, state: CommitState) -> Vec<Commit> {
    let (mut commits, mut seen) = (Vec::new(), HashSet::default());
    for output in action.outputs().map(|output| output.decode()) {
        for found in COMMITTED.captures_iter(&output).filter(|it| seen.insert(it[2].to_owned())) {
            let branch = Some(found[1].to_owned()).filter(|branch| !branch.contains(' '));
            commits.push(Commit {
                hash: Some(found[2].to_owned()),
                branch,
                directory: directory.cloned(),
                state,
            });
        }
    }
    commits
}

/// Gives each hash that a script polled to the latest script of its session that started git. No
/// record links the two, since only the scripts see the process's id.
pub fn join_polls(entries: &mut [Entry]) {
    let mut started = HashMap::default();
    for Entry { by, steps, .. } in entries {
        let session = by.as_ref().and_then(|by| by.scope.session_id.clone());
        for step in steps {
            let Step::Commit(commit) = step else { continue };
            match commit.state {
                CommitState::Started => _ = started.insert(session.clone(), commit),
                CommitState::Polled => {
                    if let Some(starter) = started.remove(&session) {
                        let directory = starter.directory.take();
                        **starter =
                            Commit { directory, state: CommitState::Made, ..*commit.clone() };
                    }
                }
                CommitState::Made => {}
            }
        }
    }
}
