//! `changes`: one row per file changed, commit made and package installed.

use std::path::PathBuf;

use super::exit::Exit;
use super::extract::Extraction;
use super::query::Query;
use crate::analyze::changes::{ChangeRow, Changes, Gaps};
use crate::analyze::filter::Filter;
use crate::model::human::count;

const EXAMPLES: &str = "\
Examples:
  oi-collect changes --since 3d
  oi-collect changes case.zip --extract files
  oi-collect changes | jq -r '.sha256 // empty' | sort -u    Hashes to search for";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Also write each known version of a file to DIR, named by its SHA-256, and index.jsonl
    #[arg(long, value_name = "DIR", conflicts_with = "redact")]
    extract: Option<PathBuf>,
    #[command(flatten)]
    query: Query,
}

pub fn run(Args { extract, query }: &Args) -> anyhow::Result<Exit> {
    let criteria = query.filters.criteria()?;
    let filter = Filter::new(&criteria)?;
    let is_stdout = extract.as_ref().is_some_and(|folder| folder.as_os_str() == "-");
    anyhow::ensure!(!is_stdout, "--extract needs a folder, not -");
    query.run(&criteria, |job| {
        // A session that is not wanted can have changed a file of one that is.
        job.sessions.clear();
        let extraction =
            extract.as_ref().map(|folder| Extraction::new(job, folder, &query.writing));
        let mut extraction = extraction.transpose()?;
        let mut table = job.table::<ChangeRow>(&query.writing)?;
        let changes = Changes {
            evidence: job.evidence,
            filter: &filter,
            threads: query.reading.running.threads(),
            temp_dir: &query.reading.scratch_folder(),
            with_contents: extraction.is_some(),
        };
        // The extraction is finished even if the reader of the rows has left.
        let mut written = Ok(());
        let baseline = job.baseline();
        let write = |row: &ChangeRow| {
            if !baseline.admits(row) {
                return Ok(());
            }
            let Some(extraction) = &mut extraction else { return table.write(row) };
            if written.is_ok() {
                written = table.write(row);
            }
            extraction.add(row)
        };
        let gaps = changes.run(|sink| job.read(true, sink), write)?;
        job.summary.lines.extend(extraction.map(Extraction::finish).transpose()?);
        job.summary.lines.extend(remarks(&gaps));
        written.and_then(|()| job.close(table))?;
        Ok(Exit::Finished)
    })
}

pub fn remarks(gaps: &Gaps) -> impl Iterator<Item = String> {
    [
        (
            gaps.unnamed,
            "change",
            "with no row: the path depends on a variable. `actions` has the commands",
        ),
        (gaps.unread_commands, "command", "not understood in full. `actions` has the commands"),
        (gaps.over_limit, "version", "not rebuilt: past a bound on size"),
    ]
    .into_iter()
    .filter(|&(number, ..)| number > 0)
    .map(|(number, what, why)| format!("{} {why}", count(number, what)))
}
