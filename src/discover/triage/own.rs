//! An archive of `collect` that has lost part of its description, and is searched as any other
//! collection is.

use std::collections::BTreeSet;

use super::list::FileList;
use super::times::{Recorded, Trust};
use super::{Top, Triage};
use crate::discover::archive::Archive;
use crate::model::Name;
use crate::source::manifest::{Line, MANIFEST};
use crate::source::{Kind, Meta, printable_bytes};

pub fn identify(top: Top) -> Option<Triage> {
    if !Archive::is_among(top.children) {
        return None;
    }
    let mut list = FileList::new(top.folder, &[top.folder.with_escaped_names()]);
    let mut hosts = BTreeSet::new();
    if let Some(manifest) = top.child(MANIFEST, Kind::File) {
        list.read(manifest, |list, line| {
            let Ok(line) = serde_json::from_slice::<Line>(line) else { return };
            if line.status.has_member() {
                let Meta { modified, accessed, changed, created, mode, uid, gid, .. } = line.meta();
                let path: Vec<_> =
                    percent_encoding::percent_decode_str(&line.archive_path).collect();
                let recorded = Recorded { modified, accessed, changed, created, mode, uid, gid };
                list.record(&printable_bytes(&path), || recorded);
                hosts.insert(line.host);
            }
        });
    }
    let host = if hosts.len() == 1 { hosts.pop_first().flatten().map(Name::from) } else { None };
    Some(Triage { host, escaped: true, ..list.into_triage(Trust::None) })
}
