//! Files and accounts on Linux and macOS.

use std::ffi::{CStr, OsStr, OsString};
use std::fs::{File, Metadata};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Dir, FileType, Mode, OFlags};
use rustix::io::Errno;

use super::{Access, Kind, Meta, Rights};
use crate::model::Timestamp;

const ROOT: u32 = 0;
pub const SUPERUSER: &str = "0";
/// Gives a handle on a folder that need not be readable.
#[cfg(target_os = "linux")]
const TO_SEARCH: OFlags = OFlags::PATH.union(OFlags::DIRECTORY);
#[cfg(not(target_os = "linux"))]
const TO_SEARCH: OFlags = OFlags::from_bits_retain(libc::O_SEARCH as _);

/// Opens a regular file. A FIFO put in its place since it was listed is refused.
pub fn open(path: &Path) -> io::Result<File> {
    let file = open_quietly(path, OFlags::NONBLOCK | OFlags::NOCTTY)?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("no longer a regular file"));
    }
    Ok(file)
}

/// A handle that only serves to see whose folder it is.
pub fn open_folder(path: &Path) -> io::Result<File> {
    open_real(path, TO_SEARCH)
}

/// Of a link itself, if `path` is one.
pub fn metadata(path: &Path) -> io::Result<Metadata> {
    #[cfg(target_os = "linux")]
    return open_real(path, OFlags::PATH)?.metadata();
    #[cfg(not(target_os = "linux"))]
    open_folder(path.parent().unwrap_or(path)).and_then(|_| path.symlink_metadata())
}

/// Keeps the access time where that is allowed: on Linux, for the file's owner and for root.
fn open_quietly(path: &Path, flags: OFlags) -> io::Result<File> {
    #[cfg(target_os = "linux")]
    match open_real(path, flags | OFlags::NOATIME) {
        Err(cause) if cause.raw_os_error() == Some(libc::EPERM) => {}
        opened => return opened,
    }
    open_real(path, flags)
}

/// Opens an absolute path that has no link in it. One that is swapped in at any level is refused.
fn open_real(path: &Path, flags: OFlags) -> io::Result<File> {
    let flags = flags | OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NOFOLLOW;
    #[cfg(target_os = "linux")]
    let opened = {
        let no_links = rustix::fs::ResolveFlags::NO_SYMLINKS;
        match rustix::fs::openat2(CWD, path, flags, Mode::empty(), no_links) {
            // Kernels before 5.6 lack this call, and some containers forbid it.
            Err(Errno::NOSYS | Errno::PERM) => open_by_steps(path, flags),
            opened => opened,
        }
    };
    #[cfg(not(target_os = "linux"))]
    let opened = open_by_steps(path, flags);
    match opened {
        Err(Errno::LOOP) => Err(io::Error::other(super::SWAPPED)),
        opened => Ok(opened?.into()),
    }
}

/// Opens each name relative to the open folder above it.
fn open_by_steps(path: &Path, flags: OFlags) -> Result<OwnedFd, Errno> {
    let mut names = path.iter();
    let last = names.next_back().ok_or(Errno::NOENT)?;
    let open = |folder: &Option<OwnedFd>, name: &OsStr, flags| {
        let folder = folder.as_ref().map_or(CWD, std::os::fd::AsFd::as_fd);
        rustix::fs::openat(folder, name, flags, Mode::empty())
    };
    let on_the_way = TO_SEARCH | OFlags::CLOEXEC | OFlags::NOFOLLOW;
    let folder = names.try_fold(None, |folder, name| open(&folder, name, on_the_way).map(Some))?;
    open(&folder, last, flags)
}

/// Goes by the owner and the mode. An access control list is not looked at.
pub fn permits(file: &File, rights: &Rights, access: Access, is_own: bool) -> io::Result<bool> {
    let metadata = file.metadata()?;
    let shift = if rights.groups.contains(&metadata.gid()) { 3 } else { 0 };
    let wanted = match access {
        Access::Search => 0o1,
        Access::Read if metadata.is_dir() => 0o5,
        Access::Read => 0o4,
    };
    // An agent that is run with sudo leaves root's files in the account's own folder. A file with
    // a second name can be any of root's, which the account has linked there.
    let is_from_sudo =
        is_own && metadata.uid() == ROOT && (metadata.is_dir() || metadata.nlink() == 1);
    Ok(rights.id.parse() == Ok(metadata.uid())
        || metadata.mode() >> shift & wanted == wanted
        || is_from_sudo)
}

pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(buffer, offset)
}

pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    file.write_all_at(bytes, offset)
}

pub fn list(folder: &Path) -> io::Result<Vec<(OsString, Kind)>> {
    let mut names = Vec::new();
    let mut entries = Dir::new(open_quietly(folder, OFlags::DIRECTORY)?)?;
    while let Some(entry) = entries.next() {
        let entry = entry?;
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        if name == "." || name == ".." {
            continue;
        }
        let file_type = match entry.file_type() {
            FileType::Unknown => rustix::fs::statat(entries.fd()?, name, AtFlags::SYMLINK_NOFOLLOW)
                .map_or(FileType::RegularFile, |stat| FileType::from_raw_mode(stat.st_mode)),
            known => known,
        };
        let kind = match file_type {
            FileType::RegularFile => Kind::File,
            FileType::Directory => Kind::Folder,
            FileType::Symlink => Kind::Link,
            _ => Kind::Special,
        };
        names.push((name.to_owned(), kind));
    }
    Ok(names)
}

pub fn link_target(link: &Path) -> io::Result<OsString> {
    let (folder, name) = link.parent().zip(link.file_name()).ok_or(Errno::INVAL)?;
    let target = rustix::fs::readlinkat(open_folder(folder)?, name, Vec::new())?;
    Ok(name_from_bytes(target.as_bytes()))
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
    Some(metadata(path).ok()?.uid().to_string())
}

pub fn name_from_bytes(bytes: &[u8]) -> OsString {
    OsStr::from_bytes(bytes).to_owned()
}

pub fn is_superuser() -> bool {
    // SAFETY: takes nothing and cannot fail.
    unsafe { libc::geteuid() == 0 }
}

/// Whether the account with this id may read all that this process may.
pub fn has_our_rights(id: &str) -> bool {
    // SAFETY: takes nothing and cannot fail.
    id.parse().is_ok_and(|id: u32| id == ROOT || id == unsafe { libc::geteuid() })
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

/// Users' ids and folders that only the system can name. Here `etc/passwd` names them.
pub fn profiles() -> Vec<(String, PathBuf)> {
    Vec::new()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_way_of_opening_follows_a_link_at_any_level() {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path().canonicalize().unwrap();
        std::fs::create_dir(top.join("real")).unwrap();
        std::fs::write(top.join("real/file"), "").unwrap();
        std::os::unix::fs::symlink("real", top.join("folder")).unwrap();
        std::os::unix::fs::symlink("file", top.join("real/link")).unwrap();
        for (path, opens) in [("real/file", true), ("folder/file", false), ("real/link", false)] {
            assert_eq!(open(&top.join(path)).is_ok(), opens, "{path}");
            assert_eq!(open_by_steps(&top.join(path), OFlags::NOFOLLOW).is_ok(), opens, "{path}");
        }
        assert!(list(&top.join("folder")).is_err() && metadata(&top.join("folder/file")).is_err());
    }
}
