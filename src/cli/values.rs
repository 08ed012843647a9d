//! The values of flags, as people type them. A spelling that could mean two things is refused.

use std::path::PathBuf;
use std::sync::LazyLock;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use regex::Regex;

use crate::analyze::filter::is_full_path;
use crate::model::{DAY_MILLIS, LocalTime, Timestamp, Zone};

/// A value of `--since` or `--until`.
#[derive(Clone, Copy)]
pub struct Bound {
    pub at: Timestamp,
    /// It names no zone, and was taken as UTC.
    pub lacks_zone: bool,
}

/// The parser of a flag whose value is one of a `words!` enum: `one_of(E::WORDS, E::ALL)`.
pub fn one_of<T: Copy + Send + Sync>(
    words: &'static [&'static str],
    values: &'static [T],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(words).try_map(move |word| {
        let index = words.iter().position(|known| known.eq_ignore_ascii_case(&word));
        index.map(|index| values[index]).ok_or("unknown word")
    })
}

/// An item of a list, which can have a space after its comma.
pub fn name(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|name| !name.is_empty()).ok_or("a name cannot be empty")
}

/// A legacy chat is named after its first words, with `_` for each space, so `,_` is inside an id.
pub fn session_ids(lists: &[String]) -> Vec<String> {
    split(lists, |_, next| !next.starts_with('_'))
}

/// A comma in a full path belongs to it, unless another full path follows.
pub fn projects(lists: &[String]) -> Vec<String> {
    split(lists, |item, next| {
        !is_full_path(item) || next.trim().is_empty() || is_full_path(next.trim_start())
    })
}

fn split(lists: &[String], is_end: fn(item: &str, next: &str) -> bool) -> Vec<String> {
    let mut all = Vec::new();
    for list in lists {
        let mut items: Vec<String> = Vec::new();
        for part in list.split(',') {
            match items.last_mut() {
                Some(item) if !is_end(item, part) => item.extend([",", part]),
                _ => items.push(part.trim_start().to_owned()),
            }
        }
        items.iter_mut().for_each(|item| item.truncate(item.trim_end().len()));
        // An empty item would be a part of everything.
        items.retain(|item| !item.is_empty());
        all.extend(if items.is_empty() { vec![list.clone()] } else { items });
    }
    all
}

/// A value that names no file is a list of files if it has commas.
pub fn files(lists: &[PathBuf]) -> Vec<PathBuf> {
    let items = |list: &PathBuf| match list.to_str() {
        Some(text) if !list.exists() => text.split(',').map(|item| item.trim().into()).collect(),
        _ => vec![list.clone()],
    };
    lists.iter().flat_map(items).collect()
}

/// A date stands for `into_day` milliseconds past its midnight.
pub fn bound(text: &str, into_day: i64) -> Result<Bound, &'static str> {
    const EXPECTED: &str =
        "expected 2026-08-03T07:15:00Z, 2026-08-03, or an age such as 90m, 1h30m, 3d or 2w";
    let text = text.trim();
    if text.strip_suffix('M').is_some_and(|amount| amount.trim().parse::<u32>().is_ok()) {
        return Err("M could be minutes or months; write 3m for minutes, or 90d for months");
    }
    // chrono would read the 26 of `26-03-04` as a year.
    let has_year = text.split_once('-').is_some_and(|(year, _)| year.len() == 4);
    let date = if has_year { text.to_ascii_uppercase() } else { String::new() };
    let wall = |pattern| {
        LocalTime::parse(&date, pattern).map(|time| time.as_utc().map_or(0, Timestamp::millis))
    };
    let zoned = Timestamp::parse(&date).map(Timestamp::millis).or_else(|| wall("%FT%T%.fZ"));
    let unzoned = ["%FT%T%.f", "%F %T%.f", "%FT%R", "%F %R"].into_iter().find_map(wall);
    let unzoned = unzoned.or_else(|| Some(wall("%F")? + into_day));
    let aged = || Timestamp::now().millis().checked_sub(age_millis(text)?);
    let millis = zoned.or(unzoned).or_else(aged).ok_or(EXPECTED)?;
    // Nothing is dated before 1970, so any earlier bound is as good as that.
    let at = Timestamp::from_millis(millis.max(1)).ok_or(EXPECTED)?;
    Ok(Bound { at, lacks_zone: unzoned.is_some() })
}

/// As `90m` or `1h30m`.
pub fn age_millis(text: &str) -> Option<i64> {
    let units =
        [('w', 7 * DAY_MILLIS), ('d', DAY_MILLIS), ('h', 3_600_000), ('m', 60_000), ('s', 1000)];
    let text = text.to_ascii_lowercase();
    let (mut rest, mut total) = (text.as_str(), None);
    for (unit, millis) in units {
        if let Some((amount, after)) = rest.split_once(unit) {
            *total.get_or_insert(0) += i64::from(amount.trim().parse::<u32>().ok()?) * millis;
            rest = after;
        }
    }
    total.filter(|_| rest.is_empty())
}

/// `UTC+2` is two hours ahead of UTC, as people write it. POSIX's `TZ` has the sign the other way.
pub fn zone(text: &str) -> Result<Zone, &'static str> {
    static OFFSET: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:UTC|GMT)? ?([+-])([0-9]{1,2}?)(?::?([0-5][0-9]))?$")
            .expect("the pattern is valid")
    });
    let text = text.trim().replace('−', "-").to_ascii_uppercase();
    let zone = match OFFSET.captures(&text) {
        Some(parts) => {
            let minutes = parts.get(3).map_or("00", |minutes| minutes.as_str());
            Zone::named(&format!("{}{:0>2}:{minutes}", &parts[1], &parts[2]))
        }
        None if text.starts_with(['+', '-']) => None,
        None if text == "Z" => Zone::named("UTC"),
        None => Zone::named(&text),
    };
    zone.ok_or("expected a name such as Europe/Berlin, or an offset such as +02:00 or UTC+2")
}

/// A filter with these values in words, as `user dev1 or dev2`.
pub fn any_of(what: &str, values: &[impl ToString]) -> Option<String> {
    let values: Vec<_> = values.iter().map(ToString::to_string).collect();
    (!values.is_empty()).then(|| format!("{what} {}", values.join(" or ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_offset_is_read_as_people_write_it() {
        let name = |text| zone(text).ok().and_then(|zone| zone.name().map(str::to_owned));
        for (text, expected) in [
            ("utc+2", "+02:00"),
            ("GMT-0530", "-05:30"),
            ("+530", "+05:30"),
            ("+10", "+10:00"),
            ("UTC +5:45", "+05:45"),
            ("europe/berlin", "Europe/Berlin"),
        ] {
            assert_eq!(name(text).as_deref(), Some(expected), "{text}");
        }
        for text in ["+02:00pm", "+5.5", "UTC+25", "+02:75", "2", "Berlin", ""] {
            assert_eq!(name(text), None, "{text}");
        }
    }

    #[test]
    fn an_age_adds_its_parts() {
        assert_eq!(["1h30m", "1H 30M", "90m"].map(age_millis), [Some(5_400_000); 3]);
        assert_eq!(["1h30", "30m1h", "1.5h", "3mo", "h", "", "-3d"].map(age_millis), [None; 7]);
    }

    #[test]
    fn a_date_needs_its_century_and_an_age_a_clear_unit() {
        let read = |text| bound(text, 0).map(|bound| (bound.at.to_string(), bound.lacks_zone));
        assert_eq!(read("2026-03-04t01:15:00z"), Ok(("2026-03-04T01:15:00.000Z".into(), false)));
        assert_eq!(read("2026-3-4"), Ok(("2026-03-04T00:00:00.000Z".into(), true)));
        for text in
            ["26-03-04", "04-03-26", "04-03-2026", "26-03-04 10:00", "3/4/2026", "3M", "3 M"]
        {
            assert!(read(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_comma_inside_a_name_parts_nothing() {
        let one = |text: &str| [text.to_owned()];
        assert_eq!(session_ids(&one("4be1, Hello,_you__May,")), ["4be1", "Hello,_you__May"]);
        assert_eq!(projects(&one(r"shop,/srv/a,b, C:\src")), ["shop", "/srv/a,b", r"C:\src"]);
        assert_eq!(projects(&one("shop , /srv/a,")), ["shop", "/srv/a"]);
        assert_eq!(projects(&one(",")), [","]);
    }
}
