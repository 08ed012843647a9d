//! What the agent itself sends: conversations to their providers, feedback and telemetry.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::NetworkRow;
use crate::analyze::actions::{Attribution, Basis};
use crate::analyze::filter::Period;
use crate::analyze::hunt::Exposures;
use crate::analyze::shell::{Via, file_name};
use crate::discover::Evidence;
use crate::model::{
    Detail, Event, EventId, Fact, Flag, Layer, Name, Observation, Row, Setting, SettingKind,
    SourceFile, Starter, Timestamp, TurnType,
};

/// A session, and a provider if one is named.
type Key = (Name, Option<Name>);

/// One account's sessions, by their providers.
#[derive(Default)]
pub struct Conversations {
    all: Vec<(Key, Conversation)>,
    places: HashMap<Key, usize>,
    /// The provider in each session's header.
    usual: HashMap<Name, Name>,
}

struct Conversation {
    first: Attribution,
    last: Option<Timestamp>,
    has_messages: bool,
    /// The model has answered, so a request has reached it.
    is_answered: bool,
}

impl Conversations {
    pub fn observe(&mut self, fact: &Fact) {
        match fact {
            Fact::Row(row) => self.row(row),
            Fact::Session(session) => {
                if let Some(provider) = &session.provider {
                    self.usual.entry(session.id.clone()).or_insert_with(|| provider.clone());
                }
            }
            _ => {}
        }
    }

    fn row(&mut self, row: &Row) {
        let Some(session) = &row.scope.session_id else { return };
        let is_models =
            matches!(row.turn_type(), TurnType::Assistant | TurnType::Thinking | TurnType::ToolUse)
                && row.event != Event::UserCommand
                && !row.flags.contains(Flag::Imported);
        let has_messages = row.turn_type() != TurnType::System && row.event != Event::Unsent;
        let provider = row.scope.provider.as_ref().or_else(|| self.usual.get(session));
        let key = (session.clone(), provider.cloned());
        let first = || Attribution::of_row(row);
        let conversation = self.entry(key, first);
        conversation.last = conversation.last.max(row.timestamp().filter(|_| has_messages));
        conversation.has_messages |= has_messages;
        conversation.is_answered |= is_models;
    }

    fn entry(&mut self, key: Key, first: impl FnOnce() -> Attribution) -> &mut Conversation {
        let place = match self.places.entry(key) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                let conversation = Conversation {
                    first: first(),
                    last: None,
                    has_messages: false,
                    is_answered: false,
                };
                self.all.push((new.key().clone(), conversation));
                *new.insert(self.all.len() - 1)
            }
        };
        &mut self.all[place].1
    }

    /// The rows lack their URLs. One whose session goes on in `period` passes that filter.
    pub fn into_rows(self, exposures: Option<Exposures>, period: Period) -> Vec<NetworkRow> {
        // A header can come after its session's rows.
        let resolve = |session: Name, provider: Option<Name>| {
            let provider = provider.or_else(|| self.usual.get(&session).cloned());
            (session, provider)
        };
        let mut merged = Self::default();
        for ((session, provider), part) in self.all {
            let whole = merged.entry(resolve(session, provider), || part.first);
            whole.last = whole.last.max(part.last);
            whole.has_messages |= part.has_messages;
            whole.is_answered |= part.is_answered;
        }
        let mut secrets = HashMap::<Key, Vec<String>>::default();
        let are_secrets_unknown = exposures.is_none();
        for (session, provider, fingerprint) in exposures.into_iter().flat_map(Exposures::sent) {
            secrets.entry(resolve(session, provider)).or_default().push(fingerprint);
        }
        let row = |(key, conversation): (Key, Conversation)| {
            let Conversation { first, last, has_messages, is_answered } = conversation;
            let secrets = secrets.remove(&key).unwrap_or_default();
            // Not from its first event, which can be lost later. One more secret makes it a new row.
            let (user, sent) = (&first.origin.file.user, BTreeSet::from_iter(&secrets));
            let event_id = Some(EventId::of_parts(&("network model", user, &key, sent)));
            let provider = key.1;
            let span = first.time.map(|time| time.at).zip(last);
            (provider.is_some() || has_messages || !secrets.is_empty()).then(|| NetworkRow {
                event_id,
                is_standing: span.is_some_and(|(first, last)| period.overlaps(first, last)),
                executed: is_answered.then_some(true),
                provider,
                secrets,
                are_secrets_unknown,
                last,
                ..NetworkRow::new(first, Via::Model)
            })
        };
        merged.all.into_iter().filter_map(row).collect()
    }
}

/// The URLs of providers and MCP servers in the settings.
pub struct ProviderUrls {
    /// The folders of all homes.
    homes: foldhash::HashSet<Name>,
    by_name: HashMap<(Place, Via, Name), Vec<ProviderUrl>>,
}

/// Where a setting applies.
#[derive(PartialEq, Eq, Hash)]
enum Place {
    Home(Name),
    Host(Option<Name>),
}

struct ProviderUrl {
    url: String,
    /// A session does not record which profile it used.
    is_in_profile: bool,
}

impl ProviderUrls {
    pub fn new(evidence: &Evidence) -> Self {
        let homes = evidence.homes().map(|home| home.path.clone()).collect();
        Self { homes, by_name: HashMap::default() }
    }

    fn home_of(&self, file: &SourceFile) -> Option<Place> {
        let ends = file.path.rmatch_indices(['/', '\\']).flat_map(|(at, _)| [at + 1, at]);
        ends.into_iter().find_map(|end| self.homes.get(&file.path[..end])).cloned().map(Place::Home)
    }

    pub fn observe(&mut self, fact: &Fact) {
        let (Setting { layer, kind }, origin): (&Setting, _) = match fact {
            Fact::Observation(Observation::Setting(setting), origin) => (setting, origin),
            Fact::Row(Row { detail: Detail::Setting(setting), origin, .. }) => (setting, origin),
            _ => return,
        };
        let (via, id, url) = match kind {
            SettingKind::Provider { id, base_url } => (Via::Model, id.clone(), base_url),
            SettingKind::Autorun { server: Some(server), url: Some(url), .. } => {
                (Via::Mcp, server.clone(), url)
            }
            _ => return,
        };
        let place = match layer {
            // The agent takes no provider from a project, and a server only from a trusted one.
            Layer::Project => None,
            Layer::System if origin.file.user.is_none() => {
                Some(Place::Host(origin.file.host.clone()))
            }
            _ => self.home_of(&origin.file),
        };
        let Some(place) = place else { return };
        let is_in_profile = *layer == Layer::User && file_name(&origin.file.path) != "config.toml";
        let urls = self.by_name.entry((place, via, id)).or_default();
        urls.push(ProviderUrl { url: url.clone(), is_in_profile });
    }

    /// Gives a provider's or a server's row its URL, unless the settings have none or disagree.
    pub fn fill(&self, row: &mut NetworkRow) {
        let name = match row.via {
            Via::Mcp => row.destination.as_deref().map(Name::from),
            _ => row.provider.clone(),
        };
        let (Some(name), file) = (name, &row.by.origin.file) else { return };
        let places = self.home_of(file).into_iter().chain([Place::Host(file.host.clone())]);
        let mut found =
            places.filter_map(|place| self.by_name.get(&(place, row.via, name.clone())));
        let Some(urls) = found.next() else { return };
        let has_main = urls.iter().any(|it| !it.is_in_profile);
        let mut urls = urls.iter().filter(|it| it.is_in_profile != has_main).map(|it| &it.url);
        if let Some(url) = urls.next().filter(|&url| urls.all(|other| other == url)) {
            match row.via {
                Via::Mcp => row.urls = vec![url.clone()],
                _ => row.set_url(url, Basis::Settings),
            }
        }
    }
}

/// The row of an upload to the vendor, or of an exporter in the settings.
pub fn telemetry(row: &Row) -> Option<NetworkRow> {
    let blank = || {
        let by = Attribution::of_row(row);
        let event_id = by.row_ids()("network telemetry".to_owned());
        NetworkRow { event_id, ..NetworkRow::new(by, Via::Telemetry) }
    };
    if row.event == Event::Sync {
        return Some(NetworkRow { executed: Some(true), ..blank() });
    }
    let Detail::Setting(setting) = &row.detail else { return None };
    let SettingKind::Autorun { starter: Starter::Exporter, url, .. } = &setting.kind else {
        return None;
    };
    // The agent ignores an exporter that a project sets.
    let executed = (setting.layer == Layer::Project).then_some(false);
    let mut row = NetworkRow { executed, is_standing: true, ..blank() };
    url.iter().for_each(|url| row.set_url(url, Basis::Named));
    Some(row)
}
