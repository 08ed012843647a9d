//! Finds, collects and parses what Open Interpreter did on a machine.
//!
//! The interface is the command line; [`run`] is all that the library exports.

// Data flows down this list: a module uses only those above it.
mod model;

mod catalog;

mod source;

mod read;

mod parse;

mod discover;

mod timeline;

mod analyze;

mod collect;

mod output;

mod cli;

// Also built with the unit tests, so that the fuzz targets cannot go stale.
#[cfg(any(test, fuzzing))]
#[path = "../tests/fuzz/drivers.rs"]
pub mod fuzzing;

pub use cli::run;
