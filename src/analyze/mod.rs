//! Tables built from the timeline's facts, and the filters that narrow them.

pub mod actions;
pub mod baseline;
mod batches;
pub mod changes;
pub mod cite;
pub mod filter;
mod hidden;
pub mod hosts;
pub mod hunt;
pub mod incidents;
pub mod inventory;
pub mod knowledge;
pub mod lists;
pub mod matching;
pub mod network;
mod prose;
mod scratch;
pub mod secrets;
pub mod sessions;
pub mod shell;
mod spread;
mod timeline;
mod tokens;
mod waiting;
