//! UAC: `uac.log`, the files below `[root]`, and a bodyfile that lists the whole disk.

use std::borrow::Cow;

use super::list::FileList;
use super::times::{self, Recorded, Trust};
use super::{Top, Triage, from_disk, host_name};
use crate::discover::path::EvidencePath;
use crate::model::{Timestamp, Zone};
use crate::read::document::Document;
use crate::source::{Kind, printable_bytes};

pub const LOG: &str = "uac.log";
pub const ROOT: &str = "[root]";
/// The log describes the run in its first lines.
const LOG_HEAD_BYTES: u64 = 64 << 10;
/// How many links to collected folders are taken into account.
const MAX_ALIASES: usize = 64;
/// macOS shows the folders of this volume in `/` too, without a link.
const MACOS_DATA: &str = "/System/Volumes/Data";

pub fn identify(top: Top) -> Option<Triage> {
    let log_file = top.child(LOG, Kind::File)?;
    let head = log_file.place().source().and_then(|log| log.head(LOG_HEAD_BYTES));
    let log = Document::decode(&head.unwrap_or_default());
    let value = |label| log.text().lines().find_map(|line| Some(line.split_once(label)?.1.trim()));
    // Each line starts as `2026-03-02 09:00:00 +0100`.
    let stamp: Vec<_> = log.text().splitn(4, ' ').take(3).collect();
    let started = Timestamp::parse(&stamp.join(" "));
    let mount_point = value(" Mount point: ");

    let root = top.child(ROOT, Kind::Folder);
    let mut list = FileList::new(top.folder, root.cloned().as_slice());
    if let Some(file) = bodyfile(top) {
        read_bodyfile(&mut list, &file, mount_point.unwrap_or_default().trim_end_matches('/'));
    }
    let named_zone = || {
        let name = value(" Time zone: ")?.trim_start_matches(':');
        Zone::named(name.strip_prefix("posix/").unwrap_or(name))
    };
    // When UAC reads an image, its clock is the analyst's.
    let offset = || if mount_point == Some("/") { Zone::named(stamp.get(2)?) } else { None };
    let trust = started.map_or(Trust::None, |at| Trust::AllBefore(times::start(at, log_file)));
    Some(Triage {
        host: value(" Hostname: ").and_then(host_name),
        zone: root.and_then(|root| from_disk(root).1).or_else(named_zone).or_else(offset),
        ..list.into_triage(trust)
    })
}

fn bodyfile(top: Top) -> Option<EvidencePath> {
    top.child("bodyfile", Kind::Folder)?.child("bodyfile.txt").ok()?
}

/// A folder that the bodyfile lists under one path, and that was collected under another.
struct Alias {
    listed: String,
    collected: String,
}

/// The bodyfile follows no links, but UAC collects through them, as where `/home` is one. A link
/// can be listed after its target, so the file is read again if it has such links.
fn read_bodyfile(list: &mut FileList, file: &EvidencePath, mount_point: &str) {
    let mut aliases = vec![Alias { listed: MACOS_DATA.into(), collected: String::new() }];
    let links = add_entries(list, file, mount_point, &aliases);
    if !links.is_empty() {
        aliases.extend(links);
        list.clear();
        add_entries(list, file, mount_point, &aliases);
    }
}

/// Returns the links that were collected as folders.
fn add_entries(
    list: &mut FileList,
    file: &EvidencePath,
    mount_point: &str,
    aliases: &[Alias],
) -> Vec<Alias> {
    let mut links = Vec::new();
    list.read(file, |list, line| {
        let Some(entry) = Entry::parse(line) else { return };
        let (name, target) = entry.name_and_target();
        let path = below(name, mount_point).unwrap_or(name);
        if let Some(target) = target
            && list.kind_at(path) == Some(Kind::Folder)
        {
            if links.len() < MAX_ALIASES {
                links.push(Alias { listed: resolve(path, target), collected: path.into() });
            }
            return;
        }
        if list.record(path, || entry.recorded()) {
            return;
        }
        let aliased = |it: &Alias| Some([&it.collected, below(path, &it.listed)?].concat());
        match aliases.iter().find_map(aliased) {
            Some(path) if list.record(&path, || entry.recorded()) => {}
            other => list.lacks(other.as_deref().unwrap_or(path), entry.has_contents()),
        }
    });
    links
}

/// The rest of `path` after `folder`, from its first `/`.
fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    path.strip_prefix(folder).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The absolute path of a link's target.
fn resolve(link: &str, target: &str) -> String {
    let start = if target.starts_with('/') { "" } else { link };
    let mut names = Vec::new();
    for name in start.split('/').chain([".."]).chain(target.split('/')) {
        match name {
            "" | "." => {}
            ".." => _ = names.pop(),
            name => names.push(name),
        }
    }
    format!("/{}", names.join("/"))
}

/// `md5|name|inode|mode|uid|gid|size|atime|mtime|ctime|btime`, where the name can hold `|` too.
struct Entry<'a> {
    name: Cow<'a, str>,
    mode: &'a [u8],
    /// From `uid` on.
    numbers: [&'a [u8]; 7],
}

impl<'a> Entry<'a> {
    fn parse(line: &'a [u8]) -> Option<Self> {
        let mut rest = line;
        let mut last_field = || {
            let at = memchr::memrchr(b'|', rest)?;
            let field = &rest[at + 1..];
            rest = &rest[..at];
            Some(field)
        };
        let mut numbers = [&line[..0]; 7];
        for number in numbers.iter_mut().rev() {
            *number = last_field()?;
        }
        let mode = last_field()?;
        let _inode = last_field()?;
        let name = &rest[memchr::memchr(b'|', rest)? + 1..];
        let name = str::from_utf8(name).map_or_else(|_| printable_bytes(name).into(), Cow::from);
        Some(Self { name, mode, numbers })
    }

    fn name_and_target(&self) -> (&str, Option<&str>) {
        let link = if self.mode.starts_with(b"l") { self.name.split_once(" -> ") } else { None };
        link.map_or((&self.name, None), |(name, target)| (name, Some(target)))
    }

    fn has_contents(&self) -> bool {
        !self.mode.starts_with(b"d") && self.numbers[2] != b"0"
    }

    fn recorded(&self) -> Recorded {
        let [uid, gid, _, accessed, modified, changed, created] = self.numbers.map(|field| {
            let whole = str::from_utf8(field).ok()?.split('.').next()?;
            whole.parse::<i64>().ok()
        });
        let time = |secs: Option<i64>| Timestamp::from_secs(secs?);
        let id = |id: Option<i64>| id?.try_into().ok();
        Recorded {
            modified: time(modified),
            accessed: time(accessed),
            changed: time(changed),
            created: time(created),
            mode: permissions(self.mode),
            uid: id(uid),
            gid: id(gid),
        }
    }
}

/// The bits of a mode such as `-rwsr-xr-x`.
fn permissions(mode: &[u8]) -> Option<u32> {
    let bits = mode.last_chunk::<9>()?.iter().enumerate().map(|(at, letter)| {
        let (plain, special) = (0o400 >> at, 0o4000 >> (at / 3));
        match letter {
            b'-' => Some(0),
            b'r' | b'w' | b'x' => Some(plain),
            b's' | b't' => Some(plain | special),
            b'S' | b'T' => Some(special),
            _ => None,
        }
    });
    bits.sum()
}
