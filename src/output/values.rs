//! A row's cells as they are to be written: masked, then clipped.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::analyze::secrets::Masker;
use crate::model::human;
use crate::model::table::{Cell, Column, Kind};
use crate::model::{Flag, Flags, Text, TextSlice, Timestamp};

#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Integer(i64),
    Time(Timestamp),
    Str(&'a str),
    Text(TextSlice<'a>),
    List(&'a [String]),
    Flags(Flags),
}

pub type Values<'a> = SmallVec<[Value<'a>; 64]>;

#[derive(Clone)]
pub struct Selection<T: 'static> {
    pub columns: Vec<&'static Column<T>>,
    max_text: usize,
    masker: Arc<Masker>,
    /// One for each column, or none if secrets are left as they are.
    masks: Vec<Mask>,
}

/// A column's latest cell. Neighbouring rows share prompts and names, which are then searched once.
#[derive(Clone, Default)]
struct Mask {
    latest_text: Option<Text>,
    latest_name: String,
    /// The cell with its secrets masked, if it had any.
    text: Option<Text>,
    name: Option<String>,
    list: Option<Vec<String>>,
}

impl<T> Selection<T> {
    pub fn new(columns: Vec<&'static Column<T>>, max_text: Option<usize>) -> Self {
        let max_text = max_text.unwrap_or(usize::MAX);
        Self { columns, max_text, masker: Arc::default(), masks: Vec::new() }
    }

    pub fn mask_with(&mut self, masker: &Arc<Masker>) {
        self.masker = masker.clone();
        self.masks = self.columns.iter().map(|_| Mask::default()).collect();
    }

    /// The values that [`Selection::fill`] gives, one by one. `None` if something is masked or clipped,
    /// since the flags are then known only after the last cell.
    #[inline]
    pub fn unchanged<'a>(&'a self, row: &'a T) -> Option<impl Iterator<Item = Value<'a>>> {
        let values = self.columns.iter().map(
            #[inline(always)]
            |column| value((column.cell)(row), column.kind, usize::MAX, &mut false),
        );
        (self.masks.is_empty() && self.max_text == usize::MAX).then_some(values)
    }

    pub fn fill<'a>(&'a mut self, row: &'a T, values: &mut Values<'a>) {
        for (mask, column) in self.masks.iter_mut().zip(&self.columns) {
            if Masker::applies_to(column) {
                mask.update((column.cell)(row), &self.masker);
            }
        }
        let (mut clipped, mut redacted) = (false, false);
        values.extend(self.columns.iter().enumerate().map(|(index, column)| {
            let mut cell = (column.cell)(row);
            if let Some(masked) = self.masks.get(index).and_then(|mask| mask.over(&cell)) {
                (cell, redacted) = (masked, true);
            }
            value(cell, column.kind, self.max_text, &mut clipped)
        }));
        for (applies, flag) in [(clipped, Flag::Clipped), (redacted, Flag::Redacted)] {
            if applies {
                add_flag(values, flag);
            }
        }
    }
}

pub fn add_flag(values: &mut [Value], flag: Flag) {
    for value in values {
        if let Value::Flags(flags) = value {
            flags.insert(flag);
        }
    }
}

#[inline(always)]
fn value<'a>(cell: Cell<'a>, kind: Kind, max_text: usize, clipped: &mut bool) -> Value<'a> {
    let mut head = |text: &'a Text, chars: usize| {
        let kept = text.as_slice().take(chars.min(max_text));
        *clipped |= max_text < chars && kept.size() < text.size();
        Value::Text(kept)
    };
    match cell {
        Cell::Null => Value::Null,
        Cell::Bool(value) => Value::Bool(value),
        Cell::Integer(value) => Value::Integer(value),
        Cell::Time(at) => Value::Time(at),
        Cell::Text(text) if !matches!(kind, Kind::Text) => Value::Text(text.as_slice()),
        Cell::Text(text) => head(text, usize::MAX),
        Cell::Head(text, chars) => head(text, chars),
        Cell::Str(text) if text.len() > max_text && matches!(kind, Kind::Text) => {
            let start = human::head(text, max_text);
            *clipped |= start.len() < text.len();
            Value::Str(start)
        }
        Cell::Str(text) => Value::Str(text),
        Cell::List(items) => Value::List(items),
        Cell::Flags(flags) => Value::Flags(flags),
    }
}

impl Mask {
    fn update(&mut self, cell: Cell, masker: &Masker) {
        match cell {
            Cell::Text(text) | Cell::Head(text, _) if self.latest_text.as_ref() != Some(text) => {
                (self.latest_text, self.text) = (Some(text.clone()), masker.mask_text(text));
            }
            Cell::Str(name) if self.latest_name != name => {
                name.clone_into(&mut self.latest_name);
                self.name = masker.mask(name);
            }
            Cell::List(items) => {
                let masked = |item: &String| masker.masked(item).into_owned();
                let has_secret = items.iter().any(|item| masker.mask(item).is_some());
                self.list = has_secret.then(|| items.iter().map(masked).collect());
            }
            _ => {}
        }
    }

    fn over(&self, cell: &Cell) -> Option<Cell<'_>> {
        match *cell {
            Cell::Text(_) => self.text.as_ref().map(Cell::Text),
            Cell::Head(_, chars) => self.text.as_ref().map(|text| Cell::Head(text, chars)),
            Cell::Str(_) => self.name.as_deref().map(Cell::Str),
            Cell::List(_) => self.list.as_deref().map(Cell::List),
            _ => None,
        }
    }
}
