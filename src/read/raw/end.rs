//! Where a record ends: at its last bracket, or where its file's bytes stop.

use super::SECTOR_BYTES;
use super::grid::Grid;
use crate::catalog::raw::{RAW, RecordSign, Role};

/// Foreign data can pass for this many bytes of a record.
pub const DISGUISED: usize = 8;
/// So many NULs are the padding after a file's end. Fewer can be part of compressed data.
const PADDING: usize = 8;

/// The bytes from a record's start on.
pub struct Scanned<'a> {
    pub sign: &'a RecordSign,
    pub offset: u64,
    pub bytes: &'a [u8],
    /// How many of them are JSON.
    pub reach: usize,
    /// Those are a whole value.
    pub is_value: bool,
    /// It comes straight after another record.
    pub follows: bool,
}

pub struct End {
    pub length: usize,
    pub is_whole: bool,
    /// Where the next record of its file can start, counted from its own start.
    pub next: Option<usize>,
}

impl Scanned<'_> {
    pub fn end(&self, grid: &mut Grid) -> End {
        let Self { sign, offset, bytes, reach, .. } = *self;
        let (end, after) = (offset + reach as u64, &bytes[reach..]);
        let is_padded = after.iter().take(PADDING).all(|&byte| byte == 0);
        let separator = match (sign.element, after) {
            (false, [b'\r' | b'\n', ..]) => Some(after.len() - after.trim_ascii_start().len()),
            (true, [b',', b' ', ..]) => Some(2),
            (true, [b']' | b',', ..]) => Some(1),
            (false, _) if self.is_glued_at(reach) => Some(0),
            _ => None,
        };
        let next = separator.map(|length| reach + length);
        // In memory, anything can follow a line. More of an object around it cannot.
        let is_line = !sign.element && !matches!(after, [b',' | b'}' | b']', ..]);
        let can_end = is_line || is_padded || end.is_multiple_of(SECTOR_BYTES);
        if self.is_value && (next.is_some() || can_end) {
            return End { length: reach, is_whole: true, next };
        }
        let can_be_torn = self.follows && !sign.element && end < grid.edge_after(offset);
        let is_in_one_sector = offset / SECTOR_BYTES == end / SECTOR_BYTES;
        let is_record_at = |at: usize| RAW.record(&bytes[at..]).is_some();
        let glued =
            (reach.saturating_sub(DISGUISED).max(1)..reach).find(|&at| self.is_glued_at(at));
        let (length, next) = match (glued, next) {
            (Some(at), _) if can_be_torn => (at, Some(at)),
            (_, Some(next)) if can_be_torn && (is_in_one_sector || is_record_at(next)) => {
                (reach, Some(next))
            }
            _ if is_padded && !end.is_multiple_of(SECTOR_BYTES) => (reach, None),
            _ => ((self.cut(grid).max(offset) - offset) as usize, None),
        };
        End { length, is_whole: false, next }
    }

    /// After a crash, the agent appends its next line to whatever it had written.
    fn is_glued_at(&self, at: usize) -> bool {
        !(self.offset + at as u64).is_multiple_of(SECTOR_BYTES)
            && RAW.record(&self.bytes[at..]).is_some_and(|next| next.role == Role::Proves)
    }

    /// The start of the block that is another file's. Its bytes may have passed for the record's text
    /// for a while. A record that breaks inside one sector was never whole, and keeps nothing.
    fn cut(&self, grid: &mut Grid) -> u64 {
        let error = self.offset + self.reach as u64;
        let sector = error - error % SECTOR_BYTES;
        let first_edge = grid.edge_after(self.offset);
        if error - sector <= DISGUISED as u64 {
            grid.vote(sector);
            sector
        } else if error < first_edge {
            // The blocks are not where they seem to be.
            (self.offset + 1).next_multiple_of(SECTOR_BYTES).min(sector)
        } else if self.bytes.get(self.reach).is_some_and(|&byte| byte < b' ') {
            // Plain text seldom goes on for a block without a line end or a quote.
            grid.edge_of(error)
        } else {
            // JSON can, from the first block on.
            first_edge
        }
    }
}
