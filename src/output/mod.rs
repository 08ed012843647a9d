//! Encoders. Every table leaves through [`Writer`]: redact, clip, encode, sort.

mod csv;
mod destination;
mod grid;
pub mod human;
mod jsonl;
mod pen;
pub mod report;
pub mod schema;
mod sort;
pub mod terminal;
mod timesketch;
mod values;
mod writer;

use std::path::PathBuf;

use crate::model::words;
pub use writer::{Writer, Written};

words! {
    Format {
        Jsonl = "jsonl",
        Csv = "csv",
        Text = "text",
        Timesketch = "timesketch",
    }
}

/// How a table is to be written.
#[derive(Clone, Debug)]
pub struct Settings {
    pub encoding: Encoding,
    /// None means every column, or for text the brief ones.
    pub fields: Vec<String>,
    pub max_text: Option<usize>,
    pub redact: bool,
    /// Sort by time, with this folder for what does not fit in memory.
    pub sort_in: Option<PathBuf>,
    pub screen: terminal::Screen,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Jsonl,
    Csv,
    Excel,
    Text,
    TimesketchJsonl,
    TimesketchCsv,
}
