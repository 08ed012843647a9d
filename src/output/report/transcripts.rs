//! The report's second reading: as many transcripts as fit, and of the others the places that
//! findings lead to.

use std::cmp::Reverse;
use std::sync::{Arc, Weak};

use foldhash::HashMap;
use serde::Serialize;

use super::clip::shown;
use super::{SessionKey, Survey};
use crate::analyze::hunt::{Finding, HuntResult};
use crate::analyze::sessions::SessionRow;
use crate::catalog::rules::Level;
use crate::model::human::DisplayZone;
use crate::model::{Call, Detail, Event, Name, Origin, Outcome, Recovery, Row, Text, Timestamp};

/// The page's room for whole transcripts.
const ROOM: usize = 8_000_000;
/// About what the markup of one entry takes.
const MARKUP: usize = 200;
const MAX_SESSIONS: usize = 3000;
pub const MAX_FINDINGS: usize = 2000;
/// So that one noisy rule does not crowd out the others.
const MAX_FINDINGS_OF_A_RULE: usize = 200;

/// Where a record is, as findings and rows both give it.
type Place = (Name, Option<u64>, Option<u64>);

pub struct Transcripts<'a> {
    survey: &'a Survey,
    result: &'a HuntResult,
    zone: &'a DisplayZone,
    /// The findings that fit on the page.
    pub(super) findings: Vec<&'a Finding>,
    /// Those with the most severe findings first, then the latest.
    pub(super) sessions: Vec<Transcript<'a>>,
    pub(super) numbers: HashMap<SessionKey, usize>,
    /// For each record, the indexes of the `findings` that point to it. Removed once the record is
    /// seen.
    marks: HashMap<Place, Vec<usize>>,
    /// The entries of calls that await a result.
    open_calls: Vec<(Weak<Call>, usize, usize)>,
}

pub struct Transcript<'a> {
    pub session: &'a SessionRow,
    pub level: Option<Level>,
    pub finding_count: usize,
    pub is_whole: bool,
    pub entries: Vec<Entry>,
    /// Events passed over since the last entry.
    pub skipped: u64,
    /// The latest prompt, if it was passed over, and how many events were before it.
    prompt: Option<(Row, u64)>,
    /// The file of the last entry, and its place in time.
    clock: Option<(Name, Option<Timestamp>)>,
}

#[derive(Serialize)]
pub struct Entry {
    #[serde(skip)]
    pub order: Option<Timestamp>,
    skipped_before: u64,
    time: Option<String>,
    event: Event,
    /// `None` for a result whose call is not shown.
    text: Option<String>,
    recovered_from: Option<Recovery>,
    result: Option<Ending>,
    pub findings: Vec<usize>,
}

#[derive(Serialize)]
struct Ending {
    outcome: Outcome,
    exit_code: Option<i32>,
    text: String,
}

/// How many characters of a row are shown; `None` for the routine ones.
fn length(row: &Row) -> Option<usize> {
    use Event::{Context, Model, Reasoning, SessionStart, ThreadRecord, Turn, UnknownRecord};
    match row.event {
        Context | Model | Reasoning | SessionStart | ThreadRecord | Turn | UnknownRecord => None,
        _ if row.status().is_some() => Some(400),
        _ => Some(1500),
    }
}

pub fn weight(row: &Row) -> usize {
    length(row).map_or(0, |length| MARKUP + row.text.size().min(length) * 5 / 4)
}

fn place(origin: &Origin) -> Place {
    (origin.file.path.clone(), origin.line, origin.offset)
}

impl<'a> Transcripts<'a> {
    pub fn plan(survey: &'a Survey, result: &'a HuntResult, zone: &'a DisplayZone) -> Self {
        let mut of_rule: HashMap<&str, usize> = HashMap::default();
        let has_room = |finding: &&'a Finding| {
            let seen = of_rule.entry(&finding.rule.id).and_modify(|seen| *seen += 1).or_insert(1);
            *seen <= MAX_FINDINGS_OF_A_RULE
        };
        let findings: Vec<_> = result.findings.iter().filter(has_room).take(MAX_FINDINGS).collect();
        let mut marks: HashMap<_, Vec<_>> = HashMap::default();
        for (number, finding) in findings.iter().enumerate().filter(|(_, it)| it.event.is_some()) {
            marks.entry(place(&finding.origin)).or_default().push(number);
        }
        let sessions = choose(survey, result);
        let keys = sessions.iter().map(|transcript| SessionKey::of(transcript.session));
        let numbers = keys.zip(0..).collect();
        Self { survey, result, zone, findings, sessions, numbers, marks, open_calls: Vec::new() }
    }

    pub fn row(&mut self, row: &Row) {
        let key = row.scope.session_id.as_ref().map(|id| SessionKey::new(&row.origin.file, id));
        let Some(&number) = key.and_then(|key| self.numbers.get(&key)) else { return };
        let findings = self.take_marks(row);
        if let Detail::Result(call, _) = &row.detail
            && let Some(open) =
                self.open_calls.iter().rposition(|open| open.0.as_ptr() == Arc::as_ptr(call))
        {
            let (_, number, entry) = self.open_calls.remove(open);
            let entry = &mut self.sessions[number].entries[entry];
            entry.result = ending(row, self.result, !findings.is_empty());
            return entry.findings.extend(findings);
        }
        let transcript = &mut self.sessions[number];
        if findings.is_empty() {
            if length(row).is_none() || !self.survey.filter.keeps(row) {
                return;
            }
            if !transcript.is_whole {
                return transcript.pass_over(row);
            }
        }
        if let Some((prompt, before)) =
            transcript.prompt.take().filter(|_| row.event != Event::Prompt)
        {
            let after = std::mem::replace(&mut transcript.skipped, before) - before - 1;
            transcript.add(&prompt, Vec::new(), self.result, self.zone);
            transcript.skipped = after;
        }
        transcript.add(row, findings, self.result, self.zone);
        if let Detail::Call(call) = &row.detail {
            self.open_calls.retain(|(call, ..)| call.strong_count() > 0);
            self.open_calls.push((Arc::downgrade(call), number, transcript.entries.len() - 1));
        }
    }

    /// One record can give several rows, so the event must agree too.
    fn take_marks(&mut self, row: &Row) -> Vec<usize> {
        let Some(marks) = self.marks.get_mut(&place(&row.origin)) else { return Vec::new() };
        marks.extract_if(.., |number| self.findings[*number].event == Some(row.event)).collect()
    }
}

/// The sessions that the page lists, and which of them it shows whole.
fn choose<'a>(survey: &'a Survey, result: &HuntResult) -> Vec<Transcript<'a>> {
    let mut found: HashMap<SessionKey, (Level, usize)> = HashMap::default();
    for finding in &result.findings {
        if let Some(id) = &finding.scope.session_id {
            found
                .entry(SessionKey::new(&finding.origin.file, id))
                .or_insert((finding.level, 0))
                .1 += 1;
        }
    }
    let transcript = |session| {
        let (level, count) = found.get(&SessionKey::of(session)).copied().unzip();
        let (entries, skipped, prompt, clock) = Default::default();
        let finding_count = count.unwrap_or(0);
        Transcript {
            session,
            level,
            finding_count,
            is_whole: false,
            entries,
            skipped,
            prompt,
            clock,
        }
    };
    let mut sessions: Vec<_> = survey.sessions.iter().map(transcript).collect();
    sessions.sort_by_key(|transcript| Reverse((transcript.level, transcript.session.span())));
    sessions.truncate(MAX_SESSIONS);
    let mut room = ROOM;
    for transcript in &mut sessions {
        let weight = survey.weights.get(&SessionKey::of(transcript.session)).copied().unwrap_or(0);
        transcript.is_whole = weight <= room;
        room -= if transcript.is_whole { weight } else { 0 };
    }
    sessions
}

impl Transcript<'_> {
    fn pass_over(&mut self, row: &Row) {
        if matches!(row.event, Event::Prompt | Event::SubagentTask) && self.level.is_some() {
            self.prompt = Some((row.clone(), self.skipped));
        }
        self.skipped += 1;
    }

    /// Adds an entry. Entries from different files are merged by time, but those from one file keep
    /// their order.
    fn add(&mut self, row: &Row, findings: Vec<usize>, result: &HuntResult, zone: &DisplayZone) {
        let file = &row.origin.file.path;
        let clock = self.clock.take().filter(|(last, _)| last == file).and_then(|(_, at)| at);
        let order = clock.max(row.timestamp());
        self.clock = Some((file.clone(), order));
        let is_marked = !findings.is_empty();
        let text = match &row.detail {
            Detail::Result(..) => None,
            Detail::Call(call) => Some(match (&call.command, &call.tool) {
                (Some(command), _) => command.clone(),
                (None, Some(tool)) => row.text.prefixed(&format!("{tool} ")),
                (None, None) => row.text.clone(),
            }),
            _ => Some(row.text.clone()),
        };
        self.entries.push(Entry {
            order,
            skipped_before: std::mem::take(&mut self.skipped),
            time: row.timestamp().map(|at| zone.time(at)),
            event: row.event,
            text: text.map(|text| clipped(&text, row, result, is_marked)),
            recovered_from: row.recovered_from,
            result: ending(row, result, is_marked),
            findings,
        });
    }
}

fn ending(row: &Row, result: &HuntResult, is_marked: bool) -> Option<Ending> {
    let status = row.status()?;
    let text = clipped(row.words(), row, result, is_marked);
    Some(Ending { outcome: status.outcome, exit_code: status.exit_code, text })
}

fn clipped(text: &Text, row: &Row, result: &HuntResult, is_marked: bool) -> String {
    shown(text, length(row).filter(|_| !is_marked).unwrap_or(2000), &result.masker)
}
