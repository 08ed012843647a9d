//! The folders in which an account's sessions worked, read without working out their events.

use std::collections::BTreeSet;

use super::Account;
use crate::catalog::locations::Parser;
use crate::model::{Fact, Name};
use crate::parse::stores::store::{self, Store};
use crate::parse::stores::{Table, logs};
use crate::parse::{files, rollout};
use crate::read::ordered;
use crate::read::sqlite::Record;
use crate::read::sqlite::carve::Reach;
use crate::source::Artifact;

/// A larger database is not searched: that would cost more than its copy.
const MAX_SEARCHED_STORE_BYTES: u64 = 256 << 20;

impl Account {
    /// As far as they are found while `goes_on`. What cannot be read is reported when it is copied.
    pub fn working_dirs(
        &self,
        threads: usize,
        goes_on: &(dyn Fn() -> bool + Sync),
    ) -> BTreeSet<Name> {
        let mut folders = BTreeSet::new();
        let rollouts: Vec<_> = self.files(Parser::Rollout).collect();
        let jobs = rollouts.into_iter().map(|file| (file, size_of::<Artifact>()));
        let read = |file: &Artifact| rollout::working_dirs(file, goes_on);
        let _ = ordered::map(jobs, threads, read, |found| {
            folders.extend(found);
            goes_on().then_some(()).ok_or(())
        });
        for files in store::list(self.files(Parser::Store)) {
            if files.size <= MAX_SEARCHED_STORE_BYTES && goes_on() {
                let store = Store::open(&files, &[Table::Threads, Table::Logs], &mut Vec::new());
                store.into_iter().for_each(|store| add_from_store(store, threads, &mut folders));
            }
        }
        for home in &self.homes {
            let summaries = home.files(Parser::MemorySummary).take_while(|_| goes_on());
            for fact in summaries.flat_map(|file| files::parse(file, &home.reach(file))) {
                if let Fact::Row(row) = fact {
                    folders.extend(row.scope.project_path.clone());
                }
            }
        }
        let repositories =
            self.homes.iter().filter_map(|it| Some(it.volume.host_path(it.repository()?)));
        folders.extend(repositories.map(Name::from));
        self.with_named_projects(folders)
    }
}

fn add_from_store(mut store: Store, threads: usize, folders: &mut BTreeSet<Name>) {
    for table in store.tables.clone() {
        let Some(database) = &mut store.database else { continue };
        let note =
            |record: &Record, found: &mut BTreeSet<_>| found.extend(working_dir(table, record));
        let columns = table.columns();
        if let Err(cause) =
            database.survey(table.as_str(), &columns, threads, note, |it| folders.extend(it))
        {
            store.fail(cause);
        }
    }
    let reach = Reach { deleted: true, live: store.fault.is_some() };
    let is_wanted =
        |table, head: &Record| table == Table::Threads || working_dir(table, head).is_some();
    for find in store.carve(reach, threads, &is_wanted).finds {
        let found = store.read_find(&find, |table, record, _| working_dir(table, record));
        folders.extend(found.ok().flatten().flatten());
    }
}

fn working_dir(table: Table, record: &Record) -> Option<Name> {
    match table {
        Table::Logs => logs::parse(record)?.scope.project_path,
        _ => record.whole("cwd").name(),
    }
}
