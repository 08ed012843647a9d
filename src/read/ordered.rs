//! Parallel work with ordered results and bounded memory.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

#[derive(Clone, Copy)]
pub struct Plan {
    pub threads: usize,
    pub read_ahead: Budget,
    /// The caller's thread is one of `threads`. Otherwise it only consumes, so that no result has to
    /// wait for a long job to end.
    pub caller_works: bool,
}

/// The bytes that may be taken from the input and not yet consumed.
#[derive(Clone, Copy)]
pub struct Budget {
    pub per_thread: usize,
    pub most: usize,
}

const USUAL_READ_AHEAD: Budget = Budget { per_thread: 2 << 20, most: 24 << 20 };

/// Runs `work` over `input` on `threads` threads, and gives the results to `consume` in input
/// order, on the caller's thread.
///
/// `input` pairs each job with the bytes that it occupies. The first `Err` stops the work.
pub fn map<Job, Done: Send, E>(
    input: impl Iterator<Item = (Job, usize)> + Send,
    threads: usize,
    work: impl Fn(Job) -> Done + Sync,
    consume: impl FnMut(Done) -> Result<(), E>,
) -> Result<(), E> {
    let plan = Plan { threads, read_ahead: USUAL_READ_AHEAD, caller_works: true };
    map_with(plan, input, |job, _| work(job), consume)
}

/// As [`map`], where `work` may correct the bytes of its job to those of its result.
pub fn map_with<Job, Done: Send, E>(
    plan: Plan,
    input: impl Iterator<Item = (Job, usize)> + Send,
    work: impl Fn(Job, &mut usize) -> Done + Sync,
    mut consume: impl FnMut(Done) -> Result<(), E>,
) -> Result<(), E> {
    let pool = Pool {
        input: Mutex::new(input),
        state: Mutex::new(State {
            slots: VecDeque::new(),
            consumed: 0,
            bytes: 0,
            drained: false,
            stopped: false,
        }),
        changed: Condvar::new(),
        budget: plan.threads.saturating_mul(plan.read_ahead.per_thread).min(plan.read_ahead.most),
        work,
    };
    std::thread::scope(|scope| {
        let spawn = || std::thread::Builder::new().spawn_scoped(scope, || pool.serve()).is_ok();
        let workers =
            (usize::from(plan.caller_works)..plan.threads).take_while(|_| spawn()).count();
        let _stop = Stop { state: &pool.state, changed: &pool.changed, always: true };
        while let Some((done, bytes)) = pool.next(plan.caller_works || workers == 0) {
            consume(done)?;
            pool.update(|state| state.bytes -= bytes);
        }
        Ok(())
    })
}

struct Pool<Input, Work, Done> {
    input: Mutex<Input>,
    state: Mutex<State<Done>>,
    changed: Condvar,
    budget: usize,
    work: Work,
}

struct State<Done> {
    /// One for each job taken and not consumed, filled when it is done.
    slots: VecDeque<Option<(Done, usize)>>,
    consumed: usize,
    bytes: usize,
    drained: bool,
    stopped: bool,
}

impl<Input, Work, Job, Done> Pool<Input, Work, Done>
where
    Input: Iterator<Item = (Job, usize)>,
    Work: Fn(Job, &mut usize) -> Done,
{
    fn serve(&self) {
        let _stop = Stop { state: &self.state, changed: &self.changed, always: false };
        let mut state = lock(&self.state);
        while !state.drained && !state.stopped {
            state = self.work_or_wait(state);
        }
    }

    /// The next result in order. Until that is done, a caller that `works` runs jobs too.
    fn next(&self, works: bool) -> Option<(Done, usize)> {
        let mut state = lock(&self.state);
        loop {
            if let Some(done) = state.slots.pop_front_if(|slot| slot.is_some()) {
                state.consumed += 1;
                return done;
            }
            if state.stopped || state.drained && state.slots.is_empty() {
                return None;
            }
            state = if works { self.work_or_wait(state) } else { self.wait(state) };
        }
    }

    fn work_or_wait<'a>(
        &'a self,
        state: MutexGuard<'a, State<Done>>,
    ) -> MutexGuard<'a, State<Done>> {
        if state.drained || state.bytes >= self.budget {
            return self.wait(state);
        }
        drop(state);
        if let Some((job, bytes, number)) = self.take() {
            let mut done_bytes = bytes;
            let done = (self.work)(job, &mut done_bytes);
            self.update(|state| {
                state.bytes = state.bytes - bytes + done_bytes;
                state.slots[number - state.consumed] = Some((done, done_bytes));
            });
        }
        lock(&self.state)
    }

    fn wait<'a>(&self, state: MutexGuard<'a, State<Done>>) -> MutexGuard<'a, State<Done>> {
        self.changed.wait(state).unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self) -> Option<(Job, usize, usize)> {
        let mut input = lock(&self.input);
        // Another thread may have used up the budget while this one waited for the input.
        if matches!(&*lock(&self.state), state if state.drained || state.bytes >= self.budget) {
            return None;
        }
        let Some((job, bytes)) = input.next() else {
            self.update(|state| state.drained = true);
            return None;
        };
        let mut state = lock(&self.state);
        state.bytes += bytes;
        state.slots.push_back(None);
        Some((job, bytes, state.consumed + state.slots.len() - 1))
    }

    fn update(&self, change: impl FnOnce(&mut State<Done>)) {
        change(&mut lock(&self.state));
        self.changed.notify_all();
    }
}

/// Releases the other threads when the consumer leaves or a worker panics.
struct Stop<'a, Done> {
    state: &'a Mutex<State<Done>>,
    changed: &'a Condvar,
    always: bool,
}

impl<Done> Drop for Stop<'_, Done> {
    fn drop(&mut self) {
        if self.always || std::thread::panicking() {
            lock(self.state).stopped = true;
            self.changed.notify_all();
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn results_come_in_input_order_on_any_number_of_threads() {
        for threads in [1, 2, 7] {
            let mut doubled = Vec::new();
            let input = (0..2000).map(|number| (number, 100_000));
            map(
                input,
                threads,
                |number| number * 2,
                |done| {
                    doubled.push(done);
                    Ok::<(), ()>(())
                },
            )
            .unwrap();
            assert_eq!(doubled, (0..4000).step_by(2).collect::<Vec<_>>());
        }
    }

    #[test]
    fn a_consumer_that_fails_has_been_read_ahead_of_by_no_more_than_the_budget() {
        let taken = AtomicUsize::new(0);
        let endless = std::iter::repeat_with(|| {
            (taken.fetch_add(1, Ordering::Relaxed), USUAL_READ_AHEAD.per_thread)
        });
        assert_eq!(map(endless, 4, |number| number, Err), Err(0));
        assert!(taken.into_inner() <= 4);
    }
}
