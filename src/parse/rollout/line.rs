//! Decodes a transcript's lines. This needs no session state, so it runs on any thread.

use super::header::Header;
use super::record::{CompactedPrompt, Record, Side};
use super::settings::Settings;
use super::values::{time, tokens};
use super::{event, response};
use crate::catalog::markers::MARKERS;
use crate::model::{Event, Name, Timestamp};
use crate::parse::content;
use crate::parse::draft::Draft;
use crate::parse::item::unknown;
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

pub fn decode(chunk: &Chunk) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::with_capacity((chunk.size() / 1024).min(512));
    let mut last_turn: Option<Name> = None;
    chunk.pieces(is_envelope, |place, piece| {
        let mut line = Line::blank(place);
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
    pub fn of(json: Json, place: Place) -> Self {
        let mut line = Self::blank(place);
        line.read(json, &mut None);
        line
    }

    fn blank(place: Place) -> Self {
        let (written, created, ordinal, turn) = Default::default();
        Self { place, written, created, ordinal, turn, record: Record::Bookkeeping }
    }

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
            "inter_agent_communication" => Some(response::agent_message(payload)),
            "token_usage_record" => tokens(payload.get("usage")).map(|spent| {
                let thread_total = tokens(payload.get("thread_token_usage"));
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

fn compacted(payload: Json) -> Record {
    let history: Vec<Json> = payload.get("replacement_history").items().collect();
    let is_user = |item: &Json| item.get("role").is("user");
    // A user message at the very end is the summary, and so is one that starts like one.
    let closing = history.last().copied().filter(is_user);
    let recall = |&item: &Json| {
        let message = response::user_message(item)?;
        let prompt = message.prompt().filter(|_| message.suspect.is_none())?.clone();
        let words = prompt.text.trim_start();
        let is_summary = MARKERS.summaries.iter().any(|start| words.starts_with(start));
        let (created, turn) = response::provenance(item);
        (!is_summary).then(|| CompactedPrompt { prompt, created, turn: turn.name() })
    };
    let kept = &history[..history.len() - usize::from(closing.is_some())];
    let prompts = kept.iter().filter(|item| is_user(item)).filter_map(recall).collect();
    let summary = payload.get("message").text().filter(|summary| !summary.is_blank());
    let text = match summary.or_else(|| Some(content::text(closing?.get("content")))) {
        Some(summary) => summary.prefixed("compaction summary: "),
        None => format!("compaction: replacement history of {} items", history.len()).into(),
    };
    Record::Compacted(Draft::new(Event::Compaction, text), prompts)
}

fn realtime(item: Json) -> Record {
    let spoken = item.get("text").text().filter(|_| item.get("type").is("transcript_segment"));
    match spoken {
        Some(text) if item.get("role").is("user") => {
            Record::User(Side::Primary, Box::new(UserMessage::submitted(text)))
        }
        Some(text) => Record::model_message(Side::Primary, Event::Reply, text, &[]),
        None => {
            let text =
                format!("realtime: {} {}", item.get("type").word(), content::without_media(item));
            Record::Note(Draft::new(Event::Turn, text))
        }
    }
}
