//! The live rows of a database, as SQLite reads them.

use std::ops::RangeInclusive;
use std::sync::Arc;

use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use smallvec::SmallVec;

use super::vfs::Mount;
use super::{Error, Layout, Pages, Record, Value};
use crate::read::ordered;

pub const ALL_ROWS: RangeInclusive<i64> = i64::MIN..=i64::MAX;
/// How much of a file one thread takes at a time.
const SHARE_BYTES: u64 = 8 << 20;
/// A generous estimate of the memory that one share's summary takes while it is queued.
const SUMMARY_BYTES: usize = 512 << 10;

pub struct Database {
    pages: Arc<Pages>,
    mount: Mount,
}

/// Reads the rows of one table by rowid.
pub struct Lookup<'a> {
    query: rusqlite::Statement<'a>,
    columns: Vec<String>,
}

impl Database {
    pub fn open(pages: Arc<Pages>) -> Result<Self, Error> {
        let mount = Mount::new(pages.clone())?;
        let connection = mount.connection();
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
        connection.execute_batch(
            "PRAGMA temp_store=MEMORY; PRAGMA cell_size_check=ON; PRAGMA cache_size=-512",
        )?;
        Ok(Self { pages, mount })
    }

    /// `None` if there is no such table.
    pub fn layout(&self, table: &str) -> Result<Option<Layout>, Error> {
        Ok(Layout::read(self.mount.connection(), table)?)
    }

    /// Reads those of `wanted` that `table` has. `None` if there is no such table.
    pub fn lookup(&self, table: &str, wanted: &[&str]) -> Result<Option<Lookup<'_>>, Error> {
        let Some(Layout { names: mut columns, rowid, .. }) = self.layout(table)? else {
            return Ok(None);
        };
        let rowid = rowid.ok_or_else(|| Error::HiddenRowid(table.to_owned()))?;
        columns.retain(|column| wanted.contains(&column.as_str()));
        let list: String = columns.iter().map(|column| format!(", \"{column}\"")).collect();
        let query = self.mount.connection().prepare(&format!(
            "SELECT {rowid}{list} FROM \"{table}\" NOT INDEXED WHERE {rowid} BETWEEN ?1 AND ?2"
        ))?;
        Ok(Some(Lookup { query, columns }))
    }

    /// Catches up with a writer that has reset the WAL since the database was opened.
    pub fn refresh(&mut self) -> Result<(), Error> {
        if self.pages.was_reset() {
            *self = Self::open(self.pages.reopen()?)?;
        }
        Ok(())
    }

    /// Gives `each` the `rows` of `table` in rowid order, with those of `columns` that it has.
    ///
    /// If a writer moves pages meanwhile, the scan goes on once in the database's new state.
    pub fn scan(
        &mut self,
        table: &str,
        columns: &[&str],
        rows: RangeInclusive<i64>,
        mut each: impl FnMut(&Record),
    ) -> Result<(), Error> {
        let (mut next, last) = (Some(*rows.start()), *rows.end());
        let first_try = self.scan_from(table, columns, &mut next, last, &mut each);
        if first_try.is_ok() && !self.pages.was_reset() {
            return first_try;
        }
        let now = self.pages.reopen()?;
        if now.is_same_state(&self.pages) {
            return first_try;
        }
        *self = Self::open(now)?;
        let second_try = self.scan_from(table, columns, &mut next, last, &mut each);
        second_try.map_err(|cause| if self.pages.was_reset() { Error::Reset } else { cause })
    }

    /// Scans all of `table` on `threads` threads. `note` sums up each run of rows, and `each` is
    /// given the summaries in rowid order.
    pub fn survey<Summary: Default + Send>(
        &mut self,
        table: &str,
        columns: &[&str],
        threads: usize,
        note: impl Fn(&Record, &mut Summary) + Sync,
        mut each: impl FnMut(Summary),
    ) -> Result<(), Error> {
        let (pages, mut rest) = (&self.pages, i64::MIN);
        let work = |rows: RangeInclusive<i64>| {
            let (mut summary, mut next) = (Summary::default(), Some(*rows.start()));
            let mut note = |row: &Record| note(row, &mut summary);
            let scanned = Self::open(pages.clone())
                .and_then(|own| own.scan_from(table, columns, &mut next, *rows.end(), &mut note));
            (summary, if scanned.is_ok() { Ok(*rows.end() + 1) } else { Err(next) })
        };
        let shares = self.shares(table).into_iter().map(|rows| (rows, SUMMARY_BYTES));
        // After a failure the scan below starts at the same row, and retries or reports it.
        let _ = ordered::map(shares, threads, work, |(summary, next)| {
            each(summary);
            rest = next.unwrap_or_else(|next| next.unwrap_or(i64::MAX));
            next.map(drop)
        });
        let mut summary = Summary::default();
        let scanned = self.scan(table, columns, rest..=i64::MAX, |row| note(row, &mut summary));
        each(summary);
        scanned
    }

    /// Splits a large table's rowids, except the last, into ranges for the threads. Empty for a
    /// small table.
    fn shares(&self, table: &str) -> Vec<RangeInclusive<i64>> {
        let pages = self.pages.count - self.pages.missing();
        let count = i128::from(u64::from(pages) * self.pages.page_size as u64 / SHARE_BYTES);
        let end = |which: &str| {
            let rowid = self.layout(table).ok().flatten()?.rowid?;
            let query = format!("SELECT {which}({rowid}) FROM \"{table}\" NOT INDEXED");
            self.mount.connection().query_row(&query, [], |row| row.get::<_, i64>(0)).ok()
        };
        let Some((first, last)) = (count > 1).then(|| end("min").zip(end("max"))).flatten() else {
            return Vec::new();
        };
        let span = i128::from(last) - i128::from(first);
        let edge = |share: i128| (i128::from(first) + span * share / count) as i64;
        let filled = (0..count).filter(|&share| edge(share) < edge(share + 1));
        filled.map(|share| edge(share)..=edge(share + 1) - 1).collect()
    }

    fn scan_from(
        &self,
        table: &str,
        columns: &[&str],
        next: &mut Option<i64>,
        last: i64,
        each: &mut impl FnMut(&Record),
    ) -> Result<(), Error> {
        self.lookup(table, columns)?.map_or(Ok(()), |mut lookup| lookup.range(next, last, each))
    }
}

impl Lookup<'_> {
    /// What `read` makes of a row, if it is there.
    pub fn row<T>(
        &mut self,
        rowid: i64,
        read: impl FnOnce(&Record) -> T,
    ) -> Result<Option<T>, Error> {
        let (mut read, mut made) = (Some(read), None);
        self.range(&mut Some(rowid), rowid, &mut |row| made = read.take().map(|read| read(row)))?;
        Ok(made)
    }

    fn range(
        &mut self,
        next: &mut Option<i64>,
        last: i64,
        each: &mut impl FnMut(&Record),
    ) -> Result<(), Error> {
        let Some(first) = *next else {
            return Ok(());
        };
        let mut rows = self.query.query([first, last])?;
        while let Some(row) = rows.next()? {
            let rowid: i64 = row.get(0)?;
            // A damaged tree can lead to the same leaf again and again.
            if next.is_none_or(|next| rowid < next) {
                let corrupt = rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_CORRUPT);
                let cause = "a table's rows are out of order".to_owned();
                return Err(rusqlite::Error::SqliteFailure(corrupt, Some(cause)).into());
            }
            let mut values = SmallVec::<[Value; 24]>::new();
            for column in 1..=self.columns.len() {
                values.push(match row.get_ref(column)? {
                    ValueRef::Null => Value::Null,
                    ValueRef::Integer(number) => Value::Int(number),
                    ValueRef::Real(number) => Value::Real(number),
                    ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Value::Bytes(bytes),
                });
            }
            each(&Record {
                rowid: Some(rowid),
                columns: &self.columns,
                values: &values,
                cut: None,
            });
            *next = rowid.checked_add(1);
            // One step more could lead into a damaged page, and fail a read that is complete.
            if rowid == last {
                break;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::Source;

    #[test]
    fn rows_that_only_the_wal_holds_are_read_and_a_missing_column_is_null() {
        let folder = tempfile::tempdir().unwrap();
        let writer = rusqlite::Connection::open(folder.path().join("db")).unwrap();
        let script =
            "PRAGMA journal_mode=WAL; CREATE TABLE t(a); INSERT INTO t VALUES ('x'), ('y')";
        writer.execute_batch(script).unwrap();
        let source = |name| Source::on_disk(folder.path().join(name)).unwrap();
        let pages = Pages::open(Some(&source("db")), Some(&source("db-wal"))).unwrap();
        let mut seen = Vec::new();
        let note = |row: &Record| seen.push((row.get("a").name().unwrap(), row.get("b").int()));
        Database::open(pages).unwrap().scan("t", &["a", "b"], ALL_ROWS, note).unwrap();
        assert_eq!(seen, [("x".into(), None), ("y".into(), None)]);
    }

    /// The rowid and the column `a` of each row of the table `t` that `script` makes.
    fn rows_after(script: &str) -> Result<Vec<String>, String> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        rusqlite::Connection::open(&path).unwrap().execute_batch(script).unwrap();
        let pages = Pages::open(Some(&Source::on_disk(path).unwrap()), None).unwrap();
        let mut rows = Vec::new();
        let note = |row: &Record| {
            rows.push(format!("{} {}", row.rowid.unwrap(), row.get("a").name().unwrap()));
        };
        let scanned = Database::open(pages).unwrap().scan("t", &["a"], ALL_ROWS, note);
        scanned.map(|()| rows).map_err(|cause| cause.to_string())
    }

    /// A script that makes two rows, then adds `columns` in a way that `ALTER TABLE` refuses.
    fn with_columns(columns: &str) -> String {
        format!(
            "CREATE TABLE t(a); INSERT INTO t VALUES ('x'), ('y');
             CREATE VIEW pragma_table_xinfo AS SELECT 1; PRAGMA writable_schema=ON;
             UPDATE sqlite_schema SET sql = 'CREATE TABLE t(a, {columns})' WHERE name = 't'"
        )
    }

    #[test]
    fn a_column_named_like_the_rowid_is_not_evaluated_and_hides_no_row() {
        for columns in ["_rowid_ AS (length(a) + 40)", "_ROWID_, RowId AS (NULL)"] {
            assert_eq!(rows_after(&with_columns(columns)).unwrap(), ["1 x", "2 y"]);
        }
    }

    #[test]
    fn a_table_that_shadows_every_name_of_the_rowid_is_an_error() {
        assert_eq!(
            rows_after(&with_columns("_rowid_, rowid, oid")).unwrap_err(),
            "columns named _rowid_, rowid and oid hide the rowids of the table t"
        );
    }

    #[test]
    fn a_view_is_not_run_although_the_schema_also_calls_it_a_table() {
        let script = "CREATE TABLE other(a); CREATE VIEW t AS SELECT 1 AS _rowid_, 'x' AS a;
            PRAGMA writable_schema=ON;
            INSERT INTO sqlite_schema VALUES ('table', 't', 't', 2, 'CREATE TABLE IF NOT EXISTS t(a)')";
        assert_eq!(rows_after(script).unwrap_or_default(), [""; 0]);
    }
}
