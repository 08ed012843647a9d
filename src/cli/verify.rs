//! `verify`: whether an archive is as it was sealed.

use std::io;
use std::path::PathBuf;

use anyhow::Context;

use super::exit::Exit;
use super::reading::Running;
use super::writing::Writing;
use super::{archive_file, console};
use crate::collect::verify::{self, Expected, Problem, Verdict};
use crate::discover::Evidence;
use crate::model::human::count;
use crate::output::terminal::{RED, YELLOW};
use crate::read::document::Document;
use crate::source::{Place, Source};

#[derive(clap::Args)]
pub struct Args {
    /// An archive that `collect` wrote, or the folder that it was unpacked into
    #[arg(value_name = "FILE.zip")]
    archive: PathBuf,

    /// The archive's hash as the case notes have it; FILE.zip.sha256 is checked in any case
    #[arg(long, value_name = "HASH", value_parser = |text: &str| hash_in(text).ok_or("expected 64 hex digits"))]
    sha256: Option<String>,

    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    writing: Writing,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let failed = || format!("cannot verify {}", args.archive.display());
    let (path, threads) =
        (args.archive.canonicalize().with_context(failed)?, args.running.threads());
    if let Some(output) = args.writing.file() {
        let checked = [args.archive.clone(), archive_file::sidecar(&args.archive)];
        Evidence::default().keep_out(&checked, output)?;
    }
    let (verdict, expected) = if path.is_dir() {
        anyhow::ensure!(args.sha256.is_none(), "--sha256 is the hash of a zip, not of a folder");
        (verify::unpacked(&Place::Disk(path.into()), threads), Vec::new())
    } else {
        let expected = args.expected()?;
        (verify::packed(&Source::on_disk(path).with_context(failed)?, &expected, threads), expected)
    };
    let verdict = verdict.with_context(failed)?;
    let mut table = args.writing.table::<Problem>()?;
    let written = verdict.problems.iter().try_for_each(|problem| table.write(problem));
    match written.and_then(|()| table.finish()) {
        // A closed pipe is ignored, so that the exit code still gives the verdict.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => return Err(error.into()),
        _ => {}
    }
    if !verdict.problems.is_empty() {
        console::styled(
            RED,
            &format!("Not intact: {}", count(verdict.problems.len() as u64, "problem")),
        );
        return Ok(Exit::CheckFailed);
    }
    if !args.running.quiet {
        tell_intact(&verdict, &expected);
    }
    Ok(Exit::Finished)
}

impl Args {
    fn expected(&self) -> anyhow::Result<Vec<Expected>> {
        let given = self.sha256.clone().map(|sha256| Expected { sha256, from: "--sha256".into() });
        let path = archive_file::sidecar(&self.archive);
        let from = path.display().to_string();
        let saved = match std::fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            bytes => {
                let text = Document::decode(&bytes.with_context(|| format!("cannot read {from}"))?);
                Some(Expected { sha256: hash_in(text.text()).unwrap_or("no hash".into()), from })
            }
        };
        Ok(given.into_iter().chain(saved).collect())
    }
}

/// As `sha256sum`, `shasum`, `certutil` or `Get-FileHash` prints it.
fn hash_in(text: &str) -> Option<String> {
    let mut words = text.split(|c: char| !c.is_ascii_hexdigit());
    words.find(|word| word.len() == 64).map(str::to_ascii_lowercase)
}

fn tell_intact(verdict: &Verdict, expected: &[Expected]) {
    console::note(&format!("Intact: {} match their hashes", count(verdict.members, "member")));
    if let Some(sha256) = &verdict.sha256 {
        let sources: Vec<_> = expected.iter().map(|expected| &*expected.from).collect();
        console::note(&match &sources[..] {
            [] => format!(
                "SHA-256 {sha256}; no .sha256 file lies beside it, so compare this with the case notes"
            ),
            _ => format!("SHA-256 {sha256}, as in {}", sources.join(" and ")),
        });
    }
    if verdict.collection.as_ref().is_some_and(|collection| !collection.complete) {
        console::styled(
            YELLOW,
            "The collection itself was incomplete; manifest.jsonl says what it lacks",
        );
    }
}
