//! Findings that belong together, and the paragraph that tells of them.

mod calls;
mod effects;
mod groups;
mod rotation;
mod summary;
mod table;

use std::cmp::Reverse;

pub use self::effects::{Effect, Effects, UNKNOWN_RECIPIENT, recipients};
use self::groups::Group;
pub use self::rotation::{Rotatable, Rotation};
pub use self::summary::{Sentence, inference, place_of};
use super::actions::Source;
use super::filter::Filter;
use super::hunt::{Finding, HuntResult, Progress, Selection};
use super::lists::distinct;
use crate::catalog::findings::Check;
use crate::catalog::rules::Level;
use crate::model::human::DisplayZone;
use crate::model::{EventId, Name, Text, Timestamp};

pub struct Incident {
    pub host: Option<Name>,
    /// `None` if it is about several.
    pub user: Option<Name>,
    /// Empty for a row of a host.
    pub sessions: Vec<String>,
    pub level: Level,
    pub title: String,
    pub sentences: Vec<Sentence>,
    pub first: Option<Timestamp>,
    pub last: Option<Timestamp>,
    summary: Text,
    summary_ids: Vec<String>,
    /// Of its most severe call.
    pub progress: Option<Progress>,
    cause: Option<String>,
    origin: Option<Source>,
    destinations: Vec<String>,
    sent: Vec<String>,
    lasting: Vec<String>,
    deleted: Vec<String>,
    to_rotate: Vec<String>,
    context: Vec<String>,
    rule_ids: Vec<String>,
    pub finding_ids: Vec<String>,
    pub event_id: EventId,
}

/// An incident with the findings that it is made of.
pub struct Story<'a> {
    pub incident: Incident,
    /// In order of time.
    pub findings: Vec<&'a Finding>,
    /// The one that gives the incident its title.
    pub main: &'a Finding,
    /// The one whose origin is the incident's cause.
    pub cause: Option<&'a Finding>,
    pub effects: Effects<'a>,
    /// As [`Group::other_secrets`].
    other_secrets: Vec<&'a Finding>,
}

/// The worst first. An incident is kept whole if `filter` and `selection` keep any of its findings.
/// Its sentences give times in `zone`.
pub fn of<'a>(
    result: &'a HuntResult,
    filter: &Filter<Finding>,
    selection: &Selection,
    zone: &DisplayZone,
) -> Vec<Story<'a>> {
    let mut groups = groups::of(result);
    groups.retain(|group| {
        group.findings.iter().any(|it| selection.includes_rule_of(it) && keeps(filter, it))
    });
    let mut all: Vec<_> = groups.into_iter().filter_map(|group| Story::of(group, zone)).collect();
    all.retain(|story| story.incident.level >= selection.min_level);
    // At one level: what ran, then other findings of sessions, then the hosts' rows.
    all.sort_by_key(|Story { incident: it, .. }| {
        let progress = it.progress.unwrap_or(Progress::Unknown);
        (Reverse(it.level), it.sessions.is_empty(), Reverse(progress), it.first.is_none(), it.first)
    });
    all
}

impl<'a> Story<'a> {
    fn of(group: Group<'a>, zone: &DisplayZone) -> Option<Self> {
        let findings = &group.findings;
        let severity = |it: &&&Finding| {
            (it.level, !it.is_unopened, it.progress, !it.is(Check::InstructionFromData))
        };
        let main = *findings.iter().rev().max_by_key(severity)?;
        let caused = findings.iter().rev().filter(|it| summary::cause_of(it).is_some());
        let is_from_data = |it: &Finding| it.cause.as_ref().is_some_and(|it| it.place.is_some());
        let cause = caused.max_by_key(|it| (it.level, it.progress, is_from_data(it))).copied();
        let effects = Effects::of(&group);
        let sentences = summary::of(&group, &effects, cause, zone);
        let texts = |effects: &[Effect]| effects.iter().map(|effect| effect.text.clone()).collect();
        let id_text = |id: Option<EventId>| id.map(|id| id.as_str().to_owned()).unwrap_or_default();
        let finding_ids: Vec<_> = findings.iter().map(|it| id_text(it.event_id)).collect();
        let file = &main.origin.file;
        let sessions = findings.iter().filter(|_| !group.is_of_host);
        let incident = Incident {
            host: file.host.clone(),
            user: file
                .user
                .clone()
                .filter(|_| findings.iter().all(|it| it.origin.file.user == file.user)),
            sessions: distinct(sessions.filter_map(|it| it.scope.session_id.as_deref())),
            // How sessions were started is no event, however many of them were headless.
            level: if groups::is_full_access(main) {
                Check::FullAccess.rule().level
            } else {
                main.level
            },
            title: main.rule.title.clone(),
            first: findings.iter().filter_map(|it| it.at).min(),
            last: findings.iter().filter_map(|it| it.at).max(),
            summary: Vec::from_iter(sentences.iter().map(|it| &*it.text)).join(" ").into(),
            summary_ids: sentences.iter().map(|it| id_text(it.finding_id)).collect(),
            sentences,
            progress: main.call.as_ref().map(|_| main.progress),
            cause: cause.and_then(summary::cause_of),
            origin: cause.and_then(|it| it.cause.as_ref()?.source),
            destinations: distinct(findings.iter().flat_map(|it| &it.hosts).map(String::as_str)),
            sent: texts(&effects.sent),
            lasting: texts(&effects.lasting),
            deleted: texts(&effects.deleted),
            to_rotate: texts(&effects.to_rotate),
            context: distinct(group.context.iter().map(|it| &*it.rule.id)),
            rule_ids: distinct(findings.iter().map(|it| &*it.rule.id)),
            event_id: id_of(&group, &finding_ids),
            finding_ids,
        };
        let Group { findings, other_secrets, .. } = group;
        Some(Self { incident, findings, main, cause, effects, other_secrets })
    }
}

/// A secret's finding is at its first sighting, and stands for the later ones too.
fn keeps(filter: &Filter<Finding>, finding: &Finding) -> bool {
    let mut later = finding.secret.iter().flat_map(|secret| secret.sessions.values());
    let mut moved = None;
    filter.keeps(finding)
        || later.any(|(scope, at)| {
            let moved = moved.get_or_insert_with(|| finding.clone());
            moved.scope = scope.clone();
            moved.at = *at;
            filter.keeps(moved)
        })
}

/// An incident that gains a finding is a new row. One more session with full access is not.
fn id_of(group: &Group, finding_ids: &[String]) -> EventId {
    let mut parts: Vec<_> = match group.findings.iter().all(|it| groups::is_full_access(it)) {
        true => group
            .findings
            .iter()
            .map(|it| {
                format!("{} {}", it.rule.id, it.origin.file.user.as_deref().unwrap_or_default())
            })
            .collect(),
        false => finding_ids.to_vec(),
    };
    parts.sort_unstable();
    parts.dedup();
    EventId::of_key(&format!("incident {}", parts.join(" ")))
}
