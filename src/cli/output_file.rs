//! Creating the files that the user asks for.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

/// Files that are removed on drop. The list is cleared on success, to keep them.
pub struct RemoveOnDrop(pub Vec<PathBuf>);

impl Drop for RemoveOnDrop {
    fn drop(&mut self) {
        self.0.iter().filter(|path| !is_stream(path)).for_each(|path| _ = fs::remove_file(path));
    }
}

/// A new file that only its owner can read. A device or a pipe is written to as it is.
pub fn create(path: &Path, force: bool) -> anyhow::Result<File> {
    if !is_stream(path) {
        return create_plain(path, force);
    }
    let opened = OpenOptions::new().write(true).open(path);
    opened.with_context(|| format!("cannot write {}", path.display()))
}

/// As [`create`], but never a device or a pipe.
pub fn create_plain(path: &Path, force: bool) -> anyhow::Result<File> {
    let failed = || format!("cannot write {}", path.display());
    let mut options = OpenOptions::new();
    options.write(true);
    // Unlinked rather than truncated, since it may be a link to something else.
    if force && path.symlink_metadata().is_ok() {
        fs::remove_file(path).with_context(failed)?;
    }
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.create_new(true).open(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists && !path.is_dir() => {
            bail!("{} exists; --force replaces it", path.display())
        }
        opened => opened.with_context(failed),
    }
}

pub fn is_stream(path: &Path) -> bool {
    // `/dev/stdout` is a link that leads to a plain file when the shell has redirected it.
    let is_descriptor =
        ["/dev/stdout", "/dev/stderr", "/dev/fd"].iter().any(|name| path.starts_with(name));
    let is_null = cfg!(windows) && path.as_os_str().eq_ignore_ascii_case("nul");
    is_descriptor || is_null || path.metadata().is_ok_and(|meta| !meta.is_file() && !meta.is_dir())
}
