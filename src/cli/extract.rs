//! `changes --extract`: the rebuilt files. Only a hash ever names one, never a path from the evidence.

use std::fs::DirBuilder;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use foldhash::HashSet;

use super::job::Job;
use super::output_file;
use super::writing::Writing;
use crate::analyze::changes::ChangeRow;
use crate::model::human::count;
use crate::output::Writer;

const INDEX: &str = "index.jsonl";

pub struct Extraction {
    folder: PathBuf,
    force: bool,
    /// The rows that have a version.
    index: Writer<ChangeRow>,
    written: HashSet<String>,
}

impl Extraction {
    pub fn new(job: &mut Job, folder: &Path, writing: &Writing) -> anyhow::Result<Self> {
        job.keep_out(folder)?;
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder
            .recursive(true)
            .create(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let force = writing.force;
        let index =
            job.table(&Writing { output: Some(folder.join(INDEX)), force, ..Writing::default() })?;
        Ok(Self { folder: folder.to_owned(), force, index, written: HashSet::default() })
    }

    pub fn add(&mut self, row: &ChangeRow) -> io::Result<()> {
        let (Some(hash), Some(contents)) = (row.sha256(), &row.contents) else { return Ok(()) };
        if self.written.insert(hash.to_owned()) {
            let path = self.folder.join(hash);
            let write = || {
                let mut file = output_file::create_plain(&path, self.force)?;
                file.write_all(contents.as_bytes())
                    .with_context(|| format!("cannot write {}", path.display()))
            };
            write().map_err(|error| io::Error::other(format!("{error:#}")))?;
        }
        self.index.write(row)
    }

    /// Gives a line for the summary.
    pub fn finish(self) -> io::Result<String> {
        self.index.finish()?;
        let files = count(self.written.len() as u64, "file");
        Ok(format!("--extract: {files} and {INDEX} in {}", self.folder.display()))
    }
}
