//! The agent's SQLite databases.

use std::path::{Path, PathBuf};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, Params, params};

use super::clock::Millis;
use super::thread::{COMMIT, Thread};

/// What a thread has yet to write outside its rollout.
#[derive(Default)]
pub(super) struct Rows {
    pub items: Vec<Item>,
    pub turns: Vec<Turn>,
    pub logs: Vec<Log>,
    pub history: String,
}

pub(super) struct Item {
    pub turn: String,
    pub id: String,
    pub ordinal: u64,
    pub time: Millis,
    pub json: String,
}

#[derive(Clone, Default)]
pub(super) struct Turn {
    pub id: String,
    pub started: Millis,
    pub completed: Millis,
    /// An ordinal and a byte offset in the rollout.
    pub start: (u64, u64),
    pub end: (u64, u64),
}

pub struct Log {
    pub time: Millis,
    pub level: &'static str,
    pub target: &'static str,
    pub body: String,
    pub thread: Option<String>,
}

#[derive(Clone, Copy)]
pub enum Close {
    /// Each `-wal` is folded into its database and removed.
    Cleanly,
    /// Each `-wal` stays as it is.
    Killed,
}

pub struct Stores {
    state: Store,
    history: Store,
    logs: Store,
}

impl Stores {
    pub(super) fn new(folder: &Path) -> Self {
        let store = |name, schema| Store { path: folder.join(name), schema, connection: None };
        Self {
            state: store("state_5.sqlite", include_str!("schema/state.sql")),
            history: store("thread_history_1.sqlite", include_str!("schema/thread_history.sql")),
            logs: store("logs_2.sqlite", include_str!("schema/logs.sql")),
        }
    }

    pub(super) fn save(&mut self, thread: &Thread, rollout_path: &str, rows: &Rows) {
        self.index(thread, rollout_path);
        if thread.setup.paginated() {
            self.project(thread, rows);
        }
        self.log(&rows.logs);
    }

    fn index(&mut self, thread: &Thread, rollout_path: &str) {
        let setup = &thread.setup;
        let own_prompt = thread.prompts.first().filter(|_| thread.parent.is_none());
        self.state.run(
            "INSERT INTO threads (id, rollout_path, created_at, updated_at, source, model_provider,
                 cwd, title, sandbox_policy, approval_mode, tokens_used, git_sha, git_branch,
                 git_origin_url, cli_version, first_user_message, model, created_at_ms,
                 updated_at_ms, preview, history_mode)
             VALUES (?1, ?2, ?3 / 1000, ?4 / 1000, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15,
                 ?8, ?16, ?3, ?4, ?8, ?17)
             ON CONFLICT DO UPDATE SET rollout_path = ?2, updated_at = ?4 / 1000,
                 updated_at_ms = ?4, tokens_used = ?11",
            params![
                thread.id,
                rollout_path,
                thread.started as i64,
                thread.now as i64,
                thread.source.0.trim_matches('"'),
                setup.provider,
                setup.cwd,
                own_prompt.map_or("", |prompt| prompt.text.trim()),
                setup.permission_profile().0,
                setup.approval_policy(),
                thread.tokens.total.iter().sum::<u64>() as i64,
                COMMIT,
                setup.branch,
                setup.remote(),
                setup.version,
                setup.model,
                setup.history_mode(),
            ],
        );
        if let Some(parent) = &thread.parent {
            let edge = "INSERT OR IGNORE INTO thread_spawn_edges VALUES (?1, ?2, 'open')";
            self.state.run(edge, [parent, &thread.id]);
        }
    }

    fn project(&mut self, thread: &Thread, rows: &Rows) {
        let (id, store) = (&thread.rollout_id, &mut self.history);
        store.run("BEGIN", []);
        store.run_for_each(
            "INSERT INTO thread_items VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?4)",
            rows.items.iter().map(|Item { turn, id: item, ordinal, time, json }| {
                (id, turn, item, *ordinal as i64, *time as i64, json, json.split('"').nth(3))
            }),
        );
        for Turn { id: turn, started, completed, start, end } in &rows.turns {
            let [started, completed, first, from, last, to] =
                [*started, *completed, start.0, start.1, end.0, end.1].map(|number| number as i64);
            store.run(
                "INSERT INTO thread_turns VALUES (?1, ?2, ?3, 'completed', NULL, ?4 / 1000,
                     ?5 / 1000, ?5 - ?4, NULL, NULL, ?6, ?7, ?8)",
                params![id, turn, first, started, completed, from, last, to],
            );
        }
        store.run(
            "INSERT OR REPLACE INTO thread_history_projection_state VALUES (?1, ?2, ?3)",
            params![id, thread.bytes() as i64, thread.ordinal as i64],
        );
        store.run("COMMIT", []);
    }

    pub fn log(&mut self, rows: &[Log]) {
        if rows.is_empty() {
            return;
        }
        self.logs.run("BEGIN", []);
        self.logs.run_for_each(
            "INSERT INTO logs VALUES (NULL, ?1 / 1000, ?1 % 1000 * 1000000, ?2, ?3, ?4, ?3, NULL,
                 NULL, ?5, 'pid:4312:0b6f3c1e-52aa-4d07-9c41-7e2d8a90f3b5', length(?4))",
            rows.iter().map(|row| (row.time as i64, row.level, row.target, &row.body, &row.thread)),
        );
        self.logs.run("COMMIT", []);
    }

    pub(super) fn rename(&mut self, thread: &str, name: &str) {
        self.state.run("UPDATE threads SET title = ?2 WHERE id = ?1", [thread, name]);
    }

    /// Deletes the rows of `thread`, wiping nothing.
    pub fn delete(&mut self, thread: &str) {
        self.state.run("DELETE FROM threads WHERE id = ?1", [thread]);
        self.logs.run("DELETE FROM logs WHERE thread_id = ?1", [thread]);
        for table in ["thread_items", "thread_turns", "thread_history_projection_state"] {
            self.history.run(&format!("DELETE FROM {table} WHERE thread_id = ?1"), [thread]);
        }
    }

    /// Folds each `-wal` into its database one last time. From here on only the `-wal` grows.
    pub fn hold_checkpoints(&mut self) {
        let hold = "PRAGMA wal_checkpoint(TRUNCATE); PRAGMA wal_autocheckpoint = 0";
        for store in [&mut self.state, &mut self.history, &mut self.logs] {
            store.open().execute_batch(hold).unwrap();
        }
    }

    pub(super) fn close(self, how: Close) {
        for store in [self.state, self.history, self.logs] {
            if let (Some(connection), Close::Killed) = (store.connection, how) {
                connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
                drop(connection);
                // Only an index of the `-wal`, which SQLite rebuilds.
                std::fs::remove_file(store.path.with_extension("sqlite-shm")).unwrap();
            }
        }
    }
}

/// A database, made when it gets its first row.
struct Store {
    path: PathBuf,
    schema: &'static str,
    connection: Option<Connection>,
}

impl Store {
    fn open(&mut self) -> &Connection {
        self.connection.get_or_insert_with(|| {
            let connection = Connection::open(&self.path).unwrap();
            let settings = "PRAGMA synchronous = OFF; PRAGMA auto_vacuum = INCREMENTAL;
                            PRAGMA journal_mode = WAL; PRAGMA secure_delete = OFF;";
            connection
                .execute_batch(&format!("{settings} BEGIN; {} COMMIT;", self.schema))
                .unwrap();
            connection
        })
    }

    fn run(&mut self, statement: &str, values: impl Params) {
        self.run_for_each(statement, [values]);
    }

    fn run_for_each(&mut self, statement: &str, rows: impl IntoIterator<Item = impl Params>) {
        let mut statement = self.open().prepare(statement).unwrap();
        for values in rows {
            statement.execute(values).unwrap();
        }
    }
}
