//! Files and accounts on Windows.

use std::ffi::OsString;
use std::fs::{File, Metadata, OpenOptions};
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};
use std::{env, io};

use windows_sys::Win32::Foundation::{ERROR_LOCK_VIOLATION, FILETIME, GENERIC_READ, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, GetSecurityInfo, SE_FILE_OBJECT,
};
use windows_sys::Win32::Security::{
    CheckTokenMembership, CreateWellKnownSid, OWNER_SECURITY_INFORMATION, WinLocalSystemSid,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_BACKUP_SEMANTICS, FILE_WRITE_ATTRIBUTES, READ_CONTROL, SetFileTime,
};
use windows_sys::Win32::System::Registry::{
    HKEY_LOCAL_MACHINE, KEY_READ, RRF_RT_REG_SZ, RegCloseKey, RegEnumKeyW, RegGetValueW,
    RegOpenKeyExW,
};

use super::{Kind, Meta};
use crate::model::Timestamp;

/// Opens a file that its writer may go on writing, renaming or deleting.
///
/// The access time is kept if the right to set it is granted.
pub fn open(path: &Path) -> io::Result<File> {
    let open = |access| {
        OpenOptions::new().access_mode(access).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)
    };
    let Ok(file) = open(GENERIC_READ | FILE_WRITE_ATTRIBUTES) else {
        return open(GENERIC_READ);
    };
    let keep = FILETIME { dwLowDateTime: u32::MAX, dwHighDateTime: u32::MAX };
    // SAFETY: the handle is open. This value sets no time: it stops updates through the handle.
    unsafe { SetFileTime(file.as_raw_handle(), null(), &keep, null()) };
    Ok(file)
}

/// SQLite locks bytes of its files, and Windows then refuses to read them, but not to map them.
pub fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    match file.seek_read(buffer, offset) {
        Err(error) if error.raw_os_error() == Some(ERROR_LOCK_VIOLATION as i32) => {
            let count = file.metadata()?.len().saturating_sub(offset).min(buffer.len() as u64);
            let count = count as usize;
            if count > 0 {
                // SAFETY: Windows does not let a mapped file shrink, and the bytes are only copied.
                let view =
                    unsafe { memmap2::MmapOptions::new().offset(offset).len(count).map(file) };
                buffer[..count].copy_from_slice(&view?);
            }
            Ok(count)
        }
        read => read,
    }
}

pub fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<()> {
    let is_whole = file.seek_write(bytes, offset)? == bytes.len();
    is_whole.then_some(()).ok_or_else(|| io::ErrorKind::WriteZero.into())
}

pub fn list(folder: &Path) -> io::Result<Vec<(OsString, Kind)>> {
    let named = |entry: io::Result<std::fs::DirEntry>| {
        let entry = entry?;
        Ok((entry.file_name(), entry.file_type()?.into()))
    };
    folder.read_dir()?.map(named).collect()
}

pub fn meta(metadata: &Metadata) -> Meta {
    Meta {
        size: metadata.len(),
        modified: metadata.modified().ok().and_then(Timestamp::from_system),
        created: metadata.created().ok().and_then(Timestamp::from_system),
        accessed: metadata.accessed().ok().and_then(Timestamp::from_system),
        ..Meta::default()
    }
}

/// Who owns a file, as a security identifier.
pub fn owner(path: &Path) -> Option<String> {
    let mut options = OpenOptions::new();
    options.access_mode(READ_CONTROL).custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
    let file = options.open(path).ok()?;
    let (mut sid, mut descriptor, mut text) = (null_mut(), null_mut(), null_mut());
    // SAFETY: the handle is open, `sid` points into `descriptor`, `text` ends in a NUL, and both
    // allocations are freed after their last use.
    unsafe {
        let status = GetSecurityInfo(
            file.as_raw_handle(),
            SE_FILE_OBJECT,
            OWNER_SECURITY_INFORMATION,
            &mut sid,
            null_mut(),
            null_mut(),
            null_mut(),
            &mut descriptor,
        );
        let owner = (status == 0 && ConvertSidToStringSidW(sid, &mut text) != 0).then(|| {
            let length = (0..).take_while(|&at| *text.add(at) != 0).count();
            String::from_utf16_lossy(std::slice::from_raw_parts(text, length))
        });
        LocalFree(text.cast());
        LocalFree(descriptor);
        owner
    }
}

pub fn name_from_bytes(bytes: &[u8]) -> OsString {
    super::place::printable_bytes(bytes).into()
}

/// Whether this process runs as SYSTEM.
pub fn is_superuser() -> bool {
    let mut sid = [0u32; 17];
    let (mut size, mut member) = (size_of_val(&sid) as u32, 0);
    // SAFETY: `size` is that of the buffer, which the largest identifier fits.
    unsafe {
        CreateWellKnownSid(WinLocalSystemSid, null_mut(), sid.as_mut_ptr().cast(), &mut size) != 0
            && CheckTokenMembership(null_mut(), sid.as_mut_ptr().cast(), &mut member) != 0
            && member != 0
    }
}

pub fn host_name() -> Option<String> {
    env::var("COMPUTERNAME").ok()
}

/// The folder that holds the operating system.
pub fn system_root() -> PathBuf {
    format!("{}\\", env::var("SystemDrive").as_deref().unwrap_or("C:")).into()
}

/// Users' folders as the registry lists them, on whichever drive they lie.
pub fn profiles() -> Vec<PathBuf> {
    let wide = |text: &str| OsString::from(text).encode_wide().chain([0]).collect::<Vec<_>>();
    let list = wide(r"SOFTWARE\Microsoft\Windows NT\CurrentVersion\ProfileList");
    let value = wide("ProfileImagePath");
    let (mut key, mut profiles) = (null_mut(), Vec::new());
    let (mut sid, mut path) = ([0u16; 256], [0u16; 1024]);
    // SAFETY: every name ends in a NUL, every size is its buffer's, and the key is closed once.
    unsafe {
        if RegOpenKeyExW(HKEY_LOCAL_MACHINE, list.as_ptr(), 0, KEY_READ, &mut key) != 0 {
            return profiles;
        }
        for index in 0.. {
            if RegEnumKeyW(key, index, sid.as_mut_ptr(), sid.len() as u32) != 0 {
                break;
            }
            let (data, mut size) = (path.as_mut_ptr().cast(), size_of_val(&path) as u32);
            let (sid, value) = (sid.as_ptr(), value.as_ptr());
            if RegGetValueW(key, sid, value, RRF_RT_REG_SZ, null_mut(), data, &mut size) == 0 {
                let text = path.split(|&unit| unit == 0).next().unwrap_or_default();
                profiles.push(OsString::from_wide(text).into());
            }
        }
        RegCloseKey(key);
    }
    profiles
}
