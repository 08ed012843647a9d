//! Where data went, what changed, and what starts by itself.

use foldhash::{HashMap, HashSet};
use minijinja::value::Serde;
use minijinja::{Value, context};

use super::{View, some_of};
use crate::analyze::actions::Attribution;
use crate::analyze::changes::ChangeKind;
use crate::analyze::hunt::Finding;
use crate::analyze::incidents::Effect;
use crate::analyze::network::NetworkRow;
use crate::output::report::survey::FirstRows;
use crate::output::report::words::Ending;

/// The most files that are named of one call.
const MAX_FILES: usize = 8;

impl<'a> View<'a> {
    pub(super) fn sent(&self) -> Value {
        let contacts = self.report.contacts;
        let named = self.report.whole.result.findings.iter().filter_map(|finding| {
            Some((&*finding.secret.as_ref()?.fingerprint, finding.secret_type?))
        });
        let secrets: HashMap<_, _> = named.collect();
        // `network` does not follow a script that the agent wrote, nor a command's output.
        let host_and_id = |by: &'a Attribution| (&by.origin.file.host, by.event_id);
        let listed: HashSet<_> = contacts.transfers.iter().map(|it| host_and_id(&it.by)).collect();
        let effects = self.report.stories.iter().flat_map(|story| &story.effects.sent);
        let is_unlisted = |Effect { finding, .. }: &&Effect| {
            !listed.contains(&(&finding.origin.file.host, finding.source_event_id))
        };
        context! {
            others => self.list(&Vec::from_iter(effects.filter(is_unlisted)), |effect| context! {
                text => self.text(&effect.text),
                ending => Serde(Ending::of_finding(effect.finding)),
                place => self.place_of_finding(effect.finding),
            }),
            transfers => self.list(&contacts.transfers, |row| self.transfer(row, &secrets)),
            destinations => self.list(&contacts.destinations, |sum| {
                let providers = contacts.providers.get(&sum.name).into_iter().flatten();
                let providers = Vec::from_iter(providers.map(|id| &**id)).join(", ");
                context! { providers => self.text(&providers), ..self.record(sum) }
            }),
            filtered_out => contacts.filtered_out,
            remarks => contacts.remarks.clone(),
        }
    }

    /// `kinds` has the kind of each secret, by its fingerprint.
    fn transfer(&self, row: &NetworkRow, kinds: &HashMap<&str, &str>) -> Value {
        let secrets = row.secrets.iter().take(MAX_FILES).map(|fingerprint| {
            context! { fingerprint, kind => kinds.get(&**fingerprint).copied().unwrap_or("Secret") }
        });
        let files = row.files.iter().take(MAX_FILES).map(|path| self.text(path).into());
        let entry = self.entry(&row.by.origin.file, row.by.event_id);
        let of_call = entry.and_then(|(_, shown)| shown.entry.ending.as_ref());
        context! {
            destination => row.destination.as_deref().map(|it| self.text(it)),
            files => some_of(row.files.len(), files.collect()),
            secrets => some_of(row.secrets.len(), secrets.collect()),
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
        let list = |kept: &FirstRows, whole: &FirstRows| {
            context! { filtered_out => whole.count.saturating_sub(kept.count), ..self.rows(kept) }
        };
        let (kept, whole) = (&self.report.selected.survey.rows, &self.report.whole.survey.rows);
        context! {
            calls => self.list(&self.lasting_calls(), |finding| {
                context! { place => self.place_of_finding(finding), ..self.finding(finding) }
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
