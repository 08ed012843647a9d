//! Ctrl-C, and the signals that an EDR shell ends a script with.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fmt, io, process, thread};

use super::exit::Exit;

/// How long the run has to notice and tidy up. It may be stuck behind a reader or a dead mount.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Clone, Default)]
pub struct Interrupt(Arc<AtomicBool>);

#[derive(Debug)]
pub struct Interrupted;

impl Interrupt {
    pub fn watch() -> Self {
        let interrupt = Self::default();
        let raised = interrupt.0.clone();
        // If no handler can be set, the signal still ends the process.
        let _ = ctrlc::set_handler(move || {
            raised.store(true, Ordering::Relaxed);
            thread::sleep(GRACE);
            process::exit(Exit::Interrupted.code().into());
        });
        interrupt
    }

    /// Not `ErrorKind::Interrupted`, which readers and writers take as a call to try again.
    pub fn check(&self) -> io::Result<()> {
        if self.0.load(Ordering::Relaxed) { Err(io::Error::other(Interrupted)) } else { Ok(()) }
    }
}

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}
