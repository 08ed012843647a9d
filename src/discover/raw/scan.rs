//! Opens each raw input, and gathers the lines and the pages in it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use foldhash::HashSet;
use walkdir::WalkDir;

use super::runs::Runs;
use super::{Input, Medium, Scanning, Stretch};
use crate::model::Name;
use crate::parse::stores::store;
use crate::read::lines::Stored;
use crate::read::raw::{self, Find, Swept};
use crate::read::sqlite::scattered::Scattered;
use crate::source::raw::RawInput;
use crate::source::{Source, Spool, archive, printable};

#[derive(Default)]
pub struct Found {
    pub inputs: Vec<Input>,
    pub stretches: Vec<Stretch>,
    pub scanned_bytes: u64,
}

/// What one medium holds.
#[derive(Default)]
struct Contents {
    stretches: Vec<Stretch>,
    pages: Vec<u64>,
    /// Some page has a row that no other program would write.
    has_sure_page: bool,
    starts_with_frame: bool,
}

pub fn shown(path: &Path) -> Name {
    printable(path.as_os_str()).into()
}

/// A folder stands for the files in it, such as those that a carver has written.
pub fn inputs(
    paths: &[PathBuf],
    host: &Option<Name>,
    spool: &Spool,
    scanning: &Scanning,
) -> anyhow::Result<Found> {
    let (mut found, mut listed, mut met) = (Found::default(), Vec::new(), HashSet::default());
    for path in paths {
        if path.as_os_str() != "-" && !is_device_path(path) {
            path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
        }
        if !path.is_dir() {
            listed.push((path.clone(), true));
            continue;
        }
        for entry in WalkDir::new(path).sort_by_file_name() {
            match entry {
                Ok(entry) if entry.file_type().is_file() => listed.push((entry.into_path(), false)),
                Ok(_) => {}
                Err(error) => {
                    let cause = error.io_error().map_or(error.to_string(), io::Error::to_string);
                    let input = Input::new(error.path().unwrap_or(path), host);
                    found.inputs.push(Input { faults: vec![cause], ..input });
                }
            }
        }
    }
    listed.retain(|(path, _)| met.insert(path.canonicalize().unwrap_or(path.clone())));
    let opened = Vec::from_iter(listed.iter().map(|(path, _)| RawInput::open(path)));
    (scanning.expect)(opened.iter().flatten().filter_map(RawInput::size).sum());
    for ((path, is_named), opened) in listed.into_iter().zip(opened) {
        let mut input = Input::new(&path, host);
        match opened {
            Ok(opened) => {
                input.path = matches!(opened, RawInput::Disk(_)).then_some(path);
                let is_agents = |page: &[u8]| !store::tables_in(page).is_empty();
                let swept =
                    raw::sweep(opened, &is_agents, scanning.threads, spool, scanning.progress)?;
                found.add(&mut input, swept, is_named, spool, scanning)?;
            }
            Err(cause) => input.faults.push(cause.to_string()),
        }
        if input.bytes.is_some() || !input.faults.is_empty() {
            found.inputs.push(input);
        }
    }
    Ok(found)
}

/// Such as `\\.\PhysicalDrive0`, which has no metadata.
fn is_device_path(path: &Path) -> bool {
    cfg!(windows) && path.as_os_str().as_encoded_bytes().starts_with(br"\\.\")
}

/// The lines of a file of the evidence. What cannot be read of it is reported by the timeline.
pub fn file(source: &Source, spool: &Spool) -> io::Result<Vec<Stretch>> {
    let Ok(mut stored) = source.stream_either_form().and_then(Stored::open) else {
        return Ok(Vec::new());
    };
    let medium = Medium { input: 0, bytes: spool.copy(&mut stored)?, frame: None };
    lines_in(medium)
}

fn lines_in(medium: Medium) -> io::Result<Vec<Stretch>> {
    let (bytes, mut runs) = (medium.bytes.clone(), Runs::new(medium.into(), false));
    raw::search(&bytes, raw::all_chunks(bytes.size()?), None, &mut |find| match find {
        Find::Record(record) => runs.take(record),
        _ => Ok(()),
    })?;
    Ok(runs.finish())
}

impl Found {
    fn add(
        &mut self,
        input: &mut Input,
        swept: Swept,
        is_named: bool,
        spool: &Spool,
        scanning: &Scanning,
    ) -> io::Result<()> {
        let contents = Contents::of(self.inputs.len(), &swept, spool, scanning)?;
        self.scanned_bytes += swept.size;
        input.faults = swept.faults;
        let is_unpacked = contents.starts_with_frame;
        if let Some(what) = archive::packing(&swept.head).filter(|_| is_named && !is_unpacked) {
            let advice = "convert or unlock it, or pipe its contents in";
            input
                .faults
                .push(format!("it is {what}, which was searched only as it lies; {advice}"));
        }
        if contents.has_sure_page {
            let pages = Scattered { input: swept.bytes.clone(), offsets: contents.pages };
            input.pages = Some(pages.into());
        }
        if contents.has_sure_page || !contents.stretches.is_empty() {
            input.bytes = Some(swept.bytes);
        }
        append(&mut self.stretches, contents.stretches);
        Ok(())
    }
}

impl Contents {
    fn of(input: usize, swept: &Swept, spool: &Spool, scanning: &Scanning) -> io::Result<Self> {
        let medium = Arc::new(Medium { input, bytes: swept.bytes.clone(), frame: None });
        let (mut contents, mut runs) = (Self::default(), Runs::new(medium, true));
        raw::search(&swept.bytes, swept.chunks.iter().copied(), Some(spool), &mut |find| {
            match find {
                Find::Record(record) => runs.take(record)?,
                Find::Page { offset, bytes } => {
                    let tables = store::tables_in(bytes);
                    contents.pages.extend((!tables.is_empty()).then_some(offset));
                    contents.has_sure_page |= tables.iter().any(|table| table.is_distinctive());
                }
                Find::Frame { offset, contents: bytes } => {
                    contents.starts_with_frame |= offset == 0;
                    let medium = Medium { input, bytes, frame: Some(offset) };
                    append(&mut contents.stretches, lines_in(medium)?);
                }
            }
            (scanning.progress)(0)
        })?;
        append(&mut contents.stretches, runs.finish());
        Ok(contents)
    }
}

/// Keeps the numbers of the runs apart.
fn append(all: &mut Vec<Stretch>, mut more: Vec<Stretch>) {
    let first_run = all.last().map_or(0, |last| last.run + 1);
    more.iter_mut().for_each(|stretch| stretch.run += first_run);
    all.append(&mut more);
}
