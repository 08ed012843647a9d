//! One row with a line for each field, for a row that is too wide for a table and must not be cut.

use std::fmt::Write;

use super::Settings;
use super::grid::cell_text;
use super::terminal::DIM;
use super::values::{Selection, Value, Values};
use crate::analyze::secrets::Masker;
use crate::model::table::Table;

/// Fields that are null or empty are left out.
pub fn draw<T: Table>(
    row: &T,
    settings: &Settings,
    masker: Option<&std::sync::Arc<Masker>>,
) -> String {
    let mut selection = Selection::new(T::COLUMNS.iter().collect(), None);
    masker.into_iter().for_each(|masker| selection.mask_with(masker));
    let (mut values, mut page) = (Values::new(), String::new());
    selection.fill(row, &mut values);
    let width = T::COLUMNS.iter().map(|column| column.name.len()).max().unwrap_or(0);
    for (column, value) in T::COLUMNS.iter().zip(&values) {
        let text = match *value {
            Value::Time(at) => format!("{} {}", settings.zone.time(at), settings.zone.name()),
            Value::Integer(number) => number.to_string(),
            _ => cell_text(value, usize::MAX - 1),
        };
        if !text.is_empty() {
            let name = column.name.trim_end_matches("_utc");
            settings.screen.paint(DIM, &format!("{name:>width$}"), &mut page);
            let _ = writeln!(page, "  {text}");
        }
    }
    page
}
