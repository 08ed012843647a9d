//! Evidence text as the page shows it.

use crate::analyze::secrets::Masker;
use crate::model::Text;
use crate::model::human;

/// The first `chars` characters of `text`, with its secrets masked.
pub fn shown(text: &Text, chars: usize, masker: &Masker) -> String {
    let masked = masker.mask_text(text);
    let text = masked.as_ref().unwrap_or(text);
    let head = text.head(chars);
    match text.decoded_len() - head.len() {
        0 => head.into_owned(),
        more => format!("{head} … [{} left out]", human::count(more as u64, "byte")),
    }
}
