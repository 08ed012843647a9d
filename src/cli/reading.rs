//! The flags that say what to read and how to run.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use super::values::{self, one_of};
use crate::discover::{AgentChoice, Request};
use crate::model::{Name, Zone};

#[derive(clap::Args)]
pub struct Reading {
    /// A file, an archive or any folder: a home, a mounted image, a set of collections [default:
    /// this machine]
    #[arg(value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,

    /// Read each INPUT as plain bytes: a disk image, a device, unallocated space, swap, or - for a
    /// pipe
    #[arg(long, requires = "inputs", help_heading = "Evidence")]
    raw: bool,

    /// Also read FILE as plain bytes, for what the files of the same machine no longer hold
    #[arg(long, value_name = "FILE", help_heading = "Evidence")]
    raw_input: Vec<PathBuf>,

    /// Whose homes to read
    #[arg(long, default_value = "open-interpreter", help_heading = "Evidence")]
    #[arg(value_parser = one_of(AgentChoice::WORDS, AgentChoice::ALL))]
    agent: AgentChoice,

    /// Read every account on this machine
    #[arg(long, help_heading = "Evidence")]
    all_users: bool,

    /// What to call the evidence's host
    #[arg(long, value_name = "NAME", help_heading = "Evidence")]
    host_label: Option<String>,

    /// The evidence's time zone, such as Europe/Berlin or +02:00, for times recorded without one
    #[arg(long, value_name = "ZONE", value_parser = values::zone, help_heading = "Evidence")]
    #[arg(allow_hyphen_values = true)]
    timezone: Option<Zone>,

    /// Do not search the databases' free space and old WAL frames for deleted records
    #[arg(long, help_heading = "Evidence")]
    pub no_carve: bool,

    /// Exit 1 if no evidence is found
    #[arg(long, help_heading = "Evidence")]
    pub require_evidence: bool,

    /// Write the run's accounting to FILE as JSON, or with - to stdout
    #[arg(long, value_name = "FILE", help_heading = "Running")]
    summary: Option<PathBuf>,

    #[command(flatten)]
    pub running: Running,

    /// Where scratch files go
    #[arg(long, value_name = "DIR", help_heading = "Running")]
    pub temp_dir: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Running {
    /// No progress bar and no closing summary
    #[arg(short, long, help_heading = "Running")]
    pub quiet: bool,

    /// Threads [default: one per core]
    #[arg(short, long, value_name = "N", help_heading = "Running")]
    jobs: Option<NonZeroUsize>,
}

impl Reading {
    pub fn scratch_folder(&self) -> PathBuf {
        self.temp_dir.clone().unwrap_or_else(std::env::temp_dir)
    }

    pub fn has_raw_inputs(&self) -> bool {
        self.raw || !self.raw_input.is_empty()
    }

    pub fn all_inputs(&self) -> Vec<PathBuf> {
        [&self.inputs[..], &self.raw_input].concat()
    }

    pub fn summary_file(&self) -> Option<&Path> {
        self.summary.as_deref().filter(|_| !self.prints_summary())
    }

    /// Whether `--summary` goes to stdout.
    pub fn prints_summary(&self) -> bool {
        self.summary.as_deref().is_some_and(|path| path.as_os_str() == "-")
    }

    /// Naming a user implies looking beyond one's own account.
    pub fn request(&self, names_users: bool) -> Request {
        let (inputs, raw) = self.inputs.split_at(if self.raw { 0 } else { self.inputs.len() });
        // A disk has every user's and both agents' sessions, and none may pass for wiped only
        // because its files were not looked at.
        let reads_all = !self.raw_input.is_empty();
        Request {
            inputs: inputs.to_vec(),
            reads_files: !self.raw,
            raw_inputs: [raw, &self.raw_input].concat(),
            agent: if reads_all { AgentChoice::All } else { self.agent },
            all_users: self.all_users || names_users || reads_all,
            host_label: self.host_label.as_deref().map(Name::from),
            zone: self.timezone.clone(),
            temp_dir: self.temp_dir.clone(),
        }
    }
}

impl Running {
    pub fn threads(&self) -> usize {
        self.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from)
    }
}
