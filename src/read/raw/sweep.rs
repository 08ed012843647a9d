//! The one pass over all of an input.

use std::cell::RefCell;
use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::frame::{self, FIRST_BLOCK_BYTES, OpenFrame};
use super::hits::{self, Hit};
use super::{CHUNK_BYTES, Each, Search};
use crate::read::ordered;
use crate::read::sqlite::scattered::PAGE_BYTES;
use crate::source::raw::{Disk, KeptParts, RawInput};
use crate::source::{ReadAt, Spool, archive};

/// How many chunks of a disk a thread takes at once. It reads them one by one into one buffer.
const CHUNKS_PER_JOB: usize = 16;
const HEAD_BYTES: usize = archive::HEAD_BYTES as usize;

/// Whether a leaf page of SQLite is of interest.
type WantsPage<'a> = &'a (dyn Fn(&[u8]) -> bool + Sync);

pub struct Sweep<'a> {
    pub wants_page: WantsPage<'a>,
    pub threads: usize,
    pub spool: &'a Spool,
    /// Takes each further amount of bytes read. Its error ends the sweep.
    pub progress: &'a dyn Fn(u64) -> io::Result<()>,
}

pub struct Swept {
    /// The input, or all of a pipe that can matter.
    pub bytes: Arc<dyn ReadAt>,
    pub size: u64,
    /// Its first bytes.
    pub head: Vec<u8>,
    /// What could not be read.
    pub faults: Vec<String>,
}

impl Sweep<'_> {
    /// Gives `each` the finds in order. An error of the input is no `Err`, but among the faults.
    pub fn over(&self, input: RawInput, each: Each) -> io::Result<Swept> {
        match input {
            RawInput::Disk(disk) => self.disk(disk, each),
            RawInput::Pipe(pipe) => self.pipe(pipe, each),
        }
    }

    fn disk(&self, disk: Arc<Disk>, each: Each) -> io::Result<Swept> {
        let Self { wants_page, threads, spool, progress } = *self;
        thread_local! {
            static WINDOW: RefCell<Vec<u8>> = RefCell::new(vec![0; CHUNK_BYTES + PAGE_BYTES]);
        }
        let (end, has_ended) = (disk.size.unwrap_or(u64::MAX), AtomicBool::new(false));
        let step = CHUNKS_PER_JOB * CHUNK_BYTES;
        let starts = (0..end).step_by(step).take_while(|_| !has_ended.load(Relaxed));
        let search = |start: u64| {
            let (mut chunks, mut size) = (Vec::new(), 0);
            for offset in (start..end).step_by(CHUNK_BYTES).take(CHUNKS_PER_JOB) {
                let length = WINDOW.with_borrow_mut(|window| {
                    let length = disk.read_at(window, offset).unwrap_or(0);
                    chunks.extend(has_start(&window[..length], wants_page).then_some(offset));
                    length.min(CHUNK_BYTES)
                });
                size += length as u64;
                if length < CHUNK_BYTES {
                    has_ended.store(true, Relaxed);
                    break;
                }
            }
            (chunks, size)
        };
        let bytes: Arc<dyn ReadAt> = disk.clone();
        let (mut closely, mut size, mut is_over) = (Search::new(&bytes, Some(spool)), 0, false);
        let threads = if end > step as u64 { threads } else { 1 };
        ordered::map(
            starts.map(|start| (start, CHUNK_BYTES)),
            threads,
            search,
            |(found, length)| {
                if !is_over {
                    found.into_iter().try_for_each(|chunk| closely.chunk(chunk, each))?;
                    size += length;
                    is_over = length < step as u64;
                }
                progress(length)
            },
        )?;

        let mut head = vec![0; HEAD_BYTES];
        let length = disk.read_at(&mut head, 0)?;
        head.truncate(length);
        let describe = |(range, cause): (std::ops::Range<u64>, String)| match disk.size {
            None if range.end > size => {
                format!("nothing after byte {} was read: {cause}", range.start)
            }
            _ => format!("bytes {} to {} were skipped: {cause}", range.start, range.end - 1),
        };
        let bad = disk.bad_ranges().into_iter().filter(|(range, _)| range.start <= size);
        let mut faults = Vec::from_iter(bad.map(describe));
        if disk.size.is_some_and(|stated| size < stated) {
            faults.push(format!("it ends at byte {size}, although its size is {end}"));
        }
        Ok(Swept { bytes: disk, size, head, faults })
    }

    /// A pipe cannot be read again, so the chunks that matter are copied to the spool.
    fn pipe(&self, mut pipe: Box<dyn Read + Send>, each: Each) -> io::Result<Swept> {
        let Self { wants_page, threads, spool, progress } = *self;
        let (mut ahead, mut is_open, mut fault) = (Vec::new(), true, None);
        let windows = std::iter::from_fn(|| {
            let mut window = Vec::with_capacity(CHUNK_BYTES + FIRST_BLOCK_BYTES);
            window.append(&mut ahead);
            if is_open {
                let wanted = CHUNK_BYTES + FIRST_BLOCK_BYTES - window.len();
                let read = pipe.by_ref().take(wanted as u64).read_to_end(&mut window);
                is_open = read.as_ref().is_ok_and(|&count| count == wanted);
                fault = read.err();
            }
            ahead.extend_from_slice(window.get(CHUNK_BYTES..).unwrap_or_default());
            (!window.is_empty()).then_some((window, CHUNK_BYTES + FIRST_BLOCK_BYTES))
        });
        let search = |window: Vec<u8>| (has_start(&window, wants_page), window);
        let mut copy = PipeCopy::new(spool);
        ordered::map(windows, threads, search, |(has_start, window)| {
            progress(window.len().min(CHUNK_BYTES) as u64)?;
            copy.take(window, has_start)
        })?;
        let PipeCopy { parts, chunks, size, head, .. } = copy;
        let faults = fault.map(|cause| format!("nothing after byte {size} was read: {cause}"));
        let bytes: Arc<dyn ReadAt> = Arc::new(parts);
        let mut closely = Search::new(&bytes, Some(spool));
        chunks.into_iter().try_for_each(|chunk| closely.chunk(chunk, each))?;
        Ok(Swept { bytes: bytes.clone(), size, head, faults: Vec::from_iter(faults) })
    }
}

fn has_start(window: &[u8], wants_page: WantsPage) -> bool {
    hits::in_chunk(window).any(|(at, hit)| match hit {
        Hit::Record => true,
        Hit::Page => wants_page(&window[at..at + PAGE_BYTES]),
        Hit::Frame => frame::holds_records(&window[at..]) != Some(false),
    })
}

struct PipeCopy {
    parts: KeptParts,
    chunks: Vec<u64>,
    size: u64,
    head: Vec<u8>,
    /// The chunk before, unless it was kept.
    before: Vec<u8>,
    /// A record or a page can reach into the next chunk.
    reaches_on: bool,
    frame: Option<OpenFrame>,
}

impl PipeCopy {
    fn new(spool: &Spool) -> Self {
        let (chunks, size, head, before, reaches_on, frame) = Default::default();
        Self { parts: KeptParts::new(spool), chunks, size, head, before, reaches_on, frame }
    }

    fn take(&mut self, mut window: Vec<u8>, has_start: bool) -> io::Result<()> {
        let (offset, chunk) = (self.size, &window[..window.len().min(CHUNK_BYTES)]);
        self.size += chunk.len() as u64;
        if offset == 0 {
            self.head = chunk[..chunk.len().min(HEAD_BYTES)].to_vec();
        }
        if !has_start && !self.reaches_on && self.frame.is_none() {
            window.truncate(CHUNK_BYTES);
            self.before = window;
            return Ok(());
        }
        self.frame.take_if(|frame| !frame.goes_on_after(chunk));
        if has_start {
            self.chunks.push(offset);
            // Whether a page is in one piece shows in the bytes before it.
            let before = std::mem::take(&mut self.before);
            let tail = &before[before.len().saturating_sub(PAGE_BYTES)..];
            self.parts.keep(offset - tail.len() as u64, tail)?;
            let holds_records = |&at: &usize| frame::holds_records(&window[at..]) == Some(true);
            if let Some(at) = hits::frames(&window).filter(holds_records).last() {
                let mut frame = OpenFrame::new()?;
                self.frame = frame.goes_on_after(&chunk[at..]).then_some(frame);
            }
        }
        self.reaches_on = has_start || self.reaches_on && chunk.iter().all(|&byte| byte >= b' ');
        self.parts.keep(offset, chunk)
    }
}
