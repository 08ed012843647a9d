//! What other collectors record beside the files: the host, its zone, the files' true times, and
//! what they did not copy.

mod acquire;
mod doubleagent;
mod kape;
mod list;
mod own;
mod times;
mod uac;
mod uncollected;
mod velociraptor;

use std::sync::Arc;

use serde_json::Value;
pub use times::FileTimes;

use super::image;
use super::path::EvidencePath;
use super::whose::Context;
use crate::model::{Name, Zone};
use crate::read::document::Document;
use crate::source::Kind;
use crate::source::manifest::{COLLECTION, MANIFEST, SUMS};

/// One machine's collection.
#[derive(Default)]
pub struct Triage {
    pub host: Option<Name>,
    pub zone: Option<Zone>,
    pub times: Option<Arc<FileTimes>>,
    /// Whether names are percent-encoded.
    pub escaped: bool,
    pub gaps: Vec<String>,
}

/// A folder that may be the top of a collection.
#[derive(Clone, Copy)]
struct Top<'a> {
    folder: &'a EvidencePath,
    children: &'a [EvidencePath],
}

/// The collection that a folder with these `children` is, if any.
pub fn identify(folder: &EvidencePath, children: &[EvidencePath]) -> Option<Triage> {
    let collectors = [
        own::identify,
        velociraptor::identify,
        uac::identify,
        doubleagent::identify,
        kape::identify,
        acquire::identify,
        without_records,
    ];
    collectors.into_iter().find_map(|identify| identify(Top { folder, children }))
}

/// Whether the file with these `names` in its path describes a collection. UAC's bodyfile is left
/// out: it is too large to spool, and comes first in its tar.
pub fn is_record(names: &[&str]) -> bool {
    let Some((name, folders)) = names.split_last() else { return false };
    [COLLECTION, MANIFEST, SUMS, uac::LOG].contains(name)
        || velociraptor::is_record(folders, name)
        || kape::is_log(name)
}

/// A collector's folder for the disk's root, without the records that belong beside it.
fn without_records(top: Top) -> Option<Triage> {
    let is_copy = [uac::ROOT, acquire::ROOT].contains(&&*top.folder.name());
    is_copy.then(|| Triage {
        times: Some(FileTimes::unlisted(top.folder, times::Trust::None).into()),
        ..Triage::default()
    })
}

impl<'a> Top<'a> {
    fn child(self, name: &str, kind: Kind) -> Option<&'a EvidencePath> {
        self.children.iter().find(|child| child.kind() == kind && child.raw_name() == name)
    }

    fn is_archive(self) -> bool {
        self.folder.parent().is_none() && self.folder.place().on_disk().is_none()
    }

    fn json(self, name: &str) -> Option<Value> {
        let source = self.child(name, Kind::File)?.place().source().ok()?;
        serde_json::from_str(Document::read(&source).ok()?.text()).ok()
    }
}

fn host_name(text: &str) -> Option<Name> {
    let name = text.trim();
    (!name.is_empty() && !name.eq_ignore_ascii_case("unknown")).then(|| name.into())
}

/// The host and the zone that the collected `etc` below `root` gives.
fn from_disk(root: &EvidencePath) -> (Option<Name>, Option<Zone>) {
    let volume = Context::new(root, None, None).rooted_at(root).volume;
    (image::host(&volume), image::zone(&volume))
}
