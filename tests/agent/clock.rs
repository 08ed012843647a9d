//! Times, and the ids that carry one.

use fastrand::Rng;
use tz::UtcDateTime;

/// Milliseconds, as a span or since the epoch.
pub type Millis = u64;

pub const MINUTE: Millis = 60_000;
pub const HOUR: Millis = 60 * MINUTE;

/// The start of 2 March 2026 in [`ZONE`].
pub const MONDAY: Millis = 1_772_406_000_000;

/// One hour ahead of UTC in winter, which is when everything here happens.
pub const ZONE: &str = "Europe/Berlin";

/// `2026-03-02T08:12:00.000Z`
pub fn stamp(time: Millis) -> String {
    let utc = UtcDateTime::from_timespec((time / 1000) as i64, 0).unwrap();
    let (year, month, day) = (utc.year(), utc.month(), utc.month_day());
    let (hour, minute, second) = (utc.hour(), utc.minute(), utc.second());
    format!("{year}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{:03}Z", time % 1000)
}

/// `2026-03-02T09-12-00`, as in a rollout's name.
pub fn local(time: Millis) -> String {
    stamp(time + HOUR)[..19].replace(':', "-")
}

/// A version 7 UUID.
pub fn uuid(time: Millis, rng: &mut Rng) -> String {
    let (version, variant) = (rng.u16(0x7000..0x8000), rng.u16(0x8000..0xc000));
    let rest = rng.u64(..1 << 48);
    format!("{:08x}-{:04x}-{version:x}-{variant:x}-{rest:012x}", time >> 16, time & 0xffff)
}
