//! The transcripts of an account: surveyed, decoded in parallel, and read in order by family.

mod copies;
mod family;
mod saved_output;
mod survey;
mod typed;

use std::io;

use super::ledger::RolloutFile;
use super::stream::{Disposition, Stream};
use crate::discover::Account;
use crate::model::{Damage, Fact, Origin, Row, Sink};
use crate::parse::rollout::{self, Line, RolloutParser};
use crate::read::lines::{Chunk, Chunks};
use crate::read::ordered;
use family::{Family, Reading};
pub use saved_output::SavedOutputs;
use survey::Member;
use typed::TypedLines;

/// What even an empty file counts for against the read-ahead budget.
const MIN_CHUNK_BYTES: usize = 4096;

/// A file, by its family and its place in that.
type Address = (usize, usize);

struct Reader<'a> {
    families: &'a [survey::Family<'a>],
    typed: TypedLines<'a>,
    family: Option<Family<'a>>,
    file: Option<(Address, Reading<'a>, RolloutParser)>,
    /// How much of that file has been read, once decompressed.
    length: u64,
}

pub fn run(account: &Account, saved: &mut SavedOutputs, stream: &mut Stream) -> io::Result<()> {
    let mut families = survey::families(account, stream.options.threads);
    let wanted = &stream.options.sessions;
    let names = |id: &str| wanted.iter().any(|part| id.contains(part));
    let bears = |Member { header, .. }: &Member| {
        names(&header.id) || header.ancestor().is_some_and(|id| names(id))
    };
    families.retain(|family| wanted.is_empty() || family.iter().any(bears));

    let files = families.iter().enumerate().flat_map(|(family, members)| {
        members
            .iter()
            .enumerate()
            .map(move |(index, member)| ((family, index), &member.artifact.source))
    });
    let chunks = files.flat_map(|(address, source)| {
        Chunks::new(source.stream_either_form(), source.meta.size).map(move |chunk| {
            let bytes = chunk.size().max(MIN_CHUNK_BYTES);
            ((address, chunk), bytes)
        })
    });
    let decode = |(address, chunk): (Address, Chunk)| {
        (address, chunk.stored, chunk.end(), rollout::decode(&chunk))
    };
    let typed = TypedLines::of(account);
    let mut reader = Reader { families: &families, typed, family: None, file: None, length: 0 };
    ordered::map(chunks, stream.options.threads, decode, |(address, stored, end, lines)| {
        (stream.progress)(stored);
        reader.read(address, lines, saved, stream)?;
        reader.length = end;
        Ok::<_, io::Error>(())
    })?;
    reader.close(true, saved, stream)
}

impl Reader<'_> {
    fn read(
        &mut self,
        address: Address,
        lines: Vec<Line>,
        saved: &mut SavedOutputs,
        stream: &mut Stream,
    ) -> io::Result<()> {
        if self.file.as_ref().is_none_or(|(open, ..)| *open != address) {
            let (family, index) = address;
            self.close(index == 0, saved, stream)?;
            let family = self.family.get_or_insert_with(|| Family::new(&self.families[family]));
            let reading = family.open(index, stream)?;
            let parser =
                RolloutParser::new(reading.member.file.clone(), reading.member.header.clone());
            self.file = Some((address, reading, parser));
        }
        for line in lines {
            if let Some((.., parser)) = &mut self.file {
                parser.read(line);
            }
            self.drain(saved, stream)?;
        }
        Ok(())
    }

    fn drain(&mut self, saved: &mut SavedOutputs, stream: &mut Stream) -> io::Result<()> {
        if let (Some(family), Some((_, reading, parser))) = (&mut self.family, &mut self.file) {
            while let Some(mut entry) = parser.next_entry() {
                self.typed.restore(&mut entry.row);
                saved.restore(&mut entry.row, stream)?;
                family.take(reading, entry, stream)?;
            }
        }
        Ok(())
    }

    fn close(
        &mut self,
        ends_family: bool,
        saved: &mut SavedOutputs,
        stream: &mut Stream,
    ) -> io::Result<()> {
        if let Some((.., parser)) = &mut self.file {
            parser.finish();
        }
        self.drain(saved, stream)?;
        if let Some((_, Reading { member, .. }, parser)) = self.file.take() {
            let account = parser.stats();
            if account.records == 0 {
                let (cause, scope) =
                    (format!("{} is empty", member.file.name()), member.header.scope());
                let row = Row::damage(Damage::BadRecord, cause, Origin::whole(&member.file));
                stream.give([Row { scope: scope.into(), ..row }])?;
            }
            stream.count(Disposition::Bookkeeping, account.bookkeeping);
            stream.count(
                Disposition::Duplicate,
                account.records - account.bookkeeping - account.entries,
            );
            let file = RolloutFile {
                session_id: member.header.id.clone(),
                source: member.artifact.source.clone(),
                length: self.length,
                last_ordinal: account.last_ordinal,
                last_written: account.last_written,
                intact: account.records > 0 && !account.damaged,
            };
            stream.ledger.note_rollout(member.rollout.clone(), file);
        }
        match self.family.take_if(|_| ends_family) {
            Some(_) => stream.fact(Fact::Break),
            None => Ok(()),
        }
    }
}
