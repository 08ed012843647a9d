//! Gathers signals in order, and draws what only a whole account shows.

use std::collections::hash_map::Entry;
use std::{mem, slice};

use foldhash::{HashMap, HashSet};

use super::exposures::Exposures;
use super::files::SearchedFile;
use super::finding::Finding;
use super::threads::{self, Threads};
use super::{Hunt, HuntResult, Signal, configuration};
use crate::analyze::secrets::{self, Contents, Known, Masker, SettingsFiles};
use crate::catalog::findings::Check;
use crate::discover::{Account, Evidence, Projects};
use crate::model::{Detail, Event, Fact, Layer, Name, NotRead, Observation, Origin, SettingKind};

pub struct Review<'a> {
    hunt: &'a Hunt,
    /// The one being read, and those to come.
    accounts: slice::Iter<'a, Account>,
    projects: Projects,
    threads: Threads,
    exposures: Exposures,
    /// Where in `findings` each session's first mention of an indicator is.
    mentions: HashMap<(Option<Name>, Option<String>), usize>,
    /// Each file and indicator for which a row has given a finding.
    mentioned_in: HashSet<(Name, Option<String>)>,
    findings: Vec<Finding>,
    known: Known,
    not_read: Vec<NotRead>,
    not_searched: Vec<Name>,
}

impl<'a> Review<'a> {
    pub fn new(hunt: &'a Hunt, evidence: &'a Evidence, known: Known) -> Self {
        Self {
            hunt,
            accounts: evidence.accounts.iter(),
            projects: Projects::default(),
            threads: Threads::default(),
            exposures: Exposures::default(),
            mentions: HashMap::default(),
            mentioned_in: HashSet::default(),
            findings: Vec::new(),
            known,
            not_read: Vec::new(),
            not_searched: Vec::new(),
        }
    }

    pub fn take(&mut self, signal: Signal) {
        match signal {
            Signal::Found(finding) => self.add(finding),
            Signal::Exposing(row, text, secrets) => {
                secrets.iter().for_each(|secret| self.known.add(secret));
                // A setting's secrets are reported from its file.
                if self.hunt.rows.selects(&row) && !matches!(row.detail, Detail::Setting(_)) {
                    self.exposures.row(&row, &text, &secrets);
                }
            }
            Signal::Fact(Fact::Row(row)) => self.threads.row(row),
            Signal::Fact(Fact::Session(session)) => self.threads.session(session),
            Signal::Fact(Fact::Observation(observation, origin)) => {
                self.observe(observation, origin)
            }
            Signal::AccountEnd(files) => {
                let account = self.accounts.next();
                self.end_account(account, files);
            }
            Signal::Fact(_) => {}
        }
    }

    pub fn finish(mut self) -> HuntResult {
        for account in mem::take(&mut self.projects).rest() {
            self.end_account(Some(&account), SettingsFiles::default());
        }
        drop_echoes(&mut self.findings);
        let Self { findings, known, not_read, not_searched, .. } = self;
        HuntResult { findings, masker: Masker::new(known).into(), not_read, not_searched }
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
            self.mentioned_in.insert((finding.origin.file.path.clone(), finding.indicator.clone()));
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

    fn end_account(&mut self, account: Option<&Account>, files: SettingsFiles) {
        if let Some(account) = account {
            let mut projects = mem::take(&mut self.projects);
            self.findings.extend(configuration::readable_credentials(account));
            self.findings.extend(configuration::homes_in_repositories(account));
            files.read(account, &mut projects, |file, contents| match contents {
                Contents::Text(document) => self.search(SearchedFile { file, document: &document }),
                Contents::Unreadable(error) => {
                    let (path, cause) = (file.file.path.to_string(), error.to_string());
                    self.not_read.push(NotRead { path, cause });
                }
                Contents::NotOpened if self.hunt.indicators.count() == 0 => {}
                Contents::NotOpened => self.not_searched.push(file.file.path.clone()),
            });
            self.projects = projects;
        }
        self.mentions.clear();
        let threads = mem::take(&mut self.threads);
        self.findings.extend(mem::take(&mut self.exposures).findings(&threads));
        self.findings.extend(threads.findings());
    }

    fn search(&mut self, file: SearchedFile) {
        let secrets = secrets::in_settings(file.file, file.document);
        secrets.iter().for_each(|secret| self.known.add(secret));
        self.findings.extend(self.exposures.file(file, &secrets, &self.hunt.findings));
        let is_new = |finding: &Finding| {
            let key = (finding.origin.file.path.clone(), finding.indicator.clone());
            !self.mentioned_in.contains(&key)
        };
        self.findings.extend(self.hunt.indicators.in_file(file).filter(is_new));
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
