//! Times `oi-collect` beside its peers on generated homes. `docs/benchmark.md` has the method.

#[path = "../agent/mod.rs"]
pub mod agent;

mod disk;
mod fleet;
mod measure;
mod memory;
mod parts;
mod peers;
mod project;
mod report;
mod runner;
mod script;
mod session;
mod shapes;
mod text;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};

use parts::Part;
use runner::Runner;
use shapes::Shape;

#[derive(Parser)]
#[command(bin_name = "cargo bench --", about = "Times oi-collect beside its peers")]
pub struct Options {
    /// The parts to run [default: all]
    parts: Vec<Part>,
    /// Multiply every size by this, such as 0.1 for a quick look
    #[arg(long, default_value_t = 1.0, value_parser = positive)]
    scale: f64,
    /// Keep the generated homes in this folder, and reuse those that it has
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Take the median of this many runs
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// What the homes are generated from
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Time another build
    #[arg(long, value_name = "FILE", default_value = env!("CARGO_BIN_EXE_oi-collect"))]
    program: PathBuf,
    /// Only write this shape to the --data folder
    #[arg(long, value_name = "SHAPE", requires = "data")]
    generate: Option<Shape>,
    /// Passed by `cargo bench`, and not by `cargo test --all-targets`
    #[arg(long, hide = true)]
    bench: bool,
}

fn positive(text: &str) -> Result<f64> {
    text.parse().ok().filter(|&number| number > 0.0).context("not a number above 0")
}

/// The name by which the command line knows `value`.
fn name(value: impl ValueEnum) -> String {
    value.to_possible_value().expect("no value is hidden").get_name().to_owned()
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    if let (Some(shape), Some(data)) = (options.generate, &options.data) {
        let folder = shape.folder(data, options.scale, options.seed);
        shape.generate(&folder, options.scale, options.seed)?;
        return Ok(ExitCode::SUCCESS);
    }
    if !options.bench {
        return Ok(ExitCode::SUCCESS);
    }
    let parts = if options.parts.is_empty() { Part::value_variants() } else { &options.parts };
    let mut runner = Runner::new(&options)?;
    for &part in parts {
        if let Err(error) = part.run(&mut runner) {
            runner.report.fail(format!("{}: {error:#}", name(part)));
        }
    }
    print!("{}", runner.report);
    Ok(if runner.report.failed() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
