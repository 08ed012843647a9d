//! Numbers and times as a person reads them.

use super::{LocalTime, Timestamp, Zone};

/// The zone in which a person reads times. The default is UTC.
#[derive(Clone, Debug, Default)]
pub struct DisplayZone(pub Option<Zone>);

impl DisplayZone {
    /// As `UTC`, `Europe/Berlin` or `UTC+02:00`.
    pub fn name(&self) -> String {
        match self.0.as_ref().and_then(Zone::name).unwrap_or("UTC") {
            offset if offset.starts_with(['+', '-']) => format!("UTC{offset}"),
            name => name.to_owned(),
        }
    }

    pub fn offset_millis(&self, at: Timestamp) -> i64 {
        self.0.as_ref().and_then(|zone| zone.offset_millis(at.millis())).unwrap_or(0)
    }

    /// As `2026-08-03 07:15:02`. In the hour that comes twice when clocks go back, the offset follows.
    pub fn time(&self, at: Timestamp) -> String {
        let offset = self.offset_millis(at);
        let shown = LocalTime::shown_at(at, offset);
        let mut text = shown.format("%F %T");
        if self.0.as_ref().is_some_and(|zone| shown.comes_twice_in(zone)) {
            let (sign, minutes) = (if offset < 0 { '-' } else { '+' }, offset.abs() / 60_000);
            text += &format!("{sign}{:02}:{:02}", minutes / 60, minutes % 60);
        }
        text
    }

    /// The date, and the time of day with any offset.
    pub fn date_and_time(&self, at: Timestamp) -> (String, String) {
        let text = self.time(at);
        text.split_once(' ').map(|(date, time)| (date.into(), time.into())).unwrap_or_default()
    }

    pub fn is_same_day(&self, one: Timestamp, other: Timestamp) -> bool {
        self.date_and_time(one).0 == self.date_and_time(other).0
    }
}

/// As `1,234,567`.
pub fn number(value: impl Into<i128>) -> String {
    let value = value.into();
    let digits = value.unsigned_abs().to_string();
    let mut text = String::from(if value < 0 { "-" } else { "" });
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// As `1 row` or `1,200 rows`.
pub fn count(value: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(value), if value == 1 { "" } else { "s" })
}

/// As `900 B` or `1.5 MB`.
pub fn bytes(value: u64) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    let unit = units.into_iter().find(|(size, _)| value as f64 >= *size);
    unit.map_or(format!("{value} B"), |(size, name)| format!("{:.1} {name}", value as f64 / size))
}

/// As `40 ms`, `2.5 s` or `3 min 20 s`.
pub fn duration(millis: u64) -> String {
    match millis {
        ..1000 => format!("{millis} ms"),
        1000..60_000 => format!("{}.{} s", millis / 1000, millis % 1000 / 100),
        _ => format!("{} min {} s", number(millis / 60_000), millis / 1000 % 60),
    }
}

/// Whether a session's id has `part` in it, in any letter case.
pub fn id_contains(id: &str, part: &str) -> bool {
    part.is_empty()
        || id.as_bytes().windows(part.len()).any(|own| own.eq_ignore_ascii_case(part.as_bytes()))
}

/// The end of a session's id, which `show` accepts. The start is a timestamp, and so is alike in
/// sessions of the same period.
pub fn short_id(id: &str) -> &str {
    &id[id.ceil_char_boundary(id.len().saturating_sub(8))..]
}

/// The first `chars` characters of `text`.
pub fn head(text: &str, chars: usize) -> &str {
    text.char_indices().nth(chars).map_or(text, |(end, _)| &text[..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_hour_that_comes_twice_has_its_offset() {
        let zone = DisplayZone(Zone::named("America/New_York"));
        let shown = ["04:59:59", "05:30:00", "06:30:00", "07:00:00"].map(|time| {
            zone.date_and_time(Timestamp::parse(&format!("2026-11-01T{time}Z")).unwrap()).1
        });
        assert_eq!(shown, ["00:59:59", "01:30:00-04:00", "01:30:00-05:00", "02:00:00"]);
    }
}
