//! Thread items: what the user interface showed. One shape serves a transcript's `item_completed`
//! and its older events, a database's `item_json` in camel case, and what is carved from one.

mod tools;

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::content::{self, Block};
use super::draft::Draft;
use super::message::{self, Claim, UserMessage};
use super::tool;
use crate::model::{Call, Detail, Event, Status, Text};
use crate::read::json::Json;

#[derive(Clone, Debug)]
pub enum Item {
    User(UserMessage),
    Reply(Text),
    /// Its summaries, then its raw parts. None is blank.
    Reasoning(SmallVec<[Text; 1]>),
    Tool(Box<ToolUse>),
    /// A row that no response item repeats.
    Note(Draft),
    /// A row for something that a transcript tells better elsewhere: a compaction, a hook's prompt.
    Echo(Draft),
}

#[derive(Clone, Debug)]
pub struct ToolUse {
    pub call: Call,
    pub arguments: Text,
    pub result: Option<(Text, Status)>,
}

impl Item {
    /// An item of an unknown type is an `unknown_record` note.
    pub fn decode(item: Json) -> Self {
        let mut kind = item.get("type").word().into_owned();
        if let Some(first) = kind.get_mut(..1) {
            first.make_ascii_uppercase();
        }
        Self::of_kind(&kind, item)
            .unwrap_or_else(|| Self::Note(unknown(&format!("item {kind}"), item)))
    }

    /// The item that an event of a transcript without pages stands for, if it is one.
    pub fn from_event(kind: &str, event: Json) -> Option<Self> {
        let kind = match kind {
            "user_message" => return Some(Self::User(submitted(event))),
            "agent_message" => return Some(Self::Reply(event.get("message").text()?)),
            "agent_reasoning" | "agent_reasoning_raw_content" => {
                return Some(Self::reasoning([event.get("text")]));
            }
            "exec_command_end" => "CommandExecution",
            "patch_apply_end" => "FileChange",
            "mcp_tool_call_end" => "McpToolCall",
            "dynamic_tool_call_response" => "DynamicToolCall",
            "web_search_end" => "WebSearch",
            "image_generation_end" => "ImageGeneration",
            "view_image_tool_call" => "ImageView",
            "sub_agent_activity" => "SubAgentActivity",
            "entered_review_mode" => "EnteredReviewMode",
            "exited_review_mode" => "ExitedReviewMode",
            _ if kind.starts_with("collab_") && kind.ends_with("_end") => "CollabAgentToolCall",
            _ => return None,
        };
        Self::of_kind(kind, event)
    }

    /// From the parts of a reasoning item, each a string or a block.
    pub fn reasoning<'a>(parts: impl IntoIterator<Item = Json<'a>>) -> Self {
        let mut texts: SmallVec<[Text; 1]> = SmallVec::new();
        for text in
            parts.into_iter().filter_map(|part| part.text().or_else(|| part.get("text").text()))
        {
            if !text.is_blank() && texts.last() != Some(&text) {
                texts.push(text);
            }
        }
        Self::Reasoning(texts)
    }

    /// This item as another store than the transcript has it. That may have clipped its output.
    pub fn into_stored(mut self) -> Self {
        if let Self::Tool(tool) = &mut self
            && let Some((output, status)) = &mut tool.result
            && tool::clipped_at(output).is_some()
        {
            status.output.item = None;
        }
        self
    }

    /// Its rows, where it is the only record of what it tells. An empty message has none.
    pub fn into_drafts(self) -> SmallVec<[Draft; 1]> {
        match self {
            Self::User(message) => message.drafts,
            Self::Reply(text) if text.is_blank() => smallvec![],
            Self::Reply(text) => smallvec![Draft::new(Event::Reply, text)],
            Self::Reasoning(parts) if parts.is_empty() => smallvec![],
            Self::Reasoning(parts) => {
                smallvec![Draft::new(Event::Reasoning, Text::join(&parts, "\n\n"))]
            }
            Self::Tool(tool) => {
                let ToolUse { call, arguments, result } = *tool;
                let call = Arc::new(call);
                let result = result.map(|(output, status)| Draft::result(&call, output, status));
                std::iter::once(Draft::call(&call, arguments)).chain(result).collect()
            }
            Self::Note(draft) | Self::Echo(draft) => smallvec![draft],
        }
    }

    fn of_kind(kind: &str, item: Json) -> Option<Self> {
        let words = |keys: &[&str]| content::text(item.any(keys));
        let review = |stage| {
            Draft::new(Event::Turn, format!("{stage} review: {}", content::without_media(item)))
        };
        Some(match kind {
            "UserMessage" => {
                let blocks = item.get("content").items();
                Self::User(UserMessage::new(
                    blocks.map(|block| (Block::of(block), Claim::Submitted)),
                ))
            }
            "AgentMessage" => Self::Reply(words(&["text", "content"])),
            "Reasoning" => {
                let summary = item.any(&["summary_text", "summary"]).items();
                Self::reasoning(summary.chain(item.any(&["raw_content", "content"]).items()))
            }
            "Plan" => Self::Note(Draft::quoting(Event::Turn, "plan: ", words(&["text"]))),
            "HookPrompt" => Self::Echo(Draft::context("hook_prompt", &words(&["fragments"]))),
            "ContextCompaction" => Self::Echo(Draft::new(Event::Compaction, "compaction")),
            "FunctionCallOutput" => {
                let name = item.get("name").name();
                let tool = name.as_deref().unwrap_or("function_call_output");
                Self::Echo(message::from_tool(tool, &words(&["output"])))
            }
            "SubAgentActivity" => {
                let field = |keys: &[&str]| item.any(keys).word();
                let text = format!(
                    "subagent activity: {} {} {}",
                    field(&["kind"]),
                    field(&["agent_path", "agentPath"]),
                    field(&["agent_thread_id", "agentThreadId"]),
                );
                let started = item.get("kind").word().eq_ignore_ascii_case("started");
                let id = item.any(&["agent_thread_id", "agentThreadId"]).name().filter(|_| started);
                let detail = id.map_or(Detail::None, Detail::Spawned);
                Self::Note(Draft { detail, ..Draft::new(Event::Turn, text) })
            }
            "EnteredReviewMode" => Self::Note(review("entered")),
            "ExitedReviewMode" => Self::Note(review("exited")),
            _ => Self::Tool(Box::new(tools::decode(kind, item)?)),
        })
    }
}

/// The row for a record of a `kind` that is not known, with all that it holds.
pub fn unknown(kind: &str, record: Json) -> Draft {
    Draft::new(Event::UnknownRecord, format!("{kind}: {}", content::without_media(record)))
}

pub use tools::{image_generation, web_search};

fn submitted(event: Json) -> UserMessage {
    // Releases of late 2025 wrote this event for injected context too, and said which it was.
    let claim = match event.get("kind").str() {
        Some(kind) if kind != "plain" => Claim::Injected(kind.into_owned()),
        _ => Claim::Submitted,
    };
    let images = event.get("images").items().chain(event.get("local_images").items());
    let images =
        images.map(|image| Block::Placeholder(content::media("image", &image.word()).into()));
    let blocks = images.chain(event.get("message").text().map(Block::Words));
    UserMessage::new(blocks.map(|block| (block, claim.clone())))
}
