//! The catalog as tables.

use crate::catalog::locations::{self, Entry, Layout, Parser, Secrecy};
use crate::catalog::rules::{Category, Level, Rule};
use crate::catalog::tools::Tool;
use crate::model::table::{Cell, Column, Kind, Table, columns};
use crate::model::{Event, Timestamp};

pub struct LocationRow {
    layout: &'static Layout,
    entry: &'static Entry,
    places: Vec<String>,
}

pub fn locations() -> impl Iterator<Item = LocationRow> {
    locations::entries().map(|(layout, entry)| {
        let places = layout.places.iter().map(|place| place.path.text.clone()).collect();
        LocationRow { layout, entry, places }
    })
}

impl Table for LocationRow {
    const NAME: &str = "locations";
    const ABOUT: &str =
        "What `catalog` gives: one row for each kind of file that is looked for or excluded.";
    const COLUMNS: &[Column<Self>] = columns! {
        "folder": Kind::Name, "The kind of folder that holds it", |row| Cell::Str(&row.layout.id);
        "folder_about": Kind::Text, "What that folder is", |row| Cell::Str(&row.layout.about);
        "entry": Kind::Name, "Its id", |row| Cell::Str(&row.entry.id);
        "about": Kind::Text, "What it is evidence of, or why it is excluded", |row| Cell::Str(&row.entry.about);
        "places": Kind::List, "Where the folder is by default", |row| Cell::List(&row.places);
        "paths": Kind::List, "Its globs below the folder", |row| Cell::List(&row.entry.paths);
        "parser": Kind::Word(Parser::WORDS), "What reads it; null if it is only collected",
            |row| Cell::str(row.entry.parser.map(Parser::as_str));
        "secrecy": Kind::Word(Secrecy::WORDS), "Whether it holds secrets", |row| Cell::Str(row.entry.secrecy.as_str());
        "excluded": Kind::Bool, "Whether it is neither read nor collected", |row| Cell::Bool(row.entry.excluded);
        "reference": Kind::Name, "Where its format is defined", |row| Cell::Str(&row.layout.reference);
    };
    const BRIEF: &[&str] = &["folder", "entry", "secrecy", "excluded", "paths", "about"];
    const SPARE: &[&str] = &["secrecy", "entry"];

    fn timestamp(&self) -> Option<Timestamp> {
        None
    }
}

impl Table for Tool {
    const NAME: &str = "tools";
    const ABOUT: &str =
        "What `catalog tools` gives: the tools that a model can call, in every harness.";
    const COLUMNS: &[Column<Self>] = columns! {
        "event": Kind::Word(Event::WORDS), "The event of its calls", |tool| Cell::Str(tool.event.as_str());
        "names": Kind::List, "The names that it goes by", |tool| Cell::List(&tool.names);
        "command_keys": Kind::List, "The arguments that can hold its command", |tool| Cell::List(&tool.command);
        "path_keys": Kind::List, "The arguments that can name files", |tool| Cell::List(&tool.paths);
        "patch_keys": Kind::List, "The arguments that can hold a patch", |tool| Cell::List(&tool.patch);
    };
    const BRIEF: &[&str] = &["event", "names", "command_keys", "path_keys"];

    fn timestamp(&self) -> Option<Timestamp> {
        None
    }
}

impl Table for Rule {
    const NAME: &str = "rules";
    const ABOUT: &str = "What `catalog rules` gives: the built-in rules of `hunt`.";
    const COLUMNS: &[Column<Self>] = columns! {
        "rule_id": Kind::Name, "As `--exclude-rule` takes it", |rule| Cell::Str(&rule.id);
        "category": Kind::Word(Category::WORDS), "What it looks at", |rule| Cell::Str(rule.category.as_str());
        "level": Kind::Word(Level::WORDS), "The usual level of its findings", |rule| Cell::Str(rule.level.as_str());
        "title": Kind::Text, "What it finds", |rule| Cell::Str(&rule.title);
        "tags": Kind::List, "ATT&CK tactics and techniques", |rule| Cell::List(&rule.tags);
        "innocent": Kind::Text, "How a finding can come about with nothing amiss",
            |rule| Cell::str(rule.innocent.as_deref());
    };
    const BRIEF: &[&str] = &["category", "level", "rule_id", "title"];

    fn timestamp(&self) -> Option<Timestamp> {
        None
    }
}
