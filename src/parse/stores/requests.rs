//! The requests to the model that some releases log whole. Each repeats the conversation so far, in
//! the form of the provider's API, so only its new end is read.
//!
//! Prompts are not taken from here: each harness mixes them with text of its own, and the log has
//! them as they were submitted.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::catalog::markers::MARKERS;
use crate::model::{Call, Event, Fingerprint, Forms, Name, Text};
use crate::parse::draft::Draft;
use crate::parse::item::Item;
use crate::parse::{content, tool};
use crate::read::json::{Json, Tape};

/// Where the conversation starts in a body: for the chat and messages APIs, and for Responses.
const LISTS: [&str; 2] = ["\"messages\":[", "\"input\":["];

/// Reads one session's requests, in order.
#[derive(Default)]
pub struct Requests {
    /// The messages of the latest request that held any event.
    previous: Vec<Message>,
    unanswered: HashMap<Name, VecDeque<Arc<Call>>>,
    tape: Tape,
}

#[derive(Clone)]
struct Message {
    length: usize,
    hash: u64,
    events: Vec<Fingerprint>,
    /// The last call in it or before it.
    last_call: Option<Fingerprint>,
}

enum Part {
    Message(Draft),
    Call(Arc<Call>, Text),
    Result(Name, Text),
}

impl Requests {
    /// The events in `body` that the request before it did not have. A body that is cut short gives
    /// those of its whole messages.
    pub fn read(&mut self, body: &str) -> Vec<Draft> {
        let starts = LISTS.iter().find_map(|list| Some(body.find(list)? + list.len()));
        let mut rest = starts.map_or("", |start| &body[start..]);
        let mut messages = Vec::new();
        for message in &self.previous {
            let repeated = rest.get(..message.length).map(|same| xxh3_64(same.as_bytes()));
            if repeated != Some(message.hash) {
                break;
            }
            rest = rest[message.length..].trim_start_matches(',');
            messages.push(message.clone());
        }
        // A harness rewrites older messages a little, and a compaction keeps some of them.
        let mut rewritten = HashMap::<Fingerprint, usize>::default();
        for &fingerprint in
            self.previous[messages.len()..].iter().flat_map(|message| &message.events)
        {
            *rewritten.entry(fingerprint).or_default() += 1;
        }
        let mut drafts = Vec::new();
        while let Ok(length) = self.tape.scan(rest) {
            let parts = parts(self.tape.value(rest));
            let hash = xxh3_64(&rest.as_bytes()[..length]);
            let mut last_call = messages.last().and_then(|message| message.last_call);
            let events: Vec<Fingerprint> =
                parts.iter().map(|part| part.fingerprint(&mut last_call)).collect();
            messages.push(Message { length, hash, events: events.clone(), last_call });
            for (part, fingerprint) in parts.into_iter().zip(events) {
                match rewritten.get_mut(&fingerprint).filter(|count| **count > 0) {
                    Some(count) => *count -= 1,
                    None => drafts.extend(self.draft(part)),
                }
            }
            rest = rest[length..].trim_start_matches(',');
        }
        // A request for a title is a conversation of its own, and a cut one has not replaced its end.
        let is_whole = rest.starts_with(']');
        let has_events = messages.iter().any(|message| !message.events.is_empty());
        if has_events && is_whole || !drafts.is_empty() {
            self.previous = messages;
        }
        drafts
    }

    fn draft(&mut self, part: Part) -> Option<Draft> {
        Some(match part {
            Part::Message(draft) => draft,
            Part::Call(call, arguments) => {
                let id = call.id.clone().unwrap_or_default();
                self.unanswered.entry(id).or_default().push_back(call.clone());
                Draft::call(&call, arguments)
            }
            Part::Result(id, output) => {
                let call = self.unanswered.get_mut(&id).and_then(VecDeque::pop_front);
                let call = call.unwrap_or_else(|| Arc::new(Call::lost(Some(id))));
                if output == MARKERS.request.missing_result {
                    return None;
                }
                let (text, status) = tool::read_output(&call, &output, None);
                Draft::result(&call, text, status)
            }
        })
    }
}

impl Part {
    /// A harness can shorten an older result, and ids repeat. So a result is known by its id and by
    /// the last call before it.
    fn fingerprint(&self, last_call: &mut Option<Fingerprint>) -> Fingerprint {
        match self {
            Self::Message(draft) => Fingerprint::words(draft.event, &draft.text),
            Self::Call(call, arguments) => {
                let id = call.id.as_deref().unwrap_or_default();
                *last_call.insert(Fingerprint::words(Event::Tool, arguments).and(id))
            }
            Self::Result(id, _) => {
                last_call.unwrap_or(Fingerprint::kind(Event::LateResult)).and(&**id)
            }
        }
    }
}

/// The events in one message, of any of the three APIs.
fn parts(message: Json) -> Vec<Part> {
    let mut parts = Vec::new();
    let content = message.get("content");
    if message.get("role").is("tool") {
        return Vec::from_iter(result(message.get("tool_call_id"), content));
    }
    if message.get("role").is("assistant") {
        let thoughts = content.items().map(|block| block.get("thinking"));
        parts.extend(said(Item::reasoning(thoughts.chain([message.get("reasoning_content")]))));
        let texts = content.items().map(|block| block.get("text")).chain([content]);
        parts.extend(texts.filter_map(Json::text).flat_map(|text| said(Item::Reply(text))));
    }
    for block in content.items().chain(message.get("tool_calls").items()).chain([message]) {
        let id = block.any(&["call_id", "id"]);
        match &*block.get("type").word() {
            "function" => parts.push(call(id, block.get("function"))),
            "tool_use" | "function_call" | "custom_tool_call" => parts.push(call(id, block)),
            "tool_result" => parts.extend(result(block.get("tool_use_id"), block.get("content"))),
            "function_call_output" | "custom_tool_call_output" => {
                parts.extend(result(id, block.get("output")));
            }
            "reasoning" => {
                let texts = block.get("summary").items().chain(block.get("content").items());
                parts.extend(said(Item::reasoning(texts)));
            }
            _ => {}
        }
    }
    parts
}

fn said(item: Item) -> impl Iterator<Item = Part> {
    let is_own = |draft: &Draft| !MARKERS.request.canned_words.contains(&draft.text);
    item.into_drafts().into_iter().filter(is_own).map(Part::Message)
}

fn call(id: Json, function: Json) -> Part {
    let arguments = content::text(function.any(&["arguments", "input"]));
    let namespace = function.get("namespace").str();
    let call =
        tool::call(&function.get("name").word(), namespace.as_deref(), id.name(), &arguments);
    // A harness adds and drops arguments when it repeats a call.
    Part::Call(Call { forms: Forms::default(), ..call }.into(), arguments)
}

fn result(id: Json, output: Json) -> Option<Part> {
    let output = content::text(output);
    let decoded = output.decode();
    let unwrapped = MARKERS.request.error_wrappers.iter().find_map(|(open, close)| {
        decoded.strip_prefix(open.as_str())?.rsplit_once(close.as_str()).map(|(inner, _)| inner)
    });
    Some(Part::Result(id.name()?, unwrapped.map_or_else(|| output.clone(), Text::from)))
}
