//! Evidence text as the page's lists show it.

use crate::analyze::secrets::Masker;
use crate::model::human;

/// The first `chars` characters of `text`, with its secrets masked.
pub fn shown(text: &str, chars: usize, masker: &Masker) -> String {
    let text = masker.masked(text);
    let head = human::head(&text, chars);
    match text.len() - head.len() {
        0 => head.to_owned(),
        more => format!("{head} … [{} left out]", human::count(more as u64, "byte")),
    }
}
