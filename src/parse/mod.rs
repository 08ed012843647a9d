//! From records to facts. Parsers see sources, never the filesystem, and never print.

pub mod content;
pub mod cut;
pub mod desktop;
pub mod draft;
pub mod files;
pub mod item;
pub mod legacy;
pub mod message;
pub mod review;
pub mod rollout;
pub mod saved_output;
pub mod stores;
pub mod tool;
