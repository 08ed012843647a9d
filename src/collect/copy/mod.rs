//! One pass over a file that may be changing: its bytes, its hash, and what became of it.

use std::io::{self, Read, Write};

use sha2::{Digest, Sha256};

use super::Stop;
use super::plan::{Unit, Wanted};
use crate::source::manifest::{Line, Status};
use crate::source::{Source, hex};

const CHUNK: u64 = 256 << 10;
/// The length of a WAL's header, whose salts change when SQLite restarts the WAL.
const WAL_HEADER: u64 = 32;

pub struct Outcome {
    status: Status,
    reason: Option<String>,
    /// The size and hash of what was read.
    read: Option<(u64, String)>,
}

/// A copy in progress. Its first chunk is read before its member is created, so an unreadable file
/// gets no member.
pub struct Copy<'a> {
    source: &'a Source,
    input: Box<dyn Read + Send>,
    chunk: Vec<u8>,
    /// Why reading failed after the bytes in `chunk`.
    failure: Option<io::Error>,
}

impl<'a> Copy<'a> {
    pub fn start(source: &'a Source) -> Result<Self, Outcome> {
        // A file that is still growing is copied up to its current size.
        let limit = source.present_meta().transpose()?.map_or(u64::MAX, |now| now.size);
        let input = Box::new(source.stream()?.take(limit));
        let chunk = Vec::with_capacity(source.meta.size.saturating_add(1).min(CHUNK) as usize);
        let mut copy = Self { source, input, chunk, failure: None };
        copy.fill();
        match copy.failure.take_if(|_| copy.chunk.is_empty()) {
            Some(failure) => Err(failure.into()),
            None => Ok(copy),
        }
    }

    /// `between` is called with the size of each chunk written, and can stop the copy. `Err` means
    /// that writing to `out` failed.
    pub fn copy_to(
        mut self,
        out: &mut dyn Write,
        mut between: impl FnMut(u64) -> Option<Stop>,
    ) -> io::Result<Outcome> {
        let (mut hasher, mut size) = (Sha256::new(), 0);
        let cut = loop {
            hasher.update(&self.chunk);
            out.write_all(&self.chunk)?;
            size += self.chunk.len() as u64;
            let stop = between(self.chunk.len() as u64);
            if self.failure.is_none() {
                self.fill();
            } else {
                self.chunk.clear();
            }
            match stop {
                _ if self.chunk.is_empty() => {
                    break self.failure.as_ref().map(io::Error::to_string);
                }
                Some(stop) => break Some(stopped_by(stop)),
                None => {}
            }
        };
        let (status, reason) = match (cut, self.change(size)) {
            (Some(cause), _) => (
                Status::Partial,
                Some(format!("{size} of {} bytes; {cause}", self.source.meta.size)),
            ),
            (None, Some(change)) => (Status::Changed, Some(change)),
            (None, None) => (Status::Collected, None),
        };
        Ok(Outcome { status, reason, read: Some((size, hex(hasher))) })
    }

    fn fill(&mut self) {
        self.chunk.clear();
        self.failure = self.input.by_ref().take(CHUNK).read_to_end(&mut self.chunk).err();
    }

    /// How the file differs from what it was when it was listed.
    fn change(&self, copied: u64) -> Option<String> {
        let before = self.source.meta.size;
        let modified = self.source.meta.copied.or(self.source.meta.modified);
        let Ok(now) = self.source.present_meta()? else {
            return Some("it vanished during collection, after it was opened".into());
        };
        match [now.size, copied].into_iter().find(|&size| size != before) {
            Some(after) => {
                let verb = if after > before { "grew" } else { "shrank" };
                Some(format!("it {verb} from {before} to {after} bytes during collection"))
            }
            None => {
                (now.modified != modified).then(|| "it was written to during collection".into())
            }
        }
    }
}

/// Copies a unit's files with `copy`, and hashes those that are withheld.
pub fn unit(
    unit: &Unit,
    mut copy: impl FnMut(&Wanted) -> io::Result<Outcome>,
) -> io::Result<Vec<(usize, Outcome)>> {
    let wal = unit.files.iter().find(|file| unit.files.len() > 1 && file.name.ends_with("-wal"));
    let header =
        || wal.filter(|wal| wal.source.present_meta().is_some())?.source.head(WAL_HEADER).ok();
    let before = header();
    let mut outcomes = Vec::new();
    for file in &unit.files {
        outcomes
            .push((file.line, if file.withheld { withhold(&file.source) } else { copy(file)? }));
    }
    if before.as_ref().is_some_and(|before| !before.is_empty()) && before != header() {
        let whole =
            |outcome: &Outcome| matches!(outcome.status, Status::Collected | Status::Changed);
        for (_, outcome) in outcomes.iter_mut().filter(|(_, outcome)| whole(outcome)) {
            outcome.status = Status::Changed;
            outcome.reason = Some("the database's WAL was reset between the two copies".into());
        }
    }
    Ok(outcomes)
}

fn withhold(source: &Source) -> Outcome {
    let known = source.meta.sha256.as_deref().map(String::from);
    match known.map_or_else(|| source.sha256(), Ok) {
        Ok(hash) => Outcome {
            status: Status::Withheld,
            reason: Some("a credential file; --include-credentials collects it".into()),
            read: Some((source.meta.size, hash)),
        },
        Err(cause) => cause.into(),
    }
}

fn stopped_by(stop: Stop) -> String {
    format!("stopped by {stop}")
}

impl Outcome {
    pub fn left_out(stop: Stop) -> Self {
        Self { status: Status::LeftOut, reason: Some(stopped_by(stop)), read: None }
    }

    pub fn record(self, line: &mut Line) {
        (line.status, line.reason) = (self.status, self.reason);
        if let Some((size, hash)) = self.read {
            (line.size, line.sha256) = (Some(size), Some(hash));
        }
    }
}

impl From<io::Error> for Outcome {
    fn from(cause: io::Error) -> Self {
        let reason = match cause.kind() {
            io::ErrorKind::NotFound => "it vanished during collection".into(),
            _ => cause.to_string(),
        };
        Self { status: Status::Failed, reason: Some(reason), read: None }
    }
}

#[cfg(test)]
mod tests;
