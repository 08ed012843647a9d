//! What one line of a transcript can hold.

use std::sync::Arc;

use smallvec::SmallVec;

use super::header::Header;
use super::settings::Settings;
use crate::model::{Call, Damage, Digest, Event, Fingerprint, Name, Text, Timestamp, Tokens};
use crate::parse::draft::Draft;
use crate::parse::item::{Item, ToolUse};
use crate::parse::message::UserMessage;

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
    Message(Side, Message),
    Search(Side, Box<ToolUse>),
    Call(Arc<Call>, Text),
    Output {
        id: Option<Name>,
        name: Option<Name>,
        text: Text,
        /// Taken while the text is in the decoder's cache.
        digest: Digest,
    },
    /// A call with its result, and when the call was made.
    ToolItem(Box<ToolUse>, Option<Timestamp>),
    /// Between agents. One with an id can be recorded twice.
    AgentMessage(Option<Name>, Draft),
    Compacted(Draft, Vec<CompactedPrompt>),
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
pub struct Message {
    pub event: Event,
    pub text: Text,
    /// A twin can repeat the whole or one part. The first of these is the twin's own.
    pub fingerprints: SmallVec<[Fingerprint; 1]>,
}

/// A prompt that a compaction kept in the model's memory.
pub struct CompactedPrompt {
    pub prompt: Draft,
    pub created: Option<Timestamp>,
    pub turn: Option<Name>,
}

impl Record {
    pub(super) fn of_item(side: Side, item: Item, started: Option<Timestamp>) -> Self {
        match item {
            Item::User(message) => Self::User(side, Box::new(message)),
            Item::Reply(text) => Self::model_message(side, Event::Reply, text, &[]),
            Item::Reasoning(parts) => {
                Self::model_message(side, Event::Reasoning, Text::join(&parts, "\n\n"), &parts)
            }
            Item::Tool(tool) if tool.call.event == Event::Web && tool.result.is_none() => {
                Self::Search(side, tool)
            }
            Item::Tool(tool) => Self::ToolItem(tool, started),
            Item::Note(draft) => Self::Note(draft),
            Item::Echo(_) => Self::Repeat,
        }
    }

    pub(super) fn model_message(side: Side, event: Event, text: Text, parts: &[Text]) -> Self {
        if text.is_blank() {
            return Self::Bookkeeping;
        }
        let whole = (event == Event::Reply).then_some(&text);
        let parts = if whole.is_some() && parts.len() == 1 { &[] } else { parts };
        let fingerprints =
            whole.into_iter().chain(parts).map(|text| Fingerprint::words(event, text)).collect();
        Self::Message(side, Message { event, text, fingerprints })
    }
}
