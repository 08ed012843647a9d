//! Which rows the user asked for.

use regex::RegexSet;

use super::shell::has_drive;
use crate::model::table::{Cell, Column, Kind, Table};
use crate::model::{Event, Timestamp, TurnType, human};

/// A row must meet every criterion that is given, each by any one of its values.
#[derive(Clone, Debug, Default)]
pub struct Criteria {
    pub period: Period,
    pub sessions: Vec<String>,
    /// A whole id, where `sessions` holds parts of ids.
    pub only_session: Option<String>,
    pub projects: Vec<String>,
    pub users: Vec<String>,
    pub hosts: Vec<String>,
    pub types: Vec<TurnType>,
    pub events: Vec<Event>,
    pub patterns: Option<RegexSet>,
}

impl Criteria {
    /// Whether it can leave out a row of an account that it selects.
    pub fn narrows_accounts(&self) -> bool {
        let Period { since, until, strict } = self.period;
        let has_lists = !(self.sessions.is_empty()
            && self.projects.is_empty()
            && self.types.is_empty()
            && self.events.is_empty());
        since.or(until).is_some()
            || strict
            || has_lists
            || self.only_session.is_some()
            || self.patterns.is_some()
    }

    /// Only what selects whole accounts.
    pub fn of_owners(&self) -> Self {
        Self { users: self.users.clone(), hosts: self.hosts.clone(), ..Self::default() }
    }
}

/// Both ends are included.
#[derive(Clone, Copy, Debug, Default)]
pub struct Period {
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// Undated rows go, and standing settings are judged by their time.
    pub strict: bool,
}

impl Period {
    pub fn holds(self, at: Option<Timestamp>) -> bool {
        at.map_or(!self.strict, |at| self.overlaps(at, at))
    }

    pub fn overlaps(self, first: Timestamp, last: Timestamp) -> bool {
        self.since.is_none_or(|since| since <= last)
            && self.until.is_none_or(|until| first <= until)
    }
}

/// [`Criteria`] bound to the columns of one table.
#[derive(Clone)]
pub struct Filter<T: Table> {
    period: Period,
    tests: Vec<Test<T>>,
    patterns: Option<RegexSet>,
}

#[derive(Clone)]
struct Test<T: 'static> {
    column: &'static Column<T>,
    wanted: Vec<String>,
    fits: Fits,
}

type Fits = fn(value: &str, wanted: &str) -> bool;

impl<T: Table> Filter<T> {
    /// Fails if the table lacks the column that a given criterion is about.
    pub fn new(criteria: &Criteria) -> anyhow::Result<Self> {
        fn spelled(values: &[impl ToString]) -> Vec<String> {
            values.iter().map(ToString::to_string).collect()
        }
        let candidates: [(_, _, _, Fits); 7] = [
            ("SESSION", "session_id", spelled(criteria.only_session.as_slice()), str::eq),
            ("--session", "session_id", criteria.sessions.clone(), human::id_contains),
            ("--project", "project_path", criteria.projects.clone(), is_in_project),
            ("--user", "user", criteria.users.clone(), str::eq_ignore_ascii_case),
            ("--host", "host", criteria.hosts.clone(), str::eq_ignore_ascii_case),
            ("--type", "turn_type", spelled(&criteria.types), str::eq),
            ("--event", "event", spelled(&criteria.events), str::eq),
        ];
        let mut tests = Vec::new();
        for (flag, name, wanted, fits) in candidates {
            match T::column(name) {
                _ if wanted.is_empty() => {}
                Some(column) => tests.push(Test { column, wanted, fits }),
                None => anyhow::bail!("{flag} does not apply to {}, which has no {name}", T::NAME),
            }
        }
        Ok(Self { period: criteria.period, tests, patterns: criteria.patterns.clone() })
    }

    pub fn keeps(&self, row: &T) -> bool {
        self.selects(row) && self.matches(row)
    }

    /// Everything but `--match`.
    pub fn selects(&self, row: &T) -> bool {
        let passes = |test: &Test<T>| match (test.column.cell)(row) {
            Cell::Str(value) => test.wanted.iter().any(|wanted| (test.fits)(value, wanted)),
            _ => false,
        };
        let in_period =
            self.period.holds(row.timestamp()) || row.is_standing() && !self.period.strict;
        in_period && self.tests.iter().all(passes)
    }

    pub fn has_patterns(&self) -> bool {
        self.patterns.is_some()
    }

    /// `--match` alone.
    pub fn matches(&self, row: &T) -> bool {
        let Some(patterns) = &self.patterns else { return true };
        let mut searched = T::COLUMNS.iter().filter(|column| {
            matches!(column.kind, Kind::Text | Kind::List | Kind::ListOrNull)
                || T::SEARCHED.contains(&column.name)
        });
        searched.any(|column| match (column.cell)(row) {
            Cell::Str(text) => patterns.is_match(text),
            Cell::Text(text) | Cell::Head(text, _) => patterns.is_match(&text.decode()),
            Cell::List(items) => items.iter().any(|item| patterns.is_match(item)),
            _ => false,
        })
    }
}

pub fn is_full_path(path: &str) -> bool {
    path.starts_with(['/', '\\']) || has_drive(path)
}

/// A full path names that folder and those below it; anything else is a part of the path. Letter
/// case and the kind of slash do not count, since the evidence can be of any OS.
fn is_in_project(path: &str, wanted: &str) -> bool {
    let fold = |byte: &u8| if *byte == b'\\' { b'/' } else { byte.to_ascii_lowercase() };
    let same = |one: &[u8], other: &[u8]| one.iter().map(fold).eq(other.iter().map(fold));
    let is_full = is_full_path(wanted);
    let (path, wanted) = (path.as_bytes(), wanted.trim_end_matches(['/', '\\']).as_bytes());
    if is_full || wanted.is_empty() {
        let ends_a_part = path.get(wanted.len()).is_none_or(|next| fold(next) == b'/');
        return ends_a_part && path.get(..wanted.len()).is_some_and(|start| same(start, wanted));
    }
    path.windows(wanted.len()).any(|part| same(part, wanted))
}
