//! What a line shows of its file and its session, when neither is known.

use super::header::{Header, is_uuid};
use super::values::time;
use super::{event, line, response};
use crate::model::{Name, Timestamp};
use crate::read::json::Json;

#[derive(Default)]
pub struct Clues {
    pub written: Option<Timestamp>,
    pub ordinal: Option<u64>,
    pub header: Option<Box<Header>>,
    pub thread: Option<Name>,
    pub turn: Option<Name>,
    pub step: Step,
    pub exchange: Option<Exchange>,
    /// When it happened, to the millisecond. A fork's copy keeps this, and gets a new `written`.
    pub happened: Option<Timestamp>,
    /// The latest time that its contents name.
    pub latest: Option<Timestamp>,
    /// Where in the line a type or a turn's id starts that has not the usual form.
    pub odd_value: Option<usize>,
}

/// A line's part in the turn that it names.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Step {
    Start,
    #[default]
    Inside,
    End,
    /// A command's end, which can be written in a later turn.
    MayBeLate,
}

/// A line's part in the exchange with the model.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exchange {
    Prompt,
    /// A reply or a thought.
    Answer,
    /// A call, a count of tokens, or the twin of a reply.
    Other,
    Result,
}

impl Clues {
    pub fn of(json: Json) -> Self {
        let (kind, payload) = (json.get("type").word(), json.get("payload"));
        let header = line::header(json).map(Box::new);
        if !payload.exists() {
            // A line of the history has `ts`. The time of a bare header can be local.
            return Self { header, written: time(json.get("ts")), ..Self::default() };
        }
        let turn_id = payload.get("turn_id").or(response::provenance(payload).1);
        let turn = turn_id.name();
        let is_word = |word: &str| word.bytes().all(|it| it.is_ascii_lowercase() || it == b'_');
        // Other ids are numbers and names. A version 7 UUID of these years starts with 01.
        let is_broken_uuid = |id: &Name| id.starts_with("01") && !is_uuid(id.as_bytes());
        let has_type = matches!(&*kind, "event_msg" | "response_item");
        let odd_value = match payload.get("type").str() {
            None if has_type => Some(payload),
            Some(word) if !is_word(&word) => Some(payload.get("type")),
            _ => turn.as_ref().is_some_and(is_broken_uuid).then_some(turn_id),
        };
        let started = turn.as_deref().and_then(Timestamp::from_uuid);
        let (step, happened) = match (&*kind, &*payload.get("type").word()) {
            ("event_msg", "task_started" | "turn_started") => (Step::Start, started),
            ("event_msg", "task_complete" | "turn_complete" | "turn_aborted") => {
                let took = started.zip(payload.get("duration_ms").int());
                let ended = took.map(|(started, took)| started.millis().saturating_add(took));
                (Step::End, ended.and_then(Timestamp::from_millis))
            }
            ("event_msg", _) => (Step::MayBeLate, time(payload.get("completed_at_ms"))),
            _ => (Step::Inside, None),
        };
        let exchange = match (&*payload.get("type").word(), &*payload.get("role").word()) {
            ("message", "user") => Some(Exchange::Prompt),
            ("reasoning" | "agent_reasoning", _) | ("message", "assistant") => {
                Some(Exchange::Answer)
            }
            ("function_call" | "custom_tool_call" | "agent_message" | "token_count", _) => {
                Some(Exchange::Other)
            }
            ("function_call_output" | "custom_tool_call_output", _) => Some(Exchange::Result),
            _ => None,
        };
        Self {
            exchange,
            written: time(json.get("timestamp")),
            ordinal: json.get("ordinal").uint(),
            thread: payload.get("thread_id").name().filter(|_| header.is_none()),
            header,
            turn,
            step,
            happened,
            odd_value: odd_value.map(|it| it.raw().as_ptr().addr() - json.raw().as_ptr().addr()),
            latest: started.max(event::created(payload)).max(response::provenance(payload).0),
        }
    }
}
