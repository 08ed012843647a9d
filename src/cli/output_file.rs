//! Creating the files that the user asks for, and never among the evidence.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};

use crate::catalog::locations;
use crate::discover::Evidence;

/// Files that are removed on drop. The list is cleared on success, to keep them.
pub struct RemoveOnDrop(pub Vec<PathBuf>);

impl Drop for RemoveOnDrop {
    fn drop(&mut self) {
        self.0.iter().filter(|path| !is_stream(path)).for_each(|path| _ = fs::remove_file(path));
    }
}

/// A new file that only its owner can read. A device or a pipe is written to as it is.
pub fn create(path: &Path, force: bool) -> anyhow::Result<File> {
    let failed = || format!("cannot write {}", path.display());
    let mut options = OpenOptions::new();
    options.write(true);
    if is_stream(path) {
        return options.open(path).with_context(failed);
    }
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

/// Fails if writing at `path` would change an INPUT or a home that is being read.
pub fn keep_out_of(evidence: &Evidence, inputs: &[PathBuf], path: &Path) -> anyhow::Result<()> {
    let Some(place) = resolve(path) else { return Ok(()) };
    let real = |path: &Path| path.canonicalize().ok();
    let loose = evidence.homes().filter(|home| home.loose).flat_map(|home| &home.files);
    let mut files =
        inputs.iter().map(PathBuf::as_path).chain(loose.map(|file| Path::new(&*file.file.path)));
    let is_evidence = place.is_file() && files.any(|file| real(file).as_ref() == Some(&place));
    ensure!(!is_evidence, "{} is being read, and evidence is never changed", path.display());
    let others = evidence.passed_over.iter().flat_map(|account| &account.homes);
    for home in evidence.homes().chain(others).filter(|home| !home.loose) {
        ensure!(
            !real(Path::new(&*home.path)).is_some_and(|home| place.starts_with(home)),
            "{} is inside {}, which is being read; write somewhere else",
            path.display(),
            home.path
        );
    }
    // Projects are found only as the sessions are read.
    let mut names = place.components().map(|name| name.as_os_str().to_string_lossy());
    if let Some(folder) = names.find(|name| locations::is_project_layer(name)) {
        bail!(
            "{} is inside a {folder} folder, which may be evidence; write somewhere else",
            path.display()
        );
    }
    Ok(())
}

/// Where `path` is, or would be once created.
fn resolve(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    if path.is_dir() {
        return path.canonicalize().ok();
    }
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}
