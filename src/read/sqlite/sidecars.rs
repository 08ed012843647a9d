//! The `damage` rows for a WAL or a rollback journal that leaves a database's rows in doubt.

use std::io::Read;

use super::Pages;
use crate::model::{Damage, Origin, Row};
use crate::source::Artifact;

/// SQLite writes this before it changes the database, and removes it when the transaction ends.
const JOURNAL_MAGIC: [u8; 8] = [0xd9, 0xd5, 0x05, 0xf9, 0x20, 0xa1, 0x63, 0xd7];

/// The row for the `wal` of `pages`, if SQLite would ignore it because of its header.
pub fn wal_damage(pages: &Pages, wal: &Artifact) -> Option<Row> {
    let (name, fault) = (wal.file.name(), pages.wal.as_ref()?.fault?);
    let cause =
        format!("{name} has no valid WAL header ({fault}), so its transactions were not applied");
    Some(Row::damage(Damage::BadRecord, cause, Origin::whole(&wal.file)))
}

/// The row for a journal that is hot or cannot be read. Journals are never played back.
pub fn journal_damage(journal: &Artifact) -> Option<Row> {
    let mut start = Vec::new();
    let read = journal.source.stream().and_then(|stream| stream.take(8).read_to_end(&mut start));
    if let Err(cause) = read {
        return Some(Row::unreadable(cause, &journal.file));
    }
    (start == JOURNAL_MAGIC).then(|| {
        let cause = format!(
            "{} is a hot rollback journal, so its database may show changes that were never \
             committed",
            journal.file.name()
        );
        Row::damage(Damage::BadRecord, cause, Origin::whole(&journal.file))
    })
}
