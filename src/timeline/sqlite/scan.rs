//! One pass over every database, which sorts its live and its deleted records by session.

use foldhash::HashMap;

use super::classify::{Classified, Classifier, StoreRow};
use super::records::AccountRecords;
use crate::catalog::locations::Parser;
use crate::parse::stores::logs::{Line, Message};
use crate::parse::stores::store::{self, Address, Store};
use crate::parse::stores::{Found, Table, log_events};
use crate::read::json::Tape;
use crate::read::sqlite::Record;
use crate::read::sqlite::carve::{Pieces, Reach};
use crate::timeline::Options;

/// The key of each row that has been read, and whether it was whole.
pub type StoreKeys = HashMap<u64, bool>;

#[derive(Default)]
pub struct Scan {
    pub stores: Vec<Store>,
    pub records: AccountRecords,
    /// Kept only if a raw input can repeat the rows.
    pub keys: Option<StoreKeys>,
    /// The lines about approvals, uploads and deletes of the store in hand.
    log_lines: Vec<(Line, Found)>,
}

/// What a run of live rows came to.
#[derive(Default)]
struct Batch {
    classified: Vec<(u64, Classified)>,
    /// Rows that tell nothing.
    idle: u64,
    tape: Tape,
}

impl Scan {
    pub fn new(keys: Option<StoreKeys>) -> Self {
        Self { keys, ..Self::default() }
    }

    /// Adds the account's databases.
    pub fn add_files(
        &mut self,
        tables: &[Table],
        classifier: Classifier,
        options: &Options,
        progress: &dyn Fn(u64),
    ) {
        for files in store::list(classifier.account.files(Parser::Store)) {
            if let Some(store) = Store::open(&files, tables, &mut self.records.damage) {
                self.add(store, classifier, options);
            }
            progress(files.size);
        }
    }

    pub fn add(&mut self, mut store: Store, classifier: Classifier, options: &Options) {
        let may_matter = |table, head: &Record| classifier.may_matter(table, head);
        let mut carving = Default::default();
        if options.carve {
            carving =
                store.carve(Reach { deleted: true, live: false }, options.threads, &may_matter);
        }
        // Loose text names no session, so a search for one has no use for it.
        if let (Some(carver), []) = (&store.carver, &options.sessions[..]) {
            store.pieces = Pieces::new(carver, carving.fragments).into();
        }
        let pieces = store.pieces.clone();
        let number = self.stores.len() as u16;
        let mut homes = classifier.account.homes.iter();
        let home = homes.position(|home| home.files.iter().any(|it| it.file == store.sites.main));
        let classify = |table, record: &Record, found, address, tape: &mut Tape| {
            let json = record.get(if table == Table::Items { "item_json" } else { "error_json" });
            pieces.strike_out(json.bytes().unwrap_or_default());
            let home = home.unwrap_or_default();
            classifier
                .classify(StoreRow { table, record, found, store: number, home, address }, tape)
        };

        let (sites, mut live_keys) = (store.sites.clone(), Vec::new());
        for table in store.tables.clone() {
            let note = |record: &Record, batch: &mut Batch| match (table.key(record), record.rowid)
            {
                (Some(key), Some(rowid)) => {
                    let (found, address) = (sites.live(table, record), Address::Row(rowid));
                    let classified = classify(table, record, found, address, &mut batch.tape);
                    batch.classified.push((key, classified));
                }
                _ => batch.idle += 1,
            };
            let take = |batch: Batch| {
                self.records.bookkeeping += batch.idle;
                for (key, classified) in batch.classified {
                    live_keys.push(key);
                    self.keep(classified);
                }
            };
            let Some(database) = &mut store.database else { continue };
            let columns = table.columns();
            if let Err(cause) =
                database.survey(table.as_str(), &columns, options.threads, note, take)
            {
                store.fail(cause);
            }
        }

        let mut finds = carving.finds;
        if store.fault.is_some() {
            let reach = Reach { deleted: false, live: true };
            finds.splice(..0, store.carve(reach, options.threads, &may_matter).finds);
            finds.sort_by_key(|find| (find.key, !find.is_whole()));
            finds.dedup_by_key(|find| find.key);
        }
        live_keys.sort_unstable();
        let in_files = self.keys.as_ref().filter(|_| store.is_scattered());
        let old_versions = finds.extract_if(.., |find| {
            live_keys.binary_search(&find.key).is_ok()
                || in_files.and_then(|keys| keys.get(&find.key)) >= Some(&find.is_whole())
        });
        self.records.superseded += old_versions.count() as u64;
        if let Some(keys) = &mut self.keys {
            keys.extend(live_keys.into_iter().map(|key| (key, true)));
            finds.iter().for_each(|find| *keys.entry(find.key).or_default() |= find.is_whole());
        }
        finds.shrink_to_fit();
        store.finds = finds;
        let mut tape = Tape::default();
        for index in 0..store.finds.len() {
            let read = |table, record: &Record, found| {
                classify(table, record, found, Address::Carved(index as u32), &mut tape)
            };
            match store.read_find(&store.finds[index], read) {
                Ok(classified) => classified.into_iter().for_each(|it| self.keep(it)),
                Err(cause) => store.fail(cause),
            }
        }

        self.add_log_events();
        self.records.damage.extend(store.fault.as_ref().map(|it| store.sites.unreadable(it)));
        self.stores.push(store);
    }

    fn keep(&mut self, classified: Classified) {
        let records = &mut self.records;
        match classified {
            Classified::Bookkeeping => records.bookkeeping += 1,
            Classified::Thread(thread, observation) => {
                let id = thread.session.id.clone();
                records.owners.extend(thread.rollout_id.clone().map(|it| (it, id.clone())));
                let session = records.of(Some(&id));
                session
                    .observations
                    .extend(observation.map(|it| (it, thread.found.origin.clone())));
                match session.thread {
                    None => session.thread = Some(thread),
                    Some(_) => records.superseded += 1,
                }
            }
            Classified::Edge { parent, child } => {
                records.of(Some(&child)).parent.get_or_insert(parent);
                records.bookkeeping += 1;
            }
            Classified::Observation(id, observation, origin) => {
                records.of(Some(&id)).observations.push((observation, origin));
                records.bookkeeping += 1;
            }
            Classified::Projected(rollout, stored) => {
                let rows = records.projections.entry(rollout).or_default();
                // Doubling would leave a third of the room unused.
                if rows.len() == rows.capacity() {
                    rows.reserve_exact(rows.len() / 4 + 4);
                }
                rows.push(stored);
            }
            Classified::Conversation(id, stored, observation) => {
                let session = records.of(Some(&id));
                session.logged.push(stored);
                session.observations.extend(observation.map(|it| *it));
            }
            Classified::Logged(line) => self.log_lines.push(*line),
            Classified::Note(row) => records.add_note(*row),
        }
    }

    fn add_log_events(&mut self) {
        for (line, found) in
            log_events::join(std::mem::take(&mut self.log_lines), &mut self.records.superseded)
        {
            if let (Message::TitleRequest, Some(id)) = (&line.message, &line.scope.session_id) {
                self.records.of(Some(id)).is_internal = true;
            }
            match log_events::row(line, &found) {
                Some(row) => self.records.add_note(row),
                None => self.records.bookkeeping += 1,
            }
        }
    }
}
