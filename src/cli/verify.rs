//! `verify`: whether archives are as they were sealed.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use walkdir::WalkDir;

use super::exit::Exit;
use super::reading::Running;
use super::writing::Writing;
use super::{archive_file, console};
use crate::collect::checked::{Checked, Integrity};
use crate::collect::verify::{self, Expected, Verdict};
use crate::discover::{self, Evidence};
use crate::model::human::{DisplayZone, count, number};
use crate::model::table::Table;
use crate::output::Writer;
use crate::output::terminal::{RED, YELLOW};
use crate::read::document::Document;
use crate::source::{Place, Source};

const EXAMPLES: &str = "\
One archive gives a row for each problem. Several, or a folder of them, give a
row for each archive.

Examples:
  oi-collect verify case.zip
  oi-collect verify cases/ -o custody.csv";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// An archive that `collect` wrote, packed or unpacked, or a folder of them
    #[arg(value_name = "FILE.zip", required = true)]
    archives: Vec<PathBuf>,

    /// The archive's hash as the case notes have it; FILE.zip.sha256 is checked in any case
    #[arg(long, value_name = "HASH", value_parser = |text: &str| hash_in(text).ok_or("expected 64 hex digits"))]
    sha256: Option<String>,

    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    writing: Writing,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
    for path in &args.archives {
        path.metadata().with_context(|| cannot_verify(path))?;
        found.extend(archives_in(path));
    }
    found.sort();
    found.retain(|path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())));
    if let Some(output) = args.writing.file() {
        let checked = found.iter().flat_map(|path| [path.clone(), archive_file::sidecar(path)]);
        Evidence::default().keep_out(&Vec::from_iter(checked), output)?;
    }
    match &args.archives[..] {
        [only] if found.contains(only) => one(args, only),
        _ => several(args, &found),
    }
}

fn one(args: &Args, path: &Path) -> anyhow::Result<Exit> {
    let verdict = check(args, path).with_context(|| cannot_verify(path))?;
    write(args.writing.table()?, &verdict.problems)?;
    if !verdict.problems.is_empty() {
        let problems = count(verdict.problems.len() as u64, "problem");
        console::styled(RED, &format!("Not intact: {problems}"));
        return Ok(Exit::CheckFailed);
    }
    if !args.running.quiet {
        tell_intact(&verdict, &args.writing.display.zone());
    }
    Ok(Exit::Finished)
}

fn several(args: &Args, paths: &[PathBuf]) -> anyhow::Result<Exit> {
    ensure!(args.sha256.is_none(), "--sha256 is the hash of one zip");
    let table = args.writing.table()?;
    let checked = |path: &PathBuf| Checked::new(path.display().to_string(), check(args, path));
    let rows: Vec<_> = paths.iter().map(checked).collect();
    write(table, &rows)?;
    for row in &rows {
        let style = if row.integrity == Integrity::NotIntact { RED } else { YELLOW };
        row.problems.iter().for_each(|it| console::styled(style, &format!("{}: {it}", row.path)));
        if !args.running.quiet && row.collection().is_some_and(|it| !it.complete) {
            console::styled(YELLOW, &format!("{}: the collection itself was incomplete", row.path));
        }
    }
    let [intact, not_intact, not_checked] =
        [Integrity::Intact, Integrity::NotIntact, Integrity::NotChecked]
            .map(|wanted| rows.iter().filter(|row| row.integrity == wanted).count() as u64);
    if !args.running.quiet {
        console::note(&format!(
            "{}: {} intact, {} not intact, {} not checked",
            count(rows.len() as u64, "archive"),
            number(intact),
            number(not_intact),
            number(not_checked)
        ));
    }
    Ok(match (not_intact, not_checked) {
        (1.., _) => Exit::CheckFailed,
        (_, 1..) => Exit::Incomplete,
        _ => Exit::Finished,
    })
}

/// `path` itself, unless it is a folder with archives below it. Whatever may be one is among them, so
/// that it is named if it cannot be checked. A `.sha256` file stands for its archive, which can be gone.
fn archives_in(path: &Path) -> Vec<PathBuf> {
    let (mut found, mut entries) = (Vec::new(), WalkDir::new(path).follow_links(true).into_iter());
    let is_unpacked = |folder: &Path| {
        folder.canonicalize().is_ok_and(|real| verify::is_archive(&Place::Disk(real.into())))
    };
    while let Some(entry) = entries.next() {
        match entry {
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) => {
                let is_named = |path: &Path| discover::is_named_as_archive(&path.to_string_lossy());
                found.extend(
                    error.path().filter(|it| it.is_dir() || is_named(it)).map(Path::to_owned),
                );
            }
            Ok(entry) if entry.file_type().is_dir() => {
                if is_unpacked(entry.path()) {
                    entries.skip_current_dir();
                    found.push(entry.into_path());
                }
            }
            Ok(entry) => {
                let name = entry.file_name().to_string_lossy().to_ascii_lowercase();
                if name.ends_with(".zip.sha256") {
                    found.push(entry.path().with_extension(""));
                } else if discover::is_named_as_archive(&name) {
                    found.push(entry.into_path());
                }
            }
        }
    }
    if found.is_empty() { vec![path.to_owned()] } else { found }
}

fn check(args: &Args, path: &Path) -> anyhow::Result<Verdict> {
    let threads = args.running.threads();
    if path.is_dir() {
        ensure!(args.sha256.is_none(), "--sha256 is the hash of a zip, not of a folder");
        return verify::unpacked(&Place::Disk(path.canonicalize()?.into()), threads);
    }
    let given = args.sha256.clone().map(|sha256| Expected { sha256, from: "--sha256".into() });
    match (Source::on_disk(path.to_owned()), saved_hash(path)?) {
        (Err(gone), Some(saved)) if gone.kind() == io::ErrorKind::NotFound => {
            Ok(Verdict::of_missing(&saved))
        }
        (file, saved) => verify::packed(&file?, given.into_iter().chain(saved).collect(), threads),
    }
}

fn saved_hash(archive: &Path) -> anyhow::Result<Option<Expected>> {
    let path = archive_file::sidecar(archive);
    let from = path.display().to_string();
    Ok(match std::fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        bytes => {
            let text = Document::decode(&bytes.with_context(|| format!("cannot read {from}"))?);
            Some(Expected { sha256: hash_in(text.text()).unwrap_or("no hash".into()), from })
        }
    })
}

/// As `sha256sum`, `shasum`, `certutil` or `Get-FileHash` prints it.
fn hash_in(text: &str) -> Option<String> {
    let mut words = text.split(|c: char| !c.is_ascii_hexdigit());
    words.find(|word| word.len() == 64).map(str::to_ascii_lowercase)
}

/// A closed pipe is ignored, so that the exit code still gives the verdict.
fn write<T: Table>(mut table: Writer<T>, rows: &[T]) -> io::Result<()> {
    match rows.iter().try_for_each(|row| table.write(row)).and_then(|()| table.finish()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
        _ => Ok(()),
    }
}

fn cannot_verify(path: &Path) -> String {
    format!("cannot verify {}", path.display())
}

fn tell_intact(verdict: &Verdict, zone: &DisplayZone) {
    console::note(&format!("Intact: {} match their hashes", count(verdict.members, "member")));
    if let Some(sha256) = &verdict.sha256 {
        console::note(&match &verdict.compared_with[..] {
            [] => format!(
                "SHA-256 {sha256}; no .sha256 file lies beside it, so compare this with the case notes"
            ),
            sources => format!("SHA-256 {sha256}, as in {}", sources.join(" and ")),
        });
    }
    let Some(collection) = &verdict.collection else { return };
    let facts = [
        collection.host.as_ref().map(|host| format!(" from {host}")),
        collection.started.map(|at| format!(" at {} {}", zone.time(at), zone.name())),
        collection.operator.as_ref().map(|operator| format!(" by {operator}")),
        collection.case.as_ref().map(|case| format!(" for case {case}")),
    ];
    console::note(&format!("Collected{}", String::from_iter(facts.into_iter().flatten())));
    if !collection.complete {
        console::styled(
            YELLOW,
            "The collection itself was incomplete; manifest.jsonl says what it lacks",
        );
    }
}
