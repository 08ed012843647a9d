//! Sends a table's encoded rows on: in batches, or sorted.

use std::io::{self, Write};
use std::mem;
use std::time::{Duration, Instant};

use super::Settings;
use super::buffer::BATCH;
use super::destination::{Destination, Finish};
use super::encoder::{Encoded, Encoder};
use super::sort::{Key, Sorter};
use crate::model::table::Table;

/// The longest that a row waits for its batch to fill before it is written.
const FLUSH_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, Default)]
pub struct Written {
    pub rows: u64,
    /// Rows that the format has no place for, since it requires a time.
    pub undated_left_out: u64,
}

pub struct Writer<T: Table> {
    pub encoder: Encoder<T>,
    sorter: Option<Sorter>,
    batch: Encoded,
    last_sent: Instant,
    destination: Destination,
    written: Written,
}

impl<T: Table> Writer<T> {
    /// `open` is called only once the settings are known to suit the table.
    pub fn new(
        settings: &Settings,
        open: impl FnOnce() -> anyhow::Result<Box<dyn Write>>,
    ) -> anyhow::Result<Self> {
        let (encoder, header) = Encoder::new(settings)?;
        let finish = match encoder.grid() {
            Some(grid) => Finish::Layout(grid),
            None if settings.screen.is_terminal => Finish::Escaping,
            None => Finish::Nothing,
        };
        let mut destination = Destination::new(open()?, finish);
        destination.write_all(header.as_bytes())?;
        Ok(Self {
            encoder,
            sorter: settings.sort.then(|| Sorter::new(settings.temp_dir.clone())),
            batch: Encoded::default(),
            last_sent: Instant::now(),
            destination,
            written: Written::default(),
        })
    }

    pub fn write(&mut self, row: &T) -> io::Result<()> {
        let drain = self.sorter.is_none().then_some(&mut self.destination as _);
        self.encoder.encode(row, &mut self.batch, drain)?;
        let is_first = self.written.rows == 0 && !self.batch.rows.is_empty();
        if self.batch.bytes.len() >= BATCH || is_first { self.send_batch() } else { Ok(()) }
    }

    /// Writes rows that a clone of its encoder has encoded.
    pub(super) fn append(&mut self, rows: &Encoded) -> io::Result<()> {
        self.send_batch()?;
        self.send(rows)
    }

    /// Sends on rows that have waited a while. To be called now and then.
    pub fn flush_if_due(&mut self) -> io::Result<()> {
        if self.batch.bytes.is_empty() || self.last_sent.elapsed() < FLUSH_INTERVAL {
            Ok(())
        } else {
            self.send_batch()
        }
    }

    pub fn finish(mut self) -> io::Result<Written> {
        self.send_batch()?;
        if let Some(sorter) = self.sorter {
            sorter.finish(&mut self.destination)?;
        }
        self.destination.close()?;
        Ok(self.written)
    }

    fn send_batch(&mut self) -> io::Result<()> {
        let mut batch = mem::take(&mut self.batch);
        let sent = self.send(&batch);
        batch.clear();
        self.batch = batch;
        sent
    }

    fn send(&mut self, encoded: &Encoded) -> io::Result<()> {
        self.written.rows += encoded.rows.len() as u64;
        self.written.undated_left_out += encoded.undated;
        self.encoder.baseline.iter().for_each(|it| it.count_left_out(encoded.in_baseline));
        if let Some(sorter) = &mut self.sorter {
            let mut start = 0;
            return encoded.rows.iter().try_for_each(|&(at, end)| {
                sorter.bytes.extend_from_slice(&encoded.bytes[mem::replace(&mut start, end)..end]);
                sorter.end_row(Key::new(at, 0))
            });
        }
        if encoded.bytes.is_empty() {
            return Ok(());
        }
        self.last_sent = Instant::now();
        self.destination.write_all(&encoded.bytes)?;
        self.destination.flush()
    }
}
