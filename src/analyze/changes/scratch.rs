//! Where texts wait until an account's changes are replayed.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::SpooledTempFile;

use super::steps::{Entry, FileStep, Step};
use crate::analyze::shell::Piece;
use crate::model::Text;

/// More than this goes to a file, which has no name and is gone when the program ends.
const MAX_BYTES_IN_MEMORY: usize = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    start: u64,
    pub length: usize,
}

pub struct Scratch {
    file: SpooledTempFile,
    folder: PathBuf,
    length: u64,
    /// The calls of a turn follow one another, and have one prompt.
    last_prompt: Option<(Text, Span)>,
}

impl Scratch {
    pub fn new(folder: &Path) -> Self {
        let file = tempfile::spooled_tempfile_in(MAX_BYTES_IN_MEMORY, folder);
        Self { file, folder: folder.to_owned(), length: 0, last_prompt: None }
    }

    pub fn len(&self) -> u64 {
        self.length
    }

    pub fn keep(&mut self, text: &str) -> io::Result<Span> {
        let span = Span { start: self.length, length: text.len() };
        let kept = self
            .file
            .seek(SeekFrom::Start(span.start))
            .and_then(|_| self.file.write_all(text.as_bytes()));
        kept.map_err(|error| self.named(&error))?;
        self.length += text.len() as u64;
        Ok(span)
    }

    pub fn read(&mut self, span: Span) -> io::Result<String> {
        let mut bytes = vec![0; span.length];
        let read = self
            .file
            .seek(SeekFrom::Start(span.start))
            .and_then(|_| self.file.read_exact(&mut bytes));
        read.and_then(|()| String::from_utf8(bytes).map_err(io::Error::other))
            .map_err(|error| self.named(&error))
    }

    pub fn prompt(&mut self, span: Span) -> io::Result<Text> {
        let text = match self.last_prompt.take() {
            Some((text, last)) if last == span => text,
            _ => self.read(span)?.into(),
        };
        self.last_prompt = Some((text.clone(), span));
        Ok(text)
    }

    pub(super) fn keep_entry(&mut self, entry: Entry<Text>) -> io::Result<Entry<Span>> {
        let Entry { order, busy_until, is_timed, by, prompt, steps } = entry;
        let prompt = prompt.map(|prompt| self.keep_prompt(prompt)).transpose()?;
        let steps =
            steps.into_iter().map(|step| self.keep_step(step)).collect::<io::Result<_>>()?;
        Ok(Entry { order, busy_until, is_timed, by, prompt, steps })
    }

    pub fn keep_prompt(&mut self, prompt: Text) -> io::Result<Span> {
        let span = match &self.last_prompt {
            Some((last, span)) if *last == prompt => *span,
            _ => self.keep(&prompt.decode())?,
        };
        self.last_prompt = Some((prompt, span));
        Ok(span)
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

    fn named(&self, error: &io::Error) -> io::Error {
        let folder = self.folder.display();
        io::Error::new(error.kind(), format!("cannot use a scratch file in {folder}: {error}"))
    }
}
