//! From bytes to located records. Nothing here knows the agent.

pub mod document;
pub mod json;
pub mod lines;
pub mod ordered;
pub mod sqlite;
