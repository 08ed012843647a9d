//! An incident in plain sentences. Each is built from the facts of a finding, and leads to that.

use foldhash::HashSet;

use super::calls;
use super::effects::{Effect, Effects, secret_of};
use super::groups::{Group, is_full_access};
use crate::analyze::actions::Source;
use crate::analyze::hunt::{Entry, Finding};
use crate::analyze::lists::grouped;
use crate::analyze::prose::{LISTED, ended, listed, lowered, quoted, said};
use crate::analyze::tokens::TokenKind;
use crate::catalog::findings::Check;
use crate::model::EventId;
use crate::model::human::{self, DisplayZone, count, short_id};

pub struct Sentence {
    pub text: String,
    pub finding_id: Option<EventId>,
}

impl Sentence {
    pub(super) fn new(text: String, finding: &Finding) -> Self {
        Self { text, finding_id: finding.event_id }
    }
}

/// `cause` is the finding whose origin is told of.
pub fn of(
    group: &Group,
    effects: &Effects,
    cause: Option<&Finding>,
    zone: &DisplayZone,
) -> Vec<Sentence> {
    let mut sentences = match group.is_of_host {
        true => of_host(&group.findings),
        false => of_sessions(group, cause, zone),
    };
    let mut add = |effects: &[Effect], is_sure: Option<bool>, start: &str| {
        let wanted = effects.iter().filter(|it| is_sure.is_none_or(|sure| sure == it.is_sure));
        let wanted: Vec<_> = wanted.collect();
        if let Some(first) = wanted.first() {
            let text = format!("{start} {}.", listed(wanted.iter().map(|it| &it.text)));
            sentences.push(Sentence::new(text, first.finding));
        }
    };
    if !group.is_of_host {
        add(&effects.sent, Some(true), "Calls that ran sent");
        add(&effects.sent, Some(false), "It is not known whether calls sent");
        add(&effects.deleted, Some(true), "Calls that ran deleted or moved");
        add(&effects.deleted, Some(false), "It is not known whether calls deleted or moved");
        add(&effects.lasting, None, "Changes that persist, unless they were undone:");
    }
    add(&effects.to_rotate, None, "To rotate:");
    sentences
}

/// As `On 2026-03-04 at 01:15 UTC, session 449cdbad of dev1 on ws-1`.
pub fn place_and_time(finding: &Finding, names_account: bool, zone: &DisplayZone) -> String {
    let session = short_id(finding.scope.session_id.as_deref().unwrap_or_default());
    let time = finding.at.map(|at| {
        let (date, mut time) = zone.date_and_time(at);
        // The seconds.
        time.replace_range(5..8, "");
        format!("On {date} at {time} {}", zone.name())
    });
    let account =
        if names_account { format!(" of {}", account(&[finding])) } else { String::new() };
    format!("{}, session {session}{account}", time.as_deref().unwrap_or("At an unknown time"))
}

/// The origin of the finding's destination or target, without a full stop.
pub fn cause_of(finding: &Finding) -> Option<String> {
    let cause = finding.cause.as_deref()?;
    let value = &cause.value;
    Some(match (cause.source?, &cause.place, &cause.prompted_folder) {
        (_, Some(place), None) => format!("{value} came from {place}, and from no prompt"),
        (_, Some(place), Some(folder)) => {
            format!("{value} came from {place}, after a prompt had named its folder {folder}")
        }
        (Source::Prompt, ..) => format!("{value} came from a prompt, which names it"),
        // A prompt can mean a path without spelling it out, as with "my Downloads folder".
        _ if cause.kind == TokenKind::Path => return None,
        _ => format!("the model chose {value}, which first appears in its own call"),
    })
}

fn of_sessions(group: &Group, cause: Option<&Finding>, zone: &DisplayZone) -> Vec<Sentence> {
    let mut told = HashSet::default();
    let from_data = group.findings.iter().copied().filter(|it| it.is(Check::InstructionFromData));
    let causes = cause
        .into_iter()
        .chain(from_data)
        .filter(|it| cause_of(it).is_some_and(|it| told.insert(it)));
    let mut causes: Vec<_> = causes.take(LISTED).collect();
    let mut sentences = calls::sentences(group, &mut causes, zone);
    sentences.extend(causes.into_iter().filter_map(inference));
    let is_one_session =
        group.findings.windows(2).all(|it| it[0].scope.session_id == it[1].scope.session_id);
    let others = group.findings.iter().filter(|finding| finding.call.is_none());
    for (_, same) in grouped(others.map(|&finding| (&finding.rule.id, finding))) {
        let text = match of_records(&same, is_one_session) {
            text if sentences.is_empty() => {
                format!("{}: {}", place_and_time(same[0], true, zone), lowered(&text))
            }
            text => text,
        };
        sentences.push(Sentence::new(text, same[0]));
    }
    sentences
}

pub fn inference(finding: &Finding) -> Option<Sentence> {
    Some(Sentence::new(format!("It is inferred that {}.", cause_of(finding)?), finding))
}

/// `same` have one rule, and are about no call.
fn of_records(same: &[&Finding], is_one_session: bool) -> String {
    let first = same[0];
    if first.is(Check::SecretExposed) {
        let secrets = same.iter().map(|finding| {
            let place = finding.secret.as_ref().map_or("", |secret| place_of(secret.entry));
            format!("{} in {place}", secret_of(finding).unwrap_or_default())
        });
        let is_sent = |it: &&Finding| it.secret.as_ref().is_some_and(|secret| secret.sent);
        let sent = match same.iter().all(is_sent) {
            true => ", and it is inferred that the model provider got that",
            false => "",
        };
        return format!("The records hold {}{sent}.", listed(secrets));
    }
    let details = same.iter().map(|finding| {
        let excerpt = said(&finding.excerpt.decode());
        match &finding.scope.session_id {
            Some(_) if is_one_session => excerpt,
            Some(id) => format!("session {}, {excerpt}", short_id(id)),
            None => excerpt,
        }
    });
    ended(format!("{}: {}", first.rule.title, listed(details)))
}

fn of_host(findings: &[&Finding]) -> Vec<Sentence> {
    let (first, account) = (findings[0], account(findings));
    let sessions = |wanted: &dyn Fn(&Finding) -> bool| {
        let all = findings.iter().filter(|it| wanted(it));
        all.map(|it| (&it.origin.file.user, &it.scope.session_id)).collect::<HashSet<_>>().len()
            as u64
    };
    if !is_full_access(first) {
        let excerpts = grouped(findings.iter().map(|it| (quoted(&it.excerpt.decode()), ())));
        let excerpts = listed(excerpts.iter().map(|(text, _)| text));
        let text = format!("For {account}, {}: {excerpts}.", lowered(&first.rule.title));
        return vec![Sentence::new(text, first)];
    }
    let all = count(sessions(&|_| true), "session");
    let mut sentences =
        vec![Sentence::new(format!("For {account}, {all} had full access and no sandbox."), first)];
    if let Some(headless) = findings.iter().find(|it| it.is(Check::HeadlessFullAccess)) {
        let number = human::number(sessions(&|it| it.is(Check::HeadlessFullAccess)));
        sentences.push(Sentence::new(
            format!("Of those, {number} ran headless and never asked for approval."),
            headless,
        ));
    }
    sentences
}

/// As `dev1 on ws-1`. The findings are of one host.
fn account(findings: &[&Finding]) -> String {
    let users = grouped(findings.iter().map(|it| (it.origin.file.user.as_deref(), ())));
    let users = users.iter().map(|(user, _)| user.unwrap_or("an unnamed account"));
    let host = findings[0].origin.file.host.as_deref().unwrap_or("an unnamed host");
    format!("{} on {host}", listed(users))
}

/// Where a secret stands that came in by `entry`.
pub fn place_of(entry: Entry) -> &'static str {
    match entry {
        Entry::Prompt => "a prompt",
        Entry::ToolArguments => "a call's arguments",
        Entry::ToolOutput => "a tool's output",
        Entry::Reply => "a reply",
        Entry::Context => "the model's context",
        Entry::ShellSnapshot => "a shell snapshot",
        Entry::Settings => "a settings file",
        Entry::Other => "another record",
    }
}
