//! Repeated runs and many hosts.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Result, ensure};

use crate::measure::{Reader, measure};
use crate::report::Target::AtMost;
use crate::report::Unit::{Megabytes, Seconds, Times};
use crate::runner::{Runner, in_turns};

const BASELINE_ROWS: f64 = 400_000.0;
const COLLECTIONS: f64 = 1000.0;

/// The baseline has whole rows, but of other hosts, so that both runs write every row.
pub fn baseline(runner: &mut Runner) -> Result<()> {
    let (image, _) = runner.ordinary()?;
    let path = runner.scratch().join("baseline.jsonl");
    let (mut file, mut left) =
        (BufWriter::new(File::create(&path)?), (BASELINE_ROWS * runner.options.scale) as u64);
    while left > 0 {
        let (before, mut written) = (left, Ok(()));
        let mut keep = |line: &[u8]| {
            if left > 0 && written.is_ok() {
                written = file.write_all(line).and_then(|()| file.write_all(b"\n"));
                left -= 1;
            }
        };
        let mut timeline =
            runner.program(&["--host-label", &format!("other-{before}")], &image.root);
        measure(&mut timeline, &mut Reader::Lines(&mut keep))?;
        written?;
        ensure!(left < before, "the home has no rows");
    }
    file.into_inner()?.sync_all()?;
    let mut commands = [(); 2].map(|()| runner.program(&["timeline"], &image.root));
    commands[0].arg("--baseline").arg(&path);
    let [with, without] = in_turns(&mut commands, 3 * runner.options.runs)?;
    let report = &mut runner.report;
    report.note(format!("The baseline has {} MB", path.metadata()?.len() / 1_000_000));
    report.run(&image.name, "`timeline --baseline`", image.facts.bytes, with);
    report.run(&image.name, "`timeline`, in turns with that", image.facts.bytes, without);
    let memory = with.peak_mb().zip(without.peak_mb()).map(|(with, without)| with - without);
    report.figure(
        "A baseline of 400,000 rows, added time",
        with.seconds - without.seconds,
        Seconds,
        AtMost(1.0),
    );
    report.figure("A baseline of 400,000 rows, added memory", memory, Megabytes, AtMost(32.0));
    Ok(fs::remove_file(path)?)
}

/// Each is of the sample workstation, under another host's name.
pub fn collections(runner: &mut Runner) -> Result<()> {
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/workstation");
    let (all, quarter) = (runner.scratch().join("fleet"), runner.scratch().join("fleet-quarter"));
    [&all, &quarter].into_iter().try_for_each(fs::create_dir)?;
    let mut bytes = 0;
    for number in 0..4 * (COLLECTIONS * runner.options.scale / 4.0).ceil() as u32 {
        let (host, name) = (format!("ws-{number}"), format!("ws-{number}.zip"));
        let mut collect = runner.program(&["collect", "--host-label", &host], &sample);
        measure(collect.arg("-o").arg(all.join(&name)), &mut Reader::Null)?;
        bytes += all.join(&name).metadata()?.len();
        if number % 4 == 0 {
            fs::hard_link(all.join(&name), quarter.join(&name))?;
        }
    }
    for name in ["timeline", "hunt"] {
        let mut commands = [&all, &quarter].map(|folder| runner.program(&[name], folder));
        let [many, few] = in_turns(&mut commands, runner.options.runs)?;
        runner.report.run("1,000 collections", &format!("`{name}`"), bytes, many);
        runner.report.run("250 collections", &format!("`{name}`"), bytes / 4, few);
        // Linear time gives 4, but for noise. Quadratic time would give 16.
        let what = format!("`{name}` on 1,000 collections, time against 250");
        runner.report.figure(&what, many.seconds / few.seconds, Times, AtMost(4.4));
    }
    Ok(())
}
