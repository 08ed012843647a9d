//! Follows what a stage puts in files.

use std::sync::Arc;

use super::contents::Contents;
use super::files::{Copied, Download, Written};
use super::paths::{is_followed, key};
use super::{Step, Walk};
use crate::analyze::actions::files_of;
use crate::analyze::hosts::{host_in, is_loopback};
use crate::analyze::hunt::calls::hash_of;
use crate::analyze::hunt::finding::Progress;
use crate::analyze::shell::{
    Access, Change, FileUse, Naming, Operation, Piece, Stage, Usage, Via, passed_on, resolve,
};
use crate::catalog::findings::FINDINGS;
use crate::catalog::programs::Operands;
use crate::catalog::secrets::SECRETS;
use crate::model::EditKind;

/// How many of the files that a stage reads are followed into what it writes.
const MAX_SOURCES: usize = 1024;
const MAX_RESTORED: usize = 64;

impl Walk<'_> {
    pub(super) fn note_writes(&mut self, step: Step) {
        self.note_restored(step);
        let (stage, mut carried) = (step.stage, None);
        for file in files_of(stage).filter(|file| is_followed(&file.path)) {
            let Usage::Change(change) = &file.usage else { continue };
            let path = self.action.full_path(&file.path.text);
            match change.operation {
                Operation::Touch => {}
                Operation::Delete | Operation::MoveFrom => {
                    for path in self.chains.files.members(&path).into_iter().chain([path]) {
                        self.set(&path, None, step);
                    }
                }
                operation => {
                    let source = change.source.as_ref().filter(|it| is_followed(it));
                    let mut new = match source {
                        Some(source) if self.move_members(&source.text, &path, change, step) => {
                            continue;
                        }
                        Some(source) => self.made_from([&*source.text].into_iter(), step),
                        None => carried.get_or_insert_with(|| self.output_of(step)).clone(),
                    };
                    new.text = self.contents(change, stage, &path);
                    let keeps_old = matches!(step.progress(), Progress::Unknown | Progress::Failed)
                        || matches!(operation, Operation::Append | Operation::Edit)
                        || change.may_keep_old
                        || matches!(file.path.naming, Naming::FileOrFolder | Naming::Pattern);
                    if let Some(old) = self.written(&path).filter(|_| keeps_old) {
                        new.secret = new.secret.or(old.secret.clone());
                        new.download = new.download.or(old.download.clone());
                    }
                    self.set(&path, Some(new), step);
                }
            }
        }
    }

    fn set(&mut self, path: &str, new: Option<Written>, step: Step) {
        let old = self.chains.files.set(path, new);
        // A patch or a lone `cp` that fails changes nothing, while `tar` can fail and have written.
        let copies = matches!(step.stage.operands(), Some(Operands::Copied | Operands::Moved));
        let is_all_or_nothing =
            step.stage.line.is_empty() || copies && step.context.script.stages.len() == 1;
        if step.progress() == Progress::NotRun
            || step.progress() == Progress::Failed && is_all_or_nothing
        {
            self.undo.push((path.to_owned(), old));
        }
    }

    /// Says whether `source` is a folder with written files, which a move takes along.
    fn move_members(&mut self, source: &str, target: &str, change: &Change, step: Step) -> bool {
        let source = self.action.full_path(source);
        if change.operation != Operation::MoveTo
            || source.contains(['*', '?', '['])
            || self.written(&source).is_some()
        {
            return false;
        }
        let members = self.chains.files.members(&source);
        for member in &members {
            let moved = self.written(member).cloned();
            self.set(&format!("{target}{}", &member[key(&source).len()..]), moved, step);
        }
        !members.is_empty()
    }

    /// A command such as `git restore` puts other text in the files that it names.
    fn note_restored(&mut self, step: Step) {
        let Stage { words, program, directory, .. } = step.stage;
        let restores = |command: &Vec<String>| {
            command.first() == Some(program) && command.get(1) == words.get(1)
        };
        if !FINDINGS.restoring_commands.iter().any(restores) {
            return;
        }
        for word in words.iter().skip(2).take(MAX_RESTORED) {
            let path = self.action.full_path(&resolve(word, directory));
            for path in self.chains.files.members(&path).into_iter().chain([path]) {
                let restored = self
                    .written(&path)
                    .map(|it| Written { text: Contents::default(), ..it.clone() });
                self.set(&path, restored, step);
            }
        }
    }

    /// What the stage passes on of the files that it reads and the hosts that it contacts.
    fn output_of(&self, step: Step) -> Written {
        let (stage, upstream) = (step.stage, step.upstream());
        let own = stage.files_with(Access::Read);
        let read = passed_on(upstream, stage.upstream.start).into_iter().chain(own);
        let is_passed_on = |file: &&FileUse| !stage.summarises && is_followed(&file.path);
        let mut new = self.made_from(read.filter(is_passed_on).map(|it| &*it.path.text), step);
        let printers = upstream.iter().chain([stage]).filter(|_| !stage.summarises);
        new.secret = new.secret.or_else(|| printers.filter_map(|it| self.printed_by(it)).next());
        new
    }

    fn printed_by(&self, stage: &Stage) -> Option<Arc<Copied>> {
        let mut findings = self.findings.iter().filter(|it| it.stage == Some(hash_of(stage)));
        findings.find(|it| FINDINGS.secret_output_rules.contains(&it.rule.id))?;
        Some(Arc::new(Copied {
            kind: "Output of a command that prints secrets",
            from: format!("the output of {}", stage.program),
            is_from_file: false,
            by: self.writer.event_id,
        }))
    }

    fn made_from<'p>(&self, sources: impl Iterator<Item = &'p str>, step: Step) -> Written {
        let (mut secret, mut download) = (None, self.download_of(step));
        for source in sources.take(MAX_SOURCES) {
            let full = self.action.full_path(source);
            download = download.or_else(|| self.written(&full)?.download.clone());
            secret = secret.or_else(|| match SECRETS.file_kind(source) {
                Some(kind) => Some(Arc::new(Copied {
                    kind: &kind.name,
                    from: source.to_owned(),
                    is_from_file: true,
                    by: self.writer.event_id,
                })),
                None => {
                    self.chains.files.secret_in(&full, step.stage, self.writer.at)?.secret.clone()
                }
            });
        }
        Written { by: self.writer.clone(), secret, download, text: Contents::default(), number: 0 }
    }

    fn download_of(&self, step: Step) -> Option<Arc<Download>> {
        let contacts = step.upstream().iter().chain([step.stage]).flat_map(|it| &it.contacts);
        let mut addresses =
            contacts.filter(|it| it.via == Via::Command).map(|it| it.target.address());
        let address =
            addresses.find(|it| !it.and_then(host_in).is_some_and(|it| is_loopback(&it)))?;
        Some(Arc::new(Download { address: address.map(str::to_owned), by: self.writer.clone() }))
    }

    /// Where a shell would expand something, the text as it was typed stands in for the result.
    fn contents(&self, change: &Change, stage: &Stage, path: &str) -> Contents {
        let text_of = |path: &str| {
            self.written(&self.action.full_path(path)).map(|it| it.text.clone()).unwrap_or_default()
        };
        let mut contents = Contents::default();
        match (&change.contents, &change.source) {
            (Some(pieces), _) => {
                for (index, piece) in pieces.iter().enumerate() {
                    match piece {
                        Piece::Text(text) => contents.push(EditKind::Append, text.clone()),
                        Piece::File(path) if index == 0 => contents = text_of(path),
                        Piece::File(path) => contents.extend(&text_of(path)),
                        Piece::Edited(path, kind, text) => {
                            contents = text_of(path);
                            contents.push(*kind, text.clone());
                        }
                    }
                }
            }
            (None, Some(source)) => contents = text_of(&source.text),
            (None, None) => {
                // What an edit that cannot be replayed leaves is not known.
                if change.operation == Operation::Append {
                    contents = text_of(path);
                }
                let typed = match stage.operands() {
                    Some(Operands::Written) => stage.input.clone(),
                    Some(Operands::FirstWritten) => stage
                        .input
                        .clone()
                        .or_else(|| stage.words.iter().max_by_key(|it| it.len()).cloned()),
                    _ => stage.output(),
                };
                typed
                    .into_iter()
                    .for_each(|it| contents.push(EditKind::Append, (it + "\n").into()));
            }
        }
        contents
    }
}
