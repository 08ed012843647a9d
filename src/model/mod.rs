//! The vocabulary that every other module speaks.

mod call;
mod damage;
mod decision;
mod edit;
mod event_id;
mod event_key;
mod fact;
mod fingerprint;
pub mod human;
mod mcp;
mod origin;
mod permissions;
mod request;
mod row;
mod setting;
mod sparing;
mod stats;
mod status;
pub mod table;
mod text;
mod time;
mod words;

pub use call::{Call, CallNumber, Escalation, Execution, Shell};
pub use damage::{Damage, DamageLimit, MAX_DAMAGE_ROWS};
pub use decision::*;
pub use edit::{EditKind, FileEdit, Occurrence};
pub use event_id::{EventId, IdSeeds};
pub use event_key::EventKey;
pub use fact::{
    Fact, Launch, NewPart, Observation, Part, Session, Sink, Tokens, Transcript, Usage,
};
pub use fingerprint::{Digest, Fingerprint, Forms};
pub use mcp::{McpTool, mcp_name};
pub use origin::{InStore, Origin, Span};
pub use permissions::{Asking, Permissions, Sandbox};
pub use request::{MachineMessage, Requester};
pub use row::{
    Agent, Boundary, Context, Detail, Event, Flag, Flags, Recovery, Row, Scope, SourceFile,
    TurnType,
};
pub use setting::*;
pub use sparing::PushSparing;
pub use stats::{Disposition, NotRead, Records, Stats};
pub use status::{InnerRefusal, Outcome, Process, ProcessKind, Started, Status};
pub use text::{Phrase, Prefilter, Quoting, ScannedString, Text, TextBuilder, TextSlice};
pub use time::{DAY_MILLIS, LocalTime, Time, TimeSource, Timestamp, Zone};
pub(crate) use words::words;

/// A short string that many rows share: an id, a path, a model.
pub type Name = std::sync::Arc<str>;
