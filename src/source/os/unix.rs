//! Files and accounts on Linux and macOS.

use std::ffi::{CStr, OsStr, OsString};
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::{Dir, FileType, Mode, OFlags};

use super::{Kind, Meta};
use crate::model::Timestamp;

/// Opens a regular file. A link or FIFO put in its place since it was listed is refused.
pub fn open(path: &Path) -> io::Result<File> {
    let file = open_quietly(path, OFlags::NONBLOCK | OFlags::NOCTTY)?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("no longer a regular file"));
    }
    Ok(file)
}

/// Keeps the access time where that is allowed: on Linux, for the file's owner and for root.
fn open_quietly(path: &Path, flags: OFlags) -> io::Result<File> {
    let flags = flags | OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NOFOLLOW;
    #[cfg(target_os = "linux")]
    match rustix::fs::open(path, flags | OFlags::NOATIME, Mode::empty()) {
        Err(rustix::io::Errno::PERM) => {}
        opened => return Ok(opened?.into()),
    }
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(buffer, offset)
}

pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

pub fn list(folder: &Path) -> io::Result<Vec<(OsString, Kind)>> {
    let mut names = Vec::new();
    for entry in Dir::new(open_quietly(folder, OFlags::DIRECTORY)?)? {
        let entry = entry?;
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        if name == "." || name == ".." {
            continue;
        }
        let kind = match entry.file_type() {
            FileType::RegularFile => Kind::File,
            FileType::Directory => Kind::Folder,
            FileType::Symlink => Kind::Link,
            FileType::Unknown => {
                folder.join(name).symlink_metadata().map_or(Kind::File, |m| m.file_type().into())
            }
            _ => Kind::Special,
        };
        names.push((name.to_owned(), kind));
    }
    Ok(names)
}

pub fn meta(metadata: &Metadata) -> Meta {
    let changed =
        metadata.ctime().saturating_mul(1000).saturating_add(metadata.ctime_nsec() / 1_000_000);
    Meta {
        size: metadata.len(),
        modified: metadata.modified().ok().and_then(Timestamp::from_system),
        created: metadata.created().ok().and_then(Timestamp::from_system),
        accessed: metadata.accessed().ok().and_then(Timestamp::from_system),
        changed: Timestamp::from_millis(changed),
        mode: Some(metadata.mode() & 0o7777),
        uid: Some(metadata.uid()),
        gid: Some(metadata.gid()),
        ..Meta::default()
    }
}

/// Who owns a file, as a user id.
pub fn owner(path: &Path) -> Option<String> {
    Some(path.symlink_metadata().ok()?.uid().to_string())
}

pub fn name_from_bytes(bytes: &[u8]) -> OsString {
    OsStr::from_bytes(bytes).to_owned()
}

pub fn is_superuser() -> bool {
    // SAFETY: takes nothing and cannot fail.
    unsafe { libc::geteuid() == 0 }
}

pub fn host_name() -> Option<String> {
    let mut name = [0u8; 256];
    // SAFETY: the length given is one less than the buffer's, so a NUL always remains.
    let status = unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    let name = CStr::from_bytes_until_nul(&name).ok().filter(|_| status == 0)?;
    Some(name.to_string_lossy().into_owned())
}

/// The folder that holds the operating system.
pub fn system_root() -> PathBuf {
    "/".into()
}

/// Users' folders that only the system can name. Here `etc/passwd` names them.
pub fn profiles() -> Vec<PathBuf> {
    Vec::new()
}
