//! Encoders. Every table leaves through [`Writer`]: redact, clip, encode, sort.

mod buffer;
mod csv;
mod destination;
mod encoder;
pub mod fields;
mod grid;
pub mod incidents;
mod jsonl;
mod page;
mod part;
pub mod report;
pub mod schema;
mod sort;
pub mod terminal;
mod timesketch;
pub mod transcript;
mod values;
mod writer;

use std::path::PathBuf;

use crate::model::human::DisplayZone;
use crate::model::words;
pub use part::{EncodedRows, SpareBlocks};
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
    pub sort: bool,
    /// Where rows go that are being sorted and do not fit in memory.
    pub temp_dir: PathBuf,
    pub screen: terminal::Screen,
    /// For text.
    pub zone: DisplayZone,
    /// Text then always has a column for the host.
    pub has_several_hosts: bool,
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
