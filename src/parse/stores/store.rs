//! One database with its WAL: its live rows, and what can be carved from it.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io;
use std::sync::{Arc, LazyLock};

use super::{Found, Table};
use crate::model::{Damage, InStore, Origin, Recovery, Row, SourceFile};
use crate::read::sqlite::carve::{
    self, Carver, Carving, Find, Identity, Knowledge, Pieces, Place, Reach,
};
use crate::read::sqlite::scattered::Scattered;
use crate::read::sqlite::{
    Database, Error, Layout, Lookup, Pages, Record, journal_damage, wal_damage,
};
use crate::source::Artifact;

/// The tables that can be carved with no schema at hand, and their layouts.
static USUAL: LazyLock<(Vec<Table>, Vec<Layout>)> = LazyLock::new(|| {
    Table::ALL.iter().filter_map(|&table| Some((table, table.layout(None)?))).unzip()
});

/// The files of one database.
#[derive(Default)]
pub struct Files<'a> {
    main: Option<&'a Artifact>,
    wal: Option<&'a Artifact>,
    journal: Option<&'a Artifact>,
    /// Of these and any other sidecar.
    pub size: u64,
}

/// Where a record can be read again.
#[derive(Clone, Copy, Debug)]
pub enum Address {
    Row(i64),
    /// An index into the store's finds.
    Carved(u32),
}

pub struct Store {
    pub sites: Sites,
    pub database: Option<Database>,
    pub carver: Option<Carver>,
    /// Those that it has or, if its schema is lost, may have.
    pub tables: Vec<Table>,
    /// The tables that the carver knows, in its order.
    carved: Vec<Table>,
    pub finds: Vec<Find>,
    pub pieces: Arc<Pieces>,
    /// Why SQLite cannot give all of it.
    pub fault: Option<String>,
}

#[derive(Clone)]
pub struct Sites {
    pub main: Arc<SourceFile>,
    wal: Arc<SourceFile>,
    is_backup: bool,
    tables: BTreeMap<Table, Arc<InStore>>,
    /// Set if `main` is a raw input, and these are the pages in it.
    scattered: Option<Arc<Scattered>>,
}

/// The table of each row that tells something in a leaf page from no known file.
pub fn tables_in(page: &[u8]) -> Vec<Table> {
    let (tables, layouts) = &*USUAL;
    let knowledge = Agent { tables, is_wanted: &|_, _| true, has_file: false };
    carve::tables_in(page, layouts, &knowledge).into_iter().map(|index| tables[index]).collect()
}

/// The databases that these files make up, those in use before their backups.
pub fn list<'a>(artifacts: impl Iterator<Item = &'a Artifact>) -> Vec<Files<'a>> {
    let mut by_name = BTreeMap::<_, Files>::new();
    for artifact in artifacts {
        let path = &*artifact.file.path;
        let (name, suffix) = path.rsplit_once('-').unwrap_or_default();
        let suffix = suffix.to_ascii_lowercase();
        let is_sidecar = matches!(&*suffix, "wal" | "shm" | "journal");
        let files =
            by_name.entry((is_backup(artifact), if is_sidecar { name } else { path })).or_default();
        files.size += artifact.source.meta.size;
        match &*suffix {
            "wal" => files.wal = Some(artifact).filter(|wal| wal.source.meta.size > 0),
            "journal" => files.journal = Some(artifact).filter(|it| it.source.meta.size > 0),
            _ if is_sidecar => {}
            _ => files.main = Some(artifact),
        }
    }
    by_name.into_values().collect()
}

fn is_backup(artifact: &Artifact) -> bool {
    let mut folders = artifact.file.path.rsplit(['/', '\\']).skip(1).take(2);
    folders.any(|folder| folder.eq_ignore_ascii_case("db-backups"))
}

impl Store {
    /// Opens the `wanted` tables. `None` if there is nothing to read, which `damage` may explain.
    pub fn open(files: &Files, wanted: &[Table], damage: &mut Vec<Row>) -> Option<Self> {
        let first = files.main.or(files.wal)?;
        let (main, wal) = (first.file.clone(), files.wal.unwrap_or(first).file.clone());
        let (tables, scattered) = Default::default();
        let sites = Sites { main, wal, is_backup: is_backup(first), tables, scattered };
        let mut open = |artifact: Option<&'_ Artifact>| {
            let opened = artifact?.source.random_access();
            opened
                .map_err(|cause| damage.extend(artifact.map(|it| Row::unreadable(cause, &it.file))))
                .ok()
        };
        let (main, wal) = (open(files.main), open(files.wal));
        let has_main = main.is_some();
        (has_main || wal.is_some()).then_some(())?;
        let pages =
            Pages::over(main, wal).map_err(|cause| damage.push(sites.unreadable(cause))).ok()?;
        damage.extend(files.wal.and_then(|wal| wal_damage(&pages, wal)));
        damage.extend(files.journal.and_then(journal_damage));
        if pages.is_empty() && has_main {
            let cause = format!("{} is empty", sites.main.name());
            damage.push(Row::damage(Damage::BadRecord, cause, Origin::whole(&sites.main)));
            files.wal?;
        }

        let fault = match pages.missing() {
            _ if !has_main => Some("its database is missing".to_owned()),
            0 => None,
            missing => Some(format!("it is cut short by {missing} of its pages")),
        };
        let (database, carver, tables, carved, finds, pieces) = Default::default();
        let mut store = Self { sites, database, carver, tables, carved, finds, pieces, fault };
        let own = store.read_schema(&pages, wanted).unwrap_or_else(|cause| {
            store.fail(cause);
            let named = wanted.iter().filter(|table| table.belongs_in(first.file_name()));
            named.map(|&table| (table, None)).collect()
        });
        let in_store = |(table, own): &(Table, Option<Layout>)| {
            Some((*table, own.as_ref()?.in_store(table.as_str())?))
        };
        store.sites.tables = own.iter().filter_map(in_store).collect();
        store.tables = own.iter().map(|(table, _)| *table).collect();
        let layouts = own.into_iter().filter_map(|(table, own)| Some((table, table.layout(own)?)));
        let layouts: Vec<_> = layouts
            .map(|(table, layout)| {
                store.carved.push(table);
                layout
            })
            .collect();
        if !layouts.is_empty() {
            store.carver = Carver::new(pages, layouts).map_err(|cause| store.fail(cause)).ok();
        }
        Some(store)
    }

    /// The pages in the raw input `file`, which can be of any of the databases.
    pub fn scattered(pages: &Arc<Scattered>, file: Arc<SourceFile>) -> Self {
        let (main, wal, scattered) = (file.clone(), file, Some(pages.clone()));
        let sites = Sites { main, wal, is_backup: false, tables: BTreeMap::new(), scattered };
        let (carved, layouts) = USUAL.clone();
        let (database, carver, tables, finds, pieces, fault) = Default::default();
        let mut store = Self { sites, database, carver, tables, carved, finds, pieces, fault };
        store.carver = Carver::new(pages.pages(), layouts).map_err(|cause| store.fail(cause)).ok();
        store
    }

    pub fn is_scattered(&self) -> bool {
        self.sites.scattered.is_some()
    }

    fn read_schema(
        &mut self,
        pages: &Arc<Pages>,
        wanted: &[Table],
    ) -> Result<Vec<(Table, Option<Layout>)>, Error> {
        let database = Database::open(pages.clone())?;
        let mut own = Vec::new();
        for &table in wanted {
            own.extend(database.layout(table.as_str())?.map(|layout| (table, Some(layout))));
        }
        self.database = Some(database);
        Ok(own)
    }

    /// Keeps the first fault, of which later ones are likely to be effects.
    pub fn fail(&mut self, cause: impl Display) {
        self.fault.get_or_insert_with(|| cause.to_string());
    }

    /// Searches the pages for rows that are `is_wanted`.
    pub fn carve(
        &mut self,
        reach: Reach,
        threads: usize,
        is_wanted: &(dyn Fn(Table, &Record) -> bool + Sync),
    ) -> Carving {
        let knowledge = Agent { tables: &self.carved, is_wanted, has_file: !self.is_scattered() };
        let carving = self.carver.as_ref().map(|carver| carver.carve(&knowledge, reach, threads));
        carving.transpose().map_err(|cause| self.fail(cause)).ok().flatten().unwrap_or_default()
    }

    /// The text of each piece and where it is, or `None` for a piece that a record holds.
    pub fn loose_text(&self) -> impl Iterator<Item = Option<(String, Found)>> {
        self.pieces.iter().map(|piece| {
            let (text, place) = self.carver.as_ref()?.text(piece?).ok()?;
            Some((text, self.sites.carved(None, place)))
        })
    }

    /// What `read` makes of a find, unless a writer has overwritten it meanwhile.
    pub fn read_find<T>(
        &self,
        find: &Find,
        read: impl FnOnce(Table, &Record, Found) -> T,
    ) -> io::Result<Option<T>> {
        let Some(carver) = &self.carver else {
            return Ok(None);
        };
        let table = self.carved[find.table()];
        carver
            .read(find, |record, place| read(table, record, self.sites.carved(Some(table), place)))
    }
}

impl Sites {
    pub fn live(&self, table: Table, record: &Record) -> Found {
        let line = record.rowid.and_then(|rowid| rowid.try_into().ok());
        let in_store = self.tables.get(&table).cloned();
        Found {
            origin: Origin { line, in_store, ..Origin::whole(&self.main) },
            recovery: self.in_use(),
            is_scattered: false,
        }
    }

    pub fn carved(&self, table: Option<Table>, Place { mut spans, live }: Place) -> Found {
        if let Some(pages) = &self.scattered {
            spans.iter_mut().for_each(|span| *span = pages.locate(*span));
        }
        let (file, recovery) = match spans.first() {
            Some(first) if first.in_wal => (&self.wal, Recovery::Wal),
            _ => (&self.main, Recovery::FreeSpace),
        };
        let offset = spans.first().map(|first| first.offset);
        let in_store = Some(InStore::Carved { table: table.map(Table::as_str), spans }.into());
        let origin = Origin { offset, in_store, ..Origin::whole(file) };
        let recovery = if live { self.in_use() } else { recovery };
        Found { origin, recovery, is_scattered: self.scattered.is_some() }
    }

    pub fn unreadable(&self, cause: impl Display) -> Row {
        Row::unreadable(cause, &self.main)
    }

    fn in_use(&self) -> Recovery {
        if self.is_backup { Recovery::Backup } else { Recovery::Database }
    }
}

/// Reads records again by their addresses.
pub struct Reader<'a> {
    pub stores: &'a [Store],
    lookups: BTreeMap<(u16, Table), Option<Lookup<'a>>>,
    /// The first failure in each store.
    pub failures: BTreeMap<u16, String>,
}

impl<'a> Reader<'a> {
    pub fn new(stores: &'a [Store]) -> Self {
        Self { stores, lookups: BTreeMap::new(), failures: BTreeMap::new() }
    }

    pub fn read<T>(
        &mut self,
        number: u16,
        table: Table,
        address: Address,
        read: impl FnOnce(&Record, Found) -> T,
    ) -> Option<T> {
        let store = &self.stores[usize::from(number)];
        let made = match address {
            Address::Carved(index) => {
                let find = &store.finds[index as usize];
                store.read_find(find, |_, record, found| read(record, found)).map_err(Error::Io)
            }
            Address::Row(rowid) => {
                let prepare =
                    || store.database.as_ref()?.lookup(table.as_str(), &table.columns()).ok()?;
                let lookup = self.lookups.entry((number, table)).or_insert_with(prepare).as_mut();
                lookup.map_or(Ok(None), |lookup| {
                    lookup.row(rowid, |record| read(record, store.sites.live(table, record)))
                })
            }
        };
        let cause = match made {
            Ok(Some(made)) => return Some(made),
            Ok(None) => "it changed while it was being read".to_owned(),
            Err(cause) => cause.to_string(),
        };
        self.failures.entry(number).or_insert(cause);
        None
    }
}

/// What the carver needs to know of the agent.
struct Agent<'a> {
    tables: &'a [Table],
    is_wanted: &'a (dyn Fn(Table, &Record) -> bool + Sync),
    /// Without one, loose text can be any program's.
    has_file: bool,
}

impl Knowledge for Agent<'_> {
    fn identify(&self, table: usize, head: &Record) -> Option<Identity> {
        let table = Some(self.tables[table]).filter(|table| table.is_plausible(head))?;
        // Two ids and an object are also how a queued prompt starts.
        let names_review = || head.get("record").str().is_some_and(|it| it.contains("\"reviewed_"));
        if table == Table::Reviews && !self.has_file && !names_review() {
            return None;
        }
        Some(match table.key(head).filter(|_| (self.is_wanted)(table, head)) {
            Some(key) => Identity::Row { key, version: table.version(head) },
            None => Identity::Unwanted,
        })
    }

    fn holds_together(&self, table: usize, whole: &Record) -> bool {
        self.tables[table].holds_together(whole)
    }

    /// Loose text in the other databases is mostly expired log lines and old settings.
    fn wants_text(&self) -> bool {
        self.has_file && self.tables.contains(&Table::Items)
    }

    /// Not the keys of an index, the punctuation of an item or the text of an old schema.
    fn is_telling(&self, text: &[u8]) -> bool {
        const LONGER_THAN_ANY_KEY: usize = 400;
        let holds = |words: &str| memchr::memmem::find(text, words.as_bytes()).is_some();
        // An item's JSON has no line end, and quotes SQL only between escapes.
        let is_schema = || ["CREATE ", " NOT NULL", "\n  "].into_iter().any(holds) && !holds("\\");
        let has_words = memchr::memchr_iter(b' ', text).nth(1).is_some();
        (has_words || text.len() > LONGER_THAN_ANY_KEY) && !is_schema()
    }
}
