//! One account's secrets, each once: the list to rotate.

use std::collections::{BTreeMap, BTreeSet, btree_map};
use std::io;

use super::excerpt::Excerpts;
use super::finding::{Entry, Exposure, Finding};
use super::threads::Threads;
use crate::catalog::findings::Check;
use crate::catalog::secrets::{Secret, find};
use crate::model::{Event, Name, Recovery, Row, Timestamp, TurnType};
use crate::read::document::{Document, Failure};
use crate::source::Artifact;

#[derive(Default)]
pub struct Exposures {
    /// By the secret's value.
    seen: BTreeMap<String, SecretUse>,
    /// Each provider's address in today's settings.
    urls: BTreeMap<Name, String>,
}

struct SecretUse {
    finding: Finding,
    /// The sessions whose conversation holds it, with the provider in force there.
    conversations: BTreeSet<(Option<Name>, Option<Name>)>,
}

impl Exposures {
    pub fn provider(&mut self, id: &Name, url: &str) {
        self.urls.entry(id.clone()).or_insert_with(|| url.to_owned());
    }

    pub fn row(&mut self, row: &Row) {
        let (entry, mut excerpts, mut counted) = (entry_of(row), None, BTreeSet::new());
        let text = row.text.decode();
        for secret in find(&text) {
            if !counted.insert(secret.value()) {
                continue;
            }
            let seen = self.sighting(&secret, entry, row.timestamp(), || {
                let excerpts = excerpts.get_or_insert_with(|| Excerpts::of(text.as_ref().into()));
                Finding::at_row(Check::SecretExposed.rule(), row, excerpts.around(&secret.masked()))
            });
            if reached_the_model(row, entry) {
                seen.conversations
                    .insert((row.scope.session_id.clone(), row.scope.provider.clone()));
            }
        }
    }

    /// Gives a finding for each secret in the snapshot.
    pub fn snapshot(&mut self, file: &Artifact) -> io::Result<Vec<Finding>> {
        let document = match Document::read(&file.source) {
            Ok(document) => document,
            Err(Failure::Wiped(_)) => return Ok(Vec::new()),
            Err(Failure::Unreadable(cause)) => return Err(cause),
        };
        let (at, mut findings) = (file.source.meta.modified, Vec::new());
        for secret in find(document.text()) {
            let (before, after) = document.text().split_at(secret.range.start);
            let start = before.rfind('\n').map_or(0, |end| end + 1);
            let end = after[secret.range.len()..].find('\n').map(|end| secret.range.end + end);
            let line = &document.text()[start..end.unwrap_or(document.text().len())];
            let finding = |check: Check| {
                let origin = document.origin(&file.file, start);
                let excerpt = Excerpts::of(line.into()).around(&secret.masked());
                Finding { at, ..Finding::new(check.rule(), origin, excerpt) }
            };
            self.sighting(&secret, Entry::ShellSnapshot, at, || finding(Check::SecretExposed));
            findings.push(exposing(
                finding(Check::SecretInShellSnapshot),
                &secret,
                Entry::ShellSnapshot,
            ));
        }
        Ok(findings)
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
                new.insert(SecretUse { finding: first(), conversations: BTreeSet::new() })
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

    pub fn values(&self) -> impl Iterator<Item = &String> {
        self.seen.keys()
    }

    pub fn findings(self, threads: &Threads) -> Vec<Finding> {
        let provider_of = |(session, provider): (Option<Name>, Option<Name>)| {
            provider.or_else(|| threads.header(&session?)?.provider.clone())
        };
        let finish = |SecretUse { mut finding, conversations }| {
            if let Some(exposure) = &mut finding.secret {
                exposure.sent = !conversations.is_empty();
                let providers: BTreeSet<_> =
                    conversations.into_iter().filter_map(provider_of).collect();
                exposure.providers = providers.iter().map(ToString::to_string).collect();
                exposure.urls =
                    providers.iter().filter_map(|id| self.urls.get(id).cloned()).collect();
            }
            finding
        };
        self.seen.into_values().map(finish).collect()
    }
}

fn exposing(finding: Finding, secret: &Secret, entry: Entry) -> Finding {
    let exposure = Exposure {
        masked: secret.masked(),
        fingerprint: secret.fingerprint(),
        entry,
        sent: false,
        providers: Vec::new(),
        urls: Vec::new(),
    };
    Finding { secret_type: Some(&secret.kind.name), secret: Some(Box::new(exposure)), ..finding }
}

fn entry_of(row: &Row) -> Entry {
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
