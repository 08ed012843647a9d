//! Known secrets that a call sends somewhere other than their own service.

use super::{Step, Walk};
use crate::analyze::actions::{Part, Values as CallValues};
use crate::analyze::hosts::{host_in, is_loopback};
use crate::analyze::hunt::calls::{MAX_PATHS, about, at_stage};
use crate::analyze::hunt::events::Context;
use crate::analyze::hunt::excerpt::Excerpts;
use crate::analyze::hunt::exposures::entry_of;
use crate::analyze::hunt::finding::{Entry, Exposure, Finding};
use crate::analyze::secrets::{self, Secret, Values};
use crate::analyze::shell::Via;
use crate::analyze::tokens::{TokenKind, without_www};
use crate::catalog::destinations::DESTINATIONS;
use crate::catalog::findings::Check;
use crate::catalog::rules::Level;
use crate::model::{Row, Text};

/// The hosts that are named this near a secret are taken for its service.
const NEAR_BYTES: usize = 1000;
const MAX_HOSTS: usize = 32;
/// So much of what precedes a secret on its line is taken for its label.
const LABEL_BYTES: usize = 64;

#[derive(Default)]
pub struct KnownSecrets(Values<KnownSecret>);

struct KnownSecret {
    kind: &'static str,
    exposure: Exposure,
    /// In lower case, where it was first seen.
    label: String,
    /// Those named near it there, or in a prompt.
    hosts: Vec<String>,
}

/// One place that a call contacts.
struct Recipient<'a> {
    /// A host, or an MCP server.
    name: &'a str,
    address: &'a str,
    is_server: bool,
}

impl KnownSecrets {
    /// `secrets` are those in `text`, which is a part of `row`.
    pub fn add(&mut self, row: &Row, text: &Text, secrets: &[Secret]) {
        let (text, entry) = (text.decode(), entry_of(row));
        for secret in secrets {
            let from = |bytes| text.ceil_char_boundary(secret.range.start.saturating_sub(bytes));
            let mut is_new = false;
            let known = self.0.add_if_distinct(secret, |secret| {
                is_new = true;
                let label = text[from(LABEL_BYTES)..secret.range.start].rsplit('\n').next();
                KnownSecret {
                    kind: &secret.kind.name,
                    exposure: Exposure::of(secret, entry),
                    label: label.unwrap_or_default().to_ascii_lowercase(),
                    hosts: Vec::new(),
                }
            });
            if let Some(known) = known.filter(|_| is_new || entry == Entry::Prompt) {
                let end = text.floor_char_boundary(secret.range.end + NEAR_BYTES);
                // In an output only settings count, since a sentence there can be an injection.
                let is_own_word = matches!(entry, Entry::Prompt | Entry::ToolArguments);
                let lines =
                    text[from(NEAR_BYTES)..end].lines().filter(|it| is_own_word || is_setting(it));
                let near: Vec<_> = lines.flat_map(|line| TokenKind::Host.all_in(line)).collect();
                known.hosts.extend(near.into_iter().take(MAX_HOSTS - known.hosts.len()));
            }
        }
    }
}

impl KnownSecret {
    /// `None` if it may well belong to the recipient. `sent` is the text that holds it.
    fn level_for(&self, to: &Recipient, sent: impl FnOnce() -> String) -> Option<Level> {
        let level = Check::SecretSent.rule().level;
        if let Some(domains) = DESTINATIONS.services.get(self.kind) {
            let is_own = |domain: &String| match to.is_server {
                true => to.name.to_ascii_lowercase().contains(name_of(domain)),
                false => to
                    .name
                    .strip_suffix(domain)
                    .is_some_and(|it| it.is_empty() || it.ends_with('.')),
            };
            let level = if to.is_server { Level::Medium } else { level };
            return (!domains.iter().any(is_own)).then_some(level);
        }
        let name = name_of(to.name);
        let is_own = self.hosts.iter().any(|host| host == without_www(to.name))
            || self.label.split(|it: char| !it.is_ascii_alphanumeric()).any(|word| word == name)
                && !DESTINATIONS.label_words.iter().any(|word| word == name)
            // The call that shows it to be a secret can name a host without a dot.
            || self.exposure.entry == Entry::ToolArguments && !to.name.contains('.');
        let is_login = |secret: &Secret| {
            DESTINATIONS.logins.contains(&secret.kind.name)
                && secret.fingerprint() == self.exposure.fingerprint
        };
        match is_own {
            true => None,
            false if to.is_server || secrets::find(&sent()).iter().any(is_login) => {
                Some(Level::Medium)
            }
            false => Some(Level::High),
        }
    }
}

impl Walk<'_> {
    pub(super) fn secrets_of_stage(&mut self, step: Step) {
        if self.chains.secrets.0.is_empty() {
            return;
        }
        for contact in &step.stage.contacts {
            let Some(address) = contact.target.address() else { continue };
            let Some(host) = host_in(address).filter(|host| !is_loopback(host)) else { continue };
            let files = contact.files.iter().take(MAX_PATHS);
            let files = files.filter_map(|it| self.written(&self.action.full_path(&it.text)));
            let texts: Vec<_> = files.map(|written| written.text.text()).collect();
            let texts =
                [address, &contact.data].into_iter().chain(texts.iter().map(String::as_str));
            let to = Recipient { name: &host, address, is_server: false };
            let finding = || at_stage(Check::SecretSent.rule(), step.context, step.stage);
            self.report(&to, texts, &step.stage.line, finding);
        }
    }

    pub(super) fn secrets_of_tool(&mut self, part: Part, context: &Context) {
        if self.chains.secrets.0.is_empty() {
            return;
        }
        for contact in part.tool_contacts() {
            let Some(name) = contact.destination.as_deref().filter(|it| !is_loopback(it)) else {
                continue;
            };
            let address = contact.address.as_deref().unwrap_or(name);
            let to = Recipient { name, address, is_server: contact.via == Via::Mcp };
            let values =
                |_: &_| CallValues::of_address(contact.address.as_deref().unwrap_or_default());
            let finding = || about(Check::SecretSent.rule(), context, name, values);
            self.report(&to, [address, &contact.data].into_iter(), address, finding);
        }
    }

    fn report<'t>(
        &mut self,
        to: &Recipient,
        texts: impl Iterator<Item = &'t str>,
        line: &str,
        finding: impl Fn() -> Finding,
    ) {
        for known in texts.flat_map(|text| self.chains.secrets.0.in_text(text)) {
            let exposure = Exposure { sent_to: vec![to.name.to_owned()], ..known.exposure.clone() };
            let is_same = |it: &Exposure| {
                it.fingerprint == exposure.fingerprint && it.sent_to == exposure.sent_to
            };
            let sent = || self.findings.iter().filter_map(|it| it.secret.as_deref());
            if sent().count() >= MAX_PATHS || sent().any(is_same) {
                continue;
            }
            let Some(level) = known.level_for(to, || line.to_owned()) else { continue };
            self.findings.push(Finding {
                level,
                destination: Some(Excerpts::of(to.address.into()).start()),
                secret_type: Some(known.kind),
                secret: Some(Box::new(exposure)),
                ..finding()
            });
        }
    }
}

/// As `DB_HOST=db.example.com`, or `"url": "…"`.
fn is_setting(line: &str) -> bool {
    const MAX_WORDS: usize = 3;
    line.contains(['=', ':']) && line.split_whitespace().nth(MAX_WORDS).is_none()
}

/// As `example` of `api.example.com`.
fn name_of(host: &str) -> &str {
    host.rsplit('.').nth(1).unwrap_or(host)
}
