//! One run over the evidence, from finding it to the exit code.

use std::any::Any;
use std::io::{self, Write};
use std::mem;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, ensure};

use super::console::{self, Progress};
use super::exit::Exit;
use super::interrupt::Interrupt;
use super::output_file;
use super::reading::Reading;
use super::summary::Summary;
use super::writing::Writing;
use crate::analyze::baseline::Baseline;
use crate::analyze::filter::Criteria;
use crate::analyze::secrets::{self, Known, Masker};
use crate::discover::raw::Scanning;
use crate::discover::{self, Evidence};
use crate::model::table::Table;
use crate::model::{Fact, NewPart, NotRead, Part, Sink, Stats};
use crate::output::Writer;
use crate::timeline;

pub struct Job<'a> {
    pub evidence: &'a Evidence,
    pub progress: Progress,
    pub interrupt: Interrupt,
    pub summary: Summary,
    reading: &'a Reading,
    /// Only the transcripts that affect these sessions are read. Empty means all.
    pub sessions: Vec<String>,
}

/// What [`Job::read_in_parts`] gives.
#[expect(clippy::large_enum_variant, reason = "it is only passed on")]
pub enum Arrival<P> {
    Part(P),
    Fact(Fact),
}

impl Job<'_> {
    /// Finds the evidence, lets `work` use it, and accounts for the run however that ends.
    ///
    /// `force` lets `--summary` replace a file. What `work` returns is weighed against what could
    /// not be found or read.
    pub fn run(
        reading: &Reading,
        criteria: &Criteria,
        force: bool,
        work: impl FnOnce(&mut Job) -> anyhow::Result<Exit>,
    ) -> anyhow::Result<Exit> {
        let interrupt = Interrupt::watch();
        if let Some(folder) = &reading.temp_dir {
            ensure!(folder.is_dir(), "--temp-dir {} is not a folder", folder.display());
        }
        let request = reading.request(!criteria.users.is_empty());
        let mut evidence = discover::find(&request)?;
        let warnings = evidence.keep_hosts(&criteria.hosts);
        // Otherwise they are among the closing remarks.
        if reading.running.quiet {
            warnings.iter().for_each(|warning| console::note(warning));
        }
        let scanned = Progress::new(reading.running.quiet);
        let scanning = Scanning {
            threads: reading.running.threads(),
            expect: &|bytes| scanned.expect(bytes),
            progress: &|bytes| {
                scanned.advance(bytes);
                interrupt.check()
            },
        };
        let result = evidence.scan_raw(&request, &scanning);
        scanned.clear();
        result?;
        evidence.keep_users(&criteria.users);
        interrupt.check()?;
        let mut job = Job {
            evidence: &evidence,
            progress: Progress::new(reading.running.quiet),
            interrupt,
            summary: Summary::default(),
            reading,
            sessions: criteria.sessions.clone(),
        };
        reading.temp_dir.iter().try_for_each(|folder| job.keep_out(folder))?;
        let summary_file = match reading.summary_file() {
            Some(path) => {
                evidence.keep_out(&reading.all_inputs(), path)?;
                Some(output_file::create(path, force)?)
            }
            None => None,
        };

        let result = work(&mut job);
        job.progress.clear();
        job.count_unread();
        let finished = result.is_ok();
        let exit = result.map_or_else(|error| Exit::after(&error), |exit| exit.max(job.verdict()));
        if finished {
            job.summary.print(&evidence, reading.running.quiet);
        }
        let json = || job.summary.json(&evidence, finished, exit);
        if let (Some(mut file), Some(path)) = (summary_file, reading.summary_file()) {
            let json = serde_json::to_string_pretty(&json())?;
            writeln!(file, "{json}").with_context(|| format!("cannot write {}", path.display()))?;
        } else if reading.prints_summary() {
            // On one line, so that it can follow rows of JSONL.
            console::print(&serde_json::to_string(&json())?);
        }
        Ok(exit)
    }

    /// Fails if writing at `path` would change the evidence or the summary.
    pub fn keep_out(&self, path: &Path) -> anyhow::Result<()> {
        let is_summary = self.reading.summary_file() == Some(path);
        ensure!(!is_summary, "-o and --summary both name {}", path.display());
        self.evidence.keep_out(&self.reading.all_inputs(), path)
    }

    /// Opens the output for rows of `T`. It is to be handed to [`Job::close`].
    pub fn table<T: Table>(&mut self, writing: &Writing) -> anyhow::Result<Writer<T>> {
        let mut settings = writing.settings(self.reading.temp_dir.as_deref())?;
        settings.has_several_hosts = self.evidence.hosts.len() > 1;
        let mut writer = Writer::new(&settings, || self.open(writing))?;
        writer.encoder.baseline.clone_from(&self.summary.baseline);
        if let Some(masker) = self.masker(writing)? {
            writer.encoder.mask_with(&masker);
        }
        Ok(writer)
    }

    /// A table leaves out the baseline's rows by itself. This is for what is made of rows: a sum, a
    /// verdict.
    pub fn baseline(&self) -> Arc<Baseline> {
        self.summary.baseline.clone().unwrap_or_default()
    }

    /// What `--redact` masks with. The first call reads the evidence, to know its secrets.
    pub fn masker(&mut self, writing: &Writing) -> io::Result<Option<Arc<Masker>>> {
        if writing.redact && self.summary.masker.is_none() {
            self.summary.masker = Some(Masker::new(self.known_secrets()?).into());
        }
        Ok(self.summary.masker.clone())
    }

    /// Reads every session, whichever are wanted: a secret can be labelled in one and bare in another.
    pub fn known_secrets(&mut self) -> io::Result<Known> {
        // If this is interrupted, the summary is still masked.
        self.summary.masker.get_or_insert_default();
        let sessions = mem::take(&mut self.sessions);
        let (parsed, stats) = (self.summary.parsed, mem::take(&mut self.summary.stats));
        let threads = self.reading.running.threads();
        let known = secrets::gather(self.evidence, threads, |sink| self.read(false, sink));
        self.sessions = sessions;
        self.summary.parsed = parsed;
        self.summary.stats = stats;
        known
    }

    pub fn open(&self, writing: &Writing) -> anyhow::Result<Box<dyn Write>> {
        if let Some(path) = writing.file() {
            self.keep_out(path)?;
        }
        let shares_screen = writing.file().is_none() && console::stdout_may_show();
        Ok(Box::new(CheckedOutput {
            out: writing.open()?,
            name: writing.file().map_or("the output".to_owned(), |path| path.display().to_string()),
            progress: shares_screen.then(|| self.progress.clone()),
            interrupt: self.interrupt.clone(),
        }))
    }

    pub fn close<T: Table>(&mut self, writer: Writer<T>) -> io::Result<()> {
        self.summary.written = Some((T::NAME, writer.finish()?));
        Ok(())
    }

    /// Gives `sink` every fact in the evidence; `previews` asks for [`Fact::Preview`] too.
    pub fn read(
        &mut self,
        previews: bool,
        mut sink: impl FnMut(Fact) -> io::Result<()>,
    ) -> io::Result<()> {
        self.read_with(previews, None, &mut sink)
    }

    /// As [`Job::read`], where workers turn whole families into parts.
    pub fn read_in_parts<P: Part>(
        &mut self,
        new_part: impl Fn() -> P + Sync,
        mut sink: impl FnMut(Arrival<P>) -> io::Result<()>,
    ) -> io::Result<()> {
        self.read_with(false, Some(&|| Box::new(new_part())), &mut |fact| match fact {
            Fact::Part(part) => {
                let part: Box<dyn Any> = part;
                sink(Arrival::Part(*part.downcast().expect("`new_part` has made it")))
            }
            fact => sink(Arrival::Fact(fact)),
        })
    }

    fn read_with(
        &mut self,
        previews: bool,
        new_part: Option<&NewPart>,
        sink: &mut dyn Sink,
    ) -> io::Result<()> {
        let options = timeline::Options {
            threads: self.reading.running.threads(),
            carve: !self.reading.no_carve,
            previews,
            sessions: self.sessions.clone(),
            new_part,
        };
        let parsed =
            self.evidence.homes().flat_map(|home| &home.files).filter(|file| file.parser.is_some());
        self.progress.expect(parsed.map(|file| file.source.meta.size).sum());
        let sink: &mut dyn Sink = &mut |fact| self.interrupt.check().and_then(|()| sink.fact(fact));
        let progress = |bytes| self.progress.advance(bytes);
        (self.summary.parsed, self.summary.stats) = (true, Stats::default());
        timeline::run(self.evidence, &options, &progress, &mut self.summary.stats, sink)
    }

    /// Adds the paths that discovery could not read to the stats, unless the command has counted
    /// them.
    fn count_unread(&mut self) {
        if !self.summary.parsed && !self.summary.has_all_gaps {
            let unread =
                self.evidence.not_read().map(|(file, cause)| NotRead::of(file, cause.clone()));
            self.summary.stats.not_read.splice(..0, unread);
        }
    }

    fn verdict(&self) -> Exit {
        if !self.summary.stats.not_read.is_empty() {
            Exit::Incomplete
        } else if self.reading.require_evidence && !self.evidence.holds_files() {
            Exit::NothingFound
        } else {
            Exit::Finished
        }
    }
}

/// The output of a job: it stops at an interrupt, and names itself when it fails.
struct CheckedOutput {
    out: Box<dyn Write>,
    name: String,
    /// A bar that must be gone before rows appear beside it.
    progress: Option<Progress>,
    interrupt: Interrupt,
}

impl CheckedOutput {
    fn named(&self, error: io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("cannot write {}: {error}", self.name))
    }
}

impl Write for CheckedOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.interrupt.check()?;
        if let Some(progress) = self.progress.take() {
            progress.clear();
        }
        self.out.write_all(bytes).map_err(|error| self.named(error))?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush().map_err(|error| self.named(error))
    }
}
