//! Instants, wall-clock times and zones. The only module that uses chrono.

use std::fmt;
use std::num::NonZeroI64;
use std::sync::Arc;
use std::time::SystemTime;

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, Timelike, Utc};

use super::words;

pub const DAY_MILLIS: i64 = 86_400_000;

/// An instant from 1970 to 9999, in milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(NonZeroI64);

words! {
    /// Where a row's time comes from.
    TimeSource {
        Record = "record",
        Turn = "turn",
        Session = "session",
        Copy = "copy",
        FileName = "file_name",
        FileMtime = "file_mtime",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Time {
    pub at: Timestamp,
    pub source: TimeSource,
}

impl Timestamp {
    const FIRST: Self = Self(NonZeroI64::new(1).unwrap());
    const END_MILLIS: i64 = 253_402_300_800_000;

    /// Zero is how the agent says "unknown".
    pub fn from_millis(millis: i64) -> Option<Self> {
        NonZeroI64::new(millis).filter(|_| (0..Self::END_MILLIS).contains(&millis)).map(Self)
    }

    pub fn from_secs(secs: i64) -> Option<Self> {
        Self::from_millis(secs.checked_mul(1000)?)
    }

    pub fn from_system(time: SystemTime) -> Option<Self> {
        let since_epoch = time.duration_since(SystemTime::UNIX_EPOCH).ok()?;
        Self::from_millis(since_epoch.as_millis().try_into().ok()?)
    }

    /// The creation time in the first 48 bits of a version 7 UUID.
    pub fn from_uuid(id: &str) -> Option<Self> {
        if id.len() != 36 || id.get(13..15)? != "-7" {
            return None;
        }
        let part = |range| i64::from_str_radix(id.get(range)?, 16).ok();
        Self::from_millis(part(0..8)? << 16 | part(9..13)?)
    }

    pub fn now() -> Self {
        Self::from_millis(Utc::now().timestamp_millis().min(Self::END_MILLIS - 1))
            .unwrap_or(Self::FIRST)
    }

    /// RFC 3339, also with a space for the `T` or an offset without a colon.
    pub fn parse(text: &str) -> Option<Self> {
        let time = DateTime::parse_from_rfc3339(text).or_else(|_| text.parse()).ok()?;
        Self::from_millis(time.timestamp_millis())
    }

    pub fn millis(self) -> i64 {
        self.0.get()
    }

    pub fn taken_from(self, source: TimeSource) -> Time {
        Time { at: self, source }
    }

    /// As `2026-08-03T07:15:02.000Z`.
    pub fn to_ascii(self) -> [u8; 24] {
        let time = self.utc();
        let mut text = *b"0000-00-00T00:00:00.000Z";
        let fields = [
            (0..4, time.year().unsigned_abs()),
            (5..7, time.month()),
            (8..10, time.day()),
            (11..13, time.hour()),
            (14..16, time.minute()),
            (17..19, time.second()),
            (20..23, (self.millis() % 1000) as u32),
        ];
        for (place, mut value) in fields {
            for digit in text[place].iter_mut().rev() {
                *digit = b'0' + (value % 10) as u8;
                value /= 10;
            }
        }
        text
    }

    /// In UTC, by a `strftime` pattern.
    pub fn format(self, pattern: &'static str) -> String {
        self.utc().format(pattern).to_string()
    }

    /// The year, then the month, day, hour, minute and second, in UTC.
    pub fn fields(self) -> (u16, [u8; 5]) {
        let time = self.utc();
        let rest = [time.month(), time.day(), time.hour(), time.minute(), time.second()];
        (time.year() as u16, rest.map(|field| field as u8))
    }

    fn utc(self) -> NaiveDateTime {
        utc(self.millis())
    }
}

fn utc(millis: i64) -> NaiveDateTime {
    DateTime::from_timestamp_millis(millis).unwrap_or_default().naive_utc()
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.to_ascii()))
    }
}

impl serde::Serialize for Timestamp {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Timestamp {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        Self::parse(&text).ok_or_else(|| serde::de::Error::custom("not an RFC 3339 time"))
    }
}

/// A reading of a wall clock, which names an instant only together with a zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LocalTime(NaiveDateTime);

impl LocalTime {
    /// By a `strftime` pattern. One with no time of day gives midnight.
    pub fn parse(text: &str, pattern: &'static str) -> Option<Self> {
        let midnight = || NaiveDate::parse_from_str(text, pattern).ok()?.and_hms_opt(0, 0, 0);
        NaiveDateTime::parse_from_str(text, pattern).ok().or_else(midnight).map(Self)
    }

    /// What a clock that is `offset_millis` ahead of UTC shows at `instant`.
    pub fn shown_at(instant: Timestamp, offset_millis: i64) -> Self {
        Self(utc(instant.millis() + offset_millis))
    }

    pub fn format(self, pattern: &'static str) -> String {
        self.0.format(pattern).to_string()
    }

    pub fn as_utc(self) -> Option<Timestamp> {
        Timestamp::from_millis(self.0.and_utc().timestamp_millis())
    }

    /// Of the two instants in the hour when clocks go back, the earlier.
    pub fn in_zone(self, zone: &Zone) -> Option<Timestamp> {
        let offsets = self.offsets_in(zone)?;
        let (offset, _) = offsets.into_iter().find(|&(_, fits)| fits).unwrap_or(offsets[0]);
        Timestamp::from_millis(self.as_utc()?.millis() - offset)
    }

    pub fn comes_twice_in(self, zone: &Zone) -> bool {
        matches!(self.offsets_in(zone), Some([(before, true), (after, true)]) if before != after)
    }

    /// The zone's offsets a day before and a day after, and whether a clock shows this under each.
    fn offsets_in(self, zone: &Zone) -> Option<[(i64, bool); 2]> {
        let shown = self.as_utc()?.millis();
        let before = zone.offset_millis(shown - DAY_MILLIS)?;
        let after = zone.offset_millis(shown + DAY_MILLIS)?;
        Some(
            [before, after]
                .map(|offset| (offset, zone.offset_millis(shown - offset) == Some(offset))),
        )
    }
}

/// A time zone with its history of offsets.
#[derive(Clone, Debug)]
pub struct Zone {
    name: Option<String>,
    /// What a zone without a name was made from.
    tzif: Option<Arc<[u8]>>,
    rules: Arc<tz::TimeZone>,
}

impl Zone {
    /// An IANA name such as `Europe/Berlin`, or a fixed offset such as `+02:00`.
    pub fn named(name: &str) -> Option<Self> {
        let rules = match tzdb_data::find_raw(name.as_bytes()) {
            Some(data) => tz::TimeZone::from_tz_data(data).ok()?,
            None => {
                let offset = name.parse::<chrono::FixedOffset>().ok()?;
                tz::TimeZone::fixed(offset.local_minus_utc()).ok()?
            }
        };
        let known = tzdb_data::TZ_NAMES.iter().find(|known| known.eq_ignore_ascii_case(name));
        Some(Self {
            name: Some(known.map_or(name, |known| known).to_owned()),
            tzif: None,
            rules: Arc::new(rules),
        })
    }

    /// From the contents of an `etc/localtime`, which do not name the zone.
    pub fn from_tzif(data: &[u8]) -> Option<Self> {
        Some(Self {
            name: None,
            tzif: Some(data.into()),
            rules: Arc::new(tz::TimeZone::from_tz_data(data).ok()?),
        })
    }

    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    pub fn tzif(&self) -> Option<&[u8]> {
        self.tzif.as_deref()
    }

    pub(super) fn offset_millis(&self, at_millis: i64) -> Option<i64> {
        let kind = self.rules.find_local_time_type(at_millis.div_euclid(1000)).ok()?;
        Some(i64::from(kind.ut_offset()) * 1000)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_zone(wall: &str, zone: &str) -> String {
        let wall = LocalTime::parse(wall, "%F %T").unwrap();
        wall.in_zone(&Zone::named(zone).unwrap()).unwrap().to_string()
    }

    #[test]
    fn other_spellings_of_an_instant_read_alike() {
        for text in [
            "2026-08-03T07:15:02.120Z",
            "2026-08-03 07:15:02.120999+00:00",
            "2026-08-03T09:15:02.12+0200",
        ] {
            assert_eq!(Timestamp::parse(text).unwrap().to_string(), "2026-08-03T07:15:02.120Z");
        }
    }

    #[test]
    fn a_wall_clock_follows_its_zone_through_the_year() {
        assert_eq!(in_zone("2026-01-10 12:00:00", "America/New_York"), "2026-01-10T17:00:00.000Z");
        assert_eq!(in_zone("2026-07-10 12:00:00", "America/New_York"), "2026-07-10T16:00:00.000Z");
        assert_eq!(in_zone("2026-11-01 01:30:00", "America/New_York"), "2026-11-01T05:30:00.000Z");
        assert_eq!(in_zone("2026-11-01 03:30:00", "America/New_York"), "2026-11-01T08:30:00.000Z");
        assert_eq!(in_zone("2026-07-10 12:00:00", "+05:30"), "2026-07-10T06:30:00.000Z");
    }

    #[test]
    fn only_a_version_7_uuid_has_a_time() {
        let time = Timestamp::from_uuid("019fc679-b1e0-7000-8000-00000000000a");
        assert_eq!(time.unwrap().to_string(), "2026-08-03T07:14:52.000Z");
        assert_eq!(Timestamp::from_uuid("019fc679-b1e0-4000-8000-00000000000a"), None);
    }
}
