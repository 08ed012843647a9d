//! Copies what the plan wants into the container, within the limits.

use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering};

use flate2::Compression;
use flate2::write::DeflateEncoder;
use zip::write::PreparedZipFile;

use super::container::{self, Container, MANIFEST_LEVEL};
use super::copy::{self, Copy, Outcome};
use super::plan::{Plan, Unit};
use super::{Options, Stop, Watch};
use crate::read::ordered;
use crate::source::manifest::Line;

/// Units up to this size are compressed in memory, in parallel.
const SMALL_UNIT: u64 = 8 << 20;
/// Compression usually shrinks a transcript by at least this factor.
const USUAL_RATIO: u64 = 4;
/// Room for `collection.json`, the zip's end, and the lines of projects found later.
const SEAL_BYTES: u64 = 8 << 10;
/// How much a streamed member can still grow after we notice that the size limit is near.
const STREAM_SLACK: u64 = 1 << 20;

pub struct Packer<'a, 'out> {
    container: Container<'a, 'out>,
    watch: Watch<'a>,
    threads: usize,
    max_size: Option<u64>,
    /// What the manifest and the zip's directory will take.
    reserved: u64,
    lines_reserved: usize,
    stopped_by: Option<Stop>,
}

enum Prepared {
    Small(Vec<PreparedZipFile>, Vec<(usize, Outcome)>),
    Large,
    LeftOut(Stop),
}

impl<'a, 'out> Packer<'a, 'out> {
    pub fn new(container: Container<'a, 'out>, options: &Options<'a>) -> Self {
        let Options { watch, threads, max_size, .. } = *options;
        let reserved = SEAL_BYTES + max_size.map_or(0, |size| size / 100);
        Self { container, watch, threads, max_size, reserved, lines_reserved: 0, stopped_by: None }
    }

    /// The reason to stop, if there is one. It is remembered, because the caller then drops work.
    pub fn must_stop(&mut self) -> Option<Stop> {
        (self.watch.stop)().inspect(|&stop| self.stopped_by = Some(stop))
    }

    pub fn pack(&mut self, plan: &mut Plan) -> io::Result<()> {
        self.reserve_manifest(&plan.lines)?;
        let (units, watch) = (plan.take_units(), self.watch);
        // After the size limit is first hit, units larger than the remaining room are not read.
        let largest_tried = AtomicU64::new(u64::MAX);
        let weighed = units.iter().map(|unit| {
            let held = unit.size().min(SMALL_UNIT) / USUAL_RATIO;
            (unit, held.max(4096) as usize)
        });
        let prepare = |unit| (unit, prepare(unit, watch, largest_tried.load(Ordering::Relaxed)));
        ordered::map(weighed, self.threads, prepare, |(unit, prepared)| {
            for (line, outcome) in self.place(unit, prepared?)? {
                outcome.record(&mut plan.lines[line]);
            }
            if self.stopped_by == Some(Stop::SizeLimit) {
                largest_tried.store(self.room(), Ordering::Relaxed);
            }
            Ok(())
        })
    }

    pub fn finish(self) -> (Container<'a, 'out>, Option<Stop>) {
        (self.container, self.stopped_by)
    }

    fn place(&mut self, unit: &Unit, prepared: Prepared) -> io::Result<Vec<(usize, Outcome)>> {
        // Each file also costs its zip headers, and its name and hash in the manifest and in
        // `SHA256SUMS`.
        let overhead: u64 = unit.files.iter().map(|file| 3 * file.name.len() as u64 + 300).sum();
        let needed = match &prepared {
            Prepared::Small(members, _) => {
                members.iter().map(PreparedZipFile::compressed_size).sum()
            }
            _ => 2 * STREAM_SLACK,
        };
        let stop = match prepared {
            Prepared::LeftOut(stop) => stop,
            _ if unit.size() > 0 && needed + overhead > self.room() => Stop::SizeLimit,
            Prepared::Small(members, outcomes) => {
                self.reserved += overhead;
                members.into_iter().try_for_each(|member| self.container.add(member))?;
                return Ok(outcomes);
            }
            Prepared::Large => {
                self.reserved += overhead;
                return self.stream(unit);
            }
        };
        self.stopped_by = Some(stop);
        Ok(unit.files.iter().map(|file| (file.line, Outcome::left_out(stop))).collect())
    }

    fn stream(&mut self, unit: &Unit) -> io::Result<Vec<(usize, Outcome)>> {
        let (watch, writer) = (self.watch, self.container.writer());
        let end = writer.size().saturating_add(self.room()).saturating_sub(STREAM_SLACK);
        let stop = || (watch.stop)().or((writer.size() >= end).then_some(Stop::SizeLimit));
        let mut stopped_by = None;
        let outcomes = copy::unit(unit, |file| {
            if let Some(stop) = stop() {
                stopped_by = Some(stop);
                return Ok(Outcome::left_out(stop));
            }
            let copy = match Copy::start(&file.source) {
                Ok(copy) => copy,
                Err(failure) => return Ok(failure),
            };
            self.container.start(&file.name, file.source.meta.modified)?;
            copy.copy_to(&mut self.container, |bytes| {
                (watch.progress)(bytes);
                stop().inspect(|&stop| stopped_by = Some(stop))
            })
        });
        self.stopped_by = stopped_by.or(self.stopped_by);
        outcomes
    }

    fn room(&self) -> u64 {
        let used = self.container.writer().size() + self.reserved;
        self.max_size.map_or(u64::MAX, |max| max.saturating_sub(used))
    }

    fn reserve_manifest(&mut self, lines: &[Line]) -> io::Result<()> {
        if self.max_size.is_some() {
            let mut packed = DeflateEncoder::new(Vec::new(), Compression::new(MANIFEST_LEVEL));
            for line in &lines[self.lines_reserved..] {
                packed.write_all(container::manifest_line(line).as_bytes())?;
            }
            // Half as much again is reserved, because the final lines are in another order and gain
            // reasons.
            self.reserved += packed.finish()?.len() as u64 * 3 / 2;
            self.lines_reserved = lines.len();
        }
        Ok(())
    }
}

fn prepare(unit: &Unit, watch: Watch, largest: u64) -> io::Result<Prepared> {
    if let Some(stop) = (watch.stop)().or((unit.size() > largest).then_some(Stop::SizeLimit)) {
        return Ok(Prepared::LeftOut(stop));
    }
    if unit.size() > SMALL_UNIT {
        return Ok(Prepared::Large);
    }
    let mut members = Vec::new();
    let outcomes = copy::unit(unit, |file| {
        let copy = match Copy::start(&file.source) {
            Ok(copy) => copy,
            Err(failure) => return Ok(failure),
        };
        let mut member = container::small_member(&file.name, file.source.meta.modified)?;
        let outcome = copy.copy_to(&mut member, |bytes| {
            (watch.progress)(bytes);
            None
        })?;
        members.push(member.finish()?);
        Ok(outcome)
    })?;
    Ok(Prepared::Small(members, outcomes))
}
