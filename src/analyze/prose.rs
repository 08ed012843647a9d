//! Evidence text and lists, as they stand in a sentence.

use super::hidden;
use crate::model::human::number;

pub const QUOTE_CHARS: usize = 160;
/// A sentence names so many things, and counts the others.
pub const LISTED: usize = 4;

/// A command, on one line. It cannot close its own marks.
pub fn quoted(text: &str) -> String {
    format!("`{}`", shortened(text).replace('`', "'"))
}

/// The same for what someone said.
pub fn said(text: &str) -> String {
    format!("“{}”", shortened(text).replace(['“', '”'], "\""))
}

/// With a full stop, unless it ends in a quotation that has one.
pub fn ended(text: String) -> String {
    let has_stop = text.strip_suffix('”').is_some_and(|it| it.ends_with(['.', '?', '!']));
    if has_stop { text } else { text + "." }
}

fn shortened(text: &str) -> String {
    let line = hidden::marked(text).split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(QUOTE_CHARS) {
        Some((end, _)) => format!("{}…", line[..end].trim_end()),
        None => line,
    }
}

/// As `a; b; c; d; and 3 more`, since the items can hold commas.
pub fn listed(items: impl ExactSizeIterator<Item = impl AsRef<str>>) -> String {
    let more = items.len().saturating_sub(LISTED) as u64;
    let named = items.take(LISTED).map(|item| item.as_ref().to_owned());
    let more = (more > 0).then(|| format!("and {} more", number(more)));
    named.chain(more).collect::<Vec<_>>().join("; ")
}

/// A title, for the middle of a sentence. A name such as `MCP` keeps its capitals.
pub fn lowered(title: &str) -> String {
    let mut letters = title.chars();
    match (letters.next(), letters.clone().next()) {
        (Some(first), Some(second)) if !second.is_uppercase() => {
            first.to_lowercase().chain(letters).collect()
        }
        _ => title.to_owned(),
    }
}
