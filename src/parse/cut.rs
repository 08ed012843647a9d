//! Makes a record of the start of one, such that it says nothing that the whole did not.

use crate::model::{Event, Row, TurnType};
use crate::read::json::{self, Json, Tape};

/// The keys of prose. Any other value can be a command, a path or an id, and half a word of those
/// is another word: `rm -r /tmp/x` must not become `rm -r /`. A typed line after `!` is a command.
const PROSE_KEYS: [&str; 3] = ["\"text\":", "\"message\":", "\"thread_name\":"];

pub fn complete(head: &str) -> Option<String> {
    let closed = json::close(without_last_word(head))?;
    let mut tape = Tape::default();
    let record = tape.parse(&closed).ok()?;
    let item = record.get("payload").or(record);
    let is = |value: Json, other: Json| value.exists() && std::ptr::eq(value.raw(), other.raw());
    // A call's own `id` comes before its arguments, and the `call_id` that pairs it after them.
    let lacks_call_id = item.get("arguments").exists() && item.get("call_id").name().is_none();
    Some(record.compact_with(&|value| {
        if lacks_call_id && is(value, item.get("id")) {
            Some(String::new())
        } else if is(value, item.get("arguments")) {
            json::close(without_last_word(&value.str()?))
        } else {
            None
        }
    }))
}

/// Whether the row of a cut record has some words, and is of the kind that the whole would give.
pub fn says_enough(row: &Row) -> bool {
    let starts = |starts: &[&str]| starts.iter().any(|&it| row.text.trim_start().starts_with(it));
    let has_words = match (row.turn_type(), row.event) {
        // Injected context is known by its closing tag.
        (TurnType::User, _) if starts(&["<", "# "]) => false,
        // A block that is cut before its text reads as an unknown one.
        (TurnType::System, Event::Compaction | Event::AgentMessage)
        | (TurnType::User | TurnType::Assistant | TurnType::Thinking, _) => !starts(&["{\"type\""]),
        (TurnType::ToolUse, Event::Command) => {
            row.call().and_then(|call| call.line()).is_some_and(|line| !line.is_blank())
        }
        (TurnType::ToolUse | TurnType::ToolResult, _) => true,
        // These are worded from values, of which some may be missing.
        (TurnType::System, _) => false,
    };
    has_words && !row.text.is_blank() && !starts(&["{}", "[image"])
}

/// `head` without what can be the first half of a word.
fn without_last_word(head: &str) -> &str {
    let (mut open, mut word) = (None, 0);
    let mut bytes = head.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'"' => open = open.xor(Some(at)),
            b' ' => {}
            // Arguments are JSON inside a string, so a value of theirs can start here.
            b'\\' if matches!(bytes.next(), Some((_, b'"' | b'n'))) => {
                word = at + 2;
                continue;
            }
            _ => continue,
        }
        word = at + 1;
    }
    let Some(quote) = open else { return head };
    let (key, value) = (head[..quote].trim_end(), &head[quote + 1..]);
    if PROSE_KEYS.iter().any(|it| key.ends_with(it)) && !value.starts_with('!') {
        return head;
    }
    // A path in a patch can have spaces.
    let last_line = value.rfind("\\n").map_or(0, |at| at + 2);
    let is_in_header = value[last_line..].starts_with("*** ");
    &head[..if is_in_header { quote + 1 + last_line } else { word }]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_cut_anywhere_has_only_whole_words_and_no_wrong_id() {
        let whole = r#"{"payload":{"id":"fc_1","arguments":"{\"cmd\":\"rm -r /tmp/x\"}","call_id":"call_1"}}"#;
        let mut commands = std::collections::BTreeSet::new();
        for end in whole.find("{\\").unwrap()..=whole.len() {
            let record: serde_json::Value =
                serde_json::from_str(&complete(&whole[..end]).unwrap()).unwrap();
            let item = &record["payload"];
            assert!(item["call_id"] == "call_1" || item["id"] == "", "{record}");
            let arguments = serde_json::from_str(item["arguments"].as_str().unwrap());
            let arguments: serde_json::Value = arguments.unwrap_or_default();
            commands.extend(arguments["cmd"].as_str().map(str::to_owned));
        }
        assert_eq!(Vec::from_iter(commands), ["", "rm ", "rm -r ", "rm -r /tmp/x"]);
    }

    #[test]
    fn prose_keeps_its_last_letters() {
        assert_eq!(complete(r#"{"text":"Remove the rep"#).unwrap(), r#"{"text":"Remove the rep"}"#);
    }
}
