//! The files that a stage reads, changes or sends away.

mod copies;
mod programs;

pub use self::programs::passed_on;
use crate::analyze::shell::Stage;
use crate::analyze::shell::arguments::Word;
use crate::analyze::shell::output::{Contents, Piece};
use crate::analyze::shell::paths::{Environment, MAX_PATH, Naming, Path, has_drive};
use crate::model::{EditKind, FileEdit, words};
use crate::read::shell::{Dialect, Redirect};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Read,
    Write,
    Touch,
    Delete,
    Upload,
}

words! {
    /// What is done to a file.
    Operation {
        /// It is made, or replaced as a whole.
        Write = "write",
        Append = "append",
        Edit = "edit",
        Copy = "copy",
        MoveTo = "move_to",
        MoveFrom = "move_from",
        Link = "link",
        /// It is made if it is missing, and otherwise keeps its contents.
        Touch = "touch",
        Delete = "delete",
    }
}

#[derive(Clone, Debug)]
pub struct FileUse {
    pub path: Path,
    pub usage: Usage,
}

#[derive(Clone, Debug)]
pub enum Usage {
    Read,
    Upload,
    Change(Change),
}

#[derive(Clone, Debug)]
pub struct Change {
    pub operation: Operation,
    /// What the file holds afterwards. It is empty for a file that is sure to be gone.
    pub contents: Contents,
    /// The file that is copied, moved or linked to.
    pub source: Option<Path>,
    /// It is an archive, which keeps the members that it may have had before.
    pub may_keep_old: bool,
}

impl FileUse {
    pub fn access(&self) -> Access {
        match &self.usage {
            Usage::Read => Access::Read,
            Usage::Upload => Access::Upload,
            Usage::Change(change) => match change.operation {
                Operation::Delete | Operation::MoveFrom => Access::Delete,
                Operation::Touch => Access::Touch,
                _ => Access::Write,
            },
        }
    }
}

impl Usage {
    /// A change that leaves contents which cannot be told.
    pub fn of(operation: Operation) -> Self {
        Self::Change(Change { operation, contents: None, source: None, may_keep_old: false })
    }

    fn removal(operation: Operation, is_sure: bool) -> Self {
        Self::Change(Change {
            operation,
            contents: is_sure.then(Vec::new),
            source: None,
            may_keep_old: false,
        })
    }
}

/// Notes the files of one stage.
pub struct Files<'a> {
    pub stage: &'a mut Stage,
    pub environment: &'a Environment,
}

impl Files<'_> {
    pub fn add(&mut self, word: Word, usage: Usage) {
        let is_nothing = match self.environment.dialect {
            Dialect::Posix => word.text == "/dev/null",
            // `Env:` and `HKCU:` hold no files.
            Dialect::PowerShell if is_remote(word.text) => true,
            _ => ["nul", "$null", "/dev/null"].iter().any(|it| it.eq_ignore_ascii_case(word.text)),
        };
        if !is_nothing && !matches!(word.text, "" | "-") {
            self.push(self.environment.path(word), usage);
        }
    }

    fn push(&mut self, path: Path, usage: Usage) {
        if path.text.len() <= MAX_PATH && !path.text.contains('\n') {
            self.stage.files.push(FileUse { path, usage });
        } else {
            self.stage.is_opaque = true;
        }
    }

    /// Writes `contents` to a file, or adds them at its end.
    fn write(&mut self, word: Word, appends: bool, contents: &Contents) {
        let own = Piece::File(self.environment.path(word).text);
        // A file that is opened for writing is empty by the time it is read.
        let contents = contents.clone().filter(|pieces| !pieces.contains(&own));
        let (operation, contents) = match appends {
            true => (Operation::Append, contents.map(|pieces| [vec![own], pieces].concat())),
            false => (Operation::Write, contents),
        };
        self.add(
            word,
            Usage::Change(Change { operation, contents, source: None, may_keep_old: false }),
        );
    }

    /// `printed` is the stage's output.
    pub fn redirect(&mut self, redirects: &[Redirect], printed: &Contents) {
        let is_only_output = redirects.iter().filter(|it| takes_output(it)).count() == 1;
        for redirect in redirects {
            let Redirect { operator, target, expansions } = redirect;
            let word = Word { text: target, expansions: *expansions };
            if operator.ends_with('&') && target.len() == 1 {
                // It names a descriptor.
            } else if operator.contains('>') {
                let is_printed =
                    is_only_output && takes_output(redirect) && !operator.contains('<');
                self.write(word, operator.contains(">>"), if is_printed { printed } else { &None });
            } else {
                self.add(word, Usage::Read);
            }
        }
    }

    /// What a file tool or a patch does. `is_exact` if the edits are known to the byte.
    pub fn edit(&mut self, edits: Vec<FileEdit>, is_exact: bool) {
        for FileEdit { path, moved_to, kind, text } in edits {
            let word = Word::literal(&path);
            let own = self.environment.path(word);
            let is_known = is_exact && own.naming == Naming::Exact;
            let (operation, piece) = match kind {
                EditKind::Write => (Operation::Write, Some(Piece::Text(text))),
                EditKind::Delete => {
                    self.add(word, Usage::removal(Operation::Delete, true));
                    continue;
                }
                EditKind::Unknown => (Operation::Edit, None),
                EditKind::Append => {
                    (Operation::Append, Some(Piece::Edited(own.text.clone(), kind, text)))
                }
                _ => (Operation::Edit, Some(Piece::Edited(own.text.clone(), kind, text))),
            };
            let contents = piece.filter(|_| is_known).map(|piece| vec![piece]);
            match moved_to {
                Some(target) => {
                    let change = Change {
                        operation: Operation::MoveTo,
                        contents,
                        source: Some(own),
                        may_keep_old: false,
                    };
                    self.add(Word::literal(&target), Usage::Change(change));
                    self.add(word, Usage::removal(Operation::MoveFrom, true));
                }
                None => self.add(
                    word,
                    Usage::Change(Change {
                        operation,
                        contents,
                        source: None,
                        may_keep_old: false,
                    }),
                ),
            }
        }
    }
}

/// Whether it sends stdout somewhere.
pub fn takes_output(redirect: &Redirect) -> bool {
    redirect.operator.contains('>')
        && !redirect.operator.starts_with(['0', '2', '3', '4', '5', '6', '7', '8', '9'])
}

/// As in `host:path` and `s3://bucket`.
pub fn is_remote(operand: &str) -> bool {
    let first = operand.split('/').next().unwrap_or_default();
    first.contains(':') && !has_drive(operand) && !operand.starts_with("$env:")
}
