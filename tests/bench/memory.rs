//! The memory of the commands that must stay within a fixed allowance on every home.

use anyhow::{Context, Result};

use crate::measure::{Cost, Reader, measure};
use crate::report::Target::AtMost;
use crate::report::Unit::Megabytes;
use crate::runner::{Image, Runner};

const BASE_MB: f64 = 128.0;

/// In MB.
pub fn allowance(image: &Image) -> f64 {
    BASE_MB + 3.0 * image.facts.longest_line as f64 / 1e6
}

pub fn peak(runner: &mut Runner, what: &str, cost: Cost, limit: f64) {
    runner.report.figure(&format!("{what}, peak memory"), cost.peak_mb(), Megabytes, AtMost(limit));
}

/// Runs each of those commands once, and reports the one that takes the most.
pub fn highest_peak(runner: &mut Runner, image: &Image) -> Result<()> {
    let (session, event) = first_prompt(runner, image)?;
    let archive = runner.scratch().join("memory.zip");
    let target = archive.to_str().context("the scratch folder's name is not UTF-8")?;
    let mut costs = Vec::new();
    for (job, args, input) in [
        ("`timeline`", &["timeline"][..], &image.root),
        ("`--sort time`", &["timeline", "--sort", "time"], &image.root),
        ("`sessions`", &["sessions"], &image.root),
        ("`actions`", &["actions"], &image.root),
        ("`show`", &["show", &session], &image.root),
        ("`cite`", &["cite", &event], &image.root),
        ("`inventory`", &["inventory"], &image.root),
        ("`collect`", &["collect", "--force", "-o", target], &image.root),
        ("`verify`", &["verify"], &archive),
    ] {
        costs.push((job, runner.once(image, job, runner.program(args, input), Reader::Null)?));
    }
    std::fs::remove_file(&archive)?;
    let megabytes = |cost: &Cost| cost.peak_mb().unwrap_or_default();
    if let Some((job, cost)) =
        costs.iter().max_by(|a, b| megabytes(&a.1).total_cmp(&megabytes(&b.1)))
    {
        peak(
            runner,
            &format!("{}, the highest of nine commands ({job})", image.name),
            *cost,
            allowance(image),
        );
    }
    Ok(())
}

/// Its session's id and its own.
fn first_prompt(runner: &Runner, image: &Image) -> Result<(String, String)> {
    let mut first = None;
    let mut note = |line: &[u8]| _ = first.get_or_insert_with(|| line.to_vec());
    let args = ["timeline", "--event", "prompt", "--fields", "session_id,event_id"];
    measure(&mut runner.program(&args, &image.root), &mut Reader::Lines(&mut note))?;
    let row: serde_json::Value = serde_json::from_slice(&first.context("the home has no prompt")?)?;
    let field = |name| row[name].as_str().map(str::to_owned).context("a prompt has no id");
    Ok((field("session_id")?, field("event_id")?))
}
