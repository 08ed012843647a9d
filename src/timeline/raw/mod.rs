//! What only raw inputs hold. Each session goes to the first account whose files know of it, and
//! the rest to an account without a user.

mod entries;
mod fragments;
mod layers;
mod records;
mod strays;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::dedup::EventIndex;
use super::driver::Driver;
use super::sqlite::{self, StoreKeys};
use crate::discover::raw::{Raw, Stretch, unique_turn};
use crate::discover::{Account, UnreadTranscripts};
use crate::model::{Agent, Digest, Disposition, EventKey, Name, SourceFile, Timestamp};
use crate::parse::legacy::CodeHash;
use crate::parse::stores::store::Store;
use fragments::FragmentReader;

pub struct RawSource<'a> {
    raw: &'a Raw,
    /// The stretches of rollouts by session, the earliest session first.
    sessions: Vec<(&'a Name, Vec<&'a Stretch>)>,
    /// Those of no known session, by their turns or else their runs.
    unplaced: Vec<Vec<&'a Stretch>>,
    /// The sessions that earlier accounts have taken.
    taken: HashSet<Name>,
    /// The events and the databases' rows of those accounts.
    events: Vec<EventKey>,
    store_keys: StoreKeys,
    kernel_code: Vec<CodeHash>,
}

impl<'a> RawSource<'a> {
    pub fn new(raw: &'a Raw) -> Self {
        let mut sessions = HashMap::<_, Vec<_>>::default();
        let mut unplaced = HashMap::<_, Vec<_>>::default();
        for stretch in raw.stretches.iter().filter(|it| it.format.is_rollout()) {
            match &stretch.session {
                Some(id) => sessions.entry(id).or_default(),
                None => unplaced.entry(unique_turn(stretch).ok_or(stretch.run)).or_default(),
            }
            .push(stretch);
        }
        let first = |all: &[&Stretch]| all.iter().filter_map(|it| it.first_millis()).min();
        let mut sessions = Vec::from_iter(sessions);
        sessions.sort_by_cached_key(|(id, stretches)| {
            let stated = raw.headers.get(*id).and_then(|header| header.started);
            let started = stated.or(Timestamp::from_uuid(id)).map(Timestamp::millis);
            (started.or(first(stretches)), *id)
        });
        let mut unplaced = Vec::from_iter(unplaced.into_values());
        unplaced.sort_by_cached_key(|all| (first(all), all[0].run, all[0].lines[0].offset));
        let (taken, events, store_keys, kernel_code) = Default::default();
        Self { raw, sessions, unplaced, taken, events, store_keys, kernel_code }
    }

    /// Comes before the account's files are read. Gives the stores for a preview.
    pub fn prepare(&mut self, account: &Account, driver: &mut Driver) -> Vec<Store> {
        driver.sessions.keeps_all_keys = true;
        driver.store_keys = Some(std::mem::take(&mut self.store_keys));
        if !self.raw.is_beside_files {
            driver.sessions.unread = UnreadTranscripts::all().into();
        }
        self.stores(account)
    }

    pub fn read(&mut self, account: &Account, driver: &mut Driver) -> io::Result<()> {
        let (raw, takes_rest) = (self.raw, std::ptr::eq(account, &self.raw.account));
        let spawned = HashSet::from_iter(driver.spawned.iter().map(|(id, _)| id.clone()));
        let mut takes = |id: Option<&Name>, driver: &Driver| {
            let Some(id) = id else { return takes_rest };
            // A fork or a subagent is made from a session of its own home.
            let ancestor = raw.headers.get(id).and_then(|header| header.ancestor());
            let is_known = |id: &Name| driver.sessions.get(id).is_some() || spawned.contains(id);
            !self.taken.contains(id)
                && (takes_rest || is_known(id) || ancestor.is_some_and(is_known))
        };
        driver.is_raw = true;
        self.kernel_code.append(&mut driver.kernel_code);

        let mut reader = FragmentReader::new(raw, account);
        for (id, stretches) in &self.sessions {
            if takes(Some(id), driver) && reader.is_selected(id, driver) {
                reader.read_session(id, stretches, driver)?;
            }
        }
        let lines = records::history_rows(raw, account, driver, takes_rest)?;
        sqlite::read_raw(account, self.stores(account), lines, &mut takes, driver)?;

        for (id, stretches) in self.take_known_turns(driver) {
            reader.read_session(&id, &stretches, driver)?;
        }

        // These can repeat an event of any session.
        let has_unplaced = takes_rest && driver.options.sessions.is_empty();
        if has_unplaced && !self.unplaced.is_empty() || reader.has_strays() {
            let earlier = if takes_rest { std::mem::take(&mut self.events) } else { Vec::new() };
            let index = EventIndex::new(earlier.into_iter().chain(keys_of(driver)));
            let unplaced = if has_unplaced { &self.unplaced[..] } else { &[] };
            reader.read_unplaced(unplaced, index, driver)?;
        }
        if has_unplaced {
            records::read_legacy(raw, &self.kernel_code, driver)?;
            driver.count(Disposition::Duplicate, raw.repeats);
        }

        driver.is_raw = false;
        self.store_keys = driver.store_keys.take().unwrap_or_default();
        self.taken.extend(driver.sessions.all().map(|(id, _)| id.clone()));
        if !takes_rest && !self.unplaced.is_empty() {
            self.events.extend(keys_of(driver));
        }
        Ok(())
    }

    /// The unplaced stretches whose turns a database has named the sessions of.
    fn take_known_turns(&mut self, driver: &Driver) -> BTreeMap<Name, Vec<&'a Stretch>> {
        let turn = |group: &[&Stretch]| unique_turn(group[0]).map(|turn| Digest::of(&**turn));
        let wanted = HashSet::from_iter(self.unplaced.iter().filter_map(|group| turn(group)));
        let mut owners = HashMap::default();
        for (id, state) in driver.sessions.all().filter(|(id, _)| !id.is_empty()) {
            for turn in
                state.keys.iter().filter_map(|key| key.turn).filter(|it| wanted.contains(it))
            {
                // Without its parent, a fork can have been given the parent's turns.
                owners.entry(turn).or_insert(Some(id)).take_if(|owner| *owner != id);
            }
        }
        let mut known = BTreeMap::<_, Vec<_>>::new();
        self.unplaced.retain_mut(|group| {
            let owner = turn(group).and_then(|turn| *owners.get(&turn)?);
            owner.map(|id| known.entry(id.clone()).or_default().append(group)).is_none()
        });
        known
    }

    fn stores(&self, account: &Account) -> Vec<Store> {
        let stores = self.raw.inputs.iter().filter_map(|input| {
            Some(Store::scattered(input.pages.as_ref()?, file_for(account, &input.file)))
        });
        stores.collect()
    }
}

/// In an order that does not change from run to run.
fn keys_of(driver: &Driver) -> Vec<EventKey> {
    let mut sessions = Vec::from_iter(driver.sessions.all());
    sessions.sort_by_key(|(id, _)| *id);
    sessions.into_iter().flat_map(|(_, state)| &state.keys).copied().collect()
}

/// A raw input, as the source of rows that are the account's.
fn file_for(account: &Account, input: &SourceFile) -> Arc<SourceFile> {
    let own = || account.homes.iter().filter(|home| home.is_agents_own());
    Arc::new(SourceFile {
        user: account.user.clone(),
        user_folder: own().find_map(|home| home.user_folder.clone()),
        agent: Agent::common_to(own().map(|home| home.agent)).unwrap_or(Agent::Unknown),
        ..input.clone()
    })
}
