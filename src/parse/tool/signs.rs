//! Holds a result against the wordings of `catalog/signs.toml`.

use std::borrow::Cow;
use std::cell::OnceCell;

use super::command;
use crate::catalog::signs::{self, Sign, Slot, Wording};
use crate::model::{Call, Outcome, Process, ProcessKind, Started, Status, Text};

/// Finds the sign in a result, given what is known of its call.
#[derive(Clone, Copy)]
pub struct SignReader<'a> {
    pub call: &'a Call,
    /// What a command printed can stand where the agent's own words would.
    pub can_be_imitated: bool,
    /// The result came after the line that lifts truncation.
    pub is_marked: bool,
    /// The result came before the tool would have stopped waiting.
    pub is_in_time: bool,
}

pub struct Match {
    pub status: Status,
    /// The command that the wording names.
    pub command: Option<Text>,
}

/// What fills the slots of a wording.
#[derive(Default)]
struct Parts<'t> {
    code: Option<i32>,
    task: Option<&'t str>,
    tool: Option<&'t str>,
    command: Option<Text>,
    rest: &'t str,
}

impl SignReader<'_> {
    /// The first sign in `groups` that is all of `text`.
    pub fn find<'g>(self, groups: impl IntoIterator<Item = &'g str>, text: &Text) -> Option<Match> {
        let decoded = OnceCell::<Cow<str>>::new();
        let signs = groups.into_iter().flat_map(signs::group);
        signs.filter(|sign| sign.marked == self.is_marked).find_map(|sign| {
            let mut wordings =
                sign.says.iter().filter(|wording| text.starts_with(&wording.opening));
            wordings.find_map(|wording| match wording.slots.as_slice() {
                // Most results fit only these, and need not be decoded.
                [(Slot::Any, end)] if end.is_empty() => self.read(sign, wording, Parts::default()),
                [(Slot::Rest, end)] if end.is_empty() && wording.opening.is_empty() => {
                    self.find(sign.then.as_deref(), text)
                }
                _ => {
                    let parts = fill(wording, decoded.get_or_init(|| text.decode()))?;
                    self.read(sign, wording, parts)
                }
            })
        })
    }

    fn read(self, sign: &Sign, wording: &Wording, parts: Parts) -> Option<Match> {
        if sign.patch
            && self.call.line().is_some_and(|line| !command::names_patch_tool(line.as_slice()))
        {
            return None;
        }
        let mut status = Status::of(sign.outcome);
        if sign.outcome == Outcome::Unknown || sign.in_time && !self.is_in_time {
            status = Status::ran();
        }
        status.started = sign.started.unwrap_or(status.started);
        status.exit_code = parts.code;
        status.process = parts.task.map(|id| Process::new(ProcessKind::Task, id));
        status.polled_end = sign.polled;
        status.refused_by = sign.by;
        status.may_have_asked = sign.asked;
        if let Some(inner) = self.find(sign.then.as_deref(), &parts.rest.into()) {
            status = inner.status;
        } else if self.can_be_imitated && sign.then.is_some() && status.started != Started::No {
            // Only the start is the agent's wording.
            return None;
        }
        if self.can_be_imitated && status.started != Started::Yes {
            if parts.tool.is_some_and(|tool| Some(tool) != self.call.tool.as_deref()) {
                return None;
            }
            if self.is_doubtful(wording, &parts) {
                status = Status::default();
            }
        }
        Some(Match { status, command: parts.command })
    }

    /// Whether a refusal may just as well be what the call's command printed: the command holds its
    /// opening words, or it names another command, as it also does after a hook's rewrite.
    fn is_doubtful(self, wording: &Wording, parts: &Parts) -> bool {
        self.call.line().is_some_and(|line| match &parts.command {
            Some(named) => named != line,
            None => !wording.opening.is_empty() && line.contains(&wording.opening),
        })
    }
}

/// `None` unless `text`, which has the wording's opening, is all of it.
fn fill<'t>(wording: &Wording, text: &'t str) -> Option<Parts<'t>> {
    let mut rest = &text[wording.opening.decoded_len()..];
    let mut parts = Parts::default();
    for (index, (slot, after)) in wording.slots.iter().enumerate() {
        let length = match slot {
            _ if index + 1 == wording.slots.len() => rest.strip_suffix(after.as_str())?.len(),
            Slot::Quoted => closing_quote(rest)?,
            Slot::Argv => command::quoted_len(rest, after)?,
            _ => rest.find(after.as_str())?,
        };
        let value = &rest[..length];
        rest = rest[length..].strip_prefix(after.as_str())?;
        match slot {
            Slot::Any | Slot::Quoted => {}
            Slot::Line | Slot::Task | Slot::Tool if value.contains('\n') => return None,
            Slot::Line => {}
            Slot::Number => _ = value.parse::<f64>().ok()?,
            Slot::Code => parts.code = Some(value.parse().ok()?),
            Slot::Task => parts.task = Some(value),
            Slot::Tool => parts.tool = Some(value),
            Slot::Command => parts.command = Some(value.into()),
            Slot::Argv => parts.command = Some(command::unquote(&value.into()).line()),
            Slot::Rest => parts.rest = value,
        }
    }
    rest.is_empty().then_some(parts)
}

/// Where a string ends that Rust's debug formatting has printed.
fn closing_quote(inside: &str) -> Option<usize> {
    let mut is_escaped = false;
    inside.bytes().position(|byte| {
        let closes = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    })
}
