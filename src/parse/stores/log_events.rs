//! Rows from the log's lines about approvals, uploads and deletes. One event can take two lines.

use std::sync::Arc;

use super::debug::Printed;
use super::logs::{Choice, Line, Message};
use super::{Found, partial_if};
use crate::model::{Decider, Decision, Detail, Event, Row, Scope, Text, Verdict};
use crate::parse::draft::Draft;

/// How far apart two lines about one event can be.
const SAME_EVENT_MILLIS: u64 = 2000;
/// How many lines on either side are looked at, however many that time holds.
const NEIGHBOURS: usize = 64;

type Logged = (Line, Found);

/// One line for each event among one database's `lines`. The others are added to `joined`.
pub fn join(lines: Vec<Logged>, joined: &mut u64) -> Vec<Logged> {
    let mut lines: Vec<Option<Logged>> = lines.into_iter().map(Some).collect();
    lines.sort_by_key(|logged| logged.as_ref().map(|(line, _)| line.at));
    for belongs in [is_logged_twice, completes] {
        (0..lines.len()).for_each(|index| absorb(&mut lines, index, belongs));
    }
    *joined += lines.iter().filter(|line| line.is_none()).count() as u64;
    lines.into_iter().flatten().collect()
}

/// Folds into the line at `index` the nearest other that `belongs` with it.
fn absorb(lines: &mut [Option<Logged>], index: usize, belongs: fn(&Message, &Message) -> bool) {
    let Some((mut line, found)) = lines[index].take() else {
        return;
    };
    let distance = |other: &usize| {
        let (other, _) =
            lines[*other].as_ref().filter(|(other, _)| belongs(&line.message, &other.message))?;
        Some(line.at?.millis().abs_diff(other.at?.millis())).filter(|&gap| gap <= SAME_EVENT_MILLIS)
    };
    let around = index.saturating_sub(NEIGHBOURS)..lines.len().min(index + NEIGHBOURS);
    let nearest = around.filter_map(|other| Some((distance(&other)?, other))).min();
    if let Some((other, _)) = nearest.and_then(|(_, other)| lines[other].take())
        && let (Message::Approval { choice: unknown @ None, .. }, Message::Answer { choice, .. }) =
            (&mut line.message, other.message)
    {
        (*unknown, line.partial) = (Some(choice), false);
    }
    lines[index] = Some((line, found));
}

/// A release can log a client's answer both as it arrives and as it is decoded.
fn is_logged_twice(first: &Message, second: &Message) -> bool {
    matches!((first, second), (Message::Answer { request, choice }, Message::Answer { request: again, choice: other })
        if request == again && choice.verdict == other.verdict && choice.words != other.words)
}

fn completes(first: &Message, second: &Message) -> bool {
    match (first, second) {
        (Message::Approval { choice, .. }, Message::Answer { choice: answer, .. }) => {
            let refuses = |choice: &Choice| choice.verdict == Verdict::Declined;
            choice.as_ref().is_none_or(|choice| refuses(choice) == refuses(answer))
        }
        (Message::DeleteTarget { request, .. }, Message::DeleteRequest { request: asked }) => {
            request == asked
        }
        _ => false,
    }
}

pub fn row(Line { at, scope, message, partial }: Line, found: &Found) -> Option<Row> {
    let from = format!("(from {} logs, ts)", found.store_name());
    let decision = |choice: Option<Choice>, about: String, call_id| {
        let note = choice.as_ref().and_then(note_of);
        let (words, verdict) =
            choice.map_or(("unknown".into(), Verdict::Unknown), |it| (it.words, it.verdict));
        let text = format!("permission decision: {words} {about} {from}");
        let decision = Decision { note, ..Decision::new(verdict, Some(Decider::User), call_id) };
        let detail = Detail::Decision(Box::new(decision));
        Draft { detail, ..Draft::new(Event::PermissionDecision, text) }
    };
    let draft = match message {
        Message::Approval { subject, call_id, choice } => {
            let mut about = format!("{subject} {}", call_id.as_deref().unwrap_or("-"));
            about.extend(scope.turn_id.as_ref().map(|turn| format!(" turn={turn}")));
            decision(choice, about, call_id)
        }
        Message::Answer { request, choice } => {
            decision(Some(choice), format!("request {request}"), None)
        }
        Message::Upload { attachments, failed } => {
            let what = "session synced: feedback report uploaded to Sentry";
            Draft::new(
                Event::Sync,
                format!("{what}, attachments {attachments} failed {failed} {from}"),
            )
        }
        Message::DeleteRequest { .. } => {
            Draft::new(Event::DeleteRequest, format!("delete request: thread not named {from}"))
        }
        Message::DeleteTarget { client, .. } => {
            let (thread, client) = (scope.session_id.as_deref()?, client.as_deref().unwrap_or("-"));
            Draft::new(
                Event::DeleteRequest,
                format!("delete request: thread {thread} client={client} {from}"),
            )
        }
        Message::Conversation(_) | Message::Request | Message::TitleRequest => return None,
    };
    let scope: Arc<Scope> = scope.into();
    Some(partial_if(partial, found.native(draft, &scope, at)))
}

/// The strings inside an answer are its reason, or the command or host that it remembers.
fn note_of(Choice { words, verdict }: &Choice) -> Option<Text> {
    let strings = Printed(words).values().collect::<Vec<_>>().join(" ");
    let is_unknown = *verdict == Verdict::Unknown;
    let note = if is_unknown && strings.is_empty() { Printed(words).word() } else { &strings };
    (!note.is_empty()).then(|| note.into())
}
