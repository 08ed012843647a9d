//! A collector's list of files, held against the files that the collection has.
//!
//! A list can name every file of a disk. It is streamed, and only the entries of collected files
//! are kept.

use std::io::{self, BufRead, BufReader, Read};

use foldhash::{HashMap, HashMapExt};

use super::Triage;
use super::times::{FileTimes, Recorded, Trust, key};
use super::uncollected::Uncollected;
use crate::discover::path::EvidencePath;
use crate::discover::walk::MAX_DEPTH;
use crate::source::Kind;

/// A longer line describes no file, and is passed over.
const MAX_LINE_BYTES: u64 = 1 << 20;

pub struct FileList {
    top: EvidencePath,
    depth: usize,
    /// By [`key`].
    stored: HashMap<String, Stored>,
    uncollected: Uncollected,
    gaps: Vec<String>,
}

struct Stored {
    kind: Kind,
    recorded: Option<Recorded>,
}

impl FileList {
    /// `roots` are the folders that stand for the source host's root. All lie equally far below
    /// `top`.
    pub fn new(top: &EvidencePath, roots: &[EvidencePath]) -> Self {
        let mut stored = HashMap::new();
        let mut folders: Vec<_> = roots.iter().map(|it| (it.clone(), String::new(), 0)).collect();
        while let Some((folder, prefix, depth)) = folders.pop() {
            // The search names the folders that cannot be listed or lie too deep.
            for child in folder.children().unwrap_or_default() {
                let (path, kind) = (format!("{prefix}/{}", child.name()), child.kind());
                stored.insert(key(&path).into_owned(), Stored { kind, recorded: None });
                if kind == Kind::Folder && depth < MAX_DEPTH {
                    folders.push((child, path, depth + 1));
                }
            }
        }
        let depth = roots.first().map_or(0, |root| root.below(Some(top)).len());
        Self { top: top.clone(), depth, stored, uncollected: Uncollected::default(), gaps: vec![] }
    }

    /// What the collection holds at a path of the source host.
    pub fn kind_at(&self, path: &str) -> Option<Kind> {
        self.stored.get(&*key(path)).map(|stored| stored.kind)
    }

    /// Keeps what a list says of `path`, if the collection holds it, and says whether it does.
    pub fn record(&mut self, path: &str, recorded: impl FnOnce() -> Recorded) -> bool {
        let Some(stored) = self.stored.get_mut(&*key(path)) else { return false };
        let new = recorded();
        stored.recorded = Some(stored.recorded.map_or(new, |old| old.agreed_with(new)));
        true
    }

    /// Notes a path that a list names and the collection lacks. A folder has no contents.
    pub fn lacks(&mut self, path: &str, has_contents: bool) {
        let stored = &self.stored;
        self.uncollected.add(path, has_contents, |folder| stored.contains_key(&*key(folder)));
    }

    /// Forgets all entries, before a list is read again.
    pub fn clear(&mut self) {
        self.stored.values_mut().for_each(|stored| stored.recorded = None);
        self.uncollected = Uncollected::default();
        self.gaps.clear();
    }

    pub fn add_gap(&mut self, gap: String) {
        self.gaps.push(gap);
    }

    /// Gives `each` the lines of `file`, without their ends. A failure to read it becomes a gap.
    pub fn read(&mut self, file: &EvidencePath, mut each: impl FnMut(&mut Self, &[u8])) {
        if let Err(cause) = lines(file, |line| each(self, line)) {
            let name = file.relative_to(&self.top);
            self.add_gap(format!("its list of files, {name}, could not be read: {cause}"));
        }
    }

    pub fn into_triage(self, trust: Trust) -> Triage {
        let Self { top, depth, stored, uncollected, mut gaps } = self;
        let recorded = stored.into_iter().filter_map(|(key, it)| Some((key, it.recorded?)));
        let times = FileTimes { top, depth, recorded: recorded.collect(), trust };
        gaps.extend(uncollected.gaps());
        Triage { times: Some(times.into()), gaps, ..Triage::default() }
    }
}

fn lines(file: &EvidencePath, mut each: impl FnMut(&[u8])) -> io::Result<()> {
    let mut input = BufReader::with_capacity(128 << 10, file.place().source()?.stream()?);
    let mut line = Vec::new();
    while input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
        if line.len() as u64 == MAX_LINE_BYTES && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
        } else {
            each(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii_end());
        }
        line.clear();
    }
    Ok(())
}
