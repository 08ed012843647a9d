/// What a `damage` row reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Damage {
    /// A file or folder could not be read, wholly or in part. This alone makes a run incomplete.
    Unreadable,
    /// A line, value or statement makes no sense, or is over a limit; the rest was read.
    BadRecord,
    /// A transcript skips ordinals, so records are missing from it.
    OrdinalGap,
    OrdinalRepeat,
    ClockStep,
}
