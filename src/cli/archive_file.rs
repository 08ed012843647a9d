//! An archive on its way to the disk, which has its name only once it is whole.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::ensure;

use super::output_file::{self, RemoveOnDrop};

pub struct ArchiveFile {
    file: File,
    path: PathBuf,
    /// Dropped after `file`, since Windows removes no file that is open.
    temporary: RemoveOnDrop,
    force: bool,
}

/// Where an archive's own hash is kept.
pub fn sidecar(archive: &Path) -> PathBuf {
    archive.with_added_extension("sha256")
}

impl ArchiveFile {
    pub fn create(path: &Path, force: bool) -> anyhow::Result<Self> {
        for taken in [path, &sidecar(path)] {
            ensure!(
                force || taken.symlink_metadata().is_err(),
                "{} exists; --force replaces it",
                taken.display()
            );
        }
        let partial = path.with_added_extension("partial");
        let file = output_file::create(&partial, force)?;
        Ok(Self { file, path: path.to_owned(), temporary: RemoveOnDrop(vec![partial]), force })
    }

    pub fn out(&mut self) -> &mut dyn Write {
        &mut self.file
    }

    pub fn commit(mut self, sha256: &str) -> anyhow::Result<()> {
        self.file.sync_all()?;
        drop(self.file);
        let mut hash_file = output_file::create(&sidecar(&self.path), self.force)?;
        self.temporary.0.push(sidecar(&self.path));
        let name = self.path.file_name().unwrap_or_default().as_encoded_bytes();
        hash_file.write_all(&[sha256.as_bytes(), b"  ", name, b"\n"].concat())?;
        hash_file.sync_all()?;
        fs::rename(&self.temporary.0[0], &self.path)?;
        self.temporary.0.clear();
        // Not every system can sync a folder, and the archive is whole either way.
        let folder = std::path::absolute(&self.path)?.with_file_name(".");
        let _ = File::open(folder).and_then(|folder| folder.sync_all());
        Ok(())
    }
}
