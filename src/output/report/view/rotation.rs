//! What to rotate, and what happened to each.

use minijinja::value::Serde;
use minijinja::{Value, context};

use super::{View, some_of};
use crate::analyze::hunt::{Exposure, Finding};
use crate::analyze::incidents::{Rotatable, Rotation, UNKNOWN_RECIPIENT, place_of, recipients};
use crate::analyze::lists::grouped;
use crate::analyze::shell::Access;
use crate::catalog::findings::Check;
use crate::model::SourceFile;
use crate::output::report::contacts::SecretSent;
use crate::output::report::words::Ending;

/// The most that is listed of what happened to one secret or file.
const MAX_EVENTS: usize = 16;
/// A shorter fingerprint can be that of another account's secret.
const LONG_FINGERPRINT: usize = 16;

impl View<'_> {
    pub(super) fn rotation(&self) -> Value {
        let all = Rotation::all(self.report.stories);
        let count = |is: fn(&Rotatable) -> bool| all.iter().filter(|it| is(&it.what)).count();
        let findings = self.report.stories.iter().flat_map(|story| &story.findings);
        context! {
            secrets => count(|it| matches!(it, Rotatable::Secret(_))),
            files => count(|it| matches!(it, Rotatable::File(_))),
            outputs => count(|it| matches!(it, Rotatable::Output(_))),
            filtered_out => Rotation::all(self.report.all_stories).len().saturating_sub(all.len()),
            unopened => findings.filter(|finding| finding.is_unopened).count(),
            list => self.list(&all, |rotation| self.rotatable(rotation)),
        }
    }

    fn rotatable(&self, Rotation { what, findings }: &Rotation) -> Value {
        let (name, fingerprint, mut events) = match what {
            Rotatable::Secret(secret) => (
                secret.masked.clone(),
                Some(&*secret.fingerprint),
                self.of_secret(secret, findings),
            ),
            Rotatable::File(path) => (self.text(path), None, self.of_file(findings)),
            Rotatable::Output(words) => (self.text(words), None, self.of_file(findings)),
        };
        let all = events.len();
        events.truncate((MAX_EVENTS >> self.halvings).max(1));
        let kind = findings.iter().find_map(|finding| finding.secret_type);
        context! { kind, name, fingerprint, events => some_of(all, events) }
    }

    /// Each destination once, and then each account that holds it.
    fn of_secret(&self, secret: &Exposure, findings: &[&Finding]) -> Vec<Value> {
        let owner = |file: &SourceFile| (file.host.clone(), file.user.clone());
        let (held, sent): (Vec<&Finding>, Vec<_>) =
            findings.iter().partition(|finding| !finding.is(Check::SecretSent));
        let calls = self.report.contacts.with_secret.get(&secret.fingerprint).into_iter().flatten();
        let calls = calls.filter(|call| {
            secret.fingerprint.len() >= LONG_FINGERPRINT
                || findings.iter().any(|it| owner(&it.origin.file) == owner(&call.by.origin.file))
        });
        let named: Vec<_> = sent.iter().flat_map(|it| recipients(it)).collect();
        let others =
            calls.map(|call| (call.destination.as_deref().unwrap_or(UNKNOWN_RECIPIENT), call));
        let others = grouped(others.filter(|(to, _)| !named.iter().any(|named| named == to)));
        let mut events = self.furthest(&sent);
        for (to, calls) in &others {
            let ending = |call: &&&SecretSent| {
                let entry = self.entry(&call.by.origin.file, call.by.event_id);
                Ending::of_part(call.executed, entry.and_then(|it| it.1.entry.ending.as_ref()))
            };
            let Some(call) = calls.iter().max_by_key(|call| ending(call).progress) else {
                continue;
            };
            events.push(context! {
                to => self.text(to),
                ending => Serde(ending(&call)),
                times => calls.len(),
                place => self.place_of_call(&call.by),
            });
        }
        for finding in held {
            let Some(exposure) = &finding.secret else { continue };
            let providers = exposure.providers.iter().chain(&exposure.urls).map(String::as_str);
            events.push(context! {
                held_in => place_of(exposure.entry),
                is_sent => exposure.sent,
                providers => self.text(&Vec::from_iter(providers).join(", ")),
                excerpt => self.text(&finding.excerpt.decode()),
                times => 1,
                place => self.place_of_finding(finding),
            });
        }
        events
    }

    fn of_file(&self, findings: &[&Finding]) -> Vec<Value> {
        let (sent, read): (Vec<&Finding>, Vec<_>) =
            findings.iter().partition(|finding| finding.access == Some(Access::Upload));
        [self.furthest(&sent), self.furthest(&read)].concat()
    }

    /// For each account, and for reading and each destination, the attempt that got furthest.
    fn furthest(&self, findings: &[&Finding]) -> Vec<Value> {
        let keyed = findings.iter().flat_map(|&finding| {
            let is_sent = finding.is(Check::SecretSent) || finding.access == Some(Access::Upload);
            let all = if is_sent {
                Vec::from_iter(recipients(finding).into_iter().map(Some))
            } else {
                vec![None]
            };
            let file = &finding.origin.file;
            all.into_iter().map(move |to| ((to, &file.host, &file.user), finding))
        });
        let event = |((to, ..), attempts): ((Option<String>, _, _), Vec<&Finding>)| {
            let finding = attempts.iter().rev().max_by_key(|it| it.known_progress())?;
            Some(context! {
                to => to.map(|to| self.text(&to)),
                ending => Serde(Ending::of_finding(finding)),
                times => attempts.len(),
                place => self.place_of_finding(finding),
            })
        };
        grouped(keyed).into_iter().filter_map(event).collect()
    }
}
