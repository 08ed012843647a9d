//! The kinds of damage, and the limit on the `damage` rows of one file.

use super::{Detail, Origin, Row};

/// How many bad records of one file get a row each.
pub const MAX_DAMAGE_ROWS: usize = 1000;

/// What a `damage` row reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Damage {
    /// A file or folder could not be read, wholly or in part.
    Unreadable,
    /// Part of a file was skipped because it is over a limit.
    OverLimit,
    /// A line, value or statement makes no sense; the rest was read.
    BadRecord,
    /// This many bad records are past [`MAX_DAMAGE_ROWS`], and have no row of their own.
    Unlisted(u64),
    /// A transcript skips ordinals, so records are missing from it.
    OrdinalGap,
    OrdinalRepeat,
    ClockStep,
}

impl Damage {
    /// Whether the output lacks something that the evidence holds.
    pub fn makes_incomplete(self) -> bool {
        matches!(self, Self::Unreadable | Self::OverLimit | Self::Unlisted(_))
    }
}

/// Lets through the rows of one file's first bad records, and counts the others.
#[derive(Default)]
pub struct DamageLimit {
    listed: usize,
    /// Where the first record without a row is, and how many there are.
    unlisted: Option<(Origin, u64)>,
}

impl DamageLimit {
    /// Whether the bad record at `origin` gets a row. If not, it is counted.
    pub fn lists(&mut self, origin: &Origin) -> bool {
        if self.listed == MAX_DAMAGE_ROWS {
            self.count(origin, 1);
            return false;
        }
        self.listed += 1;
        true
    }

    /// The row, unless it is counted instead. Only the rows of bad records are limited.
    pub fn admit(&mut self, row: Row) -> Option<Row> {
        match row.detail {
            Detail::Damage { kind: Damage::BadRecord, .. } => {
                self.lists(&row.origin).then_some(row)
            }
            Detail::Damage { kind: Damage::Unlisted(records), .. } => {
                self.count(&row.origin, records);
                None
            }
            _ => Some(row),
        }
    }

    pub fn count(&mut self, origin: &Origin, records: u64) {
        self.unlisted.get_or_insert_with(|| (origin.clone(), 0)).1 += records;
    }

    /// One row for all the records that were only counted. It points to the first of them.
    pub fn finish(&mut self) -> Option<Row> {
        let (origin, records) = self.unlisted.take()?;
        let cause = format!(
            "over the limit of {MAX_DAMAGE_ROWS} damage rows for a file; bad records not shown: {records}"
        );
        Some(Row::damage(Damage::Unlisted(records), cause, origin))
    }
}
