//! From bytes to located records. Nothing here knows the agent.

pub mod array;
pub mod document;
pub mod json;
pub mod lines;
pub mod ordered;
pub mod python;
pub mod raw;
pub mod script;
pub mod shell;
pub mod sqlite;
pub mod tree;
