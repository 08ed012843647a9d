//! One account's secrets, each once: the list to rotate.

use std::collections::{BTreeMap, BTreeSet, btree_map};
use std::sync::Arc;

use foldhash::HashSet;

use super::excerpt::Excerpts;
use super::files::SearchedFile;
use super::finding::{Entry, Exposure, Finding};
use super::threads::Threads;
use crate::analyze::filter::Filter;
use crate::analyze::secrets::Secret;
use crate::catalog::findings::Check;
use crate::model::{Event, Name, Recovery, Row, Scope, Text, Timestamp, TurnType};

#[derive(Default)]
pub struct Exposures {
    /// By the secret's value.
    seen: BTreeMap<String, SecretUse>,
    /// Each provider's address in today's settings.
    urls: BTreeMap<Name, String>,
}

struct SecretUse {
    finding: Finding,
    is_block: bool,
    /// The files whose rows hold it, other than rows of a conversation.
    files: HashSet<Name>,
    /// The sessions whose conversation holds it, with the provider in force there.
    conversations: BTreeSet<(Option<Name>, Option<Name>)>,
    /// As [`Exposure::sessions`].
    sessions: BTreeMap<Name, (Arc<Scope>, Option<Timestamp>)>,
}

impl Exposures {
    pub fn provider(&mut self, id: &Name, url: &str) {
        self.urls.entry(id.clone()).or_insert_with(|| url.to_owned());
    }

    /// `secrets` are those in `text`, which is a part of `row`.
    pub fn row(&mut self, row: &Row, text: &Text, secrets: &[Secret]) {
        let (entry, mut excerpts, mut counted) = (entry_of(row), None, HashSet::default());
        for secret in secrets.iter().filter(|secret| counted.insert(secret.value())) {
            let seen = self.sighting(secret, entry, row.timestamp(), || {
                let excerpts = excerpts.get_or_insert_with(|| Excerpts::of(text.decode()));
                Finding::at_row(Check::SecretExposed.rule(), row, excerpts.around(&secret.masked()))
            });
            if let Some(id) = &row.scope.session_id {
                seen.sessions.insert(id.clone(), (row.scope.clone(), row.timestamp()));
            }
            if reached_the_model(row, entry) {
                seen.conversations
                    .insert((row.scope.session_id.clone(), row.scope.provider.clone()));
            } else if entry == Entry::Other {
                seen.files.insert(row.origin.file.path.clone());
            }
        }
    }

    /// Notes the secrets in a settings file or a snapshot. For a snapshot, gives a finding for each.
    pub(super) fn file(
        &mut self,
        file: SearchedFile,
        secrets: &[Secret],
        wanted: &Filter<Finding>,
    ) -> Vec<Finding> {
        let entry = if file.is_snapshot() { Entry::ShellSnapshot } else { Entry::Settings };
        let mut findings = Vec::new();
        for secret in secrets {
            let finding = |check| file.finding(check, secret.range.clone(), &secret.masked());
            let exposed = finding(Check::SecretExposed);
            let has_row = |seen: &SecretUse| seen.files.contains(&file.file.file.path);
            // A sighting that the filters leave out must not take the place of one that they keep.
            if wanted.selects(&exposed) && !self.seen.get(&*secret.value()).is_some_and(has_row) {
                self.sighting(secret, entry, exposed.at, || exposed);
            }
            if file.is_snapshot() {
                findings.push(exposing(finding(Check::SecretInShellSnapshot), secret, entry));
            }
        }
        findings
    }

    /// The finding is that of the earliest sighting.
    fn sighting(
        &mut self,
        secret: &Secret,
        entry: Entry,
        at: Option<Timestamp>,
        finding: impl FnOnce() -> Finding,
    ) -> &mut SecretUse {
        let first = || Finding { level: secret.kind.level(), ..exposing(finding(), secret, entry) };
        match self.seen.entry(secret.value().into_owned()) {
            btree_map::Entry::Vacant(new) => {
                let (files, conversations, sessions) = Default::default();
                new.insert(SecretUse {
                    finding: first(),
                    is_block: secret.is_block(),
                    files,
                    conversations,
                    sessions,
                })
            }
            btree_map::Entry::Occupied(known) => {
                let seen = known.into_mut();
                let Finding { occurrences, last_seen, .. } = seen.finding;
                let last_seen = last_seen.max(seen.finding.at).max(at);
                if seen.finding.is_later_than(at) {
                    seen.finding = first();
                }
                (seen.finding.occurrences, seen.finding.last_seen) = (occurrences + 1, last_seen);
                seen
            }
        }
    }

    /// A key whose start or end was printed alone is still one key.
    fn join_parts(&mut self) {
        for from_end in [false, true] {
            let blocks = self.seen.iter().filter(|(_, seen)| seen.is_block).map(|(value, _)| {
                (
                    if from_end { value.chars().rev().collect() } else { value.clone() },
                    value.clone(),
                )
            });
            let blocks: Vec<(String, String)> = BTreeMap::from_iter(blocks).into_iter().collect();
            for pair in blocks.windows(2).filter(|pair| pair[1].0.starts_with(&pair[0].0)) {
                if let Some(part) = self.seen.remove(&pair[0].1)
                    && let Some(whole) = self.seen.get_mut(&pair[1].1)
                {
                    let exposure = whole.finding.secret.clone();
                    whole.finding.absorb(part.finding);
                    if let Some((kept, whole)) = whole.finding.secret.as_mut().zip(exposure) {
                        kept.fingerprint = whole.fingerprint;
                        kept.hash = whole.hash;
                    }
                    whole.conversations.extend(part.conversations);
                    whole.sessions.extend(part.sessions);
                }
            }
        }
    }

    /// Each fingerprint, with each session that sent it and the provider, if its row names one.
    pub fn sent(mut self) -> impl Iterator<Item = (Name, Option<Name>, String)> {
        self.join_parts();
        self.seen.into_values().flat_map(|SecretUse { finding, conversations, .. }| {
            conversations.into_iter().filter_map(move |(session, provider)| {
                Some((session?, provider, finding.secret.as_ref()?.fingerprint.clone()))
            })
        })
    }

    pub(super) fn findings(mut self, threads: &Threads) -> Vec<Finding> {
        self.join_parts();
        let provider_of = |(session, provider): (Option<Name>, Option<Name>)| {
            provider.or_else(|| threads.header(&session?)?.provider.clone())
        };
        let finish = |SecretUse { mut finding, conversations, sessions, .. }| {
            if let Some(exposure) = &mut finding.secret {
                exposure.sessions = sessions;
                exposure.sent = !conversations.is_empty();
                let providers: BTreeSet<_> =
                    conversations.into_iter().filter_map(provider_of).collect();
                exposure.providers = providers.iter().map(ToString::to_string).collect();
                exposure.sent_to.clone_from(&exposure.providers);
                exposure.urls =
                    providers.iter().filter_map(|id| self.urls.get(id).cloned()).collect();
            }
            finding
        };
        self.seen.into_values().map(finish).collect()
    }
}

fn exposing(finding: Finding, secret: &Secret, entry: Entry) -> Finding {
    let exposure = Exposure::of(secret, entry);
    Finding { secret_type: Some(&secret.kind.name), secret: Some(Box::new(exposure)), ..finding }
}

pub(super) fn entry_of(row: &Row) -> Entry {
    match (row.turn_type(), row.event) {
        (TurnType::User, _) | (_, Event::SubagentTask | Event::Unsent | Event::Queued) => {
            Entry::Prompt
        }
        (TurnType::ToolUse, _) => Entry::ToolArguments,
        (TurnType::ToolResult, _) | (_, Event::LateResult) => Entry::ToolOutput,
        (TurnType::Assistant | TurnType::Thinking, _) => Entry::Reply,
        (_, Event::Context | Event::AgentMessage | Event::Compaction | Event::Goal) => {
            Entry::Context
        }
        _ => Entry::Other,
    }
}

/// The history of typed text also keeps drafts that were never sent.
fn reached_the_model(row: &Row, entry: Entry) -> bool {
    entry != Entry::Other
        && !matches!(row.event, Event::Unsent | Event::Queued)
        && row.recovered_from != Some(Recovery::History)
}
