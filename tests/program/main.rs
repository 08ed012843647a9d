//! Drives the real program on homes that each test builds.

#[path = "../agent/mod.rs"]
pub mod agent;
mod support;

mod changes;
mod collect;
mod command_line;
mod discovery;
mod faults;
mod files;
mod fleet;
mod hunt;
#[cfg(unix)]
mod manual;
mod raw;
mod report;
mod rollouts;
mod stores;
mod tables;
mod workstation;
