//! Files of one JSON record a line, plain or compressed, however they were saved or damaged.

mod chunks;
mod salvage;
#[cfg(test)]
mod tests;
mod unzstd;
mod utf8;

use std::borrow::Cow;
use std::sync::Arc;

use encoding_rs::Encoding;

use super::document::undecodable;
use super::json::{Json, MAX_DEPTH, Tape};
use crate::model::{Damage, Origin, Row, SourceFile};
use crate::source::Artifact;
pub use chunks::Chunks;
use chunks::{Layout, count_lines};

/// Whole lines, which can be read apart from the rest of their file.
pub struct Chunk {
    bytes: Vec<u8>,
    start: Place,
    layout: Layout,
    /// That of the file. `bytes` are UTF-8 in any case, valid or not.
    encoding: &'static Encoding,
    /// What went wrong right after these lines.
    fault: Option<(Damage, String)>,
    /// How many bytes of the stored file were read for this chunk.
    pub stored: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub line: u64,
    /// In the stream after decompression and, for UTF-16, conversion to UTF-8.
    pub offset: u64,
}

pub enum Piece<'a> {
    /// A JSON object.
    Record(Json<'a>),
    Damage(Damage, String),
}

/// Tells a record from an object that was inside one, when a damaged line is searched.
pub type IsRecord = fn(Json) -> bool;

impl Place {
    pub fn origin(self, file: &Arc<SourceFile>) -> Origin {
        Origin { file: file.clone(), line: Some(self.line), offset: Some(self.offset) }
    }

    /// The place that follows this one after the bytes `passed`.
    fn after(self, passed: &[u8]) -> Self {
        Self { line: self.line + count_lines(passed), offset: self.offset + passed.len() as u64 }
    }

    pub fn damage_row(self, damage: Damage, cause: &str, file: &Arc<SourceFile>) -> Row {
        match damage {
            Damage::Unreadable => Row { origin: self.origin(file), ..Row::unreadable(cause, file) },
            _ => Row::damage(damage, cause, self.origin(file)),
        }
    }
}

/// Gives `each` the records of a file in order, and a `damage` row for anything else.
pub fn read<E>(
    artifact: &Artifact,
    is_record: IsRecord,
    mut each: impl FnMut(Result<(Json, Origin), Row>) -> Result<(), E>,
) -> Result<(), E> {
    for chunk in Chunks::new(artifact.source.stream(), artifact.source.meta.size) {
        let mut result = Ok(());
        chunk.pieces(is_record, |place, piece| {
            if result.is_ok() {
                result = each(match piece {
                    Piece::Record(json) => Ok((json, place.origin(&artifact.file))),
                    Piece::Damage(kind, cause) => {
                        Err(place.damage_row(kind, &cause, &artifact.file))
                    }
                });
            }
        });
        result?;
    }
    Ok(())
}

/// As [`read`], for a log of plain text.
pub fn read_text<E>(
    artifact: &Artifact,
    mut each: impl FnMut(Result<(&str, Origin), Row>) -> Result<(), E>,
) -> Result<(), E> {
    for chunk in Chunks::new(artifact.source.stream(), artifact.source.meta.size) {
        let layout = Layout { indented: false };
        let (mut place, mut rest) = (chunk.start, &chunk.bytes[..]);
        while !rest.is_empty() {
            let (line, after) = rest.split_at(layout.first_end(rest).unwrap_or(rest.len()));
            let text = String::from_utf8_lossy(line);
            each(Ok((text.trim_matches(['\u{feff}', '\0']), place.origin(&artifact.file))))?;
            if let Cow::Owned(_) = text {
                let cause = undecodable(chunk.encoding);
                each(Err(place.damage_row(Damage::BadRecord, &cause, &artifact.file)))?;
            }
            place = Place { line: place.line + 1, offset: place.offset + line.len() as u64 };
            rest = after;
        }
        if let Some((damage, cause)) = &chunk.fault {
            each(Err(place.damage_row(*damage, cause, &artifact.file)))?;
        }
    }
    Ok(())
}

impl Chunk {
    /// Where it ends in the decompressed stream.
    pub fn end(&self) -> u64 {
        self.start.offset + self.bytes.len() as u64
    }

    /// Drops the records that are not `wanted`. The places of the others are then wrong.
    pub fn retain_records(&mut self, wanted: impl Fn(&[u8]) -> bool) {
        let (mut kept, mut rest) = (Vec::new(), &self.bytes[..]);
        while !rest.is_empty() {
            let record;
            (record, rest) = rest.split_at(self.layout.first_end(rest).unwrap_or(rest.len()));
            kept.extend_from_slice(if wanted(record) { record } else { &[] });
        }
        self.bytes = kept;
    }

    /// The memory that it takes.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    pub fn pieces(&self, is_record: IsRecord, mut each: impl FnMut(Place, Piece)) {
        let mut tape = Tape::default();
        let (mut place, mut rest) = (self.start, &self.bytes[..]);
        while !rest.is_empty() {
            let (line, after) = rest.split_at(self.layout.first_end(rest).unwrap_or(rest.len()));
            let line_of = Line { bytes: line, place, encoding: self.encoding };
            line_of.read(&mut tape, is_record, &mut each);
            place.line += if self.layout.indented { count_lines(line) } else { 1 };
            place.offset += line.len() as u64;
            rest = after;
        }
        if let Some((damage, cause)) = &self.fault {
            each(place, Piece::Damage(*damage, cause.clone()));
        }
    }
}

/// One line as UTF-8, valid or not.
struct Line<'a> {
    bytes: &'a [u8],
    place: Place,
    encoding: &'static Encoding,
}

impl Line<'_> {
    fn read(&self, tape: &mut Tape, is_record: IsRecord, each: &mut impl FnMut(Place, Piece)) {
        if let Ok(text) = simdutf8::basic::from_utf8(self.bytes)
            && let Ok(json) = tape.parse(text)
            && json.is_object()
        {
            each(self.place, Piece::Record(json));
            report_flaws(tape, text, self.place, each);
        } else {
            salvage::read(self, tape, is_record, each);
        }
    }
}

/// Reports what may have been missed in `record`, which `tape` has just parsed.
fn report_flaws(tape: &Tape, record: &str, place: Place, each: &mut impl FnMut(Place, Piece)) {
    if tape.too_deep() {
        let cause = format!("JSON nested over the limit of {MAX_DEPTH} levels was not looked into");
        each(place, Piece::Damage(Damage::BadRecord, cause));
    }
    // Parsers disagree on which value counts, so another tool may show a different event.
    if let Some(key) = tape.duplicate_key(record) {
        let cause =
            format!("duplicate key {key:?}, of which one value was read: {}", record.trim());
        each(place, Piece::Damage(Damage::BadRecord, cause));
    }
}
