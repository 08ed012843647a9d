//! Values that several kinds of record hold.

use crate::model::{Timestamp, Tokens};
use crate::read::json::Json;

/// RFC 3339, or seconds or milliseconds since 1970 as a converter may have left it.
pub fn time(value: Json) -> Option<Timestamp> {
    match value.str() {
        Some(text) => Timestamp::parse(&text),
        None => match value.float()? {
            millis if millis > 1e11 => Timestamp::from_millis(millis as i64),
            seconds => Timestamp::from_millis((seconds * 1000.0) as i64),
        },
    }
}

pub fn tokens(usage: Json) -> Option<Tokens> {
    let (mut tokens, mut cache_write) = (Tokens::default(), 0);
    for (key, count) in usage.entries() {
        *match &*key {
            "input_tokens" => &mut tokens.input,
            "cached_input_tokens" => &mut tokens.cached_input,
            "cache_write_input_tokens" => &mut cache_write,
            "output_tokens" => &mut tokens.output,
            "reasoning_output_tokens" => &mut tokens.reasoning,
            "total_tokens" => &mut tokens.total,
            _ => continue,
        } = count.uint().unwrap_or_default();
    }
    // Over Anthropic's API the input leaves out what was cached, which the total shows.
    let beyond = tokens.total.saturating_sub(tokens.input).saturating_sub(tokens.output);
    let cached = tokens.cached_input.saturating_add(cache_write);
    if beyond == cached || beyond == tokens.cached_input {
        tokens.input += beyond;
    }
    usage.is_object().then_some(tokens)
}
