//! What an account of this machine may read.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::os;

/// The collector can have more rights than the account whose files it follows. It reads for that
/// account only what the account owns or could read.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Rights {
    /// A user id, or on Windows a security identifier.
    pub id: String,
    pub groups: Vec<u32>,
    /// The real path of the account's own folder. A service has none.
    pub folder: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// To read a file, or to list a folder.
    Read,
    /// To look up a name in a folder.
    Search,
}

impl Rights {
    /// `file` is the open handle of `path`, so that what is checked is what will be read.
    pub(super) fn check(&self, file: &File, path: &Path, access: Access) -> io::Result<()> {
        let is_own = self.folder.as_ref().is_some_and(|folder| path.starts_with(folder));
        if os::permits(file, self, access, is_own)? {
            return Ok(());
        }
        let cause = "it belongs to another account, and this one may not read it";
        Err(io::Error::new(io::ErrorKind::PermissionDenied, cause))
    }

    pub fn check_folder(&self, path: &Path, access: Access) -> io::Result<()> {
        self.check(&os::open_folder(path)?, path, access)
    }
}
