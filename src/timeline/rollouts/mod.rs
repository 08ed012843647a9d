//! The transcripts of an account: surveyed, read in parallel, and emitted in order by family.

mod family;
mod lineage;
mod reader;
mod replica;
mod saved_output;
mod survey;
mod threads;
mod typed;

use std::{io, slice};

use super::driver::Driver;
use crate::discover::Account;
use crate::model::NewPart;
use crate::read::ordered::{self, Budget, Plan};
pub use family::{compacted_key, revert_row};
pub use lineage::recover;
use reader::Reader;
pub use saved_output::read as read_saved_outputs;
use survey::{Family, Member};
pub use threads::Threads;

/// A larger family is not read by one worker, which would have to hold all of its rows. Its chunks
/// are decoded in parallel instead, once its turn has come.
const MAX_WORKER_BYTES: u64 = 12 << 20;
/// How many times smaller zstd makes a typical transcript.
const USUAL_COMPRESSION: u64 = 7;
/// So that one large family does not make the other workers wait.
const FAMILY_READ_AHEAD: Budget = Budget { per_thread: 8 << 20, most: 32 << 20 };
/// What even an empty file counts for against the read-ahead.
const MIN_FILE_BYTES: usize = 4096;

pub fn read(account: &Account, driver: &mut Driver) -> io::Result<()> {
    let threads = driver.options.threads;
    let mut families = survey::families(account, threads);
    families.retain(|family| {
        let is_selected = |member: &Member| {
            let mut ids = member.header.ancestors().chain([&member.header.id]);
            ids.any(|id| driver.sessions.is_selected(id))
        };
        // A fork whose parent is gone can hold the only copy of any earlier session.
        family.iter().any(is_selected)
            || family.first().is_some_and(|it| it.header.copies_ancestor())
    });
    let reader = Reader::of(account);
    match driver.options.new_part {
        Some(new_part) => read_in_parts(&reader, families, new_part, driver),
        None => reader.read(&families, threads, driver),
    }
}

/// Which families become parts depends only on the evidence, never on the number of threads.
fn read_in_parts<'a>(
    reader: &Reader,
    families: Vec<Family<'a>>,
    new_part: &NewPart,
    driver: &mut Driver,
) -> io::Result<()> {
    let (threads, template) = (driver.options.threads, driver.template());
    let worker_bytes =
        |family: &[Member]| Some(expected_bytes(family)).filter(|&bytes| bytes <= MAX_WORKER_BYTES);
    let jobs = families.into_iter().map(|family| {
        let bytes = worker_bytes(&family).unwrap_or_default() as usize;
        (family, MIN_FILE_BYTES + bytes)
    });
    let work = |family: Family<'a>, bytes: &mut usize| {
        let ahead = worker_bytes(&family).and_then(|expected| {
            let (limit, family) = (allowance(expected), slice::from_ref(&family));
            let read = |driver: &mut Driver| reader.read_up_to(limit, family, 1, driver);
            template.read_ahead(new_part, limit as usize, read)
        });
        *bytes = MIN_FILE_BYTES + ahead.as_ref().map_or(0, |ahead| ahead.weight());
        (family, ahead)
    };
    let plan = Plan { threads, read_ahead: FAMILY_READ_AHEAD, caller_works: threads == 1 };
    ordered::map_with(plan, jobs, work, |(family, ahead)| {
        match ahead.filter(|ahead| driver.can_absorb(ahead)) {
            Some(ahead) => {
                (driver.progress)(stored_bytes(&family));
                driver.absorb(ahead)
            }
            None => reader.read(&[family], threads, driver),
        }
    })
}

/// How large a file or the part may grow before the worker gives up. The read-ahead counts a job at
/// its expected size, so without this, memory would grow with the number of workers.
fn allowance(expected_bytes: u64) -> u64 {
    (4 * expected_bytes + (256 << 10)).min(16 << 20)
}

fn stored_bytes(family: &[Member]) -> u64 {
    family.iter().map(|member| member.artifact.source.meta.size).fold(0, u64::saturating_add)
}

/// Once it is decompressed.
fn expected_bytes(family: &[Member]) -> u64 {
    let bytes = |member: &Member| {
        let factor = if member.file.path.ends_with(".zst") { USUAL_COMPRESSION } else { 1 };
        member.artifact.source.meta.size.saturating_mul(factor)
    };
    family.iter().map(bytes).fold(0, u64::saturating_add)
}
