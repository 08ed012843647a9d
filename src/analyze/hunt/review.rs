//! Gathers signals in order, and draws what only a whole account shows.

use std::collections::hash_map::Entry;
use std::{mem, slice};

use foldhash::{HashMap, HashSet};

use super::exposures::Exposures;
use super::finding::Finding;
use super::threads::{self, Threads};
use super::{HuntResult, Signal, configuration};
use crate::analyze::filter::Filter;
use crate::analyze::secrets::KnownSecrets;
use crate::catalog::findings::Check;
use crate::catalog::locations::Parser;
use crate::catalog::secrets::find;
use crate::discover::{Account, Evidence};
use crate::model::{Event, Fact, Layer, Name, NotRead, Observation, Origin, Row, SettingKind};

pub struct Review<'a> {
    /// The one being read, and those to come.
    accounts: slice::Iter<'a, Account>,
    threads: Threads,
    exposures: Exposures,
    /// Where in `findings` each session's first mention of an indicator is.
    mentions: HashMap<(Option<Name>, Option<String>), usize>,
    findings: Vec<Finding>,
    secret_values: HashSet<String>,
    not_read: Vec<NotRead>,
}

impl<'a> Review<'a> {
    pub fn new(evidence: &'a Evidence) -> Self {
        let (threads, exposures, mentions, findings, secret_values, not_read) = Default::default();
        let accounts = evidence.accounts.iter();
        Self { accounts, threads, exposures, mentions, findings, secret_values, not_read }
    }

    pub fn take(&mut self, signal: Signal, wanted: &Filter<Row>) {
        match signal {
            Signal::Found(finding) => self.add(finding),
            Signal::Exposing(row) if wanted.selects(&row) => self.exposures.row(&row),
            Signal::Exposing(row) => {
                let text = row.text.decode();
                let secrets = find(&text);
                self.secret_values.extend(secrets.iter().map(|secret| secret.value().into_owned()));
            }
            Signal::Fact(Fact::Row(row)) => self.threads.row(row),
            Signal::Fact(Fact::Session(session)) => self.threads.session(session),
            Signal::Fact(Fact::Observation(observation, origin)) => {
                self.observe(observation, origin)
            }
            Signal::Fact(Fact::AccountEnd) => self.end_account(),
            Signal::Fact(_) => {}
        }
    }

    pub fn finish(mut self) -> HuntResult {
        drop_echoes(&mut self.findings);
        let secrets = KnownSecrets::new(self.secret_values);
        HuntResult { findings: self.findings, secrets, not_read: self.not_read }
    }

    fn observe(&mut self, observation: Observation, origin: Origin) {
        match observation {
            Observation::Setting(setting) => {
                // The agent takes no provider from a project.
                if let SettingKind::Provider { id, base_url } = &setting.kind
                    && setting.layer != Layer::Project
                {
                    self.exposures.provider(id, base_url);
                }
                self.findings.extend(configuration::examine_setting(&setting, origin));
            }
            Observation::TranscriptShort { session_id, projected_bytes, transcript_bytes } => {
                let excerpt = format!("{transcript_bytes} bytes are left of {projected_bytes}");
                self.threads.mismatch(session_id, Check::TranscriptShort, excerpt, origin);
            }
            Observation::TranscriptRemoved { session_id } => {
                let excerpt = "only another copy of the home has it".to_owned();
                self.threads.mismatch(session_id, Check::TranscriptMissing, excerpt, origin);
            }
            Observation::CopyLacksEvents { session_id, events } => {
                let excerpt = format!("events that one copy has and another lacks: {events}");
                self.threads.mismatch(session_id, Check::TranscriptLacksEvents, excerpt, origin);
            }
            Observation::Conflict(versions) => self.findings.push(threads::conflict(&versions)),
        }
    }

    fn add(&mut self, finding: Finding) {
        if finding.is(Check::IndicatorMentioned) {
            match self.mentions.entry((finding.scope.session_id.clone(), finding.indicator.clone()))
            {
                Entry::Vacant(first) => _ = first.insert(self.findings.len()),
                Entry::Occupied(first) => {
                    return self.findings[*first.get()].absorb(finding);
                }
            }
        }
        self.findings.push(finding);
    }

    fn end_account(&mut self) {
        let (threads, mut exposures) =
            (mem::take(&mut self.threads), mem::take(&mut self.exposures));
        self.mentions.clear();
        if let Some(account) = self.accounts.next() {
            self.findings.extend(configuration::readable_credentials(account));
            self.findings.extend(configuration::homes_in_repositories(account));
            for file in account.files(Parser::ShellSnapshot) {
                match exposures.snapshot(file) {
                    Ok(findings) => self.findings.extend(findings),
                    Err(error) => {
                        let (path, cause) = (file.file.path.to_string(), error.to_string());
                        self.not_read.push(NotRead { path, cause });
                    }
                }
            }
        }
        self.secret_values.extend(exposures.values().cloned());
        self.findings.extend(exposures.findings(&threads));
        self.findings.extend(threads.findings());
    }
}

/// A command that code starts can be recorded as a call of its own, which then stands for both.
fn drop_echoes(findings: &mut Vec<Finding>) {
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
