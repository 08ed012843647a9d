//! Turns imported from another agent, whose tool use was flattened into the replies' text.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::model::{Call, Event, Outcome, Status, Text};
use crate::parse::draft::Draft;
use crate::parse::tool;

pub const TURN_PREFIX: &str = "external-import-turn-";
pub const CLOSING_NOTE: &str = "<EXTERNAL SESSION IMPORTED>";

const CALL: (&str, &str) = ("[external_agent_tool_call: ", "[/external_agent_tool_call]");
const RESULT: (&str, &str) = ("[external_agent_tool_result", "[/external_agent_tool_result]");

/// The replies, calls and results in `text`. Results have no ids, but come in the order of their
/// calls; a twin that may yet be replaced leaves `unanswered` as it is.
pub fn split(text: &Text, unanswered: &mut VecDeque<Arc<Call>>, lasting: bool) -> Vec<Draft> {
    let mut scratch = if lasting { VecDeque::new() } else { unanswered.clone() };
    let unanswered = if lasting { unanswered } else { &mut scratch };
    let (decoded, mut drafts) = (text.decode(), Vec::new());
    let mut rest = &*decoded;
    while let Some((before, block, after)) = first_block(rest) {
        drafts.extend(reply(before));
        let (heading, body) = block.split_once(']').unwrap_or((block, ""));
        let body = body.trim_matches('\n');
        drafts.push(match heading.strip_prefix(CALL.0) {
            Some(name) => {
                let call = Arc::new(call(name, body));
                unanswered.push_back(call.clone());
                Draft::call(&call, body.into())
            }
            None => {
                let lost = || Arc::new(Call::lost(None));
                let outcome =
                    if heading.ends_with("error") { Outcome::Failed } else { Outcome::Unknown };
                Draft::result(
                    &unanswered.pop_front().unwrap_or_else(lost),
                    body.into(),
                    Status::of(outcome),
                )
            }
        });
        rest = after;
    }
    drafts.extend(reply(rest));
    drafts
}

/// What comes before the first block, the block without its closer, and what follows it.
fn first_block(text: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = text.split_at(text.find("[external_agent_tool_")?);
    let (_, closer) = [CALL, RESULT].into_iter().find(|(opener, _)| rest.starts_with(opener))?;
    let (block, after) = rest.split_once(closer)?;
    Some((before, block, after))
}

fn reply(text: &str) -> Option<Draft> {
    match text.trim() {
        "" => None,
        CLOSING_NOTE => Some(Draft::new(Event::Import, CLOSING_NOTE)),
        words => Some(Draft::new(Event::Reply, words)),
    }
}

/// The body is lines of `description:`, `command:` and `file:`, or else `input:` and JSON.
fn call(name: &str, body: &str) -> Call {
    let mut call =
        tool::call(name, None, None, &body.strip_prefix("input: ").unwrap_or_default().into());
    let body = format!("\n{body}");
    let (body, file) = body.rsplit_once("\nfile: ").unwrap_or((&body, ""));
    call.paths.extend((!file.is_empty()).then(|| file.to_owned()));
    if let Some((_, command)) = body.split_once("\ncommand: ") {
        tool::set_command(&mut call, Text::from(command));
    }
    call
}
