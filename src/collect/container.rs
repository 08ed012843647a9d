//! The zip file: written straight through, and hashed on its way out.

use std::cell::RefCell;
use std::io::{self, BufWriter, Write};

use sha2::{Digest, Sha256};
use zip::write::{FullFileOptions, PreparedZipFile, StreamWriter, ZipFileBuilder};
use zip::{CompressionMethod, DateTime, System, ZipWriter};

use crate::model::Timestamp;
use crate::source::hex;
use crate::source::manifest::{COLLECTION, Collection, Line, MANIFEST, SUMS};

/// The fastest compression level, since time is scarcer than disk space in a response.
const EVIDENCE_LEVEL: i64 = 1;
pub const MANIFEST_LEVEL: u32 = 6;

/// Hashes what is written to the output. It stores its first error instead of returning it, because
/// a `ZipWriter` that gets an error prints to stderr.
pub struct HashingWriter<'a>(RefCell<Flow<'a>>);

struct Flow<'a> {
    out: BufWriter<&'a mut dyn Write>,
    hasher: Sha256,
    size: u64,
    failure: Option<io::Error>,
}

pub struct Container<'a, 'out> {
    zip: ZipWriter<StreamWriter<&'a HashingWriter<'out>>>,
    writer: &'a HashingWriter<'out>,
}

impl<'a> HashingWriter<'a> {
    pub fn new(out: &'a mut dyn Write) -> Self {
        let out = BufWriter::with_capacity(256 << 10, out);
        Self(RefCell::new(Flow { out, hasher: Sha256::new(), size: 0, failure: None }))
    }

    pub fn size(&self) -> u64 {
        self.0.borrow().size
    }

    /// The hash and size of all that was written.
    pub fn finish(&self) -> io::Result<(String, u64)> {
        self.check()?;
        let mut flow = self.0.borrow_mut();
        flow.out.flush()?;
        Ok((hex(flow.hasher.clone()), flow.size))
    }

    fn check(&self) -> io::Result<()> {
        // The error's kind is dropped, so that a closed pipe counts as a failure: it leaves the
        // archive incomplete.
        self.0
            .borrow()
            .failure
            .as_ref()
            .map_or(Ok(()), |cause| Err(io::Error::other(cause.to_string())))
    }
}

impl Write for &HashingWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut flow = self.0.borrow_mut();
        flow.hasher.update(bytes);
        flow.size += bytes.len() as u64;
        if flow.failure.is_none() {
            flow.failure = flow.out.write_all(bytes).err();
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<'a, 'out> Container<'a, 'out> {
    pub fn new(writer: &'a HashingWriter<'out>) -> Self {
        Self { zip: ZipWriter::new_stream(writer).set_auto_large_file(), writer }
    }

    pub fn writer(&self) -> &'a HashingWriter<'out> {
        self.writer
    }

    pub fn add(&mut self, member: PreparedZipFile) -> io::Result<()> {
        self.zip.add_prepared_file(member)?;
        self.writer.check()
    }

    /// Begins a member of any size, whose bytes are then written to the container.
    pub fn start(&mut self, name: &str, modified: Option<Timestamp>) -> io::Result<()> {
        Ok(self.zip.start_file(name, options(modified, EVIDENCE_LEVEL)?.large_file(true))?)
    }

    pub fn seal(mut self, collection: &Collection, lines: &[Line]) -> io::Result<()> {
        let at = collection.finished;
        let manifest = self.describe(MANIFEST, at, lines.iter().map(manifest_line))?;
        let text = serde_json::to_string_pretty(collection)? + "\n";
        let described = self.describe(COLLECTION, at, [text].into_iter())?;
        let members = lines.iter().filter(|line| line.status.has_member());
        let sums = members.filter_map(|line| Some((line.sha256.as_ref()?, &*line.archive_path)));
        let sums = sums.chain([(&manifest, MANIFEST), (&described, COLLECTION)]);
        self.describe(SUMS, at, sums.map(|(hash, name)| format!("{hash}  {name}\n")))?;
        self.zip.finish()?;
        Ok(())
    }

    /// Writes one of the archive's own files, and gives its hash.
    fn describe(
        &mut self,
        name: &str,
        at: Option<Timestamp>,
        parts: impl Iterator<Item = String>,
    ) -> io::Result<String> {
        self.zip.start_file(name, options(at, MANIFEST_LEVEL.into())?)?;
        let mut hasher = Sha256::new();
        for part in parts {
            hasher.update(&part);
            self.write_all(part.as_bytes())?;
        }
        Ok(hex(hasher))
    }
}

impl Write for Container<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.check().and_then(|()| self.zip.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A member that is compressed in memory, on any thread.
pub fn small_member(name: &str, modified: Option<Timestamp>) -> io::Result<ZipFileBuilder> {
    Ok(ZipFileBuilder::new(name, options(modified, EVIDENCE_LEVEL)?)?)
}

pub fn manifest_line(line: &Line) -> String {
    serde_json::to_string(line).expect("a line has only plain fields") + "\n"
}

/// Whatever a file's mode was, its unpacked copy is private and cannot be run.
fn options(
    modified: Option<Timestamp>,
    level: i64,
) -> io::Result<FullFileOptions<'static, 'static>> {
    let clock = modified.and_then(|at| {
        let (year, [month, day, hour, minute, second]) = at.fields();
        DateTime::from_date_and_time(year, month, day, hour, minute, second).ok()
    });
    let options = FullFileOptions::default()
        .compression_method(CompressionMethod::DEFLATE)
        .compression_level(Some(level))
        .system(System::Unix)
        .unix_permissions(0o600)
        .last_modified_time(clock.unwrap_or_default());
    match modified.and_then(|at| u32::try_from(at.millis() / 1000).ok()) {
        Some(seconds) => Ok(options.with_extended_timestamp(Some(seconds), None, None)?),
        None => Ok(options),
    }
}
