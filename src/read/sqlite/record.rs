//! A table's row, whether SQLite read it or it was carved.

use std::borrow::Cow;

use crate::model::Name;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Value<'a> {
    #[default]
    Null,
    Int(i64),
    Real(f64),
    /// Text or a blob. Neither need be UTF-8.
    Bytes(&'a [u8]),
}

impl<'a> Value<'a> {
    pub fn int(self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(number),
            Self::Real(number) => Some(number as i64),
            _ => None,
        }
    }

    pub fn bytes(self) -> Option<&'a [u8]> {
        match self {
            Self::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    pub fn str(self) -> Option<Cow<'a, str>> {
        let bytes = self.bytes()?;
        let repaired = |_| String::from_utf8_lossy(bytes);
        Some(simdutf8::basic::from_utf8(bytes).map_or_else(repaired, Cow::Borrowed))
    }

    /// The text, unless it is empty.
    pub fn name(self) -> Option<Name> {
        self.str().filter(|name| !name.is_empty()).map(Name::from)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    pub rowid: Option<i64>,
    pub(super) columns: &'a [String],
    pub(super) values: &'a [Value<'a>],
    /// The first column that did not survive whole. Text keeps its head; the rest reads as null.
    pub(super) cut: Option<usize>,
}

impl<'a> Record<'a> {
    /// Null also where this version of the table has no such column.
    pub fn get(&self, column: &str) -> Value<'a> {
        self.place(column).and_then(|place| self.values.get(place)).copied().unwrap_or_default()
    }

    /// As [`Record::get`], but null where only the head of the value is left.
    pub fn whole(&self, column: &str) -> Value<'a> {
        if self.is_cut(column) { Value::Null } else { self.get(column) }
    }

    pub fn is_cut(&self, column: &str) -> bool {
        self.cut.is_some_and(|cut| self.place(column).is_some_and(|place| place >= cut))
    }

    fn place(&self, column: &str) -> Option<usize> {
        self.columns.iter().position(|name| name == column)
    }
}
