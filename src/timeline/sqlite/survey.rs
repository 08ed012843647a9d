//! One pass over every store, which notes what each may add.

use foldhash::HashMap;

use super::findings::{Findings, Noted};
use super::judge::{Case, Judge};
use super::remnants::Remnants;
use super::store::{self, Address, Store};
use crate::discover::Account;
use crate::parse::stores::Table;
use crate::read::json::Tape;
use crate::read::sqlite::Record;
use crate::read::sqlite::carve::Reach;
use crate::timeline::stream::Disposition;

pub struct Survey {
    pub stores: Vec<Store>,
    pub findings: Findings,
    /// One for each store.
    pub remnants: Vec<Remnants>,
    /// The store that first gave each log line.
    log_lines: HashMap<u64, u16>,
}

/// What a run of live rows came to.
#[derive(Default)]
struct Batch {
    noted: Vec<(u64, Noted)>,
    /// Rows that tell nothing.
    idle: u64,
    tape: Tape,
}

impl Survey {
    pub fn of(account: &Account, tables: &[Table], judge: Judge, progress: &dyn Fn(u64)) -> Self {
        let (stores, findings, remnants, log_lines) = Default::default();
        let mut survey = Self { stores, findings, remnants, log_lines };
        let stores = store::list(account).into_iter();
        for files in stores.filter(|files| files.size <= judge.options.max_store_bytes) {
            if let Some(store) = Store::open(&files, tables, &mut survey.findings.damage) {
                survey.add(store, judge);
            }
            progress(files.size);
        }
        survey
    }

    fn add(&mut self, mut store: Store, judge: Judge) {
        let (threads, may_matter) =
            (judge.options.threads, |table, head: &Record| judge.may_matter(table, head));
        let mut carving = Default::default();
        if judge.options.carve {
            carving = store.carve(Reach { deleted: true, live: false }, threads, &may_matter);
        }
        // Loose text names no session, so a search for one has no use for it.
        let fragments =
            if judge.options.sessions.is_empty() { carving.fragments } else { Vec::new() };
        let remnants = Remnants::new(&store, fragments);
        let mut live_keys = Vec::new();
        for table in store.tables.clone() {
            self.scan(&mut store, table, judge, &remnants, &mut live_keys);
        }

        let mut finds = carving.finds;
        if store.fault.is_some() {
            let salvaged =
                store.carve(Reach { deleted: false, live: true }, threads, &may_matter).finds;
            finds.splice(..0, salvaged);
            finds.sort_by_key(|find| (find.key, !find.is_whole()));
            finds.dedup_by_key(|find| find.key);
        }
        live_keys.sort_unstable();
        let copies = finds.len();
        finds.retain(|find| live_keys.binary_search(&find.key).is_err());
        finds.shrink_to_fit();
        self.findings.counts.add(Disposition::Duplicate, (copies - finds.len()) as u64);
        store.finds = finds;
        self.judge_finds(&mut store, judge, &remnants);

        self.findings
            .damage
            .extend(store.fault.as_ref().map(|cause| store.sites.unreadable(cause)));
        self.stores.push(store);
        self.remnants.push(remnants);
    }

    fn scan(
        &mut self,
        store: &mut Store,
        table: Table,
        judge: Judge,
        remnants: &Remnants,
        keys: &mut Vec<u64>,
    ) {
        let (sites, number) = (store.sites.clone(), self.stores.len() as u16);
        let note = |record: &Record, batch: &mut Batch| {
            let (Some(key), Some(rowid)) = (table.key(record), record.rowid) else {
                return batch.idle += 1;
            };
            remnants.strike_out(table, record);
            let (found, address) = (sites.live(record), Address::Row(rowid));
            let case = Case { table, record, key, found, store: number, address };
            batch.noted.push((key, judge.judge(case, &mut batch.tape)));
        };
        let take = |batch: Batch| {
            self.findings.counts.add(Disposition::Bookkeeping, batch.idle);
            for (key, noted) in batch.noted {
                keys.push(key);
                self.keep(key, noted);
            }
        };
        let (name, columns, threads) = (table.as_str(), table.columns(), judge.options.threads);
        let scanned = store
            .database
            .as_mut()
            .map(|database| database.survey(name, &columns, threads, note, take));
        if let Some(Err(cause)) = scanned {
            store.fail(cause);
        }
    }

    fn judge_finds(&mut self, store: &mut Store, judge: Judge, remnants: &Remnants) {
        let (mut tape, number) = (Tape::default(), self.stores.len() as u16);
        for index in 0..store.finds.len() {
            let (find, address) = (store.finds[index], Address::Carved(index as u32));
            let noted = store.read_find(&find, |table, record, found| {
                remnants.strike_out(table, record);
                judge.judge(
                    Case { table, record, key: find.key, found, store: number, address },
                    &mut tape,
                )
            });
            match noted {
                Ok(noted) => noted.into_iter().for_each(|noted| self.keep(find.key, noted)),
                Err(cause) => store.fail(cause),
            }
        }
    }

    /// Log lines have no identity but their time, so only another store can repeat one.
    fn keep(&mut self, key: u64, noted: Noted) {
        let is_line = match &noted {
            Noted::Entry(_, entry) => entry.table == Table::Logs,
            other => matches!(other, Noted::Logged(_)),
        };
        let number = self.stores.len() as u16;
        let is_copy = is_line && *self.log_lines.entry(key).or_insert(number) != number;
        self.findings.add(if is_copy { Noted::Settled(Disposition::Duplicate) } else { noted });
    }
}
