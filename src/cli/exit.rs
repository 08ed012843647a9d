//! The exit code.

use std::process::ExitCode;
use std::{fmt, io};

use super::console;

/// The error with which a run ends after Ctrl-C.
#[derive(Debug)]
pub struct Interrupted;

/// Where several apply, the greatest is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Finished,
    NothingFound,
    /// A file or folder could not be read, wholly or in part.
    Incomplete,
    CheckFailed,
    /// Wrong usage, or output that could not be written.
    Error,
    Interrupted,
}

impl Exit {
    /// Tells the user of `error`, unless they caused it by closing the pipe.
    pub fn after(error: &anyhow::Error) -> Self {
        let io = error.downcast_ref::<io::Error>();
        if io.and_then(io::Error::get_ref).is_some_and(|cause| cause.is::<Interrupted>()) {
            console::error("interrupted; the output is incomplete");
            Self::Interrupted
        } else if io.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            Self::Finished
        } else {
            console::error(&format!("{error:#}"));
            Self::Error
        }
    }

    pub fn code(self) -> u8 {
        match self {
            Self::Finished => 0,
            Self::NothingFound => 1,
            Self::Error => 2,
            Self::Incomplete => 3,
            Self::CheckFailed => 4,
            Self::Interrupted => 130,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        exit.code().into()
    }
}

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}
