//! The secrets and the files of secrets in many incidents, each once.

use std::cmp::Reverse;

use super::Story;
use super::effects::{Exposed, exposed_by};
use crate::analyze::hunt::{Exposure, Finding};
use crate::analyze::lists::grouped;
use crate::analyze::shell::has_drive;
use crate::model::Name;

/// One thing to rotate.
pub struct Rotation<'a> {
    pub what: Rotatable<'a>,
    /// In order of time.
    pub findings: Vec<&'a Finding>,
}

pub enum Rotatable<'a> {
    Secret(&'a Exposure),
    File(String),
    Output(&'a str),
}

/// A secret is the same on every host. A file is one host's, and an output one account's.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Identity<'a> {
    Secret(u64),
    Source { host: &'a Option<Name>, user: Option<&'a str>, name: String },
}

impl<'a> Rotation<'a> {
    /// The most severe first.
    pub fn all(stories: &[Story<'a>]) -> Vec<Self> {
        let findings = stories.iter().flat_map(|it| it.findings.iter().chain(&it.other_secrets));
        let mut findings: Vec<_> = findings.copied().collect();
        findings.sort_by_key(|it| (it.at.is_none(), it.at, std::ptr::from_ref(*it)));
        findings.dedup_by(|one, other| std::ptr::eq(*one, *other));
        let exposing = findings.into_iter().filter_map(|it| Some((identity(it)?, it)));
        let rotation = |(_, findings): (_, Vec<&'a Finding>)| {
            Some(Self { what: rotatable(findings.first()?)?, findings })
        };
        let mut all: Vec<_> = grouped(exposing).into_iter().filter_map(rotation).collect();
        all.sort_by_key(|it| Reverse(it.findings.iter().map(|finding| finding.level).max()));
        all
    }
}

fn rotatable(finding: &Finding) -> Option<Rotatable<'_>> {
    let folder = finding.origin.file.user_folder.as_deref();
    Some(match exposed_by(finding)? {
        Exposed::Secret(secret) => Rotatable::Secret(secret),
        Exposed::Output(words) => Rotatable::Output(words),
        Exposed::File(path) => Rotatable::File(match (path.strip_prefix("~/"), folder) {
            (Some(below), Some(folder)) => format!("{folder}/{below}"),
            _ => path.to_owned(),
        }),
    })
}

fn identity(finding: &Finding) -> Option<Identity<'_>> {
    let file = &finding.origin.file;
    let (user, name) = match rotatable(finding)? {
        Rotatable::Secret(secret) => return Some(Identity::Secret(secret.hash)),
        Rotatable::File(path) if has_drive(&path) => (None, path.to_lowercase()),
        Rotatable::File(path) if path.starts_with('/') => (None, path),
        Rotatable::File(path) => (file.user.as_deref(), path),
        Rotatable::Output(words) => (file.user.as_deref(), words.to_owned()),
    };
    Some(Identity::Source { host: &file.host, user, name })
}
