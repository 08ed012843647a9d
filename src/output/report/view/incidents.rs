//! Each incident as one story, from cause to effect.

use minijinja::{Value, context};

use super::findings::{choices, key, narrowing};
use super::{Links, View, name, names, some_of};
use crate::analyze::hunt::Finding;
use crate::analyze::incidents::{Effect, Story, inference};
use crate::analyze::lists::grouped;
use crate::catalog::findings::Check;
use crate::model::{EventId, Timestamp};
use crate::output::report::steps::{self, Mention, Role};
use crate::output::report::transcripts::Shown;
use crate::output::report::words::{self, Ending};
use crate::output::transcript::longest_verbatim_part;

/// The most that a story lists of each kind of effect.
const MAX_EFFECTS: usize = 16;

/// One event of a story, with all the reasons why it is there.
struct Step<'a, 'v> {
    /// With the place of its transcript. `None` for a finding that is about no entry of one.
    entry: Option<(usize, &'v Shown<'a>)>,
    mentions: Vec<Mention<'a>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum StepKey {
    Entry(u64),
    Finding(Role, Option<EventId>),
}

impl<'a> View<'a> {
    pub(super) fn incidents(&self, links: &mut Links<'a>) -> Value {
        let stories = self.report.listed_stories(self.halvings);
        let lines = stories.iter().zip(1..).map(|(story, number)| self.story(story, number, links));
        let findings = stories.iter().flat_map(|story| &story.findings).copied();
        context! {
            list => some_of(self.report.stories.len(), lines.collect()),
            choices => choices(&Vec::from_iter(findings)),
        }
    }

    /// What is said of it on the first screen too.
    pub(super) fn heading(&self, story: &Story) -> Value {
        let incident = &story.incident;
        context! {
            level => incident.level.as_str(),
            title => self.text(&incident.title),
            ending => minijinja::value::Serde(Ending::of_finding(story.main)),
            host => name(&incident.host),
            users => names(story.findings.iter().map(|finding| &finding.origin.file.user)),
            first => self.time(incident.first),
            last => self.time(incident.last.filter(|_| incident.last != incident.first)),
        }
    }

    fn story(&self, story: &Story<'a>, number: usize, links: &mut Links<'a>) -> Value {
        let steps = self.steps(story);
        for (step, step_number) in steps.iter().zip(1..) {
            let Some((_, shown)) = step.entry else { continue };
            let serial = shown.entry.position.serial;
            links.steps.entry(serial).or_default().push((number, step_number));
            let marks = links.findings.entry(serial).or_default();
            for finding in step.found() {
                if marks.iter().all(|(known, _)| key(known) != key(finding)) {
                    marks.push((finding, None));
                }
            }
        }
        let told = steps.iter().flat_map(Step::found).count();
        let effects = |all: &[Effect]| {
            let lines = all.iter().take(MAX_EFFECTS >> self.halvings).map(|effect| {
                context! { text => self.text(&effect.text), is_sure => effect.is_sure }
            });
            some_of(all.len(), lines.collect())
        };
        let is_of_host = story.incident.sessions.is_empty();
        let sentences =
            story.incident.sentences.iter().filter(|_| is_of_host && story.findings.len() > 1);
        context! {
            number,
            id => story.incident.event_id.as_str(),
            narrow => narrowing(story.incident.level, &story.findings),
            sentences => Value::from_iter(sentences.map(|sentence| self.text(&sentence.text))),
            steps => Value::from_iter(steps.iter().map(|step| self.step(step))),
            findings => story.findings.len(),
            findings_left_out => story.findings.len() - told,
            sent => effects(&story.effects.sent),
            deleted => effects(&story.effects.deleted),
            lasting => effects(if is_of_host { &[] } else { &story.effects.lasting }),
            to_rotate => effects(&story.effects.to_rotate),
            innocent => story.main.rule.innocent.as_deref().map(|it| self.text(it)),
            ..self.heading(story)
        }
    }

    /// In order of time.
    fn steps(&self, story: &Story<'a>) -> Vec<Step<'a, '_>> {
        let entry_of = |mention: &Mention| self.kept.entry(&mention.event()?);
        let keyed = steps::mentions(story, self.halvings).into_iter().filter_map(|mention| {
            let key = match (entry_of(&mention), mention.role) {
                (Some((_, shown)), _) => StepKey::Entry(shown.entry.position.serial),
                (None, Role::Request | Role::Earlier) => return None,
                (None, role) => StepKey::Finding(role, mention.finding.event_id),
            };
            Some((key, mention))
        });
        let step =
            |(_, mentions): (_, Vec<Mention<'a>>)| Step { entry: entry_of(&mentions[0]), mentions };
        let mut steps: Vec<_> = grouped(keyed).into_iter().map(step).collect();
        steps.sort_by_key(Step::order);
        steps
    }

    fn step(&self, step: &Step) -> Value {
        let first = step.mentions[0].finding;
        let (place, entry) = match step.entry {
            Some((transcript, shown)) => {
                let session = self.kept.transcripts[transcript].session;
                let (id, entry) = (session.row.map(|row| &row.header.id), shown.entry);
                let place = self.place(&session.file, id, entry.at, entry.ids.first().copied());
                (place, Some(self.entry_start(entry)))
            }
            None => (self.place_of_finding(first), None),
        };
        let start = step.entry.map(|(_, shown)| &*shown.entry.start);
        let ending = step.entry.and_then(|(_, shown)| shown.entry.ending.as_ref());
        let finding = |finding: &Finding| {
            let has_own_ending = Ending::of_finding(finding)
                .is_some_and(|own| ending.is_none_or(|it| !it.words.starts_with(&own.words)));
            context! { quotes => needs_excerpt(finding, start), has_own_ending, ..self.finding(finding) }
        };
        let sources = step.mentions.iter().filter(|mention| mention.role == Role::Source);
        let sources = sources.filter_map(|it| Some((inference(it.finding)?.text, it.finding)));
        let source = |(sentence, findings): (String, Vec<&Finding>)| {
            let from_data = findings.iter().find(|it| it.is(Check::InstructionFromData));
            let quote =
                from_data.and_then(|it| it.quote()).map(|(_, line)| self.text(&line.decode()));
            context! { sentence => self.text(&sentence), quote }
        };
        let has = |role| step.mentions.iter().any(|mention| mention.role == role);
        context! {
            place,
            entry,
            source => step.entry.is_none().then(|| words::source(&first.origin)),
            is_earlier => has(Role::Earlier) && !has(Role::Found),
            sources => Value::from_iter(grouped(sources).into_iter().map(source)),
            findings => Value::from_iter(step.found().map(finding)),
        }
    }
}

impl<'a> Step<'a, '_> {
    fn found(&self) -> impl Iterator<Item = &'a Finding> {
        self.mentions.iter().filter(|it| it.role == Role::Found).map(|it| it.finding)
    }

    /// Undated steps come last.
    fn order(&self) -> (bool, Option<Timestamp>, u64) {
        let first = self.mentions[0];
        let (clock, serial) = match self.entry {
            Some((_, shown)) => (shown.entry.position.clock, shown.entry.position.serial),
            None if first.role == Role::Source => (None, 0),
            None => (None, u64::MAX),
        };
        let at = clock.or(first.finding.at);
        (at.is_none(), at, serial)
    }
}

/// Whether the reader would not see what matched in the `start` of the finding's entry.
pub fn needs_excerpt(finding: &Finding, start: Option<&str>) -> bool {
    start.is_none_or(|start| {
        !finding.is(Check::InstructionFromData)
            && !start.contains(&longest_verbatim_part(&finding.excerpt))
    })
}
