//! `history.jsonl`, which holds what was typed at the terminal, and `session_index.jsonl`.

use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::{in_session, notes};
use crate::catalog::locations::Parser;
use crate::model::{Call, Detail, Event, Origin, Recovery, Row, Text, TimeSource, Timestamp};
use crate::parse::draft::Draft;
use crate::parse::{item, rollout};
use crate::read::json::Json;
use crate::read::lines;
use crate::source::Artifact;

/// `[$name](app://…)`, which is how the history spells what a transcript has as `$name`.
static MENTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\[([$@][\w.:@/-]+)\]\([^()\n]+\)").expect("a valid pattern"));

/// What the client shows in place of a long paste or an image.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\[(Pasted Content \d+ chars|Image #\d+|image \d+x\d+)").expect("a valid pattern")
});

pub fn is_entry(line: Json) -> bool {
    line.get("text").exists() && line.get("ts").exists()
}

pub fn is_naming(line: Json) -> bool {
    line.get("thread_name").exists()
}

/// The row that a line would be if it was sent and its transcript is gone.
pub fn entry(line: Json, origin: Origin) -> Row {
    let Some(text) = line.get("text").text() else {
        return stray("history line", line, origin);
    };
    let typed = text.decode();
    let draft = match (typed.strip_prefix('!').map(str::trim), typed.strip_prefix("/goal")) {
        (Some(command), _) if !command.is_empty() => user_command(command),
        (_, Some(rest)) if rest.is_empty() || rest.starts_with(char::is_whitespace) => Draft {
            detail: Detail::Quote(rest.trim().into()),
            ..Draft::new(Event::Goal, text.prefixed("slash command: "))
        },
        _ => Draft {
            detail: without_links(&text).map_or(Detail::None, Detail::Quote),
            ..Draft::new(Event::Prompt, text.clone())
        },
    };
    let at = rollout::time(line.get("ts"));
    let scope = in_session(line.any(&["session_id", "conversation_id"]).name());
    let row = draft.place(origin, scope).dated(at, TimeSource::Record);
    Row { recovered_from: (row.event != Event::Goal).then_some(Recovery::History), ..row }
}

/// The same line, where the transcript shows that it was never sent.
pub fn unsent(entry: Row) -> Row {
    let typed = entry.text.prefixed(if entry.event == Event::UserCommand { "!" } else { "" });
    let draft = Draft::quoting(Event::Unsent, "unsent: ", typed);
    Row { time: entry.time, ..draft.place(entry.origin, entry.scope) }
}

/// Whether the client acts on the line itself, as on `/review`.
pub fn is_client_command(entry: &Row) -> bool {
    let head = entry.text.head(64);
    let name = head.strip_prefix('/').and_then(|rest| rest.split_whitespace().next());
    entry.event == Event::Prompt && name.is_some_and(|name| !name.contains('/'))
}

/// The same line as context, if the client can have made the prompt that was `sent` from it: by
/// replacing a command or a placeholder, or by adding whole lines.
pub fn as_expanded(entry: &Row, sent: Option<&Row>) -> Option<Row> {
    let typed = entry.text.decode();
    let has_lines = |sent: &Row| format!("\n{}\n", sent.text).contains(&format!("\n{typed}\n"));
    let is_expanded = PLACEHOLDER.is_match(&typed) || sent.is_some_and(has_lines);
    (is_client_command(entry) || entry.event == Event::Prompt && is_expanded).then(|| {
        let draft = Draft::context("typed", &entry.text);
        Row { time: entry.time, ..draft.place(entry.origin.clone(), entry.scope.clone()) }
    })
}

/// A prompt as its transcript would spell it, if that differs.
fn without_links(text: &Text) -> Option<Text> {
    let linked = text.contains("[$") || text.contains("[@");
    linked.then(|| Text::from(&*MENTION.replace_all(&text.decode(), "$1")))
}

pub fn naming(line: Json, origin: Origin) -> Row {
    let (Some(name), Some(id)) = (line.get("thread_name").text(), line.get("id").name()) else {
        return stray("session index line", line, origin);
    };
    let at = Timestamp::parse(&line.get("updated_at").word());
    notes::name(name).place(origin, in_session(Some(id))).dated(at, TimeSource::Record)
}

pub(super) fn user_command(command: &str) -> Draft {
    Draft::call(&Arc::new(Call::by_person(command.into())), command.into())
}

fn stray(kind: &str, line: Json, origin: Origin) -> Row {
    item::unknown(kind, line).place(origin, in_session(None))
}

/// Gives `each` the rows of `file`, which is a history or an index of sessions.
pub fn read<E>(file: &Artifact, mut each: impl FnMut(Row) -> Result<(), E>) -> Result<(), E> {
    let is_history = file.parser == Some(Parser::History);
    let is_record = if is_history { is_entry } else { is_naming };
    let read = if is_history { entry } else { naming };
    lines::read(file, is_record, |line| {
        each(line.map_or_else(|damage| damage, |(json, origin)| read(json, origin)))
    })
}
