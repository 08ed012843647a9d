//! Works on a stream of items on every thread, and takes the results in order.

use std::convert::Infallible;
use std::sync::mpsc;
use std::{io, mem, thread};

use crate::read::ordered;

/// About how much text goes to another thread at a time.
const BATCH_BYTES: usize = 256 << 10;

pub struct Batcher<Item> {
    sender: mpsc::SyncSender<(Vec<Item>, usize)>,
    items: Vec<Item>,
    bytes: usize,
}

/// `feed` runs on the caller's thread.
pub fn run<Item: Send, Done: Send>(
    threads: usize,
    feed: impl FnOnce(&mut Batcher<Item>) -> io::Result<()>,
    work: impl Fn(Vec<Item>) -> Vec<Done> + Send + Sync,
    mut take: impl FnMut(Done) + Send,
) -> io::Result<()> {
    let (sender, batches) = mpsc::sync_channel(4);
    let consume = move |results: Vec<Done>| {
        results.into_iter().for_each(&mut take);
        Ok::<_, Infallible>(())
    };
    thread::scope(|scope| {
        let work = move || ordered::map(batches.into_iter(), threads, work, consume);
        thread::Builder::new().spawn_scoped(scope, work)?;
        let mut batcher = Batcher { sender, items: Vec::new(), bytes: 0 };
        feed(&mut batcher)?;
        batcher.flush()
    })
}

impl<Item> Batcher<Item> {
    /// `bytes` is roughly the memory that the item holds outside itself.
    pub fn push(&mut self, item: Item, bytes: usize) -> io::Result<()> {
        self.bytes += bytes.max(size_of::<Item>());
        self.items.push(item);
        if self.bytes < BATCH_BYTES { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> io::Result<()> {
        let batch = (mem::take(&mut self.items), mem::take(&mut self.bytes));
        self.sender.send(batch).map_err(|_| io::Error::other("the search has stopped"))
    }
}
