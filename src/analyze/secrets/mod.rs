//! Recognising secrets, and masking them.
//!
//! [`find`] recognises a secret by its shape, its label or its place in a command. [`Known`] holds
//! all that were recognised anywhere in the evidence. A [`Masker`] masks both, for every output.

mod arguments;
mod commands;
mod fingerprints;
mod gather;
mod known;
mod literals;
mod masker;
mod secret;
mod settings;
#[cfg(test)]
mod tests;
mod unescape;

pub use self::fingerprints::Values;
pub use self::gather::{gather, gather_from_settings};
pub use self::known::Known;
pub use self::masker::Masker;
pub use self::secret::Secret;
pub use self::settings::{Contents, SettingsFiles, in_settings};
use crate::catalog::secrets;
use crate::model::{Detail, Prefilter, Row, Text};

/// The secrets in `text`, in order. Their ranges do not overlap.
pub fn find(text: &str) -> Vec<Secret> {
    let matches = secrets::find(text).into_iter().map(|found| Secret::matched(found, text));
    secret::merge(matches.chain(commands::find(text)).collect(), text)
}

/// The secrets to report of a row: those in its text, or else those in its call's command.
pub fn in_row(row: &Row) -> Option<(&Text, Vec<Secret>)> {
    let commands = match &row.detail {
        Detail::Call(call) => [call.command.as_ref(), call.requested_command.as_ref()],
        _ => [None, None],
    };
    let commands = commands.into_iter().flatten().filter(|&command| *command != row.text);
    [&row.text].into_iter().chain(commands).find_map(|text| {
        let mut secrets = find(&text.decode_if(&AnySecret)?);
        secrets.retain(|secret| secret.is_reported);
        (!secrets.is_empty()).then_some((text, secrets))
    })
}

/// Passes the texts in which [`find`] can find something.
struct AnySecret;

impl Prefilter for AnySecret {
    fn may_match(&self, haystack: &str) -> bool {
        let is_hit = |at| commands::is_cue_at(haystack, at) || secrets::is_found_at(haystack, at);
        secrets::find_map(haystack, 0, |at| is_hit(at).then_some(())).is_some()
    }
}
