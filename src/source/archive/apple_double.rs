//! The `._name` files in which macOS stores the extended attributes of `name`.

use crate::source::manifest::{MANIFEST, SUMS};
use crate::source::{Content, SNIFFED_BYTES, Source, Tree};

const SIGNATURE: [u8; 8] = [0, 5, 0x16, 7, 0, 2, 0, 0];
const HEADER_BYTES: usize = 26;
const ENTRY_BYTES: usize = 12;

/// Whether the file at `path` is one. Its contents are only read if its name fits.
pub fn is_apple_double(path: &[u8], file: &Source) -> bool {
    has_name(path) && file.head(SNIFFED_BYTES).is_ok_and(|head| has_contents(&head, file.meta.size))
}

pub(super) fn has_name(path: &[u8]) -> bool {
    path.rsplit(|&byte| byte == b'/').next().is_some_and(|name| name.starts_with(b"._"))
}

/// Whether a file of `size` bytes that begins with `head` holds AppleDouble entries and no more.
pub(super) fn has_contents(head: &[u8], size: u64) -> bool {
    if !head.starts_with(&SIGNATURE) {
        return false;
    }
    let number = |bytes: &[u8]| bytes.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
    let count = number(head.get(HEADER_BYTES - 2..HEADER_BYTES).unwrap_or_default());
    let entries = head.get(HEADER_BYTES..).unwrap_or_default().chunks_exact(ENTRY_BYTES);
    // An entry is an id, an offset and a length.
    let ends = entries.take(count as usize).map(|it| number(&it[4..8]) + number(&it[8..]));
    let end = ends.max().unwrap_or(HEADER_BYTES as u64);
    end >= size || (head.len() as u64 == size && head[end as usize..].iter().all(|&it| it == 0))
}

/// An archive's AppleDouble members, which are left out of its tree.
#[derive(Default)]
pub(super) struct Skipped(Vec<(Vec<u8>, Content)>);

impl Skipped {
    pub fn push(&mut self, path: Vec<u8>, content: Content) {
        self.0.push((path, content));
    }

    /// Puts back those that lie in an archive of `collect`. They were collected like any other file
    /// or added later, and either way they have to be checked.
    pub fn restore_hashed(self, tree: &mut Tree) {
        for (path, content) in self.0 {
            let mut folders = memchr::memchr_iter(b'/', &path).map(|at| at + 1).chain([0]);
            let has =
                |end, list: &str| tree.get(&[&path[..end], list.as_bytes()].concat()).is_some();
            if folders.any(|end| has(end, SUMS) && has(end, MANIFEST)) {
                tree.insert(&path, content);
            }
        }
    }
}
