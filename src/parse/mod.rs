//! From records to facts. Parsers see sources, never the filesystem, and never print.

pub mod files;
pub mod legacy;
pub mod rollout;
pub mod stores;
