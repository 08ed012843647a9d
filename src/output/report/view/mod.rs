//! The values that the templates are given. All evidence text is masked and clipped on its way here.

mod effects;
mod findings;
mod incidents;
mod recovered;
mod rotation;
mod scope;
mod sessions;
mod summary;

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use minijinja::{Value, context};

use super::survey::FirstRows;
use super::transcripts::{Kept, Shown};
use super::{Changed, Report, Transcripts, clip, words};
use crate::analyze::actions::Attribution;
use crate::analyze::hunt::Finding;
use crate::analyze::secrets::Masker;
use crate::analyze::sessions::SessionKey;
use crate::model::table::{Cell, Column, Table};
use crate::model::{EventId, Name, SourceFile, Timestamp, human};
use crate::output::transcript::EventOfHost;

const CELL_CHARS: usize = 400;
/// Evidence can make even a name of any length.
const NAME_CHARS: usize = 100;
/// The most lines of any list that has no limit of its own.
const MAX_LINES: usize = 512;

pub struct View<'a> {
    report: &'a Report<'a>,
    changed: &'a Changed,
    transcripts: &'a Transcripts<'a>,
    kept: Kept<'a>,
    /// Each of the page's lists is cut to half its length so many times.
    halvings: u32,
}

/// What leads to the entries of transcripts, so that they can lead back.
#[derive(Default)]
pub struct Links<'a> {
    /// By the entry's serial: incidents and their steps, counted from 1.
    steps: HashMap<u64, Vec<(usize, usize)>>,
    /// The same for findings, with their numbers if they are listed.
    findings: HashMap<u64, Vec<(&'a Finding, Option<usize>)>>,
}

impl<'a> View<'a> {
    pub fn new(
        report: &'a Report<'a>,
        changed: &'a Changed,
        transcripts: &'a Transcripts<'a>,
        halvings: u32,
    ) -> Self {
        Self { report, changed, transcripts, kept: Kept::of(transcripts), halvings }
    }

    /// All but the transcripts.
    pub fn lists(&self) -> (Value, Links<'a>) {
        let (request, mut links) = (self.report.request, Links::default());
        let findings = self.findings(&mut links);
        let incidents = self.incidents(&mut links);
        let lists = context! {
            // A known zone's name or an offset, and never the evidence's text.
            zone => Value::from_safe_string(request.zone.name()),
            several_hosts => self.has_several_hosts(),
            filters_rows => !request.row_filters.is_empty(),
            filters_findings => !(request.row_filters.is_empty() && request.finding_filters.is_empty()),
            summary => self.summary(),
            incidents,
            rotation => self.rotation(),
            sent => self.sent(),
            changed => self.changed(),
            standing => self.standing(),
            recovered => self.recovered(),
            findings,
            sessions => self.sessions(),
            scope => self.scope(),
        };
        (lists, links)
    }

    fn has_several_hosts(&self) -> bool {
        self.report.evidence.hosts.len() > 1
    }

    fn masker(&self) -> &Masker {
        &self.report.whole.result.masker
    }

    fn text(&self, text: &str) -> String {
        clip::shown(text, CELL_CHARS, self.masker())
    }

    fn time(&self, at: Option<Timestamp>) -> Option<String> {
        at.map(|at| self.report.request.zone.time(at))
    }

    /// A row of any table, by the names of its columns.
    fn record<T: Table>(&self, row: &T) -> Value {
        let value = |column: &Column<T>| match (column.cell)(row) {
            Cell::Null | Cell::Flags(_) => Value::from(()),
            Cell::Bool(value) => value.into(),
            Cell::Integer(value) => value.into(),
            Cell::Time(at) => self.time(Some(at)).into(),
            Cell::Str(text) if !Masker::applies_to(column) => human::head(text, CELL_CHARS).into(),
            Cell::Str(text) => self.text(text).into(),
            Cell::Text(text) | Cell::Head(text, _) => self.text(&text.decode()).into(),
            Cell::List(items) => self.text(&items.join(", ")).into(),
        };
        let columns = T::COLUMNS.iter().map(|column| (column.name, value(column)));
        BTreeMap::from_iter(columns).into()
    }

    /// As many of `all` as there is room for.
    fn list<T>(&self, all: &[T], line: impl FnMut(&T) -> Value) -> Value {
        let lines = all.iter().take(MAX_LINES >> self.halvings).map(line);
        some_of(all.len(), lines.collect())
    }

    /// Rows of the timeline, each with its text and its source.
    fn rows(&self, rows: &FirstRows) -> Value {
        let lines = rows.first.iter().take(MAX_LINES >> self.halvings).map(|row| {
            let session_id = row.scope.session_id.as_ref();
            context! {
                text => self.text(&row.text.decode()),
                source => words::source(&row.origin),
                place => self.place(&row.origin.file, session_id, row.timestamp(), row.event_id),
            }
        });
        some_of(rows.count, lines.collect())
    }

    fn texts(&self, texts: &[impl AsRef<str>]) -> Value {
        self.list(texts, |text| self.text(text.as_ref()).into())
    }

    fn entry(&self, file: &SourceFile, event_id: Option<EventId>) -> Option<(usize, &Shown<'a>)> {
        let event: EventOfHost = (file.host.clone(), event_id?);
        self.kept.entry(&event)
    }

    /// When and whose an event is, and where its link leads: to its entry, else to its session.
    fn place(
        &self,
        file: &SourceFile,
        session_id: Option<&Name>,
        at: Option<Timestamp>,
        event_id: Option<EventId>,
    ) -> Value {
        let entry = self.entry(file, event_id).map(|(_, shown)| shown.entry);
        let session = session_id.and_then(|id| self.kept.session(&SessionKey::new(file, id)));
        let link = entry.map(|entry| format!("e{}", entry.position.serial));
        context! {
            time => self.time(at),
            host => name(&file.host),
            user => name(&file.user),
            session => session_id.map(|id| human::short_id(id)),
            link => link.or(session.map(|number| format!("session-{number}"))),
        }
    }

    fn place_of_finding(&self, finding: &Finding) -> Value {
        let session_id = finding.scope.session_id.as_ref();
        self.place(&finding.origin.file, session_id, finding.at, finding.source_event_id)
    }

    fn place_of_call(&self, by: &Attribution) -> Value {
        let at = by.time.map(|time| time.at);
        self.place(&by.origin.file, by.scope.session_id.as_ref(), at, by.event_id)
    }
}

fn some_of(all: usize, lines: Vec<Value>) -> Value {
    context! { all, left_out => all - lines.len(), lines }
}

/// A host's or a user's. Neither is ever masked.
fn name(name: &Option<Name>) -> Option<&str> {
    name.as_deref().map(|name| human::head(name, NAME_CHARS))
}

/// The different ones, in order.
fn names<'n>(all: impl Iterator<Item = &'n Option<Name>>) -> Vec<String> {
    BTreeSet::from_iter(all.filter_map(name)).into_iter().map(str::to_owned).collect()
}
