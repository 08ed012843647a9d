//! Decodes a transcript's lines. This needs no session state, so it runs on any thread.

use smallvec::SmallVec;

use super::header::Header;
use super::settings::Settings;
use super::{event, response, tokens};
use crate::catalog::markers::MARKERS;
use crate::model::{Call, Damage, Event, Mark, Name, Text, Timestamp, Tokens};
use crate::parse::content;
use crate::parse::draft::Draft;
use crate::parse::item::{Item, ToolUse, unknown};
use crate::parse::message::UserMessage;
use crate::read::json::Json;
use crate::read::lines::{Chunk, Piece, Place};

pub struct Line {
    pub place: Place,
    pub written: Option<Timestamp>,
    /// When what it tells happened. Unlike `written`, this survives being copied into a fork.
    pub created: Option<Timestamp>,
    pub ordinal: Option<u64>,
    pub turn: Option<Name>,
    pub record: Record,
}

/// Which of the two records of one happening: what the model saw, or what the person was shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Primary,
    Twin,
}

pub enum Record {
    Header(Box<Header>),
    TurnContext(Box<Settings>),
    SettingsChange(Box<Settings>),
    TurnStarted(Text),
    TurnEnded {
        summary: Draft,
        last_reply: Option<Text>,
    },
    User(Side, Box<UserMessage>),
    Said(Side, Said),
    Search(Side, Box<ToolUse>),
    Call(Box<Call>, Text),
    Output {
        id: Option<Name>,
        name: Option<Name>,
        text: Text,
    },
    /// A call with its result, and when the call was made.
    ToolItem(Box<ToolUse>, Option<Timestamp>),
    /// Between agents. One with an id can be recorded twice.
    Letter(Option<Name>, Draft),
    Compacted(Draft, Vec<Recalled>),
    Tokens {
        total: Tokens,
        last: Option<Tokens>,
    },
    ResponseTokens {
        spent: Tokens,
        thread_total: Tokens,
    },
    Note(Draft),
    /// Only a copy of what other records tell.
    Repeat,
    Bookkeeping,
    Damage(Damage, String),
}

/// A reply or a piece of reasoning.
pub struct Said {
    pub event: Event,
    pub text: Text,
    /// A twin can repeat the whole or one part. The first of these is the twin's own.
    pub marks: SmallVec<[Mark; 1]>,
}

/// A prompt that a compaction kept in the model's memory.
pub struct Recalled {
    pub prompt: Draft,
    pub mark: Mark,
    pub created: Option<Timestamp>,
    pub turn: Option<Name>,
}

pub fn decode(chunk: &Chunk) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::with_capacity((chunk.size() / 1024).min(512));
    let mut last_turn: Option<Name> = None;
    chunk.pieces(is_envelope, |place, piece| {
        let (written, created, ordinal, turn) = Default::default();
        let mut line = Line { place, written, created, ordinal, turn, record: Record::Bookkeeping };
        match piece {
            Piece::Record(json) => line.read(json, &mut last_turn),
            Piece::Damage(damage, cause) => line.record = Record::Damage(damage, cause),
        }
        lines.push(line);
    });
    lines
}

pub fn is_envelope(json: Json) -> bool {
    json.get("type").str().is_some() && json.get("payload").is_object()
}

/// False if a line that starts with `start` is surely no header.
pub fn may_start_header(start: &[u8]) -> bool {
    let head = String::from_utf8_lossy(&start[..start.len().min(128)]);
    let kind = head
        .split_once(r#"","payload":"#)
        .and_then(|(envelope, _)| envelope.rsplit_once(r#""type":""#));
    kind.is_none_or(|(_, kind)| kind == "session_meta")
}

/// The header that `json` is, with an envelope or, before there was one, bare.
pub fn header(json: Json) -> Option<Header> {
    match json.get("type").str() {
        Some(kind) if kind == "session_meta" => {
            let mut header = Header::decode(json.get("payload"), false)?;
            header.started = header.started.or_else(|| time(json.get("timestamp")));
            Some(header)
        }
        None if json.get("timestamp").exists() => Header::decode(json, true),
        _ => None,
    }
}

impl Line {
    fn read(&mut self, json: Json, last_turn: &mut Option<Name>) {
        let (kind, payload) = (json.get("type").word(), json.get("payload"));
        self.written = time(json.get("timestamp"));
        self.ordinal = json.get("ordinal").uint();
        let mut turn = payload.get("turn_id");
        let record = match &*kind {
            "response_item" => {
                (self.created, turn) = response::provenance(payload);
                response::decode(payload)
            }
            "event_msg" => {
                self.created = event::created(payload);
                event::decode(payload)
            }
            "turn_context" if payload.is_object() => {
                Some(Record::TurnContext(Box::new(Settings::decode(payload))))
            }
            "compacted" if payload.is_object() => Some(compacted(payload)),
            "inter_agent_communication" => Some(response::letter(payload)),
            "token_usage_record" => tokens::decode(payload.get("usage")).map(|spent| {
                let thread_total = tokens::decode(payload.get("thread_token_usage"));
                Record::ResponseTokens { spent, thread_total: thread_total.unwrap_or(spent) }
            }),
            "realtime_item" => Some(realtime(payload)),
            "session_meta" | "" => match header(json) {
                Some(header) => Some(Record::Header(Box::new(header))),
                None => json.get("record_type").exists().then_some(Record::Bookkeeping),
            },
            _ if MARKERS.is_bookkeeping(&kind) => Some(Record::Bookkeeping),
            // Before the envelope, response items stood alone.
            _ => response::decode(json),
        };
        self.record = record.unwrap_or_else(|| {
            let name = format!("{kind}/{}", payload.get("type").word());
            let name = Some(name.trim_matches('/')).filter(|name| !name.is_empty());
            Record::Note(unknown(name.unwrap_or("record"), json))
        });
        if let Some(id) = turn.str().filter(|id| !id.is_empty()) {
            if last_turn.as_deref() != Some(&id) {
                *last_turn = Some(id.into());
            }
            self.turn = last_turn.clone();
        }
    }
}

impl Record {
    pub(super) fn of_item(side: Side, item: Item, started: Option<Timestamp>) -> Self {
        match item {
            Item::User(message) => Self::User(side, Box::new(message)),
            Item::Reply(text) => Self::said(side, Event::Reply, text, &[]),
            Item::Reasoning(parts) => {
                Self::said(side, Event::Reasoning, Text::join(&parts, "\n\n"), &parts)
            }
            Item::Tool(tool) if tool.call.event == Event::Web && tool.result.is_none() => {
                Self::Search(side, tool)
            }
            Item::Tool(tool) => Self::ToolItem(tool, started),
            Item::Note(draft) => Self::Note(draft),
            Item::Echo(_) => Self::Repeat,
        }
    }

    pub(super) fn said(side: Side, event: Event, text: Text, parts: &[Text]) -> Self {
        if text.is_blank() {
            return Self::Bookkeeping;
        }
        let whole = (event == Event::Reply).then_some(&text);
        let parts = if whole.is_some() && parts.len() == 1 { &[] } else { parts };
        let marks = whole.into_iter().chain(parts).map(|text| Mark::words(event, text)).collect();
        Self::Said(side, Said { event, text, marks })
    }
}

/// RFC 3339, or seconds or milliseconds since 1970 as a converter may have left it.
pub(super) fn time(value: Json) -> Option<Timestamp> {
    match value.str() {
        Some(text) => Timestamp::parse(&text),
        None => match value.float()? {
            millis if millis > 1e11 => Timestamp::from_millis(millis as i64),
            seconds => Timestamp::from_millis((seconds * 1000.0) as i64),
        },
    }
}

fn compacted(payload: Json) -> Record {
    let history: Vec<Json> = payload.get("replacement_history").items().collect();
    let is_user = |item: &Json| item.get("role").is("user");
    // A user message at the very end is the summary, and so is one that starts like one.
    let closing = history.last().copied().filter(is_user);
    let recall = |&item: &Json| {
        let message = response::user_message(item)?;
        let prompt = message.prompt().filter(|_| message.suspect.is_none())?.clone();
        let words = prompt.text.trim_start();
        let is_summary = MARKERS.summaries.iter().any(|start| words.starts_with(start.escaped()));
        let (created, turn) = response::provenance(item);
        let mark = Mark::words(Event::Prompt, prompt.words());
        (!is_summary).then(|| Recalled { prompt, mark, created, turn: turn.name() })
    };
    let kept = &history[..history.len() - usize::from(closing.is_some())];
    let recalled = kept.iter().filter(|item| is_user(item)).filter_map(recall).collect();
    let summary = payload.get("message").text().filter(|summary| !summary.is_blank());
    let text = match summary.or_else(|| Some(content::text(closing?.get("content")))) {
        Some(summary) => summary.prefixed("compaction summary: "),
        None => format!("compaction: replacement history of {} items", history.len()).into(),
    };
    Record::Compacted(Draft::new(Event::Compaction, text), recalled)
}

fn realtime(item: Json) -> Record {
    let spoken = item.get("text").text().filter(|_| item.get("type").is("transcript_segment"));
    match spoken {
        Some(text) if item.get("role").is("user") => {
            Record::User(Side::Primary, Box::new(UserMessage::submitted(text)))
        }
        Some(text) => Record::said(Side::Primary, Event::Reply, text, &[]),
        None => {
            let text =
                format!("realtime: {} {}", item.get("type").word(), content::without_media(item));
            Record::Note(Draft::new(Event::Turn, text))
        }
    }
}
