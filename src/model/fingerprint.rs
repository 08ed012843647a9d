//! Fingerprints, by which an event is known again without keeping its text.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Call, Detail, Event, Row, Text, TurnType};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fingerprint(u64);

/// Markup that the model writes and the agent strips from every other record of a reply.
const CITATION: (&str, &str) = ("<oai-mem-citation>", "</oai-mem-citation>");
const PLAN: (&str, &str) = ("<proposed_plan>", "</proposed_plan>");

impl Fingerprint {
    /// The same for an event's row from any store.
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
                event => Self::kind(event).and(row.words().escaped()),
            },
        }
    }

    /// Of a prompt, reply or call, by what it says or does and not by its id.
    pub fn of_contents(row: &Row) -> Option<Self> {
        match (row.turn_type(), row.call()) {
            (TurnType::ToolUse, Some(call)) if call.event == Event::FileWrite => {
                // One store has a patch's paths as they were written, another in full.
                let names = call.paths.iter().filter_map(|path| path.rsplit(['/', '\\']).next());
                Some(Self::kind(call.event).and(names.min().unwrap_or_default()))
            }
            (TurnType::ToolUse, Some(call)) => {
                Some(Self::words(Event::Tool, call.line().unwrap_or(&row.text)))
            }
            (TurnType::User | TurnType::Assistant, _) => Some(Self::of(row)),
            _ => (row.event == Event::SubagentTask).then(|| Self::of(row)),
        }
    }

    pub fn kind(event: Event) -> Self {
        Self(event as u64)
    }

    pub fn and(self, more: impl AsRef<[u8]>) -> Self {
        Self(xxh3_64_with_seed(more.as_ref(), self.0))
    }

    /// Blind to white space, because each store joins and trims a message's parts in its own way.
    pub fn words(event: Event, text: &Text) -> Self {
        let mut squeezed = squeeze(text.escaped().as_bytes());
        if event == Event::Reply && memchr::memchr(b'<', &squeezed).is_some() {
            remove(&mut squeezed, CITATION);
            remove(&mut squeezed, PLAN);
        }
        Self::kind(event).and(squeezed)
    }

    /// A person's own command has a different id, or none, in each store.
    pub fn call(call: &Call, text: &Text) -> Self {
        match (&call.id, call.line()) {
            (_, Some(command)) if call.event == Event::UserCommand => {
                Self::words(Event::UserCommand, command)
            }
            (Some(id), _) => Self::kind(Event::Tool).and(&**id),
            (None, _) => Self::kind(Event::Tool).and(text.escaped()),
        }
    }
}

/// Escaped text without its spaces, tabs and line ends.
fn squeeze(escaped: &[u8]) -> Vec<u8> {
    let mut kept = vec![0; escaped.len()];
    let (mut length, mut at) = (0, 0);
    while let Some(&byte) = escaped.get(at) {
        at += 1;
        if byte == b'\\' {
            let letter = escaped.get(at).copied().unwrap_or_default();
            at += 1;
            kept[length] = letter;
            length += usize::from(!matches!(letter, b'n' | b'r' | b't'));
        } else {
            kept[length] = byte;
            length += usize::from(byte != b' ');
        }
    }
    kept.truncate(length);
    kept
}

fn remove(text: &mut Vec<u8>, (open, close): (&str, &str)) {
    let find = |text: &[u8], tag: &str| memchr::memmem::find(text, tag.as_bytes());
    let (mut kept, mut rest) = (Vec::new(), &text[..]);
    while let Some(start) = find(rest, open) {
        kept.extend(&rest[..start]);
        rest = find(&rest[start..], close).map_or(&[], |end| &rest[start + end + close.len()..]);
    }
    kept.extend(rest);
    *text = kept;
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
