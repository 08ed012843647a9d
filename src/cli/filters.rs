//! The flags that narrow a table.

use anyhow::ensure;
use clap::builder::NonEmptyStringValueParser;
use regex::{Regex, RegexSet};

use super::console;
use super::values::{self, Bound, one_of};
use crate::analyze::filter::{Criteria, Period};
use crate::model::human::DisplayZone;
use crate::model::{DAY_MILLIS, Event, TurnType};
use crate::output::terminal::YELLOW;

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// From this time on: RFC 3339, a date (UTC), or an age such as 90m, 1h30m, 3d or 2w
    #[arg(long, value_name = "TIME", value_parser = |text: &str| values::bound(text, 0))]
    since: Option<Bound>,

    /// Up to this time; a date includes that day
    #[arg(long, value_name = "TIME", value_parser = |text: &str| values::bound(text, DAY_MILLIS - 1))]
    until: Option<Bound>,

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
    owners: Owners,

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

/// The filters that apply to whole homes too.
#[derive(clap::Args)]
pub struct Owners {
    /// This account; with no INPUT it implies --all-users
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = values::name)]
    #[arg(help_heading = "Filters")]
    user: Vec<String>,

    /// This machine among those in the evidence
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = values::name)]
    #[arg(help_heading = "Filters")]
    host: Vec<String>,
}

impl Owners {
    pub fn criteria(&self) -> Criteria {
        Criteria { users: self.user.clone(), hosts: self.host.clone(), ..Criteria::default() }
    }
}

impl Filters {
    pub fn criteria(&self) -> anyhow::Result<Criteria> {
        let [since, until] = [self.since, self.until].map(|bound| bound.map(|bound| bound.at));
        if let (Some(since), Some(until)) = (since, until) {
            ensure!(since <= until, "--since ({since}) is after --until ({until})");
        }
        let patterns = RegexSet::new(self.r#match.iter().map(Regex::as_str))?;
        let projects = values::projects(&self.project);
        for path in projects.iter().filter(|path| path.contains(',')) {
            let hint = "for two projects, give the flag twice";
            console::styled(YELLOW, &format!("--project {path} is taken as one path; {hint}"));
        }
        Ok(Criteria {
            period: Period { since, until, strict: self.strict_time },
            sessions: values::session_ids(&self.session),
            projects,
            types: self.r#type.clone(),
            events: self.event.clone(),
            patterns: (!patterns.is_empty()).then_some(patterns),
            ..self.owners.criteria()
        })
    }

    /// Each filter that is in force, for a reader who does not know the flags.
    pub fn in_words(&self, zone: &DisplayZone) -> Vec<String> {
        let time = |words, bound: Option<Bound>| Some(format!("{words} {}", zone.time(bound?.at)));
        let all = [
            time("from", self.since),
            time("up to", self.until),
            match (self.strict_time, self.since.or(self.until)) {
                (true, _) => Some("dated events only".to_owned()),
                (false, Some(_)) => Some("settings of any date".to_owned()),
                (false, None) => None,
            },
            values::any_of("host", &self.owners.host),
            values::any_of("user", &self.owners.user),
            values::any_of("session", &self.session),
            values::any_of("project", &self.project),
            values::any_of("turn type", &self.r#type),
            values::any_of("event", &self.event),
            values::any_of("text that matches", &self.r#match),
        ];
        all.into_iter().flatten().collect()
    }

    /// Someone who reads times in `zone` may well have typed one in it.
    pub fn warn_if_not_in(&self, zone: &DisplayZone) {
        for (flag, bound) in [("--since", self.since), ("--until", self.until)] {
            if let Some(Bound { at, lacks_zone: true }) = bound
                && zone.offset_millis(at) != 0
            {
                let shown = format!("{} {}", zone.time(at), zone.name());
                console::styled(YELLOW, &format!("{flag} names no zone, so it is UTC: {shown}"));
            }
        }
    }
}
