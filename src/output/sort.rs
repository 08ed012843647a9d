//! A stable sort of encoded rows by time, in bounded memory.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::PathBuf;

use super::buffer::BATCH;
use crate::model::Timestamp;

/// Rows are sorted this many bytes at a time, and merged through buffers that add up to as much.
const MEMORY: usize = 8 << 20;

/// A time, and a number that breaks ties. Rows with equal keys stay in the order of their arrival.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(u128);

impl Key {
    /// Undated rows sort last.
    pub fn new(at: Option<Timestamp>, serial: u64) -> Self {
        let millis = at.map_or(u64::MAX, |at| at.millis().unsigned_abs());
        Self(u128::from(millis) << 64 | u128::from(serial))
    }
}

pub struct Sorter {
    /// The rows of the present run, one after another.
    pub bytes: Vec<u8>,
    rows: Vec<(Key, Range<usize>)>,
    memory: usize,
    folder: PathBuf,
    /// Sorted runs of rows, each row after its key and length. The file has no name, so it
    /// disappears when the process ends.
    scratch: Option<File>,
    runs: Vec<Range<u64>>,
}

impl Sorter {
    pub fn new(folder: PathBuf) -> Self {
        let (bytes, rows, runs) = Default::default();
        Self { bytes, rows, memory: MEMORY, folder, scratch: None, runs }
    }

    /// Takes what was added to `bytes` since the last call as one row.
    pub fn end_row(&mut self, key: Key) -> io::Result<()> {
        let start = self.rows.last().map_or(0, |(_, place)| place.end);
        self.rows.push((key, start..self.bytes.len()));
        if self.bytes.len() + size_of_val(self.rows.as_slice()) < self.memory {
            return Ok(());
        }
        self.spill()
    }

    pub fn finish(mut self, out: &mut dyn Write) -> io::Result<()> {
        if self.scratch.is_some() {
            self.spill()?;
        }
        let Some(scratch) = self.scratch else {
            self.rows.sort_by_key(|&(key, _)| key);
            return self
                .rows
                .into_iter()
                .try_for_each(|(_, place)| out.write_all(&self.bytes[place]));
        };
        drop((self.bytes, self.rows));
        let capacity = (self.memory / self.runs.len()).clamp(1 << 10, BATCH);
        let open = |place| BufReader::with_capacity(capacity, Run { file: &scratch, place });
        merge(self.runs.into_iter().map(open).collect(), out)
    }

    fn spill(&mut self) -> io::Result<()> {
        self.write_run().map_err(|error| {
            io::Error::other(format!("cannot sort in {}: {error}", self.folder.display()))
        })
    }

    fn write_run(&mut self) -> io::Result<()> {
        let file = match &mut self.scratch {
            Some(file) => file,
            none => none.insert(tempfile::tempfile_in(&self.folder)?),
        };
        self.rows.sort_by_key(|&(key, _)| key);
        let mut out = BufWriter::with_capacity(BATCH, file);
        let start = out.stream_position()?;
        for (key, place) in self.rows.drain(..) {
            out.write_all(&key.0.to_le_bytes())?;
            out.write_all(&(place.len() as u64).to_le_bytes())?;
            out.write_all(&self.bytes[place])?;
        }
        out.flush()?;
        self.runs.push(start..out.stream_position()?);
        self.bytes.clear();
        self.bytes.shrink_to(2 * self.memory);
        Ok(())
    }
}

/// The unread part of one run.
struct Run<'a> {
    file: &'a File,
    place: Range<u64>,
}

impl Read for Run<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.seek(SeekFrom::Start(self.place.start))?;
        let read = self.file.take(self.place.end - self.place.start).read(buffer)?;
        self.place.start += read as u64;
        Ok(read)
    }
}

fn merge(mut runs: Vec<BufReader<Run>>, out: &mut dyn Write) -> io::Result<()> {
    fn word<const N: usize>(run: &mut impl Read) -> io::Result<[u8; N]> {
        let mut word = [0; N];
        run.read_exact(&mut word).map(|()| word)
    }
    fn next_key(run: &mut impl BufRead) -> io::Result<Option<Key>> {
        if run.fill_buf()?.is_empty() {
            Ok(None)
        } else {
            word(run).map(|word| Some(Key(u128::from_le_bytes(word))))
        }
    }
    let mut heads = BinaryHeap::new();
    for (index, run) in runs.iter_mut().enumerate() {
        heads.extend(next_key(run)?.map(|key| Reverse((key, index))));
    }
    while let Some(Reverse((_, index))) = heads.pop() {
        let run = &mut runs[index];
        let mut left = u64::from_le_bytes(word(run)?) as usize;
        while left > 0 {
            let held = run.fill_buf()?;
            let piece = held.len().min(left);
            if piece == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            out.write_all(&held[..piece])?;
            run.consume(piece);
            left -= piece;
        }
        heads.extend(next_key(run)?.map(|key| Reverse((key, index))));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spilled_rows_come_back_by_time_with_ties_in_order_and_undated_last() {
        let folder = tempfile::tempdir().unwrap();
        let mut sorter = Sorter { memory: 4000, ..Sorter::new(folder.path().to_owned()) };
        let mut random = fastrand::Rng::with_seed(3);
        let mut rows = Vec::new();
        for serial in 0..2000 {
            let at = Timestamp::from_millis(random.i64(0..40));
            let line = format!("{serial}{}\n", "x".repeat(if serial == 900 { 9000 } else { 0 }));
            sorter.bytes.extend(line.bytes());
            sorter.end_row(Key::new(at, 0)).unwrap();
            rows.push((at.is_none(), at, serial, line));
        }
        assert!(sorter.runs.len() > 10);
        let mut sorted = Vec::new();
        sorter.finish(&mut sorted).unwrap();
        rows.sort();
        assert!(sorted == rows.into_iter().flat_map(|row| row.3.into_bytes()).collect::<Vec<_>>());
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}
