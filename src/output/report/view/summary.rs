//! The first screen: what happened, what to do now, and how far that can be relied on.

use foldhash::HashSet;
use minijinja::value::Serde;
use minijinja::{Value, context};

use super::{View, names};
use crate::analyze::hunt::Finding;
use crate::analyze::incidents::{Effect, Story, inference, recipients};
use crate::analyze::lists::distinct;
use crate::analyze::sessions::{SessionKey, SessionRow};
use crate::catalog::findings::Check;
use crate::catalog::rules::{Category, Level};
use crate::discover::Evidence;
use crate::model::{Agent, Transcript, human};

/// The first screen must fit a phone.
const SENTENCE_CHARS: usize = 160;

impl View<'_> {
    pub(super) fn summary(&self) -> Value {
        let report = self.report;
        let (request, stories) = (report.request, report.stories);
        let level = stories.first().map(|story| story.incident.level);
        let worst = Vec::from_iter(stories.iter().filter(|it| Some(it.incident.level) == level));
        let kept: HashSet<_> = stories.iter().map(id_of).collect();
        let filtered_out =
            Vec::from_iter(report.all_stories.iter().filter(|it| !kept.contains(&id_of(it))));
        let raw = report.evidence.raw.as_ref().filter(|_| report.evidence.hosts.is_empty());
        let raw_host = raw.map(|raw| &raw.account.host);
        let filters = request.row_filters.iter().chain(&request.finding_filters);
        context! {
            hosts => names(report.evidence.hosts.iter().map(|host| &host.name).chain(raw_host)),
            agents => agents(report.evidence),
            accounts_not_read => report.evidence.passed_over.len(),
            has_evidence => report.evidence.holds_files(),
            worst => stories.first().map(|story| self.worst(story)),
            worst_count => worst.len(),
            worst_hosts => names(worst.iter().map(|story| &story.incident.host)),
            filters => Value::from_iter(filters.map(|filter| self.brief(filter))),
            filtered_out => filtered_out.len(),
            worst_filtered_out => filtered_out.first().map(|story| story.incident.level.as_str()),
            recipients => self.recipients(),
            lasting => self.lasting_calls().len(),
            gaps => self.gaps(),
            looked_at => self.looked_at(),
        }
    }

    fn brief(&self, text: &str) -> String {
        let text = self.masker().masked(text);
        let head = human::head(&text, SENTENCE_CHARS);
        if head.len() < text.len() { format!("{head}…") } else { head.to_owned() }
    }

    fn worst(&self, story: &Story) -> Value {
        let effects = &story.effects;
        let first = |all: &[Effect]| {
            let effect = all.iter().rev().max_by_key(|it| (it.finding.level, it.is_sure))?;
            let (text, more) = (self.brief(&effect.text), all.len() - 1);
            Some(context! { text, is_sure => effect.is_sure, more })
        };
        let is_of_main = |all: &[Effect]| all.iter().any(|it| it.finding.level == story.main.level);
        context! {
            sent => first(&effects.sent).filter(|_| is_of_main(&effects.sent)),
            time => self.time(story.main.at),
            excerpt => self.brief(&story.main.excerpt.decode()),
            cause => story.cause.and_then(inference).map(|sentence| self.brief(&sentence.text)),
            ..self.heading(story)
        }
    }

    /// Where the calls of findings sent something or may have, those of the worst incidents first.
    fn recipients(&self) -> Vec<String> {
        let sent = self.report.stories.iter().flat_map(|story| &story.effects.sent);
        let by_calls = sent.filter(|effect| effect.finding.call.is_some());
        let all = Vec::from_iter(by_calls.flat_map(|effect| recipients(effect.finding)));
        distinct(all.iter()).iter().map(|to| self.brief(to)).collect()
    }

    /// Of all that was read, whatever the filters keep.
    fn gaps(&self) -> Value {
        let report = self.report;
        let (whole, hosts) = (report.whole, &report.evidence.hosts);
        let in_state =
            |state| whole.survey.sessions.iter().filter(|it| it.header.transcript == state).count();
        let is_altered = |finding: &&Finding| {
            finding.rule.category == Category::Integrity
                && finding.level >= Level::Medium
                && !finding.is(Check::TranscriptMissing)
                && !finding.is(Check::DeleteRequest)
        };
        let altered = whole.result.findings.iter().filter(is_altered);
        let altered = altered
            .filter_map(|it| Some(SessionKey::new(&it.origin.file, it.scope.session_id.as_ref()?)));
        context! {
            not_read => report.stats.not_read.len(),
            missing => in_state(Transcript::Missing),
            only_raw => report.evidence.is_only_raw(),
            unread => in_state(Transcript::Unread),
            altered => HashSet::from_iter(altered).len(),
            damaged => whole.survey.rows.damage.count,
            unknown => whole.survey.rows.counts.unknown,
            hosts_in_part => hosts.iter().filter(|host| !host.whole).count(),
            rules => report.rule_problems.len(),
            not_carved => !report.request.carves,
            remarks => report.evidence.remarks.len() + report.remarks.len(),
            first_remark => report.evidence.remarks.iter().chain(report.remarks).next().map(|it| self.brief(it)),
        }
    }

    fn looked_at(&self) -> Value {
        let report = self.report;
        let (whole, selected) = (&report.whole.survey, &report.selected.survey);
        let spans = || whole.sessions.iter().filter_map(SessionRow::span);
        let homes = report.evidence.homes().filter(|home| home.is_agents_own());
        context! {
            hosts => report.evidence.hosts.len(),
            accounts => HashSet::from_iter(homes.map(|it| (&it.volume.host, &it.user))).len(),
            raw => report.evidence.raw.as_ref().map(|raw| human::bytes(raw.scanned_bytes)),
            sessions => whole.sessions.len(),
            calls => self.transcripts.calls.whole,
            first => self.time(spans().map(|(first, _)| first).min()),
            last => self.time(spans().map(|(_, last)| last).max()),
            selected => context! {
                sessions => selected.sessions.len(),
                calls => Serde(&self.transcripts.calls),
                rows => Serde(&selected.rows.counts),
            },
        }
    }
}

fn agents(evidence: &Evidence) -> &'static str {
    let own = || evidence.homes().filter(|home| home.is_agents_own());
    match own().filter(|home| home.agent == Agent::Codex).count() {
        // Raw bytes seldom show which of the two wrote them.
        0 if evidence.raw.is_some() && own().next().is_none() => "Open Interpreter or Codex",
        0 => "Open Interpreter",
        all if all == own().count() => "Codex",
        _ => "Open Interpreter and Codex",
    }
}

fn id_of<'a>(story: &'a Story) -> impl std::hash::Hash + Eq + use<'a> {
    (&story.incident.host, story.incident.event_id)
}
