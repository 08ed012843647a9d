//! SQLite databases, read without writing.
//!
//! [`Pages`] lays the committed WAL frames over the database file, and SQLite sees the result as
//! one immutable file. Nothing is copied, created or locked.

pub mod carve;
mod database;
mod layout;
mod pages;
mod record;
pub mod scattered;
mod sidecars;
#[allow(unsafe_code, reason = "SQLite's file layer is a C interface")]
mod vfs;
mod wal;

use std::{fmt, io};

pub use database::{ALL_ROWS, Database, Lookup};
pub use layout::Layout;
pub use pages::Pages;
pub use record::{Record, Value};
pub use sidecars::{journal_damage, wal_damage};

#[derive(Debug)]
pub enum Error {
    Io(io::Error),
    Sqlite(rusqlite::Error),
    /// A writer moved pages from under the reader, and again on the second try.
    Reset,
    /// The columns of this table shadow every name of its rowid, so SQL cannot address its rows.
    HiddenRowid(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(cause) => cause.fmt(f),
            Self::Sqlite(cause)
                if cause.sqlite_error_code() == Some(rusqlite::ErrorCode::NotADatabase) =>
            {
                f.write_str("not a SQLite database")
            }
            Self::Sqlite(cause) => cause.fmt(f),
            Self::Reset => f.write_str("its WAL was reset twice while it was being read"),
            Self::HiddenRowid(table) => {
                write!(
                    f,
                    "columns named _rowid_, rowid and oid hide the rowids of the table {table}"
                )
            }
        }
    }
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        Self::Io(cause)
    }
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        Self::Sqlite(cause)
    }
}

/// The big-endian number at `at`, or 0 where `bytes` end before it does.
fn u32_at(bytes: &[u8], at: usize) -> u32 {
    bytes.get(at..).and_then(<[u8]>::first_chunk).map_or(0, |&word| u32::from_be_bytes(word))
}

fn u16_at(bytes: &[u8], at: usize) -> usize {
    bytes.get(at..).and_then(<[u8]>::first_chunk).map_or(0, |&word| u16::from_be_bytes(word).into())
}

fn is_page_size(size: usize) -> bool {
    size.is_power_of_two() && (512..=65_536).contains(&size)
}
