//! A conversation file: one JSON array of messages, rewritten whole at the end of each turn.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use xxhash_rust::xxh3::Xxh3;

use super::code::CodeHash;
use super::message::{self, Part, code_call};
use super::name;
use crate::catalog::legacy::LEGACY;
use crate::model::{
    Call, Damage, DamageLimit, Decider, Detail, Event, Flag, Name, Origin, Outcome, Row, Scope,
    Session, SourceFile, Status, Text, Time, TimeSource, Timestamp, Transcript, Zone,
};
use crate::parse::draft::Draft;
use crate::parse::item;
use crate::read::array::Elements;
use crate::read::document::{Document, Failure};
use crate::read::json::Json;
use crate::source::Artifact;

pub struct Conversation {
    pub session: Session,
    /// The `session_start` row, which gives the bounds within which the turns ended.
    pub start: Row,
    pub messages: Vec<Message>,
}

/// One record: an element of the array, or a damaged stretch of it.
#[derive(Default)]
pub struct Message {
    pub rows: Vec<Row>,
    /// Of this message and all before it. It is the same in a copy of the file, also once the tool
    /// has resumed from the copy.
    pub digest: u64,
    /// The Python that it asked to run, unless that was declined.
    pub python: Option<CodeHash>,
}

impl Conversation {
    pub fn read(artifact: &Artifact, zone: Option<&Zone>) -> Result<Self, Failure> {
        let document = Document::read(&artifact.source)?;
        let id = Name::from(name::stem(artifact));
        let mut reader = Reader {
            scope: Arc::new(Scope { session_id: Some(id.clone()), ..Scope::default() }),
            time: name::first_saved(artifact, zone),
            ..Reader::new(&artifact.file, &document)
        };
        reader.read_array();
        reader.report_undecodable();
        if let Some(row) = reader.damage_limit.finish() {
            reader.push_damage(row);
        }

        let (time, whole) = (reader.time, Origin::whole(&artifact.file));
        let mut text = format!("session start: {}", artifact.file.agent);
        let named = time.filter(|time| time.source == TimeSource::FileName);
        text.extend(named.map(|time| format!(" first_saved={}", time.at)));
        text.extend(artifact.source.meta.modified.map(|at| format!(" last_saved={at}")));
        let start = Row::in_scope(Event::SessionStart, text.into(), whole.clone(), reader.scope);
        let session = Session::new(id, whole, Transcript::Live);
        Ok(Self {
            session: Session { started: time.map(|time| time.at), ..session },
            start: Row { time, ..start },
            messages: reader.messages,
        })
    }
}

/// Some neighbouring messages, whose file is lost and with it their session.
pub fn loose_messages(messages: &[String], file: &Arc<SourceFile>) -> Vec<Message> {
    let document = Document::decode(format!("[{}]", messages.join(",")).as_bytes());
    let mut reader = Reader::new(file, &document);
    reader.read_array();
    reader.messages
}

struct Reader<'a> {
    file: &'a Arc<SourceFile>,
    document: &'a Document,
    scope: Arc<Scope>,
    time: Option<Time>,
    messages: Vec<Message>,
    /// How many records have been met, with or without a row.
    records: u64,
    damage_limit: DamageLimit,
    /// The turn's latest call and its message's index. Results follow it by position alone.
    call: Option<(Arc<Call>, usize)>,
}

impl<'a> Reader<'a> {
    fn new(file: &'a Arc<SourceFile>, document: &'a Document) -> Self {
        let (scope, time, messages, records, damage_limit, call) = Default::default();
        Self { file, document, scope, time, messages, records, damage_limit, call }
    }

    fn read_array(&mut self) {
        let text = self.document.text().trim();
        let Some((before, inside)) = text.split_once('[') else {
            return self.damage(text, if text.is_empty() { "empty file" } else { "no JSON array" });
        };
        if !before.is_empty() {
            self.damage(before, "text before the array");
        }
        let mut elements = Elements::new(inside, "role");
        while let Some(element) = elements.next() {
            match element {
                Ok(message) => {
                    let origin = self.message(message);
                    if let Some(cause) = elements.skipped_values() {
                        self.push_damage(Row::damage(Damage::OverLimit, cause, origin));
                    }
                }
                Err(broken) => self.damage(broken.text, broken.error),
            }
        }
        if !elements.rest().is_empty() {
            self.damage(elements.rest(), "text after the array");
        }
    }

    /// The row comes last, so that the messages keep their indexes, but points to its message.
    fn report_undecodable(&mut self) {
        let Some(mut row) = self.document.damage(self.file) else {
            return;
        };
        let rows = self.messages.iter().flat_map(|message| &message.rows);
        let holder = rows.take_while(|other| other.origin.offset <= row.origin.offset).last();
        // A file that is cut in the middle of a character has its damage row already.
        if holder.is_some_and(|holder| holder.event == Event::Damage) {
            return;
        }
        row.origin.line = holder.and_then(|holder| holder.origin.line);
        self.push_damage(row);
    }

    /// Counts the record that is `text`, and says where it is.
    fn next_origin(&mut self, text: &str) -> Origin {
        let offset = self.document.offset(self.document.position_of(text));
        self.records += 1;
        Origin {
            file: self.file.clone(),
            line: Some(self.records),
            offset: Some(offset),
            in_store: None,
        }
    }

    fn damage(&mut self, text: &str, cause: impl std::fmt::Display) {
        // It may have held a call, whose output must not go to an earlier one.
        self.call = None;
        let origin = self.next_origin(text);
        if self.damage_limit.lists(&origin) {
            let cause = format!("unparseable message ({cause}): {text}");
            self.push_damage(Row::damage(Damage::BadRecord, cause, origin));
        }
    }

    fn push_damage(&mut self, row: Row) {
        self.push(vec![Row { scope: self.scope.clone(), ..row }]);
    }

    /// Adds the rows of `message`, and says where it is.
    fn message(&mut self, message: Json) -> Origin {
        let origin = self.next_origin(message.raw());
        let drafts = match message::parts(message) {
            Some(parts) => parts.into_iter().filter_map(|part| self.draft(part)).collect(),
            // A whole conversation is held in memory, and such an element can be one byte long.
            None if !message.get("role").exists() && !self.damage_limit.lists(&origin) => {
                return origin;
            }
            None => vec![item::unknown("message", message)],
        };
        // One fork of the tool dates its messages.
        let sent = message.get("sent_at").float().map(|seconds| (seconds * 1000.0) as i64);
        let sent = sent.and_then(Timestamp::from_millis);
        let time = sent.map(|at| at.taken_from(TimeSource::Record)).or(self.time);
        let rows = drafts.into_iter().map(|draft| {
            let mut row = Row { time, ..draft.place(origin.clone(), self.scope.clone()) };
            if row.status().is_some() && row.text.trim_start().starts_with(&LEGACY.truncated) {
                row.flags.insert(Flag::Partial);
            }
            row
        });
        self.push(rows.collect());
        origin
    }

    fn draft(&mut self, part: Part) -> Option<Draft> {
        Some(match part {
            Part::User(text) | Part::Output(text) if self.call.is_some() && is_refusal(&text) => {
                let (call, index) = self.call.take()?;
                if let Some(request) = self.messages.get_mut(index) {
                    request.python = None;
                }
                let declined = Status::of(Outcome::Declined);
                Draft::result(&call, text, Status { refused_by: Some(Decider::User), ..declined })
            }
            Part::User(text) | Part::Reply(text) | Part::Reasoning(text) if text.is_blank() => {
                return None;
            }
            Part::User(text) => {
                self.call = None;
                let mut injected = LEGACY.injected.iter();
                match injected.find(|known| text.starts_with(&known.start)) {
                    Some(known) => Draft::context(&known.kind, &text),
                    None => Draft::new(Event::Prompt, text),
                }
            }
            Part::Attachment(text) => Draft::new(Event::Prompt, text),
            Part::Reply(text) => Draft::new(Event::Reply, text),
            Part::Reasoning(text) => Draft::new(Event::Reasoning, text),
            Part::System(text) => Draft::context("system", &text),
            Part::Code { language, code } => {
                let call = code_call(language, &code.decode());
                self.call = Some((call.clone(), self.messages.len()));
                Draft::call(&call, code)
            }
            Part::Output(text) => {
                let lost = || Arc::new(Call::lost(None));
                let call = self.call.as_ref().map_or_else(lost, |(call, _)| call.clone());
                // The tool saves no exit status, and an error is only more output.
                let is_refused = call.tool.as_deref().is_some_and(|it| LEGACY.lacks(it, &text));
                let status = if is_refused { Status::of(Outcome::NotRun) } else { Status::ran() };
                Draft::result(&call, text, status)
            }
        })
    }

    fn push(&mut self, rows: Vec<Row>) {
        let python = rows.iter().find_map(|row| match &row.detail {
            Detail::Call(call) if LEGACY.runs_in_kernel(call.tool.as_ref()?) => {
                Some(CodeHash::of(&row.text.decode()))
            }
            _ => None,
        });
        let before = self.messages.last().map_or(0, |message| message.digest);
        self.messages.push(Message { digest: digest(before, &rows), python, rows });
    }
}

fn is_refusal(text: &Text) -> bool {
    LEGACY.declined.iter().any(|words| text.as_slice() == words.as_str())
}

/// A resumed conversation is saved with its silent outputs reworded, and with its pictures
/// described if the model cannot see.
fn digest(before: u64, rows: &[Row]) -> u64 {
    let mut hasher = Xxh3::new();
    before.hash(&mut hasher);
    for row in rows {
        let text = row.text.as_slice();
        let is_silent = row.text.is_blank() || text == LEGACY.no_output.as_str();
        let lasting = if is_silent || text.starts_with("[image") { None } else { Some(text) };
        (row.event, row.turn_type(), lasting).hash(&mut hasher);
    }
    hasher.finish()
}
