//! The transcripts of an account: surveyed, decoded in parallel, and read in order by family.

mod family;
mod lineage;
mod replica;
mod saved_output;
mod survey;
mod threads;
mod typed;

use std::io;

use super::driver::Driver;
use super::sessions::TranscriptFile;
use crate::discover::Account;
use crate::model::{Damage, Disposition, Fact, Origin, Row, Sink};
use crate::parse::rollout::{self, Line, RolloutParser};
use crate::read::lines::{Chunk, Chunks};
use crate::read::ordered;
use family::{Family, Reading};
pub use family::{compacted_key, revert_row};
pub use lineage::recover;
use saved_output::SavedOutputs;
pub use saved_output::read as read_saved_outputs;
use survey::Member;
pub use threads::Threads;
use typed::TypedLines;

/// What even an empty file counts for against the read-ahead budget.
const MIN_CHUNK_BYTES: usize = 4096;

/// A file, by its family and its place in that.
type Address = (usize, usize);

struct Reader<'a> {
    families: &'a [survey::Family<'a>],
    typed: TypedLines<'a>,
    saved: SavedOutputs<'a>,
    /// A later source can hold replies, calls and results.
    keeps_turns: bool,
    family: Option<Family<'a>>,
    file: Option<(Address, Reading<'a>, RolloutParser)>,
    /// How much of that file has been read, once decompressed.
    length: u64,
}

pub fn read(account: &Account, driver: &mut Driver) -> io::Result<()> {
    let mut families = survey::families(account, driver.options.threads);
    families.retain(|family| {
        let is_selected = |member: &Member| {
            let mut ids = member.header.ancestor().into_iter().chain([&member.header.id]);
            ids.any(|id| driver.sessions.is_selected(id))
        };
        // A fork whose parent is gone can hold the only copy of any earlier session.
        family.iter().any(is_selected)
            || family.first().is_some_and(|it| it.header.copies_ancestor())
    });

    let files = families.iter().enumerate().flat_map(|(family, members)| {
        members
            .iter()
            .enumerate()
            .map(move |(index, member)| ((family, index), &member.artifact.source))
    });
    let chunks = files.flat_map(|(address, source)| {
        Chunks::new(source.stream_either_form(), source.meta.size).map(move |chunk| {
            let bytes = chunk.weight().max(MIN_CHUNK_BYTES);
            ((address, chunk), bytes)
        })
    });
    let decode = |(address, chunk): (Address, Chunk)| {
        (address, chunk.stored, chunk.end(), rollout::decode(&chunk))
    };
    let mut reader = Reader {
        families: &families,
        typed: TypedLines::of(account),
        saved: SavedOutputs::of(account),
        keeps_turns: super::has_any(account, &super::REPEAT_TURNS),
        family: None,
        file: None,
        length: 0,
    };
    ordered::map(chunks, driver.options.threads, decode, |(address, stored, end, lines)| {
        (driver.progress)(stored);
        reader.read(address, lines, driver)?;
        reader.length = end;
        Ok::<_, io::Error>(())
    })?;
    reader.close(true, driver)
}

impl Reader<'_> {
    fn read(&mut self, address: Address, lines: Vec<Line>, driver: &mut Driver) -> io::Result<()> {
        if self.file.as_ref().is_none_or(|(open, ..)| *open != address) {
            let (family, index) = address;
            self.close(index == 0, driver)?;
            let family = self.family.get_or_insert_with(|| Family::new(&self.families[family]));
            let reading = family.open(index, driver)?;
            let parser =
                RolloutParser::new(reading.member.file.clone(), reading.member.header.clone());
            self.file = Some((address, reading, parser));
        }
        for line in lines {
            if let Some((.., parser)) = &mut self.file {
                parser.read(line);
            }
            self.drain(driver)?;
        }
        Ok(())
    }

    fn drain(&mut self, driver: &mut Driver) -> io::Result<()> {
        if let (Some(family), Some((_, reading, parser))) = (&mut self.family, &mut self.file) {
            while let Some(mut entry) = parser.next_entry() {
                self.typed.restore(&mut entry.row);
                self.saved.restore(&mut entry.row, driver)?;
                family.take(reading, entry, driver)?;
            }
        }
        Ok(())
    }

    fn close(&mut self, ends_family: bool, driver: &mut Driver) -> io::Result<()> {
        if let Some((.., parser)) = &mut self.file {
            parser.finish();
        }
        self.drain(driver)?;
        if let (Some(family), Some((_, mut reading, parser))) = (&mut self.family, self.file.take())
        {
            let (member, stats) = (reading.member, parser.stats());
            if stats.records == 0 {
                let cause = format!("{} is empty", member.file.name());
                let row = Row::damage(Damage::BadRecord, cause, Origin::whole(&member.file));
                driver.emit([Row { scope: member.header.scope().into(), ..row }])?;
            }
            driver.count(Disposition::Bookkeeping, stats.bookkeeping);
            driver.count(Disposition::Duplicate, stats.twins);
            family.close(&mut reading, driver)?;
            let file = TranscriptFile {
                rollout: member.rollout.clone(),
                home: member.home,
                file: member.file.clone(),
                source: member.artifact.source.clone(),
                length: self.length,
                last_ordinal: stats.last_ordinal,
                last_written: stats.last_written,
            };
            let is_intact = stats.records > 0 && !stats.damaged;
            driver.sessions.add_file(&member.header.id, file, is_intact);
        }
        if self.family.take_if(|_| ends_family).is_none() {
            return Ok(());
        }
        driver.sessions.shrink(|key| self.keeps_turns || key.is_recovered);
        driver.fact(Fact::Break)
    }
}
