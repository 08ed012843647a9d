//! Citations as a table.

use super::Citation;
use crate::model::table::{Cell, Column, Kind, Table, columns};
use crate::model::{Event, InStore, Timestamp};

impl Table for Citation {
    const NAME: &str = "cite";
    const ABOUT: &str =
        "Where the record behind an event_id lies: one row for each host that has the id.";
    const COLUMNS: &[Column<Self>] = columns! {
        "event_id": Kind::Name, "The whole id", |it| Cell::Str(it.cited.event_id.as_str());
        "row_of": Kind::Name, "The table that has it: timeline (and so actions), hunt, changes or network",
            |it| Cell::Str(it.cited.row_of);
        "timestamp_utc": Kind::Time, "As in that row", |it| Cell::time(it.cited.at);
        "host": Kind::Name, "The machine that the evidence comes from", |it| Cell::name(&it.cited.origin.file.host);
        "user": Kind::Name, "The account whose home holds the evidence", |it| Cell::name(&it.cited.origin.file.user);
        "session_id": Kind::Name, "As in that row", |it| Cell::name(&it.cited.scope.session_id);
        "event": Kind::Word(Event::WORDS), "As in that row", |it| Cell::str(it.cited.event.map(Event::as_str));
        "source_file": Kind::Name, "As in that row", |it| Cell::Str(&it.cited.origin.file.path);
        "archive": Kind::Name, "The zip or tar on the disk; null if the file is in none",
            |it| Cell::str(it.archive.as_ref().map(|(path, _)| &**path));
        "archive_sha256": Kind::Name, "Its hash", |it| Cell::str(it.archive.as_ref().map(|(_, hash)| &**hash));
        "inner_archives": Kind::List, "The archives inside it that hold the member, the outermost first",
            |it| Cell::List(&it.inner_archives);
        "member": Kind::Name, "The file's name in its archive; outside any, its path",
            |it| Cell::str(it.file.as_ref().map(|file| &*file.name));
        "member_sha256": Kind::Name, "Its hash, as it is stored",
            |it| Cell::str(it.file.as_ref().map(|file| &*file.sha256));
        "other_member": Kind::Name, "A database's WAL, or a WAL's database, if the record is read from both",
            |it| Cell::str(it.other_file.as_ref().map(|file| &*file.name));
        "other_member_sha256": Kind::Name, "Its hash", |it| Cell::str(it.other_file.as_ref().map(|file| &*file.sha256));
        "compression": Kind::Word(&["zstd"]), "What is undone before offset is counted",
            |it| Cell::str(it.record.is_compressed.then_some("zstd"));
        "encoding": Kind::Name, "What is converted to UTF-8 before offset is counted", |it| Cell::str(it.record.encoding);
        "table": Kind::Name, "For a database's record, its table",
            |it| Cell::str(it.cited.origin.in_store.as_deref().and_then(InStore::table));
        "key": Kind::Integer, "The rowid of a row that SQLite still reads",
            |it| Cell::integer(it.cited.origin.line.filter(|_| it.cited.origin.in_store.is_some()));
        "line": Kind::Integer, "Outside a database, the line or array index, counted from 1",
            |it| Cell::integer(it.cited.origin.line.filter(|_| it.cited.origin.in_store.is_none()));
        "offset": Kind::Integer, "Where the record starts, counted from 0; null for a row and for a whole file",
            |it| Cell::integer(it.record.spans.first().map(|span| span.offset));
        "length": Kind::Integer, "Its bytes, over all its parts",
            |it| Cell::integer(it.record.spans.iter().map(|span| span.length).reduce(|sum, length| sum + length));
        "parts": Kind::List, "For a carved record in several pages, each part's file, offset and length",
            |it| Cell::List(&it.parts);
        "record_sha256": Kind::Name, "The hash of those bytes, and so of what command prints",
            |it| Cell::str(it.record.sha256.as_deref());
        "problem": Kind::Name, "Why there is no command", |it| Cell::str(it.problem.as_deref());
        "command": Kind::Name, "A line for a POSIX shell that prints the record, from the working directory",
            |it| Cell::str(it.command.as_deref());
    };
    const BRIEF: &[&str] = &["event_id", "host", "member", "offset", "length", "table", "key"];

    fn timestamp(&self) -> Option<Timestamp> {
        self.cited.at
    }
}
