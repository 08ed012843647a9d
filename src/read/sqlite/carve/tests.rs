//! Databases that real SQLite has filled and thinned out at random.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use rusqlite::Connection;

use super::*;
use crate::read::sqlite::{ALL_ROWS, Database};
use crate::source::Source;

const SCHEMA: &str = "CREATE TABLE notes (
    name TEXT PRIMARY KEY, serial INTEGER NOT NULL, body TEXT NOT NULL, echo INTEGER NOT NULL)";
const DELETED: Reach = Reach { deleted: true, live: false };
const LIVE: Reach = Reach { deleted: false, live: true };

struct Notes;

impl Knowledge for Notes {
    fn identify(&self, _: usize, head: &Record) -> Option<Identity> {
        let serial = head.get("serial").int()?;
        (head.get("name").str()? == name(serial))
            .then_some(Identity::Row { key: serial as u64, version: 0 })
    }

    fn holds_together(&self, _: usize, whole: &Record) -> bool {
        whole.get("echo") == whole.get("serial")
    }

    fn wants_text(&self) -> bool {
        true
    }

    fn is_telling(&self, text: &[u8]) -> bool {
        text.contains(&b'~')
    }
}

fn name(serial: i64) -> String {
    format!("note-{serial:07}")
}

struct Workload {
    folder: tempfile::TempDir,
    writer: Connection,
    inserted: BTreeMap<i64, String>,
}

impl Workload {
    fn new(pragmas: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let writer = Connection::open(folder.path().join("db")).unwrap();
        let setup = format!("{pragmas}; PRAGMA secure_delete=0; PRAGMA synchronous=0; {SCHEMA}");
        writer.execute_batch(&setup).unwrap();
        Self { folder, writer, inserted: BTreeMap::new() }
    }

    fn random(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let page_size = [512, 1024, 4096, 16_384, 65_536][seed as usize % 5];
        let journal = ["WAL", "WAL", "OFF"][seed as usize % 3];
        let mut load = Self::new(&format!(
            "PRAGMA page_size={page_size}; PRAGMA auto_vacuum={}; PRAGMA journal_mode={journal};
             PRAGMA wal_autocheckpoint={}",
            random.u8(0..3),
            random.u32(10..200),
        ));
        for _ in 0..100 {
            let longest = [60, 400, 400, 3 * page_size.min(4096)][random.usize(0..4)];
            load.insert(random.usize(1..longest));
            if random.u8(0..8) == 0 {
                let first = 1000 + random.i64(0..load.inserted.len() as i64);
                load.delete(first..first + random.i64(1..9));
            }
        }
        load
    }

    fn insert(&mut self, length: usize) -> i64 {
        let serial = 1000 + self.inserted.len() as i64;
        let words = (0..).flat_map(|word| format!("{serial}~é{word} ").chars().collect::<Vec<_>>());
        let body: String = words.take(length).collect();
        let insert = "INSERT INTO notes VALUES (?1, ?2, ?3, ?2)";
        self.writer.execute(insert, (name(serial), serial, &body)).unwrap();
        self.inserted.insert(serial, body);
        serial
    }

    fn delete(&self, serials: Range<i64>) {
        let delete = "DELETE FROM notes WHERE serial >= ?1 AND serial < ?2";
        self.writer.execute(delete, [serials.start, serials.end]).unwrap();
    }

    fn live(&self) -> BTreeSet<i64> {
        let mut query = self.writer.prepare("SELECT serial FROM notes").unwrap();
        query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    }

    /// Copies of the files, as `change` leaves them.
    fn snapshot(&self, mut change: impl FnMut(&str, &mut Vec<u8>)) -> Arc<Pages> {
        let [main, wal] = ["db", "db-wal"].map(|file| {
            let mut bytes = fs::read(self.folder.path().join(file)).ok()?;
            change(file, &mut bytes);
            let copy = self.folder.path().join(format!("copy-{file}"));
            fs::write(&copy, bytes).unwrap();
            Source::on_disk(copy).ok()
        });
        Pages::open(main.as_ref(), wal.as_ref()).unwrap()
    }
}

/// Each find's body and whether it is whole, by serial; and the loose text.
fn carve(pages: Arc<Pages>, reach: Reach) -> (BTreeMap<i64, (String, bool)>, Vec<String>) {
    let layout = Layout::declared(SCHEMA, "notes").unwrap().with_first_width(12);
    let carver = Carver::new(pages, vec![layout]).unwrap();
    let Carving { finds, fragments } = carver.carve(&Notes, reach, 2).unwrap();
    let read = |row: &Record| {
        let body = row.get("body").str().unwrap_or_default().into_owned();
        (row.get("serial").int().unwrap(), (body, !row.is_cut("body")))
    };
    let rows = finds
        .iter()
        .filter_map(|find| carver.read(find, |record, _| read(record)).unwrap())
        .collect();
    (rows, fragments.iter().map(|fragment| carver.text(fragment).unwrap().0).collect())
}

#[test]
fn every_carved_record_was_once_inserted_and_what_a_byte_search_finds_comes_back() {
    let (mut on_disk, mut recovered) = (0, 0);
    for seed in 0..30 {
        let load = Workload::random(seed);
        let (live, mut files) = (load.live(), Vec::new());
        let (rows, _) = carve(load.snapshot(|_, bytes| files.extend_from_slice(bytes)), DELETED);
        for (serial, (body, whole)) in &rows {
            let inserted = &load.inserted[serial];
            let agrees = if *whole { inserted == body } else { inserted.starts_with(body) };
            assert!(agrees, "seed {seed}, row {serial}: {body:?} is not {inserted:?}");
        }
        for (serial, body) in load.inserted.iter().filter(|(serial, _)| !live.contains(serial)) {
            let values =
                [name(*serial).as_bytes(), &serial.to_be_bytes()[6..], body.as_bytes()].concat();
            if memchr::memmem::find(&files, &values).is_some() {
                on_disk += 1;
                recovered += usize::from(rows.get(serial).is_some_and(|row| row.1));
            }
        }
    }
    assert!(on_disk > 200 && recovered * 100 >= on_disk * 95, "{recovered} of {on_disk}");
}

#[test]
fn sqlite_and_the_page_reader_agree_on_the_live_rows() {
    for seed in 30..45 {
        let load = Workload::random(seed);
        let (pages, mut scanned) = (load.snapshot(|_, _| ()), BTreeSet::new());
        let note = |row: &Record| scanned.extend(row.get("serial").int());
        Database::open(pages.clone()).unwrap().scan("notes", &["serial"], ALL_ROWS, note).unwrap();
        assert_eq!(scanned, load.live(), "seed {seed}");
        let expected =
            scanned.iter().map(|serial| (*serial, (load.inserted[serial].clone(), true)));
        assert!(carve(pages, LIVE).0 == expected.collect(), "seed {seed}");
    }
}

#[test]
fn a_short_record_is_read_although_a_freeblock_took_its_first_type() {
    let mut load = Workload::new("PRAGMA journal_mode=OFF");
    let [_, middle, _] = [20, 20, 20].map(|length| load.insert(length));
    load.delete(middle..middle + 1);
    let (rows, _) = carve(load.snapshot(|_, _| ()), DELETED);
    assert_eq!(rows, [(middle, (load.inserted[&middle].clone(), true))].into());
}

#[test]
fn the_wal_gives_a_whole_copy_after_its_overflow_pages_were_reused() {
    let mut load = Workload::new("PRAGMA journal_mode=WAL");
    let first = load.insert(20_000);
    load.delete(first..first + 1);
    load.insert(20_000);
    let (rows, loose) = carve(load.snapshot(|_, _| ()), DELETED);
    assert!(rows[&first] == (load.inserted[&first].clone(), true));
    assert!(
        loose.iter().all(|text| load.inserted.values().any(|body| body.contains(&text[8..40])))
    );
}

#[test]
fn a_broken_chain_gives_a_partial_record_and_loose_text() {
    let mut load = Workload::new("PRAGMA journal_mode=OFF");
    let [_, long, _] = [20, 20_000, 20].map(|length| load.insert(length));
    // The first page that is freed becomes the freelist's trunk, and loses its link.
    load.delete(long..long + 1);
    let (rows, loose) = carve(load.snapshot(|_, _| ()), DELETED);
    let (head, whole) = &rows[&long];
    assert!(!whole && !head.is_empty() && load.inserted[&long].starts_with(head));
    assert!(loose.concat().len() + head.len() > 20_000);
}

#[test]
fn a_file_without_its_first_page_is_read_at_any_page_size() {
    for page_size in [512, 4096, 32_768] {
        let mut load = Workload::new(&format!("PRAGMA page_size={page_size}"));
        let serials = [100, 9000, 100].map(|length| load.insert(length));
        let pages = load.snapshot(|_, bytes| bytes[..page_size].fill(0));
        let whole = serials.map(|serial| (serial, (load.inserted[&serial].clone(), true)));
        assert!(carve(pages, LIVE).0 == whole.into(), "{page_size}");
    }
}

#[test]
fn damage_anywhere_ends_a_record_and_not_the_search() {
    let (load, mut random) = (Workload::random(0), fastrand::Rng::with_seed(7));
    for round in 0..100 {
        let pages = load.snapshot(|_, bytes| {
            for _ in 0..40 {
                // Headers, pointers and links lie at the start of a page.
                let at =
                    (random.usize(..bytes.len()) & !511) + random.usize(..[16, 512][round % 2]);
                if let Some(byte) = bytes.get_mut(at) {
                    *byte = [0, 1, 0xff, random.u8(..)][random.usize(..4)];
                }
            }
            bytes.truncate(bytes.len() - random.usize(..700));
        });
        let (rows, _) = carve(pages, Reach { deleted: true, live: true });
        assert!(round > 0 || rows.len() > 20);
    }
}
