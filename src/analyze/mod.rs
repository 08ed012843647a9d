//! Tables built from the timeline's facts, and the filters that narrow them.

pub mod hunt;
pub mod secrets;
