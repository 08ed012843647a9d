//! Fingerprints, by which an event is known again without keeping its text.

use std::num::{NonZeroU32, NonZeroU64};
use std::sync::LazyLock;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Call, Detail, Event, Row, Text, TextSlice, TurnType};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fingerprint(NonZeroU64);

/// A short fingerprint, for comparing two records that are known to be of one event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Digest(NonZeroU32);

/// A call's arguments or its output, in the two forms that the agent records. A store can have
/// either, and the two cannot be compared with each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Forms {
    /// As the model wrote or received it.
    pub sent: Option<Digest>,
    /// As the item for the user interface has it.
    pub item: Option<Digest>,
}

/// Markup that the model writes and the agent strips from every other record of a reply.
const CITATION: (&str, &str) = ("<oai-mem-citation>", "</oai-mem-citation>");
const PLAN: (&str, &str) = ("<proposed_plan>", "</proposed_plan>");

impl Fingerprint {
    /// Never zero, so that an `Option` of it takes no more room.
    fn new(hash: u64) -> Self {
        Self(NonZeroU64::new(hash).unwrap_or(NonZeroU64::MIN))
    }

    /// The same for an event's row and for its copy in a fork.
    pub fn of(row: &Row) -> Self {
        if let Detail::Decision(decision) = &row.detail
            && let Some(review) = decision.review
        {
            return review;
        }
        match (row.turn_type(), row.call()) {
            (TurnType::ToolUse, Some(call)) => Self::call(call, &row.text),
            (TurnType::ToolResult, Some(call)) => Self::call(call, &row.text).and("result"),
            _ => match row.event {
                Event::Prompt | Event::SubagentTask | Event::AgentMessage | Event::Unsent => {
                    Self::words(Event::Prompt, row.words())
                }
                Event::Reply | Event::Reasoning => Self::words(row.event, row.words()),
                event => Self::kind(event).and_text(row.words()),
            },
        }
    }

    /// By its name, so that event ids stay the same when a kind is added.
    pub fn kind(event: Event) -> Self {
        static KINDS: LazyLock<Vec<u64>> = LazyLock::new(|| {
            Event::WORDS.iter().map(|word| xxh3_64_with_seed(word.as_bytes(), 0)).collect()
        });
        Self::new(KINDS[event as usize])
    }

    pub fn and(self, more: impl AsRef<[u8]>) -> Self {
        Self::new(xxh3_64_with_seed(more.as_ref(), self.0.get()))
    }

    pub fn and_text(self, text: &Text) -> Self {
        self.and_slice(text.as_slice())
    }

    pub fn and_slice(self, text: TextSlice) -> Self {
        Self::new(text.hash_with(self.0.get()))
    }

    pub fn bytes(self) -> [u8; 8] {
        self.0.get().to_le_bytes()
    }

    /// The same whichever of the two comes first.
    pub fn with_unordered(self, other: Self) -> Self {
        Self::new(self.0.get().wrapping_add(other.0.get()))
    }

    /// Blind to white space, because each store joins and trims a message's parts in its own way.
    pub fn words(event: Event, text: &Text) -> Self {
        let left_out = if event == Event::Reply { &[CITATION, PLAN][..] } else { &[] };
        Self::new(text.hash_of_words(Self::kind(event).0.get(), left_out))
    }

    /// A person's own command has a different id, or none, in each store.
    fn call(call: &Call, text: &Text) -> Self {
        match (&call.id, call.line()) {
            (_, Some(command)) if call.event == Event::UserCommand => {
                Self::words(Event::UserCommand, command)
            }
            // A search by the provider has an id only while its twin is beside it.
            _ if call.tool.as_deref() == Some("web_search") => Self::words(Event::Web, text),
            (Some(id), _) => Self::kind(Event::Tool).and(&**id),
            (None, _) => Self::kind(Event::Tool).and_text(text),
        }
    }
}

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Fingerprint::kind(Event::Tool).and(bytes).into()
    }

    pub fn of_trimmed(text: &Text) -> Self {
        Fingerprint::new(text.hash_trimmed(0)).into()
    }

    pub fn of_text(text: &Text) -> Self {
        Fingerprint::kind(Event::Tool).and_text(text).into()
    }

    pub fn bytes(self) -> [u8; 4] {
        self.0.get().to_le_bytes()
    }
}

impl From<Fingerprint> for Digest {
    fn from(fingerprint: Fingerprint) -> Self {
        Self(NonZeroU32::new(fingerprint.0.get() as u32).unwrap_or(NonZeroU32::MIN))
    }
}

impl From<Digest> for Fingerprint {
    fn from(digest: Digest) -> Self {
        Self::kind(Event::Tool).and(digest.bytes())
    }
}

impl Forms {
    pub fn or(self, other: Self) -> Self {
        Self { sent: self.sent.or(other.sent), item: self.item.or(other.item) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(text: &str) -> Fingerprint {
        Fingerprint::words(Event::Reply, &text.into())
    }

    #[test]
    fn spacing_and_stripped_markup_do_not_change_a_mark() {
        assert_eq!(
            reply("All\ngreen. <oai-mem-citation>a.md</oai-mem-citation>"),
            reply("All green.")
        );
        assert_ne!(reply("All green."), reply("All\\ngreen."));
        assert_ne!(reply("ok"), Fingerprint::words(Event::Prompt, &"ok".into()));
    }
}
