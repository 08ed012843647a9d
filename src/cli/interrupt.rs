//! Ctrl-C, and the signals that an EDR shell ends a script with.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{io, process, thread};

use super::exit::{Exit, Interrupted};

/// How long the run has to notice and tidy up. It may be stuck behind a reader or a dead mount.
const GRACE: Duration = Duration::from_secs(2);
/// As [`GRACE`], for a run that must finish its archive.
const SEALING_GRACE: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
pub struct Interrupt {
    raised: Arc<AtomicBool>,
    sealing: Arc<AtomicBool>,
}

impl Interrupt {
    pub fn watch() -> Self {
        let interrupt = Self::default();
        let Self { raised, sealing } = interrupt.clone();
        // If no handler can be set, the signal still ends the process.
        let _ = ctrlc::set_handler(move || {
            raised.store(true, Ordering::Relaxed);
            thread::sleep(if sealing.load(Ordering::Relaxed) { SEALING_GRACE } else { GRACE });
            process::exit(Exit::Interrupted.code().into());
        });
        interrupt
    }

    pub fn leave_time_to_seal(&self) {
        self.sealing.store(true, Ordering::Relaxed);
    }

    /// Not `ErrorKind::Interrupted`, which readers and writers take as a call to try again.
    pub fn check(&self) -> io::Result<()> {
        if self.raised.load(Ordering::Relaxed) {
            Err(io::Error::other(Interrupted))
        } else {
            Ok(())
        }
    }
}
