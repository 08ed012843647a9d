//! Numbers and times as a person reads them.

use super::Timestamp;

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

/// As `2026-08-03 07:15:02`, in UTC.
pub fn time(at: Timestamp) -> String {
    let text = at.to_string();
    format!("{} {}", &text[..10], &text[11..19])
}

/// The end of a session's id, which `show` accepts. The start is a timestamp, and so is alike in
/// sessions of the same period.
pub fn short_id(id: &str) -> &str {
    &id[id.ceil_char_boundary(id.len().saturating_sub(8))..]
}
