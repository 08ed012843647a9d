//! The last steps over all findings: each thing once, and an id for each.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::finding::{Finding, Progress};
use crate::catalog::findings::{Check, FINDINGS};
use crate::model::{Event, EventId};

/// A command that code starts can be recorded as a call of its own, which then stands for both.
pub fn drop_echoes(findings: &mut Vec<Finding>) {
    let key = |finding: &Finding| {
        let scope = &finding.scope;
        Some((scope.session_id.clone(), scope.turn_id.clone()?, &finding.rule.id, finding.stage?))
    };
    let commands = findings.iter().filter(|finding| finding.event == Some(Event::Command));
    let commands: HashSet<_> = commands.filter_map(key).collect();
    findings.retain(|finding| {
        finding.event != Some(Event::Code)
            || key(finding).is_none_or(|key| !commands.contains(&key))
    });
}

/// Drops those of which another finding on the same stage says more.
pub fn drop_replaced(findings: &mut Vec<Finding>) {
    let place = |it: &Finding| Some((it.origin.file.host.clone(), it.source_event_id?, it.stage?));
    let mut replaced = HashSet::default();
    for finding in findings.iter() {
        let ids = FINDINGS.replaces.get(&finding.rule.id).into_iter().flatten();
        replaced.extend(ids.filter_map(|id| Some((place(finding)?, id))));
    }
    findings.retain(|it| place(it).is_none_or(|place| !replaced.contains(&(place, &it.rule.id))));
}

/// Adds the hosts that calls sent each secret to, after its model providers.
pub fn add_recipients(findings: &mut [Finding]) {
    let key = |finding: &Finding| {
        let (file, secret) = (&finding.origin.file, finding.secret.as_ref()?);
        Some((
            file.host.clone(),
            file.user.clone(),
            secret.fingerprint.clone(),
            secret.masked.clone(),
        ))
    };
    let mut recipients = HashMap::<_, BTreeSet<String>>::default();
    for finding in
        findings.iter().filter(|it| it.is(Check::SecretSent) && it.progress > Progress::NotRun)
    {
        let hosts = finding.secret.iter().flat_map(|secret| secret.sent_to.iter().cloned());
        recipients.entry(key(finding)).or_default().extend(hosts);
    }
    for finding in findings.iter_mut().filter(|it| it.is(Check::SecretExposed)) {
        if let (Some(hosts), Some(secret)) = (recipients.remove(&key(finding)), &mut finding.secret)
        {
            secret.sent_to.extend(hosts);
        }
    }
}

/// An id depends on the rule and on what it is about, and not on which other rules ran.
pub fn give_ids(findings: &mut [Finding]) {
    let mut counts = HashMap::<_, u32>::default();
    for finding in findings {
        let (file, rule) = (&finding.origin.file, &finding.rule.id);
        let fingerprint =
            finding.secret.as_ref().map(|secret| (&secret.fingerprint, &secret.masked));
        let session = finding.scope.session_id.as_deref().unwrap_or_default();
        let user = file.user.as_deref().unwrap_or_default();
        let secret = fingerprint.map(|(one, other)| format!("{one} {other}")).unwrap_or_default();
        let indicator = finding.indicator.as_deref().unwrap_or_default();
        let mut id = match finding.source_event_id {
            // These stand for many records, of which the first can be lost later.
            _ if finding.is(Check::SecretExposed) => {
                // It is news when a secret from a file comes into a conversation.
                let sent = finding.secret.as_ref().map(|secret| secret.sent);
                EventId::of_parts(&(rule, user, secret, sent))
            }
            _ if finding.is(Check::TranscriptMissing) => {
                EventId::of_key(&format!("{rule} {user} {session}"))
            }
            Some(event) => {
                event.derive(&format!("{rule} {secret} {indicator} {}", subject_of(finding)))
            }
            None => EventId::of_key(&format!(
                "{rule} {user} {session} {secret} {indicator} {}",
                finding.excerpt
            )),
        };
        let earlier = counts.entry((file.host.clone(), id)).or_default();
        if *earlier > 0 {
            id = id.derive(&earlier.to_string());
        }
        *earlier += 1;
        finding.event_id = Some(id);
    }
}

/// What tells a finding from others of its rule on the same event.
fn subject_of(finding: &Finding) -> String {
    let first = |texts: &[String]| texts.first().cloned().unwrap_or_default();
    match (&finding.cause, &finding.secret, &finding.script) {
        (Some(cause), ..) if finding.is(Check::InstructionFromData) => cause.value.clone(),
        (_, Some(secret), _) => first(&secret.sent_to),
        (.., script) => {
            let (stage, path) = (finding.stage.unwrap_or_default(), first(&finding.paths));
            format!("{stage} {path} {}", script.as_deref().unwrap_or_default())
        }
    }
}
