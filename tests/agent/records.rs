//! How a thread writes its lines, and the rows that wait for the stores.

use std::fmt::Write;

use super::clock::{self, Millis, stamp};
use super::json::Json;
use super::setup::Client;
use super::stores::{Item, Log};
use super::thread::Thread;

impl Thread {
    /// Writes a line, given all that follows its time and ordinal.
    pub(super) fn write(&mut self, rest: &[&str]) -> &mut Self {
        let start = self.bytes();
        self.text.extend(["{\"timestamp\":\"", &stamp(self.now), "\""]);
        if self.setup.paginated() {
            write!(self.text, ",\"ordinal\":{}", self.ordinal).unwrap();
        }
        self.text.extend(rest.iter().copied());
        self.text.push('\n');
        self.longest_line = self.longest_line.max(self.bytes() - start);
        self.lines += 1;
        self.ordinal += 1;
        self
    }

    pub(super) fn line(&mut self, kind: &str, payload: Json) -> &mut Self {
        self.write(&[",\"type\":\"", kind, "\",\"payload\":", &payload.0, "}"]).wait(2)
    }

    pub(super) fn response(&mut self, item: Json) -> &mut Self {
        self.line("response_item", item)
    }

    pub(super) fn event(&mut self, event: Json) -> &mut Self {
        self.line("event_msg", event)
    }

    /// A paginated twin, in its two spellings: the rollout's and the database's.
    pub(super) fn completed(&mut self, id: &str, twin: Json, stored: Json) -> &mut Self {
        let (turn, ordinal, time) = (self.turn.id.clone(), self.ordinal, self.now);
        self.rows.items.push(Item { turn, id: id.to_owned(), ordinal, time, json: stored.0 });
        self.event(object! {
            "type": "item_completed", "thread_id": self.id, "turn_id": self.turn.id, "item": twin,
            "started_at_ms": time, "completed_at_ms": time,
        })
    }

    pub(super) fn typed(&mut self, text: &str) -> &mut Self {
        if self.setup.client == Client::Terminal && self.parent.is_none() {
            let line = object! {"session_id": self.id, "ts": self.now / 1000, "text": text};
            self.rows.history.extend([&line.0, "\n"]);
        }
        self
    }

    pub(super) fn submit(&mut self, operation: &str) -> &mut Self {
        let id = self.uuid();
        let body =
            format!(" Submission sub=Submission {{ id: {id:?}, op: {operation}, trace: None }}");
        self.log("DEBUG", "codex_core::session::handlers", &body)
    }

    /// `text` is any further spans, then a space and the message.
    pub(super) fn log(
        &mut self,
        level: &'static str,
        target: &'static str,
        text: &str,
    ) -> &mut Self {
        if self.setup.client == Client::Terminal {
            let body = format!("session_loop{{thread_id={}}}:{text}", self.id);
            let thread = Some(self.id.clone());
            self.rows.logs.push(Log { time: self.now, level, target, body, thread });
        }
        self
    }

    pub(super) fn forget(&mut self) {
        (self.forgotten, self.text, self.saved) = (self.bytes(), String::new(), 0);
    }

    pub(super) fn happened(&mut self, events: u64) -> &mut Self {
        self.events += events;
        self
    }

    /// Lets some time in `span` pass, and returns it.
    pub(super) fn work(&mut self, span: std::ops::Range<Millis>) -> Millis {
        let taken = self.rng.u64(span);
        self.now += taken;
        taken
    }

    pub(super) fn uuid(&mut self) -> String {
        clock::uuid(self.now, &mut self.rng)
    }

    /// An id such as a provider gives.
    pub(super) fn name(&mut self, prefix: &str) -> String {
        format!("{prefix}_{:016x}", self.rng.u64(..))
    }
}
