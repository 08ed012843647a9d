//! A tar's members: read in place from a plain one, and spooled from a compressed one.

use std::io::{self, BufReader, Read};
use std::sync::Arc;

use tar::{Entries, Entry, EntryType, Header};

use super::apple_double::{self, Skipped};
use super::codec::{self, Codec};
use super::member::Listed;
use super::{Archive, Needed};
use crate::model::Timestamp;
use crate::source::bytes::{Bytes, Cursor, Stream};
use crate::source::{Content, Meta, SNIFFED_BYTES, Source, Spool, Tree, os};

const BLOCK: u64 = 512;

pub fn is_header(bytes: &[u8]) -> bool {
    bytes.get(..BLOCK as usize).map(Header::from_byte_slice).is_some_and(|header| {
        let mut summed = header.clone();
        summed.set_cksum();
        header.cksum().is_ok_and(|sum| Some(sum) == summed.cksum().ok())
    })
}

pub fn open(file: &Source, codec: Codec, spool: &Spool, needed: Needed) -> io::Result<Archive> {
    let limit = codec::expansion_limit(file.meta.size);
    let mut index = Index {
        file: file.clone().into(),
        codec,
        spool,
        needed,
        limit,
        tree: Tree::default(),
        skipped: Skipped::default(),
        end: 0,
    };
    let length = if codec == Codec::Plain {
        let mut tar = tar::Archive::new(BufReader::new(Cursor::new(file.random_access()?)));
        tar.set_ignore_zeros(true);
        index.add_all(tar.entries_with_seek()?).map(|()| file.meta.size)
    } else {
        let mut tar = tar::Archive::new(codec.decode(file)?.take(limit));
        tar.set_ignore_zeros(true);
        let added = index.add_all(tar.entries()?);
        match tar.into_inner().limit() {
            0 => Err(codec::expands_too_far()),
            left => added.map(|()| limit - left),
        }
    };
    let flaw = match length {
        // A whole tar ends in blocks of zeros.
        Ok(length) if length > index.end => None,
        Ok(_) => Some("the tar is cut short; what it holds was read".to_owned()),
        Err(cause) => Some(format!("the tar breaks off ({cause}); what came before was read")),
    };
    index.skipped.restore_hashed(&mut index.tree);
    Ok(Archive { root: index.tree.into(), flaw })
}

/// As far as the tar can be read.
pub(super) fn list(file: &Source, codec: Codec) -> io::Result<Vec<Listed>> {
    let mut tar =
        tar::Archive::new(codec.decode(file)?.take(codec::expansion_limit(file.meta.size)));
    tar.set_ignore_zeros(true);
    let listed = tar.entries()?.map_while(Result::ok).map(|entry| {
        let is_link = entry.header().entry_type().is_hard_link();
        let target = entry.link_name_bytes().filter(|_| is_link).map(Into::into);
        Listed {
            path: entry.path_bytes().into(),
            stored: entry.path_bytes().into(),
            target,
            is_unusual: false,
        }
    });
    Ok(listed.collect())
}

struct Index<'a> {
    file: Arc<Source>,
    codec: Codec,
    spool: &'a Spool,
    needed: Needed,
    limit: u64,
    tree: Tree,
    skipped: Skipped,
    /// Where the last member ends.
    end: u64,
}

impl Index<'_> {
    fn add_all(&mut self, mut entries: Entries<impl Read>) -> io::Result<()> {
        entries.try_for_each(|entry| self.add(entry?))
    }

    fn add(&mut self, mut entry: Entry<impl Read>) -> io::Result<()> {
        let (kind, name) = (entry.header().entry_type(), entry.path_bytes().into_owned());
        let (meta, start) = (meta(&mut entry), entry.raw_file_position());
        let stored = if kind.is_gnu_sparse() { entry.header().entry_size()? } else { meta.size };
        self.end = start.saturating_add(stored.div_ceil(BLOCK).saturating_mul(BLOCK));
        let target = entry.link_name_bytes().unwrap_or_default().into_owned();
        let mut outcome = Ok(0);
        let mut is_apple_double = false;
        let content = match kind {
            EntryType::XGlobalHeader => return Ok(()),
            // Early tars mark a folder only by its name.
            EntryType::Regular if meta.size == 0 && name.ends_with(b"/") => Content::Folder(meta),
            EntryType::Directory => Content::Folder(Meta { size: 0, ..meta }),
            EntryType::Symlink => Content::Link(os::name_from_bytes(&target)),
            EntryType::Link => self.tree.get(&target).cloned().unwrap_or_else(|| {
                Content::Gap("a hard link to a member that the tar lacks".into())
            }),
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                let mut head = Vec::new();
                let may_be_apple_double = apple_double::has_name(&name);
                if kind.is_gnu_sparse() || self.codec != Codec::Plain || may_be_apple_double {
                    // An error comes again when the rest of the member is read.
                    let _ = entry.by_ref().take(SNIFFED_BYTES).read_to_end(&mut head);
                }
                is_apple_double =
                    may_be_apple_double && apple_double::has_contents(&head, meta.size);
                let is_needed = (self.needed)(&String::from_utf8_lossy(&name), &head);
                if kind.is_gnu_sparse() && !is_needed {
                    Content::File(Source::absent(
                        meta,
                        "a sparse member: unpack the tar".into(),
                        self.spool,
                    ))
                } else if is_needed && (kind.is_gnu_sparse() || self.codec != Codec::Plain) {
                    let bytes;
                    (bytes, outcome) = self.spool.keep(&mut head.chain(entry).take(self.limit))?;
                    Content::File(Source { meta, bytes: bytes.into() })
                } else {
                    Content::File(Source { bytes: self.in_place(start, meta.size), meta })
                }
            }
            _ => Content::Special,
        };
        if is_apple_double {
            self.skipped.push(name, content);
        } else {
            self.tree.insert(&name, content);
        }
        outcome.map(drop)
    }

    fn in_place(&self, start: u64, length: u64) -> Bytes {
        let (file, codec) = (self.file.clone(), self.codec);
        if codec == Codec::Plain {
            let length = length.min(file.meta.size.saturating_sub(start));
            return Bytes::Part { of: file.bytes.clone().into(), start, length };
        }
        Bytes::slow(self.spool, move || {
            let mut input = codec.decode(&file)?;
            io::copy(&mut input.by_ref().take(start), &mut io::sink())?;
            Ok(Box::new(input.take(length)) as Stream)
        })
    }
}

fn meta(entry: &mut Entry<impl Read>) -> Meta {
    let header = entry.header();
    let mut meta = Meta {
        size: entry.size(),
        modified: header.mtime().ok().and_then(|secs| Timestamp::from_secs(secs.try_into().ok()?)),
        mode: header.mode().ok().map(|mode| mode & 0o7777),
        uid: header.uid().ok().and_then(|uid| uid.try_into().ok()),
        gid: header.gid().ok().and_then(|gid| gid.try_into().ok()),
        ..Meta::default()
    };
    if header.entry_type().is_file() {
        for field in entry.pax_extensions().ok().flatten().into_iter().flatten().flatten() {
            let time = || pax_time(field.value().ok()?);
            match field.key_bytes() {
                b"mtime" => meta.modified = time().or(meta.modified),
                b"atime" => meta.accessed = time(),
                b"ctime" => meta.changed = time(),
                _ => {}
            }
        }
    }
    meta
}

/// Seconds with a decimal fraction.
fn pax_time(text: &str) -> Option<Timestamp> {
    let (secs, fraction) = text.split_once('.').unwrap_or((text, ""));
    Timestamp::from_millis(format!("{secs}{fraction:0<3.3}").parse().ok()?)
}
