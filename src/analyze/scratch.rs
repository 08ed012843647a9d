//! Where texts wait while a table reads the rest of the evidence.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::SpooledTempFile;

use crate::model::Text;

/// More than this goes to a file, which has no name and is gone when the program ends.
const MAX_BYTES_IN_MEMORY: usize = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    start: u64,
    pub length: usize,
}

/// A worker thread gives texts in memory, and the thread that owns the file moves them there.
pub enum Kept {
    InMemory(Text),
    InScratch(Span),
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

    /// Writes the text if it is not in the file yet.
    pub fn span_of(&mut self, text: &Kept) -> io::Result<Span> {
        match text {
            Kept::InMemory(text) => self.keep(&text.decode()),
            Kept::InScratch(span) => Ok(*span),
        }
    }

    pub fn text_of(&mut self, text: &Kept) -> io::Result<String> {
        self.span_of(text).and_then(|span| self.read(span))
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

    pub fn keep_prompt(&mut self, prompt: Text) -> io::Result<Span> {
        let span = match &self.last_prompt {
            Some((last, span)) if *last == prompt => *span,
            _ => self.keep(&prompt.decode())?,
        };
        self.last_prompt = Some((prompt, span));
        Ok(span)
    }

    fn named(&self, error: &io::Error) -> io::Error {
        let folder = self.folder.display();
        io::Error::new(error.kind(), format!("cannot use a scratch file in {folder}: {error}"))
    }
}
