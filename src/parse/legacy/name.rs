//! What a conversation's file name says: `<first words>__<Month>_<DD>_<YYYY>_<HH-MM-SS>.json`.

use crate::model::{LocalTime, Time, TimeSource, Zone};
use crate::source::Artifact;

/// The session's id.
pub fn stem(artifact: &Artifact) -> &str {
    let name = artifact.file_name();
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// Whether it is a copy that someone asked for, with `%save_message` or from a program.
pub fn is_export(artifact: &Artifact) -> bool {
    let folder = artifact.file.path.rsplit(['/', '\\']).nth(1).unwrap_or_default();
    !folder.eq_ignore_ascii_case("conversations") && local_time(stem(artifact)).is_none()
}

/// The end of the first turn if the name and the zone tell it, else the end of the last.
pub fn first_saved(artifact: &Artifact, zone: Option<&Zone>) -> Option<Time> {
    let named = local_time(stem(artifact)).zip(zone).and_then(|(local, zone)| local.in_zone(zone));
    let modified = artifact.source.meta.modified.map(|at| at.taken_from(TimeSource::FileMtime));
    named.map(|at| at.taken_from(TimeSource::FileName)).or(modified)
}

/// The words can hold `__` too. A name of 0.1.5 that gives only a day is no time: midnight would
/// be invented.
fn local_time(stem: &str) -> Option<LocalTime> {
    let date = stem.rsplit("__").next()?.trim_start_matches('_');
    LocalTime::parse(date, "%B_%d_%Y_%H-%M-%S")
}
