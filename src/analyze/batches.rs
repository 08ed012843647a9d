//! Works on a stream of items on every thread, and takes the results in order.

use std::sync::mpsc;
use std::{io, mem, panic, thread};

use crate::model::Fact;
use crate::read::ordered;

/// About how much text goes to another thread at a time.
const BATCH_BYTES: usize = 256 << 10;

/// As much as the main thread has on Linux, since `feed` runs the parsers.
const FEEDER_STACK: usize = 8 << 20;

/// Reads the evidence, and gives each fact to its argument.
pub trait ReadFacts:
    FnOnce(&mut dyn FnMut(Fact) -> io::Result<()>) -> io::Result<()> + Send
{
}

impl<F: FnOnce(&mut dyn FnMut(Fact) -> io::Result<()>) -> io::Result<()> + Send> ReadFacts for F {}

pub struct Batcher<Item> {
    sender: mpsc::SyncSender<(Vec<Item>, usize)>,
    items: Vec<Item>,
    bytes: usize,
}

/// `take` runs on the caller's thread.
pub fn run<Item: Send, Done: Send>(
    threads: usize,
    feed: impl FnOnce(&mut Batcher<Item>) -> io::Result<()> + Send,
    work: impl Fn(Vec<Item>) -> Vec<Done> + Sync,
    mut take: impl FnMut(Done) -> io::Result<()>,
) -> io::Result<()> {
    let (sender, batches) = mpsc::sync_channel(4);
    thread::scope(|scope| {
        let feeder = thread::Builder::new().stack_size(FEEDER_STACK).spawn_scoped(scope, || {
            let mut batcher = Batcher { sender, items: Vec::new(), bytes: 0 };
            feed(&mut batcher)?;
            batcher.flush()
        })?;
        let consume = |results: Vec<Done>| results.into_iter().try_for_each(&mut take);
        let taken = ordered::map(batches.into_iter(), threads, work, consume);
        taken.and(feeder.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
    })
}

impl<Item> Batcher<Item> {
    /// `bytes` is roughly the memory that the item holds outside itself.
    pub fn push(&mut self, item: Item, bytes: usize) -> io::Result<()> {
        self.bytes += bytes.max(size_of::<Item>());
        self.items.push(item);
        if self.bytes < BATCH_BYTES { Ok(()) } else { self.flush() }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let batch = (mem::take(&mut self.items), mem::take(&mut self.bytes));
        self.sender.send(batch).map_err(|_| io::Error::other("the search has stopped"))
    }
}
