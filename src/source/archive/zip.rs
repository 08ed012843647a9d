//! A zip's members, streamed from where they lie.

use std::io::{self, BufReader, Read};
use std::sync::Arc;

use zip::extra_fields::ExtraField;
use zip::read::ZipFile;
use zip::{CompressionMethod, System, ZipArchive};

use super::apple_double::{Skipped, is_apple_double};
use super::member::Listed;
use super::{Archive, codec};
use crate::model::Timestamp;
use crate::source::bytes::{Bytes, Checked, Cursor};
use crate::source::{Content, Meta, Source, Spool, Tree, os};

const MAX_LINK_BYTES: u64 = 4096;
/// Compressing nothing gives at most this many bytes.
const MAX_EMPTY_BYTES: u64 = 64;
/// From 1601, where Windows starts counting, to 1970.
const WINDOWS_EPOCH_MILLIS: i64 = 11_644_473_600_000;

pub fn open(file: &Source, spool: &Spool) -> io::Result<Archive> {
    let reader = BufReader::new(Cursor::new(file.random_access()?));
    let mut zip = ZipArchive::new(reader).map_err(|cause| {
        io::Error::other(format!(
            "a zip that is cut short or damaged ({cause}): copy it again, or salvage it with `zip -FF`"
        ))
    })?;
    let whole = Arc::new(file.bytes.clone());
    let limit = codec::expansion_limit(file.meta.size);
    let mut tree = Tree::default();
    let mut skipped = Skipped::default();
    let mut flaw = zip.has_duplicate_names().then(|| "two of its members have one name".to_owned());
    for index in 0..zip.len() {
        let entry = zip.by_index_data(index)?;
        let name = path_of(entry.name_raw(), entry.system());
        if entry.encrypted() {
            return Err(io::Error::other(match &name[..] {
                b"data.zip" => {
                    "a protected Velociraptor collection: run `velociraptor decrypt` first"
                }
                _ => {
                    "an encrypted zip: unpack it with its password and give the folder as the INPUT"
                }
            }));
        }
        let content = match zip.by_index_raw(index) {
            Ok(member) if name.ends_with(b"/") && !holds_data(&member) => {
                Content::Folder(meta(&member))
            }
            Ok(member) => content(&member, &whole, limit, spool),
            Err(cause) => {
                flaw.get_or_insert(format!("the zip is damaged ({cause})"));
                Content::Gap(cause.to_string())
            }
        };
        match &content {
            Content::File(file) if is_apple_double(&name, file) => skipped.push(name, content),
            _ => tree.insert(&name, content),
        }
    }
    skipped.restore_hashed(&mut tree);
    Ok(Archive { root: tree.into(), flaw })
}

pub(super) fn list(file: &Source) -> io::Result<Vec<Listed>> {
    let zip = ZipArchive::new(BufReader::new(Cursor::new(file.random_access()?)))?;
    let listed = |index| {
        let entry = zip.by_index_data(index)?;
        let stored = entry.name_raw().to_vec();
        let usual = [
            CompressionMethod::STORE,
            CompressionMethod::DEFLATE,
            CompressionMethod::DEFLATE64,
            CompressionMethod::BZIP2,
        ];
        let is_unusual = !usual.contains(&entry.compression());
        Ok(Listed { path: path_of(&stored, entry.system()), stored, target: None, is_unusual })
    };
    (0..zip.len()).map(listed).collect()
}

/// Windows PowerShell writes backslashes.
fn path_of(name: &[u8], system: System) -> Vec<u8> {
    let is_separator = |byte| byte == b'\\' && system != System::Unix;
    name.iter().map(|&byte| if is_separator(byte) { b'/' } else { byte }).collect()
}

fn holds_data(member: &ZipFile<impl Read>) -> bool {
    let is_stored = member.compression() == CompressionMethod::STORE;
    member.size() > 0 || member.compressed_size() > if is_stored { 0 } else { MAX_EMPTY_BYTES }
}

/// `limit` is how far the whole zip may expand.
fn content(member: &ZipFile<impl Read>, whole: &Arc<Bytes>, limit: u64, spool: &Spool) -> Content {
    let (start, length) = (member.data_start().unwrap_or_default(), member.compressed_size());
    let stored = Bytes::Part { of: whole.clone(), start, length };
    let (method, crc, size) = (member.compression(), member.crc32(), member.size());
    let bytes = Bytes::sequential(spool, move || {
        // Deflate, which `collect` writes, cannot expand much further than the limit.
        if size > limit && method != CompressionMethod::DEFLATE {
            return Err(codec::expands_too_far());
        }
        let decoded = codec::decode_member(stored.stream()?, method, size)?;
        Ok(Box::new(Checked {
            // Reading one byte past the stated size is enough to detect a member that is too long.
            input: Box::new(decoded.take(size.saturating_add(1))),
            state: (crc32fast::Hasher::new(), crc),
            update: |state, bytes| state.0.update(bytes),
            verdict: |(hasher, crc)| {
                (hasher.clone().finalize() == *crc)
                    .then_some(())
                    .ok_or("it fails the zip's checksum")
            },
        }))
    });
    let source = Source { meta: meta(member), bytes };
    if !member.is_symlink() {
        return Content::File(source);
    }
    match source.head(MAX_LINK_BYTES) {
        Ok(target) => Content::Link(os::name_from_bytes(&target)),
        Err(cause) => Content::Gap(cause.to_string()),
    }
}

/// A zip's own times are local to a zone that it does not name, so only the extra fields count.
fn meta(member: &ZipFile<impl Read>) -> Meta {
    let mode = member.unix_mode().filter(|_| member.system() == System::Unix);
    let mut meta =
        Meta { size: member.size(), mode: mode.map(|mode| mode & 0o7777), ..Meta::default() };
    let of_windows =
        |ticks: u64| Timestamp::from_millis((ticks / 10_000) as i64 - WINDOWS_EPOCH_MILLIS);
    for field in member.extra_data_fields() {
        match field {
            ExtraField::Ntfs(times) => {
                meta.modified = of_windows(times.mtime());
                meta.accessed = of_windows(times.atime());
                meta.created = of_windows(times.ctime());
            }
            ExtraField::ExtendedTimestamp(times) if meta.modified.is_none() => {
                meta.modified = times.mod_time().and_then(|secs| Timestamp::from_secs(secs.into()));
            }
            _ => {}
        }
    }
    meta
}
