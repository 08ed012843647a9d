//! What is measured, and each target.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::measure::{Cost, Reader};
use crate::memory::{allowance, highest_peak, peak};
use crate::peers::Peer;
use crate::report::Target::{self, AtLeast, AtMost};
use crate::report::Unit::{Kilobytes, Megabytes, Percent, Seconds, Times};
use crate::runner::{Image, Runner};
use crate::shapes::Shape;
use crate::{disk, fleet};

#[derive(Clone, Copy, ValueEnum)]
pub enum Part {
    /// The timeline against DuckDB, and as CSV
    Timeline,
    /// The timeline against jq
    Jq,
    /// One core against two
    Cores,
    /// `--session`, `show`, `inventory` and `| head -1`
    Lookups,
    /// `sessions` against ccusage
    Sessions,
    /// `hunt`, `incidents` and `report`
    Hunt,
    /// `changes` against the timeline
    Changes,
    /// `network` against the timeline
    Network,
    /// `collect` against tar, gzip and sha256sum
    Collect,
    /// The memory of nine commands, and with a slow reader
    Memory,
    /// `--baseline` with 400,000 rows
    Baseline,
    /// 1,000 small collections in one folder
    Fleet,
    /// A paginated home with its databases
    Paginated,
    /// One rollout of 2 GB
    OneFile,
    /// 20,000 rollouts of 50 KB
    ManyFiles,
    /// 300 subagents that each copy their parent
    FanOut,
    /// Lines of 54 MiB
    LongLines,
    /// A logs database of 1 GB
    Logs,
    /// A database of 1 GB with a WAL of 1 GB
    Carving,
    /// `--raw` on an image of 4 GB, against cat
    Raw,
    /// A home of 10 GB
    Large,
}

impl Part {
    pub fn run(self, runner: &mut Runner) -> Result<()> {
        match self {
            Self::Timeline => timeline(runner),
            Self::Jq => jq(runner),
            Self::Cores => cores(runner),
            Self::Lookups => lookups(runner),
            Self::Sessions => sessions(runner),
            Self::Hunt => hunt(runner),
            Self::Changes => table(runner, "changes", 2.0),
            Self::Network => table(runner, "network", 2.0),
            Self::Collect => collect(runner),
            Self::Memory => memory(runner),
            Self::Baseline => fleet::baseline(runner),
            Self::Fleet => fleet::collections(runner),
            Self::Paginated => rate(runner, Shape::Paginated, "Paginated home", AtLeast(70.0)),
            Self::OneFile => rate(runner, Shape::OneFile, "One rollout", AtLeast(70.0)),
            Self::ManyFiles => rate(runner, Shape::ManyFiles, "Small rollouts", AtLeast(50.0)),
            Self::FanOut => fan_out(runner),
            Self::LongLines => rate(runner, Shape::LongLines, "Long lines", Target::None),
            Self::Logs => logs(runner),
            Self::Carving => carving(runner),
            Self::Raw => disk::scan(runner),
            Self::Large => large(runner),
        }
    }
}

fn timeline(runner: &mut Runner) -> Result<()> {
    let (image, jsonl) = runner.ordinary()?;
    let ours = runner.program(&["timeline"], &image.root);
    versus(runner, "Timeline, speed against DuckDB", &image, ours, Peer::DuckDb, AtLeast(3.0))?;
    serial_share(runner, "Timeline", jsonl);
    peak(runner, "Timeline", jsonl, allowance(&image));
    let csv = runner.time(&image, &["timeline", "-f", "csv"])?;
    runner.report.figure(
        "CSV, time against JSONL",
        csv.seconds / jsonl.seconds,
        Times,
        AtMost(1.5),
    );
    peak(runner, "CSV", csv, allowance(&image));
    Ok(())
}

fn jq(runner: &mut Runner) -> Result<()> {
    let (image, _) = runner.ordinary()?;
    let ours = runner.program(&["timeline"], &image.root);
    versus(runner, "Timeline, speed against jq", &image, ours, Peer::Jq, Target::None)
}

fn cores(runner: &mut Runner) -> Result<()> {
    let (image, _) = runner.ordinary()?;
    let Some(one) = runner.time_on(&image, 1)? else { return Ok(()) };
    let gain = runner.time_on(&image, 2)?.map(|two| one.seconds / two.seconds);
    runner.report.figure("Two cores, speed against one", gain, Times, AtLeast(1.7));
    Ok(())
}

fn lookups(runner: &mut Runner) -> Result<()> {
    let (image, timeline) = runner.ordinary()?;
    let session = image.facts.session.as_deref().context("the home is too small")?;
    for flag in ["--session", "show"] {
        let command = runner.program(&[flag, session], &image.root);
        let cost = runner.repeat(&image, &format!("`{flag} ID`"), command, Reader::Null)?;
        let what = format!("`{flag} ID`, time against the timeline");
        runner.report.figure(&what, 100.0 * cost.seconds / timeline.seconds, Percent, AtMost(10.0));
    }
    let command = runner.program(&["timeline"], &image.root);
    let head = runner.repeat(&image, r"`timeline \| head -1`", command, Reader::FirstLine)?;
    runner.report.figure("First row and exit", head.seconds, Seconds, AtMost(0.25));
    let inventory = runner.time(&image, &["inventory"])?;
    runner.report.figure("`inventory`", inventory.seconds, Seconds, AtMost(0.5));
    Ok(())
}

fn sessions(runner: &mut Runner) -> Result<()> {
    let (image, _) = runner.ordinary()?;
    let cost = runner.time(&image, &["sessions"])?;
    let ours = runner.program(&["sessions"], &image.root);
    versus(runner, "`sessions`, speed against ccusage", &image, ours, Peer::Ccusage, AtLeast(1.2))?;
    serial_share(runner, "`sessions`", cost);
    Ok(())
}

/// A command that works out every action, and may take `times` as long as the timeline.
fn table(runner: &mut Runner, name: &str, times: f64) -> Result<()> {
    let (image, _) = runner.ordinary()?;
    let (cost, ratio) = runner.against_timeline(&image, name)?;
    runner.report.figure(
        &format!("`{name}`, time against the timeline"),
        ratio,
        Times,
        AtMost(times),
    );
    peak(runner, &format!("`{name}`"), cost, 256.0);
    Ok(())
}

fn hunt(runner: &mut Runner) -> Result<()> {
    table(runner, "hunt", 3.0)?;
    table(runner, "incidents", 3.0)?;
    let (image, _) = runner.ordinary()?;
    let page = runner.scratch().join("report.html");
    let mut command = runner.program(&["report", "--force"], &image.root);
    command.arg("-o").arg(&page);
    runner.once(&image, "`report`", command, Reader::Null)?;
    let size = page.metadata()?.len() as f64 / 1e6;
    runner.report.figure("`report`, size of the page", size, Megabytes, AtMost(20.0));
    Ok(())
}

fn collect(runner: &mut Runner) -> Result<()> {
    let (image, _) = runner.ordinary()?;
    let archive = runner.scratch().join("case.zip");
    let [command, ours] = [(); 2].map(|()| {
        let mut command = runner.program(&["collect", "--force"], &image.root);
        command.arg("-o").arg(&archive);
        command
    });
    let cost = runner.repeat(&image, "`collect`", command, Reader::Null)?;
    let what = "`collect`, speed against tar, gzip -1 and sha256sum";
    versus(runner, what, &image, ours, Peer::Tar, AtLeast(2.0))?;
    peak(runner, "`collect`", cost, allowance(&image));
    let job = "`timeline case.zip`";
    let cost = runner.once(&image, job, runner.program(&["timeline"], &archive), Reader::Null)?;
    peak(runner, job, cost, allowance(&image));
    Ok(())
}

fn memory(runner: &mut Runner) -> Result<()> {
    let (image, timeline) = runner.ordinary()?;
    // Long enough for a program that does not wait for its reader to queue all its output.
    let stall = Reader::Stalled(Duration::from_secs_f64(2.0 * timeline.seconds));
    let cost =
        runner.once(&image, "Slow reader", runner.program(&["timeline"], &image.root), stall)?;
    peak(runner, "Slow reader", cost, allowance(&image));
    highest_peak(runner, &image)
}

fn rate(runner: &mut Runner, shape: Shape, what: &str, target: Target) -> Result<()> {
    let image = runner.image(shape)?;
    let (ordinary, baseline) = runner.ordinary()?;
    let cost = runner.time(&image, &["timeline"])?;
    let share = 100.0 * image.rate(cost) / ordinary.rate(baseline);
    runner.report.figure(&format!("{what}, rate against the ordinary"), share, Percent, target);
    highest_peak(runner, &image)
}

fn fan_out(runner: &mut Runner) -> Result<()> {
    let few = runner.image(Shape::FanOut75)?;
    let baseline = runner.time(&few, &["timeline"])?;
    let many = runner.image(Shape::FanOut300)?;
    let cost = runner.time(&many, &["timeline"])?;
    // Linear time keeps the rate, but for noise. Quadratic time would quarter it.
    let share = 100.0 * many.rate(cost) / few.rate(baseline);
    runner.report.figure("300 subagents, rate against 75", share, Percent, AtLeast(90.0));
    highest_peak(runner, &many)
}

fn logs(runner: &mut Runner) -> Result<()> {
    let few = runner.image(Shape::FewLogs)?;
    let without = runner.time(&few, &["timeline"])?;
    let many = runner.image(Shape::ManyLogs)?;
    let with = runner.time(&many, &["timeline"])?;
    added(runner, "A large logs database", without, with);
    highest_peak(runner, &many)
}

fn carving(runner: &mut Runner) -> Result<()> {
    let image = runner.image(Shape::Carving)?;
    let without = runner.time(&image, &["timeline", "--no-carve"])?;
    let with = runner.time(&image, &["timeline"])?;
    added(runner, "Carving", without, with);
    highest_peak(runner, &image)
}

fn large(runner: &mut Runner) -> Result<()> {
    let (ordinary, small) = runner.ordinary()?;
    let image = runner.image(Shape::Large)?;
    let large = runner.time(&image, &["timeline"])?;
    let peaks = large.peak_mb().zip(small.peak_mb());
    let memory = peaks.map(|(large, small)| large / small);
    runner.report.figure(
        "Ten times the data, time",
        large.seconds / small.seconds,
        Times,
        AtMost(11.0),
    );
    runner.report.figure("Ten times the data, peak memory", memory, Times, AtMost(1.5));
    let files = (image.facts.files - ordinary.facts.files) as f64;
    let per_file = peaks.map(|(large, small)| 1000.0 * (large - small) / files);
    runner.report.figure("Memory for each further transcript", per_file, Kilobytes, AtMost(1.0));
    highest_peak(runner, &image)
}

/// The workers of `timeline` and `sessions` do all that can be done in parallel, and the main thread
/// the rest.
fn serial_share(runner: &mut Runner, what: &str, cost: Cost) {
    let what = format!("{what}, CPU time that cannot run in parallel");
    runner.report.figure(&what, cost.serial_percent(), Percent, AtMost(10.0));
}

fn versus(
    runner: &mut Runner,
    what: &str,
    image: &Image,
    ours: Command,
    peer: Peer,
    target: Target,
) -> Result<()> {
    let speed = runner.race(image, ours, peer)?;
    runner.report.figure(what, speed, Times, target);
    Ok(())
}

fn added(runner: &mut Runner, what: &str, without: Cost, with: Cost) {
    let time = with.seconds - without.seconds;
    let memory = with.peak_mb().zip(without.peak_mb()).map(|(with, without)| with - without);
    runner.report.figure(&format!("{what}, added time"), time, Seconds, AtMost(10.0));
    runner.report.figure(&format!("{what}, added memory"), memory, Megabytes, AtMost(64.0));
}
