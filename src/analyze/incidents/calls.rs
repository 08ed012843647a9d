//! The sentences on an incident's calls: who asked, what ran, and who allowed it.

use std::cmp::Reverse;

use super::groups::Group;
use super::summary::{Sentence, inference, place_and_time};
use crate::analyze::actions::Approval;
use crate::analyze::hunt::{CallFacts, Finding, LinkKind, Progress};
use crate::analyze::lists::grouped;
use crate::analyze::prose::{ended, listed, lowered, quoted, said};
use crate::catalog::findings::Check;
use crate::model::human::{DisplayZone, count, short_id};
use crate::model::{Decider, Event, Outcome, Requester};

/// A summary tells of so many calls, the most severe ones, and counts the others.
const MAX_CALLS: usize = 6;

/// One call's findings, the most severe first.
struct Call<'a> {
    findings: Vec<&'a Finding>,
    main: &'a Finding,
    facts: &'a CallFacts,
}

/// Takes from `causes` those that it tells of, each after the calls of its request.
pub fn sentences(
    Group { findings, context, .. }: &Group,
    causes: &mut Vec<&Finding>,
    zone: &DisplayZone,
) -> Vec<Sentence> {
    let of_calls = findings.iter().filter(|it| !it.is(Check::InstructionFromData));
    let calls = grouped(of_calls.map(|&it| (it.source_event_id, it))).into_iter();
    let mut calls: Vec<_> = calls.filter_map(|(_, it)| Call::of(it)).enumerate().collect();
    calls.sort_by_key(|(_, call)| Reverse((call.main.level, call.main.progress)));
    let others = calls.split_off(calls.len().min(MAX_CALLS));
    calls.sort_by_key(|&(index, _)| index);
    let by_request = calls.into_iter().map(|(_, it)| {
        ((&it.main.scope.session_id, it.facts.prompt.as_ref().map(|it| it.decode())), it)
    });
    let mut sentences = Vec::new();
    for (index, (_, calls)) in grouped(by_request).into_iter().enumerate() {
        sentences.extend(calls[0].request(index == 0, zone));
        sentences.extend(calls.iter().map(|call| Sentence::new(call.what(), call.main)));
        sentences.extend(without_approval(&calls, context));
        let is_here = |cause: &mut &Finding| {
            calls.iter().any(|it| it.main.source_event_id == cause.source_event_id)
        };
        sentences.extend(causes.extract_if(.., is_here).filter_map(inference));
    }
    if let Some((_, first)) = others.first() {
        let titles = grouped(others.iter().map(|(_, it)| (&it.main.rule.title, ())));
        let titles = listed(titles.iter().map(|(title, _)| lowered(title)));
        let calls = count(others.len() as u64, "more call");
        sentences
            .push(Sentence::new(format!("There are findings on {calls}: {titles}."), first.main));
    }
    sentences
}

impl<'a> Call<'a> {
    fn of(mut findings: Vec<&'a Finding>) -> Option<Self> {
        findings.retain(|finding| finding.call.is_some());
        findings.sort_by_key(|finding| Reverse((finding.level, finding.progress)));
        let main = *findings.first()?;
        Some(Self { findings, main, facts: main.call.as_deref()? })
    }

    fn request(&self, names_account: bool, zone: &DisplayZone) -> impl Iterator<Item = Sentence> {
        let start = place_and_time(self.main, names_account, zone);
        let asker = match self.facts.requested_by {
            Some(Requester::User) => "a prompt",
            Some(Requester::Schedule) => "a scheduled message",
            Some(Requester::Agent) => "a task from another agent",
            None => "a request of unknown source",
        };
        let text = match &self.facts.prompt {
            _ if self.main.event == Some(Event::UserCommand) => {
                format!("{start} was given a command to run as it was typed.")
            }
            Some(prompt) => {
                format!("{start} was working on {asker}: {}", ended(said(&prompt.decode())))
            }
            None => format!("{start} was working on a request that is not on record."),
        };
        let above = self.facts.prompt_above.as_ref().map(|(id, prompt)| {
            let (id, prompt) = (short_id(id), said(&prompt.decode()));
            ended(format!("It is a subagent of session {id}, whose latest prompt was {prompt}"))
        });
        [text].into_iter().chain(above).map(|text| Sentence::new(text, self.main))
    }

    fn what(&self) -> String {
        let (main, facts) = (self.main, self.facts);
        let same_part =
            self.findings.iter().filter(|it| it.stage == main.stage || it.excerpt == main.excerpt);
        let titles = grouped(same_part.map(|it| (&it.rule.title, ())));
        let titles = listed(titles.iter().map(|(title, _)| lowered(title)));
        let excerpt = quoted(&main.excerpt.decode());
        let (subject, progress) = match (&main.script, &facts.command) {
            // Only the call is known to have run, and not the line.
            (Some(_), Some(command)) => {
                (format!("The call {}", quoted(&command.decode())), main.known_progress())
            }
            (_, Some(_)) => match &main.part {
                Some(part) => {
                    (format!("In {excerpt}, the part {}", quoted(&part.decode())), main.progress)
                }
                None => (format!("The command {excerpt}"), main.progress),
            },
            (_, None) => {
                let tool = facts.tool.as_deref().unwrap_or("a tool");
                (format!("The call of {} on {excerpt}", quoted(tool)), main.progress)
            }
        };
        let by = facts.decided_by.map(decider).map(|it| format!(" by {it}")).unwrap_or_default();
        let ending = match progress {
            Progress::Ran => "ran".to_owned(),
            Progress::Failed if main.part.is_some() => "ran, and the command failed".to_owned(),
            Progress::Failed => "ran and failed".to_owned(),
            Progress::NotRun if facts.outcome == Outcome::Declined.as_str() => {
                format!("was declined{by}")
            }
            Progress::NotRun => "did not run".to_owned(),
            Progress::Unknown => "is not known to have run".to_owned(),
        };
        let allowed = match facts.approval {
            _ if main.event == Some(Event::UserCommand) => String::new(),
            Approval::Accepted | Approval::Remembered => format!(", approved{by}"),
            Approval::ByRule => ", allowed by a standing rule (inferred)".to_owned(),
            Approval::Unknown if progress != Progress::NotRun => {
                ", with no approval on record".to_owned()
            }
            _ => String::new(),
        };
        match &main.script {
            Some(script) => format!(
                "{subject} {ending}{allowed}, and {script}, as the agent had written it{}, holds {excerpt}: {titles}.",
                self.other_session()
            ),
            None => format!("{subject} {ending}{allowed}: {titles}{}.", self.link()),
        }
    }

    fn link(&self) -> String {
        let Some(link) = &self.main.link else { return String::new() };
        let (subject, session) = (&link.subject, self.other_session());
        match &link.kind {
            LinkKind::Wrote => format!(" (the agent had written {subject}{session})"),
            LinkKind::Copied(from) => {
                format!(" (it is inferred that {subject} was made from {from}{session})")
            }
            LinkKind::Downloaded(Some(host)) => {
                format!(" ({subject} had been fetched from {host}{session})")
            }
            LinkKind::Downloaded(None) => format!(" ({subject} had been fetched{session})"),
            LinkKind::Refused => format!(" (an earlier call on {} was declined)", quoted(subject)),
        }
    }

    fn other_session(&self) -> String {
        let session = self.main.link.as_ref().and_then(|link| link.session_id.as_ref());
        let other = session.filter(|&id| Some(id) != self.main.scope.session_id.as_ref());
        other.map(|id| format!(" in session {}", short_id(id))).unwrap_or_default()
    }
}

/// `calls` are of one request.
fn without_approval(calls: &[Call], context: &[&Finding]) -> Option<Sentence> {
    let is_unasked = |call: &&Call| {
        call.facts.approval == Approval::NotRequired
            && call.main.progress != Progress::NotRun
            && call.main.event != Some(Event::UserCommand)
    };
    let first = calls.iter().find(is_unasked)?;
    let which = match calls.iter().filter(is_unasked).count() {
        all if all < calls.len() => "Where no approval is named, none was needed",
        _ => "No approval was needed",
    };
    let is_headless = |it: &&&Finding| {
        it.is(Check::HeadlessFullAccess) && it.scope.session_id == first.main.scope.session_id
    };
    let text = match (first.facts.has_full_access, context.iter().find(is_headless)) {
        (true, Some(_)) => {
            format!("{which}: the run was headless, with full access and no sandbox.")
        }
        (true, None) => format!("{which}: the session had full access and no sandbox."),
        (false, _) => format!("{which}."),
    };
    Some(Sentence::new(text, first.main))
}

fn decider(decider: Decider) -> &'static str {
    match decider {
        Decider::User => "the user's client",
        Decider::Model => "the automatic reviewer",
        Decider::Hook => "a hook",
        Decider::Rule => "a rule",
    }
}
