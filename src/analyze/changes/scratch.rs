//! Moves the texts of a call's changes to the scratch file, where they wait to be replayed.

use std::io;

use super::steps::{Entry, FileStep, Step};
use crate::analyze::scratch::{Scratch, Span};
use crate::analyze::shell::Piece;
use crate::model::Text;

impl Scratch {
    pub(super) fn keep_entry(&mut self, entry: Entry<Text>) -> io::Result<Entry<Span>> {
        let Entry { order, busy_until, is_timed, by, prompt, steps } = entry;
        let prompt = prompt.map(|prompt| self.keep_prompt(prompt)).transpose()?;
        let steps =
            steps.into_iter().map(|step| self.keep_step(step)).collect::<io::Result<_>>()?;
        Ok(Entry { order, busy_until, is_timed, by, prompt, steps })
    }

    fn keep_step(&mut self, step: Step<Text>) -> io::Result<Step<Span>> {
        Ok(match step {
            Step::File(file) => {
                let FileStep {
                    path,
                    naming,
                    operation,
                    from,
                    program,
                    outcome,
                    is_ongoing,
                    contents,
                    version,
                    on_disk,
                } = *file;
                let keep_all =
                    |pieces: Vec<_>| pieces.into_iter().map(|it| self.keep_piece(it)).collect();
                let contents = contents.map(keep_all).transpose()?;
                Step::File(Box::new(FileStep {
                    path,
                    naming,
                    operation,
                    from,
                    program,
                    outcome,
                    is_ongoing,
                    contents,
                    version,
                    on_disk,
                }))
            }
            Step::Opaque => Step::Opaque,
            Step::Unnamed => Step::Unnamed,
            Step::Unread => Step::Unread,
            Step::Folder(path) => Step::Folder(path),
            Step::Package(package, outcome) => Step::Package(package, outcome),
            Step::Commit(commit) => Step::Commit(commit),
        })
    }

    fn keep_piece(&mut self, piece: Piece) -> io::Result<Piece<Span>> {
        Ok(match piece {
            Piece::Text(text) => Piece::Text(self.keep(&text.decode())?),
            Piece::File(path) => Piece::File(path),
            Piece::Edited(path, kind, text) => {
                Piece::Edited(path, kind, self.keep(&text.decode())?)
            }
        })
    }
}
