//! Where an event's bytes lie, in terms that need no part of this program.

mod command;
mod raw;
mod record;
mod table;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::command::Packed;
use self::record::Record;
use crate::catalog::locations::Parser;
use crate::discover::{Evidence, EvidencePath, FileStatus, Home, Projects};
use crate::model::{Event, EventId, InStore, Name, Origin, Scope, Span, Timestamp};
use crate::source::archive::{self, Member};
use crate::source::{FileHashes, Source, Spool, printable, printable_bytes};

/// A row of any table that leads to a record.
pub struct Cited {
    pub event_id: EventId,
    /// The name of its table.
    pub row_of: &'static str,
    pub at: Option<Timestamp>,
    pub scope: Arc<Scope>,
    pub event: Option<Event>,
    pub origin: Origin,
}

pub struct Citation {
    cited: Cited,
    file: Option<FileFacts>,
    /// The database's other file, if the record is read from both.
    other_file: Option<FileFacts>,
    archive: Option<(String, String)>,
    inner_archives: Vec<String>,
    record: Record,
    /// [`Record::spans`] as text.
    parts: Vec<String>,
    command: Option<String>,
    /// Why there is no command.
    pub problem: Option<String>,
}

struct FileFacts {
    /// In the innermost archive; outside any, the path on the disk.
    name: String,
    sha256: String,
}

/// A file of the evidence, opened again from the disk down.
struct Opened {
    on_disk: PathBuf,
    /// Each lies in the one before, and the last is the file itself.
    members: Vec<Member>,
    source: Source,
}

pub struct Citer<'a> {
    evidence: &'a Evidence,
    threads: usize,
    spool: Spool,
    /// Searched for only if a file is in no home.
    projects: Option<Vec<Home>>,
    hashes: FileHashes,
}

impl<'a> Citer<'a> {
    pub fn new(evidence: &'a Evidence, threads: usize, temp_dir: Option<PathBuf>) -> Self {
        let spool = Spool::new(temp_dir);
        Self { evidence, threads, spool, projects: None, hashes: FileHashes::default() }
    }

    pub fn cite(&mut self, cited: Cited) -> Citation {
        let mut citation = Citation {
            cited,
            file: None,
            other_file: None,
            archive: None,
            inner_archives: Vec::new(),
            record: Record::default(),
            parts: Vec::new(),
            command: None,
            problem: None,
        };
        citation.problem = self.fill(&mut citation).err().map(|cause| cause.to_string());
        citation
    }

    fn fill(&mut self, citation: &mut Citation) -> io::Result<()> {
        let origin = citation.cited.origin.clone();
        let mut raw_inputs = self.evidence.raw.iter().flat_map(|raw| &raw.inputs);
        if let Some(input) = raw_inputs.find(|input| input.file.path == origin.file.path)
            && origin.in_store.is_some()
        {
            return raw::fill(citation, input, &origin, &mut self.hashes);
        }
        let found = self.find(&origin.file.path);
        let (location, parser) =
            found.ok_or(io::Error::other("it leads to no file that was read"))?;
        let file = self.open(&location)?;
        if let [inner @ .., _] = &file.members[..] {
            let sha256 = self.hashes.of(&file.on_disk)?;
            citation.archive = Some((printable(file.on_disk.as_os_str()).into(), sha256));
            citation.inner_archives = inner.iter().map(|it| printable_bytes(&it.name)).collect();
        }
        citation.file = Some(file.facts()?);

        let is_wal = is_wal(&origin.file.path);
        let is_in_other = |span: &Span| span.in_wal != is_wal;
        let needs_other = match origin.in_store.as_deref() {
            Some(InStore::Row { .. }) => true,
            Some(InStore::Carved { spans, .. }) => spans.iter().any(is_in_other),
            Some(InStore::InFrame(_)) | None => false,
        };
        let other = needs_other.then(|| self.find(&other_file(&origin.file.path))).flatten();
        let other = other.map(|(location, _)| self.open(&location)).transpose()?;
        let other = other.filter(|other| other.source.meta.size > 0);
        citation.other_file = other.as_ref().map(Opened::facts).transpose()?;

        let files = [Some(&file), other.as_ref()];
        let [main, wal] = if is_wal { [files[1], files[0]] } else { files };
        citation.record = match origin.in_store.as_deref() {
            Some(InStore::Row { .. }) => Record::default(),
            Some(InStore::Carved { spans, .. }) => {
                Record::carved(spans, [main, wal].map(|it| it.map(|it| &it.source)))?
            }
            Some(InStore::InFrame(_)) | None => {
                Record::in_file(&file.source, parser, &citation.cited)?
            }
        };
        if let spans @ [_, _, ..] = &citation.record.spans[..] {
            let file = |span: &Span| if span.in_wal { "wal" } else { "database" };
            citation.parts = spans
                .iter()
                .map(|it| format!("{} {} {}", file(it), it.offset, it.length))
                .collect();
        }
        if files.iter().flatten().flat_map(|file| &file.members).any(|member| member.is_unusual) {
            return Err(io::Error::other(
                "unzip lacks its compression; unpack it with another tool",
            ));
        }
        let [main, wal] = [main, wal].map(|it| it.map(Opened::packed));
        citation.command = Some(match (origin.in_store.as_deref(), origin.line) {
            (Some(&InStore::Row { table, rowid }), Some(key)) => {
                command::row(main, wal, &format!("SELECT * FROM {table} WHERE {rowid} = {key}"))
            }
            (Some(InStore::Carved { spans, .. }), _) => command::carved(main, wal, spans),
            _ => command::in_file(file.packed(), &citation.record),
        });
        Ok(())
    }

    /// The file that `source_file` spells as `path`.
    fn find(&mut self, path: &str) -> Option<(EvidencePath, Option<Parser>)> {
        let in_home = |home: &Home| {
            home.listing.iter().find_map(|listed| match listed.status {
                FileStatus::File(index) if *home.files[index].file.path == *path => {
                    Some((listed.location.clone(), home.files[index].parser))
                }
                _ => None,
            })
        };
        let (evidence, threads) = (self.evidence, self.threads);
        evidence.homes().find_map(in_home).or_else(|| {
            // No project has a database, so a missing WAL is not looked for there.
            let may_be_projects = !is_wal(path);
            let projects = may_be_projects
                .then(|| self.projects.get_or_insert_with(|| projects_of(evidence, threads)))?;
            projects.iter().find_map(in_home)
        })
    }

    fn open(&self, location: &EvidencePath) -> io::Result<Opened> {
        let route = location.route();
        let (mut source, mut members) = (Source::on_disk(route.file.clone())?, Vec::new());
        for path in &route.members {
            let member = archive::member(&source, path, &self.spool)?;
            source = member.source.clone();
            members.push(member);
        }
        Ok(Opened { on_disk: below_working_dir(route.file), members, source })
    }
}

impl Opened {
    fn facts(&self) -> io::Result<FileFacts> {
        let name = match self.members.last() {
            Some(member) => printable_bytes(&member.name),
            None => printable(self.on_disk.as_os_str()).into(),
        };
        Ok(FileFacts { name, sha256: self.source.sha256()? })
    }

    fn packed(&self) -> Packed<'_> {
        Packed { file: &self.on_disk, members: &self.members }
    }
}

fn projects_of(evidence: &Evidence, threads: usize) -> Vec<Home> {
    let (mut projects, mut homes) = (Projects::default(), Vec::new());
    for account in &evidence.accounts {
        homes.extend(projects.of(account, &account.working_dirs(threads, &|| true)).0);
    }
    homes.extend(projects.rest().into_iter().flat_map(|account| account.homes));
    homes
}

fn is_wal(path: &str) -> bool {
    path.to_ascii_lowercase().ends_with("-wal")
}

/// A database's WAL, or a WAL's database.
fn other_file(path: &Name) -> String {
    if is_wal(path) { path[..path.len() - "-wal".len()].to_owned() } else { format!("{path}-wal") }
}

/// A relative path also suits someone who has the same files in another folder.
fn below_working_dir(path: PathBuf) -> PathBuf {
    let here = std::env::current_dir().and_then(|here| here.canonicalize());
    let below = here.ok().and_then(|here| path.strip_prefix(here).ok().map(Path::to_owned));
    below.unwrap_or(path)
}
