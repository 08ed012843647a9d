//! What raw inputs hold of the agent's files, less what the files of the evidence still hold.
//!
//! The inputs are scanned once, however often the timeline is read afterwards.

mod join;
mod owners;
mod repeats;
mod root;
mod run;
mod scan;
mod starts;
mod stretch;

use std::fmt;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::ensure;
use foldhash::HashMap;
pub use owners::unique_turn;
pub use stretch::{Line, Medium, Standing, Stretch};

use super::{Account, Evidence, Request};
use crate::catalog::locations::Parser;
use crate::model::{Agent, Name, SourceFile};
use crate::parse::rollout::Header;
use crate::read::sqlite::scattered::Scattered;
use crate::source::{ReadAt, Spool};
use owners::Owners;
use repeats::Repeats;
use starts::Starts;

/// The files whose records the scan finds as lines. In any other, such a line is a quote.
const LINE_FILES: [Parser; 4] =
    [Parser::Rollout, Parser::History, Parser::SessionIndex, Parser::LegacyConversation];

pub struct Raw {
    /// As the command line has them.
    pub named: Vec<String>,
    /// Those that hold something or have a fault.
    pub inputs: Vec<Input>,
    /// In the order of the inputs.
    pub stretches: Vec<Stretch>,
    pub headers: HashMap<Name, Header>,
    /// How many lines were dropped as byte-for-byte repeats.
    pub repeats: u64,
    pub scanned_bytes: u64,
    /// Files of the same machine were searched too, so a session that they lack is missing.
    pub is_beside_files: bool,
    /// Has no user and no home, and takes what no other account knows.
    pub account: Account,
}

pub struct Input {
    pub file: Arc<SourceFile>,
    /// `None` for a pipe.
    pub path: Option<PathBuf>,
    pub bytes: Option<Arc<dyn ReadAt>>,
    pub pages: Option<Arc<Scattered>>,
    pub faults: Vec<String>,
}

/// How the scan is to run.
pub struct Scanning<'a> {
    pub threads: usize,
    /// Takes the size of all inputs, as far as it is known.
    pub expect: &'a dyn Fn(u64),
    /// Takes each further amount of bytes read. Its error ends the scan.
    pub progress: &'a dyn Fn(u64) -> io::Result<()>,
}

impl Evidence {
    /// Scans the raw inputs, if there are any. The hosts must have been selected, and not yet the
    /// users.
    pub fn scan_raw(&mut self, request: &Request, scanning: &Scanning) -> anyhow::Result<()> {
        if request.raw_inputs.is_empty() {
            return Ok(());
        }
        ensure!(
            self.hosts.len() <= 1,
            "the INPUTs are of several hosts; say with --host which one --raw-input is of"
        );
        let host = self.hosts.first().map_or(&request.host_label, |host| &host.name).clone();
        let spool = Spool::new(request.temp_dir.clone());
        let found = scan::inputs(&request.raw_inputs, &host, &spool, scanning)?;
        let scan::Found { inputs, mut stretches, scanned_bytes } = found;

        let (mut owners, mut repeats) = (Owners::default(), Repeats::default());
        let mut starts = Starts::among(&stretches, request.reads_files);
        let homes = self.homes().filter(|_| !stretches.is_empty());
        for file in homes.flat_map(|home| &home.files) {
            let Some(parser) = file.parser else { continue };
            (scanning.progress)(0)?;
            let of_file = scan::file(&file.source, &Spool::new(request.temp_dir.clone()))?;
            if LINE_FILES.contains(&parser) {
                of_file.iter().for_each(|stretch| owners.learn(stretch));
                repeats.add_file(&of_file);
                starts.compare_with_file(&of_file);
            } else {
                repeats.add_quotes(&of_file);
            }
        }
        let starts = starts.finish();
        let headers = owners.assign(&mut stretches);
        let repeats = repeats.drop_from(&mut stretches, &starts);

        let named = Vec::from_iter(request.raw_inputs.iter().map(|it| scan::shown(it).to_string()));
        self.searched.extend(named.clone());
        let (zone, places) = (request.zone.clone(), Arc::default());
        self.raw = Some(Raw {
            named,
            inputs,
            stretches,
            headers,
            repeats,
            scanned_bytes,
            is_beside_files: request.reads_files,
            account: Account { host, user: None, zone, homes: Vec::new(), places },
        });
        Ok(())
    }
}

impl Raw {
    pub fn holds_evidence(&self) -> bool {
        !self.stretches.is_empty() || self.inputs.iter().any(|input| input.pages.is_some())
    }

    /// Each part of an input that was not read, with the cause.
    pub fn faults(&self) -> impl Iterator<Item = (&Arc<SourceFile>, &String)> {
        self.inputs.iter().flat_map(|input| input.faults.iter().map(|cause| (&input.file, cause)))
    }
}

impl Input {
    fn new(path: &std::path::Path, host: &Option<Name>) -> Self {
        let file = SourceFile {
            path: scan::shown(path),
            host: host.clone(),
            user: None,
            user_folder: None,
            agent: Agent::Unknown,
        };
        Self { file: file.into(), path: None, bytes: None, pages: None, faults: Vec::new() }
    }
}

impl fmt::Debug for Raw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.inputs.iter().map(|input| &input.file.path)).finish()
    }
}
