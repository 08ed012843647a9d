//! The id of an event.

use foldhash::HashSet;

use super::{Event, Fingerprint, Name};

/// The same for an event in whichever store it is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EventId([u8; Self::DIGITS]);

impl EventId {
    pub const DIGITS: usize = 24;

    /// For the event with this [identity](super::EventKey::identity) that has `earlier` equal ones in its session.
    pub fn new(session: Fingerprint, identity: Fingerprint, earlier: u32) -> Self {
        let mut input = [0; 20];
        input[..8].copy_from_slice(&session.bytes());
        input[8..16].copy_from_slice(&identity.bytes());
        input[16..].copy_from_slice(&earlier.to_le_bytes());
        Self::of(&input)
    }

    /// For a row of another table that this event gives. `key` tells it from the event's other rows.
    pub fn derive(self, key: &str) -> Self {
        Self::of(&[&self.0, key.as_bytes()].concat())
    }

    /// For a row that no event gives. `key` tells it from all others of its host.
    pub fn of_key(key: &str) -> Self {
        Self::of(key.as_bytes())
    }

    /// As [`EventId::of_key`], for a key of several values.
    pub fn of_parts(parts: &impl serde::Serialize) -> Self {
        Self::of(&serde_json::to_vec(parts).unwrap_or_default())
    }

    fn of(input: &[u8]) -> Self {
        let hash = xxhash_rust::xxh3::xxh3_128(input);
        Self(std::array::from_fn(|at| b"0123456789abcdef"[(hash >> (4 * at)) as usize & 15]))
    }

    /// The id that [`EventId::as_str`] gave.
    pub fn from_text(text: &str) -> Option<Self> {
        text.as_bytes().try_into().ok().map(Self)
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default()
    }
}

/// Gives each session of each account the start for its events' ids. That does not depend on the
/// user, unless two accounts of one host hold the session.
#[derive(Default)]
pub struct IdSeeds(HashSet<Fingerprint>);

impl IdSeeds {
    /// From the host and the sessions of each account, as far as they are known beforehand.
    pub fn new<'a>(accounts: impl Iterator<Item = (&'a Option<Name>, HashSet<Name>)>) -> Self {
        let (mut held, mut shared) = (HashSet::default(), HashSet::default());
        for (host, sessions) in accounts {
            let seeds = sessions.iter().map(|id| of(id).and(host.as_deref().unwrap_or_default()));
            shared.extend(seeds.filter(|&seed| !held.insert(seed)));
        }
        Self(shared)
    }

    /// `owner` is the host and the user. The empty session stands for the rows of none.
    pub fn seed(&self, session: &str, owner: &[Option<Name>; 2]) -> Fingerprint {
        let [host, user] = owner.each_ref().map(|name| name.as_deref().unwrap_or_default());
        let mut seed = if session.is_empty() { of(session).and(user) } else { of(session) };
        while self.0.contains(&seed.and(host)) {
            seed = seed.and(user);
        }
        seed
    }

    /// Keeps the `seeds` that an account has used from the later accounts of its `host`.
    pub fn reserve(&mut self, seeds: Vec<Fingerprint>, host: &Option<Name>) {
        let host = host.as_deref().unwrap_or_default();
        self.0.extend(seeds.into_iter().map(|seed| seed.and(host)));
    }
}

fn of(session: &str) -> Fingerprint {
    Fingerprint::kind(Event::SessionStart).and(session)
}
