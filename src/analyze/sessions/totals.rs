//! Sessions summed by host, user, model, provider, project or day.

use std::collections::BTreeMap;

use super::{Counts, SessionRow};
use crate::model::table::{Cell, Column, Kind, Table, columns};
use crate::model::{DAY_MILLIS, Name, Scope, Session, Timestamp, words};

words! {
    By {
        Model = "model",
        Provider = "provider",
        Project = "project",
        Day = "day",
        Host = "host",
        User = "user",
    }
}

/// Only the parts that were asked for are set.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    /// Days since 1970, in UTC.
    day: Option<i64>,
    host: Option<Name>,
    user: Option<Name>,
    project: Option<Name>,
    provider: Option<Name>,
    model: Option<Name>,
}

impl Key {
    pub fn new(by: &[By], scope: &Scope, header: &Session, at: Option<Timestamp>) -> Self {
        let part = |part, own: &Option<Name>, usual: &Option<Name>| {
            own.as_ref().or(usual.as_ref()).filter(|_| by.contains(&part)).cloned()
        };
        Self {
            host: part(By::Host, &header.origin.file.host, &None),
            user: part(By::User, &header.origin.file.user, &None),
            day: at.filter(|_| by.contains(&By::Day)).map(|at| at.millis() / DAY_MILLIS),
            project: part(By::Project, &scope.project_path, &header.project_path),
            provider: part(By::Provider, &scope.provider, &header.provider),
            model: part(By::Model, &scope.model, &None),
        }
    }
}

#[derive(Default)]
pub struct Totals(BTreeMap<Key, (u64, Counts)>);

pub struct Total {
    key: Key,
    day: Option<String>,
    sessions: u64,
    counts: Counts,
}

impl Totals {
    pub fn add(&mut self, session: SessionRow) {
        for (key, share) in session.shares {
            let (sessions, counts) = self.0.entry(key).or_default();
            *sessions += 1;
            counts.add(share);
        }
    }

    pub fn into_rows(self) -> impl Iterator<Item = Total> {
        self.0.into_iter().map(|(key, (sessions, counts))| {
            let noon =
                key.day.and_then(|day| Timestamp::from_millis(day * DAY_MILLIS + DAY_MILLIS / 2));
            Total { day: noon.map(|noon| noon.format("%F")), key, sessions, counts }
        })
    }
}

impl Table for Total {
    const NAME: &str = "totals";
    const ABOUT: &str =
        "What `sessions --by` gives. A key that was not asked for, or is not known, is null.";
    const COLUMNS: &[Column<Self>] = columns! {
        "day": Kind::Name, "The day in UTC, as 2026-08-03", |total| Cell::str(total.day.as_deref());
        "project_path": Kind::Name, "The working directory", |total| Cell::name(&total.key.project);
        "provider": Kind::Name, "The model's provider", |total| Cell::name(&total.key.provider);
        "model": Kind::Name, "The model", |total| Cell::name(&total.key.model);
        "sessions": Kind::Integer, "Sessions with a share in this row; one can be in several rows",
            |total| Cell::integer(Some(total.sessions));
        "prompts": Kind::Integer, "Prompts that a person or their script submitted",
            |total| Cell::integer(Some(total.counts.prompts));
        "replies": Kind::Integer, "The model's replies",
            |total| Cell::integer(Some(total.counts.replies));
        "actions": Kind::Integer, "Tool calls",
            |total| Cell::integer(Some(total.counts.tool_calls));
        "failed": Kind::Integer, "Calls that failed",
            |total| Cell::integer(Some(total.counts.failed));
        "declined": Kind::Integer, "Calls that were declined",
            |total| Cell::integer(Some(total.counts.declined));
        "input_tokens": Kind::Integer, "Tokens sent, cached ones included",
            |total| Cell::integer(total.counts.tokens.map(|tokens| tokens.input));
        "cached_input_tokens": Kind::Integer, "The part of the input that was cached",
            |total| Cell::integer(total.counts.tokens.map(|tokens| tokens.cached_input));
        "output_tokens": Kind::Integer, "Tokens received, reasoning included",
            |total| Cell::integer(total.counts.tokens.map(|tokens| tokens.output));
        "reasoning_tokens": Kind::Integer, "The part of the output that was reasoning",
            |total| Cell::integer(total.counts.tokens.map(|tokens| tokens.reasoning));
        "total_tokens": Kind::Integer, "All tokens",
            |total| Cell::integer(total.counts.tokens.map(|tokens| tokens.total));
        "host": Kind::Name, "The machine that the evidence comes from", |total| Cell::name(&total.key.host);
        "user": Kind::Name, "The account whose home holds it", |total| Cell::name(&total.key.user);
    };
    const BRIEF: &[&str] = &[
        "day",
        "host",
        "user",
        "project_path",
        "provider",
        "model",
        "sessions",
        "prompts",
        "actions",
        "failed",
        "declined",
        "input_tokens",
        "cached_input_tokens",
        "output_tokens",
        "total_tokens",
    ];
    const SPARE: &[&str] =
        &["cached_input_tokens", "input_tokens", "output_tokens", "declined", "prompts"];

    /// The rows are already in the order of their days.
    fn timestamp(&self) -> Option<Timestamp> {
        None
    }
}
