//! One row for each of several archives that `verify` has checked.

use super::verify::Verdict;
use crate::model::table::{Cell, Column, Kind, Table, columns};
use crate::model::{Timestamp, words};
use crate::source::manifest::Collection;

words! {
    Integrity {
        Intact = "intact",
        NotIntact = "not_intact",
        /// It is no archive of ours, or cannot be opened.
        NotChecked = "not_checked",
    }
}

pub struct Checked {
    pub path: String,
    pub integrity: Integrity,
    pub problems: Vec<String>,
    /// `None` if it was not checked.
    verdict: Option<Verdict>,
}

impl Checked {
    pub fn new(path: String, verdict: anyhow::Result<Verdict>) -> Self {
        let (integrity, problems) = match &verdict {
            Ok(it) if it.problems.is_empty() => (Integrity::Intact, Vec::new()),
            Ok(it) => (Integrity::NotIntact, it.problems.iter().map(ToString::to_string).collect()),
            Err(cause) => (Integrity::NotChecked, vec![format!("{cause:#}")]),
        };
        Self { path, integrity, problems, verdict: verdict.ok() }
    }

    pub fn collection(&self) -> Option<&Collection> {
        self.verdict.as_ref()?.collection.as_ref()
    }
}

/// None is looked for beside an unpacked archive.
fn has_hash_file(verdict: &Verdict) -> Option<bool> {
    let is_found = !verdict.compared_with.is_empty();
    (is_found || verdict.sha256.is_some()).then_some(is_found)
}

impl Table for Checked {
    const NAME: &str = "archives";
    const ABOUT: &str =
        "What `verify` gives for several archives, or a folder of them: one row for each.";
    const COLUMNS: &[Column<Self>] = columns! {
        "archive": Kind::Name, "Its path", |it| Cell::Str(&it.path);
        "verdict": Kind::Word(Integrity::WORDS), "Whether it is as it was sealed. If not, what it says of itself may be false",
            |it| Cell::Str(it.integrity.as_str());
        "host": Kind::Name, "The machine that it was taken from; null if there are several",
            |it| Cell::str(it.collection().and_then(|it| it.host.as_deref()));
        "case": Kind::Name, "The --case of collect", |it| Cell::str(it.collection().and_then(|it| it.case.as_deref()));
        "operator": Kind::Name, "The --operator of collect",
            |it| Cell::str(it.collection().and_then(|it| it.operator.as_deref()));
        "started_utc": Kind::Time, "When the collection began, by the collector's clock", |it| Cell::time(it.timestamp());
        "finished_utc": Kind::Time, "When it ended", |it| Cell::time(it.collection().and_then(|it| it.finished));
        "complete": Kind::Bool, "Whether the collection itself had no gaps",
            |it| Cell::bool(it.collection().map(|it| it.complete));
        "members": Kind::Integer, "The members that were held against their hashes",
            |it| Cell::integer(it.verdict.as_ref().map(|it| it.members));
        "sha256": Kind::Name, "The hash of the zip; null if it is unpacked",
            |it| Cell::str(it.verdict.as_ref().and_then(|it| it.sha256.as_deref()));
        "hash_file": Kind::Bool, "Whether a .sha256 file lies beside it. If not, compare sha256 with the case notes. Null if it is unpacked",
            |it| Cell::bool(it.verdict.as_ref().and_then(has_hash_file));
        "problems": Kind::List, "What is wrong, or why it was not checked", |it| Cell::List(&it.problems);
    };
    const BRIEF: &[&str] = &["verdict", "host", "case", "operator", "started_utc", "archive"];

    fn timestamp(&self) -> Option<Timestamp> {
        self.collection()?.started
    }

    fn time_meaning(&self) -> &'static str {
        "Collection Started"
    }
}
