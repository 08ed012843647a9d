//! `collect`: a hashed evidence archive.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, ensure};

use super::archive_file::ArchiveFile;
use super::exit::Exit;
use super::filters::Owners;
use super::job::Job;
use super::reading::Reading;
use super::summary::ArchiveFacts;
use super::values::age_millis;
use super::{console, output_file};
use crate::collect::{self, Options, Receipt, Stop, Watch};
use crate::discover::Host;
use crate::model::human::{bytes, count, number};
use crate::model::{Name, NotRead, Timestamp};
use crate::source::manifest::{Collection, Status};
use crate::source::{os, printable};

const EXAMPLES: &str = "\
Examples:
  oi-collect collect -o case.zip --case IR-42
  oi-collect collect --all-users -o /media/usb/ --time-limit 9m --max-size 2G
  oi-collect collect /mnt/image -o - | ssh vault 'cat > case.zip'";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The archive: a file, a folder for <host>_<UTC time>.zip, or - for stdout
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// Replace an existing FILE
    #[arg(long)]
    force: bool,

    /// A case reference, recorded in the archive
    #[arg(long, value_name = "ID")]
    case: Option<String>,

    /// Who collects, recorded in the archive
    #[arg(long, value_name = "NAME")]
    operator: Option<String>,

    /// Skip the agent's files in project folders
    #[arg(long)]
    no_projects: bool,

    /// Copy credential files too, and not only list and hash them
    #[arg(long)]
    include_credentials: bool,

    /// Seal the archive after this long, such as 25s or 9m; the most valuable files go first
    #[arg(long, value_name = "TIME", value_parser = duration)]
    time_limit: Option<Duration>,

    /// Keep the archive under this size, such as 500M or 2GiB
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_size: Option<u64>,

    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    owners: Owners,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let (started, clock) = (Timestamp::now(), Instant::now());
    let criteria = args.owners.criteria();
    let to_stdout = args.output.as_os_str() == "-";
    ensure!(!to_stdout || !io::stdout().is_terminal(), "-o - would write a zip to the terminal");
    ensure!(!to_stdout || !args.reading.prints_summary(), "-o and --summary both name stdout");
    ensure!(
        !args.reading.has_raw_inputs(),
        "collect copies files, and raw bytes have none; keep the image itself as the evidence"
    );
    Job::run(&args.reading, &criteria, args.force, |job| {
        let files = job.evidence.homes().flat_map(|home| &home.files);
        job.progress.expect(files.map(|file| file.source.meta.size).sum());
        job.interrupt.leave_time_to_seal();
        let (interrupt, progress) = (job.interrupt.clone(), job.progress.clone());
        let stop = || match interrupt.check() {
            Ok(()) => {
                args.time_limit.filter(|&limit| clock.elapsed() >= limit).map(|_| Stop::TimeLimit)
            }
            Err(_) => Some(Stop::Interrupt),
        };
        let options = Options {
            collection: args.collection(started),
            projects: !args.no_projects,
            credentials: args.include_credentials,
            max_size: args.max_size,
            threads: args.reading.running.threads(),
            watch: Watch { stop: &stop, progress: &|bytes| progress.advance(bytes) },
        };
        let host = options.collection.host.clone().or_else(|| only_host(&job.evidence.hosts));
        let write = |out: &mut dyn io::Write, name: &Path| {
            // A closed pipe is an ordinary error here, because it leaves the archive incomplete.
            collect::write(job.evidence, options, out)
                .map_err(|cause| anyhow!("cannot write {}: {cause}", name.display()))
        };
        let (receipt, path) = if to_stdout {
            (write(&mut io::stdout(), "the archive".as_ref())?, None)
        } else if output_file::is_stream(&args.output) {
            (write(&mut output_file::create(&args.output, false)?, &args.output)?, None)
        } else {
            let path = args.path(host.as_deref(), started)?;
            job.keep_out(&path)?;
            let mut file = ArchiveFile::create(&path, args.force)?;
            let receipt = write(file.out(), &path)?;
            file.commit(&receipt.sha256)
                .with_context(|| format!("cannot write {}", path.display()))?;
            (receipt, Some(path))
        };
        job.progress.clear();
        let (path, sha256) = (path.map(|path| path.display().to_string()), receipt.sha256.clone());
        match &path {
            Some(path) if !args.reading.prints_summary() => {
                console::print(&format!("{sha256}  {path}"))
            }
            _ => console::note(&format!("SHA-256 {sha256}")),
        }
        job.summary.archive = Some(ArchiveFacts { path, sha256, bytes: receipt.size });
        Ok(account_for(job, &receipt, args.max_size))
    })
}

impl Args {
    fn collection(&self, started: Timestamp) -> Collection {
        let (request, live) = (self.reading.request(false), self.reading.inputs.is_empty());
        let host = request.host_label.as_deref().map(String::from);
        let zone = request.zone.as_ref().and_then(|zone| zone.name()).map(String::from);
        Collection {
            case: self.case.clone(),
            operator: self.operator.clone(),
            arguments: std::env::args_os().skip(1).map(|word| printable(&word).into()).collect(),
            started: Some(started),
            live,
            agent: Some(request.agent.to_string()),
            host: host.or_else(|| os::host_name().filter(|_| live)),
            time_zone: zone.or_else(|| iana_time_zone::get_timezone().ok().filter(|_| live)),
            ..Collection::default()
        }
    }

    fn path(&self, host: Option<&str>, started: Timestamp) -> anyhow::Result<PathBuf> {
        if !self.output.is_dir() {
            let is_folder = printable(self.output.as_os_str()).ends_with(std::path::is_separator);
            ensure!(!is_folder, "cannot write to {}: no such folder", self.output.display());
            let is_tar = self
                .output
                .extension()
                .is_some_and(|end| ["tar", "gz", "tgz", "zst"].iter().any(|tar| end == *tar));
            ensure!(!is_tar, "the archive is a zip, which {} does not say", self.output.display());
            return Ok(self.output.clone());
        }
        // The host's name comes from the evidence, so it must not be able to form a path.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '.');
        let host = host.unwrap_or("unknown").replace(|c| !is_plain(c), "_");
        let host: String = host.trim_start_matches(['.', '-']).chars().take(100).collect();
        Ok(self.output.join(format!("{host}_{}.zip", started.format("%Y%m%dT%H%M%SZ"))))
    }
}

fn only_host(hosts: &[Host]) -> Option<String> {
    let [Host { name, .. }] = hosts else { return None };
    name.as_deref().map(String::from)
}

fn account_for(job: &mut Job, receipt: &Receipt, max_size: Option<u64>) -> Exit {
    let with = |status| receipt.lines.iter().filter(move |line| line.status == status);
    let members = || receipt.lines.iter().filter(|line| line.status.has_member());
    let size = members().filter_map(|line| line.size).sum();
    let mut counts = format!(
        "{} collected ({}), in {}",
        count(members().count() as u64, "file"),
        bytes(size),
        bytes(receipt.size)
    );
    for (status, words) in [
        (Status::Changed, "changed meanwhile"),
        (Status::Withheld, "withheld as credentials"),
        (Status::Excluded, "excluded"),
    ] {
        let lines = with(status).count() as u64;
        counts.extend((lines > 0).then(|| format!("; {} {words}", number(lines))));
    }
    job.summary.lines.extend(receipt.remarks.iter().cloned().chain([counts]));
    if max_size.is_some_and(|max| receipt.size > max) {
        job.summary.lines.push("The manifest alone takes the archive past --max-size".into());
    }
    let gaps = receipt.lines.iter().filter(|line| line.status.is_gap());
    let gaps = gaps.map(|line| NotRead {
        path: line.path.clone(),
        cause: line.reason.clone().unwrap_or_default(),
        host: line.host.as_deref().map(Name::from),
    });
    job.summary.stats.not_read = gaps.collect();
    job.summary.has_all_gaps = true;
    if let Some(stop) = receipt.stopped_by.filter(|&stop| stop != Stop::SizeLimit) {
        let cause = format!("stopped by {stop}; project folders may be missing from the manifest");
        job.summary
            .stats
            .not_read
            .insert(0, NotRead { path: "the collection".into(), cause, host: None });
    }
    if job.interrupt.check().is_err() { Exit::Interrupted } else { Exit::Finished }
}

/// A bare number is seconds.
fn duration(text: &str) -> Result<Duration, &'static str> {
    let millis = age_millis(text).or_else(|| age_millis(&format!("{text}s")));
    millis
        .map(|millis| Duration::from_millis(millis as u64))
        .ok_or("expected a time such as 25s, 9m or 1h")
}

/// `M` and `MB` are powers of 1000, `MiB` of 1024.
fn size(text: &str) -> Result<u64, &'static str> {
    let (amount, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.to_ascii_lowercase();
    let unit = unit.strip_suffix('b').unwrap_or(&unit);
    let (unit, base) = unit.strip_suffix('i').map_or((unit, 1000_f64), |unit| (unit, 1024.0));
    let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == unit);
    let amount = amount.trim().parse::<f64>().ok().filter(|amount| *amount >= 0.0);
    let size = amount.zip(power).map(|(amount, power)| (amount * base.powi(power as i32)) as u64);
    size.ok_or("expected a size such as 500M, 1.5GB or 2GiB")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_are_read_as_people_write_them() {
        let sizes = ["700", "20k", "500M", "1.5 GB", "2GiB"].map(|text| size(text).unwrap());
        assert_eq!(sizes, [700, 20_000, 500_000_000, 1_500_000_000, 2 << 30]);
        assert!(["", "M", "-1", "5 parsecs", "NaN"].iter().all(|text| size(text).is_err()));
        assert_eq!(
            ["90", "25s", "9m"].map(|text| duration(text).unwrap().as_secs()),
            [90, 25, 540]
        );
    }
}
