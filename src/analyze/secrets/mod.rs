//! Finding secrets in text.

/// `text` with its secrets masked, or `None` if it has none.
pub fn redact(_text: &str) -> Option<String> {
    None
}
