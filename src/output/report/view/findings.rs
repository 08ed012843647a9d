//! The rows of `hunt`.

use foldhash::HashMap;
use minijinja::value::Serde;
use minijinja::{Value, context};

use super::{Links, View, names, some_of};
use crate::analyze::hunt::Finding;
use crate::analyze::lists::{distinct, grouped};
use crate::catalog::rules::Level;
use crate::output::report::words::{self, Ending};

impl<'a> View<'a> {
    pub(super) fn findings(&self, links: &mut Links<'a>) -> Value {
        let all = &self.report.selected.result.findings;
        let listed = self.report.listed_findings(self.halvings);
        let stories = self.report.listed_stories(self.halvings).iter().zip(1_usize..);
        let incidents: HashMap<_, _> = stories
            .flat_map(|(story, number)| story.findings.iter().map(move |it| (key(it), number)))
            .collect();
        let line = |(&finding, number): (&&'a Finding, usize)| {
            if let Some((_, shown)) = self.entry(&finding.origin.file, finding.source_event_id) {
                let marks = links.findings.entry(shown.entry.position.serial).or_default();
                marks.push((finding, Some(number)));
            }
            context! {
                number,
                incident => incidents.get(&key(finding)).copied(),
                place => self.place_of_finding(finding),
                source => words::source(&finding.origin),
                recovered_from => finding.recovered_from.map(|from| from.as_str()),
                occurrences => finding.occurrences,
                narrow => narrowing(finding.level, &[finding]),
                ..self.finding(finding)
            }
        };
        let lines = listed.iter().zip(1..).map(line).collect();
        let rules = grouped(all.iter().map(|finding| (&finding.rule.id, finding.rule)));
        let levels = Level::ALL.iter().rev().map(|&level| {
            let count = all.iter().filter(|finding| finding.level == level).count();
            context! { name => level.as_str(), count }
        });
        context! {
            list => some_of(all.len(), lines),
            choices => choices(&listed),
            levels => Value::from_iter(levels),
            rules => self.list(&rules, |(id, rules)| context! {
                id => self.text(id),
                count => rules.len(),
                title => self.text(&rules[0].title),
                innocent => rules[0].innocent.as_deref().map(|it| self.text(it)),
                author => rules[0].author.as_deref().map(|it| self.text(it)),
                tags => self.text(&rules[0].tags.join(", ")),
            }),
        }
    }

    /// What is said of it wherever it stands.
    pub(super) fn finding(&self, finding: &Finding) -> Value {
        context! {
            id => finding.event_id.as_ref().map(|id| id.as_str()),
            level => finding.level.as_str(),
            title => self.text(&finding.rule.title),
            excerpt => self.text(&finding.excerpt.decode()),
            script => finding.script.as_deref().map(|path| self.text(path)),
            ending => Serde(Ending::of_finding(finding)),
        }
    }
}

/// The same for a finding in every reading of the evidence.
pub fn key(finding: &Finding) -> impl std::hash::Hash + Eq + use<'_> {
    (&finding.origin.file.host, finding.event_id)
}

/// The values by which the reader can narrow a list. An item can have several of a kind.
pub fn narrowing(level: Level, findings: &[&Finding]) -> Value {
    let endings = Vec::from_iter(findings.iter().filter_map(|it| Ending::of_finding(it)));
    let ran = distinct(endings.iter().map(|ending| &ending.ran));
    context! { level => level.as_str(), ran => Serde(ran), ..choices(findings) }
}

/// Their hosts and their users.
pub fn choices(findings: &[&Finding]) -> Value {
    let files = || findings.iter().map(|finding| &finding.origin.file);
    context! { hosts => names(files().map(|it| &it.host)), users => names(files().map(|it| &it.user)) }
}
