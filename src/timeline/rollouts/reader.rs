//! Reads the files of families, from their bytes to the driver.

use std::io;

use super::MIN_FILE_BYTES;
use super::family::{Family, Reading};
use super::saved_output::SavedOutputs;
use super::survey;
use super::typed::TypedLines;
use crate::discover::Account;
use crate::model::{Damage, Disposition, Fact, Origin, Row, Sink};
use crate::parse::rollout::{self, RolloutParser};
use crate::read::lines::{Chunk, Chunks};
use crate::read::ordered;
use crate::timeline::driver::Driver;
use crate::timeline::sessions::TranscriptFile;
use crate::timeline::{REPEAT_TURNS, has_any};

/// What an account's other files add to its transcripts.
pub struct Reader<'a> {
    typed: TypedLines<'a>,
    saved: SavedOutputs<'a>,
    /// A later source can hold replies, calls and results.
    keeps_turns: bool,
}

/// A file, by its family and its place in that.
type Address = (usize, usize);

/// The file that is being read.
struct OpenFile<'a> {
    address: Address,
    reading: Reading<'a>,
    parser: RolloutParser,
    /// How much of it has been read, once decompressed.
    length: u64,
}

impl<'a> Reader<'a> {
    pub fn of(account: &'a Account) -> Self {
        Self {
            typed: TypedLines::of(account),
            saved: SavedOutputs::of(account),
            keeps_turns: has_any(account, &REPEAT_TURNS),
        }
    }

    /// The chunks are decoded on `threads` threads.
    pub fn read(
        &self,
        families: &[survey::Family],
        threads: usize,
        driver: &mut Driver,
    ) -> io::Result<()> {
        self.read_up_to(u64::MAX, families, threads, driver)
    }

    /// Fails at a file that is longer than `limit` once it is decompressed.
    pub fn read_up_to(
        &self,
        limit: u64,
        families: &[survey::Family],
        threads: usize,
        driver: &mut Driver,
    ) -> io::Result<()> {
        let files = families.iter().enumerate().flat_map(|(family, members)| {
            members.iter().enumerate().map(move |(index, member)| ((family, index), member))
        });
        let chunks = files.flat_map(|(address, member)| {
            let source = &member.artifact.source;
            Chunks::new(source.stream_either_form(), source.meta.size).up_to(limit).map(
                move |chunk| {
                    let bytes = chunk.weight().max(MIN_FILE_BYTES);
                    ((address, chunk), bytes)
                },
            )
        });
        let decode = |(address, chunk): (Address, Chunk)| {
            (address, chunk.stored, chunk.end(), rollout::decode(&chunk))
        };
        // The first chunk replaces the empty family.
        let (mut family, mut open) = (Family::new(&[]), None::<OpenFile>);
        ordered::map(
            chunks,
            threads,
            decode,
            |(address @ (number, index), stored, end, lines)| {
                if end > limit {
                    return Err(io::ErrorKind::FileTooLarge.into());
                }
                (driver.progress)(stored);
                if let Some(file) = open.take_if(|file| file.address != address) {
                    self.close(file, &mut family, driver)?;
                }
                let file = match &mut open {
                    Some(file) => file,
                    none => {
                        if index == 0 {
                            family = Family::new(&families[number]);
                        }
                        none.insert(OpenFile::new(address, family.open(index, driver)?))
                    }
                };
                file.length = end;
                lines.into_iter().try_for_each(|line| {
                    file.parser.read(line);
                    self.drain(file, &mut family, driver)
                })
            },
        )?;
        open.map_or(Ok(()), |file| self.close(file, &mut family, driver))
    }

    fn drain(
        &self,
        file: &mut OpenFile,
        family: &mut Family,
        driver: &mut Driver,
    ) -> io::Result<()> {
        while let Some(mut entry) = file.parser.next_entry() {
            self.typed.restore(&mut entry.row);
            self.saved.restore(&mut entry.row, driver)?;
            family.take(&mut file.reading, entry, driver)?;
        }
        Ok(())
    }

    fn close(
        &self,
        mut file: OpenFile,
        family: &mut Family,
        driver: &mut Driver,
    ) -> io::Result<()> {
        file.parser.finish();
        self.drain(&mut file, family, driver)?;
        let (member, stats) = (file.reading.member, file.parser.stats());
        if stats.records == 0 {
            let cause = format!("{} is empty", member.file.name());
            let row = Row::damage(Damage::BadRecord, cause, Origin::whole(&member.file));
            driver.emit([Row { scope: member.header.scope().into(), ..row }])?;
        }
        driver.count(Disposition::Bookkeeping, stats.bookkeeping);
        driver.count(Disposition::Duplicate, stats.twins);
        family.close(&mut file.reading, driver)?;
        let transcript = TranscriptFile {
            rollout: member.rollout.clone(),
            home: member.home,
            file: member.file.clone(),
            source: member.artifact.source.clone(),
            length: file.length,
            last_ordinal: stats.last_ordinal,
            last_written: stats.last_written,
        };
        let is_intact = stats.records > 0 && !stats.damaged;
        driver.sessions.add_file(&member.header.id, transcript, is_intact);
        if !family.ends_with(file.address.1) {
            return Ok(());
        }
        driver.sessions.shrink(|key| self.keeps_turns || key.is_recovered);
        driver.fact(Fact::Break)
    }
}

impl<'a> OpenFile<'a> {
    fn new(address: Address, reading: Reading<'a>) -> Self {
        let parser = RolloutParser::new(reading.member.file.clone(), reading.member.header.clone());
        Self { address, reading, parser, length: 0 }
    }
}
