//! The flags of every command that turns evidence into a table.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::ensure;

use super::exit::Exit;
use super::filters::Filters;
use super::job::Job;
use super::reading::Reading;
use super::values;
use super::writing::Writing;
use crate::analyze::baseline::Baseline;
use crate::analyze::filter::Criteria;

#[derive(clap::Args)]
pub struct Query {
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub filters: Filters,
    #[command(flatten)]
    baselines: Baselines,
    #[command(flatten)]
    pub writing: Writing,
}

#[derive(clap::Args)]
pub struct Baselines {
    /// Leave out the rows whose host and event_id are in FILE, an earlier JSONL output
    #[arg(long, value_name = "FILE", help_heading = "Filters")]
    baseline: Vec<PathBuf>,
}

impl Query {
    /// As [`Job::run`], with the baseline.
    pub fn run(
        &self,
        criteria: &Criteria,
        work: impl FnOnce(&mut Job) -> anyhow::Result<Exit>,
    ) -> anyhow::Result<Exit> {
        let baseline = self.baselines.load(&self.reading, &self.writing)?;
        self.filters.warn_if_not_in(&self.writing.display.zone());
        Job::run(&self.reading, criteria, self.writing.force, |job| {
            job.summary.baseline = baseline;
            work(job)
        })
    }
}

impl Baselines {
    pub fn load(
        &self,
        reading: &Reading,
        writing: &Writing,
    ) -> anyhow::Result<Option<Arc<Baseline>>> {
        let paths = values::files(&self.baseline);
        let outputs = writing.file().into_iter().chain(reading.summary_file());
        for output in outputs.filter_map(|path| path.canonicalize().ok()) {
            let is_kept = |path: &PathBuf| path.canonicalize().ok().as_ref() != Some(&output);
            ensure!(
                !output.is_file() || paths.iter().all(is_kept),
                "the output would replace the baseline {}; append to it with >>",
                output.display()
            );
        }
        ensure!(paths.iter().all(|path| path.as_os_str() != "-"), "--baseline needs a file, not -");
        let baseline = Baseline::load(&paths, reading.running.threads())?;
        Ok((!paths.is_empty()).then(|| baseline.into()))
    }
}
