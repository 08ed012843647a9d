//! The flags that say where a table goes and in what form.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::bail;

use super::values::{self, one_of};
use super::{console, output_file};
use crate::model::Zone;
use crate::model::human::DisplayZone;
use crate::model::table::Table;
use crate::output::terminal::{Screen, YELLOW};
use crate::output::{Encoding, Format, Settings, Writer};

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Writing {
    /// The form of the rows [default: by -o's extension, else text at a terminal and jsonl in a
    /// pipe]
    #[arg(short, long, value_parser = one_of(Format::WORDS, Format::ALL))]
    pub format: Option<Format>,

    /// Write to FILE, which only you can read; - is stdout
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// Replace an existing FILE
    #[arg(long)]
    pub force: bool,

    /// Only these columns, in this order
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    #[arg(value_parser = |field: &str| Ok::<_, String>(field.trim().to_ascii_lowercase()))]
    pub fields: Vec<String>,

    /// Clip each text to N characters
    #[arg(long, value_name = "N")]
    pub max_text: Option<usize>,

    /// Mask secrets
    #[arg(long)]
    pub redact: bool,

    /// One chronological order over everything, undated rows last
    #[arg(long, value_name = "BY", value_parser = ["time"])]
    pub sort: Option<String>,

    /// CSV for Excel and Timeline Explorer: a BOM, their date format, one-line cells
    #[arg(long)]
    pub excel: bool,

    #[command(flatten)]
    pub display: Display,
}

#[derive(Clone, Default, clap::Args)]
pub struct Display {
    /// Show times in this zone, such as Europe/Berlin or UTC+2. JSONL and CSV stay in UTC
    #[arg(long, value_name = "ZONE", value_parser = values::zone, help_heading = "Output")]
    #[arg(allow_hyphen_values = true)]
    display_zone: Option<Zone>,
}

impl Display {
    pub fn zone(&self) -> DisplayZone {
        DisplayZone(self.display_zone.clone())
    }
}

impl Writing {
    /// The writer of a command that reads no evidence; the others have `Job::table`.
    pub fn table<T: Table>(&self) -> anyhow::Result<Writer<T>> {
        let mut writer = Writer::new(&self.settings(None)?, || self.open())?;
        if self.redact {
            writer.encoder.mask_with(&Arc::default());
        }
        Ok(writer)
    }

    pub fn open(&self) -> anyhow::Result<Box<dyn Write>> {
        let Some(path) = self.file() else { return Ok(console::stdout()) };
        let file = output_file::create(path, self.force)?;
        if matches!(self.extension().as_deref(), Some("xlsx" | "xls" | "ods" | "tsv")) {
            let hint = "For a spreadsheet, use --excel and a name that ends in .csv";
            let name = path.display();
            console::styled(YELLOW, &format!("{name} will not be what its name says. {hint}"));
        }
        Ok(Box::new(file))
    }

    pub fn file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|path| path.as_os_str() != "-")
    }

    pub fn screen(&self) -> Screen {
        if self.file().is_some() { Screen::default() } else { console::screen() }
    }

    /// The format that the flags ask for, by name or through the file's extension.
    pub fn asked_format(&self) -> Option<Format> {
        self.format.or(self.excel.then_some(Format::Csv)).or_else(|| self.format_of_file())
    }

    pub fn settings(&self, temp_dir: Option<&Path>) -> anyhow::Result<Settings> {
        let screen = self.screen();
        let usual = if screen.is_terminal { Format::Text } else { Format::Jsonl };
        let encoding = match self.asked_format().unwrap_or(usual) {
            Format::Csv if self.excel => Encoding::Excel,
            format if self.excel => bail!("--excel writes CSV, not {format}"),
            Format::Jsonl => Encoding::Jsonl,
            Format::Csv => Encoding::Csv,
            Format::Text => Encoding::Text,
            Format::Timesketch if self.format_of_file() == Some(Format::Csv) => {
                Encoding::TimesketchCsv
            }
            Format::Timesketch => Encoding::TimesketchJsonl,
        };
        Ok(Settings {
            encoding,
            fields: self.fields.clone(),
            max_text: self.max_text,
            sort: self.sort.is_some(),
            temp_dir: temp_dir.map_or_else(std::env::temp_dir, Path::to_owned),
            screen,
            zone: self.display.zone(),
            has_several_hosts: false,
        })
    }

    fn extension(&self) -> Option<String> {
        Some(self.file()?.extension()?.to_str()?.to_ascii_lowercase())
    }

    fn format_of_file(&self) -> Option<Format> {
        match self.extension()?.as_str() {
            "jsonl" | "ndjson" | "json" => Some(Format::Jsonl),
            "csv" => Some(Format::Csv),
            "txt" | "text" => Some(Format::Text),
            _ => None,
        }
    }
}
