//! Response items: what the model saw or said.

use smallvec::SmallVec;

use super::record::{Record, Side};
use super::values::time;
use crate::catalog::markers::MARKERS;
use crate::model::{Detail, Digest, Event, Text, Timestamp};
use crate::parse::content::{self, Block};
use crate::parse::draft::Draft;
use crate::parse::item::{self, Item};
use crate::parse::message::{Claim, UserMessage};
use crate::parse::tool;
use crate::read::json::{Json, Tape};

const PROVENANCE: &str = "internal_chat_message_metadata_passthrough";

/// `None` if the type, or its shape, is not known.
pub fn decode(item: Json) -> Option<Record> {
    let id = || item.get("call_id").name().or_else(|| item.get("id").name());
    let kind = item.get("type").word();
    Some(match &*kind {
        "message" => message(item)?,
        "reasoning" => {
            let parts = item.get("summary").items().chain(item.get("content").items());
            Record::of_item(Side::Primary, Item::reasoning(parts), None)
        }
        "function_call" | "custom_tool_call" => {
            let input = content::text(item.any(&["arguments", "input"]));
            let id = if item.get("call_id").exists() { item.get("call_id").name() } else { id() };
            let namespace = item.get("namespace").str();
            let call = tool::call(&item.get("name").word(), namespace.as_deref(), id, &input);
            Record::Call(call.into(), input)
        }
        "local_shell_call" => {
            let call = tool::local_shell_call(id(), item.get("action"));
            let text = call.command.clone().unwrap_or_else(|| content::text(item.get("action")));
            Record::Call(call.into(), text)
        }
        "tool_search_call" => {
            let call = tool::call_with("tool_search", None, id(), item.get("arguments"));
            Record::Call(call.into(), content::text(item.get("arguments")))
        }
        "function_call_output" | "custom_tool_call_output" | "tool_search_output" => {
            // The earliest releases wrote `{"content": …, "success": …}`.
            let output = item.get("output").get("content").or(item.get("output"));
            let text = match output.exists() {
                true => content::text(output),
                false => item.get("tools").compact().into(),
            };
            let (id, name) = (item.get("call_id").name(), item.get("name").name());
            Record::Output { id, name, digest: Digest::of_text(&text), text }
        }
        "web_search_call" => Record::Search(Side::Primary, Box::new(item::web_search(id(), item))),
        "image_generation_call" => {
            Record::ToolItem(Box::new(item::image_generation(id(), item)), None)
        }
        "agent_message" => agent_message(item),
        "compaction" | "compaction_summary" | "context_compaction" | "other" => Record::Bookkeeping,
        _ => MARKERS.is_bookkeeping(&kind).then_some(Record::Bookkeeping)?,
    })
}

/// When an item was made, and in which turn.
pub fn provenance(item: Json<'_>) -> (Option<Timestamp>, Json<'_>) {
    let metadata = item.get(PROVENANCE);
    (time(metadata.get("create_time")), metadata.get("turn_id"))
}

pub fn user_message(item: Json) -> Option<UserMessage> {
    let mut kinds = item.get(PROVENANCE).get("content_item_kinds").items();
    let claimed = blocks(item)?.map(|block| {
        let claim = match &*kinds.next().unwrap_or_default().word() {
            "" | "unknown" => Claim::Silent,
            kind if kind.starts_with("user.") => Claim::Submitted,
            kind => Claim::Injected(kind.to_owned()),
        };
        (Block::of(block), claim)
    });
    Some(UserMessage::new(claimed))
}

/// A message from one agent to another.
pub fn agent_message(item: Json) -> Record {
    let recipients =
        std::iter::once(item.get("recipient")).chain(item.get("other_recipients").items());
    let recipients: Vec<_> = recipients.filter_map(Json::str).collect();
    let prefix =
        format!("agent message {} -> {}: ", item.get("author").word(), recipients.join(", "));
    let words = Some(content::text(item.get("content"))).filter(|words| !words.is_blank());
    let words = words.unwrap_or_else(|| crate::parse::content::ENCRYPTED.into());
    Record::AgentMessage(item.get("id").name(), Draft::quoting(Event::AgentMessage, &prefix, words))
}

fn blocks(item: Json<'_>) -> Option<impl Iterator<Item = Json<'_>>> {
    let content = Some(item.get("content")).filter(|content| content.exists())?;
    Some(content.items().chain((!content.is_array()).then_some(content)))
}

fn message(item: Json) -> Option<Record> {
    let role = item.get("role").str()?;
    if role == "user" {
        return Some(Record::User(Side::Primary, Box::new(user_message(item)?)));
    }
    let parts: SmallVec<[Text; 1]> =
        blocks(item)?.map(|block| Block::of(block).into_text()).collect();
    let text = Text::join(&parts, "\n");
    if role == "assistant" || text.is_blank() {
        return Some(Record::model_message(Side::Primary, Event::Reply, text, &parts));
    }
    let mut context = Draft::context_after(&format!("{role}: "), &role, &text);
    let saved: Vec<_> = parts.iter().flat_map(saved_prefixes).collect();
    if !saved.is_empty() {
        context.detail = Detail::SavedPrefixes(saved);
    }
    Some(Record::Note(context))
}

/// Each line after the heading is `- ` and a JSON array.
fn saved_prefixes(block: &Text) -> Vec<Vec<String>> {
    let Some(list) = block.trim_start().strip_prefix("Approved command prefix saved:") else {
        return Vec::new();
    };
    let mut tape = Tape::default();
    let prefix = |line: &str| {
        let words = tape.parse(line.trim().trim_start_matches('-')).ok()?.items();
        words.map(|word| word.str().map(Into::into)).collect()
    };
    list.decode().lines().filter_map(prefix).collect()
}
