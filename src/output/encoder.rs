//! Turns the rows of any table into the bytes of any format.

use std::io;
use std::sync::Arc;

use anyhow::{Context, ensure};

use super::buffer::OutputBuffer;
use super::grid::{self, Grid, Heading};
use super::jsonl::Jsonl;
use super::terminal::Screen;
use super::timesketch::{self, Timesketch};
use super::values::{Selection, Values};
use super::{Encoding, Settings, csv};
use crate::analyze::baseline::Baseline;
use crate::analyze::secrets::Masker;
use crate::model::Timestamp;
use crate::model::human::DisplayZone;
use crate::model::table::{Column, Kind, Table};

#[derive(Clone)]
pub struct Encoder<T: Table> {
    /// Its rows are left out.
    pub baseline: Option<Arc<Baseline>>,
    selection: Selection<T>,
    timesketch: Option<Timesketch<T>>,
    syntax: Syntax,
}

#[derive(Clone)]
enum Syntax {
    Jsonl(Jsonl),
    Csv,
    Excel,
    Text(Vec<Heading>, Screen, DisplayZone),
}

/// Rows in the format of the output.
#[derive(Default)]
pub struct Encoded {
    pub bytes: Vec<u8>,
    /// The time of each row, and where in `bytes` it ends.
    pub rows: Vec<(Option<Timestamp>, usize)>,
    /// How many rows were left out because the baseline has them.
    pub in_baseline: u64,
    /// How many were left out because the format requires a time.
    pub undated: u64,
}

impl Encoded {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.rows.clear();
        (self.in_baseline, self.undated) = (0, 0);
    }
}

impl<T: Table> Encoder<T> {
    /// Also gives what goes before the first row. Fails if the settings do not suit the table.
    pub(super) fn new(settings: &Settings) -> anyhow::Result<(Self, String)> {
        let &Settings { encoding, max_text, screen, .. } = settings;
        let select = |columns| Selection::new(columns, max_text);
        let selection = select(chosen_columns(settings)?);
        let mut names: Vec<&str> = selection.columns.iter().map(|column| column.name).collect();
        let mut timesketch = None;
        if matches!(encoding, Encoding::TimesketchJsonl | Encoding::TimesketchCsv) {
            let is_dated = T::COLUMNS.iter().any(|column| column.kind == Kind::Time);
            ensure!(is_dated, "{} has no times, which Timesketch requires", T::NAME);
            names.splice(..0, timesketch::FIELDS);
            timesketch = Some(Timesketch::new(select(brief_columns())));
        }
        let (syntax, header) = match encoding {
            Encoding::Jsonl | Encoding::TimesketchJsonl => {
                (Syntax::Jsonl(Jsonl::new(&names)), String::new())
            }
            Encoding::Csv | Encoding::TimesketchCsv => (Syntax::Csv, csv::header(&names)),
            Encoding::Excel => (Syntax::Excel, format!("\u{feff}{}", csv::header(&names))),
            Encoding::Text => {
                let headings = headings(&selection, settings);
                (Syntax::Text(headings, screen, settings.zone.clone()), String::new())
            }
        };
        Ok((Self { baseline: None, selection, timesketch, syntax }, header))
    }

    /// For text, what lays the encoded lines out in columns.
    pub(super) fn grid(&self) -> Option<Grid> {
        let Syntax::Text(headings, screen, _) = &self.syntax else { return None };
        Some(Grid::new(headings.clone(), *screen))
    }

    /// Masks the secrets in all further rows.
    pub fn mask_with(&mut self, masker: &Arc<Masker>) {
        self.selection.mask_with(masker);
        self.timesketch.iter_mut().for_each(|timesketch| timesketch.brief.mask_with(masker));
    }

    /// Adds `row` to `out`, or counts it as left out. Parts of a huge row go to `drain`, if there is
    /// one, together with all the bytes before them.
    pub fn encode(
        &mut self,
        row: &T,
        out: &mut Encoded,
        drain: Option<&mut dyn io::Write>,
    ) -> io::Result<()> {
        if self.baseline.as_ref().is_some_and(|baseline| baseline.has(row)) {
            out.in_baseline += 1;
            return Ok(());
        }
        if self.timesketch.is_some() && row.timestamp().is_none() {
            out.undated += 1;
            return Ok(());
        }
        self.write(
            row,
            &mut OutputBuffer { bytes: &mut out.bytes, drain: drain.map(|it| it as _) },
        )?;
        out.rows.push((row.timestamp(), out.bytes.len()));
        Ok(())
    }

    fn write(&mut self, row: &T, buffer: &mut OutputBuffer) -> io::Result<()> {
        if let (Syntax::Jsonl(jsonl), None) = (&self.syntax, &self.timesketch)
            && let Some(values) = self.selection.unchanged(row)
        {
            return jsonl.encode(values, buffer);
        }
        let mut values = Values::new();
        if let (Some(timesketch), Some(at)) = (&mut self.timesketch, row.timestamp()) {
            timesketch.fill(row, at, &mut values);
        }
        self.selection.fill(row, &mut values);
        match &self.syntax {
            Syntax::Jsonl(jsonl) => jsonl.encode(values.iter().copied(), buffer),
            Syntax::Csv => csv::encode(&values, buffer),
            Syntax::Excel => csv::encode_for_excel(&mut values, buffer),
            Syntax::Text(headings, screen, zone) => {
                grid::encode(headings, *screen, zone, &values, buffer);
                Ok(())
            }
        }
    }
}

pub(super) fn chosen_columns<T: Table>(
    settings: &Settings,
) -> anyhow::Result<Vec<&'static Column<T>>> {
    if settings.fields.is_empty() {
        return Ok(match settings.encoding {
            Encoding::Text if settings.has_several_hosts => with_host(brief_columns()),
            Encoding::Text => brief_columns(),
            _ => T::COLUMNS.iter().collect(),
        });
    }
    let find = |(index, field): (usize, &String)| {
        ensure!(!settings.fields[..index].contains(field), "--fields names {field} twice");
        T::column(field).with_context(|| {
            let names: Vec<_> = T::COLUMNS.iter().map(|column| column.name).collect();
            format!("{} has no field '{field}'; it has {}", T::NAME, names.join(", "))
        })
    };
    settings.fields.iter().enumerate().map(find).collect()
}

fn brief_columns<T: Table>() -> Vec<&'static Column<T>> {
    let find = |name| T::DIGESTS.iter().chain(T::COLUMNS).find(|column| column.name == name);
    T::BRIEF.iter().filter_map(|&name| find(name)).collect()
}

/// The host goes before the user, or else after the first column.
fn with_host<T: Table>(mut columns: Vec<&'static Column<T>>) -> Vec<&'static Column<T>> {
    let place = |name| columns.iter().position(|column| column.name == name);
    if let (None, Some(host)) = (place("host"), T::column("host")) {
        columns.insert(place("user").unwrap_or(1), host);
    }
    columns
}

fn headings<T: Table>(selection: &Selection<T>, settings: &Settings) -> Vec<Heading> {
    let chosen = !settings.fields.is_empty();
    let heading = |column: &&Column<T>| {
        let tells_hosts_apart = column.name == "host" && settings.has_several_hosts;
        let may_go = !chosen && !tells_hosts_apart;
        Heading {
            name: column.name,
            label: grid::label(column.name, column.kind, chosen, &settings.zone),
            kind: column.kind,
            spare: T::SPARE.iter().position(|&spare| spare == column.name && may_go),
            is_never_cut: tells_hosts_apart,
            chosen,
        }
    };
    selection.columns.iter().map(heading).collect()
}
