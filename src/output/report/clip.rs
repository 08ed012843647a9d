//! Evidence text as the page's lists show it.

use crate::analyze::secrets::Masker;
use crate::model::human;

/// The first `chars` characters of `text`, with its secrets masked.
pub fn shown(text: &str, chars: usize, masker: &Masker) -> String {
    let text = masker.masked(text);
    let head = head(&text, chars);
    match text.len() - head.len() {
        0 => head.to_owned(),
        more => format!("{head} … [{} left out]", human::count(more as u64, "byte")),
    }
}

pub fn head(text: &str, chars: usize) -> &str {
    text.char_indices().nth(chars).map_or(text, |(end, _)| &text[..end])
}
