//! `--raw` on a disk image, against `cat`.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use walkdir::WalkDir;

use crate::report::Target::{self, AtLeast, AtMost};
use crate::report::Unit::{Megabytes, Times};
use crate::runner::{Runner, in_turns};
use crate::session::{ANSWER, LOG_MESSAGE};
use crate::shapes::Shape;
use crate::text::Writer;

pub const FILE: &str = "disk.img";
const BLOCK: usize = 4096;
/// How much there is of each kind of other data, before it is used again.
const PIECE_BYTES: usize = 1 << 20;

/// Writes an image of about `bytes` beside `home`: its files, each in one piece, among other data.
pub fn write(home: &Path, bytes: u64, text: &mut Writer) -> io::Result<()> {
    let files = WalkDir::new(home).sort_by_file_name().into_iter().flatten();
    let files = Vec::from_iter(files.filter(|entry| entry.file_type().is_file()));
    let mut out = BufWriter::new(File::create(home.with_file_name(FILE))?);
    let program = fs::read(std::env::current_exe()?)?;
    let [code, logs] = [false, true].map(|is_log| {
        let mut piece = Vec::new();
        while piece.len() < PIECE_BYTES {
            piece
                .extend(if is_log { log_line(text) } else { text.code(ANSWER).to_owned() }.bytes());
        }
        piece
    });
    let (pieces, mut written) = (bytes as usize / PIECE_BYTES, 0);
    let mut program_pieces = program.chunks_exact(PIECE_BYTES).cycle();
    let mut random = vec![0; PIECE_BYTES];
    for number in 1..=pieces {
        out.write_all(match number % 10 {
            0 => &logs[..PIECE_BYTES],
            1 | 2 => &code[..PIECE_BYTES],
            3 | 4 => program_pieces.next().unwrap_or_default(),
            5 | 6 => &[0; PIECE_BYTES],
            _ => {
                text.rng.fill(&mut random);
                &random
            }
        })?;
        let due = files.len() * number / pieces;
        for file in &files[std::mem::replace(&mut written, due)..due] {
            let mut contents = fs::read(file.path())?;
            contents.resize(contents.len().next_multiple_of(BLOCK), 0);
            out.write_all(&contents)?;
        }
    }
    out.flush()
}

fn log_line(text: &mut Writer) -> String {
    let line = serde_json::json!({"level": "info", "message": text.code(LOG_MESSAGE)}).to_string();
    format!("{{\"timestamp\":\"2026-03-02T09:00:00.000Z\",{}\n", &line[1..])
}

pub fn scan(runner: &mut Runner) -> Result<()> {
    let image = runner.image(Shape::Disk)?;
    let disk = image.root.join(FILE);
    let rows = runner.count_events(&["timeline", "--raw"], &disk)?;
    ensure!(rows == image.facts.events, "{} events, but {rows} rows", image.facts.events);
    let bytes = disk.metadata()?.len();
    // `inventory` only scans. `timeline` also parses the home, on one core.
    for (name, target) in [("inventory", AtLeast(0.5)), ("timeline", Target::None)] {
        let (job, mut cat) = (format!("`{name} --raw`"), Command::new("cat"));
        cat.arg(&disk);
        let mut commands = [runner.program(&[name, "--raw"], &disk), cat];
        let [own, cat] = in_turns(&mut commands, 3 * runner.options.runs)?;
        runner.report.run(&image.name, &job, bytes, own);
        runner.report.run(&image.name, "`cat`, in turns with that", bytes, cat);
        runner.report.figure(
            &format!("{job}, speed against cat"),
            cat.seconds / own.seconds,
            Times,
            target,
        );
        runner.report.figure(
            &format!("{job}, peak memory"),
            own.peak_mb(),
            Megabytes,
            AtMost(128.0),
        );
    }
    Ok(())
}
