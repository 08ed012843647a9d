//! What an incident's findings come to: what left, what stays, what is gone and what to rotate.

use foldhash::HashMap;

use super::groups::Group;
use crate::analyze::hosts::host_in;
use crate::analyze::hunt::{Exposure, Finding, LinkKind, Progress};
use crate::analyze::prose::{lowered, quoted};
use crate::analyze::shell::Access;
use crate::catalog::findings::{Check, FINDINGS};
use crate::catalog::rules::Category;

pub const UNKNOWN_RECIPIENT: &str = "a destination that is not recorded";

pub struct Effect<'a> {
    pub text: String,
    /// The call is known to have run it, and not known to have failed.
    pub is_sure: bool,
    pub finding: &'a Finding,
}

pub enum Exposed<'a> {
    Secret(&'a Exposure),
    File(&'a str),
    /// In words, as "the output of env".
    Output(&'a str),
}

pub struct Effects<'a> {
    pub sent: Vec<Effect<'a>>,
    pub lasting: Vec<Effect<'a>>,
    pub deleted: Vec<Effect<'a>>,
    pub to_rotate: Vec<Effect<'a>>,
}

impl<'a> Effects<'a> {
    pub fn of(Group { findings, other_secrets, .. }: &Group<'a>) -> Self {
        let list = |findings: &[&'a Finding], texts: fn(&Finding) -> Vec<String>| {
            let (mut all, mut places) = (Vec::<Effect>::new(), HashMap::default());
            for &finding in findings.iter().filter(|it| has_effect(it)) {
                let is_sure = finding.progress == Progress::Ran;
                for text in texts(finding) {
                    let place = *places.entry(text.clone()).or_insert(all.len());
                    let new = Effect { text, is_sure, finding };
                    match all.get_mut(place) {
                        None => all.push(new),
                        Some(known) if is_sure && !known.is_sure => *known = new,
                        Some(_) => {}
                    }
                }
            }
            all
        };
        Self {
            sent: list(findings, sent),
            lasting: list(findings, lasting),
            deleted: list(findings, deleted),
            to_rotate: list(&[&findings[..], other_secrets].concat(), to_rotate),
        }
    }
}

fn sent(finding: &Finding) -> Vec<String> {
    recipients(finding).iter().flat_map(|to| sent_to(finding, to)).collect()
}

/// Where its call sends something, if it does.
pub fn recipients(finding: &Finding) -> Vec<String> {
    let named = finding.destination.as_ref().map(|it| it.decode());
    let named = named.map(|it| host_in(&it).unwrap_or_else(|| it.into_owned()));
    match (&finding.secret, &finding.recipients[..]) {
        (Some(secret), _) => secret.sent_to.clone(),
        (None, []) => vec![named.unwrap_or(UNKNOWN_RECIPIENT.to_owned())],
        (None, recipients) => recipients.to_vec(),
    }
}

fn sent_to(finding: &Finding, to: &str) -> Vec<String> {
    let copied = finding.link.as_deref().and_then(|link| match &link.kind {
        LinkKind::Copied(from) => {
            Some(format!("{} (inferred to hold {from}) to {to}", link.subject))
        }
        _ => None,
    });
    match (secret_of(finding), copied) {
        (Some(secret), _) if finding.is(Check::SecretSent) => vec![format!("{secret} to {to}")],
        (_, Some(copied)) => vec![copied],
        _ if finding.access == Some(Access::Upload) => {
            finding.paths.iter().map(|path| format!("{path} to {to}")).collect()
        }
        _ if finding.destination.is_some() && !finding.is(Check::DownloadedFileRun) => {
            vec![format!("a command's output to {to}")]
        }
        _ => Vec::new(),
    }
}

fn lasting(finding: &Finding) -> Vec<String> {
    let text =
        || format!("{} ({})", quoted(&finding.excerpt.decode()), lowered(&finding.rule.title));
    Vec::from_iter(finding.has_tag(&FINDINGS.lasting_tags).then(text))
}

fn deleted(finding: &Finding) -> Vec<String> {
    if finding.access == Some(Access::Delete) { finding.paths.clone() } else { Vec::new() }
}

fn to_rotate(finding: &Finding) -> Vec<String> {
    match exposed_by(finding) {
        Some(Exposed::Secret(_)) => Vec::from_iter(secret_of(finding)),
        Some(Exposed::File(source) | Exposed::Output(source)) => {
            vec![format!("the secrets in {source}")]
        }
        None => Vec::new(),
    }
}

/// What is to be rotated because of `finding`.
pub fn exposed_by(finding: &Finding) -> Option<Exposed<'_>> {
    if !has_effect(finding) || finding.rule.category != Category::Secret && finding.secret.is_none()
    {
        return None;
    }
    match (finding.secret.as_deref(), finding.link.as_deref().map(|link| &link.kind)) {
        (Some(secret), _) => Some(Exposed::Secret(secret)),
        (_, Some(LinkKind::Copied(from))) if finding.paths.first() != Some(from) => {
            Some(Exposed::Output(from))
        }
        _ => finding.paths.first().map(|path| Exposed::File(path)),
    }
}

fn has_effect(finding: &Finding) -> bool {
    !finding.is(Check::InstructionFromData)
        && !finding.is_unopened
        && finding.progress > Progress::NotRun
}

/// Short secrets are all masked alike, so the fingerprint tells them apart.
pub fn secret_of(finding: &Finding) -> Option<String> {
    let (kind, secret) = (finding.secret_type?, finding.secret.as_ref()?);
    Some(format!("{kind} {} (fingerprint {})", secret.masked, secret.fingerprint))
}
