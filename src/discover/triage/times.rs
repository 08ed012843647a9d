//! The times, mode and owner that a collected file had on its host.

use foldhash::HashMap;

use crate::discover::path::EvidencePath;
use crate::model::Timestamp;
use crate::source::Meta;

/// A zip stores times to two seconds.
const PRECISION_MILLIS: i64 = 2000;

/// What a collector has recorded of the files that it copied.
#[derive(Debug)]
pub struct FileTimes {
    pub(super) top: EvidencePath,
    /// How many folders lie between `top` and the paths of the source host.
    pub(super) depth: usize,
    /// By [`key`].
    pub(super) recorded: HashMap<String, Recorded>,
    pub(super) trust: Trust,
}

/// What a collector's list says of one file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Recorded {
    pub modified: Option<Timestamp>,
    pub accessed: Option<Timestamp>,
    pub changed: Option<Timestamp>,
    pub created: Option<Timestamp>,
    pub mode: Option<u32>,
    pub uid: Option<u32>,
    pub gid: Option<u32>,
}

/// When a copy's own modification time is that of its original.
#[derive(Clone, Copy, Debug)]
pub enum Trust {
    None,
    /// If it is earlier than this, since no copy is older than its collection.
    TimeBefore(Timestamp),
    /// As `TimeBefore`, and then the mode and owner are the original's too.
    AllBefore(Timestamp),
    /// Always: the collector wrote this archive, and gave each member its original's time.
    Time,
}

impl FileTimes {
    pub(super) fn unlisted(top: &EvidencePath, trust: Trust) -> Self {
        Self { top: top.clone(), depth: 0, recorded: HashMap::default(), trust }
    }

    /// Replaces what `meta` says of the copy at `location` by what is known of its original.
    pub fn apply(&self, location: &EvidencePath, meta: &mut Meta) {
        let Some(key) = self.key_of(location) else { return };
        let recorded = self.recorded.get(&key).copied().unwrap_or_default();
        let own = self.trusted(meta, location.place().on_disk().is_some());
        meta.copied = meta.modified;
        meta.modified = recorded.modified.or(own.modified);
        meta.accessed = recorded.accessed;
        meta.changed = recorded.changed;
        meta.created = recorded.created;
        meta.mode = recorded.mode.or(own.mode);
        meta.uid = recorded.uid.or(own.uid);
        meta.gid = recorded.gid.or(own.gid);
    }

    /// The part of a copy's own metadata that is its original's.
    fn trusted(&self, meta: &Meta, is_unpacked: bool) -> Recorded {
        let Meta { modified, mode, uid, gid, .. } = *meta;
        let is_before = |start| modified.is_some_and(|time| time < start);
        let time = Recorded { modified, ..Recorded::default() };
        match self.trust {
            Trust::Time => time,
            Trust::TimeBefore(start) if is_before(start) => time,
            // Unpacked files belong to whoever unpacked them.
            Trust::AllBefore(start) if is_before(start) && is_unpacked => Recorded { mode, ..time },
            Trust::AllBefore(start) if is_before(start) => Recorded { mode, uid, gid, ..time },
            _ => Recorded::default(),
        }
    }

    /// The key of where the file is stored, whichever links led to it. None outside the collection.
    fn key_of(&self, location: &EvidencePath) -> Option<String> {
        let (mut names, mut step) = (Vec::new(), location);
        while *step != self.top {
            step = step.physical();
            names.push(step.name());
            step = step.parent()?;
        }
        names.reverse();
        Some(key(&names.get(self.depth..).unwrap_or_default().join("/")).into_owned())
    }
}

impl Recorded {
    /// Without the values on which two records of one file disagree. A file's name can hold a line
    /// break, and so forge a record of another file.
    pub fn agreed_with(self, other: Self) -> Self {
        fn agreed<T: PartialEq>(one: Option<T>, other: Option<T>) -> Option<T> {
            if one == other { one } else { None }
        }
        Self {
            modified: agreed(self.modified, other.modified),
            accessed: agreed(self.accessed, other.accessed),
            changed: agreed(self.changed, other.changed),
            created: agreed(self.created, other.created),
            mode: agreed(self.mode, other.mode),
            uid: agreed(self.uid, other.uid),
            gid: agreed(self.gid, other.gid),
        }
    }
}

/// One spelling for a path of the source host, as a list gives it or as it is stored: with `/`
/// between its names and none before them, and on a Windows drive in lower case, as `c/users`.
pub fn key(path: &str) -> std::borrow::Cow<'_, str> {
    match path.trim_start_matches('/').as_bytes() {
        [b'\\', b'\\', ..] | [b'A'..=b'Z' | b'a'..=b'z', b':' | b'/', ..] | [_] => {
            let path = path.trim_start_matches(['/', '\\', '.', '?']);
            path.replace('\\', "/").replacen(':', "", 1).to_lowercase().into()
        }
        _ => path.trim_start_matches('/').into(),
    }
}

/// The time before which no copy was made, for a collection that began at `recorded`. `record` is a
/// file that the collector wrote. Unpacking can shift or reset its time along with all the others.
pub fn start(recorded: Timestamp, record: &EvidencePath) -> Timestamp {
    written(record).map_or(recorded, |written| written.min(recorded))
}

/// The earliest time at which `record` can have been written, by its own metadata.
pub fn written(record: &EvidencePath) -> Option<Timestamp> {
    Timestamp::from_millis(record.place().meta().ok()?.modified?.millis() - PRECISION_MILLIS)
}
