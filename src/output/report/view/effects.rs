//! Where data went, what changed, and what starts by itself.

use minijinja::value::Serde;
use minijinja::{Value, context};

use super::{View, some_of};
use crate::analyze::changes::ChangeKind;
use crate::analyze::hunt::Finding;
use crate::analyze::network::NetworkRow;
use crate::output::report::survey::Standing;
use crate::output::report::words::{self, Ending};

/// The most files that are named of one call.
const MAX_FILES: usize = 8;

impl<'a> View<'a> {
    pub(super) fn sent(&self) -> Value {
        let contacts = self.report.contacts;
        context! {
            transfers => self.list(&contacts.transfers, |row| self.transfer(row)),
            destinations => self.list(&contacts.destinations, |sum| {
                let providers = contacts.providers.get(&sum.name).into_iter().flatten();
                let providers = Vec::from_iter(providers.map(|id| &**id)).join(", ");
                context! { providers => self.text(&providers), ..self.record(sum) }
            }),
            passed_over => contacts.passed_over,
            remarks => contacts.remarks.clone(),
        }
    }

    fn transfer(&self, row: &NetworkRow) -> Value {
        let files = row.files.iter().take(MAX_FILES).map(|path| self.text(path).into());
        let entry = self.entry(&row.by.origin.file, row.by.event_id);
        let of_call = entry.and_then(|(_, shown)| shown.entry.ending.as_ref());
        context! {
            destination => row.destination.as_deref().map(|it| self.text(it)),
            files => some_of(row.files.len(), files.collect()),
            secrets => some_of(row.secrets.len(), row.secrets.iter().take(MAX_FILES).map(Value::from).collect()),
            ending => Serde(Ending::of_part(row.executed, of_call)),
            place => self.place_of_call(&row.by),
        }
    }

    pub(super) fn changed(&self) -> Value {
        let list = |kind| {
            self.list(&self.changed.of_kind(kind), |target| {
                context! {
                    changes => target.changes,
                    is_outside_project => target.is_outside_project,
                    place => self.place_of_call(&target.latest.by),
                    ..self.record(&target.latest)
                }
            })
        };
        context! {
            remarks => self.changed.remarks.clone(),
            files => list(ChangeKind::File),
            commits => list(ChangeKind::Commit),
            packages => list(ChangeKind::Package),
        }
    }

    pub(super) fn standing(&self) -> Value {
        let list = |kept: &Standing, whole: &Standing| {
            let lines = kept.first.iter().take(super::MAX_LINES >> self.halvings).map(|row| {
                let session_id = row.scope.session_id.as_ref();
                context! {
                    text => self.text(&row.text.decode()),
                    source => words::source(&row.origin),
                    place => self.place(&row.origin.file, session_id, row.timestamp(), row.event_id),
                }
            });
            let passed_over = whole.count.saturating_sub(kept.count);
            context! { passed_over, ..some_of(kept.count, lines.collect()) }
        };
        let (kept, whole) = (&self.report.selected.survey.rows, &self.report.whole.survey.rows);
        context! {
            calls => self.list(&self.lasting_calls(), |finding| {
                context! { place => self.place_of(finding), ..self.finding(finding) }
            }),
            autoruns => list(&kept.autoruns, &whole.autoruns),
            grants => list(&kept.grants, &whole.grants),
        }
    }

    /// The calls whose changes outlast their sessions.
    pub(super) fn lasting_calls(&self) -> Vec<&'a Finding> {
        let effects = self.report.stories.iter().flat_map(|story| &story.effects.lasting);
        effects.map(|effect| effect.finding).filter(|finding| finding.call.is_some()).collect()
    }
}
