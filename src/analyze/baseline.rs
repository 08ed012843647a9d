//! The rows of earlier output, so that a run can leave them out.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, anyhow};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use crate::model::Damage;
use crate::model::table::{Cell, Table};
use crate::read::json::Json;
use crate::read::lines::{Chunk, Chunks, Piece};
use crate::read::ordered;

/// A hash of a row's host and id, as long as the id.
type Key = [u32; 3];

#[derive(Default)]
pub struct Baseline {
    /// Sorted. A hash table would take three times the memory while it grows.
    rows: Vec<Key>,
    left_out: AtomicU64,
}

impl Baseline {
    /// Fails at the first line that is no whole row, since the rows that it held would seem new.
    pub fn load(paths: &[PathBuf], threads: usize) -> anyhow::Result<Self> {
        let mut baseline = Self::default();
        for path in paths {
            let added = baseline.add(path, threads);
            added.with_context(|| format!("cannot use --baseline {}", path.display()))?;
        }
        baseline.rows.sort_unstable();
        Ok(baseline)
    }

    /// Whether the baseline lacks `row`. If not, the row is counted as left out.
    pub fn admits<T: Table>(&self, row: &T) -> bool {
        let is_known = self.has(row);
        self.count_left_out(is_known.into());
        !is_known
    }

    pub fn has<T: Table>(&self, row: &T) -> bool {
        let cell = |name| match (T::column(name)?.cell)(row) {
            Cell::Str(text) => Some(text),
            _ => None,
        };
        !self.rows.is_empty()
            && cell("event_id")
                .is_some_and(|id| self.rows.binary_search(&key(cell("host"), id)).is_ok())
    }

    pub fn count_left_out(&self, rows: u64) {
        self.left_out.fetch_add(rows, Ordering::Relaxed);
    }

    pub fn left_out(&self) -> u64 {
        self.left_out.load(Ordering::Relaxed)
    }

    fn add(&mut self, path: &Path, threads: usize) -> anyhow::Result<()> {
        let file: Box<dyn Read + Send> = Box::new(File::open(path)?);
        let chunks = Chunks::new(Ok(file), u64::MAX).map(|chunk| {
            let size = chunk.size();
            (chunk, size)
        });
        ordered::map(chunks, threads, keys_in, |keys| keys.map(|keys| self.rows.extend(keys)))
    }
}

fn key(host: Option<&str>, event_id: &str) -> Key {
    let hash =
        xxh3_128_with_seed(event_id.as_bytes(), xxh3_64(host.unwrap_or_default().as_bytes()));
    [0, 32, 64].map(|shift| (hash >> shift) as u32)
}

fn keys_in(chunk: Chunk) -> anyhow::Result<Vec<Key>> {
    let mut keys = Vec::new();
    chunk.pieces(
        |json| json.is_object(),
        |place, piece| {
            let line = place.line;
            keys.push(match piece {
                Piece::Record(row) => key_of(row).map_err(|field| {
                    anyhow!(
                        "line {line} has no {field}; a baseline needs host and event_id in each row"
                    )
                }),
                Piece::Damage(Damage::Unreadable, cause) => Err(anyhow!(cause)),
                Piece::Damage(..) => {
                    Err(anyhow!("line {line} is cut short or damaged, or is not JSONL"))
                }
            });
        },
    );
    keys.into_iter().collect()
}

/// The error is the name of the missing field. A null host is not a missing one.
fn key_of(row: Json) -> Result<Key, &'static str> {
    let (host, event_id) = (row.get("host"), row.get("event_id").str().ok_or("event_id")?);
    match host.str() {
        None if host.raw() != "null" => Err("host"),
        host => Ok(key(host.as_deref(), &event_id)),
    }
}
