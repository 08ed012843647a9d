//! The one trait behind every table: formats, `--fields` and `schema` all follow from it.

use super::{EventId, Flags, Name, Text, Timestamp};

pub trait Table: Sized + 'static {
    const NAME: &'static str;
    const ABOUT: &'static str;
    const COLUMNS: &'static [Column<Self>];
    /// The columns that `text` output shows unless `--fields` says otherwise.
    const BRIEF: &'static [&'static str];
    /// The brief columns that a narrow terminal does without, the least missed first.
    const SPARE: &'static [&'static str] = &[];
    /// Columns that sum up others for the eye. Only `BRIEF` can name them.
    const DIGESTS: &'static [Column<Self>] = &[];

    /// The names that `--match` searches, besides free text and lists.
    const SEARCHED: &'static [&'static str] = &[];

    /// What `--sort time`, `--since` and `--until` go by.
    fn timestamp(&self) -> Option<Timestamp>;

    /// What happened at [`Table::timestamp`], for Timesketch.
    fn time_meaning(&self) -> &'static str {
        "Event Recorded"
    }

    /// Whether it stays in force after its time, as a setting does.
    fn is_standing(&self) -> bool {
        false
    }

    fn column(name: &str) -> Option<&'static Column<Self>> {
        Self::COLUMNS.iter().find(|column| column.name == name)
    }
}

pub struct Column<T> {
    pub name: &'static str,
    pub kind: Kind,
    pub about: &'static str,
    pub cell: for<'a> fn(&'a T) -> Cell<'a>,
}

/// What a column holds when it is not null.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bool,
    Integer,
    Time,
    /// One of a closed set of words.
    Word(&'static [&'static str]),
    /// An id, name or path. Never clipped.
    Name,
    /// Free text, which `--max-text` clips.
    Text,
    List,
    /// Null where its items were not looked for.
    ListOrNull,
    Flags,
}

#[derive(Clone, Debug)]
pub enum Cell<'a> {
    Null,
    Bool(bool),
    Integer(i64),
    Time(Timestamp),
    Str(&'a str),
    Text(&'a Text),
    /// At most so many characters of a text. Secrets are masked before it is cut.
    Head(&'a Text, usize),
    List(&'a [String]),
    Flags(Flags),
}

impl<'a> Cell<'a> {
    pub fn str(value: Option<&'a str>) -> Self {
        value.map_or(Self::Null, Self::Str)
    }

    pub fn name(value: &'a Option<Name>) -> Self {
        Self::str(value.as_deref())
    }

    pub fn event_id(value: &'a Option<EventId>) -> Self {
        Self::str(value.as_ref().map(EventId::as_str))
    }

    pub fn text(value: Option<&'a Text>) -> Self {
        value.map_or(Self::Null, Self::Text)
    }

    pub fn time(value: Option<Timestamp>) -> Self {
        value.map_or(Self::Null, Self::Time)
    }

    pub fn bool(value: Option<bool>) -> Self {
        value.map_or(Self::Null, Self::Bool)
    }

    pub fn integer(value: Option<impl TryInto<i64>>) -> Self {
        value.and_then(|value| value.try_into().ok()).map_or(Self::Null, Self::Integer)
    }
}

/// A list of [`Column`]s, each written `"name": kind, "about", |row| cell;`.
macro_rules! columns {
    ($($name:literal: $kind:expr, $about:expr, $cell:expr;)+) => {
        &[$($crate::model::table::Column { name: $name, kind: $kind, about: $about, cell: $cell }),+]
    };
}

pub(crate) use columns;
