//! An action, reduced to what it changes.

use std::io;

use super::commits::{self, Commit};
use super::on_disk::OnDisk;
use super::replay::Version;
use crate::analyze::actions::{Action, Attribution, Order, Part, StageOutcome, files_of};
use crate::analyze::scratch::{Kept, Scratch};
use crate::analyze::shell::{Change, Naming, Operation, Package, Piece, Stage, Usage};
use crate::model::{Execution, Flag, Outcome, TimeSource, Timestamp};

/// One call.
pub struct Entry {
    pub order: Order,
    /// For a call that other calls do not wait for, when it ended.
    pub busy_until: Option<i64>,
    /// Its time is its own record's, so it can be ordered among other sessions' calls.
    pub is_timed: bool,
    /// Absent if no step can give a row. Its prompt is kept apart.
    pub by: Option<Box<Attribution>>,
    pub prompt: Option<Kept>,
    pub steps: Vec<Step>,
}

pub enum Step {
    /// Any file can have changed.
    Opaque,
    /// The same, because a changed file's path cannot be told.
    Unnamed,
    /// The same, because the command was not understood.
    Unread,
    /// One that is made. It has no row, and tells where a later copy goes.
    Folder(String, StageOutcome),
    File(Box<FileStep>),
    Package(Box<Package>, StageOutcome),
    Commit(Box<Commit>),
}

pub struct FileStep {
    /// In full, with `/` between its parts.
    pub path: String,
    pub naming: Naming,
    pub operation: Operation,
    pub from: Option<String>,
    pub program: String,
    pub outcome: StageOutcome,
    /// Its program can go on changing the file after the call has ended.
    pub is_ongoing: bool,
    pub contents: Option<Vec<Piece<Kept>>>,
    pub version: Option<Version>,
    pub on_disk: Option<OnDisk>,
}

impl Step {
    pub fn version(&self) -> Option<&Version> {
        if let Self::File(file) = self { file.version.as_ref() } else { None }
    }
}

impl Entry {
    /// `None` for an action that changes nothing.
    pub fn of(action: &Action) -> Option<Self> {
        if action.only_reads() {
            return None;
        }
        let mut steps = Vec::new();
        let mut runs_commands = false;
        for part in action.parts_that_may_change() {
            let before = steps.len();
            add_part(part, &mut steps);
            // The agent lets no other call run beside a patch or a file tool.
            let is_alone = matches!(part.call.execution, Execution::Patch | Execution::FileTool);
            runs_commands |= steps.len() > before && !is_alone;
        }
        steps.extend(commits::of(action).into_iter().map(|commit| Step::Commit(Box::new(commit))));
        let gives_rows = steps.iter().any(|step| !matches!(step, Step::Opaque | Step::Folder(..)));
        let mut by = gives_rows.then(|| Box::new(Attribution::of_action(action)));
        (!steps.is_empty()).then(|| Self {
            order: action.order,
            busy_until: action.ended_at.filter(|_| runs_commands).map(Timestamp::millis),
            is_timed: action.row.time.is_some_and(|time| time.source == TimeSource::Record),
            prompt: by.as_mut().and_then(|by| by.prompt.take()).map(Kept::InMemory),
            by,
            steps,
        })
    }

    pub fn move_texts(&mut self, scratch: &mut Scratch) -> io::Result<()> {
        if let Some(Kept::InMemory(prompt)) = self.prompt.take() {
            self.prompt = Some(Kept::InScratch(scratch.keep_prompt(prompt)?));
        }
        for step in &mut self.steps {
            let Step::File(file) = step else { continue };
            for piece in file.contents.iter_mut().flatten() {
                if let Piece::Text(text) | Piece::Edited(_, _, text) = piece {
                    *text = Kept::InScratch(scratch.span_of(text)?);
                }
            }
        }
        Ok(())
    }

    /// For a place in a session where records are lost.
    pub fn of_gap(order: Order) -> Self {
        Self {
            order,
            busy_until: None,
            is_timed: false,
            by: None,
            prompt: None,
            steps: vec![Step::Opaque],
        }
    }
}

fn add_part(part: Part, steps: &mut Vec<Step>) {
    let script = &part.effects.script;
    let opaque = |steps: &mut Vec<_>| {
        if !matches!(steps.last(), Some(Step::Opaque)) {
            steps.push(Step::Opaque);
        }
    };
    if part.is_opaque() {
        opaque(steps);
    }
    for stage in part.stages() {
        if stage.is_opaque {
            opaque(steps);
        }
        steps.extend(
            stage
                .folders
                .iter()
                .map(|folder| Step::Folder(part.action.full_path(folder), part.outcome_of(stage))),
        );
        let changes = files_of(stage).any(|file| matches!(file.usage, Usage::Change(_)));
        if changes || !stage.packages.is_empty() {
            add_stage(part, stage, steps);
        }
    }
    // A program that goes on beside the later stages can undo what they did.
    if part.is_opaque() || part.stages().any(|it| it.is_opaque && it.flow.is_background) {
        opaque(steps);
    }
    if !script.is_understood() {
        steps.push(Step::Unread);
    }
}

fn add_stage(part: Part, stage: &Stage, steps: &mut Vec<Step>) {
    let (action, outcome) = (part.action, part.outcome_of(stage));
    if outcome == StageOutcome::NotRun {
        return;
    }
    steps.extend(stage.packages.iter().map(|it| Step::Package(Box::new(it.clone()), outcome)));
    // Of two versions of one call, it is not known which ran.
    let is_disputed = action.flags().contains(Flag::Conflict);
    let is_running = action.outcome() == Some(Outcome::Running);
    for file in files_of(stage) {
        let Usage::Change(Change { operation, contents, source, .. }) = &file.usage else {
            continue;
        };
        let in_full = |piece: &Piece| match piece.clone() {
            Piece::File(path) => Piece::File(action.full_path(&path)),
            Piece::Edited(path, kind, text) => {
                Piece::Edited(action.full_path(&path), kind, Kept::InMemory(text))
            }
            Piece::Text(text) => Piece::Text(Kept::InMemory(text)),
        };
        steps.push(match (file.path.naming, outcome) {
            (Naming::Unknown, StageOutcome::Failed) => Step::Opaque,
            (Naming::Unknown, _) => Step::Unnamed,
            (naming, _) => Step::File(Box::new(FileStep {
                path: action.full_path(&file.path.text),
                naming,
                operation: *operation,
                from: source
                    .as_ref()
                    .filter(|it| it.naming != Naming::Unknown)
                    .map(|it| action.full_path(&it.text)),
                program: stage.program.clone(),
                outcome,
                is_ongoing: stage.flow.is_background || is_running && !stage.is_utility(),
                contents: contents
                    .as_ref()
                    .filter(|_| !is_disputed)
                    .map(|it| it.iter().map(in_full).collect()),
                version: None,
                on_disk: None,
            })),
        });
    }
}
