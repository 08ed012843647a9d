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
use crate::model::{Damage, DamageLimit, MAX_DAMAGE_ROWS, Origin, Row, SourceFile};
use crate::source::Artifact;
pub use chunks::{Chunks, MAX_RECORD_BYTES};
use chunks::{Layout, count_lines};
pub use unzstd::Stored;
pub use utf8::Utf8;

/// About the least memory that a line takes once it is decoded.
const DECODED_LINE_BYTES: usize = 256;

/// Whole lines, which can be read apart from the rest of their file.
pub struct Chunk {
    bytes: Vec<u8>,
    start: Place,
    layout: Layout,
    /// That of the file. `bytes` are UTF-8 in any case, valid or not.
    encoding: &'static Encoding,
    line_ends: u64,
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
        Origin {
            file: file.clone(),
            line: Some(self.line),
            offset: Some(self.offset),
            in_store: None,
        }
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

/// Gives `each` the records of a file in order, and `damage` rows for anything else.
pub fn read<E>(
    artifact: &Artifact,
    is_record: IsRecord,
    mut each: impl FnMut(Result<(Json, Origin), Row>) -> Result<(), E>,
) -> Result<(), E> {
    let (file, mut limit) = (&artifact.file, DamageLimit::default());
    for chunk in Chunks::new(artifact.source.stream(), artifact.source.meta.size) {
        let mut result = Ok(());
        chunk.pieces(is_record, |place, piece| match piece {
            _ if result.is_err() => {}
            Piece::Record(json) => result = each(Ok((json, place.origin(file)))),
            Piece::Damage(kind, cause) => {
                if let Some(row) = limit.admit(place.damage_row(kind, &cause, file)) {
                    result = each(Err(row));
                }
            }
        });
        result?;
    }
    limit.finish().map_or(Ok(()), |row| each(Err(row)))
}

/// As [`read`], for a log of plain text.
pub fn read_text<E>(
    artifact: &Artifact,
    mut each: impl FnMut(Result<(&str, Origin), Row>) -> Result<(), E>,
) -> Result<(), E> {
    let (file, mut limit) = (&artifact.file, DamageLimit::default());
    for chunk in Chunks::new(artifact.source.stream(), artifact.source.meta.size) {
        let layout = Layout { indented: false };
        let (mut place, mut rest) = (chunk.start, &chunk.bytes[..]);
        while !rest.is_empty() {
            let (line, after) = rest.split_at(layout.first_end(rest).unwrap_or(rest.len()));
            let text = String::from_utf8_lossy(line);
            each(Ok((text.trim_matches(['\u{feff}', '\0']), place.origin(file))))?;
            if matches!(text, Cow::Owned(_)) && limit.lists(&place.origin(file)) {
                let cause = undecodable(chunk.encoding);
                each(Err(place.damage_row(Damage::BadRecord, &cause, file)))?;
            }
            place = Place { line: place.line + 1, offset: place.offset + line.len() as u64 };
            rest = after;
        }
        if let Some((damage, cause)) = &chunk.fault {
            each(Err(place.damage_row(*damage, cause, file)))?;
        }
    }
    limit.finish().map_or(Ok(()), |row| each(Err(row)))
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

    /// The same once it is decoded, which is more if its lines are very short.
    pub fn weight(&self) -> usize {
        self.size().max(self.line_ends as usize * DECODED_LINE_BYTES)
    }

    /// Past [`MAX_DAMAGE_ROWS`] bad records, each run of them is one piece, for the file's
    /// [`DamageLimit`] to count.
    pub fn pieces(&self, is_record: IsRecord, each: impl FnMut(Place, Piece)) {
        let (mut tape, mut out) = (Tape::default(), Pieces { each, listed: 0, run: None });
        let (mut place, mut rest) = (self.start, &self.bytes[..]);
        // One check of the whole is much faster than one of each line.
        let whole = simdutf8::basic::from_utf8(rest);
        while !rest.is_empty() {
            let start = self.bytes.len() - rest.len();
            let (line, after) = rest.split_at(self.layout.first_end(rest).unwrap_or(rest.len()));
            let text = match whole {
                Ok(whole) => whole.get(start..start + line.len()),
                Err(_) => simdutf8::basic::from_utf8(line).ok(),
            };
            let line_of = Line { bytes: line, place, encoding: self.encoding };
            line_of.read(text, &mut tape, is_record, &mut out);
            place.line += if self.layout.indented { count_lines(line) } else { 1 };
            place.offset += line.len() as u64;
            rest = after;
        }
        out.end_run();
        if let Some((damage, cause)) = &self.fault {
            out.push(place, Piece::Damage(*damage, cause.clone()));
        }
    }
}

/// Takes the pieces of one chunk.
struct Pieces<F> {
    each: F,
    /// How many bad records have been given with their cause.
    listed: usize,
    /// Where the latest bad records without one begin, and how many they are.
    run: Option<(Place, u64)>,
}

impl<F: FnMut(Place, Piece)> Pieces<F> {
    #[inline(always)]
    fn push(&mut self, place: Place, piece: Piece) {
        self.end_run();
        (self.each)(place, piece);
    }

    fn bad_record(&mut self, place: Place, cause: impl FnOnce() -> String) {
        if self.listed < MAX_DAMAGE_ROWS {
            self.listed += 1;
            self.push(place, Piece::Damage(Damage::BadRecord, cause()));
        } else {
            self.run.get_or_insert((place, 0)).1 += 1;
        }
    }

    #[inline(always)]
    fn end_run(&mut self) {
        if let Some((place, records)) = self.run {
            self.run = None;
            (self.each)(place, Piece::Damage(Damage::Unlisted(records), String::new()));
        }
    }

    /// Reports what may have been missed in `record`, which `tape` has just parsed.
    fn flaws(&mut self, place: Place, tape: &Tape, record: &str) {
        if tape.too_deep() {
            self.bad_record(place, || {
                format!("JSON nested over the limit of {MAX_DEPTH} levels was not looked into")
            });
        }
        if let Some(cause) = tape.skipped_values() {
            self.push(place, Piece::Damage(Damage::OverLimit, cause));
        }
        // Parsers disagree on which value counts, so another tool may show a different event.
        if let Some(key) = tape.duplicate_key(record) {
            self.bad_record(place, || {
                format!("duplicate key {key:?}, of which one value was read: {}", record.trim())
            });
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
    /// `text` is the line if that is valid.
    fn read(
        &self,
        text: Option<&str>,
        tape: &mut Tape,
        is_record: IsRecord,
        out: &mut Pieces<impl FnMut(Place, Piece)>,
    ) {
        if let Some(text) = text
            && let Ok(json) = tape.parse(text)
            && json.is_object()
        {
            out.push(self.place, Piece::Record(json));
            out.flaws(self.place, tape, text);
        } else {
            salvage::read(self, tape, is_record, out);
        }
    }
}
