//! A file layer for SQLite that serves one set of [`Pages`] and has no way to write.
//!
//! SQLite's own layer would checkpoint and delete the WAL, or create a `-shm` file.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::{self, NonNull};
use std::sync::Arc;

use rusqlite::ffi::{self, sqlite3_file, sqlite3_int64, sqlite3_io_methods, sqlite3_vfs};
use rusqlite::{Connection, OpenFlags};

use super::Pages;

/// A connection to `Pages`, with the file layer that it needs.
pub struct Mount {
    // Fields drop in this order: the connection closes before its file layer goes.
    connection: Connection,
    _layer: Layer,
}

impl Mount {
    pub fn new(pages: Arc<Pages>) -> rusqlite::Result<Self> {
        let layer = Layer::register(pages);
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags_and_vfs("evidence", flags, &*layer.name)?;
        Ok(Self { connection, _layer: layer })
    }

    pub fn connection(&self) -> &Connection {
        &self.connection
    }
}

struct Layer {
    vfs: NonNull<sqlite3_vfs>,
    name: CString,
    _pages: Arc<Pages>,
}

impl Layer {
    fn register(pages: Arc<Pages>) -> Self {
        // SAFETY: every field is a number, a raw pointer or an optional function.
        let blank: sqlite3_vfs = unsafe { std::mem::zeroed() };
        let vfs = NonNull::from(Box::leak(Box::new(blank)));
        // The address makes the name unique for as long as it is registered.
        let name = CString::new(format!("oi-collect-{vfs:p}")).unwrap_or_default();
        let filled = sqlite3_vfs {
            iVersion: 1,
            szOsFile: size_of::<File>() as c_int,
            mxPathname: 64,
            zName: name.as_ptr(),
            pAppData: Arc::as_ptr(&pages).cast_mut().cast(),
            xOpen: Some(open),
            xDelete: Some(delete),
            xAccess: Some(access),
            xFullPathname: Some(full_pathname),
            ..blank
        };
        // SAFETY: `vfs` is a live allocation, and it, the name and the pages outlive the
        // registration, which `drop` ends. If registering fails, so does opening by this name.
        unsafe {
            vfs.write(filled);
            ffi::sqlite3_vfs_register(vfs.as_ptr(), 0);
        }
        Self { vfs, name, _pages: pages }
    }
}

impl Drop for Layer {
    fn drop(&mut self) {
        // SAFETY: the pointer came from `Box::leak`, and its one connection is closed.
        unsafe {
            ffi::sqlite3_vfs_unregister(self.vfs.as_ptr());
            drop(Box::from_raw(self.vfs.as_ptr()));
        }
    }
}

#[repr(C)]
struct File {
    base: sqlite3_file,
    pages: *const Pages,
}

static METHODS: sqlite3_io_methods = sqlite3_io_methods {
    iVersion: 1,
    xClose: Some(close),
    xRead: Some(read),
    xWrite: Some(write),
    xTruncate: Some(truncate),
    xSync: Some(do_nothing),
    xFileSize: Some(file_size),
    xLock: Some(do_nothing),
    xUnlock: Some(do_nothing),
    xCheckReservedLock: None,
    xFileControl: Some(file_control),
    xSectorSize: None,
    xDeviceCharacteristics: Some(characteristics),
    xShmMap: None,
    xShmLock: None,
    xShmBarrier: None,
    xShmUnmap: None,
    xFetch: None,
    xUnfetch: None,
};

unsafe extern "C" fn open(
    vfs: *mut sqlite3_vfs,
    _name: ffi::sqlite3_filename,
    file: *mut sqlite3_file,
    flags: c_int,
    out_flags: *mut c_int,
) -> c_int {
    let is_main = flags & ffi::SQLITE_OPEN_MAIN_DB != 0;
    let base = sqlite3_file { pMethods: if is_main { &METHODS } else { ptr::null() } };
    // SAFETY: SQLite passes our own `vfs`, `szOsFile` aligned bytes, and a flag word or null.
    unsafe {
        file.cast::<File>().write(File { base, pages: (*vfs).pAppData.cast() });
        if let Some(out_flags) = out_flags.as_mut() {
            *out_flags = ffi::SQLITE_OPEN_READONLY;
        }
    }
    if is_main { ffi::SQLITE_OK } else { ffi::SQLITE_CANTOPEN }
}

unsafe extern "C" fn access(
    _: *mut sqlite3_vfs,
    _name: *const c_char,
    _flags: c_int,
    exists: *mut c_int,
) -> c_int {
    // SAFETY: SQLite passes a place for the answer.
    unsafe { exists.write(0) };
    ffi::SQLITE_OK
}

unsafe extern "C" fn full_pathname(
    _: *mut sqlite3_vfs,
    name: *const c_char,
    room: c_int,
    out: *mut c_char,
) -> c_int {
    // SAFETY: `name` is a C string, and `out` has `room` bytes.
    unsafe { ffi::sqlite3_snprintf(room, out, c"%s".as_ptr(), name) };
    ffi::SQLITE_OK
}

unsafe extern "C" fn read(
    file: *mut sqlite3_file,
    out: *mut c_void,
    amount: c_int,
    offset: sqlite3_int64,
) -> c_int {
    // SAFETY: `open` made `file`, whose pages outlive it; `out` has `amount` bytes, which are
    // initialised here before a slice is made of them.
    let (pages, buffer) = unsafe {
        out.write_bytes(0, amount as usize);
        let buffer = std::slice::from_raw_parts_mut(out.cast(), amount as usize);
        (&*(*file.cast::<File>()).pages, buffer)
    };
    let (offset, page_size) = (offset as u64, pages.page_size as u64);
    let image = u32::try_from(offset / page_size + 1).ok().and_then(|page| pages.current(page));
    match image.map(|image| pages.read(image, (offset % page_size) as usize, buffer)) {
        Some(Ok(true)) => ffi::SQLITE_OK,
        Some(Err(_)) => ffi::SQLITE_IOERR_READ,
        // A missing first page then reads as "not a database".
        _ if offset == 0 => ffi::SQLITE_IOERR_SHORT_READ,
        _ => ffi::SQLITE_CORRUPT,
    }
}

unsafe extern "C" fn file_size(file: *mut sqlite3_file, size: *mut sqlite3_int64) -> c_int {
    // SAFETY: as in `read`; SQLite passes a place for the answer.
    unsafe {
        let pages = &*(*file.cast::<File>()).pages;
        size.write(i64::from(pages.count) * pages.page_size as i64);
    }
    ffi::SQLITE_OK
}

/// SQLite then looks for no journal or WAL and takes no lock.
extern "C" fn characteristics(_: *mut sqlite3_file) -> c_int {
    ffi::SQLITE_IOCAP_IMMUTABLE
}

extern "C" fn write(_: *mut sqlite3_file, _: *const c_void, _: c_int, _: sqlite3_int64) -> c_int {
    ffi::SQLITE_READONLY
}

extern "C" fn truncate(_: *mut sqlite3_file, _: sqlite3_int64) -> c_int {
    ffi::SQLITE_READONLY
}

extern "C" fn delete(_: *mut sqlite3_vfs, _: *const c_char, _: c_int) -> c_int {
    ffi::SQLITE_READONLY
}

extern "C" fn file_control(_: *mut sqlite3_file, _: c_int, _: *mut c_void) -> c_int {
    ffi::SQLITE_NOTFOUND
}

extern "C" fn do_nothing(_: *mut sqlite3_file, _: c_int) -> c_int {
    ffi::SQLITE_OK
}

extern "C" fn close(_: *mut sqlite3_file) -> c_int {
    ffi::SQLITE_OK
}
