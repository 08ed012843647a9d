//! The fields that Timesketch requires, put before a table's own.

use super::grid::cell_text;
use super::values::{Selection, Value, Values};
use crate::model::Timestamp;
use crate::model::table::{Kind, Table};

pub const FIELDS: [&str; 5] = ["message", "datetime", "timestamp", "timestamp_desc", "data_type"];

/// The whole text has a field of its own.
const MESSAGE_CELL_CHARS: usize = 400;

#[derive(Clone)]
pub struct Timesketch<T: 'static> {
    pub brief: Selection<T>,
    data_type: String,
    message: String,
}

impl<T: Table> Timesketch<T> {
    /// The message is made of the `brief` columns that even a narrow terminal shows.
    pub fn new(brief: Selection<T>) -> Self {
        Self { brief, data_type: format!("open_interpreter:{}", T::NAME), message: String::new() }
    }

    pub fn fill<'a>(&'a mut self, row: &T, at: Timestamp, values: &mut Values<'a>) {
        let mut cells = Values::new();
        let columns = self.brief.columns.clone();
        self.brief.fill(row, &mut cells);
        let told = columns.iter().zip(&cells).filter(|(column, _)| {
            column.kind != Kind::Time
                && column.name != "session_id"
                && !T::SPARE.contains(&column.name)
        });
        let parts = told.map(|(_, value)| cell_text(value, MESSAGE_CELL_CHARS));
        self.message = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" | ");
        values.extend([
            Value::Str(&self.message),
            Value::Time(at),
            Value::Integer(at.millis() * 1000),
            Value::Str(row.time_meaning()),
            Value::Str(&self.data_type),
        ]);
    }
}
