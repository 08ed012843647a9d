//! The `text` format: aligned columns that fit the terminal.
//!
//! A row is first encoded as its escaped cells with tabs between them, so that it can be sorted like
//! any other. [`Grid`] then lays those lines out.

mod layout;

use std::io::{self, Write};

use super::buffer::OutputBuffer;
use super::terminal::{self, Screen};
use super::values::Value;
use crate::model::Flag;
use crate::model::human::{self, DisplayZone};
use crate::model::table::Kind;
use layout::Layout;

/// Column widths are taken from this much of the table, and the rest streams.
const SAMPLE_ROWS: usize = 2000;
const SAMPLE_BYTES: usize = 4 << 20;
/// The most of a cell that is shown where there is no width to fit.
const UNFITTED_CHARS: usize = 1 << 16;

#[derive(Clone, Debug)]
pub struct Heading {
    pub name: &'static str,
    pub label: String,
    pub kind: Kind,
    /// Its rank among the columns that a narrow terminal leaves out.
    pub spare: Option<usize>,
    /// Its values can differ in their last character alone, as the names of hosts do.
    pub is_never_cut: bool,
    /// The user named it, so it is neither abbreviated nor left out.
    pub chosen: bool,
}

/// What a column is headed with. That of a time names its zone.
pub fn label(name: &str, kind: Kind, chosen: bool, zone: &DisplayZone) -> String {
    let short = match name {
        _ if chosen => name,
        "timestamp_utc" => "time",
        "first_timestamp_utc" => "started",
        "last_timestamp_utc" => "last",
        "recovered_from" => "from",
        "total_tokens" => "tokens",
        "tool_calls" => "calls",
        _ => ["_id", "_path", "_code", "_name", "_input_tokens", "_tokens"]
            .iter()
            .find_map(|suffix| name.strip_suffix(suffix))
            .unwrap_or(name),
    };
    match kind {
        Kind::Time if !chosen || zone.0.is_some() => {
            format!("{} ({})", short.trim_end_matches("_utc").to_uppercase(), zone.name())
        }
        // Sums go by the days of UTC in any case.
        _ if name == "day" && zone.0.is_some() => "DAY (UTC)".to_owned(),
        _ => short.to_uppercase(),
    }
}

pub fn encode(
    headings: &[Heading],
    screen: Screen,
    zone: &DisplayZone,
    values: &[Value],
    buffer: &mut OutputBuffer,
) {
    // Combining marks take no room, so a line can show more characters than it has columns.
    let chars = screen.width.map_or(UNFITTED_CHARS, |width| 2 * width);
    for (index, (heading, value)) in headings.iter().zip(values).enumerate() {
        if index > 0 {
            buffer.put(b"\t");
        }
        let text = match *value {
            Value::Str(id) if !heading.chosen && heading.name.contains("session") => {
                cell_text(&Value::Str(human::short_id(id)), chars)
            }
            Value::Time(at) => zone.time(at),
            Value::Integer(value) if heading.chosen => value.to_string(),
            _ if heading.kind == Kind::Name => cell_text(value, UNFITTED_CHARS),
            _ => cell_text(value, chars),
        };
        buffer.put(text.as_bytes());
    }
    buffer.put(b"\n");
}

/// A value on one line that is safe to print, cut after `chars` characters.
pub fn cell_text(value: &Value, chars: usize) -> String {
    let line = |text: &str| match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", terminal::escape(&text[..end])),
        None => terminal::escape(text.trim_end_matches(['\n', '\r'])).into_owned(),
    };
    match *value {
        Value::Null => String::new(),
        Value::Bool(value) => if value { "yes" } else { "no" }.to_owned(),
        Value::Integer(value) => human::number(value),
        Value::Time(at) => DisplayZone::default().time(at),
        Value::Str(text) => line(text),
        Value::Text(text) => line(&text.take(chars + 1).decode()),
        Value::List(items) => line(&items.join(", ")),
        Value::Flags(flags) => flags.iter().map(Flag::as_str).collect::<Vec<_>>().join(", "),
    }
}

pub struct Grid {
    headings: Vec<Heading>,
    screen: Screen,
    sample: Vec<String>,
    sample_bytes: usize,
    layout: Option<Layout>,
}

impl Grid {
    pub fn new(headings: Vec<Heading>, screen: Screen) -> Self {
        Self { headings, screen, sample: Vec::new(), sample_bytes: 0, layout: None }
    }

    pub fn line(&mut self, line: &str, out: &mut dyn Write) -> io::Result<()> {
        if let Some(layout) = &self.layout {
            return out.write_all(layout.row(line).as_bytes());
        }
        self.sample.push(line.to_owned());
        self.sample_bytes += line.len();
        if self.sample.len() < SAMPLE_ROWS && self.sample_bytes < SAMPLE_BYTES {
            return Ok(());
        }
        self.lay_out(false, out)
    }

    pub fn finish(&mut self, out: &mut dyn Write) -> io::Result<()> {
        if self.sample.is_empty() { Ok(()) } else { self.lay_out(true, out) }
    }

    fn lay_out(&mut self, is_whole: bool, out: &mut dyn Write) -> io::Result<()> {
        let layout = Layout::new(&self.headings, &self.sample, is_whole, self.screen);
        let layout = self.layout.insert(layout);
        out.write_all(layout.header().as_bytes())?;
        self.sample.drain(..).try_for_each(|line| out.write_all(layout.row(&line).as_bytes()))
    }
}
