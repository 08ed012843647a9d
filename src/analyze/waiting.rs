//! Keeping rows in order while some of them wait for what comes later.

use std::collections::{BTreeMap, VecDeque};
use std::io;

/// The bytes that may queue behind a waiting item, and again those that may wait out of turn.
const ROOM: usize = 8 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    No,
    /// Until too much has queued behind it.
    Briefly,
    /// Even if it must step aside and leave out of turn.
    Long,
}

pub trait Item {
    fn wait(&self) -> Wait;
    /// Roughly, the memory that it holds.
    fn weight(&self) -> usize;
}

pub type Ticket = u64;

/// Items leave in the order of their arrival, each once its [`Wait`] is over. If too many have
/// stepped aside, the oldest of them leaves as it is.
pub struct Waiting<T> {
    queue: VecDeque<T>,
    front: Ticket,
    queue_weight: usize,
    aside: BTreeMap<Ticket, T>,
    aside_weight: usize,
    ready: VecDeque<T>,
}

impl<T> Default for Waiting<T> {
    fn default() -> Self {
        let (queue, aside, ready) = Default::default();
        Self { queue, front: 0, queue_weight: 0, aside, aside_weight: 0, ready }
    }
}

impl<T: Item> Waiting<T> {
    pub fn push(&mut self, item: T) -> Ticket {
        self.queue_weight += item.weight();
        self.queue.push_back(item);
        self.front + self.queue.len() as Ticket - 1
    }

    /// Gives `None` if the item has left.
    pub fn update<R>(&mut self, ticket: Ticket, change: impl FnOnce(&mut T) -> R) -> Option<R> {
        let (item, weight) = match ticket.checked_sub(self.front) {
            Some(index) => (self.queue.get_mut(index as usize)?, &mut self.queue_weight),
            None => (self.aside.get_mut(&ticket)?, &mut self.aside_weight),
        };
        *weight -= item.weight();
        let result = change(item);
        if ticket < self.front && item.wait() != Wait::Long {
            self.ready.extend(self.aside.remove(&ticket));
        } else {
            *weight += item.weight();
        }
        Some(result)
    }

    /// Gives `out` every item whose turn has come.
    pub fn release(&mut self, mut out: impl FnMut(T) -> io::Result<()>) -> io::Result<()> {
        self.ready.drain(..).try_for_each(&mut out)?;
        while let Some(item) =
            self.queue.pop_front_if(|item| item.wait() == Wait::No || self.queue_weight > ROOM)
        {
            self.queue_weight -= item.weight();
            self.front += 1;
            if item.wait() != Wait::Long {
                out(item)?;
            } else {
                self.aside_weight += item.weight();
                self.aside.insert(self.front - 1, item);
            }
        }
        // One item can be larger than the room, and must still be able to wait.
        while self.aside_weight > ROOM && self.aside.len() > 1 {
            let Some((_, item)) = self.aside.pop_first() else { break };
            self.aside_weight -= item.weight();
            out(item)?;
        }
        Ok(())
    }

    /// Gives `out` every item without further waiting.
    pub fn drain(&mut self, out: impl FnMut(T) -> io::Result<()>) -> io::Result<()> {
        self.front += self.queue.len() as Ticket;
        (self.queue_weight, self.aside_weight) = (0, 0);
        let aside = std::mem::take(&mut self.aside).into_values();
        self.ready.drain(..).chain(aside).chain(self.queue.drain(..)).try_for_each(out)
    }

    pub fn into_items(self) -> impl Iterator<Item = T> {
        self.ready.into_iter().chain(self.aside.into_values()).chain(self.queue)
    }

    pub fn weight(&self) -> usize {
        self.queue_weight + self.aside_weight
    }
}
