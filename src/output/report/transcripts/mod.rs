//! The report's transcripts: as much of every session as there is room for, commands first.

mod entry;
mod kept;

use std::cmp::Reverse;
use std::io;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

pub use self::entry::Entry;
use self::entry::Texts;
pub use self::kept::{Counts, Kept, Shown, Transcript};
use super::room::Room;
use super::steps::{self, Mention};
use super::survey::session_of;
use super::{MAX_BYTES, Report, page};
use crate::analyze::actions::Action;
use crate::analyze::filter::Filter;
use crate::analyze::sessions::{SessionKey, SessionRow};
use crate::catalog::rules::Level;
use crate::model::table::Table;
use crate::model::{CallNumber, Event, EventId, Fact, Flag, Outcome, Row, SourceFile, Text, human};
use crate::output::transcript::EventOfHost;
use crate::output::transcript::entries::{self, Entries, Position};

/// So much of a text comes with its entry. The rest gets room later.
const START_CHARS: usize = 400;
const START_LINES: usize = 12;
const MAX_COMMAND_CHARS: usize = 256 << 10;
const MAX_TEXT_CHARS: usize = 8 << 10;
/// About what the markup takes.
const ENTRY_BYTES: usize = 110;
const OUTPUT_BYTES: usize = 26;
const HEADING_BYTES: usize = 700;
/// So many calls that send something are kept as the places of findings are.
const TRANSFERS: usize = 1024;

/// Every session gets room for one tier before any gets room for the next.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    /// An entry that a finding or a step leads to.
    Place,
    Command,
    RestOfCommand,
    PromptOrOtherCall,
    Message,
    Output,
    RestOfText,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Slot {
    Heading,
    Entry,
    RestOfText,
    Output,
    RestOfOutput,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    tier: Tier,
    /// Its place in [`Transcripts::sessions`].
    session: usize,
    serial: u64,
    slot: Slot,
}

enum Piece {
    Entry(Box<Entry>),
    /// With the size of the whole text that it is a part of.
    Text(String, usize),
}

pub struct Session<'a> {
    /// `None` for an account's rows of no session.
    pub row: Option<&'a SessionRow>,
    pub file: Arc<SourceFile>,
    pub level: Option<Level>,
    pub findings: usize,
    /// False if it is only here because an incident goes through it.
    pub is_selected: bool,
    /// Of its entries that pass the filters or are the places of findings.
    pub counts: Counts,
}

/// Of the rows of `actions`.
#[derive(Default, serde::Serialize)]
pub struct Calls {
    /// Whatever the filters keep.
    pub whole: u64,
    /// Those that the filters keep.
    all: u64,
    declined: u64,
}

pub struct Transcripts<'a> {
    report: &'a Report<'a>,
    filter: Filter<Row>,
    entries: Entries,
    /// The events that something on the page leads to.
    places: HashSet<EventOfHost>,
    /// Those of them that are results of calls whose entries are still to come.
    results: HashMap<CallNumber, Vec<EventId>>,
    /// Those with the most severe findings first, then the latest.
    sessions: Vec<Session<'a>>,
    numbers: HashMap<SessionKey, usize>,
    room: Room<Key, Piece>,
    pub(super) calls: Calls,
}

impl<'a> Transcripts<'a> {
    pub fn new(report: &'a Report<'a>, filter: Filter<Row>) -> Self {
        let of_stories = report.listed_stories(0).iter().flat_map(|it| steps::mentions(it, 0));
        let found = report.listed_findings(0).into_iter().map(Mention::found);
        let transfers = report.contacts.transfers.iter().take(TRANSFERS);
        let transfers =
            transfers.filter_map(|row| Some((row.by.origin.file.host.clone(), row.by.event_id?)));
        let places = of_stories.chain(found).filter_map(|it| it.event()).chain(transfers).collect();
        let sessions = ranked(report);
        let mut room = Room::new(MAX_BYTES);
        for (session, _) in sessions.iter().enumerate().filter(|(_, it)| it.is_selected) {
            let key = Key { tier: Tier::Command, session, serial: 0, slot: Slot::Heading };
            room.offer(key, || Some((Piece::Text(String::new(), 0), HEADING_BYTES)));
        }
        let keys = sessions.iter().filter_map(|session| session.row).map(SessionKey::of);
        Self {
            report,
            filter,
            entries: Entries::default(),
            places,
            results: HashMap::default(),
            numbers: keys.zip(0..).collect(),
            sessions,
            room,
            calls: Calls::default(),
        }
    }

    pub fn fact(&mut self, fact: &Fact) -> io::Result<()> {
        let mut entries = std::mem::take(&mut self.entries);
        let taken = entries.fact(fact, |position, entry| {
            match entry {
                entries::Entry::Action(action) => self.action(position, action),
                entries::Entry::Message(row) => self.message(position, row),
                entries::Entry::Result(row) | entries::Entry::Answer(row) if self.is_place(row) => {
                    match row.call().filter(|_| row.event != Event::LateResult) {
                        Some(call) => {
                            self.results.entry(call.number).or_default().extend(row.event_id)
                        }
                        None => self.message(position, row),
                    }
                }
                entries::Entry::Result(_) | entries::Entry::Answer(_) => {}
            }
            Ok(())
        });
        self.entries = entries;
        taken
    }

    /// Drops at least so many bytes, the least important first.
    pub(super) fn give_up(&mut self, bytes: usize) {
        self.room.give_up(bytes);
    }

    fn is_place(&self, row: &Row) -> bool {
        row.event_id.is_some_and(|id| self.places.contains(&(row.origin.file.host.clone(), id)))
    }

    fn action(&mut self, position: Position, action: &Action) {
        let passes = action.passes(&self.filter);
        if !action.row.flags.contains(Flag::Conflict) {
            self.calls.whole += 1;
            self.calls.all += u64::from(passes);
            self.calls.declined += u64::from(passes && action.outcome() == Some(Outcome::Declined));
        }
        let results = self.results.remove(&action.call.number).unwrap_or_default();
        let texts = Texts::of_action(action);
        let tier = match texts.is_command {
            _ if self.is_place(&action.row) || !results.is_empty() => Tier::Place,
            _ if !passes => return,
            true => Tier::Command,
            false => Tier::PromptOrOtherCall,
        };
        self.add(tier, position, &action.row, texts, || {
            Entry::of_action(position, action, results)
        });
    }

    fn message(&mut self, position: Position, row: &Row) {
        let is_left_out =
            matches!(row.event, Event::Context | Event::Reasoning) || entries::is_routine(row);
        let tier = match row.event {
            // Settings have a section of their own.
            _ if row.is_standing() && row.scope.session_id.is_none() => return,
            _ if self.is_place(row) => Tier::Place,
            _ if is_left_out || !self.filter.keeps(row) => return,
            Event::Prompt | Event::SubagentTask => Tier::PromptOrOtherCall,
            _ => Tier::Message,
        };
        self.add(tier, position, row, Texts::of_message(row), || Entry::of_row(position, row));
    }

    fn add(
        &mut self,
        tier: Tier,
        position: Position,
        row: &Row,
        Texts { text, is_command, output }: Texts,
        entry: impl FnOnce() -> Entry,
    ) {
        let session = self.number_of(row);
        let counts = &mut self.sessions[session].counts;
        *if is_command { &mut counts.commands } else { &mut counts.others } += 1;
        counts.outputs += u64::from(output.is_some());
        let key = |tier, slot| Key { tier, session, serial: position.serial, slot };
        if !self.room.admits(&key(tier, Slot::Entry)) {
            return;
        }
        let (rest_tier, chars) = match is_command {
            true => (Tier::RestOfCommand, MAX_COMMAND_CHARS),
            false => (Tier::RestOfText, MAX_TEXT_CHARS),
        };
        let (start, rest, bytes) = self.split(&text, chars);
        let entry = Entry { start, bytes, is_command, ..entry() };
        let size = ENTRY_BYTES + entry.size();
        self.room.offer(key(tier, Slot::Entry), || Some((Piece::Entry(entry.into()), size)));
        self.offer_text(key(rest_tier, Slot::RestOfText), rest, bytes);
        if let Some(output) = output.filter(|_| self.room.admits(&key(Tier::Output, Slot::Output)))
        {
            let (start, rest, bytes) = self.split(output, MAX_TEXT_CHARS);
            self.offer_text(key(Tier::Output, Slot::Output), start, bytes);
            self.offer_text(key(Tier::RestOfText, Slot::RestOfOutput), rest, bytes);
        }
    }

    fn offer_text(&mut self, key: Key, text: String, bytes: usize) {
        let markup = if key.slot == Slot::Output { OUTPUT_BYTES } else { 0 };
        self.room.offer(key, || {
            let size = markup + page::size_of_text(&text);
            (!text.is_empty()).then_some((Piece::Text(text, bytes), size))
        });
    }

    /// The start of the masked text, what follows that up to `chars`, and the size of it all.
    fn split(&self, text: &Text, chars: usize) -> (String, String, usize) {
        let text = self.report.whole.result.masker.masked(text.decode());
        let text = text.trim_end();
        let head = human::head(text, START_CHARS);
        let end = head.match_indices('\n').nth(START_LINES - 1).map_or(head.len(), |(at, _)| at);
        let (start, rest) = text.split_at(end);
        (start.to_owned(), human::head(rest, chars - start.chars().count()).to_owned(), text.len())
    }

    fn number_of(&mut self, row: &Row) -> usize {
        *self.numbers.entry(session_of(row)).or_insert_with(|| {
            self.sessions.push(Session {
                row: None,
                file: row.origin.file.clone(),
                level: None,
                findings: 0,
                is_selected: true,
                counts: Counts::default(),
            });
            self.sessions.len() - 1
        })
    }
}

fn ranked<'a>(report: &Report<'a>) -> Vec<Session<'a>> {
    let mut found = HashMap::<SessionKey, (Level, usize)>::default();
    // The most severe findings come first.
    for finding in &report.selected.result.findings {
        if let Some(id) = &finding.scope.session_id {
            let key = SessionKey::new(&finding.origin.file, id);
            found.entry(key).or_insert((finding.level, 0)).1 += 1;
        }
    }
    let selected: HashSet<_> = report.selected.survey.sessions.iter().map(SessionKey::of).collect();
    let session = |row: &'a SessionRow| {
        let key = SessionKey::of(row);
        let (level, findings) = found.get(&key).copied().unzip();
        Session {
            row: Some(row),
            file: row.file().clone(),
            level,
            findings: findings.unwrap_or(0),
            is_selected: selected.contains(&key),
            counts: Counts::default(),
        }
    };
    let mut sessions: Vec<_> = report.whole.survey.sessions.iter().map(session).collect();
    sessions.sort_by_key(|it| Reverse((it.level, it.row.and_then(SessionRow::span))));
    sessions
}
