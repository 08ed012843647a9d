//! Rows of any table in, bytes of any format out.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};

use super::buffer::{BATCH, OutputBuffer};
use super::destination::{Destination, Finish};
use super::grid::{self, Grid, Heading};
use super::jsonl::Jsonl;
use super::sort::{Key, Sorter};
use super::terminal::Screen;
use super::timesketch::{self, Timesketch};
use super::values::{Selection, Values};
use super::{Encoding, Settings, csv};
use crate::analyze::baseline::Baseline;
use crate::analyze::secrets::Masker;
use crate::model::human::DisplayZone;
use crate::model::table::{Column, Kind, Table};

/// The longest that a row waits for its batch to fill before it is written.
const FLUSH_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, Default)]
pub struct Written {
    pub rows: u64,
    /// Rows that the format has no place for, since it requires a time.
    pub undated_left_out: u64,
}

pub struct Writer<T: Table> {
    /// Its rows are left out.
    pub baseline: Option<Arc<Baseline>>,
    selection: Selection<T>,
    timesketch: Option<Timesketch<T>>,
    encoder: Encoder,
    sorter: Option<Sorter>,
    batch: Vec<u8>,
    last_sent: Instant,
    destination: Destination,
    written: Written,
}

enum Encoder {
    Jsonl(Jsonl),
    Csv,
    Excel,
    Text(Vec<Heading>, Screen, DisplayZone),
}

impl<T: Table> Writer<T> {
    /// `open` is called only once the settings are known to suit the table.
    pub fn new(
        settings: &Settings,
        open: impl FnOnce() -> anyhow::Result<Box<dyn Write>>,
    ) -> anyhow::Result<Self> {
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
        let (encoder, header) = match encoding {
            Encoding::Jsonl | Encoding::TimesketchJsonl => {
                (Encoder::Jsonl(Jsonl::new(&names)), None)
            }
            Encoding::Csv | Encoding::TimesketchCsv => (Encoder::Csv, Some(csv::header(&names))),
            Encoding::Excel => (Encoder::Excel, Some(format!("\u{feff}{}", csv::header(&names)))),
            Encoding::Text => {
                (Encoder::Text(headings(&selection, settings), screen, settings.zone.clone()), None)
            }
        };
        let finish = match &encoder {
            Encoder::Text(headings, ..) => Finish::Layout(Grid::new(headings.clone(), screen)),
            _ if screen.is_terminal => Finish::Escaping,
            _ => Finish::Nothing,
        };
        let mut destination = Destination::new(open()?, finish);
        destination.write_all(header.unwrap_or_default().as_bytes())?;
        Ok(Self {
            baseline: None,
            selection,
            timesketch,
            encoder,
            sorter: settings.sort.then(|| Sorter::new(settings.temp_dir.clone())),
            batch: Vec::new(),
            last_sent: Instant::now(),
            destination,
            written: Written::default(),
        })
    }

    /// Masks the secrets in all further rows.
    pub fn mask_with(&mut self, masker: &Arc<Masker>) {
        self.selection.mask_with(masker);
        self.timesketch.iter_mut().for_each(|timesketch| timesketch.brief.mask_with(masker));
    }

    pub fn write(&mut self, row: &T) -> io::Result<()> {
        if self.baseline.as_ref().is_some_and(|baseline| !baseline.admits(row)) {
            return Ok(());
        }
        let mut values = Values::new();
        if let Some(timesketch) = &mut self.timesketch {
            let Some(at) = row.timestamp() else {
                self.written.undated_left_out += 1;
                return Ok(());
            };
            timesketch.fill(row, at, &mut values);
        }
        self.selection.fill(row, &mut values);
        let buffer = &mut match &mut self.sorter {
            Some(sorter) => OutputBuffer { bytes: &mut sorter.bytes, drain: None },
            None => OutputBuffer { bytes: &mut self.batch, drain: Some(&mut self.destination) },
        };
        match &self.encoder {
            Encoder::Jsonl(jsonl) => jsonl.encode(&values, buffer)?,
            Encoder::Csv => csv::encode(&values, buffer)?,
            Encoder::Excel => csv::encode_for_excel(&mut values, buffer)?,
            Encoder::Text(headings, screen, zone) => {
                grid::encode(headings, *screen, zone, &values, buffer);
            }
        }
        drop(values);
        self.written.rows += 1;
        match &mut self.sorter {
            Some(sorter) => sorter.end_row(Key::new(row.timestamp(), 0)),
            None if self.batch.len() >= BATCH || self.written.rows == 1 => self.send(),
            None => Ok(()),
        }
    }

    /// Sends on rows that have waited a while. To be called now and then.
    pub fn flush_if_due(&mut self) -> io::Result<()> {
        if self.batch.is_empty() || self.last_sent.elapsed() < FLUSH_INTERVAL {
            Ok(())
        } else {
            self.send()
        }
    }

    pub fn finish(mut self) -> io::Result<Written> {
        self.send()?;
        if let Some(sorter) = self.sorter {
            sorter.finish(&mut self.destination)?;
        }
        self.destination.close()?;
        Ok(self.written)
    }

    fn send(&mut self) -> io::Result<()> {
        let sent = self.destination.write_all(&self.batch);
        self.batch.clear();
        self.last_sent = Instant::now();
        sent.and_then(|()| self.destination.flush())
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
