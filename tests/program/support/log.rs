//! Writes a `logs` database by hand, for lines that the stand-in agent does not write.

use super::rollout::EPOCH_SECS;
use super::{HOME, Image};

pub struct LogLine {
    pub session: String,
    /// Past the epoch of the tests.
    pub secs: u64,
    pub target: &'static str,
    pub body: String,
}

impl LogLine {
    /// The line for an operation that the client submitted.
    pub fn submission(session: &str, secs: u64, op: &str) -> Self {
        let body = format!("Submission sub=Submission {{ id: \"s\", op: {op}, trace: None }}");
        Self { session: session.into(), secs, target: "codex_core::session::handlers", body }
    }

    pub fn approval(session: &str, secs: u64, call: &str, decision: &str) -> Self {
        let op = format!("ExecApproval {{ id: \"{call}\", turn_id: None, decision: {decision} }}");
        Self::submission(session, secs, &op)
    }
}

impl Image {
    pub fn log(self, lines: impl IntoIterator<Item = LogLine>) -> Self {
        let log = rusqlite::Connection::open(self.path(&format!("{HOME}/logs_2.sqlite"))).unwrap();
        let table =
            "CREATE TABLE logs (id INTEGER PRIMARY KEY, ts INTEGER, ts_nanos INTEGER, level TEXT,
            target TEXT, feedback_log_body TEXT, thread_id TEXT)";
        log.execute_batch(table).unwrap();
        for LogLine { session, secs, target, body } in lines {
            let insert = "INSERT INTO logs VALUES (NULL, ?1, 0, 'DEBUG', ?2, ?3, ?4)";
            log.execute(insert, ((EPOCH_SECS + secs) as i64, target, body, session)).unwrap();
        }
        self
    }
}
