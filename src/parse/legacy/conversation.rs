//! A conversation file: one JSON array of messages, rewritten whole at the end of each turn.

use std::hash::{Hash, Hasher};
use std::io;
use std::sync::Arc;

use xxhash_rust::xxh3::Xxh3;

use super::code::Fingerprint;
use super::message::{self, Part, code_call};
use super::name;
use crate::catalog::legacy::LEGACY;
use crate::model::{
    Call, Damage, Detail, Event, Flag, Name, Origin, Outcome, Row, Scope, Session, Status, Text,
    Time, TimeSource, Timestamp, Transcript, Zone,
};
use crate::read::array::Elements;
use crate::read::document::Document;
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
    /// The same in a copy of the file, also once the tool has resumed from the copy.
    pub digest: u64,
    /// The Python that it asked to run, unless that was declined.
    pub python: Option<Fingerprint>,
}

impl Conversation {
    pub fn read(artifact: &Artifact, zone: Option<&Zone>) -> io::Result<Self> {
        let document = Document::read(&artifact.source)?;
        let id = Name::from(name::stem(artifact));
        let mut reader = Reader {
            artifact,
            document: &document,
            scope: Arc::new(Scope { session_id: Some(id.clone()), ..Scope::default() }),
            time: name::first_saved(artifact, zone),
            messages: Vec::new(),
            call: None,
        };
        reader.read_array();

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

struct Reader<'a> {
    artifact: &'a Artifact,
    document: &'a Document,
    scope: Arc<Scope>,
    time: Option<Time>,
    messages: Vec<Message>,
    /// The turn's latest call and its message's index. Results follow it by position alone.
    call: Option<(Arc<Call>, usize)>,
}

impl Reader<'_> {
    fn read_array(&mut self) {
        let text = self.document.text().trim();
        let Some(inside) = text.strip_prefix('[') else {
            return self
                .damage(text, if text.is_empty() { "empty file" } else { "not a JSON array" });
        };
        let mut elements = Elements::new(inside, "role");
        while let Some(element) = elements.next() {
            match element {
                Ok(message) => self.message(message),
                Err(broken) => self.damage(broken.text, broken.error),
            }
        }
        if !elements.rest().is_empty() {
            self.damage(elements.rest(), "text after the array");
        }
    }

    fn origin(&self, text: &str) -> Origin {
        let offset = self.document.offset(self.document.position_of(text));
        let line = self.messages.len() as u64 + 1;
        Origin { file: self.artifact.file.clone(), line: Some(line), offset: Some(offset) }
    }

    fn damage(&mut self, text: &str, cause: impl std::fmt::Display) {
        let cause = format!("unparseable message ({cause}): {text}");
        let row = Row::damage(Damage::BadRecord, cause, self.origin(text));
        // It may have held a call, whose output must not go to an earlier one.
        self.call = None;
        self.push(vec![Row { scope: self.scope.clone(), ..row }]);
    }

    fn message(&mut self, message: Json) {
        let origin = self.origin(message.raw());
        // One fork of the tool dates its messages.
        let sent = message.get("sent_at").float().map(|seconds| (seconds * 1000.0) as i64);
        let sent =
            sent.and_then(Timestamp::from_millis).map(|at| at.taken_from(TimeSource::Record));
        let blank =
            Row::in_scope(Event::UnknownRecord, Text::default(), origin, self.scope.clone());
        let blank = Row { time: sent.or(self.time), ..blank };
        let rows = match message::parts(message) {
            Some(parts) => {
                parts.into_iter().filter_map(|part| self.row(part, blank.clone())).collect()
            }
            None => {
                vec![Row { text: format!("unknown record: {}", message.compact()).into(), ..blank }]
            }
        };
        self.push(rows);
    }

    fn row(&mut self, part: Part, blank: Row) -> Option<Row> {
        let said =
            |event, text: Text, blank| (!text.is_blank()).then_some(Row { event, text, ..blank });
        match part {
            Part::User(text) | Part::Output(text) if self.call.is_some() && is_refusal(&text) => {
                let asked = self.call.as_ref().and_then(|&(_, index)| self.messages.get_mut(index));
                asked.into_iter().for_each(|message| message.python = None);
                let refusal = self.result(text, Outcome::Declined, blank);
                self.call = None;
                Some(refusal)
            }
            Part::User(text) => {
                self.call = None;
                let mut injected = LEGACY.injected.iter();
                match injected.find(|known| text.escaped().starts_with(&known.start)) {
                    Some(known) => said(
                        Event::Context,
                        text.prefixed(&format!("context: {}: ", known.kind)),
                        blank,
                    ),
                    None => said(Event::Prompt, text, blank),
                }
            }
            Part::Attachment(text) => said(Event::Prompt, text, blank),
            Part::Reply(text) => said(Event::Reply, text, blank),
            Part::Reasoning(text) => said(Event::Reasoning, text, blank),
            Part::System(text) => said(Event::Context, text.prefixed("context: system: "), blank),
            Part::Code { language, code } => {
                let call = code_call(language, &code.decode());
                self.call = Some((call.clone(), self.messages.len()));
                Some(Row { event: call.event, text: code, detail: Detail::Call(call), ..blank })
            }
            // The tool saves no exit status, and an error is only more output.
            Part::Output(text) | Part::Picture(text) => {
                Some(self.result(text, Outcome::Unknown, blank))
            }
        }
    }

    fn result(&self, text: Text, outcome: Outcome, mut row: Row) -> Row {
        let lost = || Arc::new(Call::new(Event::Tool, None, None));
        let call = self.call.as_ref().map_or_else(lost, |(call, _)| call.clone());
        if text.head(2 * LEGACY.truncated.len()).trim_start().starts_with(&LEGACY.truncated) {
            row.flags.insert(Flag::Partial);
        }
        Row { event: call.event, text, detail: Detail::Result(call, Status::of(outcome)), ..row }
    }

    fn push(&mut self, rows: Vec<Row>) {
        let python = rows.iter().find_map(|row| match &row.detail {
            Detail::Call(call) if LEGACY.runs_in_kernel(call.tool.as_ref()?) => {
                Some(Fingerprint::of(&row.text.decode()))
            }
            _ => None,
        });
        self.messages.push(Message { digest: digest(&rows), python, rows });
    }
}

fn is_refusal(text: &Text) -> bool {
    LEGACY.declined.iter().any(|words| words == text.escaped())
}

/// A resumed conversation is saved with its silent outputs reworded, and with its pictures
/// described if the model cannot see.
fn digest(rows: &[Row]) -> u64 {
    let mut hasher = Xxh3::new();
    for row in rows {
        let text = row.text.escaped();
        let is_silent = row.text.is_blank() || text == LEGACY.no_output;
        let lasting = if is_silent || text.starts_with("[image") { "" } else { text };
        (row.event, row.turn_type(), lasting).hash(&mut hasher);
    }
    hasher.finish()
}
