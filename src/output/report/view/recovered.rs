//! The sessions whose transcripts are missing or lack events, and where those events survived.

use std::collections::BTreeSet;

use foldhash::HashSet;
use minijinja::{Value, context};

use super::{View, some_of};
use crate::analyze::sessions::{SessionKey, SessionRow};
use crate::output::report::survey::Recovered;
use crate::output::report::words;

/// The most files that are named as the sources of one session.
const MAX_FILES: usize = 16;

impl View<'_> {
    pub(super) fn recovered(&self) -> Value {
        let survey = &self.report.selected.survey;
        let recovered = &survey.rows.recovered;
        let sessions =
            survey.sessions.iter().map(|row| (Some(row), recovered.get(&SessionKey::of(row))));
        let mut all: Vec<_> = sessions
            .filter(|(row, files)| {
                files.is_some() || row.is_some_and(|it| !it.header.transcript.was_read())
            })
            .collect();
        all.sort_by_key(|(row, _)| {
            row.map(|it| (it.header.transcript.was_read(), std::cmp::Reverse(it.span())))
        });
        let known: HashSet<_> = survey.sessions.iter().map(SessionKey::of).collect();
        let mut others: Vec<_> = recovered.iter().filter(|(key, _)| !known.contains(key)).collect();
        others.sort_by_key(|(_, files)| files.first().map(|it| &it.origin.file.path));
        all.extend(others.into_iter().map(|(_, files)| (None, Some(files))));
        let kinds = BTreeSet::from_iter(recovered.values().flatten().map(|file| file.from));
        let whole = &self.report.whole.survey;
        let unread =
            |all: &[SessionRow]| all.iter().filter(|it| !it.header.transcript.was_read()).count();
        context! {
            list => self.list(&all, |&(row, files)| self.recovered_session(row, files.map_or(&[], |it| it))),
            kinds => Value::from_iter(kinds.into_iter().map(|from| {
                context! { name => from.as_str(), meaning => words::recovery(from) }
            })),
            events_filtered_out => whole.rows.counts.recovered.saturating_sub(survey.rows.counts.recovered),
            sessions_filtered_out => unread(&whole.sessions).saturating_sub(unread(&survey.sessions)),
        }
    }

    fn recovered_session(&self, row: Option<&SessionRow>, files: &[Recovered]) -> Value {
        let file = row.map(SessionRow::file).or(files.first().map(|it| &it.origin.file));
        let first = row.and_then(SessionRow::span).map(|(first, _)| first);
        let lines = files.iter().take(MAX_FILES).map(|it| {
            context! { from => it.from.as_str(), rows => it.rows, source => words::source(&it.origin) }
        });
        context! {
            title => row.and_then(|row| self.title(row)),
            state => row.map(|row| row.header.transcript.as_str()),
            named_in => row.map(|row| words::source(&row.header.origin)),
            place => file.map(|file| self.place(file, row.map(|row| &row.header.id), first, None)),
            files => some_of(files.len(), lines.collect()),
        }
    }
}
