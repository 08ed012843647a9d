//! Gathers signals in order, and draws what only a whole account shows.

use std::collections::hash_map::Entry;
use std::{mem, slice};

use foldhash::{HashMap, HashSet};

use super::chains::Chains;
use super::exposures::Exposures;
use super::files::SearchedFile;
use super::finding::Finding;
use super::threads::{self, Threads};
use super::{Hunt, HuntResult, Signal, cause, configuration};
use crate::analyze::secrets::{self, Contents, Known, Masker, SettingsFiles};
use crate::analyze::sessions::SessionKey;
use crate::catalog::findings::Check;
use crate::discover::{Account, Evidence, Projects};
use crate::model::{Detail, Fact, Layer, Name, NotRead, Observation, Origin, SettingKind};

pub struct Review<'a> {
    hunt: &'a Hunt,
    /// The one being read, and those to come.
    accounts: slice::Iter<'a, Account>,
    has_files: bool,
    projects: Projects,
    threads: Threads,
    exposures: Exposures,
    chains: Chains,
    ancestors: HashMap<SessionKey, Name>,
    /// Where in `findings` the one is that stands for a session's repeats: by rule and subject.
    repeated: HashMap<(Option<Name>, &'static str, String), usize>,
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
            has_files: !evidence.is_only_raw(),
            projects: Projects::default(),
            threads: Threads::default(),
            exposures: Exposures::default(),
            chains: Chains::default(),
            ancestors: HashMap::default(),
            repeated: HashMap::default(),
            mentioned_in: HashSet::default(),
            findings: Vec::new(),
            known,
            not_read: Vec::new(),
            not_searched: Vec::new(),
        }
    }

    pub fn take(&mut self, signal: Signal) {
        match signal {
            Signal::Found(finding) => self.add(*finding),
            Signal::Call(action, mut findings) => {
                self.chains.follow(&action, &self.hunt.rules, &mut findings);
                let is_reported = |it: &Finding| {
                    !self.hunt.selection.excludes(it) && self.hunt.rules.is_reported(it.rule)
                };
                let from_data = cause::from_data(findings.iter_mut().filter(|it| is_reported(it)));
                findings.into_iter().chain(from_data).for_each(|finding| self.add(finding));
            }
            Signal::Exposing(row, text, secrets) => {
                secrets.iter().for_each(|secret| self.known.add(secret));
                self.chains.secrets.add(&row, &text, &secrets);
                // A setting's secrets are reported from its file.
                if self.hunt.rows.selects(&row) && !matches!(row.detail, Detail::Setting(_)) {
                    self.exposures.row(&row, &text, &secrets);
                }
            }
            Signal::Fact(Fact::Row(row)) => self.threads.row(row),
            Signal::Fact(Fact::Session(session)) => {
                if let Some(ancestor) = session.ancestor() {
                    let key = SessionKey::new(&session.origin.file, &session.id);
                    self.ancestors.entry(key).or_insert_with(|| ancestor.clone());
                }
                self.threads.session(session);
            }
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
        let Self { findings, known, not_read, not_searched, ancestors, .. } = self;
        HuntResult {
            findings,
            masker: Masker::new(known).into(),
            ancestors,
            not_read,
            not_searched,
        }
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
        let Hunt { selection, rules, .. } = self.hunt;
        let is_used_later =
            rules.correlations.counts(finding.rule) || finding.is(Check::SecretSent);
        if !selection.wants(&finding) && !is_used_later {
            return;
        }
        let subject = if finding.is(Check::IndicatorMentioned) {
            self.mentioned_in.insert((finding.origin.file.path.clone(), finding.indicator.clone()));
            finding.indicator.clone()
        } else if finding.is(Check::HiddenText) || finding.is(Check::ReorderedText) {
            Some(finding.excerpt.to_string())
        } else {
            None
        };
        if let Some(subject) = subject {
            match self.repeated.entry((finding.scope.session_id.clone(), &finding.rule.id, subject))
            {
                Entry::Vacant(first) => _ = first.insert(self.findings.len()),
                Entry::Occupied(first) => return self.findings[*first.get()].absorb(finding),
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
                    self.not_read.push(NotRead::of(&file.file, error.to_string()));
                }
                Contents::NotOpened if self.hunt.indicators.count() == 0 => {}
                Contents::NotOpened => self.not_searched.push(file.file.path.clone()),
            });
            self.projects = projects;
        }
        self.repeated.clear();
        self.chains = Chains::default();
        let threads = mem::take(&mut self.threads);
        self.findings.extend(mem::take(&mut self.exposures).findings(&threads));
        self.findings.extend(threads.findings(self.has_files));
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
