//! The archives that the evidence was read from.

use std::sync::Arc;

use crate::discover::{Evidence, Volume};
use crate::source::{FileHashes, printable};

pub struct Archive {
    /// The outermost file, or the folder that the archive was unpacked to.
    pub(super) path: String,
    /// `None` for a folder. `Err` says why the file could not be read.
    pub(super) sha256: Option<Result<String, String>>,
    /// One of its disks.
    pub(super) volume: Arc<Volume>,
}

impl Archive {
    /// Once for each host and collection in it.
    pub fn all(evidence: &Evidence) -> Vec<Self> {
        let searched = evidence.hosts.iter().flat_map(|host| &host.searched);
        let searched = searched.map(|volume| (&volume.root, volume));
        let homes = evidence.homes().map(|home| (&home.folder, &home.volume));
        let (mut all, mut hashes) = (Vec::new(), FileHashes::default());
        let mut seen = foldhash::HashSet::default();
        for (location, volume) in searched.chain(homes) {
            let route = location.route();
            let is_packed = !route.members.is_empty();
            let path: String = match is_packed {
                true => printable(route.file.file_name().unwrap_or_default()).into(),
                false if volume.custody.is_some() => location.top().shown().to_string(),
                false => continue,
            };
            let file = is_packed.then_some(route.file);
            if !seen.insert((path.clone(), file.clone(), &volume.host, volume.collected)) {
                continue;
            }
            let sha256 = file.map(|file| hashes.of(&file).map_err(|cause| cause.to_string()));
            all.push(Self { path, sha256, volume: volume.clone() });
        }
        all
    }
}
