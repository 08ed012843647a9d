//! The transcripts of an account: surveyed, read in parallel, and emitted in order by family.

mod family;
mod lineage;
mod reader;
mod replica;
mod saved_output;
mod survey;
mod threads;
mod typed;

use std::io;

use super::driver::Driver;
use crate::discover::Account;
use crate::read::ordered::{self, ReadAhead};
pub use family::{compacted_key, revert_row};
pub use lineage::recover;
use reader::Reader;
pub use saved_output::read as read_saved_outputs;
use survey::{Family, Member};
pub use threads::Threads;

/// A larger family is not read by one worker, which would have to hold all of its rows. Its chunks
/// are decoded in parallel instead, once its turn has come.
const MAX_WORKER_BYTES: u64 = 12 << 20;
/// So that one large family does not make the other workers wait.
const READ_AHEAD: ReadAhead = ReadAhead { per_thread: 8 << 20, at_most: 32 << 20 };
/// What even an empty file counts for against the read-ahead.
const MIN_FILE_BYTES: usize = 4096;

pub fn read<'a>(account: &'a Account, driver: &mut Driver) -> io::Result<()> {
    let threads = driver.options.threads;
    let mut families = survey::families(account, threads);
    families.retain(|family| {
        let is_selected = |member: &Member| {
            let mut ids = member.header.ancestor().into_iter().chain([&member.header.id]);
            ids.any(|id| driver.sessions.is_selected(id))
        };
        // A fork whose parent is gone can hold the only copy of any earlier session.
        family.iter().any(is_selected)
            || family.first().is_some_and(|it| it.header.copies_ancestor())
    });

    let (reader, part_maker) = (Reader::of(account), driver.part_maker());
    let is_for_worker = |family: &[Member]| threads > 1 && stored_bytes(family) <= MAX_WORKER_BYTES;
    let jobs = families.into_iter().map(|family| {
        let bytes = if is_for_worker(&family) { stored_bytes(&family) as usize } else { 0 };
        (family, bytes.max(MIN_FILE_BYTES))
    });
    let work = |family: Family<'a>, bytes: &mut usize| {
        let make = || part_maker.make(|driver| reader.read(&family, 1, driver));
        let part = is_for_worker(&family).then(make).flatten();
        *bytes = MIN_FILE_BYTES + part.as_ref().map_or(0, |part| part.weight());
        (family, part)
    };
    ordered::map_weighed(jobs, threads, READ_AHEAD, work, |(family, part)| {
        match part.filter(|part| driver.can_absorb(part)) {
            Some(part) => {
                (driver.progress)(stored_bytes(&family));
                driver.absorb(part)
            }
            None => reader.read(&family, threads, driver),
        }
    })
}

fn stored_bytes(family: &[Member]) -> u64 {
    family.iter().map(|member| member.artifact.source.meta.size).fold(0, u64::saturating_add)
}
