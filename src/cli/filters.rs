//! The flags that narrow a table.

use anyhow::ensure;
use clap::builder::NonEmptyStringValueParser;
use regex::{Regex, RegexSet};

use super::one_of;
use crate::analyze::filter::{Criteria, Period};
use crate::model::{DAY_MILLIS, Event, LocalTime, Timestamp, TurnType};

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// From this time on: RFC 3339, a date (UTC), or an age such as 90m, 12h, 3d or 2w
    #[arg(long, value_name = "TIME", value_parser = |text: &str| instant(text, 0))]
    since: Option<Timestamp>,

    /// Up to this time; a date includes that day
    #[arg(long, value_name = "TIME", value_parser = |text: &str| instant(text, DAY_MILLIS - 1))]
    until: Option<Timestamp>,

    /// Drop undated rows, and standing settings dated outside the period
    #[arg(long)]
    strict_time: bool,

    /// Sessions whose id contains this
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    session: Vec<String>,

    /// Work in or below this full path, or in a folder whose path contains this
    #[arg(long, value_name = "PATH", value_parser = NonEmptyStringValueParser::new())]
    project: Vec<String>,

    #[command(flatten)]
    users: Users,

    /// Rows of this turn_type
    #[arg(long, value_delimiter = ',', value_parser = one_of(TurnType::WORDS, TurnType::ALL))]
    r#type: Vec<TurnType>,

    /// Rows of this event, such as prompt, command or file_write; `schema` lists them all
    #[arg(long, value_delimiter = ',', value_parser = one_of(Event::WORDS, Event::ALL))]
    #[arg(hide_possible_values = true)]
    event: Vec<Event>,

    /// Rows whose text, command or paths match; a call and its result stay together
    #[arg(long, value_name = "REGEX", value_parser = Regex::new, allow_hyphen_values = true)]
    r#match: Vec<Regex>,
}

/// The one filter that applies to whole homes too.
#[derive(clap::Args)]
pub struct Users {
    /// This account; with no INPUT it implies --all-users
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    #[arg(help_heading = "Filters")]
    user: Vec<String>,
}

impl Users {
    pub fn criteria(&self) -> Criteria {
        Criteria { users: self.user.clone(), ..Criteria::default() }
    }
}

impl Filters {
    pub fn criteria(&self) -> anyhow::Result<Criteria> {
        if let (Some(since), Some(until)) = (self.since, self.until) {
            ensure!(since <= until, "--since ({since}) is after --until ({until})");
        }
        let patterns = RegexSet::new(self.r#match.iter().map(Regex::as_str))?;
        Ok(Criteria {
            period: Period { since: self.since, until: self.until, strict: self.strict_time },
            sessions: self.session.clone(),
            only_session: None,
            projects: self.project.clone(),
            users: self.users.user.clone(),
            types: self.r#type.clone(),
            events: self.event.clone(),
            patterns: (!patterns.is_empty()).then_some(patterns),
        })
    }
}

/// A date stands for `into_day` milliseconds past its midnight. A time with no zone is UTC.
fn instant(text: &str, into_day: i64) -> Result<Timestamp, &'static str> {
    let wall = |pattern| {
        LocalTime::parse(text, pattern).map(|time| time.as_utc().map_or(0, Timestamp::millis))
    };
    let millis = Timestamp::parse(text)
        .map(Timestamp::millis)
        .or_else(|| {
            ["%FT%T%.f", "%F %T%.f", "%FT%R", "%F %R", "%FT%T%.fZ"].into_iter().find_map(wall)
        })
        .or_else(|| Some(wall("%F")? + into_day))
        .or_else(|| Some(Timestamp::now().millis() - age_millis(text)?));
    // Nothing is dated before 1970, so any earlier bound is as good as that.
    let instant = millis.and_then(|millis| Timestamp::from_millis(millis.max(1)));
    instant.ok_or("expected 2026-08-03T07:15:00Z, 2026-08-03, or an age such as 90m, 12h, 3d or 2w")
}

pub fn age_millis(text: &str) -> Option<i64> {
    let units =
        [('s', 1000), ('m', 60_000), ('h', 3_600_000), ('d', DAY_MILLIS), ('w', 7 * DAY_MILLIS)];
    units.into_iter().find_map(|(unit, millis)| {
        Some(i64::from(text.strip_suffix(unit)?.parse::<u32>().ok()?) * millis)
    })
}
