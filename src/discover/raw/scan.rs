//! Opens each raw input, and gathers the lines and the pages in it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use foldhash::HashSet;
use walkdir::WalkDir;

use super::join::Runs;
use super::{Input, Medium, Scanning, Stretch};
use crate::model::Name;
use crate::parse::stores::store;
use crate::read::lines::Stored;
use crate::read::raw::{self, Find, Sweep, Swept};
use crate::read::sqlite::scattered::Scattered;
use crate::source::raw::RawInput;
use crate::source::{ReadAt, Source, Spool, archive, printable};

/// Well under any system's limit on open files.
const MAX_OPEN: usize = 64;

#[derive(Default)]
pub struct Found {
    pub inputs: Vec<Input>,
    pub stretches: Vec<Stretch>,
    pub scanned_bytes: u64,
}

/// What one input holds.
#[derive(Default)]
struct Contents {
    /// Its place among the inputs.
    input: usize,
    runs: Option<Runs>,
    /// Those of its frames.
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
    let opened = Vec::from_iter(
        listed.iter().map(|(path, _)| RawInput::open(path, listed.len() > MAX_OPEN)),
    );
    (scanning.expect)(opened.iter().flatten().filter_map(RawInput::size).sum());
    for ((path, is_named), opened) in listed.into_iter().zip(opened) {
        let mut input = Input::new(&path, host);
        match opened {
            Ok(opened) => {
                input.path = matches!(opened, RawInput::Disk(_)).then_some(path);
                let (threads, progress) = (scanning.threads, scanning.progress);
                let wants_page = &|page: &[u8]| !store::tables_in(page).is_empty();
                let mut contents = Contents { input: found.inputs.len(), ..Contents::default() };
                let swept = Sweep { wants_page, threads, spool, progress }
                    .over(opened, &mut |bytes, find| contents.take(bytes, find).and(progress(0)))?;
                found.add(&mut input, swept, contents, is_named)?;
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
    let bytes = match source.is_on_disk() && !stored.is_compressed() {
        true => source.random_access(),
        false => spool.copy(&mut stored),
    };
    Ok(lines_in(Medium { input: 0, bytes: bytes?, frame: None }).unwrap_or_default())
}

fn lines_in(medium: Medium) -> io::Result<Vec<Stretch>> {
    let (bytes, mut runs) = (medium.bytes.clone(), Runs::new(medium.into(), false));
    raw::records(&bytes, &mut |_, find| match find {
        Find::Record(record) => runs.take(record),
        _ => Ok(()),
    })?;
    runs.finish()
}

impl Found {
    fn add(
        &mut self,
        input: &mut Input,
        swept: Swept,
        mut contents: Contents,
        is_named: bool,
    ) -> io::Result<()> {
        append(&mut contents.stretches, contents.runs.map_or(Ok(Vec::new()), Runs::finish)?);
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
    fn take(&mut self, bytes: &Arc<dyn ReadAt>, find: Find) -> io::Result<()> {
        let medium = |bytes, frame| Medium { input: self.input, bytes, frame };
        match find {
            Find::Record(record) => {
                let new = || Runs::new(medium(bytes.clone(), None).into(), true);
                self.runs.get_or_insert_with(new).take(record)?;
            }
            Find::Page { offset, bytes } => {
                let tables = store::tables_in(bytes);
                self.pages.extend((!tables.is_empty()).then_some(offset));
                self.has_sure_page |= tables.iter().any(|table| table.is_distinctive());
            }
            Find::Frame { offset, contents } => {
                self.starts_with_frame |= offset == 0;
                let mut stretches = lines_in(medium(contents, Some(offset)))?;
                stretches.retain(|stretch| stretch.format.is_rollout());
                append(&mut self.stretches, stretches);
            }
        }
        Ok(())
    }
}

/// Keeps the numbers of the runs apart.
fn append(all: &mut Vec<Stretch>, mut more: Vec<Stretch>) {
    let first_run = all.last().map_or(0, |last| last.run + 1);
    more.iter_mut().for_each(|stretch| stretch.run += first_run);
    all.append(&mut more);
}
