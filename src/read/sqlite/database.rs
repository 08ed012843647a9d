//! The live rows of a database, as SQLite reads them.

use std::ops::RangeInclusive;
use std::sync::Arc;

use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use smallvec::SmallVec;

use super::vfs::Mount;
use super::{Error, Pages, Record, Value};

pub const ALL_ROWS: RangeInclusive<i64> = i64::MIN..=i64::MAX;

pub struct Database {
    pages: Arc<Pages>,
    mount: Mount,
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

    /// None if there is no such table. Views, virtual tables and generated columns would run the
    /// evidence's own SQL, and count as missing.
    pub fn columns(&self, table: &str) -> Result<Vec<String>, Error> {
        let mut query = self.mount.connection().prepare(
            "SELECT c.name FROM sqlite_schema t, pragma_table_info(t.name) c
             WHERE t.name = ?1 AND t.type = 'table' AND t.sql LIKE 'CREATE TABLE%'",
        )?;
        Ok(query.query_map([table], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// Gives `each` the `rows` of `table` in rowid order, with those of `columns` that it has.
    ///
    /// If a writer resets the WAL meanwhile, the scan goes on once in the database's new state.
    pub fn scan(
        &mut self,
        table: &str,
        columns: &[&str],
        rows: RangeInclusive<i64>,
        mut each: impl FnMut(&Record),
    ) -> Result<(), Error> {
        let (mut next, last) = (Some(*rows.start()), *rows.end());
        let first_try = self.scan_from(table, columns, &mut next, last, &mut each);
        if !self.pages.was_reset() {
            return first_try;
        }
        *self = Self::open(self.pages.reopen()?)?;
        let second_try = self.scan_from(table, columns, &mut next, last, &mut each);
        second_try.map_err(|cause| if self.pages.was_reset() { Error::Reset } else { cause })
    }

    fn scan_from(
        &self,
        table: &str,
        wanted: &[&str],
        next: &mut Option<i64>,
        last: i64,
        each: &mut impl FnMut(&Record),
    ) -> Result<(), Error> {
        let mut columns = self.columns(table)?;
        let Some(first) = next.filter(|_| !columns.is_empty()) else {
            return Ok(());
        };
        columns.retain(|column| wanted.contains(&column.as_str()));
        let list: String = columns.iter().map(|column| format!(", \"{column}\"")).collect();
        let mut query = self.mount.connection().prepare(&format!(
            "SELECT _rowid_{list} FROM \"{table}\" NOT INDEXED WHERE _rowid_ BETWEEN ?1 AND ?2"
        ))?;
        let mut rows = query.query([first, last])?;
        while let Some(row) = rows.next()? {
            let rowid: i64 = row.get(0)?;
            // A damaged tree can lead to the same leaf again and again.
            if next.is_none_or(|next| rowid < next) {
                let corrupt = rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_CORRUPT);
                let cause = format!("the rows of {table} are out of order");
                return Err(rusqlite::Error::SqliteFailure(corrupt, Some(cause)).into());
            }
            let mut values = SmallVec::<[Value; 24]>::new();
            for column in 1..=columns.len() {
                values.push(match row.get_ref(column)? {
                    ValueRef::Null => Value::Null,
                    ValueRef::Integer(number) => Value::Int(number),
                    ValueRef::Real(number) => Value::Real(number),
                    ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Value::Bytes(bytes),
                });
            }
            each(&Record { rowid: Some(rowid), columns: &columns, values: &values });
            *next = rowid.checked_add(1);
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
}
