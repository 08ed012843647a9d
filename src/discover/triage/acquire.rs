//! Dissect's Acquire: the files below `fs`, in an archive or folder named `<host>_<UTC time>`. It
//! keeps no list inside, and gives every file the same mode and owner.

use super::times::{FileTimes, Trust};
use super::{Top, Triage, from_disk, host_name};
use crate::discover::path::EvidencePath;
use crate::model::{LocalTime, Timestamp};
use crate::source::Kind;

pub const ROOT: &str = "$rootfs$";

pub fn identify(top: Top) -> Option<Triage> {
    let fs = top.child("fs", Kind::Folder)?;
    let root = fs.children().ok()?.into_iter().find(|child| is_root(&child.name()));
    // The top of an archive has no name of its own.
    let shown = top.folder.shown();
    let name = if top.is_archive() {
        shown.rsplit(std::path::is_separator).next()?.into()
    } else {
        top.folder.name()
    };
    let (named_host, started) = host_and_time(&name).unzip();
    if root.is_none() && started.is_none() {
        return None;
    }
    let trust = match started {
        Some(started) => Trust::TimeBefore(started),
        None if is_as_packed(top, fs) => Trust::Time,
        None => Trust::None,
    };
    Some(Triage {
        // An archive can have been renamed.
        host: from_disk(root.as_ref().unwrap_or(fs)).0.or_else(|| host_name(named_host?)),
        times: Some(FileTimes::unlisted(top.folder, trust).into()),
        ..Triage::default()
    })
}

/// In a folder on Windows, `C:` is written as `C_`.
fn is_root(name: &str) -> bool {
    [ROOT, "sysvol"].contains(&name)
        || matches!(name.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':' | b'_'])
}

/// From a name such as `ws-1.example.com_20260302090000.tar.gz`.
fn host_and_time(name: &str) -> Option<(&str, Timestamp)> {
    let (host, rest) = name.rsplit_once('_')?;
    let digits = rest.split(|c: char| !c.is_ascii_digit()).next().filter(|it| it.len() == 14)?;
    Some((host, LocalTime::parse(digits, "%Y%m%d%H%M%S")?.as_utc()?))
}

/// Acquire writes no member for `fs` itself, but a tool that packs Acquire's folder does.
fn is_as_packed(top: Top, fs: &EvidencePath) -> bool {
    top.is_archive() && fs.place().meta().is_ok_and(|meta| meta.modified.is_none())
}
