//! Tables built from the timeline's facts, and the filters that narrow them.

pub mod filter;
pub mod hunt;
pub mod matching;
pub mod secrets;
mod shell;
mod timeline;
mod waiting;
