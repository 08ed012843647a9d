//! The sessions and their transcripts.

use foldhash::HashMap;
use minijinja::value::Serde;
use minijinja::{Value, context};

use super::incidents::needs_excerpt;
use super::{Links, View, name, some_of};
use crate::analyze::sessions::{SessionKey, SessionRow};
use crate::model::{Name, human};
use crate::output::report::chart::Chart;
use crate::output::report::transcripts::{Entry, Shown, Transcript};
use crate::output::report::words;
use crate::output::terminal;

const TITLE_COLUMNS: usize = 90;
/// The most forks and subagents that a session links to.
const MAX_CHILDREN: usize = 16;

impl<'a> View<'a> {
    pub(super) fn sessions(&self) -> Value {
        let (selected, zone) = (self.report.selected, &self.report.request.zone);
        context! {
            chart => Serde(Chart::new(&selected.survey.rows.activity, &selected.result.findings, zone)),
            listed => self.kept.transcripts.len(),
            sessions_left_out => self.kept.sessions_left_out,
            left_out => Serde(self.kept.left_out),
            cut => Serde(self.kept.cut),
        }
    }

    pub(super) fn title(&self, row: &SessionRow) -> Option<String> {
        let title = self.masker().masked(row.title()?.decode());
        let line = title.trim().lines().next()?;
        Some(terminal::cut_end(human::head(line, super::CELL_CHARS), TITLE_COLUMNS).into_owned())
    }

    /// For each, what its template is given.
    pub fn transcripts(&self, links: &Links) -> impl Iterator<Item = Value> {
        let mut children = HashMap::<SessionKey, Vec<&SessionRow>>::default();
        for row in &self.report.whole.survey.sessions {
            for ancestor in row.header.parent.iter().chain(&row.header.forked_from) {
                children.entry(SessionKey::new(row.file(), ancestor)).or_default().push(row);
            }
        }
        self.kept.transcripts.iter().enumerate().map(move |(number, transcript)| {
            let row = transcript.session.row;
            let children = row.and_then(|row| children.get(&SessionKey::of(row)));
            self.transcript(number, transcript, children.map_or(&[], |it| it), links)
        })
    }

    fn transcript(
        &self,
        number: usize,
        Transcript { session, entries, left_out }: &Transcript,
        children: &[&SessionRow],
        links: &Links,
    ) -> Value {
        let relative = |id: &Name| {
            let number = self.kept.session(&SessionKey::new(&session.file, id));
            context! { id => human::short_id(id), number }
        };
        let header = session.row.map(|row| &row.header);
        let listed = children.iter().take(MAX_CHILDREN).map(|child| relative(&child.header.id));
        context! {
            number,
            about => session.row.map(|row| self.record(row)),
            title => session.row.and_then(|row| self.title(row)),
            host => name(&session.file.host).filter(|_| self.has_several_hosts()),
            user => name(&session.file.user),
            level => session.level.map(|level| level.as_str()),
            findings => session.findings,
            is_selected => session.is_selected,
            parent => header.and_then(|it| it.parent.as_ref()).map(relative),
            forked_from => header.and_then(|it| it.forked_from.as_ref()).map(relative),
            children => some_of(children.len(), listed.collect()),
            left_out => Serde(left_out),
            entries => Value::from_iter(entries.iter().map(|shown| self.whole_entry(shown, links))),
        }
    }

    /// What is shown of it in a story too.
    pub(super) fn entry_start(&self, entry: &Entry) -> Value {
        let recovered = entry.recovered.as_ref();
        context! {
            event => entry.event.as_str(),
            kind => words::event(entry.event),
            time => self.time(entry.at),
            ending => Serde(&entry.ending),
            recovered_from => recovered.map(|(from, _)| from.as_str()),
            source => recovered.map(|(_, origin)| words::source(origin)),
            flags => Value::from_iter(entry.flags.iter().map(words::flag)),
            start => &*entry.start,
            has_more => entry.bytes > entry.start.len(),
        }
    }

    fn whole_entry(&self, shown: &Shown, links: &Links) -> Value {
        let (entry, serial) = (shown.entry, shown.entry.position.serial);
        let steps = links.steps.get(&serial).into_iter().flatten();
        let findings = links.findings.get(&serial).into_iter().flatten();
        context! {
            serial,
            text => [&*entry.start, shown.rest].concat(),
            text_cut => shown.text_cut(),
            output => shown.output.concat(),
            output_cut => shown.output_cut(),
            steps => Value::from_iter(steps.map(|&(incident, step)| context! { incident, step })),
            findings => Value::from_iter(findings.map(|&(finding, number)| {
                let quotes = needs_excerpt(finding, Some(&entry.start));
                context! { number, quotes, ..self.finding(finding) }
            })),
            ..self.entry_start(entry)
        }
    }
}
