//! Files and accounts on Windows.

use std::ffi::OsString;
use std::fs::{File, Metadata, OpenOptions};
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::path::{Component, Path, PathBuf};
use std::ptr::{null, null_mut};
use std::{env, io};

use windows_sys::Win32::Foundation::{
    ERROR_LOCK_VIOLATION, FILETIME, GENERIC_ALL, GENERIC_READ, LocalFree,
};
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, GetSecurityInfo, SE_FILE_OBJECT,
};
use windows_sys::Win32::Security::{
    ACCESS_ALLOWED_ACE, ACE_HEADER, CheckTokenMembership, CreateWellKnownSid,
    DACL_SECURITY_INFORMATION, GetAce, INHERIT_ONLY_ACE, OWNER_SECURITY_INFORMATION, PSID,
    WinLocalSystemSid,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT, FILE_LIST_DIRECTORY, FILE_READ_DATA,
    FILE_SHARE_READ, FILE_SHARE_WRITE, FILE_WRITE_ATTRIBUTES, GetFinalPathNameByHandleW,
    READ_CONTROL, SetFileTime,
};
use windows_sys::Win32::System::Registry::{
    HKEY_LOCAL_MACHINE, KEY_READ, RRF_RT_REG_SZ, RegCloseKey, RegEnumKeyW, RegGetValueW,
    RegOpenKeyExW,
};

use super::{Access, Kind, Meta, Rights};
use crate::model::Timestamp;

/// Everyone, Authenticated Users and Users: the groups that any account is in.
const ANY_ACCOUNT: [&str; 3] = ["S-1-1-0", "S-1-5-11", "S-1-5-32-545"];
/// SYSTEM.
pub const SUPERUSER: &str = "S-1-5-18";
/// The types of entry in an access control list that allow and that deny.
const ALLOWS: u8 = 0;
const DENIES: u8 = 1;

/// Opens a file that its writer may go on writing, renaming or deleting.
///
/// The access time is kept if the right to set it is granted.
pub fn open(path: &Path) -> io::Result<File> {
    let open = |access| open_real(path, OpenOptions::new().access_mode(access), 0);
    let Ok(file) = open(GENERIC_READ | FILE_WRITE_ATTRIBUTES) else {
        return open(GENERIC_READ);
    };
    let keep = FILETIME { dwLowDateTime: u32::MAX, dwHighDateTime: u32::MAX };
    // SAFETY: the handle is open. This value sets no time: it stops updates through the handle.
    unsafe { SetFileTime(file.as_raw_handle(), null(), &keep, null()) };
    Ok(file)
}

/// A handle that only serves to see whose folder it is.
pub fn open_folder(path: &Path) -> io::Result<File> {
    open_real(path, OpenOptions::new().access_mode(READ_CONTROL), FILE_FLAG_OPEN_REPARSE_POINT)
}

/// Of a link itself, if `path` is one.
pub fn metadata(path: &Path) -> io::Result<Metadata> {
    path.symlink_metadata()
}

/// Opens a path that has no link in it. If one was swapped in, the handle has another path.
fn open_real(path: &Path, options: &mut OpenOptions, flags: u32) -> io::Result<File> {
    let file = options.custom_flags(FILE_FLAG_BACKUP_SEMANTICS | flags).open(path)?;
    // Some drivers that mount images cannot name a real path, and then `path` is not verbatim.
    let is_real =
        matches!(path.components().next(), Some(Component::Prefix(it)) if it.kind().is_verbatim());
    if !is_real {
        return Ok(file);
    }
    let wanted: Vec<u16> = path.as_os_str().encode_wide().collect();
    let mut real = vec![0; wanted.len() + 2];
    // SAFETY: the handle is open, and the size is the buffer's.
    let length = unsafe {
        GetFinalPathNameByHandleW(file.as_raw_handle(), real.as_mut_ptr(), real.len() as u32, 0)
    };
    let folded =
        |units: &[u16]| String::from_utf16_lossy(units).trim_end_matches('\\').to_lowercase();
    match real.get(..length as usize) {
        Some([]) => Err(io::Error::last_os_error()),
        Some(real) if folded(real) == folded(&wanted) => Ok(file),
        _ => Err(io::Error::other(super::SWAPPED)),
    }
}

/// Windows lets any account pass through any folder. In its own folder an account's files often
/// belong to Administrators, and it can make a hard link only to a file that it may write.
pub fn permits(file: &File, rights: &Rights, access: Access, is_own: bool) -> io::Result<bool> {
    if is_own || access == Access::Search {
        return Ok(true);
    }
    let Security { owner, readers } = Security::of(file)?;
    let applies = |id: &str| id == rights.id || ANY_ACCOUNT.contains(&id);
    let first = readers.iter().find(|(id, _)| applies(id));
    Ok(owner.as_ref() == Some(&rights.id) || first.is_some_and(|&(_, is_allowed)| is_allowed))
}

struct Security {
    owner: Option<String>,
    /// Who is allowed or denied to read, in the order in which Windows decides.
    readers: Vec<(String, bool)>,
}

impl Security {
    fn of(file: &File) -> io::Result<Self> {
        let (mut owner, mut list, mut descriptor) = (null_mut(), null_mut(), null_mut());
        let mut readers = Vec::new();
        // SAFETY: the handle is open. `owner`, `list` and each entry point into `descriptor`, which
        // is freed after their last use. Entries that allow and that deny have one layout.
        unsafe {
            let status = GetSecurityInfo(
                file.as_raw_handle(),
                SE_FILE_OBJECT,
                OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION,
                &mut owner,
                null_mut(),
                &mut list,
                null_mut(),
                &mut descriptor,
            );
            if status != 0 {
                return Err(io::Error::from_raw_os_error(status as i32));
            }
            // Without a list, as on FAT, everyone may read.
            readers.extend(list.is_null().then(|| (ANY_ACCOUNT[0].to_owned(), true)));
            let mut entry = null_mut();
            for index in 0..list.as_ref().map_or(0, |list| list.AceCount) {
                if GetAce(list, index.into(), &mut entry) == 0 {
                    break;
                }
                let ACE_HEADER { AceType: kind, AceFlags: flags, .. } = *entry.cast();
                let entry = entry.cast::<ACCESS_ALLOWED_ACE>();
                if matches!(kind, ALLOWS | DENIES)
                    && u32::from(flags) & INHERIT_ONLY_ACE == 0
                    && (*entry).Mask & (FILE_READ_DATA | GENERIC_READ | GENERIC_ALL) != 0
                {
                    let id = identifier((&raw mut (*entry).SidStart).cast());
                    readers.extend(id.map(|id| (id, kind == ALLOWS)));
                }
            }
            let owner = identifier(owner);
            LocalFree(descriptor);
            Ok(Self { owner, readers })
        }
    }
}

/// # Safety
/// `sid` is null or points to a security identifier.
unsafe fn identifier(sid: PSID) -> Option<String> {
    let mut text = null_mut();
    // SAFETY: `text` ends in a NUL, and is freed after its last use.
    unsafe {
        (!sid.is_null() && ConvertSidToStringSidW(sid, &mut text) != 0).then(|| {
            let length = (0..).take_while(|&at| *text.add(at) != 0).count();
            let id = String::from_utf16_lossy(std::slice::from_raw_parts(text, length));
            LocalFree(text.cast());
            id
        })
    }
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
    // While a handle is open that does not share deletion, the folder cannot be renamed or removed.
    let mut options = OpenOptions::new();
    options.access_mode(FILE_LIST_DIRECTORY).share_mode(FILE_SHARE_READ | FILE_SHARE_WRITE);
    let _held = open_real(folder, &mut options, 0)?;
    folder.read_dir()?.map(named).collect()
}

pub fn link_target(link: &Path) -> io::Result<OsString> {
    Ok(link.read_link()?.into())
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
    Security::of(&open_folder(path).ok()?).ok()?.owner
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

/// Whether the account with this id may read all that this process may.
pub fn has_our_rights(id: &str) -> bool {
    id == SUPERUSER
}

pub fn host_name() -> Option<String> {
    env::var("COMPUTERNAME").ok()
}

/// The folder that holds the operating system.
pub fn system_root() -> PathBuf {
    format!("{}\\", env::var("SystemDrive").as_deref().unwrap_or("C:")).into()
}

/// Users' ids and folders as the registry lists them, on whichever drive they lie.
pub fn profiles() -> Vec<(String, PathBuf)> {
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
            let (name, value) = (sid.as_ptr(), value.as_ptr());
            if RegGetValueW(key, name, value, RRF_RT_REG_SZ, null_mut(), data, &mut size) == 0 {
                let [id, text] = [&sid[..], &path[..]]
                    .map(|units| units.split(|&unit| unit == 0).next().unwrap_or_default());
                profiles.push((String::from_utf16_lossy(id), OsString::from_wide(text).into()));
            }
        }
        RegCloseKey(key);
    }
    profiles
}
