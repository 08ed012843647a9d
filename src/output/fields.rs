//! One row with a line for each field, for a row that is too wide for a table and must not be cut.

use std::fmt::Write;
use std::sync::Arc;

use super::Settings;
use super::encoder::chosen_columns;
use super::grid::cell_text;
use super::terminal::DIM;
use super::values::{Selection, Value, Values};
use crate::analyze::secrets::Masker;
use crate::model::table::Table;

/// Fields that are null or empty are left out.
pub fn draw<T: Table>(
    row: &T,
    settings: &Settings,
    masker: Option<&Arc<Masker>>,
) -> anyhow::Result<String> {
    let all = || T::COLUMNS.iter().collect();
    let columns = if settings.fields.is_empty() { all() } else { chosen_columns(settings)? };
    let mut selection = Selection::new(columns.clone(), None);
    masker.into_iter().for_each(|masker| selection.mask_with(masker));
    let (mut values, mut page) = (Values::new(), String::new());
    selection.fill(row, &mut values);
    let width = columns.iter().map(|column| column.name.len()).max().unwrap_or(0);
    for (column, value) in columns.iter().zip(&values) {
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
    Ok(page)
}
