//! Where a row's record lies.

use std::sync::Arc;

use super::SourceFile;

/// The way back from a row to its bytes.
#[derive(Clone, Debug)]
pub struct Origin {
    pub file: Arc<SourceFile>,
    /// A line or array index counted from 1, or a rowid.
    pub line: Option<u64>,
    pub offset: Option<u64>,
    /// Set for a record of a database or of a raw input.
    pub in_store: Option<Arc<InStore>>,
}

#[derive(Debug)]
pub enum InStore {
    /// SQLite reads it. `rowid` is a name of the rowid that no column of the table has taken.
    Row { table: &'static str, rowid: &'static str },
    /// Loose text and a raw input's line have no table. The spans are the record's pieces, in order.
    Carved { table: Option<&'static str>, spans: Vec<Span> },
    /// In the contents of the zstd frame that starts at the origin's offset.
    InFrame(Span),
}

#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub in_wal: bool,
    pub offset: u64,
    pub length: u64,
}

impl InStore {
    pub fn table(&self) -> Option<&'static str> {
        match *self {
            Self::Row { table, .. } => Some(table),
            Self::Carved { table, .. } => table,
            Self::InFrame(_) => None,
        }
    }
}

impl Origin {
    pub fn whole(file: &Arc<SourceFile>) -> Self {
        Self { file: file.clone(), line: None, offset: None, in_store: None }
    }

    /// Whether both lead to one record.
    pub fn is_at(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.file, &other.file)
            && (self.line, self.offset) == (other.line, other.offset)
    }
}
