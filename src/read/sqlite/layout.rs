//! The columns of a table, by which its records are known when nothing points to them.

use std::sync::Arc;

use rusqlite::Connection;

use crate::model::InStore;

/// SQLite's names for the rowid. A column of the same name, in any letter case, takes precedence.
const ROWID_NAMES: [&str; 3] = ["_rowid_", "rowid", "oid"];

#[derive(Clone, Debug)]
pub struct Layout {
    pub(super) names: Vec<String>,
    columns: Vec<Column>,
    /// A record that is older than an `ADD COLUMN` ends early, but has at least this many values.
    pub(super) required: usize,
    /// The serial type of the first value, where it is always the same.
    pub(super) first_type: Option<u64>,
    /// A name that selects the rowid. `None` if the table's own columns have taken all three.
    pub(super) rowid: Option<&'static str>,
}

#[derive(Clone, Copy, Debug)]
struct Column {
    holds: Holds,
    nullable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Holds {
    /// An `INTEGER PRIMARY KEY`, for which the record has a null.
    Rowid,
    Integer,
    Text,
    Anything,
}

impl Layout {
    /// What the origins of its live rows share. `table` is its name.
    pub fn in_store(&self, table: &'static str) -> Option<Arc<InStore>> {
        Some(InStore::Row { table, rowid: self.rowid? }.into())
    }

    /// The layout that the statements of `schema` give `table`.
    pub fn declared(schema: &str, table: &str) -> Option<Self> {
        let connection = Connection::open_in_memory().ok()?;
        connection.execute_batch(schema).ok()?;
        Self::read(&connection, table).ok()?
    }

    /// Views, virtual tables and generated columns would run the evidence's own SQL, and count as
    /// missing.
    pub(super) fn read(connection: &Connection, table: &str) -> rusqlite::Result<Option<Self>> {
        // A forged schema can define a name twice, so every definition must be a plain table.
        let is_plain_table: Option<bool> = connection.query_row(
            "SELECT min(ifnull(CAST(sql AS TEXT), '') LIKE 'CREATE TABLE%') FROM sqlite_schema
             WHERE lower(name) = lower(?1) AND lower(type) IN ('table', 'view')",
            [table],
            |row| row.get(0),
        )?;
        if is_plain_table != Some(true) {
            return Ok(None);
        }
        let mut declared: Vec<(String, String, bool, bool, bool)> = Vec::new();
        let mut rowid_names = ROWID_NAMES.to_vec();
        // The evidence could shadow the function `pragma_table_xinfo`, but not the statement.
        connection.pragma(None, "table_xinfo", table, |column| {
            let text = |field| {
                let bytes = column.get_ref(field)?.as_bytes_or_null()?;
                Ok::<_, rusqlite::Error>(bytes.map(String::from_utf8_lossy))
            };
            let name = text("name")?.unwrap_or_default().into_owned();
            rowid_names.retain(|free| !free.eq_ignore_ascii_case(&name));
            let is_generated: bool = column.get("hidden")?;
            if !is_generated {
                let kind = text("type")?.unwrap_or_default().to_ascii_uppercase();
                let has_default = text("dflt_value")?.is_some();
                declared.push((name, kind, column.get("notnull")?, has_default, column.get("pk")?));
            }
            Ok(())
        })?;
        let rowid = rowid_names.first().copied();
        let keys = declared.iter().filter(|(.., is_key)| *is_key).count();
        let (names, columns) = Default::default();
        let mut layout = Self { names, columns, required: 1, first_type: None, rowid };
        for (name, kind, not_null, has_default, is_key) in declared {
            let holds = match kind.as_str() {
                "INTEGER" if is_key && keys == 1 => Holds::Rowid,
                "INTEGER" => Holds::Integer,
                "TEXT" => Holds::Text,
                _ => Holds::Anything,
            };
            layout.names.push(name);
            layout.columns.push(Column { holds, nullable: !not_null && !is_key });
            if not_null && !has_default {
                layout.required = layout.columns.len();
            }
        }
        let Some(first) = layout.columns.first() else {
            return Ok(None);
        };
        layout.first_type = (first.holds == Holds::Rowid).then_some(0);
        Ok(Some(layout))
    }

    /// Says that a first column of text always has this many bytes, so that a short record can be
    /// read although a freeblock's header has overwritten that length.
    pub fn with_first_width(mut self, bytes: u64) -> Self {
        self.first_type = self.first_type.or(Some(13 + 2 * bytes));
        self
    }

    /// Whether a value of `serial_type` can stand in `column`. A later release may have added any.
    pub(super) fn admits(&self, column: usize, serial_type: u64) -> bool {
        let unknown = Column { holds: Holds::Anything, nullable: true };
        let Column { holds, nullable } = self.columns.get(column).copied().unwrap_or(unknown);
        match (serial_type, holds) {
            (10 | 11, _) => false,
            (0, _) => nullable || holds == Holds::Rowid,
            (_, Holds::Rowid) => false,
            (_, Holds::Integer) => serial_type < 10,
            (_, Holds::Text) => serial_type >= 13 && serial_type % 2 == 1,
            (_, Holds::Anything) => true,
        }
    }
}
