//! The tables that hold evidence, and how a carved record is known to be a row of one.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{items, logs, millis, secs};
use crate::catalog::stores::SCHEMA;
use crate::model::words;
use crate::parse::rollout::is_uuid;
use crate::read::json::Tape;
use crate::read::sqlite::{Layout, Record};

const UUID_BYTES: u64 = 36;
/// How much of a log line's body always lies in its own page.
const LOG_HEAD: usize = 400;

words! {
    Table {
        Threads = "threads",
        Edges = "thread_spawn_edges",
        Enrollments = "remote_control_enrollments",
        Reviews = "guardian_review_feedback",
        Projections = "thread_history_projection_state",
        Turns = "thread_turns",
        Items = "thread_items",
        Logs = "logs",
        Goals = "thread_goals",
        Queue = "queued_items",
        Memories = "stage1_outputs",
    }
}

impl Table {
    /// The columns that are read, where a release has them.
    pub fn columns(self) -> Vec<&'static str> {
        let names = match self {
            Self::Threads => {
                "id rollout_path created_at created_at_ms updated_at source model_provider cwd \
                 title approval_mode archived git_sha git_branch git_origin_url cli_version \
                 first_user_message model name originator"
            }
            Self::Edges => "parent_thread_id child_thread_id",
            Self::Enrollments => {
                "websocket_url account_id app_server_client_name server_id environment_id \
                 server_name updated_at remote_control_enabled"
            }
            Self::Reviews => "id thread_id record",
            Self::Projections => "thread_id next_rollout_byte_offset next_rollout_ordinal",
            Self::Turns => {
                "thread_id turn_id rollout_ordinal status error_json \
                 started_at completed_at duration_ms"
            }
            Self::Items => {
                "thread_id turn_id item_id rollout_ordinal created_at_ms item_json \
                 started_at_ms completed_at_ms"
            }
            Self::Logs => "ts ts_nanos target feedback_log_body message thread_id",
            Self::Goals => "thread_id goal_id objective status created_at_ms updated_at_ms",
            Self::Queue => "id thread_id payload_json created_at_ms",
            Self::Memories => "thread_id rollout_summary generated_at",
        };
        names.split_whitespace().collect()
    }

    /// Whether a database of this name can have the table. Early releases kept all in `state`.
    pub fn belongs_in(self, file_name: &str) -> bool {
        let starts: &[&str] = match self {
            Self::Threads | Self::Edges | Self::Enrollments | Self::Reviews => &["state_"],
            Self::Projections | Self::Turns | Self::Items => &["thread_history_"],
            Self::Logs => &["logs_", "state_"],
            Self::Goals => &["goals_", "state_"],
            Self::Queue => &["queue_"],
            Self::Memories => &["memories_", "state_"],
        };
        starts.iter().any(|start| file_name.to_ascii_lowercase().starts_with(start))
    }

    /// Whether a plausible row of it is surely the agent's. Those of the other tables are a few ids
    /// and times, as any program might keep them.
    pub fn is_distinctive(self) -> bool {
        matches!(self, Self::Threads | Self::Items | Self::Logs | Self::Enrollments)
    }

    /// How to know its records among other bytes: by the file's `own` schema, else by the usual.
    pub fn layout(self, own: Option<Layout>) -> Option<Layout> {
        let layout = own.or_else(|| Layout::declared(SCHEMA, self.as_str()))?;
        match self {
            Self::Projections => None,
            Self::Enrollments => Some(layout),
            _ => Some(layout.with_first_width(UUID_BYTES)),
        }
    }

    /// The same for every copy and version of a row. `None` for a row that tells nothing, or that
    /// has lost part of its key.
    pub fn key(self, record: &Record) -> Option<u64> {
        let columns: &[&str] = match self {
            Self::Threads | Self::Queue | Self::Reviews => &["id"],
            Self::Edges => &["child_thread_id"],
            Self::Enrollments => &["websocket_url", "account_id", "app_server_client_name"],
            Self::Projections | Self::Memories => &["thread_id"],
            Self::Turns => &["thread_id", "turn_id"],
            Self::Items => &["thread_id", "turn_id", "item_id"],
            Self::Goals => &["thread_id", "goal_id"],
            Self::Logs => return log_key(record),
        };
        columns.iter().try_fold(self as u64, |key, column| {
            let value = record.get(column).bytes().unwrap_or_default();
            (!record.is_cut(column)).then(|| xxh3_64_with_seed(value, key))
        })
    }

    /// Goes up as a row is updated.
    pub fn version(self, record: &Record) -> u32 {
        let number = |column| record.get(column).int().unwrap_or(0);
        let version = match self {
            Self::Threads => {
                number("updated_at").saturating_add(record.get("name").bytes().is_some().into())
            }
            Self::Enrollments => number("updated_at"),
            Self::Turns => number("completed_at"),
            Self::Items => number("updated_at_ordinal"),
            Self::Goals | Self::Queue => number("updated_at_ms") / 1000,
            Self::Memories => number("source_updated_at"),
            Self::Edges | Self::Projections | Self::Logs | Self::Reviews => 0,
        };
        version.try_into().unwrap_or(0)
    }

    /// Whether the values at the start of a carved record are such as the agent writes.
    pub fn is_plausible(self, head: &Record) -> bool {
        let bytes = |column| head.get(column).bytes().unwrap_or_default();
        let id = |column| is_uuid(bytes(column));
        let opens_object = |column| bytes(column).starts_with(b"{\"");
        let word = |column| {
            (1..=20).contains(&bytes(column).len())
                && bytes(column).iter().all(u8::is_ascii_alphabetic)
        };
        match self {
            Self::Threads => {
                id("id")
                    && secs(head, "created_at").is_some()
                    && bytes("rollout_path").ends_with(b".jsonl")
            }
            Self::Edges => id("parent_thread_id") && id("child_thread_id") && word("status"),
            Self::Enrollments => {
                bytes("websocket_url").starts_with(b"ws") && secs(head, "updated_at").is_some()
            }
            Self::Reviews => id("id") && id("thread_id") && opens_object("record"),
            Self::Projections => false,
            Self::Turns => id("thread_id") && word("status"),
            Self::Items => id("thread_id") && opens_object("item_json"),
            Self::Logs => {
                matches!(bytes("level"), b"TRACE" | b"DEBUG" | b"INFO" | b"WARN" | b"ERROR")
                    && secs(head, "ts").is_some()
            }
            Self::Goals => id("thread_id") && id("goal_id") && !bytes("objective").is_empty(),
            Self::Queue => id("thread_id") && opens_object("payload_json"),
            Self::Memories => id("thread_id") && secs(head, "source_updated_at").is_some(),
        }
    }

    /// Whether the end of a carved record agrees with its start, as it would not if it came from
    /// another record's overflow pages.
    pub fn holds_together(self, whole: &Record) -> bool {
        let number = |column| whole.get(column).int();
        let length = |column| whole.get(column).bytes().map_or(0, |bytes| bytes.len() as i64);
        let is_json =
            |column| Tape::default().parse(&whole.get(column).str().unwrap_or_default()).is_ok();
        let in_order =
            |first, second| millis(whole, first).is_some() && number(first) <= number(second);
        match self {
            Self::Threads => number("created_at_ms")
                .zip(number("created_at"))
                .is_none_or(|(ms, s)| (ms / 1000).abs_diff(s) <= 2),
            Self::Items => {
                let updated = number("updated_at_ordinal").filter(|&ordinal| ordinal != 0);
                let started = number("started_at_ms");
                let same_moment = match started {
                    Some(_) => started == number("created_at_ms"),
                    None => updated.is_none() || updated == number("rollout_ordinal"),
                };
                same_moment && items::is_of_its_type(whole)
            }
            Self::Logs => {
                let parts =
                    ["feedback_log_body", "message", "level", "target", "module_path", "file"];
                number("estimated_bytes")
                    .is_none_or(|size| size == 0 || size == parts.map(length).iter().sum::<i64>())
            }
            Self::Goals => in_order("created_at_ms", "updated_at_ms"),
            Self::Queue => in_order("created_at_ms", "updated_at_ms") && is_json("payload_json"),
            Self::Reviews => is_json("record"),
            Self::Memories => number("source_updated_at") <= number("generated_at"),
            Self::Turns => whole.get("error_json").bytes().is_none() || is_json("error_json"),
            Self::Edges | Self::Enrollments | Self::Projections => false,
        }
    }
}

/// A freeblock takes the rowid, so a line goes by its time and, under a coarse clock, its words.
fn log_key(record: &Record) -> Option<u64> {
    let target = record.whole("target").bytes().filter(|target| logs::can_tell(target))?;
    let nanos = record.get("ts_nanos").int().unwrap_or(0);
    let moment = record.get("ts").int()?.wrapping_mul(1_000_000_000).wrapping_add(nanos);
    let key = xxh3_64_with_seed(target, moment as u64);
    if nanos % 1_000_000 != 0 {
        return Some(key);
    }
    let column = logs::body_column(record);
    let body = record.get(column).bytes().unwrap_or_default();
    // With less than its head, a copy would pass for a line of its own.
    let head = body.get(..LOG_HEAD).or((!record.is_cut(column)).then_some(body))?;
    Some(xxh3_64_with_seed(head, key))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_catalog_has_the_layout_of_every_table_that_is_carved() {
        for table in Table::ALL.iter().filter(|&&table| table != Table::Projections) {
            assert!(table.layout(None).is_some(), "{table}");
        }
    }
}
