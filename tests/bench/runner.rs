//! Gets each home ready, checks what the program makes of it, and times jobs on it.

use std::fs;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::rc::Rc;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::measure::{Cost, Reader, measure};
use crate::peers::{Peer, version};
use crate::report::Report;
use crate::shapes::{Facts, Shape};
use crate::{Options, name};

pub struct Runner<'a> {
    pub report: Report,
    pub options: &'a Options,
    scratch: TempDir,
    /// What most figures are measured against.
    ordinary: Option<(Rc<Image>, Cost)>,
}

pub struct Image {
    pub root: PathBuf,
    pub facts: Facts,
    pub name: String,
    /// Removes the image, unless it is in the `--data` folder.
    _temporary: Option<TempDir>,
}

impl Image {
    /// Bytes per second.
    pub fn rate(&self, cost: Cost) -> f64 {
        self.facts.bytes as f64 / cost.seconds
    }
}

impl<'a> Runner<'a> {
    pub fn new(options: &'a Options) -> Result<Self> {
        let mut report = Report::default();
        let cores = std::thread::available_parallelism()?;
        let Options { scale, seed, runs, .. } = options;
        report.note(format!("{cores} cores, scale {scale}, seed {seed}, median of {runs}"));
        // Not the system's temporary folder, which may be memory.
        let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        Ok(Self { report, options, scratch, ordinary: None })
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// The ordinary home, and the cost of its timeline.
    pub fn ordinary(&mut self) -> Result<(Rc<Image>, Cost)> {
        if let Some(ordinary) = &self.ordinary {
            return Ok(ordinary.clone());
        }
        let image = self.image(Shape::Ordinary)?;
        let cost = self.time(&image, &["timeline"])?;
        Ok(self.ordinary.insert((Rc::new(image), cost)).clone())
    }

    /// An image of `shape`, in the page cache.
    pub fn image(&mut self, shape: Shape) -> Result<Image> {
        let Options { scale, seed, .. } = *self.options;
        let (data, temporary) = match &self.options.data {
            Some(data) => (path::absolute(data)?, None),
            None => tempfile::tempdir_in(self.scratch())
                .map(|data| (data.path().to_owned(), Some(data)))?,
        };
        let folder = shape.folder(&data, scale, seed);
        if !folder.join(Facts::FILE).exists() {
            eprintln!("Generating {}", name(shape));
            // In another process, because a child's peak memory starts from its parent's.
            let mut generator = Command::new(std::env::current_exe()?);
            generator.args([format!("--scale={scale}"), format!("--seed={seed}")]);
            generator.args(["--generate", &name(shape), "--data"]).arg(&data);
            measure(&mut generator, &mut Reader::Null)?;
            // Writing back would compete with the first runs. Not every system has the command.
            Command::new("sync").status().ok();
        }
        let facts = serde_json::from_slice(&fs::read(folder.join(Facts::FILE))?)?;
        let image =
            Image { root: folder.join("image"), facts, name: name(shape), _temporary: temporary };
        self.check_rows(&image)?;
        Ok(image)
    }

    /// How many rows other than `system` ones the command gives.
    pub fn count_events(&self, args: &[&str], input: &Path) -> Result<u64> {
        let mut rows = 0;
        let mut count = |line: &[u8]| rows += u64::from(line != br#"{"turn_type":"system"}"#);
        let mut timeline = self.program(&[args, &["--fields", "turn_type"]].concat(), input);
        measure(&mut timeline, &mut Reader::Lines(&mut count))?;
        Ok(rows)
    }

    fn check_rows(&mut self, image: &Image) -> Result<()> {
        let rows = self.count_events(&["timeline"], &image.root)?;
        let Facts { bytes, files, events, deleted_events, .. } = image.facts;
        let mut text =
            format!("{}: {} MB in {files} files, {events} events", image.name, bytes / 1_000_000);
        if !(events..=events + deleted_events).contains(&rows) {
            self.report.fail(format!("{text} and {deleted_events} deleted, but {rows} rows"));
            return Ok(());
        }
        if deleted_events > 0 {
            text += &format!("; {} of {deleted_events} deleted ones came back", rows - events);
        }
        self.report.note(text);
        Ok(())
    }

    pub fn program(&self, args: &[&str], input: &Path) -> Command {
        let mut command = Command::new(&self.options.program);
        command.args(args).arg(input);
        command
    }

    /// The median cost of the program with `args`.
    pub fn time(&mut self, image: &Image, args: &[&str]) -> Result<Cost> {
        let job = format!("`{}`", args.join(" "));
        self.repeat(image, &job, self.program(args, &image.root), Reader::Null)
    }

    /// The same on the first `cores` cores, if there is a way to choose them.
    pub fn time_on(&mut self, image: &Image, cores: usize) -> Result<Option<Cost>> {
        if self.installed("taskset").is_none() {
            return Ok(None);
        }
        ensure!(std::thread::available_parallelism()?.get() >= cores, "needs {cores} cores");
        let mut command = Command::new("taskset");
        command
            .args(["-c", &format!("0-{}", cores - 1)])
            .arg(&self.options.program)
            .arg(&image.root);
        self.repeat(image, &format!("`timeline`, cores: {cores}"), command, Reader::Null).map(Some)
    }

    /// How many times as fast as `peer` the program is. `None` if `peer` is not installed.
    ///
    /// The two take turns, since a machine's speed drifts from minute to minute.
    pub fn race(&mut self, image: &Image, ours: Command, peer: Peer) -> Result<Option<f64>> {
        let programs = peer.programs().iter().map(|program| self.installed(program));
        let Some(programs) = programs.collect::<Option<Vec<_>>>() else { return Ok(None) };
        let job = format!("{}: {}", programs.join(", "), peer.job());
        let theirs = peer.command(&image.root.join("home/dev1/.openinterpreter"), self.scratch());
        let rounds = match peer {
            Peer::Jq | Peer::Tar => 1,
            Peer::DuckDb | Peer::Ccusage => 3 * self.options.runs,
        };
        let [own, other] = in_turns(&mut [ours, theirs], rounds)?;
        self.report.run(&image.name, &job, image.facts.bytes, other);
        self.report.run(&image.name, "The program, in turns with that", image.facts.bytes, own);
        Ok(Some(other.seconds / own.seconds))
    }

    /// The cost of the command `name`, and its time against the timeline's. The two take turns.
    pub fn against_timeline(&mut self, image: &Image, name: &str) -> Result<(Cost, f64)> {
        let mut commands = [name, "timeline"].map(|name| self.program(&[name], &image.root));
        let [own, timeline] = in_turns(&mut commands, 3 * self.options.runs)?;
        self.report.run(&image.name, &format!("`{name}`"), image.facts.bytes, own);
        self.report.run(&image.name, "`timeline`, in turns with that", image.facts.bytes, timeline);
        Ok((own, own.seconds / timeline.seconds))
    }

    pub fn repeat(
        &mut self,
        image: &Image,
        job: &str,
        mut command: Command,
        mut reader: Reader,
    ) -> Result<Cost> {
        let runs = (0..self.options.runs).map(|_| measure(&mut command, &mut reader));
        let cost = Cost::median(runs.collect::<Result<_>>()?);
        self.report.run(&image.name, job, image.facts.bytes, cost);
        Ok(cost)
    }

    /// For jobs that are slow, or run only for their memory.
    pub fn once(
        &mut self,
        image: &Image,
        job: &str,
        mut command: Command,
        mut reader: Reader,
    ) -> Result<Cost> {
        let cost = measure(&mut command, &mut reader)?;
        self.report.run(&image.name, job, image.facts.bytes, cost);
        Ok(cost)
    }

    /// The name and version of `program`.
    fn installed(&mut self, program: &str) -> Option<String> {
        let found = version(program).map(|version| format!("{program} {version}"));
        if found.is_none() {
            self.report.note(format!("Skipped, because it is not installed: {program}"));
        }
        found
    }
}

/// The median cost of each command.
pub fn in_turns(commands: &mut [Command; 2], rounds: u32) -> Result<[Cost; 2]> {
    let mut costs = [Vec::new(), Vec::new()];
    for _ in 0..rounds {
        for (command, costs) in commands.iter_mut().zip(&mut costs) {
            costs.push(measure(command, &mut Reader::Null)?);
        }
    }
    Ok(costs.map(Cost::median))
}
